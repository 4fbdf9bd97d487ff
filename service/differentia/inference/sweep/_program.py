"""From an order to a program: the steps of the sweep, and where each vector is kept for the way back."""

from typing import NamedTuple

import numpy as np

from differentia.inference._jit import subroutine
from differentia.inference._problem import Problem
from differentia.inference._simd import PACK_BITS
from differentia.inference.sweep._order import Causes
from differentia_store.network import FloatArray, IntArray

OPEN, CLOSE, CAUSE, FINISH = range(4)
FORWARD, BACKWARD = range(2)
# A variable's role. One with a single finding joins that finding's leak, and its role is the finding's number.
UNLINKED, SWEPT, HELD = -1, -2, -3

_STEP_OPERATIONS = 120.0
_STATE_WORK = 6.5
_LINK_WORK = 1.5


class Layout(NamedTuple):
    """The sweep's causes: the SWEPT variables, and then each finding's leak as a two-state cause."""

    roles: IntArray  # (variables,)
    swept: IntArray  # (swept variables,)
    sizes: IntArray  # (causes,) states; 0 for a leak, which cannot be held
    ranks: IntArray  # (findings,) the busiest PACK_BITS findings live inside a pack, and are always open
    causes: Causes  # with findings numbered rank - PACK_BITS


class Steps(NamedTuple):
    """Weights are indexed by the problem's slots, followed by two for each finding's leak."""

    kind: IntArray  # (steps,)
    width: IntArray  # (steps,) the vector has 2**width packs before the step
    bit: IntArray  # (steps,) which bit a CLOSE removes; a mask of the bits that a CAUSE touches
    first_slot: IntArray  # (steps,) for an OPEN or a CLOSE, its finding
    end_slot: IntArray  # (steps,)
    link_start: IntArray  # (weights + 1,)
    link_bit: IntArray  # (links,) negative inside the pack
    link_strength: FloatArray  # (links,)
    by_rank: IntArray  # (findings,)


class Program(NamedTuple):
    roles: IntArray
    steps: Steps
    rows: IntArray  # see `schedule`
    widest: int  # in packs
    tile: int


@subroutine
def lay_out(problem: Problem, held: IntArray) -> Layout:
    variable_count, finding_count = len(problem.slot_start) - 1, len(problem.leaks)
    roles, degree = np.full(variable_count, UNLINKED, np.int64), np.zeros(finding_count, np.int64)
    for variable in held:
        roles[variable] = HELD
    swept, swept_count = np.empty(variable_count, np.int64), 0
    for variable in range(variable_count):
        first = problem.link_start[problem.slot_start[variable]]
        end = problem.link_start[problem.slot_start[variable + 1]]
        if roles[variable] == HELD or first == end:
            continue
        roles[variable] = problem.link_finding[first]
        for link in range(first, end):
            if problem.link_finding[link] != problem.link_finding[first]:
                roles[variable] = SWEPT
        if roles[variable] == SWEPT:
            swept[swept_count] = variable
            swept_count += 1
            for link in range(first, end):
                degree[problem.link_finding[link]] += 1
    ranks = np.zeros(finding_count, np.int64)
    for finding in range(finding_count):
        for other in range(finding_count):
            ranks[finding] += degree[other] + (other < finding) > degree[finding]

    cause_count = swept_count + finding_count
    start, sizes = np.zeros(cause_count + 1, np.int64), np.zeros(cause_count, np.int64)
    findings, work = np.empty(len(problem.link_finding) + finding_count, np.int64), np.zeros(cause_count)
    last_cause, count = np.full(finding_count, -1, np.int64), 0
    for cause in range(swept_count):
        for slot in range(problem.slot_start[swept[cause]], problem.slot_start[swept[cause] + 1]):
            sizes[cause] += 1
            work[cause] += _STATE_WORK * (problem.link_start[slot + 1] > problem.link_start[slot])
            for link in range(problem.link_start[slot], problem.link_start[slot + 1]):
                finding = problem.link_finding[link]
                if ranks[finding] >= PACK_BITS:
                    work[cause] += _LINK_WORK
                    if last_cause[finding] != cause:
                        last_cause[finding], findings[count] = cause, ranks[finding] - PACK_BITS
                        count += 1
        start[cause + 1] = count
    for finding in range(finding_count):
        if ranks[finding] >= PACK_BITS:
            findings[count] = ranks[finding] - PACK_BITS
            count += 1
        start[swept_count + finding + 1], work[swept_count + finding] = count, _STATE_WORK + _LINK_WORK
    return Layout(roles, swept[:swept_count], sizes, ranks, Causes(start, findings[:count], work))


