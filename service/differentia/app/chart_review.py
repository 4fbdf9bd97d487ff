"""What is worth telling a clinician who opens a patient's chart.

Nobody asked, so most patients should get nothing. A disease is a *lead* if it passes the threshold, is not yet charted,
and some abnormal finding speaks for it. A red flag is an *alarm*, and so are urgent diseases that pass the threshold
only together, unless some lead is as urgent.
"""

import math
from collections.abc import Container, Iterator
from itertools import filterfalse
from typing import NamedTuple

from msgspec.structs import replace

from differentia.diagnosis import Prepared
from differentia.errors import UnknownFindingError
from differentia.messages.answers import Diagnosis, Influence, Posterior, Triage, UsedFinding
from differentia.messages.records import Record, Statement, last_day
from differentia.messages.requests import Ask, DiagnosisRequest, ExplanationRequest, Findings, SuggestionRequest
from differentia.reports import best_chance
from differentia.vocabulary.records import is_valid
from differentia_store.network import Disease, Variable
from differentia_store.network.durations import Duration
from differentia_store.network.knowledge import is_background, lacking_state

LEAST_ALARMING_LEVEL = 2
_MOST_LEADS = 5
_MOST_CONSIDERED = 20  # diseases, each of which may need an explanation
# What was diagnosed or refuted longer than this before the latest finding was about another illness.
_ONE_ILLNESS = Duration(30, "days")


class Lead(NamedTuple):
    disease: Posterior
    influences: tuple[Influence, ...]


class ChartReview(NamedTuple):
    """It has a lead, or an alarm, or both."""

    diagnosis: Diagnosis
    leads: list[Lead]
    has_alarm: bool
    red_flags: list[UsedFinding]
    next_question: str


def review_chart(prepared: Prepared, record: Record, threshold: float, diagnose: Ask, ask: Ask) -> ChartReview | None:
    """Return what to say, or None. `diagnose` gets the one differential, and `ask` the questions that follow it up."""
    record = _about_this_illness(prepared, record)
    findings = Findings(record=record, skip_unknown=True)
    charted = _charted_diseases(prepared, record)
    try:
        diagnosis = diagnose(DiagnosisRequest(findings, top=_MOST_CONSIDERED + len(charted)))
    except UnknownFindingError:  # nothing in the record is of use
        return None
    abnormal = dict(_abnormal_variables(prepared, diagnosis))
    if not abnormal:
        return None

    uncharted = [disease for disease in diagnosis.diseases if not (disease.observed or disease.id in charted)]
    leads = _leads_among(uncharted, threshold, findings, abnormal, ask)

    # The triage names only the red flags of its own level.
    flagged = {finding_id for finding_id, variable in abnormal.items() if variable.urgency}
    red_flags = [finding for finding in diagnosis.evidence if finding.id in flagged]
    urgent_chance = sum(best_chance(disease) for disease in uncharted if _is_urgent(disease))
    has_alarm = _needs_an_alarm(diagnosis.triage, leads, bool(red_flags), urgent_chance >= threshold)
    if not (leads or has_alarm):
        return None

    suggestions = ask(SuggestionRequest(findings, top=1)).suggestions
    next_question = suggestions[0].question if suggestions else ""
    return ChartReview(diagnosis, leads, has_alarm, red_flags, next_question)


def _charted_diseases(prepared: Prepared, record: Record) -> set[str]:
    charted = set[str]()
    for statement in record.charted:
        charted.update(disease.id for disease in _diseases_named(prepared, statement))
    return charted


def _leads_among(
    likeliest_first: list[Posterior], threshold: float, findings: Findings, abnormal: Container[str], ask: Ask
) -> list[Lead]:
    """Return the first few diseases that pass the threshold, and for which some abnormal finding speaks."""
    leads: list[Lead] = []
    for disease in likeliest_first:
        if best_chance(disease) < threshold or len(leads) == _MOST_LEADS:
            break
        influences = ask(ExplanationRequest(findings, disease.id, top=1)).findings
        if any(influence.log_odds_change > 0 and influence.id in abnormal for influence in influences):
            leads.append(Lead(disease, influences))
    return leads


def _about_this_illness(prepared: Prepared, record: Record) -> Record:
    """Leave out what was said of diseases in an earlier illness. It would hide them for good, and unseen."""
    latest_day = last_day(record.latest_date)
    calmest_level = max(prepared.levels, default=0)
    least_acute_level = max(LEAST_ALARMING_LEVEL, math.ceil(calmest_level / 2))

    def is_outdated(statement: Statement) -> bool:
        diseases = _diseases_named(prepared, statement)
        if not (diseases and statement.time):
            return False
        if _names_a_finding(prepared, statement):  # such as known diabetes, whose own valid_for says how long it lasts
            return False
        is_acute = any(_is_urgent(disease, least_acute_level) for disease in diseases)
        if statement.is_standing and not is_acute:  # an acute disease does not last, whatever the problem list says
            return False
        return not is_valid(statement.time, _ONE_ILLNESS, latest_day)

    entries = tuple(filterfalse(is_outdated, record.entries))
    charted = tuple(filterfalse(is_outdated, record.charted))
    return replace(record, entries=entries, charted=charted)


def _diseases_named(prepared: Prepared, statement: Statement) -> list[Disease]:
    diseases = []
    for code in statement.codes:
        diseases += [prepared.diseases[index] for index in prepared.lexicon.diseases.every(code)]
    return diseases


def _names_a_finding(prepared: Prepared, statement: Statement) -> bool:
    variables = map(prepared.lexicon.position, statement.codes)
    return any(variable is not None and prepared.is_finding[variable] for variable in variables)


def _is_urgent(disease: Disease | Posterior, level: int = LEAST_ALARMING_LEVEL) -> bool:
    return disease.urgency is not None and disease.urgency <= level


def _abnormal_variables(prepared: Prepared, diagnosis: Diagnosis) -> Iterator[tuple[str, Variable]]:
    """Yield, by id, those that could be a reason to speak. A measurement with no states may always be one."""
    # With exactly one disease, the network takes it that the patient is ill. A risk factor alone does not show that.
    risk_factors = prepared.network._risk_factors if prepared.sole_variable is not None else set()
    for finding in diagnosis.evidence:
        position = prepared.lexicon.variables.by_id.get(finding.id)
        if position is None:  # a refuted disease
            continue
        variable = prepared.variables[position]
        if finding.id in risk_factors and not variable.urgency:
            continue
        if not (_may_be_normal(finding, variable) or is_background(variable)):
            yield finding.id, variable


def _may_be_normal(finding: UsedFinding, variable: Variable) -> bool:
    normal = lacking_state(variable.states)
    if normal is None:
        return False
    if isinstance(finding.value, tuple):  # one of these states
        return variable.states[normal] in finding.value
    is_across_bands = not finding.state
    return is_across_bands or finding.state == variable.states[normal]


def _needs_an_alarm(triage: Triage | None, leads: list[Lead], has_red_flags: bool, has_urgent_diseases: bool) -> bool:
    if triage is None or triage.urgency is None:
        return False
    if any(_is_urgent(lead.disease, triage.urgency) for lead in leads):
        return False
    return has_red_flags or bool(triage.findings) or (has_urgent_diseases and not triage.from_priors)
