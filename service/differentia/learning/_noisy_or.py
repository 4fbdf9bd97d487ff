"""Independent diseases, any number to a patient, with a noisy-OR gate for each yes/no finding.

Every labelled case says which diseases it has, so each finding can be learnt by itself. A yes/no finding gets a gate
over the diseases that are worth a link: see `_gates`. Any other finding needs a row for each combination of its
parents, so it can have only a few. They are chosen greedily. Each round adds the disease that raises BIC the most:

    gain = log-likelihood with each row split by the disease - log-likelihood now - new numbers * log(cases) / 2
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from differentia.learning import _estimates, _gates
from differentia.learning._kinds import Kind
from differentia.learning._labels import disease_names, free_id, with_blanks_as_healthy
from differentia.learning._observed import UNKNOWN, Observed
from differentia.learning._records import Labels
from differentia_store.network import Conditional, Disease, FloatArray, IntArray, Network, NoisyOr, Table, Variable
from differentia_store.network.states import fold

_MOST_PARENTS = 3  # of a finding that is not yes/no, whose table doubles with each
_WORDS_FOR_HEALTH = {"healthy", "normal", "well", "control"}
_PRESENT = 1


class NoisyOrLearner:
    """A cause is a column of `_has`: 0 for the leak, which every case has, or else 1 + a disease's position."""

    def __init__(self, observed: Observed, kinds: Sequence[Kind], settings: _estimates.FitSettings) -> None:
        self.observed = observed
        self._kinds = kinds
        self._settings = settings
        names = disease_names(observed.records, observed.notices)
        self.labels: Sequence[Labels] = with_blanks_as_healthy(observed.records, observed.notices)
        for word in sorted(names.keys() & _WORDS_FOR_HEALTH):
            observed.notices.add(
                "DOUBTFUL_LABEL", f"{names[word]!r} counts as a disease. For no disease, write `none`."
            )
        self._labelled = np.array([labels is not None for labels in self.labels])
        self._has = _causes_by_case(self.labels, names.keys())
        taken = {fold(variable.id) for variable in observed.variables}
        self._roots = [Variable(free_id(name, taken)) for name in names.values()]
        self._diseases = [Disease(name, position) for position, name in enumerate(names.values())]

    def fit(self, used: np.ndarray) -> Network:
        used = used & self._labelled
        smoothing = self._settings.smoothing
        cases_by_cause = used @ self._has
        priors = (cases_by_cause[1:] + smoothing / 2) / (cases_by_cause[0] + smoothing)
        conditionals: list[Conditional] = [Table((), [1 - prior, prior]) for prior in priors]
        for finding, kind in enumerate(self._kinds):
            if kind is Kind.BINARY:
                conditionals.append(self._gate(finding, used, cases_by_cause))
            elif kind is Kind.CATEGORICAL:
                conditionals.append(self._table(finding, used))
            else:
                conditionals.append(self._gaussian(finding, used, kind is Kind.LOG))
        return Network([*self._roots, *self.observed.variables], conditionals, self._diseases)

    def _gate(self, finding: int, used: np.ndarray, cases_by_cause: FloatArray) -> NoisyOr:
        states = self.observed.states(finding)
        trials = cases_by_cause
        unknown_cases = np.flatnonzero((states == UNKNOWN) & used)
        if len(unknown_cases):
            trials = trials - self._has[unknown_cases].sum(axis=0)
        present_cases = np.flatnonzero((states == _PRESENT) & used)
        cases, causes = self._has[present_cases].tocoo().coords
        sightings = _gates.Sightings(cases.astype(np.int64), causes.astype(np.int64), trials)
        kept, strengths = _gates.learn(sightings, self._settings.smoothing, self._settings.min_strength)
        return NoisyOr([(cause - 1, _PRESENT) for cause in kept[1:]], strengths[1:], leak=strengths[0])

    def _table(self, finding: int, used: np.ndarray) -> Table:
        state_count = len(self.observed.variables[finding].states)
        all_states = self.observed.states(finding).astype(np.int64)
        known = np.flatnonzero(used & (all_states != UNKNOWN))
        states = all_states[known]
        one_hot = sparse.csr_array((np.ones(len(known)), (np.arange(len(known)), states)), (len(known), state_count))
        parents, rows = _choose_parents(self._has[known], one_hot, _table_likelihood, numbers_per_row=state_count - 1)

        counts = _estimates.counts_by_row(rows, states, 2 ** len(parents), state_count)
        pooled_counts = np.array([counts[lenders].sum(axis=0) for lenders in _rows_to_learn_from(counts.sum(axis=1))])
        probabilities = _estimates.smoothed(pooled_counts, self._settings.smoothing)
        parent_sizes = [2] * len(parents)
        return Table(parents, probabilities.reshape(*parent_sizes, state_count))

    def _gaussian(self, finding: int, used: np.ndarray, log_scale: bool) -> Conditional:
        numbers = self.observed.numbers(finding, log_scale)
        known = np.flatnonzero(used & ~np.isnan(numbers))
        values = numbers[known]
        standardised = (values - values.mean()) / (values.std() or 1) if len(values) else values
        powers = sparse.csr_array(standardised[:, None] ** np.arange(3))
        parents, rows = _choose_parents(self._has[known], powers, _gaussian_likelihood, numbers_per_row=2)

        groups = _estimates.values_by_row(rows, values, 2 ** len(parents))
        pooled_groups = []
        for lenders in _rows_to_learn_from(np.array([len(group) for group in groups])):
            pooled_groups.append(np.concatenate([groups[row] for row in lenders]))
        mixtures = _estimates.mixtures_of(pooled_groups, self._settings)
        return _estimates.as_gaussian(parents, [2] * len(parents), mixtures, log_scale)


