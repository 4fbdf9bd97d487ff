"""A value counts only if all that could change it is understood, and ordinary spellings are understood."""

import itertools
import json

import pytest

import differentia
from differentia.errors import InvalidArgumentError
from differentia_store.network import Disease, Network, NoisyOr, Table, Variable
from tests.service.fhir.records import (
    CLINIC,
    COUGH,
    FEVER,
    GLUCOSE,
    SEPSIS,
    SNOMED,
    TEMPERATURE,
    VOMITING,
    bundle,
    chance,
    concept,
    condition,
    observation,
    patient,
    subject,
)

COUGHS = observation(COUGH, True)
HOT = {"temperature": 39}
INTERPRETATION = "http://terminology.hl7.org/CodeSystem/v3-ObservationInterpretation"
OF_A_VISIT = {"category": [{"coding": [{"code": "encounter-diagnosis"}]}]}


def reading(degrees, when="2024-03-01", **rest):
    return observation(TEMPERATURE, degrees, "Cel", when, **rest)


def symptom(**rest):
    return observation("75325-1", concept(FEVER), **rest)


def detail(name, **value):
    return {"component": [{"code": {"text": name}, **value}]}


def report(status, *results, **rest):
    return {"resourceType": "DiagnosticReport", "status": status, "subject": subject("p1"), "result": results, **rest}


def extension(name, **value):
    return {"extension": [{"url": f"http://hl7.org/fhir/us/core/StructureDefinition/{name}", **value}]}


def timing(**parts):
    return {"effectiveTiming": parts, "issued": "2024-03-09T08:00:00Z"}


