"""The tree of cliques, and the two passes over it.

There is one clique for each variable, made when it is eliminated, with that variable as its slowest axis. No
clique's table is ever stored: it is multiplied out block by block from its operands, which all lie in one array:
the weights, the factors, the messages up, and the messages down.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from differentia.inference._jit import inner_loop, kernel, subroutine
from differentia.inference.junction._triangulate import Elimination
from differentia_store.network import FloatArray, IntArray

_BLOCK_CELLS = 1024
_CELLS_PER_CALL = 2**22
_LOG_SMALLEST = -690.0
UNDERFLOW, IMPOSSIBLE = -1, -2


class Tree(NamedTuple):
    """Cliques are in the order of elimination. A clique's last operand is the message down to it."""

    variable: IntArray  # (cliques,)
    axis_start: IntArray  # (cliques + 1,)
    axis_size: IntArray
    operand_start: IntArray  # (cliques + 1,)
    operand_at: IntArray  # (operands,) where its numbers begin
    operand_cells: IntArray  # (operands,)
    stride_start: IntArray  # (operands,) into `strides`, which has one for each of its clique's axes
    strides: IntArray
    first_message: int  # where the messages up begin
    message_cells: int  # a message down lies this far after its message up
    operations: float


@kernel(lambda sizes, scope_start, scope, _: 40.0 * (len(sizes) + len(scope)))
def build_tree(sizes: IntArray, scope_start: IntArray, scope: IntArray, elimination: Elimination) -> Tree:
    count, factor_count = len(sizes), len(scope_start) - 1
    place_of, axis_start = np.empty(count, np.int64), np.empty(count + 1, np.int64)
    for place in range(count + 1):
        axis_start[place] = elimination.neighbour_start[place] + place
    for place, variable in enumerate(elimination.order):
        place_of[variable] = place
    axes = np.empty(axis_start[count], np.int64)
    for place, variable in enumerate(elimination.order):
        axes[axis_start[place]] = variable
        for axis in range(axis_start[place] + 1, axis_start[place + 1]):
            neighbour, at = elimination.neighbours[axis - place - 1], axis
            while place_of[axes[at - 1]] > place_of[neighbour]:
                axes[at], at = axes[at - 1], at - 1
            axes[at] = neighbour

    # Sources of operands, in the order of their numbers: weights, factors, messages up, messages down.
    sources = 3 * count + factor_count
    home, ends, stride_count = np.empty(sources, np.int64), np.zeros(count + 3, np.int64), 0
    for source in range(sources):
        members = _members(source, scope_start, scope, axis_start, axes, place_of)
        home[source] = count  # a root's message up goes nowhere
        for member in members:
            home[source] = min(home[source], place_of[member])
        if source >= 2 * count + factor_count:
            home[source] = source - 2 * count - factor_count
        ends[home[source] + 2] += 1
        stride_count += axis_start[min(home[source] + 1, count)] - axis_start[home[source]]
    for place in range(count + 1):
        ends[place + 2] += ends[place + 1]

    operand_at, operand_cells = np.empty(sources, np.int64), np.empty(sources, np.int64)
    stride_start, strides = np.empty(sources, np.int64), np.zeros(stride_count, np.int64)
    at = stride_at = first_message = 0
    for source in range(sources):
        first_message = at if source == count + factor_count else first_message
        operand = ends[home[source] + 1]
        clique = axes[axis_start[home[source]] : axis_start[min(home[source] + 1, count)]]
        ends[home[source] + 1] += 1
        members, cells = _members(source, scope_start, scope, axis_start, axes, place_of), 1
        for index in range(len(members) - 1, -1, -1):
            for axis in range(len(clique)):
                strides[stride_at + axis] += cells * (clique[axis] == members[index])
            cells *= sizes[members[index]]
        operand_at[operand], operand_cells[operand], stride_start[operand] = at, cells, stride_at
        at, stride_at = at + cells, stride_at + len(clique)

    operations = 0.0
    for place, variable in enumerate(elimination.order):
        cells = sizes[variable] * operand_cells[ends[place + 1] - 1]
        operations += (cells + 100.0) * (2 * (ends[place + 1] - ends[place]) + 2)
    for axis in range(len(axes)):
        axes[axis] = sizes[axes[axis]]
    message_cells = (at - first_message) // 2
    return Tree(
        elimination.order,
        axis_start,
        axes,
        ends[: count + 1],
        operand_at,
        operand_cells,
        stride_start,
        strides,
        first_message,
        message_cells,
        operations,
    )


