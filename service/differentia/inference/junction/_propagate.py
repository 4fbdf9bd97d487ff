"""The two passes over the tree of cliques.

Every function works either on probabilities or, with `in_logs`, on their logarithms, which cannot underflow.
"""

import math

import numpy as np
from numpy.typing import NDArray

from differentia.inference._jit import inner_loop, kernel, subroutine
from differentia.inference.junction._tree import CliqueTree
from differentia_store.network import FloatArray, IntArray

_BLOCK_CELLS = 1024
_CELLS_PER_CALL = 2**22
_LOG_SMALLEST = -690.0  # of about 1e-300, near the end of a double's range
_LOG_MARGIN = 30.0  # which covers dividing by a message's largest cell
UNDERFLOW, IMPOSSIBLE = -1, -2


@kernel(lambda tree, log_numbers, *_: 2.0 * len(log_numbers))
def load_numbers(tree: CliqueTree, log_numbers: FloatArray, numbers: FloatArray, in_logs: bool) -> float:
    """Copy in the weights and factors, each scaled to a largest of 1.

    Return the log of the scales, or NaN if a number is too small for anything but logs.
    """
    log_scale = 0.0
    for operand, offset in enumerate(tree.operand_offset):
        if offset >= tree.first_message:
            continue
        cells = numbers[offset : offset + tree.operand_cells[operand]]
        for cell in range(len(cells)):
            cells[cell] = log_numbers[offset + cell]
        log_scale += _rescale(cells, True)
        if in_logs:
            continue
        for cell in range(len(cells)):
            if -np.inf < cells[cell] < _LOG_SMALLEST:
                return np.nan
            cells[cell] = math.exp(cells[cell])
    return log_scale


@kernel(lambda tree, *_: 0.3 * tree.operations)
def propagate(
    tree: CliqueTree, step: int, numbers: FloatArray, marginals: FloatArray, in_logs: bool
) -> tuple[int, float]:
    """Go up the tree and down again, for some milliseconds from `step`, of which there are two for each clique.

    Return the step to go on from, or UNDERFLOW or IMPOSSIBLE, and the log of the scales taken out meanwhile.
    """
    count = len(tree.variable)
    log_scale = 0.0
    cells_done = 0
    while step < 2 * count and cells_done < _CELLS_PER_CALL:
        upward = step < count
        clique = step if upward else 2 * count - 1 - step
        first = tree.operand_start[clique]  # the variable's weights, which lie where its marginal does
        last = tree.operand_start[clique + 1] - 1
        marginal = marginals[tree.operand_offset[first] :][: tree.operand_cells[first]]
        cells = tree.operand_cells[last]
        up = numbers[tree.operand_offset[last] - tree.message_cells :][:cells]
        down = numbers[tree.operand_offset[last] :][:cells]
        if upward:
            if not in_logs and _may_underflow(tree, first, last, numbers):
                return UNDERFLOW, 0.0
            _visit(tree, clique, numbers, marginal, upward, in_logs)
            log_scale += _rescale(up, in_logs)
            if log_scale == -np.inf:
                return IMPOSSIBLE, log_scale
        else:
            is_root = tree.axis_start[clique + 1] - tree.axis_start[clique] == 1
            if is_root:
                down.fill(_one(in_logs))
            else:
                _divide(down, up, in_logs)  # the parent summed its whole table, with this clique's message in it
            _rescale(down, in_logs)
            marginal.fill(_zero(in_logs))
            _visit(tree, clique, numbers, marginal, upward, in_logs)
            mass = _sum(marginal, in_logs)
            for state in range(len(marginal)):
                marginal[state] = math.exp(marginal[state] - mass) if in_logs else marginal[state] / mass
        step += 1
        cells_done += cells * len(marginal)
    return step, log_scale


