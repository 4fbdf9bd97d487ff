"""Reading a call of a hook. The server never calls out, so `fhirServer` and `fhirAuthorization` are not even read."""

from collections.abc import Mapping
from typing import Any

import msgspec

from differentia.cases import cases_with
from differentia.cases.fhir import FURTHER_PAGE, is_resource, objects_in
from differentia.errors import InvalidArgumentError
from differentia.messages.cases import Case
from differentia.messages.notices import Notice
from differentia.messages.patient import only_patient
from differentia.messages.requests import Checkpoint, Findings
from differentia.server.http._bodies import Query, parsed_body
from differentia.server.http.cds._services import PATIENT_VIEW, Service
from differentia.vocabulary import listed

_CUT_SHORT = Notice("RECORD_DOUBT", "The record system sent only the first page of the record, so some is missing.")


class PrefetchMissingError(InvalidArgumentError):
    reason = "PREFETCH_MISSING"


class HookContext(msgspec.Struct, rename="camel"):
    patient_id: str


class Hook(msgspec.Struct):
    """A CDS Hooks request. `prefetch` has a resource, or null, for each of the service's queries."""

    hook: str
    context: HookContext
    prefetch: dict[str, dict[str, Any] | None] | None = None


class HookBody:
    def __init__(self) -> None:
        self.type: Any = Hook
        self.in_query: list[str] = []
        self.takes_records = False

    def timeout_in(self, text: str) -> None:
        return None

    def read(self, text: str, query: Query, checkpoint: Checkpoint) -> dict[str, Any]:
        return {"hook": msgspec.convert(parsed_body(text, Hook, checkpoint), Hook)}


def case_of(hook: Hook, service: Service, checkpoint: Checkpoint) -> Case | None:
    """Return the patient whose record was prefetched, or None for one who has died."""
    if hook.hook != PATIENT_VIEW:
        raise InvalidArgumentError(f"This service is for the hook {PATIENT_VIEW}, and not {hook.hook[:40]!r}.")
    resources = _prefetched(hook, service)

    # With the patient in view among them, anybody else's resources make a second case.
    in_view = {"resourceType": "Patient", "id": hook.context.patient_id.removeprefix("Patient/")}
    if not any(resource.items() >= in_view.items() for resource in resources):
        resources.append(in_view)
    bundle = {"resourceType": "Bundle", "entry": [{"resource": resource} for resource in resources]}
    cases = cases_with(Findings(), [bundle], checkpoint=checkpoint)
    if len(cases) > 1:
        raise InvalidArgumentError("The prefetch has resources that are not about the patient of context.patientId.")

    case = only_patient(cases).case
    if any(resource.get("deceasedBoolean") or resource.get("deceasedDateTime") for resource in resources):
        return None
    record = case.findings.record
    if record and FURTHER_PAGE in dict(record.left_out):
        return msgspec.structs.replace(case, notices=(*case.notices, _CUT_SHORT))
    return case


def _prefetched(hook: Hook, service: Service) -> list[dict[str, Any]]:
    """Return the resources. A null says that there are none, and an OperationOutcome that the query failed."""
    answered = set()
    resources = []
    for key, resource in (hook.prefetch or {}).items():
        if resource is None:
            answered.add(key)
        elif not is_resource(resource):
            raise InvalidArgumentError(f"The prefetch's {key[:40]!r} must be a FHIR resource, or null.")
        elif not _has_failed(resource):
            answered.add(key)
            resources.append(dict(resource))
    missing = [key for key in service.prefetch if key not in answered]
    if missing:
        raise PrefetchMissingError(
            f"The prefetch lacks {listed(missing)}. This server fetches nothing itself: /cds-services has the queries."
        )
    return resources


def _has_failed(resource: Mapping[str, Any]) -> bool:
    """Say whether it is an OperationOutcome, or a Bundle that holds one with an error."""
    if resource["resourceType"] == "OperationOutcome":
        return True
    for entry in objects_in(resource, "entry"):
        inner = entry.get("resource")
        issues = objects_in(inner, "issue") if is_resource(inner) else []
        if any(issue.get("severity") in ("error", "fatal") for issue in issues):
            return True
    return False
