"""Reading one sentence: each place where it names a finding, with the status and the value that it gives."""

import math
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from differentia.errors import InvalidArgumentError
from differentia.messages.answers import NoteValue
from differentia.vocabulary._resolver import Resolver
from differentia.vocabulary.notes._background import Background
from differentia.vocabulary.notes._details import Details, duration_of, states_beside
from differentia.vocabulary.notes._judging import NO_CUE, Judge, Setting
from differentia.vocabulary.notes._labels import Sense
from differentia.vocabulary.notes._matching import Found
from differentia.vocabulary.notes._measurements import (
    Measurement,
    VitalSigns,
    converted,
    has_second_number,
    is_normal_temperature,
    measurement_after,
    unit_of,
)
from differentia.vocabulary.notes._misgivings import other_quantity
from differentia.vocabulary.notes._sentence import Sentence
from differentia.vocabulary.notes._verdicts import ABSENT, PRESENT, UNCERTAIN, Span, Verdict, plain
from differentia.vocabulary.values import possible_states, yes_or_no
from differentia_store.network import Variable
from differentia_store.network.bands import Band, bands_of
from differentia_store.network.knowledge import lacking_state, present_states
from differentia_store.network.states import absent_and_present


class Sighting(NamedTuple):
    """A finding at one place in a sentence."""

    finding: Variable
    verdict: Verdict
    start: int
    end: int
    value: NoteValue | None = None  # a number, a range or states, if it is more than present or absent
    is_unit_assumed: bool = False
    detail_of: Variable | None = None  # the finding whose side or duration it is

    def doubted(self, cue: str) -> "Sighting":
        return self._replace(verdict=Verdict(UNCERTAIN, cue), value=None)


