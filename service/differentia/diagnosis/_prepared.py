"""A network made ready for questions."""

from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from differentia.diagnosis._inference import Inference, infer
from differentia.diagnosis._likelihoods import likelihood_table
from differentia.diagnosis._poor_fit import Rivals
from differentia.diagnosis._ranges import Uncertainty
from differentia.diagnosis._unexplained import ExplainingLinks
from differentia.errors import InvalidArgumentError
from differentia.inference import Model, compile_model
from differentia.messages.notices import Notice
from differentia.messages.requests import DEFAULT_OPTIONS, UNCERTAIN, deadline_in
from differentia.vocabulary import Evidence, Lexicon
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

# Rough sizes of Python's objects and their indexes. The cache of revisions needs them only to within a factor of two.
_BYTES_PER_VARIABLE = 600
_BYTES_PER_LABEL = 300


class Priors(NamedTuple):
    probabilities: FloatArray  # of each disease, before any finding
    notices: tuple[Notice, ...] = ()


class Prepared:
    """A network with all that questions need of it. It holds nothing of any patient, so threads share it.

    Variables and diseases go by their positions in the network. `notices` go out with every answer.
    """

    def __init__(self, network: Network, revision: str = "", notices: tuple[Notice, ...] = ()) -> None:
        self.network = network
        self.revision = revision
        self.notices = notices
        self.variables = network.variables
        self.diseases = network.diseases
        self.model = compile_model(network)
        self.lexicon = Lexicon.of(network)
        self.graph = NetworkGraph(network)
        self.size = _estimated_bytes(network, self.model)

        # A disease is one state of one variable.
        self.disease_variables = np.array([disease.variable for disease in network.diseases], np.int64)
        self.disease_states = np.array([disease.state for disease in network.diseases], np.int64)
        self.id_ranks = _id_ranks(network)
        # A root that no finding touches keeps its prior, so inference can leave it out. The others depend on parents.
        self.root_priors, self.dependent_diseases = _root_priors_and_dependent_variables(network)
        self.causes_and_diseases = np.flatnonzero(
            np.bincount(np.append(self.model.link_parent, self.disease_variables))
        )

        # What follows is None unless a patient has exactly one disease.
        self.sole_variable = sole_disease_variable(network.variables, network.diseases)
        self.likelihoods = None
        # An ontology's terms imply each other, and a real one is far too large for a table.
        if self.sole_variable is not None and not network.ontology and self.is_flat:
            self.likelihoods = likelihood_table(network, self.sole_variable)
        self.explaining_links = None
        if self.sole_variable is not None:
            self.explaining_links = ExplainingLinks(self.model, self.sole_variable, self.disease_states)

        self.uncertainty = Uncertainty.of(network, is_exclusive=self.sole_variable is not None)

        self.is_finding = np.array([not variable.hidden for variable in network.variables])
        self.is_finding[self.disease_variables] = False
        self.rivals = Rivals(self.model, network.variables, self.is_finding)
        self.has_zeros = _has_zeros(self.model)
        self.required = np.array([variable.required for variable in network.variables])
        self.groups = _findings_by_group(network)
        self.state_counts = np.array([len(variable.states) for variable in network.variables])
        self.costs = np.array([variable.cost or 1.0 for variable in network.variables])
        self.harms = _harms_of_tests(network)
        self.gaussians = _gaussians(network)
        self.follow_ups = _follow_ups_by_gate(self.lexicon)

        self.levels = _diseases_by_level(network)
        self.named_levels = {level.urgency: level for level in network.levels or ()}
        self.red_flags = _red_flag_urgencies(network)

    def __reduce__(self) -> tuple[type[Self], tuple[Network, str, tuple[Notice, ...]]]:
        """Have another process prepare the network for itself. Overridden priors are not sent."""
        return type(self), (self.network, self.revision, self.notices)

    def with_other_priors(self, model: Model, root_priors: FloatArray) -> "Prepared":
        """Return a copy that shares everything else."""
        changed = object.__new__(Prepared)
        vars(changed).update(vars(self), model=model, root_priors=root_priors)
        vars(changed).pop("priors", None)  # the cached property
        return changed

    def warm(self) -> None:
        """Do now what the first questions would otherwise wait for."""
        _ = self.priors, self.rivals.chances, self.network.digest
        self.lexicon.knows("")

    @cached_property
    def priors(self) -> Priors:
        if not len(self.dependent_diseases):
            return Priors(self.root_priors)
        inference = infer(self.model, {}, self.dependent_diseases, DEFAULT_OPTIONS, deadline_in(None))
        assert inference  # with no findings, nothing can conflict
        inferred = inference.of_states(self.disease_variables, self.disease_states, self.root_priors)
        is_dependent = np.isin(self.disease_variables, self.dependent_diseases)
        probabilities = np.where(is_dependent, inferred, self.root_priors)
        if inference.result.sampling:
            return Priors(probabilities, (Notice("ESTIMATED_PRIORS", "The priors are estimated by sampling."),))
        return Priors(probabilities)

    @property
    def findings(self) -> list[Variable]:
        return list(compress(self.variables, self.is_finding))

    @cached_property
    def is_flat(self) -> bool:
        """Whether a patient has exactly one disease, and the findings depend on nothing else."""
        if self.sole_variable is None:
            return False
        return all(conditional.parents in ((), (self.sole_variable,)) for conditional in self.network.conditionals)

    def disease_probabilities(self, inference: Inference) -> FloatArray:
        """Read each disease's probability from an inference. One that the findings do not touch has its prior."""
        return inference.of_states(self.disease_variables, self.disease_states, self.priors.probabilities)

    def is_observed(self, disease: Disease, evidence: Evidence) -> bool:
        """Say whether the disease was itself given. Its rivals are not, though it may rule them out."""
        state = evidence.states.get(disease.variable, UNCERTAIN)
        if state == UNCERTAIN:
            return False
        return state == disease.state or disease.variable not in self.lexicon.exclusive

    def rules_out(self, probabilities: FloatArray) -> np.ndarray:
        """Mark the diseases that were possible, and are no longer. The last axis has the diseases."""
        is_ruled_out: np.ndarray = (probabilities == 0) & (self.priors.probabilities > 0)
        return is_ruled_out

    def require_diseases(self) -> None:
        if not self.diseases:
            raise InvalidArgumentError(
                "The network declares no diseases. Load it with `diseases=VARIABLE`, or ask with `differentia query`."
            )


