"""The server's log: a JSON object on each line of standard error."""

import logging
import os
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from queue import Full, Queue

import msgspec

from differentia.errors import StoreError

_STANDARD_ERROR = 2  # its file descriptor
_MOST_UNWRITTEN = 10_000  # lines
_FLUSH_SECONDS = 2.0


class _JsonHandler(logging.Handler):
    """Queues lines for a writer. They are dropped if the log's reader falls far behind, so it never holds up a call."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: Queue[bytes | None] = Queue(_MOST_UNWRITTEN)

    def emit(self, record: logging.LogRecord) -> None:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            # gRPC puts exceptions' texts in its messages, and those could quote findings.
            "message": f"{record.name} failed" if record.exc_info else record.getMessage(),
            **getattr(record, "fields", {}),
        }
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
        with suppress(Full):
            handler.lines.put_nowait(None)
        writer.join(_FLUSH_SECONDS)


def for_the_log(error: Exception) -> str:
    """Describe an error by its type and place. Only the store's messages are sure not to quote a patient's findings."""
    if isinstance(error, StoreError):
        return str(error)
    return f"{type(error).__name__} at\n{''.join(traceback.format_tb(error.__traceback__))}"
