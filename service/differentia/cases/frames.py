"""A pandas or Polars frame, or an Arrow table, as a table of cases."""

from collections.abc import Iterator, Sequence
from typing import Any

import narwhals as nw
import numpy as np
from msgspec.structs import replace

from differentia.cases._cases import id_text
from differentia.cases._columns import Columns
from differentia.cases._grids import SAMPLE_CELLS, is_pandas_index, trimmed
from differentia.cases._reading import Reading
from differentia.cases._totals import MOST_SUMMARY_ROWS, without_totals
from differentia.errors import InvalidArgumentError
from differentia.messages.cases import Case, GroupValue
from differentia.messages.notices import Watcher
from differentia.vocabulary import Lexicon
from differentia_store.network import FloatArray, IntArray
from differentia_store.text.sheets import is_total

_CELLS_AT_ONCE = 400_000
_ROWS_PER_FETCH = 50  # fetching one row by itself costs about as much as reading so many in a run


def is_frame(value: object) -> bool:
    return isinstance(nw.from_native(value, pass_through=True), nw.DataFrame | nw.LazyFrame)


def without_stored_index(native: Any) -> Any:
    """Return the frame without the columns in which Arrow keeps a pandas index, which would pass for findings."""
    try:
        frame = nw.from_native(native)
    except nw.exceptions.DuplicateError as error:
        raise InvalidArgumentError(" ".join(str(error).split())) from None
    stored = list(filter(is_pandas_index, frame.collect_schema().names()))
    return frame.drop(stored).to_native() if stored else native


