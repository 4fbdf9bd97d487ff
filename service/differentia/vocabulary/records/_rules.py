"""What a patient's record says of a network's findings.

1. Each statement is matched to a variable by its codes.
2. Of a variable's statements that are still valid, the latest count. What is given outright replaces them.
3. Follow-ups that do not fit their gates are left out.
4. Warnings say what was used, what was not, and what is old.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple, TypeAlias

from differentia.errors import UnknownFindingError
from differentia.messages.answers import RecordUse, UsedFinding
from differentia.messages.notices import Notices
from differentia.messages.records import SUPERSEDED, Record, Statement, day_of, is_before, is_future, latest
from differentia.messages.values import Value
from differentia.vocabulary._names import LONGEST_ECHO, listed
from differentia.vocabulary._resolver import Referent, Resolver
from differentia.vocabulary.records._follow_ups import NOW, DatedValue, unasked_findings
from differentia.vocabulary.records._statements import (
    KnownStatement,
    RecordedFinding,
    UnusableError,
    agreed_finding,
    unrefuted_diseases,
)
from differentia.vocabulary.records._unknown_codes import UnknownCodes, is_little
from differentia.vocabulary.records._validity import is_valid, present_time
from differentia_store.network.knowledge import AGE_CODES

_Outright: TypeAlias = Mapping[int | None, tuple[str, Value]]  # by variable, or None for names that the network lacks
_MOST_DOUBTS_IN_AN_ERROR = 3


class RecordReading(NamedTuple):
    """What a record adds to a patient's findings. The last two are for the answer, and only of a whole record."""

    findings: Sequence[RecordedFinding]
    shown: tuple[UsedFinding, ...] = ()
    use: RecordUse | None = None


NO_RECORD = RecordReading(())


def read_record(
    resolver: Resolver, record: Record, outright: _Outright, skip_unknown: bool, notices: Notices
) -> RecordReading:
    """Return the findings that the record adds to those given `outright`, and warn of what it does not."""
    reader = _RecordReader(resolver, record, outright, notices)
    for statement in _entries_for(resolver, record):
        reader.match(statement)
    for variable, statements in reader.matched.items():
        reader.settle(variable, statements, skip_unknown)
    reader.leave_out_unasked()
    reader.require_some_use()
    reader.report()
    findings = list(reader.used.values())
    if not record.is_whole:
        return RecordReading(findings)
    shown = tuple(chain.from_iterable(finding.shown for finding in findings))
    return RecordReading(findings, shown, reader.use)


def _entries_for(resolver: Resolver, record: Record) -> Sequence[Statement]:
    """Where findings expire, the question is about today, so the age is today's too."""
    if record.until or not (resolver.valid_for and record.age_today):
        return record.entries
    others = [statement for statement in record.entries if statement.codes != AGE_CODES]
    return [*others, *record.age_today]


