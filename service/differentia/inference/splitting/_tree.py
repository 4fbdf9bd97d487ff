"""Disjoint parts of the space of assignments, made by fixing doubtful causes on and off.

Belief propagation goes wrong where one cause may explain several findings, and can settle on the wrong one of two
look-alikes. With that cause fixed, both faults are gone. A leaf propagates only when it is asked for its beliefs.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from differentia.inference._jit import inner_loop, kernel
from differentia.inference._problem import FLOOR, LOG_LEAST_WEIGHT, Problem, count_numbers
from differentia.inference.splitting._beliefs import LoopyBeliefs, propagate
from differentia.inference.splitting._graph import VariableGraph, build_graph
from differentia.messages.requests import Checkpoint
from differentia_store.network import FloatArray, IntArray

_DOUBT_WORTH = 4.0  # by how many nats a leaf's weight may be too low, for each unit of doubt
_LEAST_DOUBT = 1e-3  # a belief below this is not worth weighing
_EXPLAINED = 0.5  # how much a finding still ties its causes once fixed ones explain it


class Assessment(NamedTuple):
    found: LoopyBeliefs
    log_evidence: float  # Bethe's estimate, without the tables' scales
    doubts: FloatArray  # (slots,) each one's chance, times how much of two findings or more rests on it
    log_stake: float  # of the evidence that the leaf may be hiding


class Leaf:
    """One part: the problem with some states ruled out."""

    def __init__(
        self, problem: Problem, graph: VariableGraph, log_weights: FloatArray, start: LoopyBeliefs | None
    ) -> None:
        """Propagation will go on from `start`, or else begin from nothing."""
        self._problem = problem
        self._graph = graph
        self._start = start
        self.log_weights = log_weights  # (slots,) the problem's, and -inf for the states outside the leaf

    @cached_property
    def _normalised(self) -> tuple[FloatArray, float]:
        return _normalise(self._problem.slot_start, self.log_weights)

    @property
    def priors(self) -> FloatArray:
        """(slots,) The weights, summing to 1 for each variable. One is 0 only if its state is ruled out."""
        return self._normalised[0]

    @property
    def log_total_weight(self) -> float:
        """The log weight of all its assignments together, before any finding or table."""
        return self._normalised[1]

    @cached_property
    def assessment(self) -> Assessment:
        beliefs = np.zeros(len(self.priors))
        triggers = np.zeros(len(self._graph.edge_finding))
        if self._start:
            beliefs = self._start.beliefs
            triggers = self._start.triggers
        return Assessment(*_assess(self._problem, self._graph, self.log_weights, self.priors, beliefs, triggers))

    @property
    def found(self) -> LoopyBeliefs:
        return self.assessment.found

    def with_weights(self, log_weights: FloatArray) -> "Leaf":
        """Return a leaf like this one, which starts from its beliefs if it has any yet."""
        start = self.found if "assessment" in vars(self) else None
        return Leaf(self._problem, self._graph, log_weights, start)


class Tree:
    """A problem's parts. The leaves always cover every assignment exactly once."""

    def __init__(self, problem: Problem, checkpoint: Checkpoint) -> None:
        self.problem = problem
        self.graph = build_graph(problem)
        self.checkpoint = checkpoint
        self.owners = self.graph.owner
        self.root = Leaf(problem, self.graph, problem.log_weights, None)
        self.leaves = [self.root]

    def split(self, leaf: Leaf, slot: int) -> tuple[Leaf, Leaf]:
        """Replace a leaf by its parts without the slot and with it, and return them."""
        self.checkpoint()
        variable = self.owners[slot]
        without = leaf.log_weights.copy()
        without[slot] = -np.inf
        only = leaf.log_weights.copy()
        only[self.problem.slot_start[variable] : self.problem.slot_start[variable + 1]] = -np.inf
        only[slot] = leaf.log_weights[slot]
        parts = leaf.with_weights(without), leaf.with_weights(only)
        self.leaves.remove(leaf)
        self.leaves.extend(parts)
        return parts

    def grow(self, count: int, least_stake: float) -> None:
        """Split whichever leaf has most at stake, until there are so many, or none has that share of the heaviest."""
        while len(self.leaves) < count:
            leaf = max(self.leaves, key=lambda leaf: leaf.assessment.log_stake)
            log_heaviest = max(leaf.assessment.log_evidence for leaf in self.leaves)
            if leaf.assessment.log_stake <= log_heaviest + math.log(least_stake):
                break
            self.split(leaf, int(leaf.assessment.doubts.argmax()))


@kernel(lambda slot_start, log_weights: 3.0 * len(log_weights))
def _normalise(slot_start: IntArray, log_weights: FloatArray) -> tuple[FloatArray, float]:
    priors = np.zeros(len(log_weights))
    product = 1.0
    log_sum = 0.0
    for variable in range(len(slot_start) - 1):
        slots = range(np.uint64(slot_start[variable]), np.uint64(slot_start[variable + 1]))
        peak = -np.inf
        for slot in slots:
            peak = max(peak, log_weights[slot])
        mass = 0.0
        for slot in slots:
            if log_weights[slot] > -np.inf:
                gap = log_weights[slot] - peak
                priors[slot] = math.exp(max(gap, LOG_LEAST_WEIGHT)) if gap < 0 else 1.0
                mass += priors[slot]
        for slot in slots:
            priors[slot] = priors[slot] / mass if mass > 0 else 0.0
        product, log_sum = _gathered(product * mass, log_sum + peak)
    return priors, log_sum + math.log(product)


