"""Kernels: the engines' inner loops, which run either as Python or as machine code.

Numba takes a second to load and minutes to compile everything, and a small question needs neither. So a kernel is
written in the part of Python that Numba can compile, and says how long Python would take over its arguments. That
count decides how it runs, before it starts. Nothing is interrupted or run twice.
"""

from differentia.inference._jit._compiler import deadline_while_compiling
from differentia.inference._jit._kernel import always_compiled, always_interpreted, kernel
from differentia.inference._jit._marks import inner_loop, subroutine

__all__ = ["always_compiled", "always_interpreted", "deadline_while_compiling", "inner_loop", "kernel", "subroutine"]
