"""Laying out the steps by which plain variables are drawn. `_plain.py` says how they are taken.

A finding gets a step only if it is open: its price is well above its floor, so it often needs a cause. What a cause
gains on the other findings hardly differs between samples, and is folded into its chance.
"""

import math
from typing import NamedTuple

import numpy as np

from differentia.inference._jit import inner_loop, subroutine
from differentia.inference._problem import Problem
from differentia.inference.sampler._block import ALMOST_ONE
from differentia.inference.sampler._causes import PricedCauses
from differentia.inference.splitting import VariableGraph
from differentia_store.network import FloatArray, IntArray

CLOSED = -1  # in place of a step
_OPEN_PRICE = 1.5  # times the floor; below it, most samples would let the finding be
_RARE = 0.02  # a cause with a lower chance is seldom offered to a sample that has it already
# Scoring a cause costs a pass for each later link. With many of those, it is pooled if it could hardly be taken.
_MANY_LINKS = 8
_HARDLY = 1e-3  # of the finding's price


class Offers(NamedTuple):
    """Causes that can be taken to explain findings, step by step."""

    start: IntArray  # (steps + 1,)
    variable: IntArray  # (offers,)
    strength: FloatArray  # (offers,) of the link to the step's finding
    chance: FloatArray  # (offers,) of having the cause, and that link firing


class PlainCauses(NamedTuple):
    """What each plain variable brings to the steps."""

    chance: FloatArray  # (variables,) before any open finding
    log_taken: FloatArray  # (variables,) what having it adds to a log weight, but for the chance of the draw itself
    link_start: IntArray  # (variables + 1,) into its links to open findings, which are in the order of their steps
    link_finding: IntArray
    link_strength: FloatArray
    log_none_taken: float  # the log weight of a sample that has none of them


class DrawingSteps(NamedTuple):
    finding: IntArray  # (steps,)
    step_of: IntArray  # (findings,) or CLOSED
    by_later: FloatArray  # (findings,) the chance that a later cause triggers each, which with the floor is its price
    plain: PlainCauses
    single: Offers  # causes that are scored one by one, in each sample
    later_link: IntArray  # (single offers,) the first of the cause's links to the findings of later steps
    pooled: Offers  # rare causes that get one score for all samples, so their chances include their later gains
    pooled_sums: FloatArray  # (pooled offers,) running sums of those, within each step
    later_link_count: int  # over all single offers, which is most of a sample's work


@subroutine
def lay_out_steps(
    problem: Problem, graph: VariableGraph, causes: PricedCauses, plain_state: IntArray, priors: FloatArray
) -> DrawingSteps:
    """Give each open finding a step, with the causes that can be offered for it."""
    step_of = np.full(len(problem.leaks), CLOSED, np.int64)
    findings = np.empty(len(problem.leaks), np.int64)
    by_later = np.zeros(len(problem.leaks))
    count = 0
    for finding in graph.findings_by_choice:
        floor = causes.floors[finding]
        if floor < 1 and causes.prices[finding] > _OPEN_PRICE * floor:
            step_of[finding] = count
            findings[count] = finding
            by_later[finding] = (causes.prices[finding] - floor) / (1 - floor)
            count += 1

    plain, open_gains = _fold_closed_findings(problem, causes, plain_state, priors, step_of)
    room = len(plain.link_finding)
    single = _empty_offers(count, room)
    pooled = _empty_offers(count, room)
    steps = DrawingSteps(
        findings[:count], step_of, by_later, plain, single, np.empty(room, np.int64), pooled, np.empty(room), 0
    )
    next_link = plain.link_start.copy()
    later_link_count = 0
    for step in range(count):
        later_link_count += _list_offers(graph, causes, plain_state, next_link, open_gains, step, steps)
    return DrawingSteps(*steps[:-1], later_link_count)


@subroutine
def _empty_offers(steps: int, room: int) -> Offers:
    return Offers(np.zeros(steps + 1, np.int64), np.empty(room, np.int64), np.empty(room), np.empty(room))


