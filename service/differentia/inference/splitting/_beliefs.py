"""Loopy belief propagation (Murphy, Weiss and Jordan, 1999), with noisy-ORs in time linear in their causes.

A variable's belief is its prior times a message from each of its findings and tables. It tells each of them its belief
without that one's own message. On a tree this is exact; with loops it is repeated until it settles, and is a guess.

A present finding's message to a cause needs only the chance that any other cause triggers it:

    message(state) = others + (1 - others) * strength(state).
"""

import math
from typing import NamedTuple

import numpy as np

from differentia.inference._jit import inner_loop, subroutine
from differentia.inference._problem import FLOOR, Problem
from differentia.inference.splitting._graph import VariableGraph
from differentia_store.network import FloatArray, IntArray

_HUGE = 1e250  # odds that a ratio of 1 / FLOOR cannot overflow
_MOST_ROUNDS = 20  # what has not settled by then is oscillating
_SETTLED = 0.01  # the evidence's estimate is off by only the square of this
_DAMPING = 0.25  # against oscillation, from the third round
_LIKELY = 0.003  # causes above this do nearly all the moving, so they settle among themselves first


class LoopyBeliefs(NamedTuple):
    priors: FloatArray  # (slots,) the weights, summing to 1 for each variable; 0 only if ruled out
    beliefs: FloatArray  # (slots,)
    triggers: FloatArray  # (edges,) the chance that the variable triggers the finding, were it not observed
    others: FloatArray  # (edges,) the chance that anything else does
    messages: FloatArray  # from each member to its factor
    heard: FloatArray  # from each factor to its member
    log_masses: FloatArray  # (factors,) of each, weighted by its members' messages


@inner_loop
def _normalise(values: FloatArray) -> float:
    mass = 0.0
    for value in values:
        mass += value
    if mass > 0:
        for state in range(len(values)):
            values[state] /= mass
    return mass


@inner_loop
def _hear_factor(problem: Problem, graph: VariableGraph, now: LoopyBeliefs, member: int, scratch: FloatArray) -> None:
    """Sum a factor over its other members, weighted by their messages: the leading ones, then the trailing."""
    factor = graph.member_factor[member]
    starts = graph.message_start
    messages = now.messages
    first, end = problem.factors.cell_start[factor], problem.factors.cell_start[factor + 1]
    length = end - first
    for cell in range(length):
        scratch[cell] = graph.cells[first + cell]
    for other in range(problem.factors.scope_start[factor], member):
        length = graph.member_stride[other]
        for cell in range(length):
            scratch[cell] *= messages[starts[other]]
        for state in range(1, starts[other + 1] - starts[other]):
            for cell in range(length):
                scratch[cell] += scratch[state * length + cell] * messages[starts[other] + state]
    for other in range(problem.factors.scope_start[factor + 1] - 1, member, -1):
        size = starts[other + 1] - starts[other]
        length //= size
        for cell in range(length):
            mass = 0.0
            for state in range(size):
                mass += scratch[cell * size + state] * messages[starts[other] + state]
            scratch[cell] = mass
    scale = _normalise(scratch[:length])
    mass = 0.0
    for state in range(length):
        now.heard[starts[member] + state] = scratch[state] + FLOOR
        mass += (scratch[state] + FLOOR) * messages[starts[member] + state]
    now.log_masses[factor] = math.log(scale * mass + FLOOR)


@inner_loop
def _visit_plain(
    problem: Problem, graph: VariableGraph, now: LoopyBeliefs, variable: int, so_far: FloatArray, damping: float
) -> float:
    """Do what `_visit` does, for a plain variable. It works in odds, which is several times quicker."""
    first, end = np.uint64(graph.edge_start[variable]), np.uint64(graph.edge_start[variable + 1])
    linked = graph.plain_state[variable]
    on = problem.slot_start[variable] + linked
    off = problem.slot_start[variable] + 1 - linked
    strengths = problem.link_strength[problem.link_start[on] :]
    odds = min(now.priors[on] / now.priors[off], _HUGE)
    for edge in range(first, end):
        earlier = so_far[np.uint64(graph.edge_finding[edge])]
        others = now.others[edge] = earlier + (1 - earlier) * now.others[edge] + FLOOR
        odds = min(odds * (1 + (1 - others) * strengths[edge - first] / others), _HUGE)
    for edge in range(first, end):
        finding = np.uint64(graph.edge_finding[edge])
        strength = strengths[edge - first]
        others = now.others[edge]
        trigger = strength * odds * others / (odds * others + others + (1 - others) * strength)
        now.triggers[edge] = damping * now.triggers[edge] + (1 - damping) * trigger
        so_far[finding] += (1 - so_far[finding]) * now.triggers[edge]
    before = now.beliefs[on]
    now.beliefs[off] = 1 / (1 + odds)
    now.beliefs[on] = odds * now.beliefs[off]
    return float(abs(now.beliefs[on] - before))


@inner_loop
def _cavity_trigger(graph: VariableGraph, belief: FloatArray, cell: int, others: float) -> float:
    """Take a finding's message out of a variable's belief, and return the chance that the variable triggers it."""
    mass = trigger = 0.0
    for state in range(len(belief)):
        without = belief[state] / (others + (1 - others) * graph.strengths[cell + state])
        mass += without
        trigger += without * graph.strengths[cell + state]
    return trigger / mass


