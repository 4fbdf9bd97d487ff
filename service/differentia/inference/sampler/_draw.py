"""Drawing and weighing blocks of samples. Every loop over `lane` runs across a block, and is vectorised."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from differentia.inference._jit import inner_loop, kernel
from differentia.inference._problem import FloatArray, IntArray, Problem
from differentia.inference.sampler._graph import Graph
from differentia.inference.sampler._proposal import TERMS_PER_CHUNK, Proposal

BLOCK = 128
# Places in Tally.scalars. Sums of weights are relative to exp(LOG_SCALE), the heaviest weight so far.
LOG_SCALE, BLOCKS, WEIGHT, WEIGHT_SQUARED, BLOCK_WEIGHT_SQUARED = range(5)
# Rows of Tally.sums. A is a block's weighted sum for a slot, and W the block's weight.
SUM_A, SUM_AA, SUM_AW = range(3)

_LEAST_SHARE = 1e-60
_SHIFT = 1e150
_LEAST_KEEP = 2.0**-60  # as good as 0, and lets a certain link be divided out again


class Tally(NamedTuple):
    scalars: FloatArray  # (5,)
    sums: FloatArray  # (3, slots)
    heaviest: IntArray  # (variables,) the states of the heaviest sample


class Block(NamedTuple):
    """Room for one block of samples. The last axis of each array is the lane."""

    states: NDArray[np.int32]  # (variables, BLOCK)
    triggered: FloatArray  # (findings, BLOCK)
    kept: FloatArray  # (findings, BLOCK) 1 - triggered, kept apart for precision
    odds: FloatArray  # (findings, BLOCK) kept / triggered
    scores: FloatArray  # (most states, BLOCK)
    log_weights: FloatArray  # (BLOCK,)
    mass: FloatArray  # (BLOCK,)
    chance: FloatArray  # (BLOCK,) of the latest draw
    chance_so_far: FloatArray  # (BLOCK,)
    cell: NDArray[np.uint64]  # (BLOCK,)
    random: NDArray[np.uint64]  # (1,) the generator's state


def empty_block(problem: Problem, seed: np.uint64) -> Block:
    def lanes(*shape: int) -> FloatArray:
        # Vector loads that straddle cache lines are slow.
        raw = np.zeros(math.prod(shape) * BLOCK + 8)
        return raw[-raw.ctypes.data % 64 // 8 :][: len(raw) - 8].reshape(*shape, BLOCK)

    states = np.zeros((len(problem.variables), BLOCK), np.int32)
    triggered, kept, odds = lanes(3, len(problem.leaks))
    scores = lanes(int(np.diff(problem.slot_start).max(initial=1)))
    log_weights, mass, chance, chance_so_far = lanes(4)
    index, random = np.zeros(BLOCK, np.uint64), np.array([seed], np.uint64)
    return Block(states, triggered, kept, odds, scores, log_weights, mass, chance, chance_so_far, index, random)


@inner_loop
def _next_random(state: NDArray[np.uint64]) -> int:
    """SplitMix64, shortened to 63 bits. Its state is one number, so it costs nothing to pass to a kernel."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ state[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(1)))


@inner_loop
def _add_scores(block: Block, size: int) -> None:
    for lane in range(BLOCK):
        block.mass[lane] = block.scores[0, lane]
    for state in range(1, size):
        for lane in range(BLOCK):
            block.mass[lane] += block.scores[state, lane]


@inner_loop
def _score(problem: Problem, graph: Graph, proposal: Proposal, block: Block, variable: int) -> None:
    """Fill in the scores of a variable's states, given the draws before it."""
    scores, index = block.scores, block.cell
    first, size = (
        problem.slot_start[variable],
        problem.slot_start[variable + 1] - problem.slot_start[variable],
    )
    edges = graph.edge_start[variable + 1] - graph.edge_start[variable]
    for state in range(size):
        share = proposal.shares[first + state]
        for lane in range(BLOCK):
            scores[state, lane] = share
    for term in range(edges + graph.member_start[variable + 1] - graph.member_start[variable]):
        if term and term % TERMS_PER_CHUNK == 0:
            _add_scores(block, size)
            for state in range(size):
                share = proposal.shares[first + state]
                least = _LEAST_SHARE * (share > 0)
                for lane in range(BLOCK):
                    scores[state, lane] = max(scores[state, lane] / block.mass[lane] * share, least)
        if term < edges:
            triggered = block.triggered[graph.edge_finding[graph.edge_start[variable] + term]]
            for state in range(size):
                cell = graph.strength_start[variable] + term * size + state
                base, slope = proposal.base[cell], proposal.slope[cell]
                for lane in range(BLOCK):
                    scores[state, lane] *= base + slope * triggered[lane]
            continue
        member = graph.members[graph.member_start[variable] + term - edges]
        place = problem.factors.scope_start[graph.member_factor[member]]
        for lane in range(BLOCK):
            index[lane] = 0
        while proposal.drawn_order[place] != member:
            earlier = proposal.drawn_order[place]
            drawn = block.states[problem.factors.scope[earlier]]
            earlier_size = graph.message_start[earlier + 1] - graph.message_start[earlier]
            for lane in range(BLOCK):
                index[lane] = np.int64(index[lane]) * earlier_size + drawn[lane]
            place += 1
        for state in range(size):
            outlook = proposal.outlooks[proposal.outlook_start[member] + state :]
            for lane in range(BLOCK):
                scores[state, lane] *= outlook[index[lane] * np.uint64(size)]


