"""Which of one patient's resources are evidence.

1. Of several versions of a resource, the last counts.
2. Each resource gives statements, or reasons to leave it out.
3. Statements that have since resolved, lie outside the timespan, or are dated in the future are left out.
4. Of statements with the same codes, the newest count.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter

from msgspec.structs import replace

from differentia.cases.fhir._background import age_today, background_of
from differentia.cases.fhir._codes import codes_of
from differentia.cases.fhir._names import names_in
from differentia.cases.fhir._outcomes import (
    Outcome,
    RankedStatement,
    has_ended,
    has_lapsed,
    is_charted,
    is_of_a_visit,
    outcomes_of,
    rank_as_diagnosis,
)
from differentia.cases.fhir._replay import as_it_stood, was_issued_after
from differentia.cases.fhir._resources import Filed, Resource
from differentia.cases.fhir._times import time_of
from differentia.messages.answers import CodeCount
from differentia.messages.records import (
    PRESENT,
    SUPERSEDED,
    Record,
    Statement,
    Timespan,
    checked_time,
    first_day,
    is_before,
    is_future,
    latest,
    may_be_after,
)

_LONGEST_LINEAGE = 32  # the reports and panels that hold one result, far more than any real one has


def read_chart(chart: Sequence[Filed], left_out: Counter[str], span: Timespan) -> Record:
    """Return the patient's record. `left_out` has the counts so far, by reason, and is added to."""
    current = _current_versions(chart)
    if span.until:
        current = [filed._replace(resource=as_it_stood(filed.resource, span.until)) for filed in current]
    stated = []
    for outcome in _outcomes(current, span.until):
        if isinstance(outcome, str):
            left_out[outcome] += 1
        else:
            stated.append(outcome)

    # To hide who it is about, a whole record may have been moved into the future.
    is_shifted = all(is_future(ranked.time) for ranked in stated if ranked.time)
    ends = _ends_by_code(current, is_shifted)
    kept = []
    for ranked in stated:
        if is_future(ranked.time) and not is_shifted:
            left_out["dated in the future"] += 1
        elif reason := _reason_to_leave_out(ranked.statement, ends, span):
            left_out[reason] += 1
        else:
            kept.append(ranked)

    statements = _newest(kept)
    left_out[SUPERSEDED] += len(kept) - len(statements) + len(chart) - len(current)
    left_out["referred to, but not included"] = _count_missing_members(chart, current)
    resources = [filed.resource for filed in current]
    last_seen = max((statement.time for statement, _ in kept if not statement.is_standing), default="")
    statements += background_of(current, last_seen, span.until, left_out)
    counts = sorted((reason, count) for reason, count in left_out.items() if count > 0)
    names = names_in(resources)
    conditions = [resource for resource in resources if resource.resource_type == "Condition"]
    return Record(
        tuple(statements),
        tuple(counts),
        is_whole=True,
        diagnoses=_diagnoses(conditions, span),
        names=names,
        charted=tuple(_as_diagnosis(condition) for condition in conditions if is_charted(condition)),
        until=span.until,
        age_today=() if span.until else age_today(current),
        code_counts=_code_counts(kept, dict(names)),
    )


def _code_counts(kept: Sequence[RankedStatement], displays: Mapping[str, str]) -> tuple[CodeCount, ...]:
    counts = Counter(statement.codes[0] for statement, _ in kept)
    return tuple(CodeCount(code, count, displays.get(code, "")) for code, count in sorted(counts.items()))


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


def _ends_by_code(chart: Sequence[Filed], is_shifted: bool) -> dict[str, str]:
    """Return the last day on which each code's Condition ended, where one is given."""
    ended = []
    for filed in chart:
        resource = filed.resource
        if resource.resource_type == "Condition" and resource.abatement_date_time and has_ended(resource):
            end = checked_time(resource.abatement_date_time)
            if is_shifted or not is_future(end):
                ended.append((end, resource))
    ended.sort(key=itemgetter(0))
    return {code: time for time, condition in ended for code in codes_of(condition.code)}


def _outcomes(chart: Sequence[Filed], until: str) -> Iterator[Outcome]:
    holders = defaultdict[str, list[Filed]](list)
    for filed in chart:
        for name in filed.members:
            holders[name].append(filed)
    for named in holders.values():
        # In an order that is not the input's: any that is withdrawn, then the earliest.
        named.sort(
            key=lambda holder: (not has_lapsed(holder.resource), time_of(holder.resource), holder.resource.issued)
        )
    for filed in chart:
        lineage = _lineage(filed, holders)
        is_too_late = bool(until) and was_issued_after(lineage, until)
        for outcome in outcomes_of(lineage, has_members=bool(filed.members)):
            if is_too_late:
                yield _from_after(until)
            elif isinstance(outcome, str):
                yield outcome
            else:
                yield RankedStatement(replace(outcome.statement, resource=filed.reference), outcome.rank)


def _from_after(until: str) -> str:
    return f"from after {until}"


def _lineage(filed: Filed, holders: Mapping[str, Sequence[Filed]]) -> list[Resource]:
    """Return the resource, then every panel and report that holds it, the nearest first."""
    lineage = [filed]
    for held in lineage:  # which grows as holders are found
        # Only an Observation is held. A report may have the id of some Observation.
        if held.resource.resource_type != "Observation" or len(lineage) > _LONGEST_LINEAGE:
            continue
        for name in (*held.names, *held.identifiers):
            for holder in holders.get(name, ())[:_LONGEST_LINEAGE]:
                if not any(holder is known for known in lineage):
                    lineage.append(holder)
    return [member.resource for member in lineage]


def _reason_to_leave_out(statement: Statement, ends: Mapping[str, str], span: Timespan) -> str | None:
    since, until = span
    if not statement.codes:
        return "with no code"
    if until and not statement.time:
        return "with no date"
    if may_be_after(statement.time, until):
        return _from_after(until)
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
                what_it_says = replace(statement, quantity=None, resource="")  # 5 and "5" say the same
                newest.setdefault(what_it_says, statement)
    return list(newest.values())


def _count_missing_members(chart: Sequence[Filed], current: Sequence[Filed]) -> int:
    members = {name for filed in current for name in filed.members}
    included = {name for filed in chart for name in (*filed.names, *filed.identifiers)}
    return len(members - included)


def _as_diagnosis(condition: Resource) -> Statement:
    is_standing = not is_of_a_visit(condition)
    return Statement(codes_of(condition.code), PRESENT, time=time_of(condition), is_standing=is_standing)


def _diagnoses(conditions: Sequence[Resource], span: Timespan) -> tuple[tuple[str, ...], ...]:
    """Return the codes of the Conditions that best label the case. An HPO term is a finding, and no diagnosis."""
    by_rank = defaultdict[int, list[tuple[str, ...]]](list)
    for condition in conditions:
        diagnosis = _as_diagnosis(condition)
        codes = diagnosis.codes
        rank = rank_as_diagnosis(condition)
        if rank is not None and not _reason_to_leave_out(diagnosis, {}, span) and not codes[0].startswith("HP:"):
            by_rank[rank].append(codes)
    if not by_rank:
        return ()
    return tuple(dict.fromkeys(by_rank[min(by_rank)]))
