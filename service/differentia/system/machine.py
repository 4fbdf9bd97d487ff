"""What processes need to know of their machine and their parent."""

import ctypes
import multiprocessing
import os
import platform
import threading
from collections.abc import Callable

_M_ARENA_MAX = -8  # from glibc's malloc.h


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def limit_heaps(count: int) -> None:
    """Bound the heaps that threads allocate from. Call this before starting any.

    glibc gives them up to eight heaps a core, and each keeps what was freed in it.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, count)


def leave_with_parent(clear_up: Callable[[], None] = lambda: None) -> None:
    """End this worker process when the one that started it has gone, even by kill -9."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            clear_up()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
