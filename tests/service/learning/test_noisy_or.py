import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from differentia import Network, diagnose, simulate
from differentia_store.network import Disease, Gaussian, Table, Variable
from tests.networks import by_id, flu_and_cold, two_layer

PRIORS = {"a": 0.3, "b": 0.2, "c": 0.25}
FINDINGS = {
    "x": (0.05, {"a": 0.8, "b": 0.4}),
    "y": (0.1, {"b": 0.7}),
    "z": (0.02, {"a": 0.3, "c": 0.9}),
    "w": (0.2, {}),
}


def links_of(network, finding):
    gate = network.conditionals[[each.id for each in network.variables].index(finding)]
    names = [network.variables[parent].id for parent in gate.parents]
    return gate.leak, dict(zip(names, gate.strengths.tolist(), strict=True))


@pytest.mark.parametrize("max_absent", [None, 0])
def test_links_are_recovered_and_false_ones_pruned(fit, max_absent):
    network = fit(list(simulate(two_layer(PRIORS, FINDINGS), 6000, max_absent=max_absent)), "--model", "noisy-or")
    assert by_id(diagnose(network)) == pytest.approx(PRIORS, abs=0.02)
    for finding, (leak, links) in FINDINGS.items():
        assert links_of(network, finding) == (pytest.approx(leak, abs=0.02), pytest.approx(links, abs=0.04))


def test_a_gate_is_the_maximum_likelihood_one_on_the_cases_that_know_it(fit):
    cases = list(simulate(two_layer(PRIORS, FINDINGS), 1500))
    for case in cases[::3]:
        case.update({key: [each for each in case[key] if each != "x"] for key in ("present", "absent")})
    leak, links = links_of(fit(cases, "--model", "noisy-or", "--smoothing", 0), "x")
    known = [case for case in cases if "x" in case["present"] + case["absent"]]
    active = np.array([[True, *(name in case["diagnosis"] for name in "ab")] for case in known])
    present = np.array(["x" in case["present"] for case in known])

    def loss(strengths):
        absent = (1 - active * strengths).prod(axis=1)
        return -np.log(np.where(present, 1 - absent, absent)).sum()

    assert_allclose([leak, *links.values()], minimize(loss, [0.5] * 3, bounds=[(1e-3, 0.999)] * 3).x, atol=1e-3)


def test_numbers_and_grades_get_the_diseases_that_move_them(fit):
    rng = np.random.default_rng(0)
    has = rng.random((800, 2)) < 0.4
    columns = {
        "crp": rng.normal(10 + 20 * has[:, 0], 3),
        "rash": np.array(["none", "mild", "severe"])[rng.binomial(2, 0.1 + 0.7 * has[:, 1])],
        "diagnosis": [";".join(np.array(["a", "b"])[row]) for row in has],
    }
    crp, rash = fit(columns, "--model", "noisy-or").conditionals[2:]
    assert (crp.parents, rash.parents) == ((0,), (1,))
    assert_allclose(crp.means[:, 0], [10, 30], atol=0.5)


def test_sparse_lists_are_not_guessed_at(fit):
    cases = [{"present": [f"p{at}"], "absent": [f"q{at}"], "diagnosis": ["a"]} for at in range(10)]
    assert "--unlisted absent" in fit(cases, "--model", "noisy-or", status=1)


def test_adapting_weighs_tables_and_gaussians_against_the_cases(fit, store):
    variables = [Variable("smoker"), Variable("copd"), Variable("fev1", ())]
    gaussian = Gaussian([1], [[1], [1]], [[3.0], [2.0]], [[0.5], [0.5]])
    store.add(
        "shared",
        Network(
            variables, [Table([], [0.8, 0.2]), Table([0], [[0.9, 0.1], [0.6, 0.4]]), gaussian], [Disease("copd", 1)]
        ),
    )
    columns = {"smoker": ["yes"] * 4, "fev1": [1.0, 1.5, 2.0, ""], "diagnosis": ["copd", "copd", "copd", "none"]}
    smoker, copd, fev1 = fit(columns, "--from", "shared", "--prior-weight", 6).conditionals
    assert_allclose(smoker.probabilities[1], (4 + 6 * 0.2) / 10)
    assert_allclose(copd.probabilities[:, 1], [0.1, (3 + 6 * 0.4) / 10])
    assert_allclose(fev1.means[:, 0], [3, (4.5 + 6 * 2) / 9])


@pytest.mark.parametrize(("weight", "expected"), [(1e9, {"flu": 0.8, "cold": 0.5}), (1, {"flu": 0.3, "cold": 0.9})])
def test_adapting_keeps_the_links_and_moves_them_by_the_weight(fit, store, weight, expected):
    store.add("shared", flu_and_cold())
    site = two_layer({"flu": 0.4, "cold": 0.3}, {"fever": (0.1, {"flu": 0.3, "cold": 0.9})})
    network = fit(list(simulate(site, 4000)), "--from", "shared", "--prior-weight", weight)
    assert links_of(network, "fever")[1] == pytest.approx(expected, abs=0.04)
