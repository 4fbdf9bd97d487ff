"""The rows of spreadsheets' sheets, streamed. An error value comes as its text, such as "#DIV/0!"."""

import io
import math
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

from defusedxml.ElementTree import iterparse

from differentia_store import limits
from differentia_store.errors import DifferentiaError, InvalidArgumentError, LimitExceededError
from differentia_store.text.files import expansion_limit, format_suffix, too_large
from differentia_store.text.sheets import LINES_ABOVE_HEADER

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
# The most that any sheet can have in Excel.
MOST_ROWS = 2**20
_MOST_COLUMNS = 2**14
_USUAL_CELLS_PER_BYTE = 10  # of a file; few real ones have more
# OpenDocument's namespaces.
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"

Rows = Iterator[Sequence[Any]]
Sheet = Callable[[], Iterator[tuple[int, Sequence[Any]]]]


def open_workbook(path: Path) -> dict[str, Sheet]:
    """Return the sheets by title.

    Calling one yields its rows that are not empty: the number, and the trimmed cells up to the last filled one.
    """
    path.stat()  # so that a missing file is reported as missing, and not as damaged
    with _library_errors():
        _check_expansion(path)
        suffix = format_suffix(path)
        if suffix == ".xls":
            sheets = _xls_sheets(path)
        elif suffix == ".ods":
            sheets = _ods_sheets(path)
        else:
            sheets = _xlsx_sheets(path)
    cell_limit = _CellLimit(path.stat().st_size, list(sheets.values()))
    return {title: partial(_filled_rows, read_rows, cell_limit) for title, read_rows in sheets.items()}


class _CellLimit:
    """Refuses a workbook that stands for far more cells than its size can explain.

    To count them all takes a pass over the file, so that is done only once unusually many have been read.
    """

    def __init__(self, file_bytes: int, sheets: list[Callable[[], Rows]]) -> None:
        self._sheets = sheets
        self._limit = max(limits.ALWAYS_WORKBOOK_CELLS, limits.WORKBOOK_CELLS_PER_BYTE * file_bytes)
        self._cells_until_check: float = _USUAL_CELLS_PER_BYTE * file_bytes

    def note_read(self, cell_count: int) -> None:
        self._cells_until_check -= cell_count
        if self._cells_until_check < 0:
            self._check_all_sheets()
            self._cells_until_check = math.inf

    def _check_all_sheets(self) -> None:
        total = 0
        for read_rows in self._sheets:
            for _, cell_count in _with_cell_counts(read_rows()):
                total += cell_count
                if total > self._limit:
                    raise LimitExceededError(
                        f"Too many cells: the limit for a workbook of this size is {self._limit:,}, "
                        "with those that are repeated and the blanks between them."
                    )


def _with_cell_counts(rows: Rows) -> Iterator[tuple[Sequence[Any], int]]:
    """Yield each row with the cells that it costs to read. Readers pad a short one to the width of the header."""
    header_width = 0  # of the widest row that could be the header
    filled_count = 0
    for number, row in enumerate(rows, start=1):
        if number > MOST_ROWS:
            raise ValueError(f"it has more than {MOST_ROWS:,} rows")
        if not row:
            yield row, 1
            continue
        if filled_count < LINES_ABOVE_HEADER and (cells := _trimmed(row)):
            filled_count += 1
            header_width = max(header_width, len(cells))
        yield row, max(len(row), header_width)


