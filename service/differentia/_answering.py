"""Which function answers which question, for the library, the command and the server alike."""

from collections.abc import Callable
from typing import Any

from differentia._requests import (
    DiagnosisRequest,
    ExplanationRequest,
    QueryRequest,
    Question,
    Reply,
    SearchRequest,
    SuggestionRequest,
)
from differentia._results import SearchResult
from differentia._visits import TrackRequest
from differentia.course._tracking import track
from differentia.diagnosis._differential import diagnose
from differentia.diagnosis._explanation import explain
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._query import query
from differentia.diagnosis._suggestion import suggest
from differentia.inference._problem import Checkpoint


def _search(prepared: Prepared, request: SearchRequest, _: Checkpoint) -> SearchResult:
    return SearchResult(
        prepared.revision, tuple(prepared.lexicon.index.search(request.text, request.kind, request.top))
    )


_ANSWERS: dict[type, Callable[[Prepared, Any, Checkpoint], Any]] = {
    DiagnosisRequest: diagnose,
    ExplanationRequest: explain,
    QueryRequest: query,
    SuggestionRequest: suggest,
    SearchRequest: _search,
    TrackRequest: track,
}


def answer(prepared: Prepared, question: Question[Reply], checkpoint: Checkpoint) -> Reply:
    reply: Reply = _ANSWERS[type(question)](prepared, question, checkpoint)
    return reply
