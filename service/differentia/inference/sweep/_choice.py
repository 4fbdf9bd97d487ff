"""Choosing between one whole sweep and several halved ones."""

import math
from functools import cache

import numpy as np

from differentia.inference._cores import map_on_spare_cores
from differentia.inference._problem import Cost, Plan, Problem
from differentia.inference.sweep._engine import SweepPlan, plan_whole_sweep
from differentia.inference.sweep._halving import HalvedPlan, expected_cancellations, without_findings
from differentia.messages.requests import Checkpoint, deadline_in
from differentia_store.network import FloatArray, IntArray

# Improving a first order typically saves a quarter, and very seldom over 60%. Beside a large budget, trying is free.
_HOPELESS = 2.5
_HOPELESS_IF_LARGE = 12.0
_LARGE_BUDGET = 1e9

_WORTH_HALVING = 1e7  # operations
_LEAST_BUDGET_TO_HALVE = 5e7  # with less, a plan that then fails to fit would cost as much as an estimate
_ENOUGH_RUNS = 16  # which keeps several cores busy, on vectors that are short enough to stay in their caches
_RUNS_AT_ONCE = 2  # that should fit in memory together
_MOST_EXPECTED_CANCELLATION = 1e8  # if halving is only for speed. It is then nearly always harmless in fact.
_NEARLY_ALWAYS = 0.9  # the share of the work for which a finding must be open, if halving by it is only for speed
_MOST_HALVINGS = 10
_TRIES = 2
_MOST_OVERRUN = 4.0  # by which halving may multiply the operations of a plan that lacks only memory


def plan_sweep(problem: Problem, budget: Cost) -> Plan | None:
    """Return the cheapest sweep found, which may be over the budget, or None if there is none."""
    hopeless = budget.operations * (_HOPELESS_IF_LARGE if budget.operations > _LARGE_BUDGET else _HOPELESS)
    may_halve_for_speed = budget.operations >= _LEAST_BUDGET_TO_HALVE
    # An order that will be halved is not worth improving yet.
    first = plan_whole_sweep(problem, budget, most_to_improve=_WORTH_HALVING if may_halve_for_speed else hopeless)
    if first is None or first.cost.operations > hopeless:
        return first
    is_slow = may_halve_for_speed and first.cost.operations >= _WORTH_HALVING
    if is_slow or first.cost.bytes > budget.bytes:
        return _halved_if_better(problem, first, budget, hopeless)
    return first


def _halved_if_better(problem: Problem, first: SweepPlan, budget: Cost, hopeless: float) -> Plan:
    @cache
    def whole() -> SweepPlan:
        return plan_whole_sweep(problem, budget, hopeless) or first

    def whole_if_it_fits() -> Plan | None:
        return whole() if whole().cost.bytes <= budget.bytes else None

    findings, rest = _halve(problem, first, budget, hopeless)
    if not len(findings):
        return whole()
    operations = 2.0 ** len(findings) * rest.cost.operations
    if operations > budget.operations:
        if budget.covers(whole().cost) or operations > _MOST_OVERRUN * budget.operations:
            return whole()
        operations = min(operations, whole().cost.operations)  # the limit is on the case, not on making it fit
    return HalvedPlan(Cost(operations, rest.cost.bytes), findings, rest, whole_if_it_fits)


def _halve(problem: Problem, first: SweepPlan, budget: Cost, hopeless: float) -> tuple[IntArray, SweepPlan]:
    """Return the findings to take out, and a plan for the rest."""
    cancellations = expected_cancellations(problem)
    taken = np.empty(0, np.int64)
    plan = first
    wanted = max(_halvings(_ENOUGH_RUNS, first.run_count), _halvings(_RUNS_AT_ONCE * first.cost.bytes, budget.bytes))
    while True:
        needed = _halvings(plan.cost.bytes, budget.bytes)
        kept = np.delete(np.arange(len(problem.leaks)), taken)
        places = _best_findings(plan.open_shares(), cancellations[kept], needed, max(wanted, needed))
        more = np.append(taken, kept[places])[:_MOST_HALVINGS]
        if len(more) == len(taken):
            return taken, plan
        smaller = _best_of_tries(without_findings(problem, more), budget, hopeless, 2 ** len(more))
        if smaller is None:
            return taken, plan
        taken = more
        plan = smaller
        wanted = 0  # only a lack of memory is worth planning once more


def _halvings(size: float, room: float) -> int:
    return max(math.ceil(math.log2(size / room)), 0)


def _best_findings(open_shares: FloatArray, cancellations: FloatArray, needed: int, wanted: int) -> IntArray:
    """Return the likeliest of the findings that are nearly always open. Beyond those needed, they must be safe."""
    least_share = _NEARLY_ALWAYS * (open_shares.max(initial=0) if needed else 1)
    candidates = np.flatnonzero(open_shares > least_share)
    chosen = candidates[np.argsort(cancellations[candidates], kind="stable")][:wanted]
    safe_count = int((np.cumsum(np.log(cancellations[chosen])) <= math.log(_MOST_EXPECTED_CANCELLATION)).sum())
    return chosen[: max(safe_count, needed)]


def _best_of_tries(problem: Problem, budget: Cost, hopeless: float, runs: int) -> SweepPlan | None:
    """Divide the search for an order, so that it does not keep the other cores waiting."""

    def one_try(seed: int, _: Checkpoint) -> SweepPlan | None:
        return plan_whole_sweep(problem, budget, hopeless, runs / _TRIES, seed)

    plans = map_on_spare_cores(one_try, range(_TRIES), deadline_in(None))
    return min(filter(None, plans), key=lambda plan: plan.cost, default=None)