@subroutine
def _members(
    source: int, scope_start: IntArray, scope: IntArray, axis_start: IntArray, axes: IntArray, place_of: IntArray
) -> IntArray:
    count, factor = len(place_of), source - len(place_of)
    if source < count:
        return axes[axis_start[place_of[source]] : axis_start[place_of[source]] + 1]
    if factor < len(scope_start) - 1:
        return scope[scope_start[factor] : scope_start[factor + 1]]
    place = (factor - len(scope_start) + 1) % count
    return axes[axis_start[place] + 1 : axis_start[place + 1]]


@inner_loop
def _log_add(one: float, other: float) -> float:
    high, low = max(one, other), min(one, other)
    return high if low == -np.inf else high + math.log1p(math.exp(low - high))


@inner_loop
def _rescale(values: FloatArray, in_logs: bool) -> float:
    """Scale to a largest value of 1, and return the log of the factor taken out."""
    peak = values[0]
    for value in values:
        peak = value if value > peak else peak
    if peak == (-np.inf if in_logs else 0.0):
        return -np.inf
    for cell in range(len(values)):
        values[cell] = values[cell] - peak if in_logs else values[cell] / peak
    return float(peak if in_logs else math.log(peak))


@inner_loop
def _log_least(values: FloatArray) -> float:
    least = 1.0
    for value in values:
        least = value if 0 < value < least else least
    return math.log(least)


@kernel(lambda tree, log_numbers, *_: 2.0 * len(log_numbers))
def load_numbers(tree: Tree, log_numbers: FloatArray, numbers: FloatArray, in_logs: bool) -> float:
    """Copy in the weights and factors, each scaled to a largest of 1. Return the log of the scales, or NaN if
    a number is too small for anything but logs."""
    log_scale = 0.0
    for operand, at in enumerate(tree.operand_at):
        if at < tree.first_message:
            own = numbers[at : at + tree.operand_cells[operand]]
            for cell in range(len(own)):
                own[cell] = log_numbers[at + cell]
            log_scale += _rescale(own, True)
            for cell in range(len(own) * (not in_logs)):
                if -np.inf < own[cell] < _LOG_SMALLEST:
                    return np.nan
                own[cell] = math.exp(own[cell])
    return log_scale


@inner_loop
def _map_block(tree: Tree, operand: int, sizes: IntArray, outer: int, places: NDArray[np.uint32]) -> bool:
    """Find where each cell of a block lies in the operand. Return False if they all lie in one place."""
    strides, varies = tree.strides[tree.stride_start[operand] :], False
    for axis in range(outer, len(sizes)):
        varies |= strides[axis] > 0
    places[0], length = 0, 1
    for axis in range(len(sizes) - 1, outer - 1 if varies else len(sizes), -1):
        for state in range(1, sizes[axis]):
            shifted, shift = places[state * length :], np.uint32(state * strides[axis])
            for cell in range(length):
                shifted[cell] = places[cell] + shift
        length *= sizes[axis]
    return varies


@subroutine
def _visit(tree: Tree, clique: int, numbers: FloatArray, marginal: FloatArray, upward: bool, in_logs: bool) -> None:
    """Sum the clique's table into its message up; or else, with the message down, into its children's."""
    sizes = tree.axis_size[tree.axis_start[clique] : tree.axis_start[clique + 1]]
    first, last = tree.operand_start[clique], tree.operand_start[clique + 1] - 1
    outer, length = len(sizes), 1
    while outer > 1 and (length == 1 or length * sizes[outer - 1] <= _BLOCK_CELLS):
        outer, length = outer - 1, length * sizes[outer - 1]
    count, nothing, whole = last - first + 1, -np.inf if in_logs else 0.0, 0.0 if in_logs else 1.0
    places, block = np.empty((count, length), np.uint32), np.empty(length)
    varies = np.empty(count, np.int64)
    at = tree.operand_at[first : last + 1].copy()
    counters = np.zeros(outer, np.int64)
    for index in range(count):
        varies[index] = _map_block(tree, first + index, sizes, outer, places[index])
    # A clique's sums go to the twins of its messages: the one up to its parent, or those down to its children.
    shift = -tree.message_cells if upward else tree.message_cells
    outputs = range(count - 1, count) if upward else range(count - 1)
    for index in outputs:
        if at[index] >= tree.first_message:
            numbers[at[index] + shift : at[index] + shift + tree.operand_cells[first + index]].fill(nothing)

    while counters[0] < sizes[0]:
        common = whole
        for index in range(count - upward):
            if not varies[index]:
                common = common + numbers[at[index]] if in_logs else common * numbers[at[index]]
        if common > nothing:
            block.fill(common)
            for index in range(count - upward):
                if varies[index]:
                    _multiply(block, numbers[at[index] :], places[index], in_logs)
            mass = nothing if upward else _sum(block, in_logs)
            if not upward:
                marginal[counters[0]] = (
                    _log_add(marginal[counters[0]], mass) if in_logs else marginal[counters[0]] + mass
                )
            for index in outputs:
                if at[index] < tree.first_message or not (upward or mass > nothing):
                    continue
                sums = numbers[at[index] + shift :]
                if upward or varies[index]:
                    _add_into(sums, block, places[index], upward, in_logs)
                else:
                    sums[0] = _log_add(sums[0], mass) if in_logs else sums[0] + mass
        for axis in range(outer - 1, -1, -1):
            counters[axis] += 1
            wraps = counters[axis] == sizes[axis] and axis > 0
            for index in range(count):
                at[index] += tree.strides[tree.stride_start[first + index] + axis] * (1 - sizes[axis] * wraps)
            if not wraps:
                break
            counters[axis] = 0


