"""A beam search for the heaviest explanations: sets of causes, with every other cause absent.

The search takes the findings in turn. Each set in the beam either lets the finding be, or gains one of its causes,
and the best of the results form the next beam. A set is scored by its exact weight on the findings taken so far, and by
the prices of `_causes.py` on the rest. So all sets have come equally far, and at the end the scores are exact weights.

Left at that, the beam would fill with small variations on the best set. So each set's best next step, and each
cause's best set, are favoured over other results of the same score.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from differentia.inference._jit import inner_loop, kernel, subroutine
from differentia.inference._problem import Problem
from differentia.inference.sampler._causes import PricedCauses
from differentia.inference.splitting import VariableGraph
from differentia_store.network import FloatArray, IntArray

_MOST_MEMBERS = 64  # findings that need more causes than this are beyond the sampler too
_EXPLAINED = 0.5  # a finding with this chance in every set needs no further cause
_FAVOUR = 30.0  # by which the best step of a set, or the best set of a cause, outranks its score
_LEAST_PRIORITY = 1e-6  # of the best; what is lighter cannot matter
_LARGEST_GAIN = 1e100  # so that scores stay finite
_BISECTIONS = 6  # which find the lowest priority that fits to within a quarter
_WORK_PER_CALL = 20_000_000  # between checkpoints


class Beam(NamedTuple):
    scores: FloatArray  # (sets,) relative to the best
    fired: FloatArray  # (findings, sets) the chance that the set's causes trigger the finding
    members: NDArray[np.int32]  # (sets, _MOST_MEMBERS) slots
    sizes: IntArray  # (sets,)
    hashes: IntArray  # (sets,) the same for the same members, in any order


def empty_set(problem: Problem) -> Beam:
    members = np.empty((1, _MOST_MEMBERS), np.int32)
    return Beam(np.ones(1), np.zeros((len(problem.leaks), 1)), members, np.zeros(1, np.int64), np.zeros(1, np.int64))


@kernel()
def advance(
    problem: Problem, graph: VariableGraph, causes: PricedCauses, charges: FloatArray, beam: Beam, step: int, width: int
) -> tuple[Beam, int]:
    """Take findings from `step`, for some milliseconds. Return the beam, and the step to go on from.

    `charges` start as the prices, and each becomes its finding's floor when that is taken.
    """
    order = graph.findings_by_choice
    work = 0
    while step < len(order) and work < _WORK_PER_CALL:
        finding = order[step]
        step += 1
        least_chance = _charge_floor(beam, finding, charges[finding], causes.floors[finding])
        charges[finding] = causes.floors[finding]
        if least_chance >= _EXPLAINED:
            continue
        slots = graph.cause_slot[graph.cause_start[finding] : graph.cause_start[finding + 1]]
        strengths = graph.cause_strength[graph.cause_start[finding] : graph.cause_start[finding + 1]]
        scores = _score_steps(problem, graph, causes, charges, beam, finding, slots, strengths)
        beam = _next_beam(problem, beam, slots, scores, width)
        work += (problem.link_start[-1] + len(order)) * len(beam.scores)
    return beam, step


@inner_loop
def _charge_floor(beam: Beam, finding: int, price: float, floor: float) -> float:
    """Score a finding by its floor in place of its price. Return its least chance in any set."""
    least = np.inf
    for index, fired in enumerate(beam.fired[finding]):
        chance = floor + (1 - floor) * fired
        beam.scores[index] *= chance / (price + (1 - price) * fired)
        least = min(least, chance)
    return float(least)


@subroutine
def _score_steps(
    problem: Problem,
    graph: VariableGraph,
    causes: PricedCauses,
    charges: FloatArray,
    beam: Beam,
    finding: int,
    slots: IntArray,
    strengths: FloatArray,
) -> FloatArray:
    """Return the score of each set (a column) with each of these causes (a row), and in a last row with none."""
    count = len(beam.scores)
    against = np.empty((len(charges), count))
    for other, charge in enumerate(charges):
        for index in range(count):
            chance = charge + (1 - charge) * beam.fired[other, index]
            against[other, index] = (1 - chance) / chance

    scores = np.empty((len(slots) + 1, count))
    first_row = np.full(len(problem.variables), len(slots), np.int64)
    for row in range(len(slots) - 1, -1, -1):
        first_row[graph.owner[slots[row]]] = row
        _score_cause(problem, beam, against, finding, slots[row], strengths[row], causes.odds[slots[row]], scores[row])
    for index in range(count):
        scores[len(slots), index] = beam.scores[index]
        for member in beam.members[index, : beam.sizes[index]]:  # a variable has one state
            row = first_row[graph.owner[member]]
            while row < len(slots) and graph.owner[slots[row]] == graph.owner[member]:
                scores[row, index] = 0.0
                row += 1
    return scores


@inner_loop
def _score_cause(
    problem: Problem,
    beam: Beam,
    against: FloatArray,
    finding: int,
    slot: int,
    strength: float,
    odds: float,
    scores: FloatArray,
) -> None:
    """Fill in each set's score with this cause added.

    A cause joins a set only if it adds weight, or doubles the finding's chance. The sampler adds the others.
    """
    for index in range(len(scores)):
        scores[index] = odds
    for link in range(problem.link_start[slot], problem.link_start[slot + 1]):
        other = np.uint64(problem.link_finding[link])
        link_strength = problem.link_strength[link]
        for index in range(len(scores)):
            scores[index] *= 1 + link_strength * against[other, index]
    for index in range(len(scores)):
        gain = scores[index] if scores[index] < _LARGEST_GAIN else _LARGEST_GAIN
        is_needed = (gain > 1) | (strength * against[np.uint64(finding), index] > 1)
        has_room = beam.sizes[index] < _MOST_MEMBERS
        scores[index] = gain * beam.scores[index] if is_needed & has_room else 0.0


@subroutine
def _priorities(scores: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the scores with the best of each row and column favoured, and the highest in each row."""
    rows, count = scores.shape
    best_of_set = np.zeros(count)
    for row in range(rows):
        for index in range(count):
            best_of_set[index] = scores[row, index] if scores[row, index] > best_of_set[index] else best_of_set[index]
    priorities = np.empty((rows, count))
    highest = np.empty(rows)
    for row in range(rows):
        best_of_cause = _largest(scores[row])
        highest[row] = _FAVOUR * best_of_cause
        for index in range(count):
            score = scores[row, index]
            is_best = (score == best_of_cause) | (score == best_of_set[index])
            priorities[row, index] = _FAVOUR * score if is_best else score
    return priorities, highest


