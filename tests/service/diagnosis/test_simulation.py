from collections import Counter

import pytest

from differentia import simulate
from differentia.errors import InvalidArgumentError
from differentia_store.network import Disease, Network, NoisyOr, Table, Variable
from tests import oracle
from tests.networks import flu_and_cold

NETWORK = Network(
    [
        Variable("smoker", ("yes", "no")),
        Variable("cancer"),
        Variable("lesion", hidden=True),
        Variable("cough"),
        Variable("pain", ("none", "mild", "severe")),
    ],
    [
        Table([], [0.3, 0.7]),
        NoisyOr([(0, 0)], [0.2], 0.02),
        Table([1], [[0.9, 0.1], [0.2, 0.8]]),
        NoisyOr([(0, 0), (2, 1)], [0.3, 0.7], 0.05),
        Table([2], [[0.9, 0.1, 0], [0.2, 0.3, 0.5]]),
    ],
    [Disease("cancer", 1)],
)


@pytest.mark.parametrize(("disease", "evidence"), [(None, {}), ("cancer", {1: 1})])
def test_cases_follow_the_joint_distribution(disease, evidence):
    joint, expected, seen = oracle.joint(NETWORK, evidence), Counter(), Counter()
    for (smoker, cancer, _, cough, pain), mass in joint.items():
        expected[smoker == 0, cancer == 1, cough == 1, NETWORK.variables[4].states[pain]] += mass / sum(joint.values())
    for case in simulate(NETWORK, 40_000, seed=1, disease=disease):
        assert sorted(case["present"] + case["absent"]) == ["cough", "smoker"]
        seen[
            "smoker" in case["present"],
            case["diagnosis"] == ["cancer"],
            "cough" in case["present"],
            case["findings"]["pain"],
        ] += 1
    for key in expected | seen:
        assert abs(seen[key] - 40_000 * expected[key]) <= 4 * (40_000 * expected[key]) ** 0.5


def test_a_seed_fixes_the_cases_whatever_their_number():
    assert (
        list(simulate(NETWORK, 5000, seed=7))[:20]
        == list(simulate(NETWORK, 20, seed=7))
        != list(simulate(NETWORK, 20, seed=8))
    )


def test_fewer_absent_findings_leave_the_patients_as_they_were():
    for whole, brief in zip(simulate(NETWORK, 50), simulate(NETWORK, 50, max_absent=1), strict=True):
        assert (brief["present"], len(brief["absent"])) == (whole["present"], min(len(whole["absent"]), 1))


def test_an_impossible_disease_is_refused():
    with pytest.raises(InvalidArgumentError, match="impossible"):
        list(simulate(flu_and_cold(flu=0), disease="flu"))
