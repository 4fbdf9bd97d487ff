"""One run of a sweep: fold causes into leaks, make the passes, and turn likelihoods into marginals."""

import math

import numpy as np

from differentia.inference._jit import inner_loop, kernel
from differentia.inference._problem import EVIDENCE, LEFT_OUT, Problem
from differentia.inference.sweep._passes import LOG_LARGEST_SCALE, LOG_MASS, LOG_TOTAL, Run, run_rows
from differentia.inference.sweep._program import BACKWARD, FORWARD, HELD, SWEPT, Program
from differentia_store.network import FloatArray, IntArray

DONE = -1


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
    slots, findings, steps, rows = len(problem.log_weights), len(problem.leaks), len(program.steps.kind), program.rows
    size, links = slots + 2 * findings, len(problem.link_finding) * (wanted == LEFT_OUT)
    ends = np.cumsum(np.array([size, size, 2 * len(program.roles), steps + 1, 4, links]))
    inputs = memory[:size], memory[size : ends[1]], memory[ends[1] : ends[2]]
    run = Run(*inputs, memory[ends[2] : ends[3]], memory[ends[3] : ends[4]], memory[ends[4] : ends[5]])
    found = np.zeros(0 if wanted == EVIDENCE else slots + (findings + links) * (wanted == LEFT_OUT))
    if row == 0:
        run.forced.fill(0)
        run.scalars[LOG_MASS] = _start(problem, program.roles, run)
    if run.scalars[LOG_MASS] == -np.inf:
        return DONE, -np.inf, -np.inf, found
    if wanted == EVIDENCE:  # forward alone, and in place
        rows = np.zeros((steps, 4), np.int64)
        for step in range(steps):
            rows[step, 0], rows[step, 1] = FORWARD if step < steps - 1 else BACKWARD, step
    row = run_rows(program.steps, rows, row, run, problem.leaks, memory[ends[5] :], program.widest, program.tile)
    if row == len(rows) and len(found) and run.scalars[LOG_TOTAL] > -np.inf:
        _finish(problem, program.roles, run, found, np.zeros((2, findings)))
    log_largest = run.scalars[LOG_MASS] + run.scalars[LOG_LARGEST_SCALE] * (wanted != EVIDENCE)
    return DONE if row == len(rows) else row, run.scalars[LOG_MASS] + run.scalars[LOG_TOTAL], log_largest, found


@inner_loop
def _state_strength(problem: Problem, slot: int) -> float:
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
    finding_count, weights, log_mass = len(problem.leaks), run.weights, problem.log_constant
    leaks, explained = weights[len(problem.log_weights) :], run.likelihoods[:finding_count]
    for finding in range(finding_count):
        leak = problem.leaks[finding]
        explained[finding] = leak > 0
        if leak > 1:  # as a cause it would need a negative weight, so the finding closes with both weights instead
            log_mass, leak = log_mass + math.log(leak), 0.0
        leaks[2 * finding], leaks[2 * finding + 1] = 1 - leak, leak
    mass, all_leak = 1.0, True
    for leak in problem.leaks:
        all_leak &= leak > 0
    for variable in range(len(roles)):
        first, end = np.uint64(problem.slot_start[variable]), np.uint64(problem.slot_start[variable + 1])
        peak, variable_mass = -np.inf, 0.0
        for slot in range(first, end):
            peak = max(peak, problem.log_weights[slot])
        for slot in range(first, end):
            weights[slot] = math.exp(problem.log_weights[slot] - peak) if problem.log_weights[slot] < peak else 1.0
            variable_mass += weights[slot]
        log_mass, mass = log_mass + peak, mass * variable_mass
        if mass > 1e100:
            log_mass, mass = log_mass + math.log(mass), 1.0
        for slot in range(first, end):
            weights[slot] /= variable_mass
            if problem.log_weights[slot] == -np.inf or (all_leak and roles[variable] != HELD):
                continue
            for link in range(problem.link_start[slot], problem.link_start[np.int64(slot) + 1]):
                finding = problem.link_finding[link]
                explained[finding] = 1
                if roles[variable] == HELD:
                    leaks[2 * finding + 1] += leaks[2 * finding] * problem.link_strength[link]
                    leaks[2 * finding] *= 1 - problem.link_strength[link]
    for variable, finding in enumerate(roles):
        if finding >= 0:
            run.earlier[2 * variable], run.earlier[2 * variable + 1] = leaks[2 * finding], leaks[2 * finding + 1]
            keep, trigger = _trigger_chance(problem, variable, weights)
            leaks[2 * finding + 1] += leaks[2 * finding] * trigger
            leaks[2 * finding] *= keep
    for finding in range(finding_count):
        log_mass = log_mass if explained[finding] else -np.inf
    return float(log_mass + math.log(mass))


@inner_loop
def _finish(problem: Problem, roles: IntArray, run: Run, found: FloatArray, later: FloatArray) -> None:
    """Fill in the marginals and, if there is room, `Result.left_out`. `later` is zeros, two for each finding."""
    slot_count, later_keep, later_trigger = len(problem.log_weights), later[0], later[1]
    ratios, by_link = found[slot_count:], found[slot_count + len(later_keep) :]
    leaks, by_leak = run.weights[slot_count:], run.likelihoods[slot_count:]
    later_keep.fill(1)
    for finding in range(len(ratios) - len(by_link)):  # a leak that fires takes its finding out of the evidence
        off, on = 2 * finding, 2 * finding + 1
        ratios[finding] = by_leak[on] / (leaks[off] * by_leak[off] + leaks[on] * by_leak[on])
    for variable in range(len(roles) - 1, -1, -1):
        role, first, end, mass = roles[variable], problem.slot_start[variable], problem.slot_start[variable + 1], 0.0
        for slot in range(first, end):
            likelihood = run.likelihoods[slot] if role == SWEPT else 1.0
            if role >= 0:
                keep, trigger = run.earlier[2 * variable], run.earlier[2 * variable + 1]
                others_keep, others_trigger = keep * later_keep[role], trigger + keep * later_trigger[role]
                strength = _state_strength(problem, slot)
                likelihood = by_leak[2 * role] * others_keep * (1 - strength)
                likelihood += by_leak[2 * role + 1] * (others_trigger + others_keep * strength)
            found[slot] = run.weights[slot] * likelihood
            mass += found[slot]
        for slot in range(first, end):
            found[slot] = found[slot] / mass if mass > 0 else 0.0
            for link in range(problem.link_start[slot], problem.link_start[slot + 1] * (len(by_link) > 0)):
                ratio = run.forced[link] / mass if role == SWEPT else ratios[problem.link_finding[link]]
                by_link[link] = run.weights[slot] * ratio
        if role >= 0:
            keep, trigger = _trigger_chance(problem, variable, run.weights)
            later_trigger[role] += later_keep[role] * trigger
            later_keep[role] *= keep
