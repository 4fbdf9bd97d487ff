"""Checking, validating, comparing and describing networks, and the numbers that an answer rests on."""

import json
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from benchmarks.edits import flagged, harmed, nudged, with_test
from differentia import diagnose, explain, read_network, simulate, write_network
from differentia.app.catalog import Catalog
from differentia.app.checking import check
from differentia.diagnosis import Mentions, Prepared, doubts_about
from differentia.evaluation import touched_by
from differentia.messages.notices import Watcher
from differentia_store.network import Disease, Gaussian, Network, NoisyOr, Table, Variable
from differentia_store.network.difference import differences
from tests.conftest import COMMAND
from tests.networks import (
    CLINIC,
    DATA,
    by_id,
    exactly_one,
    flu_and_cold,
    mixed_cases,
    needs_data,
    observations,
    two_layer,
)
from tests.oracle import joint


def _with_odds(network, factor):
    """Yield each variable's id, one of its numbers, and the network with that number's odds multiplied."""
    for at, each in enumerate(network.conditionals):
        if isinstance(each, Gaussian):
            continue
        numbers = each.probabilities if isinstance(each, Table) else np.append(each.strengths, each.leak)
        for cell in np.ndindex(numbers.shape):
            moved = numbers.copy()
            moved[cell] *= factor
            if isinstance(each, Table):
                own = Table(each.parents, moved / moved.sum(axis=-1, keepdims=True))
            else:
                moved[cell] /= 1 - numbers[cell] + moved[cell]
                own = NoisyOr(each.causes, moved[:-1], moved[-1], each.triggered_state)
            conditionals = [*network.conditionals[:at], own, *network.conditionals[at + 1 :]]
            yield network.variables[at].id, numbers[cell], network.replace(conditionals=conditionals)


def _assert_differences_agree(network, found, posterior):
    expected = [
        (name, value, posterior(halved), posterior(doubled))
        for (name, value, halved), (*_, doubled) in zip(_with_odds(network, 0.5), _with_odds(network, 2), strict=True)
    ]
    for each in found:
        numbers = pytest.approx([each.value, each.if_halved, each.if_doubled], abs=1e-7)
        assert any(name == each.variable and own == numbers for name, *own in expected), each
    for name, _, *ends in (each for each in expected if abs(each[2] - each[3]) > 1e-6):
        own = [sorted([each.if_halved, each.if_doubled]) for each in found if each.variable == name]
        assert pytest.approx(sorted(ends), abs=1e-7) in own


@settings(max_examples=80)
@given(mixed_cases(most_variables=4), st.sampled_from([1, 0.7]))
def test_sensitivities_are_the_finite_differences_of_enumeration(case, trust):
    (network, evidence), disease = case, case[0].diseases[0]
    sizes = {at: len(network.variables[at].states) for at in evidence}
    weights = {at: np.where(np.arange(sizes[at]) == state, trust, 1 - trust) for at, state in evidence.items()}

    def masses(own):
        rows = [(s, float(p) * np.prod([w[s[at]] for at, w in weights.items()])) for s, p in joint(own, {}).items()]
        return sum(p for s, p in rows if s[disease.variable] == disease.state), sum(p for _, p in rows)

    assume(masses(network)[1] > 1e-9)
    seen = (
        observations(network, evidence)
        if trust == 1
        else {
            f"v{at}": {"likelihood": {f"s{state}": each for state, each in enumerate(own.tolist())}}
            for at, own in weights.items()
        }
    )
    found = explain(network, observations=seen, disease=disease.id, sensitivity=True, top=0, method="exact")
    _assert_differences_agree(network, found.sensitivities, lambda own: np.divide(*masses(own)))


@pytest.mark.parametrize("by_smoking", [NoisyOr([(0, 1)], [0.2], 0.02), Table([0], [[0.98, 0.02], [0.8, 0.2]])])
def test_numbers_that_an_overridden_prior_is_fitted_to_have_no_sensitivity(by_smoking):
    conditionals = [Table([], [0.7, 0.3]), by_smoking, NoisyOr([(1, 1)], [0.8], 0.1)]
    network = Network([Variable("smoker"), Variable("copd"), Variable("cough")], conditionals, [Disease("copd", 1)])
    patient = {"present": ["cough", "smoker"], "priors": {"copd": 0.4}}
    found = explain(network, **patient, sensitivity=True, top=0)
    assert [sensitivity.variable for sensitivity in found.sensitivities] == ["cough", "cough"]
    assert found.warning_codes == ("NOT_SCORED",)
    assert "smoker" in found.warnings[0]
    for sensitivity in found.sensitivities:
        for factor, posterior in ((0.5, sensitivity.if_halved), (2, sensitivity.if_doubled)):
            (edited,) = (
                own for name, value, own in _with_odds(network, factor) if (name, value) == ("cough", sensitivity.value)
            )
            assert posterior == pytest.approx(by_id(diagnose(edited, **patient))["copd"])


