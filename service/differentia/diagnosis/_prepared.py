"""A network made ready for questions, and the inference that every question starts from."""

import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from differentia._requests import DEFAULT_OPTIONS, Options, deadline_in
from differentia._results import InferenceReport, Quality, SamplingReport
from differentia.diagnosis._lexicon import Evidence, Lexicon
from differentia.diagnosis._measurements import log_densities
from differentia.diagnosis._names import listed
from differentia.errors import ImpossibleEvidenceError, InvalidArgumentError
from differentia.inference._conflict import smallest_conflict
from differentia.inference._model import Model, compile_model
from differentia.inference._planner import proved_impossible, solve
from differentia.inference._problem import NO_FORECASTS, Checkpoint, FloatArray, IntArray, Problem, Result
from differentia.inference._reduce import forecasts_for, reduce, spread_marginals
from differentia_store.network import Disease, Gaussian, Network, Table, Variable
from differentia_store.network._extras import sole_disease_variable
from differentia_store.network._graph import Graph

NO_TARGETS = np.empty(0, np.int64)


def _estimated_bytes(network: Network, model: Model) -> int:
    """Count the model's arrays, the network's own, and the names with their indexes."""
    arrays = sum(each.nbytes for each in (*model[:-1], *model.tables))
    items: list[Variable | Disease] = [*network.variables, *network.diseases]
    labels = [label for item in items for label in (item.id, item.name, *item.synonyms)]
    return 2 * arrays + 600 * len(items) + 300 * len(labels) + 2 * sum(map(len, labels))


class Prepared:
    """Built once for each revision, and shared between threads. `notices` go out with every answer."""

    def __init__(self, network: Network, revision: str = "", notices: tuple[str, ...] = ()) -> None:
        self.revision, self.notices = revision, notices
        self.variables, self.diseases = network.variables, network.diseases
        self.model, self.graph = compile_model(network), Graph(network)
        self.lexicon = Lexicon.of(network)
        self.temperature, self.course = network.temperature, network.course
        self.sole_variable = sole_disease_variable(network.variables, network.diseases)
        self.gaussians = {at: each for at, each in enumerate(network.conditionals) if isinstance(each, Gaussian)}
        self._log_peaks: dict[int, float] = {}  # taken out of the measured findings' tables, to keep those at most 1
        self.disease_variables = np.array([disease.variable for disease in network.diseases], np.int64)
        self.disease_states = np.array([disease.state for disease in network.diseases], np.int64)

        # A root that no finding touches keeps its own table's numbers, so inference can leave it out.
        self.root_priors = np.zeros(len(network.diseases))
        dependent = set()
        for position, disease in enumerate(network.diseases):
            conditional = network.conditionals[disease.variable]
            if isinstance(conditional, Table) and not conditional.parents:
                self.root_priors[position] = conditional.probabilities[disease.state]
            else:
                dependent.add(disease.variable)
        self.dependent_diseases = np.array(sorted(dependent), np.int64)
        self.causes_and_diseases = np.flatnonzero(
            np.bincount(np.append(self.model.link_parent, self.disease_variables))
        )
        self.state_counts = np.array([len(variable.states) for variable in network.variables])
        self._is_finding = np.array([not variable.hidden for variable in network.variables])
        self._is_finding[self.disease_variables] = False
        self.size = _estimated_bytes(network, self.model)

    def warm(self) -> None:
        """Do now what the first questions would otherwise wait for."""
        _ = self.priors, self.lexicon.knows("")

    def given(self, evidence: Evidence) -> "Prepared":
        """Return a copy for one patient, with their measurements in its tables and their warnings in its notices."""
        if not (evidence.numbers or evidence.warnings):
            return self
        _ = self.priors  # computed once, and not for each copy
        local, tables = copy.copy(self), self.model.tables
        local.notices, local._log_peaks = evidence.warnings + self.notices, {}
        if evidence.numbers:
            tables = tables._replace(log_cells=tables.log_cells.copy())
            local.model = self.model._replace(tables=tables)
        for variable, value in reversed(evidence.numbers.items()):
            logs, warnings = log_densities(self.gaussians[variable], self.variables[variable], value)
            local._log_peaks[variable], local.notices = float(logs.max()), warnings + local.notices
            tables.log_cells[tables.cell_start[variable] : tables.cell_start[variable + 1]] = logs - logs.max()
        return local

    @cached_property
    def priors(self) -> tuple[FloatArray, tuple[str, ...]]:
        """Each disease's probability before any finding, and a warning if those had to be estimated."""
        if not len(self.dependent_diseases):
            return self.root_priors, ()
        inference = self.infer({}, self.dependent_diseases, DEFAULT_OPTIONS, deadline_in(None))
        priors = inference.of_states(self.disease_variables, self.disease_states, self.root_priors)
        is_root = ~np.isin(self.disease_variables, self.dependent_diseases)
        warnings = ("The priors are estimated by sampling.",) if inference.result.sampling else ()
        return np.where(is_root, self.root_priors, priors), warnings

    def askable(self, evidence: dict[int, int]) -> np.ndarray:
        """Mark the variables that can be seen in a patient, and are neither known nor implied."""
        askable, hierarchy = self._is_finding.copy(), self.lexicon.hierarchy
        askable[[*evidence, *(hierarchy.implied(evidence) if hierarchy else ())]] = False
        return askable

    def require_diseases(self) -> None:
        if not self.diseases:
            raise InvalidArgumentError(
                "The network declares no diseases. Load it with --disease VARIABLE, or ask with `differentia query`."
            )

    def infer(
        self,
        evidence: dict[int, int],
        targets: IntArray,
        options: Options,
        checkpoint: Checkpoint,
        leaves: IntArray = NO_TARGETS,
    ) -> "Inference":
        """`leaves` are unobserved noisy-ORs to forecast, whose parents must be among the targets."""
        inference = self.infer_if_possible(evidence, targets, options, checkpoint, leaves)
        if inference is None:
            raise self._conflict(
                np.array(list(evidence), np.int64), np.array(list(evidence.values()), np.int64), checkpoint
            )
        return inference

    def infer_if_possible(
        self,
        evidence: dict[int, int],
        targets: IntArray,
        options: Options,
        checkpoint: Checkpoint,
        leaves: IntArray = NO_TARGETS,
    ) -> "Inference | None":
        observed, states = np.array(list(evidence), np.int64), np.array(list(evidence.values()), np.int64)
        problem = reduce(self.model, observed, states, targets)
        forecasts = forecasts_for(self.model, observed, states, problem, leaves) if len(leaves) else NO_FORECASTS
        result = solve(problem, options, checkpoint, forecasts)
        if result is None:
            return None
        log_peaks = sum(peak for variable, peak in self._log_peaks.items() if variable in evidence)
        return Inference(self.model, observed, states, problem, result, options, log_peaks)

    def require_possible(self, observed: IntArray, states: IntArray, checkpoint: Checkpoint) -> None:
        if proved_impossible(reduce(self.model, observed, states, NO_TARGETS), checkpoint):
            raise self._conflict(observed, states, checkpoint)

    def _conflict(self, observed: IntArray, states: IntArray, checkpoint: Checkpoint) -> ImpossibleEvidenceError:
        def impossible(chosen: list[int]) -> bool:
            checkpoint()
            return proved_impossible(reduce(self.model, observed[chosen], states[chosen], NO_TARGETS), checkpoint)

        conflict = smallest_conflict(list(range(len(observed))), impossible)
        findings = listed([self.lexicon.describe(observed[index], states[index]) for index in conflict])
        together = "these findings together" if len(conflict) > 1 else "this finding"
        return ImpossibleEvidenceError(
            f"The network rules out {together}: {findings}. Check them, or the network's zeros and ones."
        )


