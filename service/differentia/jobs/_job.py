"""A batch job from its input to its output, resuming where an earlier run stopped."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import msgspec

from differentia.cases import CaseFile, files_of
from differentia.errors import DifferentiaError, InvalidArgumentError
from differentia.jobs._journal import Journal, Progress, journal_for
from differentia.jobs._output import publish
from differentia.jobs._runners import Runner, chunked
from differentia.jobs._work import Lines
from differentia.messages.notices import Watcher
from differentia.system.software import software_version
from differentia_store.revision import Revision
from differentia_store.text.files import errors_about, format_suffix

_FINGERPRINT_LENGTH = 32  # hex digits, which name the journal's files


def fingerprint_of(cases: Path, revision: Revision, *settings: object) -> str:
    """Hash everything that results depend on, and nothing else: a job may resume with other workers."""
    digest = hashlib.sha256()
    with errors_about(cases, InvalidArgumentError):
        for path in files_of(cases):
            digest.update(os.fsencode(path.relative_to(cases)))
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    context = [software_version(), format_suffix(cases), revision.reference, revision.digest, *settings]
    digest.update(msgspec.json.encode(context))
    return digest.hexdigest()[:_FINGERPRINT_LENGTH]


def run_job(
    path: Path, file: CaseFile, output: Path, revision: str, fingerprint: str, run: Runner[Lines], watcher: Watcher
) -> Progress:
    """Answer the cases of the `file` at `path` that an earlier run has not, and then write the output."""
    try:
        stamp = _stamp(path)
        with journal_for(output, fingerprint) as journal:
            _say_where_it_starts(journal, watcher)
            remaining = islice(file.cases, journal.progress.cases, None)
            with _saving_if_stopped(journal):
                for lines in run(chunked(remaining)):
                    if _stamp(path) != stamp:
                        raise InvalidArgumentError(f"{path} changed while it was being read. Run the job again.")
                    journal.append(lines)
                    watcher.progress(journal.progress.cases, file.expected)
            journal.close()
            publish(journal.results, output, revision)
    except OSError as error:
        raise DifferentiaError(
            f"{output}: {error.strerror or error}. Mend that, and the same command will resume."
        ) from None
    return journal.progress


def _say_where_it_starts(journal: Journal, watcher: Watcher) -> None:
    if journal.progress.cases:
        watcher.warn(f"Resuming after {journal.progress.cases:,} cases.")
    elif journal.others_saved:
        watcher.warn("The saved progress is for another input, revision or options. Starting afresh.")


@contextmanager
def _saving_if_stopped(journal: Journal) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, DifferentiaError):
        with suppress(OSError):  # the first cause is the one to report
            journal.save()
        raise


def _stamp(path: Path) -> tuple[int, ...]:
    """Return what would show that a file has changed.

    A folder needs nothing, since its files are each read whole. Its own time would change with an output inside it.
    """
    status = path.stat()
    return () if path.is_dir() else (status.st_size, status.st_mtime_ns)
