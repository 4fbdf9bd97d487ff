"""Compiling a kernel in a process of its own, into Numba's cache.

The compiler cannot be interrupted, and never gives its memory back. A caller that only waits for it can keep to its
deadline, and the compiling goes on for the next caller.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from differentia.errors import DeadlineExceededError
from differentia.messages.requests import Checkpoint, deadline_in

_LOG = logging.getLogger("differentia.server")
_POLL_SECONDS = 0.02
_REPORT_SECONDS = 5.0
_COMMAND = "from differentia.inference._jit._machine_code import compile_for_parent; compile_for_parent()"

_checkpoint: ContextVar[Checkpoint] = ContextVar("checkpoint", default=deadline_in(None))  # noqa: B039
_running: dict[tuple[Callable[..., Any], tuple[Any, ...]], subprocess.Popen[bytes]] = {}
_running_lock = threading.Lock()


class NotCompiledError(Exception):
    """Numba's cache has no machine code for a kernel's arguments. It is raised before the kernel starts."""


@contextmanager
def deadline_while_compiling(checkpoint: Checkpoint) -> Iterator[None]:
    """Call the checkpoint during any wait for the compiler."""
    token = _checkpoint.set(checkpoint)
    try:
        yield
    finally:
        _checkpoint.reset(token)


class _WaitingNotice:
    """Tells a person at a terminal why they are waiting."""

    def __init__(self) -> None:
        self.finished_count = 0
        self._started: float | None = None
        self._reported = 0.0

    def report(self) -> None:
        if not (sys.stderr and sys.stderr.isatty()):
            return
        now = time.monotonic()
        if self._started is None:
            self._started = now
            text = "Compiling the engines for this machine. This happens once, and takes a minute or two."
        elif now > self._reported + _REPORT_SECONDS:
            text = f"  {self.finished_count} functions in {now - self._started:.0f} s"
        else:
            return
        self._reported = now
        print(text, file=sys.stderr)


_progress = _WaitingNotice()


def compile_elsewhere(function: Callable[..., Any], signature: tuple[Any, ...]) -> None:
    """Wait until another process has compiled the kernel, or has failed to."""
    key = function, signature
    with _running_lock:
        if key not in _running:
            try:
                _running[key] = _start(function, signature)
            except OSError:  # no process can be started here, so the caller compiles for itself
                return
            threading.Thread(target=_clear_up_after, args=(key, _running[key]), daemon=True).start()
        process = _running[key]
    _wait_for(process)


def _clear_up_after(key: tuple[Callable[..., Any], tuple[Any, ...]], process: subprocess.Popen[bytes]) -> None:
    """Forget the process once it ends. This has its own thread, since every caller may have left at its deadline."""
    process.wait()
    if process.stdin:
        process.stdin.close()
    with _running_lock:
        del _running[key]
        _progress.finished_count += 1


def _start(function: Callable[..., Any], signature: tuple[Any, ...]) -> subprocess.Popen[bytes]:
    """Start a compiler. It reads its work from its input, and ends when that closes, so it never outlives this one."""
    _LOG.info("Compiling %s. This happens once on a machine.", function.__name__.lstrip("_"))
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _COMMAND],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )
    assert process.stdin
    with suppress(BrokenPipeError):
        pickle.dump((function.__module__, function.__name__, signature), process.stdin)
    return process


def _wait_for(process: subprocess.Popen[bytes]) -> None:
    checkpoint = _checkpoint.get()
    while process.poll() is None:
        _progress.report()
        try:
            checkpoint()
        except DeadlineExceededError:
            raise DeadlineExceededError(
                "The time allowed ran out while the engines were being compiled for this machine. "
                "To compile them once and for all, run: python -m differentia.app.warm_up"
            ) from None
        time.sleep(_POLL_SECONDS)
