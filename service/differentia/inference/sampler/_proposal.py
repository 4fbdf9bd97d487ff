"""The proposal: the chances by which a stratum's samples are drawn.

Plain variables go last, by the steps of `_steps.py`. The others go one by one, each with its chances given the earlier
draws and with the later ones averaged out. That is importance sampling guided by belief propagation, as in EPIS-BN
(Yuan and Druzdzel, 2003).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from differentia.inference._jit import inner_loop, kernel
from differentia.inference._problem import FLOOR, Problem
from differentia.inference.sampler._causes import PricedCauses, price_causes
from differentia.inference.sampler._steps import DrawingSteps, lay_out_steps
from differentia.inference.splitting import Leaf, LoopyBeliefs, VariableGraph
from differentia_store.network import FloatArray, IntArray

TERMS_PER_CHUNK = 8  # a product of this many look-ahead terms cannot underflow
PATIENCE = 0.3  # which costs even weights at most this share of their samples
_SUREST_LATER_CAUSE = 0.9  # so that an earlier cause is never taken to be useless
_MESSAGE_POWER, _LEAST_MESSAGE = 0.55, 0.03  # as if loops counted evidence twice, and could be wrong altogether
_DISSENT = 0.3  # in the logs of two views' outlooks
_HEDGED_DRAWS, _HEDGE = 24, 0.005  # the likeliest causes are each tried about once in two blocks, whatever their odds
_PLAIN_RANGE = 1e100  # a variable whose prior odds are beyond it is not drawn as a plain one
_NO_TABLES = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)


class LookAhead(NamedTuple):
    """A state's score is its weight, times base + slope * P(triggered so far) for each finding, times tables."""

    hedge: FloatArray  # (variables,) the least chance of a cause
    background: FloatArray  # (variables,) its chance when there is nothing for it to explain
    shares: FloatArray  # (slots,) a root of the weight, one of which goes into each chunk of terms
    base: FloatArray  # like VariableGraph.strengths
    slope: FloatArray


class Proposal(NamedTuple):
    order: IntArray  # the variables that are not plain
    only_state: IntArray  # (variables,) -1 unless just one is possible
    plain_state: IntArray  # (variables,) the linked state of a plain variable, and -1 for any other
    patience: float  # the share of the patient proposal in the mixture
    priors: FloatArray  # (slots,)
    causes: PricedCauses
    steps: DrawingSteps
    ahead: LookAhead
    drawn_order: IntArray  # like Factors.scope, with each factor's members in the order of drawing
    outlook_start: IntArray  # (members,)
    outlooks: FloatArray  # a row for each view: for each member, its factor over the members drawn up to it
    dissents: NDArray[np.bool_]  # (variables, views) where a view differs enough from the first to be worth asking
    trust: FloatArray  # (views,) their shares of the mixture


_NOTHING_AHEAD = LookAhead(*np.empty((5, 0)))


def make_proposal(problem: Problem, graph: VariableGraph, leaf: Leaf) -> Proposal:
    """Return the proposal for one stratum. Belief propagation runs only if some variable is not plain."""
    causes = price_causes(problem, graph, leaf)
    only_state, plain_state, order, steps = _sort_variables(problem, graph, leaf.priors, causes)
    ahead = _NOTHING_AHEAD
    if (only_state[order] < 0).any():
        order = order[np.argsort(_drawing_keys(problem, graph, leaf.found, only_state)[order], kind="stable")]
        ahead = _look_ahead(problem, graph, leaf.log_weights, leaf.found, order, plain_state, only_state)
    drawn_order, outlook_start, outlooks = _NO_TABLES
    if len(problem.factors.scope):
        messages = humbled(problem, graph, leaf.found.messages)
        drawn_order, outlook_start, outlooks = _factor_outlooks(problem, graph, messages, order)
    return Proposal(
        order=order,
        only_state=only_state,
        plain_state=plain_state,
        patience=PATIENCE,
        priors=leaf.priors,
        causes=causes,
        steps=steps,
        ahead=ahead,
        drawn_order=drawn_order,
        outlook_start=outlook_start,
        outlooks=outlooks[None],
        dissents=np.zeros((len(only_state), 1), bool),
        trust=np.ones(1),
    )


