"""From a model and evidence to a problem: drop what cannot matter, and absorb what factorises.

A variable with no target and no evidence below it sums to 1, and is dropped. An absent noisy-OR finding is a product,

    P(absent | causes) = (1 - leak) * the product over active causes of (1 - strength),

so it only changes each cause's own weights. So does a present finding or a table with one unobserved variable. What is
left for the engines is what ties variables together: present findings with several causes, and wider tables.

Throughout, `state_of` has each model variable's observed state, and `place_of` its place in the problem, or UNSEEN.
"""

import math

import numpy as np

from differentia.inference._jit import inner_loop, kernel, subroutine
from differentia.inference._model import Model, count_links
from differentia.inference._problem import Factors, Forecasts, Problem
from differentia.messages.requests import UNCERTAIN
from differentia_store.network import FloatArray, IntArray

UNSEEN = -1
_LARGEST_LEAK = 1e300


def _steps_to_reduce(model: Model, observed: IntArray, *_: object) -> float:
    tables = model.tables
    return 3.0 * count_links(model, observed) + 1.0 * len(tables.log_cells) + 5.0 * len(tables.scope)


@kernel(_steps_to_reduce)
def reduce(model: Model, observed: IntArray, states: IntArray, targets: IntArray) -> Problem:
    """Keep the targets and the unobserved ancestors of targets and evidence; everything else sums to 1.

    An UNCERTAIN variable is kept if it is one of those, and otherwise summed out against its likelihoods.
    """
    state_of = np.full(len(model.depth), UNSEEN, np.int64)
    place_of = np.full(len(model.depth), UNSEEN, np.int64)
    for index in range(len(observed)):
        state_of[observed[index]] = states[index]
    reached = np.empty(len(model.depth) + len(observed), np.int64)
    reached_count = _reach(model, observed, targets, state_of, place_of, reached)
    variables = reached[len(observed) : reached_count].copy()

    depth = np.empty(len(variables), np.int64)
    slot_start = np.zeros(len(variables) + 1, np.int64)
    for place, variable in enumerate(variables):
        depth[place] = model.depth[variable]
        slot_start[place + 1] = slot_start[place] + model.slot_start[variable + 1] - model.slot_start[variable]
    log_weights = np.zeros(slot_start[-1])

    log_constant = 0.0
    shared = np.empty(len(observed), np.int64)
    leaks = np.empty(len(observed))
    shared_count = 0
    for variable in observed:
        first = model.slot_start[variable]
        triggered = model.triggered_state[variable]
        if place_of[variable] != UNSEEN:
            for state in range(model.slot_start[variable + 1] - first):
                log_weights[slot_start[place_of[variable]] + state] += model.log_likelihoods[first + state]
            continue
        if len(model.log_likelihoods) and state_of[variable] >= 0:  # a question may settle an uncertain variable
            log_constant += model.log_likelihoods[first + state_of[variable]]
        if triggered < 0:
            continue
        leak, log_keep, parent, parent_count = _observed_causes(model, variable, state_of)
        if state_of[variable] == UNCERTAIN:
            log_constant += model.log_likelihoods[first + triggered]
            log_ratio = model.log_likelihoods[first + 1 - triggered] - model.log_likelihoods[first + triggered]
            leak += min(math.exp(log_keep + log_ratio), _LARGEST_LEAK)
        if state_of[variable] == 1 - triggered:
            log_constant += log_keep
            _absorb_absent(model, variable, place_of, slot_start, log_weights)
        elif parent_count == 0 or leak == 1:
            log_constant += np.log(leak)
        elif parent_count == 1:
            weights = log_weights[slot_start[place_of[parent]] : slot_start[place_of[parent] + 1]]
            _absorb_present(model, variable, parent, leak, weights)
        else:
            shared[shared_count] = variable
            leaks[shared_count] = leak
            shared_count += 1

    link_start, link_finding, link_strength = _links_by_slot(model, shared[:shared_count], place_of, slot_start)
    child_count = _absorb_priors(model, reached[len(observed) : reached_count], place_of, slot_start, log_weights)
    owners = reached[: len(observed) + child_count]  # of the tables that are left
    factors, log_cells = _slice_tables(model, owners, len(observed), state_of, place_of, slot_start, log_weights)
    return Problem(
        variables,
        depth,
        slot_start,
        log_weights,
        link_start,
        link_finding,
        link_strength,
        leaks[:shared_count],
        factors,
        log_constant + log_cells,
        shared[:shared_count],
    )


