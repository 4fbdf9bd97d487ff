"""Choosing the first strata, by fixing the likeliest causes on and off.

With a sure cause fixed, its findings need no steps, which makes samples quick. With a doubtful one fixed, the samples
no longer vary in it. A problem of plain variables takes its causes from the heavy explanations. Any other asks belief
propagation, which its proposals need anyway.
"""

import math
from typing import NamedTuple

import numpy as np

from differentia.inference.sampler._explanations import Explanations
from differentia.inference.sampler._goal import Goal
from differentia.inference.splitting import Leaf, Tree
from differentia_store.network import FloatArray

_BY_EXPLANATIONS = 10  # beyond so many, a stratum costs more than it saves at QMR-DT's size
_FOR_ROUGH_ANSWERS = 4
_ROUGH = 2.0  # times the default error, beyond which the strata's pilots would be most of the samples
_LEAST_SHARE = 0.15  # of the explanations' weight, for a cause in a leaf to be worth fixing
_BY_BELIEFS = 32
_LEAST_STAKE = 0.1  # the samples themselves will find as little as this
_SETTLED = 0.7  # a doubt this large is a cause that is believed in


class _Split(NamedTuple):
    share: float  # of the explanations that are in the leaf and have the cause
    row: int  # of the cause
    shares: FloatArray  # (explanations,) 0 for those outside the leaf
    is_open: np.ndarray  # (causes,)


def grow_first_strata(tree: Tree, explanations: Explanations, most: int, goal: Goal) -> None:
    is_fixed = np.maximum.reduceat(tree.root.priors, tree.problem.slot_start[:-1]) == 1
    if not len(tree.problem.factors.scope) and ((tree.graph.plain_state >= 0) | is_fixed).all():
        count = _FOR_ROUGH_ANSWERS if goal.coarseness > _ROUGH else _BY_EXPLANATIONS
        _grow_by_explanations(tree, explanations, min(most, count))
        return
    tree.grow(min(most, _BY_BELIEFS), _LEAST_STAKE)
    while len(tree.leaves) < most and (leaf := _settled_leaf(tree, goal.hoped_error)):
        tree.split(leaf, int(leaf.assessment.doubts.argmax()))


def _grow_by_explanations(tree: Tree, explanations: Explanations, most: int) -> None:
    """Split on whichever plain cause has the largest share of the explanations, until there are `most` leaves."""
    variables = explanations.variables
    if not len(variables):
        return
    linked_states = tree.graph.plain_state[variables]
    slots = tree.problem.slot_start[variables] + linked_states
    has_cause = (explanations.states == linked_states[:, None]).astype(np.float64)

    def best_split(shares: FloatArray, is_open: np.ndarray) -> _Split:
        by_cause = np.where(is_open, has_cause @ shares, 0.0)
        row = int(by_cause.argmax())
        return _Split(by_cause[row], row, shares, is_open)

    splits = {tree.root: best_split(explanations.shares, linked_states >= 0)}
    while len(tree.leaves) < most:
        leaf = max(splits, key=lambda leaf: splits[leaf].share)
        split = splits.pop(leaf)
        if split.share < _LEAST_SHARE:
            return
        without, only = tree.split(leaf, int(slots[split.row]))
        is_open = split.is_open.copy()
        is_open[split.row] = False
        splits[without] = best_split(split.shares * (1 - has_cause[split.row]), is_open)
        splits[only] = best_split(split.shares * has_cause[split.row], is_open)


def _settled_leaf(tree: Tree, error: float) -> Leaf | None:
    """Find one that matters, in which propagation has settled on a cause, and so may overlook its look-alike."""
    log_evidence = np.logaddexp.reduce([leaf.assessment.log_evidence for leaf in tree.leaves])
    for leaf in tree.leaves:
        matters = leaf.assessment.log_evidence > log_evidence + math.log(error)
        if matters and leaf.assessment.doubts.max(initial=0) > _SETTLED:
            return leaf
    return None
