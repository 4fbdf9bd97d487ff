"""Rough gains, which choose the few findings that are worth an inference each.

They come from a few inferences, in each of which one uncertain variable, a pivot, is settled.
"""

import math

import numpy as np

from differentia.diagnosis._entropy import divergence_terms, entropy_terms
from differentia.diagnosis._gains import Gains
from differentia.diagnosis._layout import all_states, noisy_leaves
from differentia.diagnosis._marginals import marginals_of
from differentia.inference import screen
from differentia_store.network import FloatArray, IntArray

_PIVOTS_FOR_NOISY_ORS = 4
_PIVOTS_FOR_TABLES = 8
_MOST_PIVOT_STATES = 8  # since each takes a run
_NEGLIGIBLE = 1e-6
_LEAST_CHANCE_NOW = 1e-12  # keeps a state that sampling missed from swamping the scores
_BYSTANDER = 0.01  # the worth of a cause that is not asked about, and is too certain to be a pivot


def rough_gains(gains: Gains, findings: IntArray) -> FloatArray:
    """Estimate each finding's bits. A measurement gets infinity, since it is cheap to score in full."""
    prepared = gains.what_if.patient.prepared
    is_noisy_or = noisy_leaves(prepared.model)[findings]
    is_table = ~is_noisy_or & (prepared.state_counts[findings] > 0)
    scores = np.full(len(findings), np.inf)
    if is_noisy_or.any():
        scores[is_noisy_or] = _of_noisy_ors(gains, findings[is_noisy_or])
    if is_table.any():
        scores[is_table] = _of_tables(gains, findings[is_table].tolist())
    return scores


def _of_noisy_ors(gains: Gains, findings: IntArray) -> FloatArray:
    """Sum what a finding tells about each cause, times that cause's worth.

    A cause with rivals is worth more than 1, since what is learnt of it tells about them too.
    """
    what_if = gains.what_if
    model = what_if.patient.model
    causes, cause_states = all_states(model, what_if.targets)
    cause_chances = what_if.base.of_states(causes, cause_states)
    chances = np.zeros(model.slot_start[-1])
    chances[model.slot_start[causes] + cause_states] = cause_chances

    disease_variables, disease_states = gains.slots
    is_asked_about = np.isin(disease_variables, disease_variables[gains.is_told_apart])
    disease_slots = model.slot_start[disease_variables] + disease_states
    is_told_apart = chances > _NEGLIGIBLE
    is_told_apart[disease_slots[is_asked_about & ~gains.is_told_apart]] = False

    worths = np.full(len(model.depth), _BYSTANDER)
    worths[disease_variables[is_asked_about]] = 1
    doubts = np.bincount(causes, entropy_terms(cause_chances)) / math.log(2)
    doubts[what_if.patient.prepared.state_counts[: len(doubts)] > _MOST_PIVOT_STATES] = 0
    for pivot in np.argsort(-doubts)[:_PIVOTS_FOR_NOISY_ORS].tolist():
        if doubts[pivot] > _NEGLIGIBLE:
            worths[pivot] = gains.of(pivot).gain / doubts[pivot]
    return screen(model, findings, chances, is_told_apart, worths)


def _of_tables(gains: Gains, findings: list[int]) -> FloatArray:
    """Settle each leading disease, and see how far all the findings move. Information is mutual, so that serves."""
    what_if = gains.what_if

    def chances_with(more: dict[int, int]) -> FloatArray:
        found = marginals_of(what_if.patient, what_if.states | more, findings, what_if.options, what_if.checkpoint)
        return np.concatenate(found.probabilities)

    now = np.maximum(chances_with({}), _LEAST_CHANCE_NOW)
    owners = np.repeat(np.arange(len(findings)), what_if.patient.prepared.state_counts[findings])
    disease_variables, disease_states = gains.slots
    doubts = np.where(gains.is_told_apart, entropy_terms(gains.now), 0.0)
    scores = np.zeros(len(findings))
    for pivot in np.argsort(-doubts)[:_PIVOTS_FOR_TABLES].tolist():
        if doubts[pivot] > _NEGLIGIBLE:
            moved = chances_with({disease_variables.item(pivot): disease_states.item(pivot)})
            nats = np.bincount(owners, divergence_terms(moved, now))
            scores += gains.now[pivot] * nats / math.log(2)
    return scores
