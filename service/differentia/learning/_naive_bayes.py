"""Naive Bayes: exactly one disease, on which each finding depends alone.

    P(disease | findings)  is proportional to  P(disease) * product over the findings of P(finding | disease)

Each factor can then be estimated by itself, from the cases in which that finding is known. A prior is the disease's
share of the cases. A finding with states gets additive (Laplace) smoothing, so that no state is impossible:

    P(state | disease) = (cases with both + smoothing) / (cases of the disease + smoothing * states)

A measurement gets a mixture of Gaussians for each disease.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from differentia.errors import InvalidArgumentError
from differentia.learning import _estimates
from differentia.learning._kinds import Kind
from differentia.learning._labels import disease_names, free_id
from differentia.learning._observed import UNKNOWN, Observed
from differentia.learning._records import Labels, Records
from differentia_store import limits
from differentia_store.network import Conditional, Disease, IntArray, Network, Table, Variable
from differentia_store.network.states import fold

_CELLS_PER_GAUSSIAN = 3  # a weight, a mean and a deviation


class NaiveBayes:
    def __init__(self, observed: Observed, kinds: Sequence[Kind], settings: _estimates.FitSettings) -> None:
        self.observed = observed
        self.labels: Sequence[Labels] = observed.records.labels
        self._kinds = kinds
        self._settings = settings
        names = disease_names(observed.records, observed.notices)
        self._diagnoses = _diagnosis_of_each_case(observed.records, names.keys())
        if len(names) < 2:
            raise InvalidArgumentError("Every case has the same diagnosis, so there is nothing to tell apart.")
        cells_per_disease = sum(len(variable.states) or _CELLS_PER_GAUSSIAN for variable in observed.variables)
        limits.require_at_most(len(names) * cells_per_disease, limits.TABLE_CELLS, "table cells")
        taken = {fold(variable.id) for variable in observed.variables}
        self._root = Variable(free_id("diagnosis", taken), tuple(names.values()))

    def fit(self, used: np.ndarray) -> Network:
        diagnoses = np.where(used, self._diagnoses, UNKNOWN)
        counts = np.bincount(diagnoses[diagnoses != UNKNOWN], minlength=len(self._root.states))
        prior = Table((), counts / counts.sum())
        conditionals = [self._conditional(finding, diagnoses) for finding in range(len(self._kinds))]
        diseases = [Disease(name, 0, state) for state, name in enumerate(self._root.states)]
        return Network([self._root, *self.observed.variables], [prior, *conditionals], diseases)

    def _conditional(self, finding: int, diagnoses: IntArray) -> Conditional:
        disease_count = len(self._root.states)
        states = self.observed.variables[finding].states
        if states:
            counts = _estimates.counts_by_row(diagnoses, self.observed.states(finding), disease_count, len(states))
            return Table([0], _estimates.smoothed(counts, self._settings.smoothing))
        log_scale = self._kinds[finding] is Kind.LOG
        groups = _estimates.values_by_row(diagnoses, self.observed.numbers(finding, log_scale), disease_count)
        return _estimates.as_gaussian([0], [disease_count], _estimates.mixtures_of(groups, self._settings), log_scale)


def _diagnosis_of_each_case(records: Records, folded_names: Iterable[str]) -> IntArray:
    """Return positions among the names, or UNKNOWN for a case with no label."""
    positions = {name: position for position, name in enumerate(folded_names)}
    diagnosis_of: dict[Labels, int] = {None: UNKNOWN}
    for labels in dict.fromkeys(records.labels):
        if labels is None:
            continue
        diagnoses = {positions[fold(label)] for label in labels}
        if len(diagnoses) != 1:
            raise InvalidArgumentError(
                f"Case {records.ids[records.labels.index(labels)]} has {len(diagnoses)} diagnoses, "
                "and naive Bayes needs exactly one. Use `model=noisy-or`."
            )
        diagnosis_of[labels] = diagnoses.pop()
    return np.array([diagnosis_of[labels] for labels in records.labels])
