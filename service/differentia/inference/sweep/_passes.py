"""The forward and backward passes over vectors indexed by subsets of the open findings.

An entry of the forward vector is the chance that exactly that subset has been triggered so far. Every
operation multiplies and adds non-negative numbers, so nothing cancels. Addresses are in bytes.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from differentia.inference._jit import inner_loop, subroutine
from differentia.inference._simd import PACK_BYTES, address_of, by_bit, flip, load, splat, store, total
from differentia.inference.sweep._program import CAUSE, CLOSE, FORWARD, OPEN, SweepSteps
from differentia_store.network import FloatArray, IntArray

_TILE_BITS = 8  # 16 KiB, which stays in the first-level cache while a cause's links are applied
_RESCALE_BELOW = 1e-20
_PACKS_PER_CALL = 2**21
# Places in Run.scalars.
LOG_MASS, LOG_TOTAL, LOG_LARGEST_SCALE, _LOG_BACKWARD_SCALE = range(4)


class Run(NamedTuple):
    """One sweep's inputs and outputs."""

    weights: FloatArray  # (slots and leaks,) summing to 1 for each cause
    likelihoods: FloatArray  # (slots and leaks,) P(findings | state), up to a factor for each cause
    earlier: FloatArray  # (variables * 2,) the leak of a folded cause's finding, before it
    log_scales: FloatArray  # (steps + 1,) of the forward vector before each step
    scalars: FloatArray  # (4,)
    forced: FloatArray  # (links,) like `likelihoods`, were the link certain; empty unless wanted


class _Space(NamedTuple):
    backward: int
    tile: int
    sums: int
    scattered: IntArray  # where each pack of a tile lies in the vector
    adjacent: IntArray  # where it lies in a tile


@subroutine
def tile_packs(steps: SweepSteps) -> int:
    """Return the size of a tile, which must span all the bits that any one cause touches."""
    most = _TILE_BITS
    for step in range(len(steps.kind)):
        if steps.kind[step] == CAUSE:
            most = max(most, _count_bits(steps.bit[step]))
    return 1 << most


