"""What a patient's record states, before any network says which of it is evidence.

A time is text in ISO 8601 that may stop at the year, the month or the day. Empty text is no time.
"""

import calendar
import math
import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from operator import attrgetter
from typing import NamedTuple, TypeVar

import msgspec

from differentia.errors import InvalidArgumentError
from differentia.messages.answers import CodeCount
from differentia_store.network.bands import Band
from differentia_store.network.knowledge import BACKGROUND_CODES

PRESENT, ABSENT = "present", "absent"
SUPERSEDED = "with a later value"
_TIME = re.compile(r"\d{4}(-\d\d(-\d\d(T\d\d:\d\d.{0,30})?)?)?", re.ASCII)
_DAY_LENGTH = len("2024-03-31")
_LONGEST_ECHO = 40

Dated = TypeVar("Dated")


class Statement(msgspec.Struct, frozen=True):
    """One statement. Any of its `codes` may name a finding, and any of its `states` one of that finding's."""

    codes: tuple[str, ...]
    value: str = ""  # a text form, such as "present" or ">60", for where none of `states` fits
    states: tuple[str, ...] = ()
    units: tuple[str, ...] = ()  # spellings of one unit, best first. With none, a number is in the network's
    time: str = ""
    is_standing: bool = False  # it still holds, however long ago it was written
    quantity: float | Band | None = None  # if the source has a number or a range. `value` then only shows it
    resource: str = ""  # that it came from, such as "Observation/17"

    @property
    def is_a_finding(self) -> bool:
        """Whether it is more than the patient's sex, age or age at onset."""
        return BACKGROUND_CODES.isdisjoint(self.codes)


class Record(msgspec.Struct, frozen=True):
    """All the statements about one patient."""

    entries: tuple[Statement, ...]
    left_out: tuple[tuple[str, int], ...] = ()  # how much is no evidence on any network, by reason
    is_whole: bool = False  # it is all that its file says, so some of it must be used
    diagnoses: tuple[tuple[str, ...], ...] = ()  # the codes of each that labels the case, whether or not it is evidence
    names: tuple[tuple[str, str], ...] = ()  # what it calls its codes, for a fit to name them by
    charted: tuple[Statement, ...] = ()  # the diseases that a clinician has written down, if only as suspected
    until: str = ""  # the day or the moment that it is about. With none, it is about today
    age_today: tuple[Statement, ...] = ()  # where the age among the entries is that at the last findings
    code_counts: tuple[CodeCount, ...] = ()  # for the first code of each entry, with the values that it replaced

    @property
    def latest_date(self) -> str:
        """The date of its latest finding, which may stop at the month or the year, if any has one."""
        times = [statement.time for statement in self.entries if statement.is_a_finding]
        return day_of(max(times, default=""))


class Timespan(NamedTuple):
    """The part of a record that is read. Either end may be empty."""

    since: str = ""
    until: str = ""


def checked_timespan(since: object, until: object) -> Timespan:
    """Take the ends as a caller gives them. A year or a month as `until` stands for its last day."""
    span = Timespan(checked_time(since or "", "`since=`"), last_day(checked_time(until or "", "`until=`")))
    if is_before(span.until, span.since):
        raise InvalidArgumentError(f"`since=` is {span.since}, which is later than `until=`, {span.until}.")
    return span


def with_quantity(statement: Statement, quantity: float | Band, shown: str) -> Statement:
    """Return the statement with a number or a range. One that is no real measurement, such as NaN, stays text."""
    ends = (quantity.low, quantity.high) if isinstance(quantity, Band) else (quantity,)
    is_real = any(map(math.isfinite, ends)) and not any(map(math.isnan, ends))
    return msgspec.structs.replace(statement, value=shown, quantity=quantity if is_real else None)


def checked_time(time: object, what: str = "A time") -> str:
    """Return a date or a text as a time, or refuse it. `what` is its name in the message."""
    if time == "":
        return ""
    text = time.isoformat() if isinstance(time, date) else str(time).strip().upper().replace(" ", "T", 1)
    if not _is_time(text):
        shown = str(time)[:_LONGEST_ECHO]
        raise InvalidArgumentError(f"{what} must be like 2024-03-31 or 2024-03-31T08:00:00Z, not {shown!r}.")
    return text


def _is_time(text: str) -> bool:
    if not _TIME.fullmatch(text):
        return False
    try:
        _instant(first_day(text))
    except (ValueError, OverflowError):
        return False
    return True


def first_day(time: str) -> str:
    """Complete a year or a month to its first day: "2024" gives "2024-01-01"."""
    return time + "0000-01-01"[len(time) :]


def last_day(time: str) -> str:
    """Complete a year or a month to its last day: "2024-02" gives "2024-02-29"."""
    if not time or len(time) >= _DAY_LENGTH:
        return time
    year, _, month = time.partition("-")
    month = month or "12"
    _, day = calendar.monthrange(int(year), int(month))
    return f"{year}-{month}-{day}"


def day_of(time: str) -> str:
    """Return the time without its hours."""
    return time[:_DAY_LENGTH]


def has_hours(time: str) -> bool:
    return len(time) > _DAY_LENGTH


def moment_of(time: str) -> datetime:
    """Read a time that has at least its day. With no zone, it is in UTC."""
    moment = datetime.fromisoformat(time.replace(":60", ":59"))  # a leap second
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _instant(time: str) -> float:
    return moment_of(time).timestamp()


def is_before(one: str, other: str) -> bool:
    """Say whether one time is surely before another.

    A day is neither before nor after its own hours, and what has no time is neither before nor after anything.
    """
    shared_length = min(len(one), len(other))
    if shared_length > _DAY_LENGTH:
        return _instant(one) < _instant(other)
    return one[:shared_length] < other[:shared_length]


def may_be_after(time: str, until: str) -> bool:
    """Say whether some of a time lies after `until`. All of 2024 may be after 1 March, and that day after its noon."""
    last = last_day(time)
    is_the_day_of_a_moment = has_hours(until) and last == day_of(until)
    return is_the_day_of_a_moment or is_before(until, last)


def is_future(time: str) -> bool:
    """Say whether the time is still to come in every time zone."""
    tomorrow = datetime.now(UTC).date() + timedelta(days=1)
    return is_before(tomorrow.isoformat(), time)


def latest(items: Sequence[Dated], time_of: Callable[[Dated], str] = attrgetter("time")) -> Sequence[Dated]:
    """Return those that none is surely later than."""
    if len(items) < 2:
        return items
    times = set(map(time_of, items))
    with_hours = [time for time in times if has_hours(time)]
    # Whatever is before some time is before one of these, so the work is linear.
    last_as_text = max(times)
    last_day = max(times.difference(with_hours), default="")
    last_instant = max(with_hours, key=_instant, default="")
    last_times = {last_as_text, last_day, last_instant}
    unsurpassed = [dated for dated in items if not any(is_before(time_of(dated), last) for last in last_times)]
    # Across time zones, each can be before another.
    return unsurpassed or items
