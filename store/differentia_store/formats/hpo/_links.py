"""From frequencies to links and leaks, along the hierarchy.

A disease is annotated with some terms, and a patient may be described with broader or narrower ones. Whoever has a
finding has its ancestors too, so each of those gets the largest frequency below it. A descendant gets a part of it,
by its background, which is how often a patient with any rare disease has that finding:

    chance of a descendant = frequency of the annotation * background of the descendant / background of the annotation

A link is that chance times the share of findings that get reported. A leak is a share of the background.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from differentia_store.network import FloatArray

_REPORTED = 0.2  # a link is the chance that a finding gets reported, which is well under its frequency
_DISEASES_AT_ONCE = 1000


class Rules(NamedTuple):
    downward: float = 1.0  # how much of a frequency its descendants share
    leak: float = 0.1  # times the background
    # Sharing from rare annotations, or that barely beats the background, would double the links and gain nothing.
    least_shared: float = 0.1
    least_lift: float = 3.0


def spread(values: sparse.csr_array, relation: sparse.csr_array) -> sparse.csr_array:
    """Give each value to every term that its own is related to, and keep the largest: a product with max for sum."""
    width = relation.shape[1]
    parts = []
    for first in range(0, max(values.shape[0], 1), _DISEASES_AT_ONCE):
        part = values[first : first + _DISEASES_AT_ONCE].tocoo()
        reached = relation[part.col].tocoo()  # a row for each value, with the terms that it reaches
        # Number the cells of the result, and sort, so that the values which reach one cell lie side by side.
        cells = part.row[reached.row].astype(np.int64) * width + reached.col
        order = np.argsort(cells)
        starts = np.flatnonzero(np.diff(cells[order], prepend=-1))
        largest = np.maximum.reduceat(part.data[reached.row[order]], starts)
        diseases, terms = np.divmod(cells[order[starts]], width)
        parts.append(sparse.csr_array((largest, (diseases, terms)), (part.shape[0], width)))
    return sparse.vstack(parts, "csr")


def background_of(upward: sparse.csr_array) -> FloatArray:
    """Return how often a patient with some rare disease has each finding."""
    background: FloatArray = (1 + upward.sum(axis=0)) / (upward.shape[0] + 1)
    return background


def links_and_leaks(
    frequencies: sparse.csr_array, is_a: sparse.csr_array, rules: Rules
) -> tuple[sparse.csc_array, FloatArray]:
    """Return the links as (diseases, findings), and each finding's leak."""
    upward = spread(frequencies, is_a)
    background = background_of(upward)
    lifts = frequencies.copy()  # how many times commoner than its background each annotation is
    lifts.data *= rules.downward / background[lifts.indices]
    lifts.data[(lifts.data < rules.least_lift) | (frequencies.data < rules.least_shared)] = 0
    lifts.eliminate_zeros()
    downward = spread(lifts, is_a.T.tocsr()) @ sparse.diags_array(background)
    chances = upward.maximum(downward)
    # The more findings a disease has, the smaller the share of them that any one report lists.
    reported = _REPORTED / np.sqrt(np.maximum(frequencies.sum(axis=1), 1))
    return (sparse.diags_array(reported) @ chances).tocsc(), rules.leak * background