@inner_loop
def _choose(proposal: Proposal, block: Block, variable: int, first: int, size: int, given: bool) -> None:
    """Draw the variable in every lane, unless its states are given, and record the chance of each draw.

    The lanes' uniform numbers are a shifted lattice: each is uniform, and together they are evenly spread.
    """
    scores, states, chance, mass = block.scores, block.states[variable], block.chance, block.mass
    bits = _next_random(block.random)
    stride, shift, jitter = (
        np.int32(bits & BLOCK - 1 | 1),
        np.int32(bits >> 8 & BLOCK - 1),
        (bits >> 16) * 2.0**-47,
    )
    hedge = proposal.hedge[variable]
    if size == 2 and not given:
        for lane in range(BLOCK):
            second = hedge + (1 - 2 * hedge) * scores[1, lane] / (scores[0, lane] + scores[1, lane])
            uniform = (np.int32(np.int32(lane) * stride + shift & BLOCK - 1) + jitter) * (1 / BLOCK)
            states[lane] = uniform < second
            chance[lane] = second if uniform < second else 1 - second
        return
    possible = 0
    for slot in range(first, first + size):
        possible += proposal.shares[slot] > 0
    _add_scores(block, size)
    for state in range(size):
        least = hedge * (proposal.shares[first + state] > 0)
        for lane in range(BLOCK):
            scores[state, lane] = least + (1 - possible * hedge) * scores[state, lane] / mass[lane]
    if not given:
        for lane in range(BLOCK):
            mass[lane] = ((lane * stride + shift & BLOCK - 1) + jitter) * (1 / BLOCK)
        for state in range(size):
            for lane in range(BLOCK):
                states[lane] = state if mass[lane] >= 0 and scores[state, lane] > 0 else states[lane]
                mass[lane] -= scores[state, lane]
    for lane in range(BLOCK):
        chance[lane] = max(scores[states[lane], lane], _LEAST_SHARE)


@inner_loop
def _count(states: NDArray[np.int32], state: int) -> int:
    count = np.int32(0)
    for lane in range(BLOCK):
        count = np.int32(count + (states[lane] == np.int32(state)))
    return int(count)


@inner_loop
def _take_effect(problem: Problem, block: Block, variable: int) -> None:
    """Add the drawn states' weights to the samples, and let them trigger their findings."""
    states, first = block.states[variable], problem.slot_start[variable]
    for state in range(problem.slot_start[variable + 1] - first):
        if not _count(states, state):
            continue
        log_weight = problem.log_weights[first + state]
        for lane in range(BLOCK):
            block.log_weights[lane] += log_weight if states[lane] == state else 0.0
        for link in range(problem.link_start[first + state], problem.link_start[first + state + 1]):
            triggered, kept = (
                block.triggered[problem.link_finding[link]],
                block.kept[problem.link_finding[link]],
            )
            strength = problem.link_strength[link]
            for lane in range(BLOCK):
                active = strength if states[lane] == state else 0.0
                triggered[lane] += kept[lane] * active
                kept[lane] *= max(1 - active, _LEAST_KEEP)


@inner_loop
def _find_cells(problem: Problem, graph: Graph, block: Block, factor: int, skipped: int) -> None:
    """Set each lane's index to its cell of the factor, with the member `skipped` in its first state."""
    for lane in range(BLOCK):
        block.cell[lane] = problem.factors.cell_start[factor]
    for member in range(problem.factors.scope_start[factor], problem.factors.scope_start[factor + 1]):
        states, stride = (
            block.states[problem.factors.scope[member]],
            graph.member_stride[member] * (member != skipped),
        )
        for lane in range(BLOCK):
            block.cell[lane] += np.uint64(stride * states[lane])


