"""Which fields of a request a server knows. Protobuf skips any other in silence, and the answer is then wrong.

Fields and enum values are numbered in the order in which they were added, so one number for each type says what a
server knows: "Findings=4" is the first four fields of `Findings`. A server sends these numbers with every answer, in
the header `KNOWN_FIELDS`. They come from the protos, so a new field needs no work here.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, TypeAlias

from google.protobuf import descriptor_pool

KNOWN_FIELDS = "differentia-known-fields"
_PACKAGE = "differentia.v1."

KnownFields: TypeAlias = Mapping[str, int]  # the highest number, by the name of a message or an enum


@cache
def known_fields_header(method: str) -> tuple[str, str]:
    """Return the header that says what this release knows of an RPC's request. `method` is SERVICE/RPC."""
    pool: Any = descriptor_pool.Default()
    request_type = pool.FindMethodByName(method.replace("/", ".")).input_type
    known: dict[str, int] = {}
    _add_type(request_type, known)
    return KNOWN_FIELDS, ",".join(f"{name}={number}" for name, number in known.items())


def _add_type(message_type: Any, known: dict[str, int]) -> None:
    """Add a message's highest number, and those of all the types that it can hold."""
    if _name_of(message_type) in known:
        return
    known[_name_of(message_type)] = max(message_type.fields_by_number, default=0)
    for field in message_type.fields:
        value_field = _value_field(field)
        if value_field.message_type:
            _add_type(value_field.message_type, known)
        elif value_field.enum_type:
            known[_name_of(value_field.enum_type)] = max(value_field.enum_type.values_by_number)


def known_fields_in(headers: Iterable[tuple[str, Any]]) -> KnownFields | None:
    """Return what an answer's headers say that its server knows, or None if they do not say."""
    text = dict(headers).get(KNOWN_FIELDS)
    if text is None:
        return None
    known = {}
    for entry in text.split(","):
        name, _, number = entry.partition("=")
        known[name] = int(number)
    return known


def unknown_fields(message: Any, known: KnownFields) -> set[str]:
    """Name the fields and enum values that a message uses, at any depth, and that are not among those known."""
    unknown = set()
    highest = known.get(_name_of(message.DESCRIPTOR), 0)
    for field, content in message.ListFields():
        value_field = _value_field(field)
        if field.number > highest:
            unknown.add(field.name)
        elif value_field.message_type:
            for value in _values(field, content):
                unknown |= unknown_fields(value, known)
        elif enum_type := value_field.enum_type:
            for number in _values(field, content):
                if number > known.get(_name_of(enum_type), 0):
                    unknown.add(enum_type.values_by_number[number].name)
    return unknown


def _name_of(message_or_enum: Any) -> str:
    return str(message_or_enum.full_name).removeprefix(_PACKAGE)


def _is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _value_field(field: Any) -> Any:
    """Return the field that gives the type of a field's values, which is the field itself unless it is a map."""
    return field.message_type.fields_by_name["value"] if _is_map(field) else field


def _values(field: Any, content: Any) -> Any:
    if _is_map(field):
        return content.values()
    return content if field.is_repeated else [content]
