"""Choosing the order of a sweep, so that few findings are open while most of the work is done.

An order says when each finding closes. Each opens as late as it can, and each cause goes where the vector is shortest
while all its findings are open. The first order is greedy, and simulated annealing improves it, for a time in
proportion to what the sweep will cost. A cause that keeps many findings open can be *held*, and so left out.
"""

import math
from typing import NamedTuple

import numpy as np

from differentia.inference._jit import inner_loop, subroutine
from differentia_store.network import FloatArray, IntArray

WIDEST = 28
_PLANNING_SHARE = 0.05  # of the cost at stake
_LARGEST_STAKE = 5e9  # planning cannot be cancelled, so it must stay short
_MOST_HELD = 12
_GIVE_UP_AFTER = 2  # held causes in a row that did not pay
_LONGEST_MOVE = 24
RUN_OPERATIONS = 40_000.0  # for each combination of held states, however small the sweep
_TIME_BITS = 24
_GAP_MASK = (1 << _TIME_BITS) - 1
_BUCKETS = 1024  # of the table that finds causes with the same findings; a miss only costs time
# A pack costs this much more for each bit of width beyond the cache, for up to so many bits.
_CACHED_WIDTH = 11
_SLOWING_PER_BIT = 0.12
_MOST_SLOWING_BITS = 10
# Knuth's linear congruential generator.
_MULTIPLIER = 6364136223846793005
_INCREMENT = 1442695040888963407
_FIRST_TOLERANCE = 0.15  # the share by which annealing may typically make an order worse, at its start


class SweepCauses(NamedTuple):
    """Which findings each cause needs open. Findings are numbered by falling count of causes."""

    start: IntArray  # (causes + 1,)
    findings: IntArray
    work: FloatArray  # (causes,) operations for each pack of the vector


class Timeline(NamedTuple):
    """An event opens or closes a finding. Gap t is the time just after event t; gap 0 is the start."""

    opened: IntArray  # (findings,) the event
    closed: IntArray  # (findings,)
    narrowest: IntArray  # (levels, gaps) width << _TIME_BITS | gap, least over each run of 2**level gaps
    level: IntArray  # (gaps + 1,) floor(log2(length))
    scratch: IntArray  # (2, findings + 1)
    pack_cost: FloatArray  # (widths,) packs at each width, weighted for the cache that they fit in


@subroutine
def choose_order(
    causes: SweepCauses,
    sizes: IntArray,
    finding_count: int,
    repeats: float,
    budget: float,
    most_to_improve: float,
    seed: int,
) -> tuple[IntArray, IntArray, IntArray, float]:
    """Return the events that open and close each finding, each cause's gap (-1: held), and the operations.

    A held cause is left out of the sweep, which then runs once for each of its `sizes` states. The cost is
    infinite when no order was found that is narrow enough. A first order that costs more than `most_to_improve` is left
    as it is. That and the budget are for all the `repeats` of the whole, and the operations for one.
    """
    timeline = _empty_timeline(finding_count)
    held = np.zeros(len(sizes), np.int64)
    best_held = held.copy()
    best_order = np.arange(finding_count)
    best_cost = np.inf
    runs = repeats
    misses = 0
    for _ in range(_MOST_HELD + 1):
        distinct = _distinct(causes, held)
        order = _greedy_order(distinct, finding_count)
        cost = _operations(distinct, order, timeline)
        if runs * cost < most_to_improve:
            stake = min(best_cost, budget)
            cost = _anneal(distinct, order, timeline, runs, stake, _PLANNING_SHARE / 8, seed)
        cost = runs * (cost + RUN_OPERATIONS)
        if cost < best_cost:
            best_held = held.copy()
            best_order = order
            best_cost = cost
            misses = 0
        elif best_cost < np.inf:
            misses += 1
        if misses == _GIVE_UP_AFTER or best_cost < 8 * runs * RUN_OPERATIONS:
            break
        cause = _most_entangling(causes, sizes, held, finding_count)
        if cause < 0:
            break
        held[cause] = 1
        runs *= sizes[cause]

    runs = repeats
    for cause in range(len(sizes)):
        if best_held[cause]:
            runs *= sizes[cause]
    distinct = _distinct(causes, best_held)
    if best_cost < min(3 * budget, most_to_improve):
        _anneal(distinct, best_order, timeline, runs, budget, _PLANNING_SHARE / 2, seed)
    best_cost = runs * (_operations(distinct, best_order, timeline) + RUN_OPERATIONS)
    gaps = np.full(len(sizes), -1, np.int64)
    for cause in range(len(sizes)):
        if not best_held[cause] and best_cost < np.inf:
            gaps[cause] = _narrowest_gap(causes, cause, timeline) & _GAP_MASK
    return timeline.opened, timeline.closed, gaps, best_cost / repeats


