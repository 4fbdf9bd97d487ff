"""A batch job from its input to its output, resuming where an earlier run stopped."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from itertools import islice
from pathlib import Path

import msgspec

from differentia.batch._input import CaseFile
from differentia.batch._journal import Journal, Progress, journal_for
from differentia.batch._output import publish
from differentia.batch._runners import Runner, chunked
from differentia.batch._work import Lines
from differentia.errors import DifferentiaError, InvalidArgumentError
from differentia_store.formats._files import errors_about, format_suffix
from differentia_store.revision import Revision


def fingerprint_of(cases: Path, revision: Revision, *settings: object) -> str:
    """Cover everything that results depend on, and nothing else: a job may resume with other workers."""
    with errors_about(cases, InvalidArgumentError), cases.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(
        msgspec.json.encode(
            [version("differentia"), format_suffix(cases), revision.reference, revision.digest, *settings]
        )
    )
    return digest.hexdigest()[:32]


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def run_job(
    path: Path,
    file: CaseFile,
    output: Path,
    revision: str,
    fingerprint: str,
    run: Runner[Lines],
    watch: Callable[[Journal], None],
) -> Progress:
    """`watch` is called at the start, and after each chunk."""
    try:
        stamp = _stamp(path)
        with journal_for(output, fingerprint) as journal:
            watch(journal)
            try:
                for lines in run(chunked(islice(file.cases, journal.progress.cases, None))):
                    if _stamp(path) != stamp:
                        raise InvalidArgumentError(f"{path} changed while it was being read. Run the job again.")
                    journal.append(*lines)
                    watch(journal)
            except (KeyboardInterrupt, DifferentiaError):
                with suppress(OSError):
                    journal.save()
                raise
            journal.close()
            publish(journal.results, output, revision)
    except OSError as error:
        raise DifferentiaError(
            f"{output}: {error.strerror or error}. Mend that, and the same command will resume."
        ) from None
    return journal.progress
