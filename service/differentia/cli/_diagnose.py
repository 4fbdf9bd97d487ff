"""`differentia diagnose`."""

from typing import Annotated

import typer

from differentia._requests import (
    DEFAULT_TOP,
    DiagnosisRequest,
    Method,
    deadline_in,
    findings_from,
    options_from,
)
from differentia._results import Diagnosis
from differentia.cli import _options, _output


def diagnose(
    present: _options.Present = None,
    absent: _options.Absent = None,
    observe: _options.Observe = None,
    network: _options.NetworkName = "",
    top: _options.Top = DEFAULT_TOP,
    candidate: Annotated[
        list[str] | None, typer.Option(metavar="DISEASE", help="List only these. The others still compete. Repeatable.")
    ] = None,
    prior: _options.Priors = None,
    as_json: _options.AsJson = False,
    server: _options.ServerAddress = None,
    db: _options.Database = None,
    method: _options.MethodName = Method.AUTO,
    seed: _options.Seed = None,
    standard_error: _options.StandardError = None,
    max_samples: _options.MaxSamples = None,
    timeout: _options.Timeout = None,
) -> None:
    """Rank the diseases for one patient. Findings that are not named are unknown."""
    request = DiagnosisRequest(
        findings_from(present or (), absent or (), _options.pairs(observe, "--observe")),
        top,
        options_from({"method": method, "seed": seed, "standard_error": standard_error, "max_samples": max_samples}),
        tuple(candidate or ()),
        _options.priors(prior),
    )
    if server:
        from differentia.client import Client

        with Client(server) as client:
            diagnosis = client._diagnose(network, request, timeout)
    else:
        from differentia.diagnosis import _differential

        prepared = _options.open_catalog(db).prepared(network)
        with _output.explaining_first_run():
            diagnosis = _differential.diagnose(prepared, request, deadline_in(timeout))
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
