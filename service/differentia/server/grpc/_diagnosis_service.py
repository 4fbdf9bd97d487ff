"""DiagnosisService. The guard gives each method the call, in place of gRPC's context."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from differentia.errors import InvalidArgumentError
from differentia.messages.cases import Case, CaseResult, case_error
from differentia.messages.notices import Notice
from differentia.messages.requests import DiagnosisRequest, Question
from differentia.server._admission import Call
from differentia.server._counting import CountedAnswers
from differentia.server._live_catalog import LiveCatalog
from differentia.server._telemetry import Telemetry
from differentia.v1 import diagnosis_pb2 as pb
from differentia.v1.diagnosis_pb2_grpc import DiagnosisServiceServicer
from differentia.wire import RPCS, case_result_message, request_of

_UNKNOWN_FIELD = Notice(
    "UNKNOWN_FIELD",
    "The request has fields that this server is too old to know, and the answer takes no account of them.",
)


class DiagnosisService(DiagnosisServiceServicer):
    def __init__(self, catalog: LiveCatalog, telemetry: Telemetry) -> None:
        self._catalog = catalog
        self._telemetry = telemetry
        for kind, rpc in RPCS.items():
            setattr(self, rpc.name, partial(self._answer, kind))

    def _answers_on(self, network: str, call: Call) -> CountedAnswers:
        prepared = self._catalog.prepared_for(network, call.require_wanted)
        return CountedAnswers(prepared, call, call.require_wanted, self._telemetry)

    def _answer(self, kind: type[Question[Any]], request: Any, call: Call) -> Any:
        answers = self._answers_on(request.network, call)
        call.take_turn()
        reply = answers.ask(request_of(request, kind))
        call.require_wanted()
        response = RPCS[kind].answer_message(reply)
        if "warnings" in response.DESCRIPTOR.fields_by_name:  # a search has none
            _warn_of_unknown_fields(request, response)
        return response

    def DiagnoseBatch(
        self, requests: Iterator[pb.DiagnoseBatchRequest], call: Call
    ) -> Iterator[pb.DiagnoseBatchResponse]:
        """Answer each case in turn, all on the network that the first one names."""
        answers = None
        names = {""}  # by which a later case may call that network
        for message in requests:
            if answers is None:
                answers = self._answers_on(message.request.network, call)
                prepared = answers.prepared
                prepared.require_diseases()
                names |= {message.request.network, prepared.revision}
            call.take_turn()
            try:
                if message.request.network not in names:
                    raise InvalidArgumentError(f"This stream is on {prepared.revision}. Open another for another.")
                shared = request_of(message.request, DiagnosisRequest)
                case = Case(message.id, shared.findings)
                result = answers.diagnose_case(case, shared)
            except InvalidArgumentError as error:
                result = CaseResult(message.id, error=case_error(error))
            response = case_result_message(result)
            if result.diagnosis:
                _warn_of_unknown_fields(message, response.diagnosis)
            yield response


def _warn_of_unknown_fields(request: Any, response: Any) -> None:
    """Say so if the request has fields of a later release. Earlier releases answered those, so it is no error."""
    full_size = request.ByteSize()
    request.DiscardUnknownFields()
    if request.ByteSize() < full_size:
        response.warnings.append(_UNKNOWN_FIELD.text)
        response.warning_codes.append(_UNKNOWN_FIELD.code)
