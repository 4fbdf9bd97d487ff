"""Spreading one request's runs over the cores that no other request is using for its own."""

import contextvars
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from differentia.errors import CancelledError
from differentia.messages.requests import Checkpoint
from differentia.system.machine import usable_cores

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_lock = threading.Lock()
_busy_helpers = 0


@contextmanager
def _helpers(wanted: int) -> Iterator[int]:
    """Lend up to so many threads, besides the caller's own."""
    global _busy_helpers
    with _lock:
        count = max(min(wanted, usable_cores() - 1 - _busy_helpers), 0)
        _busy_helpers += count
    try:
        yield count
    finally:
        with _lock:
            _busy_helpers -= count


def map_on_spare_cores(
    work: Callable[[Item, Checkpoint], Outcome], items: Sequence[Item], checkpoint: Checkpoint
) -> list[Outcome]:
    """Return the outcomes in the items' order, so that sums of them do not depend on the cores."""
    outcomes: dict[int, Outcome] = {}
    waiting = deque(enumerate(items))
    errors: list[BaseException] = []

    def shared_checkpoint() -> None:
        if errors:
            raise CancelledError("Another run of this request has failed.")
        checkpoint()

    def take_items() -> None:
        try:
            while True:
                with _lock:
                    if not waiting:
                        return
                    place, item = waiting.popleft()
                outcomes[place] = work(item, shared_checkpoint)
        except BaseException as error:  # Ctrl-C must stop the other threads too
            errors.append(error)

    with _helpers(len(items) - 1) as count, ThreadPoolExecutor(max(count, 1)) as threads:
        for _ in range(count):
            threads.submit(contextvars.copy_context().run, take_items)
        take_items()
    if errors:
        raise errors[0]
    return [outcomes[place] for place in range(len(items))]
