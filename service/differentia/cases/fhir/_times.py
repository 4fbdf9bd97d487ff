"""When what a resource states was true of the patient."""

from collections.abc import Sequence

from differentia.cases.fhir._resources import Period, Resource
from differentia.messages.records import checked_time, is_future, latest


def time_of(resource: Resource) -> str:
    """Return when it was observed. Any other kind than an Observation or a report is dated by when it was written."""
    observed = resource.effective_date_time or resource.effective_instant or _time_of_period(resource.effective_period)
    if not observed and resource.effective_timing:
        timing = resource.effective_timing
        observed = _last_event(timing.event) or _time_of_period(timing.repeat.bounds_period)
    written = resource.authored or resource.recorded_date
    return checked_time(observed or written or resource.onset_date_time or resource.onset_period.start)


def time_within(lineage: Sequence[Resource]) -> str:
    """Return an Observation's time, or else that of what holds it, or else the nearest time of issue.

    If it says that it was observed at some time that cannot be told, it has no time: it may be long before its issue.
    """
    for resource in lineage:
        time = time_of(resource)
        if time or resource.effective_timing or resource.masked_date_time:
            return time
    return time_of_issue(lineage)


def time_of_issue(lineage: Sequence[Resource]) -> str:
    issued = (resource.issued for resource in lineage if resource.issued)
    return checked_time(next(issued, ""))


def _time_of_period(period: Period) -> str:
    """Return its end. One that is still to come, such as 9999-12-31, only says that it is open."""
    if period.start and is_future(checked_time(period.end)):
        return period.start
    return period.end or period.start


def _last_event(events: Sequence[str]) -> str:
    times = [checked_time(event) for event in events]
    past = [time for time in times if not is_future(time)]
    return max(latest(past or times, str), default="")
