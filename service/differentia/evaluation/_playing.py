"""Playing a case as a patient in an interview."""

from dataclasses import dataclass
from typing import NamedTuple

from differentia.errors import InvalidArgumentError
from differentia.evaluation._subjects import Subject
from differentia.messages.cases import Case
from differentia.messages.interview import Interview
from differentia.messages.requests import Findings, SuggestionRequest
from differentia.messages.values import Value
from differentia.vocabulary import Lexicon
from differentia_store.network.knowledge import lacking_state, present_states


class Played(NamedTuple):
    findings: Findings  # what came to light
    questions: int
    urgency: int | None
    needs_slips: bool  # since the network rules out those findings together


class _Said(NamedTuple):
    name: str  # as the case spells it
    value: Value


@dataclass(frozen=True)
class Player:
    max_questions: int | None = None
    denies_unlisted: bool = True  # or else says that it does not know

    def play(self, subject: Subject, case: Case) -> Played:
        """Open with the case's complaint, and answer each question from the case until the interview ends."""
        lexicon = subject.lexicon
        shared = subject.shared
        with_settings = case.findings_under(shared.findings)
        findings, _ = lexicon.without_record(with_settings)
        statements = _statements(lexicon, findings)
        complaint = _complaint(lexicon, case, statements)
        opening = Findings(observations=((complaint.name, complaint.value),)).with_settings_of(with_settings)
        request = SuggestionRequest(opening, 1, shared.options, risk=shared.risk, max_questions=self.max_questions)
        interview = Interview(subject.suggest, request)  # type: ignore[arg-type]
        while question := interview.question():
            asked = [tick.id for tick in question.ticks] or [question.id]
            interview.answer({finding: self._answer(lexicon, statements, finding) for finding in asked})
        last_request, last_result = interview.steps[-1]
        urgency = last_result.triage.urgency if last_result.triage else None
        needs_slips = "SLIPS_ASSUMED" in last_result.warning_codes
        return Played(last_request.findings, len(interview.steps) - 1, urgency, needs_slips)

    def _answer(self, lexicon: Lexicon, statements: dict[int, _Said], finding_id: str) -> Value:
        finding = lexicon.variables.by_id[finding_id]
        if finding in statements:
            return statements[finding].value
        states = lexicon.variables.items[finding].states
        denial = lacking_state(states) if self.denies_unlisted else None
        return None if denial is None else states[denial]


def _statements(lexicon: Lexicon, findings: Findings) -> dict[int, _Said]:
    """Return what the case says of each variable."""
    pairs: list[tuple[str, Value]] = [(name, True) for name in findings.present]
    pairs += findings.observations
    pairs += [(name, False) for name in findings.absent]
    statements = {}
    for name, value in pairs:
        may_skip = findings.skip_unknown or value is None
        if lexicon.knows(name) or not may_skip:
            statements[lexicon.variable(name)] = _Said(name, value)
    return statements


def _complaint(lexicon: Lexicon, case: Case, statements: dict[int, _Said]) -> _Said:
    """Take the case's own, or else its first finding that is present. A follow-up is the last resort."""
    variables = lexicon.variables.items
    if case.complaint:
        finding = lexicon.variable(case.complaint)
        is_graded = len(variables[finding].states) != 2
        return statements[finding] if is_graded and finding in statements else _Said(case.complaint, True)
    disease_variables = {disease.variable for disease in lexicon.diseases.items}
    for finding in sorted(statements, key=lambda finding: finding in lexicon.gates):
        evidence = lexicon.evidence(Findings(observations=(statements[finding],)))
        variable = variables[finding]
        can_be_seen = finding not in disease_variables and not variable.hidden
        if can_be_seen and evidence.favours(finding, present_states(variable.states)):
            return statements[finding]
    raise InvalidArgumentError("No finding is present, so there is no complaint to start an interview from.")
