"""Findings as they really come, against enumeration, pyAgrum and SciPy."""

import json
from fractions import Fraction
from math import log, prod

import numpy as np
import pyagrum
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.stats import lognorm, norm

from benchmarks.generator import patient, qmr_like
from differentia import Network, Quality, diagnose, explain, query, read_network, simulate, suggest, write_network
from differentia.diagnosis import Patient, Prepared
from differentia.diagnosis._inference import as_arrays
from differentia.errors import ContradictoryEvidenceError, ImpossibleEvidenceError, InvalidArgumentError
from differentia.inference._problem import Cost
from differentia.inference._reduce import reduce
from differentia.inference.junction import plan_junction_tree
from differentia.inference.sweep import plan_sweep
from differentia.messages.requests import Findings
from differentia_store.network import Disease, Gaussian, Table, Variable
from tests import oracle
from tests.networks import DATA, by_id, flu_and_cold, mixed_cases, needs_data, two_layer_cases


@st.composite
def uncertain_cases(draw):
    """Return a network, a request's arguments, and the weights that they should mean."""
    network, evidence = draw(st.one_of(two_layer_cases(), mixed_cases(6)))
    assume(prod(len(each.states) for each in network.variables) <= 1024)
    rate, values, weights = draw(st.sampled_from([0, 0, 0.1])), {}, {}
    for at, state in evidence.items():
        variable, kind = network.variables[at], draw(st.sampled_from(["state", "several", "weights", "weights", None]))
        size, slip = len(variable.states), rate * all(each.variable != at for each in network.diseases)
        if kind == "weights":
            own = [1.0 if each == state else draw(st.sampled_from([0, 1e-9, 0.02, 0.5, 1])) for each in range(size)]
            values[variable.id], weights[at] = (
                {"likelihood": dict(zip(variable.states, 7 * np.array(own), strict=True))},
                own,
            )
        elif kind:
            said = sorted({state, draw(st.integers(0, size - 1)) if kind == "several" else state})
            values[variable.id] = [variable.states[each] for each in said] if said[1:] else variable.states[state]
            weights[at] = [
                sum(1 - slip * (size > 1) if s == true else slip / (size - 1) for s in said) for true in range(size)
            ]
        else:
            values[variable.id] = None
    return network, {"observations": values, "error_rate": rate}, weights


def weighted(network, weights):
    """Return the probability of the evidence, and of each assignment given it."""
    joint = oracle.joint(network, {})
    masses = {key: mass * prod(Fraction(own[key[at]]) for at, own in weights.items()) for key, mass in joint.items()}
    total = sum(masses.values())
    return total, {key: float(mass / total) for key, mass in masses.items() if mass}


def marginal(table, variable, state):
    return sum(chance for states, chance in table.items() if states[variable] == state)


@given(uncertain_cases(), st.sampled_from(["exact", "sample"]))
def test_answers_match_enumeration(case, method):
    network, arguments, weights = case
    total, table = weighted(network, weights)
    if not total:
        with pytest.raises(ImpossibleEvidenceError):
            diagnose(network, **arguments, method=method)
        return
    answer = diagnose(network, **arguments, top=0, method=method)
    log_total = log(total.numerator) - log(total.denominator)
    assert answer.report.log_evidence == pytest.approx(log_total, abs=1e-9 if method == "exact" else 0.05)
    for each in answer.diseases:
        (disease,) = (own for own in network.diseases if own.id == each.id)
        allowed = 1e-10 if method == "exact" else 5 * each.standard_error + 0.001
        assert abs(each.probability - marginal(table, disease.variable, disease.state)) <= allowed


