"""Streaming cases from any kind of file.

JSON goes through `_json_input.py`. A table's row becomes a `Case` in these steps:

1. `_grids.py` finds the header and streams the rows, of which `_totals.py` drops any sums at the end.
2. `_header.py` says what each column is: a finding, or a role such as `id`, `present` or `diagnosis`.
3. `Columns.case` gives the roles' cells to the decoder of JSON cases, and each finding's cell to its `CellReader`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, Union

from differentia.cases._cases import EVIDENCE_KEYS
from differentia.cases._columns import Columns
from differentia.cases._grids import SUFFIXES, Grid, count_lines, open_grid
from differentia.cases._header import header_score
from differentia.cases._json_input import (
    JSON_LINES,
    Document,
    cases_of,
    file_documents,
    files_of,
    folder_documents,
    is_export,
    line_documents,
)
from differentia.cases._reading import Reading
from differentia.cases.fhir import is_resource
from differentia.errors import InvalidArgumentError
from differentia.messages.cases import Case, case_error
from differentia.messages.notices import Watcher
from differentia.messages.requests import Checkpoint, never_stop
from differentia.vocabulary import Lexicon, listed
from differentia.vocabulary.records import ExportSurvey
from differentia_store.text.files import errors_about, format_suffix

if TYPE_CHECKING:
    from differentia.cases.frames import Frame

Source: TypeAlias = Union[Path, "Frame", list[Any]]
Item = TypeVar("Item")

_LONGEST_SHOWN = 40  # characters of an id, in a warning


@dataclass(frozen=True, slots=True)
class CaseFile:
    cases: Iterator[Case]
    expected: int | None  # about how many, for a progress bar
    id_column: str = ""


def source_of(cases: Any) -> Source:
    """Take a path, a frame or an iterable of JSON cases. The result can be read more than once."""
    if isinstance(cases, str | PathLike):
        return Path(cases)
    from differentia.cases.frames import Frame, is_frame  # slow to load, and a file does without it

    if is_frame(cases):
        return Frame(cases)
    if is_resource(cases):
        return [cases]
    if isinstance(cases, Mapping) or not isinstance(cases, Iterable):
        raise InvalidArgumentError(f"Cases must be a frame, a path or a list of cases, not a {type(cases).__name__}.")
    return list(cases)


def open_cases(source: Source, lexicon: Lexicon | None, reading: Reading, watcher: Watcher) -> CaseFile:
    """Check the header now, and read the cases as they are asked for. With no lexicon, any name is a finding."""
    if isinstance(source, Path):
        return _open_file(source, lexicon, reading, watcher)
    if isinstance(source, list):
        if source and lexicon and _is_table_row(source[0], lexicon, reading):
            raise InvalidArgumentError("These are rows of a table, and not JSON cases. Pass them as a frame.")
        return CaseFile(_surveyed(given_cases(source, reading), lexicon, watcher), len(source))
    from differentia.cases.frames import FrameCases  # slow to load, and a file does without it

    table = FrameCases(source, lexicon, reading, watcher)
    return CaseFile(iter(table), len(source), table.columns.id_column)


def _surveyed(cases: Iterator[Case], lexicon: Lexicon | None, watcher: Watcher) -> Iterator[Case]:
    """Yield the cases, and then list the codes that the network lacks, if it has little use for some record."""
    if lexicon is None:
        yield from cases
        return
    survey = ExportSurvey(lexicon)
    for case in cases:
        record = case.findings.record
        if record and record.is_whole:
            survey.add(record)
        yield case
    if notice := survey.notice():
        watcher.notice(*notice)


def _is_table_row(item: object, lexicon: Lexicon, reading: Reading) -> bool:
    """Say whether it is like {"fever": "yes"}, where a JSON case would be {"present": ["fever"]}."""
    if not isinstance(item, Mapping) or is_resource(item) or not item.keys().isdisjoint(EVIDENCE_KEYS):
        return False
    return any(lexicon.knows(str(key)) for key in item if key not in ("id", reading.label, *reading.by))


def given_cases(values: Iterable[object], reading: Reading, checkpoint: Checkpoint = never_stop) -> Iterator[Case]:
    """Read JSON's values as cases, taking each only when it is asked for."""
    if is_resource(values):
        return cases_of([Document(values)], reading, checkpoint)
    if isinstance(values, str | PathLike | Mapping):
        raise InvalidArgumentError(f"Cases must be a list of cases or a FHIR Bundle, not a {type(values).__name__}.")
    return cases_of(map(Document, values), reading, checkpoint)


