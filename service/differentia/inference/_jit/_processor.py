"""Which processors the machine code is for.

Numba files its cache by the processor's exact model, so a container image would compile again on every other model.
With DIFFERENTIA_PORTABLE_KERNELS set, the code is for a whole family of processors instead.
"""

import os
from functools import cache

# The instructions of x86-64-v3, as LLVM names them. Intel's processors have had them since 2013, and AMD's since 2015.
_LEVEL_3_FEATURES = ("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave")


@cache
def choose_target() -> None:
    """Call before Numba is imported, which reads these settings. One that the user has made is kept."""
    if not os.environ.get("DIFFERENTIA_PORTABLE_KERNELS"):
        return
    from llvmlite.binding import get_host_cpu_features

    features = get_host_cpu_features()
    is_level_3 = all(features.get(name) for name in _LEVEL_3_FEATURES)
    os.environ.setdefault("NUMBA_CPU_NAME", "x86-64-v3" if is_level_3 else "generic")
    os.environ.setdefault("NUMBA_CPU_FEATURES", "")
