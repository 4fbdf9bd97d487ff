"""`differentia batch`."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from differentia._machine import usable_cores
from differentia._requests import DEFAULT_TOP, DiagnosisRequest, Findings
from differentia._results import Quality
from differentia.cli import _options, _output
from differentia.cli._groups import CaseSource, Connection, Inference
from differentia.errors import InvalidArgumentError

if TYPE_CHECKING:
    from differentia._catalog import Catalog
    from differentia.batch._input import CaseFile
    from differentia.batch._journal import Journal
    from differentia.batch._work import Diagnoser
    from differentia_store.revision import Revision

SOME_CASES_FAILED = 3
_INTERRUPTED = 130

Workers = Annotated[
    int | None, typer.Option(envvar="DIFFERENTIA_WORKERS", min=1, max=1024, help="Default: one for each core.")
]


def diagnoser_of(catalog: "Catalog", revision: "Revision", shared: DiagnosisRequest) -> "Diagnoser":
    from differentia._catalog import notices_of
    from differentia.batch._work import Diagnoser

    network = catalog.network(revision)
    if not network.diseases:
        raise InvalidArgumentError(f"{revision.reference} declares no diseases. Load it with --disease VARIABLE.")
    return Diagnoser(network, revision.reference, notices_of(revision), shared)


@contextmanager
def progress_bar(file: "CaseFile") -> Iterator[Callable[[int], None]]:
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    _output.warn_of_skipped(file.skipped_columns)
    console = _output.console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    # No refresh thread, since workers are forked while the bar is up.
    with Progress(
        *columns, console=console, transient=True, auto_refresh=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=file.expected)
        yield lambda done: bar.update(task, completed=done, refresh=True)


def batch(
    source: CaseSource,
    output: Annotated[Path, typer.Option(help="A .jsonl, .csv or .parquet file.")],
    inference: Inference,
    connection: Connection,
    network: _options.NetworkName = "",
    top: _options.Top = DEFAULT_TOP,
    workers: Workers = None,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    ] = None,
    db: _options.Database = None,
) -> None:
    """Diagnose every case in a file. If the job is stopped, the same command resumes it."""
    from differentia.batch import _job, _runners, _work
    from differentia.batch._output import check_output
    from differentia.diagnosis._lexicon import Lexicon

    if connection.server and dask:
        raise InvalidArgumentError("Use --server or --dask, not both.")
    check_output(output, cases := source.cases)
    shared = DiagnosisRequest(Findings(skip_unknown=source.skip_unknown), top, inference.options())
    workers, started, first = workers or usable_cores(), time.monotonic(), list[int]()
    with ExitStack() as stack:
        if connection.server:
            client = stack.enter_context(connection.open())
            revision, variables, diseases = client._pin(network)
            lexicon = Lexicon(variables, diseases)
            runner = _work.on_server(client, revision.reference, shared, workers)
        else:
            catalog = _options.open_catalog(db)
            work = diagnoser_of(catalog, revision := catalog.revision(network), shared)
            lexicon = Lexicon.of(work.network)
            if dask:
                from differentia.batch._dask import on_dask

            runner = on_dask(work, dask) if dask else _runners.on_this_machine(work, workers)
        file = source.open(lexicon)
        fingerprint = _job.fingerprint_of(cases, revision, shared, source.label, source.sheet, source.id_column)
        run, show = stack.enter_context(runner), stack.enter_context(progress_bar(file))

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

    outcomes = Counter[str]()
    for outcome, count in progress.outcomes.items():
        outcomes[outcome.removesuffix(_work.OUT_OF_RANGE)] += count
    _output.warn_of_far_values(sum(count for key, count in progress.outcomes.items() if key not in outcomes))
    answered = [f"{count:,} {quality.name.lower()}" for quality in Quality if (count := outcomes.pop(quality.value, 0))]
    failed = [f"{count:,} failed with {reason}" for reason, count in sorted(outcomes.items())]
    _output.say(
        f"Wrote {progress.cases:,} cases to {output} from {revision.reference} in {time.monotonic() - started:.1f} s."
    )
    if progress.cases:
        _output.say(f"Of those, {', '.join(answered + failed)}.", "yellow" if failed else None)
    if failed:
        _output.say("Their rows in the output say why.", "yellow")
        raise typer.Exit(SOME_CASES_FAILED)
