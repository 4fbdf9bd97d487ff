"""Triage against enumeration, and interviews from start to finish."""

import io
import json
from dataclasses import replace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from benchmarks.harness import json_lines
from differentia import diagnose, read_network, suggest
from differentia.diagnosis import _prospects
from differentia_store.network import Table, Variable
from tests.networks import DATA, exactly_one, needs_data, two_layer
from tests.service.diagnosis.test_uncertain_findings import uncertain_cases, weighted


def knowing(network, **changes):
    variables = [replace(each, **changes.get(each.id, {})) if at else each for at, each in enumerate(network.variables)]
    return network.replace(variables=variables)


def urgent(network, *levels):
    return network.replace(
        diseases=[replace(each, urgency=level) for each, level in zip(network.diseases, levels, strict=True)]
    )


@given(uncertain_cases(), st.sampled_from(["exact", "sample"]), st.data())
def test_triage_matches_enumeration(case, method, data):
    network, arguments, weights = case
    network = urgent(network, 2, *(data.draw(st.sampled_from([1, 2, 3, None])) for _ in network.diseases[1:]))
    total, table = weighted(network, weights)
    assume(total)
    truth = {
        level: sum(
            chance
            for states, chance in table.items()
            if any(states[each.variable] == each.state and (each.urgency or 9) <= level for each in network.diseases)
        )
        for level in {each.urgency for each in network.diseases} - {None}
    }
    triage = diagnose(network, **arguments, method=method, top=1, risk=0.2173).triage
    assert triage.probabilities == pytest.approx(truth, abs=1e-9 if method == "exact" else 0.03)
    expected = min((level for level, chance in truth.items() if chance >= 0.2173), default=9)
    assert (triage.urgency or 9) == expected if method == "exact" else (triage.urgency or 9) <= expected


def chest():
    links = {"cough": [0.9, 0.1], "ecg": [0.01, 0.6], "collapse": [0.001, 0.001]}
    return urgent(exactly_one({"cold": 0.9, "infarct": 0.1}, links, 0.001), 4, 1)


def test_triage_names_what_is_behind_it(store, client):
    store.add("n", knowing(chest(), collapse={"urgency": 1}))
    first = diagnose("n", top=1).triage
    assert (first.urgency, [each.id for each in first.diseases]) == (1, ["infarct"])
    assert diagnose("n", ["cough"]).triage.urgency == 4
    for collapse in (True, {"likelihood": {"present": 3, "absent": 1}}):
        answer = diagnose("n", ["cough"], observations={"collapse": collapse}, error_rate=0.01)
        assert (answer.triage.urgency, [each.id for each in answer.triage.findings]) == (1, ["collapse"])
        assert client.diagnose(["cough"], observations={"collapse": collapse}, error_rate=0.01) == answer
    assert client.suggest(["cough"], risk=0.001) == suggest("n", ["cough"], risk=0.001)


def test_a_sampled_triage_near_the_risk_errs_toward_urgency():
    network = urgent(two_layer({"a": 0.1, "b": 0.1, "c": 0.1}, {"f": (0.1, {"a": 0.5, "b": 0.5, "c": 0.5})}), 1, 1, 2)
    risk = diagnose(network, ["f"]).triage.probabilities[1] + 0.001
    assert diagnose(network, ["f"], risk=risk).triage.urgency == 2
    sampled = diagnose(network, ["f"], risk=risk, method="sample")
    assert (sampled.triage.urgency, sampled.warning_codes) == (1, ("TRIAGE_NEAR_THRESHOLD",))


def test_an_interview_goes_on_while_a_question_could_settle_an_urgent_disease():
    step = suggest(chest(), ["cough"])
    assert step.diseases[0].probability > 0.98
    assert (step.finished, step.suggestions[0].id) == (False, "ecg")
    assert suggest(urgent(chest(), 1, 4), ["cough"]).finish_reason == "CONFIDENT"
    assert suggest(chest(), ["cough"], observations={"ecg": None}).finished
    assert suggest(chest(), ["cough"], max_questions=1).finish_reason == "MAX_QUESTIONS"


