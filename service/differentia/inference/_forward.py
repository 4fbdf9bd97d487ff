"""Drawing whole cases from a model, parents first."""

import math

import numpy as np
from numpy.typing import NDArray

from differentia.inference._jit import inner_loop, kernel
from differentia.inference._model import Model, count_links
from differentia_store.network import FloatArray, IntArray


@inner_loop
def _row_of(model: Model, variable: int, states: NDArray[np.int32], case: int) -> int:
    """Return the first cell of the variable's table for its parents' states in this case."""
    tables = model.tables
    row = 0
    for parent in tables.scope[tables.scope_start[variable] : tables.scope_start[variable + 1] - 1]:
        row = (row * (model.slot_start[parent + 1] - model.slot_start[parent])) + states[parent, case]
    return int(tables.cell_start[variable] + row * (model.slot_start[variable + 1] - model.slot_start[variable]))


def _steps_to_draw(model: Model, order: IntArray, _: FloatArray, states: NDArray[np.int32]) -> float:
    return (0.5 * count_links(model, order) + 5.0 * len(order)) * int(states.shape[1])


@kernel(_steps_to_draw)
def draw_variables(model: Model, order: IntArray, uniforms: FloatArray, states: NDArray[np.int32]) -> None:
    """Fill in these rows of `states`, a column for each case, using a row of `uniforms` for each."""
    kept = np.empty(states.shape[1])
    for index, variable in enumerate(order):
        if model.tables.scope_start[variable] == model.tables.scope_start[variable + 1]:
            kept.fill(1 - model.leaks[variable])
            for link in range(model.link_start[variable], model.link_start[variable + 1]):
                parent = states[model.link_parent[link]]
                state = model.link_state[link]
                keep = 1 - model.link_strength[link]
                for case in range(len(kept)):
                    kept[case] *= keep if parent[case] == state else 1.0
            for case in range(len(kept)):
                is_untriggered = uniforms[index, case] < kept[case]
                states[variable, case] = model.triggered_state[variable] ^ is_untriggered  # the other of two states
            continue
        for case in range(len(kept)):
            row = _row_of(model, variable, states, case)
            left = uniforms[index, case]
            for state in range(model.slot_start[variable + 1] - model.slot_start[variable]):
                if model.tables.log_cells[row + state] > -np.inf:
                    states[variable, case] = state
                    left -= math.exp(model.tables.log_cells[row + state])
                    if left < 0:
                        break


@kernel(lambda model, variable, state, states: 3.0 * states.shape[1])
def log_chances(model: Model, variable: int, state: int, states: NDArray[np.int32]) -> FloatArray:
    """Return log P(state | the variable's parents) for each case."""
    logs = np.empty(states.shape[1])
    for case in range(len(logs)):
        logs[case] = model.tables.log_cells[_row_of(model, variable, states, case) + state]
    return logs
