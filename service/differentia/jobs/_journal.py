"""A job's progress, in a folder beside its output.

Results are appended to one file. A second, replaced in one step after the first is on disk, says how much of it
counts. Both are named by the job's fingerprint, so another job's progress is never read.
"""

import os
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec
from filelock import FileLock, Timeout

from differentia.errors import InvalidArgumentError
from differentia.jobs._work import Lines
from differentia.messages.notices import WarningCounts
from differentia_store.text.files import replacing

_SAVE_SECONDS = 1.0
_LOCK_SECONDS = 5.0  # long enough for the workers of a killed job to notice, and let go


class Progress(msgspec.Struct):
    size: int = 0  # bytes of the results that count
    outcomes: dict[str, int] = {}  # how many cases had each quality, or each error's reason
    warnings: WarningCounts = msgspec.field(default_factory=WarningCounts)

    @property
    def cases(self) -> int:
        return sum(self.outcomes.values())


class Journal:
    """Opens where the last save left off, and drops any results that were written after it."""

    def __init__(self, results: Path, file: BinaryIO) -> None:
        self.results = results
        self._file = file
        self._state = results.with_suffix(".json")
        self.others_saved = any(state != self._state for state in results.parent.glob("*.json"))
        try:
            self.progress = msgspec.json.decode(self._state.read_bytes(), type=Progress)
        except (FileNotFoundError, msgspec.DecodeError):
            self.progress = Progress()
        if self.progress.size > results.stat().st_size:  # results were lost, so start again
            self.progress = Progress()
            self.save()
        file.truncate(self.progress.size)
        self._saved_at = -_SAVE_SECONDS

    def append(self, lines: Lines) -> None:
        self._file.write(lines.text)
        # The progress is replaced in one step, so that an interrupt cannot save half of a change.
        warnings = WarningCounts(dict(self.progress.warnings.counts))
        for code, (count, text) in lines.warnings.counts.items():
            warnings.add(code, text, count)
        outcomes = dict(lines.outcomes + Counter(self.progress.outcomes))
        self.progress = Progress(self.progress.size + len(lines.text), outcomes, warnings)
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())
        with replacing(self._state) as state:
            state.write(msgspec.json.encode(self.progress))
        self._saved_at = time.monotonic()

    def close(self) -> None:
        self.save()
        self._file.close()


@contextmanager
def journal_for(output: Path, fingerprint: str) -> Iterator[Journal]:
    """Open and lock an output's journal. Its folder goes once the body has finished without an error."""
    folder = output.with_name(f"{output.name}.progress")
    folder.mkdir(exist_ok=True)
    try:
        lock = FileLock(folder / "lock").acquire(timeout=_LOCK_SECONDS)
    except Timeout:
        raise InvalidArgumentError("Another job is writing this output.") from None
    with lock:
        results = folder / f"{fingerprint}.part"
        with results.open("ab") as file:
            yield Journal(results, file)
        shutil.rmtree(folder, ignore_errors=True)