class SentenceReader:
    """Judges the mentions of one network's findings."""

    def __init__(
        self, resolver: Resolver, findings: Sequence[Variable], risk_factors: Container[str], counts_history: bool
    ) -> None:
        """If it `counts_history`, what the patient has had is present, as a phenotype is."""
        self._resolver = resolver
        self._risk_factors = risk_factors
        self._counts_history = counts_history
        variables = resolver.variables.items
        gate_of = {variables[follow_up]: variables[gate.variable] for follow_up, gate in resolver.gates.items()}
        self._background = Background(findings)
        self._vital_signs = VitalSigns(findings)
        self._details = Details(findings, gate_of, self._background.findings)
        self.background_ids = {finding.id for finding in self._background.findings}
        self.found_without_names = self._background.findings | self._details.named_after_their_gates()

    def sightings(self, text: str, found: Sequence[Found], setting: Setting) -> list[Sighting]:
        """Return what the sentence says of the findings that were found in it, and of vital signs, age and sex."""
        lowered = plain(text)
        measured = self._measured(text, lowered, found)
        stated = list(self._background.find(text))
        if not (measured or stated):
            return []

        names = [name for name, _ in measured]
        judge = Judge(_without_slashes_of_units(text, measured), names, setting, self._counts_history)
        sightings = []
        for name, measurement in measured:
            sighting = self._sighting(judge, name, measurement)
            sightings.append(sighting)
            if sighting.verdict.status == PRESENT:
                sightings.extend(self._details_of(judge.sentence, name, sighting))
        for finding, value, start, end in stated:
            if judge.is_about_the_patient(Span(start, end, start)):
                sighting = Sighting(finding, Verdict(PRESENT, NO_CUE), start, end)
                sightings.append(self._with_value(sighting, value))
        return sightings

    def _measured(self, text: str, lowered: str, found: Sequence[Found]) -> list[tuple[Found, Measurement | None]]:
        """Return the names that were found and those of vital signs, each with the measurement that follows it."""
        vitals: list[tuple[Found, Measurement | None]] = []
        for finding, start, end, measurement in self._vital_signs.find(text, lowered):
            vitals.append((Found(finding, [(start, end)]), measurement))
        others = []
        for name in found:
            if any(_is_same_place(name, vital) for vital, _ in vitals):
                continue
            reading = measurement_after(text, name.span.end, name.finding)
            if reading or name.sense is not Sense.MEASURED:
                others.append((name, reading))
        return others + vitals

    def _sighting(self, judge: Judge, name: Found, measurement: Measurement | None) -> Sighting:
        span = name.span
        sighting = Sighting(name.finding, judge.verdict(name), span.start, span.end)
        status = sighting.verdict.status
        if measurement and status == PRESENT:
            sighting = sighting._replace(end=measurement.end, is_unit_assumed=measurement.is_unit_assumed)
            if measurement.quantity is None:
                return sighting.doubted(f"not surely in {unit_of(name.finding) or 'a plain number'}")
            if has_second_number(judge.sentence.text, measurement.end):
                return sighting.doubted("another number follows")
            if words := other_quantity(judge.sentence.text, span):
                return sighting.doubted(words)
            return self._with_value(sighting, measurement.quantity)
        if measurement and status == ABSENT and not isinstance(measurement.quantity, float):
            return sighting.doubted(sighting.verdict.cue)  # "no fever over 39"
        if not is_yes_or_no(name.finding):
            return self._graded(judge.sentence.text, span, sighting)
        if status == PRESENT and is_normal_temperature(judge.text, span.end):
            return sighting.doubted("a normal temperature")
        return sighting

    def _graded(self, text: str, span: Span, sighting: Sighting) -> Sighting:
        """Give a state to a finding that is not just present or absent."""
        states = sighting.finding.states
        verdict = sighting.verdict
        named = states_beside(text, span, sighting.finding, self._details.described_by.get(sighting.finding, ()))
        is_cue_a_state = [plain(state) for state in named] == [verdict.cue]  # as in "former smoker"
        if named and (verdict.status == PRESENT or is_cue_a_state):
            return self._with_value(sighting, _one_or_several(named))
        lacking = lacking_state(states)
        is_a_reading = bool(bands_of(sighting.finding)) and "normal" in map(plain, states)  # "no pulse" is not normal
        if verdict.status == ABSENT and lacking is not None and not (named or is_a_reading):
            return self._with_value(sighting, states[lacking])
        can_be_absent = absent_and_present(states)[0] is not None
        if verdict.status == PRESENT and can_be_absent:
            return self._with_value(sighting, _one_or_several([states[state] for state in present_states(states)]))
        return sighting.doubted("no value") if verdict.status in (PRESENT, ABSENT) else sighting

    def _details_of(self, sentence: Sentence, name: Found, sighting: Sighting) -> Iterator[Sighting]:
        """Yield the follow-ups and durations that the words beside a present finding answer."""
        described = self._details.described_by.get(name.finding, ())
        for follow_up in described:
            if named := states_beside(sentence.text, name.span, follow_up, [name.finding, *described]):
                yield self._with_value(
                    sighting._replace(finding=follow_up, detail_of=name.finding), _one_or_several(named)
                )

        timed = [*self._details.timed_by.get(name.finding, ())]
        if name.finding.id not in self._risk_factors:  # years of smoking are not years of illness
            timed += self._details.illness_durations
        duration = duration_of(sentence.text, name.span, sentence.durations) if timed else None
        if duration is None:
            return
        for finding in timed:
            length = converted(duration.low, duration.high, duration.unit, unit_of(finding))
            if length is not None:
                detail = Sighting(finding, sighting.verdict, duration.start, duration.end, detail_of=name.finding)
                yield self._with_value(detail, length)

    def _with_value(self, sighting: Sighting, value: NoteValue | bool | Band) -> Sighting:
        """Return the sighting with a value, and as absent if the value means that. Doubt one that fits nothing."""
        finding = sighting.finding
        bands = bands_of(finding)
        if isinstance(value, float) and bands and not any(band.holds(value) for band in bands):
            return sighting.doubted("outside the finding's bands")
        given = _as_text(value) if isinstance(value, Band) else value
        try:
            _, parsed = self._resolver.read(finding.id, given)
        except InvalidArgumentError:
            return sighting.doubted("a value that does not fit")
        possible = possible_states(parsed)
        lacking = lacking_state(finding.states)
        if is_yes_or_no(finding) and len(possible) > 1:
            return sighting.doubted("a range that could be either")
        verdict = Verdict(ABSENT if possible == {lacking} else PRESENT, sighting.verdict.cue)
        return sighting._replace(verdict=verdict, value=None if isinstance(given, bool) else given)


def _without_slashes_of_units(text: str, measured: Sequence[tuple[Found, Measurement | None]]) -> str:
    """Return the text with a space for the slash of "250 U/L", which would pass for that of a list."""
    for name, measurement in measured:
        if measurement:
            start = name.span.end
            text = text[:start] + text[start : measurement.end].replace("/", " ") + text[measurement.end :]
    return text


def _is_same_place(name: Found, vital: Found) -> bool:
    overlaps = name.span.start < vital.span.end and vital.span.start < name.span.end
    return overlaps and name.finding == vital.finding


def _as_text(band: Band) -> str:
    """Return a range as people write it."""
    if math.isinf(band.low):
        return f"{'<=' if band.has_high else '<'}{band.high:.12g}"
    if math.isinf(band.high):
        return f"{'>=' if band.has_low else '>'}{band.low:.12g}"
    return str(band)


def _one_or_several(states: Sequence[str]) -> NoteValue:
    return states[0] if len(states) == 1 else tuple(states)


def is_yes_or_no(finding: Variable) -> bool:
    """Say whether the finding has just two states, which their names show to be absent and present."""
    if len(finding.states) != 2:
        return False
    _, present = absent_and_present(finding.states)
    return present is not None and bool(yes_or_no(finding.states[present]))
