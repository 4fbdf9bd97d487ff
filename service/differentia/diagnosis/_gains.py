"""What the answer to one question would tell about the diseases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from differentia.diagnosis._entropy import divergence_terms
from differentia.diagnosis._what_if import WhatIf, slots_of
from differentia.vocabulary import with_slips
from differentia_store.network import FloatArray, Gaussian

_EDGES_PER_COMPONENT = np.linspace(-5, 5, 61)
_MOST_EDGES = 400


@dataclass(frozen=True, slots=True)
class Outcome:
    gain: float  # bits
    answers: Sequence[str]
    chances: FloatArray  # (answers,)
    after: FloatArray  # (answers, slots)


class Gains:
    """Slots are the states of the disease variables. With `chosen` diseases, a variable's other states count as one."""

    def __init__(self, what_if: WhatIf, chosen: Sequence[int], error_rate: float) -> None:
        self.what_if, self.chosen, self.error_rate, prepared = what_if, chosen, error_rate, what_if.prepared
        self.slots = slots_of(prepared, np.unique(prepared.disease_variables))
        self.disease_slots = self.slots[0].searchsorted(prepared.disease_variables) + prepared.disease_states
        self.now = what_if.base.of_states(*self.slots, np.zeros(len(self.slots[0])))
        self.apart = np.isin(np.arange(len(self.now)), self.disease_slots[list(chosen)]) | (not chosen)
        keys = np.where(self.apart, np.arange(len(self.now)), -1 - self.slots[0])
        self._classes = np.unique(keys, return_inverse=True)[1] if chosen else None
        self._by_parents: dict[tuple[int, ...], tuple[FloatArray, FloatArray]] = {}

    def _bits(self, chances: FloatArray, after: FloatArray) -> float:
        """The fall in summed entropy, written as a mean divergence, which neither rounding nor sampling can swamp."""
        if self._classes is not None:
            after = np.array([np.bincount(self._classes, row) for row in after])
        divergences = divergence_terms(after, np.maximum(chances @ after, 1e-300)).sum(axis=1)
        return max(float(chances @ divergences) / math.log(2), 0.0)

    def of(self, variable: int) -> Outcome:
        if gaussian := self.what_if.prepared.gaussians.get(variable):
            return self._of_measurement(gaussian)
        chances, after = self.what_if.outcomes((variable,), self.slots)
        if self.error_rate and self.what_if.prepared.is_finding[variable]:
            joint, chances = (with_slips(each, self.error_rate) for each in (chances[:, None] * after, chances))
            after = joint / chances[:, None]
        return Outcome(self._bits(chances, after), self.what_if.prepared.variables[variable].states, chances, after)

    def _of_measurement(self, gaussian: Gaussian) -> Outcome:
        """Cut the range into narrow bins for the gain, and into two at the median for the answers."""
        from scipy.special import ndtr  # slow to load, and only a measurement needs it

        if gaussian.parents not in self._by_parents:
            self._by_parents[gaussian.parents] = self.what_if.outcomes(gaussian.parents, self.slots)
        rows, after_row = self._by_parents[gaussian.parents]
        weights, means, deviations = (
            each.reshape(len(rows), -1, 1) for each in (gaussian.weights, gaussian.means, gaussian.deviations)
        )
        matters = (rows[:, None] * weights[..., 0]) >= 1e-6 * rows.max()
        edges = np.unique((means + deviations * _EDGES_PER_COMPONENT)[matters])
        edges = edges[:: math.ceil(len(edges) / _MOST_EDGES)]
        below = rows[:, None] * (weights * ndtr((edges - means) / deviations)).sum(axis=1)

        def binned(at_edges: FloatArray) -> tuple[FloatArray, FloatArray]:
            joint = np.maximum(np.diff(at_edges, prepend=0, append=rows[:, None]), 0).T
            return joint.sum(axis=1), joint @ after_row / np.maximum(joint.sum(axis=1, keepdims=True), 1e-300)

        middle = int(np.abs(below.sum(axis=0) - 0.5).argmin())
        cut = math.exp(min(edges[middle], 700)) if gaussian.log_scale else edges[middle]
        return Outcome(
            self._bits(*binned(below)), (f"below {cut:.4g}", f"above {cut:.4g}"), *binned(below[:, [middle]])
        )
