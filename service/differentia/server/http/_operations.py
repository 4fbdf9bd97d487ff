"""What each path does. These run in a worker thread."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, get_type_hints

import msgspec

from differentia.app import questions
from differentia.app.answering import answer
from differentia.app.catalog import PACKAGED, is_packaged
from differentia.app.chart_review import review_chart
from differentia.cases import Reading, cases_with, given_cases, question_from, track_request
from differentia.diagnosis import Prepared
from differentia.errors import NotFoundError
from differentia.messages import requests
from differentia.messages.genes import GenesArgument
from differentia.messages.patient import only_patient
from differentia.messages.requests import Ask, Checkpoint, Findings, Question, Reply
from differentia.server._admission import Call
from differentia.server._counting import CountedAnswers
from differentia.server._door import Door
from differentia.server._live_catalog import LiveCatalog
from differentia.server.http import cds
from differentia.server.http._bodies import Body, FileBody, KeywordBody
from differentia.server.http._replies import DecodedCase, Diseases, Networks, Results, Revisions, Variables
from differentia.vocabulary import Review, review
from differentia_store.limits import require_at_most
from differentia_store.network.knowledge import is_background

# A batch's answer is held whole, so these bound its memory.
_MOST_CASES = 10_000
_MOST_ROWS = 1_000_000


class Job(NamedTuple):
    """What an operation has to work with, besides its arguments."""

    catalog: LiveCatalog
    door: Door
    call: Call
    checkpoint: Checkpoint
    cds_threshold: float
    network: str = ""

    def prepared(self) -> Prepared:
        return self.catalog.prepared_for(self.network, self.checkpoint)

    def asking(self, network: str) -> Ask:
        return partial(self._answer, self.catalog.prepared_for(network, self.checkpoint))

    def _answer(self, prepared: Prepared, question: Question[Reply]) -> Reply:
        self.call.take_turn()
        return self.answers_on(prepared).ask(question)

    def answers_on(self, prepared: Prepared) -> CountedAnswers:
        return CountedAnswers(prepared, self.call, self.checkpoint, self.door.telemetry)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Take a turn to compute for one step of the work, and then let others have theirs."""
        self.call.take_turn()
        self.checkpoint()
        yield
        self.door.turns.give_back(self.call)


class Operation(NamedTuple):
    path: str
    rpc: str  # its name in the logs and metrics, which is gRPC's where that has one
    summary: str
    reply: Any
    run: Callable[..., Any]
    body: Body | None = None  # with none, it is a GET


def _about_patient(kind: type[Question[Reply]], job: Job, **arguments: Any) -> Reply:
    # A record can take long to decode. It may also name the network, so the turn cannot be kept for the answer.
    with nullcontext() if arguments["case"] is None else job.turn():
        question, patient = question_from(kind, checkpoint=job.checkpoint, **arguments)
    ask = patient.asking(job.asking, job.network)
    return ask(question)


def _about_text(question_type: type[Question[Reply]], job: Job, **arguments: Any) -> Reply:
    ask = job.asking(job.network)
    return ask(question_type(**arguments))


def _track(job: Job, visits: Any, horizons: Any, patient: str, **settings: Any) -> Any:
    ask = job.asking(job.network)
    with job.turn():
        request = track_request(visits, horizons, patient, Findings(**settings), job.checkpoint)
    return ask(request)


def _read_case(job: Job, case: Any, since: str | None = None, until: str | None = None) -> DecodedCase:
    with job.turn():
        decoded = only_patient(cases_with(Findings(), [case], since, until, job.checkpoint)).case
    if decoded.findings.record:  # only a network can say what of a record is a finding
        lexicon = job.prepared().lexicon
        with job.turn():
            findings, notices = lexicon.without_record(decoded.findings)
        decoded = msgspec.structs.replace(decoded, findings=findings, notices=(*decoded.notices, *notices))
    return DecodedCase.of(decoded)


def _review(job: Job, notices: object, **findings: Any) -> Review:
    lexicon = job.prepared().lexicon
    with job.turn():
        return review(lexicon, Findings(**findings))


def _review_keywords(
    network: str,
    present: Iterable[str] = (),
    absent: Iterable[str] = (),
    observations: Mapping[str, Any] | None = None,
    genes: GenesArgument = (),
) -> None:
    """Stand for the body of a review, which has no function in the library."""


def _batch(job: Job, cases: list[Any], since: str | None, until: str | None, **arguments: Any) -> Results:
    shared, _ = question_from(requests.DiagnosisRequest, **arguments)
    prepared = job.prepared()
    prepared.require_diseases()
    with job.turn():
        reading = Reading(since=since, until=until)
        decoded = list(islice(given_cases(cases, reading, job.checkpoint), _MOST_CASES + 1))
    require_at_most(len(decoded), _MOST_CASES, "cases in one body")
    rows_per_case = min(shared.top or _MOST_ROWS, len(prepared.diseases))
    require_at_most(len(decoded) * rows_per_case, _MOST_ROWS, "diseases to list")

    answers = job.answers_on(prepared)
    lines = []
    for case in decoded:
        with job.turn():
            result = answers.diagnose_case(case, shared)
        lines.append(result.line())
    return Results(lines)


