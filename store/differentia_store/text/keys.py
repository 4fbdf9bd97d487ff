"""JSON readers keep the last of two values for a key, without a word."""

import json
from collections import Counter

from differentia_store.errors import InvalidArgumentError


def _check_object(pairs: list[tuple[str, object]]) -> None:
    if len(dict(pairs)) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise InvalidArgumentError(f"The key {key[:80]!r} occurs twice in one object.")


def refuse_repeated_keys(text: str | bytes) -> None:
    """Raise InvalidArgumentError if any object in the JSON has a key twice."""
    # The values are not wanted, so `len` stands in for the work of converting numbers.
    json.loads(text, object_pairs_hook=_check_object, parse_int=len, parse_float=len)