@subroutine
def list_steps(problem: Problem, layout: Layout, opened: IntArray, closed: IntArray, gaps: IntArray) -> Steps:
    """Put the causes between the events, and number the bits. Marks the newly held variables in `layout`."""
    slot_count, link_count, finding_count = (len(problem.log_weights), len(problem.link_finding), len(problem.leaks))
    link_start = np.empty(slot_count + 2 * finding_count + 1, np.int64)
    link_bit, link_strength = (np.zeros(link_count + finding_count, np.int64), np.ones(link_count + finding_count))
    for slot in range(len(link_start)):
        link_start[slot] = problem.link_start[slot] if slot < slot_count else link_count + (slot - slot_count) // 2

    gap_count = 2 * len(opened) + 1
    first_in_gap, next_in_gap = np.full(gap_count, -1, np.int64), np.empty(len(gaps), np.int64)
    for cause in range(len(gaps)):
        if gaps[cause] < 0:
            layout.roles[layout.swept[cause]] = HELD
        else:
            next_in_gap[cause], first_in_gap[gaps[cause]] = first_in_gap[gaps[cause]], cause
    event_finding, by_rank = np.empty(gap_count, np.int64), np.empty(finding_count, np.int64)
    for finding in range(finding_count):
        by_rank[layout.ranks[finding]] = finding
    for finding in range(len(opened)):
        event_finding[opened[finding]] = event_finding[closed[finding]] = finding

    columns = np.zeros((5, gap_count + len(gaps)), np.int64)
    kind, widths, bits, first_slot, end_slot = columns[0], columns[1], columns[2], columns[3], columns[4]
    bit_of, finding_at = np.empty(len(opened), np.int64), np.empty(len(opened), np.int64)
    count = width = 0
    for gap in range(gap_count):
        if gap:
            finding, widths[count] = event_finding[gap], width
            first_slot[count] = by_rank[finding + PACK_BITS]
            if opened[finding] == gap:
                kind[count], bit_of[finding], finding_at[width] = OPEN, width, finding
                width += 1
            else:
                kind[count], bits[count] = CLOSE, bit_of[finding]
                width -= 1
                for bit in range(bit_of[finding], width):
                    finding_at[bit] = finding_at[bit + 1]
                    bit_of[finding_at[bit]] = bit
            count += 1
        cause = first_in_gap[gap]
        while cause >= 0:
            leak_of = cause - len(layout.swept)
            first = slot_count + 2 * leak_of if leak_of >= 0 else problem.slot_start[layout.swept[cause]]
            end = first + (2 if leak_of >= 0 else layout.sizes[cause])
            kind[count], widths[count], first_slot[count], end_slot[count] = CAUSE, width, first, end
            for link in range(link_start[first], link_start[end]):
                outer = layout.ranks[leak_of if leak_of >= 0 else problem.link_finding[link]] - PACK_BITS
                link_bit[link] = bit_of[outer] if outer >= 0 else outer
                link_strength[link] = 1.0 if leak_of >= 0 else problem.link_strength[link]
                bits[count] |= 1 << bit_of[outer] if outer >= 0 else 0
            count += 1
            cause = next_in_gap[cause]
    kind[count] = FINISH
    count += 1
    return Steps(kind[:count], widths[:count], bits, first_slot, end_slot, link_start, link_bit, link_strength, by_rank)


@subroutine
def schedule(steps: Steps, roomy: int, most: int) -> tuple[IntArray, int, int, float]:
    """Return rows of (direction, step, source, target), the packs of tape, the widest vector, and extra cost.

    The way back needs the vector from before each cause. Those that do not fit on the tape are computed again
    from the nearest one that did. The tape may take `roomy` packs, or more for wide vectors, up to `most`.
    """
    step_count = len(steps.kind)
    volume, widest = np.zeros(step_count + 1, np.int64), 1
    for step in range(step_count):
        volume[step + 1] = volume[step] + (steps.kind[step] >= CAUSE) * (1 << steps.width[step])
        widest = max(widest, 1 << steps.width[step])
    capacity = max(min(max(roomy, 12 * widest), most - 3 * widest), 4 * widest)

    rows, count = np.empty((3 * step_count, 4), np.int64), 0
    saved_step, saved_at = np.zeros(step_count + 1, np.int64), np.zeros(step_count + 1, np.int64)
    top, used, repeated = 0, 1, -float(volume[-1])
    for goal in range(step_count - 1, -1, -1):
        if count + step_count + 1 > len(rows):
            grown = np.empty((2 * len(rows), 4), np.int64)
            for cell in range(4 * count):
                grown[cell // 4, cell % 4] = rows[cell // 4, cell % 4]
            rows = grown
        if steps.kind[goal] >= CAUSE:
            while saved_step[top] > goal:
                top -= 1
            start, source = saved_step[top], saved_at[top]
            # Spread checkpoints over half the free tape, which leaves the other half for the stretches between.
            spacing = 2 * (volume[goal] - volume[start]) / max(capacity - widest - source, 1)
            for step in range(start, goal):
                size, room = 1 << steps.width[step], capacity - widest - source
                fits = volume[goal] - volume[step] <= room
                due = volume[step] - volume[saved_step[top]] >= spacing * size and size + widest <= room
                keep = step == start or (steps.kind[step] == CAUSE and (fits or due))
                if keep and step > start:
                    top += 1
                    saved_step[top], saved_at[top] = step, source
                target = source + size * keep
                rows[count, 0], rows[count, 1], rows[count, 2], rows[count, 3] = FORWARD, step, source, target
                count, source = count + 1, target
                used = max(used, source + (1 << steps.width[step + 1]))
                repeated += volume[step + 1] - volume[step]
        else:
            source = 0
        rows[count, 0], rows[count, 1], rows[count, 2], rows[count, 3] = BACKWARD, goal, source, 0
        count += 1
    return rows[:count], used, widest, _STEP_OPERATIONS * step_count + _STATE_WORK * max(repeated, 0.0)
