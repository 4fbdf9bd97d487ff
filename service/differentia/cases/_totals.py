"""Telling the sums and means below a table from its rows.

Only the last few rows can be such. One is, if its only word is "Total" or the like, or if its numbers are the sums of
those above it.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from differentia.cases._cells import is_blank
from differentia.messages.notices import Watcher
from differentia_store.text.numbers import parse_number
from differentia_store.text.sheets import is_total

MOST_SUMMARY_ROWS = 8
_SUMMED_COLUMNS = 8  # enough to know a row of sums by, and cheap in a table of any width
_SEARCHED_CELLS = 50_000
_FEWEST_ROWS = 5  # above a sum that has no label, so that it is no coincidence
_ROUNDING = 1e-4  # a spreadsheet saves a sum as it is shown
_LONGEST_LABEL = 40

Row = TypeVar("Row", bound=tuple[int, Any])  # its number, and its cells or why they could not be read


def without_totals(rows: Iterator[Row], watcher: Watcher) -> Iterator[Row]:
    above = _RowsAbove()
    held_back: deque[Row] = deque()
    for row in rows:
        held_back.append(row)
        if len(held_back) > MOST_SUMMARY_ROWS:
            oldest = held_back.popleft()
            yield oldest
            above.add(oldest[1])
    for row in held_back:
        number, cells = row
        if not isinstance(cells, Exception) and above.is_summary(cells):
            label = str(_filled(cells)[0])[:_LONGEST_LABEL]
            text = f"Row {number} ({label!r}) is left out, as a total of those above."
            watcher.notice("IGNORED_ROW", f"{text} If it is a patient, move it to the top.")
        else:
            above.add(cells)
            yield row


class _RowsAbove:
    """What is known of the rows so far."""

    def __init__(self) -> None:
        self._count = 0
        self._sums: dict[int, float] = {}  # by column
        self._largest: dict[int, float] = {}
        self._total_like_states: set[str] = set()  # such as a gastrectomy that is total

    def add(self, cells: Sequence[Any] | Exception) -> None:
        if isinstance(cells, Exception):
            return
        self._count += 1
        if self._count <= _FEWEST_ROWS:
            self._choose_columns(cells)
        for column in self._sums:
            number = _number(cells[column])
            if number:
                self._sums[column] += number
                self._largest[column] = max(self._largest.get(column, 0), abs(number))
        if self._count * len(cells) <= _SEARCHED_CELLS:
            self._total_like_states.update(filter(is_total, cells))

    def _choose_columns(self, cells: Sequence[Any]) -> None:
        for column, cell in enumerate(cells):
            if len(self._sums) == _SUMMED_COLUMNS:
                return
            if _number(cell) is not None:
                self._sums.setdefault(column, 0.0)

    def is_summary(self, cells: Sequence[Any]) -> bool:
        words = [cell for cell in _filled(cells) if _number(cell) is None and not is_blank(cell)]
        if not self._count or len(words) > 1:
            return False
        if words and is_total(words[0]):
            return words[0] not in self._total_like_states
        return self._count >= _FEWEST_ROWS and self._are_sums(cells)

    def _are_sums(self, cells: Sequence[Any]) -> bool:
        """Every number must be its column's sum. A column of zeros proves nothing, so one must also be its largest."""
        has_new_largest = False
        for column, total in self._sums.items():
            number = _number(cells[column])
            if number is None:
                continue
            if not math.isclose(number, total, rel_tol=_ROUNDING):
                return False
            if abs(number) > self._largest.get(column, 0):
                has_new_largest = True
        return has_new_largest


def _filled(cells: Sequence[Any]) -> list[Any]:
    return [cell for cell in cells if cell not in ("", None)]


def _number(cell: Any) -> float | None:
    if isinstance(cell, str):
        return parse_number(cell.removesuffix("%"))
    return float(cell) if isinstance(cell, int | float) and math.isfinite(cell) else None
