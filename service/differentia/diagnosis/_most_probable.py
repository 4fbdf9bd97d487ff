"""The most probable explanation: the likeliest set of diseases, with every other variable summed out.

No set is likelier than any part of it. So once some set is known to have probability p, every choice whose
marginal is at most p is ruled out. A best-first search alternates that with inference on what is left.

A choice is one disease of a variable, or all its other states together. A node of the search is a mask of the choices
that are still allowed, and it is complete when each variable has one.
"""

import heapq
import math
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import numpy as np

from differentia.diagnosis._inference import Inference, as_arrays
from differentia.diagnosis._layout import first_slots
from differentia.diagnosis._patient import Patient
from differentia.diagnosis._prepared import Prepared
from differentia.inference import Problem, Result, reduce, solve
from differentia.inference.splitting import Tree
from differentia.messages.answers import DiseaseSet
from differentia.messages.requests import Checkpoint, Options
from differentia_store.network import FloatArray, IntArray

# The budget. Past it, the best set so far is given as not proved.
_MOST_NODES = 2000
_MOST_SAMPLED_NODES = 8
_MOST_OPERATIONS = 5e9
_OPERATIONS_PER_VARIABLE = 50  # for making a node's problem

# The first sets to try are the modes of the heaviest leaves of a small tree of splits.
_LEAVES = 16
_MODES_TRIED = 3

_LOG_TIE = 1e-9
_ABOVE_EVERY_BOUND = 1e300
_NO_DISEASE = -1


@dataclass(slots=True)
class _Choices:
    disease_variables: IntArray  # ascending
    first: IntArray  # each of those's first choice
    owner: IntArray  # each choice's place among `disease_variables`
    disease: list[int]  # each choice's
    slot_variable: IntArray  # one entry for each state of each disease variable
    slot_state: IntArray
    slot_choice: IntArray


class _SearchNode(NamedTuple):
    """A heap of these gives the most promising first."""

    negated_priority: float
    arrival: int
    allowed: np.ndarray


def most_probable_explanation(
    patient: Patient, options: Options, checkpoint: Checkpoint
) -> tuple[DiseaseSet, Inference]:
    """Return the likeliest set of diseases, and the inference that its probability is relative to."""
    search = _Search(patient, options, checkpoint)
    root = patient.infer(patient.evidence.states, search.choices.disease_variables, options, checkpoint)
    is_exhausted = search.run(root)
    chosen = [search.choices.disease[choice] for choice in np.flatnonzero(search.best)]
    ids = sorted(patient.prepared.diseases[disease].id for disease in chosen if disease != _NO_DISEASE)
    probability = math.exp(min(search.log_best - root.result.log_evidence, 0))
    is_proved = is_exhausted and not search.sampled_nodes and not root.result.sampling
    return DiseaseSet(tuple(ids), probability, is_proved), root


def _list_choices(prepared: Prepared) -> _Choices:
    disease_of = {(disease.variable, disease.state): index for index, disease in enumerate(prepared.diseases)}
    disease_variables = np.unique(prepared.disease_variables)
    numbers: dict[tuple[int, int], int] = {}  # of each choice, by its owner and its disease
    slots = []
    for owner, variable in enumerate(disease_variables.tolist()):
        for state in range(prepared.state_counts[variable]):
            disease = disease_of.get((variable, state), _NO_DISEASE)
            choice = numbers.setdefault((owner, disease), len(numbers))
            slots.append((variable, state, choice))
    owners = np.array([owner for owner, _ in numbers])
    first = np.flatnonzero(np.diff(owners, prepend=-1))
    return _Choices(disease_variables, first, owners, [disease for _, disease in numbers], *np.array(slots).T.copy())


