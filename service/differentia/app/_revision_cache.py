"""Prepared revisions, kept within a budget of memory."""

import threading
import time
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from differentia_store.revision import Revision

if TYPE_CHECKING:
    from differentia.diagnosis import Prepared


@dataclass(slots=True)
class _CachedRevision:
    revision: Revision
    prepared: "Prepared"
    used: float


class RevisionCache:
    """Safe to share between threads. The newest entry stays even if it alone is over the budget."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._entries: dict[str, _CachedRevision] = {}
        self._loading: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._lock = threading.Lock()

    @property
    def size(self) -> int:
        return sum(prepared.size for prepared in self.contents())

    def contents(self) -> list["Prepared"]:
        return [entry.prepared for entry in list(self._entries.values())]

    def revisions(self) -> list[Revision]:
        return [entry.revision for entry in list(self._entries.values())]

    def peek(self, reference: str, digest: str | None = None) -> "Prepared | None":
        """Return a revision if it is loaded. The digest tells it from one of its number in a restored database."""
        entry = self._entries.get(reference)
        if entry is None or digest not in (None, entry.revision.digest):
            return None
        entry.used = time.monotonic()
        return entry.prepared

    def drop(self, reference: str) -> None:
        with self._lock:
            self._entries.pop(reference, None)

    def get(self, revision: Revision, load: Callable[[], "Prepared"], favoured: Container[str] = ()) -> "Prepared":
        """Return a revision, loading it if need be. To make room, the least recently used go, the `favoured` last."""
        with self._lock:
            loading = self._loading.setdefault(revision.reference, threading.Semaphore())
        with loading:  # one thread loads a revision, and holds up only those that want the same one
            if prepared := self.peek(revision.reference, revision.digest):
                return prepared
            prepared = load()
            with self._lock:
                self._entries.pop(revision.reference, None)
                for name in sorted(self._entries, key=lambda name: (name in favoured, self._entries[name].used)):
                    if self.size + prepared.size > self.limit:
                        del self._entries[name]
                self._entries[revision.reference] = _CachedRevision(revision, prepared, time.monotonic())
        return prepared
