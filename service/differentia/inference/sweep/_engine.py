"""Planning a sweep, and running it once for each combination of held states."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from differentia.inference._jit import kernel
from differentia.inference._memory import EXACT_MEMORY
from differentia.inference._problem import EVIDENCE, LEFT_OUT, MARGINALS, Cost, Problem, Result
from differentia.inference._simd import PACK_BITS, PACK_BYTES
from differentia.inference.sweep._groups import Groups, choose_groups, group_weights, grouped_problem, member_marginals
from differentia.inference.sweep._order import WIDEST, choose_order
from differentia.inference.sweep._passes import tile_packs
from differentia.inference.sweep._program import HELD, Program, lay_out, list_steps, schedule
from differentia.inference.sweep._run import DONE, execute
from differentia.messages.requests import Checkpoint
from differentia_store.network import IntArray

_ROOMY_TAPE_PACKS = 32 * 2**20 // PACK_BYTES
_RUN_OPERATIONS = 40_000.0
# Underflow loses less than 1e-300 of a run's largest scale. That must be under 1e-13 of the answer.
_LOG_SAFE_RANGE = math.log(1e287)
_MOST_FINDINGS = 5000  # ordering them takes time and memory in the square of their number
_NONE_HELD = np.empty(0, np.int64)


@dataclass(slots=True)
class _SweepPlan:
    cost: Cost
    groups: Groups | None
    grouped: Problem
    held: list[int]  # the groups' held variables come first
    program: Program

    def run(self, problem: Problem, checkpoint: Checkpoint, wanted: int = MARGINALS) -> Result | None:
        log_evidence = log_largest = -math.inf
        mixed, wanted, slots = None, min(wanted, MARGINALS) if self.groups else wanted, len(problem.log_weights)
        with EXACT_MEMORY.workspace(int(self.cost.bytes), checkpoint) as memory:
            for case in self._cases(problem) if self.held or self.groups else (problem,):
                row = 0
                while row != DONE:
                    checkpoint()
                    row, log_mass, log_scale, found = execute(case, self.program, memory, row, wanted)
                log_largest = max(log_largest, log_scale)
                if log_mass == -math.inf and wanted == LEFT_OUT:  # it may be possible without a finding
                    wanted, mixed = MARGINALS, None if mixed is None else mixed[:slots]
                elif log_mass > -math.inf and mixed is None:
                    log_evidence, mixed = log_mass, found
                elif log_mass > -math.inf and mixed is not None:
                    log_total = float(np.logaddexp(log_evidence, log_mass))
                    mixed = math.exp(log_evidence - log_total) * mixed + math.exp(log_mass - log_total) * found
                    log_evidence = log_total
        if mixed is None or log_largest - log_evidence > _LOG_SAFE_RANGE:
            return None
        if self.groups and wanted != EVIDENCE:
            mixed = member_marginals(problem, self.groups, mixed)
        left_out = mixed[slots:] if wanted == LEFT_OUT else None
        return Result("subset-sweep", mixed[:slots], log_evidence, left_out=left_out)

    def _cases(self, problem: Problem) -> Iterator[Problem]:
        """Yield a problem without factors for each combination of the held variables' states."""
        spans = [self.grouped.slot_start[variable : variable + 2].tolist() for variable in self.held]
        for states in product(*(range(end - first) for first, end in spans)):
            if self.groups:
                log_weights = group_weights(problem, self.groups, np.array(states, np.int64))
            else:
                log_weights = problem.log_weights.copy()
            for (first, end), state in zip(spans, states, strict=True):
                log_weights[first : first + state] = log_weights[first + state + 1 : end] = -np.inf
            if all(log_weights[first + state] > -np.inf for (first, _), state in zip(spans, states, strict=True)):
                yield self.grouped._replace(log_weights=log_weights, log_constant=problem.log_constant)


def _steps_to_plan(problem: Problem, held: IntArray, budget: float, _: int) -> float:
    """The search for an order is given a share of the sweep's cost, which can double with each finding."""
    links = len(problem.link_finding)
    findings = len(problem.leaks)
    most_operations = min(links * 2.0 ** min(findings, WIDEST), budget)
    return 30.0 * links + 20.0 * findings**2 + 0.002 * most_operations


@kernel(_steps_to_plan)
def _plan(
    problem: Problem, held: IntArray, budget: float, most_packs: int
) -> tuple[Program, IntArray, int, float, float]:
    """Return the program, all the held variables, its bytes, all runs' operations, and each run's extra."""
    layout = lay_out(problem, held)
    opened, closed, gaps, operations = choose_order(
        layout.causes, layout.sizes, max(len(problem.leaks) - PACK_BITS, 0), budget
    )
    if operations == np.inf:
        opened, closed, gaps = opened[:0], closed[:0], gaps[:0]
    steps = list_steps(problem, layout, opened, closed, gaps)
    rows, tape, widest, overhead = schedule(steps, _ROOMY_TAPE_PACKS, most_packs)
    numbers = 2 * (len(steps.link_start) + len(layout.roles)) + len(steps.kind) + len(steps.link_bit) + 5
    size = PACK_BYTES * (tape + widest + 2 * tile_packs(steps) + 1) + 8 * numbers
    program = Program(layout.roles, steps, rows, widest, tile_packs(steps))
    return program, np.flatnonzero(layout.roles == HELD), size, operations, overhead


def plan_sweep(problem: Problem, budget: Cost) -> _SweepPlan | None:
    """Return the cheapest sweep found, which may be over the budget, or None if there is none."""
    only_tables = len(problem.factors.scope) and not len(problem.leaks)
    if only_tables or len(problem.leaks) > _MOST_FINDINGS:
        return None
    groups, grouped, held, run_operations = None, problem, _NONE_HELD, 25.0 * len(problem.log_weights)
    if len(problem.factors.scope):
        groups, run_operations = choose_groups(problem, budget.operations / _RUN_OPERATIONS)
        if run_operations == math.inf:
            return None
        grouped, held = grouped_problem(problem, groups), groups.held
    held_variables = held.tolist()
    group_runs = _combinations(grouped, held_variables)
    program, all_held, size, operations, overhead = _plan(
        grouped, held, budget.operations / group_runs, int(budget.bytes) // PACK_BYTES
    )
    if operations == math.inf:
        return None
    held_variables += [each for each in all_held.tolist() if each not in held_variables]
    operations = group_runs * operations + _combinations(grouped, held_variables) * (overhead + run_operations)
    return _SweepPlan(Cost(operations, size), groups, grouped, held_variables, program)


def _combinations(problem: Problem, variables: list[int]) -> int:
    return math.prod([int(problem.slot_start[each + 1] - problem.slot_start[each]) for each in variables])
