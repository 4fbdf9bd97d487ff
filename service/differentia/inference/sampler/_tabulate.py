"""Where tables dominate a problem, its present findings become tables too.

Causes are drawn likeliest first, which suits rare diseases that are nearly independent. Causes that tables tie
together must be drawn parents first, as any other variable is.
"""

import numpy as np

from differentia.inference._chains import findings_as_chains
from differentia.inference._problem import Forecasts, Problem


def parity_checks(problem: Problem) -> int:
    """Count the tables in which every variable all but follows from the others, so that no fewer tell anything."""
    factors = problem.factors
    sizes = np.diff(problem.slot_start)
    count = 0
    for factor in np.flatnonzero(np.diff(factors.scope_start) > 2):
        logs = factors.log_cells[factors.cell_start[factor] : factors.cell_start[factor + 1]]
        shape = sizes[factors.scope[factors.scope_start[factor] : factors.scope_start[factor + 1]]]
        allowed = (logs > logs.max() - np.log(10)).reshape(shape)
        count += all((allowed.sum(axis) == 1).all() for axis in range(len(shape)))
    return count


def tables_dominate(problem: Problem) -> bool:
    """Do the tables have more members than the findings have links, and are most variables in several?"""
    members = problem.factors.scope
    has_few_links = 0 < len(problem.link_finding) <= len(members)
    return has_few_links and 2 * int((np.bincount(members) > 1).sum()) >= len(problem.variables)


def tabulated(problem: Problem, forecasts: Forecasts) -> tuple[Problem, Forecasts]:
    """Return the same problem with no findings. The chains' helper variables follow its own."""
    factors, helpers = findings_as_chains(problem)
    steps = np.arange(1, helpers + 1)
    slots = len(problem.log_weights)
    tables = Problem(
        variables=np.append(problem.variables, np.full(helpers, -1)),
        depth=np.append(problem.depth, problem.depth.max() + steps),
        slot_start=np.append(problem.slot_start, slots + 2 * steps),
        log_weights=np.append(problem.log_weights, np.zeros(2 * helpers)),
        link_start=np.zeros(slots + 2 * helpers + 1, np.int64),
        link_finding=np.empty(0, np.int64),
        link_strength=np.empty(0),
        leaks=np.empty(0),
        factors=factors,
        log_constant=problem.log_constant,
        findings=np.empty(0, np.int64),
    )
    unlinked = np.full(2 * helpers, len(forecasts.link_finding))
    return tables, forecasts._replace(link_start=np.append(forecasts.link_start, unlinked))
