"""Drawing any variable. Every loop over `lane` runs across a block, and is vectorised."""

import numpy as np
from numpy.typing import NDArray

from differentia.inference._jit import inner_loop
from differentia.inference._problem import Problem
from differentia.inference._simd import address_of, at_most, load_wide, splat_wide, store
from differentia.inference.sampler._block import (
    BLOCK,
    BLOCK_BYTES,
    LEAST_KEEP,
    WIDE_BYTES,
    SampleBlock,
    spread_uniforms,
    triggered_by_others,
)
from differentia.inference.sampler._patience import chance_of_cause, took_cause
from differentia.inference.sampler._proposal import TERMS_PER_CHUNK, Proposal
from differentia.inference.splitting import VariableGraph
from differentia_store.network import FloatArray

_LEAST_SHARE = 1e-60  # keeps a possible state possible through a chunk of terms


@inner_loop
def add_scores(block: SampleBlock, size: int) -> None:
    """Sum each lane's scores over the states, into `block.mass`."""
    for lane in range(BLOCK):
        block.mass[lane] = block.scores[0, lane]
    for state in range(1, size):
        for lane in range(BLOCK):
            block.mass[lane] += block.scores[state, lane]


@inner_loop
def score(
    problem: Problem, graph: VariableGraph, proposal: Proposal, block: SampleBlock, variable: int, outlooks: FloatArray
) -> None:
    """Fill in the scores of a variable's states, given the draws before it."""
    scores = block.scores
    first = problem.slot_start[variable]
    size = problem.slot_start[variable + 1] - first
    edges = graph.edge_start[variable + 1] - graph.edge_start[variable]
    for state in range(size):
        share = proposal.ahead.shares[first + state]
        for lane in range(BLOCK):
            scores[state, lane] = share
    # The terms are the variable's findings, and then its tables.
    for term in range(edges + graph.member_start[variable + 1] - graph.member_start[variable]):
        if term and term % TERMS_PER_CHUNK == 0:
            _start_chunk(proposal, block, first, size)
        if term >= edges:
            member = graph.members[graph.member_start[variable] + term - edges]
            _multiply_outlook(problem, graph, proposal, block, member, size, outlooks)
            continue
        triggered = block.triggered[graph.edge_finding[graph.edge_start[variable] + term]]
        for state in range(size):
            cell = graph.strength_start[variable] + term * size + state
            base = proposal.ahead.base[cell]
            slope = proposal.ahead.slope[cell]
            for lane in range(BLOCK):
                scores[state, lane] *= base + slope * triggered[lane]


@inner_loop
def _start_chunk(proposal: Proposal, block: SampleBlock, first: int, size: int) -> None:
    """Normalise the scores, before further terms can take them out of range."""
    add_scores(block, size)
    for state in range(size):
        share = proposal.ahead.shares[first + state]
        least = _LEAST_SHARE if share > 0 else 0.0
        for lane in range(BLOCK):
            block.scores[state, lane] = max(block.scores[state, lane] / block.mass[lane] * share, least)


@inner_loop
def _multiply_outlook(
    problem: Problem,
    graph: VariableGraph,
    proposal: Proposal,
    block: SampleBlock,
    member: int,
    size: int,
    outlooks: FloatArray,
) -> None:
    """Multiply the scores by what one table expects of a member, given its members that are drawn already."""
    row = block.cell
    for lane in range(BLOCK):
        row[lane] = 0
    place = problem.factors.scope_start[graph.member_factor[member]]
    while proposal.drawn_order[place] != member:
        earlier = proposal.drawn_order[place]
        drawn = block.states[problem.factors.scope[earlier]]
        earlier_size = graph.message_start[earlier + 1] - graph.message_start[earlier]
        for lane in range(BLOCK):
            row[lane] = np.int64(row[lane]) * earlier_size + drawn[lane]
        place += 1
    for state in range(size):
        outlook = outlooks[proposal.outlook_start[member] + state :]
        for lane in range(BLOCK):
            block.scores[state, lane] *= outlook[row[lane] * np.uint64(size)]


