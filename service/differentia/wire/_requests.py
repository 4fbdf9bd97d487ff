"""Requests as protobuf messages, and back. A field has the same name in both, and its name says how it is carried."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import msgspec

from differentia.errors import InvalidArgumentError
from differentia.messages.answers import CodeCount
from differentia.messages.records import Record, Statement, checked_time, checked_timespan
from differentia.messages.requests import (
    DEFAULT_OPTIONS,
    DEFAULT_RISK,
    DEFAULT_TOP,
    MOST_FINDINGS,
    Findings,
    Method,
    Numbers,
    Options,
    Question,
    options_from,
)
from differentia.messages.values import Value
from differentia.messages.visits import MOST_VISITS, Visit, about_patient, time_from
from differentia.v1 import diagnosis_pb2 as pb
from differentia_store.limits import require_at_most
from differentia_store.network import BINARY_STATES

Request = TypeVar("Request", bound=Question[Any])

_METHODS = {pb.METHOD_UNSPECIFIED: Method.AUTO, pb.METHOD_EXACT: Method.EXACT, pb.METHOD_SAMPLE: Method.SAMPLE}
_METHOD_NUMBERS = {method: number for number, method in _METHODS.items()}
KINDS = {pb.KIND_UNSPECIFIED: None, pb.KIND_FINDING: "finding", pb.KIND_DISEASE: "disease"}
KIND_NUMBERS = {kind: number for number, kind in KINDS.items()}
# A client puts this first among the observations to keep the first release from answering, which refuses it for having
# no value. The second takes it as an unanswered question about a finding that it lacks, and says nothing.
MARKER = pb.Observation(variable="differentia: not for the first release", unknown=True)


def _text(state: str | float) -> str:
    return BINARY_STATES[state] if isinstance(state, bool) else str(state)


def observation_message(name: str, value: Value) -> pb.Observation:
    if isinstance(value, bool | str):
        return pb.Observation(variable=name, state=_text(value))
    if value is None:
        return pb.Observation(variable=name, unknown=True)
    if isinstance(value, Mapping) and "likelihood" in value:
        return pb.Observation(variable=name, likelihood={"weights": value["likelihood"]})
    if isinstance(value, Mapping):
        return pb.Observation(variable=name, range=value)
    if isinstance(value, Sequence):
        return pb.Observation(variable=name, one_of={"states": map(_text, value)})
    return pb.Observation(variable=name, number=value)


def _statement_message(statement: Statement) -> dict[str, Any]:
    entry = msgspec.structs.asdict(statement)
    del entry["quantity"]  # it travels as the text in `value`, which has all its digits
    return entry


def _record_message(record: Record) -> dict[str, Any]:
    return {
        "entries": list(map(_statement_message, record.entries)),
        "left_out": dict(record.left_out),
        "is_whole": record.is_whole,
        "until": record.until,
        "age_today": list(map(_statement_message, record.age_today)),
        "code_counts": msgspec.to_builtins(record.code_counts),
    }


def _findings_message(findings: Findings) -> dict[str, Any]:
    observations = [observation_message(*pair) for pair in findings.observations]
    record = findings.record and _record_message(findings.record)
    return msgspec.structs.asdict(findings) | {"observations": observations, "record": record}


def if_set(message: Any, field: str) -> Any:
    """Return an optional field, or None where protobuf would give a zero."""
    return getattr(message, field) if message.HasField(field) else None


def observation_of(message: pb.Observation) -> tuple[str, Value]:
    value: Value
    match message.WhichOneof("value"):
        case "state":
            value = message.state
        case "number":
            value = message.number
        case "unknown":
            value = None
        case "one_of":
            value = tuple(message.one_of.states)
        case "likelihood":
            value = {"likelihood": dict(message.likelihood.weights)}
        case "range":
            value = {bound.name: number for bound, number in message.range.ListFields()}
        case _:
            raise InvalidArgumentError(f"The observation {message.variable[:80]!r} has no state or number.")
    return message.variable, value


def _statement_of(message: Any) -> Statement:
    return Statement(
        tuple(message.codes),
        message.value,
        tuple(message.states),
        tuple(message.units),
        checked_time(message.time),
        message.is_standing,
        resource=message.resource,
    )


def _record_of(message: pb.Record) -> Record:
    require_at_most(len(message.age_today) + len(message.code_counts), MOST_FINDINGS, "codes in one record")
    return Record(
        entries=tuple(map(_statement_of, message.entries)),
        left_out=tuple(sorted(message.left_out.items())),
        is_whole=message.is_whole,
        until=checked_timespan(None, message.until).until,
        age_today=tuple(map(_statement_of, message.age_today)),
        code_counts=tuple(CodeCount(counted.code, counted.count, counted.display) for counted in message.code_counts),
    )


def _findings_of(message: pb.Findings) -> Findings:
    observations: Sequence[pb.Observation] = message.observations
    if observations and observations[0] == MARKER:
        observations = observations[1:]
    lists = message.present, message.absent, observations, message.record.entries, message.genes
    require_at_most(sum(map(len, lists)), MOST_FINDINGS, "findings in one request")  # before any is read
    require_at_most(len(message.corrections), MOST_FINDINGS, "corrections in one request")
    return Findings(
        tuple(message.present),
        tuple(message.absent),
        tuple(map(observation_of, observations)),
        message.skip_unknown,
        _record_of(message.record) if message.HasField("record") else None,
        if_set(message, "error_rate"),
        tuple(message.genes),
        tuple(message.corrections),
    )


def _options_message(options: Options) -> dict[str, Any] | None:
    if options is DEFAULT_OPTIONS:
        return None
    return msgspec.structs.asdict(options) | {"method": _METHOD_NUMBERS[options.method]}


def _options_of(message: pb.InferenceOptions) -> Options:
    if message.method not in _METHODS:
        raise InvalidArgumentError(f"There is no method number {message.method}.")
    chosen: dict[str, Any] = {field.name: value for field, value in message.ListFields()}
    if chosen:
        chosen["method"] = _METHODS[message.method]
    return options_from(chosen)


def _numbers_message(numbers: Numbers) -> dict[str, float]:
    by_name = dict(numbers)
    for name, number in numbers:
        if by_name[name] != number:
            raise InvalidArgumentError(f"{name!r} is given two numbers.")
    return by_name


def _numbers_of(by_name: Mapping[str, float]) -> list[tuple[str, float]]:
    require_at_most(len(by_name), MOST_FINDINGS, "priors, costs, losses or harms in one request")
    return sorted(by_name.items())


def _visit_message(visit: Visit) -> pb.Visit:
    findings = _findings_message(visit.findings)
    when: dict[str, Any] = {"date": visit.date} if visit.date else {"time": visit.time}
    return pb.Visit(findings=findings, **when)


def _visit_of(message: pb.Visit) -> Visit:
    # With neither a time nor a date, the empty date gives the error.
    when = message.time if message.HasField("time") else message.date
    return Visit(time_from(when), _findings_of(message.findings))


def _visits_of(message: pb.TrackCourseRequest) -> tuple[Visit, ...]:
    with about_patient(message.patient):
        require_at_most(len(message.visits), MOST_VISITS, "visits")
        return tuple(map(_visit_of, message.visits))


def _top_of(message: Any) -> int:
    return int(message.top) if message.HasField("top") else DEFAULT_TOP


def _risk_message(risk: float) -> float | None:
    """Leave the default unset, so that a server which does not know the field can still answer."""
    return None if risk == DEFAULT_RISK else risk


def _kind_of(message: pb.SearchRequest) -> str | None:
    return KINDS.get(message.kind, str(message.kind))  # the request itself refuses an unknown one


class _Carriage(NamedTuple):
    """How one field of a request travels."""

    write: Callable[[Any], Any]  # takes the field's value
    read: Callable[[Any], Any]  # takes the whole message


def _optional(field: str) -> _Carriage:
    return _Carriage(lambda value: value, partial(if_set, field=field))


def _by_name(field: str) -> _Carriage:
    return _Carriage(_numbers_message, lambda message: _numbers_of(getattr(message, field)))


# Any other field goes as it is.
_FIELDS = {
    "findings": _Carriage(_findings_message, lambda message: _findings_of(message.findings)),
    "options": _Carriage(_options_message, lambda message: _options_of(message.options)),
    "top": _Carriage(int, _top_of),
    "risk": _Carriage(_risk_message, partial(if_set, field="risk")),
    "min_gain": _optional("min_gain"),
    "max_questions": _optional("max_questions"),
    **{field: _by_name(field) for field in ("priors", "costs", "losses", "harms")},
    "kind": _Carriage(KIND_NUMBERS.get, _kind_of),
    "visits": _Carriage(partial(map, _visit_message), _visits_of),
    "horizons": _Carriage(tuple, lambda message: tuple(message.horizons)),
}


def request_fields(request: Question[Any]) -> dict[str, Any]:
    """Return the keyword arguments of a request's message."""
    fields = msgspec.structs.asdict(request)
    for name in request.__struct_fields__:
        if name in _FIELDS:
            fields[name] = _FIELDS[name].write(fields[name])
    return fields


def request_of(message: Any, kind: type[Request]) -> Request:
    """Build a request of this kind from its message."""
    values = []
    for name in kind.__struct_fields__:
        value = _FIELDS[name].read(message) if name in _FIELDS else getattr(message, name)
        values.append(value)
    return kind(*values)
