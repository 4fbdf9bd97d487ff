"""Running a kernel as Python, with the arithmetic of machine code."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from differentia.inference._jit._marks import is_marked, with_globals_replaced


def interpret(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    with np.errstate(all="ignore"):
        result = _as_python(function)(*arguments)
    return _with_python_numbers(result)


@cache
def _as_python(function: Callable[..., Any]) -> Callable[..., Any]:
    return with_globals_replaced(function, _python_version)


def _python_version(value: Any) -> object:
    if value is math:
        return np  # `math.log(0)` raises, where NumPy and machine code go on with -inf
    if is_marked(value):
        return _as_python(value)
    return value


def _with_python_numbers(value: Any) -> Any:
    """Turn NumPy's scalars into Python's own, which is what machine code returns."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple):
        make = getattr(value, "_make", tuple)  # a named tuple keeps its type
        return make(_with_python_numbers(member) for member in value)
    return value
