"""Questions answered in this process, as the functions that Python programs call."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Unpack
from weakref import WeakKeyDictionary

from differentia.app.answering import answer
from differentia.cases import question_from, read_variant_table, track_request
from differentia.diagnosis import Prepared, draw_cases
from differentia.messages.answers import Diagnosis, Explanation, Note, QueryResult, SearchResult, SuggestionResult
from differentia.messages.decisions import Decision
from differentia.messages.genes import GenesArgument
from differentia.messages.notices import Watcher
from differentia.messages.requests import (
    DEFAULT_RISK,
    DEFAULT_TOP,
    Ask,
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
    deadline_in,
)
from differentia.messages.values import Observations
from differentia.messages.visits import DEFAULT_HORIZONS, Track
from differentia_store.errors import LeftOutWarning
from differentia_store.network import Network

_PREPARED: WeakKeyDictionary[Network, Prepared] = WeakKeyDictionary()


def prepared_for(network: Network | str | None) -> Prepared:
    """Return a network, or the stored one of that name, ready for questions."""
    if not isinstance(network, Network):
        from differentia.app.catalog import catalog_for

        return catalog_for(network).prepared(network or "")
    prepared = _PREPARED.get(network)
    if prepared is None:
        # It gets a copy, since a Prepared that held the key itself would keep it alive.
        prepared = _PREPARED.setdefault(network, Prepared(copy(network)))
    return prepared


def _asking(network: Network | str | None, timeout: float | None) -> Ask:
    return partial(answer, prepared_for(network), checkpoint=deadline_in(timeout))


def _ask(kind: type[Question[Reply]], network: Network | str | None, timeout: float | None, **arguments: Any) -> Reply:
    """Answer a question about one patient, from the arguments of one of the functions below."""
    question, patient = question_from(kind, **arguments)
    ask = patient.asking(partial(_asking, timeout=timeout), network)
    return ask(question)


def diagnose(
    network: Network | str | None = None,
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
    top: int = DEFAULT_TOP,
    candidates: Iterable[str] = (),
    priors: Mapping[str, float] | None = None,
    risk: float = DEFAULT_RISK,
    timeout: float | None = None,
    **options: Unpack[OptionArguments],
) -> Diagnosis:
    """Rank the diseases by p(disease | findings).

    `network` is a Network, or a name in the store at DIFFERENTIA_DB; None means the store's only network.
    Findings are ids, names, synonyms or codes. `observations` maps them to a state, a number, None for unknown, a list
    of states, {"above": 4, "below": 8} or {"likelihood": {state: weight}}. `error_rate` is the chance of a slip.
    `case` is a file, or the JSON, of a case, a phenopacket or a FHIR record, to which those findings are added.
    The `network` and `error_rate` that a case was saved with are used where none is given.
    `since` leaves out what a FHIR record has from before that date. `until` replays a past visit, without what
    came after it.
    `genes` are candidates from sequencing, which raise their diseases: symbols, a mapping from each to its weight
    (0 to 1), or what `read_variants` gives.
    `risk` is the probability of an urgent disease that triage must not overlook.
    `skip_unknown` leaves out, with a warning, those that the network lacks. `top=0` lists every disease.
    `candidates` limits what is listed, and `priors` overrides the priors of diseases.
    The options are `method`, `seed`, `standard_error` and `max_samples`; `timeout` is in seconds.
    """
    return _ask(DiagnosisRequest, **locals())


def query(
    network: Network | str | None = None,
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
    targets: Iterable[str] = (),
    joint: Iterable[str] = (),
    most_probable_explanation: bool = False,
    priors: Mapping[str, float] | None = None,
    timeout: float | None = None,
    **options: Unpack[OptionArguments],
) -> QueryResult:
    """Give the marginals of `targets`, the joint distribution of `joint`, or the likeliest set of diseases.

    With none of those, give the marginal of every unobserved variable. The other arguments are those of `diagnose`.
    """
    return _ask(QueryRequest, **locals())


def explain(
    network: Network | str | None = None,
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
    disease: str | None = None,
    sensitivity: bool = False,
    top: int = DEFAULT_TOP,
    priors: Mapping[str, float] | None = None,
    timeout: float | None = None,
    **options: Unpack[OptionArguments],
) -> Explanation:
    """Show how each finding moved `disease`, or else the most probable one, and what caused the present findings.

    `sensitivity` adds the network's numbers that the answer depends on most.
    `top` limits those, the typical findings, and each finding's causes. The other arguments are those of `diagnose`.
    """
    return _ask(ExplanationRequest, **locals())


def suggest(
    network: Network | str | None = None,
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
    """List the `top` unobserved findings by the bits that they would gain, over their `costs`.

    Call it again with each answer until it is `finished`: when no question gains `min_gain` bits, or `max_questions`
    findings are given. With `candidates`, only what is learnt about those diseases counts.
    The other arguments are those of `diagnose`.
    """
    return _ask(SuggestionRequest, **locals())


def decide(
    network: Network | str | None = None,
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
    losses: Mapping[str, float] | None = None,
    harms: Mapping[str, float] | None = None,
    curves: bool = False,
    priors: Mapping[str, float] | None = None,
    risk: float = DEFAULT_RISK,
    timeout: float | None = None,
    **options: Unpack[OptionArguments],
) -> Decision:
    """Choose between the network's actions, and the tests that could come first, by their expected losses.

    `losses` overrides those of the actions: "treat" is its loss for everyone, and "treat:flu" that with a disease.
    `harms` overrides those of the tests, and makes any finding one. A test that is given as unknown is not offered.
    `curves` adds each choice's loss over the driver's probabilities. The other arguments are those of `diagnose`.
    """
    return _ask(DecisionRequest, **locals())


def search(
    network: Network | str | None,
    text: str,
    *,
    kind: Literal["finding", "disease"] | None = None,
    top: int = DEFAULT_TOP,
) -> SearchResult:
    """Find findings and diseases by id, name or synonym. Words may be unfinished, misspelt or in another order."""
    return answer(prepared_for(network), SearchRequest(text, kind, top), deadline_in(None))


def read_variants(path: str | PathLike[str], patient: str | None = None) -> tuple[str, ...]:
    """Read a laboratory's table of variants, and return the candidates to pass as `genes`.

    It has the columns gene and classification, and may have zygosity, variant and patient. `patient` chooses the rows.
    """
    watcher = Watcher(warn=partial(warnings.warn, category=LeftOutWarning))
    return read_variant_table(Path(path), watcher).genes_of(None if patient is None else str(patient))


def read_note(network: Network | str | None, text: str, *, timeout: float | None = None) -> Note:
    """Find the network's findings in free text, and whether each is present, absent, uncertain or about a relative."""
    return answer(prepared_for(network), NoteRequest(text), deadline_in(timeout))


def track_course(
    network: Network | str | None,
    visits: Iterable[Mapping[str, Any]],
    *,
    horizons: Iterable[float] = DEFAULT_HORIZONS,
    patient: str = "",
    skip_unknown: bool = False,
    error_rate: float | None = None,
    timeout: float | None = None,
) -> Track:
    """Give one patient's stage at each visit, the likeliest history, and a forecast for each of `horizons`.

    Each visit is a dict of `time`, a number or a date, and any of `present`, `absent` and `findings`.
    `patient` is only for error messages.
    """
    prepared = prepared_for(network)
    settings = Findings(skip_unknown=skip_unknown, error_rate=error_rate)
    return answer(prepared, track_request(visits, horizons, patient, settings), deadline_in(timeout))


def simulate(
    network: Network | str | None = None,
    count: int = 10,
    *,
    seed: int = 0,
    disease: str | None = None,
    max_absent: int | None = None,
) -> Iterator[dict[str, Any]]:
    """Draw synthetic cases, each a dict of `id`, `present`, `absent`, `findings` and `diagnosis`.

    With `disease`, every patient has it. `max_absent` lists only that many absent findings, chosen at random.
    """
    return draw_cases(prepared_for(network), count, seed, disease, max_absent)
