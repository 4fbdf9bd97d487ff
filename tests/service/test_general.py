"""The packaged general network."""

import io
import re
from pathlib import Path

import numpy as np
import pytest

from benchmarks.general import FOLDER, accuracy, interviews, levels_by_need
from benchmarks.harness import json_lines
from differentia import diagnose, explain, read_network, read_note, suggest
from differentia_store.network import NoisyOr
from tests.networks import DATA, needs_data, two_layer

RECORD = Path(__file__).parents[2] / "docs/record.json"


@pytest.fixture(scope="module")
def general():
    return read_network(FOLDER)


def test_it_is_clean_in_strict_mode(run):
    assert " is valid: " in run("network", "validate", FOLDER, "--strict")


def test_its_diseases_are_coded_and_its_findings_are_worded_once(general):
    assert len(general.diseases) >= 500
    assert [level.urgency for level in general.levels] == [1, 2, 3, 4, 5]
    for disease in general.diseases:
        assert re.fullmatch(r"ICD10:[A-Z]\d\d(\.\d)?", disease.codes[0])
    owners = {}
    for finding in general.variables[1:]:
        assert finding.question.endswith("?")
        for label in (finding.name, *finding.synonyms, *finding.codes):
            assert owners.setdefault(label.casefold().lstrip("<"), finding.id) == finding.id


def test_only_sex_rules_a_disease_out(general):
    with_zeros = []
    for variable, conditional in zip(general.variables, general.conditionals, strict=True):
        if isinstance(conditional, NoisyOr):
            chances = np.append(conditional.strengths, conditional.leak)
        else:
            chances = conditional.probabilities
        if np.isin(chances, (0, 1)).any():
            with_zeros.append(variable.id)
    assert with_zeros == ["sex"]


def test_every_answer_says_that_it_is_unreviewed_and_a_stored_one_wins(store, client):
    for ask in (diagnose, suggest, explain):
        assert "UNREVIEWED_NETWORK" in ask("general", ["cough"]).warning_codes
    assert client.diagnose(["cough"], network="general") == diagnose("general", ["cough"])
    assert diagnose(None, ["cough"]).revision == "demo@0"
    store.add("general", two_layer({"flu": 0.1}, {"cough": (0.1, {"flu": 0.5})}))
    assert diagnose("general", ["cough"]).revision == "general@1"
    assert diagnose("general@0", ["cough"]).revision == "general@0"


def test_a_note_gives_the_history_and_the_duration_of_the_illness(general):
    text = "54F. Smoker for 30 years. 3/7 cough and fever. Tachycardic. PMH: diabetes, back pain. FHx: asthma."
    note = read_note(general, text)
    assert set(note.present) == {"smoker", "cough", "fever", "diabetes"}
    assert note.findings == {"age": 54, "sex": "female", "duration": 3, "pulse": ">100"}
    assert [mention.id for mention in note.mentions].count("duration") == 1


@pytest.mark.parametrize(
    ("text", "present", "absent", "findings"),
    [
        ("CRP 120 mg/L, sodium 140 mmol/L", {"high_crp"}, {"low_sodium"}, {"high_crp": 120, "low_sodium": 140}),
        ("CRP and troponin sent", set(), set(), {}),
        ("Fever since Monday. No high fever. No insulin, no HIV.", {"fever"}, set(), {}),
        ("On insulin. No hypertension.", {"diabetes"}, {"hypertension"}, {}),
        ("19M fever", {"fever"}, set(), {"age": 19, "sex": "male"}),
        ("102F fever", {"fever"}, set(), {}),
        ("No heart rate", set(), set(), {}),
    ],
)
def test_a_name_counts_only_for_what_it_says(general, text, present, absent, findings):
    note = read_note(general, text)
    assert (set(note.present), set(note.absent), note.findings) == (present, absent, findings)


def test_a_note_that_gives_only_age_and_sex_is_warned_of(general):
    assert read_note(general, "17F took 30 tablets").warning_codes == ("NO_FINDINGS",)


@pytest.mark.parametrize("complaint", ["I have crushing chest pain", "My face has dropped and I am slurring my words"])
def test_a_heart_attack_or_a_stroke_is_not_interviewed(general, complaint):
    step = suggest(general, case=read_note(general, complaint).to_dict())
    assert (step.finish_reason, step.triage.urgency) == ("EMERGENCY", 1)


def test_a_record_with_vital_signs_is_used(run):
    printed = run("diagnose", RECORD, "--network", "general", "--top", 1, "--until", "2024-03-04")
    assert re.search(r"^Pneumonia +\d", printed, re.MULTILINE)


def test_an_interview_goes_from_a_typed_complaint_to_an_ambulance(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("I have a headache and feel sick\n\n51\nfemale\n3\n"))
    end = run("consult", "--network", "general").rpartition("Most likely: ")[2]
    assert "Call an ambulance now." in end


def test_emergencies_are_sent_to_hospital_and_self_care_seldom_is(general):
    levels = levels_by_need(general)
    assert np.mean(levels["emergency"] <= 2) >= 0.9
    assert np.mean(levels["self-care"] <= 2) <= 0.25


@pytest.mark.slow
@needs_data
def test_the_published_vignettes_that_it_was_not_tuned_on(general):
    first, in_three = accuracy(general, json_lines(DATA / "vignettes.jsonl")[1::2])
    assert first >= 0.55
    assert in_three >= 0.72


@pytest.mark.slow
def test_an_interview_is_short(general):
    assert np.median([len(outcome.step_seconds) - 1 for outcome in interviews(general, 40)]) <= 15
