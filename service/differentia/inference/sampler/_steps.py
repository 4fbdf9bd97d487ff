"""Laying out the steps by which plain variables are drawn. `_plain.py` says how they are taken.

A finding gets a step only if it is open: its price is well above its floor, so it often needs a cause. What a cause
gains on the other findings hardly differs between samples, and is folded into its chance.
"""

import math
from typing import NamedTuple

import numpy as np

from differentia.inference._jit import inner_loop, subroutine
from differentia.inference._problem import Problem
from differentia.inference.sampler._causes import Causes
from differentia.inference.splitting import Graph
from differentia_store.network import FloatArray, IntArray

CLOSED = -1  # in place of a step
_OPEN_PRICE = 1.5  # times the floor; below it, most samples would let the finding be
_RARE = 0.02  # a cause with a lower chance is seldom offered to a sample that has it already
_SUREST = 1 - 2.0**-40  # so that the chance of not having a cause can be divided out


class Offers(NamedTuple):
    """Causes that can be taken to explain findings, step by step."""

    start: IntArray  # (steps + 1,)
    variable: IntArray  # (offers,)
    strength: FloatArray  # (offers,) of the link to the step's finding
    chance: FloatArray  # (offers,) of having the cause, and that link firing


class Steps(NamedTuple):
    finding: IntArray  # (steps,)
    step_of: IntArray  # (findings,) or CLOSED
    supply: FloatArray  # (findings,) the part of the price that is not the floor's, as a chance
    chance: FloatArray  # (variables,) of each plain one, before any open finding
    log_none: float  # of the chance of having no plain variable at all, over their weights when absent
    single: Offers  # causes that are scored one by one, in each sample
    later_start: IntArray  # (single offers + 1,) each one's links to findings of later steps
    later_finding: IntArray
    later_strength: FloatArray
    pooled: Offers  # rare causes with no such links, which score the same in all samples
    pooled_sums: FloatArray  # (pooled offers,) running sums of their chances, within each step


@subroutine
def lay_out_steps(problem: Problem, graph: Graph, causes: Causes, plain_state: IntArray, priors: FloatArray) -> Steps:
    step_of = np.full(len(problem.leaks), CLOSED, np.int64)
    findings = np.empty(len(problem.leaks), np.int64)
    supply = np.zeros(len(problem.leaks))
    count = 0
    offer_room = 0
    for finding in graph.findings_by_choice:
        floor = causes.floors[finding]
        if floor < 1 and causes.prices[finding] > _OPEN_PRICE * floor:
            step_of[finding] = count
            findings[count] = finding
            supply[finding] = (causes.prices[finding] - floor) / (1 - floor)
            offer_room += graph.cause_start[finding + 1] - graph.cause_start[finding]
            count += 1

    chances = np.zeros(len(problem.variables))
    open_links = np.zeros(len(problem.variables), np.int64)
    log_none = _fold_closed_findings(problem, causes, plain_state, priors, step_of, chances, open_links)
    later_room = 0
    for links in open_links:
        later_room += int(links * (links - 1) // 2)
    steps = Steps(
        findings[:count],
        step_of,
        supply,
        chances,
        log_none,
        _empty_offers(count, offer_room),
        np.zeros(offer_room + 1, np.int64),
        np.empty(later_room, np.int64),
        np.empty(later_room),
        _empty_offers(count, offer_room),
        np.empty(offer_room),
    )
    for step in range(count):
        _list_offers(problem, graph, plain_state, open_links, step, steps)
    return steps


@subroutine
def _empty_offers(steps: int, room: int) -> Offers:
    return Offers(np.zeros(steps + 1, np.int64), np.empty(room, np.int64), np.empty(room), np.empty(room))


@inner_loop
def _fold_closed_findings(
    problem: Problem,
    causes: Causes,
    plain_state: IntArray,
    priors: FloatArray,
    step_of: IntArray,
    chances: FloatArray,
    open_links: IntArray,
) -> float:
    """Fill in each plain variable's chance, and count its links to open findings. Return `Steps.log_none`."""
    log_none = 0.0
    none = 1.0
    for variable, linked in enumerate(plain_state):
        if linked < 0:
            continue
        slot = problem.slot_start[variable] + linked
        absent_slot = slot + 1 - 2 * linked
        odds = priors[slot] / priors[absent_slot]
        for link in range(np.uint64(problem.link_start[slot]), np.uint64(problem.link_start[slot + 1])):
            finding = np.uint64(problem.link_finding[link])
            if step_of[finding] == CLOSED:
                odds *= 1 + problem.link_strength[link] * (1 / causes.prices[finding] - 1)
            else:
                open_links[variable] += 1
        chances[variable] = min(odds / (1 + odds), _SUREST)
        log_none -= problem.log_weights[absent_slot]
        none *= 1 - chances[variable]
        if none < 1e-200:
            log_none += math.log(none)
            none = 1.0
    return log_none + math.log(none)


@inner_loop
def _list_offers(
    problem: Problem, graph: Graph, plain_state: IntArray, links_left: IntArray, step: int, steps: Steps
) -> None:
    """`links_left` counts each variable's links to this step's finding and the later ones."""
    finding = steps.finding[step]
    single = steps.single.start[step]
    pooled = steps.pooled.start[step]
    pooled_chance = 0.0
    for place in range(np.uint64(graph.cause_start[finding]), np.uint64(graph.cause_start[finding + 1])):
        slot = graph.cause_slot[place]
        variable = graph.owner[slot]
        if plain_state[variable] < 0:
            continue
        strength = graph.cause_strength[place]
        chance = steps.chance[variable] * strength
        links_left[variable] -= 1
        if links_left[variable] == 0 and steps.chance[variable] < _RARE:
            pooled_chance += chance
            _set_offer(steps.pooled, pooled, variable, strength, chance)
            steps.pooled_sums[pooled] = pooled_chance
            pooled += 1
            continue
        _set_offer(steps.single, single, variable, strength, chance)
        later = steps.later_start[single]
        for link in range(np.uint64(problem.link_start[slot]), np.uint64(problem.link_start[slot + 1])):
            if steps.step_of[problem.link_finding[link]] > step:
                steps.later_finding[later] = problem.link_finding[link]
                steps.later_strength[later] = problem.link_strength[link]
                later += 1
        single += 1
        steps.later_start[single] = later
    steps.single.start[step + 1] = single
    steps.pooled.start[step + 1] = pooled


@inner_loop
def _set_offer(offers: Offers, place: int, variable: int, strength: float, chance: float) -> None:
    offers.variable[place] = variable
    offers.strength[place] = strength
    offers.chance[place] = chance
