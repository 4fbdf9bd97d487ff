"""Proving that evidence is impossible, and finding the few findings that make it so."""

from collections.abc import Callable

import numpy as np

from differentia.inference._problem import Factors, Problem, starts


def plainly_impossible(problem: Problem) -> bool:
    """Say whether a variable has no state left, or a present finding has no leak and no possible cause."""
    possible = problem.log_weights > -np.inf
    explained = problem.leaks > 0
    explained[problem.link_finding[np.repeat(possible, np.diff(problem.link_start))]] = True
    has_state = np.logical_or.reduceat(possible, problem.slot_start[:-1])
    return problem.log_constant == -np.inf or not (has_state.all() and explained.all())


def support_of(problem: Problem) -> Problem:
    """Keep only what can be 0, with every other number made 1. The result is cheaper, and cannot underflow."""
    needs_cause = problem.leaks == 0
    kept_links = needs_cause[problem.link_finding]
    factors = problem.factors
    has_zero = np.minimum.reduceat(factors.log_cells, factors.cell_start[:-1]) == -np.inf
    widths = np.diff(factors.scope_start)
    sizes = np.diff(factors.cell_start)
    return problem._replace(
        log_weights=np.where(problem.log_weights > -np.inf, 0.0, -np.inf),
        link_start=np.append(0, np.cumsum(kept_links))[problem.link_start],
        link_finding=(np.cumsum(needs_cause) - 1)[problem.link_finding[kept_links]],
        link_strength=np.ones(kept_links.sum()),
        leaks=problem.leaks[needs_cause],
        factors=Factors(
            starts(widths[has_zero]),
            factors.scope[np.repeat(has_zero, widths)],
            starts(sizes[has_zero]),
            np.where(factors.log_cells[np.repeat(has_zero, sizes)] > -np.inf, 0.0, -np.inf),
        ),
    )


def smallest_conflict(items: list[int], impossible: Callable[[list[int]], bool]) -> list[int]:
    """Return items that are impossible together, of which none can be spared.

    Ever shorter runs are dropped while the rest stay impossible.
    """
    run = len(items)
    while run > 1:
        run = (run + 1) // 2
        start = 0
        while start < len(items):
            rest = items[:start] + items[start + run :]
            if rest and impossible(rest):
                items = rest
            else:
                start += run
    return items
