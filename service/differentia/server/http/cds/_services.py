"""A network as a CDS service."""

from weakref import WeakKeyDictionary

import msgspec

from differentia.cases.fhir import record_codes, searches_for
from differentia.diagnosis import Prepared
from differentia_store.revision import parse_reference

PATIENT_VIEW = "patient-view"
_PATIENT_TOKEN = "{{context.patientId}}"


class Service(msgspec.Struct, frozen=True):
    """`prefetch` has the FHIR queries whose results every call must bring."""

    hook: str
    id: str
    title: str
    description: str
    prefetch: dict[str, str]


class Services(msgspec.Struct):
    services: list[Service]


_SERVICES = WeakKeyDictionary[Prepared, Service | None]()


def service_of(prepared: Prepared) -> Service | None:
    """Return the network's service, or None if it has no diseases, or no finding that a record could name."""
    if prepared not in _SERVICES:
        _SERVICES[prepared] = _new_service(prepared)
    return _SERVICES[prepared]


def _new_service(prepared: Prepared) -> Service | None:
    finding_codes = record_codes(prepared.findings)
    if not (finding_codes and prepared.diseases):
        return None
    name, _ = parse_reference(prepared.revision)
    sentences = [
        "Likely diseases that are not yet charted, with the reasons, the triage and the next question.",
        prepared.network.metadata.description,
        *(notice.text for notice in prepared.notices),
    ]
    disease_variables = [prepared.variables[variable] for variable in sorted(set(prepared.disease_variables))]
    disease_codes = record_codes([*prepared.diseases, *disease_variables])
    return Service(
        hook=PATIENT_VIEW,
        id=name,
        title=f"Differentia: {name}",
        description=" ".join(filter(None, sentences)),
        prefetch=searches_for(finding_codes, disease_codes, _PATIENT_TOKEN),
    )
