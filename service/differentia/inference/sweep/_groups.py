"""Making causes independent when tables tie them together.

A few variables, such as age and sex, are held. Those that tables still connect become one cause with a state
for each combination.
"""

from typing import NamedTuple

import numpy as np

from differentia.inference._jit import inner_loop, kernel, subroutine
from differentia.inference._problem import Factors, Problem
from differentia_store.network import FloatArray, IntArray

_MOST_CELLS = 2**22  # group states times members; beyond it the junction tree or the sampler does better
_OPERATIONS_PER_CELL = 6
_LINK_WORTH = 8.0  # a link costs a pass over the vector, and a member only an addition


class Groups(NamedTuple):
    group_of: IntArray  # (variables,)
    stride: IntArray  # (variables,) of the variable's state within its group's
    slot_start: IntArray  # (groups + 1,)
    held: IntArray  # groups of one variable each


@inner_loop
def _root(leader: IntArray, variable: int) -> int:
    while leader[variable] != variable:
        leader[variable] = leader[leader[variable]]
        variable = leader[variable]
    return variable


@subroutine
def _components(factors: Factors, is_held: IntArray) -> IntArray:
    """Return a leader for each variable, shared by those that tables connect through variables that are not held."""
    leader = np.arange(len(is_held))
    for factor in range(len(factors.scope_start) - 1):
        first = -1
        for variable in factors.scope[factors.scope_start[factor] : factors.scope_start[factor + 1]]:
            if not is_held[variable]:
                if first < 0:
                    first = _root(leader, variable)
                leader[_root(leader, variable)] = first
    for variable in range(len(leader)):
        leader[variable] = _root(leader, variable)
    return leader


@kernel(lambda problem, _: 20.0 * (len(problem.variables) + len(problem.factors.scope)))
def choose_groups(problem: Problem, most_runs: float) -> tuple[Groups, float]:
    """Hold the best-connected variables while that pays. Return the groups, and the operations of each run."""
    count = len(problem.variables)
    factors = problem.factors
    ties = np.zeros(count)  # the tables that each variable is in
    for variable in factors.scope:
        ties[variable] += 1
    is_held = np.zeros(count, np.int64)
    best_held = is_held.copy()
    best_cost = np.inf
    best_cells = np.inf
    runs = 1.0
    while runs <= most_runs and runs * count < best_cost:
        leader = _components(factors, is_held)
        states = np.ones(count)
        members = np.zeros(count)
        links = np.zeros(count)
        for variable in range(count):
            first, end = problem.slot_start[variable], problem.slot_start[variable + 1]
            states[leader[variable]] *= end - first
            members[leader[variable]] += 1.0 if is_held[variable] else 1 + ties[variable]
            links[leader[variable]] += (problem.link_start[end] - problem.link_start[first]) / (end - first)
        cells = cost = 0.0
        largest = 0
        for group in range(count):
            cells += states[group] * (members[group] + links[group])
            cost += runs * states[group] * (members[group] + _LINK_WORTH * links[group])
            largest = group if states[group] > states[largest] else largest
        if cost < best_cost and cells <= _MOST_CELLS:
            best_held = is_held.copy()
            best_cost = cost
            best_cells = cells
        busiest = largest
        for variable in range(count):
            if leader[variable] == largest and ties[variable] > ties[busiest]:
                busiest = variable
        if is_held[busiest] or not ties[busiest]:
            break
        is_held[busiest] = 1
        runs *= problem.slot_start[busiest + 1] - problem.slot_start[busiest]
    return _number_groups(problem, best_held), _OPERATIONS_PER_CELL * best_cells


@subroutine
def _number_groups(problem: Problem, is_held: IntArray) -> Groups:
    """Return the groups that are left once these variables are held."""
    leader = _components(problem.factors, is_held)
    group_of = np.full(len(leader), -1, np.int64)
    stride = np.empty(len(leader), np.int64)
    slot_start = np.ones(len(leader) + 1, np.int64)
    held = np.empty(len(leader), np.int64)
    slot_start[0] = 0
    count = held_count = 0
    for variable in range(len(leader)):
        if group_of[leader[variable]] < 0:
            group_of[leader[variable]] = count
            count += 1
        group = group_of[variable] = group_of[leader[variable]]
        stride[variable] = slot_start[group + 1]
        slot_start[group + 1] *= problem.slot_start[variable + 1] - problem.slot_start[variable]
        if is_held[variable]:
            held[held_count] = group
            held_count += 1
    for group in range(count):
        slot_start[group + 1] += slot_start[group]
    return Groups(group_of, stride, slot_start[: count + 1], held[:held_count])


