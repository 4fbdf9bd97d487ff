"""The server's log: a JSON object on each line of standard error."""

import logging
import os
import threading
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from queue import Full, Queue
from typing import Any

import msgspec

from differentia.errors import StoreError

CALLS_LOGGER = "differentia.calls"  # it has a line for each call, however many there are
_STANDARD_ERROR = 2  # its file descriptor
_MOST_UNWRITTEN = 10_000  # lines
_FLUSH_SECONDS = 2.0
_MOST_REPEATS = 10  # of one message in a period; the rest are only counted
_PERIOD_SECONDS = 60.0


class _JsonHandler(logging.Handler):
    """Queues lines for a writer. They are dropped if the log's reader falls far behind, so it never holds up a call."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: Queue[bytes | None] = Queue(_MOST_UNWRITTEN)
        self._repeats = Counter[tuple[str, str]]()  # in this period, by level and message
        self._period_start = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        if time.monotonic() - self._period_start > _PERIOD_SECONDS:
            self.end_period()
        level = record.levelname.lower()
        # gRPC puts exceptions' texts in its messages, and those could quote findings.
        message = f"{record.name} failed" if record.exc_info else record.getMessage()
        if record.name != CALLS_LOGGER:
            self._repeats[level, message] += 1
            if self._repeats[level, message] > _MOST_REPEATS:
                return
        self._queue_line(record.created, level, message, getattr(record, "fields", {}))

    def end_period(self) -> None:
        """Log how many times each message was left out, and start to count again."""
        repeats = self._repeats
        self._repeats = Counter()
        self._period_start = time.monotonic()
        for (level, message), count in repeats.items():
            if count > _MOST_REPEATS:
                self._queue_line(time.time(), level, message, {"repeats_left_out": count - _MOST_REPEATS})

    def _queue_line(self, created: float, level: str, message: str, fields: dict[str, Any]) -> None:
        line = {"time": datetime.fromtimestamp(created, UTC), "level": level, "message": message, **fields}
        with suppress(Full):
            self.lines.put_nowait(msgspec.json.encode(line) + b"\n")

    def write_lines(self) -> None:
        for line in iter(self.lines.get, None):
            with suppress(OSError):
                os.write(_STANDARD_ERROR, line)


@contextmanager
def json_logs(level: str) -> Iterator[None]:
    """Write the process's log as JSON, for the length of the block."""
    handler = _JsonHandler()
    writer = threading.Thread(target=handler.write_lines, daemon=True)
    writer.start()
    logging.getLogger("differentia").setLevel(level.upper())
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
        handler.end_period()
        with suppress(Full):
            handler.lines.put_nowait(None)
        writer.join(_FLUSH_SECONDS)


def for_the_log(error: Exception) -> str:
    """Describe an error by its type and place. Only the store's messages are sure not to quote a patient's findings."""
    if isinstance(error, StoreError):
        return str(error)
    return f"{type(error).__name__} at\n{''.join(traceback.format_tb(error.__traceback__))}"
