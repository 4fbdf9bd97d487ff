"""How long something has gone on, as notes write it: "3/7", "for two weeks" or "a 5-day history"."""

import re
from typing import NamedTuple

from differentia.vocabulary.notes._verdicts import phrases

_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_COUNTS = {"a": 1, "an": 1} | {word: count for count, word in enumerate(_NUMBER_WORDS, start=1)}
_COUNT = rf"\d+(?:\.\d+)?|(?:{'|'.join(_COUNTS)})\b"
# The words for each unit, by its UCUM code.
_UNITS = {
    "min": r"min(?:ute)?s?",
    "h": r"h(?:(?:ou)?rs?)?",
    "d": r"d(?:ays?)?",
    "wk": r"w(?:(?:ee)?ks?)?",
    "mo": r"mo(?:nth)?s?|mths?",
    "a": r"y(?:(?:ea)?rs?)?",
}
TIME_UNIT = f"(?:{'|'.join(_UNITS.values())})"
_PER_LARGER_UNIT = {"h": 24, "d": 7, "wk": 52, "mo": 12}  # 3/7 is three days
_FRACTIONS = {code: f"|/{count}" for code, count in _PER_LARGER_UNIT.items()}
_UNIT = "|".join(f"(?P<{code}>{words}{_FRACTIONS.get(code, '')})" for code, words in _UNITS.items())
_LENGTH = re.compile(
    rf"(?<![\d./])(?:\b|(?<=x))(?P<low>{_COUNT})(?: ?(?:-|to|or) ?(?P<high>{_COUNT}))?"
    rf"(?:(?<=\d)|[ -])[ -]?(?:{_UNIT})\b(?!/)"
)
# A length of time is a duration only in these settings, and not in "2 days ago" or "3 hours a day".
_BEFORE = re.compile(
    r"(?:@[ :,(-]*|\bx ?|"
    + phrases("for, over, lasting, duration")
    + r"[ :]+(?:(?:the|last|past|about|around|approx\w*|of) +|~)*)$"
)
_AFTER = re.compile(r"'? +(?:history|hx|h/o|of\b|duration)|'? +@")
_AFTER_NO_DURATION = phrases(r"""
    a (?:day|week|month|night), per, each, every, old, pregnant, after, before, later, prior, and a half,
    last (?:month|year), \d+ days?
""")
_NO_DURATION = re.compile(f" +{_AFTER_NO_DURATION}")
_AGO = re.compile(r" +ago\b")
_ONSET = re.compile(phrases(r"since, start\w+, began, onset, developed"))
_RECENT = re.compile(
    phrases(r"""
        since (?:yesterday|last|this|the|\w+day), (?:few|several|couple of) (?:hours|days|weeks),
        this (?:morning|week), today, currently, (?:started|began) (?:yesterday|last)
    """)
)
_SETTING = 40  # characters before a length, in which its setting is looked for


class Duration(NamedTuple):
    start: int
    end: int
    low: float
    high: float  # which is more only in a range, such as "3-4 days"
    unit: str


def durations_in(text: str) -> list[Duration]:
    """Return the durations in `plain` text whose names are hidden."""
    durations = []
    for length in _LENGTH.finditer(text):
        if _is_a_duration(text, length):
            low = _number(length["low"])
            high = _number(length["high"]) if length["high"] else low
            unit = next(code for code in _UNITS if length[code])
            durations.append(Duration(length.start(), length.end(), low, high, unit))
    return durations


def _is_a_duration(text: str, length: re.Match[str]) -> bool:
    if length[0] == "24/7" or _NO_DURATION.match(text, length.end()):
        return False
    if _AGO.match(text, length.end()):
        return bool(_ONSET.search(text))
    before = _BEFORE.search(text, max(length.start() - _SETTING, 0), length.start())
    if before and length["low"] in ("a", "an") and before[0].startswith("@"):
        return False  # "vomiting a day", after some number
    return bool(before or _AFTER.match(text, length.end()))


def _number(text: str) -> float:
    return float(_COUNTS.get(text) or text)


def is_recent(text: str) -> bool:
    """Say whether the words date something as going on now, for less than years."""
    return bool(_RECENT.search(text)) or any(duration.unit != "a" for duration in durations_in(text))
