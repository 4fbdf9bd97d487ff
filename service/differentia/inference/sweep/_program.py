"""From an order to a program: the steps of the sweep, and where each vector is kept for the way back."""

from typing import NamedTuple

import numpy as np

from differentia.inference._jit import inner_loop, subroutine
from differentia.inference._problem import Problem
from differentia.inference._simd import PACK_BITS
from differentia.inference.sweep._order import SweepCauses
from differentia_store.network import FloatArray, IntArray

OPEN, CLOSE, CAUSE, FINISH = range(4)
FORWARD, BACKWARD = range(2)
# A variable's role. One with a single finding joins that finding's leak, and its role is the finding's number.
UNLINKED, SWEPT, HELD = -1, -2, -3

_STEP_OPERATIONS = 120.0
# Operations for each pack of the vector.
_STATE_WORK = 6.5
_LINK_WORK = 1.5
_ROOMY_VECTORS = 12  # of the widest, which the tape holds if memory allows
_FEWEST_VECTORS = 4
_VECTORS_OFF_TAPE = 3  # that must fit beside it


class SweepLayout(NamedTuple):
    """The sweep's causes: the SWEPT variables, and then each finding's leak as a two-state cause."""

    roles: IntArray  # (variables,)
    swept: IntArray  # (swept variables,)
    sizes: IntArray  # (causes,) states; 0 for a leak, which cannot be held
    ranks: IntArray  # (findings,) the busiest PACK_BITS findings live inside a pack, and are always open
    causes: SweepCauses  # with findings numbered rank - PACK_BITS


class SweepSteps(NamedTuple):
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
    steps: SweepSteps
    rows: IntArray  # see `schedule`
    widest: int  # in packs
    tile: int


@subroutine
def lay_out(problem: Problem, held: IntArray) -> SweepLayout:
    """Give each variable its role, and list which findings each cause needs open."""
    roles, swept, link_counts = _assign_roles(problem, held)
    finding_count = len(problem.leaks)
    ranks = _ranks(link_counts)

    cause_count = len(swept) + finding_count
    start = np.zeros(cause_count + 1, np.int64)
    sizes = np.zeros(cause_count, np.int64)
    work = np.zeros(cause_count)
    findings = np.empty(len(problem.link_finding) + finding_count, np.int64)
    last_cause = np.full(finding_count, -1, np.int64)  # so that a cause lists a finding once
    count = 0
    for cause, variable in enumerate(swept):
        for slot in range(problem.slot_start[variable], problem.slot_start[variable + 1]):
            sizes[cause] += 1
            if problem.link_start[slot + 1] > problem.link_start[slot]:
                work[cause] += _STATE_WORK
            for link in range(problem.link_start[slot], problem.link_start[slot + 1]):
                finding = problem.link_finding[link]
                if ranks[finding] < PACK_BITS:
                    continue
                work[cause] += _LINK_WORK
                if last_cause[finding] != cause:
                    last_cause[finding] = cause
                    findings[count] = ranks[finding] - PACK_BITS
                    count += 1
        start[cause + 1] = count

    for finding in range(finding_count):
        leak = len(swept) + finding
        if ranks[finding] >= PACK_BITS:
            findings[count] = ranks[finding] - PACK_BITS
            count += 1
        start[leak + 1] = count
        work[leak] = _STATE_WORK + _LINK_WORK
    return SweepLayout(roles, swept, sizes, ranks, SweepCauses(start, findings[:count], work))


