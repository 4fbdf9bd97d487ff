"""One patient of many, and what became of them."""

from collections.abc import Sequence
from typing import Any

import msgspec

from differentia.errors import DifferentiaError, InvalidArgumentError, NoEstimateError, TooExpensiveError
from differentia.messages.answers import Answer, Diagnosis
from differentia.messages.notices import Notice
from differentia.messages.requests import Findings

CASE_ERRORS = (InvalidArgumentError, TooExpensiveError, NoEstimateError)  # faults of one case, and not of the job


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
        line = {"id": self.id, **msgspec.structs.asdict(self.diagnosis)}
        for key in ("warning_codes", "triage"):
            if not line[key]:
                del line[key]
        return line

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, as a line of a batch's output has them."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self.line()))
        return plain


class Case(msgspec.Struct, frozen=True, array_like=True):
    id: str
    findings: Findings = Findings()
    diagnosis: tuple[str, ...] | None = None  # None: not labelled
    error: CaseError | None = None  # if it could not be read
    is_undiagnosed: bool = False  # its diagnosis is marked as not known, and not just left blank
    complaint: str = ""  # the finding that an interview starts from
    group: str = ""  # its value in the column that a population is split by

    def read_as(self, shared: Findings, revision: str) -> tuple[Findings, tuple[Notice, ...]]:
        """Return the findings under a job's settings, and notices about the settings that the case was saved with."""
        return self.findings.read_as(shared), ()


def only_patient(cases: Sequence[Case]) -> Findings:
    if errors := [case.error.message for case in cases if case.error]:
        raise InvalidArgumentError(errors[0])
    if len(cases) != 1:
        raise InvalidArgumentError(f"This takes one patient, and was given {len(cases)}.")
    return cases[0].findings


def case_error(error: DifferentiaError, place: str = "") -> CaseError:
    return CaseError(error.reason, f"{place}{error}")
