"""Running chunks of cases here, in worker processes, or on a Dask cluster, with results in the input's order."""

import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import Any, Protocol, TypeVar

from differentia._cases import Case
from differentia._machine import leave_with_parent
from differentia.errors import DifferentiaError

Outcome = TypeVar("Outcome", covariant=True)
Chunk = list[Case]
Work = Callable[[Chunk], Outcome]
Runner = Callable[[Iterator[Chunk]], Iterator[Outcome]]

_LARGEST_CHUNK = 256
_FINDINGS_PER_CHUNK = 50_000
_work: Work[Any]  # in a worker process


class Pending(Protocol[Outcome]):
    def result(self) -> Outcome: ...


def chunked(cases: Iterator[Case]) -> Iterator[Chunk]:
    """Chunks start small, so that a short file of slow cases still spreads over the workers."""
    done = 0
    while True:
        chunk, findings = [], 0
        for case in islice(cases, min(2 + done // 16, _LARGEST_CHUNK)):
            chunk.append(case)
            findings += len(case.findings.present) + len(case.findings.absent) + len(case.findings.observations)
            if findings > _FINDINGS_PER_CHUNK:
                break
        if not chunk:
            return
        done += len(chunk)
        yield chunk


def in_order(submit: Callable[[Chunk], Pending[Outcome]], chunks: Iterable[Chunk], window: int) -> Iterator[Outcome]:
    """Keep at most `window` chunks under way, which is what holds memory flat."""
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
    """Python swallows a Ctrl-C that arrives during a fork, so keep it until afterwards."""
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
    # Forked workers share the network, and the kernels that the first chunk loads.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool, earlier = ProcessPoolExecutor(workers, context, _start_worker, (work,)), multiprocessing.active_children()

    def submit(chunk: Chunk) -> Pending[Outcome]:
        with _holding_interrupts():
            return pool.submit(_run_in_worker, chunk)

    def run(chunks: Iterator[Chunk]) -> Iterator[Outcome]:
        yield from map(work, islice(chunks, 1))
        yield from in_order(submit, chunks, 4 * workers)

    try:
        yield run
    except BaseException as error:
        for process in set(multiprocessing.active_children()) - set(earlier):
            process.kill()
        # Otherwise the pool would wait for ever for the rest of a result that a killed worker was sending.
        pool._result_queue._writer.close()  # type: ignore[attr-defined]
        if isinstance(error, BrokenExecutor):
            raise DifferentiaError(
                "A worker died, perhaps for lack of memory. Try again, with fewer --workers."
            ) from None
        raise
    finally:
        pool.shutdown(cancel_futures=True)  # left to finish alone, it can race with the interpreter's exit
