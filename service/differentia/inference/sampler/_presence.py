"""What a block of samples says about each plain variable."""

import numpy as np

from differentia.inference._jit import inner_loop
from differentia.inference._problem import Problem
from differentia.inference._simd import WIDE_PACK, address_of, load_wide, splat_wide, store, total
from differentia.inference.sampler._block import BLOCK, BLOCK_BYTES, WIDE_BYTES, SampleBlock, triggered_by_others
from differentia.inference.sampler._proposal import Proposal
from differentia_store.network import FloatArray

_UNLIKELY = 0.01  # a rough posterior below which a part of the block tells enough about the lanes without the variable


@inner_loop
def spell_out_states(proposal: Proposal, block: SampleBlock) -> None:
    """Write the plain variables into `SampleBlock.states`."""
    for variable, linked in enumerate(proposal.plain_state):
        if linked >= 0:
            for lane in range(BLOCK):
                block.states[variable, lane] = 1 - linked
            for place in range(block.active_count[variable]):
                block.states[variable, block.active_lanes[variable, place]] = linked


@inner_loop
def weighted_presence(
    problem: Problem, proposal: Proposal, block: SampleBlock, variable: int, weights: FloatArray
) -> float:
    """Sum, over the lanes, weight * P(the variable is in its linked state | the lane's other variables).

    One fused loop serves all lanes as if it were absent, and the few where it is present are mended one by one. For
    an unlikely variable the lanes without it add little, so the first wide pack of them stands for all.
    """
    linked = proposal.plain_state[variable]
    slot = problem.slot_start[variable] + linked
    prior_odds = proposal.priors[slot] / proposal.priors[slot + 1 - 2 * linked]
    links = range(np.uint64(problem.link_start[slot]), np.uint64(problem.link_start[slot + 1]))
    lane_count = WIDE_PACK if proposal.causes.gained[slot] < _UNLIKELY else BLOCK

    against = address_of(block.odds)
    as_if_absent = splat_wide(0.0)
    for offset in range(0, 8 * lane_count, WIDE_BYTES):
        odds = splat_wide(prior_odds)
        for link in links:
            unexplained = load_wide(against + problem.link_finding[link] * BLOCK_BYTES + offset)
            odds = odds * (unexplained * problem.link_strength[link] + 1.0)
        chance = odds / (odds + 1.0)
        store(address_of(block.mass) + offset, chance)
        as_if_absent = chance * load_wide(address_of(weights) + offset) + as_if_absent
    from_absent: float = total(as_if_absent)

    from_present = 0.0
    for place in range(block.active_count[variable]):
        lane = block.active_lanes[variable, place]
        if weights[lane] == 0:
            continue
        if lane < lane_count:
            from_absent -= weights[lane] * block.mass[lane]
        without = 1.0
        for link in links:
            finding = np.uint64(problem.link_finding[link])
            others = triggered_by_others(problem, block, finding, lane, problem.link_strength[link])
            without *= others / block.triggered[finding, lane]
        from_present += weights[lane] * prior_odds / (prior_odds + without)
    return max(from_absent, 0.0) * (BLOCK / lane_count) + from_present
