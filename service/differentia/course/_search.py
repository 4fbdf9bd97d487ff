"""Climbing to a maximum of a function whose gradient is known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from differentia_store.network import FloatArray

LARGEST_NUMBER = 40.0  # either way from 0. Most numbers are logarithms, and e**-40 is as good as never.
_OPTIONS = {"ftol": 1e-14, "maxiter": 2000, "maxcor": 40}
# A search has converged if no slope is steeper than the first of these, plus the second times the size of the value.
_STEEPEST_AT_REST = 0.02
_STEEPEST_FOR_EACH_UNIT = 1e-5


class Summit(NamedTuple):
    value: float
    numbers: FloatArray
    has_converged: bool  # or else the search stopped short of a maximum


def climb(
    value_and_slope: Callable[[FloatArray], tuple[float, FloatArray]], start: FloatArray, ceilings: FloatArray
) -> Summit:
    """Return the highest point that L-BFGS-B finds, with no number above its ceiling."""
    from scipy.optimize import minimize  # slow to load, and tracking does without it

    def downhill(numbers: FloatArray) -> tuple[float, FloatArray]:
        value, slope = value_and_slope(numbers)
        return -value, -slope

    bounds = [(-LARGEST_NUMBER, ceiling) for ceiling in ceilings]
    found = minimize(downhill, start, jac=True, method="L-BFGS-B", bounds=bounds, options=_OPTIONS)
    is_within_bounds = (found.x > -LARGEST_NUMBER) & (found.x < ceilings)
    steepest = np.abs(found.jac[is_within_bounds]).max(initial=0)
    has_converged = steepest < _STEEPEST_AT_REST + _STEEPEST_FOR_EACH_UNIT * abs(found.fun)
    return Summit(-found.fun, found.x, has_converged)
