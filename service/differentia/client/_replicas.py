"""Spreading calls over the replicas at one address, and keeping them away from those that cannot answer."""

import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from differentia.client._channel import ANY_REPLICA, READY_REPLICAS, ChannelOptions
from differentia.v1.diagnosis_pb2_grpc import DiagnosisServiceStub
from differentia.v1.network_pb2_grpc import NetworkServiceStub

_HEARTBEAT_SECONDS = 5.0  # often enough for a dozen replicas, which take turns
_FOR_EVER = 1e8  # seconds

Headers = tuple[tuple[str, str], ...]
_StartStream = Callable[[Iterator[Any]], Any]  # takes the requests, and gives the responses


class _Stubs(DiagnosisServiceStub, NetworkServiceStub, health_pb2_grpc.HealthStub):
    """Every RPC of one channel, by its name."""

    def __init__(self, channel: grpc.Channel) -> None:
        DiagnosisServiceStub.__init__(self, channel)
        NetworkServiceStub.__init__(self, channel)
        health_pb2_grpc.HealthStub.__init__(self, channel)


class Replicas:
    """Calls go to the replicas that report SERVING.

    If there is none, they go to any: one that is starting answers once it is ready, and one that is draining still
    does. gRPC cannot fall back so within a channel, so there are two. The second connects only when it is needed.
    """

    def __init__(self, open_channel: Callable[[ChannelOptions], grpc.Channel]) -> None:
        self._channels = [open_channel(READY_REPLICAS), open_channel(ANY_REPLICA)]
        self._ready, self._any = map(_Stubs, self._channels)
        closed = threading.Event()
        self._stop_heartbeat = weakref.finalize(self, closed.set)  # also runs if nobody calls `close`
        threading.Thread(target=_heartbeat, args=(self._ready, closed), name="heartbeat", daemon=True).start()

    def close(self) -> None:
        self._stop_heartbeat()
        for channel in self._channels:
            channel.close()

    def call(self, rpc: str, request: Any, timeout: float | None, headers: Headers) -> tuple[Any, Headers]:
        """Return a unary RPC's response and trailers."""
        started = time.monotonic()

        def call_on(stubs: _Stubs) -> tuple[Any, Headers]:
            response, call = getattr(stubs, rpc).with_call(request, _time_left(timeout, started), headers)
            return response, call.trailing_metadata()

        try:
            return call_on(self._ready)
        except grpc.RpcError as failure:
            if failure.code() != grpc.StatusCode.UNAVAILABLE:
                raise
        return call_on(self._any)

    def open_stream(self, rpc: str, timeout: float | None, headers: Headers) -> "ReplicaStream":
        """Start an RPC that streams both ways."""
        started = time.monotonic()

        def start_on(stubs: _Stubs, requests: Iterator[Any]) -> Any:
            return getattr(stubs, rpc)(requests, _time_left(timeout, started), headers)

        return ReplicaStream(partial(start_on, self._ready), partial(start_on, self._any))


class ReplicaStream:
    """A stream that starts again on the other channel if it gets UNAVAILABLE in place of its first response."""

    def __init__(self, start: _StartStream, start_again: _StartStream) -> None:
        self._start_again = start_again
        self._may_start_again = True
        self._first_requests: list[Any] = []  # those to send again
        self._begin(start)

    def _begin(self, start: _StartStream) -> None:
        self._outbox: SimpleQueue[Any] = SimpleQueue()
        for request in self._first_requests:
            self._outbox.put(request)
        self._responses = start(iter(self._outbox.get, None))

    def send(self, request: Any) -> None:
        """Send a request, or None to say that there are no more."""
        if self._may_start_again:
            self._first_requests.append(request)
        self._outbox.put(request)

    def receive(self) -> Any:
        """Return the next response, or None once the server has ended the stream."""
        try:
            return next(self._responses, None)
        except grpc.RpcError as failure:
            if not (self._may_start_again and failure.code() == grpc.StatusCode.UNAVAILABLE):
                raise
            self.close()
            self._begin(self._start_again)
            return next(self._responses, None)
        finally:
            self._may_start_again = False
            self._first_requests.clear()

    def response_headers(self) -> Headers:
        return tuple(self._responses.initial_metadata())

    def close(self) -> None:
        self._outbox.put(None)  # gRPC has a thread that waits for it
        self._responses.cancel()


def _time_left(timeout: float | None, started: float) -> float | None:
    """Return the seconds that are left. A deadline too far off for gRPC's clock would count as past, so is None."""
    if timeout is not None and timeout < _FOR_EVER:
        return timeout - (time.monotonic() - started)
    return None


def _heartbeat(stubs: Any, closed: threading.Event) -> None:
    """Have the replicas send something now and then, so that they do not mind the keepalive pings.

    By gRPC's default, which the first release kept, a server hangs up with "too_many_pings" at the fourth ping since
    it last sent data. That takes just over a minute, and would cut off a long call.
    """
    while not closed.wait(_HEARTBEAT_SECONDS):
        with suppress(grpc.RpcError, ValueError):  # the latter if the channel was closed just then
            stubs.Check(health_pb2.HealthCheckRequest(), _HEARTBEAT_SECONDS)