LAB_9 = {"system": "urn:lab", "value": "9"}
STATED = {
    "detected": ([observation(FEVER, concept("LA11882-0"))], {"fever": True}),
    "not detected, as text": ([observation(FEVER, valueString="NOT DETECTED")], {"fever": False}),
    "nonreactive, as a concept's text": ([observation(FEVER, {"text": "Nonreactive"})], {"fever": False}),
    "a code and a text that differ": ([observation(FEVER, concept("LA11882-0") | {"text": "Not detected"})], {}),
    "yes, interpreted as negative": ([observation(FEVER, True, interpretation=[{"text": "Negative"}])], {}),
    "normal": ([observation(FEVER, concept("N", INTERPRETATION))], {}),
    "no": ([observation(FEVER, concept("N", "http://terminology.hl7.org/CodeSystem/v2-0136"))], {"fever": False}),
    "a symptom denied in words": ([symptom(interpretation=[{"text": "Absent"}])], {}),
    "a symptom with an unknown interpretation": ([symptom(interpretation=[concept("X", "urn:local")])], {}),
    "a symptom that is abnormal": ([symptom(interpretation=[concept("A", INTERPRETATION)])], {"fever": True}),
    "a symptom that is not present": ([symptom(**detail("Present?", valueString="No"))], {}),
    "a symptom that is present": ([symptom(**detail("Present?", valueBoolean=True))], {"fever": True}),
    "a symptom that is negated": ([symptom(**detail("Negated", valueBoolean=True))], {}),
    "a symptom of someone else": ([symptom(**detail("Experiencer", valueString="Mother"))], {}),
    "a severe symptom": ([symptom(**detail("Severity", valueCodeableConcept=concept("24484000")))], {"fever": True}),
    "a symptom of no severity": ([symptom(**detail("Severity", valueInteger=0))], {}),
    "a symptom of three days": ([symptom(**detail("Duration", valueQuantity={"value": 3}))], {"fever": True}),
    "a symptom whose text denies it": ([observation("75325-1", concept(FEVER) | {"text": "Denies fever"})], {}),
    "a condition whose text doubts it": ([condition(FEVER) | {"code": concept(FEVER) | {"text": "r/o fever"}}], {}),
    **{
        f"a condition called {text!r}": ([condition(FEVER) | {"code": concept(FEVER) | {"text": text}}], stated)
        for stated, texts in (
            ({}, "Patient denies fever;Pt without fever;Afebrile;Fever: no;Fever (-);Fever resolved;Mother had fever"),
            ({"fever": True}, "Pyrexia;Fever without chills;Fever of unknown origin;Fever, not otherwise specified"),
        )
        for text in texts.split(";")
    },
    "a result of no test": ([observation(FEVER, concept("LA11883-8") | {"text": "Test not performed"})], {}),
    "an equivocal no": ([observation(FEVER, False, interpretation=[concept("E", INTERPRETATION)])], {}),
    "a number off the scale": ([reading(42, interpretation=[concept(">", INTERPRETATION)])], {}),
    "an old event": ([reading(39), reading(37, None, **timing(event=["2024-01-01"]))], HOT),
    "a new event": ([reading(37), reading(39, None, **timing(event=["2024-03-05", "2024-01-01"]))], HOT),
    "old bounds": ([reading(39), reading(37, None, **timing(repeat={"boundsPeriod": {"end": "2024-02"}}))], HOT),
    "a timing with no date": ([reading(39), reading(37, None, **timing(code={"text": "BID"}))], {}),
    "a date in the future": ([reading(39), reading(37, "2203-11-05")], HOT),
    "an open period": (
        [reading(39), reading(37, None, effectivePeriod={"start": "2024-01", "end": "9999-12-31"})],
        HOT,
    ),
    "US Core's sex": ([patient(gender="male", **extension("us-core-sex", valueCode="248152002"))], {"sex": "F"}),
    "US Core's individual sex": (
        [patient(**extension("us-core-individual-sex", valueCoding={"system": SNOMED, "code": "248153007"}))],
        {"sex": "M"},
    ),
    "a sex that is not known": (
        [patient(gender="male", **extension("us-core-birthsex", valueCode="UNK"))],
        {"sex": "M"},
    ),
    "another sex": ([patient(gender="male", **extension("us-core-birthsex", valueCode="OTH"))], {}),
    "another country's sex": ([patient(gender="male", **extension("BirthSex", valueCodeableConcept=concept("F")))], {}),
    "withdrawn by a search": (
        [report("cancelled", {"reference": "Observation?identifier=urn:lab|9"}), reading(39, identifier=[LAB_9])],
        {},
    ),
    "withdrawn by an identifier": ([report("cancelled", {"identifier": LAB_9}), reading(39, identifier=[LAB_9])], {}),
    "of a room": (
        [{"fullUrl": "urn:uuid:5", "resource": {"resourceType": "Location"}}, reading(26, of="urn:uuid:5")],
        {},
    ),
    "of a contained device": (
        [reading(26, subject={"reference": "#d"}, contained=[{"resourceType": "Device", "id": "d"}])],
        {},
    ),
    "of a merged record": (
        [
            patient("old", gender="male", link=[{"other": subject("p1"), "type": "replaced-by"}]),
            patient(gender="female"),
            reading(39, of="old"),
        ],
        HOT | {"sex": "F"},
    ),
    "of a merged record that is not included": (
        [patient(link=[{"other": subject("old"), "type": "replaces"}]), reading(39, of="old")],
        HOT,
    ),
    "of an identifier with no system": (
        [patient(identifier=[LAB_9]), reading(39, subject={"reference": "Patient?identifier=9"})],
        HOT,
    ),
    "a unit given in two ways": (
        [observation(TEMPERATURE, valueQuantity={"value": 39, "code": "[degF]", "unit": "°C"})],
        {},
    ),
    "a logarithm": ([observation(GLUCOSE, 2, "{Log}mmol/L")], {}),
}


@pytest.mark.parametrize(("resources", "stated"), STATED.values(), ids=STATED)
def test_a_record_gives_the_answer_of_what_is_understood_in_it(resources, stated):
    expected = chance(present=["cough"], observations=stated)
    for order in (resources, resources[::-1]):
        answer = differentia.diagnose(CLINIC, case=bundle(COUGHS, *order))
        assert answer.diseases[0].probability == pytest.approx(expected, rel=1e-12)
        assert stated or {"RECORD_UNUSED", "RECORD_DOUBT"} & set(answer.warning_codes)


