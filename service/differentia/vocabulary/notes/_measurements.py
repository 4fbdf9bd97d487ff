"""Numbers in a note: a measurement after its name, and the short names of the vital signs."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from differentia.errors import InvalidArgumentError
from differentia.vocabulary._names import as_words
from differentia.vocabulary.notes._durations import TIME_UNIT
from differentia.vocabulary.notes._verdicts import phrases
from differentia.vocabulary.values import converter, is_unit_word
from differentia_store.network import Variable
from differentia_store.network.bands import Band, bands_of, parse_interval

_NUMBER = r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?(?!\d)|\d+(?:[.,]\d+)?|\.\d+"
_FILLERS = phrases("""
    of, is, was, at, up to, to, levels?, count, measured, reading, recorded, today, now, max, around, about, raised,
    elevated, high, low, spiked, spiking
""")
_DASH = r"-(?= )|(?<! )-(?=\d)"  # that of "BE -5" may be a minus sign
_MEASUREMENT = re.compile(
    rf"(?:[ :=(~]|{_DASH}|{_FILLERS})*(?P<sign>[<>≤≥]=?|(?:over|above|under|below)\b)? *(?P<low>{_NUMBER})"
    rf"(?:(?:-| to )(?P<high>{_NUMBER}))?(?![\d:]|[.,]\d)",
    re.IGNORECASE,
)
# After these, the number counts or dates something, and measures nothing.
_NOT_MEASURED = re.compile(r"/\d|\+| ?x(?! ?10)| ?(?:times|episodes?|am|pm|nights?|st|nd|rd|th)\b", re.IGNORECASE)
_TIME = re.compile(rf"[ -]?{TIME_UNIT}\b", re.IGNORECASE)
_UNIT_WORD = re.compile(r" ?(?:[^\s,;()]*[^\s,;().])")
_DEGREES = re.compile(r" ?(?:°|º|deg(?:rees?)?\b)(?! ?[CF]\b| ?(?:cel|cen|fah))", re.IGNORECASE)
_MOST_UNIT_WORDS = 3  # "beats per minute"
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_UNIT_IN_NAME = re.compile(r"[(_ ](days|weeks|months|years|hours)\)?$", re.IGNORECASE)

_LATER = phrases(
    r"now, then, today, repeat\w*, recheck\w*, (?:down|up|fell|falling|rose|rising|settled) to, and (?:is|was)"
)
_SECOND_NUMBER = re.compile(
    rf"[^@\d]{{0,25}}?(?:-+>|=>|→|{_LATER}) *\d"  # 38.5 last night, now 36.8
    r"|(?: [a-z]+){1,2}, \d{2}"  # 88% on air, 96% on oxygen
    r"| \d+ ?(?:oz|lbs?|in)\b"
)

_LEAST_FEVER = 37.5  # °C, by the lowest usual definition
_BODY_TEMPERATURES = {"Cel": Band(25, 46), "[degF]": Band(77, 115)}  # no reading could be in both
# Laboratories report these in either of two units, so a bare number could be in the other.
_HAS_TWO_UNITS = re.compile(
    phrases(r"""
        glucose, sugar, creatinine, urea, bun, bilirubin, calcium, cholesterol, [hl]dl, triglycerides?, urate,
        uric acid, h(?:a)?emoglobin, hg?b, hba1c, albumin, troponin, d[- ]?dimer, weight, height, pa?c?o2, vitamin \w+
    """)
)


class Vital(NamedTuple):
    short_names: str  # as notes have them before a number
    names: str  # of a finding that holds it
    codes: tuple[str, ...]


_TEMPERATURE = Vital(
    "t, temp, temps, temperature, tmax, fever, febrile, pyrexia",
    "(?:body )?temp(?:erature)?|fever|pyrexia",
    ("LOINC:8310-5",),
)
_DIASTOLIC = Vital("dbp, diastolic", r"diastolic(?: bp| \w* ?pressure)?|dbp", ("LOINC:8462-4",))
_SYSTOLIC = Vital("sbp, systolic, bp, blood pressure", r"systolic(?: bp| \w* ?pressure)?|sbp", ("LOINC:8480-6",))
_PULSE = Vital("hr, p, pulse, pulse rate, heart rate", "heart rate|pulse(?: rate)?|hr|tachycardia", ("LOINC:8867-4",))
_VITALS = (
    _TEMPERATURE,
    _SYSTOLIC,
    _DIASTOLIC,
    _PULSE,
    Vital(
        "rr, resps?, resp rate, respiratory rate, respirations", "respiratory rate|rr|tachypno?ea", ("LOINC:9279-1",)
    ),
    Vital(
        "sats?, s[pa]o2, o2 sats?, (?:oxygen |o2 )?saturations?",
        "(?:oxygen |o2 )saturation|s[pa]o2|sats",
        ("LOINC:2708-6", "LOINC:59408-5"),
    ),
)
# A number may follow with no space, as in "HR88".
_SHORT_NAMES = {
    vital: re.compile(rf"(?<![/-])\b(?:{vital.short_names.replace(', ', '|')})(?![a-z])") for vital in _VITALS
}
# Words that stand for a range of a vital sign, by its usual definition in adults.
_RANGES_IN_WORDS = (
    (re.compile(phrases("tachycardi[ac]")), _PULSE, "/min", 100, math.inf),
    (re.compile(phrases("bradycardi[ac]")), _PULSE, "/min", -math.inf, 60),
    (re.compile(phrases("hypotensi(?:on|ve)")), _SYSTOLIC, "mm[Hg]", -math.inf, 90),
)
_BLOOD_PRESSURE = re.compile(r"(?:[ :=]|of|is|was)*(\d{2,3}) ?/ ?(\d{2,3})\b(?: ?mm ?hg)?")


class Measurement(NamedTuple):
    quantity: float | Band | None  # in the finding's unit, or None if it cannot be put in that
    end: int
    is_unit_assumed: bool = False


def takes_numbers(finding: Variable) -> bool:
    return not finding.states or bool(bands_of(finding))


def unit_of(finding: Variable) -> str:
    """Return the finding's unit, which its bands or its name may state in place of the network."""
    if finding.unit:
        return finding.unit
    intervals = filter(None, map(parse_interval, finding.states))
    in_name = _UNIT_IN_NAME.search(finding.name)
    return next((unit for _, unit in intervals if unit), in_name[1] if in_name else "")


