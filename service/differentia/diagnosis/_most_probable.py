"""The most probable explanation: the likeliest set of diseases, with every other variable summed out.

No set is likelier than any part of it. So once some set is known to have probability p, every choice whose
marginal is at most p is ruled out. A best-first search alternates that with inference on what is left.
"""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from differentia.diagnosis._inference import Inference
from differentia.diagnosis._prepared import Prepared, as_arrays
from differentia.inference import Problem, Result, reduce, solve
from differentia.inference.splitting import Tree
from differentia.messages.answers import DiseaseSet
from differentia.messages.requests import Checkpoint, Options
from differentia_store.network import FloatArray, IntArray

_MOST_NODES = 2000
_MOST_SAMPLED_NODES = 8
_MOST_OPERATIONS = 5e9
_LEAVES = 16
_LOG_TIE = 1e-9

# A choice is one disease of a variable, or all its other states together. A node is a mask of allowed choices.


@dataclass(slots=True)
class _Choices:
    variable: IntArray  # (choices,) ascending
    first: IntArray  # (disease variables,) the first choice of each
    disease: list[int]  # (choices,) -1 for "none of them"
    slot_variable: IntArray  # one entry for each state of each disease variable
    slot_state: IntArray
    slot_choice: IntArray


def _list_choices(prepared: Prepared) -> _Choices:
    by_variable: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for position, disease in enumerate(prepared.diseases):
        by_variable[disease.variable][disease.state] = position
    numbers: dict[tuple[int, int], int] = {}
    slots = [
        (variable, state, numbers.setdefault((variable, diseases.get(state, -1)), len(numbers)))
        for variable, diseases in sorted(by_variable.items())
        for state in range(len(prepared.variables[variable].states))
    ]
    variables = np.array([variable for variable, _ in numbers])
    first = np.flatnonzero(np.diff(variables, prepend=-1))
    return _Choices(variables, first, [disease for _, disease in numbers], *np.array(slots).T.copy())


