"""What each disease does to the findings that hang directly on it, and what is probably wrong with that."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from differentia.vocabulary import listed
from differentia_store.network import FloatArray, Gaussian, IntArray, Network, NoisyOr, Table, sole_disease_variable

if TYPE_CHECKING:
    from scipy import sparse


class Effects(NamedTuple):
    matrix: "sparse.csr_array"  # (diseases, columns): a link's strength, a state's chance, or a measurement's moment
    variables: IntArray  # of each column
    states: IntArray  # of each column; negative for a moment


def _cells(conditional: Table | Gaussian) -> FloatArray:
    """Return an axis for each parent, and then one of chances or of two moments."""
    if isinstance(conditional, Table):
        return conditional.probabilities
    moments = conditional.means, conditional.means**2 + conditional.deviations**2
    return np.stack([(conditional.weights * each).sum(axis=-1) for each in moments], axis=-1)


def _by_parent(conditional: Table | Gaussian) -> Iterator[tuple[int, FloatArray]]:
    """Yield each parent that makes a difference, with its states' rows, averaged over the other parents."""
    cells = _cells(conditional)
    for axis, parent in enumerate(conditional.parents):
        if np.ptp(cells, axis).max() > 1e-12:
            yield parent, np.moveaxis(cells, axis, 0).reshape(cells.shape[axis], -1, cells.shape[-1]).mean(axis=1)


def effects_of(network: Network) -> Effects:
    from scipy import sparse  # slow to load, and a diagnosis does without it

    starts, columns = np.cumsum([0, *(len(each.states) for each in network.variables)]), list[tuple[int, int]]()
    parts = [(np.empty(0), np.empty(0, int), np.empty(0, int))]
    for at, each in enumerate(network.conditionals):
        if isinstance(each, NoisyOr):
            parts.append(
                (each.strengths, starts[each.causes[:, 0]] + each.causes[:, 1], np.full(len(each.causes), len(columns)))
            )
            columns.append((at, each.triggered_state))
            continue
        for parent, rows in _by_parent(each):
            states, own = np.indices(rows.shape).reshape(2, -1)
            parts.append((rows.ravel(), starts[parent] + states, len(columns) + own))
        columns += [(at, state) for state in (range(len(network.variables[at].states)) or (-1, -2))]
    values, slots, places = map(np.concatenate, zip(*parts, strict=True))
    matrix = sparse.csr_array((values, (slots, places)), (starts[-1], len(columns)))
    matrix.eliminate_zeros()
    own = np.array([starts[each.variable] + each.state for each in network.diseases], int)
    return Effects(matrix[own].sorted_indices(), *np.transpose(columns))


def _tells_nothing(network: Network, at: int) -> bool:
    conditional = network.conditionals[at]
    if not isinstance(conditional, NoisyOr):
        return not any(True for _ in _by_parent(conditional))
    parents, strengths = conditional.parents, conditional.strengths
    has_all = len(parents) == 1 and len(strengths) == len(network.variables[parents[0]].states)
    return conditional.leak == 1 or not strengths.any() or (has_all and not np.ptp(strengths))


def _zeros(network: Network) -> Iterator[str]:
    """Yield an example for each finding of which one answer rules a disease out."""
    variables, root = network.variables, sole_disease_variable(network.variables, network.diseases)
    names = {(each.variable, each.state): each.name for each in network.diseases}
    of_diseases = {each.variable for each in network.diseases}
    for at, (variable, each) in enumerate(zip(variables, network.conditionals, strict=True)):
        found: list[tuple[int, ...]] = []
        if isinstance(each, NoisyOr):
            found += [(*cause, 1 - each.triggered_state) for cause in each.causes[each.strengths == 1].tolist()]
            if root is not None and each.parents == (root,) and not each.leak:
                unlinked = np.setdiff1d(range(len(variables[root].states)), each.causes[each.strengths > 0, 1])
                found += [(root, state, each.triggered_state) for state in unlinked[:1].tolist()]
        elif isinstance(each, Table):
            for parent, rows in _by_parent(each):
                found += [(parent, state, answer) for state, answer in np.argwhere(rows == 0).tolist()]
        examples = (
            f"{variable.name} = {variable.states[answer]} for {names[p, s]}"
            for p, s, answer in found
            if (p, s) in names
        )
        if not variable.hidden and at not in of_diseases and (example := next(examples, None)):
            yield example


def doubts_about(network: Network) -> list[str]:
    """Return a sentence for each kind of thing that is legal, and probably wrong."""
    matrix, alike = effects_of(network).matrix, defaultdict[bytes, list[str]](list)
    for disease, first, end in zip(network.diseases, matrix.indptr, matrix.indptr[1:], strict=False):
        alike[matrix.indices[first:end].tobytes() + matrix.data[first:end].round(12).tobytes()].append(disease.name)
    inner = {each.variable for each in network.diseases}.union(*(each.parents for each in network.conditionals))
    kinds = {
        "Diseases with no findings": alike.pop(b"", []),
        "Findings that tell nothing": [
            each.name for at, each in enumerate(network.variables) if at not in inner and _tells_nothing(network, at)
        ],
        "Diseases that no finding separates": [" and ".join(names) for names in alike.values() if len(names) > 1],
        "Answers that alone rule a disease out, since the network has a 0 or a 1 and no error rate": (
            [] if network.error_rate else list(_zeros(network))
        ),
    }
    return [f"{kind}: {listed(items)}." for kind, items in kinds.items() if items]
