"""What a patient's record states, before any network says which of it is evidence."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from operator import attrgetter
from typing import TypeVar

import msgspec

from differentia.errors import InvalidArgumentError

PRESENT, ABSENT = "present", "absent"
SUPERSEDED = "with a later value"
_TIME = re.compile(r"\d{4}(-\d\d(-\d\d(T\d\d:\d\d.{0,30})?)?)?", re.ASCII)
_DAY = len("2024-03-31")

Dated = TypeVar("Dated")


class Statement(msgspec.Struct, frozen=True):
    """One statement. Any of its `codes` may name a finding, and any of its `states` one of that finding's."""

    codes: tuple[str, ...]
    value: str = ""  # a text form, such as "present" or ">60", for where none of `states` fits
    states: tuple[str, ...] = ()
    units: tuple[str, ...] = ()  # spellings of one unit, best first. With none, a number is in the network's
    time: str = ""
    is_standing: bool = False  # it still holds, however long ago it was written


class Record(msgspec.Struct, frozen=True):
    entries: tuple[Statement, ...]
    left_out: tuple[tuple[str, int], ...] = ()  # how much is no evidence on any network, by reason
    is_whole: bool = False  # it is all that its file says, so some of it must be used


def checked_time(given: object, what: str = "A time") -> str:
    """Take a date, or text in ISO 8601 that may stop at the year or the month. Empty text is no time, and stays so."""
    if given == "":
        return ""
    text = given.isoformat() if isinstance(given, date) else str(given).strip().upper().replace(" ", "T", 1)
    with suppress(ValueError, OverflowError):
        if _TIME.fullmatch(text):
            _instant(first_day(text))
            return text
    raise InvalidArgumentError(f"{what} must be like 2024-03-31 or 2024-03-31T08:00:00Z, not {str(given)[:40]!r}.")


def first_day(time: str) -> str:
    return time + "0000-01-01"[len(time) :]


def _instant(time: str) -> float:
    moment = datetime.fromisoformat(time.replace(":60", ":59"))  # a leap second
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def is_before(one: str, other: str) -> bool:
    """Is it surely so? A day is neither before nor after its own hours, and no date is before or after any."""
    shared = min(len(one), len(other))
    return _instant(one) < _instant(other) if shared > _DAY else one[:shared] < other[:shared]


def latest(items: Sequence[Dated], time_of: Callable[[Dated], str] = attrgetter("time")) -> Sequence[Dated]:
    """Return those that none is surely later than."""
    if len(items) < 2:
        return items
    times = {*map(time_of, items)}
    timed = [each for each in times if len(each) > _DAY]
    last = {max(times), max(times.difference(timed), default=""), max(timed, key=_instant, default="")}
    return [each for each in items if not any(is_before(time_of(each), other) for other in last)] or items
