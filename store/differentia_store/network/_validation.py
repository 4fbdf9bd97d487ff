"""The checks that every network passes."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from graphlib import CycleError, TopologicalSorter
from typing import assert_never

import numpy as np

from differentia_store import limits
from differentia_store.errors import InvalidNetworkError
from differentia_store.network._values import (
    Conditional,
    Disease,
    FloatArray,
    Gaussian,
    Metadata,
    NoisyOr,
    Table,
    Variable,
)

# Wide enough for a row typed to two decimals, such as 0.33, 0.33, 0.33.
ROUNDING_TOLERANCE = 0.0101
# Rows this close to 1 keep their bits, so that saving and loading changes nothing.
FLOAT_TOLERANCE = 1e-12
_NEGATIVE_ROUNDING = 1e-6  # what 1 minus the other cells can leave, in single precision
# Between these, a Gaussian's numbers can be squared without overflow or underflow.
_SMALLEST_DEVIATION = 1e-100
_LARGEST_MAGNITUDE = 1e100
_NUMBERS_SHOWN = 8  # of a row, in a message

_NOT_TEXT = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_NOT_ONE_LINE = re.compile("[\t\n\r]")


def check_label(text: str, what: str) -> None:
    """Check an id, name, synonym or state."""
    if not isinstance(text, str):
        raise InvalidNetworkError(f"The {what} {text!r} must be text.")
    if not text.strip():
        raise InvalidNetworkError(f"The {what} is blank.")
    limits.require_at_most(len(text), limits.TEXT_LENGTH, f"characters in the {what} {text[:30]!r}")
    if _NOT_TEXT.search(text) or _NOT_ONE_LINE.search(text):
        raise InvalidNetworkError(f"The {what} {text!r} holds a line break or a control character.")


def check_metadata(metadata: Metadata) -> None:
    for key, text in asdict(metadata).items():
        if not isinstance(text, str) or _NOT_TEXT.search(text):
            raise InvalidNetworkError(f"The network's {key} must be text without control characters.")


def _check_distinct(labels: Sequence[str], what: str) -> None:
    if len(set(labels)) < len(labels):
        repeated, _ = Counter(labels).most_common(1)[0]
        raise InvalidNetworkError(f"The {what} {repeated!r} occurs more than once.")


def _check_ids_and_names(parts: Sequence[Variable] | Sequence[Disease], kind: str) -> None:
    for part in parts:
        check_label(part.id, f"{kind} id")
        for label in (part.name, *part.synonyms):
            if label != part.id:
                check_label(label, f"name of {kind} {part.id!r}")
    _check_distinct([part.id for part in parts], f"{kind} id")


def check_variables(variables: Sequence[Variable]) -> None:
    if not variables:
        raise InvalidNetworkError("A network needs at least one variable.")
    limits.require_at_most(len(variables), limits.VARIABLES, "variables")
    _check_ids_and_names(variables, "variable")
    for variable in variables:
        if variable.unit:
            check_label(variable.unit, f"unit of {variable.id!r}")
    # Most variables have the same states, so each distinct list is checked once.
    id_by_states = {variable.states: variable.id for variable in variables}
    for states, variable_id in id_by_states.items():
        limits.require_at_most(len(states), limits.STATES, f"states in {variable_id!r}")
        for state in states:
            check_label(state, f"state of {variable_id!r}")
        _check_distinct(states, f"state of {variable_id!r} called")


def check_diseases(diseases: Sequence[Disease], variables: Sequence[Variable]) -> None:
    _check_ids_and_names(diseases, "disease")
    declared: dict[tuple[int, int], Disease] = {}
    for disease in diseases:
        has_variable = 0 <= disease.variable < len(variables)
        if not (has_variable and 0 <= disease.state < len(variables[disease.variable].states)):
            raise InvalidNetworkError(f"Disease {disease.id!r} names a variable or state that is missing.")
        first = declared.setdefault((disease.variable, disease.state), disease)
        if first is not disease:
            raise InvalidNetworkError(f"Diseases {first.id!r} and {disease.id!r} name the same state.")


def checked_conditionals(conditionals: Sequence[Conditional], variables: Sequence[Variable]) -> tuple[Conditional, ...]:
    """Return the conditionals in canonical form: rounded rows rescaled, and links sorted."""
    if len(conditionals) != len(variables):
        raise InvalidNetworkError(f"There are {len(variables)} variables but {len(conditionals)} conditionals.")
    _check_size(conditionals)
    state_counts = np.array([len(variable.states) for variable in variables])
    checked: list[Conditional] = []
    for conditional, variable in zip(conditionals, variables, strict=True):
        if isinstance(conditional, Gaussian):
            checked.append(_checked_gaussian(conditional, variable, variables))
        elif not variable.states:
            raise InvalidNetworkError(f"Variable {variable.id!r} has no states, so it needs a Gaussian.")
        elif isinstance(conditional, Table):
            checked.append(_checked_table(conditional, variable, variables))
        elif isinstance(conditional, NoisyOr):
            checked.append(_checked_noisy_or(conditional, variable, variables, state_counts))
        else:
            assert_never(conditional)
    return tuple(checked)


def _check_size(conditionals: Sequence[Conditional]) -> None:
    cells = 0
    links = 0
    for conditional in conditionals:
        if isinstance(conditional, Table):
            cells += conditional.probabilities.size
        elif isinstance(conditional, Gaussian):
            cells += 3 * conditional.means.size  # a weight, a mean and a deviation
        elif isinstance(conditional, NoisyOr):
            links += conditional.strengths.size
    limits.require_at_most(cells, limits.TABLE_CELLS, "table cells")
    limits.require_at_most(links, limits.LINKS, "links")


def _checked_gaussian(gaussian: Gaussian, variable: Variable, variables: Sequence[Variable]) -> Gaussian:
    subject = f"Gaussian variable {variable.id!r}"
    means, deviations = gaussian.means, gaussian.deviations
    if variable.states:
        raise InvalidNetworkError(f"{subject} is continuous, so it must have no states.")
    if not (means.size and means.ndim and means.shape == deviations.shape == gaussian.weights.shape):
        raise InvalidNetworkError(f"{subject} needs a weight, a mean and a deviation for each component.")
    usable_means = np.abs(means) <= _LARGEST_MAGNITUDE
    usable_deviations = (deviations >= _SMALLEST_DEVIATION) & (deviations <= _LARGEST_MAGNITUDE)
    if not (usable_means & usable_deviations).all():
        raise InvalidNetworkError(f"{subject} needs finite means, and finite deviations above 0.")
    # The weights are checked as the table of a variable whose states are the components.
    component_names = tuple(str(component) for component in range(means.shape[-1]))
    weights = Table(gaussian.parents, gaussian.weights)
    weights = _checked_table(weights, Variable(variable.id, component_names), variables)
    return Gaussian(gaussian.parents, weights.probabilities, means, deviations, gaussian.log_scale)


def without_negative_rounding(values: FloatArray) -> FloatArray:
    """Return the values, with 0 for those that are below it only by rounding."""
    return np.where((values < 0) & (values >= -_NEGATIVE_ROUNDING), 0.0, values)


def _are_probabilities(values: FloatArray) -> bool:
    return values.size == 0 or bool(values.min() >= 0 and values.max() <= 1)


def _checked_parents(table: Table, variable: Variable, variables: Sequence[Variable]) -> list[Variable]:
    if not all(0 <= parent < len(variables) for parent in table.parents):
        raise InvalidNetworkError(f"Variable {variable.id!r} has a parent that does not exist.")
    limits.require_at_most(len(table.parents), limits.TABLE_PARENTS, f"table parents of {variable.id!r}")
    parents = [variables[parent] for parent in table.parents]
    for parent in parents:
        if not parent.states:
            raise InvalidNetworkError(f"{parent.id!r} is continuous, so it cannot be a parent of {variable.id!r}.")
    _check_distinct([parent.id for parent in parents], f"parent of {variable.id!r} called")
    return parents


def _checked_table(table: Table, variable: Variable, variables: Sequence[Variable]) -> Table:
    parents = _checked_parents(table, variable, variables)
    shape = tuple(len(member.states) for member in (*parents, variable))
    cells = table.probabilities
    if cells.shape != shape:
        raise InvalidNetworkError(f"The table of {variable.id!r} has shape {cells.shape}; it needs {shape}.")

    rows = cells.reshape(-1, shape[-1])
    is_in_range = _are_probabilities(rows)
    if not is_in_range:
        rows = without_negative_rounding(rows)
    with np.errstate(invalid="ignore", over="ignore"):
        totals = rows.sum(axis=1, keepdims=True)
    gaps = np.abs(totals - 1)
    if is_in_range and gaps.max() <= FLOAT_TOLERANCE:
        return table

    is_valid = (rows >= 0).all(axis=1) & (gaps[:, 0] <= ROUNDING_TOLERANCE)
    if not is_valid.all():
        row = int(np.argmin(is_valid))
        raise InvalidNetworkError(
            f"Variable {variable.id!r}, {_describe_row(row, parents)}: ({_list_numbers(rows[row])}) must be "
            f"probabilities that sum to 1, and their sum is {totals[row, 0]:.6g}."
        )
    rescaled = np.where(gaps > FLOAT_TOLERANCE, rows / totals, np.minimum(rows, 1))
    return Table(table.parents, rescaled.reshape(shape))


def _list_numbers(row: FloatArray) -> str:
    shown = [f"{value:.6g}" for value in row[:_NUMBERS_SHOWN]]
    if len(row) > _NUMBERS_SHOWN:
        shown.append("...")
    return ", ".join(shown)


def _describe_row(row: int, parents: Sequence[Variable]) -> str:
    if not parents:
        return "row 1"
    states = np.unravel_index(row, [len(parent.states) for parent in parents])
    labels = (f"{parent.id}={parent.states[state]}" for parent, state in zip(parents, states, strict=True))
    return f"row {row + 1} ({', '.join(labels)})"


def _checked_noisy_or(
    gate: NoisyOr, variable: Variable, variables: Sequence[Variable], state_counts: np.ndarray
) -> NoisyOr:
    subject = f"Noisy-OR variable {variable.id!r}"
    if len(variable.states) != 2 or gate.triggered_state not in (0, 1):
        raise InvalidNetworkError(f"{subject} needs exactly two states, one of which is triggered.")
    if not (math.isfinite(gate.leak) and 0 <= gate.leak <= 1):
        raise InvalidNetworkError(f"{subject} has leak {gate.leak}; it must be between 0 and 1.")
    if gate.strengths.shape != (len(gate.causes),):
        raise InvalidNetworkError(f"{subject} needs one strength for each cause.")
    if not len(gate.causes):
        return gate
    parents, states = gate.causes.T
    if gate.causes.min() < 0 or parents.max() >= len(variables) or (states >= state_counts[parents]).any():
        raise InvalidNetworkError(f"{subject} has a link from a variable or state that does not exist.")
    if not _are_probabilities(gate.strengths):
        link = int(np.argmin((gate.strengths >= 0) & (gate.strengths <= 1)))
        raise InvalidNetworkError(
            f"{subject} has strength {gate.strengths[link]} from {variables[parents[link]].id!r}; "
            "it must be between 0 and 1."
        )
    return _with_sorted_links(gate, subject, variables)


def _with_sorted_links(gate: NoisyOr, subject: str, variables: Sequence[Variable]) -> NoisyOr:
    """Sort the links by parent and then by state, and refuse two from the same cause."""
    parents, states = gate.causes.T
    keys = parents * limits.STATES + states
    if (keys[1:] > keys[:-1]).all():
        return gate
    order = np.argsort(keys)
    repeats = order[1:][np.diff(keys[order]) == 0]
    if len(repeats):
        parent = variables[parents[repeats[0]]]
        state = parent.states[states[repeats[0]]]
        raise InvalidNetworkError(f"{subject} has two links from {parent.id}={state}.")
    return NoisyOr(gate.causes[order], gate.strengths[order], gate.leak, gate.triggered_state)


def parents_first(parents: Iterable[Sequence[int]], variables: Sequence[Variable]) -> tuple[int, ...]:
    """Return the variables' positions in topological order."""
    try:
        return tuple(TopologicalSorter(dict(enumerate(parents))).static_order())
    except CycleError as error:
        cycle = " -> ".join(variables[position].id for position in error.args[1])
        raise InvalidNetworkError(f"The network has a cycle: {cycle}.") from None
