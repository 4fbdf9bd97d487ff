"""Choosing an elimination order that keeps the cliques small.

Eliminating a variable joins all its neighbours. The best order is too hard to find, so this takes next whichever
variable adds the fewest new edges, each weighted by its variables' states: weighted min-fill.
"""

import math
from typing import NamedTuple

import numpy as np

from differentia.inference._jit import inner_loop, kernel, subroutine
from differentia_store.network import FloatArray, IntArray

LARGEST_CLIQUE = 2.0**31
_MOST_NEIGHBOURS = 64  # variables with one state add no cells, so their number needs a limit of its own
_TOO_LARGE = 1e300  # a score that is still below the infinity of a variable that has gone


class Elimination(NamedTuple):
    order: IntArray  # (variables,)
    neighbour_start: IntArray  # (variables + 1,) by place in the order
    neighbours: IntArray  # those left when each variable goes
    cells: float  # in all cliques; infinite if one would be too large


class _Lists(NamedTuple):
    """Each variable's neighbours as a linked list. Eliminated ones are unlinked when they are next met."""

    head: IntArray
    entries: IntArray  # (room, 2): the neighbour, and the next entry
    gone: IntArray


@inner_loop
def _gather(lists: _Lists, sizes: IntArray, variable: int, found: IntArray) -> tuple[int, float]:
    """List the neighbours in `found`. Return their count and the clique's cells, or infinity if it is too large."""
    count = 0
    cells = float(sizes[variable])
    previous = -1
    entry = lists.head[variable]
    while entry >= 0:
        neighbour = lists.entries[entry, 0]
        following = lists.entries[entry, 1]
        if not lists.gone[neighbour]:
            cells *= sizes[neighbour]
            if cells > LARGEST_CLIQUE or count == _MOST_NEIGHBOURS:
                return count, np.inf
            found[count] = neighbour
            count += 1
            previous = entry
        elif previous < 0:
            lists.head[variable] = following
        else:
            lists.entries[previous, 1] = following
        entry = following
    return count, cells


@inner_loop
def _prepend(lists: _Lists, entry: int, variable: int, neighbour: int) -> None:
    lists.entries[entry, 0] = neighbour
    lists.entries[entry, 1] = lists.head[variable]
    lists.head[variable] = entry


@subroutine
def _connect(lists: _Lists, edges: set[int], members: IntArray) -> _Lists:
    """Join every pair of the members. The lists move when they need more room."""
    if 2 * len(edges) + len(members) ** 2 > len(lists.entries):
        grown = np.empty((2 * len(lists.entries) + len(members) ** 2, 2), np.int64)
        for entry in range(len(lists.entries)):
            grown[entry, 0] = lists.entries[entry, 0]
            grown[entry, 1] = lists.entries[entry, 1]
        lists = _Lists(lists.head, grown, lists.gone)
    for one in members:
        for other in members:
            if one < other and one * len(lists.head) + other not in edges:
                entry = 2 * len(edges) - 2
                edges.add(one * len(lists.head) + other)
                _prepend(lists, entry, one, other)
                _prepend(lists, entry + 1, other, one)
    return lists


@subroutine
def _score(lists: _Lists, edges: set[int], sizes: IntArray, variable: int, found: IntArray, blend: float) -> float:
    """Mix the edges that eliminating the variable would add, weighted by their states, with its clique's size."""
    count, cells = _gather(lists, sizes, variable, found)
    if cells == np.inf:
        return _TOO_LARGE
    fill = 0.0
    for one in found[:count]:
        for other in found[:count]:
            if one < other and one * len(sizes) + other not in edges:
                fill += sizes[one] * sizes[other]
    return -1.0 if fill == 0 else (1 - blend) * math.log(fill) + blend * math.log(cells)


@inner_loop
def _set_score(scores: FloatArray, winners: IntArray, variable: int, score: float) -> None:
    """Change a score. `winners` is a tournament tree, whose root at 1 is the variable of least score."""
    scores[variable] = score
    node = (len(scores) + variable) // 2
    while node:
        left = winners[2 * node]
        right = winners[2 * node + 1]
        winners[node] = left if scores[left] <= scores[right] else right
        node //= 2


@kernel(lambda sizes, scope_start, scope, *_: 60.0 * (len(sizes) + len(scope)))
def eliminate(sizes: IntArray, scope_start: IntArray, scope: IntArray, blend: float, noise: FloatArray) -> Elimination:
    """Greedily eliminate the variable of least score. `blend` and each variable's `noise` vary the search."""
    count = len(sizes)
    lists = _Lists(np.full(count, -1, np.int64), np.empty((len(scope), 2), np.int64), np.zeros(count, np.int64))
    edges = {-count}  # Numba infers a set's type from a member
    for factor in range(len(scope_start) - 1):
        lists = _connect(lists, edges, scope[scope_start[factor] : scope_start[factor + 1]])
    found = np.empty(_MOST_NEIGHBOURS, np.int64)
    clique = np.empty(_MOST_NEIGHBOURS, np.int64)
    scores = np.full(count, np.inf)
    winners = np.zeros(2 * count, np.int64)
    for variable in range(count):
        winners[count + variable] = variable
    for variable in range(count):
        _set_score(scores, winners, variable, _score(lists, edges, sizes, variable, found, blend) + noise[variable])

    order = np.empty(count, np.int64)
    start = np.zeros(count + 1, np.int64)
    total = 0.0
    neighbours = np.empty(count * _MOST_NEIGHBOURS, np.int64)
    for place in range(count):
        variable = order[place] = winners[1]
        width, cells = _gather(lists, sizes, variable, clique)
        total += cells
        if total == np.inf:
            break
        start[place + 1] = start[place] + width
        lists.gone[variable] = 1
        _set_score(scores, winners, variable, np.inf)
        lists = _connect(lists, edges, clique[:width])
        for index, neighbour in enumerate(clique[:width]):
            neighbours[start[place] + index] = neighbour
            score = _score(lists, edges, sizes, neighbour, found, blend)
            _set_score(scores, winners, neighbour, score + noise[neighbour])
    return Elimination(order, start, neighbours, total)