@inner_loop
def _uses_links(model: Model, variable: int, place_of: IntArray) -> bool:
    """Say whether it is a noisy-OR outside the problem. One inside it uses its table."""
    return bool(model.triggered_state[variable] >= 0 and place_of[variable] == UNSEEN)


@inner_loop
def _reach(
    model: Model, observed: IntArray, targets: IntArray, state_of: IntArray, place_of: IntArray, reached: IntArray
) -> int:
    """List the observed variables in `reached`, and after them the unobserved ones that matter."""
    count = len(observed)
    for index in range(count):
        reached[index] = observed[index]
    candidates = targets
    visited = 0
    while True:
        for variable in candidates:
            if place_of[variable] == UNSEEN and state_of[variable] < 0:
                place_of[variable] = count - len(observed)
                reached[count] = variable
                count += 1
        if visited == count:
            return count
        child = reached[visited]
        if _uses_links(model, child, place_of):
            candidates = model.link_parent[model.link_start[child] : model.link_start[child + 1]]
        else:
            candidates = model.tables.scope[model.tables.scope_start[child] : model.tables.scope_start[child + 1]]
        visited += 1


@inner_loop
def _observed_causes(model: Model, finding: int, state_of: IntArray) -> tuple[float, float, int, int]:
    """Return the leak with observed causes joined to it, log(1 - that), an unobserved parent, and their count."""
    leak = model.leaks[finding]
    log_keep = np.log1p(-leak)
    last_parent = UNSEEN
    parent_count = 0
    for link in range(model.link_start[finding], model.link_start[finding + 1]):
        parent = model.link_parent[link]
        if state_of[parent] < 0:
            if parent != last_parent:
                parent_count += 1
            last_parent = parent
        elif state_of[parent] == model.link_state[link]:
            log_keep += model.link_log_keep[link]
            leak = -math.expm1(log_keep)
    return leak, log_keep, last_parent, parent_count


@inner_loop
def _absorb_absent(
    model: Model, finding: int, place_of: IntArray, slot_start: IntArray, log_weights: FloatArray
) -> None:
    for link in range(model.link_start[finding], model.link_start[finding + 1]):
        place = place_of[model.link_parent[link]]
        if place != UNSEEN:
            log_weights[slot_start[place] + model.link_state[link]] += model.link_log_keep[link]


@inner_loop
def _absorb_present(model: Model, finding: int, parent: int, leak: float, log_weights: FloatArray) -> None:
    """Weigh the states of a present finding's one unobserved parent."""
    log_leak = np.log(leak)
    state = 0
    for link in range(model.link_start[finding], model.link_start[finding + 1]):
        if model.link_parent[link] == parent:
            linked = model.link_state[link]
            for unlinked in range(state, linked):
                log_weights[unlinked] += log_leak
            log_weights[linked] += np.log(leak * (1 - model.link_strength[link]) + model.link_strength[link])
            state = linked + 1
    for unlinked in range(state, len(log_weights)):
        log_weights[unlinked] += log_leak


@inner_loop
def _place_links(
    model: Model,
    findings: IntArray,
    place_of: IntArray,
    slot_start: IntArray,
    ends: IntArray,
    links: tuple[IntArray, FloatArray],
) -> None:
    """Count each slot's links or, given room for them, fill them in."""
    for index, finding in enumerate(findings):
        for link in range(np.uint64(model.link_start[finding]), np.uint64(model.link_start[finding + 1])):
            place = place_of[np.uint64(model.link_parent[link])]
            if place != UNSEEN:
                cursor = np.uint64(slot_start[np.uint64(place)] + model.link_state[link] + 1)
                if len(links[0]):
                    links[0][np.uint64(ends[cursor])] = index
                    links[1][np.uint64(ends[cursor])] = model.link_strength[link]
                ends[cursor] += 1


