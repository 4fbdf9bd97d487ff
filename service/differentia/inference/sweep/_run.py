"""One run of a sweep: fold causes into leaks, make the passes, and turn likelihoods into marginals."""

import math

import numpy as np

from differentia.inference._jit import inner_loop, kernel, subroutine
from differentia.inference._problem import EVIDENCE, LEFT_OUT, Problem
from differentia.inference.sweep._passes import LOG_LARGEST_SCALE, LOG_MASS, LOG_TOTAL, Run, run_rows
from differentia.inference.sweep._program import BACKWARD, FORWARD, HELD, SWEPT, Program
from differentia_store.network import FloatArray, IntArray

DONE = -1
_LARGEST_PRODUCT = 1e100


def _steps_to_execute(problem: Problem, program: Program, *_: object) -> float:
    steps = program.rows[:, 1]
    packs = 2.0 ** program.steps.width[steps]
    states = np.maximum(program.steps.end_slot[steps] - program.steps.first_slot[steps] - 1, 1)
    return float(states @ (60 + 20 * packs)) + 5.0 * len(problem.log_weights)


@kernel(_steps_to_execute)
def execute(
    problem: Problem, program: Program, memory: FloatArray, row: int, wanted: int
) -> tuple[int, float, float, FloatArray]:
    """Work for some milliseconds from `row`, and return the row to go on from. All else is kept in `memory`.

    Once that is DONE, the rest are the log evidence, the log of the largest scale on the way, and what was wanted.
    """
    finding_count = len(problem.leaks)
    step_count = len(program.steps.kind)
    weight_count = len(problem.log_weights) + 2 * finding_count
    forced_count = len(problem.link_finding) if wanted == LEFT_OUT else 0
    # `memory` has the fields of `Run`, and then the vectors.
    ends = np.cumsum(np.array([weight_count, weight_count, 2 * len(program.roles), step_count + 1, 4, forced_count]))
    run = Run(
        weights=memory[: ends[0]],
        likelihoods=memory[ends[0] : ends[1]],
        earlier=memory[ends[1] : ends[2]],
        log_scales=memory[ends[2] : ends[3]],
        scalars=memory[ends[3] : ends[4]],
        forced=memory[ends[4] : ends[5]],
    )
    found_count = 0 if wanted == EVIDENCE else len(problem.log_weights)
    if wanted == LEFT_OUT:
        found_count += finding_count + forced_count
    found = np.zeros(found_count)
    if row == 0:
        run.forced.fill(0)
        run.scalars[LOG_MASS] = _start(problem, program.roles, run)
    if run.scalars[LOG_MASS] == -np.inf:
        return DONE, -np.inf, -np.inf, found

    rows = _forward_rows(step_count) if wanted == EVIDENCE else program.rows
    row = run_rows(program.steps, rows, row, run, problem.leaks, memory[ends[5] :], program.widest, program.tile)
    is_done = row == len(rows)
    if is_done and len(found) and run.scalars[LOG_TOTAL] > -np.inf:
        _finish(problem, program.roles, run, found, np.zeros((2, finding_count)))
    log_largest = run.scalars[LOG_MASS]
    if wanted != EVIDENCE:
        log_largest += run.scalars[LOG_LARGEST_SCALE]
    return DONE if is_done else row, run.scalars[LOG_MASS] + run.scalars[LOG_TOTAL], log_largest, found


@subroutine
def _forward_rows(step_count: int) -> IntArray:
    """Return rows that only go forward, in place. The last step, FINISH, counts as the start of the way back."""
    rows = np.zeros((step_count, 4), np.int64)
    for step in range(step_count):
        rows[step, 0] = FORWARD if step < step_count - 1 else BACKWARD
        rows[step, 1] = step
    return rows


@inner_loop
def _state_strength(problem: Problem, slot: int) -> float:
    """Return the chance that any of the slot's links fires. They must all go to one finding."""
    strength = 0.0
    for link in range(problem.link_start[slot], problem.link_start[slot + 1]):
        strength += (1 - strength) * problem.link_strength[link]
    return strength


@inner_loop
def _trigger_chance(problem: Problem, variable: int, weights: FloatArray) -> tuple[float, float]:
    """Return the chances that a cause of one finding leaves it alone, and triggers it."""
    keep = trigger = 0.0
    for slot in range(problem.slot_start[variable], problem.slot_start[variable + 1]):
        strength = _state_strength(problem, slot)
        keep += weights[slot] * (1 - strength)
        trigger += weights[slot] * strength
    return keep, trigger


