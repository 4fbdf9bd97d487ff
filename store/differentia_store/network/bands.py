"""Intervals as people and other tools write them, and findings whose states are bands of a number."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from differentia_store.network._values import Variable
from differentia_store.text.numbers import parse_number

_NUMBER = r"[+\-\N{MINUS SIGN}]?(?:inf(?:inity)?|∞|[\d.,]*\d(?:e[+-]?\d+)?)"
_BARE = _NUMBER.replace(".,", ".")
_UNIT = r"(?:[\s_]*((?![eE][\d+-])[^\W\d_].*|[%‰°/].*|10[\^*].*))?"
# "[0, 6)", pyAgrum's "[0;6[" and Weka's "(-inf-6]". Only beside a semicolon can a comma be a decimal mark.
_ENDS = rf"({_BARE})\s*[,-]\s*({_BARE})|({_NUMBER})\s*;\s*({_NUMBER})"
_BRACKETED = re.compile(rf"([\[\](])\s*(?:{_ENDS})\s*([\[\])]){_UNIT}", re.IGNORECASE)
_WEKA_QUOTES = "\\'"
_BOUND = re.compile(rf"(<=?|>=?|≤|≥|below|under|above|over)\s*({_NUMBER}){_UNIT}", re.IGNORECASE)
_SPAN = re.compile(rf"({_NUMBER})\s*(?:\+|(?:[-\N{{EN DASH}}]|to|\.\.)\s*({_NUMBER})){_UNIT}", re.IGNORECASE)
# Where a state must be an identifier: s1_below_5, s2_5_10, s3_10_up, age31_50.
_IDENTIFIER = re.compile(r"(s\d+_|[A-Za-z]*?_?)(?:below_(\d+)|(\d+)_(\d+|up))")

# These bound the work on text that is surely something else.
_LONGEST_INTERVAL = 100  # characters
_MOST_BANDS = 1000


class Band(NamedTuple):
    """An interval. `has_low` and `has_high` say whether it holds its own ends."""

    low: float
    high: float
    has_low: bool = True
    has_high: bool = False

    def __str__(self) -> str:
        opening = "[" if self.has_low and self.low > -math.inf else "("
        closing = "]" if self.has_high and self.high < math.inf else ")"
        low = repr(self.low).removesuffix(".0")
        high = repr(self.high).removesuffix(".0")
        return f"{opening}{low}, {high}{closing}"

    def holds(self, number: float) -> bool:
        if self.low < number < self.high:
            return True
        return (self.has_low and number == self.low) or (self.has_high and number == self.high)

    def share_within(self, other: "Band", widest: float) -> float:
        """Return how much of this band lies within the other: half of 0-10 is within 5-20.

        A band with no end counts as being `widest` wide. A whole number that both just hold counts as 1 wide.
        """
        if self.low == self.high:
            return float(other.holds(self.low))
        low = max(self.low, other.low)
        high = min(self.high, other.high)
        overlap = max(high - low, 0)
        if low == high and low.is_integer() and self.holds(low) and other.holds(low):
            overlap = 1.0
        width = self.high - self.low
        if width == math.inf:
            width = widest
        return min(overlap / width, 1.0)


def parse_end(text: str) -> float | None:
    """Read one end of an interval: a number, or an infinity."""
    if text.lstrip("+-\N{MINUS SIGN}").casefold() in ("inf", "infinity", "∞"):
        return -math.inf if text[0] in "-\N{MINUS SIGN}" else math.inf
    return parse_number(text)


def parse_interval(text: str) -> tuple[Band, str] | None:
    """Read "<0.01", "4-8 mg/L", "65+" or "(2, 5]". Also return the unit."""
    text = text.strip()[:_LONGEST_INTERVAL]
    if match := _BRACKETED.fullmatch(text.strip(_WEKA_QUOTES)):
        opening, *ends, closing, unit = match.groups()
        low, high = filter(None, ends)
        band = _band_from(low, high, has_low=opening == "[", has_high=closing == "]")
    elif match := _BOUND.fullmatch(text):
        comparison, bound, unit = match.groups()
        is_upper_bound = comparison.lower() in ("<", "<=", "≤", "below", "under")
        is_closed = comparison in ("<=", ">=", "≤", "≥")
        low, high = ("-inf", bound) if is_upper_bound else (bound, "inf")
        band = _band_from(low, high, has_low=is_closed, has_high=is_closed)
    elif match := _SPAN.fullmatch(text):
        low, high, unit = match.groups()
        band = _band_from(low, high or "inf", has_low=True, has_high=True)
    else:
        return None
    if band is None:
        return None
    return band, unit or ""


def _band_from(low_text: str, high_text: str, *, has_low: bool, has_high: bool) -> Band | None:
    low = parse_end(low_text)
    high = parse_end(high_text)
    if low is None or high is None:
        return None
    return Band(low, high, has_low, has_high)


def between(edges: Sequence[float]) -> tuple[str, ...]:
    """Write the bands between rising edges: 0, 5 and 9 give "[0, 5)" and "[5, 9]".

    Each band has its lower edge. The last has its upper one too, as has a band of a single number.
    """
    bands = []
    for low, high in pairwise(edges):
        has_high = high in (low, edges[-1])
        bands.append(str(Band(low, high, True, has_high)))
    return tuple(bands)


def _parse_state(state: str) -> tuple[Band, str] | None:
    """Read a state's name as a band. Also return its unit, or an identifier's prefix, which all states must share."""
    number = parse_number(state)
    if number is not None:
        return Band(number, number, True, True), ""
    match = _IDENTIFIER.fullmatch(state)
    if not match:
        return parse_interval(state)
    prefix, below, start, end = match.groups()
    if below:
        band = Band(-math.inf, float(below), True, False)
    else:
        ends = (float(start), math.inf if end == "up" else float(end))
        band = Band(min(ends), max(ends), True, True)
    return band, prefix.rstrip("0123456789_")


@lru_cache(maxsize=4096)
def parse_bands(texts: tuple[str, ...], may_have_gaps: bool = True) -> tuple[Band, ...]:
    """Return a band for each text. Return none unless each is an interval, in one unit, and no two overlap."""
    if len(texts) > _MOST_BANDS:
        return ()
    bands = []
    units = set()
    for text in texts:
        parsed = _parse_state(text)
        if parsed is None:
            return ()
        band, unit = parsed
        if band.low > band.high:
            return ()
        bands.append(band)
        if unit:
            units.add(unit)
    if len(units) > 1:
        return ()
    return _fitted_together(bands, may_have_gaps)


def _fitted_together(bands: list[Band], may_have_gaps: bool) -> tuple[Band, ...]:
    """Settle where neighbours meet, as people mean it. Return none if they overlap, or leave a forbidden gap."""
    rising = sorted(range(len(bands)), key=bands.__getitem__)
    for below, above in pairwise(rising):
        lower, upper = bands[below], bands[above]
        gap = upper.low - lower.high
        both_closed = lower.has_high and upper.has_low
        are_next_integers = gap == 1 and upper.low.is_integer()
        if both_closed and gap == 0 and lower.low == lower.high < upper.high:
            bands[above] = upper._replace(has_low=False)  # beside "0", "0-5" starts just above 0
        elif both_closed and (gap == 0 or are_next_integers):
            bands[below] = lower._replace(high=upper.low, has_high=False)  # "0-17" and "0-18" reach up to "18-64"
        elif gap < 0 or (gap > 0 and not may_have_gaps):
            return ()
    return tuple(bands)


def bands_of(variable: Variable) -> tuple[Band, ...]:
    """Return the bands that the variable declares, or else those that its states' names spell out."""
    if variable.bands:
        return parse_bands(variable.bands)
    states = variable.states
    if not 1 < len(states) <= _MOST_BANDS:
        return ()
    if all(parse_number(state) is not None for state in states):
        return ()
    return parse_bands(states, may_have_gaps=False)
