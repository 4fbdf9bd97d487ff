"""A quick estimate of what each unobserved noisy-OR finding would tell about its causes.

A finding's information about a parent is the entropy of the finding, less what is left of it once the parent is known:

    I(finding; parent) = H(finding) - the sum over states of P(state) H(finding | state).

With independent parents, P(absent) is a product with a factor for each, so knowing one parent swaps one factor.
"""

import math

import numpy as np
from numpy.typing import NDArray

from differentia.inference._jit import inner_loop, kernel
from differentia.inference._model import Model, count_links
from differentia_store.network import FloatArray, IntArray

_LEAST_KEEP = 1e-12
_NEGLIGIBLE = 1e-7  # a parent that so seldom triggers a finding is not worth the logarithms


@inner_loop
def _nats(chance: float) -> float:
    """Return the entropy of a yes or no."""
    return -chance * math.log(chance) - (1 - chance) * math.log(1 - chance) if 0 < chance < 1 else 0.0


@kernel(lambda model, findings, *_: 10.0 * count_links(model, findings))
def screen(
    model: Model, findings: IntArray, chances: FloatArray, apart: NDArray[np.bool_], worth: FloatArray
) -> FloatArray:
    """Return each finding's information about each parent, in bits, summed with the parents' `worth` as weights.

    `chances` and `apart` are by slot; a variable's states that are not `apart` count as one. Parents are taken to be
    independent, so with one parent this is exact.
    """
    scores = np.zeros(len(findings))
    ends = np.empty(len(worth), np.int64)  # of each parent's links
    triggers = np.empty(len(worth))  # the chance that each parent triggers the finding
    for index, finding in enumerate(findings):
        first = model.link_start[finding]
        parent_count = 0
        for link in range(first, model.link_start[finding + 1]):
            if link == first or model.link_parent[link] != model.link_parent[link - 1]:
                triggers[parent_count] = 0.0
                parent_count += 1
            slot = model.slot_start[model.link_parent[link]] + model.link_state[link]
            triggers[parent_count - 1] += chances[slot] * model.link_strength[link]
            ends[parent_count - 1] = link + 1

        absent = 1 - model.leaks[finding]
        for rank in range(parent_count):
            absent *= max(1 - triggers[rank], _LEAST_KEEP)
        entropy = _nats(absent)

        for rank in range(parent_count):
            if triggers[rank] < _NEGLIGIBLE:
                first = ends[rank]
                continue
            parent = model.link_parent[first]
            kept_by_others = absent / max(1 - triggers[rank], _LEAST_KEEP)
            entropy_left = 0.0
            rest_chance = 1.0  # of the states that count as one
            rest_trigger = triggers[rank]
            for link in range(first, ends[rank]):
                slot = model.slot_start[parent] + model.link_state[link]
                strength = model.link_strength[link]
                if apart[slot]:
                    entropy_left += chances[slot] * _nats(kept_by_others * (1 - strength))
                    rest_chance -= chances[slot]
                    rest_trigger -= chances[slot] * strength
            if rest_chance > _LEAST_KEEP:
                entropy_left += rest_chance * _nats(kept_by_others * (1 - rest_trigger / rest_chance))
            scores[index] += worth[parent] * max(entropy - entropy_left, 0.0) / math.log(2)
            first = ends[rank]
    return scores
