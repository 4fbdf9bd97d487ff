"""How kernels are compiled.

Numba's cache watches only a kernel's own file. Keep a kernel and its callees together, and run `make clean`
after changing `_simd` or the fields of a tuple that kernels take.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"nogil": True, "cache": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile to machine code that runs without the GIL."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def inner_loop(function: Function) -> Function:
    """Compile a part of a kernel that allocates nothing. Its sums are free to vectorise. Python must not call it."""
    flags = {"contract", "reassoc", "nsz"}
    options = {"_nrt": False, "fastmath": flags, "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**_OPTIONS | options | {"cache": False})(function))
