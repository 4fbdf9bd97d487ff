"""One patient of many, and what became of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from differentia.errors import DifferentiaError, InvalidArgumentError, NoEstimateError, TooExpensiveError
from differentia.messages.answers import Answer, Diagnosis
from differentia.messages.notices import Notice
from differentia.messages.requests import Findings

CASE_ERRORS = (InvalidArgumentError, TooExpensiveError, NoEstimateError)  # faults of one case, and not of the job

Warned = TypeVar("Warned", bound=Answer)  # an answer that has `warnings` and `warning_codes`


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
        """Return the fields of a line of a batch's output."""
        if self.diagnosis is None:
            return {"id": self.id, "error": self.error}
        line = {"id": self.id, **msgspec.structs.asdict(self.diagnosis)}
        for key in ("warning_codes", "triage", "evidence", "record", "network_digest", "software_version"):
            if not line[key]:
                del line[key]
        return line

    def to_dict(self) -> dict[str, Any]:
        """Return plain values, as a line of a batch's output has them."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self.line()))
        return plain


class GroupValue(NamedTuple):
    """A case's value in one of the columns that a population is split by."""

    text: str  # empty for a gap
    is_evidence: bool  # whether the diagnosis also reads it, as one of the findings


class Case(msgspec.Struct, frozen=True, array_like=True):
    """One patient as they were read, from any format."""

    id: str
    findings: Findings = Findings()
    diagnosis: tuple[str, ...] | None = None  # None: not labelled
    error: CaseError | None = None  # if it could not be read
    is_undiagnosed: bool = False  # its diagnosis is marked as not known, and not just left blank
    complaint: str = ""  # the finding that an interview starts from
    group: tuple[GroupValue, ...] = ()

    saved_error_rate: float | None = None
    saved_network: str = ""  # a name, or a revision such as "flu@3"
    notices: tuple[Notice, ...] = ()  # about how it was decoded

    @property
    def has_saved_settings(self) -> bool:
        return self.saved_error_rate is not None or self.saved_network != ""

    def findings_under(self, shared: Findings) -> Findings:
        """Return the findings with the caller's settings, and with the saved `error_rate` if the caller gave none."""
        if shared.error_rate is None and self.saved_error_rate is not None:
            return replace(self.findings, skip_unknown=shared.skip_unknown, error_rate=self.saved_error_rate)
        return self.findings.with_settings_of(shared)

    def notices_under(self, shared: Findings, revision: str) -> tuple[Notice, ...]:
        """Return the case's notices, with what became of its saved settings when `revision` answered."""
        if not self.has_saved_settings:
            return self.notices
        notices = list(self.notices)
        if self.saved_error_rate not in (None, shared.error_rate):
            saved = f"The case was saved with an error_rate of {self.saved_error_rate:g}"
            if shared.error_rate is None:
                notices.append(Notice("SAVED_SETTING", f"{saved}, which is used."))
            else:
                notices.append(Notice("SAVED_SETTING_UNUSED", f"{saved}, and {shared.error_rate:g} is used instead."))
        name, _, _ = revision.partition("@")
        if self.saved_network not in ("", revision, name):
            saved = f"The case was saved for the network {self.saved_network}"
            answering = revision or "a network that is not stored"
            notices.append(Notice("SAVED_SETTING_UNUSED", f"{saved}, and is answered by {answering}."))
        return tuple(notices)


def with_notices(answer: Warned, notices: Sequence[Notice]) -> Warned:
    """Return the answer with a case's notices before its own warnings."""
    if not notices:
        return answer
    fields: Any = answer
    warnings = (*(notice.text for notice in notices), *fields.warnings)
    codes = (*(notice.code for notice in notices), *fields.warning_codes)
    return replace(answer, warnings=warnings, warning_codes=codes)


def case_error(error: DifferentiaError, place: str = "") -> CaseError:
    return CaseError(error.reason, f"{place}{error}")
