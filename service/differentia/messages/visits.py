"""A patient's visits, and what tracking makes of them."""

import numbers
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, date, datetime
from itertools import pairwise
from typing import Any, TypeAlias

import msgspec
from msgspec.structs import force_setattr

from differentia.errors import InvalidArgumentError
from differentia.messages.answers import Answer
from differentia.messages.requests import Findings, Question
from differentia_store.limits import require_at_most
from differentia_store.network import DAYS_IN
from differentia_store.text.files import errors_about

MOST_VISITS = 100_000
_MOST_HORIZONS = 1000
_LONGEST_HORIZON = 1e9
_LATEST_TIME = 1e15
_SECONDS_PER_DAY = 86_400
DEFAULT_HORIZONS = (1.0,)

Time: TypeAlias = float | datetime  # with no zone, or else turned into UTC


class TrackedVisit(Answer, frozen=True):
    """Each stage's probability: `filtered` given the visits so far, and `smoothed` given them all.

    Where dates were given, `time` counts from the first visit.
    """

    time: float
    filtered: dict[str, float]
    smoothed: dict[str, float]
    date: str | None = None


class Forecast(Answer, frozen=True):
    """Each stage's probability, `horizon` after the last visit: a time, or for a matrix a number of visits."""

    horizon: float
    stages: dict[str, float]


class Track(Answer, frozen=True, kw_only=True):
    """The visits in order, and the likeliest `path` of stages. `log_likelihood` is that of the findings."""

    revision: str
    visits: tuple[TrackedVisit, ...]
    path: tuple[str, ...]
    path_probability: float
    log_likelihood: float | None = None
    forecasts: tuple[Forecast, ...]
    time_unit: str
    warnings: tuple[str, ...]
    warning_codes: tuple[str, ...] = ()


class Visit(msgspec.Struct, frozen=True):
    time: Time
    findings: Findings

    @property
    def date(self) -> str | None:
        return time_text(self.time) if isinstance(self.time, datetime) else None


class TrackRequest(Question[Track], frozen=True):
    visits: tuple[Visit, ...]
    horizons: tuple[float, ...] = DEFAULT_HORIZONS
    patient: str = ""

    def __post_init__(self) -> None:
        force_setattr(self, "horizons", self.horizons or DEFAULT_HORIZONS)
        check_horizons(self.horizons)
        with about_patient(self.patient):
            require_at_most(len(self.visits), MOST_VISITS, "visits")
            if not self.visits:
                raise InvalidArgumentError("There is no visit to track.")


def check_horizons(horizons: Sequence[object]) -> None:
    require_at_most(len(horizons), _MOST_HORIZONS, "horizons")
    for horizon in horizons:
        if not (isinstance(horizon, numbers.Real) and 0 < float(horizon) <= _LONGEST_HORIZON):
            raise InvalidArgumentError(f"A horizon must be above 0 and at most 10^9, not {horizon!r}.")


def about_patient(patient: str) -> AbstractContextManager[None]:
    return errors_about(f"Patient {patient[:80]}", InvalidArgumentError) if patient else nullcontext()


def time_from(value: object) -> Time:
    """Take a number, a date, or a date in ISO 8601."""
    try:
        if isinstance(value, str | date):
            moment = datetime.fromisoformat(value if isinstance(value, str) else value.isoformat())
            return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        if isinstance(value, numbers.Real) and not isinstance(value, bool) and abs(float(value)) <= _LATEST_TIME:
            return float(value)
    except (ValueError, OverflowError):
        pass
    raise InvalidArgumentError(
        f"A visit's time must be a number within 10^15, or a date such as 2024-03-31, not {str(value)[:40]!r}."
    )


def time_text(time: Time) -> str:
    return time.isoformat().removesuffix("T00:00:00") if isinstance(time, datetime) else f"{time:.15g}"


def in_order(times: Sequence[Any], unit: str) -> tuple[list[int], list[float]]:
    """Return the visits' positions from first to last, and their times as numbers. Dates count from the first."""
    if len({isinstance(time, datetime) for time in times}) > 1:
        raise InvalidArgumentError("Some times are dates, and some numbers. Use one kind.")
    order = sorted(range(len(times)), key=times.__getitem__)
    ordered = [times[place] for place in order]
    for time, following in pairwise(ordered):
        if time == following:
            raise InvalidArgumentError(f"There are two visits at {time_text(time)}. Merge them, or correct one.")
    first = ordered[0]
    if isinstance(first, datetime):
        seconds_per_unit = _SECONDS_PER_DAY * DAYS_IN[unit]
        return order, [(time - first).total_seconds() / seconds_per_unit for time in ordered]
    return order, ordered
