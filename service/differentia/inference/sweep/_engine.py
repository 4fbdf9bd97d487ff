"""Planning a sweep, and running it once for each combination of held states."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from differentia.inference._cores import map_on_spare_cores
from differentia.inference._jit import kernel
from differentia.inference._memory import EXACT_MEMORY
from differentia.inference._problem import EVIDENCE, LEFT_OUT, MARGINALS, Cost, Problem, Result
from differentia.inference._simd import PACK_BITS, PACK_BYTES
from differentia.inference.sweep._groups import Groups, choose_groups, group_weights, grouped_problem, member_marginals
from differentia.inference.sweep._order import RUN_OPERATIONS, WIDEST, choose_order
from differentia.inference.sweep._passes import tile_packs
from differentia.inference.sweep._program import CAUSE, CLOSE, HELD, OPEN, Program, lay_out, list_steps, schedule
from differentia.inference.sweep._run import DONE, execute
from differentia.messages.requests import Checkpoint
from differentia_store.network import FloatArray, IntArray

_WORTH_SPREADING = 2e7  # operations, beside which starting a thread is nothing
_MOST_PARTS = 16  # into which the runs are divided, however many cores there are
_ROOMY_TAPE_PACKS = 32 * 2**20 // PACK_BYTES
_OPERATIONS_PER_SLOT = 25.0  # of each run, to start and finish it
# Underflow loses less than 1e-300 of a run's largest scale. That must be under 1e-13 of the answer.
_LOG_SAFE_RANGE = math.log(1e287)
_MOST_FINDINGS = 5000  # ordering them takes time and memory in the square of their number
_NONE_HELD = np.empty(0, np.int64)


class _Total(NamedTuple):
    """What some of the runs add up to."""

    log_evidence: float
    log_largest: float  # of any scale on the way
    found: FloatArray | None  # the mean of what they found, by their evidence; None if they have none
    has_impossible: bool

    def plus(self, other: "_Total") -> "_Total":
        log_largest = max(self.log_largest, other.log_largest)
        has_impossible = self.has_impossible or other.has_impossible
        if self.found is None or other.found is None:
            possible = other if self.found is None else self
            return _Total(possible.log_evidence, log_largest, possible.found, has_impossible)
        log_evidence = float(np.logaddexp(self.log_evidence, other.log_evidence))
        found = math.exp(self.log_evidence - log_evidence) * self.found
        found += math.exp(other.log_evidence - log_evidence) * other.found
        return _Total(log_evidence, log_largest, found, has_impossible)


_NOTHING = _Total(-math.inf, -math.inf, None, False)


@dataclass(slots=True)
class SweepPlan:
    """One program, which is run for each combination of the held variables' states."""

    cost: Cost
    groups: Groups | None
    grouped: Problem
    held: list[int]  # the groups' held variables come first
    program: Program

    @property
    def run_count(self) -> int:
        return _combinations(self.grouped, self.held)

    def open_shares(self) -> FloatArray:
        """Return, for each finding, the share of the work during which it has a bit outside the packs."""
        steps = self.program.steps
        work_so_far = np.cumsum(np.where(steps.kind == CAUSE, 2.0**steps.width, 0.0))
        findings = steps.first_slot[: len(steps.kind)]
        shares = np.zeros(len(self.grouped.leaks))
        shares[findings[steps.kind == CLOSE]] += work_so_far[steps.kind == CLOSE]
        shares[findings[steps.kind == OPEN]] -= work_so_far[steps.kind == OPEN]
        return shares / max(float(work_so_far[-1]), 1.0)

    def run(self, problem: Problem, checkpoint: Checkpoint, wanted: int = MARGINALS) -> Result | None:
        if self.groups and wanted == LEFT_OUT:
            wanted = MARGINALS
        total = self._all_runs(problem, checkpoint, wanted)
        if total.found is None or total.log_largest - total.log_evidence > _LOG_SAFE_RANGE:
            return None
        found = total.found
        if self.groups and wanted != EVIDENCE:
            found = member_marginals(problem, self.groups, found)
        slots = len(problem.log_weights)
        # A run that is impossible may be possible without a finding, and has not said how likely.
        left_out = found[slots:] if wanted == LEFT_OUT and not total.has_impossible else None
        return Result("subset-sweep", found[:slots], total.log_evidence, left_out=left_out)

    def _all_runs(self, problem: Problem, checkpoint: Checkpoint, wanted: int) -> _Total:
        if not (self.held or self.groups):
            return self._runs([problem], checkpoint, wanted)
        sizes = np.diff(self.grouped.slot_start)[self.held].tolist()
        part_count = min(self.run_count, _MOST_PARTS) if self.cost.operations > _WORTH_SPREADING else 1

        def run_part(part: int, checkpoint: Checkpoint) -> _Total:
            held_states = islice(product(*map(range, sizes)), part, None, part_count)
            return self._runs(self._cases(problem, held_states), checkpoint, wanted)

        if part_count == 1:
            return run_part(0, checkpoint)
        return reduce(_Total.plus, map_on_spare_cores(run_part, range(part_count), checkpoint))

    def _runs(self, cases: Iterable[Problem], checkpoint: Checkpoint, wanted: int) -> _Total:
        total = _NOTHING
        with EXACT_MEMORY.workspace(int(self.cost.bytes), checkpoint) as memory:
            for case in cases:
                row = 0
                while row != DONE:
                    checkpoint()
                    row, log_mass, log_scale, found = execute(case, self.program, memory, row, wanted)
                is_impossible = log_mass == -math.inf
                total = total.plus(_Total(log_mass, log_scale, None if is_impossible else found, is_impossible))
        return total

    def _cases(self, problem: Problem, held_states: Iterable[tuple[int, ...]]) -> Iterator[Problem]:
        """Yield a problem without factors for each of these combinations of the held variables' states."""
        spans = [self.grouped.slot_start[variable : variable + 2].tolist() for variable in self.held]
        for states in held_states:
            if self.groups:
                log_weights = group_weights(problem, self.groups, np.array(states, np.int64))
            else:
                log_weights = problem.log_weights.copy()
            for (first, end), state in zip(spans, states, strict=True):
                log_weights[first : first + state] = log_weights[first + state + 1 : end] = -np.inf
            if all(log_weights[first + state] > -np.inf for (first, _), state in zip(spans, states, strict=True)):
                yield self.grouped._replace(log_weights=log_weights, log_constant=problem.log_constant)