def _networks(job: Job) -> Networks:
    return Networks(job.catalog.read(job.catalog.networks, job.checkpoint))


def _revisions(job: Job) -> Revisions:
    return Revisions(job.catalog.read(partial(job.catalog.revisions, job.network), job.checkpoint))


def _variables(job: Job) -> Variables:
    prepared = job.prepared()
    background = [finding.id for finding in prepared.findings if is_background(finding)]
    network = prepared.network
    return Variables(prepared.revision, prepared.variables, network.error_rate, background, network.actions or ())


def _diseases(job: Job) -> Diseases:
    prepared = job.prepared()
    return Diseases(prepared.revision, prepared.diseases)


def _services(job: Job) -> cds.Services:
    """List the stored networks, or else the packaged ones: a record system may turn on all that it is offered."""
    revisions = _networks(job).networks
    names = [revision.network for revision in revisions if not is_packaged(revision)] or list(PACKAGED)
    services = [cds.service_of(job.catalog.prepared_for(name, job.checkpoint)) for name in names]
    return cds.Services([service for service in services if service])


def _cards(job: Job, hook: cds.Hook) -> cds.Cards:
    prepared = job.prepared()
    with job.turn():
        service = cds.service_of(prepared)
        if service is None:
            raise NotFoundError(f"{prepared.revision} is no CDS service: it needs diseases, and findings with codes.")
        case = cds.case_of(hook, service, job.checkpoint)
        if case is None or case.findings.record is None:
            return cds.Cards([])
        counted = job.answers_on(prepared).ask
        uncounted = partial(answer, prepared, checkpoint=job.checkpoint)  # so that a patient counts once
        chart_review = review_chart(prepared, case.findings.record, job.cds_threshold, counted, uncounted)
    return cds.cards_of(chart_review, case.notices)


def _question(rpc: str, function: Callable[..., Any], run: Callable[..., Any]) -> Operation:
    """Describe an operation by the Python function that asks the same question."""
    path = "/v1/" + function.__name__.replace("_", "-")
    summary, _, _ = (function.__doc__ or "").partition("\n")
    reply = get_type_hints(function)["return"]
    return Operation(path, f"DiagnosisService/{rpc}", summary, reply, run, KeywordBody(rpc, function))


BATCH = Operation(
    "/v1/diagnose-batch",
    "DiagnosisService/DiagnoseBatch",
    "Rank the diseases for many cases. A bad one gets an error, and the rest go on.",
    Results,
    _batch,
    KeywordBody("DiagnoseBatch", questions.diagnose, cases=list[dict[str, Any]]),
)
_READ_CASE = Operation(
    "/v1/read-case",
    "DiagnosisService/ReadCase",
    "Decode what a file of one patient holds: a JSON case, a phenopacket or FHIR.",
    DecodedCase,
    _read_case,
    FileBody(),
)
_REVIEW_CASE = Operation(
    "/v1/review-case",
    "DiagnosisService/ReviewCase",
    "Say how each finding is read, and which cannot be used.",
    Review,
    _review,
    KeywordBody("ReviewCase", _review_keywords),
)
_CALL_SERVICE = Operation(
    "/cds-services/{network}",
    "CdsHooks/CallService",
    "Answer CDS Hooks' patient-view with cards, from a prefetched record.",
    cds.Cards,
    _cards,
    cds.HookBody(),
)
_NETWORK = "/v1/networks/{network}"
OPERATIONS = (
    _question("Diagnose", questions.diagnose, partial(_about_patient, requests.DiagnosisRequest)),
    _question("Query", questions.query, partial(_about_patient, requests.QueryRequest)),
    _question("Explain", questions.explain, partial(_about_patient, requests.ExplanationRequest)),
    _question("Suggest", questions.suggest, partial(_about_patient, requests.SuggestionRequest)),
    _question("Decide", questions.decide, partial(_about_patient, requests.DecisionRequest)),
    _question("Search", questions.search, partial(_about_text, requests.SearchRequest)),
    _question("ReadNote", questions.read_note, partial(_about_text, requests.NoteRequest)),
    _question("TrackCourse", questions.track_course, _track),
    BATCH,
    _READ_CASE,
    _REVIEW_CASE,
    Operation("/v1/networks", "NetworkService/ListNetworks", "List the active revisions.", Networks, _networks),
    Operation(f"{_NETWORK}/revisions", "NetworkService/ListRevisions", "List its revisions.", Revisions, _revisions),
    Operation(f"{_NETWORK}/variables", "NetworkService/ListVariables", "List its variables.", Variables, _variables),
    Operation(f"{_NETWORK}/diseases", "NetworkService/ListDiseases", "List its diseases.", Diseases, _diseases),
    Operation("/cds-services", "CdsHooks/ListServices", "List the CDS Hooks services.", cds.Services, _services),
    _CALL_SERVICE,
)
