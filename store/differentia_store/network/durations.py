"""Lengths of time such as "3 days", which say how long a recorded value counts."""

import re
from typing import NamedTuple

from differentia_store.errors import InvalidNetworkError
from differentia_store.text.numbers import parse_number

DAYS_IN = {"hours": 1 / 24, "days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
_LONGEST_YEARS = 200
# "m" is missing, since it could be minutes or months.
_SPELLINGS = {
    "hours": ("h", "hr", "hrs", "hour", "hours"),
    "days": ("d", "day", "days"),
    "weeks": ("w", "wk", "wks", "week", "weeks"),
    "months": ("mo", "mos", "mth", "mths", "month", "months"),
    "years": ("y", "yr", "yrs", "year", "years"),
}
_UNIT_OF_SPELLING = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings}
_DURATION = re.compile(r"(?P<number>\d+(?:[.,]\d\d?)?)[\s-]*(?P<unit>[a-z]+)\.?")


class Duration(NamedTuple):
    number: float
    unit: str  # one of DAYS_IN

    def __str__(self) -> str:
        unit = self.unit.removesuffix("s") if self.number == 1 else self.unit
        return f"{self.number:.12g} {unit}"


def parse_duration(text: str) -> Duration:
    """Read "3 days", "72 h" or "1.5 Years"."""
    parts = _DURATION.fullmatch(text.strip().casefold())
    if parts is None or parts["unit"] not in _UNIT_OF_SPELLING:
        raise InvalidNetworkError(f"{text[:40]!r} is not a number of hours, days, weeks, months or years, like 3 days.")
    number = parse_number(parts["number"]) or 0.0
    unit = _UNIT_OF_SPELLING[parts["unit"]]
    if not 0 < number * DAYS_IN[unit] <= _LONGEST_YEARS * DAYS_IN["years"]:
        raise InvalidNetworkError(f"{text[:40]!r} must be above 0, and at most {_LONGEST_YEARS} years.")
    return Duration(number, unit)
