"""Replicas that start, drain or fall silent fail no call that another can answer."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from differentia import Client, errors
from differentia.server import _server
from differentia.server._settings import Settings
from differentia.v1 import diagnosis_pb2 as pb
from differentia.v1.diagnosis_pb2_grpc import DiagnosisServiceStub
from tests.releases import Release, one_address
from tests.servers import wait_for


class StartingServer:
    """A real server, whose warm-up lasts until the test ends it."""

    def __init__(self, store):
        self.server = _server.Server(store, Settings(port=0))
        self.address = self.server.address
        self.is_warming_up = threading.Event()
        self.may_go_on = threading.Event()
        self.failure = None

    def warm_up(self):
        self.is_warming_up.set()
        self.may_go_on.wait()
        if self.failure:
            raise self.failure

    def open_calls(self):
        return self.server.registry.get_sample_value("differentia_open_calls")


@pytest.fixture
def starting(store, address, monkeypatch):
    """It comes after `address`, whose server must warm up as usual."""
    starting = StartingServer(store)
    monkeypatch.setattr(_server, "warm_up", starting.warm_up)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(starting.server.start)
        starting.is_warming_up.wait()
        yield starting
        starting.may_go_on.set()
    starting.server.stop()


@contextmanager
def waiting_call(starting):
    with grpc.insecure_channel(starting.address) as channel:
        request = pb.DiagnoseRequest(findings={"present": ["cough"]})
        call = DiagnosisServiceStub(channel).Diagnose.future(request, wait_for_ready=True, timeout=60)
        wait_for(lambda: starting.open_calls() == 1)
        yield channel, call


def test_a_call_waits_for_the_start_while_health_says_not_serving(starting):
    with waiting_call(starting) as (channel, call):
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert health.status == health_pb2.HealthCheckResponse.NOT_SERVING
        assert not call.done()
        starting.may_go_on.set()
        assert call.result().diseases


def test_a_waiting_call_that_is_cancelled_gives_up_its_seat(starting):
    with waiting_call(starting) as (_, call):
        call.cancel()
        wait_for(lambda: starting.open_calls() == 0)


def test_a_start_that_fails_ends_the_waiting_calls(starting):
    with waiting_call(starting) as (_, call):
        starting.failure = errors.StoreError("The database has gone.")
        starting.may_go_on.set()
        assert call.code() != grpc.StatusCode.DEADLINE_EXCEEDED
        wait_for(lambda: starting.open_calls() == 0)


def test_the_client_waits_for_a_lone_server_to_start(starting):
    with Client(starting.address) as client, ThreadPoolExecutor(2) as threads:
        assert not client._is_ready(30)
        alone = threads.submit(client.diagnose)
        streamed = threads.submit(lambda: list(client.diagnose_batch([{}])))
        wait_for(lambda: starting.open_calls() == 2)
        starting.may_go_on.set()
        assert alone.result().diseases
        assert streamed.result()[0].diagnosis


def test_a_starting_replica_draws_no_calls(starting, address):
    with Client(one_address(starting.address, address), timeout=30) as client:
        for _ in range(20):
            assert client.diagnose().diseases
            assert next(client.diagnose_batch([{}], timeout=30)).diagnosis
    assert starting.open_calls() == 0


def test_a_lone_server_that_drains_still_gets_calls(store):
    server = _server.Server(store, Settings(port=0))
    server.start()
    try:
        server.announce_stop()
        with Client(server.address) as client:
            assert client.diagnose().diseases
            assert next(client.diagnose_batch([{}])).diagnosis
    finally:
        server.stop()


def test_streams_are_spread_over_the_replicas(store):
    servers = [_server.Server(store, Settings(port=0)) for _ in range(2)]
    labels = {"rpc": "differentia.v1.DiagnosisService/DiagnoseBatch", "code": "OK"}
    for server in servers:
        server.start()
    try:
        with Client(one_address(*(server.address for server in servers))) as client:
            for _ in range(40):
                list(client.diagnose_batch([{}]))
    finally:
        for server in servers:
            server.stop()
    assert all((server.registry.get_sample_value("differentia_calls_total", labels) or 0) >= 5 for server in servers)


@pytest.mark.slow
def test_a_silent_replica_is_dropped_and_its_call_answered_by_the_other(address, database_url, tmp_path):
    with (
        Release.from_checkout(tmp_path / "copy").serving(database_url) as (process, other),
        Client(one_address(address, other), timeout=50) as client,
    ):
        for _ in range(20):
            client.diagnose()
        process.send_signal(signal.SIGSTOP)
        assert all(client.diagnose().diseases for _ in range(20))


def test_a_client_that_is_closed_or_forgotten_leaves_no_thread(address):
    before = set(threading.enumerate())
    closed, forgotten = Client(address), Client(address)
    heartbeats = [thread for thread in set(threading.enumerate()) - before if thread.name == "heartbeat"]
    assert len(heartbeats) == 2
    closed.close()
    del forgotten
    wait_for(lambda: not any(thread.is_alive() for thread in heartbeats))
