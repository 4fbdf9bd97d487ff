"""Taking a problem apart by the few variables that tie its diseases together, such as an unknown age and sex.

With those held in one state each, every table only weighs the states of one variable. The diseases are then plain, so
their rivals compete in one draw, and the search weighs them exactly. Each combination is sampled on its own.
"""

import math
from itertools import product

import numpy as np

from differentia.inference._conflict import plainly_impossible
from differentia.inference._problem import Problem, pack_factors, slot_owners
from differentia_store.network import IntArray

_NO_FACTORS = pack_factors([], [])


def parts_without_tables(problem: Problem, most: int) -> list[Problem] | None:
    """Return problems whose weights add up to this one's, or None if that would take more than `most`."""
    held = _variables_to_hold(problem, most)
    if held is None:
        return None
    sizes = np.diff(problem.slot_start)
    strides = _strides(problem)
    parts = (_part(problem, strides, held, states) for states in product(*map(range, sizes[held].tolist())))
    return [part for part in parts if not plainly_impossible(part)]


def _variables_to_hold(problem: Problem, most: int) -> list[int] | None:
    """Hold the variable that is in the most tables, until no table has two others."""
    members = problem.factors.scope
    factor_of = slot_owners(problem.factors.scope_start)
    sizes = np.diff(problem.slot_start)
    is_free = np.ones(len(members), bool)
    held: list[int] = []
    while math.prod(sizes[held].tolist()) <= most:
        is_tied = is_free & (np.bincount(factor_of, is_free)[factor_of] > 1)
        if not is_tied.any():
            return held
        held.append(int(np.bincount(members[is_tied]).argmax()))
        is_free &= members != held[-1]
    return None


def _strides(problem: Problem) -> IntArray:
    """Return, for each member of each table, how far apart its states' cells are."""
    factors = problem.factors
    sizes = np.diff(problem.slot_start)[factors.scope].tolist()
    strides = [1] * len(sizes)
    for first, end in zip(factors.scope_start[:-1].tolist(), factors.scope_start[1:].tolist(), strict=True):
        for member in range(end - 2, first - 1, -1):
            strides[member] = strides[member + 1] * sizes[member + 1]
    return np.array(strides, np.int64)


def _part(problem: Problem, strides: IntArray, held: list[int], states: tuple[int, ...]) -> Problem:
    """Return the problem with the held variables in these states, and its tables absorbed into the weights."""
    factors = problem.factors
    factor_of = slot_owners(factors.scope_start)
    state_of = np.zeros(len(problem.variables), np.int64)
    state_of[held] = states
    first_cells = factors.cell_start[:-1] + np.add.reduceat(state_of[factors.scope] * strides, factors.scope_start[:-1])

    free = np.flatnonzero(~np.isin(factors.scope, held))  # at most one member of each table
    cell_start = np.append(0, np.cumsum(np.diff(problem.slot_start)[factors.scope[free]]))
    place = slot_owners(cell_start)
    members = free[place]
    free_states = np.arange(len(place)) - cell_start[place]
    log_cells = factors.log_cells[first_cells[factor_of[members]] + free_states * strides[members]]
    slots = problem.slot_start[factors.scope[members]] + free_states
    log_weights = problem.log_weights + np.bincount(slots, log_cells, len(problem.log_weights))

    for variable, state in zip(held, states, strict=True):
        first, end = problem.slot_start[variable : variable + 2]
        log_weights[first : first + state] = log_weights[first + state + 1 : end] = -np.inf
    log_of_all_held = factors.log_cells[np.delete(first_cells, factor_of[free])].sum()
    log_constant = problem.log_constant + float(log_of_all_held)
    return problem._replace(log_weights=log_weights, factors=_NO_FACTORS, log_constant=log_constant)