@pytest.mark.slow
@given(uncertain_cases())
def test_queries_and_explanations_match_enumeration(case):
    network, arguments, weights = case
    total, table = weighted(network, weights)
    assume(total)
    ids = [each.id for each in network.variables]
    result = query(network, **arguments, targets=ids, joint=ids[-2:], most_probable_explanation=True, method="exact")
    for at, variable in enumerate(network.variables):
        expected = [marginal(table, at, state) for state in range(len(variable.states))]
        assert list(result.marginals[variable.id].values()) == pytest.approx(expected, abs=1e-6)
    for row in result.joint:
        last = tuple(each.states.index(row.states[each.id]) for each in network.variables[-2:])
        assert row.probability == pytest.approx(sum(p for key, p in table.items() if key[-2:] == last), abs=1e-6)
    by_set = {}
    for states, chance in table.items():
        has = tuple(each.id for each in network.diseases if states[each.variable] == each.state)
        by_set[has] = by_set.get(has, 0) + chance
    assert result.most_probable_explanation.probability == pytest.approx(max(by_set.values()), abs=1e-7)
    disease = network.diseases[0]
    for each in explain(network, **arguments, disease=disease.id, method="exact").findings:
        without = weighted(network, {at: own for at, own in weights.items() if ids[at] != each.id})[1]
        after, before = (marginal(own, disease.variable, disease.state) for own in (table, without))
        if min(after, before) > 1e-6 and max(after, before) < 1 - 1e-6:
            assert each.log_odds_change == pytest.approx(log(after / (1 - after) / before * (1 - before)), abs=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_the_sweep_and_the_junction_tree_agree_beyond_one_pack(seed):
    rng = np.random.default_rng(seed)
    numbers = qmr_like(rng, 12, 60)
    case, prepared = patient(rng, numbers, 12), Prepared(numbers.network())
    given = {name: {"likelihood": {"present": 10 ** rng.uniform(-3, 3), "absent": 1}} for name in case.present[2:]}
    evidence = prepared.lexicon.evidence(Findings(case.present[:2], (), given))
    problem = reduce(
        Patient.of(prepared, Findings(), evidence).model, *as_arrays(evidence.states), np.empty(0, np.int64)
    )
    sweep, tree = (
        plan(problem, Cost(1e10, 1e9)).run(problem, lambda: None) for plan in (plan_sweep, plan_junction_tree)
    )
    assert (problem.leaks > 1).any()
    assert sweep.marginals == pytest.approx(tree.marginals, rel=1e-9)
    assert sweep.log_evidence == pytest.approx(tree.log_evidence)


@needs_data
@pytest.mark.parametrize("name", ["alarm", "hepar2"])
def test_likelihoods_match_pyagrum(name, tmp_path):
    network, rng = read_network(next(DATA.glob(f"table-networks/**/{name}.bif*"))), np.random.default_rng(0)
    write_network(network, tmp_path / "plain.bif")
    engine = pyagrum.LazyPropagation(pyagrum.loadBN(str(tmp_path / "plain.bif")))
    weights = {each.id: rng.random(len(each.states)).tolist() for each in network.variables[::4]}
    engine.setEvidence(weights)
    given = {
        each.id: {"likelihood": dict(zip(each.states, weights[each.id], strict=True))}
        for each in network.variables[::4]
    }
    found = query(network, observations=given, targets=[each.id for each in network.variables], method="exact")
    for key, own in found.marginals.items():
        assert list(own.values()) == pytest.approx(engine.posterior(key).tolist(), abs=1e-6)


def clinic():
    ages = Variable(
        "age", ("child", "adult", "old"), unit="years", bands=("0-17", "18-64", "65+"), codes=["LOINC:30525-0"]
    )
    pain = Variable("pain", ("none", "mild", "severe"))
    return Network(
        [
            Variable("ill"),
            ages,
            pain,
            Variable("spreads", asked_if="pain=severe"),
            Variable("crp", (), unit="mg/L"),
            Variable("troponin", ()),
        ],
        [
            Table([], [0.8, 0.2]),
            Table([0], [[0.3, 0.6, 0.1], [0.1, 0.3, 0.6]]),
            Table([0], [[0.8, 0.15, 0.05], [0.1, 0.3, 0.6]]),
            Table([0], [[0.9, 0.1], [0.5, 0.5]]),
            Gaussian([0], [[1], [1]], [[3], [9]], [[2], [3]]),
            Gaussian([0], [[1], [1]], [[-5], [-1]], [[1], [2]], log_scale=True),
        ],
        [Disease("ill", 0)],
    )


@pytest.mark.parametrize(
    ("given", "ratio"),
    [
        ({"age": 47}, 0.3 / 0.6),
        ({"loinc:30525-0": "17.5 years"}, 0.1 / 0.3),
        ({"age": "47 yrs"}, 0.3 / 0.6),
        ({"age": ">=18"}, 0.9 / 0.7),
        ({"age": "60-66"}, (0.3 * 5 + 0.6) / (0.6 * 5 + 0.1)),
        ({"age": "18-65"}, (0.3 * 47 + 0.6) / (0.6 * 47 + 0.1)),
        ({"age": {"below": 9}}, 0.1 / 0.3),
        ({"age": "don't know", "pain": "unknown"}, 1),
        ({"pain": "mild|Severe"}, 0.9 / 0.2),
        ({"pain": '{"likelihood": {"none": 1, "mild": 2}}'}, 0.7 / 1.1),
        ({"spreads": True, "pain": None}, 0.6 / 0.05 * 5),
        ({"crp": "9 mg/L"}, norm.pdf(9, 9, 3) / norm.pdf(9, 3, 2)),
        ({"crp": "4-8 mg/L"}, np.diff(norm.cdf([4, 8], 9, 3))[0] / np.diff(norm.cdf([4, 8], 3, 2))[0]),
        ({"crp": {"above": 12}}, norm.sf(12, 9, 3) / norm.sf(12, 3, 2)),
        ({"troponin": "<0.01"}, lognorm.cdf(0.01, 2, scale=np.exp(-1)) / lognorm.cdf(0.01, 1, scale=np.exp(-5))),
    ],
)
def test_each_form_in_every_front_end(store, client, run, tmp_path, given, ratio):
    store.add("clinic", clinic())
    answer = diagnose("clinic", observations=given)
    assert answer.diseases[0].probability == pytest.approx(0.2 * ratio / (0.2 * ratio + 0.8))
    assert client.diagnose(observations=given, network="clinic") == answer
    (tmp_path / "case.json").write_text(json.dumps({"findings": given}))
    assert json.loads(run("diagnose", tmp_path / "case.json", "--json")) == answer.to_dict()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"pain": {"likelihood": {"mild": 0, "none": 0}}}, "not all 0"),
        ({"pain": {"likelihood": {"mild": 4}}}, "two states or more"),
        ({"pain": ["mild", "awful"]}, "no state 'awful'"),
        ({"pain": []}, "one of its states"),
        ({"pain": ">3"}, "no bands"),
        ({"crp": {"above": 8, "below": 4}}, "is empty"),
        ({"crp": "<9 mg/dL"}, "in mg/L, and was given in mg/dL"),
        ({"age": "9 kg"}, "in years, and was given in kg"),
        ({"age": -1}, "outside every band"),
        ({"spreads": False, "pain": "mild"}, "asked only if pain=severe"),
    ],
)
def test_bad_values_name_the_finding(given, cause):
    with pytest.raises(InvalidArgumentError, match=cause) as error:
        diagnose(clinic(), observations=given)
    assert next(iter(given)) in str(error.value)


