"""A problem seen from each variable: the findings and the tables that it touches."""

import math
from typing import NamedTuple

import numpy as np

from differentia.inference._jit import kernel, subroutine
from differentia.inference._problem import Problem, count_numbers
from differentia_store.network import FloatArray, IntArray

# A variable's conditional is a product of ratios; within this range of logs it fits in a double.
_LOG_RANGE = 650.0


class VariableGraph(NamedTuple):
    """An edge joins a variable to a present finding. A member is a place in `Factors.scope`."""

    edge_start: IntArray  # (variables + 1,)
    edge_finding: IntArray  # (edges,)
    strength_start: IntArray  # (variables + 1,)
    strengths: FloatArray  # for each variable an (edges, states) matrix
    member_start: IntArray  # (variables + 1,)
    members: IntArray  # (members,) by variable
    member_factor: IntArray  # (members,)
    member_stride: IntArray  # (members,)
    message_start: IntArray  # (members + 1,) one number for each state
    cells: FloatArray  # the factors' cells, each factor scaled to a largest of 1
    smooth: IntArray  # (variables,) 1 if its conditional given all the others can be computed safely
    plain_state: IntArray  # (variables,) if smooth, with no tables, and a usual state and one other: that other
    usual_state: IntArray  # (variables,) the heaviest without links, or -1
    owner: IntArray  # (slots,) the variable
    cause_start: IntArray  # (findings + 1,) into the next two, which are the links by finding
    cause_slot: IntArray
    cause_strength: FloatArray
    findings_by_choice: IntArray  # (findings,) those with the fewest causes first


@kernel(lambda problem: 5.0 * count_numbers(problem))
def build_graph(problem: Problem) -> VariableGraph:
    """Index the problem by variable and by finding."""
    count = len(problem.variables)
    edge_start, edge_finding, strength_start, strengths = _edges(problem)
    log_range = _log_ranges(problem, edge_start, edge_finding)
    member_factor, member_stride, message_start, cells = _scale_factors(problem, log_range)
    member_start, members = _members_by_variable(problem)
    cause_start, cause_slot, cause_strength = _links_by_finding(problem)
    usual_state = _usual_states(problem)

    smooth = np.empty(count, np.int64)
    plain_state = np.full(count, -1, np.int64)
    owner = np.empty(len(problem.log_weights), np.int64)
    for variable in range(count):
        first, end = problem.slot_start[variable], problem.slot_start[variable + 1]
        owner[first:end] = variable
        smooth[variable] = log_range[variable] < _LOG_RANGE
        has_tables = member_start[variable] < member_start[variable + 1]
        if smooth[variable] and end - first == 2 and usual_state[variable] >= 0 and not has_tables:
            plain_state[variable] = 1 - usual_state[variable]
    return VariableGraph(
        edge_start,
        edge_finding,
        strength_start,
        strengths,
        member_start,
        members,
        member_factor,
        member_stride,
        message_start,
        cells,
        smooth,
        plain_state,
        usual_state,
        owner,
        cause_start,
        cause_slot,
        cause_strength,
        _by_count(cause_start),
    )


@subroutine
def _edges(problem: Problem) -> tuple[IntArray, IntArray, IntArray, FloatArray]:
    """Merge the links from one variable's states to one finding. Return the first four fields of the graph."""
    count = len(problem.variables)
    edge_start = np.zeros(count + 1, np.int64)
    strength_start = np.zeros(count + 1, np.int64)
    edge_finding = np.empty(len(problem.link_finding), np.int64)
    link_edge = np.empty(len(problem.link_finding), np.int64)  # among its variable's edges
    last_edge = np.full(len(problem.leaks), -1, np.int64)
    edge_count = 0
    for variable in range(count):
        first, end = problem.slot_start[variable], problem.slot_start[variable + 1]
        for link in range(problem.link_start[first], problem.link_start[end]):
            finding = problem.link_finding[link]
            if last_edge[finding] < edge_start[variable]:
                last_edge[finding] = edge_count
                edge_finding[edge_count] = finding
                edge_count += 1
            link_edge[link] = last_edge[finding] - edge_start[variable]
        edge_start[variable + 1] = edge_count
        strength_start[variable + 1] = strength_start[variable] + (edge_count - edge_start[variable]) * (end - first)

    strengths = np.zeros(strength_start[-1])
    for variable in range(count):
        first, end = problem.slot_start[variable], problem.slot_start[variable + 1]
        for slot in range(first, end):
            for link in range(problem.link_start[slot], problem.link_start[slot + 1]):
                cell = strength_start[variable] + link_edge[link] * (end - first) + slot - first
                strengths[cell] = problem.link_strength[link]
    return edge_start, edge_finding[:edge_count], strength_start, strengths


