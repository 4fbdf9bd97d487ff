"""The parts of a chain that are fitted.

The search moves a flat array of `numbers` that need obey no constraint. Each part turns its share of them into
probabilities, rates or Gaussians, and has the same three methods:

- `guess` gives numbers to start from;
- `logs` gives log probabilities, for the chain;
- `slope` gives the gradient by its numbers, from what the chain expects to have happened.

`shares` is always (visits, stages): how much of each visit belongs to each stage.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from differentia.course import _steps
from differentia_store.network import FloatArray, Gaussian, Table

_STARTING_COUNT = 0.5  # added to each count in a guess, so that no logarithm is infinite
_LEAST_STEP = 1e-200  # a chance to divide by, in place of 0
_LEAST_COUNT = 1e-9  # likewise
_LEAST_VARIANCE = 1e-12  # of standardised values


class Slope(NamedTuple):
    log_prior: float  # that smoothing stands for
    gradient: FloatArray  # of the log-likelihood plus that prior


@dataclass(frozen=True)
class Rows:
    """Distributions over the `allowed` cells of each row, each cell with `smoothing` imagined counts.

    The numbers are the logarithms of the allowed cells, up to a constant in each row.
    """

    allowed: np.ndarray
    smoothing: float = 0.0

    def guess(self, counts: FloatArray) -> FloatArray:
        imagined = self.smoothing or _STARTING_COUNT
        return np.asarray(np.log(counts[self.allowed] + imagined), np.float64)

    def logs(self, numbers: FloatArray) -> FloatArray:
        logs = np.full(self.allowed.shape, -np.inf)
        logs[self.allowed] = numbers
        return np.asarray(log_softmax(logs, axis=1), np.float64)

    def slope(self, numbers: FloatArray, counts: FloatArray) -> Slope:
        logs = self.logs(numbers)
        counts = counts + np.where(self.allowed, self.smoothing, 0)
        expected_counts = np.exp(logs) * counts.sum(axis=1, keepdims=True)
        log_prior = self.smoothing * float(logs[self.allowed].sum())
        return Slope(log_prior, (counts - expected_counts)[self.allowed])


class Rates:
    """The rates of the `allowed` transitions.

    The numbers are the logarithms of rates for each `scale` of time, so that the unit does not matter to the search.
    """

    def __init__(self, allowed: np.ndarray, gaps: FloatArray, timed: np.ndarray, scale: float) -> None:
        self._allowed = allowed
        self._gaps = gaps
        self._timed = timed
        self._scale = scale

    def guess(self, counts: FloatArray) -> FloatArray:
        totals = counts.sum(axis=1, keepdims=True)
        chances: FloatArray = (counts + _STARTING_COUNT) / (totals + 2 * _STARTING_COUNT)
        return np.asarray(np.log(chances[self._allowed]), np.float64)

    def rates(self, numbers: FloatArray) -> FloatArray:
        rates = np.zeros(self._allowed.shape)
        rates[self._allowed] = np.exp(numbers) / self._scale
        return rates

    def logs(self, numbers: FloatArray) -> FloatArray:
        """Return (gaps, from, to). Call this before `slope`, which uses the same exponentials."""
        rates = self.rates(numbers)
        self._matrices = _steps.chances(rates, self._gaps)
        self._steps = _steps.with_exact_entries(self._matrices, rates, self._timed)
        return _steps.log_of(self._steps)

    def slope(self, numbers: FloatArray, moves: FloatArray) -> Slope:
        rates = self.rates(numbers)
        slope_by_step = moves / np.maximum(self._steps, _LEAST_STEP)
        slope_by_rate = _steps.slope_of_rates(rates, self._gaps, self._timed, self._matrices, slope_by_step)
        slope_by_log_rate = slope_by_rate * rates
        return Slope(0.0, slope_by_log_rate[self._allowed])


class Graded:
    """A finding with states, or the recorded stage. `states` is negative where it is unknown."""

    def __init__(self, states: np.ndarray, rows: Rows) -> None:
        self._states = states
        self._rows = rows
        state_count = rows.allowed.shape[1]
        # (visits, states): 1 for the state that the visit has.
        self.features = np.asarray(states[:, None] == np.arange(state_count), np.float64)

    def guess(self, shares: FloatArray) -> FloatArray:
        return self._rows.guess(shares.T @ self.features)

    def logs(self, numbers: FloatArray) -> FloatArray:
        """Return (visits, stages)."""
        logs_by_state = self._rows.logs(numbers).T
        is_unknown = self._states[:, None] < 0
        return np.where(is_unknown, 0, logs_by_state[self._states])

    def slope(self, numbers: FloatArray, shares: FloatArray) -> Slope:
        return self._rows.slope(numbers, shares.T @ self.features)

    def conditional(self, numbers: FloatArray) -> Table:
        return Table([0], np.exp(self._rows.logs(numbers)))


class Measured:
    """A Gaussian for each stage. The numbers are the means, then the log variances, of standardised values.

    Each stage has `smoothing` imagined visits that are spread like all of them, so that a rare one is never sharp.
    """

    def __init__(self, values: FloatArray, log_scale: bool, smoothing: float) -> None:
        self._log_scale = log_scale
        self._smoothing = smoothing
        self._known = ~np.isnan(values)[:, None]
        distinct = np.unique(values[~np.isnan(values)])
        self._varies = len(distinct) > 1
        self.centre = float(np.nanmean(values))
        if self._varies:
            self.spread = float(np.nanstd(values))
            # Rounding to steps of this size has a variance of a twelfth of its square, and no stage can have less.
            resolution = np.diff(distinct / self.spread).min()
            self._least_variance = max(resolution**2 / 12, _LEAST_VARIANCE)
        else:
            self.spread = 1.0
            self._least_variance = 1.0
        # (visits, 1): the standardised value, or 0 where it is unknown.
        self.features = np.nan_to_num((values[:, None] - self.centre) / self.spread)
        # What each log density gains in going back to the unit of the records.
        self._offsets = np.full(self.features.shape, -math.log(2 * math.pi * self.spread**2) / 2)
        if log_scale:
            self._offsets -= values[:, None]

    def _moments(self, numbers: FloatArray) -> tuple[FloatArray, FloatArray]:
        means, log_variances = numbers.reshape(2, -1)
        if not self._varies:
            return means, np.full(len(means), self._least_variance)
        return means, self._least_variance + np.exp(log_variances)

    def guess(self, shares: FloatArray) -> FloatArray:
        shares = np.where(self._known, shares, 0)
        counts = shares.sum(axis=0)
        means = (shares * self.features).sum(axis=0) / np.maximum(counts, _LEAST_COUNT)
        squares = (shares * (self.features - means) ** 2).sum(axis=0)
        variances = (squares + 1) / (counts + 1)  # with one imagined visit
        return np.append(means, np.log(variances))

    def logs(self, numbers: FloatArray) -> FloatArray:
        """Return (visits, stages)."""
        means, variances = self._moments(numbers)
        logs = self._offsets - (np.log(variances) + (self.features - means) ** 2 / variances) / 2
        return np.where(self._known, logs, 0)

    def slope(self, numbers: FloatArray, shares: FloatArray) -> Slope:
        means, variances = self._moments(numbers)
        shares = np.where(self._known, shares, 0)
        residuals = self.features - means
        counts = shares.sum(axis=0) + self._smoothing
        squares = (shares * residuals**2).sum(axis=0) + self._smoothing
        slope_by_mean = (shares * residuals).sum(axis=0) / variances
        share_above_least = 1 - self._least_variance / variances
        slope_by_log_variance = (squares / variances - counts) * share_above_least / 2
        log_prior = -self._smoothing * float((np.log(variances) + 1 / variances).sum()) / 2
        return Slope(log_prior, np.append(slope_by_mean, slope_by_log_variance))

    def conditional(self, numbers: FloatArray) -> Gaussian:
        standard_means, standard_variances = self._moments(numbers)
        means = self.centre + self.spread * standard_means[:, None]
        deviations = self.spread * np.sqrt(standard_variances[:, None])
        return Gaussian([0], np.ones_like(means), means, deviations, self._log_scale)
