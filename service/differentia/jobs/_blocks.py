"""A frame's rows in blocks, read by column. Each distinct value is read once, by the rules for any table."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from differentia.cases import Columns, Reading, frame_case, frame_columns
from differentia.cases.frames import Frame
from differentia.diagnosis import Arrays, Diagnoser, log_densities_of_many, normalised
from differentia.errors import InvalidArgumentError
from differentia.messages.cases import Case
from differentia.messages.notices import Watcher
from differentia.messages.requests import Findings
from differentia_store.network import FloatArray, IntArray
from differentia_store.text.numbers import parse_number
from differentia_store.text.sheets import is_total

_CELLS_AT_ONCE = 4_000_000
_LAST_ROWS = 8  # among which totals can be
_UNKNOWN, _ODD = -1, -2  # in place of a row of logs


class Block(NamedTuple):
    rows: slice
    chances: FloatArray  # (rows, diseases)
    log_evidence: FloatArray  # (rows,) NaN for an odd row, which has a fault, a warning or a red flag
    cases: IntArray  # for each value that was seen, its row in the block
    places: IntArray  # and its row of logs


def _distinct(values: np.ndarray) -> tuple[np.ndarray, IntArray]:
    encoded = pyarrow.array(values).dictionary_encode()
    return encoded.dictionary.to_numpy(), encoded.indices.to_numpy()


@dataclass
class Blocks:
    frame: Frame
    columns: Columns
    diagnoser: Diagnoser
    arrays: Arrays
    missing: list[float]

    def __post_init__(self) -> None:
        self._readers, self._known = dict(self.columns.findings), dict[tuple[int, type, Any], int]()
        self.triggered: dict[int, int] = {}  # the rows of logs that are present noisy-ORs, with their variables

    def cases(self, rows: IntArray) -> list[Case]:
        """Read some rows one by one."""
        wanted, span = set((rows + 1).tolist()), (rows.min(initial=0), rows.max(initial=-1) + 1)
        runs = [span] if len(rows) * 50 > span[1] - span[0] else [(row, row + 1) for row in rows.tolist()]
        return [
            frame_case(self.frame, self.columns, *row)
            for run in runs
            for row in self.frame.rows(*run)
            if row[0] in wanted
        ]

    def _place(self, column: int, cell: Any) -> int:
        if not isinstance(cell, str | int | float):
            return _UNKNOWN if cell is None else _ODD
        if (key := (column, type(cell), cell)) not in self._known:
            self._known[key] = self._read(column, cell)
        return self._known[key]

    def _read(self, column: int, cell: Any) -> int:
        read, prepared = self._readers[column], self.arrays.prepared
        try:
            findings = Findings(observations=((read.name, read(cell)),)).read_as(self.diagnoser.shared.findings)
            evidence = prepared.lexicon.evidence(findings)
        except InvalidArgumentError:
            return _ODD
        if not evidence.states:
            return _UNKNOWN
        ((variable, state),) = evidence.stated.items()
        is_flag = variable in prepared.red_flags and state != 1 - prepared.model.triggered_state[variable]
        if evidence.warnings or evidence.numbers or is_flag or not prepared.is_finding[variable]:
            return _ODD
        place = self.arrays.place(evidence, variable)
        self.triggered |= {place: variable} if state == prepared.model.triggered_state[variable] else {}
        return place

    def __iter__(self) -> Iterator[Block]:
        prepared, frame = self.arrays.prepared, self.frame
        of_column = {
            at: prepared.gaussians.get(prepared.lexicon.variable(read.name)) for at, read in self._readers.items()
        }
        numeric = [at for at, gaussian in of_column.items() if frame.is_numeric[at] and not gaussian]
        measured = {at: gaussian for at, gaussian in of_column.items() if frame.is_numeric[at] and gaussian}
        step = max(_CELLS_AT_ONCE // max(len(of_column), 4 * len(prepared.diseases)), 1)
        for rows in (slice(start, min(start + step, len(frame))) for start in range(0, len(frame), step)):
            count, parts = rows.stop - rows.start, [self._numeric(numeric, rows)] if numeric else []
            for at in (each for each in of_column if not frame.is_numeric[each]):
                parts.append((np.arange(count), np.array([self._place(at, cell) for cell in frame.cells(at, rows)])))
            cases, places = parts[0] if len(parts) == 1 else np.concatenate([np.empty((2, 0), int), *parts], axis=1)
            odd = cases[places == _ODD]
            if places.min(initial=0) < 0:
                cases, places = cases[places >= 0], places[places >= 0]
            logs = self.arrays.log_joints(count, cases, places)
            for at, values in zip(measured, frame.numbers([*measured], rows) if measured else (), strict=True):
                is_known = ~(np.isnan(values) | np.isin(values, self.missing))
                densities = log_densities_of_many(measured[at], values[is_known])
                logs[is_known] += densities[:, prepared.disease_states] if measured[at].parents else densities
            logs[odd] = np.nan
            yield Block(rows, *normalised(logs), cases, places)

    def _numeric(self, columns: list[int], rows: slice) -> tuple[IntArray, IntArray]:
        numbers = self.frame.numbers(columns, rows)
        column, cases = np.divmod(np.flatnonzero(numbers == numbers), numbers.shape[1])
        values, codes = _distinct(numbers[column, cases])
        pairs, of_cell = _distinct(column * len(values) + codes)
        places = [self._place(columns[pair // len(values)], values.item(pair % len(values))) for pair in pairs.tolist()]
        return cases, np.array(places, np.int64)[of_cell]


def blocks_of(frame: Frame, diagnoser: Diagnoser, reading: Reading, watcher: Watcher) -> Blocks | None:
    """Return None if the network, or the frame's layout, needs each case read as a whole."""
    lexicon = diagnoser.prepared.lexicon
    if diagnoser.arrays is None or lexicon.gates:
        return None
    columns = frame_columns(frame, lexicon, reading, watcher)
    variables = {lexicon.variable(read.name) for _, read in columns.findings}
    last = slice(max(len(frame) - _LAST_ROWS, 0), len(frame))
    labels = [
        cell for at, is_numeric in enumerate(frame.is_numeric) if not is_numeric for cell in frame.cells(at, last)
    ]
    if columns.roles.keys() - {"id", "diagnosis", "group"} or columns.unnamed or len(variables) < len(columns.findings):
        return None
    if reading.has_totals and any(map(is_total, labels)):
        return None
    missing = [number for mark in reading.missing if (number := parse_number(mark)) is not None]
    return Blocks(frame, columns, diagnoser, diagnoser.arrays, missing)
