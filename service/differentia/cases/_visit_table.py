"""A table with a row for each visit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from differentia.cases._cases import id_text
from differentia.cases._cells import is_blank
from differentia.cases._columns import Columns
from differentia.cases._dates import Times, is_placeholder, read_times
from differentia.cases._grids import SUFFIXES, Grid, open_grid
from differentia.cases._header import column_key
from differentia.cases._reading import Reading
from differentia.errors import InvalidArgumentError
from differentia.messages.cases import Case
from differentia.messages.notices import Watcher
from differentia.messages.requests import Findings
from differentia.messages.visits import Time, Visit
from differentia.vocabulary import Lexicon, listed
from differentia_store import limits
from differentia_store.text.files import errors_about, format_suffix

_MOST_VISITS = 5_000_000
_LONGEST_FOLLOW_UP = 70  # years


@dataclass(frozen=True, slots=True)
class Layout:
    """How to read a table of visits. `patient` and `time` are the names of columns."""

    patient: str
    time: str
    date_order: str | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()


class _Row(NamedTuple):
    number: int
    time_cell: Any  # which can be read only with the rest of its column
    case: Case  # its id is the patient's


def read_visits(
    path: Path, layout: Layout, findings: Lexicon | Sequence[str], watcher: Watcher, shared: Findings | None = None
) -> dict[str, list[Visit]]:
    """Return each patient's visits. `findings` are a network's, or the columns to read. `shared` has the settings."""
    skip_unknown = shared is not None and shared.skip_unknown
    with errors_about(path, InvalidArgumentError):
        table = _VisitTable(path, layout, findings, skip_unknown, watcher)
        rows = table.read_rows()
        time_cells = dict.fromkeys(row.time_cell for row in rows)
        times = read_times(time_cells, layout.time, layout.date_order, table.columns.habits)
        patients: dict[str, list[Visit]] = {}
        for row in rows:
            observed = row.case.findings.with_settings_of(shared) if shared else row.case.findings
            patients.setdefault(row.case.id, []).append(Visit(_time_of(row, times), observed))
    _warn_of_long_follow_up(patients, watcher)
    return patients


class _VisitTable:
    """An open table, whose rows are read as cases with the patient for their id."""

    def __init__(
        self, path: Path, layout: Layout, findings: Lexicon | Sequence[str], skip_unknown: bool, watcher: Watcher
    ) -> None:
        lexicon = findings if isinstance(findings, Lexicon) else None
        named = () if isinstance(findings, Lexicon) else findings
        self._grid, positions = _open(path, layout.sheet, [layout.patient, layout.time, *named], watcher)
        self._patient_column, self._time_column, *named_columns = positions
        self._finding_columns = self._other_columns() if lexicon else named_columns

        # The first column stands for the id, which keeps the others from being taken for it.
        names = ["id", *self._findings_in(self._grid.names)]
        sample = [["", *self._findings_in(cells)] for cells in self._grid.sample()]
        reading = Reading(label=None, skip_unknown=skip_unknown, id_column="id", missing=layout.missing)
        self.columns = Columns(names, sample, self._grid.delimiter, lexicon, reading, watcher)

    def _other_columns(self) -> list[int]:
        taken = (self._patient_column, self._time_column)
        names = self._grid.names
        return [column for column, name in enumerate(names) if column not in taken and column_key(name) != "id"]

    def _findings_in(self, cells: Sequence[Any]) -> list[Any]:
        return [cells[column] for column in self._finding_columns]

    def read_rows(self) -> list[_Row]:
        rows: list[_Row] = []
        for number, cells in self._grid.rows:
            if isinstance(cells, Exception):
                raise cells
            rows.append(self._read_row(number, cells))
            limits.require_at_most(len(rows), _MOST_VISITS, "visits")
        if not rows:
            raise InvalidArgumentError("There is no visit below the header.")
        return rows

    def _read_row(self, number: int, cells: Sequence[Any]) -> _Row:
        patient = cells[self._patient_column]
        if is_blank(patient) and not _may_be_initials(patient):
            raise InvalidArgumentError(f"row {number}: The patient is blank. Fill it in on every row.")
        case = self.columns.case([id_text(patient, 0), *self._findings_in(cells)], number, 0)
        if case.error:
            raise InvalidArgumentError(f"Patient {case.id}, {case.error.message}")
        time_cell = cells[self._time_column]
        return _Row(number, "" if is_blank(time_cell) else time_cell, case)


def _may_be_initials(cell: Any) -> bool:
    """Tell a patient called "NK" from the mark for not known. "NA" is always the mark."""
    text = str(cell)
    return len(text) == 2 and text.isalpha() and text != "NA"


def _time_of(row: _Row, times: Times) -> Time:
    when = times[row.time_cell]
    if when is None:
        raise InvalidArgumentError(
            f"Patient {row.case.id}, row {row.number}: The time {str(row.time_cell)[:40]!r} cannot be read. "
            "Use plain numbers throughout, or whole dates in one order."
        )
    if is_placeholder(when):
        raise InvalidArgumentError(
            f"Patient {row.case.id}, row {row.number}: {row.time_cell} looks like a stand-in for no date."
        )
    return when


def _warn_of_long_follow_up(patients: dict[str, list[Visit]], watcher: Watcher) -> None:
    """Name the first patient whose visits span so long that a year is probably wrong."""
    for name, visits in patients.items():
        years = [visit.time.year for visit in visits if isinstance(visit.time, datetime)]
        if years and max(years) - min(years) > _LONGEST_FOLLOW_UP:
            watcher.notice(
                "OUT_OF_RANGE", f"Patient {name} is seen from {min(years)} to {max(years)}. Check the dates."
            )
            return


def _open(path: Path, sheet: str | None, wanted: Sequence[str], watcher: Watcher) -> tuple[Grid, list[int]]:
    """Open the table, and return it with the position of each wanted column."""
    if format_suffix(path) not in SUFFIXES:
        raise InvalidArgumentError(f"A file of visits must end in one of {', '.join(SUFFIXES)}.")
    keys = [column_key(name) for name in wanted]
    if len(set(keys)) < len(keys):
        raise InvalidArgumentError(f"One column is named twice, among {listed(wanted)}.")

    def count_wanted(names: Iterable[Any]) -> int:
        return len(set(keys).intersection(map(column_key, names)))

    grid = open_grid(path, count_wanted, sheet, watcher)
    if grid is None:
        raise InvalidArgumentError(
            f"No row near the top has the columns {listed(wanted)}. Name them with `patient=` and `time=`."
        )
    found = [column_key(name) for name in grid.names]
    for name, key in zip(wanted, keys, strict=True):
        if found.count(key) != 1:
            problem = "occurs twice" if key in found else f"is not among {listed(grid.names)}"
            raise InvalidArgumentError(f"The column {name!r} {problem}.")
    return grid, [found.index(key) for key in keys]