@subroutine
def _fold_closed_findings(
    problem: Problem, causes: PricedCauses, plain_state: IntArray, priors: FloatArray, step_of: IntArray
) -> tuple[PlainCauses, FloatArray]:
    """Also return each variable's gain on the open findings, at their prices. Its links are left to be filled in."""
    count = len(plain_state)
    chances = np.zeros(count)
    log_taken = np.zeros(count)
    link_start = np.zeros(count + 1, np.int64)
    open_gains = np.ones(count)
    against = 1 / causes.prices - 1
    log_none_taken = 0.0
    for variable, linked in enumerate(plain_state):
        link_start[variable + 1] = link_start[variable]
        if linked < 0:
            continue
        slot = problem.slot_start[variable] + linked
        absent_slot = slot + 1 - 2 * linked
        odds = priors[slot] / priors[absent_slot]
        for link in range(np.uint64(problem.link_start[slot]), np.uint64(problem.link_start[slot + 1])):
            finding = np.uint64(problem.link_finding[link])
            gain = 1 + problem.link_strength[link] * against[finding]
            if step_of[finding] == CLOSED:
                odds *= gain
            else:
                open_gains[variable] *= gain
                link_start[variable + 1] += 1
        chances[variable] = min(odds / (1 + odds), ALMOST_ONE)
        log_not_taken = problem.log_weights[absent_slot] - math.log1p(-chances[variable])
        log_none_taken += log_not_taken
        log_taken[variable] = problem.log_weights[slot] - log_not_taken
    links = link_start[count]
    return PlainCauses(
        chances, log_taken, link_start, np.empty(links, np.int64), np.empty(links), log_none_taken
    ), open_gains


@inner_loop
def _list_offers(
    graph: VariableGraph,
    causes: PricedCauses,
    plain_state: IntArray,
    next_link: IntArray,
    later_gains: FloatArray,
    step: int,
    steps: DrawingSteps,
) -> int:
    """Also fill in the links to the step's finding, and return how many later links its single offers have.

    For each variable, `next_link` is the place for its next link, and `later_gains` its gain from this step on.
    """
    plain = steps.plain
    finding = steps.finding[step]
    price = causes.prices[finding]
    against = 1 / price - 1
    single = steps.single.start[step]
    pooled = steps.pooled.start[step]
    pooled_sum = 0.0
    later_link_count = 0
    for place in range(np.uint64(graph.cause_start[finding]), np.uint64(graph.cause_start[finding + 1])):
        variable = graph.owner[graph.cause_slot[place]]
        if plain_state[variable] < 0:
            continue
        strength = graph.cause_strength[place]
        plain.link_finding[next_link[variable]] = finding
        plain.link_strength[next_link[variable]] = strength
        next_link[variable] += 1
        later_links = plain.link_start[variable + 1] - next_link[variable]
        later_gains[variable] = later_gains[variable] / (1 + strength * against) if later_links else 1.0

        chance = plain.chance[variable] * strength
        highest_score = chance * later_gains[variable]
        is_hardly_taken = later_links > _MANY_LINKS and highest_score < _HARDLY * price
        if plain.chance[variable] < _RARE and (later_links == 0 or is_hardly_taken):
            _set_offer(steps.pooled, pooled, variable, strength, highest_score)
            pooled_sum += highest_score
            steps.pooled_sums[pooled] = pooled_sum
            pooled += 1
        else:
            _set_offer(steps.single, single, variable, strength, chance)
            steps.later_link[single] = next_link[variable]
            later_link_count += later_links
            single += 1
    steps.single.start[step + 1] = single
    steps.pooled.start[step + 1] = pooled
    return later_link_count


@inner_loop
def _set_offer(offers: Offers, place: int, variable: int, strength: float, chance: float) -> None:
    offers.variable[place] = variable
    offers.strength[place] = strength
    offers.chance[place] = chance