@kernel()
def _sort_variables(
    problem: Problem, graph: VariableGraph, priors: FloatArray, causes: PricedCauses
) -> tuple[IntArray, IntArray, IntArray, DrawingSteps]:
    """Return `Proposal.only_state`, `plain_state`, the variables that are not plain, and the steps."""
    only_state = np.full(len(problem.variables), -1, np.int64)
    plain_state = np.full(len(problem.variables), -1, np.int64)
    others = np.empty(len(problem.variables), np.int64)
    other_count = 0
    for variable in range(len(problem.variables)):
        first = problem.slot_start[variable]
        if graph.plain_state[variable] >= 0 and min(priors[first], priors[first + 1]) > 1 / _PLAIN_RANGE:
            plain_state[variable] = graph.plain_state[variable]
            continue
        others[other_count] = variable
        other_count += 1
        possible_count = 0
        for slot in range(first, problem.slot_start[variable + 1]):
            if priors[slot] > 0:
                possible_count += 1
                only_state[variable] = slot - first if possible_count == 1 else -1
    steps = lay_out_steps(problem, graph, causes, plain_state, priors)
    return only_state, plain_state, others[:other_count], steps


def _drawing_keys(problem: Problem, graph: VariableGraph, beliefs: LoopyBeliefs, only_state: IntArray) -> FloatArray:
    """Fixed variables go first, then those without findings, parents first, then causes by falling belief."""
    is_linked = np.diff(problem.link_start) > 0
    active = np.add.reduceat(beliefs.beliefs * is_linked, problem.slot_start[:-1])
    has_findings = np.diff(graph.edge_start) > 0
    return np.where(only_state >= 0, -np.inf, np.where(has_findings, -active, problem.depth - 1e9))


@kernel()
def _look_ahead(
    problem: Problem,
    graph: VariableGraph,
    log_weights: FloatArray,
    beliefs: LoopyBeliefs,
    order: IntArray,
    plain_state: IntArray,
    only_state: IntArray,
) -> LookAhead:
    """Work back from the last variable drawn, so that each one's scores allow for the causes that come after it."""
    count = len(problem.variables)
    cells = len(graph.strengths)
    ahead = LookAhead(np.zeros(count), np.zeros(count), np.zeros(len(log_weights)), np.empty(cells), np.empty(cells))
    later = np.zeros(len(problem.leaks))
    for variable, linked in enumerate(plain_state):
        if linked >= 0:
            _add_terms(problem, graph, beliefs, variable, later, ahead)
    for position in range(len(order) - 1, -1, -1):
        _add_terms(problem, graph, beliefs, order[position], later, ahead)
        _add_shares(problem, graph, log_weights, beliefs, order[position], ahead)

    hedged = 0
    for variable in order:
        for slot in range(problem.slot_start[variable], problem.slot_start[variable + 1]):
            if problem.link_start[slot] < problem.link_start[slot + 1]:
                ahead.background[variable] += 0.99 * min(beliefs.priors[slot], beliefs.beliefs[slot])
        if only_state[variable] < 0 and ahead.background[variable] > 0 and hedged < _HEDGED_DRAWS:
            ahead.hedge[variable] = _HEDGE
            hedged += 1
    return ahead


@inner_loop
def _add_terms(
    problem: Problem, graph: VariableGraph, beliefs: LoopyBeliefs, variable: int, later: FloatArray, ahead: LookAhead
) -> None:
    """Fill in a variable's terms. `later` has each finding's chance by the variables after it, which it then joins."""
    size = problem.slot_start[variable + 1] - problem.slot_start[variable]
    cell = graph.strength_start[variable]
    for edge in range(graph.edge_start[variable], graph.edge_start[variable + 1]):
        finding = graph.edge_finding[edge]
        strongest = 0.0
        for _ in range(size):
            ahead.base[cell] = later[finding] + (1 - later[finding]) * graph.strengths[cell] + FLOOR
            ahead.slope[cell] = (1 - later[finding]) * (1 - graph.strengths[cell])
            strongest = max(strongest, graph.strengths[cell])
            cell += 1
        later[finding] += (1 - later[finding]) * min(beliefs.triggers[edge], _SUREST_LATER_CAUSE * strongest)


