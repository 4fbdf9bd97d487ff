"""Work on many cases, as the functions that Python programs call.

`cases` is a pandas or Polars frame, an Arrow table, a path, or an iterable of JSON cases.
"""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from differentia.app import population
from differentia.app.catalog import catalog_for
from differentia.app.evaluation import Evaluation, left_out
from differentia.app.fitting import Fitting, Recipe
from differentia.app.questions import prepared_for
from differentia.app.watching import watching
from differentia.cases import Reading, source_of
from differentia.cases.frames import Frame
from differentia.diagnosis import Diagnoser
from differentia.errors import InvalidArgumentError
from differentia.evaluation import Local, Player
from differentia.jobs.in_memory import answered_chunks
from differentia.jobs.tables import results_table
from differentia.messages.answers import Prevalence
from differentia.messages.requests import (
    DEFAULT_RISK,
    DEFAULT_TOP,
    DateArgument,
    DiagnosisRequest,
    Findings,
    OptionArguments,
    options_from,
)
from differentia.reports import check_page_path
from differentia_store.network import Network


class ReadingArguments(TypedDict, total=False):
    """How to read the cases. These are the command's options of the same names, with `id_column` for its `id`."""

    label: str
    id_column: str
    sheet: str
    missing: Iterable[str | float]
    since: DateArgument
    until: DateArgument
    skip_unknown: bool


class Arguments(ReadingArguments, OptionArguments, total=False):
    """Those, with the options of inference."""

    error_rate: float | None


_READING_NAMES = tuple(ReadingArguments.__annotations__)


def _reading(arguments: Mapping[str, Any], by: str | Iterable[str] = "") -> Reading:
    """Read the arguments that are about reading. A frame's columns may have numbers for names."""
    columns = [by] if isinstance(by, str | int) else by
    settings = {name: arguments[name] for name in _READING_NAMES if name in arguments}
    for name in ("label", "id_column"):
        if isinstance(settings.get(name), int):
            settings[name] = str(settings[name])
    marks = settings.pop("missing", ())
    if isinstance(marks, str | int | float):
        marks = [marks]
    column_names = tuple(str(column) for column in columns if column != "")
    return Reading(**settings, missing=tuple(map(str, marks)), by=column_names)


def _shared(arguments: Mapping[str, Any], **fields: Any) -> DiagnosisRequest:
    """Read the arguments that are settings for every case."""
    options = {name: value for name, value in arguments.items() if name not in (*_READING_NAMES, "error_rate")}
    findings = Findings(skip_unknown=arguments.get("skip_unknown", False), error_rate=arguments.get("error_rate"))
    return DiagnosisRequest(findings, options=options_from(options), **fields)


def diagnose_many(
    network: Network | str | None,
    cases: Any,
    *,
    top: int = DEFAULT_TOP,
    candidates: Iterable[str] = (),
    priors: Mapping[str, float] | None = None,
    risk: float = DEFAULT_RISK,
    **arguments: Unpack[Arguments],
) -> Any:
    """Return a batch job's columns, with a row for each case and listed disease, or one for a case's error.

    A frame gives the same kind of frame, and anything else an Arrow table.
    """
    reading = _reading(arguments)
    shared = _shared(arguments, top=top, candidates=candidates, priors=priors, risk=risk)
    source = source_of(cases)
    diagnoser = Diagnoser(prepared_for(network), shared)
    with watching() as watcher:
        table = results_table(diagnoser, answered_chunks(diagnoser, source, reading, watcher))
    return source.like(table) if isinstance(source, Frame) else table


def prevalence(
    network: Network | str | None,
    cases: Any,
    *,
    by: str | Iterable[str] = "",
    store: bool = False,
    activate: bool = True,
    **arguments: Unpack[Arguments],
) -> Prevalence:
    """Estimate each disease's share of the population, and of each group by the columns `by`, with no diagnoses.

    `store` makes them the priors of a new revision of a stored network.
    """
    if store and isinstance(network, Network):
        raise InvalidArgumentError("`store=True` needs the name of a stored network.")
    reading = _reading(arguments, by)
    shared = _shared(arguments)
    with watching() as watcher:
        estimate = population.estimate(prepared_for(network), source_of(cases), reading, shared, watcher)
    return population.stored(estimate, catalog_for(network), activate) if store else estimate


def evaluate(
    network: Network | str | None,
    cases: Any,
    *,
    against: Network | str | None = None,
    raw: bool = False,
    interview: bool = False,
    unlisted: Literal["absent", "unknown"] = "absent",
    max_questions: int | None = None,
    risk: float = DEFAULT_RISK,
    report: str | PathLike[str] | None = None,
    workers: int = 1,
    **arguments: Unpack[Arguments],
) -> dict[str, Any]:
    """Score a network on labelled cases, and return what the command prints as JSON. `report` is a page to write."""
    if unlisted not in ("absent", "unknown"):
        raise InvalidArgumentError("`unlisted=` must be absent or unknown.")
    reading = _reading(arguments)
    shared = _shared(arguments, top=0, risk=risk)
    page = Path(report) if report else None
    player = Player(max_questions, unlisted == "absent") if interview else None
    check_page_path(page)
    prepared = prepared_for(network)
    named = [(prepared.revision or "network", Local(prepared, shared))]
    if against:
        other = prepared_for(against)
        named.append((other.revision or "other", Local(other, shared)))
    with watching() as watcher:
        summary = Evaluation(source_of(cases), reading, watcher, workers, player).summary(named, raw, page)
        for text in left_out(summary):
            watcher.warn(text)
    return summary


def fit(
    cases: Any,
    *,
    model: Literal["discriminative", "naive-bayes", "noisy-or"] | None = None,
    types: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    unlisted: Literal["absent", "unknown"] | None = None,
    smoothing: float | None = None,
    max_components: int | None = None,
    shared_variance: bool | None = None,
    variance_smoothing: float | None = None,
    min_strength: float | None = None,
    start: Network | str | None = None,
    prior_weight: float | None = None,
    **arguments: Unpack[ReadingArguments],
) -> Network:
    """Learn a network from labelled cases, or adapt the network `start`. The options are those of the command."""
    unknown = arguments.keys() - _READING_NAMES
    if unknown:
        raise TypeError(f"fit() got an unexpected keyword argument {min(unknown)!r}")
    recipe = Recipe(
        model=model,
        types=list(types.items()) if types else None,
        units=list(units.items()) if units else None,
        unlisted=unlisted,
        smoothing=smoothing,
        max_components=max_components,
        shared_variance=shared_variance,
        variance_smoothing=variance_smoothing,
        min_strength=min_strength,
        start=catalog_for(start).get(start) if isinstance(start, str) else start,
        prior_weight=prior_weight,
    )
    with watching() as watcher:
        network, notices = Fitting(source_of(cases), _reading(arguments), recipe, watcher).network()
        for notice in notices:
            watcher.notice(*notice)
    return network
