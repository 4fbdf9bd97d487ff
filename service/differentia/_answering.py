"""Which function answers which question, for the library, the command and the server alike."""

from collections.abc import Callable
from typing import Any

from differentia._requests import DiagnosisRequest, QueryRequest, Question, Reply
from differentia.diagnosis._differential import diagnose
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._query import query
from differentia.inference._problem import Checkpoint

_ANSWERS: dict[type, Callable[[Prepared, Any, Checkpoint], Any]] = {
    DiagnosisRequest: diagnose,
    QueryRequest: query,
}


def answer(prepared: Prepared, question: Question[Reply], checkpoint: Checkpoint) -> Reply:
    reply: Reply = _ANSWERS[type(question)](prepared, question, checkpoint)
    return reply
