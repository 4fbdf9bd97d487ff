"""`differentia batch`."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from differentia.cli import _options, _output
from differentia.cli._groups import CaseSource, InferenceFlags, Target
from differentia.messages.answers import Quality
from differentia.messages.requests import DEFAULT_RISK, DEFAULT_TOP, DiagnosisRequest, Findings
from differentia.reports import percent

if TYPE_CHECKING:
    from differentia.app.reanalysis import Reanalysis
    from differentia.jobs import Listed

# Exit statuses.
SOME_CASES_FAILED = 3
_INTERRUPTED = 130  # as shells report SIGINT


def batch(
    source: CaseSource,
    output: Annotated[Path, typer.Option(help="A .jsonl, .csv or .parquet file.")],
    inference: InferenceFlags,
    where: Target,
    top: _options.Top = DEFAULT_TOP,
    candidate: _options.Candidates = None,
    error_rate: _options.ErrorRate = None,
    prior: _options.Priors = None,
    risk: _options.Risk = DEFAULT_RISK,
    variants: _options.Variants = None,
    against: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An earlier output. List the cases whose leading diseases changed."),
    ] = None,
    workers: _options.Workers = None,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    ] = None,
) -> None:
    """Diagnose every case in a file. If the job is stopped, the same command resumes it."""
    from differentia.app.batch import run_batch
    from differentia.app.reanalysis import EarlierResults
    from differentia.cases import read_variant_table

    # These hold no findings, but only the settings by which each case's are read.
    settings = Findings(skip_unknown=source.skip_unknown, error_rate=error_rate)
    shared = DiagnosisRequest(settings, top, inference.options(), tuple(candidate or ()), _options.priors(prior), risk)
    earlier = EarlierResults(against, output) if against else None
    started = time.monotonic()
    try:
        with where.backend() as backend, _output.watching() as watcher:
            table = read_variant_table(variants, watcher) if variants else None
            revision, progress = run_batch(
                backend, where.network, source.cases, source.reading(), output, shared, watcher, workers, dask, table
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
    if earlier:
        _print_reanalysis(earlier.compared_with(output))
    if failed:
        raise typer.Exit(SOME_CASES_FAILED)


def _print_reanalysis(reanalysis: "Reanalysis") -> None:
    from differentia.vocabulary import listed

    changed = len(reanalysis.changes)
    _output.say(f"The leading diseases changed for {changed:,} of {reanalysis.compared:,} cases.", "bold")
    rows = [["Case", "Before", "Now"]]
    for change in reanalysis.changes:
        rows.append([change.case, _leaders_text(change.before), _leaders_text(change.after)])
    _output.print_rows(rows)
    if reanalysis.has_only_row_numbers:
        _output.say("The ids are the rows' numbers. They match only if no row was added, removed or moved.", "yellow")
    if reanalysis.not_compared:
        ids = listed(reanalysis.not_compared)
        _output.say(f"Not compared, since a batch lacks them, failed on them or has them twice: {ids}.", "yellow")


def _leaders_text(diseases: Sequence["Listed"]) -> str:
    return "\n".join(f"{disease.name} {percent(disease.chance)}" for disease in diseases)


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