@inner_loop
def _multiply(block: FloatArray, operand: FloatArray, places: NDArray[np.uint32], in_logs: bool) -> None:
    for cell in range(len(block)):
        block[cell] = block[cell] + operand[places[cell]] if in_logs else block[cell] * operand[places[cell]]


@inner_loop
def _sum(block: FloatArray, in_logs: bool) -> float:
    mass = -np.inf if in_logs else 0.0
    for cell in range(len(block)):
        mass = _log_add(mass, block[cell]) if in_logs else mass + block[cell]
    return mass


@inner_loop
def _add_into(sums: FloatArray, block: FloatArray, places: NDArray[np.uint32], aligned: bool, in_logs: bool) -> None:
    if in_logs:
        for cell in range(len(block)):
            sums[places[cell]] = _log_add(sums[places[cell]], block[cell])
    elif aligned:
        for cell in range(len(block)):
            sums[cell] += block[cell]
    else:
        for cell in range(len(block)):
            sums[places[cell]] += block[cell]


@kernel(lambda tree, *_: 0.3 * tree.operations)
def propagate(tree: Tree, step: int, numbers: FloatArray, marginals: FloatArray, in_logs: bool) -> tuple[int, float]:
    """Go up the tree and down again, for some milliseconds from `step`, of which there are two for each clique.

    Return the step to go on from, or UNDERFLOW or IMPOSSIBLE, and the log of the scales taken out meanwhile.
    """
    count, log_scale, cells_done, nothing = len(tree.variable), 0.0, 0, -np.inf if in_logs else 0.0
    while step < 2 * count and cells_done < _CELLS_PER_CALL:
        upward = step < count
        clique = step if upward else 2 * count - 1 - step
        first, last = tree.operand_start[clique], tree.operand_start[clique + 1] - 1
        marginal = marginals[tree.operand_at[first] : tree.operand_at[first] + tree.operand_cells[first]]
        down_at, cells = tree.operand_at[last], tree.operand_cells[last]
        up, down = numbers[down_at - tree.message_cells :][:cells], numbers[down_at : down_at + cells]
        if upward:
            log_least = 0.0
            for operand in range(first, first if in_logs else last):
                log_least += _log_least(numbers[tree.operand_at[operand] :][: tree.operand_cells[operand]])
            if log_least < _LOG_SMALLEST + 30:  # the margin covers dividing by the message's largest cell
                return UNDERFLOW, 0.0
            _visit(tree, clique, numbers, marginal, upward, in_logs)
            log_scale += _rescale(up, in_logs)
            if log_scale == -np.inf:
                return IMPOSSIBLE, log_scale
        else:
            # The parent summed its whole table, so this clique's own message must be divided out again.
            for cell in range(cells):
                if tree.axis_start[clique + 1] - tree.axis_start[clique] == 1:
                    down[cell] = 0.0 if in_logs else 1.0
                elif up[cell] > nothing:
                    down[cell] = down[cell] - up[cell] if in_logs else down[cell] / up[cell]
            _rescale(down, in_logs)
            marginal.fill(nothing)
            _visit(tree, clique, numbers, marginal, upward, in_logs)
            mass = _sum(marginal, in_logs)
            for state in range(len(marginal)):
                marginal[state] = math.exp(marginal[state] - mass) if in_logs else marginal[state] / mass
        step, cells_done = step + 1, cells_done + cells * len(marginal)
    return step, log_scale
