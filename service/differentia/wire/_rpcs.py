"""Which RPC carries which question, for the client and the server alike."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from differentia.messages import requests
from differentia.messages.answers import Explanation, SuggestionResult
from differentia.messages.visits import TrackRequest
from differentia.v1 import diagnosis_pb2 as pb
from differentia.wire import _answers
from differentia.wire._requests import request_fields
from differentia_store.limits import require_at_most


class Rpc(NamedTuple):
    """An RPC's name, and how its answer is read from its response and written to it."""

    name: str
    answer_of: Callable[[Any], Any]
    written_by: Callable[[Any], Any] | None = None  # unless the answer's fields are the message's

    def answer_message(self, answer: object) -> Any:
        if self.written_by:
            return self.written_by(answer)
        return getattr(pb, f"{self.name}Response")(**_answers.message_fields(answer))


RPCS: dict[type[requests.Question[Any]], Rpc] = {
    requests.DiagnosisRequest: Rpc("Diagnose", _answers.diagnosis_of),
    requests.ExplanationRequest: Rpc("Explain", partial(_answers.answer_of, Explanation)),
    requests.SuggestionRequest: Rpc("Suggest", partial(_answers.answer_of, SuggestionResult)),
    requests.DecisionRequest: Rpc("Decide", _answers.decision_of),
    requests.QueryRequest: Rpc("Query", _answers.query_result_of, _answers.query_result_message),
    requests.SearchRequest: Rpc("Search", _answers.search_result_of, _answers.search_result_message),
    requests.NoteRequest: Rpc("ReadNote", _answers.note_of, _answers.note_message),
    TrackRequest: Rpc("TrackCourse", _answers.track_of, _answers.track_message),
}


def request_message(network: str, request: requests.Question[Any]) -> Any:
    message_type = getattr(pb, f"{RPCS[type(request)].name}Request")
    message = message_type(network=network, **request_fields(request))
    require_at_most(message.ByteSize(), requests.MOST_REQUEST_BYTES, "bytes in one request")
    return message
