"""Requests as protobuf messages, and back. A field has the same name in both, and its name says how it is carried."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import msgspec

from differentia.errors import InvalidArgumentError
from differentia.messages.records import Record, Statement, checked_time
from differentia.messages.requests import (
    DEFAULT_OPTIONS,
    DEFAULT_TOP,
    MOST_FINDINGS,
    Findings,
    Method,
    Numbers,
    Options,
    Question,
    Value,
    options_from,
)
from differentia.messages.visits import MOST_VISITS, Visit, about_patient, time_from
from differentia.v1 import diagnosis_pb2 as pb
from differentia_store.limits import require_at_most
from differentia_store.network import BINARY_STATES

Request = TypeVar("Request", bound=Question[Any])

_METHODS = {pb.METHOD_UNSPECIFIED: Method.AUTO, pb.METHOD_EXACT: Method.EXACT, pb.METHOD_SAMPLE: Method.SAMPLE}
_METHOD_NUMBERS = {method: number for number, method in _METHODS.items()}
KINDS = {pb.KIND_UNSPECIFIED: None, pb.KIND_FINDING: "finding", pb.KIND_DISEASE: "disease"}
KIND_NUMBERS = {kind: number for number, kind in KINDS.items()}


def _text(state: str | float) -> str:
    return BINARY_STATES[state] if isinstance(state, bool) else str(state)


def _observation_message(name: str, value: Value) -> pb.Observation:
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


def _record_message(record: Record) -> dict[str, Any]:
    entries = [msgspec.structs.asdict(statement) for statement in record.entries]
    for entry in entries:
        del entry["quantity"]  # it travels as the text in `value`, which has all its digits
    return {"entries": entries, "left_out": dict(record.left_out), "is_whole": record.is_whole}


def _findings_message(findings: Findings) -> dict[str, Any]:
    observations = [_observation_message(*pair) for pair in findings.observations]
    record = findings.record and _record_message(findings.record)
    return msgspec.structs.asdict(findings) | {"observations": observations, "record": record}


_VALUES: dict[str, Callable[[Any], Value]] = {
    "unknown": lambda _: None,
    "one_of": lambda message: tuple(message.states),
    "likelihood": lambda message: {"likelihood": dict(message.weights)},
    "range": lambda message: {field.name: number for field, number in message.ListFields()},
}


def _if_set(message: Any, field: str) -> Any:
    return getattr(message, field) if message.HasField(field) else None


def _observation_of(message: pb.Observation) -> tuple[str, Value]:
    if (field := message.WhichOneof("value")) is None:
        raise InvalidArgumentError(f"The observation {message.variable[:80]!r} has no state or number.")
    value = getattr(message, field)
    return message.variable, _VALUES[field](value) if field in _VALUES else value


def _record_of(message: pb.Record) -> Record:
    entries = (
        Statement(
            tuple(each.codes),
            each.value,
            tuple(each.states),
            tuple(each.units),
            checked_time(each.time),
            each.is_standing,
        )
        for each in message.entries
    )
    return Record(tuple(entries), tuple(sorted(message.left_out.items())), message.is_whole)


def _findings_of(message: pb.Findings) -> Findings:
    lists = message.present, message.absent, message.observations, message.record.entries, message.genes
    require_at_most(sum(map(len, lists)), MOST_FINDINGS, "findings in one request")  # before any is read
    return Findings(
        tuple(message.present),
        tuple(message.absent),
        tuple(map(_observation_of, message.observations)),
        message.skip_unknown,
        _record_of(message.record) if message.HasField("record") else None,
        _if_set(message, "error_rate"),
        tuple(message.genes),
    )


def _options_message(options: Options) -> dict[str, Any] | None:
    fields = msgspec.structs.asdict(options) | {"method": _METHOD_NUMBERS[options.method]}
    return None if options is DEFAULT_OPTIONS else fields


def _options_of(message: pb.InferenceOptions) -> Options:
    given: dict[str, Any] = {field.name: value for field, value in message.ListFields()}
    if message.method not in _METHODS:
        raise InvalidArgumentError(f"There is no method number {message.method}.")
    return options_from(given and given | {"method": _METHODS[message.method]})


def _numbers_message(numbers: Numbers) -> dict[str, float]:
    by_name = dict(numbers)
    if repeated := [name for name, number in numbers if by_name[name] != number]:
        raise InvalidArgumentError(f"{repeated[0]!r} is given two numbers.")
    return by_name


def _numbers_of(by_name: Mapping[str, float]) -> list[tuple[str, float]]:
    require_at_most(len(by_name), MOST_FINDINGS, "priors or costs in one request")
    return sorted(by_name.items())


def _visit_message(visit: Visit) -> pb.Visit:
    when: dict[str, Any] = {"date": visit.date} if visit.date else {"time": visit.time}
    return pb.Visit(findings=_findings_message(visit.findings), **when)


def _visits_of(message: pb.TrackCourseRequest) -> tuple[Visit, ...]:
    with about_patient(message.patient):  # with neither time nor date, the empty date gives the message
        require_at_most(len(message.visits), MOST_VISITS, "visits")
        return tuple(
            Visit(time_from(each.time if each.HasField("time") else each.date), _findings_of(each.findings))
            for each in message.visits
        )


# How a field's value is written, and how it is read from the whole message. Any other goes as it is.
_FIELDS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "findings": (_findings_message, lambda message: _findings_of(message.findings)),
    "options": (_options_message, lambda message: _options_of(message.options)),
    "top": (int, lambda message: message.top if message.HasField("top") else DEFAULT_TOP),
    **{name: (lambda value: value, partial(_if_set, field=name)) for name in ("risk", "min_gain", "max_questions")},
    "priors": (_numbers_message, lambda message: _numbers_of(message.priors)),
    "costs": (_numbers_message, lambda message: _numbers_of(message.costs)),
    "kind": (KIND_NUMBERS.get, lambda message: KINDS.get(message.kind, str(message.kind))),
    "visits": (partial(map, _visit_message), _visits_of),
    "horizons": (tuple, lambda message: tuple(message.horizons)),
}


def request_fields(request: Question[Any]) -> dict[str, Any]:
    values = msgspec.structs.asdict(request).items()
    return {name: _FIELDS[name][0](value) if name in _FIELDS else value for name, value in values}


def request_of(message: Any, kind: type[Request]) -> Request:
    return kind(
        *[_FIELDS[name][1](message) if name in _FIELDS else getattr(message, name) for name in kind.__struct_fields__]
    )
