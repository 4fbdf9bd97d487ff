"""The parts of FHIR R4's resources that are read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec


class _Element(msgspec.Struct, rename="camel", kw_only=True):
    modifier_extension: list[Any] = []  # it may reverse the meaning of what holds it


class Coding(msgspec.Struct):
    system: str = ""
    code: str = ""
    display: str = ""


class Concept(msgspec.Struct):
    coding: list[Coding] = []
    text: str = ""

    def words(self) -> set[str]:
        """Return the codes of a status or a category, which are few and need no system, or else its text."""
        return {coding.code.casefold() for coding in self.coding if coding.code} or {self.text.casefold()}


class Quantity(msgspec.Struct):
    value: float | None = None
    comparator: str = ""
    unit: str = ""
    system: str = ""
    code: str = ""


class Range(msgspec.Struct):
    low: Quantity | None = None
    high: Quantity | None = None


class Period(msgspec.Struct):
    start: str = ""
    end: str = ""


class _Repeat(msgspec.Struct, rename="camel"):
    bounds_period: Period = msgspec.field(default_factory=Period)


class Timing(msgspec.Struct):
    event: list[str] = []
    repeat: _Repeat = msgspec.field(default_factory=_Repeat)


class Reference(msgspec.Struct):
    reference: str = ""


class PatientLink(msgspec.Struct):
    type: str = ""


class Valued(_Element):
    """Anything that has FHIR's `value[x]`."""

    value_boolean: bool | None = None
    value_integer: float | None = None
    value_decimal: float | None = None
    value_string: str = ""
    value_quantity: Quantity | None = None
    value_range: Range | None = None
    value_coding: Coding | None = None
    value_codeable_concept: Concept | None = None

    def concept(self) -> Concept | None:
        """Return the value, if it is a coded one."""
        return Concept([self.value_coding]) if self.value_coding else self.value_codeable_concept


class CodedValue(Valued):
    """One coded value: an Observation, or a part of one such as the systolic pressure."""

    code: Concept = msgspec.field(default_factory=Concept)
    data_absent_reason: Any = None
    interpretation: list[Concept] | Concept = []  # earlier versions of FHIR had one

    def interpretations(self) -> list[Concept]:
        return self.interpretation if isinstance(self.interpretation, list) else [self.interpretation]


class _Meta(msgspec.Struct, rename="camel"):
    last_updated: str = ""


class Resource(CodedValue):
    """One class serves an Observation, a DiagnosticReport, a Condition, a QuestionnaireResponse and a Patient."""

    resource_type: str = ""
    id: str | int = ""
    meta: _Meta = msgspec.field(default_factory=_Meta)
    implicit_rules: str = ""
    status: str = ""
    # An Observation's or a DiagnosticReport's.
    effective_date_time: str = ""
    effective_instant: str = ""
    effective_period: Period = msgspec.field(default_factory=Period)
    effective_timing: Timing | None = None
    masked_date_time: Any = msgspec.field(default=None, name="_effectiveDateTime")  # may say why there is no time
    issued: str = ""
    focus: list[Any] = []
    component: list[CodedValue] = []
    has_member: list[Reference] = []
    result: list[Reference] = []
    # A Condition's.
    clinical_status: Concept | None = None
    verification_status: Concept | None = None
    category: list[Concept] = []
    recorded_date: str = ""
    onset_date_time: str = ""
    onset_period: Period = msgspec.field(default_factory=Period)
    abatement_date_time: str = ""
    abatement_age: Any = None
    abatement_period: Any = None
    abatement_range: Any = None
    abatement_string: Any = None
    # A QuestionnaireResponse's.
    authored: str = ""
    item: list["Item"] = []
    # A Patient's.
    gender: str = ""
    birth_date: str = ""
    deceased_date_time: str = ""
    extension: list[dict[str, Any]] = []
    link: list[PatientLink] = []

    def has_abated(self) -> bool:
        dated = self.abatement_date_time or self.abatement_period
        return bool(dated or self.abatement_age or self.abatement_range or self.abatement_string)

    def is_modified(self) -> bool:
        """Say whether it has an extension or rules that may change its meaning."""
        return bool(self.modifier_extension or self.implicit_rules)


class ItemAnswer(Valued):
    item: list["Item"] = []


class Item(_Element):
    """One question of a QuestionnaireResponse."""

    link_id: str = ""
    text: Any = ""  # only a fit reads it, so no fault in it may refuse a record
    answer: list[ItemAnswer] = []
    item: list["Item"] = []


class Filed(NamedTuple):
    """A resource, with its links to the patient's others."""

    resource: Resource
    reference: str  # by which an answer cites it
    names: Sequence[str]  # by which others refer to it
    identifiers: Sequence[str]  # by which they may too, though several resources can share one
    members: Sequence[str]  # the results of a report or of a panel
