"""Planning and running a junction tree."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from differentia.inference._chains import findings_as_chains
from differentia.inference._memory import EXACT_MEMORY
from differentia.inference._problem import MARGINALS, Cost, Problem, Result
from differentia.inference.junction._propagate import IMPOSSIBLE, UNDERFLOW, load_numbers, propagate
from differentia.inference.junction._tree import CliqueTree, build_tree
from differentia.inference.junction._triangulate import eliminate
from differentia.messages.requests import Checkpoint
from differentia_store.network import FloatArray

_OPERATIONS_PER_LINK = 20_000  # to turn a present finding into tables
_OPERATIONS_PER_VARIABLE = 3_000  # for one try at an elimination order
_OPERATIONS_PER_NUMBER = 10.0  # to load a weight or a cell
_LEAST_BUDGET = 1e5  # operations
_PLANNING_SHARE = 1 / 4  # of the budget, at most
_MOST_TRIES = 16
_BLENDS = (0.0, 1 / 3, 2 / 3, 1.0)  # of fill and clique size, which the tries take in turn
_NOISE = 0.3  # added to the scores, once every blend has been tried
_MOST_LOOPS = 20_000  # among findings and their causes; the search would take seconds, and all but surely fail
_LARGEST_CACHED = 50_000  # variables and members, which keeps the cache to tens of megabytes


@dataclass(slots=True)
class _JunctionPlan:
    cost: Cost
    tree: CliqueTree
    helper_slots: int  # of the chains that stand for present findings
    chain_log_cells: FloatArray

    def run(self, problem: Problem, checkpoint: Checkpoint, wanted: int = MARGINALS) -> Result | None:
        parts = (problem.log_weights, np.zeros(self.helper_slots), problem.factors.log_cells, self.chain_log_cells)
        log_numbers = np.concatenate(parts)
        marginals = np.empty(len(problem.log_weights) + self.helper_slots)
        with EXACT_MEMORY.workspace(int(self.cost.bytes), checkpoint) as numbers:
            for in_logs in (False, True):  # logarithms are ten times slower, and seldom needed
                log_evidence = problem.log_constant + load_numbers(self.tree, log_numbers, numbers, in_logs)
                step = _first_step(log_evidence)
                while 0 <= step < 2 * len(self.tree.variable):
                    checkpoint()
                    step, log_scale = propagate(self.tree, step, numbers, marginals, in_logs)
                    log_evidence += log_scale
                if step >= 0:
                    return Result("junction-tree", marginals[: len(problem.log_weights)], log_evidence)
                if step == IMPOSSIBLE:
                    break
        return None


def _first_step(log_scale: float) -> int:
    """Return where the passes start, or why they cannot, from what `load_numbers` returned."""
    if math.isnan(log_scale):
        return UNDERFLOW
    return IMPOSSIBLE if log_scale == -math.inf else 0


def plan_junction_tree(problem: Problem, budget: Cost) -> _JunctionPlan | None:
    """Return None if the tree is too wide, or if planning alone would take much of the budget."""
    planning = _OPERATIONS_PER_LINK * len(problem.link_finding) + _OPERATIONS_PER_VARIABLE * len(problem.variables)
    loops = len(problem.link_finding) - len(problem.log_weights) - len(problem.leaks)
    if planning / _PLANNING_SHARE + _LEAST_BUDGET > budget.operations or loops > _MOST_LOOPS:
        return None
    factors, helpers = findings_as_chains(problem) if len(problem.leaks) else (problem.factors, 0)
    sizes = np.append(problem.slot_start[1:] - problem.slot_start[:-1], np.full(helpers, 2))
    chain_log_cells = factors.log_cells[len(problem.factors.log_cells) :]
    compile_tree = _compile if len(sizes) + len(factors.scope) <= _LARGEST_CACHED else _compile.__wrapped__
    tree = compile_tree(sizes.tobytes(), factors.scope_start.tobytes(), factors.scope.tobytes())
    if tree is None:
        return None
    operations = tree.operations + _OPERATIONS_PER_NUMBER * tree.first_message
    cost = Cost(operations, bytes=8 * (tree.first_message + 2 * tree.message_cells))
    return _JunctionPlan(cost, tree, 2 * helpers, chain_log_cells)


@lru_cache(maxsize=64)
def _compile(*structure: bytes) -> CliqueTree | None:
    """Return the best tree of a few tries. Queries that observe the same variables share it, whatever their states."""
    sizes, scope_start, scope = (np.frombuffer(part, np.int64).copy() for part in structure)
    best = eliminate(sizes, scope_start, scope, 0.0, np.zeros(len(sizes)))
    for attempt in range(1, _MOST_TRIES):
        if not attempt * _OPERATIONS_PER_VARIABLE * len(sizes) < best.cells < math.inf:
            break
        noise = np.zeros(len(sizes))
        if attempt >= len(_BLENDS):
            noise = np.random.default_rng(attempt).random(len(sizes)) * _NOISE
        other = eliminate(sizes, scope_start, scope, _BLENDS[attempt % len(_BLENDS)], noise)
        best = min(best, other, key=lambda elimination: elimination.cells)
    return None if best.cells == math.inf else build_tree(sizes, scope_start, scope, best)
