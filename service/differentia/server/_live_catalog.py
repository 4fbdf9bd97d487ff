"""A catalog that follows the database in the background, so that calls neither wait for it nor need it."""

import logging
import math
import threading
import time
from collections.abc import Callable, Container
from concurrent.futures import Future, wait
from typing import TypeVar

from differentia.app.catalog import Catalog, demo_revision, is_demo
from differentia.diagnosis import Prepared
from differentia.errors import NotFoundError, StoreError
from differentia.messages.requests import Checkpoint
from differentia.server._logs import for_the_log
from differentia.server._telemetry import Telemetry
from differentia_store.database import Revision, Store

_LOG = logging.getLogger("differentia.server")
_POLL_SECONDS = 0.25
_SILENT_SECONDS = 5.0
_RETRY_SECONDS = 10.0
_MOST_READERS = 8

Found = TypeVar("Found")


class LiveCatalog(Catalog):
    def __init__(self, store: Store, memory: int, telemetry: Telemetry) -> None:
        super().__init__(store, memory)
        self._database = store  # unlike `self.store`, this is asked even while the database is down
        self._telemetry = telemetry
        self._serving: dict[str, Revision] = {}  # replaced whole, never changed
        self._retry_at: dict[tuple[str, str], float] = {}
        self._down_after = math.inf  # the time from which the database counts as down, unless a poll returns
        self._stopping, self._readers = threading.Event(), threading.Semaphore(_MOST_READERS)

    @property
    def store(self) -> Store:
        if self._is_down():
            raise StoreError("The database is not answering.")
        return self._database

    def _is_down(self) -> bool:
        return time.monotonic() > self._down_after

    def _favoured(self) -> Container[str]:
        return {revision.reference for revision in self._serving.values()}

    def prepared_for(self, reference: str, checkpoint: Checkpoint) -> Prepared:
        serving = self._serving
        revision = next(iter(serving.values())) if not reference and len(serving) == 1 else serving.get(reference)
        if revision is None and not serving and reference in ("", "demo"):
            revision = demo_revision() if self._is_down() else None
        prepared = self._cache.peek(revision.reference, revision.digest) if revision else self._cache.peek(reference)
        if prepared or (revision and is_demo(revision)):
            return prepared or self._prepare(demo_revision())
        return self.read(lambda: self._prepare(revision or self.revision(reference)), checkpoint)

    def read(self, work: Callable[[], Found], checkpoint: Checkpoint) -> Found:
        """Use the database from another thread, so that a call, or the server, can leave while it hangs."""
        outcome: Future[Found] = Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)
            finally:
                self._readers.release()

        def wait_until(done: Callable[[], object]) -> None:
            while not done():
                checkpoint()
                _ = self.store  # raises once the database counts as down

        wait_until(lambda: self._readers.acquire(timeout=_POLL_SECONDS))
        threading.Thread(target=run, daemon=True).start()
        wait_until(lambda: wait([outcome], _POLL_SECONDS).done)
        return outcome.result()

    def start(self) -> None:
        """Load the active networks, as far as memory allows, and go on following them."""
        self._follow(self._database.networks())
        threading.Thread(target=self._poll, name="catalog", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def _poll(self) -> None:
        complaint = ""
        while not self._stopping.wait(_POLL_SECONDS):
            self._down_after = min(self._down_after, time.monotonic() + _SILENT_SECONDS)
            try:
                active = self._database.networks()
                self._drop_deleted(active)
                self._down_after = math.inf
                self._follow(active)
                self._index_names()
                if complaint:
                    complaint = ""
                    _LOG.warning("The database is back.")
            except Exception as error:
                self._down_after = 0.0
                self._telemetry.database_up.set(0)
                if complaint != (complaint := for_the_log(error)):
                    _LOG.error("Only loaded networks can be served. %s", complaint)

    def _index_names(self) -> None:
        """Readiness does not wait for this, and the first search should not either."""
        for prepared in self._cache.contents():
            _ = prepared.lexicon.index

    def _drop_deleted(self, active: list[Revision]) -> None:
        spared = {each.reference for each in (*active, *self._serving.values(), demo_revision())}
        for revision in self._cache.revisions():
            try:
                if (
                    revision.reference in spared
                    or self._database.revision(revision.reference).digest == revision.digest
                ):
                    continue
            except NotFoundError:
                pass
            self._cache.drop(revision.reference)

    def _follow(self, active: list[Revision]) -> None:
        """A name moves to its new revision only once that has loaded."""
        names, loaded = {each.network for each in active}, {each.network for each in self._cache.revisions()}
        for name in self._serving.keys() - names:
            self._telemetry.revision.labels(name).set(0)
        serving = {name: revision for name, revision in self._serving.items() if name in names}
        for revision in active:
            before = serving.get(revision.network)
            if before and (before.number, before.digest) == (revision.number, revision.digest):
                continue
            wanted_now = revision.network in loaded or self._cache.size < self._cache.limit * 0.75
            if (wanted_now and not self._loads(revision)) and before:
                continue
            self._serving = serving = serving | {revision.network: revision}
            self._telemetry.revision.labels(revision.network).set(revision.number)
        self._serving = serving
        self._telemetry.database_up.set(1)
        self._telemetry.cache_bytes.set(self._cache.size)

    def _loads(self, revision: Revision) -> bool:
        key = revision.reference, revision.digest
        if time.monotonic() < self._retry_at.get(key, 0):
            return False
        try:
            self._prepare(revision).warm()
        except Exception as error:
            self._retry_at[key] = time.monotonic() + _RETRY_SECONDS
            self._telemetry.load_failures.inc()
            _LOG.error("%s cannot be served. %s", revision.reference, for_the_log(error))
            return False
        return True
