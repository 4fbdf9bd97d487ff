"""The Python client of a Differentia server."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from queue import SimpleQueue
from typing import Any, Self, Unpack

import grpc
import msgspec
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status

from differentia import _wire, errors
from differentia._cases import Case, CaseResult, case_from
from differentia._requests import (
    DEFAULT_TOP,
    DiagnosisRequest,
    Findings,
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
from differentia.v1.diagnosis_pb2 import DiagnoseBatchRequest
from differentia.v1.diagnosis_pb2_grpc import DiagnosisServiceStub
from differentia.v1.network_pb2_grpc import NetworkServiceStub
from differentia_store.network import Disease, Variable
from differentia_store.revision import Revision

__all__ = ["Client"]

_PAGE_SIZE = 1000
_CASES_AHEAD = 64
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

    def diagnose_batch(
        self,
        cases: Iterable[Mapping[str, Any]],
        *,
        network: str | None = None,
        top: int = DEFAULT_TOP,
        skip_unknown: bool = False,
        timeout: float | None = None,
        **options: Unpack[OptionArguments],
    ) -> Iterator[CaseResult]:
        """Stream cases, each a dict of `id`, `present`, `absent` and `findings`, and yield their results in order.

        Cases are taken only a little ahead of the results that have been read. A bad case gets a result with an
        `error`. `timeout` is for the whole stream, and there is none by default.
        """
        read = (case_from(case, number) for number, case in enumerate(cases, start=1))
        shared = DiagnosisRequest(Findings(), top, options_from(options))
        return self._diagnose_batch(network or "", read, shared, skip_unknown, timeout)

    def _diagnose_batch(
        self, network: str, cases: Iterator[Case], shared: DiagnosisRequest, skip_unknown: bool, timeout: float | None
    ) -> Iterator[CaseResult]:
        # The caller's iterator is only ever run in the caller's thread, so its errors reach the caller.
        outbox: SimpleQueue[DiagnoseBatchRequest | None] = SimpleQueue()
        responses = self._diagnosis.DiagnoseBatch(iter(outbox.get, None), timeout=timeout)
        waiting: deque[Case] = deque()
        try:
            while True:
                for case in islice(cases, _CASES_AHEAD - len(waiting)):
                    waiting.append(case)
                    if not case.error:
                        request = _wire.diagnose_request_message(
                            network, msgspec.structs.replace(shared, findings=case.findings)
                        )
                        outbox.put(DiagnoseBatchRequest(id=case.id, request=request, skip_unknown=skip_unknown))
                if not waiting:
                    return
                case = waiting.popleft()
                yield CaseResult(case.id, error=case.error) if case.error else _wire.case_result_of(next(responses))
        except grpc.RpcError as failure:
            raise self._error(failure) from None
        finally:
            outbox.put(None)
            responses.cancel()

    def _pin(self, network: str) -> tuple[Revision, Sequence[Variable], Sequence[Disease]]:
        """Return the revision that a name means now, with its variables and diseases."""
        pages = list(self._pages(self._networks.ListDiseases, network_pb2.ListDiseasesRequest(network=network)))
        reference = pages[0].revision
        variables = self.variables(reference)
        place = {variable.id: position for position, variable in enumerate(variables)}
        diseases = [
            Disease(
                each.id,
                place[each.variable],
                variables[place[each.variable]].states.index(each.state),
                each.name,
                each.synonyms,
            )
            for page in pages
            for each in page.diseases
        ]
        (revision,) = (each for each in self.revisions(reference) if each.reference == reference)
        return revision, variables, diseases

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
