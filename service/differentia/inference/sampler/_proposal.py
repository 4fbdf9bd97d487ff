"""The proposal: each variable's chances given the earlier draws, with the later ones averaged out.

This is importance sampling guided by belief propagation, as in EPIS-BN (Yuan and Druzdzel, 2003).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from differentia.inference._jit import kernel, subroutine
from differentia.inference._problem import FLOOR, Problem
from differentia.inference.splitting import Beliefs, Graph
from differentia_store.network import FloatArray, IntArray

TERMS_PER_CHUNK = 8  # a product of this many look-ahead terms cannot underflow
_SUREST_LATER_CAUSE = 0.9  # so that an earlier cause is never taken to be useless
_LEAST_SLOPE = 1e-4  # a certain link has none, and the plain form divides by it
_MESSAGE_POWER, _LEAST_MESSAGE = 0.55, 0.03  # as if loops counted evidence twice, and could be wrong altogether
_DISSENT = 0.3  # in the logs of two views' outlooks
_HEDGED_DRAWS, _HEDGE = 24, 0.005  # the likeliest causes are each tried about once in two blocks, whatever their odds
PATIENCE = 0.3  # which costs even weights at most this share of their samples


class Proposal(NamedTuple):
    """A state's score is its weight, times base + slope * P(triggered so far) for each finding, times tables."""

    order: IntArray  # (variables,)
    only_state: IntArray  # (variables,) -1 unless just one is possible
    patience: float  # the share of the patient proposal in the mixture
    hedge: FloatArray  # (variables,) the least chance of a cause
    background: FloatArray  # (variables,) its chance when there is nothing for it to explain
    priors: FloatArray  # (slots,)
    shares: FloatArray  # (slots,) a root of the weight, one of which goes into each chunk of terms
    base: FloatArray  # like Graph.strengths
    slope: FloatArray
    plain_state: IntArray  # (variables,) the linked state of a plain variable, and -1 for any other
    plain_odds: FloatArray  # (variables,) the scores' ratio, with each finding's term divided by its slope
    plain_offsets: FloatArray  # (edges, 2) base / slope, for the unlinked state and the linked one
    drawn_order: IntArray  # like Factors.scope, with each factor's members in the order of drawing
    outlook_start: IntArray  # (members,)
    outlooks: FloatArray  # a row for each view: for each member, its factor over the members drawn up to it
    dissents: NDArray[np.bool_]  # (variables, views) where a view differs enough from the first to be worth asking
    trust: FloatArray  # (views,) their shares of the mixture


def make_proposal(problem: Problem, graph: Graph, log_weights: FloatArray, beliefs: Beliefs) -> Proposal:
    only_state, keys = _drawing_keys(problem, graph, beliefs)
    order = np.argsort(keys, kind="stable")
    *tables, outlooks = _factor_outlooks(problem, graph, humbled(problem, graph, beliefs.messages), order)
    ahead = _look_ahead(problem, graph, log_weights, beliefs, order, only_state)
    one_view = np.zeros((len(order), 1), bool)
    return Proposal._make((order, only_state, PATIENCE, *ahead, *tables, outlooks[None], one_view, np.ones(1)))


@kernel()
def _drawing_keys(problem: Problem, graph: Graph, beliefs: Beliefs) -> tuple[IntArray, FloatArray]:
    """Fixed variables go first, then those without findings, parents first, then causes by falling belief."""
    only_state, keys = np.empty(len(problem.variables), np.int64), np.empty(len(problem.variables))
    for variable in range(len(keys)):
        possible, active = 0, 0.0
        for slot in range(problem.slot_start[variable], problem.slot_start[variable + 1]):
            if beliefs.priors[slot] > 0:
                possible, only_state[variable] = possible + 1, slot - problem.slot_start[variable]
            active += beliefs.beliefs[slot] * (problem.link_start[slot] < problem.link_start[slot + 1])
        if possible == 1:
            keys[variable] = -np.inf
        else:
            only_state[variable] = -1
            has_findings = graph.edge_start[variable] < graph.edge_start[variable + 1]
            keys[variable] = -active if has_findings else problem.depth[variable] - 1e9
    return only_state, keys


