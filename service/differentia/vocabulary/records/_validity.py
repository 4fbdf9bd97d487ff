"""Whether a recorded value still counts.

A fever that is valid for 3 days counts on 4 March if it was seen on 1 March or later. The time runs back from the
record's `until`, or else from today. A value with no date cannot be shown to be that recent, and so does not count.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

from differentia.messages.records import first_day, has_hours, is_before, moment_of
from differentia_store.network.durations import DAYS_IN, Duration

_MONTHS_IN = {"months": 1, "years": 12}
_SECONDS_IN_A_DAY = 24 * 60 * 60


def present_time(limits: Iterable[Duration]) -> str:
    """Return today, or the end of this minute if some limit is in hours."""
    now = datetime.now().astimezone()
    if any(limit.unit == "hours" for limit in limits):
        return (now + timedelta(minutes=1)).isoformat(timespec="minutes")
    return now.date().isoformat()


def is_valid(recorded: str, valid_for: Duration, until: str) -> bool:
    """Say whether what was recorded at that time counts at `until`."""
    if not recorded:
        return False
    if has_hours(recorded) and not has_hours(until):  # the day starts at the patient's own midnight
        until = datetime.combine(moment_of(until), time.min, moment_of(recorded).tzinfo).isoformat()
    return not is_before(first_day(recorded), _earliest_valid(valid_for, until))


def _earliest_valid(valid_for: Duration, until: str) -> str:
    earliest = datetime.min
    with suppress(OverflowError, ValueError):  # it is before the year 1
        earliest = moment_of(until) - _by_the_calendar(valid_for)
    is_a_whole_day = earliest.time() == time.min and not has_hours(until)
    return date.isoformat(earliest) if is_a_whole_day else earliest.isoformat()


def _by_the_calendar(duration: Duration) -> relativedelta:
    """Count whole months as the calendar does, so that a year before 4 March is 4 March."""
    if duration.unit not in _MONTHS_IN:
        return relativedelta(seconds=round(duration.number * DAYS_IN[duration.unit] * _SECONDS_IN_A_DAY))
    months, fraction = divmod(duration.number * _MONTHS_IN[duration.unit], 1)
    return relativedelta(months=int(months), days=round(fraction * DAYS_IN["months"]))
