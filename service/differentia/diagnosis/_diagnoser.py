"""Diagnosing many cases with the same settings. Batch jobs, frames, servers and evaluation all come through here."""

import hashlib
from array import array
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from differentia.diagnosis._clues import ClueColumns, solve_columns
from differentia.diagnosis._differentials import Differentials
from differentia.diagnosis._likelihoods import LikelihoodTable
from differentia.diagnosis._patient import Patient, read_patient
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._priors import with_priors
from differentia.diagnosis._ranking import Ranking
from differentia.diagnosis._solution import Solution, from_inference, from_table
from differentia.inference import deadline_while_compiling
from differentia.messages.cases import CASE_ERRORS, Case, CaseError, CaseResult, case_error
from differentia.messages.notices import Notice
from differentia.messages.requests import Checkpoint, DiagnosisRequest, Method, deadline_in
from differentia_store.network import IntArray

_NO_DEADLINE = deadline_in(None)


class Diagnoser:
    """A fault of one case becomes that case's error. A fault of `shared`, which has the settings, is raised at once.

    A caller that wants only the probabilities turns `triages` off. One that brings its cases singly, and so would not
    repay the building of the table of likelihoods, turns `uses_table` off.
    """

    def __init__(
        self,
        prepared: Prepared,
        shared: DiagnosisRequest,
        triages: bool = True,
        uses_table: bool = True,
        checkpoint: Checkpoint = _NO_DEADLINE,
    ) -> None:
        prepared.require_diseases()
        self._arguments = (prepared, shared, triages, uses_table)
        self.prepared = with_priors(prepared, shared.priors, checkpoint)
        self.shared = shared
        self._candidates = prepared.lexicon.diseases.among(shared.candidates)
        self._risk = shared.risk if triages else None
        self._checkpoint = checkpoint
        self.table: LikelihoodTable | None = None
        if uses_table and shared.options.method is not Method.SAMPLE:
            self.table = prepared.likelihoods

    def __reduce__(self) -> tuple[type["Diagnoser"], tuple[Prepared, DiagnosisRequest, bool, bool]]:
        """Have a worker process apply the priors for itself."""
        return type(self), self._arguments

    def __call__(self, cases: Sequence[Case]) -> list[CaseResult]:
        """Return each case's whole answer, or its error."""
        differentials = self.differentials(cases)
        ranking = self.ranking(differentials)
        results = []
        for row, case in enumerate(cases):
            if row in differentials.errors:
                results.append(CaseResult(case.id, error=differentials.errors[row]))
            else:
                results.append(CaseResult(case.id, differentials.diagnosis(row, ranking)))
        return results

    def differentials(self, cases: Sequence[Case]) -> Differentials:
        outcomes = {row: self._outcome(case) for row, case in enumerate(cases)}
        return Differentials(self.prepared, outcomes, self._risk)

    def differentials_by_column(
        self, columns: ClueColumns, read_whole: Callable[[IntArray], list[Case]]
    ) -> Differentials:
        """Answer some rows of a frame, which needs the table. `read_whole` gives any that are more than their clues."""
        assert self.table
        by_column = solve_columns(self.prepared, self.table, columns)
        rows = by_column.unsolved_rows
        outcomes = {row: self._outcome(case) for row, case in zip(rows.tolist(), read_whole(rows), strict=True)}
        return Differentials(self.prepared, outcomes, self._risk, by_column)

    def ranking(self, differentials: Differentials) -> Ranking:
        return differentials.ranking(self.shared.top, self._candidates)

    def read(self, case: Case) -> tuple[Patient, tuple[Notice, ...]]:
        """Read a case under the shared settings. Return its patient, and any notices about the case itself."""
        findings = case.findings_under(self.shared.findings)
        case_notices = case.notices_under(self.shared.findings, self.prepared.revision)
        return read_patient(self.prepared, findings, (), self._checkpoint), case_notices

    def _outcome(self, case: Case) -> Solution | CaseError:
        if case.error:
            return case.error
        try:
            patient, case_notices = self.read(case)
            solution = from_table(patient, self.table) if self.table else None
            if solution is None:
                solution = self._by_engines(patient)
        except CASE_ERRORS as error:
            return case_error(error)
        return solution._replace(case_notices=case_notices) if case_notices else solution

    def _by_engines(self, patient: Patient) -> Solution:
        job_options = self.shared.options
        options = replace(job_options, seed=_case_seed(job_options.seed, patient.evidence.states))
        inference = patient.infer_diseases(options, self._checkpoint)
        return from_inference(patient, inference, self._checkpoint, triages=self._risk is not None)


def diagnose_case(prepared: Prepared, case: Case, shared: DiagnosisRequest, checkpoint: Checkpoint) -> CaseResult:
    """Answer one case of a server's batch. It brings its own settings, so a fault in those is the case's too."""
    if case.error:
        return CaseResult(case.id, error=case.error)
    try:
        with deadline_while_compiling(checkpoint):
            diagnoser = Diagnoser(prepared, shared, uses_table=False, checkpoint=checkpoint)
            (result,) = diagnoser([case])
    except CASE_ERRORS as error:
        return CaseResult(case.id, error=case_error(error))
    return result


def _case_seed(job_seed: int, states: dict[int, int]) -> int:
    """Return a seed that depends on what was observed alone, not on the case's place or how it was spelt."""
    numbers = array("Q", [job_seed]).tobytes() + array("q", [*states, *states.values()]).tobytes()
    return int.from_bytes(hashlib.blake2b(numbers, digest_size=6).digest())
