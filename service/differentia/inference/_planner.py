"""Choosing an engine by counted cost: the cheapest exact plan within the budget, or else an estimate."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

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

DEMANDED_OPERATIONS = 6e10  # about a minute, for a caller who asks for an exact answer
_MOST_AUTOMATIC_OPERATIONS = DEMANDED_OPERATIONS / 6
_ESTIMATES_WORTH = 3  # an exact answer is worth the time of so many estimates
_RESCUE_OPERATIONS = 2e9  # for a second plan, once the first has found nothing

Engine = Callable[[Problem, Cost], Plan | None]
EXACT_ENGINES: Sequence[Engine] = (plan_sweep, plan_junction_tree)


class _NoExactAnswer(NamedTuple):
    reason: str  # it follows "An exact answer"


def cheapest_plan(
    problem: Problem, operations: float, engines: Sequence[Engine] = EXACT_ENGINES
) -> tuple[Plan | None, bool]:
    """Return the cheapest exact plan, preferring one that is affordable, and whether it is."""
    if direct := plan_direct(problem):
        return direct, True
    budget = Cost(operations, EXACT_MEMORY.limit)
    best = None
    affordable = False
    for engine in engines:
        plan = engine(problem, budget)
        if plan is None:
            continue
        if budget.covers(plan.cost):
            best = plan
            affordable = True
            budget = Cost(plan.cost.operations, budget.bytes)  # the next engine must beat this one
        elif not affordable and (best is None or plan.cost < best.cost):
            best = plan
    return best, affordable


def proved_impossible(problem: Problem, checkpoint: Checkpoint) -> bool:
    """Say whether the evidence surely has no chance. False may only mean that a proof would cost too much."""
    if plainly_impossible(problem):
        return True
    support = support_of(problem)
    plan, affordable = cheapest_plan(support, _RESCUE_OPERATIONS)
    return plan is not None and affordable and plan.run(support, checkpoint) is None


def automatic_operations(problem: Problem) -> float:
    """Return a few times what an estimate would take: an exact answer is worth that much."""
    return min(_ESTIMATES_WORTH * sampling_operations(problem), _MOST_AUTOMATIC_OPERATIONS)


def _operations_per_run(problem: Problem, options: Options, runs: int) -> float:
    """Return what each run of an exact plan may cost."""
    if options.method is Method.EXACT:
        return DEMANDED_OPERATIONS / runs
    # An estimate with half the error takes four times the samples.
    standard_error = options.standard_error or DEFAULT_STANDARD_ERROR
    finer = max(DEFAULT_STANDARD_ERROR / standard_error, 1)
    return min(automatic_operations(problem) * finer**2, _MOST_AUTOMATIC_OPERATIONS / runs)


def _solve_exactly(
    problem: Problem, forecasts: Forecasts, options: Options, checkpoint: Checkpoint, wanted: int
) -> Result | _NoExactAnswer | None:
    """Return the result, or why there is no exact one. None means that the evidence is proved impossible."""
    has_forecasts = len(forecasts.leaks) > 0
    runs = 1 + len(with_tied_causes(problem, forecasts)) if has_forecasts else 1
    plan, affordable = cheapest_plan(problem, _operations_per_run(problem, options, runs))
    if plan is None or not affordable:
        if options.method is Method.EXACT and proved_impossible(problem, checkpoint):
            return None
        return _NoExactAnswer(_why_too_costly(plan, runs))

    result = plan.run(problem, checkpoint, wanted)
    if result is None:  # impossible, or an underflow
        if proved_impossible(problem, checkpoint):
            return None
        # The sweep underflowed, and the junction tree can work in logs.
        plan, affordable = cheapest_plan(problem, _RESCUE_OPERATIONS, [plan_junction_tree])
        if plan is None or not affordable:
            return _NoExactAnswer("needs numbers too small for double precision")
        result = plan.run(problem, checkpoint)
        if result is None:
            return None

    result.operations = runs * plan.cost.operations
    result.plan = plan
    if has_forecasts:
        result.marginals = np.append(result.marginals, exact_forecasts(plan, problem, result, forecasts, checkpoint))
    return result


def _why_too_costly(plan: Plan | None, runs: int) -> str:
    if plan is None:
        return "needs tables of more than 2^31 numbers"
    return f"costs about {runs * plan.cost.operations:.1e} operations and {plan.cost.bytes / 2**20:,.0f} MiB"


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
        if not isinstance(outcome, _NoExactAnswer):
            return outcome
        if options.method is Method.EXACT:
            raise TooExpensiveError(
                f"An exact answer {outcome.reason}; the limit is {DEMANDED_OPERATIONS:.0e} operations and "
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
