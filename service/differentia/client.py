"""The Python client of a Differentia server."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self, Unpack

import grpc
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status

from differentia import _wire, errors
from differentia._requests import (
    DEFAULT_TOP,
    DiagnosisRequest,
    Observations,
    OptionArguments,
    QueryRequest,
    findings_from,
    names_from,
    options_from,
    priors_from,
    query_request,
)
from differentia._results import Diagnosis, QueryResult
from differentia.v1 import network_pb2
from differentia.v1.diagnosis_pb2_grpc import DiagnosisServiceStub
from differentia.v1.network_pb2_grpc import NetworkServiceStub
from differentia_store.network import Variable
from differentia_store.revision import Revision

__all__ = ["Client"]

_PAGE_SIZE = 1000
_BY_REASON = {getattr(errors, name).reason: getattr(errors, name) for name in errors.__all__}
# For failures that gRPC reports itself, without reaching the service.
_BY_CODE = {
    grpc.StatusCode.CANCELLED: errors.CancelledError,
    grpc.StatusCode.DEADLINE_EXCEEDED: errors.DeadlineExceededError,
    grpc.StatusCode.INVALID_ARGUMENT: errors.InvalidArgumentError,
    grpc.StatusCode.NOT_FOUND: errors.NotFoundError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: errors.ServerBusyError,
}


class Client:
    """A connection to a server, safe to share between threads. `timeout` is each call's default, in seconds.

    Failures raise the classes of `differentia.errors`.
    """

    def __init__(self, address: str = "127.0.0.1:50051", *, timeout: float | None = 120.0) -> None:
        self._address, self._timeout = address, timeout
        self._channel = grpc.insecure_channel(address, options=[("grpc.max_receive_message_length", -1)])
        self._diagnosis = DiagnosisServiceStub(self._channel)
        self._networks = NetworkServiceStub(self._channel)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def diagnose(
        self,
        present: Iterable[str] = (),
        absent: Iterable[str] = (),
        *,
        observations: Observations = (),
        network: str | None = None,
        top: int = DEFAULT_TOP,
        candidates: Iterable[str] = (),
        priors: Mapping[str, float] | None = None,
        timeout: float | None = None,
        **options: Unpack[OptionArguments],
    ) -> Diagnosis:
        """Rank the diseases by p(disease | findings). The arguments are those of `differentia.diagnose`."""
        request = DiagnosisRequest(
            findings_from(present, absent, observations),
            top,
            options_from(options),
            names_from(candidates),
            priors_from(priors),
        )
        return self._diagnose(network or "", request, timeout)

    def _diagnose(self, network: str, request: DiagnosisRequest, timeout: float | None) -> Diagnosis:
        message = _wire.diagnose_request_message(network, request)
        return _wire.diagnosis_of(self._call(self._diagnosis.Diagnose, message, timeout))

    def query(
        self,
        present: Iterable[str] = (),
        absent: Iterable[str] = (),
        *,
        observations: Observations = (),
        network: str | None = None,
        targets: Iterable[str] = (),
        joint: Iterable[str] = (),
        most_probable_explanation: bool = False,
        priors: Mapping[str, float] | None = None,
        timeout: float | None = None,
        **options: Unpack[OptionArguments],
    ) -> QueryResult:
        """Give marginals, a joint or the likeliest set of diseases. The arguments are those of `differentia.query`."""
        findings = findings_from(present, absent, observations)
        request = query_request(findings, targets, joint, most_probable_explanation, priors, options)
        return self._query(network or "", request, timeout)

    def _query(self, network: str, request: QueryRequest, timeout: float | None) -> QueryResult:
        message = _wire.query_request_message(network, request)
        return _wire.query_result_of(self._call(self._diagnosis.Query, message, timeout))

    def networks(self) -> list[Revision]:
        """Return each network's active revision."""
        pages = self._pages(self._networks.ListNetworks, network_pb2.ListNetworksRequest())
        return [_wire.revision_of(each) for page in pages for each in page.networks]

    def revisions(self, network: str | None = None) -> list[Revision]:
        """Return a network's revisions, oldest first."""
        pages = self._pages(self._networks.ListRevisions, network_pb2.ListRevisionsRequest(network=network))
        return [_wire.revision_of(each) for page in pages for each in page.revisions]

    def variables(self, network: str | None = None) -> list[Variable]:
        """Return a network's variables, which are what a request can observe."""
        pages = self._pages(self._networks.ListVariables, network_pb2.ListVariablesRequest(network=network))
        return [
            Variable(each.id, each.states, each.name, each.synonyms, each.hidden)
            for page in pages
            for each in page.variables
        ]

    def _pages(self, method: Callable[..., Any], request: Any) -> Iterator[Any]:
        request.page_size = _PAGE_SIZE
        while True:
            page = self._call(method, request, None)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def _call(self, method: Callable[..., Any], request: object, timeout: float | None) -> Any:
        try:
            return method(request, timeout=self._timeout if timeout is None else timeout)
        except grpc.RpcError as failure:
            raise self._error(failure) from None

    def _error(self, failure: Any) -> errors.DifferentiaError:
        status, info = rpc_status.from_call(failure), ErrorInfo()
        code, message = failure.code(), failure.details() or ""
        if status and any(detail.Unpack(info) for detail in status.details) and info.reason in _BY_REASON:
            error: errors.DifferentiaError = _BY_REASON[info.reason](message)
            return error
        if code == grpc.StatusCode.UNAVAILABLE:
            return errors.ServerUnavailableError(
                f"No server answers at {self._address}. Is `differentia serve` running there? ({message})"
            )
        if code == grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than max" in message:
            return errors.LimitExceededError(message)
        return _BY_CODE.get(code, errors.DifferentiaError)(message)
