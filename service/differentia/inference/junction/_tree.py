"""Laying out the tree of cliques.

There is one clique for each variable, made when it is eliminated, with that variable as its slowest axis. No
clique's table is ever stored: it is multiplied out block by block from its *operands*. Their numbers all lie in one
array, in this order of *sources*: the weights, the factors, the messages up, and the messages down.
"""

from typing import NamedTuple

import numpy as np

from differentia.inference._jit import kernel, subroutine
from differentia.inference.junction._triangulate import Elimination
from differentia_store.network import IntArray

_OVERHEAD_CELLS = 100.0  # what starting on a clique costs, however small it is


class CliqueTree(NamedTuple):
    """Cliques are in the order of elimination. A clique's last operand is the message down to it."""

    variable: IntArray  # (cliques,)
    axis_start: IntArray  # (cliques + 1,)
    axis_size: IntArray
    operand_start: IntArray  # (cliques + 1,)
    operand_offset: IntArray  # (operands,) where its numbers begin
    operand_cells: IntArray  # (operands,)
    stride_start: IntArray  # (operands,) into `strides`, which has one for each of its clique's axes
    strides: IntArray
    first_message: int  # where the messages up begin
    message_cells: int  # a message down lies this far after its message up
    operations: float


@kernel(lambda sizes, scope_start, scope, _: 40.0 * (len(sizes) + len(scope)))
def build_tree(sizes: IntArray, scope_start: IntArray, scope: IntArray, elimination: Elimination) -> CliqueTree:
    """Give each source to a clique, and find where the clique's cells lie in it."""
    count = len(sizes)
    place_of, axis_start, axes = _list_axes(elimination)
    first_up = count + len(scope_start) - 1
    first_down = first_up + count
    source_count = first_down + count

    # A source's home is the first clique that eliminates one of its variables.
    home = np.empty(source_count, np.int64)
    operand_ends = np.zeros(count + 3, np.int64)
    stride_count = 0
    for source in range(source_count):
        home[source] = count  # a root's message up goes nowhere
        for member in _members(source, scope_start, scope, axis_start, axes, place_of):
            home[source] = min(home[source], place_of[member])
        if source >= first_down:
            home[source] = source - first_down
        operand_ends[home[source] + 2] += 1
        stride_count += axis_start[min(home[source] + 1, count)] - axis_start[home[source]]
    for place in range(count + 1):
        operand_ends[place + 2] += operand_ends[place + 1]

    operand_offset = np.empty(source_count, np.int64)
    operand_cells = np.empty(source_count, np.int64)
    stride_start = np.empty(source_count, np.int64)
    strides = np.zeros(stride_count, np.int64)
    offset = first_stride = first_message = 0
    for source in range(source_count):
        if source == first_up:
            first_message = offset
        operand = operand_ends[home[source] + 1]
        operand_ends[home[source] + 1] += 1
        clique = axes[axis_start[home[source]] : axis_start[min(home[source] + 1, count)]]
        members = _members(source, scope_start, scope, axis_start, axes, place_of)
        cells = 1
        for index in range(len(members) - 1, -1, -1):
            for axis in range(len(clique)):
                if clique[axis] == members[index]:
                    strides[first_stride + axis] += cells
            cells *= sizes[members[index]]
        operand_offset[operand] = offset
        operand_cells[operand] = cells
        stride_start[operand] = first_stride
        offset += cells
        first_stride += len(clique)

    operations = 0.0
    for place, variable in enumerate(elimination.order):
        cells = sizes[variable] * operand_cells[operand_ends[place + 1] - 1]
        operand_count = operand_ends[place + 1] - operand_ends[place]
        operations += (cells + _OVERHEAD_CELLS) * (2 * operand_count + 2)
    axis_size = np.empty(len(axes), np.int64)
    for axis, variable in enumerate(axes):
        axis_size[axis] = sizes[variable]
    message_cells = (offset - first_message) // 2
    return CliqueTree(
        elimination.order,
        axis_start,
        axis_size,
        operand_ends[: count + 1],
        operand_offset,
        operand_cells,
        stride_start,
        strides,
        first_message,
        message_cells,
        operations,
    )


@subroutine
def _list_axes(elimination: Elimination) -> tuple[IntArray, IntArray, IntArray]:
    """Return each variable's place in the order, where each clique's axes start, and their variables in that order."""
    count = len(elimination.order)
    place_of = np.empty(count, np.int64)
    for place, variable in enumerate(elimination.order):
        place_of[variable] = place
    axis_start = np.empty(count + 1, np.int64)
    for place in range(count + 1):
        axis_start[place] = elimination.neighbour_start[place] + place

    axes = np.empty(axis_start[count], np.int64)
    for place, variable in enumerate(elimination.order):
        axes[axis_start[place]] = variable
        for axis in range(axis_start[place] + 1, axis_start[place + 1]):  # an insertion sort
            neighbour = elimination.neighbours[axis - place - 1]
            hole = axis
            while place_of[axes[hole - 1]] > place_of[neighbour]:
                axes[hole] = axes[hole - 1]
                hole -= 1
            axes[hole] = neighbour
    return place_of, axis_start, axes


@subroutine
def _members(
    source: int, scope_start: IntArray, scope: IntArray, axis_start: IntArray, axes: IntArray, place_of: IntArray
) -> IntArray:
    """Return the variables of a source: a weight's own, a factor's scope, or a clique's but for its first."""
    count = len(place_of)
    if source < count:
        return axes[axis_start[place_of[source]] : axis_start[place_of[source]] + 1]
    factor = source - count
    if factor < len(scope_start) - 1:
        return scope[scope_start[factor] : scope_start[factor + 1]]
    place = (factor - len(scope_start) + 1) % count
    return axes[axis_start[place] + 1 : axis_start[place + 1]]
