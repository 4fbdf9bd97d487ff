"""Reading a frame's rows by column. Each distinct value of a column is read once, by the rules for any table."""

from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow

from differentia.cases.frames import FrameCases
from differentia.diagnosis import Clue, ClueColumns, Diagnoser, clue_of
from differentia.errors import InvalidArgumentError
from differentia.messages.requests import Findings
from differentia_store.network import FloatArray, IntArray

_CELLS_PER_CHUNK = 4_000_000
_ARRAYS_PER_DISEASE = 4  # about how many numbers are held at once for each row and disease
_MOST_REMEMBERED = 100_000  # cells, from one chunk to the next
_MOST_LIKELIHOODS = 5_000_000  # clues times diseases in a chunk, or 40 MB; a row with a further clue is read whole

# In place of a clue.
_NoClue = Literal[-1, -2]
_GAP: _NoClue = -1
_IRREGULAR: _NoClue = -2


class _Cells(NamedTuple):
    rows: IntArray
    clues: IntArray  # each one's number in the chunk, or _GAP or _IRREGULAR


def can_read_by_column(table: FrameCases, diagnoser: Diagnoser) -> bool:
    """Say whether each cell can be read without the rest of its row. A follow-up cannot, since it needs its gate."""
    lexicon = diagnoser.prepared.lexicon
    if diagnoser.table is None or lexicon.gates or not table.has_only_plain_columns():
        return False
    readers = table.columns.findings.values()
    distinct_findings = {lexicon.variable(reader.name) for reader in readers}
    return len(distinct_findings) == len(readers)


class ClueReader:
    def __init__(self, table: FrameCases, diagnoser: Diagnoser) -> None:
        self._table = table
        self._frame = table.frame
        self._prepared = diagnoser.prepared
        self._shared = diagnoser.shared.findings
        self._clue_in = lru_cache(_MOST_REMEMBERED, typed=True)(self._read_cell)
        self._numbers: dict[Clue, int] = {}  # of this chunk's clues

        self._text_columns = []
        self._coded_columns = []  # of numbers that stand for states, or fall into bands
        self._measured_findings = {}  # by column
        for column, reader in table.columns.findings.items():
            finding = self._prepared.lexicon.variable(reader.name)
            if not self._frame.is_numeric[column]:
                self._text_columns.append(column)
            elif finding in self._prepared.gaussians:
                self._measured_findings[column] = finding
            else:
                self._coded_columns.append(column)

    def chunks(self) -> list[slice]:
        """Cut the frame's rows, so that memory does not grow with their number."""
        width = max(len(self._table.columns.findings), _ARRAYS_PER_DISEASE * len(self._prepared.diseases))
        step = max(_CELLS_PER_CHUNK // width, 1)
        row_count = len(self._frame)
        return [slice(start, min(start + step, row_count)) for start in range(0, row_count, step)]

    def read(self, rows: slice) -> ClueColumns:
        self._numbers = {}
        parts = [self._coded_cells(rows)]
        for column in self._text_columns:
            parts.append(self._text_cells(column, rows))
        cells = parts[0] if len(parts) == 1 else _Cells(*np.concatenate(parts, axis=1))

        irregular_rows = cells.rows[cells.clues == _IRREGULAR]
        is_clue = cells.clues >= 0
        if not is_clue.all():
            cells = _Cells(cells.rows[is_clue], cells.clues[is_clue])
        row_count = rows.stop - rows.start
        return ClueColumns(row_count, list(self._numbers), *cells, self._measurements(rows), irregular_rows)

    def _coded_cells(self, rows: slice) -> _Cells:
        """Read all the coded columns at once, since a wide frame has thousands."""
        if not self._coded_columns:
            return _Cells(np.empty(0, np.int64), np.empty(0, np.int64))
        numbers = self._frame.numbers(self._coded_columns, rows)
        cell_columns, cell_rows = np.divmod(np.flatnonzero(~np.isnan(numbers)), numbers.shape[1])
        values, cell_values = _distinct(numbers[cell_columns, cell_rows])
        pairs, cell_pairs = _distinct(cell_columns * len(values) + cell_values)  # of a column and a value
        clues = []
        for pair in pairs.tolist():
            place, value = divmod(pair, len(values))
            clues.append(self._clue_number(self._coded_columns[place], values.item(value)))
        return _Cells(cell_rows, np.array(clues, np.int64)[cell_pairs])

    def _text_cells(self, column: int, rows: slice) -> _Cells:
        @lru_cache(maxsize=None, typed=True)
        def clue_number(cell: str | float | None) -> int:
            return self._clue_number(column, cell)

        cells = self._frame.cells(column, rows)
        clues = [clue_number(cell) if isinstance(cell, str | int | float | None) else _IRREGULAR for cell in cells]
        return _Cells(np.arange(len(clues)), np.array(clues, np.int64))

    def _measurements(self, rows: slice) -> dict[int, FloatArray]:
        if not self._measured_findings:
            return {}
        numbers = self._frame.numbers(list(self._measured_findings), rows)
        values = np.where(np.isin(numbers, self._table.reading.missing_numbers), np.nan, numbers)
        return dict(zip(self._measured_findings.values(), values, strict=True))

    def _clue_number(self, column: int, cell: Any) -> int:
        clue = self._clue_in(column, cell)
        if not isinstance(clue, Clue):
            return clue
        has_room = len(self._numbers) * len(self._prepared.diseases) < _MOST_LIKELIHOODS
        if has_room:
            return self._numbers.setdefault(clue, len(self._numbers))
        return self._numbers.get(clue, _IRREGULAR)

    def _read_cell(self, column: int, cell: Any) -> Clue | _NoClue:
        reader = self._table.columns.findings[column]
        try:
            value = reader(cell)
            if value is None:
                return _GAP
            findings = Findings(observations=((reader.name, value),)).with_settings_of(self._shared)
            evidence = self._prepared.lexicon.evidence(findings)
        except InvalidArgumentError:  # reading the whole case will meet it again, and report it
            return _IRREGULAR
        if not evidence.states and not evidence.warnings:
            return _GAP
        return clue_of(self._prepared, findings, evidence) or _IRREGULAR


def _distinct(values: np.ndarray) -> tuple[np.ndarray, IntArray]:
    """Return the distinct values, and which each one is. Arrow hashes them, where NumPy would sort."""
    encoded = pyarrow.array(values).dictionary_encode()
    return encoded.dictionary.to_numpy(), encoded.indices.to_numpy()
