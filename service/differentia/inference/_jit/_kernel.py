"""Choosing between Python and machine code for each call of a kernel."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import update_wrapper
from typing import Any, Literal, cast

from differentia.inference._jit._compiler import NotCompiledError, compile_elsewhere
from differentia.inference._jit._interpreter import interpret
from differentia.inference._jit._marks import Function
from differentia.inference._jit._processor import choose_target

# Costs are in steps, each about a microsecond of Python. A process puts off a slow start until Python has cost it
# about half as much, so it never takes more than a few times as long as the better choice would have.
_STEPS_BEFORE_LOADING = 400_000  # loading Numba and its cache takes a second
_STEPS_BEFORE_COMPILING = 20_000_000  # compiling an engine takes most of a minute
_MOST_STEPS_IN_A_CALL = 2_000_000  # since no deadline is checked inside a kernel

_Way = Literal["interpreted", "compiled"]
_forced_way: ContextVar[_Way | None] = ContextVar("forced_way", default=None)


class Kernel:
    """A function that runs as Python until machine code is worth its start."""

    _interpreted_steps = 0.0  # by all the kernels of this process

    def __init__(self, function: Callable[..., Any], python_steps: Callable[..., float] | None) -> None:
        update_wrapper(self, function)
        self.function = function
        self._python_steps = python_steps
        self._machine_code: Callable[..., Any] | None = None  # set once it has run
        self._is_missing_from_cache = False

    def __call__(self, *arguments: Any) -> Any:
        if _forced_way.get() == "interpreted" and self._python_steps:
            return interpret(self.function, arguments)
        if self._machine_code:
            try:
                return self._machine_code(*arguments)
            except NotCompiledError:
                pass  # these arguments are of new types, and the kernel has not started
        return self._call_without_machine_code(arguments)

    def _call_without_machine_code(self, arguments: tuple[Any, ...]) -> Any:
        """Run as Python while the allowance lasts. After that, load the machine code, or else have it compiled."""
        steps = math.inf
        if self._python_steps and _forced_way.get() != "compiled":
            steps = self._python_steps(*arguments)
        allowance = _STEPS_BEFORE_COMPILING if self._is_missing_from_cache else _STEPS_BEFORE_LOADING
        if _spend(steps, allowance):
            return interpret(self.function, arguments)

        choose_target()
        from differentia.inference._jit import _machine_code  # this loads Numba

        signature = _machine_code.signature_of(arguments)
        if not _machine_code.load(self.function, signature):
            self._is_missing_from_cache = True
            if _spend(steps, _STEPS_BEFORE_COMPILING):
                return interpret(self.function, arguments)
            compile_elsewhere(self.function, signature)
            # This finds it in the cache. If the other process failed, it compiles here, and any error is seen.
            _machine_code.load_or_compile(self.function, signature)
        self._machine_code = _machine_code.dispatcher_of(self.function)
        return self._machine_code(*arguments)


def _spend(steps: float, allowance: float) -> bool:
    """Count the steps against the process's allowance, and return True, if they fit in it."""
    if steps > _MOST_STEPS_IN_A_CALL or Kernel._interpreted_steps + steps > allowance:
        return False
    Kernel._interpreted_steps += steps
    return True


def kernel(python_steps: Callable[..., float] | None = None) -> Callable[[Function], Function]:
    """Make a kernel, which only Python may call. As machine code it runs without the GIL, and is kept on disk.

    `python_steps` takes the kernel's arguments, and returns about how many microseconds Python would need for them.
    A kernel without it is always compiled.
    """

    def decorate(function: Function) -> Function:
        return cast(Function, Kernel(function, python_steps))

    return decorate


@contextmanager
def _forcing(way: _Way) -> Iterator[None]:
    token = _forced_way.set(way)
    try:
        yield
    finally:
        _forced_way.reset(token)


def always_compiled() -> AbstractContextManager[None]:
    """Within this, every kernel runs as machine code, however small its work."""
    return _forcing("compiled")


def always_interpreted() -> AbstractContextManager[None]:
    """Within this, every kernel that can run as Python does, however large its work."""
    return _forcing("interpreted")