@inner_loop
def _member_slot(problem: Problem, groups: Groups, variable: int, group_state: int) -> int:
    """Return the variable's slot when its group is in this state."""
    first = problem.slot_start[variable]
    return int(first + group_state // groups.stride[variable] % (problem.slot_start[variable + 1] - first))


@inner_loop
def _span(groups: Groups, variable: int) -> tuple[int, int]:
    group = groups.group_of[variable]
    return groups.slot_start[group], groups.slot_start[group + 1]


def _steps_over_groups(problem: Problem, groups: Groups, *_: object) -> float:
    """Count Python's steps. Each variable, with its links and tables, is visited for each state of its group."""
    links = np.diff(problem.link_start[problem.slot_start])
    tables = np.bincount(problem.factors.scope, minlength=len(problem.variables))
    group_states = np.diff(groups.slot_start)[groups.group_of]
    return 2.0 * float(group_states @ (1 + links + tables))


@kernel(_steps_over_groups)
def grouped_problem(problem: Problem, groups: Groups) -> Problem:
    """Return a problem over the groups, with no factors. Its weights are left for `group_weights`."""
    ends = np.zeros(groups.slot_start[-1] + 2, np.int64)
    for variable in range(len(problem.variables)):
        first, end = _span(groups, variable)
        for slot in range(first, end):
            member_slot = _member_slot(problem, groups, variable, slot - first)
            ends[slot + 2] += problem.link_start[member_slot + 1] - problem.link_start[member_slot]
    for slot in range(1, len(ends)):
        ends[slot] += ends[slot - 1]
    findings = np.empty(ends[-1], np.int64)
    strengths = np.empty(ends[-1])
    for variable in range(len(problem.variables)):
        first, end = _span(groups, variable)
        for slot in range(first, end):
            member_slot = _member_slot(problem, groups, variable, slot - first)
            for link in range(problem.link_start[member_slot], problem.link_start[member_slot + 1]):
                findings[ends[slot + 1]] = problem.link_finding[link]
                strengths[ends[slot + 1]] = problem.link_strength[link]
                ends[slot + 1] += 1
    names = np.arange(len(groups.slot_start) - 1)
    start = np.zeros(1, np.int64)
    weights = np.zeros(groups.slot_start[-1])
    no_factors = Factors(start, start[:0], start, np.empty(0))
    return Problem(
        names,
        names,
        groups.slot_start,
        weights,
        ends[:-1],
        findings,
        strengths,
        problem.leaks,
        no_factors,
        0.0,
        problem.findings,
    )


@kernel(_steps_over_groups)
def group_weights(problem: Problem, groups: Groups, held_states: IntArray) -> FloatArray:
    """Return the groups' log weights, given a state for each of `groups.held`."""
    log_weights = np.zeros(groups.slot_start[-1])
    factors = problem.factors
    state_of = np.full(len(groups.slot_start) - 1, -1, np.int64)
    for index, group in enumerate(groups.held):
        state_of[group] = held_states[index]
    for variable in range(len(problem.variables)):
        first, end = _span(groups, variable)
        for slot in range(first, end):
            log_weights[slot] += problem.log_weights[_member_slot(problem, groups, variable, slot - first)]
    for factor in range(len(factors.scope_start) - 1):
        scope = factors.scope[factors.scope_start[factor] : factors.scope_start[factor + 1]]
        owner = scope[0]
        for variable in scope:
            if state_of[groups.group_of[variable]] < 0:
                owner = variable
        first, end = _span(groups, owner)
        for slot in range(first, end):
            cell = 0
            for variable in scope:
                held = state_of[groups.group_of[variable]]
                first_slot = problem.slot_start[variable]
                state = held if held >= 0 else _member_slot(problem, groups, variable, slot - first) - first_slot
                cell = cell * (problem.slot_start[variable + 1] - first_slot) + state
            log_weights[slot] += factors.log_cells[factors.cell_start[factor] + cell]
    return log_weights


@kernel(_steps_over_groups)
def member_marginals(problem: Problem, groups: Groups, group_marginals: FloatArray) -> FloatArray:
    """Sum the groups' marginals into their variables'."""
    marginals = np.zeros(len(problem.log_weights))
    for variable in range(len(problem.variables)):
        first, end = _span(groups, variable)
        for slot in range(first, end):
            marginals[_member_slot(problem, groups, variable, slot - first)] += group_marginals[slot]
    return marginals
