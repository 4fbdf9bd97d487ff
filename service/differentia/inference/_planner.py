"""Choosing an engine by counted cost: the cheapest exact plan within the budget, or else the sampler."""

from collections.abc import Callable

from differentia._requests import Method, Options
from differentia.errors import NoEstimateError, TooExpensiveError
from differentia.inference._conflict import plainly_impossible, support_of
from differentia.inference._memory import EXACT_MEMORY
from differentia.inference._problem import Checkpoint, Cost, Plan, Problem, Result
from differentia.inference.sampler import sample
from differentia.inference.sweep import plan_sweep

# A few times what sampling would take: an exact answer is worth that much.
AUTOMATIC_OPERATIONS = 4e7
DEMANDED_OPERATIONS = 6e10
_RESCUE_OPERATIONS = 2e9

EXACT_ENGINES: tuple[Callable[[Problem, Cost], Plan | None], ...] = (plan_sweep,)


def cheapest_plan(problem: Problem, operations: float) -> tuple[Plan | None, bool]:
    """Return the cheapest exact plan, preferring one that is affordable, and whether it is."""
    budget = Cost(operations, EXACT_MEMORY.limit)
    best, affordable = None, False
    for engine in EXACT_ENGINES:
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


def solve(problem: Problem, options: Options, checkpoint: Checkpoint) -> Result | None:
    """Return the marginals and the log evidence. None means that the evidence is proved impossible."""
    checkpoint()
    demanded = options.method is Method.EXACT
    if options.method is not Method.SAMPLE:
        plan, affordable = cheapest_plan(problem, DEMANDED_OPERATIONS if demanded else AUTOMATIC_OPERATIONS)
        if plan is not None and affordable and (result := plan.run(problem, checkpoint)):
            return result
        if (affordable or demanded) and proved_impossible(problem, checkpoint):
            return None
        if demanded:
            raise TooExpensiveError(_refusal(plan, affordable))
    if plainly_impossible(problem):
        return None
    result = sample(problem, options, checkpoint)
    if result is None and not proved_impossible(problem, checkpoint):
        raise NoEstimateError(
            "No sample agreed with the findings, which are impossible or extremely unlikely together. "
            "Check them, or allow more samples."
        )
    return result


def _refusal(plan: Plan | None, affordable: bool) -> str:
    if plan is None:
        cause = "needs tables of more than 2^31 numbers"
    elif affordable:
        cause = "needs numbers too small for double precision"
    else:
        cause = f"costs about {plan.cost.operations:.1e} operations and {plan.cost.bytes / 2**20:,.0f} MiB"
    return (
        f"An exact answer {cause}; the limit is {DEMANDED_OPERATIONS:.0e} operations and "
        f"{EXACT_MEMORY.limit / 2**20:,.0f} MiB. Use the automatic method, which samples instead."
    )
