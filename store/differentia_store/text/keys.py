"""Keys that JSON readers pass over without a word: repeated ones, and those that a type lacks."""

import json
from collections import Counter

from msgspec import inspect

from differentia_store.errors import InvalidArgumentError


def _check_object(pairs: list[tuple[str, object]]) -> None:
    if len(dict(pairs)) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise InvalidArgumentError(f"The key {key[:80]!r} occurs twice in one object.")


def refuse_repeated_keys(text: str | bytes) -> None:
    """Raise InvalidArgumentError if any object in the JSON has a key twice."""
    # The values are not wanted, so `len` stands in for the work of converting numbers.
    json.loads(text, object_pairs_hook=_check_object, parse_int=len, parse_float=len)


def has_unknown_key(decoded: object, kind: object) -> bool:
    """Say if decoded JSON has a key, at any depth, for which a type has no field. Other mismatches do not count."""
    return _has_key_beyond(decoded, inspect.type_info(kind))


def _has_key_beyond(decoded: object, shape: inspect.Type) -> bool:
    match shape, decoded:
        case inspect.StructType(fields=fields) | inspect.DataclassType(fields=fields), dict(members):
            shapes = {field.encode_name: field.type for field in fields}
            return any(key not in shapes or _has_key_beyond(value, shapes[key]) for key, value in members.items())
        case inspect.DictType(value_type=value_shape), dict(members):
            return any(_has_key_beyond(value, value_shape) for value in members.values())
        case inspect.CollectionType(item_type=item_shape), list(items):
            return any(_has_key_beyond(item, item_shape) for item in items)
        case inspect.UnionType(types=alternatives), _:  # the stored ones are of one type, or None
            return any(_has_key_beyond(decoded, alternative) for alternative in alternatives)
        case _:
            return False