def test_a_result_that_a_withdrawn_report_shares_is_left_out_in_any_order():
    result = {"reference": "Observation/t"}
    resources = [report("final", result), report("entered-in-error", result), reading(39, id="t")]
    for order in itertools.permutations(resources):
        assert chance(case=bundle(COUGHS, *order)) == chance(present=["cough"])


def test_a_record_that_was_moved_into_the_future_as_a_whole_is_used_with_a_warning():
    answer = differentia.diagnose(CLINIC, case=[reading(37, "2180-05-06"), reading(39, "2180-05-07")])
    assert answer.diseases[0].probability == chance(observations=HOT)
    assert "dated in the future" in answer.warnings[-1]


def answers(*resources):
    return differentia.diagnose_many(CLINIC, list(resources)).to_pylist()


def test_what_has_no_subject_or_a_shared_one_goes_to_nobody():
    masked = patient(identifier=[{"system": "urn:mrn"}, LAB_9])
    twin = patient("p2", identifier=[LAB_9])
    strays = [reading(40, of=None), observation(FEVER, True, subject={"identifier": LAB_9})]
    first, second, *errors = answers(masked, twin, COUGHS, observation(COUGH, True, of="p2"), *strays)
    assert first["probability"] == second["probability"] == pytest.approx(chance(present=["cough"]))
    assert "no subject" in errors[0]["error_message"]
    assert "several patients have" in errors[1]["error_message"]


def test_an_identifier_is_not_another_patients_id():
    by_number = reading(39, subject={"reference": "Patient?identifier=9"})
    rows = answers(patient(identifier=[LAB_9]), patient("9"), observation(COUGH, True, of="9"), by_number)
    assert {row["id"]: row["probability"] for row in rows} == pytest.approx(
        {"p1": chance(observations=HOT), "9": chance(present=["cough"])}
    )


def test_a_link_to_another_server_merges_nobody():
    linked = patient(link=[{"other": subject("https://far.test/Patient/p2"), "type": "seealso"}])
    assert len(answers(linked, COUGHS, reading(39, of="p2"))) == 2


@pytest.mark.parametrize(("severity", "is_told"), [("error", True), ("warning", True), ("information", False)])
def test_every_patient_of_an_export_that_failed_in_part_is_told(severity, is_told):
    outcome = {"resourceType": "OperationOutcome", "issue": [{"severity": severity}]}
    rows = answers(COUGHS, reading(39, of="p2"), outcome)
    assert ["may be incomplete" in str(row["warnings"]) for row in rows] == [is_told, is_told]


def test_a_manifest_that_lists_errors_is_enough(tmp_path):
    manifest = {"transactionTime": "2024", "output": [], "error": [{"type": "OperationOutcome", "url": "e.ndjson"}]}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    (tmp_path / "Observation.ndjson").write_text(json.dumps(COUGHS))
    assert "may be incomplete" in differentia.diagnose(CLINIC, case=tmp_path).warnings[0]


def one_finding(states, code):
    rows = [[1 / len(states)] * len(states), [0.9, *[0.1 / (len(states) - 1)] * (len(states) - 1)]]
    variables = [
        Variable("ill"),
        Variable("sign", states, codes=(code,)),
        Variable("cough", codes=(f"SNOMED:{COUGH}",)),
    ]
    tables = [Table([], [0.9, 0.1]), Table([0], rows), NoisyOr([(0, 1)], [0.4], 0.05)]
    return Network(variables, tables, [Disease("ill", 0)])


@pytest.mark.parametrize(
    ("states", "value", "state"),
    [
        (("negative", "1+", "2+"), {"valueString": "2+"}, "2+"),
        (("0-5", "6-10", ">10"), {"valueString": "6-10"}, "6-10"),
        (("0", "1", "2", "3"), {"valueString": "2+"}, None),
        (("not detected", "detected"), {"valueCodeableConcept": concept("LA11883-8")}, "not detected"),
        (("N", "Y"), {"valueCodeableConcept": concept("N", INTERPRETATION)}, None),
        (("L", "N", "H"), {"valueCodeableConcept": concept("N", INTERPRETATION)}, "N"),
    ],
)
def test_a_value_is_the_state_that_it_names(states, value, state):
    network = one_finding(states, "LOINC:1-1")
    answer = differentia.diagnose(network, case=[COUGHS, observation("1-1", **value)])
    assert answer.diseases == differentia.diagnose(network, ["cough"], observations={"sign": state}).diseases


