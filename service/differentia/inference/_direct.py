"""The exact answer when no finding or table ties two variables together, as with exactly one disease.

The reduction has multiplied each state's prior by the likelihood of the evidence, so only Bayes's rule is left:

    P(state | evidence) = weight(state) / the sum of its variable's weights.

The evidence's probability is the product of those sums.
"""

from dataclasses import dataclass

import numpy as np

from differentia.inference._problem import MARGINALS, Cost, Problem, Result, is_tied
from differentia.messages.requests import Checkpoint

_OPERATIONS_PER_SLOT = 10.0


@dataclass(slots=True)
class _DirectPlan:
    cost: Cost

    def run(self, problem: Problem, checkpoint: Checkpoint, wanted: int = MARGINALS) -> Result | None:
        firsts = problem.slot_start[:-1]
        sizes = problem.slot_start[1:] - problem.slot_start[:-1]
        peaks = np.maximum.reduceat(problem.log_weights, firsts)
        log_peak = problem.log_constant + peaks.sum()
        if log_peak == -np.inf:
            return None
        weights = np.exp(problem.log_weights - peaks.repeat(sizes))
        totals = np.add.reduceat(weights, firsts)
        return Result("direct", weights / totals.repeat(sizes), float(log_peak + np.log(totals).sum()))


def plan_direct(problem: Problem) -> _DirectPlan | None:
    """Return None if the variables are not independent."""
    return None if is_tied(problem) else _DirectPlan(Cost(_OPERATIONS_PER_SLOT * len(problem.log_weights), 0))
