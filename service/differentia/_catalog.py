"""The networks that can be asked for by name: the store's, or the packaged demo while the store is empty."""

import threading
import time
from collections import OrderedDict
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from differentia.errors import InvalidArgumentError
from differentia_store.database import Revision, Store
from differentia_store.formats import read_network
from differentia_store.network import Network
from differentia_store.revision import count_links

if TYPE_CHECKING:
    from differentia.diagnosis._prepared import Prepared

DEMO_NOTICE = "This is the demo network. Its numbers are illustrative and model-written, and not for clinical use."
_DEMO_REFERENCES = ("demo", "demo@0")
_MOST_CACHED = 32


@cache
def _demo() -> tuple[Revision, Network]:
    network = read_network(Path(__file__).parent / "demo")
    revision = Revision(
        network="demo",
        number=0,
        active=True,
        digest=network.digest,
        created=datetime.fromtimestamp(0, UTC),
        disease_count=len(network.diseases),
        variable_count=len(network.variables),
        link_count=count_links(network),
        metadata=network.metadata,
    )
    return revision, network


def is_demo(revision: Revision) -> bool:
    return revision.number == 0


def notices_of(revision: Revision) -> tuple[str, ...]:
    return (DEMO_NOTICE,) if is_demo(revision) else ()


class Catalog:
    """Safe to share between threads. What a name means is asked of the store again after `refresh_seconds`."""

    def __init__(self, store: Store, refresh_seconds: float = 0.0) -> None:
        self._store, self._refresh_seconds = store, refresh_seconds
        self._resolved: dict[str, tuple[float, Prepared]] = {}
        self._prepared: OrderedDict[tuple[str, str], Prepared] = OrderedDict()
        self._loading: dict[tuple[str, str], threading.Lock] = {}
        self._lock = threading.Lock()

    def networks(self) -> list[Revision]:
        return self._store.networks() or [_demo()[0]]

    def revision(self, reference: str) -> Revision:
        """Resolve "flu", "flu@3", or "" for the only network."""
        if reference and reference not in _DEMO_REFERENCES:
            return self._store.revision(reference)
        networks = self.networks()
        if reference and not is_demo(networks[0]):
            return self._store.revision(reference)
        if len(networks) > 1:
            names = ", ".join(revision.network for revision in networks[:20])
            raise InvalidArgumentError(f"The store has several networks. Say which to use: {names}.")
        return networks[0]

    def revisions(self, reference: str) -> list[Revision]:
        revision = self.revision(reference)
        return [revision] if is_demo(revision) else self._store.revisions(revision.network)

    def network(self, revision: Revision) -> Network:
        return _demo()[1] if is_demo(revision) else self._store.get(revision.reference)

    def prepared(self, reference: str) -> "Prepared":
        resolved = self._resolved.get(reference)
        if resolved and time.monotonic() < resolved[0]:
            return resolved[1]
        expiry = time.monotonic() + self._refresh_seconds
        prepared = self._prepare(self.revision(reference))
        self._resolved[reference] = expiry, prepared
        return prepared

    def _prepare(self, revision: Revision) -> "Prepared":
        # Listing and exporting networks should not wait for Numba to load.
        from differentia.diagnosis._prepared import Prepared

        key = revision.reference, revision.digest
        with self._lock:
            loading = self._loading.setdefault(key, threading.Lock())
        with loading:  # one thread loads a revision, and holds up only those that want the same one
            prepared = self._prepared.get(key) or Prepared(
                self.network(revision), revision.reference, notices_of(revision)
            )
            with self._lock:
                self._prepared[key] = prepared
                self._prepared.move_to_end(key)
                if len(self._prepared) > _MOST_CACHED:
                    self._loading.pop(self._prepared.popitem(last=False)[0], None)
                    self._resolved = {}
        return prepared
