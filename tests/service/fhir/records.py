"""A network with codes, and builders of FHIR resources. The numbers and the patients are model-written."""

from dataclasses import replace

import differentia
from differentia_store.network import Disease, Gaussian, Network, NoisyOr, Table, Variable

LOINC, SNOMED, UCUM = "http://loinc.org", "http://snomed.info/sct", "http://unitsofmeasure.org"
TEMPERATURE, FEVER, COUGH, VOMITING, SEPSIS, GLUCOSE = (
    "8310-5",
    "386661006",
    "49727002",
    "249497008",
    "10001005",
    "15074-8",
)


def _measured(name, code, unit, well, ill, spread):
    return Variable(name, (), unit=unit, codes=(f"LOINC:{code}",)), Gaussian(
        [0], [[1], [1]], [[well], [ill]], [[spread], [spread]]
    )


def _gate(name, code, strength):
    return Variable(name, codes=(f"SNOMED:{code}",)), NoisyOr([(0, 1)], [strength], 0.05)


def _graded(variable, *ill):
    return variable, Table([0], [ill[::-1], ill])


CLINIC = Network(
    *zip(
        (Variable("sepsis"), Table([], [0.9, 0.1])),
        _gate("fever", FEVER, 0.8),
        _gate("cough", COUGH, 0.4),
        _gate("vomiting", VOMITING, 0.3),
        _measured("temperature", TEMPERATURE, "°C", 37, 39, 0.8),
        _measured("systolic", "8480-6", "mmHg", 120, 95, 15),
        _measured("diastolic", "8462-4", "mmHg", 80, 60, 10),
        _measured("egfr", "48643-1", "mL/min/1.73m2", 90, 55, 20),
        _measured("glucose", GLUCOSE, "mmol/L", 5, 8, 2),
        _measured("age", "30525-0", "", 45, 65, 18),
        _graded(Variable("sex", ("F", "M"), codes=("LOINC:76689-9",)), 0.4, 0.6),
        _graded(Variable("rash", ("none", "mild", "severe"), codes=("SNOMED:271807003",)), 0.2, 0.3, 0.5),
        strict=True,
    ),
    [Disease("sepsis", 0, codes=(f"SNOMED:{SEPSIS}",))],
)


def timed(**valid_for):
    """Return the clinic's network, with these limits on its findings."""
    variables = [replace(variable, valid_for=valid_for.get(variable.id, "")) for variable in CLINIC.variables]
    return CLINIC.replace(variables=variables)


def concept(code, system=None, **rest):
    return {"coding": [{"system": system or (LOINC if "-" in code else SNOMED), "code": code, **rest}]}


def observation(code, value=None, unit=None, when="2024-03-01", of="p1", **rest):
    if isinstance(value, bool):
        rest["valueBoolean"] = value
    elif isinstance(value, dict):
        rest["valueCodeableConcept"] = value
    elif value is not None:
        rest["valueQuantity"] = {"value": value, **({"system": UCUM, "code": unit} if unit else {})}
    own = {"status": "final", "code": concept(code), "effectiveDateTime": when, "subject": subject(of)}
    return {"resourceType": "Observation", **{key: each for key, each in (own | rest).items() if each is not None}}


def subject(of):
    return of and {"reference": of if ":" in of or "/" in of else f"Patient/{of}"}


def condition(code, clinical="active", verification=None, of="p1", **rest):
    statuses = {"clinicalStatus": clinical, "verificationStatus": verification}
    coded = {key: {"coding": [{"code": each}]} for key, each in statuses.items() if each}
    return {"resourceType": "Condition", "code": concept(code), "subject": subject(of), **coded, **rest}


def patient(name="p1", **rest):
    return {"resourceType": "Patient", "id": name, **rest}


def bundle(*resources, **rest):
    entries = [each if "resource" in each else {"resource": each} for each in resources]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries, **rest}


def chance(**given):
    return differentia.diagnose(CLINIC, **given).diseases[0].probability
