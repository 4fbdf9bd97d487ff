"""Explain and Suggest as protobuf messages, and back."""

from differentia._requests import ExplanationRequest, SuggestionRequest, priors_from
from differentia._results import Explanation, SuggestionResult
from differentia._wire import (
    findings_message,
    findings_of,
    from_message,
    numbers_message,
    options_message,
    options_of,
    report_of,
    to_message,
    top_of,
)
from differentia.v1 import diagnosis_pb2 as pb


def explain_request_message(network: str, request: ExplanationRequest) -> pb.ExplainRequest:
    return pb.ExplainRequest(
        network=network,
        findings=findings_message(request.findings),
        disease=request.disease,
        top=request.top,
        options=options_message(request.options),
        priors=numbers_message(request.priors),
    )


def explain_request_of(message: pb.ExplainRequest) -> ExplanationRequest:
    priors, options = priors_from(sorted(message.priors.items())), options_of(message.options)
    return ExplanationRequest(findings_of(message.findings), message.disease, top_of(message), priors, options)


def explanation_message(explanation: Explanation) -> pb.ExplainResponse:
    return to_message(explanation, pb.ExplainResponse)


def explanation_of(message: pb.ExplainResponse) -> Explanation:
    return from_message(message, Explanation, report=report_of(message.report))


def suggest_request_message(network: str, request: SuggestionRequest) -> pb.SuggestRequest:
    return pb.SuggestRequest(
        network=network,
        findings=findings_message(request.findings),
        top=request.top,
        options=options_message(request.options),
        candidates=request.candidates,
        priors=numbers_message(request.priors),
        costs=numbers_message(request.costs),
        exclude=request.exclude,
    )


def suggest_request_of(message: pb.SuggestRequest) -> SuggestionRequest:
    return SuggestionRequest(
        findings_of(message.findings),
        top_of(message),
        options_of(message.options),
        tuple(message.candidates),
        priors_from(sorted(message.priors.items())),
        tuple(sorted(message.costs.items())),
        tuple(message.exclude),
    )


def suggestions_message(result: SuggestionResult) -> pb.SuggestResponse:
    return to_message(result, pb.SuggestResponse)


def suggestions_of(message: pb.SuggestResponse) -> SuggestionResult:
    return from_message(message, SuggestionResult, report=report_of(message.report))
