"""The causes that may explain the findings, and each finding's price.

A half-finished explanation cannot be judged by its weight. That would charge the leak for every finding that is still
unexplained, so a team of five small diseases would lose to any large one long before it was complete. Each finding is
charged a price instead: about the chance of finding some cause for it later. The prices solve

    price(f) = leak(f) + sum over causes d of strength(d, f) * prior(d) * gain of d on its other findings,

where a link gains 1 + strength * (1 - price) / price. At those prices the good causes about break even. They are the
dual of a covering problem, which is convex, so unlike belief propagation they cannot settle on one of two rivals.
"""

from typing import NamedTuple

import numpy as np

from differentia.inference._jit import inner_loop, kernel
from differentia.inference._problem import FLOOR, LOG_LEAST_WEIGHT, Problem, slot_owners
from differentia.inference.splitting import Leaf, VariableGraph
from differentia_store.network import FloatArray, IntArray

FREE = -1  # in place of a state, for a variable that the search leaves to the sampler
_MOST_ROUNDS = 24
_STEEPEST_FALL = 0.25  # of a price in one round, so that a disease's cost is spread over all its findings
_SETTLED = 1.05  # a price that would change by less than this factor is left alone


class PricedCauses(NamedTuple):
    """A cause is a slot with links. Its odds are against the variable's quiet state: the likeliest without any."""

    quiet_state: IntArray  # (variables,) FREE if there is none, or no cause either
    odds: FloatArray  # (slots,) 0 unless the slot is a cause that is neither certain nor ruled out
    gained: FloatArray  # (slots,) its prior times its gains at the prices, which is a rough posterior
    floors: FloatArray  # (findings,) the chance of each by its leak and the certain causes alone
    prices: FloatArray  # (findings,)


def price_causes(problem: Problem, graph: VariableGraph, leaf: Leaf) -> PricedCauses:
    return _price(problem, graph, _weights_of(problem, graph, leaf))


def _weights_of(problem: Problem, graph: VariableGraph, leaf: Leaf) -> FloatArray:
    """Return each slot's prior, times what propagation says of it from its variable's tables, if there are any."""
    if not len(problem.factors.scope):
        return leaf.priors
    members = slot_owners(graph.message_start)
    states = np.arange(len(members)) - graph.message_start[members]
    slots = problem.slot_start[problem.factors.scope[members]] + states
    with np.errstate(divide="ignore"):
        logs = np.log(leaf.priors) + np.bincount(slots, np.log(leaf.found.heard), len(leaf.priors))
    logs -= np.maximum.reduceat(logs, problem.slot_start[:-1])[graph.owner]
    return np.where(leaf.priors > 0, np.exp(logs.clip(min=LOG_LEAST_WEIGHT)), 0.0)


@kernel()
def _price(problem: Problem, graph: VariableGraph, weights: FloatArray) -> PricedCauses:
    quiet_state = np.full(len(problem.variables), FREE, np.int64)
    odds = np.zeros(len(weights))
    causes = PricedCauses(quiet_state, odds, odds.copy(), problem.leaks + FLOOR, np.ones(len(problem.leaks)))
    for variable in range(len(problem.variables)):
        if graph.edge_start[variable] < graph.edge_start[variable + 1]:
            _list_variable(problem, weights, variable, causes)
    _settle_prices(graph, causes)
    return causes


@inner_loop
def _list_variable(problem: Problem, weights: FloatArray, variable: int, causes: PricedCauses) -> None:
    """Fill in a variable's quiet state and its linked states' odds. A certain one raises its findings' floors."""
    first = problem.slot_start[variable]
    end = problem.slot_start[variable + 1]
    quiet_weight = total_weight = 0.0
    for slot in range(first, end):
        total_weight += weights[slot]
        if problem.link_start[slot] == problem.link_start[slot + 1] and weights[slot] > quiet_weight:
            quiet_weight = weights[slot]
            causes.quiet_state[variable] = slot - first
    for slot in range(first, end):
        if problem.link_start[slot] == problem.link_start[slot + 1] or weights[slot] == 0:
            continue
        if quiet_weight > 0:
            causes.odds[slot] = weights[slot] / quiet_weight
            causes.gained[slot] = weights[slot] / total_weight
        elif weights[slot] < total_weight:
            causes.odds[slot] = causes.gained[slot] = weights[slot] / total_weight
        else:
            for link in range(problem.link_start[slot], problem.link_start[slot + 1]):
                finding = problem.link_finding[link]
                causes.floors[finding] += (1 - causes.floors[finding]) * problem.link_strength[link]


@inner_loop
def _settle_prices(graph: VariableGraph, causes: PricedCauses) -> None:
    """Solve for one price at a time, starting from 1."""
    gained = causes.gained
    for _ in range(_MOST_ROUNDS):
        has_moved = False
        for finding, floor in enumerate(causes.floors):
            places = range(np.uint64(graph.cause_start[finding]), np.uint64(graph.cause_start[finding + 1]))
            price = causes.prices[finding]
            against = (1 - price) / price
            by_causes = 0.0
            for place in places:
                strength = graph.cause_strength[place]
                by_causes += gained[np.uint64(graph.cause_slot[place])] * strength / (1 + strength * against)
            new_price = floor  # if that is above 1, it is evidence against the finding, which needs no cause
            if floor < 1:
                new_price = max(floor + (1 - floor) * min(by_causes, 1.0), price * _STEEPEST_FALL)
            if 1 / _SETTLED < new_price / price < _SETTLED:
                continue
            has_moved = True
            causes.prices[finding] = new_price
            new_against = (1 - new_price) / new_price
            for place in places:
                strength = graph.cause_strength[place]
                gained[np.uint64(graph.cause_slot[place])] *= (1 + strength * new_against) / (1 + strength * against)
        if not has_moved:
            return