class _Search:
    def __init__(self, prepared: Prepared, evidence: dict[int, int], options: Options, checkpoint: Checkpoint) -> None:
        self.model, self.evidence, self.options, self.checkpoint = prepared.model, evidence, options, checkpoint
        self.choices = choices = _list_choices(prepared)
        self.owner = np.searchsorted(choices.variable[choices.first], choices.variable)
        self.best, self.log_best = np.zeros(len(choices.variable), bool), -math.inf
        self.tried: set[bytes] = set()
        self.sampled: list[Inference] = []
        self.operations = 0.0

    def infer(self, allowed: np.ndarray) -> Inference | None:
        """Infer with the disease variables kept to the allowed choices. None if that is impossible."""
        choices, slot_allowed = self.choices, allowed[self.choices.slot_choice]
        state_count = np.bincount(choices.slot_variable, slot_allowed)[choices.slot_variable]
        settled = slot_allowed & (state_count == 1)
        given = dict(zip(choices.slot_variable[settled].tolist(), choices.slot_state[settled].tolist(), strict=True))
        given |= self.evidence
        observed, states = as_arrays(given)
        problem = reduce(self.model, observed, states, choices.variable[choices.first])
        first_slot = np.full(len(self.model.depth), -1)
        first_slot[problem.variables] = problem.slot_start[:-1]
        barred = ~slot_allowed & (first_slot[choices.slot_variable] >= 0)
        problem.log_weights[(first_slot[choices.slot_variable] + choices.slot_state)[barred]] = -np.inf
        result = solve(problem, self.options, self.checkpoint)
        if result is None:
            return None
        inference = Inference(self.model, observed, states, problem, result, self.options)
        self.operations += result.operations + 50 * len(self.model.depth)
        self.sampled += [inference] * bool(result.sampling)
        return inference

    def chances(self, inference: Inference) -> FloatArray:
        choices = self.choices
        by_slot = inference.of_states(choices.slot_variable, choices.slot_state, np.zeros(len(choices.slot_state)))
        return np.bincount(choices.slot_choice, by_slot).astype(np.float64)

    def likeliest(self, scores: FloatArray) -> np.ndarray:
        """Return a mask with each variable's best choice alone."""
        mask = np.zeros(len(scores), bool)
        mask[np.lexsort((-scores, self.owner))[self.choices.first]] = True
        return mask

    def offer(self, complete: np.ndarray) -> None:
        if complete.tobytes() not in self.tried:
            self.tried.add(complete.tobytes())
            inference = self.infer(complete)
            if inference and inference.result.log_evidence > self.log_best:
                self.best, self.log_best = complete, inference.result.log_evidence

    def offer_modes(self, root: Inference) -> None:
        tree = Tree(root.problem, self.checkpoint)
        tree.grow(_LEAVES, 1)
        for leaf in sorted(tree.leaves, key=lambda each: -each.assessment.log_evidence)[:3]:
            self.offer(self.likeliest(self.chances(replace(root, result=Result("", leaf.found.beliefs, 0)))))

    def expand(self, inference: Inference) -> list[tuple[float, np.ndarray]]:
        """Return the nodes below this one that could still beat the best set, each with its log bound."""
        chances = self.chances(inference)
        rounded = self.likeliest(chances)
        self.offer(rounded)
        # A variable that nothing ties to another takes its best choice, whatever the rest do.
        alone = np.isin(self.choices.variable, _untied(inference.problem))
        with np.errstate(divide="ignore"):
            log_chances = np.log(chances)
        log_node = inference.result.log_evidence + log_chances[alone & rounded].sum()
        allowed = np.where(alone, rounded, log_node + log_chances > self.log_best + _LOG_TIE)
        left = np.bincount(self.owner, allowed)
        if left.min() == 0:
            return []
        if left.max() == 1:
            self.offer(allowed)
            return []
        doubt = np.where(allowed & ~rounded, chances, -1)
        split = self.owner == self.owner[np.argmax(doubt)]
        return [
            (log_node + log_chances[choice], allowed & ~split | (np.arange(len(allowed)) == choice))
            for choice in np.flatnonzero(split & allowed)
        ]


def _untied(problem: Problem) -> IntArray:
    tied = np.diff(problem.link_start[problem.slot_start]) > 0
    tied[problem.factors.scope] = True
    return problem.variables[~tied]


def most_probable_explanation(
    prepared: Prepared, evidence: dict[int, int], options: Options, checkpoint: Checkpoint
) -> tuple[DiseaseSet, Inference]:
    """Also return the inference that the set's probability is relative to."""
    search = _Search(prepared, evidence, options, checkpoint)
    root = prepared.infer(evidence, search.choices.variable[search.choices.first], options, checkpoint)
    if len(root.problem.leaks):
        search.offer_modes(root)
    waiting: list[tuple[float, int, np.ndarray]] = []
    node: Inference | None = root
    arrival = count()
    for visited in count():
        for log_bound, allowed in search.expand(node) if node else ():
            # Until some possible set is known, dive: the newest node goes first.
            key = -log_bound if search.log_best > -math.inf else -1e300 * (1 + visited / _MOST_NODES)
            heapq.heappush(waiting, (key, next(arrival), allowed))
        while waiting and -waiting[0][0] <= search.log_best + _LOG_TIE:
            heapq.heappop(waiting)
        spent = (
            visited > _MOST_NODES or search.operations > _MOST_OPERATIONS or len(search.sampled) > _MOST_SAMPLED_NODES
        )
        if not waiting or (spent and search.log_best > -math.inf):
            break
        node = search.infer(heapq.heappop(waiting)[2])
    diseases = sorted(
        prepared.diseases[at].id
        for choice in np.flatnonzero(search.best)
        if (at := search.choices.disease[choice]) >= 0
    )
    probability = math.exp(min(search.log_best - root.result.log_evidence, 0))
    proved = not (waiting or search.sampled or root.result.sampling)
    return DiseaseSet(tuple(diseases), probability, proved), root
