"""Overriding diseases' priors for one request."""

from collections import defaultdict

import numpy as np

from differentia.diagnosis._inference import infer
from differentia.diagnosis._layout import cell_span, with_own_tables
from differentia.diagnosis._prepared import Prepared
from differentia.errors import InvalidArgumentError
from differentia.inference import Model
from differentia.messages.requests import DEFAULT_OPTIONS, Checkpoint, Numbers
from differentia_store.network import FloatArray

_MOST_ROUNDS = 500
_CLOSE_ENOUGH = 1e-11  # relative to the prior that is wanted
_ROUNDING = 1e-9  # by which priors may miss a sum of 1


def with_priors(prepared: Prepared, priors: Numbers, checkpoint: Checkpoint) -> Prepared:
    """Return a copy in which each named disease has the given prior.

    A variable's other states keep their proportions. A disease with parents has its odds multiplied by one factor
    in every row, so its risk factors keep their odds ratios.
    """
    if not priors:
        return prepared
    wanted = _by_variable_and_state(prepared, priors)
    model = with_own_tables(prepared.model)
    model = model._replace(triggered_state=model.triggered_state.copy())
    root_priors = prepared.root_priors.copy()
    # Parents go first, since a change to one moves its children.
    for variable in sorted(wanted, key=model.depth.item):
        checkpoint()
        model.triggered_state[variable] = -1  # the table now stands for a noisy-OR even when it is observed
        marginal = _refit_table(model, variable, prepared.variables[variable].id, wanted[variable], checkpoint)
        is_its_state = prepared.disease_variables == variable
        root_priors[is_its_state] = marginal[prepared.disease_states[is_its_state]]
    return prepared.with_other_priors(model, root_priors)


def _by_variable_and_state(prepared: Prepared, priors: Numbers) -> dict[int, dict[int, float]]:
    wanted: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for name, prior in priors:
        disease = prepared.diseases[prepared.lexicon.diseases.find(name)]
        first_given = wanted[disease.variable].setdefault(disease.state, prior)
        if first_given != prior:
            raise InvalidArgumentError(f"{disease.id!r} is given two priors.")
    return wanted


def _refit_table(
    model: Model, variable: int, name: str, wanted: dict[int, float], checkpoint: Checkpoint
) -> FloatArray:
    """Change a variable's table in place, until its states have the wanted chances. Return all its states' chances.

    This is iterative proportional fitting: scale each state's column by what it lacks, make the rows sum to 1, repeat.
    """
    state_count = model.slot_start[variable + 1] - model.slot_start[variable]
    log_rows = model.tables.log_cells[cell_span(model, variable)].reshape(-1, state_count)
    if len(log_rows) == 1:
        goal = _goal(np.exp(log_rows[0]), wanted, name)
        with np.errstate(divide="ignore"):
            log_rows[0] = np.log(goal)
        return goal

    marginal = _exact_marginal(model, variable, state_count, name, checkpoint)
    goal = _goal(marginal, wanted, name)
    for _ in range(_MOST_ROUNDS):
        if np.allclose(marginal, goal, rtol=_CLOSE_ENOUGH, atol=0):
            return goal
        with np.errstate(divide="ignore", invalid="ignore"):
            scaled = log_rows + np.where(goal > 0, np.log(goal) - np.log(marginal), -np.inf)
            scaled -= np.logaddexp.reduce(scaled, axis=1, keepdims=True)
        if np.isnan(scaled).any():
            break
        log_rows[:] = scaled
        marginal = _exact_marginal(model, variable, state_count, name, checkpoint)
    raise InvalidArgumentError(f"{name!r} cannot have that prior: its parents decide it too strongly.")


def _exact_marginal(model: Model, variable: int, state_count: int, name: str, checkpoint: Checkpoint) -> FloatArray:
    inference = infer(model, {}, np.array([variable]), DEFAULT_OPTIONS, checkpoint)
    if inference is None or inference.result.sampling:
        raise InvalidArgumentError(f"The prior of {name!r} cannot be computed exactly, so it cannot be overridden.")
    return inference.of_states(np.full(state_count, variable), np.arange(state_count))


def _goal(marginal: FloatArray, wanted: dict[int, float], name: str) -> FloatArray:
    """Return the wanted chances, with what is left shared among the other states as it is now, or else evenly."""
    named_states = list(wanted)
    left = 1 - sum(wanted.values())
    goal = marginal.copy()
    goal[named_states] = 0
    if not goal.any():
        goal[:] = 1
        goal[named_states] = 0
    has_other_states = goal.any()
    if left < -_ROUNDING or (left > _ROUNDING and not has_other_states):
        raise InvalidArgumentError(
            f"The priors of the states of {name!r} must leave a sum of 1, and give {1 - left:g}."
        )
    goal *= max(left, 0) / max(goal.sum(), 1e-300)
    goal[named_states] = list(wanted.values())
    return goal
