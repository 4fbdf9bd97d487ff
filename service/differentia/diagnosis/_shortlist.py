"""Choosing the few findings that are worth an inference each."""

import math

import numpy as np

from differentia.diagnosis._entropy import divergence_terms, entropy_terms
from differentia.diagnosis._gains import Gains
from differentia.diagnosis._marginals import marginals_of
from differentia.diagnosis._what_if import slots_of
from differentia.inference import screen
from differentia_store.network import FloatArray, IntArray

_NEGLIGIBLE = 1e-6
_BYSTANDER = 0.01  # the worth of a cause that is not asked about, and is too certain to be a pivot
_MOST_PIVOT_STATES = 8


def rough_gains(gains: Gains, findings: IntArray, pivots: int) -> FloatArray:
    """Estimate every finding's gain from a few inferences, in each of which one uncertain `pivot` is settled."""
    prepared, scores = gains.what_if.prepared, np.full(len(findings), np.inf)  # a measurement is cheap to do in full
    is_gate = np.diff(prepared.model.tables.scope_start)[findings] == 0
    is_table = ~is_gate & (prepared.state_counts[findings] > 0)
    if is_gate.any():
        scores[is_gate] = _of_gates(gains, findings[is_gate], pivots)
    if is_table.any():
        scores[is_table] = _of_tables(gains, findings[is_table].tolist(), 2 * pivots)
    return scores


def _of_gates(gains: Gains, findings: IntArray, pivots: int) -> FloatArray:
    """What a finding tells about a cause is worth more if that cause has rivals, since it tells about them too."""
    what_if, model = gains.what_if, gains.what_if.prepared.model
    variables, states = slots_of(what_if.prepared, what_if.targets)
    chances = np.zeros(model.slot_start[-1])
    chances[model.slot_start[variables] + states] = own = what_if.base.of_states(
        variables, states, np.zeros(len(states))
    )
    apart, worth = chances > _NEGLIGIBLE, np.full(len(model.depth), _BYSTANDER)
    asked = np.isin(gains.slots[0], gains.slots[0][gains.apart])
    apart[(model.slot_start[gains.slots[0]] + gains.slots[1])[asked & ~gains.apart]] = False
    worth[gains.slots[0][asked]] = 1
    bits = np.bincount(variables, entropy_terms(own)) / math.log(2)
    bits[what_if.prepared.state_counts[: len(bits)] > _MOST_PIVOT_STATES] = 0
    for variable in np.argsort(-bits)[:pivots].tolist():
        if bits[variable] > _NEGLIGIBLE:
            worth[variable] = gains.of(variable).gain / bits[variable]
    return screen(model, findings, chances, apart, worth)


def _of_tables(gains: Gains, findings: list[int], pivots: int) -> FloatArray:
    """Information is mutual, so settle each leading disease, and see how far all the findings move."""
    what_if, scores = gains.what_if, np.zeros(len(findings))

    def marginals(more: dict[int, int]) -> FloatArray:
        found = marginals_of(what_if.prepared, what_if.evidence | more, findings, what_if.options, what_if.checkpoint)
        return np.concatenate(found.probabilities)

    now, owners = marginals({}), np.repeat(np.arange(len(findings)), what_if.prepared.state_counts[findings])
    doubt = entropy_terms(gains.now) * gains.apart
    for slot in np.argsort(-doubt)[:pivots].tolist():
        if doubt[slot] > _NEGLIGIBLE:
            moved = marginals({int(gains.slots[0][slot]): int(gains.slots[1][slot])})
            nats = np.bincount(owners, divergence_terms(moved, np.maximum(now, 1e-12)))
            scores += gains.now[slot] * nats / math.log(2)
    return scores