@inner_loop
def _gathered(product: float, log_sum: float) -> tuple[float, float]:
    """Move a running product into a sum of logs before it can leave the range of a double."""
    return (product, log_sum) if 1e-100 < product < 1e100 else (1.0, log_sum + math.log(product))


@inner_loop
def _bethe(
    problem: Problem, graph: VariableGraph, log_weights: FloatArray, found: LoopyBeliefs, chances: FloatArray
) -> float:
    """Estimate the log evidence (Yedidia, Freeman and Weiss, 2005). `chances` start as the leaks.

    Their first row becomes each finding's chance, and the second its chance by the fixed causes alone.
    """
    product = 1.0
    log_sum = problem.log_constant
    for variable in range(len(problem.variables)):
        first = problem.slot_start[variable]
        best = 0
        size = problem.slot_start[variable + 1] - first
        for state in range(size):
            best = state if found.beliefs[first + state] > found.beliefs[first + best] else best
        product /= found.beliefs[first + best]
        log_sum += log_weights[first + best]
        cell = graph.strength_start[variable] + best
        is_fixed = found.priors[first + best] == 1
        for edge in range(graph.edge_start[variable], graph.edge_start[variable + 1]):
            finding = graph.edge_finding[edge]
            others = found.others[edge]
            trigger = found.triggers[edge]
            ratio = (others + (1 - others) * graph.strengths[cell]) / (others + (1 - others) * trigger)
            product, log_sum = _gathered(product * ratio, log_sum)
            cell += size
            chances[0, finding] += (1 - chances[0, finding]) * trigger
            by_fixed = trigger if is_fixed else 0.0
            chances[1, finding] += (1 - chances[1, finding]) * by_fixed
        for member in graph.members[graph.member_start[variable] : graph.member_start[variable + 1]]:
            offset = graph.message_start[member]
            mass = 0.0
            for state in range(size):
                mass += found.heard[offset + state] * found.messages[offset + state]
            product, log_sum = _gathered(product * found.heard[offset + best] / mass, log_sum)
        product, log_sum = _gathered(product, log_sum)
    for chance in chances[0]:
        log_sum += math.log(chance + FLOOR)
    for log_mass in found.log_masses:
        log_sum += log_mass
    return log_sum + math.log(product)


@inner_loop
def _doubt(
    problem: Problem, graph: VariableGraph, found: LoopyBeliefs, unexplained: FloatArray, doubts: FloatArray
) -> None:
    """Fill in each slot's doubt.

    A finding's `part` is how much of it would rest on the slot. Products of two are what propagation gets wrong.
    """
    for variable in range(len(problem.variables)):
        first = problem.slot_start[variable]
        possible = 0
        size = problem.slot_start[variable + 1] - first
        first_edge = graph.edge_start[variable]
        count = graph.edge_start[variable + 1] - graph.edge_start[variable]
        for slot in range(first, first + size):
            if found.priors[slot] > 0:
                possible += 1
        if possible <= 1:
            continue
        for slot in range(first, first + size):
            if problem.link_start[slot + 1] - problem.link_start[slot] < 2 or found.beliefs[slot] < _LEAST_DOUBT:
                continue
            pairs = summed = 0.0
            for index in range(count):
                others = found.others[first_edge + index]
                cell = graph.strength_start[variable] + index * size
                added = (1 - others) * graph.strengths[cell + slot - first]
                part = abs(added) / (others + max(added, 0.0))
                part *= _EXPLAINED + unexplained[graph.edge_finding[first_edge + index]]
                pairs += summed * part
                summed += part
            doubts[slot] = found.beliefs[slot] * min(pairs, 1.0)


@kernel(lambda problem, *_: 50.0 * count_numbers(problem))
def _assess(
    problem: Problem,
    graph: VariableGraph,
    log_weights: FloatArray,
    priors: FloatArray,
    beliefs: FloatArray,
    triggers: FloatArray,
) -> tuple[LoopyBeliefs, float, FloatArray, float]:
    """Propagate in one leaf, and return the fields of its `Assessment`."""
    found = propagate(problem, graph, priors, beliefs, triggers)
    doubt = 0.0
    rows = np.zeros((2, len(problem.leaks)))
    doubts = np.zeros(len(log_weights))
    for finding, leak in enumerate(problem.leaks):
        rows[0, finding] = rows[1, finding] = leak
    log_evidence = _bethe(problem, graph, log_weights, found, rows)
    for finding in range(len(problem.leaks)):
        rows[1, finding] = min(abs(1 - rows[1, finding] / (rows[0, finding] + FLOOR)), 1.0)
    _doubt(problem, graph, found, rows[1], doubts)
    for slot_doubt in doubts:
        doubt += _DOUBT_WORTH * slot_doubt
    return found, log_evidence, doubts, log_evidence + doubt + np.log(-math.expm1(-doubt))
