"""`differentia evaluate`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from differentia._machine import usable_cores
from differentia._requests import DiagnosisRequest, Findings
from differentia.cli import _options, _output
from differentia.cli._batch import SOME_CASES_FAILED, Workers, diagnoser_of, progress_bar
from differentia.cli._groups import CaseSource, Inference
from differentia.errors import InvalidArgumentError

if TYPE_CHECKING:
    from differentia.batch._scores import Score, Scorer, Skipped

_FEW_CASES = 30


def _scored(scorer: "Scorer", source: CaseSource, workers: int) -> Iterator["list[Score] | Skipped"]:
    from differentia.batch import _runners
    from differentia.diagnosis._lexicon import Lexicon

    # A column that only one of the revisions knows is still read for that one.
    first = scorer.diagnosers[0].network
    variables = {variable.id: variable for work in scorer.diagnosers for variable in work.network.variables}
    file = source.open(Lexicon(list(variables.values()), first.diseases, first.ontology))
    with _runners.on_this_machine(scorer, workers) as run, progress_bar(file) as show:
        done = 0
        for chunk in run(_runners.chunked(file.cases)):
            show(done := done + len(chunk))
            yield from chunk


def print_summary(summary: dict[str, Any]) -> None:
    from differentia.batch._metrics import metric_table

    header, *rows = metric_table(summary)
    grid = _output.table(*header)
    for row in rows:
        grid.add_row(*row)
    _output.console().print(grid)
    unreliable = f" {summary['unreliable']:,} answers are unreliable." if summary["unreliable"] else ""
    temperature = summary.get("temperature")
    tempered = f" Probabilities are calibrated, at temperature {temperature}." if temperature else ""
    _output.say(f"{summary['cases']:,} cases, with 95% bootstrap intervals.{tempered}{unreliable}")
    if summary["cases"] < _FEW_CASES:
        _output.say("With so few cases, the intervals are too narrow.", "yellow")


def evaluate(
    source: CaseSource,
    inference: Inference,
    network: _options.NetworkName = "",
    against: Annotated[
        str | None, typer.Option(metavar="NAME@N", help="Another revision to compare on the same cases.")
    ] = None,
    fit_temperature: Annotated[
        bool, typer.Option("--fit-temperature", help="Calibrate on these cases, and store that as a new revision.")
    ] = False,
    activate: Annotated[bool, typer.Option(help="Make the calibrated revision the active one.")] = True,
    raw: Annotated[bool, typer.Option("--raw", help="Score the raw probabilities of a calibrated network.")] = False,
    report: _options.Report = None,
    as_json: _options.AsJson = False,
    workers: Workers = None,
    db: _options.Database = None,
) -> None:
    """Score a network on cases whose diagnoses are known."""
    from differentia._pages import check_page_path, write_page
    from differentia.batch import _metrics, _scores, _temperature

    check_page_path(report)
    catalog, options, workers = _options.open_catalog(db), inference.options(), workers or usable_cores()
    shared = DiagnosisRequest(Findings(skip_unknown=source.skip_unknown), 0, options)
    revisions = [
        catalog.revision(each) for each in ([network or against.partition("@")[0], against] if against else [network])
    ]
    works = [diagnoser_of(catalog, revision, shared) for revision in revisions]
    if fit_temperature:
        if works[0].prepared.sole_variable is None:
            raise InvalidArgumentError("A temperature needs a network of exactly one disease, as from --exclusive.")
        outcomes = _scored(_scores.Scorer(works[:1], fitting=True), source, workers)
        losses = (each[0].by_temperature for each in outcomes if not isinstance(each, _scores.Skipped))
        temperature = _temperature.best_temperature(each for each in losses if each is not None)
        stored = catalog.store.add(
            revisions[0].network, works[0].network.replace(temperature=temperature), activate=activate
        )
        state = "active" if stored.active else "not active"
        _output.warn(
            f"{stored.reference} is stored and {state}. Figures on the cases that fitted it flatter it a little."
        )
        works[0] = diagnoser_of(catalog, stored, shared)
    outcomes = _scored(_scores.Scorer(works, raw), source, workers)
    summary = _metrics.summarise(outcomes, [work.revision for work in works], options.seed)
    for work, own in zip(works, (summary, summary.get("against", {})), strict=False):
        if work.network.temperature and not raw:
            own["temperature"] = work.network.temperature
    if report:
        shown = [summary, summary["against"]] if against else [summary]
        table = _metrics.metric_table(summary)
        write_page(report, "evaluation", summary=summary, source=source.cases.name, table=table, revisions=shown)
    if as_json:
        _output.print_json(summary)
    else:
        print_summary(summary)
    report_skipped(summary)


def report_skipped(summary: dict[str, Any]) -> None:
    from differentia.batch._scores import FAILED

    _output.warn_of_far_values(summary["out_of_range"])
    for each in summary["skipped"]:
        _output.warn(f"Left out: {each['cases']:,} with {each['reason']}, such as {each['example']}")
    if any(each["reason"] == FAILED for each in summary["skipped"]):
        raise typer.Exit(SOME_CASES_FAILED)
