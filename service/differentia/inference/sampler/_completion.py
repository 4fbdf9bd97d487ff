"""Completing explanations with the states of the variables that are no causes, such as risk factors.

An explanation that needs a woman says nothing about a proposal's reach if it is tested on a man.
"""

import math

import numpy as np
from numpy.typing import NDArray

from differentia.inference._jit import inner_loop, kernel
from differentia.inference._problem import Problem
from differentia.inference.splitting import VariableGraph
from differentia_store.network import FloatArray, IntArray

_ROUNDS = 3
_LOG_IMPOSSIBLE = -100.0  # finite, so that fewer zeros are better than more


@kernel()
def complete(problem: Problem, graph: VariableGraph, variables: IntArray, states: NDArray[np.int32]) -> float:
    """Move each of these variables in turn to its likeliest state given the rest.

    Return about the chance of their new states, given the other variables'.
    """
    logs = np.empty(len(problem.log_weights))
    chance = 1.0
    for _ in range(_ROUNDS):
        chance = 1.0
        for variable in variables:
            chance *= _move_to_likeliest(problem, graph, variable, states, logs)
    return chance


@inner_loop
def _move_to_likeliest(
    problem: Problem, graph: VariableGraph, variable: int, states: NDArray[np.int32], logs: FloatArray
) -> float:
    """Return the new state's chance."""
    factors = problem.factors
    first = problem.slot_start[variable]
    size = problem.slot_start[variable + 1] - first
    for state in range(size):
        logs[state] = problem.log_weights[first + state]
    for member in graph.members[graph.member_start[variable] : graph.member_start[variable + 1]]:
        factor = graph.member_factor[member]
        cell = factors.cell_start[factor]
        for other in range(factors.scope_start[factor], factors.scope_start[factor + 1]):
            if other != member:
                cell += graph.member_stride[other] * states[factors.scope[other]]
        for state in range(size):
            logs[state] += max(factors.log_cells[cell + graph.member_stride[member] * state], _LOG_IMPOSSIBLE)
    best = 0
    for state in range(size):
        if logs[state] > logs[best]:
            best = state
    states[variable] = best
    mass = 0.0
    for state in range(size):
        mass += math.exp(logs[state] - logs[best])
    return 1 / mass