@inner_loop
def _visit(
    problem: Problem,
    graph: VariableGraph,
    now: LoopyBeliefs,
    variable: int,
    so_far: FloatArray,
    damping: float,
    scratch: FloatArray,
) -> float:
    """Update a variable's belief and what it sends. Return how far the belief moved."""
    first = problem.slot_start[variable]
    size = problem.slot_start[variable + 1] - problem.slot_start[variable]
    fresh = scratch[1, :size]
    belief = now.beliefs[first : first + size]
    change = 0.0
    members = graph.members[graph.member_start[variable] : graph.member_start[variable + 1]]
    edges = range(graph.edge_start[variable], graph.edge_start[variable + 1])
    for state in range(size):
        fresh[state] = now.priors[first + state]
    for index, edge in enumerate(edges):
        earlier = so_far[graph.edge_finding[edge]]
        others = now.others[edge] = earlier + (1 - earlier) * now.others[edge] + FLOOR
        for state in range(size):
            fresh[state] *= (
                others + (1 - others) * graph.strengths[graph.strength_start[variable] + index * size + state]
            )
        _normalise(fresh)
    for member in members:
        _hear_factor(problem, graph, now, member, scratch[0])
        for state in range(size):
            fresh[state] *= now.heard[graph.message_start[member] + state]
        _normalise(fresh)
    if _normalise(fresh) > 0:
        for state in range(size):
            change = max(change, abs(fresh[state] - belief[state]))
            belief[state] = fresh[state]
    for index, edge in enumerate(edges):
        trigger = _cavity_trigger(graph, belief, graph.strength_start[variable] + index * size, now.others[edge])
        now.triggers[edge] = damping * now.triggers[edge] + (1 - damping) * trigger
        so_far[graph.edge_finding[edge]] += (1 - so_far[graph.edge_finding[edge]]) * now.triggers[edge]
    for member in members:
        offset = graph.message_start[member]
        for state in range(size):
            fresh[state] = belief[state] / now.heard[offset + state]
        _normalise(fresh)
        for state in range(size):
            now.messages[offset + state] = damping * now.messages[offset + state] + (1 - damping) * fresh[state]
    return change


@inner_loop
def _round(
    problem: Problem,
    graph: VariableGraph,
    now: LoopyBeliefs,
    variables: IntArray,
    leaks: FloatArray,
    damping: float,
    scratch: FloatArray,
) -> float:
    """Visit each of the variables once, and return the furthest that a belief moved.

    A finding's other causes are the earlier and the later ones, so nothing has to be divided out.
    """
    so_far = scratch[2]
    change = 0.0
    for index in range(len(leaks)):
        so_far[index] = 0.0
    for variable in variables[::-1]:
        for edge in range(np.uint64(graph.edge_start[variable]), np.uint64(graph.edge_start[variable + 1])):
            finding = np.uint64(graph.edge_finding[edge])
            now.others[edge] = so_far[finding]
            so_far[finding] += (1 - so_far[finding]) * now.triggers[edge]
    for index in range(len(leaks)):
        so_far[index] = leaks[index]
    for variable in variables:
        if graph.plain_state[variable] >= 0:
            change = max(change, _visit_plain(problem, graph, now, variable, so_far, damping))
        else:
            change = max(change, _visit(problem, graph, now, variable, so_far, damping, scratch))
    return change


@inner_loop
def _start(problem: Problem, graph: VariableGraph, now: LoopyBeliefs) -> int:
    """Fill in the first messages, and return the size of the largest variable or table."""
    largest = 1
    for variable in range(len(problem.variables)):
        first, end = problem.slot_start[variable], problem.slot_start[variable + 1]
        largest = max(largest, end - first)
        for member in graph.members[graph.member_start[variable] : graph.member_start[variable + 1]]:
            for slot in range(first, end):
                now.messages[graph.message_start[member] + slot - first] = now.priors[slot]
            factor = graph.member_factor[member]
            largest = max(largest, problem.factors.cell_start[factor + 1] - problem.factors.cell_start[factor])
    return largest


@inner_loop
def _likely_causes(
    problem: Problem, graph: VariableGraph, now: LoopyBeliefs, likely: IntArray, leaks: FloatArray
) -> int:
    """List the likely plain causes, and return their count. The other variables join the leaks."""
    count = 0
    for index in range(len(leaks)):
        leaks[index] = problem.leaks[index]
    for variable, linked in enumerate(graph.plain_state):
        if linked >= 0 and now.beliefs[problem.slot_start[variable] + linked] > _LIKELY:
            likely[count] = variable
            count += 1
            continue
        for edge in range(np.uint64(graph.edge_start[variable]), np.uint64(graph.edge_start[variable + 1])):
            finding = np.uint64(graph.edge_finding[edge])
            leaks[finding] += (1 - leaks[finding]) * now.triggers[edge]
    return count


@subroutine
def propagate(
    problem: Problem, graph: VariableGraph, priors: FloatArray, beliefs: FloatArray, triggers: FloatArray
) -> LoopyBeliefs:
    """Visit the variables in turn until their beliefs settle, starting from the given ones."""
    sent = np.empty((2, graph.message_start[-1]))
    logs = np.empty(len(problem.factors.cell_start) - 1)
    now = LoopyBeliefs(priors, beliefs.copy(), triggers.copy(), np.empty(len(triggers)), sent[0], sent[1], logs)
    scratch = np.empty((3, max(_start(problem, graph, now), len(problem.leaks))))
    every = np.arange(len(problem.variables))
    likely = problem.variables.copy()
    leaks = problem.leaks.copy()
    for round_ in range(_MOST_ROUNDS):
        count = _likely_causes(problem, graph, now, likely, leaks)
        for _ in range(_MOST_ROUNDS // 2):
            if _round(problem, graph, now, likely[:count], leaks, 0.0, scratch) < _SETTLED / 10:
                break
        is_damped = round_ > 1
        change = _round(problem, graph, now, every, problem.leaks, _DAMPING if is_damped else 0.0, scratch)
        if change < _SETTLED and (is_damped or not len(logs)):
            break
    return now
