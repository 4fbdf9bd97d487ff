"""Delimited text as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from differentia_store.errors import InvalidArgumentError, LimitExceededError
from differentia_store.text.files import open_bytes

DELIMITED = (".csv", ".tsv", ".txt")
_DELIMITERS = ",;\t|"
LINES_ABOVE_HEADER = 50
_ROW_CHARACTERS = 2**22
_NARROWEST_SURE_HEADER = 3  # filled cells; a row with fewer may be a title
_DELIMITERS_OF_SWALLOWED_ROWS = 4  # with fewer, lines that look like rows can be chance
_TOTAL = re.compile(
    r"\W*(grand |sub-?)?(total\w*|totaal|sum|summe|suma|somme|gesamt\w*|mean|average|median|count|overall)\b.{0,20}"
    r"|s\.?d\.?|std\.? ?(dev\w*)?|standard deviation|min(imum)?|max(imum)?",
    re.IGNORECASE,
)
# Spreadsheets run a cell that starts with one of these; an apostrophe in front keeps it text.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_PROTECTED_FORMULA = re.compile(f"^'(?={_FORMULA.pattern})")


@dataclass(frozen=True, slots=True)
class Header:
    names: tuple[str, ...]  # trimmed, in the file's own letter case
    row: int  # counted from 1
    delimiter: str


Cells = tuple[str, ...] | InvalidArgumentError  # the error of a row that cannot be read


def _lines(path: Path) -> Iterator[str]:
    with io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", newline="") as text:  # type: ignore[type-var]
        read_line = partial(text.readline, _ROW_CHARACTERS)
        for number, line in enumerate(iter(read_line, ""), start=1):
            if len(line) == _ROW_CHARACTERS:
                raise LimitExceededError(f"line {number} is longer than the limit of {_ROW_CHARACTERS:,} characters.")
            yield line


def _split(lines: Iterable[str], delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), _ROW_CHARACTERS))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def find_header(path: Path, score: Callable[[Sequence[str]], int]) -> Header | None:
    """Find the header and the delimiter together. `score` is above 0 for cells that could be a header."""
    return best_header(_possible_headers(path), score)


def _possible_headers(path: Path) -> Iterator[Header]:
    for row, line in enumerate(islice(_lines(path), LINES_ABOVE_HEADER), start=1):
        for delimiter in _DELIMITERS:
            cells = next(_split([line], delimiter))
            yield Header(tuple(map(str.strip, cells)), row, delimiter)


def best_header(rows: Iterable[Header], score: Callable[[Sequence[str]], int]) -> Header | None:
    """Take the first row that scores, unless it looks like a title: a wider one below it scores higher."""
    best = None
    best_score = 0
    for candidate in rows:
        if best is not None and candidate.row != best.row and not _could_be_title(best, candidate):
            continue
        candidate_score = score(candidate.names)
        if candidate_score > best_score:
            best, best_score = candidate, candidate_score
    return best


def _could_be_title(upper: Header, lower: Header) -> bool:
    return _filled_count(upper) < min(_filled_count(lower), _NARROWEST_SURE_HEADER)


def _filled_count(header: Header) -> int:
    return len(header.names) - header.names.count("")


def read_rows(path: Path, header: Header) -> Iterator[tuple[int, Cells]]:
    """Stream the rows below the header that are not empty: each one's number, and its trimmed cells.

    A short row is padded, since people and some programs leave off blank cells at the end. A long one is an error.
    """
    width = len(header.names)
    number = header.row  # of the last row read
    row_lines: list[str] = []  # of the row being read, which has several if a quoted cell holds a line break

    def recorded_lines() -> Iterator[str]:
        """Feed the CSV reader, and keep its lines in `row_lines`, which the loop below empties after each row."""
        row_size = 0
        for line in islice(_lines(path), header.row, None):
            if not row_lines:
                row_size = 0
            row_size += len(line)
            row_lines.append(line)
            if row_size >= _ROW_CHARACTERS:
                raise _unclosed_quote(row_lines[0], number + 1)
            yield line

    for number, cells in enumerate(_split(recorded_lines(), header.delimiter), start=header.row + 1):
        spans_lines = len(row_lines) > 1
        ends_within_quotes = bool(cells) and cells[-1].endswith("\n")
        if (spans_lines or ends_within_quotes) and _swallows_rows(row_lines, cells, header):
            raise _unclosed_quote(row_lines[0], number)
        if spans_lines or "'" in row_lines[0]:  # drop the apostrophes by which `write_rows` keeps formulas text
            cells = [_PROTECTED_FORMULA.sub("", cell.strip()) for cell in cells]
        row_lines.clear()
        trimmed = tuple(map(str.strip, cells))
        if any(trimmed[width:]):
            problem = f"row {number}: There are {len(cells)} cells, and the header has {width}."
            yield number, InvalidArgumentError(f"{problem} Put quotes around any cell that holds {header.delimiter!r}.")
        elif any(trimmed):
            padding = ("",) * (width - len(cells))
            yield number, trimmed[:width] + padding


def _swallows_rows(lines: Sequence[str], cells: Sequence[str], header: Header) -> bool:
    """Has a stray quote made one cell of everything up to the next quote, or the end of the file?"""
    try:
        list(_split(lines, header.delimiter, strict=True))
    except csv.Error:
        return True
    delimiters_in_a_row = len(header.names) - 1
    for cell in cells:
        counts = [line.count(header.delimiter) for line in cell.splitlines()[1:]]
        if set(counts) == {delimiters_in_a_row} and sum(counts) >= _DELIMITERS_OF_SWALLOWED_ROWS:
            return True
    return False


def _unclosed_quote(line: str, row: int) -> InvalidArgumentError:
    after = line.rpartition('"')[2].strip()[:40]
    return InvalidArgumentError(f"row {row}: The quote before {after!r} is never closed. Close or remove it.")


def is_total(label: object) -> bool:
    """Is it the label of a row that sums up those above it, such as "Total" or "Mean"?"""
    return isinstance(label, str) and bool(_TOTAL.fullmatch(label))


def write_rows(rows: Iterable[Sequence[str | float | None]]) -> bytes:
    """Return CSV in which no text can run as a formula. `read_rows` takes the protection off again."""
    text = io.StringIO()
    writer = csv.writer(text)
    for row in rows:
        writer.writerow(["'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row])
    return text.getvalue().encode()
