"""DiagnosisService."""

import grpc

from differentia import _wire
from differentia._catalog import Catalog
from differentia.diagnosis._differential import diagnose
from differentia.diagnosis._query import query
from differentia.errors import CancelledError
from differentia.inference._problem import Checkpoint
from differentia.server._errors import maps_errors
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
