"""A record gives the same answer as the findings that it states, typed by hand."""

import json
import random
from datetime import date, datetime, timedelta, timezone

import pytest

import differentia
from benchmarks.harness import DATA
from differentia.errors import InvalidArgumentError
from differentia.vocabulary.values import converter
from differentia_store.network import Disease, Network, NoisyOr, Table, Variable
from tests.networks import by_id, needs_data
from tests.service.fhir.records import (
    CLINIC,
    COUGH,
    FEVER,
    GLUCOSE,
    SEPSIS,
    TEMPERATURE,
    UCUM,
    VOMITING,
    bundle,
    chance,
    concept,
    condition,
    observation,
    patient,
    subject,
)

COUGHS, RASH = observation(COUGH, True), "271807003"
HOT, COOL = {"temperature": 39}, {"temperature": 37}
NEGATIVE = concept("NEG", "http://terminology.hl7.org/CodeSystem/v3-ObservationInterpretation")
ABSENT_REASON = {"dataAbsentReason": {"text": "error"}}


def reading(degrees, when="2024-03-01", **rest):
    return observation(TEMPERATURE, degrees, "Cel", when, **rest)


def report(*held, **rest):
    results = [{"reference": f"#{each['id']}"} for each in held]
    own = {"status": "final", "subject": subject("p1"), "contained": list(held), "result": results}
    return {"resourceType": "DiagnosticReport", **own | rest}


def form(*items, status="completed"):
    return {"resourceType": "QuestionnaireResponse", "status": status, "subject": subject("p1"), "item": list(items)}


def item(name, **answer):
    return {"linkId": name, "answer": [answer]}