@dataclass(slots=True)
class Inference:
    model: Model
    observed: IntArray
    states: IntArray
    problem: Problem
    result: Result
    options: Options
    log_peaks: float = 0.0  # what measurements add to the result's log evidence

    def of_states(self, variables: IntArray, states: IntArray, otherwise: FloatArray) -> FloatArray:
        """Return P(variable = state) for each pair, or `otherwise` for a variable that inference left out."""
        return self._spread(self.result.marginals, variables, states, otherwise, 1.0)

    def errors_of_states(self, variables: IntArray, states: IntArray) -> FloatArray | None:
        if self.result.sampling is None:
            return None
        return self._spread(self.result.sampling.standard_errors, variables, states, np.zeros(len(states)), 0.0)

    def _spread(
        self,
        by_slot: FloatArray,
        variables: IntArray,
        states: IntArray,
        otherwise: FloatArray,
        if_observed: float,
    ) -> FloatArray:
        known = (len(self.model.depth), self.observed, self.states, if_observed)
        return spread_marginals(
            self.problem.variables, self.problem.slot_start, by_slot, known, variables, states, otherwise
        )

    @property
    def report(self) -> InferenceReport:
        result, sampling = self.result, self.result.sampling
        # Without evidence the log is 0 by definition; computing it would only add rounding or sampling error.
        log_evidence = min(result.log_evidence, 0.0) + self.log_peaks if len(self.observed) else 0.0
        if sampling is None:
            return InferenceReport(Quality.EXACT, result.algorithm, log_evidence)
        return InferenceReport(
            Quality.UNRELIABLE if sampling.doubt else Quality.ESTIMATED,
            result.algorithm,
            log_evidence,
            SamplingReport(sampling.sample_count, sampling.effective_sample_size, int(self.options.seed)),
        )

    @property
    def warnings(self) -> tuple[str, ...]:
        sampling = self.result.sampling
        if sampling is None or not sampling.doubt:
            return ()
        return (f"This answer is unreliable: {sampling.doubt}. Allow more samples, or ask for an exact answer.",)
