"""A column of visits' times, as numbers or as dates in any one spelling.

One cell can be ambiguous where its column is not: 03/04/2024 beside 25/04/2024 is in April. So the whole column is
read in each way that it could be meant, and the way that fits most cells wins. If two fit them all, the user chooses.
"""

import re
import warnings
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import dateutil.parser
from dateutil.relativedelta import relativedelta

from differentia.cases._cases import id_text
from differentia.cases._cells import Habits
from differentia.errors import InvalidArgumentError
from differentia.messages.visits import Time, time_from
from differentia_store.text.numbers import Marks, number_reader, parse_number

_ORDERS = ("dmy", "mdy", "ymd")
_DIGITS = re.compile(
    r"""
    (?P<first>\d{1,4}) (?P<mark>[-/.])\ ? (?P<second>\d{1,2}) (?P=mark)\ ? (?P<third>\d{1,4}) (?!\d)
    \.? (?P<rest>.*)  # such as a time of day
    """,
    re.VERBOSE,
)
_MONTHS = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])|(0?[1-9]|1[0-2])\.(19|20)\d\d")  # 202403 or 3.2024
_YEAR_LAST = re.compile(r"[0-3]?\d[0-3]\d(19|20)\d\d")  # 25032024, or 5032024 once a zero is lost
_YEAR_FIRST = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")  # 20240325
_SIX_DIGITS = re.compile(r"\d{6}")  # 250324, which may as well be a number
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # for dates that were saved as counts of days
_LEAST_SERIAL = 10_000  # such a count, in 1927
_MOST_SERIAL = 80_000  # in 2119
_FIRST_DAYS = ("18991230", "18991231", "19000101")
_UNLIKE_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))
_LONGEST_DATE = 100  # characters

Times = dict[Any, Time | None]  # by cell


def read_times(cells: Collection[Any], heading: str, order: str | None, habits: Habits) -> Times:
    """Map each distinct cell to its time, or to None if it has none. `order` is the user's, such as "dmy"."""
    texts = {cell: id_text(cell, 0) for cell in cells}
    is_headed_date = "date" in heading.casefold()
    dates = _unpunctuated_dates(texts, order, is_headed_date)
    if dates is not None:
        return dates

    numbers = _numbers(cells, habits)
    serials = {cell: day for cell, day in numbers.items() if isinstance(day, float) and _is_serial(day)}
    if is_headed_date and len(serials) == len(cells):
        return {cell: _SPREADSHEET_EPOCH + timedelta(day) for cell, day in serials.items()}
    number_count = len(numbers) - _unread_count(numbers)
    if number_count > len(cells) / 2:
        return numbers
    return _dates(texts, order)


def _unpunctuated_dates(texts: dict[Any, str], order: str | None, is_headed_date: bool) -> Times | None:
    """Read a column of dates that look like numbers, such as 20240325. Return None for any other column."""

    def all_match(pattern: re.Pattern[str]) -> bool:
        return all(pattern.fullmatch(text) for text in texts.values())

    if all_match(_MONTHS):
        example = next(iter(texts.values()))
        raise InvalidArgumentError(f"Times such as {example} look like months. Write whole dates.")
    if order in (None, "ymd") and all_match(_YEAR_FIRST):
        return _dates_in_order(texts, "ymd")
    if all_match(_YEAR_LAST):
        return _dates({cell: f"{text[:-6]}/{text[-6:-4]}/{text[-4:]}" for cell, text in texts.items()}, order)
    if (order or is_headed_date) and all_match(_SIX_DIGITS):
        return _dates({cell: f"{text[:2]}/{text[2:4]}/{text[4:]}" for cell, text in texts.items()}, order)
    return None


def _numbers(cells: Collection[Any], habits: Habits) -> Times:
    """Read the cells as numbers, with the decimal mark that this column, or else its table, shows."""
    column_marks = Marks.of(cells)
    table_marks = Marks._make(map(max, column_marks, habits.marks))
    settle_marks = number_reader(column_marks, table_marks, habits.delimiter)
    return {cell: _number(settle_marks(cell)) for cell in cells}


def _number(cell: Any) -> Time | None:
    with suppress(InvalidArgumentError):
        if isinstance(cell, str | int | float | Decimal):
            return time_from(parse_number(str(cell)))
    return None


def _is_serial(day: float) -> bool:
    return _LEAST_SERIAL < day < _MOST_SERIAL


def _unread_count(times: Times) -> int:
    return list(times.values()).count(None)


def _dates(texts: dict[Any, str], order: str | None) -> Times:
    """Read dates in the user's order, or else in the one that fits the column best."""
    if order:
        return _dates_in_order(texts, order)
    if not any(map(_has_doubtful_order, texts.values())):
        return _dates_in_order(texts, "ymd")
    readings = [_dates_in_order(texts, candidate) for candidate in _ORDERS]
    best, *others = sorted(readings, key=_unread_count)
    for other in others:
        if _unread_count(other) == 0 and other != best:
            example = next(cell for cell in texts if other[cell] != best[cell])
            raise InvalidArgumentError(f"Dates such as {example} can be read in two ways. Pass `date_order=`.")
    return best


def _has_doubtful_order(text: str) -> bool:
    match = _DIGITS.fullmatch(text)
    return match is not None and not _starts_with_year(match)


def _starts_with_year(match: re.Match[str]) -> bool:
    return len(match["first"]) == 4


def _dates_in_order(texts: dict[Any, str], order: str) -> Times:
    return {cell: _date(text, order) for cell, text in texts.items()}


def _date(text: str, order: str) -> Time | None:
    # dateutil only warns of what it cannot read in full, such as an unknown time zone.
    with suppress(ValueError, OverflowError, Warning), warnings.catch_warnings(action="error"):
        match = _DIGITS.fullmatch(text)
        if match:
            text = _as_iso(match, order)
        with suppress(InvalidArgumentError):
            return time_from(text)
        return _spelt_out_date(text)
    return None


def _as_iso(match: re.Match[str], order: str) -> str:
    """Write a date such as 25/3/24 as 2024-03-25, and keep whatever follows it."""
    if _starts_with_year(match):
        order = "ymd"
    parts = dict(zip(order, match.group("first", "second", "third"), strict=True))
    ordered = f"{parts['y']} {parts['m']} {parts['d']}"
    if len(parts["y"]) > 2:
        day = datetime.strptime(ordered, "%Y %m %d")
    else:
        day = _in_the_past(datetime.strptime(ordered, "%y %m %d"))
    return f"{day:%Y-%m-%d}{match['rest']}"


def _spelt_out_date(text: str) -> Time | None:
    """Read a date such as "25 March 2024", or return None if it lacks a part."""
    # dateutil fills in what is lacking from a default, so then two defaults give two dates.
    day, under_other_default = (
        dateutil.parser.parse(text[:_LONGEST_DATE], default=default) for default in _UNLIKE_DEFAULTS
    )
    if day != under_other_default:
        return None
    has_century = str(day.year) in text
    return time_from(day if has_century else _in_the_past(day))


def _in_the_past(day: datetime) -> datetime:
    """Give a two-digit year the latest century that does not put a visit in the future."""
    centuries = (datetime.now().year - day.year) // 100
    return day + relativedelta(years=100 * centuries)


def is_placeholder(when: Time) -> bool:
    """Is it one of a calendar's ends, with which databases fill in a date that is not known?"""
    if not isinstance(when, datetime):
        return False
    return not 1800 < when.year < 2200 or f"{when:%Y%m%d}" in _FIRST_DAYS