@pytest.mark.parametrize("most_cells", [10**6, 0], ids=["by product", "by inference"])
def test_a_gate_is_valued_for_what_it_unlocks(monkeypatch, most_cells):
    monkeypatch.setattr(_prospects, "_MOST_CELLS", most_cells)
    links = {"pain": [0.5, 0.5], "sharp": [0.95, 0.05], "tired": [0.6, 0.4]}
    network = knowing(
        exactly_one({"a": 0.5, "b": 0.5}, links, 0), sharp={"asked_if": "pain", "question": "Is it sharp?"}
    )
    first = suggest(network).suggestions
    assert [each.id for each in first] == ["pain", "tired"]
    assert first[0].follow_up_gain == pytest.approx(0.5 * 0.7136, abs=1e-4)
    assert suggest(network, ["pain"]).suggestions[0].question == "Is it sharp?"
    assert suggest(knowing(network, pain={"cost": 100})).suggestions[0].id == "tired"


@pytest.mark.parametrize("options", [{}, {"error_rate": 0.1}, {"candidates": ["c"], "error_rate": 0.1}])
def test_the_product_gives_the_gains_of_inference(monkeypatch, options):
    def gains():
        network = exactly_one({"a": 0.5, "b": 0.3, "c": 0.2}, {"f": [0.9, 0.1, 0], "g": [0.2, 0.3, 0.9]}, 0.05)
        graded = Table([0], [[0.1, 0.2, 0.7], [0.5, 0.5, 0], [0.3, 0.3, 0.4]])
        network = network.replace(
            variables=[*network.variables, Variable("h", "xyz")], conditionals=[*network.conditionals, graded]
        )
        found = suggest(network, ["f"], **options).suggestions
        return [n for s in found for a in s.answers for n in (s.information_gain, a.probability, *a.diseases.values())]

    by_product = gains()
    monkeypatch.setattr(_prospects, "_MOST_CELLS", 0)
    assert by_product == pytest.approx(gains())


def test_consult_shows_the_triage_and_saves_what_was_skipped(run, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("skip\n"))
    printed = run("consult", "chest pain", "--max-questions", 1, "--save", tmp_path / "case.json")
    assert "Triage: urgency" in printed
    assert "as many questions" in printed
    assert list(json.loads((tmp_path / "case.json").read_text())["findings"].values()) == [None]


@pytest.mark.slow
@needs_data
def test_ddxplus_interviews_meet_their_targets(run, tmp_path):
    run("network", "load", DATA / "ddxplus/network", "--name", "n")
    options = ("--interview", "--error-rate", 0.02, "--json", "--report", tmp_path / "page.html")
    summary = json.loads(run("evaluate", DATA / "ddxplus/patients.jsonl.gz", *options))
    found = {key: each["value"] for key, each in summary["metrics"].items()}
    assert summary["cases"] == 980
    assert found["top_1"] >= 0.97
    assert found["questions"] <= 7
    assert found["urgent_sent_too_low"] <= 0.006
    assert found["sent_too_high"] <= 0.04
    assert "Sent too high" in (tmp_path / "page.html").read_text()


@needs_data
def test_no_question_comes_twice_or_before_its_gate():
    network = read_network(DATA / "ddxplus/network")
    gates = {each.id: each.asked_if for each in network.variables}
    for patient in json_lines(DATA / "ddxplus/patients.jsonl.gz")[:100]:
        known, says = {patient["complaint"]: "present"}, patient["truth"] | patient["told"]
        while not (step := suggest(network, observations=known, error_rate=0.02, top=1)).finished:
            asked = step.suggestions[0].id
            assert asked not in known
            assert not gates[asked] or known[gates[asked]] == "present"
            known[asked] = says.get(asked, "absent")


def test_a_graded_red_flag_is_raised_by_what_is_not_normal():
    pressure = Variable("bp", ("low", "normal", "high"), bands=["<90", "90-180", ">180"], urgency=1, unit="mmHg")
    network = urgent(exactly_one({"cold": 1.0}, {}, 0), 4)
    network = network.replace(
        variables=[*network.variables, pressure], conditionals=[*network.conditionals, Table([], [0.1, 0.8, 0.1])]
    )
    found = [diagnose(network, observations={"bp": value}).triage.urgency for value in (70, 120, "200 mmHg", "60-91")]
    assert found == [1, 4, 1, 1]
