"""Marking the functions that kernels call, and copying a kernel so that it calls one version of them."""

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's options for each marked function.
OPTIONS_OF: dict[Callable[..., Any], dict[str, Any]] = {}


def subroutine(function: Function) -> Function:
    """Mark a function that only kernels of the same folder call, which is quicker to compile than a kernel."""
    OPTIONS_OF[function] = {"no_cpython_wrapper": True}
    return function


def inner_loop(function: Function) -> Function:
    """Mark a subroutine that allocates nothing. It is inlined, and its sums are free to vectorise."""
    OPTIONS_OF[function] = {
        "no_cpython_wrapper": True,
        # This private option turns off reference counting, which would dominate such loops. No public one does.
        "_nrt": False,
        "fastmath": {"contract", "reassoc", "nsz"},
        "forceinline": True,
    }
    return function


def is_marked(value: object) -> bool:
    return isinstance(value, FunctionType) and value in OPTIONS_OF


def with_globals_replaced(function: Callable[..., Any], replacement: Callable[[object], object]) -> FunctionType:
    """Copy a function, with each global that it names passed through `replacement`."""
    namespace = dict(function.__globals__)
    for name in function.__code__.co_names:
        if name in namespace:
            namespace[name] = replacement(namespace[name])
    return FunctionType(function.__code__, namespace)
