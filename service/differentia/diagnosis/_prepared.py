"""A network made ready for questions, and the inference that every question starts from."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from differentia.diagnosis._inference import Inference
from differentia.diagnosis._measurements import log_densities
from differentia.diagnosis._profiles import Profiles
from differentia.errors import ImpossibleEvidenceError, InvalidArgumentError
from differentia.inference import (
    NO_FORECASTS,
    Model,
    compile_model,
    forecasts_for,
    proved_impossible,
    reduce,
    smallest_conflict,
    solve,
)
from differentia.messages.notices import Notice, Notices
from differentia.messages.requests import DEFAULT_OPTIONS, Checkpoint, Options, deadline_in
from differentia.vocabulary import Evidence, Lexicon, listed
from differentia_store.network import (
    Disease,
    FloatArray,
    Gaussian,
    IntArray,
    Network,
    Table,
    Variable,
    sole_disease_variable,
)
from differentia_store.network.graph import NetworkGraph
from differentia_store.network.knowledge import Gate

NO_TARGETS = np.empty(0, np.int64)


def as_arrays(evidence: dict[int, int]) -> tuple[IntArray, IntArray]:
    return np.array(list(evidence), np.int64), np.array(list(evidence.values()), np.int64)


def _estimated_bytes(network: Network, model: Model) -> int:
    """Count the model's arrays, the network's own, and the names with their indexes."""
    arrays = sum(each.nbytes for each in (*model[:-1], *model.tables))
    items: list[Variable | Disease] = [*network.variables, *network.diseases]
    labels = [label for item in items for label in (item.id, item.name, *item.synonyms)]
    return 2 * arrays + 600 * len(items) + 300 * len(labels) + 2 * sum(map(len, labels))


class _Parts(NamedTuple):
    revision: str
    notices: tuple[Notice, ...]  # go out with every answer
    network: Network
    variables: tuple[Variable, ...]
    diseases: tuple[Disease, ...]
    model: Model
    lexicon: Lexicon
    graph: NetworkGraph
    sole_variable: int | None
    gaussians: dict[int, Gaussian]
    disease_variables: IntArray
    disease_states: IntArray
    root_priors: FloatArray  # a root that no finding touches keeps these, so inference can leave it out
    dependent_diseases: IntArray  # the variables that are no such roots
    causes_and_diseases: IntArray
    state_counts: IntArray
    is_finding: np.ndarray
    follow_ups: dict[Gate, list[int]]
    costs: FloatArray
    levels: dict[int, IntArray]  # the diseases that are at least so urgent, from the most urgent level
    red_flags: dict[int, int]  # their urgencies
    profiles: Profiles
    size: int
    log_peaks: tuple[tuple[int, float], ...] = ()  # taken out of measured findings' tables, to keep those at most 1
    unmeasured: "Prepared | None" = None  # what this was made from, whose priors still hold


class Prepared(_Parts):
    """Built once for each revision, and shared between threads. A request derives its own with `_replace`."""

    def __new__(cls, network: Network, revision: str = "", notices: tuple[Notice, ...] = ()) -> Self:
        model, root_priors, dependent = compile_model(network), np.zeros(len(network.diseases)), set()
        for position, disease in enumerate(network.diseases):
            conditional = network.conditionals[disease.variable]
            if isinstance(conditional, Table) and not conditional.parents:
                root_priors[position] = conditional.probabilities[disease.state]
            else:
                dependent.add(disease.variable)
        disease_variables = np.array([disease.variable for disease in network.diseases], np.int64)
        is_finding = np.array([not variable.hidden for variable in network.variables])
        is_finding[disease_variables] = False
        urgencies = np.array([disease.urgency or np.inf for disease in network.diseases])
        lexicon, follow_ups = Lexicon.of(network), dict[Gate, list[int]]()
        for finding, gate in lexicon.gates.items():
            follow_ups.setdefault(gate, []).append(finding)
        return super().__new__(
            cls,
            revision,
            notices,
            network,
            network.variables,
            network.diseases,
            model,
            lexicon,
            NetworkGraph(network),
            sole_variable=sole_disease_variable(network.variables, network.diseases),
            gaussians={at: each for at, each in enumerate(network.conditionals) if isinstance(each, Gaussian)},
            disease_variables=disease_variables,
            disease_states=np.array([disease.state for disease in network.diseases], np.int64),
            root_priors=root_priors,
            dependent_diseases=np.array(sorted(dependent), np.int64),
            causes_and_diseases=np.flatnonzero(np.bincount(np.append(model.link_parent, disease_variables))),
            state_counts=np.array([len(variable.states) for variable in network.variables]),
            is_finding=is_finding,
            follow_ups=follow_ups,
            costs=np.array([variable.cost or 1.0 for variable in network.variables]),
            levels={
                int(level): np.flatnonzero(urgencies <= level) for level in np.unique(urgencies[urgencies < np.inf])
            },
            red_flags={at: variable.urgency for at, variable in enumerate(network.variables) if variable.urgency},
            profiles=Profiles(network),
            size=_estimated_bytes(network, model),
        )

    def __reduce__(self) -> tuple[type[Self], tuple[Network, str, tuple[Notice, ...]]]:
        """Another process prepares the network for itself, so only what a catalog gave may be sent."""
        return type(self), (self.network, self.revision, self.notices)

    def warm(self) -> None:
        """Do now what the first questions would otherwise wait for."""
        _ = self.priors, self.lexicon.knows("")

    def given(self, evidence: Evidence) -> "Prepared":
        """Return one for a patient, with their measurements and weights in its model, and their warnings."""
        if not (evidence.numbers or evidence.warnings or evidence.weights):
            return self
        model, tables, log_peaks, far = self.model, self.model.tables, [], Notices()
        if evidence.numbers:
            model = model._replace(tables=(tables := tables._replace(log_cells=tables.log_cells.copy())))
        for variable, value in evidence.numbers.items():
            logs, warnings = log_densities(self.gaussians[variable], self.variables[variable], value)
            tables.log_cells[tables.cell_start[variable] : tables.cell_start[variable + 1]] = logs - logs.max()
            log_peaks.append((variable, float(logs.max())))
            far += warnings
        dependent = self.dependent_diseases
        if evidence.weights:
            weights = np.ones(model.slot_start[-1])
            for variable, own in evidence.weights.items():
                weights[model.slot_start[variable] : model.slot_start[variable + 1]] = own
            with np.errstate(divide="ignore"):
                model = model._replace(log_likelihoods=np.log(weights))
            if others := [each for each in evidence.weights if not self.is_finding[each]]:
                dependent = np.union1d(dependent, np.intersect1d(others, self.disease_variables))
        return self._replace(
            model=model,
            notices=(*far, *evidence.warnings, *self.notices),
            dependent_diseases=dependent,
            log_peaks=tuple(reversed(log_peaks)),
            unmeasured=self,
        )

    def with_certain_leak(self, finding: int) -> Self:
        leaks = self.model.leaks.copy()
        leaks[finding] = 1
        return self._replace(model=self.model._replace(leaks=leaks))

    @cached_property
    def priors(self) -> tuple[FloatArray, tuple[Notice, ...]]:
        """Each disease's probability before any finding, and a warning if those had to be estimated."""
        if self.unmeasured:
            return self.unmeasured.priors
        if not len(self.dependent_diseases):
            return self.root_priors, ()
        inference = self.infer({}, self.dependent_diseases, DEFAULT_OPTIONS, deadline_in(None))
        priors = inference.of_states(self.disease_variables, self.disease_states, self.root_priors)
        is_root = ~np.isin(self.disease_variables, self.dependent_diseases)
        warnings = (Notice("ESTIMATED_PRIORS", "The priors are estimated by sampling."),)
        return np.where(is_root, self.root_priors, priors), warnings if inference.result.sampling else ()

    def unasked(self, evidence: Evidence) -> np.ndarray:
        """Mark the variables that can be seen in a patient, and were neither given nor implied."""
        unasked, hierarchy = self.is_finding.copy(), self.lexicon.hierarchy
        unasked[[*evidence.states, *evidence.unknown, *(hierarchy.implied(evidence.stated) if hierarchy else ())]] = (
            False
        )
        return unasked

    def askable(self, evidence: Evidence) -> np.ndarray:
        """Of those, leave out the follow-ups whose gates are not open."""
        askable = self.unasked(evidence)
        for gate, follow_ups in self.follow_ups.items():
            askable[follow_ups] &= evidence.favours(*gate)
        return askable

    def require_diseases(self) -> None:
        if not self.diseases:
            raise InvalidArgumentError(
                "The network declares no diseases. Load it with `diseases=VARIABLE`, or ask with `differentia query`."
            )

    def infer(
        self,
        evidence: dict[int, int],
        targets: IntArray,
        options: Options,
        checkpoint: Checkpoint,
        leaves: IntArray = NO_TARGETS,
    ) -> Inference:
        """`leaves` are unobserved noisy-ORs to forecast, whose parents must be among the targets."""
        inference = self.infer_if_possible(evidence, targets, options, checkpoint, leaves)
        if inference is None:
            raise self._conflict(*as_arrays(evidence), checkpoint)
        return inference

    def infer_if_possible(
        self,
        evidence: dict[int, int],
        targets: IntArray,
        options: Options,
        checkpoint: Checkpoint,
        leaves: IntArray = NO_TARGETS,
    ) -> Inference | None:
        observed, states = as_arrays(evidence)
        problem = reduce(self.model, observed, states, targets)
        forecasts = forecasts_for(self.model, observed, states, problem, leaves) if len(leaves) else NO_FORECASTS
        if (result := solve(problem, options, checkpoint, forecasts)) is None:
            return None
        log_peaks = sum(peak for variable, peak in self.log_peaks if variable in evidence)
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
