"""What the strata add up to, and how uncertain that is."""

import math
from typing import NamedTuple

import numpy as np

from differentia.inference._jit import kernel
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
)
from differentia_store.network import FloatArray, IntArray


class Estimate(NamedTuple):
    marginals: FloatArray  # (slots,)
    standard_errors: FloatArray  # (slots,)
    largest_error: float
    degrees_of_freedom: float  # Satterthwaite's, for the largest errors
    log_evidence: float  # -inf, and all else undefined, if every sample has weight 0
    effective_sample_size: float
    # The rest have one number for each stratum.
    blocks: FloatArray
    shares: FloatArray  # of the evidence's probability
    heaviest_shares: FloatArray  # of the same, held by the stratum's heaviest sample
    variances: FloatArray  # what the stratum adds to the squared errors of the least certain slots
    noisiest_slots: IntArray  # the slot to whose error it adds the most


@kernel()
def combine(scalars: FloatArray, sums: FloatArray, rows: IntArray) -> Estimate:
    """Add up the tallies in these rows, with errors from the spread between each stratum's blocks."""
    count = len(rows)
    slots = sums.shape[2]
    blocks = np.zeros(count)
    scales = np.zeros(count)
    shares = np.zeros(count)
    variances = np.zeros(count)
    peak = -1e300
    total = 0.0
    weight_squares = 0.0
    for row in rows:
        peak = max(peak, scalars[row, LOG_SCALE])
    for stratum, row in enumerate(rows):
        blocks[stratum] = scalars[row, BLOCKS]
        scales[stratum] = math.exp(scalars[row, LOG_SCALE] - peak) / blocks[stratum]
        total += scales[stratum] * scalars[row, WEIGHT]
    marginals = np.zeros(slots)
    errors = np.zeros(slots)
    by_stratum = np.empty((count, slots))
    for stratum, row in enumerate(rows):
        scales[stratum] /= total
        shares[stratum] = scales[stratum] * scalars[row, WEIGHT]
        weight_squares += scales[stratum] ** 2 * scalars[row, WEIGHT_SQUARED]
        for slot in range(slots):
            marginals[slot] += scales[stratum] * sums[row, SUM_A, slot]

    # The delta method for a ratio: the spread of A - marginal * W.
    for stratum, row in enumerate(rows):
        weight = scalars[row, WEIGHT]
        weight_squared = scalars[row, BLOCK_WEIGHT_SQUARED]
        moments = sums[row]
        factor = scales[stratum] ** 2 * blocks[stratum] / max(blocks[stratum] - 1, 1)
        per_block = 1 / blocks[stratum]
        for slot in range(slots):
            marginal = marginals[slot]
            squares = moments[SUM_AA, slot] - marginal * (2 * moments[SUM_AW, slot] - marginal * weight_squared)
            squares -= (moments[SUM_A, slot] - marginal * weight) ** 2 * per_block
            by_stratum[stratum, slot] = factor * max(squares, 0.0)
            errors[slot] += by_stratum[stratum, slot]
    largest = 0.0
    noisiest = np.zeros(count, np.int64)
    variance = 0.0
    spread = 0.0
    for slot in range(slots):
        largest = max(largest, errors[slot])
    for stratum, row in enumerate(rows):
        for slot in range(slots):
            if errors[slot] >= largest / 4 and by_stratum[stratum, slot] > variances[stratum]:
                variances[stratum] = by_stratum[stratum, slot]
                noisiest[stratum] = slot
        variances[stratum] += 0.01 * scales[stratum] ** 2 * scalars[row, WEIGHT_SQUARED]
        variance += variances[stratum]
        spread += variances[stratum] ** 2 / max(blocks[stratum] - 1, 1)
    # No spread can reveal what a sample of this size has not met, so that much is always added.
    # Where weights are uneven, it could weigh about as much as the heaviest sample so far.
    unmet = max(weight_squares, scales.max() / 2)
    for slot in range(slots):
        marginals[slot] = min(max(marginals[slot], 0.0), 1.0)
        errors[slot] = min(math.sqrt(errors[slot] + unmet**2), 0.5)
    return Estimate(
        marginals,
        errors,
        math.sqrt(largest + unmet**2),
        variance**2 / spread,
        peak + np.log(total / BLOCK),
        1 / weight_squares,
        blocks,
        shares,
        scales,
        variances,
        noisiest,
    )
