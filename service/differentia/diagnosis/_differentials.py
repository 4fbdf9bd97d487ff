"""From patients' probabilities to their differentials: calibration, ranking, triage and warnings."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from differentia.diagnosis._calibration import calibrated_patients
from differentia.diagnosis._clues import ColumnSolutions
from differentia.diagnosis._grounds import grounds_fields
from differentia.diagnosis._patient import read_patient
from differentia.diagnosis._poor_fit import POOR_FIT
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._ranges import ENOUGH, Ranges
from differentia.diagnosis._ranking import Ranking, rank
from differentia.diagnosis._solution import Solution, evidence_with_genes, from_inference
from differentia.diagnosis._triage import Triages
from differentia.diagnosis._unexplained import Fit, PresentFindings
from differentia.diagnosis._zeros import zero_decisions
from differentia.messages.answers import Diagnosis, Posterior, Triage
from differentia.messages.cases import CaseError
from differentia.messages.notices import Notice, warning_fields
from differentia.messages.requests import Checkpoint, DiagnosisRequest
from differentia_store.network import FloatArray, IntArray

_NO_PATIENTS = np.empty(0, np.int64)


class Differentials:
    """A chunk of patients, with a row for each. One patient is a chunk of one.

    A row that was read as a whole case has an outcome: its solution, or its error. The other rows of a frame come from
    `by_column`. With no `risk` there is no triage.
    """

    def __init__(
        self,
        prepared: Prepared,
        outcomes: Mapping[int, Solution | CaseError],
        risk: float | None,
        by_column: ColumnSolutions | None = None,
    ) -> None:
        self.prepared = prepared
        self.by_column = by_column
        self.solutions: dict[int, Solution] = {}
        self.errors: dict[int, CaseError] = {}
        self.probabilities: FloatArray  # (patients, diseases), with NaN in a row that has an error
        if by_column is None:
            self.probabilities = np.empty((len(outcomes), len(prepared.diseases)))
        else:
            self.probabilities = by_column.probabilities
        for row, outcome in outcomes.items():
            if isinstance(outcome, Solution):
                self.solutions[row] = outcome
                self.probabilities[row] = outcome.probabilities
            else:
                self.errors[row] = outcome
                self.probabilities[row] = np.nan

        self.is_calibrated = bool(prepared.network.temperature)
        self._with_genes = evidence_with_genes(self.solutions) if self.is_calibrated else {}
        self.calibrated = calibrated_patients(prepared, self.probabilities, self._with_genes)

        self.triages: Triages | None = None
        if risk is not None and (prepared.levels or prepared.red_flags):
            self.triages = Triages(prepared, self.calibrated, self.solutions, risk)

        self._zeros = None
        if prepared.has_zeros:
            self._zeros = zero_decisions(prepared, self.probabilities, self.triages, self.solutions, by_column)

        self._fit: Fit | None = None
        if prepared.explaining_links:
            likeliest = self.calibrated.argmax(axis=1)
            self._fit = prepared.explaining_links.fit(self._present_findings(), likeliest)

        self._scarce_diseases = _NO_PATIENTS
        if prepared.uncertainty:
            self._scarce_diseases = prepared.uncertainty.scarce_diseases(self.probabilities)

    def __len__(self) -> int:
        return len(self.probabilities)

    def _present_findings(self) -> PresentFindings:
        rows: list[int] = []
        findings: list[int] = []
        for row, solution in self.solutions.items():
            rows += [row] * len(solution.present)
            findings += solution.present
        present = PresentFindings(np.array(rows, np.int64), np.array(findings, np.int64))
        if self.by_column is None:
            return present
        others = self.by_column.present
        return PresentFindings(np.append(others.rows, present.rows), np.append(others.findings, present.findings))

    def ranking(self, top: int, candidates: Sequence[int] = ()) -> Ranking:
        """Rank by the calibrated probabilities, whose order is that of the raw ones unless there are genes."""
        ranking = rank(self.probabilities, self.prepared.id_ranks, top, candidates)
        for row in self._with_genes:
            (diseases,) = rank(self.calibrated[row : row + 1], self.prepared.id_ranks, top, candidates).diseases
            ranking.diseases[row] = diseases
            ranking.probabilities[row] = self.probabilities[row, diseases]
        return ranking

    def ranges(self, ranking: Ranking) -> Ranges | None:
        """Return how far the ranked diseases' calibrated probabilities could be off, if the network was fitted."""
        return self._ranges_of(slice(None), ranking)

    def _ranges_of(self, rows: slice, ranking: Ranking) -> Ranges | None:
        uncertainty = self.prepared.uncertainty
        if uncertainty is None:
            return None
        priors = self.prepared.priors.probabilities
        with np.errstate(invalid="ignore"):  # in a row that has an error
            return uncertainty.ranges(self.calibrated[rows], priors, self._variances[rows], ranking.diseases[rows])

    @cached_property
    def _variances(self) -> FloatArray:
        uncertainty = self.prepared.uncertainty
        assert uncertainty
        variances = self.by_column.variances(uncertainty) if self.by_column else np.zeros(self.probabilities.shape)
        for row, solution in self.solutions.items():
            variances[row] = uncertainty.of_evidence(solution.evidence)
        return variances

    def triage(self, row: int) -> Triage | None:
        return self.triages.of(row) if self.triages else None

    def notices(self, row: int, of_question: tuple[Notice, ...] = ()) -> tuple[Notice, ...]:
        """Return every warning of one patient, with any that the question has of its own."""
        if row in self.errors:
            return ()
        solution = self.solutions.get(row)
        notices = solution.case_notices if solution else ()
        if self.triages:
            notices += self.triages.notices(row)
        notices += of_question
        if self._zeros:
            notices += self._zeros.notices(row)
        if self._is_poor_fit(row):
            notices += (POOR_FIT,)
        if self.prepared.uncertainty and self._scarce_diseases[row] != ENOUGH:
            notices += (self.prepared.uncertainty.scarce_disease_notice(self._scarce_diseases.item(row)),)
        if self._fit and self._fit.is_poor[row]:
            notices += (self._fit.notice(row),)
        return notices + (solution.notices if solution else self.prepared.notices)

    def _is_poor_fit(self, row: int) -> bool:
        if row in self.solutions:
            return self.solutions[row].is_poor_fit
        return bool(self.by_column and self.by_column.is_poor_fit[row])

    def warned_alike(self) -> tuple[IntArray, IntArray]:
        """Group the rows that are sure to have the same warnings. Return each group's first row, and each row's group.

        A frame's many rows then need only a few calls of `notices`.
        """
        facts = []  # whole numbers from -1, which together settle a row's warnings
        if self._fit:
            facts += [np.where(self._fit.is_poor, counts, 0) for counts in (self._fit.present, self._fit.unexplained)]
        if self._zeros:
            facts += [self._zeros.leaders, self._zeros.urgencies]
        if self.by_column:
            facts.append(self.by_column.is_poor_fit.astype(np.int64))
        if self.prepared.uncertainty:
            facts.append(self._scarce_diseases)
        keys = np.zeros(len(self), np.int64)  # with a digit for each fact, since sorting rows of them is far slower
        for fact in facts:
            digits = fact + 1
            base = digits.max(initial=0) + 1
            keys = keys * base + digits
        whole_cases = np.array([*self.solutions, *self.errors], np.int64)
        keys[whole_cases] = -1 - whole_cases  # a group to each
        _, first_rows, groups = np.unique(keys, return_index=True, return_inverse=True)
        return first_rows, groups

    def posteriors(self, row: int, ranking: Ranking) -> tuple[Posterior, ...]:
        """Return the ranked diseases of a patient who has a solution."""
        diseases = self.prepared.diseases
        priors = self.prepared.priors.probabilities
        evidence = self.solutions[row].evidence
        errors = self.solutions[row].standard_errors
        indices = ranking.diseases[row].tolist()
        posteriors = []
        for index, probability in zip(indices, ranking.probabilities[row].tolist(), strict=True):
            disease = diseases[index]
            standard_error = None if errors is None else errors.item(index)
            calibrated_probability = self.calibrated.item(row, index) if self.is_calibrated else None
            posterior = Posterior(
                disease.id,
                disease.name,
                probability,
                priors.item(index),
                standard_error,
                calibrated_probability,
                disease.urgency,
                disease.codes,
                disease.genes,
                inheritance=disease.inheritance,
                observed=self.prepared.is_observed(disease, evidence),
            )
            posteriors.append(posterior)
        if ranges := self._ranges_of(slice(row, row + 1), ranking):
            ends = zip(posteriors, ranges.low[0].tolist(), ranges.high[0].tolist(), strict=True)
            return tuple(replace(posterior, low=low, high=high) for posterior, low, high in ends)
        return tuple(posteriors)

    def observed(self, ranking: Ranking) -> np.ndarray:
        """Mark the ranked diseases that were themselves given. A row that was solved by column has none."""
        prepared = self.prepared
        disease_variables = set(prepared.disease_variables.tolist())
        is_observed = np.zeros(ranking.diseases.shape, bool)
        for row, solution in self.solutions.items():
            if not disease_variables.isdisjoint(solution.evidence.states):
                ranked = [prepared.diseases[index] for index in ranking.diseases[row]]
                is_observed[row] = [prepared.is_observed(disease, solution.evidence) for disease in ranked]
        return is_observed

    def diagnosis(self, row: int, ranking: Ranking) -> Diagnosis:
        """Return the whole answer for a patient who has a solution."""
        return Diagnosis(
            self.prepared.revision,
            self.posteriors(row, ranking),
            self.solutions[row].report,
            **warning_fields(self.notices(row)),
            triage=self.triage(row),
            **grounds_fields(self.prepared, self.solutions[row].evidence),
        )


def diagnose(prepared: Prepared, request: DiagnosisRequest, checkpoint: Checkpoint) -> Diagnosis:
    patient = read_patient(prepared, request.findings, request.priors, checkpoint)
    candidates = prepared.lexicon.diseases.among(request.candidates)
    inference = patient.infer_diseases(request.options, checkpoint)
    solution = from_inference(patient, inference, checkpoint)
    differentials = Differentials(patient.prepared, {0: solution}, request.risk)
    return differentials.diagnosis(0, differentials.ranking(request.top, candidates))