@pytest.mark.parametrize(
    ("in_network", "system", "code"),
    [
        ("ICD10:J18.9", "urn:oid:2.16.840.1.113883.6.90", "J189"),
        ("ICD10:J189", "urn:oid:2.16.840.1.113883.6.3", "j18.9"),
        ("ICD10:R05", "http://hl7.org/fhir/sid/icd-10", "R05X"),
        ("ICD9:786.2", "urn:oid:2.16.840.1.113883.6.103", "7862"),
        ("ICD9:E812.0", "http://hl7.org/fhir/sid/icd-9-cm", "E8120"),
        ("SNOMED:7", "http://snomed.info/sct/731000124108", "7"),
        ("urn:oid:2.16.840.1.113883.6.90:J189", "urn:oid:2.16.840.1.113883.6.90", "J189"),
    ],
)
def test_a_code_matches_in_any_spelling(in_network, system, code):
    network = one_finding(("absent", "present"), in_network)
    answer = differentia.diagnose(network, case=condition(FEVER) | {"code": concept(code, system)})
    assert answer.diseases == differentia.diagnose(network, ["sign"]).diseases


def export(*charts):
    """Each chart twice over, as patients of their own."""
    return [
        resource | {"subject": subject(f"p{number}")} for number, chart in enumerate(charts * 2) for resource in chart
    ]


@pytest.mark.parametrize("statuses", [(None, None), ("resolved", "confirmed"), (None, "provisional")])
def test_a_visits_diagnosis_is_the_label_unless_it_is_refuted_or_in_error(statuses):
    others = [
        condition("1"),
        condition("2", None, "refuted", **OF_A_VISIT),
        condition("3", None, "entered-in-error", **OF_A_VISIT),
    ]
    charts = [[observation(COUGH, code == "4"), condition(code, *statuses, **OF_A_VISIT), *others] for code in "45"]
    assert [disease.id for disease in differentia.fit(export(*charts)).diseases] == ["SNOMED:4", "SNOMED:5"]


def test_a_visits_diagnosis_with_no_status_labels_a_case_for_a_network():
    septic = [COUGHS, condition(SEPSIS, None, **OF_A_VISIT)]
    assert differentia.evaluate(CLINIC, export(septic, [observation(VOMITING, True)]))["cases"] == 2


def measured_charts(code, *quantities):
    return [[observation(code, *quantity), condition(str(place % 2))] for place, quantity in enumerate(quantities)]


@pytest.mark.parametrize(
    ("quantities", "unit", "ill"),
    [
        ([(5, "%"), (9, "%"), (6, "%"), (8, "%")], "%", (8.4, "%")),
        ([(60, "{beats}/min"), (130, "/min"), (70, "/min"), (120, "/min")], "{beats}/min", (125, "/min")),
        ([(36.5, "Cel"), (102.2, "[degF]"), (98.6, "[degF]"), (39.5, "Cel")], "Cel", (103, "[degF]")),
    ],
)
def test_fit_learns_a_records_numbers_in_one_unit(quantities, unit, ill):
    network = differentia.fit(export(*measured_charts("1-1", *quantities)))
    assert (network.variables[1].states, network.variables[1].unit) == ((), unit)
    best = differentia.diagnose(network, case=observation("1-1", *ill)).diseases[0]
    assert (best.id, best.probability > 0.9) == ("SNOMED:1", True)


def test_fit_says_that_an_export_failed_in_part():
    failure = {"resourceType": "OperationOutcome", "issue": [{"severity": "fatal"}]}
    with pytest.warns(UserWarning, match="may be incomplete"):
        differentia.fit([*export(*measured_charts("1-1", (5, "%"), (9, "%"))), failure])


def test_fit_refuses_units_that_cannot_be_converted():
    with pytest.raises(InvalidArgumentError, match="has values in mg/dL and mmol/L"):
        differentia.fit(export(*measured_charts("1-1", (90, "mg/dL"), (9, "mmol/L"))))
