"""Finding the probabilities of a frame's rows all at once, from the network's table of likelihoods.

A frame repeats the same few values down each column. Each is read once, as a clue, and a row is the sum of its clues'
log likelihoods. Any row that is more than such a sum is left for `Diagnoser` to read as a whole case.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from differentia.diagnosis._likelihoods import LikelihoodTable, bayes_rule, log_of
from differentia.diagnosis._measurements import log_densities_of_values
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._solution import raised_red_flags, wanting_explanation
from differentia.diagnosis._unexplained import PresentFindings
from differentia.vocabulary import Evidence
from differentia_store.network import FloatArray, IntArray


class Clue(NamedTuple):
    """What one cell says of one finding."""

    finding: int
    state: int
    weights: tuple[float, ...] | None  # of each state, if the answer is uncertain
    wants_explanation: bool


class ClueColumns(NamedTuple):
    """Some rows of a frame."""

    row_count: int
    clues: Sequence[Clue]  # the distinct ones
    cell_rows: IntArray  # for each cell that is a clue, its row
    cell_clues: IntArray  # and which clue it is
    measurements: Mapping[int, FloatArray]  # a continuous finding's value in each row, with NaN for a gap
    irregular_rows: IntArray  # those with a cell that is neither a clue nor a gap


class ColumnSolutions(NamedTuple):
    """The rows' answers, all exact. `log_evidence` is NaN for a row that must be read as a whole case."""

    probabilities: FloatArray  # (rows, diseases)
    log_evidence: FloatArray  # (rows,)
    present: PresentFindings

    @property
    def unsolved_rows(self) -> IntArray:
        return np.flatnonzero(np.isnan(self.log_evidence))


def clue_of(prepared: Prepared, evidence: Evidence) -> Clue | None:
    """Return the evidence of one cell as a clue, or None if the patient's answer would have to say more of it."""
    if len(evidence.states) != 1 or evidence.warnings or evidence.numbers:
        return None
    ((finding, state),) = evidence.states.items()
    if not prepared.is_finding[finding] or raised_red_flags(prepared, evidence):
        return None
    weights = tuple(evidence.weights[finding].tolist()) if finding in evidence.weights else None
    return Clue(finding, state, weights, bool(wanting_explanation(prepared, evidence)))


def solve_columns(prepared: Prepared, table: LikelihoodTable, columns: ClueColumns) -> ColumnSolutions:
    log_likelihoods = _summed_clues(table, columns, len(prepared.diseases))
    has_findings = np.zeros(columns.row_count, bool)
    has_findings[columns.cell_rows] = True
    for finding, values in columns.measurements.items():
        is_known = ~np.isnan(values)
        log_likelihoods[is_known] += _log_densities_by_disease(prepared, finding, values[is_known])
        has_findings |= is_known
    log_likelihoods[columns.irregular_rows] = np.nan
    log_likelihoods[~has_findings] = np.nan  # such a patient is owed a warning

    probabilities, log_evidence = bayes_rule(prepared.priors.probabilities, log_likelihoods)
    present = _present_findings(columns, is_solved=~np.isnan(log_evidence))
    return ColumnSolutions(probabilities, log_evidence, present)


def _summed_clues(table: LikelihoodTable, columns: ClueColumns, disease_count: int) -> FloatArray:
    """Return (rows, diseases), as the product of (rows, clues) marks and (clues, diseases) logs."""
    from scipy import sparse  # slow to load, and one patient does without it

    by_clue = np.empty((len(columns.clues), disease_count))
    for index, clue in enumerate(columns.clues):
        weights = None if clue.weights is None else np.array(clue.weights)
        by_clue[index] = table.likelihoods(clue.finding, clue.state, weights)
    cells = (columns.cell_rows, columns.cell_clues)
    marks = sparse.coo_array((np.ones(len(columns.cell_rows)), cells), (columns.row_count, len(columns.clues)))
    sums: FloatArray = marks.tocsr() @ log_of(by_clue)
    return sums


def _log_densities_by_disease(prepared: Prepared, finding: int, values: FloatArray) -> FloatArray:
    """Return (values, diseases), with NaN for a value so far out that the patient is owed a warning or an error."""
    gaussian = prepared.gaussians[finding]
    logs, is_far = log_densities_of_values(gaussian, values)
    logs[is_far] = np.nan
    return logs[:, prepared.disease_states] if gaussian.parents else logs


def _present_findings(columns: ClueColumns, is_solved: np.ndarray) -> PresentFindings:
    wants_explanation = np.array([clue.wants_explanation for clue in columns.clues], bool)
    clue_findings = np.array([clue.finding for clue in columns.clues], np.int64)
    cells = np.flatnonzero(wants_explanation[columns.cell_clues])
    cells = cells[is_solved[columns.cell_rows[cells]]]
    return PresentFindings(columns.cell_rows[cells], clue_findings[columns.cell_clues[cells]])