@subroutine
def _visit(
    tree: CliqueTree, clique: int, numbers: FloatArray, marginal: FloatArray, upward: bool, in_logs: bool
) -> None:
    """Sum the clique's table into its message up; or else, with the message down, into its children's and its marginal.

    The last axes make a block, which is worked on at once. The `outer` ones are counted through.
    """
    sizes = tree.axis_size[tree.axis_start[clique] : tree.axis_start[clique + 1]]
    first = tree.operand_start[clique]
    count = tree.operand_start[clique + 1] - first
    outer, length = _split_axes(sizes)
    block = np.empty(length)
    places = np.empty((count, length), np.uint32)  # of each cell of a block in each operand, after the offset
    varies = np.empty(count, np.int64)
    for index in range(count):
        varies[index] = _map_block(tree, first + index, sizes, outer, places[index])
    offsets = tree.operand_offset[first : first + count].copy()
    _clear_sums(tree, first, count, numbers, upward, in_logs)

    used_count = count - 1 if upward else count  # on the way up, there is no message down yet
    states = np.zeros(outer, np.int64)
    while states[0] < sizes[0]:
        common = _one(in_logs)
        for index in range(used_count):
            if not varies[index]:
                common = common + numbers[offsets[index]] if in_logs else common * numbers[offsets[index]]
        if common > _zero(in_logs):
            block.fill(common)
            for index in range(used_count):
                if varies[index]:
                    _multiply(block, numbers[offsets[index] :], places[index], in_logs)
            if upward:
                message_up = numbers[offsets[count - 1] - tree.message_cells :]
                _add_into(message_up, block, places[count - 1], upward, in_logs)
            else:
                mass = _sum(block, in_logs)
                marginal[states[0]] = _add(marginal[states[0]], mass, in_logs)
                _send_down(tree, numbers, offsets, places, varies, block, mass, in_logs)
        _next_block(tree, first, sizes, states, offsets)


@inner_loop
def _split_axes(sizes: IntArray) -> tuple[int, int]:
    """Return the count of the axes that are outside a block, and the cells of a block."""
    outer = len(sizes)
    length = 1
    while outer > 1 and (length == 1 or length * sizes[outer - 1] <= _BLOCK_CELLS):
        outer -= 1
        length *= sizes[outer]
    return outer, length


@inner_loop
def _map_block(tree: CliqueTree, operand: int, sizes: IntArray, outer: int, places: NDArray[np.uint32]) -> bool:
    """Find where each cell of a block lies in the operand. Return False if they all lie in one place."""
    strides = tree.strides[tree.stride_start[operand] :]
    varies = False
    for axis in range(outer, len(sizes)):
        varies |= strides[axis] > 0
    places[0] = 0
    if not varies:
        return False
    length = 1
    for axis in range(len(sizes) - 1, outer - 1, -1):
        for state in range(1, sizes[axis]):
            shifted = places[state * length :]
            shift = np.uint32(state * strides[axis])
            for cell in range(length):
                shifted[cell] = places[cell] + shift
        length *= sizes[axis]
    return True


@inner_loop
def _clear_sums(tree: CliqueTree, first: int, count: int, numbers: FloatArray, upward: bool, in_logs: bool) -> None:
    """Zero the twins of a clique's messages, which get its sums: the one up to its parent, or those to its children."""
    last = first + count - 1
    if upward:
        numbers[tree.operand_offset[last] - tree.message_cells :][: tree.operand_cells[last]].fill(_zero(in_logs))
        return
    for operand in range(first, last):
        offset = tree.operand_offset[operand]
        if offset >= tree.first_message:
            numbers[offset + tree.message_cells :][: tree.operand_cells[operand]].fill(_zero(in_logs))


@inner_loop
def _send_down(
    tree: CliqueTree,
    numbers: FloatArray,
    offsets: IntArray,
    places: NDArray[np.uint32],
    varies: IntArray,
    block: FloatArray,
    mass: float,
    in_logs: bool,
) -> None:
    """Add a block, whose sum is `mass`, into the message down to each child."""
    if not mass > _zero(in_logs):
        return
    for index in range(len(offsets) - 1):
        if offsets[index] < tree.first_message:
            continue
        sums = numbers[offsets[index] + tree.message_cells :]
        if varies[index]:
            _add_into(sums, block, places[index], False, in_logs)
        else:
            sums[0] = _add(sums[0], mass, in_logs)