@pytest.mark.parametrize("error_rate", [0, 0.1])
def test_sensitivities_with_measurements_from_every_front_end(run, store, client, tmp_path, error_rate):
    store.add("n", CLINIC)
    patient = {"observations": {"fever": True, "pain": "mild", "rash": False, "crp": 5}, "error_rate": error_rate}
    found = explain("n", disease="flu", sensitivity=True, top=0, **patient)
    _assert_differences_agree(CLINIC, found.sensitivities, lambda own: by_id(diagnose(own, **patient))["flu"])
    assert (
        client.explain(network="n", disease="flu", sensitivity=True, top=0, **patient).sensitivities
        == found.sensitivities
    )
    assert "Prior of Flu" in run("explain", "fever", "--sensitivity", "--report", tmp_path / "r.html")
    assert "fever, from Flu" in (tmp_path / "r.html").read_text()


@pytest.fixture
def demo(store):
    network = Catalog(store).get("demo")
    store.add("n", network)
    return network


def _checked(*arguments):
    done = subprocess.run([*COMMAND, "network", "check", *map(str, arguments)], capture_output=True, text=True)
    return done.returncode, done.stdout


@pytest.mark.slow
def test_a_rarer_disease_fails_the_check_with_its_edit(run, store, demo, tmp_path):
    victim, conditionals = next(each for each in demo.diseases if each.id == "pneumonia"), list(demo.conditionals)
    conditionals[victim.variable] = Table([], [1 - 1.5e-5, 1.5e-5])
    store.add("n", demo.replace(conditionals=conditionals), activate=False)
    (path := tmp_path / "cases.jsonl").write_text(
        "".join(json.dumps(each | {"absent": []}) + "\n" for each in simulate(demo, 30, disease="pneumonia"))
    )
    status, printed = _checked("n@2", "--against", "n@1", "--cases", path, "--json")
    own = [each for each in json.loads(printed)["worse"] if each["id"] == "pneumonia"]
    assert (status, [each["patients"] for each in own]) == (4, ["simulated", "labelled"])
    assert own[0]["edits"][0]["field"] == "P(pneumonia=present)"
    assert own[0]["top_3_now"] < own[0]["top_3_before"]
    assert "n@2 fails against n@1" in _checked("n@2")[1]
    evaluated = run("evaluate", path, "--network", "n@2", "--against", "n@1", "--json", "--report", tmp_path / "r.html")
    assert json.loads(evaluated)["worse"][0]["probability_ratio"] == pytest.approx(own[1]["probability_ratio"])
    assert "Served worse" in (tmp_path / "r.html").read_text()


@pytest.mark.slow
def test_a_lower_urgency_fails_and_a_nudge_passes(store, demo):
    store.add("n", nudged(demo, 0), activate=False)
    assert _checked("n@2") == (0, "n@2 passes against n@1.\n")
    network = two_layer(
        {"sepsis": 0.01, "cold": 0.2}, {"rigors": (0.01, {"sepsis": 0.8}), "sneeze": (0.1, {"cold": 0.9})}
    )
    for urgency in (1, 3):
        store.add("m", network.replace(diseases=[replace(network.diseases[0], urgency=urgency), network.diseases[1]]))
    found = json.loads(_checked("m@2", "--against", "m@1", "--json")[1])
    (only,) = found["worse"]
    assert found["lowered_urgencies"] == ["sepsis"]
    assert (only["id"], only["probability_ratio"], only["edits"][0]["field"]) == ("sepsis", 1, "urgency")
    assert only["triaged_lower"] == pytest.approx(0.8, abs=0.15)


@pytest.mark.slow
def test_what_was_removed_is_listed(store):
    store.add("n", flu_and_cold())
    store.add("n", two_layer({"flu": 0.1}, {"ache": (0.1, {"flu": 0.8})}), activate=False)
    status, printed = _checked("n@2", "--json")
    assert (status, *map(json.loads(printed).get, ("removed_diseases", "removed_findings"))) == (4, ["cold"], ["fever"])


