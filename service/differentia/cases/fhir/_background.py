"""A Patient's sex and age."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import Any

from dateutil.relativedelta import relativedelta

from differentia.cases.fhir._resources import Filed, Resource
from differentia.messages.records import ABSENT, PRESENT, Statement, checked_time, day_of, first_day, with_quantity
from differentia_store.network.bands import Band
from differentia_store.network.knowledge import AGE_CODES, CODES_OF_SEXES, SEX_CODES

# US Core's extensions, in the order in which they count. `gender` is for administration, and comes after them.
_SEX_EXTENSIONS = ("us-core-birthsex", "us-core-individual-sex", "us-core-sex")
_SEXES = {
    **dict.fromkeys(("female", "f", "248152002", "female-typical"), "female"),
    **dict.fromkeys(("male", "m", "248153007", "male-typical"), "male"),
}
_NOT_KNOWN = frozenset({"unk", "asku", "unknown", "asked-unknown", "asked-declined", "masked", "261665006"})
_WHOLE_YEARS_FROM = 5  # a younger child's age keeps its fraction
_DAYS_IN_A_YEAR = 365.25
# The time within which the birth lies, by the length of the date.
_PRECISIONS = {
    len("2024"): relativedelta(years=1),
    len("2024-03"): relativedelta(months=1),
    len("2024-03-31"): relativedelta(days=1),
}


def background_of(chart: Sequence[Filed], last_seen: str, until: str, left_out: Counter[str]) -> list[Statement]:
    """Return the sex, and the age at `until` or else when the patient was last seen."""
    statements = []
    for patient in _current_patients(chart):
        if patient.resource.is_modified():
            left_out["Patient with a modifier that may change the meaning"] += 1
            continue
        sexes = _stated_sexes(patient.resource)
        if len(sexes) == 1 and None not in sexes:
            statements += _statements_of_sex(str(sexes.pop()), patient.reference)
        elif sexes:
            left_out["sex that an extension puts in doubt"] += 1
        statements += _age_of(patient, last_seen, until)
    return statements


def age_today(chart: Sequence[Filed]) -> tuple[Statement, ...]:
    statements = []
    for patient in _current_patients(chart):
        if not patient.resource.is_modified():
            statements += _age_of(patient)
    return tuple(statements)


def _current_patients(chart: Sequence[Filed]) -> list[Filed]:
    """A Patient that was replaced counts only if its successor is not there."""
    patients = [filed for filed in chart if filed.resource.resource_type == "Patient"]
    current = [patient for patient in patients if not _is_replaced(patient.resource)]
    return current or patients


def _is_replaced(patient: Resource) -> bool:
    return any(link.type == "replaced-by" for link in patient.link)


def _statements_of_sex(sex: str, resource: str) -> list[Statement]:
    """Return the sex in both ways that a network may have it: as a state, and as a yes or a no for each sex."""
    statements = [Statement(SEX_CODES, states=(sex, sex[0]), resource=resource)]
    for coded_sex, code in CODES_OF_SEXES.items():
        statements.append(Statement((code,), PRESENT if coded_sex == sex else ABSENT, resource=resource))
    return statements


def _stated_sexes(patient: Resource) -> set[str | None]:
    """Return what the best source says, with None for a code that is neither female nor male."""
    codes_by_name = defaultdict[str, set[str]](set)
    for extension in patient.extension:
        name = str(extension.get("url")).rpartition("/")[2].casefold()
        codes_by_name[name].update(code.casefold() for code in _codes_within(extension))
    for name in _SEX_EXTENSIONS:
        if codes := codes_by_name[name] - _NOT_KNOWN:
            return {_SEXES[code] for code in codes if code in _SEXES} or {None}

    # Other countries have extensions of their own. Those are not relied on, but can contradict `gender`.
    gender = patient.gender.casefold()
    if gender not in _SEXES:
        return set()
    other_codes = {code for name, codes in codes_by_name.items() if "sex" in name for code in codes}
    return {_SEXES[code] for code in (gender, *other_codes) if code in _SEXES}


def _codes_within(element: Any) -> Iterator[str]:
    """Yield every code in an extension, whether its value is a code, a Coding, a concept or further extensions."""
    if isinstance(element, list):
        for member in element:
            yield from _codes_within(member)
    elif isinstance(element, dict):
        for key, member in element.items():
            if key in ("code", "valueCode"):
                yield str(member)
            else:
                yield from _codes_within(member)


def _age_of(patient: Filed, last_seen: str = "", until: str = "") -> list[Statement]:
    """Return the age at `until`, or at the last findings, or today. A birth in a year or a month gives a range."""
    born = day_of(checked_time(patient.resource.birth_date))
    if not born:
        return []
    died = checked_time(patient.resource.deceased_date_time)
    if until and died:
        until = min(until, died)
    time = until or last_seen or died or str(date.today())
    day = date.fromisoformat(first_day(day_of(time)))
    earliest_birth = date.fromisoformat(first_day(born))
    if earliest_birth > day:
        return []
    latest_birth = earliest_birth
    if earliest_birth.year < date.max.year:
        latest_birth = earliest_birth + _PRECISIONS[len(born)] - timedelta(days=1)

    youngest = _years_between(latest_birth, day)
    oldest = _years_between(earliest_birth, day)
    statement = Statement(AGE_CODES, units=("a", ""), time=str(day), resource=patient.reference)
    if youngest == oldest:
        return [with_quantity(statement, oldest, f"{oldest:g}")]
    span = Band(youngest, oldest, has_low=True, has_high=True)
    return [with_quantity(statement, span, f"{youngest:g} to {oldest:g}")]


def _years_between(birth: date, day: date) -> float:
    whole_years = relativedelta(day, birth).years
    if whole_years >= _WHOLE_YEARS_FROM:
        return float(whole_years)
    years = max((day - birth).days, 0) / _DAYS_IN_A_YEAR
    return float(f"{years:.4g}")  # four digits tell every day apart
