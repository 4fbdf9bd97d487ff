"""What is worth telling a clinician who opens a patient's chart.

Nobody asked, so most patients should get nothing. A disease is a *lead* if it passes the threshold, is not yet charted,
and some abnormal finding speaks for it. A red flag is an *alarm*, and so are urgent diseases that pass the threshold
only together, unless some lead is as urgent.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from differentia.diagnosis import Prepared
from differentia.errors import UnknownFindingError
from differentia.messages.answers import Diagnosis, Influence, Posterior, Triage, UsedFinding
from differentia.messages.records import Record, Statement, last_day
from differentia.messages.requests import Ask, DiagnosisRequest, ExplanationRequest, Findings, SuggestionRequest
from differentia.reports import best_chance
from differentia.vocabulary.records import is_valid
from differentia_store.network import Variable
from differentia_store.network.durations import Duration
from differentia_store.network.knowledge import is_background, lacking_state

LEAST_ALARMING_LEVEL = 2
_MOST_LEADS = 5
_MOST_CONSIDERED = 20  # diseases, each of which may need an explanation
# What a visit diagnosed or refuted longer than this before the latest finding was about another illness.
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
    charted = _charted_ids(prepared, record)
    try:
        diagnosis = diagnose(DiagnosisRequest(findings, top=_MOST_CONSIDERED + len(charted)))
    except UnknownFindingError:  # nothing in the record is of use
        return None
    abnormal = dict(_abnormal_variables(prepared, diagnosis))
    if not abnormal:
        return None
    uncharted = [disease for disease in diagnosis.diseases if not (disease.observed or disease.id in charted)]

    leads: list[Lead] = []
    for disease in uncharted:
        if best_chance(disease) < threshold or len(leads) == _MOST_LEADS:
            break
        influences = ask(ExplanationRequest(findings, disease.id, top=1)).findings
        if any(influence.log_odds_change > 0 and influence.id in abnormal for influence in influences):
            leads.append(Lead(disease, influences))

    # The triage names only the red flags of its own level.
    red_flags = [finding for finding in diagnosis.evidence if finding.id in abnormal and abnormal[finding.id].urgency]
    has_urgent_diseases = _chance_of_an_urgent_one(uncharted) >= threshold
    has_alarm = _needs_an_alarm(diagnosis.triage, leads, bool(red_flags), has_urgent_diseases)
    if not (leads or has_alarm):
        return None
    suggestions = ask(SuggestionRequest(findings, top=1)).suggestions
    next_question = suggestions[0].question if suggestions else ""
    return ChartReview(diagnosis, leads, has_alarm, red_flags, next_question)


def _about_this_illness(prepared: Prepared, record: Record) -> Record:
    """Leave out what earlier visits said of diseases. An old refutation would hide its disease for good, unseen."""
    latest_day = last_day(record.last_day)

    def is_outdated(statement: Statement) -> bool:
        if statement.is_standing or not statement.time:
            return False
        return not is_valid(statement.time, _ONE_ILLNESS, latest_day)

    def is_of_a_disease(statement: Statement) -> bool:
        variables = map(prepared.lexicon.position, statement.codes)
        return any(variable is not None and not prepared.is_finding[variable] for variable in variables)

    entries = [statement for statement in record.entries if not (is_of_a_disease(statement) and is_outdated(statement))]
    charted = [statement for statement in record.charted if not is_outdated(statement)]
    return replace(record, entries=tuple(entries), charted=tuple(charted))


def _charted_ids(prepared: Prepared, record: Record) -> set[str]:
    codes = {code.casefold() for statement in record.charted for code in statement.codes}
    charted = set()
    for disease in prepared.diseases if codes else ():
        if any(code.casefold() in codes for code in (disease.id, *disease.codes)):
            charted.add(disease.id)
    return charted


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
        normal = lacking_state(variable.states)
        is_normal = normal is not None and finding.state == variable.states[normal]
        if not (is_normal or is_background(variable)):
            yield finding.id, variable


def _needs_an_alarm(triage: Triage | None, leads: list[Lead], has_red_flags: bool, has_urgent_diseases: bool) -> bool:
    if triage is None or triage.urgency is None:
        return False
    if any(lead.disease.urgency and lead.disease.urgency <= triage.urgency for lead in leads):
        return False
    return has_red_flags or bool(triage.findings) or (has_urgent_diseases and not triage.from_priors)


def _chance_of_an_urgent_one(diseases: list[Posterior]) -> float:
    urgent = [disease for disease in diseases if disease.urgency and disease.urgency <= LEAST_ALARMING_LEVEL]
    return sum(map(best_chance, urgent))
