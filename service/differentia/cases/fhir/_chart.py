"""Which of one patient's resources are evidence.

1. Of several versions of a resource, the last counts.
2. Each resource gives statements, or reasons to leave it out.
3. Statements that have since resolved, or are too old, are left out.
4. Of statements with the same codes, the newest count.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from msgspec.structs import replace

from differentia.cases.fhir._background import age_of, sex_of
from differentia.cases.fhir._outcomes import Outcome, RankedStatement, has_ended, has_lapsed, is_of_a_visit, outcomes_of
from differentia.cases.fhir._resources import Resource
from differentia.cases.fhir._values import codes_of
from differentia.messages.records import (
    PRESENT,
    SUPERSEDED,
    Record,
    Statement,
    checked_time,
    first_day,
    is_before,
    latest,
)

_DEEPEST_PANEL = 8  # which also ends a circle of panels that hold each other


class Filed(NamedTuple):
    """A resource, with its links to the patient's others."""

    resource: Resource
    names: Sequence[str]  # by which others refer to it
    members: Sequence[str]  # the results of a report or of a panel


def read_chart(chart: Sequence[Filed], left_out: Counter[str], since: str) -> tuple[Record, tuple[str, ...] | None]:
    """Return the patient's record, and the diagnoses for where no network says which Conditions are diseases.

    `left_out` has the counts so far, by reason, and is added to.
    """
    current = _current_versions(chart)
    ends = _ends_by_code(current)
    kept: list[RankedStatement] = []
    conditions: list[tuple[Resource, Statement]] = []
    for resource, outcome in _outcomes(current):
        if isinstance(outcome, str):
            left_out[outcome] += 1
        elif reason := _reason_to_leave_out(outcome.statement, ends, since):
            left_out[reason] += 1
        else:
            kept.append(outcome)
            if resource.resource_type == "Condition":
                conditions.append((resource, outcome.statement))

    statements = _newest(kept)
    left_out[SUPERSEDED] += len(kept) - len(statements) + len(chart) - len(current)
    left_out["referred to, but not included"] = _count_missing_members(chart, current)
    statements += _background(current, kept)
    counts = sorted((reason, count) for reason, count in left_out.items() if count > 0)
    return Record(tuple(statements), tuple(counts), is_whole=True), _diagnoses(conditions)


def _current_versions(chart: Sequence[Filed]) -> list[Filed]:
    """Return the last version of each resource. Two exports can hold two versions of one."""
    versions = defaultdict[object, list[Filed]](list)
    for position, filed in enumerate(chart):
        identity = (filed.resource.resource_type, filed.names[0]) if filed.names else position
        versions[identity].append(filed)
    return [filed for history in versions.values() for filed in _last_versions(history)]


def _last_versions(history: Sequence[Filed]) -> Sequence[Filed]:
    last = latest(history, lambda filed: checked_time(filed.resource.meta.last_updated))
    if len(last) < 2:
        return last
    # Where no date tells, one that is withdrawn or resolved came last. It replaces only those with its codes,
    # since some tools give different findings one id.
    lapsed = {codes_of(filed.resource.code): filed for filed in last if has_lapsed(filed.resource)}
    return [filed for filed in last if lapsed.get(codes_of(filed.resource.code), filed) is filed]


def _ends_by_code(chart: Sequence[Filed]) -> dict[str, str]:
    """Return the last day on which each code's Condition ended, where one is given."""
    ended = []
    for filed in chart:
        resource = filed.resource
        if resource.resource_type == "Condition" and resource.abatement_date_time and has_ended(resource):
            ended.append((checked_time(resource.abatement_date_time), resource))
    ended.sort(key=itemgetter(0))
    return {code: time for time, condition in ended for code in codes_of(condition.code)}


def _outcomes(chart: Sequence[Filed]) -> Iterator[tuple[Resource, Outcome]]:
    holders = {name: filed for filed in chart for name in filed.members}
    for filed in chart:
        for outcome in outcomes_of(_lineage(filed, holders), has_members=bool(filed.members)):
            yield filed.resource, outcome


def _lineage(filed: Filed, holders: Mapping[str, Filed]) -> list[Resource]:
    """Return the resource, then the panels and the report that hold it."""
    lineage = [filed.resource]
    # Only an Observation is held. A report may have the id of some Observation.
    while filed.resource.resource_type == "Observation" and len(lineage) < _DEEPEST_PANEL:
        above = [holders[name] for name in filed.names if name in holders]
        if not above:
            break
        filed = above[0]
        lineage.append(filed.resource)
    return lineage


def _reason_to_leave_out(statement: Statement, ends: Mapping[str, str], since: str) -> str | None:
    if not statement.codes:
        return "with no code"
    if statement.is_standing:
        return None
    if statement.value == PRESENT and any(is_before(statement.time, ends.get(code, "")) for code in statement.codes):
        return "since resolved"
    if since and not statement.time:
        return "with no date"
    if since and is_before(first_day(statement.time), since):
        return f"from before {since}"
    return None


def _newest(kept: Sequence[RankedStatement]) -> list[Statement]:
    """Return the latest statements for each set of codes, and of those for one moment the best ranked, each once."""
    by_codes = defaultdict[tuple[str, ...], list[RankedStatement]](list)
    for ranked in kept:
        by_codes[ranked.statement.codes].append(ranked)

    newest: dict[Statement, Statement] = {}
    for history in by_codes.values():
        last = latest(history)
        best_rank: dict[str, int] = {}
        for statement, rank in last:
            best_rank[statement.time] = max(rank, best_rank.get(statement.time, rank))
        for statement, rank in last:
            if rank == best_rank[statement.time]:
                newest.setdefault(replace(statement, quantity=None), statement)  # 5 and "5" say the same
    return list(newest.values())


def _count_missing_members(chart: Sequence[Filed], current: Sequence[Filed]) -> int:
    members = {name for filed in current for name in filed.members}
    included = {name for filed in chart for name in filed.names}
    return len(members - included)


def _background(chart: Sequence[Filed], kept: Sequence[RankedStatement]) -> list[Statement]:
    last_seen = max((statement.time for statement, _ in kept if not statement.is_standing), default="")
    statements = []
    for filed in chart:
        if filed.resource.resource_type == "Patient" and not filed.resource.is_modified():
            statements += sex_of(filed.resource)
            statements += age_of(filed.resource, last_seen)
    return statements


def _diagnoses(conditions: Sequence[tuple[Resource, Statement]]) -> tuple[str, ...] | None:
    """Return the codes of the visits' diagnoses, or else those of the other Conditions. An HPO term is a finding."""
    of_visits = []
    others = []
    for condition, statement in conditions:
        code = statement.codes[0]
        if statement.value != PRESENT or code.startswith("HP:"):
            continue
        if is_of_a_visit(condition):
            of_visits.append(code)
        else:
            others.append(code)
    return tuple(dict.fromkeys(of_visits or others)) or None
