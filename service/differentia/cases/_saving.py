"""Keeping one patient's case in a file, as an interview goes on."""

from pathlib import Path

import msgspec

from differentia.cases._cases import holds_findings, is_record
from differentia.cases._json_text import parse_json
from differentia.cases._phenopackets import patients_of
from differentia.errors import InvalidArgumentError
from differentia.messages.requests import Findings
from differentia.messages.values import Value
from differentia_store.text.files import errors_about, write_bytes


def fields_to_keep(path: Path, source: Path | None) -> dict[str, object]:
    """Return what must survive when the case is written. Only the file that it came from may be replaced."""
    if path.suffix.lower() not in (".json", ".jsonl") or not path.parent.is_dir():
        raise InvalidArgumentError(f"{path}: The case must go in a .json or .jsonl file, in a folder that exists.")
    if not path.exists():
        return {}
    if not (source and source.exists() and path.samefile(source)):
        raise InvalidArgumentError(f"{path} exists. To go on with it, add `case={path}`; or name another file.")

    record = parse_json(path.read_text("utf-8-sig"))
    if not _is_plain_case(record):
        raise InvalidArgumentError(f"{path} is not a plain case, and saving would lose parts of it. Name another file.")
    kept = {}
    for key, value in record.items():
        if key.casefold() == "id":
            kept["id"] = value
        elif not holds_findings(key, value):
            kept[key] = value
    return kept


def _is_plain_case(record: object) -> bool:
    return isinstance(record, dict) and patients_of(record) == [record] and not is_record(record)


def save_case(path: Path, findings: Findings, kept: dict[str, object]) -> None:
    """Write the findings as a JSON case, with the fields that were `kept`."""
    affirmed: list[str] = []
    denied: list[str] = []
    others: dict[str, Value] = {}
    for name, value in findings.observations:
        if value is True or value == "yes":
            affirmed.append(name)
        elif value is False or value == "no":
            denied.append(name)
        else:
            others[name] = value

    case = {"id": path.stem, **kept}
    # An interview puts its latest answer first.
    case["present"] = [*findings.present, *reversed(affirmed)]
    case["absent"] = [*findings.absent, *reversed(denied)]
    case["findings"] = others
    if findings.genes:
        case["genes"] = findings.genes
    with errors_about(path, InvalidArgumentError):
        write_bytes(path, msgspec.json.encode(case) + b"\n")
