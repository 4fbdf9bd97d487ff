"""The Python client of a Differentia server."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Literal, Self, Unpack

from differentia.cases import Reading, given_cases, question_from, track_request
from differentia.client._remote import DEFAULT_TIMEOUT, Remote
from differentia.messages.answers import Diagnosis, Explanation, Note, QueryResult, SearchResult, SuggestionResult
from differentia.messages.cases import CaseResult
from differentia.messages.decisions import Decision
from differentia.messages.genes import GenesArgument
from differentia.messages.requests import (
    DEFAULT_RISK,
    DEFAULT_TOP,
    CaseArgument,
    DateArgument,
    DecisionRequest,
    DiagnosisRequest,
    ExplanationRequest,
    Findings,
    NoteRequest,
    OptionArguments,
    QueryRequest,
    Question,
    Reply,
    SearchRequest,
    SuggestionRequest,
    options_from,
)
from differentia.messages.values import Observations
from differentia.messages.visits import DEFAULT_HORIZONS, Track
from differentia.system.certificates import File
from differentia_store.network import Disease, Variable
from differentia_store.revision import Revision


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
        timeout: float | None = DEFAULT_TIMEOUT,
        tls: bool | None = None,
        server_ca: File | None = None,
        client_cert: File | None = None,
        client_key: File | None = None,
        token: str | None = None,
        token_file: File | None = None,
    ) -> None:
        self._remote = Remote(
            address,
            timeout,
            tls=tls,
            token=token,
            token_file=token_file,
            server_ca=server_ca,
            client_cert=client_cert,
            client_key=client_key,
        )
        self._is_ready = self._remote.is_ready

    def close(self) -> None:
        self._remote.close()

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
        case: CaseArgument = None,
        since: DateArgument = None,
        until: DateArgument = None,
        genes: GenesArgument = (),
        skip_unknown: bool = False,
        error_rate: float | None = None,
        network: str | None = None,
        top: int = DEFAULT_TOP,
        candidates: Iterable[str] = (),
        priors: Mapping[str, float] | None = None,
        risk: float = DEFAULT_RISK,
        timeout: float | None = None,
        **options: Unpack[OptionArguments],
    ) -> Diagnosis:
        """Rank the diseases by p(disease | findings). The arguments are those of `differentia.diagnose`."""
        return _ask(DiagnosisRequest, **locals())

    def diagnose_batch(
        self,
        cases: Iterable[Mapping[str, Any]] | Mapping[str, Any],
        *,
        network: str | None = None,
        top: int = DEFAULT_TOP,
        since: DateArgument = None,
        until: DateArgument = None,
        skip_unknown: bool = False,
        error_rate: float | None = None,
        candidates: Iterable[str] = (),
        priors: Mapping[str, float] | None = None,
        risk: float = DEFAULT_RISK,
        timeout: float | None = None,
        **options: Unpack[OptionArguments],
    ) -> Iterator[CaseResult]:
        """Stream cases, each a dict of `id`, `present`, `absent` and `findings`, and yield their results in order.

        Phenopackets and FHIR are cases too. Loose FHIR resources are gathered by patient, and answered last.
        Cases are taken only a little ahead of the results that have been read. A bad case gets a result with an
        `error`. `timeout` is for the whole stream, and there is none by default.
        """
        decoded = given_cases(cases, Reading(since=since, until=until))
        settings = Findings(skip_unknown=skip_unknown, error_rate=error_rate)
        # The request checks these, and turns them into its own types.
        unchecked: Any = {"top": top, "candidates": candidates, "priors": priors, "risk": risk}
        shared = DiagnosisRequest(settings, options=options_from(options), **unchecked)
        return self._remote.stream(network or "", decoded, shared, timeout)

    def query(
        self,
        present: Iterable[str] = (),
        absent: Iterable[str] = (),
        *,
        observations: Observations = (),
        case: CaseArgument = None,
        since: DateArgument = None,
        until: DateArgument = None,
        genes: GenesArgument = (),
        skip_unknown: bool = False,
        error_rate: float | None = None,
        network: str | None = None,
        targets: Iterable[str] = (),
        joint: Iterable[str] = (),
        most_probable_explanation: bool = False,
        priors: Mapping[str, float] | None = None,
        timeout: float | None = None,
        **options: Unpack[OptionArguments],
    ) -> QueryResult:
        """Give marginals, a joint or the likeliest set of diseases. The arguments are those of `differentia.query`."""
        return _ask(QueryRequest, **locals())

    def explain(
        self,
        present: Iterable[str] = (),
        absent: Iterable[str] = (),
        *,
        observations: Observations = (),
        case: CaseArgument = None,
        since: DateArgument = None,
        until: DateArgument = None,
        genes: GenesArgument = (),
        skip_unknown: bool = False,
        error_rate: float | None = None,
        network: str | None = None,
        disease: str | None = None,
        sensitivity: bool = False,
        top: int = DEFAULT_TOP,
        priors: Mapping[str, float] | None = None,
        timeout: float | None = None,
        **options: Unpack[OptionArguments],
    ) -> Explanation:
        """Show why a disease has its probability. The arguments are those of `differentia.explain`."""
        return _ask(ExplanationRequest, **locals())

    def suggest(
        self,
        present: Iterable[str] = (),
        absent: Iterable[str] = (),
        *,
        observations: Observations = (),
        case: CaseArgument = None,
        since: DateArgument = None,
        until: DateArgument = None,
        genes: GenesArgument = (),
        skip_unknown: bool = False,
        error_rate: float | None = None,
        network: str | None = None,
        top: int = DEFAULT_TOP,
        candidates: Iterable[str] = (),
        costs: Mapping[str, float] | None = None,
        exclude: Iterable[str] = (),
        priors: Mapping[str, float] | None = None,
        risk: float = DEFAULT_RISK,
        min_gain: float | None = None,
        max_questions: int | None = None,
        timeout: float | None = None,
        **options: Unpack[OptionArguments],
    ) -> SuggestionResult:
        """List the findings most worth asking about. The arguments are those of `differentia.suggest`."""
        return _ask(SuggestionRequest, **locals())

    def decide(
        self,
        present: Iterable[str] = (),
        absent: Iterable[str] = (),
        *,
        observations: Observations = (),
        case: CaseArgument = None,
        since: DateArgument = None,
        until: DateArgument = None,
        genes: GenesArgument = (),
        skip_unknown: bool = False,
        error_rate: float | None = None,
        network: str | None = None,
        losses: Mapping[str, float] | None = None,
        harms: Mapping[str, float] | None = None,
        curves: bool = False,
        priors: Mapping[str, float] | None = None,
        risk: float = DEFAULT_RISK,
        timeout: float | None = None,
        **options: Unpack[OptionArguments],
    ) -> Decision:
        """Choose whether to test, treat or wait. The arguments are those of `differentia.decide`."""
        return _ask(DecisionRequest, **locals())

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
        return self._remote.ask(network or "", SearchRequest(text, kind, top), timeout)

    def read_note(self, text: str, *, network: str | None = None, timeout: float | None = None) -> Note:
        """Find the network's findings in free text, as `differentia.read_note` does."""
        return self._remote.ask(network or "", NoteRequest(text), timeout)

    def track_course(
        self,
        visits: Iterable[Mapping[str, Any]],
        *,
        network: str | None = None,
        horizons: Iterable[float] = DEFAULT_HORIZONS,
        patient: str = "",
        skip_unknown: bool = False,
        error_rate: float | None = None,
        timeout: float | None = None,
    ) -> Track:
        """Follow one patient's stage across visits. The arguments are those of `differentia.track_course`."""
        settings = Findings(skip_unknown=skip_unknown, error_rate=error_rate)
        return self._remote.ask(network or "", track_request(visits, horizons, patient, settings), timeout)

    def networks(self) -> list[Revision]:
        """Return each network's active revision."""
        return self._remote.networks()

    def revisions(self, network: str | None = None) -> list[Revision]:
        """Return a network's revisions, oldest first."""
        return self._remote.revisions(network)

    def variables(self, network: str | None = None) -> list[Variable]:
        """Return a network's variables, which are what a request can observe."""
        return self._remote.variables(network)

    def diseases(self, network: str | None = None) -> list[Disease]:
        """Return a network's diseases. Each one's `variable` is a position in `variables`."""
        _, _, diseases = self._remote.contents(network or "")
        return list(diseases)


def _ask(
    kind: type[Question[Reply]], self: Client, network: str | None, timeout: float | None, **arguments: Any
) -> Reply:
    """Ask a question about one patient, from the `locals()` of one of the client's methods."""
    question, patient = question_from(kind, **arguments)
    ask = patient.asking(partial(self._remote.asking, timeout=timeout), network or "")
    return ask(question)
