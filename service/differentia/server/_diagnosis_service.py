"""DiagnosisService."""

from collections.abc import Iterator

import grpc

from differentia import _wire
from differentia._cases import Case, CaseResult, case_error
from differentia._catalog import Catalog
from differentia.diagnosis._differential import diagnose
from differentia.diagnosis._each_case import diagnose_case
from differentia.diagnosis._query import query
from differentia.errors import CancelledError, InvalidArgumentError
from differentia.inference._problem import Checkpoint
from differentia.server._errors import abort, maps_errors
from differentia.v1 import diagnosis_pb2 as pb
from differentia.v1.diagnosis_pb2_grpc import DiagnosisServiceServicer


def _while_wanted(context: grpc.ServicerContext) -> Checkpoint:
    def checkpoint() -> None:
        if not context.is_active():
            raise CancelledError("The call was cancelled, or its deadline passed.")

    return checkpoint


class DiagnosisService(DiagnosisServiceServicer):
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    @maps_errors
    def Diagnose(self, request: pb.DiagnoseRequest, context: grpc.ServicerContext) -> pb.DiagnoseResponse:
        question = _wire.diagnose_request_of(request)
        prepared = self._catalog.prepared(request.network)
        return _wire.diagnosis_message(diagnose(prepared, question, _while_wanted(context)))

    @maps_errors
    def Query(self, request: pb.QueryRequest, context: grpc.ServicerContext) -> pb.QueryResponse:
        question = _wire.query_request_of(request)
        prepared = self._catalog.prepared(request.network)
        return _wire.query_result_message(query(prepared, question, _while_wanted(context)))

    def DiagnoseBatch(
        self, requests: Iterator[pb.DiagnoseBatchRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.DiagnoseBatchResponse]:
        prepared, names, checkpoint = None, {""}, _while_wanted(context)
        for message in requests:
            try:
                if prepared is None:
                    prepared = self._catalog.prepared(message.request.network)
                    prepared.require_diseases()
                    names |= {message.request.network, prepared.revision}
                try:
                    if message.request.network not in names:
                        raise InvalidArgumentError(f"This stream is on {prepared.revision}. Open another for another.")
                    shared = _wire.diagnose_request_of(message.request)
                    result = diagnose_case(
                        prepared, Case(message.id, shared.findings), shared, message.skip_unknown, checkpoint
                    )
                except InvalidArgumentError as error:
                    result = CaseResult(message.id, error=case_error(error))
            except Exception as error:
                abort(context, error)
            yield _wire.case_result_message(result)
