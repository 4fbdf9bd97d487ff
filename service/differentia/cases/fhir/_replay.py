"""A chart as it stood on an earlier day."""

from collections.abc import Sequence

from msgspec.structs import replace

from differentia.cases.fhir._resources import Coding, Concept, Resource
from differentia.cases.fhir._times import time_of_issue, time_within
from differentia.messages.records import checked_time, has_hours, is_before, may_be_after, moment_of

_ACTIVE = Concept([Coding(code="active")])


def as_it_stood(resource: Resource, until: str) -> Resource:
    """Return a Condition that abated after `until` as still active. Anything else stays as it is."""
    abated = resource.abatement_date_time
    if isinstance(resource.abatement_period, dict):
        abated = abated or resource.abatement_period.get("start", "")
    if not is_before(until, checked_time(abated)):
        return resource
    return replace(resource, clinical_status=_ACTIVE, abatement_date_time="", abatement_period=None)


def was_issued_after(lineage: Sequence[Resource], until: str) -> bool:
    """Say whether a result came out after `until`, by its own date of issue or else that of its report."""
    issued = time_of_issue(lineage)
    observed = time_within(lineage)
    if has_hours(issued) and has_hours(observed):
        # Servers stamp it in UTC, where the ward's evening may already be the next day.
        issued = moment_of(issued).astimezone(moment_of(observed).tzinfo).isoformat()
    return may_be_after(issued, until)
