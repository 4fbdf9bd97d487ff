"""A Patient's sex and age."""

from collections.abc import Iterator
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from differentia.cases.fhir._resources import Resource
from differentia.messages.records import ABSENT, PRESENT, Statement, checked_time, first_day
from differentia_store.network.knowledge import AGE_CODES, CODES_OF_SEXES, SEX_CODES

_BIRTH_SEX = "/us-core-birthsex"
_SEXES = {"female": "female", "f": "female", "male": "male", "m": "male"}
_WHOLE_YEARS_FROM = 5


def sex_of(patient: Resource) -> Iterator[Statement]:
    """`gender` is for administration, so the sex at birth goes first."""
    at_birth = [each.get("valueCode") for each in patient.extension if str(each.get("url")).endswith(_BIRTH_SEX)]
    if sex := next(filter(None, (_SEXES.get(str(each).casefold()) for each in (*at_birth, patient.gender))), None):
        yield Statement(SEX_CODES, states=(sex, sex[0]))
        yield from (Statement((code,), PRESENT if each == sex else ABSENT) for each, code in CODES_OF_SEXES.items())


def age_of(patient: Resource, last_seen: str) -> Iterator[Statement]:
    """The age is that at the last findings. A date of birth that stops at the year or month gives a range."""
    if not (born := checked_time(patient.birth_date)[:10]):
        return
    died = checked_time(patient.deceased_date_time)
    day = date.fromisoformat(first_day((last_seen or died or str(date.today()))[:10]))
    if (first := date.fromisoformat(first_day(born))) > day:
        return
    width = relativedelta(years=len(born) == 4, months=len(born) == 7, days=len(born) == 10)
    ages = []
    for birthday in (first + width - timedelta(1) if first.year < date.max.year else first, first):
        years = relativedelta(day, birthday).years
        ages.append(years if years >= _WHOLE_YEARS_FROM else max((day - birthday).days, 0) / 365.25)
    value = " to ".join(dict.fromkeys(f"{each:.4g}" for each in ages))
    yield Statement(AGE_CODES, value, units=("a", ""), time=str(day))