@inner_loop
def _accumulate(product: FloatArray, terms: FloatArray, logs: FloatArray, sign: float) -> None:
    """Multiply a running product, moving powers of ten into `logs` before it can underflow."""
    log_shift = sign * math.log(_SHIFT)
    for lane in range(BLOCK):
        value = product[lane] * terms[lane]
        product[lane] = value * _SHIFT if value < 1 / _SHIFT else value
        logs[lane] -= log_shift if value < 1 / _SHIFT else 0.0


@kernel
def _weigh(problem: Problem, graph: Graph, proposal: Proposal, block: Block, chances: FloatArray) -> None:
    """Draw a block and find its log weights. With room in `chances`, take the block's states as given."""
    given = len(chances) > 0
    for finding, leak in enumerate(problem.leaks):
        for lane in range(BLOCK):
            block.triggered[finding, lane], block.kept[finding, lane] = leak, 1 - leak
    for lane in range(BLOCK):
        block.log_weights[lane], block.chance_so_far[lane] = problem.log_constant, 1.0
    _draw_variables(problem, graph, proposal, block, chances, given)
    for lane in range(BLOCK):
        block.log_weights[lane] -= math.log(block.chance_so_far[lane])
        likelihood = 1.0
        for finding in range(len(problem.leaks)):
            if likelihood < 1 / _SHIFT or block.triggered[finding, lane] < 1 / _SHIFT:
                block.log_weights[lane], likelihood = block.log_weights[lane] + np.log(likelihood), 1.0
            likelihood *= block.triggered[finding, lane]
        block.log_weights[lane] += np.log(likelihood)


@inner_loop
def _draw_variables(
    problem: Problem, graph: Graph, proposal: Proposal, block: Block, chances: FloatArray, given: bool
) -> None:
    for variable in proposal.order:
        if proposal.only_state[variable] >= 0:
            for lane in range(BLOCK):
                block.states[variable, lane] = proposal.only_state[variable]
        else:
            first = problem.slot_start[variable]
            _score(problem, graph, proposal, block, variable)
            _choose(proposal, block, variable, first, problem.slot_start[variable + 1] - first, given)
            _accumulate(block.chance_so_far, block.chance, block.log_weights, -1.0)
            for lane in range(chances.shape[1] * given):
                chances[variable, lane] = block.chance[lane]
        _take_effect(problem, block, variable)
    for factor in range(len(problem.factors.scope_start) - 1):
        _find_cells(problem, graph, block, factor, -1)
        for lane in range(BLOCK):
            block.log_weights[lane] += problem.factors.log_cells[block.cell[lane]]


@inner_loop
def _rescore_active_lane(problem: Problem, graph: Graph, block: Block, variable: int, size: int, lane: int) -> None:
    """Multiply in the findings for a lane where the variable helped to trigger them, by taking its part out."""
    cell = graph.strength_start[variable]
    for edge in range(graph.edge_start[variable], graph.edge_start[variable + 1]):
        finding, own = graph.edge_finding[edge], graph.strengths[cell + block.states[variable, lane]]
        triggered = block.triggered[finding, lane]
        others = (
            (triggered - own) / (1 - own) if own < 0.5 else 1 - block.kept[finding, lane] / max(1 - own, _LEAST_KEEP)
        )
        others = max(others, problem.leaks[finding])
        for state in range(size):
            block.scores[state, lane] *= (others + (1 - others) * graph.strengths[cell + state]) / triggered
        cell += size


@inner_loop
def _condition(problem: Problem, graph: Graph, proposal: Proposal, block: Block, variable: int) -> None:
    """Set the scores to the variable's distribution given all the others, unnormalised."""
    scores, states = block.scores, block.states[variable]
    first, size = (
        problem.slot_start[variable],
        problem.slot_start[variable + 1] - problem.slot_start[variable],
    )
    if proposal.only_state[variable] >= 0 or not graph.smooth[variable]:
        for state in range(size):
            for lane in range(BLOCK):
                scores[state, lane] = states[lane] == state
        return
    active_lanes = 0
    for state in range(size):
        prior, links = proposal.priors[first + state], problem.link_start[first + state : first + state + 2]
        for lane in range(BLOCK):
            scores[state, lane] = prior
        for link in range(links[0], links[1]):
            odds, strength = block.odds[problem.link_finding[link]], problem.link_strength[link]
            for lane in range(BLOCK):
                scores[state, lane] *= 1 + odds[lane] * strength
        active_lanes += _count(states, state) if links[0] < links[1] else 0
    lane = 0
    while active_lanes:
        if problem.link_start[first + states[lane]] < problem.link_start[first + states[lane] + 1]:
            active_lanes -= 1
            if block.log_weights[lane] > -np.inf:
                for state in range(size):
                    scores[state, lane] = proposal.priors[first + state]
                _rescore_active_lane(problem, graph, block, variable, size, lane)
        lane += 1
    for member in graph.members[graph.member_start[variable] : graph.member_start[variable + 1]]:
        _find_cells(problem, graph, block, graph.member_factor[member], member)
        for state in range(size):
            cells = graph.cells[state * graph.member_stride[member] :]
            for lane in range(BLOCK):
                scores[state, lane] *= cells[block.cell[lane]]


