"""Cases from JSON Lines, from JSON documents, and from a folder of them."""

import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from differentia.cases._cases import case_from, looks_like_case, noting_overwritten
from differentia.cases._groups import with_group_apart
from differentia.cases._json_text import Repeating, overwritten_keys, parse_json
from differentia.cases._phenopackets import patients_of
from differentia.cases._reading import Reading
from differentia.cases.fhir import Patients, is_resource, stands_alone
from differentia.errors import InvalidArgumentError, LimitExceededError
from differentia.messages.cases import Case, GroupValue, case_error
from differentia.messages.requests import Checkpoint, Findings, never_stop
from differentia_store.text.files import (
    check_size,
    errors_about,
    expansion_limit,
    format_suffix,
    open_bytes,
    read_bytes,
    visible_files,
)

JSON_LINES = (".jsonl", ".ndjson")
_LONGEST_LINE = 16 * 2**20  # as large as a request may be
_MANIFEST_KEYS = {"transactionTime", "output"}  # of the list of files that comes with FHIR's bulk export
# What a manifest that lists files of errors says, whether or not those were fetched.
_FAILED_IN_PART = {"resourceType": "OperationOutcome", "issue": [{"severity": "error"}]}
_NO_FINDINGS = Findings()


class Document(NamedTuple):
    """What may be one patient, before it is decoded."""

    content: object  # JSON's values, a Case, or the error that stopped them from being read
    place: str = ""
    is_file: bool = False  # and so may be anything else that was lying in the folder
    overwritten: tuple[str, ...] = ()  # the keys that are repeated in the cohort or family around it


def documents_in(value: object, place: str = "", is_file: bool = False) -> list[Document]:
    """Return a document for each patient of a JSON value, which may be a list, a cohort or a family."""
    patients = patients_of(value)
    overwritten: tuple[str, ...] = ()
    if isinstance(value, Repeating) and not any(patient is value for patient in patients):
        overwritten = tuple(value.repeated_keys())
    return [Document(patient, place, is_file, overwritten) for patient in patients]


def cases_of(documents: Iterable[Document], reading: Reading, checkpoint: Checkpoint = never_stop) -> Iterator[Case]:
    """Decode the documents as they come. Loose FHIR resources are gathered by patient, and come last."""
    numbers = count(1)
    label = (reading.label or "").casefold()
    loose = _LooseResources(checkpoint)
    for document in documents:
        checkpoint()
        content = document.content
        try:
            if isinstance(content, InvalidArgumentError):
                raise content
            if isinstance(content, Case):
                case = content
            elif not is_resource(content):
                case = _decode(document, next(numbers), label, reading)
            elif stands_alone(content):
                yield from _bundle_cases(document, numbers, reading, checkpoint)
                continue
            else:
                loose.add(document)
                continue
        except InvalidArgumentError as error:
            case = Case(str(next(numbers)), error=case_error(error, document.place))
        if case.error:
            loose.unread_count += 1
        yield case
    yield from loose.cases(numbers, reading)


def _decode(document: Document, number: int, label: str, reading: Reading) -> Case:
    content: Any = document.content
    group: tuple[GroupValue, ...] = ()
    if reading.by and isinstance(content, Mapping):
        content, group = with_group_apart(content, reading)
    case = case_from(content, number, document.place, label)
    if group:
        case = replace(case, group=group)
    if case.error:
        return case
    try:
        reading.require_no_dates()
    except InvalidArgumentError as error:
        return Case(case.id, error=case_error(error, document.place))
    if document.is_file and case.findings == _NO_FINDINGS and not looks_like_case(content, label):
        stray = InvalidArgumentError("This is neither a phenopacket nor a case, nor FHIR.")
        return Case(case.id, error=case_error(stray, document.place))
    return noting_overwritten(case, document.overwritten)


