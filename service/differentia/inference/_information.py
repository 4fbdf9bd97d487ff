"""A quick estimate of what each unobserved noisy-OR finding would tell about its causes."""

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
    ends, triggers = np.empty(len(worth), np.int64), np.empty(len(worth))
    for index, finding in enumerate(findings):
        first, end, parents = model.link_start[finding], model.link_start[finding + 1], 0
        for link in range(first, end):
            if link == first or model.link_parent[link] != model.link_parent[link - 1]:
                triggers[parents], parents = 0.0, parents + 1
            slot = model.slot_start[model.link_parent[link]] + model.link_state[link]
            triggers[parents - 1] += chances[slot] * model.link_strength[link]
            ends[parents - 1] = link + 1
        absent = 1 - model.leaks[finding]
        for at in range(parents):
            absent *= max(1 - triggers[at], _LEAST_KEEP)
        doubt = _nats(absent)
        for at in range(parents):
            if triggers[at] < _NEGLIGIBLE:
                first = ends[at]
                continue
            parent, by_others = model.link_parent[first], absent / max(1 - triggers[at], _LEAST_KEEP)
            rest, rest_triggers, left, offset = 1.0, triggers[at], 0.0, model.slot_start[parent]
            for link in range(first, ends[at]):
                slot, strength = offset + model.link_state[link], model.link_strength[link]
                if apart[slot]:
                    left += chances[slot] * _nats(by_others * (1 - strength))
                    rest, rest_triggers = rest - chances[slot], rest_triggers - chances[slot] * strength
            if rest > _LEAST_KEEP:
                left += rest * _nats(by_others * (1 - rest_triggers / rest))
            scores[index] += worth[parent] * max(doubt - left, 0.0) / math.log(2)
            first = ends[at]
    return scores
