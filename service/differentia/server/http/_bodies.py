"""Request bodies. One is the keywords of a Python function, among which a JSON case may stand."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from types import GenericAlias, NoneType, UnionType
from typing import Annotated, Any, Literal, Protocol, Union, get_args, get_origin, get_type_hints

import msgspec

from differentia.cases import case_from, is_record, object_from, overwritten_keys, pairs_of, parse_json
from differentia.errors import InvalidArgumentError
from differentia.messages.patient import only_patient
from differentia.messages.requests import Checkpoint, OptionArguments

Query = Sequence[tuple[str, str]]
_Field = tuple[Any, ...]  # a name, a type and perhaps a default, as `msgspec.defstruct` takes them

_NUMBER_SCHEMA = {"type": "number"}
_VALUE_SCHEMA = {
    "description": "A state, a number, null for unknown, one of several states, a range, or likelihoods.",
    "anyOf": [
        {"type": ["string", "number", "boolean", "null"]},
        {"type": "array", "items": {"type": ["string", "number", "boolean"]}, "minItems": 1},
        {
            "type": "object",
            "properties": {"above": _NUMBER_SCHEMA, "below": _NUMBER_SCHEMA},
            "additionalProperties": False,
        },
        {
            "type": "object",
            "properties": {"likelihood": {"type": "object", "additionalProperties": _NUMBER_SCHEMA}},
            "required": ["likelihood"],
        },
    ],
}
FindingValues = dict[str, Annotated[Any, msgspec.Meta(extra_json_schema=_VALUE_SCHEMA)]]
_CaseJson = dict[str, Any] | list[dict[str, Any]]  # never a path, which would be one on the server

# The keys of a body that go to the decoder of cases.
_FINDING_KEYS = ("present", "absent", "findings", "observations", "genes")
# The keywords whose values are cases, which go to it too.
_CASE_HOLDERS = ("case", "cases", "visits")
# These are ignored, so that a saved case, or a note as it was read, can be sent as it is.
_IGNORED_KEYS = ("id", "diagnosis", "complaint", "mentions", "revision", "warnings", "warning_codes")
# The keywords whose types in JSON do not follow from Python's.
_JSON_TYPES = {
    "network": str,
    "observations": FindingValues,
    "genes": list[str] | dict[str, float | str],
    "case": _CaseJson,
    "since": str,
    "until": str,
}
# Never findings, since proxies log the query.
IN_QUERY = {"network": str, "since": str, "top": int, "skip_unknown": bool, "until": str}
_OPTIONS = {**get_type_hints(OptionArguments), "method": Literal["auto", "exact", "sample"]}


class Body(Protocol):
    type: Any  # for the OpenAPI document
    in_query: list[str]
    takes_records: bool

    def timeout_in(self, text: str) -> float | None:
        """Return the `timeout` alone, which is quick, so that it can limit the reading of the rest."""

    def read(self, text: str, query: Query, checkpoint: Checkpoint) -> dict[str, Any]:
        """Return the operation's other keyword arguments."""


class _Timed(msgspec.Struct):
    timeout: float | None = None


