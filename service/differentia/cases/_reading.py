"""The settings by which cases are read."""

from dataclasses import dataclass
from typing import Any

from differentia.errors import InvalidArgumentError
from differentia.messages.records import Timespan, checked_timespan
from differentia_store.text.numbers import in_single_precision, parse_number


@dataclass(frozen=True, slots=True)
class Reading:
    """How to read a file of cases."""

    label: str | None = "diagnosis"
    skip_unknown: bool = False
    sheet: str | None = None
    one_label: bool = False  # so a comma is part of a diagnosis, and "none" is one
    id_column: str | None = None
    missing: tuple[str, ...] = ()  # further marks for a value that is not known, such as 999
    by: tuple[str, ...] = ()  # the columns or keys that group the cases
    by_findings: tuple[str, ...] = ()  # those of them that are findings, and so stay evidence
    has_totals: bool = True  # a frame may end in rows of totals, which are then left out
    since: Any = ""  # a date, before which a FHIR record's findings are left out
    until: Any = ""  # and one after which they are

    def __post_init__(self) -> None:
        span = checked_timespan(self.since, self.until)
        object.__setattr__(self, "since", span.since)
        object.__setattr__(self, "until", span.until)

    @property
    def timespan(self) -> Timespan:
        return Timespan(self.since, self.until)

    def require_no_dates(self) -> None:
        """Refuse `since` and `until`, for findings that are not from a FHIR record."""
        if self.since or self.until:
            option = "`since=`" if self.since else "`until=`"
            raise InvalidArgumentError(f"{option} needs a FHIR record. No other findings have dates.")

    @property
    def missing_numbers(self) -> list[float]:
        """The marks in `missing` that are numbers, each also as a float32 column holds it."""
        numbers = [number for number in map(parse_number, self.missing) if number is not None]
        return numbers + [in_single_precision(number) for number in numbers]