def _id_ranks(network: Network) -> IntArray:
    """Return each disease's place in the order of their ids, which settles ties."""
    ids = [disease.id for disease in network.diseases]
    by_id = sorted(range(len(ids)), key=ids.__getitem__)
    return np.argsort(np.array(by_id, np.int64))


def _root_priors_and_dependent_variables(network: Network) -> tuple[FloatArray, IntArray]:
    root_priors = np.zeros(len(network.diseases))
    dependent = set()
    for index, disease in enumerate(network.diseases):
        conditional = network.conditionals[disease.variable]
        if isinstance(conditional, Table) and not conditional.parents:
            root_priors[index] = conditional.probabilities[disease.state]
        else:
            dependent.add(disease.variable)
    return root_priors, np.array(sorted(dependent), np.int64)


def _has_zeros(model: Model) -> bool:
    """Say whether any table, link or leak makes something impossible."""
    leaks = model.leaks[model.triggered_state >= 0]
    has_empty_cell = np.isneginf(model.tables.log_cells).any()
    has_certain_link = (model.link_strength == 1).any()
    has_no_leak = (leaks == 0).any()
    return bool(has_empty_cell or has_certain_link or has_no_leak)


def _findings_by_group(network: Network) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for finding, variable in enumerate(network.variables):
        if variable.group:
            groups.setdefault(variable.group, []).append(finding)
    return groups


def _harms_of_tests(network: Network) -> dict[int, float]:
    return {finding: variable.harm for finding, variable in enumerate(network.variables) if variable.harm is not None}


def _gaussians(network: Network) -> dict[int, Gaussian]:
    conditionals = enumerate(network.conditionals)
    return {finding: conditional for finding, conditional in conditionals if isinstance(conditional, Gaussian)}


def _follow_ups_by_gate(lexicon: Lexicon) -> dict[Gate, list[int]]:
    follow_ups: dict[Gate, list[int]] = {}
    for finding, gate in lexicon.gates.items():
        follow_ups.setdefault(gate, []).append(finding)
    return follow_ups


def _diseases_by_level(network: Network) -> dict[int, IntArray]:
    """Return the diseases that are at least as urgent as each level, starting from the most urgent level."""
    urgencies = np.array([disease.urgency or np.inf for disease in network.diseases])
    levels = sorted({disease.urgency for disease in network.diseases if disease.urgency})
    return {level: np.flatnonzero(urgencies <= level) for level in levels}


def _red_flag_urgencies(network: Network) -> dict[int, int]:
    return {finding: variable.urgency for finding, variable in enumerate(network.variables) if variable.urgency}


def _estimated_bytes(network: Network, model: Model) -> int:
    """Count the model's arrays, the network's own, and the names with their indexes."""
    array_bytes = sum(array.nbytes for array in (*model[:-1], *model.tables))
    named: list[Variable | Disease] = [*network.variables, *network.diseases]
    labels: list[str] = []
    for part in named:
        labels += [part.id, part.name, *part.synonyms]
    text_bytes = sum(map(len, labels))
    # The network holds the numbers once more, and the indexes hold the names once more.
    return 2 * (array_bytes + text_bytes) + _BYTES_PER_VARIABLE * len(named) + _BYTES_PER_LABEL * len(labels)