class _RecordReader:
    """Holds what has become of each statement of one record."""

    def __init__(self, resolver: Resolver, record: Record, outright: _Outright, notices: Notices) -> None:
        self._resolver = resolver
        self._record = record
        self._outright = outright
        self._notices = notices
        self._until = record.until  # from which each `valid_for` runs back
        if resolver.valid_for and not record.until:
            self._until = present_time(resolver.valid_for.values())
        self.matched = defaultdict[int, list[KnownStatement]](list)  # by variable
        self.used: dict[int, RecordedFinding] = {}
        self._lacked: list[Statement] = []  # findings that the network has no variable for
        self._expired: list[str] = []  # a description of each finding that has no valid value
        self._unused_counts = Counter(dict(record.left_out))  # by reason

    def match(self, statement: Statement) -> None:
        """File the statement under the one variable that its codes name."""
        resolver = self._resolver
        referents: dict[int, Referent] = {}  # by variable
        is_ambiguous = False
        for code in statement.codes:
            if referent := resolver.try_to_resolve(code):
                referents.setdefault(referent.variable, referent)
            elif resolver.has(code):
                is_ambiguous = True
                self._doubt(f"Left out {code[:LONGEST_ECHO]}, since it stands for several findings.")

        if len(referents) == 1:
            variable, referent = referents.popitem()
            self.matched[variable].append(KnownStatement(referent, statement))
        elif referents:
            labels = listed([resolver.label(variable) for variable in referents])
            self._doubt(f"Left out an entry whose codes stand for several findings: {labels}.")
        elif not is_ambiguous and statement.is_a_finding:
            self._lacked.append(statement)

    def settle(self, variable: int, statements: Sequence[KnownStatement], skip_unknown: bool) -> None:
        """Decide what the variable's statements say of it, if anything."""
        resolver = self._resolver
        statements = self._still_valid(variable, statements)
        if not statements:
            return
        are_diagnoses = variable in resolver.exclusive and all(
            resolver.diseases.has(known.code) for known in statements
        )
        current = statements if are_diagnoses else latest(statements)
        self._unused_counts[SUPERSEDED] += len(statements) - len(current)
        if variable in self._outright:
            if self._record.is_whole:
                self._unused_counts["replaced by what was given"] += len(current)
            return
        try:
            if are_diagnoses:
                self.used[variable] = unrefuted_diseases(resolver, variable, current)
            else:
                self.used[variable] = agreed_finding(resolver, variable, current, skip_unknown)
        except UnusableError as reason:
            self._doubt_finding(variable, str(reason))

    def _still_valid(self, variable: int, statements: Sequence[KnownStatement]) -> Sequence[KnownStatement]:
        valid_for = self._resolver.valid_for.get(variable)
        if valid_for is None or not self._record.is_whole:  # a phenopacket is a case, and no history
            return statements
        valid = [known for known in statements if is_valid(known.time, valid_for, self._until)]
        self._unused_counts["too old or undated for their valid_for"] += len(statements) - len(valid)
        if not valid and variable not in self._outright:
            name = self._resolver.variables.items[variable].name
            last_recorded = day_of(max(known.time for known in statements)) or "no date"
            self._expired.append(f"{name} ({last_recorded}, valid for {valid_for})")
        return valid

    def leave_out_unasked(self) -> None:
        gates = self._resolver.gates
        gates_and_follow_ups = {*gates, *(gate.variable for gate in gates.values())}
        values = {}
        for variable in gates_and_follow_ups:
            if variable in self._outright:
                _, parsed = self._resolver.read(*self._outright[variable])
                values[variable] = DatedValue(parsed, NOW)
            elif variable in self.used:
                finding = self.used[variable]
                values[variable] = DatedValue(finding.parsed, finding.statement.time)

        contradicted, unasked = unasked_findings(self._resolver, values)
        for variable, reason in contradicted.items():
            del self.used[variable]
            self._doubt_finding(variable, reason)
        for variable in unasked:
            del self.used[variable]
            self._unused_counts["denying a follow-up whose gate is not known to be open"] += 1

    @cached_property
    def _unknown_codes(self) -> UnknownCodes:
        unknown_codes = UnknownCodes()
        unknown_codes.add(self._record, self._lacked)
        return unknown_codes

    @cached_property
    def use(self) -> RecordUse:
        """How much of the record was used, once all of it is settled. What the caller replaced does not count."""
        used = 0
        unused = len(self._unknown_codes)
        for variable, statements in self.matched.items():
            if variable in self._outright or not statements[0].statement.is_a_finding:
                continue
            if variable in self.used:
                used += 1
            else:
                unused += 1
        return RecordUse(used, unused, self._unknown_codes.commonest(), self._until)

    def require_some_use(self) -> None:
        """Refuse a case of which nothing would be known."""
        if self._record.is_whole:
            if self.used or self._expired or self._outright.keys() & self.matched.keys():
                return
            nothing = "Nothing in the record"
        else:
            if self._outright or any(finding.statement.is_a_finding for finding in self.used.values()):
                return
            nothing = "There are no phenotypicFeatures, and nothing else"

        causes = [notice.text for notice in self._notices[:_MOST_DOUBTS_IN_AN_ERROR]]
        if unused := self._describe_unused():
            causes.insert(0, f"Not used: {unused}.")
        if self._record.is_whole and self._unknown_codes:
            causes.append(self._unknown_codes.notice("of the record").text)
        if not causes:
            causes.append("It has only a sex or an age." if self._record.entries else "It is empty.")
        raise UnknownFindingError(f"{nothing} could be used. {' '.join(causes)}")

    def report(self) -> None:
        notices = self._notices
        if self._record.is_whole:
            used = "; ".join(finding.description for finding in self.used.values())
            nothing = "nothing that was not also given" if self._outright else "nothing"
            notices.add("RECORD_USED", f"Used from the record: {used or nothing}.")
        if unused := self._describe_unused():
            notices.add("RECORD_UNUSED", f"Not used from the record: {unused}.")
        if self._record.is_whole and self._unknown_codes and is_little(self.use.used, self.use.unused):
            notices.append(self._unknown_codes.notice("of the record"))
        if self._expired:
            text = f"Left out as not current on {self._until}: {listed(self._expired)}."
            notices.add("RECORD_EXPIRED", text if self._record.until else f"{text} `until=` replays an earlier day.")
        if any(is_future(finding.statement.time) for finding in self.used.values()):
            self._doubt("Findings of the record are dated in the future, and were used as they are.")
        old = listed(self._old_findings()) if self._record.is_whole else ""
        if old:
            text = f"Over a year older than the record's latest finding, and may no longer hold: {old}."
            notices.add("RECORD_OLD", text)

    def _describe_unused(self) -> str:
        first_codes = dict.fromkeys(statement.codes[0][:LONGEST_ECHO] for statement in self._lacked if statement.codes)
        counts = {f"that the network lacks ({listed(list(first_codes))})": len(self._lacked), **self._unused_counts}
        return "; ".join(f"{count:,} {reason}" for reason, count in counts.items() if count)

    def _old_findings(self) -> list[str]:
        """Return those that are old, though no `valid_for` says how long they count."""
        last_day = self._record.latest_date
        if not last_day:
            return []
        year, month_and_day = last_day[:4], last_day[4:]
        year_before = f"{int(year) - 1:04}{month_and_day}"
        old = []
        for variable, finding in self.used.items():
            is_lasting = finding.statement.is_standing or variable in self._resolver.valid_for
            if not is_lasting and is_before(finding.statement.time, year_before):
                old.append(self._resolver.label(variable))
        return old

    def _doubt(self, text: str) -> None:
        self._notices.add("RECORD_DOUBT", text)

    def _doubt_finding(self, variable: int, reason: str) -> None:
        self._doubt(f"Left out the record's {self._resolver.label(variable)}, since {reason}.")
