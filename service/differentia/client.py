"""The Python client of a Differentia server."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from queue import SimpleQueue
from typing import Any, Literal, Self, Unpack

import grpc
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_status import rpc_status
from msgspec.structs import replace

from differentia import _wire, _wire_advice, _wire_course, errors
from differentia._addresses import is_loopback
from differentia._cases import Case, CaseResult, case_from
from differentia._channel import File, bearer, open_channel, read_file
from differentia._requests import (
    DEFAULT_TOP,
    DiagnosisRequest,
    ExplanationRequest,
    Findings,
    Observations,
    OptionArguments,
    QueryRequest,
    Question,
    Reply,
    SearchRequest,
    SuggestionRequest,
    findings_from,
    names_from,
    options_from,
    priors_from,
    query_request,
    suggestion_request,
)
from differentia._results import Diagnosis, Explanation, QueryResult, SearchResult, SuggestionResult
from differentia._visits import DEFAULT_HORIZONS, Track, TrackRequest, track_request
from differentia.v1 import network_pb2
from differentia.v1.diagnosis_pb2 import DiagnoseBatchRequest
from differentia.v1.diagnosis_pb2_grpc import DiagnosisServiceStub
from differentia.v1.network_pb2_grpc import NetworkServiceStub
from differentia_store.network import Disease, Variable
from differentia_store.revision import Revision

__all__ = ["Client"]

_PAGE_SIZE = 1000
_CASES_AHEAD = 64
_RPCS: dict[type, tuple[str, Callable[[str, Any], Any], Callable[[Any], Any]]] = {
    DiagnosisRequest: ("Diagnose", _wire.diagnose_request_message, _wire.diagnosis_of),
    SearchRequest: ("Search", _wire.search_request_message, _wire.search_result_of),
    ExplanationRequest: ("Explain", _wire_advice.explain_request_message, _wire_advice.explanation_of),
    SuggestionRequest: ("Suggest", _wire_advice.suggest_request_message, _wire_advice.suggestions_of),
    QueryRequest: ("Query", _wire.query_request_message, _wire.query_result_of),
    TrackRequest: ("TrackCourse", _wire_course.track_request_message, _wire_course.track_of),
}
_BY_REASON = {getattr(errors, name).reason: getattr(errors, name) for name in errors.__all__}
# For failures that gRPC reports itself, without reaching the service.
_BY_CODE = {
    grpc.StatusCode.CANCELLED: errors.CancelledError,
    grpc.StatusCode.DEADLINE_EXCEEDED: errors.DeadlineExceededError,
    grpc.StatusCode.INVALID_ARGUMENT: errors.InvalidArgumentError,
    grpc.StatusCode.NOT_FOUND: errors.NotFoundError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: errors.ServerBusyError,
    grpc.StatusCode.UNAUTHENTICATED: errors.UnauthenticatedError,
}


class Client:
    """A connection to a server, safe to share between threads. `timeout` is each call's default, in seconds.

    `token_file` is read for each call, so a token can be rotated. With neither it nor `token`, DIFFERENTIA_TOKEN is
    used. `tls` defaults to on if there is a certificate, or a token for a server beyond loopback.
    Failures raise the classes of `differentia.errors`.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        *,
        timeout: float | None = 120.0,
        tls: bool | None = None,
        server_ca: File | None = None,
        client_cert: File | None = None,
        client_key: File | None = None,
        token: str | None = None,
        token_file: File | None = None,
    ) -> None:
        if token and token_file:
            raise errors.InvalidArgumentError("Give a token or a token's file, not both.")
        self._token, self._token_file = token or os.environ.get("DIFFERENTIA_TOKEN"), token_file
        token_travels = bool(self._headers()) and not is_loopback(address.rpartition(":")[0])
        self._tls = bool(server_ca or client_cert or client_key or token_travels) if tls is None else tls
        self._address, self._timeout = address, timeout
        self._channel = open_channel(address, self._tls, server_ca, client_cert, client_key)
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
        skip_unknown: bool = False,
        network: str | None = None,
        top: int = DEFAULT_TOP,
        candidates: Iterable[str] = (),
        priors: Mapping[str, float] | None = None,
        timeout: float | None = None,
        **options: Unpack[OptionArguments],
    ) -> Diagnosis:
        """Rank the diseases by p(disease | findings). The arguments are those of `differentia.diagnose`."""
        request = DiagnosisRequest(
            findings_from(present, absent, observations, skip_unknown),
            top,
            options_from(options),
            names_from(candidates),
            priors_from(priors),
        )
        return self._ask(network or "", request, timeout)

    def _ask(self, network: str, question: Question[Reply], timeout: float | None) -> Reply:
        rpc, message_of, reply_of = _RPCS[type(question)]
        reply: Reply = reply_of(self._call(getattr(self._diagnosis, rpc), message_of(network, question), timeout))
        return reply

    def diagnose_batch(
        self,
        cases: Iterable[Mapping[str, Any]],
        *,
        network: str | None = None,
        top: int = DEFAULT_TOP,
        skip_unknown: bool = False,
        candidates: Iterable[str] = (),
        priors: Mapping[str, float] | None = None,
        timeout: float | None = None,
        **options: Unpack[OptionArguments],
    ) -> Iterator[CaseResult]:
        """Stream cases, each a dict of `id`, `present`, `absent` and `findings`, and yield their results in order.

        Cases are taken only a little ahead of the results that have been read. A bad case gets a result with an
        `error`. `timeout` is for the whole stream, and there is none by default.
        """
        read = (case_from(case, number) for number, case in enumerate(cases, start=1))
        shared = DiagnosisRequest(
            Findings(skip_unknown=skip_unknown), top, options_from(options), names_from(candidates), priors_from(priors)
        )
        return self._diagnose_batch(network or "", read, shared, timeout)

    def _diagnose_batch(
        self, network: str, cases: Iterator[Case], shared: DiagnosisRequest, timeout: float | None
    ) -> Iterator[CaseResult]:
        # The caller's iterator is only ever run in the caller's thread, so its errors reach the caller.
        outbox: SimpleQueue[DiagnoseBatchRequest | None] = SimpleQueue()
        responses = self._diagnosis.DiagnoseBatch(iter(outbox.get, None), timeout=timeout, metadata=self._headers())
        waiting: deque[Case] = deque()
        try:
            while True:
                for case in islice(cases, _CASES_AHEAD - len(waiting)):
                    waiting.append(case)
                    if not case.error:
                        findings = replace(case.findings, skip_unknown=shared.findings.skip_unknown)
                        request = _wire.diagnose_request_message(network, replace(shared, findings=findings))
                        outbox.put(DiagnoseBatchRequest(id=case.id, request=request))
                if not waiting:
                    outbox.put(None)
                    next(responses, None)  # lets the stream end well, and not as cancelled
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
        skip_unknown: bool = False,
        network: str | None = None,
        targets: Iterable[str] = (),
        joint: Iterable[str] = (),
        most_probable_explanation: bool = False,
        priors: Mapping[str, float] | None = None,
        timeout: float | None = None,
        **options: Unpack[OptionArguments],
    ) -> QueryResult:
        """Give marginals, a joint or the likeliest set of diseases. The arguments are those of `differentia.query`."""
        findings = findings_from(present, absent, observations, skip_unknown)
        request = query_request(findings, targets, joint, most_probable_explanation, priors, options)
        return self._ask(network or "", request, timeout)

    def explain(
        self,
        present: Iterable[str] = (),
        absent: Iterable[str] = (),
        *,
        observations: Observations = (),
        skip_unknown: bool = False,
        network: str | None = None,
        disease: str | None = None,
        top: int = DEFAULT_TOP,
        priors: Mapping[str, float] | None = None,
        timeout: float | None = None,
        **options: Unpack[OptionArguments],
    ) -> Explanation:
        """Show why a disease has its probability. The arguments are those of `differentia.explain`."""
        findings = findings_from(present, absent, observations, skip_unknown)
        request = ExplanationRequest(findings, disease or "", top, priors_from(priors), options_from(options))
        return self._ask(network or "", request, timeout)

    def suggest(
        self,
        present: Iterable[str] = (),
        absent: Iterable[str] = (),
        *,
        observations: Observations = (),
        skip_unknown: bool = False,
        network: str | None = None,
        top: int = DEFAULT_TOP,
        candidates: Iterable[str] = (),
        costs: Mapping[str, float] | None = None,
        exclude: Iterable[str] = (),
        priors: Mapping[str, float] | None = None,
        timeout: float | None = None,
        **options: Unpack[OptionArguments],
    ) -> SuggestionResult:
        """List the findings most worth asking about. The arguments are those of `differentia.suggest`."""
        findings = findings_from(present, absent, observations, skip_unknown)
        request = suggestion_request(findings, top, candidates, priors, costs, exclude, options)
        return self._ask(network or "", request, timeout)

    def search(
        self,
        text: str,
        *,
        network: str | None = None,
        kind: Literal["finding", "disease"] | None = None,
        top: int = DEFAULT_TOP,
        timeout: float | None = None,
    ) -> SearchResult:
        """Find findings and diseases by id, name or synonym, as `differentia.search` does."""
        return self._ask(network or "", SearchRequest(text, kind, top), timeout)

    def track_course(
        self,
        visits: Iterable[Mapping[str, Any]],
        *,
        network: str | None = None,
        horizons: Iterable[float] = DEFAULT_HORIZONS,
        patient: str = "",
        skip_unknown: bool = False,
        timeout: float | None = None,
    ) -> Track:
        """Follow one patient's stage across visits. The arguments are those of `differentia.track_course`."""
        return self._ask(network or "", track_request(visits, horizons, patient, skip_unknown), timeout)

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
            Variable(each.id, each.states, each.name, each.synonyms, each.hidden, each.unit)
            for page in pages
            for each in page.variables
        ]

    def diseases(self, network: str | None = None) -> list[Disease]:
        """Return a network's diseases. Each one's `variable` is a position in `variables`."""
        return list(self._pin(network or "")[2])

    def _is_ready(self, timeout: float) -> bool:
        stub: Any = health_pb2_grpc.HealthStub(self._channel)
        reply = self._call(stub.Check, health_pb2.HealthCheckRequest(), timeout)
        return bool(reply.status == health_pb2.HealthCheckResponse.SERVING)

    def _headers(self) -> tuple[tuple[str, str], ...]:
        if self._token_file:
            return bearer(read_file(self._token_file, "the token").decode("utf-8-sig", "replace"))
        return bearer(self._token) if self._token else ()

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
            return method(request, timeout=self._timeout if timeout is None else timeout, metadata=self._headers())
        except grpc.RpcError as failure:
            raise self._error(failure) from None

    def _error(self, failure: Any) -> errors.DifferentiaError:
        status, info = rpc_status.from_call(failure), ErrorInfo()
        code, message = failure.code(), failure.details() or ""
        if status and any(detail.Unpack(info) for detail in status.details) and info.reason in _BY_REASON:
            error: errors.DifferentiaError = _BY_REASON[info.reason](message)
            return error
        if code == grpc.StatusCode.UNAVAILABLE:
            hint = "and does each side trust the other's certificate" if self._tls else "without TLS"
            return errors.ServerUnavailableError(
                f"No server answers at {self._address}. Is `differentia serve` running there, {hint}? ({message})"
            )
        if code == grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than max" in message:
            return errors.LimitExceededError(message)
        return _BY_CODE.get(code, errors.DifferentiaError)(message)
