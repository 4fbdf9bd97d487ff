"""`differentia batch`."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from differentia.cli import _options, _output
from differentia.cli._groups import CaseSource, InferenceFlags, Target
from differentia.messages.answers import Quality
from differentia.messages.requests import DEFAULT_RISK, DEFAULT_TOP, DiagnosisRequest, Findings

# Exit statuses.
SOME_CASES_FAILED = 3
_INTERRUPTED = 130  # as shells report SIGINT


def batch(
    source: CaseSource,
    output: Annotated[Path, typer.Option(help="A .jsonl, .csv or .parquet file.")],
    inference: InferenceFlags,
    where: Target,
    top: _options.Top = DEFAULT_TOP,
    error_rate: _options.ErrorRate = None,
    prior: _options.Priors = None,
    risk: _options.Risk = DEFAULT_RISK,
    workers: _options.Workers = None,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    ] = None,
) -> None:
    """Diagnose every case in a file. If the job is stopped, the same command resumes it."""
    from differentia.app.batch import run_batch

    # These hold no findings, but only the settings by which each case's are read.
    settings = Findings(skip_unknown=source.skip_unknown, error_rate=error_rate)
    shared = DiagnosisRequest(settings, top, inference.options(), priors=_options.priors(prior), risk=risk)
    started = time.monotonic()
    try:
        with where.backend() as backend, _output.watching() as watcher:
            revision, progress = run_batch(
                backend, where.network, source.cases, source.reading(), output, shared, watcher, workers, dask
            )
    except KeyboardInterrupt:
        _output.warn("Stopped. The same command will resume.")
        raise typer.Exit(_INTERRUPTED) from None
    seconds = time.monotonic() - started

    _output.print_notices(progress.warnings.notices())
    _output.say(f"Wrote {progress.cases:,} cases to {output} from {revision.reference} in {seconds:.1f} s.")
    answered, failed = _describe_outcomes(progress.outcomes)
    if progress.cases:
        _output.say(f"Of those, {', '.join(answered + failed)}.", "yellow" if failed else None)
    if failed:
        _output.say("Their rows in the output say why.", "yellow")
        raise typer.Exit(SOME_CASES_FAILED)


def _describe_outcomes(outcomes: Mapping[str, int]) -> tuple[list[str], list[str]]:
    """Put counts of cases into words: those of each quality of answer, and those of each reason for failing."""
    remaining = dict(outcomes)
    answered = []
    for quality in Quality:
        count = remaining.pop(quality.value, 0)
        if count:
            answered.append(f"{count:,} {quality.name.lower()}")
    failed = [f"{count:,} failed with {reason}" for reason, count in sorted(remaining.items())]
    return answered, failed
