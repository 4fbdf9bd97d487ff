"""DiagnosisService."""

from collections.abc import Iterator
from functools import partial

import grpc

from differentia import _wire, _wire_advice, _wire_course
from differentia._answering import answer
from differentia._cases import Case, CaseResult, case_error
from differentia._catalog import Catalog
from differentia._requests import Question, Reply
from differentia.diagnosis._each_case import diagnose_case
from differentia.errors import InvalidArgumentError
from differentia.server._admission import require_wanted
from differentia.v1 import diagnosis_pb2 as pb
from differentia.v1.diagnosis_pb2_grpc import DiagnosisServiceServicer


class DiagnosisService(DiagnosisServiceServicer):
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def _answer(self, network: str, question: Question[Reply], context: grpc.ServicerContext) -> Reply:
        return answer(self._catalog.prepared(network), question, partial(require_wanted, context))

    def Diagnose(self, request: pb.DiagnoseRequest, context: grpc.ServicerContext) -> pb.DiagnoseResponse:
        return _wire.diagnosis_message(self._answer(request.network, _wire.diagnose_request_of(request), context))

    def Query(self, request: pb.QueryRequest, context: grpc.ServicerContext) -> pb.QueryResponse:
        return _wire.query_result_message(self._answer(request.network, _wire.query_request_of(request), context))

    def Explain(self, request: pb.ExplainRequest, context: grpc.ServicerContext) -> pb.ExplainResponse:
        question = _wire_advice.explain_request_of(request)
        return _wire_advice.explanation_message(self._answer(request.network, question, context))

    def Suggest(self, request: pb.SuggestRequest, context: grpc.ServicerContext) -> pb.SuggestResponse:
        question = _wire_advice.suggest_request_of(request)
        return _wire_advice.suggestions_message(self._answer(request.network, question, context))

    def Search(self, request: pb.SearchRequest, context: grpc.ServicerContext) -> pb.SearchResponse:
        return _wire.search_result_message(self._answer(request.network, _wire.search_request_of(request), context))

    def TrackCourse(self, request: pb.TrackCourseRequest, context: grpc.ServicerContext) -> pb.TrackCourseResponse:
        question = _wire_course.track_request_of(request)
        return _wire_course.track_message(self._answer(request.network, question, context))

    def DiagnoseBatch(
        self, requests: Iterator[pb.DiagnoseBatchRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.DiagnoseBatchResponse]:
        prepared, names, checkpoint = None, {""}, partial(require_wanted, context)
        for message in requests:
            if prepared is None:
                prepared = self._catalog.prepared(message.request.network)
                prepared.require_diseases()
                names |= {message.request.network, prepared.revision}
            try:
                if message.request.network not in names:
                    raise InvalidArgumentError(f"This stream is on {prepared.revision}. Open another for another.")
                shared = _wire.diagnose_request_of(message.request)
                case = Case(message.id, shared.findings)
                result = diagnose_case(prepared, case, shared, checkpoint)
            except InvalidArgumentError as error:
                result = CaseResult(message.id, error=case_error(error))
            yield _wire.case_result_message(result)
