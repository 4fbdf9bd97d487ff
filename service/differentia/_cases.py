"""One patient of many, and what became of them."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import msgspec

from differentia._phenopackets import case_record, is_phenopacket
from differentia._requests import Findings, findings_from, names_from
from differentia._results import Answer, Diagnosis
from differentia.errors import DifferentiaError, InvalidArgumentError

_KEYS = frozenset({"id", "present", "absent", "findings", "diagnosis"})
EVIDENCE_KEYS = ("present", "absent", "findings", "observations")


class CaseError(Answer, frozen=True):
    """Why a case has no answer. `reason` is that of one of `differentia.errors`."""

    reason: str
    message: str


class CaseResult(Answer, frozen=True):
    """Exactly one of `diagnosis` and `error` is set."""

    id: str
    diagnosis: Diagnosis | None = None
    error: CaseError | None = None

    def line(self) -> dict[str, Any]:
        if self.diagnosis is None:
            return {"id": self.id, "error": self.error}
        return {"id": self.id, **msgspec.structs.asdict(self.diagnosis)}

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, as a line of a batch's output has them."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self.line()))
        return plain


class Case(msgspec.Struct, frozen=True, array_like=True):
    id: str
    findings: Findings = Findings()
    diagnosis: tuple[str, ...] | None = None  # None: not labelled
    error: CaseError | None = None  # if it could not be read


def case_error(error: DifferentiaError, place: str = "") -> CaseError:
    return CaseError(error.reason, f"{place}{error}")


def id_text(value: object, otherwise: int) -> str:
    """Spreadsheets hold the id 7 as 7.0."""
    if value is None or value == "":
        return str(otherwise)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _names(record: Mapping[str, Any], key: str) -> tuple[str, ...]:
    value = record.get(key)
    if not (value is None or isinstance(value, str | list | tuple | set | frozenset)):
        raise InvalidArgumentError(f"{key!r} must be a list of names.")
    return names_from(value or ())


@lru_cache(maxsize=1024)
def _meant(key: str) -> list[str]:
    return get_close_matches(key[:100], EVIDENCE_KEYS, n=1, cutoff=0.8)


def holds_findings(key: str, value: object) -> bool:
    """`observations` can also be a clinician's notes."""
    name = key.strip().casefold()
    return name in EVIDENCE_KEYS and (name != "observations" or isinstance(value, Mapping))


def _without_slips(record: dict[str, Any], label: str) -> dict[str, Any]:
    """Other keys are ignored, unless findings would plainly be lost with them."""
    if "findings" not in record and isinstance(record.get("observations"), Mapping):
        record["findings"] = record.pop("observations")  # as Python and gRPC call them
    has_evidence = not record.keys().isdisjoint(EVIDENCE_KEYS[:3])
    for key, value in record.items():
        is_many = isinstance(value, list | Mapping) and bool(value)
        if key in _KEYS or key == label or (key == "observations" and has_evidence and not isinstance(value, Mapping)):
            continue
        if (is_many and _meant(key)) or (not has_evidence and (is_many or value is True or value in ("yes", "no"))):
            raise InvalidArgumentError(
                f"{key[:40]!r} would be ignored. Put findings under present, absent or findings."
            )
    return record


def case_from(record: object, number: int, place: str = "", label: str = "diagnosis") -> Case:
    """Read the case format, or a phenopacket. A case with no id gets its `number`, and a bad one carries its error."""
    case_id = str(number)
    try:
        if not isinstance(record, dict | Mapping):
            raise InvalidArgumentError('A case must be an object, such as {"id": "a1", "present": ["cough"]}.')
        if not record.keys() <= _KEYS and is_phenopacket(record):
            case_id = id_text(record.get("id"), number)
            record = case_record(record, label)
        elif not record.keys() <= _KEYS:
            folded = {str(key).strip().casefold(): value for key, value in record.items()}
            if len(folded) < len(record):
                raise InvalidArgumentError("Two keys differ only in letter case or spaces.")
            record = _without_slips(folded, label)
        case_id, observations = id_text(record.get("id"), number), record.get("findings") or {}
        if not isinstance(observations, dict | Mapping):
            raise InvalidArgumentError("'findings' must map each finding to its state.")
        known = [(name, value) for name, value in observations.items() if value is not None]
        findings = findings_from(_names(record, "present"), _names(record, "absent"), known)
    except DifferentiaError as error:
        return Case(case_id, error=case_error(error, place))
    labels = record.get(label)
    if labels is None or labels == "":
        return Case(case_id, findings)
    return Case(
        case_id, findings, tuple(id_text(each, 0) for each in (labels if isinstance(labels, list) else [labels]))
    )