def _check_expansion(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        expanded_size = sum(member.file_size for member in archive.infolist())
    if expanded_size > expansion_limit(path):
        raise too_large(expansion_limit(path))


@contextmanager
def _library_errors() -> Iterator[None]:
    try:
        yield
    except (DifferentiaError, MemoryError):
        raise
    except Exception as error:  # these libraries let through whatever a damaged file makes them raise
        raise InvalidArgumentError(f"The workbook cannot be read: {error}.") from None


def _filled_rows(read_rows: Callable[[], Rows], cell_limit: _CellLimit) -> Iterator[tuple[int, Sequence[Any]]]:
    with _library_errors():
        for number, (row, cell_count) in enumerate(_with_cell_counts(read_rows()), start=1):
            cell_limit.note_read(cell_count)
            if row.count(None) == len(row):
                continue
            if cells := _trimmed(row):
                yield number, cells


def _trimmed(row: Sequence[Any]) -> list[Any]:
    cells = []
    for cell in row:
        if cell is None:
            cells.append("")
        elif isinstance(cell, str):
            cells.append(cell.strip())
        else:
            cells.append(cell)
    while cells and cells[-1] == "":
        cells.pop()
    return cells


def _xlsx_sheets(path: Path) -> dict[str, Callable[[], Rows]]:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it does not keep
        sheets = openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # or else every row is padded to the widest
    return {sheet.title: partial(sheet.iter_rows, values_only=True) for sheet in sheets}


def _xls_sheets(path: Path) -> dict[str, Callable[[], Rows]]:
    import xlrd

    book = xlrd.open_workbook(path, logfile=io.StringIO(), ragged_rows=True)
    converters: dict[int, Callable[[Any], Any]] = {
        xlrd.XL_CELL_ERROR: xlrd.error_text_from_code.get,
        xlrd.XL_CELL_BOOLEAN: bool,
        xlrd.XL_CELL_DATE: partial(xlrd.xldate_as_datetime, datemode=book.datemode),
    }
    return {sheet.name: partial(_xls_rows, sheet, converters) for sheet in book.sheets()}


def _xls_rows(sheet: Any, converters: dict[int, Callable[[Any], Any]]) -> Rows:
    for row in sheet.get_rows():
        yield [converters[cell.ctype](cell.value) if cell.ctype in converters else cell.value for cell in row]


def _ods_sheets(path: Path) -> dict[str, Callable[[], Rows]]:
    """Read the XML directly. Libraries read an error value as blank, or hold every repeated cell in memory."""
    return {title: partial(_ods_rows, path, title) for title, _ in _ods_row_elements(path)}


def _ods_row_elements(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield every row of the file, with the title of its sheet."""
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        title = ""
        for event, element in iterparse(content, ("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                title = element.get(f"{_TABLE}name")
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                yield title, element
                element.clear()


def _ods_rows(path: Path, wanted_title: str) -> Rows:
    empty_rows = 0  # sheets end in a million empty rows, which are repeated only if something follows
    for title, row in _ods_row_elements(path):
        if title != wanted_title:
            continue
        repeats = _ods_repeats(row, "number-rows-repeated")
        cells = _ods_cells(row)
        if cells:
            yield from repeat((), empty_rows)
            yield from repeat(cells, repeats)
            empty_rows = 0
        else:
            empty_rows += repeats


def _ods_repeats(element: Any, attribute: str) -> int:
    repeats = int(element.get(f"{_TABLE}{attribute}", 1))
    if repeats < 0:
        raise ValueError(f"its {attribute} is negative")
    return repeats


def _ods_cells(row: Any) -> list[Any]:
    cells: list[Any] = []
    empty_cells = 0
    for cell in row:
        value = _ods_value(cell)
        repeats = _ods_repeats(cell, "number-columns-repeated")
        if value == "":
            empty_cells += repeats
            continue
        if len(cells) + empty_cells + repeats > _MOST_COLUMNS:
            raise ValueError(f"it has more than {_MOST_COLUMNS:,} columns")
        cells += [None] * empty_cells
        cells += [value] * repeats
        empty_cells = 0
    return cells


def _ods_value(cell: Any) -> Any:
    paragraphs = ["".join(paragraph.itertext()) for paragraph in cell.iterfind(f"{_TEXT}p")]
    text = "\n".join(paragraphs).strip()
    is_error = text.startswith(("#", "Err:"))
    kind = "string" if is_error else cell.get(f"{_OFFICE}value-type")
    if kind in ("float", "percentage", "currency"):
        return float(cell.get(f"{_OFFICE}value"))
    return cell.get(f"{_OFFICE}{kind}-value") or text