@inner_loop
def _largest(values: FloatArray) -> float:
    """Return the largest of numbers that are not negative.

    They have the same order as their bits, and a maximum of integers is vectorised.
    """
    bits = values.view(np.int64)
    largest = 0
    for index in range(len(bits)):
        largest = max(largest, bits[index])
    return float(np.int64(largest).view(np.float64))


@inner_loop
def _cutoffs(priorities: FloatArray, highest: FloatArray, width: int) -> tuple[float, float]:
    """Return a priority that at most `width` steps exceed, and one a little lower that more of them do."""
    upper = _largest(highest)
    lower = upper * _LEAST_PRIORITY
    for _ in range(_BISECTIONS):
        middle = np.sqrt(upper) * np.sqrt(lower)
        count = 0
        for row in range(len(priorities)):
            if highest[row] > middle:
                for index in range(priorities.shape[1]):
                    count += priorities[row, index] > middle
        if count > width:
            lower = middle
        else:
            upper = middle
    return upper, lower


@inner_loop
def _hash_of(slot: int) -> int:
    mixed = (slot + 1) * 0x5851F42D4C957F2D
    return (mixed ^ mixed >> 29) * 0x2545F4914F6CDD1D


@subroutine
def _choose_steps(beam: Beam, slots: IntArray, scores: FloatArray, width: int) -> tuple[IntArray, IntArray, IntArray]:
    """Return the rows, columns and hashes of the steps of highest priority that lead to different sets."""
    priorities, highest = _priorities(scores)
    upper, lower = _cutoffs(priorities, highest, width)
    rows = np.empty(width, np.int64)
    columns = np.empty(width, np.int64)
    hashes = np.empty(width, np.int64)
    count = 0
    seen = {np.int64(1)}  # Numba infers a set's type from a member
    for least, most in ((upper, np.inf), (lower, upper)):
        for row in range(len(priorities)):
            if highest[row] <= least:
                continue
            for column in range(priorities.shape[1]):
                if not (least < priorities[row, column] <= most and count < width):
                    continue
                hashed = beam.hashes[column] ^ (_hash_of(slots[row]) if row < len(slots) else 0)
                if hashed not in seen:
                    seen.add(hashed)
                    rows[count] = row
                    columns[count] = column
                    hashes[count] = hashed
                    count += 1
    return rows[:count], columns[:count], hashes[:count]


@subroutine
def _next_beam(problem: Problem, beam: Beam, slots: IntArray, scores: FloatArray, width: int) -> Beam:
    """Return the sets that the best steps lead to."""
    rows, columns, hashes = _choose_steps(beam, slots, scores, width)
    count = len(rows)
    fired = np.empty((len(beam.fired), count))
    for finding in range(len(fired)):
        for index in range(count):
            fired[finding, index] = beam.fired[finding, np.uint64(columns[index])]
    chosen = Beam(np.empty(count), fired, np.empty((count, _MOST_MEMBERS), np.int32), np.empty(count, np.int64), hashes)
    for index in range(count):
        row = rows[index]
        column = columns[index]
        chosen.scores[index] = scores[row, column]
        chosen.sizes[index] = beam.sizes[column]
        for place in range(beam.sizes[column]):
            chosen.members[index, place] = beam.members[column, place]
        if row < len(slots):
            _add_member(problem, chosen, index, slots[row])
    best = _largest(chosen.scores)
    for index in range(count):
        chosen.scores[index] /= best
    return chosen


@inner_loop
def _add_member(problem: Problem, beam: Beam, index: int, slot: int) -> None:
    beam.members[index, beam.sizes[index]] = slot
    beam.sizes[index] += 1
    for link in range(problem.link_start[slot], problem.link_start[slot + 1]):
        finding = problem.link_finding[link]
        beam.fired[finding, index] += (1 - beam.fired[finding, index]) * problem.link_strength[link]
