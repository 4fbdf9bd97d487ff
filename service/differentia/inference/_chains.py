"""A noisy-OR as a chain of small tables, for engines that need tables.

As one table, a finding with n causes takes 2^n cells. But each cause only needs to know whether the finding has been
triggered so far. A helper variable carries that from one small table to the next, so the cells grow only with n.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from differentia.inference._problem import Factors, Problem, pack_factors, slot_owners
from differentia_store.network import FloatArray

# Up to this many cells, one table is cheaper than another variable in the chain.
_SMALL_TABLE = 64


def noisy_or_chain(
    leak: float, causes: Sequence[tuple[int, FloatArray]], spare_variables: Iterator[int]
) -> Iterator[tuple[list[int], FloatArray]]:
    """Yield (scope, table) for each "triggered so far" variable, given each cause's strength per state.

    A table's last axis is (not triggered, triggered). The last scope leaves that axis for the caller to name.
    """
    scope: list[int] = []
    kept = np.array(1 - leak)
    triggered = np.array(leak)
    for cause, strengths in causes:
        if scope and 2 * kept.size * len(strengths) > _SMALL_TABLE:
            so_far = next(spare_variables)
            yield [*scope, so_far], np.stack([kept, triggered], axis=-1)
            scope = [so_far]
            kept = np.array([1.0, 0.0])
            triggered = np.array([0.0, 1.0])
        scope.append(cause)
        triggered = triggered[..., None] + kept[..., None] * strengths
        kept = kept[..., None] * (1 - strengths)
    yield scope, np.stack([kept, triggered], axis=-1)


def findings_as_chains(problem: Problem) -> tuple[Factors, int]:
    """Return the problem's tables, then ones that stand for its present findings, and how many variables those add."""
    variable_count = len(problem.slot_start) - 1
    helpers = itertools.count(variable_count)
    families = []
    for leak, causes in zip(problem.leaks.tolist(), _causes_by_finding(problem), strict=True):
        is_a_weight = leak > 1  # on the untriggered state, from uncertain evidence
        *chain, (scope, table) = noisy_or_chain(0.0 if is_a_weight else leak, list(causes.items()), helpers)
        likelihood = table[..., 1]
        if is_a_weight:
            likelihood = likelihood + table[..., 0] * leak
        families += [*chain, (scope, likelihood)]
    scopes, tables = zip(*families, strict=True)
    return _joined(problem.factors, pack_factors(scopes, tables)), next(helpers) - variable_count


def _causes_by_finding(problem: Problem) -> list[dict[int, FloatArray]]:
    """Return each finding's causes, with a strength for each of their states."""
    sizes = np.diff(problem.slot_start)
    link_slot = slot_owners(problem.link_start)
    link_variable = slot_owners(problem.slot_start)[link_slot]
    link_state = link_slot - problem.slot_start[link_variable]
    causes: list[dict[int, FloatArray]] = [{} for _ in problem.leaks]
    for finding, variable, state, strength in zip(
        problem.link_finding.tolist(), link_variable.tolist(), link_state.tolist(), problem.link_strength, strict=True
    ):
        causes[finding].setdefault(variable, np.zeros(sizes[variable]))[state] = strength
    return causes


def _joined(first: Factors, second: Factors) -> Factors:
    return Factors(
        scope_start=np.append(first.scope_start, len(first.scope) + second.scope_start[1:]),
        scope=np.append(first.scope, second.scope),
        cell_start=np.append(first.cell_start, len(first.log_cells) + second.cell_start[1:]),
        log_cells=np.append(first.log_cells, second.log_cells),
    )