def _steps_to_plan(problem: Problem, held: IntArray, runs: float, budget: float, *_: float) -> float:
    """Count Python's steps. The search for an order gets a share of the sweep's cost, which doubles by the finding."""
    links = len(problem.link_finding)
    findings = len(problem.leaks)
    most_operations = min(links * 2.0 ** min(findings, WIDEST), budget)
    return 30.0 * links + 20.0 * findings**2 + 0.002 * most_operations


@kernel(_steps_to_plan)
def _plan(
    problem: Problem, held: IntArray, runs: float, budget: float, most_to_improve: float, seed: int, most_packs: int
) -> tuple[Program, IntArray, int, float, float]:
    """Return the program, all the held variables, its bytes, all runs' operations, and each run's extra."""
    layout = lay_out(problem, held)
    opened, closed, gaps, operations = choose_order(
        layout.causes, layout.sizes, max(len(problem.leaks) - PACK_BITS, 0), runs, budget, most_to_improve, seed
    )
    if operations == np.inf:
        opened = opened[:0]
        closed = closed[:0]
        gaps = gaps[:0]
    steps = list_steps(problem, layout, opened, closed, gaps)
    rows, tape, widest, overhead = schedule(steps, _ROOMY_TAPE_PACKS, most_packs)
    numbers = 2 * (len(steps.link_start) + len(layout.roles)) + len(steps.kind) + len(steps.link_bit) + 5
    size = PACK_BYTES * (tape + widest + 2 * tile_packs(steps) + 1) + 8 * numbers
    program = Program(layout.roles, steps, rows, widest, tile_packs(steps))
    return program, np.flatnonzero(layout.roles == HELD), size, operations, overhead


def plan_whole_sweep(
    problem: Problem, budget: Cost, most_to_improve: float, runs: float = 1.0, seed: int = 0
) -> SweepPlan | None:
    """Return the cheapest sweep found, which may be over the budget, or None if there is none.

    No time is spent on improving one whose first order costs more than `most_to_improve`. The plan will be run
    `runs` times, which counts against that and the budget, and makes it worth more improving.
    """
    only_tables = len(problem.factors.scope) and not len(problem.leaks)
    if only_tables or len(problem.leaks) > _MOST_FINDINGS:
        return None
    groups = None
    grouped = problem
    held = _NONE_HELD
    run_operations = _OPERATIONS_PER_SLOT * len(problem.log_weights)
    if len(problem.factors.scope):
        groups, run_operations = choose_groups(problem, budget.operations / RUN_OPERATIONS)
        if run_operations == math.inf:
            return None
        grouped = grouped_problem(problem, groups)
        held = groups.held
    held_variables = held.tolist()
    group_runs = _combinations(grouped, held_variables)
    program, all_held, size, operations, overhead = _plan(
        grouped, held, runs * group_runs, budget.operations, most_to_improve, seed, int(budget.bytes) // PACK_BYTES
    )
    if operations == math.inf:
        return None
    held_variables += [variable for variable in all_held.tolist() if variable not in held_variables]
    operations = group_runs * operations + _combinations(grouped, held_variables) * (overhead + run_operations)
    return SweepPlan(Cost(operations, size), groups, grouped, held_variables, program)


def _combinations(problem: Problem, variables: list[int]) -> int:
    sizes = [int(problem.slot_start[variable + 1] - problem.slot_start[variable]) for variable in variables]
    return math.prod(sizes)