@inner_loop
def _add_shares(
    problem: Problem,
    graph: VariableGraph,
    log_weights: FloatArray,
    beliefs: LoopyBeliefs,
    variable: int,
    ahead: LookAhead,
) -> None:
    slots = range(problem.slot_start[variable], problem.slot_start[variable + 1])
    terms = graph.edge_start[variable + 1] - graph.edge_start[variable]
    terms += graph.member_start[variable + 1] - graph.member_start[variable]
    chunks = max((terms + TERMS_PER_CHUNK - 1) // TERMS_PER_CHUNK, 1)
    peak = -np.inf
    for slot in slots:
        peak = max(peak, log_weights[slot])
    for slot in slots:
        if beliefs.priors[slot] > 0:
            share = beliefs.priors[slot] if chunks == 1 else math.exp((log_weights[slot] - peak) / chunks)
            ahead.shares[slot] = max(share, 1e-60)


def with_view(problem: Problem, graph: VariableGraph, proposal: Proposal, messages: FloatArray) -> Proposal:
    """Add a view. The caller sets the trust."""
    outlooks = _factor_outlooks(problem, graph, messages, proposal.order)[2]
    members = np.argsort(proposal.outlook_start)
    gaps = np.maximum.reduceat(np.abs(np.log(outlooks / proposal.outlooks[0])), proposal.outlook_start[members])
    dissents = np.zeros(len(proposal.only_state), bool)
    dissents[problem.factors.scope[members[gaps > _DISSENT]]] = True

    return proposal._replace(
        outlooks=np.vstack([proposal.outlooks, outlooks]), dissents=np.column_stack([proposal.dissents, dissents])
    )


@kernel()
def humbled(problem: Problem, graph: VariableGraph, messages: FloatArray) -> FloatArray:
    """Flatten the messages, since loops of tables count evidence twice. What they rule out stays out."""
    flatter = messages.copy()
    for member, variable in enumerate(problem.factors.scope):
        if graph.edge_start[variable] == graph.edge_start[variable + 1]:
            for cell in range(graph.message_start[member], graph.message_start[member + 1]):
                floor = _LEAST_MESSAGE if messages[cell] > 1e-20 else 0.0  # an impossible state stays so
                flatter[cell] = messages[cell] ** _MESSAGE_POWER + floor
    return flatter


@kernel()
def _factor_outlooks(
    problem: Problem, graph: VariableGraph, messages: FloatArray, order: IntArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return each table's members in the order of drawing, where each one's outlook starts, and the outlooks.

    An outlook is the table summed over the members that are drawn later, weighted by their messages.
    """
    factors = problem.factors
    starts = graph.message_start
    drawn_order = np.empty(len(factors.scope), np.int64)
    outlook_start = np.empty(len(factors.scope), np.int64)
    cursor = factors.scope_start.copy()
    lengths = np.ones(len(factors.scope_start), np.int64)
    total = 0
    for variable in order:
        for member in graph.members[graph.member_start[variable] : graph.member_start[variable + 1]]:
            factor = graph.member_factor[member]
            drawn_order[cursor[factor]] = member
            outlook_start[member] = total
            cursor[factor] += 1
            lengths[factor] *= starts[member + 1] - starts[member]
            total += lengths[factor]

    outlooks = np.empty(total)
    sources = np.empty(len(graph.cells), np.int64)
    for factor in range(len(factors.scope_start) - 1):
        first = factors.scope_start[factor]
        last = factors.scope_start[factor + 1] - 1
        sources[0] = factors.cell_start[factor]
        length = 1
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
                offset = outlook_start[member] + row * size
                mass = 0.0
                peak = 1e-300
                for state in range(size):
                    mass += outlooks[offset + state] * (messages[starts[member] + state] + FLOOR)
                    peak = max(peak, outlooks[offset + state])
                for state in range(size):
                    outlooks[offset + state] = outlooks[offset + state] / peak + FLOOR
                if place > first:
                    outlooks[outlook_start[drawn_order[place - 1]] + row] = mass
    return drawn_order, outlook_start, outlooks