@inner_loop
def _set_odds(block: Block) -> None:
    for finding in range(len(block.odds)):
        for lane in range(BLOCK):
            triggered = block.triggered[finding, lane]
            block.odds[finding, lane] = block.kept[finding, lane] / triggered if triggered > 0 else 0.0


@inner_loop
def _add_to_tally(problem: Problem, graph: Graph, proposal: Proposal, block: Block, tally: Tally) -> None:
    """Count each sample toward every state of a variable, by its chance given the sample's other variables."""
    scalars, sums, weights, heaviest = tally.scalars, tally.sums, block.chance, 0
    scalars[BLOCKS] += 1
    for lane in range(BLOCK):
        heaviest = lane if block.log_weights[lane] > block.log_weights[heaviest] else heaviest
    if block.log_weights[heaviest] == -np.inf:
        return
    shrink = 1.0
    if block.log_weights[heaviest] > scalars[LOG_SCALE]:
        shrink = math.exp(scalars[LOG_SCALE] - block.log_weights[heaviest])
        scalars[LOG_SCALE] = block.log_weights[heaviest]
        for variable in range(len(tally.heaviest)):
            tally.heaviest[variable] = block.states[variable, heaviest]
    block_weight = squares = 0.0
    for lane in range(BLOCK):
        weights[lane] = math.exp(block.log_weights[lane] - scalars[LOG_SCALE])
        block_weight, squares = block_weight + weights[lane], squares + weights[lane] ** 2
    scalars[WEIGHT] = scalars[WEIGHT] * shrink + block_weight
    scalars[WEIGHT_SQUARED] = scalars[WEIGHT_SQUARED] * shrink**2 + squares
    scalars[BLOCK_WEIGHT_SQUARED] = scalars[BLOCK_WEIGHT_SQUARED] * shrink**2 + block_weight**2

    _set_odds(block)
    for variable in range(len(tally.heaviest)):
        first, size = (
            problem.slot_start[variable],
            problem.slot_start[variable + 1] - problem.slot_start[variable],
        )
        _condition(problem, graph, proposal, block, variable)
        _add_scores(block, size)
        for lane in range(BLOCK):
            block.mass[lane] = weights[lane] / block.mass[lane] if block.mass[lane] > 0 else 0.0
        for state in range(size):
            share, slot = 0.0, first + state
            for lane in range(BLOCK):
                share += block.scores[state, lane] * block.mass[lane]
            sums[SUM_A, slot] = sums[SUM_A, slot] * shrink + share
            sums[SUM_AA, slot] = sums[SUM_AA, slot] * shrink**2 + share**2
            sums[SUM_AW, slot] = sums[SUM_AW, slot] * shrink**2 + share * block_weight


@kernel
def draw(problem: Problem, graph: Graph, proposal: Proposal, block: Block, tally: Tally, blocks: int) -> None:
    """Add blocks to the tally. The last one stays in `block`."""
    nothing = np.empty((0, 0))
    for _ in range(blocks):
        _weigh(problem, graph, proposal, block, nothing)
        _add_to_tally(problem, graph, proposal, block, tally)


@kernel
def audit(problem: Problem, graph: Graph, proposal: Proposal, block: Block, states: IntArray) -> tuple[float, int]:
    """Return the log weight that an assignment would get, and the variable whose draw undersold it most."""
    for variable in range(len(states)):
        for lane in range(BLOCK):
            block.states[variable, lane] = states[variable]
    chances = np.ones((len(states), 1))
    _weigh(problem, graph, proposal, block, chances)
    _set_odds(block)
    culprit, worst = -1, 0.0
    for variable in proposal.order:
        if proposal.only_state[variable] < 0:
            _condition(problem, graph, proposal, block, variable)
            _add_scores(block, problem.slot_start[variable + 1] - problem.slot_start[variable])
            undersold = block.scores[states[variable], 0] / block.mass[0] / chances[variable, 0]
            if undersold > worst:
                culprit, worst = variable, undersold
    return block.log_weights[0], culprit
