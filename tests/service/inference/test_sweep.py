"""Cases wide enough for tiles, held causes and checkpoints, with few enough diseases to enumerate."""

from itertools import product

import numpy as np
import pytest

from differentia import diagnose
from differentia.errors import TooExpensiveError
from differentia.inference import sweep
from differentia.inference._model import compile_model
from differentia.inference._problem import Cost
from differentia.inference._reduce import reduce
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
    roomy, tight = (sweep.plan_sweep(problem, Cost(1e10, size)) for size in (1e9, 1e5))
    assert tight.cost.bytes < roomy.cost.bytes / 2
    assert tight.cost.operations > roomy.cost.operations
    results = [plan.run(problem, lambda: None) for plan in (roomy, tight)]
    assert results[0].marginals.tolist() == results[1].marginals.tolist()


def test_a_demand_that_costs_too_much_is_refused_with_the_cost():
    network, present, _ = random_case(0, 300, 34, 0.2)
    with pytest.raises(TooExpensiveError, match=r"operations and .* MiB"):
        diagnose(network, present, method="exact")
