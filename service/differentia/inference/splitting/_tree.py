"""Disjoint parts of the space of assignments, made by fixing doubtful causes on and off.

Belief propagation goes wrong where one cause may explain several findings, and can settle on the wrong one of two
look-alikes. With that cause fixed, both faults are gone.
"""

import math
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from differentia.inference._jit import inner_loop, kernel
from differentia.inference._problem import FLOOR, Problem, count_numbers, slot_owners
from differentia.inference.splitting._beliefs import Beliefs, propagate
from differentia.inference.splitting._graph import Graph, build_graph
from differentia.messages.requests import Checkpoint
from differentia_store.network import FloatArray

_DOUBT_WORTH = 4.0  # by how many nats a leaf's weight may be too low, for each unit of doubt
_EXPLAINED = 0.5  # how much a finding still ties its causes once fixed ones explain it


@dataclass(slots=True, eq=False)
class Leaf:
    log_weights: FloatArray  # (slots,) the problem's, and -inf for the states outside the leaf
    found: Beliefs
    log_evidence: float  # Bethe's estimate, without the tables' scales
    chances: FloatArray  # (findings,) of each, given the others
    doubts: FloatArray  # (slots,) each one's chance, times how much of two findings or more rests on it
    tangles: FloatArray  # (findings,) how much each shares its likely causes with the others
    log_stake: float  # of the evidence that it may be hiding


class Tree:
    """The leaves always cover every assignment exactly once."""

    def __init__(self, problem: Problem, checkpoint: Checkpoint) -> None:
        self.problem, self.graph, self.checkpoint = problem, build_graph(problem), checkpoint
        self.owners = slot_owners(problem.slot_start)
        nothing = np.zeros(len(problem.log_weights)), np.zeros(len(self.graph.edge_finding))
        self.root = self.leaf(problem.log_weights, *nothing)
        self.leaves = [self.root]

    def leaf(self, log_weights: FloatArray, beliefs: FloatArray, triggers: FloatArray) -> Leaf:
        """Propagate, starting from these beliefs and triggers."""
        self.checkpoint()
        return Leaf(log_weights, *_assess(self.problem, self.graph, log_weights, beliefs, triggers))

    def only(self, log_weights: FloatArray, slot: int) -> FloatArray:
        """Return the weights with the other states of the slot's variable ruled out."""
        kept, (first, end) = log_weights.copy(), self.problem.slot_start[self.owners[slot] :][:2]
        kept[first:slot] = kept[slot + 1 : end] = -np.inf
        return kept

    def split(self, leaf: Leaf, slot: int) -> None:
        without = leaf.log_weights.copy()
        without[slot] = -np.inf
        self.leaves.remove(leaf)
        for log_weights in (without, self.only(leaf.log_weights, slot)):
            self.leaves.append(self.leaf(log_weights, leaf.found.beliefs, leaf.found.triggers))

    def grow(self, count: int, least_stake: float) -> None:
        """Split whichever leaf has most at stake, until there are so many, or none has that share of the heaviest."""
        while len(self.leaves) < count:
            leaf = max(self.leaves, key=attrgetter("log_stake"))
            if leaf.log_stake <= max(map(attrgetter("log_evidence"), self.leaves)) + math.log(least_stake):
                break
            self.split(leaf, int(leaf.doubts.argmax()))


@inner_loop
def gathered(product: float, log_sum: float) -> tuple[float, float]:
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
            (product, log_sum), cell = gathered(product * ratio, log_sum), cell + size
            chances[0, finding] += (1 - chances[0, finding]) * trigger
            chances[1, finding] += (1 - chances[1, finding]) * trigger * is_fixed
        for member in graph.members[graph.member_start[variable] : graph.member_start[variable + 1]]:
            at, mass = graph.message_start[member], 0.0
            for state in range(size):
                mass += found.heard[at + state] * found.messages[at + state]
            product, log_sum = gathered(product * found.heard[at + best] / mass, log_sum)
        product, log_sum = gathered(product, log_sum)
    for chance in chances[0]:
        log_sum += math.log(chance + FLOOR)
    for log_mass in found.log_masses:
        log_sum += log_mass
    return log_sum + math.log(product)


@inner_loop
def _doubt(
    problem: Problem,
    graph: Graph,
    found: Beliefs,
    unexplained: FloatArray,
    doubts: FloatArray,
    tangles: FloatArray,
    parts: FloatArray,
) -> None:
    """A finding's `part` is how much of it would rest on a slot. Products of two are what propagation gets wrong."""
    for variable in range(len(problem.variables)):
        first, possible = problem.slot_start[variable], 0
        size = problem.slot_start[variable + 1] - first
        first_edge, count = graph.edge_start[variable], graph.edge_start[variable + 1] - graph.edge_start[variable]
        for slot in range(first, first + size):
            possible += found.priors[slot] > 0
        for slot in range(first, first + size if possible > 1 else first):
            if problem.link_start[slot + 1] - problem.link_start[slot] < 2:
                continue
            pairs = summed = total = 0.0
            for index in range(count):
                others, cell = found.others[first_edge + index], graph.strength_start[variable] + index * size
                added = (1 - others) * graph.strengths[cell + slot - first]
                free = unexplained[graph.edge_finding[first_edge + index]]
                part = abs(added) / (others + max(added, 0.0))
                pairs, summed = pairs + summed * part * (_EXPLAINED + free), summed + part * (_EXPLAINED + free)
                parts[index], total = part * free, total + part * free
            doubts[slot] = found.beliefs[slot] * min(pairs, 1.0)
            for index in range(count):
                shared = parts[index] * (total - parts[index])
                tangles[graph.edge_finding[first_edge + index]] += found.beliefs[slot] * shared


@kernel(lambda problem, *_: 50.0 * count_numbers(problem))
def _assess(
    problem: Problem, graph: Graph, log_weights: FloatArray, beliefs: FloatArray, triggers: FloatArray
) -> tuple[Beliefs, float, FloatArray, FloatArray, FloatArray, float]:
    found, doubt = propagate(problem, graph, log_weights, beliefs, triggers), 0.0
    rows, doubts = np.zeros((4, len(problem.leaks))), np.zeros(len(log_weights))
    for finding, leak in enumerate(problem.leaks):
        rows[0, finding] = rows[1, finding] = leak
    log_evidence = _bethe(problem, graph, log_weights, found, rows)
    for finding in range(len(problem.leaks)):  # the least share keeps an order among those that are all but explained
        rows[1, finding] = min(abs(1 - rows[1, finding] / (rows[0, finding] + FLOOR)), 1.0) + 1e-3
    _doubt(problem, graph, found, rows[1], doubts, rows[2], rows[3])
    for own in doubts:
        doubt += _DOUBT_WORTH * own
    return found, log_evidence, rows[0], doubts, rows[2], log_evidence + doubt + np.log(-math.expm1(-doubt))
