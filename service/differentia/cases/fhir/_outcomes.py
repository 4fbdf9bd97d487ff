"""What one resource states, or why it is left out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from differentia.cases.fhir._codes import codes_of
from differentia.cases.fhir._qualifiers import is_in_doubt, is_plainly_asserted, is_qualified
from differentia.cases.fhir._resources import CodedValue, Item, Resource
from differentia.cases.fhir._times import time_of, time_within
from differentia.cases.fhir._values import is_assertion, with_value
from differentia.errors import InvalidArgumentError
from differentia.messages.records import ABSENT, PRESENT, Statement

_WITHDRAWN = frozenset({"entered-in-error", "cancelled", "stopped"})
# Of two results for one moment, that with the higher rank replaces the other.
_PRELIMINARY, _FINAL, _CORRECTED = range(3)
_RANK_OF_STATUS = {
    **dict.fromkeys(("registered", "partial", "preliminary", "in-progress"), _PRELIMINARY),
    **dict.fromkeys(("", "unknown", "final", "appended", "completed"), _FINAL),
    **dict.fromkeys(("amended", "corrected"), _CORRECTED),
}
_ACTIVE = frozenset({"active", "recurrence", "relapse"})
_UNSURE = frozenset({"provisional", "differential", "unconfirmed"})
_OF_VISIT, _OF_PAST_VISIT, _UNSURE_OF_VISIT, _OF_PROBLEM_LIST = range(4)  # as a case's diagnosis, best first

# Reasons, as a warning counts them: "3 not active".
_IN_ERROR = "cancelled or entered in error"
_NO_VALUE = "with no value to read"
_MODIFIED = "with a modifier that may change the meaning"
_ENDED = "not active"
_UNCONFIRMED = "not confirmed"
_NO_STATUS = "with no clinicalStatus"


class RankedStatement(NamedTuple):
    statement: Statement
    rank: int = _FINAL

    @property
    def time(self) -> str:
        return self.statement.time


Outcome: TypeAlias = RankedStatement | str  # or why something is left out


def outcomes_of(lineage: Sequence[Resource], has_members: bool) -> Iterator[Outcome]:
    """Yield an outcome for each part of a resource. `lineage` is the resource, then the panels and report above it."""
    resource = lineage[0]
    kind = resource.resource_type
    if any(_status(holder) in _WITHDRAWN for holder in lineage):
        yield _IN_ERROR
    elif any(holder.is_modified() for holder in lineage):
        yield _MODIFIED
    elif kind == "Observation":
        yield from _observation(lineage)
    elif kind == "Condition":
        yield _condition(resource)
    elif kind == "QuestionnaireResponse":
        yield from _answers(resource.item, time_of(resource), _RANK_OF_STATUS[_status(resource)])
    elif kind == "DiagnosticReport" and not has_members:
        yield _NO_VALUE


def has_lapsed(resource: Resource) -> bool:
    """Say whether the resource is withdrawn, or is a Condition that has ended."""
    if _status(resource) in _WITHDRAWN:
        return True
    return resource.resource_type == "Condition" and _condition(resource) in (_IN_ERROR, _ENDED)


def has_ended(condition: Resource) -> bool:
    return _condition(condition) == _ENDED


def rank_as_diagnosis(condition: Resource) -> int | None:
    """Return how well a Condition labels its case, from 0 for the best, or None if it cannot.

    A visit's diagnosis needs no clinical status, and was the answer even if it has since resolved.
    """
    if has_lapsed(condition) and not has_ended(condition):
        return None
    outcome = _MODIFIED if condition.is_modified() else _condition(condition)
    is_active = isinstance(outcome, RankedStatement) and outcome.statement.value == PRESENT
    if not is_of_a_visit(condition):
        return _OF_PROBLEM_LIST if is_active else None
    if is_active or outcome == _NO_STATUS:
        return _OF_VISIT
    if outcome == _ENDED:
        return _OF_PAST_VISIT
    return _UNSURE_OF_VISIT if outcome == _UNCONFIRMED else None


def is_charted(condition: Resource) -> bool:
    """Say whether a Condition names what the patient has, or is suspected to have."""
    outcome = _condition(condition)
    if isinstance(outcome, RankedStatement):
        return outcome.statement.value == PRESENT
    return outcome in (_NO_STATUS, _UNCONFIRMED) and not has_lapsed(condition)


def is_of_a_visit(condition: Resource) -> bool:
    """Say whether the Condition is one visit's diagnosis, as opposed to one on the list of problems."""
    return any("encounter-diagnosis" in category.words() for category in condition.category)


def _status(resource: Resource) -> str:
    status = resource.status.strip().casefold()
    if status not in _RANK_OF_STATUS and status not in _WITHDRAWN:
        raise InvalidArgumentError(f"A {resource.resource_type} has the status {status[:40]!r}, which FHIR R4 lacks.")
    return status


def _observation(lineage: Sequence[Resource]) -> Iterator[Outcome]:
    observation = lineage[0]
    time = time_within(lineage)
    if observation.focus:
        yield "about someone or something else"
        return
    if observation.data_absent_reason is not None or _status(observation) == "registered":
        yield _NO_VALUE
        return

    rank = _RANK_OF_STATUS[_status(observation)]
    outcome = _measurement(observation, observation.component, time, rank)
    is_panel = observation.component or observation.has_member
    if outcome != _NO_VALUE or not is_panel:  # a panel needs no value of its own
        yield outcome
    for component in observation.component:
        yield _measurement(component, (), time, rank)


def _measurement(part: CodedValue, components: Sequence[CodedValue], time: str, rank: int) -> Outcome:
    codes = codes_of(part.code)
    statement = with_value(Statement(codes, units=("",), time=time), part)
    if part.modifier_extension:
        return _MODIFIED
    if statement is None or part.data_absent_reason is not None:
        return _NO_VALUE
    if is_in_doubt(statement, part) or (is_assertion(codes) and not is_plainly_asserted(part, components)):
        return _MODIFIED
    return RankedStatement(statement, rank)


def _condition(condition: Resource) -> Outcome:
    verdicts = condition.verification_status.words() if condition.verification_status else {"confirmed"}
    codes = codes_of(condition.code)
    time = time_of(condition)
    if "entered-in-error" in verdicts:
        return _IN_ERROR
    if "refuted" in verdicts:
        return RankedStatement(Statement(codes, ABSENT, time=time))
    if is_qualified(condition.code):
        return _MODIFIED
    is_inactive = condition.clinical_status and _ACTIVE.isdisjoint(condition.clinical_status.words())
    if is_inactive or condition.has_abated():
        return _ENDED
    if "confirmed" not in verdicts or verdicts & _UNSURE:
        return _UNCONFIRMED
    if not condition.clinical_status:
        return _NO_STATUS
    return RankedStatement(Statement(codes, PRESENT, time=time, is_standing=not is_of_a_visit(condition)))


def _answers(questions: Sequence[Item], time: str, rank: int) -> Iterator[Outcome]:
    for question in questions:
        if question.modifier_extension or any(answer.modifier_extension for answer in question.answer):
            yield _MODIFIED
            continue
        codes = (question.link_id,) if question.link_id else ()
        for answer in question.answer:
            statement = with_value(Statement(codes, time=time), answer)
            yield RankedStatement(statement, rank) if statement else _NO_VALUE
            yield from _answers(answer.item, time, rank)
        yield from _answers(question.item, time, rank)
