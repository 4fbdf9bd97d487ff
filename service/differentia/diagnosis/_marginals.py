"""Marginal and joint distributions of any variables.

The engines give the marginals of the variables in their problem. An unobserved noisy-OR leaf is never put there, since
that would tie its parents together. It is forecast instead, and its chance follows the problem's slots in the result.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from differentia.diagnosis._inference import Inference
from differentia.diagnosis._layout import all_states, is_noisy_leaf, parents_of_noisy_ors, slot_span
from differentia.diagnosis._patient import Patient
from differentia.errors import ImpossibleEvidenceError
from differentia.messages.requests import UNCERTAIN, Checkpoint, Options
from differentia_store.network import FloatArray, IntArray


@dataclass(slots=True)
class Marginals:
    inference: Inference
    probabilities: list[list[float]]  # for each target, by state
    standard_errors: list[list[float]] | None


class Joint(NamedTuple):
    probabilities: FloatArray  # with an axis for each member
    variances: FloatArray  # their squared standard errors
    sampled: list[Inference]  # the runs that were not exact


def marginals_of(
    patient: Patient, states: dict[int, int], targets: Sequence[int], options: Options, checkpoint: Checkpoint
) -> Marginals:
    """Return P(target | states) for each target."""
    model = patient.model
    in_problem = []
    leaves = []
    uncertain_leaves = []
    for target in targets:
        if states.get(target, UNCERTAIN) != UNCERTAIN:
            continue
        if not is_noisy_leaf(model, target):
            in_problem.append(target)
        elif target in states:
            uncertain_leaves.append(target)
        else:
            leaves.append(target)

    kept = np.array(in_problem, np.int64)
    if leaves:
        kept = np.union1d(kept, parents_of_noisy_ors(model, leaves))
    forecast = np.array(leaves, np.int64)
    inference = patient.infer(states, kept, options, checkpoint, forecast)
    marginals = _read(inference, np.array(targets, np.int64), forecast)
    if uncertain_leaves:
        for place, target in enumerate(targets):
            if target in uncertain_leaves:
                others = {variable: state for variable, state in states.items() if variable != target}
                before = marginals_of(patient, others, [target], options, checkpoint)
                weights = np.exp(model.log_likelihoods[slot_span(model, target)])
                _put_reweighed(marginals, place, before, weights)
    return marginals


def _read(inference: Inference, targets: IntArray, leaves: IntArray) -> Marginals:
    model = inference.model
    result = inference.result
    variables, states = all_states(model, targets)
    probabilities = inference.of_states(variables, states)
    errors = inference.errors_of_states(variables, states)
    if len(leaves):
        is_forecast = np.isin(variables, leaves)
        first_forecast = len(inference.problem.log_weights)
        chances = result.marginals[first_forecast:].repeat(2)  # once for each of a leaf's states
        is_triggered = (states == model.triggered_state[variables])[is_forecast]
        probabilities[is_forecast] = np.where(is_triggered, chances, 1 - chances)
        if errors is not None and result.sampling:
            errors[is_forecast] = result.sampling.standard_errors[first_forecast:].repeat(2)

    state_counts = model.slot_start[targets + 1] - model.slot_start[targets]
    starts = [0, *np.cumsum(state_counts).tolist()]
    return Marginals(inference, _split(probabilities, starts), None if errors is None else _split(errors, starts))


def _split(values: FloatArray, starts: list[int]) -> list[list[float]]:
    flat = values.tolist()
    return [flat[first:end] for first, end in pairwise(starts)]


def _put_reweighed(marginals: Marginals, place: int, before: Marginals, weights: FloatArray) -> None:
    """Fill in an uncertain noisy-OR, which the engines summed out, from its forecast and its answer's weights."""
    total = weights @ before.probabilities[0]
    marginals.probabilities[place] = (weights * before.probabilities[0] / total).tolist()
    if not before.standard_errors:
        return
    if not marginals.standard_errors:
        marginals.standard_errors = [[0.0] * len(chances) for chances in marginals.probabilities]
    slope = weights.prod() / total**2  # of the reweighed chance, by the forecast
    error = float(before.standard_errors[0][0] * slope)
    marginals.standard_errors[place] = [error, error]


def joint_of(
    patient: Patient, states: dict[int, int], members: Sequence[int], options: Options, checkpoint: Checkpoint
) -> Joint:
    """Return P(members | states) by the chain rule: the first member's marginal, times the joint of the rest."""
    first = marginals_of(patient, states, members[:1], options, checkpoint)
    chances = np.array(first.probabilities[0])
    errors = np.zeros(len(chances))
    sampled = []
    if first.standard_errors:
        errors = np.array(first.standard_errors[0])
        sampled.append(first.inference)
    if len(members) == 1:
        return Joint(chances, errors**2, sampled)

    shape = patient.prepared.state_counts[list(members)].tolist()
    probabilities = np.zeros(shape)
    variances = np.zeros(shape)
    for state, (chance, error) in enumerate(zip(chances, errors, strict=True)):
        variances[state] = error**2
        if chance <= 0:
            continue
        try:
            rest = joint_of(patient, states | {members[0]: state}, members[1:], options, checkpoint)
        except ImpossibleEvidenceError:  # the chance was rounding error
            continue
        probabilities[state] = chance * rest.probabilities
        variances[state] = chance**2 * rest.variances + (error * rest.probabilities) ** 2
        sampled += rest.sampled
    return Joint(probabilities / math.fsum(probabilities.flat), variances, sampled)