@inner_loop
def _next_block(tree: CliqueTree, first: int, sizes: IntArray, states: IntArray, offsets: IntArray) -> None:
    """Count the outer axes' states up by one, like an odometer, and move each operand's offset with them."""
    for axis in range(len(states) - 1, -1, -1):
        states[axis] += 1
        wraps = states[axis] == sizes[axis] and axis > 0
        move = 1 - sizes[axis] if wraps else 1
        for index in range(len(offsets)):
            offsets[index] += tree.strides[tree.stride_start[first + index] + axis] * move
        if not wraps:
            return
        states[axis] = 0


@inner_loop
def _may_underflow(tree: CliqueTree, first: int, end: int, numbers: FloatArray) -> bool:
    """Say whether the product of these operands' least positive cells is too small for a double."""
    log_least = 0.0
    for operand in range(first, end):
        least = 1.0
        for value in numbers[tree.operand_offset[operand] :][: tree.operand_cells[operand]]:
            least = value if 0 < value < least else least
        log_least += math.log(least)
    return log_least < _LOG_SMALLEST + _LOG_MARGIN


@inner_loop
def _zero(in_logs: bool) -> float:
    return -np.inf if in_logs else 0.0


@inner_loop
def _one(in_logs: bool) -> float:
    return 0.0 if in_logs else 1.0


@inner_loop
def _add(one: float, other: float, in_logs: bool) -> float:
    return _log_add(one, other) if in_logs else one + other


@inner_loop
def _log_add(one: float, other: float) -> float:
    high = max(one, other)
    low = min(one, other)
    return high if low == -np.inf else high + math.log1p(math.exp(low - high))


@inner_loop
def _rescale(values: FloatArray, in_logs: bool) -> float:
    """Scale to a largest value of 1, and return the log of the factor taken out."""
    peak = values[0]
    for value in values:
        peak = value if value > peak else peak
    if peak == _zero(in_logs):
        return -np.inf
    for cell in range(len(values)):
        values[cell] = values[cell] - peak if in_logs else values[cell] / peak
    return float(peak if in_logs else math.log(peak))


@inner_loop
def _multiply(block: FloatArray, operand: FloatArray, places: NDArray[np.uint32], in_logs: bool) -> None:
    for cell in range(len(block)):
        block[cell] = block[cell] + operand[places[cell]] if in_logs else block[cell] * operand[places[cell]]


@inner_loop
def _divide(values: FloatArray, divisors: FloatArray, in_logs: bool) -> None:
    """Divide cell by cell. Where the divisor is zero, the value is too, and stays so."""
    for cell in range(len(values)):
        if divisors[cell] > _zero(in_logs):
            values[cell] = values[cell] - divisors[cell] if in_logs else values[cell] / divisors[cell]


@inner_loop
def _sum(block: FloatArray, in_logs: bool) -> float:
    mass = -np.inf if in_logs else 0.0
    for cell in range(len(block)):
        mass = _log_add(mass, block[cell]) if in_logs else mass + block[cell]
    return mass


@inner_loop
def _add_into(sums: FloatArray, block: FloatArray, places: NDArray[np.uint32], aligned: bool, in_logs: bool) -> None:
    """Add each cell to the sum at its place. If they are `aligned`, the places are 0, 1, 2 and so on."""
    if in_logs:
        for cell in range(len(block)):
            sums[places[cell]] = _log_add(sums[places[cell]], block[cell])
    elif aligned:
        for cell in range(len(block)):
            sums[cell] += block[cell]
    else:
        for cell in range(len(block)):
            sums[places[cell]] += block[cell]
