"""Cases wide enough for tiles, held causes and checkpoints, with few enough diseases to enumerate."""

from itertools import product

import numpy as np
import pytest

from benchmarks.generator import Numbers
from differentia import diagnose
from differentia.errors import TooExpensiveError
from differentia.inference import LEFT_OUT
from differentia.inference._model import compile_model
from differentia.inference._problem import Cost
from differentia.inference._reduce import reduce
from differentia.inference.sweep import plan_sweep
from differentia.inference.sweep._engine import plan_whole_sweep
from differentia.inference.sweep._halving import HalvedPlan, without_findings
from tests.networks import by_id, two_layer


def random_case(seed, diseases, findings, density):
    rng = np.random.default_rng(seed)
    priors, leaks = rng.uniform(0.01, 0.3, diseases), 10 ** rng.uniform(-8, -1, findings)
    strengths = rng.uniform(0.05, 1, (diseases, findings)) * (rng.random((diseases, findings)) < density)
    network = two_layer(
        {f"d{d}": prior for d, prior in enumerate(priors)},
        {f"f{f}": (leak, {f"d{d}": w for d, w in enumerate(strengths[:, f]) if w}) for f, leak in enumerate(leaks)},
    )
    return network, [f"f{f}" for f in range(findings)], (priors, leaks, strengths)


def enumerated(priors, leaks, strengths):
    has = np.array(list(product([0, 1], repeat=len(priors))))
    present = -np.expm1(np.log1p(-leaks) + has @ np.log1p(-strengths))
    mass = np.where(has, priors, 1 - priors).prod(axis=1) * present.prod(axis=1)
    return mass @ has / mass.sum(), np.log(mass.sum())


@pytest.mark.parametrize("seed", range(12))
def test_wide_cases_agree_with_enumeration(seed):
    network, present, numbers = random_case(seed, 15, 18 + 2 * seed, 0.45 - seed / 50)
    marginals, log_evidence = enumerated(*numbers)
    answer = diagnose(network, present, top=0, method="exact")
    assert by_id(answer) == pytest.approx({f"d{d}": p for d, p in enumerate(marginals)}, rel=1e-10)
    assert answer.report.log_evidence == pytest.approx(log_evidence, abs=1e-10)


def test_a_short_tape_changes_the_cost_and_not_the_answer():
    network, _, _ = random_case(0, 150, 17, 0.3)
    problem = reduce(compile_model(network), np.arange(150, 167), np.ones(17, np.int64), np.empty(0, np.int64))
    roomy, tight = (plan_whole_sweep(problem, Cost(1e10, size), 1e10) for size in (1e9, 1e5))
    assert tight.cost.bytes < roomy.cost.bytes / 2
    assert tight.cost.operations > roomy.cost.operations
    results = [plan.run(problem, lambda: None) for plan in (roomy, tight)]
    assert results[0].marginals.tolist() == results[1].marginals.tolist()


def test_a_demand_that_costs_too_much_is_refused_with_the_cost():
    network, present, _ = random_case(0, 300, 34, 0.2)
    with pytest.raises(TooExpensiveError, match=r"operations and .* MiB"):
        diagnose(network, present, method="exact")


def dense_problem(seed):
    """Return 15 diseases with 16 present findings, which enumeration can solve, and its answer."""
    network, _, numbers = random_case(seed, 15, 16, 0.6)
    problem = reduce(compile_model(network), np.arange(15, 31), np.ones(16, np.int64), np.arange(15))
    return problem, enumerated(*numbers)


@pytest.mark.parametrize("seed", range(8))
def test_a_sweep_that_lacks_memory_is_halved_until_it_fits(seed):
    problem, (marginals, log_evidence) = dense_problem(seed)
    whole = plan_whole_sweep(problem, Cost(1e10, 1), 1e10)
    budget = Cost(1e10, whole.cost.bytes * 0.6)
    plan = plan_sweep(problem, budget)
    assert budget.covers(plan.cost)
    result = plan.run(problem, lambda: None)
    assert result.marginals[1::2] == pytest.approx(marginals, rel=1e-8)
    assert result.log_evidence == pytest.approx(log_evidence, abs=1e-9)


@pytest.mark.parametrize("leak", [None, 0.0, 30.0])
@pytest.mark.parametrize("seed", range(4))
def test_halving_changes_nothing_that_a_pass_gives(seed, leak):
    problem, _ = dense_problem(seed)
    if leak is not None:  # one above 1 is uncertain evidence against the finding
        problem.leaks[1] = leak
    findings = np.array([4, 1, 2])
    rest = plan_whole_sweep(without_findings(problem, findings), Cost(1e10, 1e9), 1e10)
    halved = HalvedPlan(rest.cost, findings, rest, lambda: None).run(problem, lambda: None, LEFT_OUT)
    whole = plan_whole_sweep(problem, Cost(1e10, 1e9), 1e10).run(problem, lambda: None, LEFT_OUT)
    assert halved.log_evidence == pytest.approx(whole.log_evidence, abs=1e-9)
    assert halved.marginals == pytest.approx(whole.marginals, rel=1e-7)
    assert halved.left_out == pytest.approx(whole.left_out, rel=1e-7)


def test_halving_that_would_cancel_to_noise_gives_way_to_the_whole_sweep_or_to_nothing():
    problem, _ = dense_problem(0)
    findings = np.arange(3)
    problem.leaks[findings] = 1e-7
    problem.link_strength[problem.link_finding < 3] *= 1e-6
    rest = plan_whole_sweep(without_findings(problem, findings), Cost(1e10, 1e9), 1e10)
    whole = plan_whole_sweep(problem, Cost(1e10, 1e9), 1e10)
    assert HalvedPlan(rest.cost, findings, rest, lambda: None).run(problem, lambda: None) is None
    rescued = HalvedPlan(rest.cost, findings, rest, lambda: whole).run(problem, lambda: None)
    assert rescued.marginals.tolist() == whole.run(problem, lambda: None).marginals.tolist()


def test_halving_leaves_nothing_out_where_a_term_is_impossible():
    # Without f0 no cause is present, and f1 has no leak. That term counts once f1 is left out.
    numbers = Numbers(np.array([0.5, 0.5]), np.array([0.1, 0]), np.array([[1, 1], [0.5, 0.6]], np.float32))
    problem = reduce(compile_model(numbers.network()), np.array([2, 3]), np.ones(2, np.int64), np.arange(2))
    findings = np.array([0])
    rest = plan_whole_sweep(without_findings(problem, findings), Cost(1e10, 1e9), 1e10)
    halved = HalvedPlan(rest.cost, findings, rest, lambda: None).run(problem, lambda: None, LEFT_OUT)
    assert np.exp(halved.log_evidence) == pytest.approx((0.5 + 0.6 + 0.8) / 4)
    assert halved.left_out is None


def test_the_number_of_cores_changes_no_digit(monkeypatch):
    network, present, _ = random_case(0, 200, 23, 0.25)
    answers = []
    for cores in (1, 3):
        monkeypatch.setattr("differentia.inference._cores.usable_cores", lambda cores=cores: cores)
        answers.append(diagnose(network, present, top=0, method="exact"))
    assert answers[0] == answers[1]
