"""From all of a note's sightings to one case, in which no finding is given in two ways."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from differentia.messages.notices import Notices
from differentia.vocabulary._names import listed
from differentia.vocabulary._resolver import Resolver
from differentia.vocabulary.notes._sightings import Sighting, is_yes_or_no
from differentia.vocabulary.notes._verdicts import ABSENT, PAST, PRESENT
from differentia.vocabulary.records import DatedValue, unasked_findings
from differentia.vocabulary.values import ParsedValue, possible_states
from differentia_store.network import Variable


class Placed(NamedTuple):
    """A sighting, with its start and end counted from the top of the note."""

    sighting: Sighting
    is_examination: bool


class NoteCase:
    """Settles each finding. The sightings of one that cannot be settled become uncertain."""

    def __init__(self, resolver: Resolver, placed: Sequence[Placed], notices: Notices, counts_history: bool) -> None:
        self._resolver = resolver
        self._counts_history = counts_history
        self._chosen: dict[Variable, Sighting] = {}
        self._doubts: dict[Variable, str] = {}
        by_finding = defaultdict[Variable, list[Placed]](list)
        for member in placed:
            if member.sighting.verdict.status in (PRESENT, ABSENT):
                by_finding[member.sighting.finding].append(member)
        for finding, asserted in by_finding.items():
            self._settle(finding, asserted)
        self._leave_out_ended(placed)
        self._warn_of_differences(by_finding, notices)
        self._leave_out_orphaned_details()
        self._leave_out_unasked()

        chosen = self._chosen.values()
        yes_or_no = [sighting for sighting in chosen if is_yes_or_no(sighting.finding)]
        self.present = tuple(sighting.finding.id for sighting in yes_or_no if sighting.verdict.status == PRESENT)
        self.absent = tuple(sighting.finding.id for sighting in yes_or_no if sighting.verdict.status == ABSENT)
        self.findings = {sighting.finding.id: sighting.value for sighting in chosen if sighting.value is not None}
        self.sightings = [self._as_settled(member.sighting) for member in placed]
        if assumed := [sighting.finding.name for sighting in chosen if sighting.is_unit_assumed]:
            notices.add(
                "ASSUMED_UNIT", f"These have no unit in the note, and are taken in the network's: {listed(assumed)}."
            )

    def _settle(self, finding: Variable, asserted: Sequence[Placed]) -> None:
        affirmed = [member.sighting for member in asserted if member.sighting.verdict.status == PRESENT]
        candidates = affirmed or [member.sighting for member in asserted]
        statuses = [member.sighting.verdict.status for member in asserted if not _is_weak_denial(member)]
        if affirmed and statuses[-1] == ABSENT and not self._counts_history:
            self._doubts[finding] = "the note affirms it, and then denies it"
        elif chosen := self._most_exact(candidates):
            self._chosen[finding] = chosen
        else:
            self._doubts[finding] = "the note gives it several values"

    def _leave_out_ended(self, placed: Sequence[Placed]) -> None:
        """Doubt a finding whose last mention says that it is over: "Cough last week. The cough has settled"."""
        last_verdicts = {member.sighting.finding: member.sighting.verdict for member in placed}
        for finding, sighting in list(self._chosen.items()):
            last = last_verdicts[finding]
            has_ended = last.status == PAST and not last.is_history
            if has_ended and sighting.verdict.status == PRESENT and not self._counts_history:
                self._leave_out(finding, "the note says later that it has ended")

    def _leave_out_orphaned_details(self) -> None:
        """A side or a duration would imply the finding that is in doubt."""
        for finding, sighting in list(self._chosen.items()):
            if sighting.detail_of and sighting.detail_of in self._doubts:
                self._leave_out(finding, f"it counts only with {sighting.detail_of.name}")

    def _leave_out(self, finding: Variable, reason: str) -> None:
        del self._chosen[finding]
        self._doubts[finding] = reason

    def _most_exact(self, sightings: Sequence[Sighting]) -> Sighting | None:
        """Return the last of those that say most, or None if some contradict it."""
        with_values = [sighting for sighting in sightings if sighting.value is not None]
        if not with_values:
            return sightings[0]
        if not with_values[0].finding.states:
            return with_values[-1] if len({sighting.value for sighting in with_values}) == 1 else None
        states = [possible_states(self._parsed(sighting)) for sighting in with_values]
        shared = set.intersection(*states)
        agreeing = [sighting for sighting, possible in zip(with_values, states, strict=True) if possible == shared]
        return agreeing[-1] if agreeing else None

    def _parsed(self, sighting: Sighting) -> ParsedValue:
        is_present = sighting.verdict.status == PRESENT
        value = is_present if sighting.value is None else sighting.value
        _, parsed = self._resolver.read(sighting.finding.id, value)
        return parsed

    def _warn_of_differences(self, by_finding: dict[Variable, list[Placed]], notices: Notices) -> None:
        overruled = [
            finding.name
            for finding, asserted in by_finding.items()
            if finding in self._chosen and len({member.sighting.verdict.status for member in asserted}) > 1
        ]
        if overruled:
            text = f"These are both affirmed and denied, and count as present: {listed(overruled)}."
            notices.add("MENTIONS_DIFFER", text)
        if self._doubts:
            names = listed([finding.name for finding in self._doubts])
            notices.add(
                "MENTIONS_DIFFER", f"These are left out, since the note says different things of them: {names}."
            )

    def _leave_out_unasked(self) -> None:
        """Treat follow-ups as a record's are: "no pleuritic pain" must not imply that there is chest pain."""
        resolver = self._resolver
        if not resolver.gates:
            return
        values = {
            resolver.variable(finding.id): DatedValue(self._parsed(sighting), "")
            for finding, sighting in self._chosen.items()
        }
        contradicted, unasked = unasked_findings(resolver, values)
        for variable in (*contradicted, *unasked):
            finding = resolver.variables.items[variable]
            if variable in contradicted:
                self._leave_out(finding, "its follow-up or its gate contradicts it")
            else:
                gate = resolver.variables.items[resolver.gates[variable].variable]
                self._leave_out(finding, f"it counts only with {gate.name}")

    def _as_settled(self, sighting: Sighting) -> Sighting:
        if sighting.finding in self._doubts and sighting.verdict.status in (PRESENT, ABSENT):
            return sighting.doubted(self._doubts[sighting.finding])
        return sighting


def _is_weak_denial(member: Placed) -> bool:
    """A symptom can be real though it is not seen at the examination, or is new, or one measurement is normal."""
    sighting = member.sighting
    is_weak = member.is_examination or sighting.verdict.is_history or isinstance(sighting.value, float)
    return is_weak and sighting.verdict.status == ABSENT
