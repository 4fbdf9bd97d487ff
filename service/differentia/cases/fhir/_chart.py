"""Which of one patient's resources are evidence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from differentia.cases.fhir._background import age_of, sex_of
from differentia.cases.fhir._resources import Component, Item, Resource
from differentia.cases.fhir._values import codes_of, may_be_negated, with_value
from differentia.errors import InvalidArgumentError
from differentia.messages.records import (
    ABSENT,
    PRESENT,
    SUPERSEDED,
    Record,
    Statement,
    checked_time,
    first_day,
    is_before,
    latest,
)

_WITHDRAWN = frozenset({"entered-in-error", "cancelled", "stopped"})
# Of two results for one moment, that with the higher rank replaces the other.
_RANKS = {
    **dict.fromkeys(("registered", "partial", "preliminary", "in-progress"), 0),
    **dict.fromkeys(("", "unknown", "final", "appended", "completed"), 1),
    **dict.fromkeys(("amended", "corrected"), 2),
}
_ACTIVE = frozenset({"active", "recurrence", "relapse"})
_DEEPEST_PANEL = 8

_IN_ERROR, _NO_VALUE = "cancelled or entered in error", "with no value to read"
_MODIFIED, _ENDED = "with a modifier that may change the meaning", "not active"


class Filed(NamedTuple):
    resource: Resource
    names: Sequence[str]  # by which others refer to it
    members: Sequence[str]  # the results of a report or of a panel


class _Statement(NamedTuple):
    entry: Statement
    rank: int = 1


Outcomes = Iterator[_Statement | str]  # or why something is left out


def _status(resource: Resource) -> str:
    if (status := resource.status.strip().casefold()) not in _RANKS and status not in _WITHDRAWN:
        raise InvalidArgumentError(f"A {resource.resource_type} has the status {status[:40]!r}, which FHIR R4 lacks.")
    return status


def _observation(lineage: Sequence[Resource]) -> Outcomes:
    """`lineage` is the Observation, then the panels and the report that hold it."""
    own = lineage[0]
    times = [*(each.time() for each in lineage), *(each.issued for each in lineage)]
    time = checked_time(next(filter(None, times), ""))
    if own.focus:
        yield "about someone or something else"
    elif own.data_absent_reason is not None or _status(own) == "registered":
        yield _NO_VALUE
    else:
        parts: Sequence[Component] = (own, *own.component)
        for part in parts:
            entry = with_value(Statement(codes_of(part.code), units=("",), time=time), part)
            if part.modifier_extension or may_be_negated(part, own.component if part is own else ()):
                yield _MODIFIED
            elif entry and part.data_absent_reason is None:
                yield _Statement(entry, _RANKS[_status(own)])
            elif part is not own or not (own.component or own.has_member):
                yield _NO_VALUE


def _is_of_a_visit(condition: Resource) -> bool:
    return any("encounter-diagnosis" in each.words() for each in condition.category)


def _condition(own: Resource) -> _Statement | str:
    verdict = own.verification_status.words() if own.verification_status else {"confirmed"}
    codes, time = codes_of(own.code), checked_time(own.time())
    if "entered-in-error" in verdict:
        return _IN_ERROR
    if "refuted" in verdict:
        return _Statement(Statement(codes, ABSENT, time=time))
    if own.has_abated() or (own.clinical_status and _ACTIVE.isdisjoint(own.clinical_status.words())):
        return _ENDED
    if "confirmed" not in verdict or not verdict.isdisjoint(("provisional", "differential", "unconfirmed")):
        return "not confirmed"
    if not own.clinical_status:
        return "with no clinicalStatus"
    return _Statement(Statement(codes, PRESENT, time=time, is_standing=not _is_of_a_visit(own)))


def _abatements(resources: Iterable[Resource]) -> dict[str, str]:
    """Return the last day on which each code's Condition ended, where one is given."""
    ended = (each for each in resources if each.resource_type == "Condition" and each.abatement_date_time)
    dated = ((checked_time(each.abatement_date_time), each) for each in ended if _condition(each) == _ENDED)
    return {code: time for time, each in sorted(dated, key=itemgetter(0)) for code in codes_of(each.code)}


def _has_ended(entry: Statement, ends: Mapping[str, str]) -> bool:
    is_passing = entry.value == PRESENT and not entry.is_standing
    return is_passing and any(is_before(entry.time, ends.get(code, "")) for code in entry.codes)


def _answers(items: Sequence[Item], time: str, rank: int) -> Outcomes:
    for item in items:
        if item.modifier_extension or any(each.modifier_extension for each in item.answer):
            yield _MODIFIED
            continue
        for answer in item.answer:
            entry = with_value(Statement((item.link_id,) * bool(item.link_id), time=time), answer)
            yield _Statement(entry, rank) if entry else _NO_VALUE
            yield from _answers(answer.item, time, rank)
        yield from _answers(item.item, time, rank)


