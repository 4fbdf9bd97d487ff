"""The patient's age and sex, as a note gives them: "61 year old male", "54F" or "Age: 7"."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from differentia.vocabulary._names import as_words
from differentia.vocabulary.notes._measurements import converted, takes_numbers, unit_of
from differentia.vocabulary.notes._people import SOMEONE_ELSE
from differentia.vocabulary.notes._verdicts import phrases, plain
from differentia.vocabulary.values import named_state
from differentia_store.network import Variable
from differentia_store.network.knowledge import AGE_CODES, CODES_OF_SEXES, SEX_CODES

_FEMALE = phrases("female, woman, girl, lady")
_MALE = phrases("male, man, boy, gentleman, gent")
_SEX = rf"(?P<sex>{_FEMALE}|{_MALE}|[fm]\b(?!/))"
_AGE = r"(?<![\d./-])(?P<age>\d{1,3}(?:\.\d)?)"
_OLD = r"[ -]?(?:(?P<unit>years?|yrs?|months?|mo?|weeks?|wks?|days?)[ -]?old\b|y(?:[/.]?o\.?|rs?|ears?)?(?![a-ln-z/]))"
_DESCRIBED = r"(?:,? (?!with|and|who|has|is\b)[a-z-]+){0,3}?,? ?"  # "right-handed", "previously well"
_PERSON = phrases(
    "patient, pt, child, infant, baby, toddler, teenager, student, retired, teacher, smoker, adult, person"
)
_OPENING = (
    r"^\W*(?:(?:(?:pt|patient|hpi|hpc|pc|cc|id|s|tel|call|t/c|f2f|triage|biba|\d\d:\d\d)\W+)+|[a-z]+(?: [a-z]+)?, )?"
)
# "14F catheter" is a size, and "9m girl" and "3m hx" are months.
_NO_OTHER_SENSE = r"(?! ?(?:cath|foley|tube|drain|sheath|old\b|girl|boy|baby|[fm]\b|hx|h/o|history))"
_NO_TEMPERATURE = r"(?!(?:9[5-9]|1\d\d)(?:\.\d)? ?f (?:fever|temp))"  # as "102F fever" is
_IS_OLD = r"(?=[ -]?(?:\w+[ -]?old\b|y[/.]?o\b))"  # and no length of time
_THEN_THE_STORY = rf"(?= *$|,| (?:{_PERSON}|with|who|presents?\w*|c/o|p/w|brought|aged?))"
_BEFORE_AGED = rf"(?:^\W*|[,(] ?|  |\b(?:{_PERSON}|[fm]|{_FEMALE}|{_MALE}) )"
_STAGE_OF_LIFE = r"(?:(?:young|elderly|older|adult|middle-aged) )?"
_PATTERNS = (
    re.compile(rf"{_AGE}{_OLD}{_DESCRIBED}{_SEX}"),  # 61 year old male
    re.compile(rf"{_AGE}{_IS_OLD}{_OLD}{_THEN_THE_STORY}"),  # 6 month old with
    re.compile(rf"\b(?:this|is an?) {_AGE}{_IS_OLD}{_OLD}"),  # this 74-year-old plumber
    re.compile(rf"(?:{_OPENING}|\bis an? ){_NO_TEMPERATURE}{_AGE} ?{_SEX}{_NO_OTHER_SENSE}"),  # 54F
    re.compile(rf"{_OPENING}{_SEX}(?:,? (?:aged? )?|/)?{_AGE}(?:{_OLD}|{_THEN_THE_STORY})"),  # F, 54
    re.compile(rf"{_BEFORE_AGED}aged?[ :=]+{_AGE}(?: ?(?P<unit>months?|weeks?|days?))?(?![\d/-])"),  # Age: 7
    re.compile(rf"\b(?:sex|gender)(?: at birth)? *[:=-] *{_SEX}"),  # Sex: M
    re.compile(rf"^\W*(?:an? )?{_STAGE_OF_LIFE}(?P<sex>{_FEMALE}|{_MALE}){_THEN_THE_STORY}"),  # Elderly man with
)
_MAY_HAVE_BACKGROUND = re.compile(rf"\d ?-?(?:y|old|[fm]\b|mo|w|d)|\bage|\b[fm]\b|\b[fm]\d|{_FEMALE}|{_MALE}")
# The age of someone else, or the patient's at some earlier time.
_ANOTHER_AGE = re.compile(
    phrases(r"with, by, his, her, their, at, since, from, when(?: \w+){0,2}, until, as, ha(?:s|ve), of, to, than, for")
    + r" (?:an? )?$"
)
_OF_SOMEONE_ELSE = re.compile(rf",? ?{SOMEONE_ELSE}")
_MAY_BE_MONTHS = re.compile(r"(?:1?\d|2[0-4]) ?m\b(?! old)")  # in lower case only, since 12M is a boy of twelve
_UNITS = {"m": "mo", "w": "wk", "d": "d", "y": "a"}
_OLDEST = 120  # years
_AGE_DIGITS = 4  # significant ones, so that seven months is 0.5833 years
_AGE_NAME = re.compile(r"(?:patient )?age(?: (?:group|band|in years|\(?(?:years|months|days)\)?))?")
_SEX_NAME = re.compile(r"sex(?: at birth)?|gender|birth sex")


class Stated(NamedTuple):
    finding: Variable
    value: float | str | bool
    start: int
    end: int


class Background:
    """Knows which of a network's findings are the age and the sex: by their codes, or else by their names."""

    def __init__(self, findings: Sequence[Variable]) -> None:
        self._ages = []
        self._sexes = []
        self._yes_for_sex = {}
        for finding in findings:
            name = as_words(finding.name)
            if takes_numbers(finding) and (_AGE_NAME.fullmatch(name) or not set(AGE_CODES).isdisjoint(finding.codes)):
                self._ages.append(finding)
            elif _SEX_NAME.fullmatch(name) or not set(SEX_CODES).isdisjoint(finding.codes):
                self._sexes.append(finding)
            for sex, code in CODES_OF_SEXES.items():
                if name in (sex, f"{sex} sex") or code in finding.codes:
                    self._yes_for_sex[finding] = sex
        self.findings = {*self._ages, *self._sexes, *self._yes_for_sex}

    def find(self, sentence: str) -> Iterator[Stated]:
        """Yield what the sentence says of the patient's age and sex."""
        if not self.findings:
            return
        text = plain(sentence)
        if not _MAY_HAVE_BACKGROUND.search(text):
            return
        seen: set[int] = set()
        for pattern in _PATTERNS:
            for found in pattern.finditer(text):
                parts = found.groupdict()
                start = min(found.start(group) for group in ("age", "sex") if parts.get(group))
                if _ANOTHER_AGE.search(text, 0, start) or _OF_SOMEONE_ELSE.match(text, found.end()):
                    continue
                if _MAY_BE_MONTHS.match(sentence, start):
                    continue
                if parts.get("age") and found.start("age") not in seen:
                    seen.add(found.start("age"))
                    yield from self._age(float(parts["age"]), parts.get("unit") or "y", start, found.end())
                if parts.get("sex") and found.start("sex") not in seen:
                    seen.add(found.start("sex"))
                    yield from self._sex(parts["sex"], *found.span("sex"))

    def _age(self, number: float, unit: str, start: int, end: int) -> Iterator[Stated]:
        if unit.startswith("y") and number > _OLDEST:
            return
        for finding in self._ages:
            age = converted(number, number, _UNITS[unit[0]], unit_of(finding) or "a")
            if isinstance(age, float):
                yield Stated(finding, float(f"{age:.{_AGE_DIGITS}g}"), start, end)

    def _sex(self, word: str, start: int, end: int) -> Iterator[Stated]:
        sex = "female" if word == "f" or re.fullmatch(_FEMALE, word) else "male"
        for finding in self._sexes:
            for name in (sex, sex[0]):
                state = named_state(finding.states, name)
                if state is not None:
                    yield Stated(finding, finding.states[state], start, end)
                    break
        for finding, affirmed_sex in self._yes_for_sex.items():
            yield Stated(finding, sex == affirmed_sex, start, end)
