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
from differentia._visits import Track, TrackRequest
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


def _track(prepared: Prepared, request: TrackRequest, checkpoint: Checkpoint) -> Track:
    # It loads parts of SciPy that no other question should wait for.
    from differentia.course._tracking import track

    return track(prepared, request, checkpoint)


_ANSWERS: dict[type, Callable[[Prepared, Any, Checkpoint], Any]] = {
    DiagnosisRequest: diagnose,
    ExplanationRequest: explain,
    QueryRequest: query,
    SuggestionRequest: suggest,
    SearchRequest: _search,
    TrackRequest: _track,
}


def answer(prepared: Prepared, question: Question[Reply], checkpoint: Checkpoint) -> Reply:
    reply: Reply = _ANSWERS[type(question)](prepared, question, checkpoint)
    return reply
