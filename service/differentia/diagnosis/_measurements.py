"""Continuous findings.

Under each combination of its parents' states, a measurement follows a mixture of normal distributions, on its own
scale or on a log scale. A value enters inference as a table over those combinations: its density under each. A range
enters as its probability under each.
"""

import math

import numpy as np

from differentia.errors import InvalidArgumentError
from differentia.messages.notices import Notice
from differentia_store.network import FloatArray, Gaussian, Variable
from differentia_store.network.bands import Band

_FAR_DEVIATIONS = 5  # fewer than one true value in a million is so far out, so the unit is more likely wrong
_MOST_DEVIATIONS = 1e100  # whose square is still finite, summed over any number of findings
_NARROWEST_RANGE = 1e-9  # in log probability; the difference across a narrower one would be mostly rounding


def described(variable: Variable, value: Band) -> str:
    if value.low == value.high:
        text = f"{value.low:g}"
    elif value.low == -math.inf:
        text = f"below {value.high:g}"
    elif value.high == math.inf:
        text = f"above {value.low:g}"
    else:
        text = f"{value.low:g} to {value.high:g}"
    return f"{text} {variable.unit}".strip()


def log_densities(gaussian: Gaussian, variable: Variable, value: Band) -> tuple[FloatArray, tuple[Notice, ...]]:
    """Return the table of one value or range, in logs, and a warning if it is far from every distribution."""
    if gaussian.log_scale and value.high <= 0:
        raise InvalidArgumentError(
            f"{variable.id} = {described(variable, value)} is not above 0, and this finding is on a log scale."
        )
    if value.low < value.high:
        logs, is_far = _log_chances_of_range(gaussian, value)
    else:
        logs, is_far = log_densities_of_values(gaussian, np.array([value.low]))
    if not is_far[0]:
        return logs[0], ()
    text = (
        f"{variable.id} = {described(variable, value)} is far outside every range in the network, "
        "and may decide the answer. Check its unit."
    )
    return logs[0], (Notice("OUT_OF_RANGE", text),)


def log_densities_of_values(gaussian: Gaussian, values: FloatArray) -> tuple[FloatArray, np.ndarray]:
    """Return (values, combinations) logs, and which of the values are far from every distribution."""
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        points = _on_its_scale(gaussian, values)
        distances = np.abs(_standardised(gaussian, points))
        logs = _log_normal_densities(gaussian, distances)
        if gaussian.log_scale:
            logs -= points[:, None, None]  # the density of the value itself, and not of its log
        return _mixed(gaussian, logs), _are_far(gaussian, distances)


def _log_chances_of_range(gaussian: Gaussian, value: Band) -> tuple[FloatArray, np.ndarray]:
    """Return what `log_densities_of_values` does, for one range."""
    from scipy.special import log_ndtr  # slow to load, and only a range needs it

    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        ends = _on_its_scale(gaussian, np.array([value.low, value.high]))
        low = _standardised(gaussian, ends[:1])
        high = _standardised(gaussian, ends[1:])
        distances = np.abs(np.clip(0, low, high))  # from each mean to the nearest point of the range

        # The lower tail keeps its digits, so a range in the upper one is mirrored.
        log_up_to_near_end = log_ndtr(np.minimum(high, -low))
        log_up_to_far_end = log_ndtr(np.minimum(low, -high))
        by_difference = log_up_to_near_end + np.log(-np.expm1(log_up_to_far_end - log_up_to_near_end))

        width = np.clip(ends[1] - ends[0], 1e-300, 1e300)
        by_density = _log_normal_densities(gaussian, distances) + np.log(width)
        is_wide = log_up_to_near_end - log_up_to_far_end > _NARROWEST_RANGE
        return _mixed(gaussian, np.where(is_wide, by_difference, by_density)), _are_far(gaussian, distances)


def _by_combination(numbers: FloatArray) -> FloatArray:
    """Return a Gaussian's means, deviations or weights as (combinations, components)."""
    return numbers.reshape(-1, numbers.shape[-1])


def _on_its_scale(gaussian: Gaussian, values: FloatArray) -> FloatArray:
    return np.log(np.maximum(values, 0)) if gaussian.log_scale else values


def _standardised(gaussian: Gaussian, points: FloatArray) -> FloatArray:
    """Return (points, combinations, components): how many deviations each point is above each mean."""
    scores = (points[:, None, None] - _by_combination(gaussian.means)) / _by_combination(gaussian.deviations)
    return np.clip(scores, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)


def _log_normal_densities(gaussian: Gaussian, distances: FloatArray) -> FloatArray:
    logs: FloatArray = -(distances**2) / 2 - math.log(2 * math.pi) / 2 - np.log(_by_combination(gaussian.deviations))
    return logs


def _mixed(gaussian: Gaussian, logs: FloatArray) -> FloatArray:
    """Sum over the components, by their weights."""
    mixed: FloatArray = np.logaddexp.reduce(logs + np.log(_by_combination(gaussian.weights)), axis=-1)
    return mixed


def _are_far(gaussian: Gaussian, distances: FloatArray) -> np.ndarray:
    nearest: FloatArray = distances[:, _by_combination(gaussian.weights) > 0].min(axis=1)
    return nearest > _FAR_DEVIATIONS


def mean_and_deviation(gaussian: Gaussian, of_parents: FloatArray) -> tuple[float, float]:
    """Return the value's moments, in its own unit, given the joint distribution of its parents."""
    weights = gaussian.weights * of_parents[..., None]
    means = gaussian.means
    variances = gaussian.deviations**2
    if gaussian.log_scale:  # the moments of a log-normal distribution
        means = np.exp(means + variances / 2)
        variances = means**2 * np.expm1(variances)
    mean = float((weights * means).sum())
    variance = (weights * (variances + (means - mean) ** 2)).sum()
    return mean, math.sqrt(variance)


def draw_values(gaussian: Gaussian, parent_states: np.ndarray, rng: np.random.Generator) -> FloatArray:
    """Draw a value for each case. `parent_states` is (parents, cases)."""
    case_count = parent_states.shape[1]
    combinations = tuple(parent_states)
    cumulative_weights = np.cumsum(gaussian.weights, axis=-1)[combinations]
    draws = rng.random((case_count, 1)) * cumulative_weights[..., -1:]
    components = (draws >= cumulative_weights).sum(axis=-1)
    cells = (*combinations, components)
    values: FloatArray = rng.normal(gaussian.means[cells], gaussian.deviations[cells])
    return np.exp(values) if gaussian.log_scale else values
