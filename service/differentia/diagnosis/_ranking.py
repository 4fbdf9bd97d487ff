"""Putting diseases in order: the likeliest first, and equal ones by id."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from differentia_store.network import FloatArray, IntArray

# Equal diseases can differ in their last bits, from the order of sums. They must still rank as a tie.
TIE = 1 - 1e-13


class Ranking(NamedTuple):
    """Both are (patients, ranks). Diseases that are tied show the same probability."""

    diseases: IntArray
    probabilities: FloatArray


def rank(probabilities: FloatArray, id_ranks: IntArray, top: int, candidates: Sequence[int] = ()) -> Ranking:
    """Return each patient's `top` diseases, or all if it is 0. With `candidates`, only those are listed."""
    if candidates:
        return _rank_among(np.unique(candidates), probabilities, id_ranks, top)
    patient_count, disease_count = probabilities.shape
    if 0 < top * patient_count < disease_count:  # then most diseases lead for nobody, and need no sorting
        clear = _clear_leaders(probabilities[0], top) if patient_count == 1 else None
        return clear or _rank_among(_contenders(probabilities, top), probabilities, id_ranks, top)
    return _rank_all(probabilities, id_ranks, top)


def _clear_leaders(probabilities: FloatArray, top: int) -> Ranking | None:
    """Rank one patient's diseases in a few steps, or return None if there is a tie to settle."""
    count = top + 1  # since the next may be tied with the last
    ahead = probabilities.argpartition(-count)[-count:]
    order = ahead[probabilities[ahead].argsort()[::-1]]
    descending = probabilities[order]
    for higher, lower in pairwise(descending.tolist()):
        if lower >= higher * TIE:
            return None
    return Ranking(order[None, :top], descending[None, :top])


def _contenders(probabilities: FloatArray, top: int) -> IntArray:
    """Return the diseases that are among some patient's `top`, or tied with the last of those."""
    last_listed = np.partition(probabilities, -top)[:, -top, None]
    is_behind = probabilities < last_listed * TIE
    return np.flatnonzero(~is_behind.all(axis=0))


def _rank_among(diseases: IntArray, probabilities: FloatArray, id_ranks: IntArray, top: int) -> Ranking:
    ranking = _rank_all(probabilities.take(diseases, axis=1), id_ranks[diseases], top)
    return Ranking(diseases[ranking.diseases], ranking.probabilities)


def _rank_all(probabilities: FloatArray, id_ranks: IntArray, top: int) -> Ranking:
    count = top or probabilities.shape[1]
    order = probabilities.argsort(axis=1)[:, ::-1]

    # One more than is listed, since it may be tied with the last and have the earlier id.
    rows = np.arange(len(order))[:, None]
    leading = probabilities[rows, order[:, : count + 1]]
    ranking = Ranking(order[:, :count], leading[:, :count])

    tied_rows = np.flatnonzero(_ties_with_the_one_before(leading).any(axis=1))
    if len(tied_rows):
        settled = _with_ties_by_id(probabilities[tied_rows], order[tied_rows], id_ranks)
        ranking.diseases[tied_rows] = settled.diseases[:, :count]
        ranking.probabilities[tied_rows] = settled.probabilities[:, :count]
    return ranking


def _ties_with_the_one_before(descending: FloatArray) -> np.ndarray:
    return descending[:, 1:] >= descending[:, :-1] * TIE


def _with_ties_by_id(probabilities: FloatArray, order: IntArray, id_ranks: IntArray) -> Ranking:
    """Give each run of tied diseases the probability of its first, and sort again by that and the id."""
    rows = np.arange(len(order))[:, None]
    descending = probabilities[rows, order]
    descending[:, 1:][_ties_with_the_one_before(descending)] = np.inf
    levelled = np.minimum.accumulate(descending, axis=1)  # which fills each infinity from its left
    by_id_within_ties = np.lexsort((id_ranks[order], -levelled))
    return Ranking(order[rows, by_id_within_ties], levelled)
