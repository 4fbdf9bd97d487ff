"""From notes to answers: folders, corrections, and values through a server."""

import json

import pytest

from differentia import diagnose, errors, read_note, search
from tests.networks import by_id
from tests.service.notes.clinic import CLINIC


def test_a_folder_of_notes_becomes_cases_for_a_batch(run, tmp_path):
    folder = tmp_path / "notes"
    (folder / "ward").mkdir(parents=True)
    (folder / "a.txt").write_text("Cough. Temp 39.")
    (folder / "ward/b.TXT").write_text("Vomiting, no cough.")
    (folder / ".hidden.txt").write_text("Headache")
    cases = tmp_path / "cases.jsonl"
    cases.write_text(run("read-note", folder, "--json"))
    run("batch", cases, "--output", tmp_path / "results.jsonl")

    results = [json.loads(line) for line in (tmp_path / "results.jsonl").read_text().splitlines()]
    assert [result["id"] for result in results] == ["a.txt", "ward/b.TXT"]
    expected = [diagnose(None, ["cough"], observations={"fever": 39}), diagnose(None, ["vomiting"], ["cough"])]
    for result, diagnosis in zip(results, expected, strict=True):
        assert result["diseases"][0]["probability"] == pytest.approx(diagnosis.diseases[0].probability)


@pytest.mark.parametrize("name", ["fever", "Pyrexia", "SNOMED:386661006"])
def test_a_finding_beside_a_case_replaces_it_under_any_name(client, name):
    case = read_note(None, "Cough. Temp 39.").to_dict()
    expected = pytest.approx(by_id(diagnose(None, ["cough"], ["fever"])))
    assert by_id(diagnose(None, absent=[name], case=case)) == expected
    assert by_id(client.diagnose(absent=[name], case=case)) == expected


def test_findings_beside_a_case_must_still_agree_with_each_other():
    with pytest.raises(errors.ContradictoryEvidenceError):
        diagnose(None, ["fever"], ["pyrexia"], case={"present": ["cough"]})


def test_a_server_gives_the_same_values(store, request):
    store.add("clinic", CLINIC)
    client = request.getfixturevalue("client")
    text = "54F, breathless for 3 days. CRP <5. No rash."
    remote = client.read_note(text, network="clinic")
    local = read_note(CLINIC, text)
    assert len(local.findings) == 4
    assert (remote.findings, remote.mentions) == (local.findings, local.mentions)
    assert client.search("fever 36.5", network="clinic").matches == search(CLINIC, "fever 36.5").matches


@pytest.mark.parametrize("value", [False, None])
def test_a_correction_that_shuts_a_gate_drops_its_follow_ups(value):
    case = read_note(CLINIC, "Left-sided headache. Rash.").to_dict()
    assert (case["present"], case["findings"]) == (["headache", "rash"], {"side": "left"})
    corrected = diagnose(CLINIC, observations={"headache": value}, case=case)
    expected = diagnose(CLINIC, ["rash"], observations={"headache": value})
    assert corrected.report.log_evidence == pytest.approx(expected.report.log_evidence)
    assert "DROPPED_TERM" in corrected.warning_codes
    assert "DROPPED_TERM" not in diagnose(CLINIC, ["headache"], case=case).warning_codes
