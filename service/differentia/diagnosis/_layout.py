"""Where a variable's numbers lie in the flat arrays of a model or a problem. A slot is one state of one variable."""

import numpy as np

from differentia.inference import Model, Problem, slot_owners
from differentia_store.network import IntArray


def link_span(model: Model, finding: int) -> slice:
    """Return the links into a noisy-OR."""
    return slice(model.link_start[finding], model.link_start[finding + 1])


def links_from(model: Model, variable: int, state: int) -> tuple[IntArray, IntArray]:
    """Return the links that one state of a variable has, and the noisy-ORs that they lead to."""
    links = np.flatnonzero(model.link_state == state)
    links = links[model.link_parent[links] == variable]
    return links, model.link_start.searchsorted(links, "right") - 1


def slot_span(model: Model, variable: int) -> slice:
    return slice(model.slot_start[variable], model.slot_start[variable + 1])


def cell_span(model: Model, variable: int) -> slice:
    """Return the cells of a variable's table."""
    cell_start = model.tables.cell_start
    return slice(cell_start[variable], cell_start[variable + 1])


def is_noisy_leaf(model: Model, variable: int) -> bool:
    """Say whether it is a noisy-OR that is neither a disease nor a parent, and so has links and no table."""
    scope_start = model.tables.scope_start
    return bool(scope_start[variable] == scope_start[variable + 1])


def noisy_leaves(model: Model) -> np.ndarray:
    """Return `is_noisy_leaf` for every variable."""
    is_leaf: np.ndarray = np.diff(model.tables.scope_start) == 0
    return is_leaf


def parents_of_noisy_ors(model: Model, findings: list[int]) -> IntArray:
    """Return the parent of each of their links, so with repeats."""
    parents = [model.link_parent[link_span(model, finding)] for finding in findings]
    return np.concatenate([np.empty(0, np.int64), *parents])


def with_own_tables(model: Model) -> Model:
    """Return a copy whose tables can be changed, since the model itself is shared between requests."""
    tables = model.tables._replace(log_cells=model.tables.log_cells.copy())
    return model._replace(tables=tables)


def with_only_links(model: Model, links: IntArray) -> Model:
    """Return a copy that lacks all other links. `links` must be in rising order."""
    return model._replace(
        link_start=links.searchsorted(model.link_start),
        link_parent=model.link_parent[links],
        link_state=model.link_state[links],
        link_strength=model.link_strength[links],
        link_log_keep=model.link_log_keep[links],
    )


def all_states(model: Model, variables: IntArray) -> tuple[IntArray, IntArray]:
    """Return every state of the variables, as two arrays: whose it is, and which."""
    state_counts = model.slot_start[variables + 1] - model.slot_start[variables]
    starts = np.append(0, np.cumsum(state_counts))
    owners = slot_owners(starts)
    return variables[owners], np.arange(len(owners)) - starts[owners]


def first_slots(model: Model, problem: Problem) -> IntArray:
    """Return where each of the model's variables starts among the problem's slots, or -1 if it is not there."""
    first_slot = np.full(len(model.depth), -1)
    first_slot[problem.variables] = problem.slot_start[:-1]
    return first_slot