@subroutine
def _empty_timeline(finding_count: int) -> Timeline:
    gaps = 2 * finding_count + 1
    level = np.zeros(gaps + 1, np.int64)
    for length in range(2, gaps + 1):
        level[length] = level[length // 2] + 1
    pack_cost = np.full(finding_count + 1, np.inf)
    for width in range(min(finding_count, WIDEST) + 1):
        slowing_bits = min(max(width - _CACHED_WIDTH, 0), _MOST_SLOWING_BITS)
        pack_cost[width] = 2.0**width * (1 + _SLOWING_PER_BIT * slowing_bits)
    return Timeline(
        np.empty(finding_count, np.int64),
        np.empty(finding_count, np.int64),
        np.empty((level[gaps] + 1, gaps), np.int64),
        level,
        np.empty((2, finding_count + 1), np.int64),
        pack_cost,
    )


@subroutine
def _distinct(causes: SweepCauses, held: IntArray) -> SweepCauses:
    """Merge causes with the same findings, which makes each trial order cheaper to price."""
    start = np.zeros(len(held) + 1, np.int64)
    findings = np.empty(len(causes.findings), np.int64)
    work = np.zeros(len(held))
    count = 0
    cause_in_bucket = np.full(_BUCKETS, -1, np.int64)
    for cause in range(len(held)):
        if held[cause]:
            continue
        first = causes.start[cause]
        length = causes.start[cause + 1] - causes.start[cause]
        key = 0
        for member in range(length):
            findings[start[count] + member] = causes.findings[first + member]
            key = (key * 37 + causes.findings[first + member] + 1) & (_BUCKETS - 1)
        twin = cause_in_bucket[key]
        same = twin >= 0 and start[twin + 1] - start[twin] == length
        for member in range(length):
            same = same and findings[start[twin] + member] == causes.findings[first + member]
        if not same:
            twin = cause_in_bucket[key] = count
            start[count + 1] = start[count] + length
            count += 1
        work[twin] += causes.work[cause]
    return SweepCauses(start[: count + 1], findings[: start[count]], work[:count])


@subroutine
def _most_entangling(causes: SweepCauses, sizes: IntArray, held: IntArray, finding_count: int) -> int:
    """Pick the cause that ties together the most findings that few other causes have."""
    degree = np.zeros(finding_count)
    for finding in causes.findings:
        degree[finding] += 1
    best = -1
    best_score = 0.0
    for cause in range(len(sizes)):
        if held[cause] or sizes[cause] < 2 or causes.start[cause + 1] - causes.start[cause] < 3:
            continue
        score = 0.0
        for member in range(causes.start[cause], causes.start[cause + 1]):
            score += 1 / math.sqrt(degree[causes.findings[member]] + 4)
        score /= math.log(sizes[cause])
        if score > best_score:
            best = cause
            best_score = score
    return best


@subroutine
def _greedy_order(causes: SweepCauses, finding_count: int) -> IntArray:
    """Close next whichever finding needs the fewest others opened."""
    adjacent = np.zeros((finding_count, finding_count), np.uint8)
    for cause in range(len(causes.work)):
        if causes.start[cause + 1] - causes.start[cause] > WIDEST:
            return np.arange(finding_count)
        for one in range(causes.start[cause], causes.start[cause + 1]):
            for other in range(causes.start[cause], causes.start[cause + 1]):
                adjacent[causes.findings[one], causes.findings[other]] = 1
    unopened_neighbours = np.zeros(finding_count, np.int64)
    is_open = np.zeros(finding_count, np.int64)
    for finding in range(finding_count):
        adjacent[finding, finding] = 1
        for other in range(finding_count):
            unopened_neighbours[finding] += adjacent[finding, other]
    order = np.empty(finding_count, np.int64)
    for stage in range(finding_count):
        best = 0
        for finding in range(finding_count):
            if unopened_neighbours[finding] <= unopened_neighbours[best]:
                best = finding
        order[stage] = best
        for opened in range(finding_count):
            if adjacent[best, opened] and not is_open[opened]:
                is_open[opened] = 1
                for other in range(finding_count):
                    unopened_neighbours[other] -= adjacent[opened, other]
        unopened_neighbours[best] = finding_count + 1
    return order


@inner_loop
def _lay_out(causes: SweepCauses, order: IntArray, timeline: Timeline) -> None:
    """Fill in the timeline that closes the findings in `order`, opening each as late as it can."""
    opened = timeline.opened
    closed = timeline.closed
    narrowest = timeline.narrowest
    stage_of = timeline.scratch[0]
    cursor = timeline.scratch[1]
    for stage in range(len(order)):
        stage_of[order[stage]] = opened[order[stage]] = stage
        cursor[stage] = 0
    for cause in range(len(causes.work)):
        due = len(order)
        for member in range(causes.start[cause], causes.start[cause + 1]):
            due = min(due, stage_of[causes.findings[member]])
        for member in range(causes.start[cause], causes.start[cause + 1]):
            opened[causes.findings[member]] = min(opened[causes.findings[member]], due)
    for finding in range(len(order)):
        cursor[opened[finding]] += 1

    event = width = narrowest[0, 0] = 0
    for stage in range(len(order)):
        openings = cursor[stage]
        cursor[stage] = event + 1
        for step in range(openings + 1):
            event += 1
            width += 1 if step < openings else -1
            narrowest[0, event] = width << _TIME_BITS | event
        closed[order[stage]] = event
    for finding in range(len(order)):
        stage = opened[finding]
        opened[finding] = cursor[stage]
        cursor[stage] += 1
    for level in range(1, narrowest.shape[0]):
        half = 1 << level - 1
        for gap in range(narrowest.shape[1] - 2 * half + 1):
            narrowest[level, gap] = min(narrowest[level - 1, gap], narrowest[level - 1, gap + half])


@inner_loop
def _narrowest_gap(causes: SweepCauses, cause: int, timeline: Timeline) -> int:
    """Return the width and the gap, as one number, where the vector is shortest while the cause's findings are open."""
    first, end = 0, timeline.narrowest.shape[1]
    for member in range(causes.start[cause], causes.start[cause + 1]):
        first = max(first, timeline.opened[causes.findings[member]])
        end = min(end, timeline.closed[causes.findings[member]])
    level = timeline.level[end - first]
    return int(min(timeline.narrowest[level, first], timeline.narrowest[level, end - (1 << level)]))


@subroutine
def _operations(causes: SweepCauses, order: IntArray, timeline: Timeline) -> float:
    """Return the cost of a sweep in this order, and leave its timeline filled in."""
    _lay_out(causes, order, timeline)
    operations = 0.0
    for gap in range(timeline.narrowest.shape[1]):
        operations += 4 * timeline.pack_cost[timeline.narrowest[0, gap] >> _TIME_BITS]
    for cause in range(len(causes.work)):
        width = _narrowest_gap(causes, cause, timeline) >> _TIME_BITS
        operations += causes.work[cause] * timeline.pack_cost[width]
    return operations


@inner_loop
def _move(order: IntArray, source: int, target: int) -> None:
    finding = order[source]
    step = 1 if target > source else -1
    for place in range(source, target, step):
        order[place] = order[place + step]
    order[target] = finding


@subroutine
def _anneal(
    causes: SweepCauses, order: IntArray, timeline: Timeline, runs: float, stake: float, share: float, seed: int
) -> float:
    """Improve `order` in place, spending `share` of what the sweep will cost, or of `stake` if that is less."""
    cost = best_cost = _operations(causes, order, timeline)
    trial_operations = 3.0 * len(causes.findings) + 30.0 * len(order)
    current = order.copy()
    random = seed + 1
    trials = 0
    while len(order) > 2:
        progress = (trials + 1) * trial_operations / (share * min(runs * best_cost, stake, _LARGEST_STAKE))
        if not progress < 1:
            break
        trials += 1
        random = (random * _MULTIPLIER + _INCREMENT) & 0x7FFFFFFFFFFFFFFF
        source = (random >> 47) % len(order)
        low, high = max(source - _LONGEST_MOVE, 0), min(source + _LONGEST_MOVE, len(order) - 1)
        target = low + (random >> 32 & 0x7FFF) % (high - low)
        if target >= source:
            target += 1
        _move(current, source, target)
        trial = _operations(causes, current, timeline)
        # Short searches only descend; long ones can afford to climb at first.
        tolerance = _FIRST_TOLERANCE * (1 - progress) * min(1.0, trials / progress / (20.0 * len(order) ** 2))
        uniform = ((random >> 16 & 0xFFFF) + 1) / 65536
        if trial <= cost * (1 - tolerance * math.log(uniform)):
            cost = trial
            if cost < best_cost:
                best_cost = cost
                for place in range(len(order)):
                    order[place] = current[place]
        else:
            _move(current, target, source)
    return best_cost
