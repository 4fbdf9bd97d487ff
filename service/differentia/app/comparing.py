"""The leading diseases side by side, from the questions that any backend answers."""

from typing import NamedTuple

from msgspec.structs import replace

from differentia.messages.answers import Explanation, Influence, Suggestion
from differentia.messages.requests import Ask, DiagnosisRequest, ExplanationRequest, SuggestionRequest


class Comparison(NamedTuple):
    explanations: list[Explanation]
    rows: list[list[Influence]]  # for each finding, its influence on each disease
    to_examine: tuple[Suggestion, ...]


def side_by_side(ask: Ask, request: ExplanationRequest, count: int) -> Comparison:
    """Explain the `count` likeliest diseases, and find the questions that best tell them apart."""
    leading = ask(DiagnosisRequest(request.findings, count, request.options, priors=request.priors))
    ids = tuple(disease.id for disease in leading.diseases)
    explanations = [ask(replace(request, disease=disease_id, sensitivity=False)) for disease_id in ids]
    influences: dict[str, list[Influence]] = {}  # by finding, in the leader's order
    for explanation in explanations:
        for influence in explanation.findings:
            influences.setdefault(influence.id, []).append(influence)
    questions = ask(SuggestionRequest(request.findings, request.top or count, request.options, ids, request.priors))
    return Comparison(explanations, list(influences.values()), questions.suggestions)
