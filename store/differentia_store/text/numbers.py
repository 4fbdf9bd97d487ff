"""Numbers as people type them."""

import re
import unicodedata
from array import array
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple, Self

from differentia_store.errors import InvalidArgumentError

# Its groups are the digits, the exponent and the percent sign.
_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+))(?:[eE]([+-]?\d{1,4}))?\s*(%?)", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_BOUNDS = "<>≤≥= "
# A cell such as "1,250" or ">1.250 mg". The first group is the mark.
_DOUBTFUL = re.compile(rf"[{_BOUNDS}]*[+-]?[1-9]\d{{0,2}}([.,])\d{{3}}(\s*[^\d\s.,eE].*|\s+\D.*)?")
# Its groups are the number and the unit.
_WITH_UNIT = re.compile(
    r"([+\-\N{MINUS SIGN}]?[\d.,]*\d(?:[eE][+-]?\d+)?)(?:\s*(?=[^\W\d_]|[%‰°]|/(?![\d/]*$))|\s+(?=10[\^*]|\())(.{1,40})"
)
# Such as 1,250,000.5. Its groups are the separator, a further group of thousands, and the decimals.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.'\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")


def parse_probability(text: str, what: str) -> float:
    """Read 0.8, 0,8, 8e-1 or 80%. Below 1 a comma cannot be a thousands separator."""
    match = _NUMBER.fullmatch(text)
    if not match:
        problem = f"{text[:40]!r} is not a number" if text else "is blank"
        raise InvalidArgumentError(f"The {what} {problem}.")
    digits, exponent_text, percent = match.groups()
    exponent = int(exponent_text or 0)
    if percent:
        exponent -= 2  # shifting the exponent rounds once, so 0.7% is the same float as 0.007
    value = float(f"{digits.replace(',', '.')}e{exponent}")
    if not 0 <= value <= 1:
        hint = f" Write {text}% if it is a percentage." if 1 < value <= 100 and not percent else ""
        raise InvalidArgumentError(f"The {what} {text[:40]} is not between 0 and 1.{hint}")
    return value


def _ungrouped(text: str) -> str:
    """Drop thousands separators, where they cannot be a decimal mark."""
    match = _GROUPED.fullmatch(text)
    if not match:
        return text
    separator, further_thousands, decimals = match.groups()
    if separator in ".," and not further_thousands and not decimals:
        return text
    return text.replace(separator, "")


def parse_number(text: str) -> float | None:
    """Read 7.5, 7,5, 1e3 or 1,250.5. Return None for anything else, and for 1,250, which is ambiguous."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    match = _NUMBER.fullmatch(_ungrouped(text))
    if not match:
        return None
    digits, exponent, percent = match.groups()
    if percent or _THOUSANDS.fullmatch(digits):
        return None
    return float(f"{digits.replace(',', '.')}e{exponent or 0}")


def in_single_precision(number: float) -> float:
    """Return the number as a float32 column holds it."""
    return array("f", [number])[0]


def as_printed(number: float) -> float:
    """Undo the widening of a float32: 37.8 arrives from such a column as 37.79999923706055, below a band's edge.

    Frames' rows have lost their columns' types, so this goes by the value. Any other number stays as it is.
    """
    printed = float(f"{number:.6g}")  # the digits that every float32 keeps
    return printed if in_single_precision(printed) == number else number


def split_unit(text: str) -> tuple[str, str]:
    """Split "9 mg/L" after its number. The unit is empty if there is none, or no number."""
    if parse_number(text) is not None:
        return text, ""
    match = _WITH_UNIT.fullmatch(text.strip())
    if not match:
        return text, ""
    return match[1], match[2]


class Marks(NamedTuple):
    """How some cells write numbers. A mark is in doubt if exactly three digits follow it, as in 1,250."""

    commas: int  # that can only be decimal
    points: int
    doubtful_commas: int
    doubtful_points: int
    has_hundreds: bool  # such as 380, beside which 2.235 looks grouped

    @classmethod
    def of(cls, cells: Iterable[object]) -> Self:
        """Count the marks in the distinct numbers that the cells hold as text."""
        texts = set()
        for cell in cells:
            if isinstance(cell, str):
                number_text, _ = split_unit(cell.lstrip(_BOUNDS))
                texts.add(number_text)
        doubtful = {text for text in texts if _THOUSANDS.fullmatch(text.replace(".", ","))}
        sure = [_ungrouped(text) for text in texts - doubtful if parse_number(text) is not None]
        return cls(
            commas=_count_with(",", sure),
            points=_count_with(".", sure),
            doubtful_commas=_count_with(",", doubtful),
            doubtful_points=_count_with(".", doubtful),
            has_hundreds=any(len(text) == 3 and text.isdigit() for text in texts),
        )


def _count_with(mark: str, texts: Iterable[str]) -> int:
    return sum(1 for text in texts if mark in text)


def number_reader(column: Marks, table: Marks, delimiter: str) -> Callable[[Any], Any]:
    """Return a function that rewrites or refuses a column's numbers like 1,250, and passes any other cell through.

    One column never decides for another alone.
    """
    decimal_marks = set()
    if _commas_are_decimal(column, table, delimiter):
        decimal_marks.add(",")
    points_look_grouped = column.has_hundreds and not column.points
    if not table.commas and not points_look_grouped:
        decimal_marks.add(".")
    return partial(_settle_mark, decimal_marks)


def _commas_are_decimal(column: Marks, table: Marks, delimiter: str) -> bool:
    if table.points or table.doubtful_points:
        return False
    if column.has_hundreds and column.doubtful_commas >= column.commas:
        return False
    return column.commas > 0 or (table.commas > 0 and delimiter in (";", "\t", "|"))


def _settle_mark(decimal_marks: set[str], cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    match = _DOUBTFUL.fullmatch(cell)
    if not match:
        return cell
    if match[1] not in decimal_marks:
        raise InvalidArgumentError(
            f"The mark in {cell} could stand for thousands or decimals. Remove it, or add a 0 after the digits."
        )
    return cell.replace(",", ".", 1)


def unit_key(unit: str) -> str:
    """Return a unit as it is compared. Letter case matters, as in mU and MU, except for the litre."""
    key = unicodedata.normalize("NFKC", unit)
    key = key.replace(" ", "").removeprefix("°")
    return key.replace("L", "l").replace("\N{GREEK SMALL LETTER MU}", "u")
