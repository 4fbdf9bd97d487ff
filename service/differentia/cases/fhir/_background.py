"""A Patient's sex and age."""

from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from differentia.cases.fhir._resources import Resource
from differentia.messages.records import ABSENT, PRESENT, Statement, checked_time, day_of, first_day, with_quantity
from differentia_store.network.bands import Band
from differentia_store.network.knowledge import AGE_CODES, CODES_OF_SEXES, SEX_CODES

_BIRTH_SEX = "/us-core-birthsex"
_SEXES = {"female": "female", "f": "female", "male": "male", "m": "male"}
_WHOLE_YEARS_FROM = 5  # a younger child's age keeps its fraction
_DAYS_IN_A_YEAR = 365.25
# The time within which the birth lies, by the length of the date.
_PRECISIONS = {
    len("2024"): relativedelta(years=1),
    len("2024-03"): relativedelta(months=1),
    len("2024-03-31"): relativedelta(days=1),
}


def sex_of(patient: Resource) -> list[Statement]:
    """Return the sex in both ways that a network may have it: as a state, and as a yes or a no for each sex."""
    sex = _stated_sex(patient)
    if sex is None:
        return []
    statements = [Statement(SEX_CODES, states=(sex, sex[0]))]
    for coded_sex, code in CODES_OF_SEXES.items():
        statements.append(Statement((code,), PRESENT if coded_sex == sex else ABSENT))
    return statements


def _stated_sex(patient: Resource) -> str | None:
    # `gender` is for administration, so the sex at birth goes first.
    at_birth = [extra.get("valueCode") for extra in patient.extension if str(extra.get("url")).endswith(_BIRTH_SEX)]
    for code in (*at_birth, patient.gender):
        if sex := _SEXES.get(str(code).casefold()):
            return sex
    return None


def age_of(patient: Resource, last_seen: str) -> list[Statement]:
    """Return the age at the last findings. A date of birth that stops at the year or the month gives a range."""
    born = day_of(checked_time(patient.birth_date))
    if not born:
        return []
    died = checked_time(patient.deceased_date_time)
    day = date.fromisoformat(first_day(day_of(last_seen or died or str(date.today()))))
    earliest_birth = date.fromisoformat(first_day(born))
    if earliest_birth > day:
        return []
    latest_birth = earliest_birth
    if earliest_birth.year < date.max.year:
        latest_birth = earliest_birth + _PRECISIONS[len(born)] - timedelta(days=1)

    youngest = _years_between(latest_birth, day)
    oldest = _years_between(earliest_birth, day)
    statement = Statement(AGE_CODES, units=("a", ""), time=str(day))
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
