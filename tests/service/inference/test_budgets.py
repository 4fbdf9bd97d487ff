"""Cancellation, and memory shared between requests."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.hard_cases import dense
from differentia.diagnosis import diagnose
from differentia.diagnosis._prepared import Prepared
from differentia.errors import CancelledError, DeadlineExceededError
from differentia.inference._memory import EXACT_MEMORY, MemoryBudget
from differentia.messages.requests import DiagnosisRequest, Findings, Method, Options

MEBIBYTE = 2**20


@pytest.mark.parametrize("method", [Method.EXACT, Method.SAMPLE])
def test_work_stops_at_the_first_checkpoint_after_cancellation(method):
    numbers, _ = dense(np.random.default_rng(0))
    request = DiagnosisRequest(Findings(tuple(f"f{f}" for f in range(21))), options=Options(method))
    calls = []

    def checkpoint():
        calls.append(None)
        if len(calls) == 6:
            raise CancelledError

    with pytest.raises(CancelledError):
        diagnose(Prepared(numbers.network()), request, checkpoint)
    assert len(calls) == 6
    assert EXACT_MEMORY._lent == 0


def test_a_passed_deadline_frees_the_server(store, client):
    numbers, case = dense(np.random.default_rng(0))
    store.add("dense", numbers.network())
    with pytest.raises(DeadlineExceededError):
        client.diagnose(case.present, method="sample", standard_error=1e-6, max_samples=10**8, timeout=0.5)
    assert client.diagnose(case.present[:3]).diseases


def test_a_request_waits_until_there_is_room():
    budget, waiting = MemoryBudget(100 * MEBIBYTE), threading.Event()

    def second():
        with budget.workspace(60 * MEBIBYTE, waiting.set) as memory:
            return memory.nbytes

    with ThreadPoolExecutor(1) as thread:
        with budget.workspace(60 * MEBIBYTE, lambda: None):
            result = thread.submit(second)
            assert waiting.wait(30)
            assert not result.done()
        assert result.result(30) >= 60 * MEBIBYTE


def test_a_waiting_request_can_be_cancelled():
    def cancelled():
        raise CancelledError

    budget = MemoryBudget(100 * MEBIBYTE)
    with budget.workspace(60 * MEBIBYTE, cancelled):
        with pytest.raises(CancelledError), budget.workspace(60 * MEBIBYTE, cancelled):
            pass
        with budget.workspace(MEBIBYTE, cancelled) as memory:
            assert memory.nbytes >= MEBIBYTE
