"""What an answer says of its own grounds: the record's findings, what was missed, and the network."""

import csv
import json
from importlib.metadata import version

import pytest

import differentia
from differentia import CodeCount, RecordUse, UsedFinding
from differentia.errors import UnknownFindingError
from tests.service.fhir.records import (
    CLINIC,
    COUGH,
    FEVER,
    LOINC,
    SEPSIS,
    TEMPERATURE,
    bundle,
    concept,
    condition,
    observation,
    patient,
)

RECORD = bundle(
    patient(gender="female"),
    observation(TEMPERATURE, 102.2, "[degF]", "2024-03-04T09:10:00Z", id="t2"),
    observation(TEMPERATURE, 37, "Cel", id="t1"),
    {"fullUrl": "urn:uuid:c0", "resource": condition(COUGH, recordedDate="2024-03")},
    observation("271807003", True, id="rash"),
    observation("48643-1", id="egfr", valueQuantity={"value": 60, "comparator": ">", "unit": "mL/min/1.73m2"}),
)


def lab(code, display, day, of="p1"):
    return observation(code, 5, "g/L", f"2024-03-{day:02}", of) | {"code": concept(code, LOINC, display=display)}


def test_each_finding_has_its_value_date_and_resource_and_can_be_given_again():
    answer = differentia.diagnose(CLINIC, case=RECORD)
    evidence = {finding.id: finding for finding in answer.evidence}
    assert evidence["temperature"] == UsedFinding(
        "temperature", "temperature", 39, "", "102.2 [degF]", "2024-03-04T09:10:00Z", "Observation/t2", "LOINC:8310-5"
    )
    assert (evidence["cough"].value, evidence["cough"].date, evidence["cough"].resource) == (
        "present",
        "2024-03",
        "urn:uuid:c0",
    )
    assert (evidence["sex"].value, evidence["sex"].resource) == ("F", "Patient/p1")
    assert answer.record == RecordUse(used=4, unused=0)
    given_again = {finding["id"]: finding["value"] for finding in answer.to_dict()["evidence"]}
    assert differentia.diagnose(CLINIC, observations=given_again).diseases == answer.diseases


@pytest.mark.parametrize("question", ["diagnose", "suggest", "explain", "query", "decide"])
def test_every_question_has_its_grounds_in_process_and_from_a_server(store, client, question):
    revision = store.add("clinic", CLINIC)
    arguments = {"case": RECORD, "network": "clinic"}
    if question == "decide":
        arguments["losses"] = {"wait:sepsis": 9, "treat": 1}
    answer = getattr(differentia, question)(**arguments)
    assert answer.evidence == differentia.diagnose(CLINIC, case=RECORD).evidence
    assert (answer.network_digest, answer.software_version) == (revision.digest, version("differentia"))
    assert getattr(client, question)(**arguments) == answer


def test_an_observed_disease_is_marked_and_is_not_shown_as_a_discovery(store, client, run, tmp_path):
    store.add("clinic", CLINIC)
    path = tmp_path / "record.json"
    path.write_text(json.dumps(bundle(condition(SEPSIS), observation(FEVER, True))))
    for answer in (client.diagnose(case=path, network="clinic"), differentia.diagnose(absent=["sepsis"])):
        assert answer.diseases[0].observed
    assert not differentia.diagnose(present=["fever"]).diseases[0].observed
    for command in ("diagnose", "explain"):
        heading = run(command, path).partition("from 10.0%")[0]
        assert "observed" in heading
        assert "100%" not in heading
    run("batch", path, "--output", tmp_path / "out.csv", "--workers", 1)
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert row["observed"] == "True"
    cases = [{"present": ["sepsis"]}, {"present": ["fever"]}]
    assert differentia.diagnose_many("clinic", cases)["observed"].to_pylist() == [True, False]


def test_with_exactly_one_disease_its_rivals_are_not_observed_and_a_refutation_is_listed_by_name():
    answer = differentia.diagnose("general", ["pneumonia"], top=3)
    assert [disease.observed for disease in answer.diseases] == [True, False, False]
    refuted = condition("x", None, "refuted", id="r") | {"code": concept("J18.9", "http://hl7.org/fhir/sid/icd-10")}
    (finding,) = differentia.diagnose("general", case=refuted).evidence
    assert (finding.id, finding.value, finding.resource) == ("pneumonia", "absent", "Condition/r")


def test_a_record_of_which_little_is_used_lists_its_commonest_unknown_codes():
    labs = [lab("718-7", "Hemoglobin", 1), *(lab("2951-2", "Sodium", day) for day in (1, 2, 3))]
    listing = "LOINC:2951-2 Sodium (3); LOINC:718-7 Hemoglobin (1)."
    answer = differentia.diagnose(CLINIC, case=[*labs, observation(COUGH, True)])
    assert answer.record == RecordUse(
        1, 2, (CodeCount("LOINC:2951-2", 3, "Sodium"), CodeCount("LOINC:718-7", 1, "Hemoglobin"))
    )
    assert answer.warnings[answer.warning_codes.index("UNKNOWN_CODES")].endswith(listing)
    with pytest.raises(UnknownFindingError) as refusal:
        differentia.diagnose(CLINIC, case=labs)
    assert str(refusal.value).endswith(listing)
    mostly_used = [*labs, observation(COUGH, True), observation(FEVER, True)]
    assert "UNKNOWN_CODES" not in differentia.diagnose(CLINIC, case=mostly_used).warning_codes


def test_an_export_lists_them_once_with_those_of_the_patients_who_got_no_answer():
    export = [lab("2951-2", "Sodium", day, of) for day in (1, 2) for of in ("p1", "p2", "p3")]
    export += [observation(COUGH, True), lab("718-7", "Hemoglobin", 1, "p3")]
    with pytest.warns(UserWarning, match=r"LOINC:2951-2 Sodium \(6\); LOINC:718-7 Hemoglobin \(1\)\.") as caught:
        differentia.diagnose_many(CLINIC, export)
    assert len(caught) == 1
