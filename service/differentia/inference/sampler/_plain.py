"""Drawing the plain variables: those with two states, links from one of them, and no tables.

Nearly every disease is plain and nearly always absent, so they are drawn finding by finding, and not one by one.
At each open finding a sample either lets it be, or takes one new cause for it. The choices are scored

    let it be:     P(triggered so far)
    take cause d:  P(not triggered so far) * chance(d) * strength(d) * gain of d on the later findings, at their prices.

Rivals for a finding thus compete in one draw, by their own merits. Afterwards, each cause that a sample has not taken
is present by its plain chance.

One set of causes can be reached by several paths. So its probability is shared among them, by a rule that sums to 1 at
every step: "let it be" has the part of the finding's final chance that was there before the step, and the causes that
came later divide the rest by their strengths. A sample's weight is its path's share over its path's chance.

For example, let A and B have strengths 0.6 and 0.3 to a finding with a leak of 0.1, so that together they give it a
chance of 0.748. Of that, 0.1 goes to the path that lets it be and gets both afterwards, 0.432 to the one that takes A
at the step, and 0.216 to the one that takes B.
"""

import numpy as np

from differentia.inference._jit import inner_loop
from differentia.inference._problem import Problem
from differentia.inference._simd import address_of, load_wide, splat_wide, store
from differentia.inference.sampler._block import (
    BLOCK,
    BLOCK_BYTES,
    LEAST_KEEP,
    WIDE_BYTES,
    SampleBlock,
    keep_in_range,
    next_uniform,
    spread_uniforms,
)
from differentia.inference.sampler._proposal import Proposal
from differentia.inference.sampler._steps import CLOSED, DrawingSteps
from differentia_store.network import FloatArray

# The first rows of SampleBlock.running_scores. One for each single offer follows.
_LET_BE, _POOLED, _FIRST_SINGLE = range(3)
_NO_CAUSE = -1


@inner_loop
def draw_plain(problem: Problem, proposal: Proposal, block: SampleBlock) -> float:
    """Draw them in every lane, after all other variables. Return the log weight that all lanes share."""
    steps = proposal.steps
    for variable in range(len(block.active_count)):
        block.active_count[variable] = 0
    for finding in steps.finding:
        by_later = steps.by_later[finding]
        for lane in range(BLOCK):
            block.odds[finding, lane] = _odds_against(block, finding, lane, by_later)

    for step, finding in enumerate(steps.finding):
        for lane in range(BLOCK):
            block.before[finding, lane] = block.triggered[finding, lane]
            block.taken_strength[finding, lane] = 0.0
            block.added_strength[finding, lane] = 0.0
        last_row = _score_choices(steps, block, step)
        if len(block.imposed):
            _take_imposed(problem, proposal, block, step, last_row)
        else:
            _take_at_random(problem, proposal, block, step, last_row)
        keep_in_range(block.chance_so_far, block.log_weights, -1.0)

    for variable, linked in enumerate(proposal.plain_state):
        if linked >= 0 and len(block.imposed):
            _add_imposed(problem, proposal, block, variable)
        elif linked >= 0:
            _add_by_chance(problem, proposal, block, variable)
    return steps.plain.log_none_taken


@inner_loop
def _odds_against(block: SampleBlock, finding: int | np.uint64, lane: int, by_later: float) -> float:
    """Return the odds that neither the lane's causes so far, nor any later ones, trigger an open finding."""
    kept = block.kept[finding, lane]
    return float(kept * (1 - by_later) / (block.triggered[finding, lane] + kept * by_later))


@inner_loop
def _score_choices(steps: DrawingSteps, block: SampleBlock, step: int) -> int:
    """Fill in the running sums of the choices' scores, over P(not triggered so far). Return the last row."""
    finding = steps.finding[step]
    sums = block.running_scores
    pooled = _pooled_chance(steps, step)
    for lane in range(BLOCK):
        sums[_LET_BE, lane] = block.triggered[finding, lane] / max(block.kept[finding, lane], LEAST_KEEP)
        sums[_POOLED, lane] = sums[_LET_BE, lane] + pooled
    row = _POOLED
    against = address_of(block.odds)
    for offer in range(np.uint64(steps.single.start[step]), np.uint64(steps.single.start[step + 1])):
        row += 1
        row_address = address_of(sums) + row * BLOCK_BYTES
        variable = steps.single.variable[offer]
        links = range(np.uint64(steps.later_link[offer]), np.uint64(steps.plain.link_start[variable + 1]))
        for offset in range(0, BLOCK_BYTES, WIDE_BYTES):
            score = splat_wide(steps.single.chance[offer])
            for link in links:
                odds = load_wide(against + steps.plain.link_finding[link] * BLOCK_BYTES + offset)
                score = score * (odds * steps.plain.link_strength[link] + 1.0)
            store(row_address + offset, load_wide(row_address - BLOCK_BYTES + offset) + score)
        for place in range(block.active_count[variable]):  # these lanes have the cause already
            lane = block.active_lanes[variable, place]
            sums[row, lane] = sums[row - 1, lane]
    return row


