"""The evidence without each finding, from samples that were drawn with it.

Leaving a finding out divides each assignment's weight by the finding's chance. Much of the result then lies with
assignments that have no cause for the finding, which the samples all but never are. But those are one step from what
the samples do hold: the same assignment with one cause added. So each such assignment shares its weight between itself
and those neighbours, as the leak and each cause's odds times strength share their sum, the finding's supply. A sample
with one cause of the finding collects its part by taking that cause away again.
"""

from typing import NamedTuple

import numpy as np

from differentia.inference._jit import inner_loop, kernel
from differentia.inference._problem import Problem
from differentia_store.network import FloatArray, IntArray

_NEGLIGIBLE = 1e-9  # beside a value, which is about 1 or more


class Samples(NamedTuple):
    weights: FloatArray  # (samples,)
    start: IntArray  # (samples + 1,)
    slots: IntArray  # which include every cause that a sample has


class Sums(NamedTuple):
    """Sums over the samples. A value is what a sample says of the evidence without a finding, over that with it."""

    values: FloatArray  # (findings,) of weight * value
    squares: FloatArray  # (findings,) of (weight * value) ** 2
    products: FloatArray  # (findings,) of weight ** 2 * value
    by_finding: FloatArray  # (findings,) of weight / the finding's chance
    by_link: FloatArray  # (links,) of weight / the finding's chance, where a sample has the link's slot


@kernel()
def add_up(problem: Problem, is_removable: np.ndarray, supplies: FloatArray, samples: Samples, sums: Sums) -> None:
    """Add the samples to the sums. `is_removable` marks the slots that count toward the `supplies`."""
    count = len(problem.leaks)
    chances = np.empty(count)
    cause_counts = np.empty(count, np.int64)
    values = np.empty(count)
    for sample, weight in enumerate(samples.weights):
        if weight == 0:
            continue
        slots = samples.slots[samples.start[sample] : samples.start[sample + 1]]
        _trigger(problem, slots, chances, cause_counts)
        for finding in range(count):
            values[finding] = 1 / (chances[finding] if cause_counts[finding] else supplies[finding])
        for slot in slots:
            for link in range(problem.link_start[slot], problem.link_start[slot + 1]):
                sums.by_link[link] += weight / chances[problem.link_finding[link]]
            if is_removable[slot]:
                _collect_without(problem, slots, slot, supplies, chances, cause_counts, values)
        for finding in range(count):
            sums.by_finding[finding] += weight / chances[finding]
            sums.values[finding] += weight * values[finding]
            sums.squares[finding] += (weight * values[finding]) ** 2
            sums.products[finding] += weight**2 * values[finding]


@inner_loop
def _trigger(problem: Problem, slots: IntArray, chances: FloatArray, cause_counts: IntArray) -> None:
    for finding, leak in enumerate(problem.leaks):
        chances[finding] = leak
        cause_counts[finding] = 0
    for slot in slots:
        for link in range(problem.link_start[slot], problem.link_start[slot + 1]):
            finding = problem.link_finding[link]
            chances[finding] += (1 - chances[finding]) * problem.link_strength[link]
            cause_counts[finding] += 1


@inner_loop
def _collect_without(
    problem: Problem,
    slots: IntArray,
    slot: int,
    supplies: FloatArray,
    chances: FloatArray,
    cause_counts: IntArray,
    values: FloatArray,
) -> None:
    """Add a cause's part to each finding that has no other: what the other findings' chance falls to without it."""
    links = range(problem.link_start[slot], problem.link_start[slot + 1])
    for link in links:
        finding = problem.link_finding[link]
        if cause_counts[finding] > 1:
            continue
        part = problem.link_strength[link] / chances[finding] / supplies[finding]
        for other_link in links:
            other = problem.link_finding[other_link]
            if other_link != link and cause_counts[other] == 1:
                part *= problem.leaks[other] / chances[other]
        for other_link in links:  # these are slower, and seldom needed. The finding itself has no other cause.
            other = problem.link_finding[other_link]
            if cause_counts[other] > 1 and part > _NEGLIGIBLE:
                part *= _chance_without(problem, slots, slot, other) / chances[other]
        values[finding] += part


@inner_loop
def _chance_without(problem: Problem, slots: IntArray, removed: int, finding: int) -> float:
    """Multiply the chance out again, since a certain link cannot be divided out."""
    chance = problem.leaks[finding]
    for slot in slots:
        if slot != removed:
            for link in range(problem.link_start[slot], problem.link_start[slot + 1]):
                if problem.link_finding[link] == finding:
                    chance += (1 - chance) * problem.link_strength[link]
    return float(chance)
