"""`differentia evaluate`."""

from typing import Annotated, Any, Literal

import typer

from differentia.cli import _options, _output
from differentia.cli._batch import SOME_CASES_FAILED
from differentia.cli._groups import CaseSource, InferenceFlags, Target
from differentia.errors import InvalidArgumentError
from differentia.messages.requests import DEFAULT_RISK, DiagnosisRequest, Findings
from differentia.reports import check_page_path

_FEW_CASES = 30


def print_summary(summary: dict[str, Any]) -> None:
    from differentia.evaluation import loss_table, metric_table

    _output.print_rows(metric_table(summary))
    _output.print_rows(loss_table(summary.get("worse", [])))
    sentences = [f"{summary['cases']:,} cases, with 95% bootstrap intervals."]
    if summary.get("temperature"):
        sentences.append(f"Probabilities are calibrated, at temperature {summary['temperature']}.")
    if summary["unreliable"]:
        sentences.append(f"{summary['unreliable']:,} answers are unreliable.")
    _output.say(" ".join(sentences))
    if summary["cases"] < _FEW_CASES:
        _output.say("With so few cases, the intervals are too narrow.", "yellow")


def evaluate(
    source: CaseSource,
    inference: InferenceFlags,
    where: Target,
    against: Annotated[
        str | None, typer.Option(metavar="NAME@N", help="Another revision to compare on the same cases.")
    ] = None,
    fit_temperature: Annotated[
        bool, typer.Option("--fit-temperature", help="Calibrate on these cases, and store that as a new revision.")
    ] = False,
    activate: Annotated[bool, typer.Option(help="Make the calibrated revision the active one.")] = True,
    raw: Annotated[bool, typer.Option("--raw", help="Score the raw probabilities of a calibrated network.")] = False,
    error_rate: _options.ErrorRate = None,
    interview: Annotated[
        bool, typer.Option("--interview", help="Play each case as a patient, who starts from one complaint.")
    ] = False,
    unlisted: Annotated[
        Literal["absent", "unknown"], typer.Option(help="What that patient says of a finding that the case lacks.")
    ] = "absent",
    max_questions: _options.MaxQuestions = None,
    risk: _options.Risk = DEFAULT_RISK,
    report: _options.Report = None,
    as_json: _options.AsJson = False,
    workers: _options.Workers = None,
) -> None:
    """Score a network on cases whose diagnoses are known."""
    from differentia.app.catalog import Catalog
    from differentia.app.evaluation import Evaluation, subject_of
    from differentia.evaluation import Player

    check_page_path(report)
    names = _networks_to_score(where.network, against)
    settings = Findings(skip_unknown=source.skip_unknown, error_rate=error_rate)
    shared = DiagnosisRequest(settings, 0, inference.options(), risk=risk)
    player = Player(max_questions, unlisted == "absent") if interview else None
    with where.backend() as backend, _output.watching() as watcher:
        subjects = [subject_of(backend, name, shared) for name in names]
        evaluation = Evaluation(source.cases, source.reading(), watcher, workers, player)
        if fit_temperature:
            if not isinstance(backend, Catalog):
                raise InvalidArgumentError("A server stores nothing, so --fit-temperature cannot go with --server.")
            uncalibrated, _ = subjects[0]
            stored = evaluation.calibrate(backend, uncalibrated, shared, activate)
            subjects[0] = subject_of(backend, stored.reference, shared)
            state = "active" if stored.active else "not active"
            _output.warn(
                f"{stored.reference} is stored and {state}. Figures on the cases that fitted it flatter it a little."
            )
        summary = evaluation.summary(subjects, raw, report)
    if as_json:
        _output.print_json(summary)
    else:
        print_summary(summary)
    report_skipped(summary)


def _networks_to_score(network: str, against: str | None) -> list[str]:
    """Return the network, and any to compare it with. `--against flu@1` alone compares flu with flu@1."""
    if not against:
        return [network]
    name, _, _ = against.partition("@")
    return [network or name, against]


def report_skipped(summary: dict[str, Any]) -> None:
    """Say which cases were left out, and exit with an error if any of them failed."""
    from differentia.app.evaluation import left_out
    from differentia.evaluation import FAILED

    for text in left_out(summary):
        _output.warn(text)
    if any(skipped["reason"] == FAILED for skipped in summary["skipped"]):
        raise typer.Exit(SOME_CASES_FAILED)