@subroutine
def run_rows(
    steps: SweepSteps, rows: IntArray, row: int, run: Run, leaks: FloatArray, memory: FloatArray, widest: int, tile: int
) -> int:
    """Run the program from `row` for some milliseconds, and return the row to go on from.

    `memory` holds the backward vector, two tiles and then the tape.
    """
    backward = (address_of(memory) + PACK_BYTES - 1) // PACK_BYTES * PACK_BYTES
    first_tile = backward + widest * PACK_BYTES
    tape = first_tile + 2 * tile * PACK_BYTES
    adjacent = np.arange(0, tile * PACK_BYTES, PACK_BYTES)
    space = _Space(backward, first_tile, first_tile + tile * PACK_BYTES, np.empty(tile, np.int64), adjacent)
    if row == 0:
        store(tape, by_bit(0, 1.0, 0.0) * by_bit(1, 1.0, 0.0) * by_bit(2, 1.0, 0.0))
        run.log_scales[0] = run.scalars[LOG_LARGEST_SCALE] = run.scalars[_LOG_BACKWARD_SCALE] = 0.0

    packs_done = 0
    while row < len(rows) and packs_done < _PACKS_PER_CALL:
        forward = rows[row, 0] == FORWARD
        step = rows[row, 1]
        source = tape + rows[row, 2] * PACK_BYTES
        target = tape + rows[row, 3] * PACK_BYTES
        kind = steps.kind[step]
        packs = 1 << steps.width[step]
        log_scale = 0.0
        if kind == CAUSE:
            _apply_cause(steps, step, run, space, source, target, forward)
        elif kind == OPEN and forward:
            for pack in range(packs):
                store(target + pack * PACK_BYTES, load(source + pack * PACK_BYTES))
                store(target + (packs + pack) * PACK_BYTES, splat(0.0))
        elif kind == OPEN:
            log_scale = _rescale(backward, packs)
        elif kind == CLOSE and forward:
            _close(source, target, packs, 1 << steps.bit[step], _closing(leaks[steps.first_slot[step]]))
            log_scale = _rescale(target, packs // 2)
        elif kind == CLOSE:
            _reopen(backward, packs, 1 << steps.bit[step], _closing(leaks[steps.first_slot[step]]))
        else:
            first = _lane(steps, leaks, 0)
            second = _lane(steps, leaks, 1)
            third = _lane(steps, leaks, 2)
            last = by_bit(0, first[0], first[1]) * by_bit(1, second[0], second[1])
            store(backward, last * by_bit(2, third[0], third[1]))
            run.scalars[LOG_TOTAL] = np.log(total(load(backward) * load(source))) + run.log_scales[step]
            run.scalars[LOG_LARGEST_SCALE] = run.log_scales[step]
        if forward:
            run.log_scales[step + 1] = run.log_scales[step] + log_scale
        else:
            run.scalars[_LOG_BACKWARD_SCALE] += log_scale
            scale = run.log_scales[step] + run.scalars[_LOG_BACKWARD_SCALE]
            run.scalars[LOG_LARGEST_SCALE] = max(run.scalars[LOG_LARGEST_SCALE], scale)
        packs_done += packs * max(steps.end_slot[step] - steps.first_slot[step] - 1, 1)
        row += 1
    return row


@inner_loop
def _count_bits(mask: int) -> int:
    count = 0
    while mask:
        mask &= mask - 1
        count += 1
    return count


@inner_loop
def _stride_in_tile(mask: int, bit: int) -> int:
    """Return how many packs apart two twins in this bit lie, in a tile that has only the bits of `mask`."""
    return 1 << _count_bits(mask & ((1 << bit) - 1))


@inner_loop
def _has_links(steps: SweepSteps, slot: int) -> bool:
    return bool(steps.link_start[slot] != steps.link_start[slot + 1])


@inner_loop
def _closing(leak: float) -> tuple[float, float]:
    """Return the weights of a finding's untriggered and triggered halves."""
    return (1.0, 1 / leak) if leak > 1 else (0.0, 1.0)


@inner_loop
def _lane(steps: SweepSteps, leaks: FloatArray, rank: int) -> tuple[float, float]:
    """Return the closing weights of a finding that lives inside the pack. There may be fewer than three."""
    return _closing(leaks[steps.by_rank[rank]]) if rank < len(leaks) else (1.0, 1.0)


@inner_loop
def _close(source: int, target: int, packs: int, stride: int, weights: tuple[float, float]) -> None:
    """Remove the bit of value `stride`, keeping the half in which its finding was triggered."""
    for pack in range(packs // 2):
        untriggered = source + (pack + (pack & -stride)) * PACK_BYTES
        closed = load(untriggered + stride * PACK_BYTES)
        if weights[0]:
            closed = closed * splat(weights[1]) + load(untriggered)
        store(target + pack * PACK_BYTES, closed)


@inner_loop
def _reopen(vector: int, packs: int, stride: int, weights: tuple[float, float]) -> None:
    """Apply the transpose of `_close`, in place."""
    for pack in range(packs // 2 - 1, -1, -1):
        closed = load(vector + pack * PACK_BYTES)
        untriggered = vector + (pack + (pack & -stride)) * PACK_BYTES
        store(untriggered + stride * PACK_BYTES, closed * splat(weights[1]))
        store(untriggered, closed * splat(weights[0]))


@inner_loop
def _rescale(vector: int, packs: int) -> float:
    """Bring a vector that has become tiny back to a sum of 1, and return the log of what it lost."""
    sums = splat(0.0)
    for pack in range(packs):
        sums = sums + load(vector + pack * PACK_BYTES)
    mass = total(sums)
    if not 1e-300 < mass < _RESCALE_BELOW:
        return 0.0
    factor = splat(1 / mass)
    for pack in range(packs):
        store(vector + pack * PACK_BYTES, load(vector + pack * PACK_BYTES) * factor)
    return math.log(mass)


@inner_loop
def _choose_tile(width: int, touched: int, scattered: IntArray) -> int:
    """Return the bits of a tile: the touched ones, and the lowest others, for long runs of adjacent packs."""
    mask = touched
    spare = _TILE_BITS - _count_bits(touched)
    count = 1
    scattered[0] = 0
    for bit in range(width):
        if not mask >> bit & 1 and spare > 0:
            mask |= 1 << bit
            spare -= 1
        if mask >> bit & 1:
            for pack in range(count):
                scattered[count + pack] = scattered[pack] + (PACK_BYTES << bit)
            count *= 2
    return mask


@inner_loop
def _apply_link(
    source: int, places: IntArray, tile: int, packs: int, stride: int, strength: float, forward: bool
) -> None:
    """Forward, move a share of each "off" entry to its "on" twin. Backward, apply the transpose."""
    keep = splat(1 - strength)
    move = splat(strength)
    twin = places[stride]
    tile_twin = stride * PACK_BYTES
    for pair in range(packs // 2):
        pack = np.uint64(pair + (pair & -stride))
        here = source + places[pack]
        there = tile + np.int64(pack) * PACK_BYTES
        off = load(here)
        on = load(here + twin)
        if forward:
            store(there, off * keep)
            store(there + tile_twin, off * move + on)
        else:
            store(there, on * move + off * keep)
            store(there + tile_twin, on)


@inner_loop
def _apply_lanes(pack: Any, keeps: Any, moves: Any) -> Any:
    """Apply a state's links to the three findings inside a pack."""
    pack = flip(0, pack) * moves[0] + pack * keeps[0]
    pack = flip(1, pack) * moves[1] + pack * keeps[1]
    return flip(2, pack) * moves[2] + pack * keeps[2]


@inner_loop
def _lane_operators(steps: SweepSteps, slot: int, weight: float, forward: bool, certain: int) -> tuple[Any, Any]:
    """Return the factors that apply a state's links to the findings inside a pack, and then its weight."""
    first = second = third = 0.0
    for link in range(steps.link_start[slot], steps.link_start[slot + 1]):
        bit = steps.link_bit[link]
        strength = 1.0 if link == certain else steps.link_strength[link]
        # Products in place of branches, which the processor could not predict.
        first += (1 - first) * strength * (bit == -3)
        second += (1 - second) * strength * (bit == -2)
        third += (1 - third) * strength * (bit == -1)
    to_on = 1.0 if forward else 0.0
    to_off = 1 - to_on
    keeps = by_bit(0, 1 - first, 1.0), by_bit(1, 1 - second, 1.0), by_bit(2, 1 - third, 1.0) * splat(weight)
    moves = (
        by_bit(0, first * to_off, first * to_on),
        by_bit(1, second * to_off, second * to_on),
        by_bit(2, third * to_off, third * to_on) * splat(weight),
    )
    return keeps, moves


@inner_loop
def _force_links(
    steps: SweepSteps,
    slot: int,
    mask: int,
    backward: tuple[int, IntArray],
    saved: tuple[int, IntArray],
    forced: FloatArray,
) -> None:
    """Collect a tile's likelihood with each link in turn made certain, which takes its finding out of the evidence."""
    for link in range(steps.link_start[slot], steps.link_start[slot + 1]):
        twin = _stride_in_tile(mask, steps.link_bit[link]) if steps.link_bit[link] >= 0 else 0
        keeps, moves = _lane_operators(steps, slot, 1.0, False, link)
        sums = splat(0.0)
        for pack in range(1 << _count_bits(mask)):
            moved = _apply_lanes(load(backward[0] + backward[1][pack | twin]), keeps, moves)
            sums = moved * load(saved[0] + saved[1][pack]) + sums
        forced[link] += total(sums)


@inner_loop
def _apply_outer_links(
    steps: SweepSteps, slot: int, mask: int, source: int, space: _Space, forward: bool
) -> tuple[int, IntArray]:
    """Apply a state's links to the findings outside the packs. Return the tile's address and places afterwards."""
    packs = 1 << _count_bits(mask)
    places = space.scattered
    for link in range(steps.link_start[slot], steps.link_start[slot + 1]):
        if steps.link_bit[link] >= 0:
            stride = _stride_in_tile(mask, steps.link_bit[link])
            _apply_link(source, places, space.tile, packs, stride, steps.link_strength[link], forward)
            source = space.tile
            places = space.adjacent
    return source, places


@inner_loop
def _unlinked_states(steps: SweepSteps, step: int, run: Run) -> tuple[float, int]:
    """Return the weight of a cause's states that trigger nothing, and the last slot that does."""
    unlinked_weight = 0.0
    last_linked = steps.first_slot[step]
    for slot in range(steps.first_slot[step], steps.end_slot[step]):
        if _has_links(steps, slot):
            last_linked = slot
        else:
            unlinked_weight += run.weights[slot]
    return unlinked_weight, last_linked


@inner_loop
def _apply_cause(steps: SweepSteps, step: int, run: Run, space: _Space, saved: int, target: int, forward: bool) -> None:
    """Mix a cause's states into the forward vector, or into the backward one while collecting likelihoods.

    Work goes tile by tile, so memory is read and written once however many links the cause has.
    """
    first_slot = steps.first_slot[step]
    end_slot = steps.end_slot[step]
    unlinked_weight, last_linked = _unlinked_states(steps, step, run)
    if not forward:
        run.likelihoods[first_slot:end_slot].fill(0.0)
    mask = _choose_tile(steps.width[step], steps.bit[step], space.scattered)
    outside = ((1 << steps.width[step]) - 1) & ~mask
    before, after = (saved, target) if forward else (space.backward, space.backward)

    unlinked_likelihood = 0.0
    corner = 0  # the tile's first pack
    while True:
        offset = corner * PACK_BYTES
        tiles = before + offset, after + offset, saved + offset
        unlinked_likelihood += _mix_tile(
            steps, first_slot, last_linked, unlinked_weight, run, space, mask, tiles, forward
        )
        corner = (corner - outside) & outside  # the next number that has only bits outside the tile
        if corner == 0:
            break
    if not forward:
        for slot in range(first_slot, end_slot):
            if not _has_links(steps, slot):
                run.likelihoods[slot] = unlinked_likelihood


@inner_loop
def _mix_tile(
    steps: SweepSteps,
    first_slot: int,
    last_linked: int,
    unlinked_weight: float,
    run: Run,
    space: _Space,
    mask: int,
    tiles: tuple[int, int, int],
    forward: bool,
) -> float:
    """Sum a tile after each state's links, by the states' weights. Going backward, return its likelihood with none.

    `tiles` are its addresses before the cause, after it, and in the saved forward vector.
    """
    before, after, saved = tiles
    packs = 1 << _count_bits(mask)
    # The sum so far starts as the tile itself, for the states without links.
    so_far = before
    so_far_places = space.scattered
    so_far_weight = unlinked_weight
    unlinked_likelihood = 0.0
    for slot in range(first_slot, last_linked + 1):
        if not _has_links(steps, slot):
            continue
        linked, linked_places = _apply_outer_links(steps, slot, mask, before, space, forward)
        out, out_places = (after, space.scattered) if slot == last_linked else (space.sums, space.adjacent)
        carry = splat(so_far_weight)
        weight = splat(run.weights[slot])
        if not forward and steps.link_start[slot] < len(run.forced):
            _force_links(steps, slot, mask, (linked, linked_places), (saved, space.scattered), run.forced)
        keeps, moves = _lane_operators(steps, slot, run.weights[slot] if forward else 1.0, forward, -1)
        if forward:
            for pack in range(packs):
                moved = _apply_lanes(load(linked + linked_places[pack]), keeps, moves)
                store(out + out_places[pack], load(so_far + so_far_places[pack]) * carry + moved)
        else:
            with_links = without = splat(0.0)
            for pack in range(packs):
                moved = _apply_lanes(load(linked + linked_places[pack]), keeps, moves)
                earlier = load(so_far + so_far_places[pack])
                chances = load(saved + space.scattered[pack])
                with_links = moved * chances + with_links
                without = earlier * chances + without
                store(out + out_places[pack], earlier * carry + moved * weight)
            run.likelihoods[slot] += total(with_links)
            if so_far == before:
                unlinked_likelihood = total(without)
        so_far = space.sums
        so_far_places = space.adjacent
        so_far_weight = 1.0
    return unlinked_likelihood