STATED = {
    "false": ([observation(FEVER, False)], {"fever": False}),
    "absent": ([observation(FEVER, concept("2667000"))], {"fever": False}),
    "present": ([observation(FEVER, concept("52101004"))], {"fever": True}),
    "an assertion": ([observation("75325-1", concept(FEVER))], {"fever": True}),
    "a grade": ([observation(RASH, concept("24484000", display="Severe"))], {"rash": "severe"}),
    "any grade": ([condition(RASH)], {"rash": ["mild", "severe"]}),
    "no grade": ([condition(RASH, None, "refuted")], {"rash": "none"}),
    "fahrenheit": ([observation(TEMPERATURE, 102.2, "[degF]")], HOT),
    "a smaller unit": ([observation(GLUCOSE, 7000, "umol/L")], {"glucose": 7}),
    "a converted bound": (
        [observation(GLUCOSE, valueQuantity={"value": 7000, "comparator": "<", "system": UCUM, "code": "umol/L"})],
        {"glucose": "<7"},
    ),
    "a range": (
        [
            observation(
                GLUCOSE, valueRange={"low": {"value": 4, "unit": "mmol/l"}, "high": {"value": 6, "unit": "mmol/l"}}
            )
        ],
        {"glucose": "4-6"},
    ),
    "text": ([observation(GLUCOSE, valueString=">9 mmol/L")], {"glucose": ">9"}),
    "the later": ([reading(39, "2024-03-02"), reading(37)], HOT),
    "the later, across zones": ([reading(37, "2024-03-02T01:00:00+10:00"), reading(39, "2024-03-01T20:00:00Z")], HOT),
    "the later of two kinds": ([condition(FEVER, recordedDate="2024-02"), observation(FEVER, False)], {"fever": False}),
    "the earlier, if the later is in error": (
        [reading(39, "2024-03-02", status="entered-in-error"), reading(37)],
        COOL,
    ),
    "the correction": ([reading(37, status="corrected"), reading(39)], COOL),
    "neither of one day": ([reading(37), reading(39, "2024-03-01T08:00:00Z")], {}),
    "the newer version": (
        [
            reading(39, id="t", meta={"lastUpdated": "2024-03-01T08:00:00Z"}),
            reading(39, id="t", meta={"lastUpdated": "2024-03-05T08:00:00Z"}, status="entered-in-error"),
        ],
        {},
    ),
    "a retraction with no date": ([reading(39, id="t"), reading(39, id="t", status="entered-in-error")], {}),
    "a resolution with no date": ([condition(FEVER, id="c"), condition(FEVER, "resolved", id="c")], {}),
    "another finding of the same id": (
        [reading(39, id="1"), observation(FEVER, True, id="1", status="cancelled")],
        HOT,
    ),
    "since resolved": ([observation(FEVER, True), condition(FEVER, "resolved", abatementDateTime="2024-03-02")], {}),
    "after one that resolved": (
        [observation(FEVER, True), condition(FEVER, "resolved", abatementDateTime="2024-02", recordedDate="2024-04")],
        {"fever": True},
    ),
    "an assertion that is negative": ([observation("75325-1", concept(FEVER), interpretation=[NEGATIVE])], {}),
    "an assertion that is known absent": (
        [observation("75325-1", concept(FEVER), component=[{"valueCodeableConcept": concept("410516002")}])],
        {},
    ),
    "a result that is negative": ([observation(FEVER, False, interpretation=[NEGATIVE])], {"fever": False}),
    "no clinical status": ([condition(FEVER, None, "confirmed")], {}),
    "born at the epoch": ([patient(birthDate="1970-01-01")], {"age": 54}),
    "cancelled": ([reading(39, status="cancelled")], {}),
    "registered": ([reading(39, status="registered")], {}),
    "a reason for absence": ([reading(39, **ABSENT_REASON)], {}),
    "of a fetus": ([reading(39, focus=[{"reference": "RelatedPerson/1"}])], {}),
    "of a room": ([reading(39, of="Location/1")], {}),
    "modified": ([reading(39, modifierExtension=[{"url": "goal"}])], {}),
    "no value": ([observation(FEVER)], {}),
    "a value that is no state": ([observation(FEVER, concept("82334004", display="Indeterminate"))], {}),
    "the same code of another system": ([observation(FEVER, True) | {"code": concept(FEVER, "http://lab.test")}], {}),
    "contained": ([report(reading(39, id="t", of=None))], HOT),
    "with the report's time": ([report(reading(39, None, id="t"), effectiveDateTime="2024-04-01"), reading(37)], HOT),
    "of a withdrawn report": ([report(reading(39, id="t"), status="entered-in-error")], {}),
    "named by a withdrawn report": (
        [report(status="cancelled", result=[{"reference": "Observation/t"}]), reading(39, id="t")],
        {},
    ),
    "active": ([condition(FEVER, verification="confirmed")], {"fever": True}),
    "relapse": ([condition(FEVER, "relapse")], {"fever": True}),
    "refuted": ([condition(FEVER, "inactive", "refuted")], {"fever": False}),
    "abated": ([condition(FEVER, abatementString="last week")], {}),
    **{each: ([condition(FEVER, each)], {}) for each in ("resolved", "inactive", "remission")},
    **{each: ([condition(FEVER, "active", each)], {}) for each in ("provisional", "differential", "entered-in-error")},
    "sex and age": ([patient(gender="female", birthDate="1960-03-02")], {"sex": "F", "age": 63}),
    "a year of birth": ([patient(gender="unknown", birthDate="1960")], {"age": "63-64"}),
    "sex at birth": (
        [patient(gender="male", extension=[{"url": "http://hl7.org/x/us-core-birthsex", "valueCode": "F"}])],
        {"sex": "F"},
    ),
    "answers": (
        [form({"linkId": "1", "item": [item("fever", valueBoolean=False, item=[item("glucose", valueDecimal=7)])]})],
        {"fever": False, "glucose": 7},
    ),
    "answers in error": ([form(item("fever", valueBoolean=True), status="entered-in-error")], {}),
}


