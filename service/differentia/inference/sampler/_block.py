"""A block of samples that are drawn side by side, one in each lane."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from differentia.inference._jit import inner_loop
from differentia.inference._problem import Problem
from differentia.inference._simd import PACK, PACK_BYTES, WIDE_PACK
from differentia_store.network import FloatArray, IntArray

BLOCK = 128  # enough to fill the vector units, and few enough to stay in cache
BLOCK_BYTES = 8 * BLOCK
WIDE_BYTES = 8 * WIDE_PACK
MOST_VIEWS = 24  # each can slow every draw
LEAST_KEEP = 2.0**-60  # as good as 0, and lets a certain link be divided out again
ALMOST_ONE = 1 - 2.0**-40  # the highest chance of a cause, so that the chance of lacking it is not 0
_SHIFT = 1e150  # half of a double's range


class SampleBlock(NamedTuple):
    """Room for one block of samples. The last axis of each array is the lane."""

    states: NDArray[np.int32]  # (variables, lanes) not kept for plain variables
    triggered: FloatArray  # (findings, lanes)
    kept: FloatArray  # (findings, lanes) 1 - triggered, kept apart for precision
    odds: FloatArray  # (findings, lanes) against the finding: kept / triggered, with later causes counted while drawing
    before: FloatArray  # (findings, lanes) `triggered` before the finding's step; see _plain
    taken_strength: FloatArray  # (findings, lanes) of the link from the cause that was taken at that step, or 0
    added_strength: FloatArray  # (findings, lanes) summed over all the causes since
    running_scores: FloatArray  # (2 + most causes of a finding, lanes) of a step's choices
    scores: FloatArray  # (most states, lanes)
    trust: FloatArray  # (views, lanes); see _views
    foreseen: FloatArray  # (most states, views, lanes) each view's chance of the state
    log_weights: FloatArray  # (lanes,)
    mass: FloatArray  # (lanes,) scratch, which each user names for itself
    chance: FloatArray  # (lanes,) of the latest draw; scratch once all are drawn
    chance_so_far: FloatArray  # (lanes,)
    eager: FloatArray  # (lanes,) the relative weights of the proposal's two parts; see _patience
    patient: FloatArray
    offered: FloatArray  # (lanes,) the odds of the latest cause
    declined: FloatArray  # (lanes,) the summed odds since the lane last took a cause
    cell: NDArray[np.uint64]  # (lanes,) scratch for indices
    active_lanes: NDArray[np.uint8]  # (variables, lanes) where a plain variable is in its linked state
    active_count: IntArray  # (variables,)
    random: NDArray[np.uint64]  # (1,) the generator's state
    imposed: NDArray[np.int32]  # like `states`, to be weighed and not drawn, except the negative ones. Or empty


def empty_block(problem: Problem, seed: int) -> SampleBlock:
    """Return room for the problem's samples, with a generator of random numbers."""
    variable_count = len(problem.variables)
    most_causes = int(np.bincount(problem.link_finding).max(initial=0))
    most_states = int(np.diff(problem.slot_start).max(initial=1))
    view_count = MOST_VIEWS if len(problem.factors.scope) else 1
    states = np.zeros((variable_count, BLOCK), np.int32)
    # Arrays of one shape share an allocation.
    triggered, kept, odds, before, taken_strength, added_strength = _lanes(6, len(problem.leaks))
    log_weights, mass, chance, chance_so_far, eager, patient, offered, declined = _lanes(8)
    return SampleBlock(
        states=states,
        triggered=triggered,
        kept=kept,
        odds=odds,
        before=before,
        taken_strength=taken_strength,
        added_strength=added_strength,
        running_scores=_lanes(2 + most_causes),
        scores=_lanes(most_states),
        trust=_lanes(view_count),
        foreseen=_lanes(most_states, view_count),
        log_weights=log_weights,
        mass=mass,
        chance=chance,
        chance_so_far=chance_so_far,
        eager=eager,
        patient=patient,
        offered=offered,
        declined=declined,
        cell=np.zeros(BLOCK, np.uint64),
        active_lanes=np.zeros(states.shape, np.uint8),
        active_count=np.zeros(variable_count, np.int64),
        random=np.random.SeedSequence(seed).generate_state(1, np.uint64).view(np.uint64),
        imposed=states[:0],
    )


def _lanes(*shape: int) -> FloatArray:
    """Return zeros with a last axis of lanes, at an address from which packs can be loaded."""
    size = math.prod(shape) * BLOCK
    padded = np.zeros(size + PACK)
    first = (-padded.ctypes.data % PACK_BYTES) // padded.itemsize
    return padded[first : first + size].reshape(*shape, BLOCK)


@inner_loop
def next_uniform(state: NDArray[np.uint64]) -> float:
    """Draw from [0, 1) by SplitMix64. Its state is one number, so it costs nothing to pass to a kernel."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ state[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(11))) * 2.0**-53


@inner_loop
def spread_uniforms(block: SampleBlock, uniforms: FloatArray) -> None:
    """Fill in a shifted lattice: each lane's number is uniform, and together they are evenly spread."""
    step = (int(next_uniform(block.random) * BLOCK) | 1) / BLOCK
    shift = next_uniform(block.random)
    for lane in range(BLOCK):
        uniforms[lane] = shift + lane * step - np.floor(shift + lane * step)


@inner_loop
def keep_in_range(product: FloatArray, logs: FloatArray, sign: float) -> None:
    """Move powers of ten from a running product into `logs`, before it can underflow."""
    log_shift = sign * math.log(_SHIFT)
    for lane in range(BLOCK):
        logs[lane] -= log_shift if product[lane] < 1 / _SHIFT else 0.0
        product[lane] *= _SHIFT if product[lane] < 1 / _SHIFT else 1.0


@inner_loop
def triggered_by_others(
    problem: Problem, block: SampleBlock, finding: int | np.uint64, lane: int, strength: float
) -> float:
    """Take a link of this strength out of a finding's chance again, by whichever way loses fewer digits."""
    if strength < 0.5:
        others = (block.triggered[finding, lane] - strength) / (1 - strength)
    else:
        others = 1 - block.kept[finding, lane] / max(1 - strength, LEAST_KEEP)
    return float(max(others, min(problem.leaks[finding], 1.0)))