@inner_loop
def _pooled_chance(steps: DrawingSteps, step: int) -> float:
    end = steps.pooled.start[step + 1]
    return float(steps.pooled_sums[end - 1]) if end > steps.pooled.start[step] else 0.0


@inner_loop
def _first_above(sums: FloatArray, first: int, last: int, mark: float) -> int:
    """Return the first place from `first` whose running sum is above the mark, or else `last`."""
    length = last - first + 1
    while length > 1:
        half = length >> 1
        first += half * (sums[np.uint64(first + half - 1)] <= mark)  # a branch here could not be predicted
        length -= half
    return first


@inner_loop
def _take_at_random(problem: Problem, proposal: Proposal, block: SampleBlock, step: int, last_row: int) -> None:
    """Draw one of the step's choices in every lane, by their scores."""
    steps = proposal.steps
    sums = block.running_scores
    marks = block.mass
    spread_uniforms(block, marks)
    for lane in range(BLOCK):
        whole = sums[last_row, lane]
        marks[lane] *= whole
        block.chance[lane] = sums[_LET_BE, lane] / whole if whole > 0 else 1.0
    for lane in range(BLOCK):
        mark = marks[lane]
        if mark < sums[_LET_BE, lane] or sums[last_row, lane] == 0:
            continue
        if mark < sums[_POOLED, lane]:
            first = steps.pooled.start[step]
            offer = _first_above(steps.pooled_sums, first, steps.pooled.start[step + 1] - 1, mark - sums[_LET_BE, lane])
            _take_pooled(problem, proposal, block, step, last_row, offer, lane)
        else:
            row = _first_above(sums[:, lane], _FIRST_SINGLE, last_row, mark)
            _take_single(problem, proposal, block, step, last_row, steps.single.start[step] + row - _FIRST_SINGLE, lane)
    for lane in range(BLOCK):
        block.chance_so_far[lane] *= block.chance[lane]


@inner_loop
def _take_imposed(problem: Problem, proposal: Proposal, block: SampleBlock, step: int, last_row: int) -> None:
    """Follow the imposed causes' main path: take the strongest new one, unless most of the chance is there already.

    A cause adds P(not triggered) * strength, so it outweighs letting be if its strength is above the odds so far.
    """
    steps = proposal.steps
    sums = block.running_scores
    strongest = block.mass
    chosen = block.cell.view(np.int64)
    for lane in range(BLOCK):
        strongest[lane] = sums[_LET_BE, lane]
        chosen[lane] = _NO_CAUSE
        block.chance[lane] = sums[_LET_BE, lane] / sums[last_row, lane] if sums[last_row, lane] > 0 else 1.0
    single_count = steps.single.start[-1]
    for offers, shift in ((steps.single, 0), (steps.pooled, single_count)):
        for offer in range(offers.start[step], offers.start[step + 1]):
            variable = offers.variable[offer]
            linked = proposal.plain_state[variable]
            if not _count_imposed(block, variable, linked):
                continue
            for lane in range(BLOCK):
                is_stronger = block.imposed[variable, lane] == linked and offers.strength[offer] > strongest[lane]
                if is_stronger and not _has(block, variable, lane):
                    strongest[lane] = offers.strength[offer]
                    chosen[lane] = shift + offer
    for lane in range(BLOCK):
        if chosen[lane] >= single_count:
            _take_pooled(problem, proposal, block, step, last_row, chosen[lane] - single_count, lane)
        elif chosen[lane] != _NO_CAUSE:
            _take_single(problem, proposal, block, step, last_row, chosen[lane], lane)
        block.chance_so_far[lane] *= block.chance[lane]