def test_a_networks_error_rate_is_a_default():
    network = flu_and_cold().replace(error_rate=0.1)
    unsure = diagnose(flu_and_cold(), observations={"fever": {"likelihood": {"present": 9, "absent": 1}}})
    assert by_id(diagnose(network, ["fever"])) == pytest.approx(by_id(unsure))
    without_slips = replace(diagnose(flu_and_cold(), ["fever"]), network_digest=network.digest)
    assert diagnose(network, ["fever"], error_rate=0) == without_slips
    with pytest.raises(ContradictoryEvidenceError):
        diagnose(network, ["fever"], ["fever"])


def test_unknown_findings_and_shut_follow_ups_are_neither_suggested_nor_simulated():
    def asked(**given):
        return {each.id for each in suggest(clinic(), observations=given).suggestions}

    assert asked(age=None) == asked(age="unknown", pain=None) | {"pain"} == {"pain", "crp", "troponin"}
    assert "spreads" in asked(pain="severe") - asked(pain="mild|severe")
    for case in simulate(clinic(), 100):
        assert ("spreads" in case["present"] + case["absent"]) == (case["findings"]["pain"] == "severe")


@needs_data
def test_many_doubted_absences_are_sampled_soundly():
    network = read_network(DATA / "qmr600/network")
    case = json.loads(next(line for line in (DATA / "qmr600/cases.jsonl").read_text().splitlines() if '"k05' in line))
    exact, sampled = (
        diagnose(network, case["present"], case["absent"], error_rate=0.02, top=0, method=each)
        for each in ("exact", "sample")
    )
    assert sampled.report.quality is Quality.ESTIMATED
    assert by_id(sampled) == pytest.approx(by_id(exact), abs=0.015)
