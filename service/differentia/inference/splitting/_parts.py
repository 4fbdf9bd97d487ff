"""A leaf as a smaller problem: its most tangled findings stay, and the others become their messages."""

import math

import numpy as np

from differentia.inference._jit import inner_loop, kernel
from differentia.inference._problem import FLOOR, Problem
from differentia.inference.splitting._beliefs import Beliefs, cavity_trigger
from differentia.inference.splitting._graph import Graph
from differentia.inference.splitting._tree import gathered
from differentia_store.network import FloatArray, IntArray


@inner_loop
def _fill(problem: Problem, graph: Graph, found: Beliefs, place_of: IntArray, part: Problem) -> None:
    count = 0
    for variable in range(len(problem.variables)):
        first, possible = problem.slot_start[variable], 0
        size = problem.slot_start[variable + 1] - first
        for slot in range(first, first + size):
            possible += found.priors[slot] > 0
        for slot in range(first, first + size):
            product, log_sum, cell = 1.0, 0.0, graph.strength_start[variable] + slot - first
            for edge in range(graph.edge_start[variable], graph.edge_start[variable + 1] * (found.priors[slot] > 0)):
                place, strength, cell = place_of[graph.edge_finding[edge]], graph.strengths[cell], cell + size
                if place < 0:
                    others = found.others[edge]
                    product, log_sum = gathered(product * (others + (1 - others) * strength), log_sum)
                elif possible == 1:
                    part.leaks[place] += (1 - part.leaks[place]) * strength
                elif strength > 0:
                    part.link_finding[count], part.link_strength[count], count = place, strength, count + 1
            part.log_weights[slot] += log_sum + (math.log(product) if product != 1 else 0.0)
            part.link_start[slot + 1] = count


@kernel()
def part_of(problem: Problem, graph: Graph, log_weights: FloatArray, found: Beliefs, place_of: IntArray) -> Problem:
    """`place_of` numbers the findings that stay, in their order, and is -1 for the others.

    The slots stay the same, and the part's `findings` are positions in the problem.
    """
    kept = np.empty(place_of.max() + 1, np.int64)
    leaks = np.empty(place_of.max() + 1)
    links = np.zeros(len(log_weights) + 1, np.int64)
    for finding, place in enumerate(place_of):
        if place >= 0:
            kept[place], leaks[place] = finding, problem.leaks[finding]
    findings, strengths = problem.link_finding.copy(), problem.link_strength.copy()
    same = (problem.variables, problem.depth, problem.slot_start, log_weights.copy(), links)
    rest = (leaks, problem.factors, 0.0, kept)
    _fill(problem, graph, found, place_of, Problem(*same, findings, strengths, *rest))
    return Problem(*same, findings[: links[-1]], strengths[: links[-1]], *rest)


@inner_loop
def _trigger(
    problem: Problem, graph: Graph, others: FloatArray, place_of: IntArray, marginals: FloatArray, chances: FloatArray
) -> float:
    product, log_sum = 1.0, 0.0
    for variable in range(len(problem.variables)):
        belief = marginals[problem.slot_start[variable] : problem.slot_start[variable + 1]]
        cell = graph.strength_start[variable]
        for edge in range(graph.edge_start[variable], graph.edge_start[variable + 1]):
            finding = graph.edge_finding[edge]
            if place_of[finding] < 0:
                trigger = cavity_trigger(graph, belief, cell, others[edge])
                chances[finding] += (1 - chances[finding]) * trigger
                product, log_sum = gathered(product / (others[edge] + (1 - others[edge]) * trigger), log_sum)
            cell += len(belief)
    for finding, chance in enumerate(chances):
        log_sum += math.log(chance + FLOOR) if place_of[finding] < 0 else 0.0
    return log_sum + math.log(product)


@kernel()
def correction(problem: Problem, graph: Graph, others: FloatArray, place_of: IntArray, marginals: FloatArray) -> float:
    """Return what turns the part's log evidence into the leaf's, by Bethe's estimate for the other findings."""
    return problem.log_constant + _trigger(problem, graph, others, place_of, marginals, problem.leaks.copy())
