"""Delimited text as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from differentia_store.errors import InvalidArgumentError
from differentia_store.formats._files import open_bytes

SUFFIXES = (".csv", ".tsv", ".txt")
_DELIMITERS = ",;\t|"
LINES_ABOVE_HEADER = 50
_LINE_CHARACTERS = 2**22
_BLOCK_BYTES = 2**21
_DELIMITERS_OF_SWALLOWED_ROWS = 4  # with fewer, lines that look like rows can be chance
# Spreadsheets run a cell that starts with one of these; an apostrophe in front keeps it text.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_PROTECTED_FORMULA = r"^'('*\s*[=+\-@])"


@dataclass(frozen=True, slots=True)
class Header:
    names: tuple[str, ...]  # trimmed, in the file's own letter case
    row: int  # counted from 1
    delimiter: str


Cells = tuple[str, ...] | InvalidArgumentError  # the error of a row that cannot be read


def find_header(path: Path, score: Callable[[Sequence[str]], int]) -> Header | None:
    """Find the header and the delimiter together. `score` is above 0 for cells that could be a header."""
    with io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", newline="") as text:  # type: ignore[type-var]
        lines = list(islice(iter(lambda: text.readline(_LINE_CHARACTERS), ""), LINES_ABOVE_HEADER))
    splits = []
    for row, line in enumerate(lines, start=1):
        for delimiter in _DELIMITERS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                splits.append(Header(tuple(cell.strip() for cell in cells), row, delimiter))
    return best_header(splits, score)


def best_header(rows: Iterable[Header], score: Callable[[Sequence[str]], int]) -> Header | None:
    """Take the first row that scores, unless it looks like a title: a wider one below it scores higher."""
    best, best_score = None, 0
    for row in rows:
        could_replace = (
            best is None or row.row == best.row or sum(map(bool, best.names)) < min(sum(map(bool, row.names)), 3)
        )
        if could_replace and (points := score(row.names)) > best_score:
            best, best_score = row, points
    return best


def read_rows(path: Path, header: Header) -> Iterator[tuple[int, Cells]]:
    """Stream the rows below the header that are not empty: each one's number, and its trimmed cells."""
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number] = row.text
        return "skip"

    columns = [str(column) for column in range(len(header.names))]
    with open_bytes(path) as stream:
        try:
            batches = pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    column_names=columns, skip_rows=header.row - 1, use_threads=False, block_size=_BLOCK_BYTES
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=header.delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
            )
            rows = (row for batch in batches for row in zip(*map(_texts, batch.columns), strict=True))
            for number, cells in _in_file_order(_with_quotes_closed(rows, path, header), ragged, header):
                if number > header.row and (isinstance(cells, Exception) or any(cells)):
                    yield number, cells
        except pa.ArrowInvalid as error:
            cause = "The file is not UTF-8 text. Save it again as UTF-8" if "UTF8" in str(error) else error
            raise InvalidArgumentError(f"{cause}.") from None


def _with_quotes_closed(rows: Iterator[tuple[str, ...]], path: Path, header: Header) -> Iterator[tuple[str, ...]]:
    """The parser lets a stray quote swallow rows, up to the next quote or the end of the file."""
    cells: tuple[str, ...] = ("",)
    for cells in rows:
        for cell in cells if "\n" in "".join(cells) else ():
            counts = [line.count(header.delimiter) for line in cell.splitlines()[1:]]
            if set(counts) == {len(cells) - 1} and sum(counts) >= _DELIMITERS_OF_SWALLOWED_ROWS:
                raise _unclosed(cell)
        yield cells
    if "\n" in cells[-1]:
        with open_bytes(path) as stream:
            ends = [block.rstrip()[-1:] for block in iter(lambda: stream.read(_BLOCK_BYTES), b"")]
        if not b"".join(ends).endswith(b'"'):
            raise _unclosed(cells[-1])


def _unclosed(cell: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"The quote before {cell.splitlines()[0][:40]!r} is never closed. Close or remove it.")


def _texts(column: pa.Array) -> list[str]:
    trimmed = pc.utf8_trim_whitespace(column)
    # A space after the delimiter hides a cell's quotes from the parser.
    unquoted = pc.replace_substring_regex(column, r'^ +"([^"]*)" *$', r"\1")
    cleaned = pc.if_else(pc.equal(unquoted, column), trimmed, pc.utf8_trim_whitespace(unquoted))
    texts: list[str] = pc.replace_substring_regex(cleaned, _PROTECTED_FORMULA, r"\1").to_pylist()
    return texts


def _in_file_order(
    rows: Iterator[tuple[str, ...]], ragged: dict[int, str], header: Header
) -> Iterator[tuple[int, Cells]]:
    """Number the rows, putting back those that the parser set aside for their number of cells."""
    number = header.row
    while True:
        cells = next(rows, None)
        while number in ragged:
            yield number, _fit(ragged.pop(number), number, header)
            number += 1
        if cells is None:
            return
        yield number, cells
        number += 1


def _fit(line: str, number: int, header: Header) -> Cells:
    """Pad a short row with blanks, and drop the blank end of a long one."""
    try:
        cells = next(csv.reader([line], delimiter=header.delimiter, skipinitialspace=True), [])
    except csv.Error as error:
        raise InvalidArgumentError(f"row {number}: {error}. Look for a quote that is never closed.") from None
    width = len(header.names)
    if line.count('"') % 2 and "\n" in line.strip():
        raise InvalidArgumentError(f"row {number}: A quote is never closed.")
    if any(cell.strip() for cell in cells[width:]):
        return InvalidArgumentError(
            f"row {number}: There are {len(cells)} cells, and the header has {width}. "
            f"Put quotes around any cell that holds {header.delimiter!r}."
        )
    return tuple(_texts(pa.array((cells + [""] * width)[:width], pa.string())))


def write_rows(rows: Iterable[Sequence[str | float | None]]) -> bytes:
    """Return CSV in which no text can run as a formula. `read_rows` takes the protection off again."""
    text = io.StringIO()
    csv.writer(text).writerows(
        ["'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row] for row in rows
    )
    return text.getvalue().encode()
