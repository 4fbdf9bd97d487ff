"""Turning kernels into machine code. Importing this loads Numba."""

import os
import pickle
import sys
import threading
import zlib
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from differentia.inference._jit._compiler import NotCompiledError
from differentia.inference._jit._marks import OPTIONS_OF, is_marked, with_globals_replaced
from differentia.inference._jit._packs import INTRINSIC_OF

_COMMON_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_INFERENCE = Path(__file__).parents[1]
_SHARED_SOURCES = ("_model.py", "_problem.py", "_simd.py", "_jit/_machine_code.py", "_jit/_marks.py", "_jit/_packs.py")

_may_compile = ContextVar("may_compile", default=False)
_ours: set[Any] = set()  # the program around this library may compile functions of its own


class _Refusal(event.Listener):  # type: ignore[misc]
    """Numba compiles whatever its cache lacks, unasked. This stops it as it is about to begin."""

    def on_start(self, happened: Any) -> None:
        if happened.data["dispatcher"] in _ours and not _may_compile.get():
            raise NotCompiledError

    def on_end(self, happened: Any) -> None:
        pass


event.register("numba:compile", _Refusal())


@cache
def _sources_checksum(folder: Path) -> str:
    """Sum up the sources that can go into the kernels of a folder."""
    sources = [(_INFERENCE / name).read_bytes() for name in _SHARED_SOURCES]
    for path in sorted(folder.glob("*.py")):
        text = path.read_bytes()
        if b"._jit import" in text:
            sources.append(text)
    return f"{zlib.crc32(b''.join(sources)):08x}"


def _compiled_version(value: Any) -> object:
    if is_marked(value):
        return _compiled_subroutine(value)
    if callable(value):
        return INTRINSIC_OF.get(value, value)
    return value


@cache
def _compiled_subroutine(function: Callable[..., Any]) -> Any:
    copy = with_globals_replaced(function, _compiled_version)
    return numba.njit(**_COMMON_OPTIONS, **OPTIONS_OF[function])(copy)


@cache
def dispatcher_of(function: Callable[..., Any]) -> Any:
    """Return Numba's callable for a kernel. For arguments that the cache lacks, it raises NotCompiledError."""
    copy = with_globals_replaced(function, _compiled_version)
    # Numba's cache notices changes only in a kernel's own file, so the others go into the name that it files by.
    copy.__qualname__ += "_" + _sources_checksum(Path(function.__code__.co_filename).parent)
    dispatcher = numba.njit(**_COMMON_OPTIONS, cache=True)(copy)
    _ours.add(dispatcher)
    return dispatcher


def signature_of(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(numba.typeof(argument) for argument in arguments)


def load(function: Callable[..., Any], signature: tuple[Any, ...]) -> bool:
    """Load a kernel from Numba's cache. Return whether it was there."""
    try:
        dispatcher_of(function).compile(signature)
    except NotCompiledError:
        return False
    return True


def load_or_compile(function: Callable[..., Any], signature: tuple[Any, ...]) -> None:
    token = _may_compile.set(True)
    try:
        dispatcher_of(function).compile(signature)
    finally:
        _may_compile.reset(token)


def compile_for_parent() -> None:
    """Be the process that `compile_elsewhere` starts."""
    module, name, signature = pickle.load(sys.stdin.buffer)

    def leave_when_input_closes() -> None:
        os.read(sys.stdin.fileno(), 1)  # nothing more is sent, so this returns when the parent has gone
        os._exit(1)

    threading.Thread(target=leave_when_input_closes, daemon=True).start()
    load_or_compile(getattr(import_module(module), name).function, signature)
    os._exit(0)  # tearing the compiler down would take another second
