"""An interview: the best next question, again and again."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from differentia.messages.answers import Suggestion, SuggestionResult
from differentia.messages.requests import Ask, Findings, SuggestionRequest
from differentia.messages.values import Value

_OUT_OF_REACH = 1_000_000  # questions


class InterviewStep(NamedTuple):
    request: SuggestionRequest
    result: SuggestionResult


class Interview:
    """Keeps a step for the opening findings, and one for each answer. `max_questions` counts only the answers."""

    def __init__(self, ask: Ask, request: SuggestionRequest) -> None:
        self._ask = ask
        self._max_questions = request.max_questions
        self.steps: list[InterviewStep] = []
        self._take_step(request)

    def _take_step(self, request: SuggestionRequest) -> None:
        if self._max_questions is not None:
            # `suggest` would count the opening findings too, so it is told only whether the limit has been reached.
            has_reached_it = len(self.steps) >= self._max_questions
            request = replace(request, max_questions=0 if has_reached_it else _OUT_OF_REACH)
        self.steps.append(InterviewStep(request, self._ask(request)))

    def question(self) -> Suggestion | None:
        """Return the best next question, or None if the interview is over."""
        result = self.steps[-1].result
        return None if result.finished or not result.suggestions else result.suggestions[0]

    def answer(self, values: Mapping[str, Value]) -> None:
        """Take one question's answer, with a value for each of its ticks. One that is refused changes nothing."""
        before = self.steps[-1].request
        answered = Findings(observations=tuple(values.items()))
        self._take_step(replace(before, findings=answered.joined(before.findings)))