def _has_lapsed(own: Resource) -> bool:
    return _status(own) in _WITHDRAWN or (own.resource_type == "Condition" and _condition(own) in (_IN_ERROR, _ENDED))


def _last_versions(versions: Sequence[Filed]) -> Sequence[Filed]:
    """Where no date tells, one that is withdrawn or resolved came last. Some tools give different findings one id."""
    if len(last := latest(versions, lambda each: checked_time(each.resource.meta.last_updated))) < 2:
        return last
    lapsed = {codes_of(each.resource.code): each for each in last if _has_lapsed(each.resource)}
    return [each for each in last if lapsed.get(codes_of(each.resource.code), each) is each]


def _current(filed: Sequence[Filed]) -> list[Filed]:
    """Two exports can hold two versions of one resource."""
    versions = defaultdict[object, list[Filed]](list)
    for at, each in enumerate(filed):
        versions[(each.resource.resource_type, each.names[0]) if each.names else at].append(each)
    return [each for own in versions.values() for each in _last_versions(own)]


def _lineage(own: Filed, holders: Mapping[str, Filed]) -> list[Resource]:
    lineage = [own.resource]
    while len(lineage) < _DEEPEST_PANEL and (above := [holders[name] for name in own.names if name in holders]):
        lineage.append((own := above[0]).resource)
        if own.resource.resource_type != "Observation":  # a report may have the id of some Observation
            break
    return lineage


def _outcomes(filed: Sequence[Filed]) -> Iterator[tuple[Resource, _Statement | str]]:
    holders = {name: each for each in filed for name in each.members}
    for each in filed:
        own, kind = each.resource, each.resource.resource_type
        lineage = _lineage(each, holders) if kind == "Observation" else [own]
        if any(_status(holder) in _WITHDRAWN for holder in lineage):
            yield own, _IN_ERROR
        elif any(holder.modifier_extension or holder.implicit_rules for holder in lineage):
            yield own, _MODIFIED
        elif kind == "Observation":
            yield from ((own, outcome) for outcome in _observation(lineage))
        elif kind == "Condition":
            yield own, _condition(own)
        elif kind == "QuestionnaireResponse":
            yield from (
                (own, outcome) for outcome in _answers(own.item, checked_time(own.authored), _RANKS[_status(own)])
            )
        elif kind == "DiagnosticReport" and not each.members:
            yield own, _NO_VALUE


def _newest(statements: Sequence[_Statement]) -> list[Statement]:
    by_codes = defaultdict[tuple[str, ...], list[_Statement]](list)
    for each in statements:
        by_codes[each.entry.codes].append(each)
    entries = []
    for own in by_codes.values():
        last = latest(own, lambda each: each.entry.time)
        best = {each.entry.time: each.rank for each in sorted(last, key=lambda each: each.rank)}
        entries += [each.entry for each in last if each.rank == best[each.entry.time]]
    return list(dict.fromkeys(entries))


def read_chart(filed: Sequence[Filed], left_out: Counter[str], since: str) -> tuple[Record, tuple[str, ...] | None]:
    """Also return the diagnoses, for where no network says which Conditions are diseases."""
    current, kept, seen = _current(filed), list[_Statement](), {""}
    diagnoses: dict[bool, list[str]] = {True: [], False: []}
    ends = _abatements(each.resource for each in current)
    for resource, outcome in _outcomes(current):
        if isinstance(outcome, str):
            left_out[outcome] += 1
        elif not (entry := outcome.entry).codes:
            left_out["with no code"] += 1
        elif _has_ended(entry, ends):
            left_out["since resolved"] += 1
        elif since and not entry.is_standing and (not entry.time or is_before(first_day(entry.time), since)):
            left_out[f"from before {since}" if entry.time else "with no date"] += 1
        else:
            kept.append(outcome)
            seen.add("" if entry.is_standing else entry.time)
            if resource.resource_type == "Condition" and entry.value == PRESENT and entry.codes[0][:3] != "HP:":
                diagnoses[_is_of_a_visit(resource)].append(entry.codes[0])
    entries, names = _newest(kept), {name for each in filed for name in each.names}
    left_out["referred to, but not included"] = len({name for each in current for name in each.members} - names)
    left_out[SUPERSEDED] += len(kept) - len(entries) + len(filed) - len(current)
    for own in (each.resource for each in current if each.resource.resource_type == "Patient"):
        if not (own.modifier_extension or own.implicit_rules):
            entries += [*sex_of(own), *age_of(own, max(seen))]
    labels = tuple(dict.fromkeys(diagnoses[True] or diagnoses[False]))
    return Record(tuple(entries), tuple(sorted((+left_out).items())), is_whole=True), labels or None