def _causes_by_case(labels_by_case: Sequence[Labels], folded_names: Iterable[str]) -> sparse.csr_array:
    """Return (cases, 1 + diseases), with a 1 for the leak and for each disease that the case has."""
    cause_of = {name: cause for cause, name in enumerate(folded_names, start=1)}
    causes_of = {}
    for labels in set(labels_by_case):
        diseases = {cause_of[fold(name)] for name in labels or ()}
        causes_of[labels] = [0, *sorted(diseases)]
    rows = [causes_of[labels] for labels in labels_by_case]
    causes = np.concatenate(rows)
    row_starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(causes)), causes, row_starts), (len(rows), 1 + len(cause_of)))


def _table_likelihood(counts: FloatArray) -> FloatArray:
    """Return each row's log-likelihood under its own frequencies."""
    totals = counts.sum(axis=-1)
    return np.asarray(xlogy(counts, counts).sum(axis=-1) - xlogy(totals, totals), np.float64)


def _gaussian_likelihood(powers: FloatArray) -> FloatArray:
    """Return each row's log-likelihood, from the count, sum and sum of squares of its standardised values."""
    count, total, squares = powers.T
    scatter = np.maximum(squares - total**2 / np.maximum(count, 1), 0)
    variance = (scatter + 1) / (count + 1)  # one more value, of variance 1, steadies a small row
    return np.asarray(-(count * np.log(variance) + scatter / variance) / 2, np.float64)


def _choose_parents(
    has: sparse.csr_array,
    statistics: sparse.csr_array,
    likelihood: Callable[[FloatArray], FloatArray],
    numbers_per_row: int,
) -> tuple[list[int], IntArray]:
    """Add the disease that raises BIC most, while any does. Also return each case's row.

    `has` is (cases, causes). `statistics` has a row for each case, and `likelihood` takes sums of those rows.
    """
    case_count, cause_count = has.shape
    parents: list[int] = []
    rows = np.zeros(case_count, np.int64)
    while len(parents) < _MOST_PARENTS and case_count > 1:
        penalty = numbers_per_row * np.log(case_count) / 2
        gains = np.zeros(cause_count)
        for row in np.unique(rows):
            cases = np.flatnonzero(rows == row)
            gains += _gains_of_splitting(has[cases], statistics[cases], likelihood, penalty)
        if gains.max() <= 0:
            break
        cause = int(gains.argmax())
        parents.append(cause - 1)
        has_parent = has[:, [cause]].toarray()[:, 0].astype(np.int64)
        rows = 2 * rows + has_parent
    return parents, rows


def _gains_of_splitting(
    has: sparse.csr_array, statistics: sparse.csr_array, likelihood: Callable[[FloatArray], FloatArray], penalty: float
) -> FloatArray:
    """Return what BIC gains if one row's cases are split by each cause. It is 0 if they all fall on one side."""
    with_cause = (has.T @ statistics).toarray()
    without_cause = with_cause[0] - with_cause  # every case has the leak
    split = likelihood(with_cause) + likelihood(without_cause)
    unsplit = split[0]
    cases_with_cause = has.sum(axis=0)
    is_split = (cases_with_cause > 0) & (cases_with_cause < has.shape[0])
    return np.where(is_split, split - unsplit - penalty, 0)


def _rows_to_learn_from(case_counts: np.ndarray) -> list[list[int]]:
    """List, for each row, the rows whose cases it is learnt from. A row's bits say which parents are present.

    That is the row alone, unless its diseases were hardly seen together. It then borrows the cases with any of them.
    """
    rows = range(len(case_counts))
    lenders = []
    for row in rows:
        if row == 0 or case_counts[row] >= _estimates.FEW:
            lenders.append([row])
        else:
            lenders.append([other for other in rows if other & row])
    return lenders