class _Search:
    def __init__(self, patient: Patient, options: Options, checkpoint: Checkpoint) -> None:
        self._patient = patient
        self._options = options
        self._checkpoint = checkpoint
        self.choices = _list_choices(patient.prepared)
        self.best = np.zeros(len(self.choices.owner), bool)
        self.log_best = -math.inf
        self.sampled_nodes = 0
        self._operations = 0.0
        self._tried: set[bytes] = set()

    def run(self, root: Inference) -> bool:
        """Search until no node could beat the best set, or the budget is spent. Say whether it was the former."""
        if len(root.problem.leaks):
            self._offer_modes(root)
        waiting: list[_SearchNode] = []
        arrivals = count()
        inference: Inference | None = root
        visited = 0
        while True:
            children = self._expand(inference) if inference else []
            for log_bound, allowed in children:
                heapq.heappush(waiting, _SearchNode(-self._priority(log_bound, visited), next(arrivals), allowed))
            if not waiting or -waiting[0].negated_priority <= self.log_best + _LOG_TIE:
                return True
            if self._has_a_set() and self._is_spent(visited):
                return False
            inference = self._infer(heapq.heappop(waiting).allowed)
            visited += 1

    def _has_a_set(self) -> bool:
        return self.log_best > -math.inf

    def _priority(self, log_bound: float, visited: int) -> float:
        if self._has_a_set():
            return log_bound
        # Until some possible set is known, dive: the newest node goes first.
        return _ABOVE_EVERY_BOUND * (1 + visited / _MOST_NODES)

    def _is_spent(self, visited: int) -> bool:
        return visited > _MOST_NODES or self._operations > _MOST_OPERATIONS or self.sampled_nodes > _MOST_SAMPLED_NODES

    def _expand(self, inference: Inference) -> list[tuple[float, np.ndarray]]:
        """Return the nodes below this one that could still beat the best set, each with its log bound."""
        choices = self.choices
        chances = self._chances(inference)
        rounded = self._likeliest(chances)
        self._offer(rounded)

        # A variable that nothing ties to another takes its best choice, whatever the rest do.
        is_alone = np.isin(choices.disease_variables, _untied(inference.problem))[choices.owner]
        with np.errstate(divide="ignore"):
            log_chances = np.log(chances)
        log_bounds = inference.result.log_evidence + log_chances[is_alone & rounded].sum() + log_chances
        allowed = np.where(is_alone, rounded, log_bounds > self.log_best + _LOG_TIE)
        choices_left = np.bincount(choices.owner, allowed)
        if choices_left.min() == 0:
            return []
        if choices_left.max() == 1:
            self._offer(allowed)
            return []

        # Branch on the variable whose runner-up is likeliest.
        runner_up = np.argmax(np.where(allowed & ~rounded, chances, -1))
        is_branched = choices.owner == choices.owner[runner_up]
        children = []
        for choice in np.flatnonzero(is_branched & allowed):
            child = allowed & ~is_branched
            child[choice] = True
            children.append((log_bounds[choice], child))
        return children

    def _offer(self, complete: np.ndarray) -> None:
        """Score a complete node, and keep it if it is the best so far."""
        if complete.tobytes() in self._tried:
            return
        self._tried.add(complete.tobytes())
        inference = self._infer(complete)
        if inference and inference.result.log_evidence > self.log_best:
            self.best = complete
            self.log_best = inference.result.log_evidence

    def _offer_modes(self, root: Inference) -> None:
        tree = Tree(root.problem, self._checkpoint)
        tree.grow(_LEAVES, 1)
        heaviest_first = sorted(tree.leaves, key=lambda leaf: -leaf.assessment.log_evidence)
        for leaf in heaviest_first[:_MODES_TRIED]:
            believed = replace(root, result=Result("", leaf.found.beliefs, 0))
            self._offer(self._likeliest(self._chances(believed)))

    def _infer(self, allowed: np.ndarray) -> Inference | None:
        """Infer with the disease variables kept to the allowed choices. Return None if that is impossible."""
        choices = self.choices
        model = self._patient.model
        is_allowed = allowed[choices.slot_choice]

        # A variable with one state left is as good as observed.
        states_left = np.bincount(choices.slot_variable, is_allowed)[choices.slot_variable]
        is_settled = is_allowed & (states_left == 1)
        settled = zip(choices.slot_variable[is_settled].tolist(), choices.slot_state[is_settled].tolist(), strict=True)
        observed, states = as_arrays(dict(settled) | self._patient.evidence.states)
        problem = reduce(model, observed, states, choices.disease_variables)

        first_slot = first_slots(model, problem)[choices.slot_variable]
        is_barred = ~is_allowed & (first_slot >= 0)
        problem.log_weights[(first_slot + choices.slot_state)[is_barred]] = -np.inf
        result = solve(problem, self._options, self._checkpoint)
        if result is None:
            return None
        self._operations += result.operations + _OPERATIONS_PER_VARIABLE * len(model.depth)
        if result.sampling:
            self.sampled_nodes += 1
        return Inference(model, observed, states, problem, result, self._options)

    def _chances(self, inference: Inference) -> FloatArray:
        """Return each choice's marginal."""
        by_slot = inference.of_states(self.choices.slot_variable, self.choices.slot_state)
        return np.bincount(self.choices.slot_choice, by_slot).astype(np.float64)

    def _likeliest(self, chances: FloatArray) -> np.ndarray:
        """Return the complete node that has each variable's best choice."""
        by_owner_and_best_first = np.lexsort((-chances, self.choices.owner))
        complete = np.zeros(len(chances), bool)
        complete[by_owner_and_best_first[self.choices.first]] = True
        return complete


def _untied(problem: Problem) -> IntArray:
    """Return the variables that have no link and are in no factor."""
    is_tied = np.diff(problem.link_start[problem.slot_start]) > 0
    is_tied[problem.factors.scope] = True
    return problem.variables[~is_tied]