@pytest.mark.slow
@needs_data
def test_each_kind_of_harm_to_a_real_network_is_caught():
    old = Prepared(network := read_network(DATA / "interva/network"))
    assert all(flagged(old, new, 0) & victims for new, victims in (harmed(network, seed) for seed in range(3)))
    assert not flagged(old, nudged(network, 0), 0)


def test_validation_warns_of_what_is_probably_wrong(run, tmp_path):
    links = {"f": (0.1, {"a": 0.5, "b": 0.5, "c": 1}), "noise": (0.3, {})}
    write_network(two_layer(dict.fromkeys(["a", "b", "c", "mute"], 0.1), links), tmp_path / "n.json")
    said = [line.rpartition(": ")[2] for line in run("network", "validate", tmp_path / "n.json").splitlines()[1:]]
    assert said == ["mute.", "noise.", "a and b.", "f = absent for c."]
    assert [each.rpartition(": ")[2] for each in doubts_about(CLINIC)] == ["twin and cold.", "pain = bad for cold."]
    assert not doubts_about(flu_and_cold())
    assert not doubts_about(Network([Variable("a"), Variable("b")], [Table([], [0.5, 0.5]), Table([0], np.eye(2))]))


def test_a_diff_leads_with_the_largest_change_and_folds_rescaled_priors():
    old = exactly_one({"a": 0.1, "b": 0.2, "c": 0.3, "d": 0.4}, {"f": [0.1, 0.2, 0.3, 0.4]}, 0.01)
    new = exactly_one(
        dict(zip("abcd", np.array([1e-4, 0.2, 0.3, 0.4]) / 0.9001, strict=True)), {"f": [0.11, 0.2, 0.3, 0.8]}, 0.01
    )
    fields = [each.field for each in differences(old, new)]
    assert fields == ["P(disease=a)", "from disease=d", "from disease=a", "mean of 3 rescaled priors"]


