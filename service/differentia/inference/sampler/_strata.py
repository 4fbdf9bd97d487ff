"""Disjoint parts of the space of assignments, each with its own proposal, and the estimate that they add up to."""

import math
from dataclasses import dataclass, field

import numpy as np

from differentia.inference._problem import FloatArray, IntArray, Problem
from differentia.inference.sampler._beliefs import propagate
from differentia.inference.sampler._draw import (
    BLOCK,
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
from differentia.inference.sampler._graph import Graph
from differentia.inference.sampler._modes import climb
from differentia.inference.sampler._proposal import Proposal, make_proposal


@dataclass(slots=True, eq=False)
class Stratum:
    log_weights: FloatArray  # (slots,) the problem's, and -inf for the states outside the stratum
    mode: IntArray
    beliefs: FloatArray
    proposal: Proposal
    tally: Tally
    audits: dict[bytes, tuple[float, int]] = field(default_factory=dict)

    @property
    def blocks(self) -> int:
        return int(self.tally.scalars[BLOCKS])


def make_stratum(problem: Problem, graph: Graph, log_weights: FloatArray, start: IntArray) -> Stratum:
    mode = climb(problem, graph, log_weights, start, -1)
    beliefs = propagate(problem, graph, log_weights, mode)
    tally = Tally(np.array([-np.inf, 0, 0, 0, 0]), np.zeros((3, len(log_weights))), mode.copy())
    return Stratum(log_weights, mode, beliefs.beliefs, make_proposal(problem, graph, log_weights, beliefs), tally)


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


def combine(strata: list[Stratum]) -> Estimate | None:
    """Add up the strata, with errors from the spread between blocks. None if every sample has weight 0."""
    scalars = np.array([stratum.tally.scalars for stratum in strata]).T
    peak, blocks = float(scalars[LOG_SCALE].max()), scalars[BLOCKS]
    if peak == -math.inf:
        return None
    scales = np.exp(scalars[LOG_SCALE] - peak) / blocks
    total = float((scales * scalars[WEIGHT]).sum())
    scales /= total
    sums = np.array([stratum.tally.sums for stratum in strata]).swapaxes(0, 1)
    marginals = np.clip(np.einsum("h,hs->s", scales, sums[SUM_A]), 0, 1)

    # The delta method for a ratio: the spread of A - marginal * W.
    squares = sums[SUM_AA] - marginals * (2 * sums[SUM_AW] - marginals * scalars[BLOCK_WEIGHT_SQUARED, :, None])
    squares -= (sums[SUM_A] - marginals * scalars[WEIGHT, :, None]) ** 2 / blocks[:, None]
    variances = np.maximum(squares, 0) * (scales**2 * blocks / np.maximum(blocks - 1, 1))[:, None]
    weight_squares = scales**2 * scalars[WEIGHT_SQUARED]
    effective_sample_size = 1 / float(weight_squares.sum())
    by_slot = variances.sum(axis=0)
    worst = by_slot >= by_slot.max(initial=0) / 4
    # No spread can reveal what a sample of this size has not met, so that much is always added.
    standard_errors = np.minimum(np.sqrt(by_slot + (1 / effective_sample_size) ** 2), 0.5)
    return Estimate(
        marginals,
        standard_errors,
        peak + math.log(total / BLOCK),
        effective_sample_size,
        blocks,
        scales * scalars[WEIGHT],
        scales,
        variances[:, worst].max(axis=1, initial=0) + 0.01 * weight_squares,
    )
