"""Continuous findings. A value enters inference as a table over the finding's parents: its density under each."""

import math

import numpy as np

from differentia.errors import InvalidArgumentError
from differentia.messages.notices import Notice
from differentia_store.network import FloatArray, Gaussian, Variable
from differentia_store.network.bands import Band

_FAR_DEVIATIONS = 5
_MOST_DEVIATIONS = 1e100  # whose square is still finite, summed over any number of findings


def described(variable: Variable, value: Band) -> str:
    low, high = (f"{end:g}" for end in value[:2])
    text = (
        f"below {high}" if value.low == -math.inf else f"above {low}" if value.high == math.inf else f"{low} to {high}"
    )
    return f"{low if value.low == value.high else text} {variable.unit}".strip()


def log_densities(gaussian: Gaussian, variable: Variable, value: Band) -> tuple[FloatArray, tuple[Notice, ...]]:
    """Return one for each combination of the parents' states, and a warning if the value is far from them all.

    For a range, these are probabilities.
    """
    given = f"{variable.id} = {described(variable, value)}"
    if gaussian.log_scale and value.high <= 0:
        raise InvalidArgumentError(f"{given} is not above 0, and this finding is on a log scale.")
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        ends = np.log(np.maximum(value[:2], 0)) if gaussian.log_scale else np.array(value[:2])
        low, high = (
            np.clip((end - gaussian.means) / gaussian.deviations, -_MOST_DEVIATIONS, _MOST_DEVIATIONS) for end in ends
        )
        distances = np.abs(np.clip(0, low, high))
        logs = -(distances**2) / 2 - math.log(2 * math.pi) / 2 - np.log(gaussian.deviations)
        if value.low < value.high:
            from scipy.special import log_ndtr  # slow to load, and only a range needs it

            # The lower tail keeps its digits, so a range in the upper one is mirrored. The narrowest take the density.
            near, far = log_ndtr(np.minimum(high, -low)), log_ndtr(np.minimum(low, -high))
            by_density = logs + np.log(np.clip(ends[1] - ends[0], 1e-300, 1e300))
            logs = np.where(near - far > 1e-9, near + np.log(-np.expm1(far - near)), by_density)
        elif gaussian.log_scale:
            logs -= ends[0]
        logs = np.logaddexp.reduce(logs + np.log(gaussian.weights), axis=-1).ravel()
    if distances[gaussian.weights > 0].min() <= _FAR_DEVIATIONS:
        return logs, ()
    text = f"{given} is far outside every range in the network, and may decide the answer. Check its unit."
    return logs, (Notice("OUT_OF_RANGE", text),)


def log_densities_of_many(gaussian: Gaussian, values: FloatArray) -> FloatArray:
    """Return (values, the parent's states). A row is NaN where `log_densities` would warn or refuse."""
    with np.errstate(all="ignore"):
        at = (np.log(values) if gaussian.log_scale else values)[:, None, None]
        means, deviations, weights = np.atleast_2d(gaussian.means, gaussian.deviations, gaussian.weights)
        distances = np.abs(at - means) / deviations
        logs = np.log(weights / deviations) - (distances**2 + math.log(2 * math.pi)) / 2 - at * gaussian.log_scale
        is_near = distances[:, weights > 0].min(axis=1) <= _FAR_DEVIATIONS
        return np.where(is_near[:, None], np.logaddexp.reduce(logs, axis=-1), np.nan)


def mean_and_deviation(gaussian: Gaussian, of_parents: FloatArray) -> tuple[float, float]:
    """Return the value's moments, in its own unit, given the joint distribution of its parents."""
    weights, means, variances = gaussian.weights * of_parents[..., None], gaussian.means, gaussian.deviations**2
    if gaussian.log_scale:
        means = np.exp(means + variances / 2)
        variances = means**2 * np.expm1(variances)
    mean = float((weights * means).sum())
    return mean, math.sqrt((weights * (variances + (means - mean) ** 2)).sum())


def draw_values(gaussian: Gaussian, parent_states: np.ndarray, rng: np.random.Generator) -> FloatArray:
    """`parent_states` is (parents, cases)."""
    count, rows = parent_states.shape[1], tuple(parent_states)
    bounds = np.cumsum(gaussian.weights, axis=-1)[rows]
    cells = (*rows, (rng.random((count, 1)) * bounds[..., -1:] >= bounds).sum(axis=-1))
    values: FloatArray = rng.normal(gaussian.means[cells], gaussian.deviations[cells])
    return np.exp(values) if gaussian.log_scale else values