def converted(low: float, high: float, unit: str, target: str) -> float | Band | None:
    """Return a number, or a range if its ends differ, in the target unit. Return None if there is no sure way."""
    try:
        convert = converter((unit,), target)
    except InvalidArgumentError:
        return None
    if convert is None or low > high:
        return None
    if low == high:
        return convert(low)
    return Band(convert(low), convert(high), has_low=math.isfinite(low), has_high=math.isfinite(high))


def _names_of(finding: Variable) -> list[str]:
    return [as_words(name) for name in (finding.name, finding.id, *finding.synonyms)]


def _is_vital(finding: Variable, vital: Vital) -> bool:
    names = _names_of(finding)
    return any(code in finding.codes for code in vital.codes) or any(re.fullmatch(vital.names, name) for name in names)


def is_normal_temperature(text: str, position: int) -> bool:
    """Say whether a name is followed by a body temperature that is no fever."""
    reading = measurement_after(text, position, Variable("temperature", (), unit="Cel"))
    return reading is not None and isinstance(reading.quantity, float) and reading.quantity < _LEAST_FEVER


def has_second_number(text: str, position: int) -> bool:
    """Say whether a measurement that ends here gives way to another, as in "CRP 120 -> 40", or goes on: "8 lb 4 oz"."""
    return bool(_SECOND_NUMBER.match(text, position))


def measurement_after(text: str, position: int, finding: Variable) -> Measurement | None:
    """Return the measurement that follows the finding's name, if one does."""
    found = _MEASUREMENT.match(text, position)
    if not found or not takes_numbers(finding):
        return None
    if found["high"] and "(" in found[0]:
        return None  # a reference range: "CRP (0-5) 12"
    end = found.end()
    target = unit_of(finding)
    if text.startswith("/10", end) and not target:
        return Measurement(_quantity(found, "", ""), end)  # a score
    is_a_duration = _TIME.match(text, end) and not _TIME.fullmatch(target)
    if is_a_duration or _NOT_MEASURED.match(text, end):
        return None
    if degrees := _DEGREES.match(text, end):
        end = degrees.end()

    units = _units_at(text, end)
    if not units:
        return _without_unit(found, end, finding)
    for unit in units:
        quantity = _quantity(found, unit.strip(), target)
        if quantity is not None:
            return Measurement(quantity, end + len(unit))
    return Measurement(None, end + len(units[-1]))


