"""`differentia diagnose`."""

from typing import Any

import typer
from msgspec.structs import replace

from differentia.cli import _options, _output
from differentia.cli._batch import SOME_CASES_FAILED
from differentia.cli._groups import InferenceFlags, PatientFlags, Target
from differentia.messages.answers import Diagnosis, Posterior, Triage
from differentia.messages.cases import Case, CaseResult
from differentia.messages.patient import only_patient
from differentia.messages.requests import DEFAULT_RISK, DEFAULT_TOP, DiagnosisRequest
from differentia.reports import FROM_PRIORS, best_chance, chance_text, genes_text, percent, range_text, triage_text


def diagnose(
    patient: PatientFlags,
    inference: InferenceFlags,
    where: Target,
    top: _options.Top = DEFAULT_TOP,
    candidate: _options.Candidates = None,
    prior: _options.Priors = None,
    risk: _options.Risk = DEFAULT_RISK,
    as_json: _options.AsJson = False,
    timeout: _options.Timeout = None,
) -> None:
    """Rank the diseases for a patient, or for each in a file. Findings not named are unknown."""
    options = inference.options()
    shared = DiagnosisRequest(patient.settings(), top, options, tuple(candidate or ()), _options.priors(prior), risk)
    cases = patient.cases()
    if len(cases) > 1:
        _diagnose_several(cases, shared, where, timeout, as_json)
        return
    only = only_patient(cases)
    with where.asking_about(only, timeout) as ask:
        diagnosis = ask(replace(shared, findings=only.findings))
    if as_json:
        _output.print_json(diagnosis)
    else:
        print_diagnosis(diagnosis)


def _diagnose_several(
    cases: list[Case], shared: DiagnosisRequest, where: Target, timeout: float | None, as_json: bool
) -> None:
    from differentia.app.batch import diagnose_each

    has_failures = False
    with where.asking(timeout) as ask:
        for result in diagnose_each(ask, cases, shared):
            _print_result(result, as_json)
            if result.error:
                has_failures = True
    if has_failures:
        raise typer.Exit(SOME_CASES_FAILED)


def _print_result(result: CaseResult, as_json: bool) -> None:
    if result.error:
        spelt = replace(result.error, message=_output.spell(result.error.message))
        result = CaseResult(result.id, error=spelt)
    if as_json:
        _output.print_json(result.line())
        return
    _output.say(f"\n{result.id}", "bold")
    if result.diagnosis:
        print_diagnosis(result.diagnosis)
    elif result.error:
        _output.say(result.error.message, "red")


def print_diagnosis(diagnosis: Diagnosis) -> None:
    is_calibrated = any(disease.calibrated_probability is not None for disease in diagnosis.diseases)
    figures = ["Calibrated", "Raw"] if is_calibrated else ["Probability"]
    if diagnosis.report.sampling:
        figures.append("Std. error")
    if any(disease.low is not None for disease in diagnosis.diseases):
        figures.append("95% range")
    columns = ["Disease", *figures, "", "Prior"]
    has_genes = any(disease.genes for disease in diagnosis.diseases)
    if has_genes:
        columns.append("Genes")

    table = _output.table(*columns, numeric=(*figures, "Prior"))
    for disease in diagnosis.diseases:
        cells = _cells(disease)
        if has_genes:
            cells.append(genes_text(disease))
        table.add_row(*cells)
    _output.console().print(table)
    print_triage(diagnosis.triage)
    _output.print_report(diagnosis.report, diagnosis.revision, diagnosis.warnings)


def _cells(disease: Posterior) -> list[Any]:
    cells = [_output.label(disease.id, disease.name), chance_text(disease)]
    if disease.calibrated_probability is not None:
        cells.append(percent(disease.probability))
    if disease.standard_error is not None:
        cells.append(f"±{percent(disease.standard_error)}")
    if disease.low is not None:
        cells.append(range_text(disease))
    bar = "" if disease.observed else _output.bar(best_chance(disease))
    return [*cells, bar, percent(disease.prior)]


def print_triage(triage: Triage | None) -> None:
    if triage is None:
        return
    if triage.urgency is None:
        _output.say("Triage: no urgency reaches the risk.", "bold")
        return
    _output.say(f"Triage: {triage_text(triage)}.", "bold")
    if triage.from_priors:
        _output.say(FROM_PRIORS)
    if triage.advice:
        _output.say(triage.advice, "bold")