def test_the_history_says_who_and_why(run, client, tmp_path, monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_AUTHOR", "the infection team")
    write_network(flu_and_cold(), path := tmp_path / "n.json")
    run("network", "load", path, "--name", "n", "--message", "Winter [b]priors")
    run("network", "load", path, "--name", "n", "--message", "Again")
    assert [(each.author, each.message) for each in client.revisions("n")] == [
        ("the infection team", "Winter [b]priors")
    ]
    assert "Winter [b]priors" in run("network", "show", "n")


def test_an_entry_has_frequencies_ratios_and_look_alikes(run, store):
    store.add(
        "n",
        two_layer(
            {"flu": 0.1, "cold": 0.2}, {"fever": (0.1, {"flu": 0.8, "cold": 0.5}), "sneeze": (0.1, {"cold": 0.9})}
        ),
    )
    entry = json.loads(run("network", "show", "n", "--disease", "flu", "--json"))
    (row,), without = entry["associations"], 1 - 0.9 * 0.9
    assert [row[key] for key in ("frequency", "ratio_if_seen", "ratio_if_not")] == pytest.approx(
        [0.838, 0.838 / without, 0.2]
    )
    assert entry["look_alikes"] == [{"id": "cold", "name": "cold", "favouring_it": ["sneeze"], "against_it": ["fever"]}]
    assert json.loads(run("network", "show", "n", "--finding", "fever", "--json"))["associations"][0] == row
    store.add("clinic", CLINIC)
    assert "pain: bad" in run("network", "show", "clinic", "--disease", "flu")
    assert "±" in run("network", "show", "clinic", "--finding", "crp")


def _verdict(old, new):
    return check(Prepared(new), Prepared(old), Watcher(), workers=1)


@pytest.mark.parametrize(
    ("sensitivity", "specificity", "ratio_now"), [(0.9999, 0.41, 0.0001 / 0.41), (0.97, 0.14, 0.03 / 0.14)]
)
def test_a_mistyped_test_fails_the_check(sensitivity, specificity, ratio_now):
    network = flu_and_cold()
    flu = network.diseases[0]
    sound = with_test(network, flu, 0.97, 0.41)
    verdict = _verdict(sound, with_test(network, flu, sensitivity, specificity))
    (shift,) = verdict["shifted_results"]
    assert (verdict["passed"], shift["id"], shift["state"]) == (False, "flu", "absent")
    assert [shift["ratio_before"], shift["ratio_now"]] == pytest.approx([0.03 / 0.41, ratio_now])
    assert _verdict(sound, with_test(network, flu, 0.96, 0.43))["passed"]


def test_a_slight_move_of_a_symptom_near_certainty_only_warns():
    def with_link(strength):
        return Prepared(two_layer({"flu": 0.1}, {"fever": (0.1, {"flu": strength})}))

    said = []
    assert check(with_link(0.999), with_link(0.985), Watcher(said.append), workers=1)["passed"]
    assert "fever for flu" in said[0]
    assert not check(with_link(0.999), with_link(0.95), Watcher(), workers=1)["passed"]


def test_a_risk_factor_turned_round_fails_the_check():
    def with_risks(rows):
        conditionals = [Table([], [0.5, 0.5]), Table([0], rows), NoisyOr([(1, 1)], [0.8], 0.1)]
        return Network([Variable("smoker"), Variable("copd"), Variable("cough")], conditionals, [Disease("copd", 1)])

    rows = [[0.98, 0.02], [0.8, 0.2]]
    shifts = _verdict(with_risks(rows), with_risks(rows[::-1]))["shifted_results"]
    assert {shift["finding"] for shift in shifts} == {"smoker"}


def test_simulated_patients_also_deny_findings():
    prepared = Prepared(flu_and_cold())
    patients = Mentions(prepared).draw(prepared.diseases[0], 100, np.random.default_rng(0))
    assert {patient.observations for patient in patients} == {(), (("fever", "absent"),), (("fever", "present"),)}


def test_only_the_diseases_that_an_edit_can_touch_are_tried():
    def touched(leak=0.001, strength=0.5, prior=0.2, name="f"):
        def network(leak, strength, prior, name):
            plain = exactly_one({"a": prior, "b": 0.5 - prior, "c": 0.5}, {"f": [0, 0, 0]}, leak)
            gate = NoisyOr([(0, 0), (0, 1)], [strength, 0.3], leak)
            variables = [plain.variables[0], Variable("f", name=name)]
            return plain.replace(variables=variables, conditionals=[plain.conditionals[0], gate])

        old = network(leak, 0.5, 0.2, "f")
        new = network(leak, strength, prior, name)
        return touched_by(differences(old, new), Prepared(new), Prepared(old)).diseases

    assert touched(name="Fever") == set()
    assert touched(strength=0.9) == {"a", "b"}
    assert touched(strength=0.9, leak=0.2) == touched(prior=0.1) == {"a", "b", "c"}


def test_an_edit_to_a_gate_touches_those_who_speak_of_its_follow_ups():
    def network(strength):
        plain = exactly_one({"a": 0.5, "b": 0.5}, {"pain": [0, 0], "sharp": [0.5, 0.1]}, 0.001)
        conditionals = [plain.conditionals[0], NoisyOr([(0, 0)], [strength], 0.001), plain.conditionals[2]]
        variables = [*plain.variables[:2], Variable("sharp", asked_if="pain")]
        return plain.replace(variables=variables, conditionals=conditionals)

    old = network(0.5)
    new = network(0.9)
    assert touched_by(differences(old, new), Prepared(new), Prepared(old)).findings == {"pain", "sharp"}


def test_activations_and_roll_backs_say_who_and_why(run, store, monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_AUTHOR", "the infection team")
    store.add("n", flu_and_cold(), message="First")
    store.add("n", flu_and_cold(0.2), activate=False, message="Winter")
    run("network", "activate", "n@2", "--message", "Checked")
    run("network", "activate", "n@2")
    monkeypatch.setenv("DIFFERENTIA_AUTHOR", "on call")
    store.add("n", flu_and_cold(), message="Too many alarms")
    store.delete("n@2")
    history = json.loads(run("network", "show", "n", "--json"))["activations"]
    assert [(entry["number"], entry["previous_number"], entry["author"], entry["message"]) for entry in history] == [
        (1, None, "the infection team", "First"),
        (2, 1, "the infection team", "Checked"),
        (1, 2, "on call", "Too many alarms"),
    ]
    assert "Too many alarms" in run("network", "show", "n")


@pytest.mark.parametrize(
    ("states", "bands", "is_redefined"),
    [
        (("negative", "positive"), ("<500", ">=500"), False),
        (("positive", "negative"), ("<500", ">=500"), True),
        (("absent", "present"), ("<5000", ">=5000"), True),
        (("low", "high"), ("<500", ">=500"), True),
    ],
)
def test_a_finding_whose_values_mean_something_else_fails_the_check(states, bands, is_redefined):
    def with_fever(states, bands):
        network = flu_and_cold()
        return network.replace(variables=[*network.variables[:2], Variable("fever", states, bands=bands)])

    verdict = _verdict(with_fever(("absent", "present"), ("<500", ">=500")), with_fever(states, bands))
    assert (verdict["redefined_findings"] == ["fever"], verdict["passed"]) == (is_redefined, not is_redefined)