def _without_unit(found: re.Match[str], end: int, finding: Variable) -> Measurement:
    """Take a bare number in the finding's unit, unless another is in common use."""
    target = unit_of(finding)
    if _is_vital(finding, _TEMPERATURE):
        scale = _scale_of([_parse(found["low"])])
        target = target or _scale_of([band.low for band in bands_of(finding)])
        return Measurement(_quantity(found, scale, target) if scale and target else None, end)
    if target and any(map(_HAS_TWO_UNITS.search, _names_of(finding))):
        return Measurement(None, end)
    is_assumed = bool(target) and not any(_is_vital(finding, vital) for vital in _VITALS)
    return Measurement(_quantity(found, target, target), end, is_assumed)


def _scale_of(temperatures: Sequence[float]) -> str:
    """Return the scale on which one of the numbers is a body's temperature, or nothing."""
    for unit, usual in _BODY_TEMPERATURES.items():
        if any(map(usual.holds, temperatures)):
            return unit
    return ""


def _parse(number: str) -> float:
    """In English, the comma of 18,400 marks thousands. That of 38,5 can only be a decimal one."""
    return float(number.replace(",", "" if _GROUPED.fullmatch(number) else "."))


def _quantity(found: re.Match[str], unit: str, target: str) -> float | Band | None:
    """Return the number, the range or the bound that was matched, in the target unit."""
    number = _parse(found["low"])
    sign = (found["sign"] or "").lower()
    if not sign:
        return converted(number, _parse(found["high"] or found["low"]), unit, target)
    if sign in ("<", "<=", "≤", "under", "below"):
        bound = converted(-math.inf, number, unit, target)
    else:
        bound = converted(number, math.inf, unit, target)
    if isinstance(bound, Band) and sign not in ("<=", ">=", "≤", "≥"):
        return bound._replace(has_low=False, has_high=False)
    return bound


def _units_at(text: str, position: int) -> list[str]:
    """Return what may be a unit at this place, longest first. Return nothing if its first word is plainly no unit."""
    units: list[str] = []
    end = position
    while len(units) < _MOST_UNIT_WORDS and (word := _UNIT_WORD.match(text, end)):
        end = word.end()
        units.append(text[position:end])
    first = units[0].strip() if units else ""
    is_preposition = first == "in" and len(units) > 1
    return units[::-1] if is_unit_word(first) and not is_preposition else []


class VitalSigns:
    """Finds the network's vital signs under the short names that notes give them, such as "HR 88"."""

    def __init__(self, findings: Sequence[Variable]) -> None:
        numeric = list(filter(takes_numbers, findings))
        self._findings = {vital: [finding for finding in numeric if _is_vital(finding, vital)] for vital in _VITALS}

    def find(self, text: str, lowered: str) -> Iterator[tuple[Variable, int, int, Measurement]]:
        """Yield each finding with where its short name starts and ends, and its measurement."""
        yield from self._ranges_in_words(lowered)
        for vital, findings in self._findings.items():
            is_wanted = findings or (vital is _SYSTOLIC and self._findings[_DIASTOLIC])
            for name in _SHORT_NAMES[vital].finditer(lowered) if is_wanted else ():
                pressures = _BLOOD_PRESSURE.match(lowered, name.end()) if vital is _SYSTOLIC else None
                if pressures:
                    yield from self._pressures(name, pressures)
                    continue
                for finding in findings:
                    measurement = measurement_after(text, name.end(), finding)
                    if measurement and (measurement.quantity is not None or len(name[0]) > 1):  # T12 is a vertebra
                        yield finding, name.start(), name.end(), measurement

    def _ranges_in_words(self, lowered: str) -> Iterator[tuple[Variable, int, int, Measurement]]:
        """Only a graded finding needs this. One that is just present or absent has the word as a name."""
        for pattern, vital, unit, low, high in _RANGES_IN_WORDS:
            graded = [finding for finding in self._findings[vital] if len(finding.states) > 2]
            for finding, word in product(graded, pattern.finditer(lowered)):
                band = converted(low, high, unit, finding.unit or unit)
                if isinstance(band, Band):
                    outside = band._replace(has_low=False, has_high=False)
                    yield finding, word.start(), word.end(), Measurement(outside, word.end())

    def _pressures(
        self, name: re.Match[str], pressures: re.Match[str]
    ) -> Iterator[tuple[Variable, int, int, Measurement]]:
        for vital, number in zip((_SYSTOLIC, _DIASTOLIC), map(float, pressures.groups()), strict=True):
            for finding in self._findings[vital]:
                quantity = converted(number, number, "mm[Hg]", finding.unit or "mm[Hg]")
                yield finding, name.start(), name.end(), Measurement(quantity, pressures.end())
