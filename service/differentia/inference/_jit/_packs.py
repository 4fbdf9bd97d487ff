"""The machine code of the operations in `_simd.py`, as LLVM's vector instructions."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from differentia.inference import _simd
from differentia.inference._simd import PACK, PACK_BYTES, WIDE_PACK

_INDEX = ir.IntType(32)


class _PackType(types.Type):  # type: ignore[misc]
    def __init__(self, length: int) -> None:
        self.length = length
        super().__init__(name=f"pack{length}")


_PACK, _WIDE = _PackType(PACK), _PackType(WIDE_PACK)


def _vector(length: int) -> Any:
    return ir.VectorType(ir.DoubleType(), length)


@register_model(_PackType)
class _PackModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, pack_type: _PackType) -> None:
        super().__init__(manager, pack_type, _vector(pack_type.length))


def _primitive(typer: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(prefer_literal=True)(typer)
    return compiled


def _emit(signature: Any, build: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    return signature, lambda _context, builder, _signature, arguments: build(builder, *arguments)


def _shuffle(builder: Any, first: Any, second: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(places)), places))


def _splat(builder: Any, value: Any, length: int = PACK) -> Any:
    first = builder.insert_element(_vector(length)(ir.Undefined), value, _INDEX(0))
    return _shuffle(builder, first, first, [0] * length)


def _constructors(pack_type: _PackType) -> tuple[Callable[..., Any], Callable[..., Any]]:
    pointer = _vector(pack_type.length).as_pointer()

    def load(_context: Any, address: Any) -> Any:
        return _emit(
            pack_type(types.int64),
            lambda builder, address: builder.load(builder.inttoptr(address, pointer), align=PACK_BYTES),
        )

    def splat(_context: Any, value: Any) -> Any:
        return _emit(pack_type(types.float64), lambda builder, value: _splat(builder, value, pack_type.length))

    return _primitive(load), _primitive(splat)


load, splat = _constructors(_PACK)
load_wide, splat_wide = _constructors(_WIDE)


@_primitive
def store(_context: Any, address: Any, pack: Any) -> Any:
    def build(builder: Any, address: Any, pack: Any) -> Any:
        builder.store(pack, builder.inttoptr(address, pack.type.as_pointer()), align=PACK_BYTES)
        return cgutils.get_null_value(cgutils.voidptr_t)

    return _emit(types.none(types.int64, pack), build)


@_primitive
def address_of(_context: Any, array: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        return builder.ptrtoint(data, ir.IntType(64))

    return types.int64(array), build


@_primitive
def by_bit(_context: Any, bit: Any, clear: Any, set_: Any) -> Any:
    if not isinstance(bit, types.IntegerLiteral):
        return None
    places = [PACK * (place >> bit.literal_value & 1) for place in range(PACK)]
    return _emit(
        _PACK(bit, types.float64, types.float64),
        lambda builder, _, clear, set_: _shuffle(builder, _splat(builder, clear), _splat(builder, set_), places),
    )


@_primitive
def flip(_context: Any, bit: Any, pack: Any) -> Any:
    if not isinstance(bit, types.IntegerLiteral):
        return None
    places = [place ^ 1 << bit.literal_value for place in range(PACK)]
    return _emit(_PACK(bit, _PACK), lambda builder, _, pack: _shuffle(builder, pack, pack, places))


@_primitive
def total(_context: Any, pack: Any) -> Any:
    def build(builder: Any, pack: Any) -> Any:
        while pack.type.count > 1:
            half = pack.type.count // 2
            pack = builder.fadd(
                *(_shuffle(builder, pack, pack, list(range(first, first + half))) for first in (0, half))
            )
        return builder.extract_element(pack, _INDEX(0))

    return _emit(types.float64(pack), build)


@_primitive
def at_most(_context: Any, pack: Any, limit: Any) -> Any:
    def build(builder: Any, pack: Any, limit: Any) -> Any:
        limits = _splat(builder, limit, pack.type.count)
        return builder.select(builder.fcmp_ordered("<", pack, limits), pack, limits)

    return _emit(pack(pack, types.float64), build)


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    def build(builder: Any, left: Any, right: Any) -> Any:
        right = right if right.type == left.type else _splat(builder, right, left.type.count)
        return getattr(builder, instruction)(left, right, flags=["contract"])

    @_primitive
    def apply(_context: Any, left: Any, right: Any) -> Any:
        return _emit(left(left, right), build)

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        fits = isinstance(left, _PackType) and right in (left, types.float64)
        return (lambda left, right: apply(left, right)) if fits else None

    overload(operation, jit_options={"forceinline": True, "no_cpython_wrapper": True})(choose)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

INTRINSIC_OF: dict[Callable[..., Any], Callable[..., Any]] = {
    _simd.address_of: address_of,
    _simd.load: load,
    _simd.load_wide: load_wide,
    _simd.store: store,
    _simd.splat: splat,
    _simd.splat_wide: splat_wide,
    _simd.by_bit: by_bit,
    _simd.flip: flip,
    _simd.total: total,
    _simd.at_most: at_most,
}
