"""Fitting a maximum-entropy course, in which the findings sway each move.

The other models say how likely the findings are in each stage. This one goes straight from findings to the stage,
so findings that overlap are not counted twice:

    P(stage | stage before, findings)  is proportional to  matrix[before, stage] * exp(features . weights[stage])

With every stage recorded, that is a multinomial logistic regression. Each weight has a unit Gaussian prior.
See McCallum, Freitag and Pereira (2000), "Maximum entropy Markov models for information extraction and segmentation".
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from differentia.course import _steps
from differentia.course._histories import Histories
from differentia.course._parts import Graded, Measured, Rows
from differentia.course._search import LARGEST_NUMBER, climb
from differentia_store.network import FloatArray, Variable, Weight


class MaxEntropyFit(NamedTuple):
    initial: FloatArray
    matrix: FloatArray
    weights: list[Weight]
    has_converged: bool


class MaxEntropyRegression:
    """Regresses each recorded stage on the one before and the findings.

    `first` gives the chances of the stages at a first visit, and `moving` those of the transitions. The search varies
    one vector of `numbers`: those of `first`, then those of `moving`, and then the weights as (features, stages).
    """

    def __init__(
        self, histories: Histories, first: Rows, moving: Rows, findings: Mapping[Variable, Graded | Measured]
    ) -> None:
        self._first = first
        self._moving = moving
        self._findings = findings
        self._stage_count = len(moving.allowed)
        self._cuts = np.cumsum([first.allowed.sum(), moving.allowed.sum()])

        # A visit's row is the stage before it. First visits have one more row, after those of the stages.
        recorded = histories.recorded
        rows = np.where(histories.step_of > 0, np.roll(recorded, 1), self._stage_count)
        is_used = (recorded >= 0) & (rows >= 0)
        self._rows = rows[is_used]
        self._visits_in_row = np.eye(self._stage_count + 1)[self._rows].T  # (rows, visits)
        self._outcomes = np.eye(self._stage_count)[recorded[is_used]]  # (visits, stages)
        no_features = np.empty((len(recorded), 0))
        self._features = np.hstack([no_features, *(part.features for part in findings.values())])[is_used]

    def fit(self, first_numbers: FloatArray, moving_numbers: FloatArray) -> MaxEntropyFit:
        """Start from a plain chain's numbers, in which the findings have no weight."""
        no_weights = np.zeros(self._features.shape[1] * self._stage_count)
        start = np.concatenate([first_numbers, moving_numbers, no_weights])
        summit = climb(self._value_and_slope, start, np.full(len(start), LARGEST_NUMBER))
        log_rows, weights = self._unpack(summit.numbers)
        return MaxEntropyFit(np.exp(log_rows[-1]), np.exp(log_rows[:-1]), self._named(weights), summit.has_converged)

    def _unpack(self, numbers: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the log chances, with a row for each stage before and a last for first visits, and the weights."""
        first_numbers, moving_numbers, weights = np.split(numbers, self._cuts)
        log_rows = np.vstack([self._moving.logs(moving_numbers), self._first.logs(first_numbers)])
        return log_rows, weights.reshape(-1, self._stage_count)

    def _value_and_slope(self, numbers: FloatArray) -> tuple[float, FloatArray]:
        log_rows, weights = self._unpack(numbers)
        log_chances = _steps.tilted(log_rows[self._rows], self._features @ weights)
        # With no counts, the slope is that of the first visits' smoothing alone.
        no_counts = np.zeros((1, self._stage_count))
        smoothing = self._first.slope(numbers[: self._cuts[0]], no_counts)
        value = log_chances[self._outcomes > 0].sum() + smoothing.log_prior - (weights**2).sum() / 2

        residuals = self._outcomes - np.exp(log_chances)
        slope_by_cell = self._visits_in_row @ residuals
        slope_by_first = slope_by_cell[-1:][self._first.allowed] + smoothing.gradient
        slope_by_moving = slope_by_cell[:-1][self._moving.allowed]
        slope_by_weight = self._features.T @ residuals - weights
        return float(value), np.concatenate([slope_by_first, slope_by_moving, slope_by_weight.ravel()])

    def _named(self, weights: FloatArray) -> list[Weight]:
        """Name each feature's weights. A measurement's become weights for each of its own units."""
        by_feature = iter(weights)
        named = []
        for variable, part in self._findings.items():
            if isinstance(part, Measured):
                named.append(Weight(finding=variable.id, centre=part.centre, by_stage=next(by_feature) / part.spread))
            else:
                for state in variable.states:
                    named.append(Weight(finding=variable.id, state=state, by_stage=next(by_feature)))
        return named