@subroutine
def _links_by_slot(
    model: Model, findings: IntArray, place_of: IntArray, slot_start: IntArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return where each slot's links start, and their findings and strengths. One pass counts, and another fills."""
    ends = np.zeros(slot_start[-1] + 2, np.int64)
    _place_links(model, findings, place_of, slot_start, ends[1:], (ends[:0], model.leaks[:0]))
    for slot in range(1, len(ends)):
        ends[slot] += ends[slot - 1]
    links = np.empty(ends[-1], np.int64), np.empty(ends[-1])
    _place_links(model, findings, place_of, slot_start, ends, links)
    return ends[:-1], links[0], links[1]


@inner_loop
def _absorb_priors(
    model: Model, owners: IntArray, place_of: IntArray, slot_start: IntArray, log_weights: FloatArray
) -> int:
    """Add the roots' tables to their weights. Move the other variables to the front, and return their count."""
    count = 0
    tables = model.tables
    for owner in owners:
        if tables.scope_start[owner + 1] - tables.scope_start[owner] > 1:
            owners[count] = owner
            count += 1
            continue
        first = slot_start[place_of[owner]]
        cell = tables.cell_start[owner]
        for state in range(tables.cell_start[owner + 1] - cell):
            log_weights[first + state] += tables.log_cells[cell + state]
    return count


@inner_loop
def _log_cell(model: Model, cell: int, summed: int) -> float:
    """Return a table's cell or, for the variable `summed`, the row that starts there weighted by its likelihoods."""
    if summed == UNSEEN:
        return float(model.tables.log_cells[cell])
    first = model.slot_start[summed]
    peak = -np.inf
    mass = 0.0
    for state in range(model.slot_start[summed + 1] - first):
        peak = max(peak, model.tables.log_cells[cell + state] + model.log_likelihoods[first + state])
    if peak == -np.inf:
        return peak
    for state in range(model.slot_start[summed + 1] - first):
        mass += math.exp(model.tables.log_cells[cell + state] + model.log_likelihoods[first + state] - peak)
    return float(peak + np.log(mass))


@inner_loop
def _cells_that_fit(
    model: Model, owner: int, state_of: IntArray, place_of: IntArray, cells: IntArray
) -> tuple[int, int]:
    """List the table's cells that agree with the evidence. Return their count, and that of its unobserved variables."""
    tables = model.tables
    cells[0] = tables.cell_start[owner]
    cell_count = 1
    stride = 1
    width = 0
    for member in range(tables.scope_start[owner + 1] - 1, tables.scope_start[owner] - 1, -1):
        variable = tables.scope[member]
        size = model.slot_start[variable + 1] - model.slot_start[variable]
        if place_of[variable] != UNSEEN:
            for cell in range(cell_count, cell_count * size):
                cells[cell] = cells[cell - cell_count] + stride
            cell_count *= size
            width += 1
        else:
            for cell in range(cell_count):
                cells[cell] += stride * max(state_of[variable], 0)
        stride *= size
    return cell_count, width


@subroutine
def _slice_tables(
    model: Model,
    owners: IntArray,
    observed_count: int,
    state_of: IntArray,
    place_of: IntArray,
    slot_start: IntArray,
    log_weights: FloatArray,
) -> tuple[Factors, float]:
    """Cut the tables down to their unobserved variables. Return those left with two or more, and a constant."""
    tables = model.tables
    member_room = cell_room = 0
    for owner in owners:
        member_room += tables.scope_start[owner + 1] - tables.scope_start[owner]
        cell_room += tables.cell_start[owner + 1] - tables.cell_start[owner]
    scope_start = np.zeros(len(owners) + 1, np.int64)
    cell_start = np.zeros(len(owners) + 1, np.int64)
    scope = np.empty(member_room, np.int64)
    log_cells = np.empty(cell_room)
    cells = np.empty(cell_room, np.int64)

    count = 0
    log_constant = 0.0
    for index, owner in enumerate(owners):
        if _uses_links(model, owner, place_of) or (index < observed_count and place_of[owner] != UNSEEN):
            continue
        cell_count, width = _cells_that_fit(model, owner, state_of, place_of, cells)
        end = scope_start[count]
        for member in range(tables.scope_start[owner], tables.scope_start[owner + 1]):
            if place_of[tables.scope[member]] != UNSEEN:
                scope[end] = place_of[tables.scope[member]]
                end += 1
        summed = owner if place_of[owner] == UNSEEN and state_of[owner] == UNCERTAIN else UNSEEN
        if width == 0:
            log_constant += _log_cell(model, cells[0], summed)
        elif width == 1:
            for cell in range(cell_count):
                log_weights[slot_start[scope[end - 1]] + cell] += _log_cell(model, cells[cell], summed)
        else:
            for cell in range(cell_count):
                log_cells[cell_start[count] + cell] = _log_cell(model, cells[cell], summed)
            scope_start[count + 1] = end
            cell_start[count + 1] = cell_start[count] + cell_count
            count += 1
    kept = Factors(
        scope_start[: count + 1], scope[: scope_start[count]], cell_start[: count + 1], log_cells[: cell_start[count]]
    )
    return kept, log_constant


def _steps_to_forecast(model: Model, observed: IntArray, _: IntArray, problem: Problem, findings: IntArray) -> float:
    return 4.0 * count_links(model, findings) + len(observed) + len(problem.log_weights)


@kernel(_steps_to_forecast)
def forecasts_for(
    model: Model, observed: IntArray, states: IntArray, problem: Problem, findings: IntArray
) -> Forecasts:
    """Return the findings' links to the problem's slots. Every parent must be observed, or in the problem."""
    state_of = np.full(len(model.depth), UNSEEN, np.int64)
    place_of = np.full(len(model.depth), UNSEEN, np.int64)
    for index, variable in enumerate(observed):
        state_of[variable] = states[index]
    for place, variable in enumerate(problem.variables):
        place_of[variable] = place
    leaks = np.empty(len(findings))
    for index, finding in enumerate(findings):
        leaks[index] = _observed_causes(model, finding, state_of)[0]
    link_start, link_finding, link_strength = _links_by_slot(model, findings, place_of, problem.slot_start)
    return Forecasts(link_start, link_finding, link_strength, leaks)


@kernel(lambda problem_variables, *arguments: len(problem_variables) + len(arguments[-1]))
def spread_marginals(
    problem_variables: IntArray,
    slot_start: IntArray,
    by_slot: FloatArray,
    known: tuple[int, IntArray, IntArray, float],
    variables: IntArray,
    states: IntArray,
    otherwise: FloatArray,
) -> FloatArray:
    """Undo the reduction: look up (variable, state) pairs of the model among a problem's slots.

    `known` is the model's size, the observed variables, their states, and the value that such a state gets.
    """
    model_size, observed, observed_states, if_observed = known
    first_slot = np.full(model_size, UNSEEN, np.int64)
    state_of = np.full(model_size, UNSEEN, np.int64)
    for place, variable in enumerate(problem_variables):
        first_slot[variable] = slot_start[place]
    for index, variable in enumerate(observed):
        state_of[variable] = observed_states[index]
    values = otherwise.copy()
    for index, variable in enumerate(variables):
        if state_of[variable] >= 0:
            values[index] = if_observed if state_of[variable] == states[index] else 0.0
        elif first_slot[variable] != UNSEEN:
            values[index] = min(by_slot[first_slot[variable] + states[index]], 1.0)
    return values