@pytest.mark.parametrize(("resources", "stated"), STATED.values(), ids=STATED)
def test_a_record_gives_the_answer_of_what_it_states(resources, stated):
    expected = chance(present=["cough"], observations=stated)
    assert (expected != chance(present=["cough"])) == bool(stated)
    for case in (bundle(COUGHS, *resources), [*reversed(resources), COUGHS]):
        assert chance(case=case) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_the_latest_counts_in_any_order_and_zone(seed):
    rng, start = random.Random(seed), datetime.fromisoformat("2024-03-01T00:00:00Z")
    readings = {start + timedelta(minutes=at): rng.uniform(35, 41) for at in rng.sample(range(3000), 8)}
    zoned = {when: when.astimezone(timezone(timedelta(hours=rng.randint(-12, 13)))) for when in readings}
    case = bundle(*(reading(degrees, zoned[when].isoformat()) for when, degrees in readings.items()))
    assert chance(case=case) == chance(observations={"temperature": readings[max(readings)]})


def test_since_leaves_out_the_old_and_the_undated_but_not_a_condition_that_is_still_active():
    visit = {"category": [{"coding": [{"code": "encounter-diagnosis"}]}], "recordedDate": "2019"}
    old = [reading(39, "2024-02-29"), observation(GLUCOSE, 9, "mmol/L", None), condition(VOMITING, **visit)]
    case = bundle(COUGHS, condition(FEVER, recordedDate="2019"), *old)
    assert chance(case=case, since=date(2024, 3, 1)) == chance(present=["cough", "fever"]) != chance(case=case)


def test_the_answer_says_what_was_used_and_counts_the_rest():
    others = [reading(40, "2023"), observation("718-7", 9, "g/dL"), condition(FEVER, "resolved")]
    case = bundle(COUGHS, reading(39), *others, {"resourceType": "Encounter"}, link=[{"relation": "next"}])
    answer = differentia.diagnose(CLINIC, case=case)
    assert dict(zip(answer.warning_codes, answer.warnings, strict=True)) == {
        "RECORD_USED": "Used from the record: cough present (2024-03-01); temperature 39 Cel (2024-03-01).",
        "RECORD_UNUSED": "Not used from the record: 1 that the network lacks (LOINC:718-7); 1 further page of the "
        "Bundle, not fetched; 1 not active; 1 of another kind or subject (Encounter); 1 with a later value.",
    }


def test_old_findings_get_a_warning_but_not_a_condition_that_is_still_active():
    case = bundle(COUGHS, reading(39, "2023-02-28"), condition(FEVER, recordedDate="2019"))
    assert differentia.diagnose(CLINIC, case=case).warnings[-1].endswith("may no longer hold: temperature.")
    assert "RECORD_OLD" not in differentia.diagnose(CLINIC, case=case, since="2024").warning_codes
    assert "RECORD_OLD" not in differentia.diagnose(CLINIC, case=[COUGHS, reading(39, "2023-03-01")]).warning_codes


def test_what_an_export_has_deleted_is_not_used():
    deleted = bundle(type="transaction", entry=[{"request": {"method": "DELETE", "url": "Observation/t"}}])
    case = [deleted, COUGHS, reading(39, id="t"), condition(FEVER, id="t")]
    assert chance(case=case) == chance(present=["cough", "fever"])


def pain(is_present, when="2024-03-01"):
    return observation("29857009", is_present, when=when)


def on_breathing(is_present, when="2024-03-01"):
    return observation("2237002", is_present, when=when)


