"""What a repeated key means in a case: its findings all count, and any other loss gets a warning."""

from collections.abc import Iterable
from typing import Any

from differentia.cases._json_text import Pair, Repeating, object_from, overwritten_keys, pairs_of
from differentia.messages.notices import Notice
from differentia.vocabulary import listed

_LISTS_OF_NAMES = ("present", "absent", "genes")
_MAPS_OF_FINDINGS = ("findings", "observations")


def gather_findings(record: Repeating) -> tuple[dict[str, Any], list[str]]:
    """Return the case with its repeated lists and maps of findings joined, and the keys that still lose a value."""
    gathered: dict[str, Any] = {}
    overwritten: list[str] = []
    for key, values in record.values_by_key().items():
        name = key.strip().casefold()
        if name in _LISTS_OF_NAMES and all(isinstance(value, list | str | None) for value in values):
            gathered[key] = _joined_names(values)
        elif name in _MAPS_OF_FINDINGS and all(isinstance(value, dict | None) for value in values):
            pairs = _joined_pairs(values)
            gathered[key] = object_from(pairs)
            overwritten += overwritten_keys([value for _, value in pairs])
        else:
            gathered[key] = values[-1]
            if len(values) > 1:
                overwritten.append(key)
            overwritten += overwritten_keys(values[-1])
    return gathered, overwritten


def _joined_names(values: list[Any]) -> list[Any]:
    names: list[Any] = []
    for value in values:
        if isinstance(value, list):
            names += value
        elif value:
            names.append(value)
    return names


def _joined_pairs(values: list[Any]) -> list[Pair]:
    pairs: list[Pair] = []
    for value in values:
        pairs += pairs_of(value or {})
    return pairs


def overwritten_notice(keys: Iterable[str]) -> Notice:
    names = listed([repr(key[:40]) for key in dict.fromkeys(keys)])
    return Notice("REPEATED_KEY", f"These keys occur twice in one object, and only the last value was read: {names}.")
