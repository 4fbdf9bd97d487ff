"""Many cases at once, on a network of exactly one disease whose findings depend on nothing else.

A finding's value then adds a fixed row of logs to the diseases' weights, so a table of cases is one sparse product.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from differentia.diagnosis._inference import Inference
from differentia.diagnosis._prepared import Prepared, as_arrays
from differentia.inference import Result, reduce
from differentia.messages.requests import Options
from differentia.vocabulary import Evidence
from differentia_store.network import FloatArray, IntArray

_MOST_CELLS = 5_000_000  # findings' states times diseases; beyond it, one case is already an array operation


def takes_arrays(prepared: Prepared) -> bool:
    root = prepared.sole_variable
    return (
        root is not None
        and not prepared.network.ontology  # its terms imply each other, and a real one is far too large
        and prepared.model.slot_start[-1] * len(prepared.diseases) <= _MOST_CELLS
        and len(prepared.graph.children(root)) == sum(len(each.parents) for each in prepared.network.conditionals)
        and not prepared.network.conditionals[root].parents
    )


class Arrays:
    """Columns are the diseases, in the network's order. Rows are learnt from the engine, as values are met."""

    def __init__(self, prepared: Prepared) -> None:
        self.prepared, self._targets = prepared, prepared.disease_variables[:1]
        tables = prepared.model.tables._replace(log_cells=prepared.model.tables.log_cells.copy())
        tables.log_cells[slice(*tables.cell_start[self._targets[0] :][:2])] = 0
        self._flat = prepared.model._replace(tables=tables)
        with np.errstate(divide="ignore"):
            self._log_priors = np.log(prepared.root_priors)
        self.rows: list[FloatArray] = []
        self._place_of: dict[Hashable, int] = {}

    def place(self, evidence: Evidence, variable: int) -> int:
        """Return the row of what the evidence says of one discrete finding."""
        state, weights = evidence.states[variable], evidence.weights.get(variable)
        key = variable, state if weights is None else weights.tobytes()
        if key not in self._place_of:
            self._place_of[key] = len(self.rows)
            if weights is None:
                self.rows.append(self._row(variable, state))
            else:
                by_state = [self._row(variable, at) + np.log(weight) for at, weight in enumerate(weights) if weight]
                self.rows.append(np.logaddexp.reduce(by_state))
        return self._place_of[key]

    def _row(self, variable: int, state: int) -> FloatArray:
        problem = reduce(self._flat, *as_arrays({variable: state}), self._targets)
        row: FloatArray = problem.log_weights[self.prepared.disease_states] + problem.log_constant
        return row

    def log_joints(self, count: int, cases: IntArray, places: IntArray) -> FloatArray:
        """Each of `cases` has the row at the same position in `places`."""
        from scipy import sparse  # slow to load, and one patient does without it

        marks = sparse.coo_array((np.ones(len(cases)), (cases, places)), (count, len(self.rows))).tocsr()
        logs: FloatArray = marks @ np.reshape(self.rows, (-1, len(self._log_priors)))
        logs += self._log_priors
        return logs

    def inferences(self, every: Sequence[Evidence], options: Options) -> list[Inference | None]:
        """None for a case that needs the engine: one that has numbers, tells of the disease itself or is impossible."""
        root, model = int(self._targets[0]), self.prepared.model
        plain = [at for at, each in enumerate(every) if not each.numbers and root not in each.states]
        pairs = np.array([(at, self.place(every[at], each)) for at in plain for each in every[at].states], np.int64)
        chances, logs = normalised(self.log_joints(len(every), *pairs.reshape(-1, 2).T))
        problem, by_state = (
            reduce(model, *as_arrays({}), self._targets),
            chances[:, self.prepared.disease_states.argsort()],
        )
        found: list[Inference | None] = [None] * len(every)
        for at in (each for each in plain if logs[each] > -np.inf):
            result = Result("direct", by_state[at], logs.item(at))
            found[at] = Inference(model, *as_arrays(every[at].states), problem, result, options)
        return found


def normalised(logs: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each row as probabilities, in place, and the log of its sum, which is NaN if that is 0."""
    with np.errstate(invalid="ignore"):
        peaks = logs.max(axis=1, keepdims=True)
        sums = np.exp(np.subtract(logs, peaks, out=logs), out=logs).sum(axis=1, keepdims=True)
        return np.divide(logs, sums, out=logs), (peaks + np.log(sums))[:, 0]