@pytest.mark.parametrize(
    ("resources", "given", "stated"),
    [
        ([on_breathing(False)], {}, {}),
        ([on_breathing(True)], {}, {"chest_pain": True, "pleuritic_pain": True}),
        ([pain(True), on_breathing(False)], {}, {"chest_pain": True, "pleuritic_pain": False}),
        ([pain(False), on_breathing(False)], {}, {"chest_pain": False}),
        ([pain(False), on_breathing(True, "2024-02")], {}, {"chest_pain": False}),
        ([pain(False, "2024-02"), on_breathing(True)], {}, {"pleuritic_pain": True}),
        ([pain(False), on_breathing(True)], {}, {}),
        ([on_breathing(False)], {"chest_pain": True}, {"pleuritic_pain": False}),
        ([on_breathing(True)], {"chest_pain": False}, {}),
        ([pain(False)], {"pleuritic_pain": False}, {}),
    ],
)
def test_a_follow_up_in_a_record_never_invents_its_gate_or_clashes_with_it(resources, given, stated):
    answer = differentia.diagnose("demo", case=bundle(COUGHS, *resources), observations=given)
    assert by_id(answer) == pytest.approx(by_id(differentia.diagnose("demo", ["cough"], observations=given | stated)))


def test_what_is_given_outright_replaces_the_record_and_is_a_way_past_a_unit():
    case = bundle(COUGHS, observation(GLUCOSE, 126, "mg/dL"))
    assert chance(case=case, observations={"glucose": 7}) == chance(present=["cough"], observations={"glucose": 7})
    assert chance(case=case, skip_unknown=True) == chance(present=["cough"])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"case": observation(GLUCOSE, 126, "mg/dL")}, "is in mmol/L, and the record has it in mg/dL"),
        ({"case": observation(GLUCOSE, 7)}, "with no unit"),
        ({"case": observation(FEVER, 7)}, "no state .*`skip_unknown=True`"),
        ({"case": bundle()}, "Nothing in the record could be used"),
        ({"case": observation("718-7", 9, "g/dL"), "present": ["cough"]}, "lacks .LOINC:718-7"),
        ({"case": bundle(reading(37), reading(39))}, "values differ"),
        ({"case": bundle(COUGHS, reading(39, of="p2"))}, "one patient, and was given 2"),
        ({"case": [COUGHS, patient("p2")]}, "one patient, and was given 2"),
        ({"case": [reading(39, of=f"https://{each}.test/Patient/1") for each in "ab"]}, "two servers"),
        ({"case": reading(39, status="void")}, "status 'void'"),
        ({"case": reading(39, "03/01/2024")}, "must be like 2024-03-31"),
        ({"case": bundle(COUGHS, reading(39) | {"resourceType": "observation"})}, "no resourceType 'observation'"),
        ({"case": report(reading(39, id="t", resourceType="observation"))}, "no resourceType 'observation'"),
        ({"case": reading("hot")}, "not valid FHIR R4"),
        ({"case": condition(FEVER) | {"clinicalStatus": "active"}}, "not valid FHIR R4"),
        ({"case": bundle(COUGHS, type="history")}, "past versions"),
        ({"case": COUGHS, "since": "2025"}, "1 from before 2025"),
        ({"case": COUGHS, "since": "1/3/24"}, "`since=` must be like"),
        ({"case": {"present": ["cough"]}, "since": "2024"}, "needs a FHIR record"),
        ({"present": ["cough"], "since": "2024"}, "needs a FHIR record"),
    ],
)
def test_refusals_name_their_cause(given, cause):
    with pytest.raises(InvalidArgumentError, match=cause):
        chance(**given)


def test_a_patient_is_the_same_by_any_kind_of_reference():
    own = patient(identifier=[{"system": "urn:mrn", "value": "7"}])
    names = ["urn:uuid:1f", "https://a.test/fhir/Patient/p1/_history/2", "Patient?identifier=urn:mrn|7"]
    findings = [
        observation(code, True) | {"subject": {"reference": name}}
        for code, name in zip((COUGH, FEVER, VOMITING), names, strict=True)
    ]
    case = bundle(*findings, {"fullUrl": "urn:uuid:1f", "resource": own})
    assert chance(case=case) == chance(present=["cough", "fever", "vomiting"])