@inner_loop
def _take_single(
    problem: Problem, proposal: Proposal, block: SampleBlock, step: int, last_row: int, offer: int, lane: int
) -> None:
    steps = proposal.steps
    score = steps.single.chance[offer]
    variable = steps.single.variable[offer]
    for link in range(np.uint64(steps.later_link[offer]), np.uint64(steps.plain.link_start[variable + 1])):
        score *= block.odds[np.uint64(steps.plain.link_finding[link]), lane] * steps.plain.link_strength[link] + 1
    block.chance[lane] = score / block.running_scores[last_row, lane]
    block.taken_strength[steps.finding[step], lane] = steps.single.strength[offer]
    _add_cause(problem, proposal, block, variable, lane)


@inner_loop
def _take_pooled(
    problem: Problem, proposal: Proposal, block: SampleBlock, step: int, last_row: int, offer: int, lane: int
) -> None:
    steps = proposal.steps
    variable = steps.pooled.variable[offer]
    strength = steps.pooled.strength[offer]
    block.chance[lane] = steps.pooled.chance[offer] / block.running_scores[last_row, lane]
    if _has(block, variable, lane):  # no path takes a cause twice
        block.log_weights[lane] = -np.inf
        return
    block.taken_strength[steps.finding[step], lane] = strength
    _add_cause(problem, proposal, block, variable, lane)


@inner_loop
def _add_by_chance(problem: Problem, proposal: Proposal, block: SampleBlock, variable: int) -> None:
    """Lay the lanes' chances end to end, and take the lanes under marks one apart: as even a draw as there can be."""
    chance = proposal.steps.plain.chance[variable]
    taken_count = block.active_count[variable]
    mark = next_uniform(block.random)
    while mark < BLOCK * chance:
        lane = min(int(mark / chance), BLOCK - 1)
        if not (taken_count and _has(block, variable, lane)):
            block.log_weights[lane] -= np.log(chance)
            _add_cause(problem, proposal, block, variable, lane)
        mark += 1


@inner_loop
def _add_imposed(problem: Problem, proposal: Proposal, block: SampleBlock, variable: int) -> None:
    linked = proposal.plain_state[variable]
    if _count_imposed(block, variable, linked) == block.active_count[variable]:
        return
    for lane in range(BLOCK):
        if block.imposed[variable, lane] == linked and not _has(block, variable, lane):
            block.log_weights[lane] -= np.log(proposal.steps.plain.chance[variable])
            _add_cause(problem, proposal, block, variable, lane)


@inner_loop
def _count_imposed(block: SampleBlock, variable: int, state: int) -> int:
    count = np.int32(0)
    for lane in range(BLOCK):
        count = np.int32(count + (block.imposed[np.uint64(variable), lane] == np.int32(state)))
    return int(count)


@inner_loop
def _has(block: SampleBlock, variable: int, lane: int) -> bool:
    for place in range(block.active_count[variable]):  # noqa: SIM110
        if block.active_lanes[variable, place] == lane:
            return True
    return False


@inner_loop
def _add_cause(problem: Problem, proposal: Proposal, block: SampleBlock, variable: int, lane: int) -> None:
    """Make a cause present in a lane, which until now counted as having turned it down."""
    steps = proposal.steps
    block.active_lanes[variable, block.active_count[variable]] = lane
    block.active_count[variable] += 1
    linked = proposal.plain_state[variable]
    slot = problem.slot_start[variable] + linked
    block.log_weights[lane] += steps.plain.log_taken[variable]
    for link in range(np.uint64(problem.link_start[slot]), np.uint64(problem.link_start[slot + 1])):
        finding = np.uint64(problem.link_finding[link])
        strength = problem.link_strength[link]
        block.triggered[finding, lane] += block.kept[finding, lane] * strength
        block.kept[finding, lane] *= max(1 - strength, LEAST_KEEP)
        if steps.step_of[finding] != CLOSED:
            block.added_strength[finding, lane] += strength
            block.odds[finding, lane] = _odds_against(block, finding, lane, steps.by_later[finding])


@inner_loop
def share_of_paths(block: SampleBlock, finding: int, shares: FloatArray) -> None:
    """Fill in each lane's chance of an open finding, times the share of it that belongs to the lane's path."""
    for lane in range(BLOCK):
        before = block.before[finding, lane]
        taken = block.taken_strength[finding, lane]
        by_taken = (block.triggered[finding, lane] - before) * taken / block.added_strength[finding, lane]
        shares[lane] = by_taken if taken > 0 else before