class KeywordBody:
    """A body whose keys are derived from a Python function's signature."""

    def __init__(self, name: str, function: Callable[..., Any], **in_place_of_findings: Any) -> None:
        fields: list[_Field] = list(in_place_of_findings.items())
        for parameter in inspect.signature(function).parameters.values():
            is_replaced = in_place_of_findings and parameter.name in (*_FINDING_KEYS, "case")
            if not is_replaced:
                fields += _fields_for(parameter)
        self._takes_findings = any(field[0] == "observations" for field in fields)
        if self._takes_findings:
            fields.append(("findings", FindingValues | None, None))
            fields += [(key, Any, None) for key in _IGNORED_KEYS]

        self.type: Any = msgspec.defstruct(f"{name}Request", fields, kw_only=True, forbid_unknown_fields=True)
        self._keys: tuple[str, ...] = self.type.__struct_fields__
        self.in_query = [key for key in IN_QUERY if key in self._keys]
        self.takes_records = "since" in self.in_query

    def timeout_in(self, text: str) -> float | None:
        try:
            return msgspec.json.decode(text, type=_Timed).timeout
        except (msgspec.DecodeError, RecursionError):  # `read` says what is wrong
            return None

    def read(self, text: str, query: Query, checkpoint: Checkpoint) -> dict[str, Any]:
        with _refusing_other_json():
            body = parsed_body(text, dict[str, Any], checkpoint)
            if self.takes_records and is_record(body):
                body = self._with_record_inside(body)
            self._refuse_repeated_keywords(body)
            keywords = {key: value for key, value in body.items() if value is not None or key not in self._keys}
            _add_query(keywords, query, self.in_query)
            self._refuse_unknown_keys(keywords)
            arguments = msgspec.structs.asdict(msgspec.convert(keywords, self.type))

        arguments.pop("timeout", None)
        for key in _CASE_HOLDERS:
            if key in keywords:
                arguments[key] = keywords[key]  # the converted copy has lost the values of repeated keys
        if self._takes_findings:
            for key in (*_FINDING_KEYS, *_IGNORED_KEYS):
                del arguments[key]
            arguments.update(_findings_in(body))
        if "method" in arguments:
            arguments["options"] = {option: arguments.pop(option) for option in _OPTIONS}
        return arguments

    def _with_record_inside(self, body: dict[str, Any]) -> dict[str, Any]:
        """Split a body that is a whole record, with keywords among its own keys, into keywords and a case."""
        keywords = []
        record = []
        for key, value in pairs_of(body):
            is_observations_method = key == "method" and isinstance(value, dict)  # FHIR has a `method` too
            if key in self._keys and key not in _IGNORED_KEYS and not is_observations_method:
                keywords.append((key, value))
            else:
                record.append((key, value))
        holder = "case" if "case" in self._keys else "cases"
        keywords = [(key, value) for key, value in keywords if key != holder]
        case = object_from(record)
        return object_from([*keywords, (holder, case if holder == "case" else [case])])

    def _refuse_repeated_keywords(self, body: dict[str, Any]) -> None:
        """What a repeated key means inside a case is for the decoder to say. Anywhere else it is an error."""
        outside_cases = []
        for key, value in pairs_of(body):
            if key in _CASE_HOLDERS:
                outside_cases.append((key, None))
            elif key not in _FINDING_KEYS:
                outside_cases.append((key, value))
        repeated = overwritten_keys(object_from(outside_cases))
        if repeated:
            raise InvalidArgumentError(f"The key {repeated[0][:80]!r} occurs twice in one object.")

    def _refuse_unknown_keys(self, keywords: dict[str, Any]) -> None:
        for key in keywords:
            if key not in self._keys:
                (nearest,) = get_close_matches(key[:80].casefold(), self._keys, n=1, cutoff=0)
                raise InvalidArgumentError(f"There is no key {key[:80]!r}. The nearest is {nearest!r}.")


class FileBody:
    """A body that is what a file of one case holds. Its keywords are all in the query."""

    def __init__(self) -> None:
        self.type: Any = _CaseJson
        self.in_query = ["network", "since", "until"]
        self.takes_records = True

    def timeout_in(self, text: str) -> None:
        return None

    def read(self, text: str, query: Query, checkpoint: Checkpoint) -> dict[str, Any]:
        with _refusing_other_json():
            arguments = {"case": parsed_body(text, _CaseJson, checkpoint)}
            _add_query(arguments, query, self.in_query)
        return arguments


def _fields_for(parameter: inspect.Parameter) -> list[_Field]:
    if parameter.kind is parameter.VAR_KEYWORD:
        return [(option, _json_type(hint) | None, None) for option, hint in _OPTIONS.items()]
    name = parameter.name
    json_type: Any = _JSON_TYPES.get(name) or _json_type(parameter.annotation)
    if parameter.default is parameter.empty and name != "network":
        return [(name, json_type)]
    if parameter.default in (None, (), parameter.empty):
        return [(name, json_type | None, None)]
    return [(name, json_type, parameter.default)]


def _json_type(hint: Any) -> Any:
    """Return the type that a Python parameter has in JSON, leaving None aside."""
    origin = get_origin(hint)
    members = get_args(hint)
    if origin in (Union, UnionType):
        return _json_type(next(member for member in members if member is not NoneType))
    if origin is Iterable:
        return GenericAlias(list, _json_type(members[0]))
    if origin is Mapping:
        return GenericAlias(dict, members)
    return hint


@contextmanager
def _refusing_other_json() -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidArgumentError(f"The body must be a JSON object, as /openapi.json describes: {error}.") from None


def parsed_body(text: str, expected: Any, checkpoint: Checkpoint) -> Any:
    """Return JSON's plain values, if they fit the expected type."""
    with _refusing_other_json():
        value = parse_json(text, checkpoint)
        checkpoint()
        msgspec.convert(value, expected)  # only as a check, since its copy would lose the values of repeated keys
    return value


def _add_query(keywords: dict[str, Any], query: Query, allowed: list[str]) -> None:
    for key, text in query:
        if key not in allowed:
            raise InvalidArgumentError(f"The query takes only {', '.join(allowed)}, and not {key[:80]!r}.")
        if key in keywords:
            raise InvalidArgumentError(f"{key!r} is given twice. Give it once, in the query or in the body.")
        keywords[key] = msgspec.convert(text, IN_QUERY[key], strict=False)


def _findings_in(body: dict[str, Any]) -> dict[str, Any]:
    """Decode the case that stands among a body's keywords, and return its findings as Python's keywords."""
    record = object_from([(key, value) for key, value in pairs_of(body) if key in _FINDING_KEYS])
    case = only_patient([case_from(record, 1)]).case
    findings = case.findings
    return {
        "present": findings.present,
        "absent": findings.absent,
        "observations": findings.observations,
        "genes": findings.genes,
        "notices": case.notices,
    }