@inner_loop
def _is_linked(problem: Problem, slot: int) -> bool:
    return bool(problem.link_start[slot] < problem.link_start[slot + 1])


@inner_loop
def _scores_to_chances(problem: Problem, proposal: Proposal, block: SampleBlock, variable: int) -> bool:
    """Normalise the scores. Return whether the variable is a cause: free to trigger findings, or none."""
    first = problem.slot_start[variable]
    size = problem.slot_start[variable + 1] - problem.slot_start[variable]
    scores = block.scores
    linked_mass = block.chance
    unlinked_mass = block.mass
    linked = 0
    unlinked = 0
    for lane in range(BLOCK):
        linked_mass[lane] = unlinked_mass[lane] = 0.0
    for state in range(size):
        if proposal.ahead.shares[first + state] > 0:
            is_linked = _is_linked(problem, first + state)
            mass = linked_mass if is_linked else unlinked_mass
            if is_linked:
                linked += 1
            else:
                unlinked += 1
            for lane in range(BLOCK):
                mass[lane] += scores[state, lane]
    is_cause = linked > 0 and unlinked > 0
    hedge = proposal.ahead.hedge[variable]
    background = proposal.ahead.background[variable]
    for offset in range(0, BLOCK_BYTES, WIDE_BYTES):
        active = load_wide(address_of(linked_mass) + offset)
        quiet = load_wide(address_of(unlinked_mass) + offset)
        chance = chance_of_cause(block, offset, active / quiet, background, hedge) if is_cause else splat_wide(linked)
        store(address_of(linked_mass) + offset, at_most(chance, 1.0) / active)
        store(address_of(unlinked_mass) + offset, (splat_wide(1.0) - chance) / quiet)
    for state in range(size):
        if proposal.ahead.shares[first + state] > 0:
            scale = linked_mass if _is_linked(problem, first + state) else unlinked_mass
            for lane in range(BLOCK):
                scores[state, lane] *= scale[lane]
    return is_cause


@inner_loop
def choose(problem: Problem, proposal: Proposal, block: SampleBlock, variable: int) -> None:
    """Draw the variable in every lane, and record the chance of each draw."""
    first = problem.slot_start[variable]
    size = problem.slot_start[variable + 1] - problem.slot_start[variable]
    scores = block.scores
    states = block.states[variable]
    left = block.mass
    is_cause = _scores_to_chances(problem, proposal, block, variable)
    spread_uniforms(block, left)
    for state in range(size):
        for lane in range(BLOCK):
            states[lane] = state if (left[lane] >= 0) & (scores[state, lane] > 0) else states[lane]
            left[lane] -= scores[state, lane]
    if len(block.imposed):
        for lane in range(BLOCK):
            if block.imposed[variable, lane] >= 0:
                states[lane] = block.imposed[variable, lane]
    for lane in range(BLOCK):
        block.chance[lane] = max(scores[states[lane], lane], _LEAST_SHARE)
        if is_cause and _is_linked(problem, first + states[lane]):
            took_cause(block, lane, proposal.patience)


@inner_loop
def _count(states: NDArray[np.int32], state: int) -> int:
    count = np.int32(0)
    for lane in range(BLOCK):
        count = np.int32(count + (states[lane] == np.int32(state)))
    return int(count)