def test_a_measured_one_is_not_yes():
    assert differentia.diagnose(observations={"fever": 1}) == differentia.diagnose(present=["fever"])
    with pytest.raises(InvalidArgumentError, match="outside every band"):
        differentia.diagnose(case=reading(1))


def test_where_there_is_one_disease_a_diagnosis_is_no_evidence_and_a_refuted_one_is():
    network = Network(
        [Variable("disease", ("a", "b", "c")), Variable("cough", codes=(f"SNOMED:{COUGH}",))],
        [Table([], [0.5, 0.3, 0.2]), NoisyOr([(0, 0), (0, 1), (0, 2)], [0.2, 0.5, 0.5], 0)],
        [Disease(name, 0, at, codes=(f"SNOMED:{at}",)) for at, name in enumerate("abc")],
    )
    answer = differentia.diagnose(network, case=bundle(COUGHS, condition("0"), condition("2", None, "refuted")))
    assert by_id(answer) == pytest.approx({"a": 0.4, "b": 0.6, "c": 0})
    assert "RECORD_DOUBT" in differentia.diagnose(network, case=bundle(COUGHS, condition("0"))).warning_codes
    assert chance(case=condition(SEPSIS)) == 1


@pytest.mark.parametrize(
    ("unit", "target", "expected"),
    [
        ("[degF]", "°C", 38),
        ("g/L", "g/dl", 10.04),
        ("10*3/uL", "x10^9/L", 100.4),
        ("{beats}/min", "bpm", 100.4),
        ("kPa", "mmHg", 753.0619),
        ("[lb_av]", "kg", 45.54067),
        ("a", "months", 1204.8),
        ("m[IU]/mL", "IU/L", 100.4),
        ("{score}", "", 100.4),
        ("mg/dL", "mmol/L", None),
        ("meq/L", "mmol/L", None),
        ("mmol/mol", "%", None),
        ("mL/min", "mL/min/1.73m2", None),
        ("ng/mL{FEU}", "ng/mL{DDU}", None),
        ("[arb'U]/L", "IU/L", None),
        ("/[HPF]", "/[LPF]", None),
        ("10*99999999/L", "10^9/L", None),
        ("%", "", None),
    ],
)
def test_a_unit_is_converted_only_if_the_analyte_does_not_matter(unit, target, expected):
    convert = converter((unit,), target)
    assert (convert and convert(100.4)) == (expected and pytest.approx(expected, rel=1e-6))


def example(name):
    return DATA / "fhir" / f"{name}.json"


@needs_data
def test_hl7s_examples_are_read_or_refused_with_their_cause():
    read, refusals = set(), set()
    for path in (DATA / "fhir").glob("*.json"):
        try:
            assert "RECORD_USED" in differentia.diagnose(CLINIC, case=path).warning_codes
            read.add(path.stem)
        except InvalidArgumentError as error:
            refusals.add(str(error).partition(": ")[0])
    assert refusals == {"Nothing in the record could be used. Not used"}
    assert len(read) == 10  # three patients, sepsis, and six observations


@needs_data
@pytest.mark.parametrize(
    ("name", "stated"),
    [
        ("observation-example-vomiting", {"vomiting": False}),
        ("observation-example-f205-egfr", {"egfr": {"above": 60}}),
        ("observation-example-bloodpressure-dar", {"systolic": 107}),
        ("observation-example-bloodpressure", {"systolic": 107, "diastolic": 60}),
    ],
)
def test_hl7s_examples_state_their_findings(name, stated):
    assert chance(case=example(name)) == chance(observations=stated)


@needs_data
def test_hl7s_temperature_in_error_and_resolved_fever_are_not_used():
    names = ("observation-example-f202-temperature", "condition-example-f201-fever", "observation-example-f205-egfr")
    case = [json.loads(example(each).read_bytes()) for each in names]
    assert chance(case=case) == chance(observations={"egfr": ">60"})
