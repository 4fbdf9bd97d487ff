"""`differentia batch` and `differentia evaluate`."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from differentia._machine import usable_cores
from differentia._requests import DEFAULT_TOP, DiagnosisRequest, Findings
from differentia._results import Quality
from differentia.cli import _options, _output
from differentia.cli._groups import Connection, Inference
from differentia.errors import InvalidArgumentError

if TYPE_CHECKING:
    from differentia._catalog import Catalog
    from differentia.batch._input import CaseFile
    from differentia.batch._journal import Journal
    from differentia.batch._work import Diagnoser
    from differentia_store.revision import Revision

_SOME_CASES_FAILED = 3
_INTERRUPTED = 130

_Cases = Annotated[Path, typer.Argument(help="JSON Lines, CSV, TSV, Parquet or Excel.")]
_SkipUnknown = Annotated[
    bool, typer.Option("--skip-unknown", help="Go on without columns and findings that the network lacks.")
]
_Label = Annotated[str, typer.Option(metavar="COLUMN", help="The column or key that holds the true diagnosis.")]
_Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")]
_Workers = Annotated[
    int | None, typer.Option(envvar="DIFFERENTIA_WORKERS", min=1, max=1024, help="Default: one for each core.")
]


def _diagnoser(catalog: "Catalog", revision: "Revision", shared: DiagnosisRequest, skip_unknown: bool) -> "Diagnoser":
    from differentia._catalog import notices_of
    from differentia.batch._work import Diagnoser

    network = catalog.network(revision)
    if not network.diseases:
        raise InvalidArgumentError(f"{revision.reference} declares no diseases. Load it with --disease VARIABLE.")
    return Diagnoser(network, revision.reference, notices_of(revision), shared, skip_unknown)


@contextmanager
def _progress_bar(file: "CaseFile") -> Iterator[Callable[[int], None]]:
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    if file.skipped_columns:
        _output.warn(f"Going on without these columns, which name no finding: {', '.join(file.skipped_columns)}.")
    console = _output.console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    # No refresh thread, since workers are forked while the bar is up.
    with Progress(
        *columns, console=console, transient=True, auto_refresh=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=file.expected)
        yield lambda done: bar.update(task, completed=done, refresh=True)


def batch(
    cases: _Cases,
    output: Annotated[Path, typer.Option(help="A .jsonl, .csv or .parquet file.")],
    inference: Inference,
    connection: Connection,
    network: _options.NetworkName = "",
    top: _options.Top = DEFAULT_TOP,
    skip_unknown: _SkipUnknown = False,
    label: _Label = "diagnosis",
    sheet: _Sheet = None,
    workers: _Workers = None,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    ] = None,
    db: _options.Database = None,
) -> None:
    """Diagnose every case in a file. If the job is stopped, the same command resumes it."""
    from differentia.batch import _input, _job, _runners, _work
    from differentia.batch._output import check_output
    from differentia.diagnosis._lexicon import Lexicon

    if connection.server and dask:
        raise InvalidArgumentError("Use --server or --dask, not both.")
    check_output(output, cases)
    options = inference.options()
    shared, reading = DiagnosisRequest(Findings(), top, options), _input.Reading(label, skip_unknown, sheet)
    workers, started, first = workers or usable_cores(), time.monotonic(), list[int]()
    with ExitStack() as stack:
        if connection.server:
            client = stack.enter_context(connection.open())
            revision, variables, diseases = client._pin(network)
            runner = _work.on_server(client, revision.reference, shared, skip_unknown, workers)
        else:
            catalog = _options.open_catalog(db)
            work = _diagnoser(catalog, revision := catalog.revision(network), shared, skip_unknown)
            variables, diseases = work.network.variables, work.network.diseases
            if dask:
                from differentia.batch._dask import on_dask

            runner = on_dask(work, dask) if dask else _runners.on_this_machine(work, workers)
        file = _input.open_cases(cases, Lexicon(variables, diseases), reading)
        fingerprint = _job.fingerprint_of(cases, revision, shared, reading)
        run, show = stack.enter_context(runner), stack.enter_context(_progress_bar(file))

        def watch(journal: "Journal") -> None:
            if not first:
                first.append(journal.progress.cases)
                if first[0]:
                    _output.warn(f"Resuming after {first[0]:,} cases.")
                elif journal.others_saved:
                    _output.warn("The saved progress is for another input, revision or options. Starting afresh.")
            show(journal.progress.cases)

        try:
            progress = _job.run_job(cases, file, output, revision.reference, fingerprint, run, watch)
        except KeyboardInterrupt:
            _output.warn("Stopped. The same command will resume.")
            raise typer.Exit(_INTERRUPTED) from None

    outcomes = dict(progress.outcomes)
    answered = [f"{count:,} {quality.name.lower()}" for quality in Quality if (count := outcomes.pop(quality.value, 0))]
    failed = [f"{count:,} failed with {reason}" for reason, count in sorted(outcomes.items())]
    _output.say(
        f"Wrote {progress.cases:,} cases to {output} from {revision.reference} in {time.monotonic() - started:.1f} s."
    )
    if progress.cases:
        _output.say(f"Of those, {', '.join(answered + failed)}.", "yellow" if failed else None)
    if failed:
        raise typer.Exit(_SOME_CASES_FAILED)


def evaluate(
    cases: _Cases,
    inference: Inference,
    network: _options.NetworkName = "",
    against: Annotated[
        str | None, typer.Option(metavar="NAME@N", help="Another revision to compare on the same cases.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write a self-contained HTML page here.")] = None,
    as_json: _options.AsJson = False,
    skip_unknown: _SkipUnknown = False,
    label: _Label = "diagnosis",
    sheet: _Sheet = None,
    workers: _Workers = None,
    db: _options.Database = None,
) -> None:
    """Score a network on cases whose diagnoses are known."""
    from differentia.batch import _input, _metrics, _report, _runners, _scores
    from differentia.diagnosis._lexicon import Lexicon
    from differentia_store.formats._files import errors_about, write_bytes

    if report and (report.suffix.lower() not in (".html", ".htm") or not report.parent.is_dir()):
        raise InvalidArgumentError(f"{report}: The report must be an .html file in a folder that exists.")
    options = inference.options()
    catalog, shared = _options.open_catalog(db), DiagnosisRequest(Findings(), 0, options)
    references = [network or against.partition("@")[0], against] if against else [network]
    works = [_diagnoser(catalog, catalog.revision(reference), shared, skip_unknown) for reference in references]
    # A column that only one of the revisions knows is still read for that one.
    variables = {variable.id: variable for work in works for variable in work.network.variables}
    lexicon = Lexicon(list(variables.values()), works[0].network.diseases)
    file = _input.open_cases(cases, lexicon, _input.Reading(label, skip_unknown, sheet))
    with (
        _runners.on_this_machine(_scores.Scorer(works), workers or usable_cores()) as run,
        _progress_bar(file) as show,
    ):

        def scored() -> Iterator["list[_scores.Score] | _scores.Skipped"]:
            done = 0
            for chunk in run(_runners.chunked(file.cases)):
                show(done := done + len(chunk))
                yield from chunk

        summary = _metrics.summarise(scored(), [work.revision for work in works], options.seed)
    if report:
        with errors_about(report, InvalidArgumentError):
            write_bytes(report, _report.render(summary, cases.name))
    if as_json:
        _output.print_json(summary)
    else:
        header, *rows = _metrics.metric_table(summary)
        grid = _output.table(*header)
        for row in rows:
            grid.add_row(*row)
        _output.console().print(grid)
        unreliable = f" {summary['unreliable']:,} answers are unreliable." if summary["unreliable"] else ""
        _output.say(f"{summary['cases']:,} cases, with 95% bootstrap intervals.{unreliable}")
    for each in summary["skipped"]:
        _output.warn(f"Left out: {each['cases']:,} with {each['reason']}, such as {each['example']}")
    if any(each["reason"] == _scores.FAILED for each in summary["skipped"]):
        raise typer.Exit(_SOME_CASES_FAILED)
