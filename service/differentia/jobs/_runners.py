"""Running chunks of cases in worker processes or in threads, with results in the input's order."""

import multiprocessing
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import Any, Protocol, TypeVar, cast

import loky

from differentia.errors import DifferentiaError
from differentia.messages.cases import Case
from differentia.system.machine import leave_with_parent

Outcome = TypeVar("Outcome", covariant=True)
Chunk = list[Case]
Work = Callable[[Chunk], Outcome]
Runner = Callable[[Iterator[Chunk]], Iterator[Outcome]]

_SMALLEST_CHUNK = 2
_LARGEST_CHUNK = 256
_CASES_PER_STEP = 16  # a chunk grows by one for every so many cases that are done
_FINDINGS_PER_CHUNK = 50_000
CHUNKS_PER_WORKER = 4  # under way at once, so that none waits behind a slow chunk
_CHUNKS_PER_THREAD = 2

_work: Work[Any]  # in a worker process


class Pending(Protocol[Outcome]):
    def result(self) -> Outcome: ...


def chunked(cases: Iterator[Case]) -> Iterator[Chunk]:
    """Cut cases into chunks. They start small, so that a short file of slow cases still spreads over the workers."""
    done = 0
    while True:
        size = min(_SMALLEST_CHUNK + done // _CASES_PER_STEP, _LARGEST_CHUNK)
        chunk = []
        finding_count = 0
        for case in islice(cases, size):
            chunk.append(case)
            finding_count += case.findings.size
            if finding_count > _FINDINGS_PER_CHUNK:
                break
        if not chunk:
            return
        done += len(chunk)
        yield chunk


def in_order(submit: Callable[[Chunk], Pending[Outcome]], chunks: Iterable[Chunk], window: int) -> Iterator[Outcome]:
    """Yield the chunks' outcomes in order. At most `window` are under way, which is what holds memory flat."""
    pending: deque[Pending[Outcome]] = deque()
    for chunk in chunks:
        pending.append(submit(chunk))
        if len(pending) >= window:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _start_worker(work: Work[Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    leave_with_parent()


def _run_in_worker(chunk: Chunk) -> Any:
    return _work(chunk)


@contextmanager
def _holding_interrupts() -> Iterator[None]:
    """Keep a Ctrl-C until afterwards, since Python swallows one that arrives during a fork."""
    if threading.current_thread() is not threading.main_thread():  # which alone is interrupted
        yield
        return
    held: list[int] = []
    before = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
    if held:
        signal.raise_signal(signal.SIGINT)


@contextmanager
def on_this_machine(work: Work[Outcome], workers: int) -> Iterator[Runner[Outcome]]:
    if workers == 1:
        yield lambda chunks: map(work, chunks)
        return
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = loky.ProcessPoolExecutor(workers, context=context, initializer=_start_worker, initargs=(work,))

    def submit(chunk: Chunk) -> Pending[Outcome]:
        with _holding_interrupts():
            return cast(Pending[Outcome], pool.submit(_run_in_worker, chunk))

    def run(chunks: Iterator[Chunk]) -> Iterator[Outcome]:
        # The first chunk runs here, so that forked workers inherit the network and the kernels that it loads.
        yield from map(work, islice(chunks, 1))
        yield from in_order(submit, chunks, CHUNKS_PER_WORKER * workers)

    try:
        yield run
    except BrokenExecutor:
        raise DifferentiaError("A worker died, perhaps for lack of memory. Try again, with fewer `workers=`.") from None
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def in_threads(work: Work[Outcome], count: int) -> Iterator[Runner[Outcome]]:
    threads = ThreadPoolExecutor(count)
    try:
        yield lambda chunks: in_order(lambda chunk: threads.submit(work, chunk), chunks, _CHUNKS_PER_THREAD * count)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
