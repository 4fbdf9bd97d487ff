"""What the strata add up to, and how uncertain that is."""

import math
from dataclasses import dataclass

import numpy as np

from differentia.inference._jit import kernel
from differentia.inference._problem import FloatArray, IntArray
from differentia.inference.sampler._block import BLOCK
from differentia.inference.sampler._draw import (
    BLOCK_WEIGHT_SQUARED,
    BLOCKS,
    LOG_SCALE,
    SUM_A,
    SUM_AA,
    SUM_AW,
    WEIGHT,
    WEIGHT_SQUARED,
    Tally,
)
from differentia.inference.sampler._strata import Stratum


@dataclass(frozen=True, slots=True)
class Estimate:
    marginals: FloatArray  # (slots,)
    standard_errors: FloatArray  # (slots,)
    log_evidence: float
    effective_sample_size: float
    # The rest have one number for each stratum.
    blocks: FloatArray
    shares: FloatArray  # of the evidence's probability
    heaviest_shares: FloatArray  # of the same, held by the stratum's heaviest sample
    variances: FloatArray  # what the stratum adds to the squared errors of the least certain slots
    noisiest_slots: IntArray  # the slot to whose error it adds the most

    @property
    def largest_error(self) -> float:
        return float(self.standard_errors.max(initial=0))

    @property
    def degrees_of_freedom(self) -> float:
        """Satterthwaite's, for a variance that is a sum over strata."""
        shares = self.variances / self.variances.sum()
        return 1 / float((shares**2 / np.maximum(self.blocks - 1, 1)).sum())


def combine(strata: list[Stratum]) -> Estimate | None:
    """Add up the strata, with errors from the spread between blocks. None if every sample has weight 0."""
    scalars = np.array([stratum.tally.scalars for stratum in strata]).T
    peak, blocks = float(scalars[LOG_SCALE].max()), scalars[BLOCKS]
    if peak == -math.inf:
        return None
    scales = np.exp(scalars[LOG_SCALE] - peak) / blocks
    total = float((scales * scalars[WEIGHT]).sum())
    scales /= total
    marginals = np.zeros(len(strata[0].log_weights))
    for stratum, scale in zip(strata, scales.tolist(), strict=True):
        marginals += scale * stratum.tally.sums[SUM_A]
    variances = np.empty((len(strata), len(marginals)))
    for stratum, scale, row in zip(strata, scales.tolist(), variances, strict=True):
        _ratio_variances(stratum.tally, scale, marginals, row)
    weight_squares = scales**2 * scalars[WEIGHT_SQUARED]
    effective_sample_size = 1 / float(weight_squares.sum())
    by_slot = variances.sum(axis=0)
    worst = by_slot >= by_slot.max(initial=0) / 4
    # No spread can reveal what a sample of this size has not met, so that much is always added.
    standard_errors = np.minimum(np.sqrt(by_slot + (1 / effective_sample_size) ** 2), 0.5)
    return Estimate(
        np.clip(marginals, 0, 1),
        standard_errors,
        peak + math.log(total / BLOCK),
        effective_sample_size,
        blocks,
        scales * scalars[WEIGHT],
        scales,
        variances[:, worst].max(axis=1, initial=0) + 0.01 * weight_squares,
        variances.argmax(axis=1) if len(marginals) else np.zeros(len(strata), np.int64),
    )


@kernel
def _ratio_variances(tally: Tally, scale: float, marginals: FloatArray, variances: FloatArray) -> None:
    """The delta method for a ratio: the spread of A - marginal * W between a stratum's blocks."""
    sums, blocks = tally.sums, tally.scalars[BLOCKS]
    weight, weight_squared = tally.scalars[WEIGHT], tally.scalars[BLOCK_WEIGHT_SQUARED]
    factor = scale**2 * blocks / max(blocks - 1, 1)
    for slot, marginal in enumerate(marginals):
        squares = sums[SUM_AA, slot] - marginal * (2 * sums[SUM_AW, slot] - marginal * weight_squared)
        variances[slot] = factor * max(squares - (sums[SUM_A, slot] - marginal * weight) ** 2 / blocks, 0.0)
