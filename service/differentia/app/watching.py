"""How a long call of the library reports to a Python program."""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from differentia.messages.notices import Watcher

_QUIET_SECONDS = 2.0  # a call that is quicker shows no progress
_SECONDS_BETWEEN_UPDATES = 0.5
_LINE_WIDTH = 40
_CALLERS_FRAME = 4  # above `watching`, contextlib and the library's function


class _ProgressLine:
    """One line on a terminal or in a notebook, written over itself."""

    def __init__(self) -> None:
        self._is_seen = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
        self._due = time.monotonic() + _QUIET_SECONDS
        self._has_shown = False

    def show(self, done: float, expected: float | None, doing: str = "") -> None:
        if not self._is_seen or time.monotonic() <= self._due:
            return
        count = f"{done:,} cases of about {expected:,}" if expected else f"{done:,} cases"
        print(f"\r{doing or count:{_LINE_WIDTH}}", end="", file=sys.stderr, flush=True)
        self._due = time.monotonic() + _SECONDS_BETWEEN_UPDATES
        self._has_shown = True

    def clear(self) -> None:
        if self._has_shown:
            print(f"\r{'':{_LINE_WIDTH}}\r", end="", file=sys.stderr)


@contextmanager
def watching() -> Iterator[Watcher]:
    """Show a call's progress, and afterwards give its warnings as Python's."""
    line = _ProgressLine()
    texts: list[str] = []
    try:
        yield Watcher(texts.append, line.show)
    finally:
        line.clear()
    for text in texts:
        warnings.warn(text, stacklevel=_CALLERS_FRAME)