def _bundle_cases(
    document: Document, numbers: Iterator[int], reading: Reading, checkpoint: Checkpoint
) -> Iterator[Case]:
    bundle: Any = document.content
    patients = Patients(checkpoint)
    patients.add(bundle, "")
    overwritten = overwritten_keys(bundle)
    for case in patients.cases(numbers, reading.timespan, document.place):
        yield noting_overwritten(case, overwritten)


class _LooseResources:
    """FHIR resources outside any Bundle. What goes wrong among them may concern any of their patients."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._patients: Patients | None = None
        self._overwritten: set[str] = set()
        self.unread_count = 0

    def add(self, document: Document) -> None:
        resource: Any = document.content
        if self._patients is None:
            self._patients = Patients(self._checkpoint)
        self._patients.add(resource, document.place)
        self._overwritten.update(overwritten_keys(resource))

    def cases(self, numbers: Iterator[int], reading: Reading) -> Iterator[Case]:
        if self._patients is None:
            return
        self._patients.gaps["that could not be read, and may be this patient's"] = self.unread_count
        overwritten = sorted(self._overwritten)
        for case in self._patients.cases(numbers, reading.timespan):
            yield noting_overwritten(case, overwritten)


def line_documents(path: Path, name: str = "") -> Iterator[Document]:
    """Read JSON Lines. A line that cannot be read becomes one bad case."""
    is_first = True
    with io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", errors="surrogateescape") as text:  # type: ignore[type-var]
        lines = iter(partial(text.readline, _LONGEST_LINE), "")
        for row, line in enumerate(lines, start=1):
            if len(line) == _LONGEST_LINE:
                raise LimitExceededError(f"line {row} is longer than the limit of {_LONGEST_LINE >> 20} MiB.")
            if line.isspace():
                continue
            place = f"{name}line {row}: "
            try:
                record = parse_json(line)
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                if is_first:
                    _require_json_lines(line)
                record = InvalidArgumentError(
                    "It is not UTF-8 text." if isinstance(error, UnicodeError) else f"{error}."
                )
            is_first = False
            if isinstance(record, dict):
                yield from documents_in(record, place)
            else:
                yield Document(record, place)


def _require_json_lines(first_line: str) -> None:
    """Refuse indented JSON, and UTF-16, as a whole and not line by line."""
    if first_line.strip() in ("[", "{") or "\0" in first_line:
        raise InvalidArgumentError("This is not JSON Lines: UTF-8 text with a whole case on each line.") from None


def is_export(path: Path) -> bool:
    """Is it one of a bulk export's files? One that cannot be read may be, and must not pass unseen."""
    if format_suffix(path) not in JSON_LINES:
        return False
    with suppress(InvalidArgumentError), errors_about(path):
        first = next(line_documents(path), Document(None)).content
        return is_resource(first) or isinstance(first, InvalidArgumentError)
    return True


def files_of(path: Path) -> list[Path]:
    """Return the files that a path stands for: for a folder, the .json files and bulk exports in it and below it."""
    if not path.is_dir():
        return [path]
    return [file for file in visible_files(path) if format_suffix(file) == ".json" or is_export(file)]


def file_documents(path: Path, name: str = "") -> list[Document]:
    """Read a .json file. It has a `name` if it is one of a folder's."""
    check_size(path, expansion_limit(path))
    try:
        value = parse_json(read_bytes(path).decode("utf-8-sig"))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidArgumentError(f"{error}. If it has a case on each line, name it .jsonl.") from None
    if name and isinstance(value, dict) and value.keys() >= _MANIFEST_KEYS:
        return [Document(_FAILED_IN_PART, name)] if value.get("error") else []
    return documents_in(value, name, is_file=True)


def folder_documents(folder: Path, files: list[Path]) -> Iterator[Document]:
    """Read a folder's files. One that cannot be read becomes one bad case."""
    for file in files:
        name = str(file.relative_to(folder))
        read = line_documents if format_suffix(file) in JSON_LINES else file_documents
        try:
            with errors_about(name, InvalidArgumentError):
                yield from read(file, f"{name}: ")
        except InvalidArgumentError as error:
            yield Document(Case(name, error=case_error(error)))
