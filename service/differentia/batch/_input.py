"""Streaming cases from JSON, CSV, TSV, Parquet and Excel."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from differentia._cases import Case, case_error, id_text
from differentia.batch._columns import Columns, header_score
from differentia.batch._json_input import JSON_LINES, document_cases, line_cases
from differentia.diagnosis._lexicon import Lexicon
from differentia.errors import InvalidArgumentError
from differentia_store.formats import _sheets
from differentia_store.formats._files import errors_about, format_suffix, open_bytes

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET_CELLS = 200_000
_NO_HEADER = "No row near the top is a header that names findings, or has a `present` column."

Rows = Iterator[tuple[int, Sequence[Any] | InvalidArgumentError]]


@dataclass(frozen=True, slots=True)
class Reading:
    """How to read a file of cases."""

    label: str = "diagnosis"
    skip_unknown: bool = False
    sheet: str | None = None


@dataclass(frozen=True, slots=True)
class CaseFile:
    cases: Iterator[Case]
    expected: int  # about how many, for a progress bar
    skipped_columns: Sequence[str] = ()


def open_cases(path: Path, lexicon: Lexicon, reading: Reading) -> CaseFile:
    """Check the header now. The cases are read as they are asked for."""
    suffix = format_suffix(path)
    with errors_about(path, InvalidArgumentError):
        if suffix == ".json" or path.is_dir():
            return CaseFile(*document_cases(path, reading.label.casefold()))
        if suffix in JSON_LINES:
            return CaseFile(_naming(path, line_cases(path, reading.label.casefold())), _count_lines(path))
        score = partial(header_score, lexicon=lexicon)
        if suffix in _sheets.SUFFIXES:
            header = _sheets.find_header(path, score)
            if header is None:
                raise InvalidArgumentError(_NO_HEADER)
            table: tuple[Sequence[str], Rows, int] = (
                header.names,
                _sheets.read_rows(path, header),
                _count_lines(path) - header.row,
            )
        elif suffix == ".parquet":
            table = _parquet(path)
        elif suffix in _WORKBOOKS:
            table = _workbook(path, score, reading.sheet)
        else:
            known = ", ".join((*JSON_LINES, ".json", *_sheets.SUFFIXES, ".parquet", *_WORKBOOKS))
            raise InvalidArgumentError(f"A file of cases must end in one of {known}.")
        names, rows, expected = table
        columns = Columns(names, lexicon, reading.label, reading.skip_unknown)
    cases = (
        Case(str(number), error=case_error(cells)) if isinstance(cells, Exception) else columns.case(cells, row, number)
        for number, (row, cells) in enumerate(rows, start=1)
    )
    return CaseFile(_naming(path, cases), expected, columns.skipped)


def _naming(path: Path, cases: Iterator[Case]) -> Iterator[Case]:
    with errors_about(path, InvalidArgumentError):
        yield from cases


def _count_lines(path: Path) -> int:
    with open_bytes(path) as stream:
        return sum(block.count(b"\n") for block in iter(partial(stream.read, 2**20), b""))


def _trimmed(cells: Sequence[Any]) -> list[Any]:
    return [cell.strip() if isinstance(cell, str) else cell for cell in cells]


def _parquet(path: Path) -> tuple[Sequence[str], Rows, int]:
    import pyarrow.parquet

    def rows() -> Rows:
        size, row = min(max(_PARQUET_CELLS // max(len(names), 1), 1), 2048), 0
        try:
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(size, [group], names, use_threads=False):
                    for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                        row += 1
                        yield row, _trimmed(cells)
        except pyarrow.ArrowException as error:
            raise InvalidArgumentError(f"The Parquet is damaged after row {row}: {error}") from None

    path.stat()
    try:
        file = pyarrow.parquet.ParquetFile(path, buffer_size=2**20)
    except pyarrow.ArrowException as error:
        raise InvalidArgumentError(f"This is not a Parquet file: {error}") from None
    names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    return _trimmed(names), rows(), file.metadata.num_rows


def _workbook(path: Path, score: Callable[[Sequence[str]], int], sheet: str | None) -> tuple[Sequence[str], Rows, int]:
    from python_calamine import CalamineError, CalamineWorkbook

    path.stat()
    found = {}
    try:
        book = CalamineWorkbook.from_path(path)
        if sheet is not None and sheet not in book.sheet_names:
            raise InvalidArgumentError(f"There is no sheet {sheet!r}. The sheets are {', '.join(book.sheet_names)}.")
        for name in book.sheet_names if sheet is None else [sheet]:
            cells = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            top = (
                _sheets.Header(tuple(id_text(cell, 0).strip() if cell != "" else "" for cell in row), number, "")
                for number, row in enumerate(cells, 1)
            )
            if header := _sheets.best_header(islice(top, _sheets.LINES_ABOVE_HEADER), score):
                found[name] = header, cells
    except CalamineError as error:
        raise InvalidArgumentError(f"The workbook cannot be read: {error}.") from None
    if len(found) != 1:
        raise InvalidArgumentError(
            f"The sheets {', '.join(found)} all look like cases. Choose one with --sheet." if found else _NO_HEADER
        )
    ((header, cells),) = found.values()
    below = enumerate(map(_trimmed, cells[header.row :]), start=header.row + 1)
    return header.names, ((row, own) for row, own in below if any(cell != "" for cell in own)), len(cells) - header.row