def _open_file(path: Path, lexicon: Lexicon | None, reading: Reading, watcher: Watcher) -> CaseFile:
    if _is_json(path):
        documents, expected = json_documents(path)
        return CaseFile(_surveyed(cases_of(documents, reading), lexicon, watcher), expected)
    with errors_about(path, InvalidArgumentError):
        grid = _open_table(path, lexicon, reading, watcher)
        columns = Columns(grid.names, grid.sample(), grid.delimiter, lexicon, reading, watcher)
    return CaseFile(_naming(path, _table_cases(grid, columns)), grid.expected, columns.id_column)


def _open_table(path: Path, lexicon: Lexicon | None, reading: Reading, watcher: Watcher) -> Grid:
    reading.require_no_dates()
    if format_suffix(path) not in SUFFIXES:
        known = ", ".join((*JSON_LINES, ".json", *SUFFIXES))
        raise InvalidArgumentError(f"A file of cases must end in one of {known}.")
    label = reading.label or ""
    grid = open_grid(path, partial(header_score, lexicon=lexicon, label=label), reading.sheet, watcher)
    if grid:
        return grid
    if lexicon:
        raise InvalidArgumentError("No row near the top is a header that names findings, or has a `present` column.")
    raise InvalidArgumentError(
        f"No row near the top has the column {label!r}. Name the diagnoses' column with `label=`."
    )


def _table_cases(grid: Grid, columns: Columns) -> Iterator[Case]:
    for number, (row, cells) in enumerate(grid.rows, start=1):
        if isinstance(cells, Exception):
            yield Case(str(number), error=case_error(cells))
        else:
            yield columns.case(cells, row, number)


def noting_repeats(file: CaseFile, watcher: Watcher) -> Iterator[Case]:
    """Yield the cases, and then warn of repeated ids. It holds every id, so use it only where cases are counted."""
    counts = Counter[str]()
    for case in file.cases:
        counts[case.id] += 1
        yield case
    repeated = [repr(case_id[:_LONGEST_SHOWN]) for case_id, count in counts.items() if count > 1]
    if repeated:
        ids = f"ids in the column {file.id_column!r}" if file.id_column else "ids"
        watcher.notice("REPEATED_CASE", f"These {ids} occur more than once, and count each time: {listed(repeated)}.")


def _naming(path: Path, items: Iterator[Item]) -> Iterator[Item]:
    with errors_about(path, InvalidArgumentError):
        yield from items


def _is_json(path: Path) -> bool:
    return path.is_dir() or format_suffix(path) in (*JSON_LINES, ".json")


def json_documents(path: Path) -> tuple[Iterable[Document], int | None]:
    """Return the documents of a file or a folder, and about how many cases they hold."""
    with errors_about(path, InvalidArgumentError):
        path.stat()  # so that a missing file is reported as one
        if not _is_json(path):
            raise InvalidArgumentError("A case must be in a .json or .jsonl file. Tables go to `differentia batch`.")
        if path.is_dir():
            files = files_of(path)
            if not files:
                raise InvalidArgumentError("The folder has no .json files, and no FHIR bulk export.")
            expected = None if any(map(is_export, files)) else len(files)
            return folder_documents(path, files), expected
        if format_suffix(path) in JSON_LINES:
            expected = None if is_export(path) else count_lines(path)
            return _naming(path, line_documents(path)), expected
        documents = file_documents(path)
        return documents, len(documents)
