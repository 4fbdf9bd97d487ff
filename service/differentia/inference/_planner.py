"""Choosing an engine by counted cost: the cheapest exact plan within the budget, or else an estimate."""

from collections.abc import Callable, Sequence

import numpy as np

from differentia.errors import NoEstimateError, TooExpensiveError
from differentia.inference._conflict import plainly_impossible, support_of
from differentia.inference._direct import plan_direct
from differentia.inference._forecast import exact_forecasts, with_tied_causes
from differentia.inference._memory import EXACT_MEMORY
from differentia.inference._problem import MARGINALS, NO_FORECASTS, Cost, Forecasts, Plan, Problem, Result
from differentia.inference.junction import plan_junction_tree
from differentia.inference.sampler import sample, sampling_operations
from differentia.inference.sweep import plan_sweep
from differentia.messages.requests import DEFAULT_STANDARD_ERROR, Checkpoint, Method, Options

DEMANDED_OPERATIONS = 6e10
_RESCUE_OPERATIONS = 2e9

Engine = Callable[[Problem, Cost], Plan | None]
EXACT_ENGINES: Sequence[Engine] = (plan_sweep, plan_junction_tree)


def cheapest_plan(
    problem: Problem, operations: float, engines: Sequence[Engine] = EXACT_ENGINES
) -> tuple[Plan | None, bool]:
    """Return the cheapest exact plan, preferring one that is affordable, and whether it is."""
    if direct := plan_direct(problem):
        return direct, True
    budget = Cost(operations, EXACT_MEMORY.limit)
    best, affordable = None, False
    for engine in engines:
        plan = engine(problem, budget)
        if plan is not None and budget.covers(plan.cost):
            best, affordable, budget = plan, True, Cost(plan.cost.operations, budget.bytes)
        elif plan is not None and not affordable and (best is None or plan.cost < best.cost):
            best = plan
    return best, affordable


def proved_impossible(problem: Problem, checkpoint: Checkpoint) -> bool:
    if plainly_impossible(problem):
        return True
    support = support_of(problem)
    plan, affordable = cheapest_plan(support, _RESCUE_OPERATIONS)
    return plan is not None and affordable and plan.run(support, checkpoint) is None


def automatic_operations(problem: Problem) -> float:
    """Return a few times what an estimate would take: an exact answer is worth that much."""
    return min(3 * sampling_operations(problem), DEMANDED_OPERATIONS / 6)


def _solve_exactly(
    problem: Problem, forecasts: Forecasts, options: Options, checkpoint: Checkpoint, wanted: int
) -> Result | str | None:
    """Return the result, None for impossible evidence, or else why there is no exact answer."""
    runs = 1 + (len(with_tied_causes(problem, forecasts)) if len(forecasts.leaks) else 0)
    demanded, finer = options.method is Method.EXACT, DEFAULT_STANDARD_ERROR / (options.standard_error or 1)
    automatic = min(automatic_operations(problem) * runs * max(finer, 1) ** 2, DEMANDED_OPERATIONS / 6)
    plan, affordable = cheapest_plan(problem, (DEMANDED_OPERATIONS if demanded else automatic) / runs)
    result = plan.run(problem, checkpoint, wanted) if plan and affordable else None
    if result is None and (affordable or demanded) and proved_impossible(problem, checkpoint):
        return None
    if result is None and affordable:  # the sweep underflowed, and the junction tree can work in logs
        plan, affordable = cheapest_plan(problem, _RESCUE_OPERATIONS, [plan_junction_tree])
        if not (plan and affordable):
            return "needs numbers too small for double precision"
        result = plan.run(problem, checkpoint)
    if plan is None:
        return "needs tables of more than 2^31 numbers"
    if not affordable:
        return f"costs about {runs * plan.cost.operations:.1e} operations and {plan.cost.bytes / 2**20:,.0f} MiB"
    if result:
        result.operations, result.plan = runs * plan.cost.operations, plan
    if result and len(forecasts.leaks):
        result.marginals = np.append(result.marginals, exact_forecasts(plan, problem, result, forecasts, checkpoint))
    return result


def solve(
    problem: Problem,
    options: Options,
    checkpoint: Checkpoint,
    forecasts: Forecasts = NO_FORECASTS,
    wanted: int = MARGINALS,
) -> Result | None:
    """Return the marginals and the log evidence. None means that the evidence is proved impossible."""
    checkpoint()
    if options.method is not Method.SAMPLE:
        outcome = _solve_exactly(problem, forecasts, options, checkpoint, wanted)
        if not isinstance(outcome, str):
            return outcome
        if options.method is Method.EXACT:
            raise TooExpensiveError(
                f"An exact answer {outcome}; the limit is {DEMANDED_OPERATIONS:.0e} operations and "
                f"{EXACT_MEMORY.limit / 2**20:,.0f} MiB. Use the automatic method, which estimates instead."
            )
    if plainly_impossible(problem):
        return None
    result = sample(problem, forecasts, options, checkpoint, wanted)
    if result is None and not proved_impossible(problem, checkpoint):
        raise NoEstimateError(
            "No sample agreed with the findings, which are impossible or extremely unlikely together. "
            "Check them, or allow more samples."
        )
    return result