@subroutine
def _assign_roles(problem: Problem, held: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """Return each variable's role, the SWEPT variables, and each finding's count of links from those."""
    variable_count = len(problem.slot_start) - 1
    roles = np.full(variable_count, UNLINKED, np.int64)
    for variable in held:
        roles[variable] = HELD
    link_counts = np.zeros(len(problem.leaks), np.int64)
    swept = np.empty(variable_count, np.int64)
    swept_count = 0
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
                link_counts[problem.link_finding[link]] += 1
    return roles, swept[:swept_count], link_counts


@subroutine
def _ranks(counts: IntArray) -> IntArray:
    """Return each one's place when the largest count comes first, and of equal ones the earlier."""
    ranks = np.zeros(len(counts), np.int64)
    for finding in range(len(counts)):
        for other in range(len(counts)):
            if counts[other] > counts[finding] or (counts[other] == counts[finding] and other < finding):
                ranks[finding] += 1
    return ranks


@subroutine
def list_steps(problem: Problem, layout: SweepLayout, opened: IntArray, closed: IntArray, gaps: IntArray) -> SweepSteps:
    """Put the causes between the events, and number the bits. Marks the newly held variables in `layout`."""
    gap_count = 2 * len(opened) + 1
    # Each gap's causes, as a linked list.
    first_in_gap = np.full(gap_count, -1, np.int64)
    next_in_gap = np.empty(len(gaps), np.int64)
    for cause, gap in enumerate(gaps):
        if gap < 0:
            layout.roles[layout.swept[cause]] = HELD
        else:
            next_in_gap[cause] = first_in_gap[gap]
            first_in_gap[gap] = cause
    event_finding = np.empty(gap_count, np.int64)
    for finding in range(len(opened)):
        event_finding[opened[finding]] = finding
        event_finding[closed[finding]] = finding

    steps = _blank_steps(problem, layout, gap_count + len(gaps))
    bit_of = np.empty(len(opened), np.int64)  # for each open finding
    finding_of_bit = np.empty(len(opened), np.int64)
    count = width = 0
    for gap in range(gap_count):
        if gap:
            finding = event_finding[gap]
            steps.width[count] = width
            steps.first_slot[count] = steps.by_rank[finding + PACK_BITS]
            if opened[finding] == gap:
                steps.kind[count] = OPEN
                bit_of[finding] = width
                finding_of_bit[width] = finding
                width += 1
            else:
                steps.kind[count] = CLOSE
                steps.bit[count] = bit_of[finding]
                width -= 1
                for bit in range(bit_of[finding], width):  # the higher bits move down
                    finding_of_bit[bit] = finding_of_bit[bit + 1]
                    bit_of[finding_of_bit[bit]] = bit
            count += 1
        cause = first_in_gap[gap]
        while cause >= 0:
            steps.width[count] = width
            _write_cause(problem, layout, steps, count, cause, bit_of)
            count += 1
            cause = next_in_gap[cause]
    steps.kind[count] = FINISH
    count += 1
    return SweepSteps(
        steps.kind[:count],
        steps.width[:count],
        steps.bit,
        steps.first_slot,
        steps.end_slot,
        steps.link_start,
        steps.link_bit,
        steps.link_strength,
        steps.by_rank,
    )


@subroutine
def _blank_steps(problem: Problem, layout: SweepLayout, most_steps: int) -> SweepSteps:
    """Return room for the steps. Each leak gets two slots, and one certain link from the second."""
    slot_count = len(problem.log_weights)
    link_count = len(problem.link_finding)
    finding_count = len(problem.leaks)
    link_start = np.empty(slot_count + 2 * finding_count + 1, np.int64)
    for slot in range(len(link_start)):
        link_start[slot] = problem.link_start[slot] if slot < slot_count else link_count + (slot - slot_count) // 2
    link_bit = np.zeros(link_count + finding_count, np.int64)
    link_strength = np.ones(link_count + finding_count)
    by_rank = np.empty(finding_count, np.int64)
    for finding, rank in enumerate(layout.ranks):
        by_rank[rank] = finding
    columns = np.zeros((5, most_steps), np.int64)
    return SweepSteps(
        columns[0], columns[1], columns[2], columns[3], columns[4], link_start, link_bit, link_strength, by_rank
    )


@inner_loop
def _write_cause(
    problem: Problem, layout: SweepLayout, steps: SweepSteps, step: int, cause: int, bit_of: IntArray
) -> None:
    """Make the step apply this cause, and point its links to the bits that their findings now have."""
    is_leak = cause >= len(layout.swept)
    leaks_finding = cause - len(layout.swept)
    if is_leak:
        first = len(problem.log_weights) + 2 * leaks_finding
        end = first + 2
    else:
        first = problem.slot_start[layout.swept[cause]]
        end = first + layout.sizes[cause]
    steps.kind[step] = CAUSE
    steps.first_slot[step] = first
    steps.end_slot[step] = end
    for link in range(steps.link_start[first], steps.link_start[end]):
        finding = leaks_finding
        if not is_leak:
            finding = problem.link_finding[link]
            steps.link_strength[link] = problem.link_strength[link]
        outer_rank = layout.ranks[finding] - PACK_BITS
        if outer_rank >= 0:
            steps.link_bit[link] = bit_of[outer_rank]
            steps.bit[step] |= 1 << bit_of[outer_rank]
        else:
            steps.link_bit[link] = outer_rank


@subroutine
def schedule(steps: SweepSteps, roomy: int, most: int) -> tuple[IntArray, int, int, float]:
    """Return rows of (direction, step, source, target), the packs of tape, the widest vector, and extra cost.

    The way back needs the vector from before each cause. Those that do not fit on the tape are computed again
    from the nearest one that did. The tape may take `roomy` packs, or more for wide vectors, up to `most`.
    """
    step_count = len(steps.kind)
    volume = np.zeros(step_count + 1, np.int64)  # the packs that keeping every vector before a step would take
    widest = 1
    for step in range(step_count):
        volume[step + 1] = volume[step]
        if steps.kind[step] >= CAUSE:
            volume[step + 1] += 1 << steps.width[step]
        widest = max(widest, 1 << steps.width[step])
    wanted = max(roomy, _ROOMY_VECTORS * widest)
    allowed = most - _VECTORS_OFF_TAPE * widest
    capacity = max(min(wanted, allowed), _FEWEST_VECTORS * widest)

    rows = np.empty((3 * step_count, 4), np.int64)
    count = 0
    # A stack of the vectors that are kept on the tape.
    saved_step = np.zeros(step_count + 1, np.int64)
    saved_offset = np.zeros(step_count + 1, np.int64)
    top = 0
    used = 1
    repeated = -float(volume[-1])
    for goal in range(step_count - 1, -1, -1):
        if count + step_count + 1 > len(rows):
            rows = _doubled(rows, count)
        if steps.kind[goal] >= CAUSE:
            while saved_step[top] > goal:
                top -= 1
            start = saved_step[top]
            source = saved_offset[top]
            # Spread checkpoints over half the free tape, which leaves the other half for the stretches between.
            spacing = 2 * (volume[goal] - volume[start]) / max(capacity - widest - source, 1)
            for step in range(start, goal):
                size = 1 << steps.width[step]
                room = capacity - widest - source
                fits = volume[goal] - volume[step] <= room
                due = volume[step] - volume[saved_step[top]] >= spacing * size and size + widest <= room
                keep = step == start or (steps.kind[step] == CAUSE and (fits or due))
                if keep and step > start:
                    top += 1
                    saved_step[top] = step
                    saved_offset[top] = source
                target = source + size if keep else source
                _write_row(rows[count], FORWARD, step, source, target)
                count += 1
                source = target
                used = max(used, source + (1 << steps.width[step + 1]))
                repeated += volume[step + 1] - volume[step]
        else:
            source = 0
        _write_row(rows[count], BACKWARD, goal, source, 0)
        count += 1
    return rows[:count], used, widest, _STEP_OPERATIONS * step_count + _STATE_WORK * max(repeated, 0.0)


@subroutine
def _doubled(rows: IntArray, count: int) -> IntArray:
    """Return twice the room, with the first `count` rows copied."""
    grown = np.empty((2 * len(rows), 4), np.int64)
    for row in range(count):
        for column in range(4):
            grown[row, column] = rows[row, column]
    return grown


@inner_loop
def _write_row(row: IntArray, direction: int, step: int, source: int, target: int) -> None:
    row[0] = direction
    row[1] = step
    row[2] = source
    row[3] = target
