"""Packs of eight doubles for kernels. LLVM maps them to whatever vector instructions the processor has.

A pack is loaded from and stored to a raw address that is a multiple of PACK_BYTES.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

PACK = 8
PACK_BITS = 3
PACK_BYTES = 8 * PACK

_VECTOR = ir.VectorType(ir.DoubleType(), PACK)
_INDEX = ir.IntType(32)
_FUSABLE = ["contract"]


class _PackType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="pack")


_PACK = _PackType()


@register_model(_PackType)
class _PackModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _primitive(typer: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(prefer_literal=True)(typer)
    return compiled


def _emit(signature: Any, build: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    return signature, lambda _context, builder, _signature, arguments: build(builder, *arguments)


def _shuffle(builder: Any, first: Any, second: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, PACK), places))


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, _INDEX(0))
    return _shuffle(builder, first, first, [0] * PACK)


@_primitive
def load(_context: Any, address: Any) -> Any:
    def build(builder: Any, address: Any) -> Any:
        return builder.load(builder.inttoptr(address, _VECTOR.as_pointer()), align=PACK_BYTES)

    return _emit(_PACK(types.int64), build)


@_primitive
def store(_context: Any, address: Any, pack: Any) -> Any:
    def build(builder: Any, address: Any, pack: Any) -> Any:
        builder.store(pack, builder.inttoptr(address, _VECTOR.as_pointer()), align=PACK_BYTES)
        return cgutils.get_null_value(cgutils.voidptr_t)

    return _emit(types.none(types.int64, _PACK), build)


@_primitive
def splat(_context: Any, value: Any) -> Any:
    return _emit(_PACK(types.float64), _splat)


@_primitive
def by_bit(_context: Any, bit: Any, clear: Any, set_: Any) -> Any:
    """A pack with `set_` in the places whose index has the constant `bit`, and `clear` in the others."""
    if not isinstance(bit, types.IntegerLiteral):
        return None
    places = [PACK * (place >> bit.literal_value & 1) for place in range(PACK)]
    return _emit(
        _PACK(bit, types.float64, types.float64),
        lambda builder, _, clear, set_: _shuffle(builder, _splat(builder, clear), _splat(builder, set_), places),
    )


@_primitive
def flip(_context: Any, bit: Any, pack: Any) -> Any:
    """Swap the places whose indices differ in the constant `bit`."""
    if not isinstance(bit, types.IntegerLiteral):
        return None
    places = [place ^ 1 << bit.literal_value for place in range(PACK)]
    return _emit(_PACK(bit, _PACK), lambda builder, _, pack: _shuffle(builder, pack, pack, places))


@_primitive
def total(_context: Any, pack: Any) -> Any:
    def build(builder: Any, pack: Any) -> Any:
        for bit in range(PACK_BITS):
            pack = builder.fadd(pack, _shuffle(builder, pack, pack, [place ^ 1 << bit for place in range(PACK)]))
        return builder.extract_element(pack, _INDEX(0))

    return _emit(types.float64(_PACK), build)


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @_primitive
    def apply(_context: Any, left: Any, right: Any) -> Any:
        return _emit(_PACK(_PACK, _PACK), lambda builder, *packs: getattr(builder, instruction)(*packs, flags=_FUSABLE))

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        return (lambda left, right: apply(left, right)) if left == right == _PACK else None

    overload(operation)(choose)


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