@inner_loop
def _start(problem: Problem, roles: IntArray, run: Run) -> float:
    """Fill in the weights, and return the log of the mass that they leave out.

    Each held variable must have one possible state. The log is -inf if the findings are plainly impossible.
    """
    finding_count = len(problem.leaks)
    weights = run.weights
    leaks = weights[len(problem.log_weights) :]  # for each finding, the chances that it does not fire, and does
    explained = run.likelihoods[:finding_count]  # borrowed until the passes begin
    log_mass = problem.log_constant
    for finding in range(finding_count):
        leak = problem.leaks[finding]
        explained[finding] = leak > 0
        if leak > 1:  # as a cause it would need a negative weight, so the finding closes with both weights instead
            log_mass += math.log(leak)
            leak = 0.0
        leaks[2 * finding] = 1 - leak
        leaks[2 * finding + 1] = leak
    all_leak = True
    for leak in problem.leaks:
        all_leak &= leak > 0

    mass = 1.0  # a running product, which saves a logarithm for each variable
    for variable in range(len(roles)):
        peak, variable_mass = _fill_weights(problem, variable, weights)
        log_mass += peak
        mass *= variable_mass
        if mass > _LARGEST_PRODUCT:
            log_mass += math.log(mass)
            mass = 1.0
        is_held = roles[variable] == HELD
        if is_held or not all_leak:
            _follow_links(problem, variable, is_held, leaks, explained)
    _fold_into_leaks(problem, roles, run, leaks)
    for finding in range(finding_count):
        log_mass = log_mass if explained[finding] else -np.inf
    return float(log_mass + math.log(mass))


@inner_loop
def _fill_weights(problem: Problem, variable: int, weights: FloatArray) -> tuple[float, float]:
    """Make a variable's weights sum to 1. Return the log of their largest, and their sum relative to that."""
    first = np.uint64(problem.slot_start[variable])
    end = np.uint64(problem.slot_start[variable + 1])
    peak = -np.inf
    for slot in range(first, end):
        peak = max(peak, problem.log_weights[slot])
    mass = 0.0
    for slot in range(first, end):
        weights[slot] = math.exp(problem.log_weights[slot] - peak) if problem.log_weights[slot] < peak else 1.0
        mass += weights[slot]
    for slot in range(first, end):
        weights[slot] /= mass
    return peak, mass


@inner_loop
def _follow_links(problem: Problem, variable: int, is_held: bool, leaks: FloatArray, explained: FloatArray) -> None:
    """Mark the findings that the variable's possible states can trigger. A held variable's links join their leaks."""
    for slot in range(problem.slot_start[variable], problem.slot_start[variable + 1]):
        if problem.log_weights[slot] == -np.inf:
            continue
        for link in range(problem.link_start[slot], problem.link_start[slot + 1]):
            finding = problem.link_finding[link]
            explained[finding] = 1
            if is_held:
                leaks[2 * finding + 1] += leaks[2 * finding] * problem.link_strength[link]
                leaks[2 * finding] *= 1 - problem.link_strength[link]


@inner_loop
def _fold_into_leaks(problem: Problem, roles: IntArray, run: Run, leaks: FloatArray) -> None:
    """Join each cause of one finding to that finding's leak, and note the leak as it was."""
    for variable, finding in enumerate(roles):
        if finding >= 0:
            run.earlier[2 * variable] = leaks[2 * finding]
            run.earlier[2 * variable + 1] = leaks[2 * finding + 1]
            keep, trigger = _trigger_chance(problem, variable, run.weights)
            leaks[2 * finding + 1] += leaks[2 * finding] * trigger
            leaks[2 * finding] *= keep


@inner_loop
def _finish(problem: Problem, roles: IntArray, run: Run, found: FloatArray, later: FloatArray) -> None:
    """Fill in the marginals and, if there is room, `Result.left_out`. `later` is zeros, two for each finding."""
    slot_count = len(problem.log_weights)
    later_keep = later[0]
    later_trigger = later[1]
    ratios = found[slot_count:]
    by_link = found[slot_count + len(later_keep) :]
    leaks = run.weights[slot_count:]
    by_leak = run.likelihoods[slot_count:]
    later_keep.fill(1)
    for finding in range(len(ratios) - len(by_link)):  # a leak that fires takes its finding out of the evidence
        off = 2 * finding
        on = 2 * finding + 1
        ratios[finding] = by_leak[on] / (leaks[off] * by_leak[off] + leaks[on] * by_leak[on])
    for variable in range(len(roles) - 1, -1, -1):
        role = roles[variable]
        first = problem.slot_start[variable]
        end = problem.slot_start[variable + 1]
        mass = 0.0
        for slot in range(first, end):
            likelihood = run.likelihoods[slot] if role == SWEPT else 1.0
            if role >= 0:
                keep = run.earlier[2 * variable]
                trigger = run.earlier[2 * variable + 1]
                others_keep = keep * later_keep[role]
                others_trigger = trigger + keep * later_trigger[role]
                strength = _state_strength(problem, slot)
                likelihood = by_leak[2 * role] * others_keep * (1 - strength)
                likelihood += by_leak[2 * role + 1] * (others_trigger + others_keep * strength)
            found[slot] = run.weights[slot] * likelihood
            mass += found[slot]
        for slot in range(first, end):
            found[slot] = found[slot] / mass if mass > 0 else 0.0
            if not len(by_link):
                continue
            for link in range(problem.link_start[slot], problem.link_start[slot + 1]):
                ratio = run.forced[link] / mass if role == SWEPT else ratios[problem.link_finding[link]]
                by_link[link] = run.weights[slot] * ratio
        if role >= 0:
            keep, trigger = _trigger_chance(problem, variable, run.weights)
            later_trigger[role] += later_keep[role] * trigger
            later_keep[role] *= keep