@subroutine
def _log_ranges(problem: Problem, edge_start: IntArray, edge_finding: IntArray) -> FloatArray:
    """Return how far apart the weights and the findings can put each variable's possible states, in logs."""
    rarest = problem.leaks.copy()  # each finding's least chance above 0: its leak, or else its weakest link
    if not problem.leaks.all():
        for link, finding in enumerate(problem.link_finding):
            if problem.leaks[finding] == 0 and not 0 < rarest[finding] < problem.link_strength[link]:
                rarest[finding] = problem.link_strength[link]
    for finding in range(len(rarest)):
        rarest[finding] = abs(math.log(rarest[finding]))
    log_range = np.zeros(len(problem.variables))
    for variable in range(len(log_range)):
        first, end = problem.slot_start[variable], problem.slot_start[variable + 1]
        log_range[variable] = _spread(problem.log_weights[first:end])[1]
        for edge in range(edge_start[variable], edge_start[variable + 1]):
            log_range[variable] += rarest[edge_finding[edge]]
    return log_range


@subroutine
def _scale_factors(problem: Problem, log_range: FloatArray) -> tuple[IntArray, IntArray, IntArray, FloatArray]:
    """Return each member's factor, stride and message's start, and the cells. Add the tables' ranges to `log_range`."""
    factors = problem.factors
    cells = np.empty(len(factors.log_cells))
    member_factor = np.empty(len(factors.scope), np.int64)
    member_stride = np.empty(len(factors.scope), np.int64)
    message_start = np.zeros(len(factors.scope) + 1, np.int64)
    for factor in range(len(factors.scope_start) - 1):
        first, end = factors.cell_start[factor], factors.cell_start[factor + 1]
        peak, spread = _spread(factors.log_cells[first:end])
        for cell in range(first, end):
            cells[cell] = math.exp(factors.log_cells[cell] - peak)
        stride = end - first
        for member in range(factors.scope_start[factor], factors.scope_start[factor + 1]):
            variable = factors.scope[member]
            size = problem.slot_start[variable + 1] - problem.slot_start[variable]
            stride //= size
            member_factor[member] = factor
            member_stride[member] = stride
            message_start[member + 1] = message_start[member] + size
            log_range[variable] += spread
    return member_factor, member_stride, message_start, cells


@subroutine
def _members_by_variable(problem: Problem) -> tuple[IntArray, IntArray]:
    """Return where each variable's members start, and the members in that order."""
    scope = problem.factors.scope
    start = np.zeros(len(problem.variables) + 1, np.int64)
    for variable in scope:
        start[variable + 1] += 1
    for variable in range(len(problem.variables)):
        start[variable + 1] += start[variable]
    members = np.empty(len(scope), np.int64)
    next_place = start.copy()
    for member, variable in enumerate(scope):
        members[next_place[variable]] = member
        next_place[variable] += 1
    return start, members


@subroutine
def _usual_states(problem: Problem) -> IntArray:
    states = np.full(len(problem.variables), -1, np.int64)
    for variable in range(len(states)):
        first = problem.slot_start[variable]
        heaviest = -np.inf
        for slot in range(problem.slot_start[variable + 1] - 1, first - 1, -1):
            if problem.link_start[slot] == problem.link_start[slot + 1] and problem.log_weights[slot] >= heaviest:
                heaviest = problem.log_weights[slot]
                states[variable] = slot - first
    return states


@subroutine
def _links_by_finding(problem: Problem) -> tuple[IntArray, IntArray, FloatArray]:
    """Return where each finding's links start, and their slots and strengths."""
    start = np.zeros(len(problem.leaks) + 1, np.int64)
    for finding in problem.link_finding:
        start[finding + 1] += 1
    for finding in range(len(problem.leaks)):
        start[finding + 1] += start[finding]
    slots = np.empty(start[-1], np.int64)
    strengths = np.empty(start[-1])
    next_place = start.copy()
    for slot in range(len(problem.log_weights)):
        for link in range(problem.link_start[slot], problem.link_start[slot + 1]):
            place = next_place[problem.link_finding[link]]
            slots[place] = slot
            strengths[place] = problem.link_strength[link]
            next_place[problem.link_finding[link]] += 1
    return start, slots, strengths


@subroutine
def _by_count(start: IntArray) -> IntArray:
    """Order runs by their length. A counting sort compiles in a fraction of the time that `np.argsort` does."""
    next_place = np.zeros(start[-1] + 2, np.int64)
    for run in range(len(start) - 1):
        next_place[start[run + 1] - start[run] + 1] += 1
    for length in range(1, len(next_place)):
        next_place[length] += next_place[length - 1]
    order = np.empty(len(start) - 1, np.int64)
    for run in range(len(order)):
        length = start[run + 1] - start[run]
        order[next_place[length]] = run
        next_place[length] += 1
    return order


@subroutine
def _spread(logs: FloatArray) -> tuple[float, float]:
    """Return the largest of the finite logs, and its distance from the smallest."""
    low, high = np.inf, -np.inf
    for value in logs:
        if value > -np.inf:
            low, high = min(low, value), max(high, value)
    return (high, high - low) if high >= low else (0.0, 0.0)
