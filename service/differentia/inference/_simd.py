"""Packs of doubles for kernels. In machine code, LLVM maps them to whatever vector instructions the processor has.

A pack is loaded from and stored to a raw address that is a multiple of PACK_BYTES. Packs of one length can be
added, subtracted, multiplied and divided, with each other or with a float on the right. These functions say what
each operation means, and serve kernels that run as Python. `_jit/_packs.py` has their machine code.
"""

import ctypes
from typing import Any

import numpy as np

PACK = 8
PACK_BITS = 3
PACK_BYTES = 8 * PACK
WIDE_PACK = 32  # several registers, which spreads a short inner loop's overhead over more numbers

_PLACES = np.arange(PACK)


def _memory_at(address: int | np.int64, length: int) -> Any:
    return np.frombuffer(memoryview((ctypes.c_double * length).from_address(int(address))))


def address_of(array: np.ndarray) -> int:
    return array.ctypes.data


def load(address: int) -> Any:
    return _memory_at(address, PACK).copy()


def load_wide(address: int) -> Any:
    return _memory_at(address, WIDE_PACK).copy()


def store(address: int | np.int64, pack: Any) -> None:
    _memory_at(address, len(pack))[:] = pack


def splat(value: float) -> Any:
    return np.full(PACK, value)


def splat_wide(value: float) -> Any:
    return np.full(WIDE_PACK, value)


def by_bit(bit: int, clear: float, set_: float) -> Any:
    """Return a pack with `set_` in the places whose index has the constant `bit`, and `clear` in the others."""
    return np.where(_PLACES >> bit & 1, set_, clear)


def flip(bit: int, pack: Any) -> Any:
    """Swap the places whose indices differ in the constant `bit`."""
    return pack[_PLACES ^ 1 << bit]


def total(pack: Any) -> Any:
    return pack.sum()


def at_most(pack: Any, limit: float) -> Any:
    return np.fmin(pack, limit)
