"""The networks that can be asked for by name: the store's, and the packaged ones. The demo is the default."""

import os
import threading
from collections.abc import Container
from datetime import UTC, datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from differentia.app._revision_cache import RevisionCache
from differentia.errors import InvalidArgumentError
from differentia.messages.notices import Notice
from differentia.messages.requests import Ask, DiagnosisRequest, deadline_in
from differentia.vocabulary import Lexicon
from differentia_store.formats import read_network
from differentia_store.location import default_url, is_missing_file
from differentia_store.network import Network
from differentia_store.revision import Activation, Revision, count_links

if TYPE_CHECKING:
    from differentia.diagnosis import Diagnoser, Prepared
    from differentia_store.database import Store

# The networks in this folder, each with what its every answer says. A stored network of the same name wins.
PACKAGED = {
    "demo": Notice(
        "DEMO_NETWORK",
        "This is the demo network. Its numbers are illustrative and model-written, and not for clinical use.",
    ),
    "general": Notice(
        "UNREVIEWED_NETWORK",
        "This network's numbers are model-written, and no clinician has reviewed them. "
        "It is for development, and not for care.",
    ),
}
_DEFAULT_MEMORY = 2**30  # bytes, for prepared revisions
_MOST_LISTED = 20  # networks, in an error


@cache
def _packaged(name: str) -> tuple[Revision, Network]:
    network = read_network(Path(__file__).parent / name)
    revision = Revision(
        network=name,
        number=0,
        active=True,
        digest=network.digest,
        create_time=datetime.fromtimestamp(0, UTC),
        disease_count=len(network.diseases),
        variable_count=len(network.variables),
        link_count=count_links(network),
        metadata=network.metadata,
    )
    return revision, network


def packaged_revision(name: str) -> Revision:
    revision, _ = _packaged(name)
    return revision


def is_packaged(revision: Revision) -> bool:
    return revision.number == 0


def _notices_of(revision: Revision) -> tuple[Notice, ...]:
    return (PACKAGED[revision.network],) if is_packaged(revision) else ()


class Catalog:
    """The local backend, safe to share between threads. What a name means is asked of the store each time."""

    is_local = True

    def __init__(self, store: "Store | str | None", memory: int = _DEFAULT_MEMORY) -> None:
        """A store that is given by its URL is opened when it is first needed. None is an empty one, in memory."""
        self._store = store
        self._opening = threading.Lock()
        self._cache = RevisionCache(memory)

    @property
    def store(self) -> "Store":
        with self._opening:
            if self._store is None or isinstance(self._store, str):
                from differentia_store.database import Store  # this loads SQLAlchemy

                self._store = Store(self._store or "sqlite://")
            return self._store

    def networks(self) -> list[Revision]:
        if self._store is None or (isinstance(self._store, str) and is_missing_file(self._store)):
            return [packaged_revision("demo")]
        return self.store.networks() or [packaged_revision("demo")]

    def revision(self, reference: str) -> Revision:
        """Resolve "flu", "flu@3", or "" for the only network."""
        name = reference.removesuffix("@0")
        if reference and name not in PACKAGED:
            return self.store.revision(reference)
        networks = self.networks()
        if reference:
            is_stored = any(revision.network == reference and not is_packaged(revision) for revision in networks)
            return self.store.revision(reference) if is_stored else packaged_revision(name)
        if len(networks) > 1:
            names = ", ".join(revision.network for revision in networks[:_MOST_LISTED])
            raise InvalidArgumentError(f"The store has several networks. Say which to use: {names}.")
        return networks[0]

    def revisions(self, reference: str) -> list[Revision]:
        revision = self.revision(reference)
        return [revision] if is_packaged(revision) else self.store.revisions(revision.network)

    def activations(self, revision: Revision) -> list[Activation]:
        return [] if is_packaged(revision) else self.store.activations(revision.network)

    def network(self, revision: Revision) -> Network:
        if is_packaged(revision):
            _, network = _packaged(revision.network)
            return network
        return self.store.get(revision.reference)

    def get(self, reference: str) -> Network:
        return self.network(self.revision(reference))

    def prepared(self, reference: str) -> "Prepared":
        return self._prepare(self.revision(reference))

    def asking(self, network: str, timeout: float | None = None) -> Ask:
        from differentia.app.answering import answer

        prepared = self.prepared(network)
        return lambda question: answer(prepared, question, deadline_in(timeout))

    def pin(self, network: str) -> tuple[Revision, Lexicon]:
        revision = self.revision(network)
        return revision, self._prepare(revision).lexicon

    def diagnoser(self, revision: Revision, shared: DiagnosisRequest) -> "Diagnoser":
        from differentia.diagnosis import Diagnoser

        if not revision.disease_count:
            raise InvalidArgumentError(f"{revision.reference} declares no diseases. Load it with `diseases=VARIABLE`.")
        return Diagnoser(self._prepare(revision), shared)

    def _favoured(self) -> Container[str]:
        """Return the revisions that should stay loaded longest."""
        return ()

    def _prepare(self, revision: Revision) -> "Prepared":
        def load() -> "Prepared":
            # Listing and exporting networks should not wait for the engines to load.
            from differentia.diagnosis import Prepared

            return Prepared(self.network(revision), revision.reference, _notices_of(revision))

        loaded = self._cache.peek(revision.reference, revision.digest)
        return loaded or self._cache.get(revision, load, self._favoured())


@lru_cache(maxsize=4)
def _shared(url: str | None, _process: int) -> Catalog:
    """Return a URL's catalog. Each process has its own, since database connections do not survive a fork."""
    return Catalog(url or default_url())


def catalog_for(name: object) -> Catalog:
    """Return the catalog in which the library's functions look up a network's name."""
    if not (name is None or isinstance(name, str)):
        raise TypeError("network must be a Network or a stored network's name. For a file, use read_network(path).")
    return _shared(os.environ.get("DIFFERENTIA_DB"), os.getpid())
