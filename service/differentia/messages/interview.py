"""An interview: the best next question, again and again."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from differentia.messages.answers import Suggestion, SuggestionResult
from differentia.messages.requests import Ask, Findings, SuggestionRequest
from differentia.messages.values import Value


class InterviewStep(NamedTuple):
    request: SuggestionRequest
    result: SuggestionResult


class Interview:
    """Keeps a step for the opening findings, and one for each answer. `max_questions` counts only the answers."""

    def __init__(self, ask: Ask, request: SuggestionRequest) -> None:
        if request.max_questions is not None:
            findings = request.findings
            opening_count = len(findings.present) + len(findings.absent) + len(findings.observations)
            request = replace(request, max_questions=request.max_questions + opening_count)
        self._ask = ask
        self.steps = [InterviewStep(request, ask(request))]

    def question(self) -> Suggestion | None:
        """Return the best next question, or None if the interview is over."""
        result = self.steps[-1].result
        return None if result.finished or not result.suggestions else result.suggestions[0]

    def answer(self, values: Mapping[str, Value]) -> None:
        """Take one question's answer, with a value for each of its ticks. One that is refused changes nothing."""
        before = self.steps[-1].request
        request = replace(before, findings=Findings(observations=tuple(values.items())).joined(before.findings))
        self.steps.append(InterviewStep(request, self._ask(request)))
