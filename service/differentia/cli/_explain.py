"""`differentia explain`."""

import math
from typing import Annotated

import typer
from rich.text import Text

from differentia._requests import DEFAULT_TOP, ExplanationRequest
from differentia._results import Attribution, Explanation, Influence
from differentia.cli import _options, _output
from differentia.cli._groups import Connection, Inference, Patient

_BAR_CELLS = 12
_LEAST_CAUSE = 0.05


def explain(
    patient: Patient,
    inference: Inference,
    connection: Connection,
    disease: Annotated[str, typer.Option(show_default=False, help="Default: the most probable.")] = "",
    top: Annotated[
        int, typer.Option(min=0, help="How many typical findings and causes to list; 0 lists all.")
    ] = DEFAULT_TOP,
    prior: _options.Priors = None,
    network: _options.NetworkName = "",
    report: _options.Report = None,
    as_json: _options.AsJson = False,
    db: _options.Database = None,
    timeout: _options.Timeout = None,
) -> None:
    """Show how each finding moved a disease, what else would fit it, and what caused each finding."""
    from differentia._pages import check_page_path, write_page

    check_page_path(report)
    request = ExplanationRequest(patient.findings(), disease, top, _options.priors(prior), inference.options())
    with connection.asking(db, network, timeout) as ask:
        explanation = ask(request)
    if report:
        helpers = {"percent": _output.percent, "causes": _causes, "factor": _factor, "unexplained": _is_unexplained}
        write_page(report, "explanation", answer=explanation, shares=_shares(explanation), **helpers)
    if as_json:
        _output.print_json(explanation)
    else:
        _print(explanation)


def _shares(explanation: Explanation) -> list[float]:
    """Return each bar's length, from -1 to 1."""
    changes = [each.log_odds_change for each in explanation.findings]
    longest = max([1.0, *(abs(change) for change in changes if math.isfinite(change))])
    return [max(min(change / longest, 1), -1) for change in changes]


def _factor(influence: Influence) -> str:
    if influence.decisive:
        return "proves it" if influence.decisive == "for" else "rules it out"
    error = "" if influence.standard_error is None else f" ±{influence.standard_error:.2f}"
    return f"{influence.log_odds_change:+.2f}{error}"


def _is_unexplained(attribution: Attribution) -> bool:
    return attribution.leak > 0.5


def _causes(attribution: Attribution) -> str:
    chances = [(each.probability, each.name) for each in attribution.causes] + [(attribution.leak, "no listed cause")]
    best, *others = sorted(chances, reverse=True)
    shown = [best, *(each for each in others if each[0] >= _LEAST_CAUSE)]
    return ", ".join(f"{name} {_output.percent(chance)}" for chance, name in shown)


def _print(explanation: Explanation) -> None:
    disease, console = explanation.disease, _output.console()
    chance = _output.estimate(disease.probability, disease.standard_error)
    if disease.calibrated_probability is not None:
        chance += f" ({_output.percent(disease.calibrated_probability)} calibrated)"
    _output.say(
        f"{_output.label(disease.id, disease.name)}: {chance}, from {_output.percent(disease.prior)}.\n", "bold"
    )
    grid = _output.table("Finding", "Seen", "Log odds", "Against", "For", numeric=("Log odds", "Against"))
    for influence, share in zip(explanation.findings, _shares(explanation), strict=True):
        bar = "█" * round(abs(share) * _BAR_CELLS)
        sides = Text(bar * (share < 0), "red"), Text(bar * (share > 0), "green")
        grid.add_row(influence.name, influence.state, _factor(influence), *sides)
    causes = _output.table("Present finding", "Probably caused by")
    for attribution in explanation.attributions:
        mark = " (unexplained)" * _is_unexplained(attribution)
        causes.add_row(attribution.name + mark, _causes(attribution), style="yellow" if mark else None)
    typical = _output.table("Typical, and unknown", "With it", "Overall", numeric=("With it", "Overall"))
    for each in explanation.typical_findings:
        name = _output.label(each.id, each.name) + ("" if each.state == "present" else f": {each.state}")
        typical.add_row(name, _output.percent(each.probability), _output.percent(each.prior))
    for table in (grid, causes, typical):
        if table.row_count:
            console.print(table, "")
    _output.print_report(explanation.report, explanation.revision, explanation.warnings)
