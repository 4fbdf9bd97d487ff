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
    size: int = 0
    outcomes: dict[str, int] = {}
    warnings: WarningCounts = msgspec.field(default_factory=WarningCounts)

    @property
    def cases(self) -> int:
        return sum(self.outcomes.values())


class Journal:
    def __init__(self, results: Path, file: BinaryIO) -> None:
        self.results, self._file, self._state = results, file, results.with_suffix(".json")
        self.others_saved = any(each != self._state for each in results.parent.glob("*.json"))
        try:
            self.progress = msgspec.json.decode(self._state.read_bytes(), type=Progress)
        except (FileNotFoundError, msgspec.DecodeError):
            self.progress = Progress()
        if self.progress.size > results.stat().st_size:
            self.progress = Progress()
            self.save()
        file.truncate(self.progress.size)
        self._saved_at = -_SAVE_SECONDS

    def append(self, lines: Lines) -> None:
        self._file.write(lines.text)
        old, warnings = self.progress, WarningCounts(dict(self.progress.warnings.counts))
        for code, (count, text) in lines.warnings.counts.items():
            warnings.add(code, text, count)
        self.progress = Progress(old.size + len(lines.text), dict(lines.outcomes + Counter(old.outcomes)), warnings)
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
    """The folder goes once the body has finished without an error."""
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