@kernel()
def _look_ahead(
    problem: Problem, graph: Graph, log_weights: FloatArray, beliefs: Beliefs, order: IntArray, only_state: IntArray
) -> tuple[np.ndarray, ...]:
    """Return the proposal's fields from `hedge` to `plain_offsets`."""
    base, slope = np.empty(len(graph.strengths)), np.empty(len(graph.strengths))
    shares, later = np.zeros(len(log_weights)), np.zeros(len(problem.leaks))
    for position in range(len(order) - 1, -1, -1):
        variable = order[position]
        first, size = (problem.slot_start[variable], problem.slot_start[variable + 1] - problem.slot_start[variable])
        cell = graph.strength_start[variable]
        for edge in range(graph.edge_start[variable], graph.edge_start[variable + 1]):
            finding, strongest = graph.edge_finding[edge], 0.0
            for _ in range(size):
                base[cell] = later[finding] + (1 - later[finding]) * graph.strengths[cell] + FLOOR
                slope[cell] = (1 - later[finding]) * (1 - graph.strengths[cell])
                strongest = max(strongest, graph.strengths[cell])
                cell += 1
            later[finding] += (1 - later[finding]) * min(beliefs.triggers[edge], _SUREST_LATER_CAUSE * strongest)
        terms = graph.edge_start[variable + 1] - graph.edge_start[variable]
        terms += graph.member_start[variable + 1] - graph.member_start[variable]
        chunks, peak = max((terms + TERMS_PER_CHUNK - 1) // TERMS_PER_CHUNK, 1), -np.inf
        for slot in range(first, first + size):
            peak = max(peak, log_weights[slot])
        for slot in range(first, first + size):
            if beliefs.priors[slot] > 0:
                share = beliefs.priors[slot] if chunks == 1 else math.exp((log_weights[slot] - peak) / chunks)
                shares[slot] = max(share, 1e-60)

    hedge, background, hedged = np.zeros(len(order)), np.zeros(len(order)), 0
    for variable in order:
        for slot in range(problem.slot_start[variable], problem.slot_start[variable + 1]):
            if problem.link_start[slot] < problem.link_start[slot + 1]:
                background[variable] += 0.99 * min(beliefs.priors[slot], beliefs.beliefs[slot])
        if only_state[variable] < 0 and background[variable] > 0 and hedged < _HEDGED_DRAWS:
            hedge[variable], hedged = _HEDGE, hedged + 1
    states, odds, offsets = _plain_form(problem, graph, beliefs.priors, base, slope)
    return hedge, background, beliefs.priors, shares, base, slope, states, odds, offsets


def with_view(problem: Problem, graph: Graph, proposal: Proposal, messages: FloatArray) -> Proposal:
    """Add a view. The caller sets the trust."""
    outlooks = _factor_outlooks(problem, graph, messages, proposal.order)[2]
    members = np.argsort(proposal.outlook_start)
    gaps = np.maximum.reduceat(np.abs(np.log(outlooks / proposal.outlooks[0])), proposal.outlook_start[members])
    dissents = np.zeros(len(proposal.order), bool)
    dissents[problem.factors.scope[members[gaps > _DISSENT]]] = True

    return proposal._replace(
        outlooks=np.vstack([proposal.outlooks, outlooks]), dissents=np.column_stack([proposal.dissents, dissents])
    )


@subroutine
def _plain_form(
    problem: Problem, graph: Graph, priors: FloatArray, base: FloatArray, slope: FloatArray
) -> tuple[IntArray, FloatArray, FloatArray]:
    """Find the variables that `draw_plain` can draw without leaving the range of a double."""
    count = len(problem.variables)
    states, odds, offsets = np.full(count, -1, np.int64), np.empty(count), np.empty((len(graph.edge_finding), 2))
    for variable in range(count):
        first, linked = problem.slot_start[variable], graph.plain_state[variable]
        if linked < 0:
            continue
        odds[variable] = priors[first + linked] / priors[first + 1 - linked]
        cell, least, most = graph.strength_start[variable], 1.0, 1.0
        for edge in range(graph.edge_start[variable], graph.edge_start[variable + 1]):
            absent_slope = max(slope[cell + 1 - linked], _LEAST_SLOPE)
            present_slope = max(slope[cell + linked], _LEAST_SLOPE)
            offsets[edge, 0], offsets[edge, 1] = (
                base[cell + 1 - linked] / absent_slope,
                base[cell + linked] / present_slope,
            )
            odds[variable] *= present_slope / absent_slope
            least *= min(offsets[edge, 0] + problem.leaks[graph.edge_finding[edge]], 1)
            most *= offsets[edge, 1] + max(problem.leaks[graph.edge_finding[edge]], 1)
            cell += 2
        if least > 1e-150 and most < 1e150 and 1e-150 < odds[variable] < 1e150:
            states[variable] = linked
    return states, odds, offsets


@kernel()
def humbled(problem: Problem, graph: Graph, messages: FloatArray) -> FloatArray:
    """Flatten the messages, since loops of tables count evidence twice. What they rule out stays out."""
    flatter = messages.copy()
    for member, variable in enumerate(problem.factors.scope):
        if graph.edge_start[variable] == graph.edge_start[variable + 1]:
            for cell in range(graph.message_start[member], graph.message_start[member + 1]):
                flatter[cell] = messages[cell] ** _MESSAGE_POWER + _LEAST_MESSAGE * (messages[cell] > 1e-20)
    return flatter


@kernel()
def _factor_outlooks(
    problem: Problem, graph: Graph, messages: FloatArray, order: IntArray
) -> tuple[IntArray, IntArray, FloatArray]:
    factors, starts = problem.factors, graph.message_start
    drawn_order, outlook_start = (np.empty(len(factors.scope), np.int64), np.empty(len(factors.scope), np.int64))
    cursor, lengths = factors.scope_start.copy(), np.ones(len(factors.scope_start), np.int64)
    total = 0
    for variable in order:
        for member in graph.members[graph.member_start[variable] : graph.member_start[variable + 1]]:
            factor = graph.member_factor[member]
            drawn_order[cursor[factor]], outlook_start[member] = member, total
            cursor[factor] += 1
            lengths[factor] *= starts[member + 1] - starts[member]
            total += lengths[factor]

    outlooks, sources = np.empty(total), np.empty(len(graph.cells), np.int64)
    for factor in range(len(factors.scope_start) - 1):
        first, last = factors.scope_start[factor], factors.scope_start[factor + 1] - 1
        sources[0], length = factors.cell_start[factor], 1
        for place in range(last, first - 1, -1):
            member = drawn_order[place]
            for cell in range(length, length * (starts[member + 1] - starts[member])):
                sources[cell] = sources[cell - length] + graph.member_stride[member]
            length *= starts[member + 1] - starts[member]
        for cell in range(length):
            outlooks[outlook_start[drawn_order[last]] + cell] = graph.cells[sources[cell]]
        for place in range(last, first - 1, -1):
            member = drawn_order[place]
            size = starts[member + 1] - starts[member]
            length //= size
            for row in range(length):
                at, mass, peak = outlook_start[member] + row * size, 0.0, 1e-300
                for state in range(size):
                    mass += outlooks[at + state] * (messages[starts[member] + state] + FLOOR)
                    peak = max(peak, outlooks[at + state])
                for state in range(size):
                    outlooks[at + state] = outlooks[at + state] / peak + FLOOR
                if place > first:
                    outlooks[outlook_start[drawn_order[place - 1]] + row] = mass
    return drawn_order, outlook_start, outlooks