@inner_loop
def take_effect(problem: Problem, block: SampleBlock, variable: int) -> None:
    """Add the drawn states' weights to the samples, and let them trigger their findings."""
    states = block.states[variable]
    first = problem.slot_start[variable]
    for state in range(problem.slot_start[variable + 1] - first):
        if not _count(states, state):
            continue
        log_weight = problem.log_weights[first + state]
        for lane in range(BLOCK):
            block.log_weights[lane] += log_weight if states[lane] == state else 0.0
        for link in range(problem.link_start[first + state], problem.link_start[first + state + 1]):
            triggered = block.triggered[problem.link_finding[link]]
            kept = block.kept[problem.link_finding[link]]
            strength = problem.link_strength[link]
            for lane in range(BLOCK):
                active = strength if states[lane] == state else 0.0
                triggered[lane] += kept[lane] * active
                kept[lane] *= max(1 - active, LEAST_KEEP)


@inner_loop
def find_cells(problem: Problem, graph: VariableGraph, block: SampleBlock, factor: int, skipped: int) -> None:
    """Set each lane's index to its cell of the factor, with the member `skipped` in its first state."""
    for lane in range(BLOCK):
        block.cell[lane] = problem.factors.cell_start[factor]
    for member in range(problem.factors.scope_start[factor], problem.factors.scope_start[factor + 1]):
        states = block.states[problem.factors.scope[member]]
        stride = 0 if member == skipped else graph.member_stride[member]
        for lane in range(BLOCK):
            block.cell[lane] += np.uint64(stride * states[lane])


@inner_loop
def _rescore_active_lane(
    problem: Problem, graph: VariableGraph, block: SampleBlock, variable: int, size: int, lane: int
) -> None:
    """Multiply in the findings for a lane where the variable helped to trigger them, by taking its part out."""
    cell = graph.strength_start[variable]
    for edge in range(graph.edge_start[variable], graph.edge_start[variable + 1]):
        finding = graph.edge_finding[edge]
        strength = graph.strengths[cell + block.states[variable, lane]]
        triggered = block.triggered[finding, lane]
        others = triggered_by_others(problem, block, finding, lane, strength)
        for state in range(size):
            block.scores[state, lane] *= (others + (1 - others) * graph.strengths[cell + state]) / triggered
        cell += size


@inner_loop
def condition(problem: Problem, graph: VariableGraph, proposal: Proposal, block: SampleBlock, variable: int) -> None:
    """Set the scores to the variable's distribution given all the others, unnormalised."""
    scores = block.scores
    states = block.states[variable]
    first = problem.slot_start[variable]
    size = problem.slot_start[variable + 1] - problem.slot_start[variable]
    if proposal.only_state[variable] >= 0 or not graph.smooth[variable]:
        for state in range(size):
            for lane in range(BLOCK):
                scores[state, lane] = states[lane] == state
        return
    active_lanes = 0
    for state in range(size):
        prior = proposal.priors[first + state]
        links = problem.link_start[first + state : first + state + 2]
        for lane in range(BLOCK):
            scores[state, lane] = prior
        for link in range(links[0], links[1]):
            odds = block.odds[problem.link_finding[link]]
            strength = problem.link_strength[link]
            for lane in range(BLOCK):
                scores[state, lane] *= 1 + odds[lane] * strength
        if links[0] < links[1]:
            active_lanes += _count(states, state)
    lane = 0
    while active_lanes:
        if _is_linked(problem, first + states[lane]):
            active_lanes -= 1
            if block.log_weights[lane] > -np.inf:
                for state in range(size):
                    scores[state, lane] = proposal.priors[first + state]
                _rescore_active_lane(problem, graph, block, variable, size, lane)
        lane += 1
    _multiply_tables(problem, graph, block, variable, size)


@inner_loop
def _multiply_tables(problem: Problem, graph: VariableGraph, block: SampleBlock, variable: int, size: int) -> None:
    """Multiply the scores by each of the variable's tables, at the other members' drawn states."""
    scores = block.scores
    for member in graph.members[graph.member_start[variable] : graph.member_start[variable + 1]]:
        find_cells(problem, graph, block, graph.member_factor[member], member)
        for state in range(size):
            cells = graph.cells[state * graph.member_stride[member] :]
            for lane in range(BLOCK):
                scores[state, lane] *= cells[block.cell[lane]]
