"""What each disease does to the findings that hang directly on it, as one sparse matrix."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from differentia_store.network import FloatArray, Gaussian, IntArray, Network, NoisyOr, Table

if TYPE_CHECKING:
    from scipy import sparse

_MOMENTS = (-1, -2)  # stand for the states of a measurement: its mean, and the mean of its square
_NO_DIFFERENCE = 1e-12


class Effects(NamedTuple):
    matrix: "sparse.csr_array"  # (diseases, columns): a link's strength, a state's chance, or a measurement's moment
    variables: IntArray  # of each column
    states: IntArray  # of each column; negative for a moment


def effects_of(network: Network) -> Effects:
    from scipy import sparse  # slow to load, and a diagnosis does without it

    # The matrix first has a row for every state of every variable. Those of the diseases are then picked out.
    first_rows = np.cumsum([0, *(len(variable.states) for variable in network.variables)])
    values = [np.empty(0)]
    rows = [np.empty(0, int)]
    columns = [np.empty(0, int)]
    headings: list[tuple[int, int]] = []  # each column's variable and state
    for variable, conditional in enumerate(network.conditionals):
        first_column = len(headings)
        if isinstance(conditional, NoisyOr):
            parents, parent_states = conditional.causes.T
            values.append(conditional.strengths)
            rows.append(first_rows[parents] + parent_states)
            columns.append(np.full(len(parents), first_column))
            headings.append((variable, conditional.triggered_state))
            continue
        for parent, cells in by_parent(conditional):
            parent_states, states = np.indices(cells.shape).reshape(2, -1)
            values.append(cells.ravel())
            rows.append(first_rows[parent] + parent_states)
            columns.append(first_column + states)
        state_count = len(network.variables[variable].states)
        headings += [(variable, state) for state in range(state_count) or _MOMENTS]

    positions = (np.concatenate(rows), np.concatenate(columns))
    matrix = sparse.csr_array((np.concatenate(values), positions), (first_rows[-1], len(headings)))
    matrix.eliminate_zeros()
    disease_rows = np.array([first_rows[disease.variable] + disease.state for disease in network.diseases], int)
    return Effects(matrix[disease_rows].sorted_indices(), *np.transpose(headings))


def by_parent(conditional: Table | Gaussian) -> Iterator[tuple[int, FloatArray]]:
    """Yield each parent that makes a difference, with a row for each of its states, averaged over the other parents."""
    cells = _cells(conditional)
    for axis, parent in enumerate(conditional.parents):
        if np.ptp(cells, axis).max() > _NO_DIFFERENCE:
            parent_first = np.moveaxis(cells, axis, 0)
            others_together = parent_first.reshape(cells.shape[axis], -1, cells.shape[-1])
            yield parent, others_together.mean(axis=1)


def _cells(conditional: Table | Gaussian) -> FloatArray:
    """Return an axis for each parent, and then one of chances or of two moments."""
    if isinstance(conditional, Table):
        return conditional.probabilities
    squares = conditional.means**2 + conditional.deviations**2
    mean = (conditional.weights * conditional.means).sum(axis=-1)
    mean_square = (conditional.weights * squares).sum(axis=-1)
    return np.stack([mean, mean_square], axis=-1)
