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
from differentia.inference.splitting._beliefs import Beliefs, propagate
from differentia.inference.splitting._graph import Graph, build_graph
from differentia.messages.requests import Checkpoint
from differentia_store.network import FloatArray, IntArray

_DOUBT_WORTH = 4.0  # by how many nats a leaf's weight may be too low, for each unit of doubt
_LEAST_DOUBT = 1e-3  # a belief below this is not worth weighing
_EXPLAINED = 0.5  # how much a finding still ties its causes once fixed ones explain it


class Assessment(NamedTuple):
    found: Beliefs
    log_evidence: float  # Bethe's estimate, without the tables' scales
    doubts: FloatArray  # (slots,) each one's chance, times how much of two findings or more rests on it
    log_stake: float  # of the evidence that the leaf may be hiding


class Leaf:
    def __init__(self, problem: Problem, graph: Graph, log_weights: FloatArray, start: Beliefs | None) -> None:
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
        """That of all its assignments together, before any finding or table."""
        return self._normalised[1]

    @cached_property
    def assessment(self) -> Assessment:
        beliefs, triggers = np.zeros(len(self.priors)), np.zeros(len(self._graph.edge_finding))
        if self._start:
            beliefs, triggers = self._start.beliefs, self._start.triggers
        return Assessment(*_assess(self._problem, self._graph, self.log_weights, self.priors, beliefs, triggers))

    @property
    def found(self) -> Beliefs:
        return self.assessment.found

    def with_weights(self, log_weights: FloatArray) -> "Leaf":
        """Return a leaf like this one, which starts from its beliefs if it has any yet."""
        start = self.found if "assessment" in vars(self) else None
        return Leaf(self._problem, self._graph, log_weights, start)


class Tree:
    """The leaves always cover every assignment exactly once."""

    def __init__(self, problem: Problem, checkpoint: Checkpoint) -> None:
        self.problem, self.graph, self.checkpoint = problem, build_graph(problem), checkpoint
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
    product, log_sum = 1.0, 0.0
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
def _bethe(problem: Problem, graph: Graph, log_weights: FloatArray, found: Beliefs, chances: FloatArray) -> float:
    """Estimate the log evidence (Yedidia, Freeman and Weiss, 2005). `chances` start as the leaks.

    Their first row becomes each finding's chance, and the second its chance by the fixed causes alone.
    """
    product, log_sum = 1.0, problem.log_constant
    for variable in range(len(problem.variables)):
        first, best = problem.slot_start[variable], 0
        size = problem.slot_start[variable + 1] - first
        for state in range(size):
            best = state if found.beliefs[first + state] > found.beliefs[first + best] else best
        product, log_sum = product / found.beliefs[first + best], log_sum + log_weights[first + best]
        cell, is_fixed = graph.strength_start[variable] + best, found.priors[first + best] == 1
        for edge in range(graph.edge_start[variable], graph.edge_start[variable + 1]):
            finding, others, trigger = graph.edge_finding[edge], found.others[edge], found.triggers[edge]
            ratio = (others + (1 - others) * graph.strengths[cell]) / (others + (1 - others) * trigger)
            (product, log_sum), cell = _gathered(product * ratio, log_sum), cell + size
            chances[0, finding] += (1 - chances[0, finding]) * trigger
            chances[1, finding] += (1 - chances[1, finding]) * trigger * is_fixed
        for member in graph.members[graph.member_start[variable] : graph.member_start[variable + 1]]:
            at, mass = graph.message_start[member], 0.0
            for state in range(size):
                mass += found.heard[at + state] * found.messages[at + state]
            product, log_sum = _gathered(product * found.heard[at + best] / mass, log_sum)
        product, log_sum = _gathered(product, log_sum)
    for chance in chances[0]:
        log_sum += math.log(chance + FLOOR)
    for log_mass in found.log_masses:
        log_sum += log_mass
    return log_sum + math.log(product)


@inner_loop
def _doubt(problem: Problem, graph: Graph, found: Beliefs, unexplained: FloatArray, doubts: FloatArray) -> None:
    """A finding's `part` is how much of it would rest on a slot. Products of two are what propagation gets wrong."""
    for variable in range(len(problem.variables)):
        first, possible = problem.slot_start[variable], 0
        size = problem.slot_start[variable + 1] - first
        first_edge, count = graph.edge_start[variable], graph.edge_start[variable + 1] - graph.edge_start[variable]
        for slot in range(first, first + size):
            possible += found.priors[slot] > 0
        for slot in range(first, first + size if possible > 1 else first):
            if problem.link_start[slot + 1] - problem.link_start[slot] < 2 or found.beliefs[slot] < _LEAST_DOUBT:
                continue
            pairs = summed = 0.0
            for index in range(count):
                others, cell = found.others[first_edge + index], graph.strength_start[variable] + index * size
                added = (1 - others) * graph.strengths[cell + slot - first]
                part = abs(added) / (others + max(added, 0.0))
                part *= _EXPLAINED + unexplained[graph.edge_finding[first_edge + index]]
                pairs += summed * part
                summed += part
            doubts[slot] = found.beliefs[slot] * min(pairs, 1.0)


@kernel(lambda problem, *_: 50.0 * count_numbers(problem))
def _assess(
    problem: Problem,
    graph: Graph,
    log_weights: FloatArray,
    priors: FloatArray,
    beliefs: FloatArray,
    triggers: FloatArray,
) -> tuple[Beliefs, float, FloatArray, float]:
    found, doubt = propagate(problem, graph, priors, beliefs, triggers), 0.0
    rows, doubts = np.zeros((2, len(problem.leaks))), np.zeros(len(log_weights))
    for finding, leak in enumerate(problem.leaks):
        rows[0, finding] = rows[1, finding] = leak
    log_evidence = _bethe(problem, graph, log_weights, found, rows)
    for finding in range(len(problem.leaks)):
        rows[1, finding] = min(abs(1 - rows[1, finding] / (rows[0, finding] + FLOOR)), 1.0)
    _doubt(problem, graph, found, rows[1], doubts)
    for own in doubts:
        doubt += _DOUBT_WORTH * own
    return found, log_evidence, doubts, log_evidence + doubt + np.log(-math.expm1(-doubt))
