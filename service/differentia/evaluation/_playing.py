"""Playing a case as a patient in an interview."""

from dataclasses import dataclass
from typing import NamedTuple

from differentia.errors import ImpossibleEvidenceError, InvalidArgumentError
from differentia.evaluation._subjects import Subject
from differentia.messages.cases import Case
from differentia.messages.interview import Interview
from differentia.messages.requests import Findings, SuggestionRequest, Value
from differentia.vocabulary import Lexicon
from differentia_store.network.knowledge import lacking_state, present_states


class Played(NamedTuple):
    findings: Findings  # what came to light
    questions: int
    urgency: int | None


def _answers(lexicon: Lexicon, findings: Findings) -> dict[int, tuple[str, Value]]:
    given = [*((name, True) for name in findings.present), *findings.observations]
    given += [(name, False) for name in findings.absent]
    return {
        lexicon.variable(name): (name, value)
        for name, value in given
        if lexicon.knows(name) or not (findings.skip_unknown or value is None)
    }


@dataclass(frozen=True)
class Player:
    max_questions: int | None = None
    denies_unlisted: bool = True

    def play(self, subject: Subject, case: Case) -> Played:
        lexicon, shared = subject.lexicon, subject.shared
        answers = _answers(lexicon, lexicon.without_record(case.findings.read_as(shared.findings))[0])
        opening = Findings(observations=(self._complaint(lexicon, case, answers),)).read_as(shared.findings)
        request = SuggestionRequest(opening, 1, shared.options, risk=shared.risk, max_questions=self.max_questions)
        interview = Interview(subject.suggest, request)  # type: ignore[arg-type]
        while question := interview.question():
            variable = lexicon.variables.items[at := lexicon.variables.by_id[question.id]]
            denial = lacking_state(variable.states) if self.denies_unlisted else None
            otherwise = None if denial is None else variable.states[denial]
            try:
                interview.answer(question.id, answers[at][1] if at in answers else otherwise)
            except ImpossibleEvidenceError:  # an interviewer would doubt that answer, and go on
                interview.answer(question.id, None)
        request, result = interview.steps[-1]
        return Played(request.findings, len(interview.steps) - 1, result.triage.urgency if result.triage else None)

    def _complaint(self, lexicon: Lexicon, case: Case, answers: dict[int, tuple[str, Value]]) -> tuple[str, Value]:
        """Take the case's own, or else its first finding that is present and no follow-up."""
        if case.complaint:
            at = lexicon.variable(case.complaint)
            return (
                answers[at]
                if at in answers and len(lexicon.variables.items[at].states) != 2
                else (case.complaint, True)
            )
        of_diseases = {each.variable for each in lexicon.diseases.items}
        for at, pair in sorted(answers.items(), key=lambda each: each[0] in lexicon.gates):
            evidence = lexicon.evidence(Findings(observations=(pair,)))
            if (
                at not in of_diseases
                and not lexicon.variables.items[at].hidden
                and evidence.favours(at, present_states(lexicon.variables.items[at].states))
            ):
                return pair
        raise InvalidArgumentError("No finding is present, so there is no complaint to start an interview from.")
