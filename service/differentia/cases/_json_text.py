"""JSON text as Python's values, without losing the values of a key that occurs twice.

JSON lets an object repeat a key, and parsers keep only the last value. In a case that would drop findings. So an
object that repeats a key, and every object around it, is read as a `Repeating`, which still has all of its pairs.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from differentia.messages.requests import Checkpoint, never_stop

Pair = tuple[str, Any]


class Repeating(dict[str, Any]):
    """An object that repeats a key, in itself or further down. As a dict, it has the last value of each key."""

    def __init__(self, pairs: list[Pair]) -> None:
        super().__init__(pairs)
        self.pairs = pairs

    def values_by_key(self) -> dict[str, list[Any]]:
        values: dict[str, list[Any]] = {}
        for key, value in self.pairs:
            values.setdefault(key, []).append(value)
        return values

    def repeated_keys(self) -> list[str]:
        return [key for key, values in self.values_by_key().items() if len(values) > 1]


def parse_json(text: str, checkpoint: Checkpoint = never_stop) -> Any:
    """Return the value of a JSON text, or raise `msgspec.DecodeError`."""
    value = msgspec.json.decode(text)
    if not _may_repeat_a_key(text, value):
        return value

    def next_object(pairs: list[Pair]) -> dict[str, Any]:
        checkpoint()
        return object_from(pairs)

    return json.loads(text, object_pairs_hook=next_object)  # several times slower, but it shows every pair


def _may_repeat_a_key(text: str, value: Any) -> bool:
    """Tell by counting colons: every pair has one, so a pair that was dropped leaves the value a colon short."""
    colons = text.count(":")
    if type(value) is dict:
        findings = value.get("findings")
        known_pairs = len(value) + len(findings) if type(findings) is dict else len(value)
        if colons == known_pairs:  # as in most cases, which are thus spared the encoding below
            return False
    if "\\u003a" in text or "\\u003A" in text:  # an escaped colon could make up for a missing one
        return True
    return msgspec.json.encode(value).count(b":") != colons


def object_from(pairs: list[Pair]) -> dict[str, Any]:
    """Return a plain dict, unless a key is repeated in the pairs or below them."""
    plain = dict(pairs)
    if len(plain) < len(pairs) or any(map(_holds_repeats, plain.values())):
        return Repeating(pairs)
    return plain


def _holds_repeats(value: object) -> bool:
    if isinstance(value, list):
        return any(map(_holds_repeats, value))
    return isinstance(value, Repeating)


def pairs_of(mapping: Mapping[str, Any]) -> Iterable[Pair]:
    """Return an object's keys and values, with those of a repeated key each time that it occurs."""
    return mapping.pairs if isinstance(mapping, Repeating) else mapping.items()


def overwritten_keys(value: object) -> list[str]:
    """Return the keys, at any depth, that lose a value when objects are read as dicts."""
    keys: list[str] = []
    unvisited = [value]
    while unvisited:
        member = unvisited.pop()
        if isinstance(member, list):
            unvisited += member
        elif isinstance(member, Repeating):
            keys += member.repeated_keys()
            unvisited += member.values()
    return keys
