"""A catalog that follows the database in the background, so that calls neither wait for it nor need it."""

import logging
import math
import threading
import time
from collections.abc import Callable, Container
from concurrent.futures import Future, wait
from functools import partial
from typing import TypeVar

from differentia.app.catalog import PACKAGED, Catalog, is_packaged, packaged_revision
from differentia.diagnosis import Prepared
from differentia.errors import NotFoundError, StoreError
from differentia.messages.requests import Checkpoint
from differentia.server._logs import for_the_log
from differentia.server._telemetry import Telemetry
from differentia_store.database import Revision, Store

_LOG = logging.getLogger("differentia.server")
_POLL_SECONDS = 0.25
_SILENT_SECONDS = 5.0  # a database that takes longer over a poll counts as down
_RETRY_SECONDS = 10.0  # before a revision that failed to load is tried again
_MOST_READERS = 8  # threads that may be waiting for the database
_PRELOAD_SHARE = 0.75  # of the cache. Once it is this full, a network loads only when it is asked for

Found = TypeVar("Found")


class LiveCatalog(Catalog):
    def __init__(self, store: Store, memory: int, telemetry: Telemetry) -> None:
        super().__init__(store, memory)
        self._database = store  # unlike `self.store`, this is asked even while the database is down
        self._telemetry = telemetry
        self._serving: dict[str, Revision] = {}  # by network. Replaced whole and never changed, so it needs no lock
        self._retry_at: dict[tuple[str, str], float] = {}  # by reference and digest
        self._down_after = math.inf  # the time from which the database counts as down, unless a poll returns
        self._stopping = threading.Event()
        self._readers = threading.Semaphore(_MOST_READERS)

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
        """Return the network that a call names, from memory if it is loaded."""
        revision = self._served_revision(reference)
        if revision is None:
            loaded = self._cache.peek(reference)
            return loaded or self.read(lambda: self._prepare(self.revision(reference)), checkpoint)
        loaded = self._cache.peek(revision.reference, revision.digest)
        if loaded:
            return loaded
        if is_packaged(revision):  # which needs no database
            return self._prepare(revision)
        return self.read(partial(self._prepare, revision), checkpoint)

    def _served_revision(self, reference: str) -> Revision | None:
        """Return the revision that a name means, or None if only the database can say."""
        serving = self._serving
        if not reference and len(serving) == 1:
            return next(iter(serving.values()))
        if not reference and not serving and self._is_down():
            return packaged_revision("demo")
        if reference in PACKAGED and reference not in serving and self._is_down():
            return packaged_revision(reference)
        return serving.get(reference)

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
        complaint = ""  # the last that was logged, so that an outage is not logged at every poll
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
                latest = for_the_log(error)
                if latest != complaint:
                    complaint = latest
                    _LOG.error("Only loaded networks can be served. %s", complaint)

    def _index_names(self) -> None:
        """Build the search indexes. Readiness does not wait for this, and the first search should not either."""
        for prepared in self._cache.contents():
            _ = prepared.lexicon.index

    def _drop_deleted(self, active: list[Revision]) -> None:
        """Unload the revisions that the database no longer has."""
        spared = {revision.reference for revision in (*active, *self._serving.values())}
        for revision in self._cache.revisions():
            is_spared = revision.reference in spared or is_packaged(revision)
            if not (is_spared or self._is_stored(revision)):
                self._cache.drop(revision.reference)

    def _is_stored(self, revision: Revision) -> bool:
        try:
            return self._database.revision(revision.reference).digest == revision.digest
        except NotFoundError:
            return False

    def _follow(self, active: list[Revision]) -> None:
        """Serve the active revisions. A name moves to its new revision only once that has loaded."""
        names = {revision.network for revision in active}
        loaded_names = {revision.network for revision in self._cache.revisions()}
        for name in self._serving.keys() - names:
            self._telemetry.revision.labels(name).set(0)

        serving = {name: revision for name, revision in self._serving.items() if name in names}
        for revision in active:
            if self._moves_to(revision, serving.get(revision.network), revision.network in loaded_names):
                serving = serving | {revision.network: revision}
                self._serving = serving  # at once, since the next may take long to load
                self._telemetry.revision.labels(revision.network).set(revision.number)
        self._serving = serving
        self._telemetry.database_up.set(1)
        self._telemetry.cache_bytes.set(self._cache.size)

    def _moves_to(self, revision: Revision, served: Revision | None, is_in_use: bool) -> bool:
        """Load an active revision if it is new and worth loading now, and say if its name should move to it."""
        if served and served.number == revision.number and served.digest == revision.digest:
            return False
        has_room = self._cache.size < self._cache.limit * _PRELOAD_SHARE
        if not (is_in_use or has_room):
            return True
        has_loaded = self._try_loading(revision)
        return has_loaded or served is None

    def _try_loading(self, revision: Revision) -> bool:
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