class Frame:
    """Any library's frame, by columns' places. `index` is pandas', unless that is just 0, 1, 2 and so on."""

    def __init__(self, native: Any) -> None:
        frame = nw.from_native(without_stored_index(native))
        self._frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        schema = self._frame.schema
        self._labels = list(schema)
        self._kinds = list(schema.values())
        self.names: list[str] = trimmed([str(label) for label in self._labels])
        self.is_numeric = [kind.is_numeric() for kind in self._kinds]
        index = nw.maybe_get_index(self._frame)
        is_plain = index is None or (index.name is None and np.array_equal(index, np.arange(len(index))))
        self.index: Any = None if is_plain else index

    def __len__(self) -> int:
        return len(self._frame)

    def like(self, table: Any) -> Any:
        """Return an Arrow table as this kind of frame. The table is used up, so that the results are not held twice."""
        if self._frame.implementation.is_pandas():
            return table.to_pandas(split_blocks=True, self_destruct=True)
        return nw.from_arrow(table, backend=self._frame.implementation).to_native()

    def cells(self, place: int, rows: slice) -> list[Any]:
        """Return part of a column, with None for a gap of any kind."""
        column = self._frame.get_column(self._labels[place])[rows]
        cells = column.to_list()
        if column.null_count():
            gaps = column.is_null().to_list()
            cells = [None if is_gap else cell for cell, is_gap in zip(cells, gaps, strict=True)]
        if self._kinds[place] == nw.Object:  # pandas holds Arrow's lists as NumPy's arrays
            cells = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]
        return trimmed(cells)

    def numbers(self, places: Sequence[int], rows: slice) -> FloatArray:
        """Return part of some numeric columns as (places, rows), with NaN for a gap."""
        part = self._frame[rows, list(places)]
        if any(self._kinds[place] != nw.Float64 for place in places):
            part = part.select(nw.all().cast(nw.Float64))
        if part.implementation.is_pandas_like():
            return np.asarray(part.to_native().to_numpy(float, na_value=np.nan)).T
        return np.asarray(part.to_numpy()).T

    def rows(self, first: int, end: int) -> Iterator[tuple[int, Sequence[Any]]]:
        """Yield some rows' cells, each with its number. `first` counts from 0, and the numbers from 1."""
        step = max(_CELLS_AT_ONCE // max(len(self.names), 1), 1)
        for start in range(first, end, step):
            rows = slice(start, min(start + step, end))
            columns = [self.cells(place, rows) for place in range(len(self.names))]
            yield from enumerate(zip(*columns, strict=True), start + 1)


class FrameCases:
    """A frame's rows as cases. Their ids are its id column, or else its index, or else their numbers."""

    def __init__(self, frame: Frame, lexicon: Lexicon | None, reading: Reading, watcher: Watcher) -> None:
        reading.require_no_dates()
        self.frame = frame
        self.reading = reading
        self._watcher = watcher
        self.columns = Columns(frame.names, _sample(frame, lexicon), "", lexicon, reading, watcher)
        self._ids_are_index = frame.index is not None and "id" not in self.columns.roles
        if lexicon and self._ids_are_index and frame.index.name is None and frame.index.dtype.kind == "i":
            watcher.warn("The ids are the frame's index, and not row numbers from 1. Name the index to confirm that.")

    def __iter__(self) -> Iterator[Case]:
        rows = self.frame.rows(0, len(self.frame))
        if self.reading.has_totals:
            rows = without_totals(rows, self._watcher)
        return (self._case(number, cells) for number, cells in rows)

    def _case(self, number: int, cells: Sequence[Any]) -> Case:
        case = self.columns.case(cells, number, number)
        if self._ids_are_index:
            return replace(case, id=id_text(self.frame.index[number - 1], number))
        return case

    def cases_at(self, rows: IntArray) -> list[Case]:
        """Read some rows, which count from 0 and are in order."""
        if not len(rows):
            return []
        first = rows.item(0)
        end = rows.item(-1) + 1
        runs = [(first, end)]
        if len(rows) * _ROWS_PER_FETCH <= end - first:
            runs = [(row, row + 1) for row in rows.tolist()]
        wanted = set(rows.tolist())
        cases = []
        for run in runs:
            cases += [self._case(number, cells) for number, cells in self.frame.rows(*run) if number - 1 in wanted]
        return cases

    def has_only_plain_columns(self) -> bool:
        """Say whether all the evidence is in columns of one finding each, and no last row is labelled as a total."""
        columns = self.columns
        if columns.unnamed or columns.roles.keys() - {"id", "diagnosis"}:
            return False
        if not self.reading.has_totals:
            return True
        last_rows = slice(max(len(self.frame) - MOST_SUMMARY_ROWS, 0), len(self.frame))
        text_columns = [place for place, is_numeric in enumerate(self.frame.is_numeric) if not is_numeric]
        return not any(is_total(cell) for place in text_columns for cell in self.frame.cells(place, last_rows))

    def ids(self, rows: slice) -> "FrameIds":
        return FrameIds(self.frame, self.columns.roles.get("id"), rows)

    def groups(self, rows: slice) -> list[tuple[GroupValue, ...]]:
        if not self.columns.groups:
            return [()] * (rows.stop - rows.start)
        by_column = [self.frame.cells(place, rows) for place in self.columns.groups]
        return [self.columns.group_of(cells) for cells in zip(*by_column, strict=True)]


class FrameIds:
    """The ids of a run of rows. They are put into words only when asked for, since most callers need just a few."""

    def __init__(self, frame: Frame, id_place: int | None, rows: slice) -> None:
        self._frame = frame
        self._id_place = id_place
        self._rows = rows

    def __getitem__(self, place: int) -> str:
        row = self._rows.start + place
        (text,) = self._texts(slice(row, row + 1))
        return text

    def _texts(self, rows: slice) -> list[str]:
        numbers = range(rows.start + 1, rows.stop + 1)
        if self._id_place is not None:
            return list(map(id_text, self._frame.cells(self._id_place, rows), numbers))
        if self._frame.index is not None:
            return list(map(id_text, self._frame.index[rows].tolist(), numbers))
        return list(map(str, numbers))

    def __arrow_array__(self, type: Any = None) -> Any:
        """Let `pyarrow.array` take them all. Arrow writes whole numbers much faster than Python does."""
        import pyarrow

        rows = self._rows
        if self._id_place is None:
            index = self._frame.index
            labels = np.arange(rows.start + 1, rows.stop + 1) if index is None else np.asarray(index[rows])
            if labels.dtype.kind == "i":
                return pyarrow.array(labels).cast("string")
        return pyarrow.array(self._texts(rows), "string")


def _sample(frame: Frame, lexicon: Lexicon | None) -> list[Sequence[Any]]:
    """Return the first rows. Only text shows how a table is written, so one row of a frame of numbers is enough."""
    if lexicon and all(frame.is_numeric):
        return list(frame.numbers(range(len(frame.names)), slice(1)).T.tolist())
    row_count = min(len(frame), SAMPLE_CELLS // max(len(frame.names), 1) + 1)
    return [cells for _, cells in frame.rows(0, row_count)]
