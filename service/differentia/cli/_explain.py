"""`differentia explain`."""

from datetime import datetime
from typing import Annotated

import typer
from rich.table import Table
from rich.text import Text

from differentia import reports
from differentia.app.comparing import side_by_side
from differentia.cli import _options, _output
from differentia.cli._groups import InferenceFlags, PatientFlags, Target
from differentia.messages.answers import Explanation, Posterior
from differentia.messages.requests import DEFAULT_TOP, ExplanationRequest
from differentia_store.network import Metadata

_BAR_CELLS = 12
_LEADING = 5
_RECORDED = ("Recorded with it", "Recorded overall")


def explain(
    patient: PatientFlags,
    inference: InferenceFlags,
    where: Target,
    disease: Annotated[str, typer.Option(show_default=False, help="Default: the most probable.")] = "",
    top: Annotated[
        int, typer.Option(min=0, help="How many typical findings and causes to list; 0 lists all.")
    ] = DEFAULT_TOP,
    sensitivity: Annotated[
        bool, typer.Option("--sensitivity", help="List the network's numbers that the answer depends on most.")
    ] = False,
    prior: _options.Priors = None,
    report: _options.Report = None,
    leading: Annotated[
        int | None,
        typer.Option(
            min=0, max=10, help="Diseases to set side by side in the report. Default: 5, unless one is named."
        ),
    ] = None,
    as_json: _options.AsJson = False,
    timeout: _options.Timeout = None,
) -> None:
    """Show how each finding moved a disease, what else would fit it, and what caused each finding."""
    reports.check_page_path(report)
    only = patient.read()
    request = ExplanationRequest(only.findings, disease, top, _options.priors(prior), inference.options(), sensitivity)
    if leading is None:
        leading = 0 if disease else _LEADING
    with where.asking_about(only, timeout) as ask:
        explanation = ask(request)
        comparison = side_by_side(ask, request, leading) if report else None
    if report:
        reports.write_page(
            report,
            "explanation",
            answer=explanation,
            comparison=comparison,
            shares=reports.bar_lengths(explanation),
            case_id=only.case.id,
            today=datetime.now().astimezone().date(),
            metadata=_metadata_of(explanation.revision, where),
        )
    if as_json:
        _output.print_json(explanation)
    else:
        _print(explanation)


def _metadata_of(reference: str, where: Target) -> Metadata:
    with where.backend() as backend:
        revisions = backend.revisions(reference)
    return next(revision.metadata for revision in revisions if revision.reference == reference)


def _print(explanation: Explanation) -> None:
    _print_heading(explanation.disease)
    for table in (_influences_table(explanation), _causes_table(explanation), _typical_table(explanation)):
        if table.row_count:
            _output.console().print(table, "")
    if explanation.typical_findings:
        _output.say("Those are the network's chances that a finding is recorded, and not clinical frequencies.", "dim")
    _print_sensitivities(explanation)
    _output.print_report(explanation.report, explanation.revision, explanation.warnings)


def _print_heading(disease: Posterior) -> None:
    chance = _output.estimate(disease.probability, disease.standard_error)
    if disease.calibrated_probability is not None:
        chance = f"{reports.percent(disease.calibrated_probability)} calibrated ({chance} raw)"
    if disease.low is not None:
        chance += f" (95% range: {reports.range_text(disease)})"
    if disease.observed:
        chance = reports.chance_text(disease)
    name = _output.label(disease.id, disease.name)
    _output.say(f"{name}: {chance}, from {reports.percent(disease.prior)}.\n", "bold")
    if disease.genes:
        _output.say(f"Genes: {reports.genes_text(disease)}.\n")
    if disease.inheritance:
        _output.say(f"Inheritance: {', '.join(disease.inheritance)}.\n")


def _influences_table(explanation: Explanation) -> Table:
    table = _output.table("Finding", "Seen", "Log odds", "Against", "For", numeric=("Log odds", "Against"))
    for influence, share in zip(explanation.findings, reports.bar_lengths(explanation), strict=True):
        bar = "█" * round(abs(share) * _BAR_CELLS)
        against = Text(bar if share < 0 else "", "red")
        in_favour = Text(bar if share > 0 else "", "green")
        table.add_row(influence.name, influence.state, reports.factor_text(influence), against, in_favour)
    return table


def _causes_table(explanation: Explanation) -> Table:
    table = _output.table("Present finding", "Probably caused by")
    for attribution in explanation.attributions:
        causes = reports.causes_text(attribution)
        if reports.is_unexplained(attribution):
            table.add_row(f"{attribution.name} (unexplained)", causes, style="yellow")
        else:
            table.add_row(attribution.name, causes)
    return table


def _typical_table(explanation: Explanation) -> Table:
    table = _output.table("Typical, and unknown", *_RECORDED, numeric=_RECORDED)
    for finding in explanation.typical_findings:
        name = _output.label(finding.id, finding.name)
        if finding.state != "present":
            name += f": {finding.state}"
        table.add_row(name, reports.percent(finding.probability), reports.percent(finding.prior))
    return table


def _print_sensitivities(explanation: Explanation) -> None:
    rows = [["The raw probability rests on", "Now", "With half its odds", "With twice"]]
    for number in explanation.sensitivities:
        halved = reports.percent(number.if_halved)
        doubled = reports.percent(number.if_doubled)
        rows.append([number.description, f"{number.value:.3g}", halved, doubled])
    _output.print_rows(rows)
