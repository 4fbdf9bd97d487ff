"""`differentia diagnose`."""

from typing import Annotated

import typer

from differentia._requests import DEFAULT_TOP, DiagnosisRequest
from differentia._results import Diagnosis
from differentia.cli import _options, _output
from differentia.cli._groups import Connection, Inference, Patient


def diagnose(
    patient: Patient,
    inference: Inference,
    connection: Connection,
    network: _options.NetworkName = "",
    top: _options.Top = DEFAULT_TOP,
    candidate: Annotated[
        list[str] | None, typer.Option(metavar="DISEASE", help="List only these. The others still compete. Repeatable.")
    ] = None,
    prior: _options.Priors = None,
    as_json: _options.AsJson = False,
    db: _options.Database = None,
    timeout: _options.Timeout = None,
) -> None:
    """Rank the diseases for one patient. Findings that are not named are unknown."""
    request = DiagnosisRequest(
        patient.findings(), top, inference.options(), tuple(candidate or ()), _options.priors(prior)
    )
    with connection.asking(db, network, timeout) as ask:
        diagnosis = ask(request)
    if as_json:
        _output.print_json(diagnosis)
    else:
        _print(diagnosis)


def _print(diagnosis: Diagnosis) -> None:
    errors = ("Std. error",) if diagnosis.report.sampling else ()
    grid = _output.table("Disease", "Probability", *errors, "", "Prior", numeric=("Probability", "Prior", *errors))
    for disease in diagnosis.diseases:
        error = () if disease.standard_error is None else (f"±{_output.percent(disease.standard_error)}",)
        grid.add_row(
            disease.name,
            _output.percent(disease.probability),
            *error,
            _output.bar(disease.probability),
            _output.percent(disease.prior),
        )
    _output.console().print(grid)
    _output.print_report(diagnosis.report, diagnosis.revision, diagnosis.warnings)
