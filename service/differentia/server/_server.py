"""Putting the services on a port."""

import time
from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from differentia.app.warm_up import warm_up
from differentia.inference import EXACT_MEMORY
from differentia.messages.requests import MOST_REQUEST_BYTES
from differentia.server._door import Door
from differentia.server._live_catalog import LiveCatalog
from differentia.server._ports import cannot_listen
from differentia.server._settings import Settings
from differentia.server._telemetry import Telemetry
from differentia.server._tokens import Tokens
from differentia.server.grpc import SERVICES, DiagnosisService, Guard, Health, NetworkService, server_credentials
from differentia.system.addresses import host_and_port
from differentia.system.machine import limit_heaps, usable_cores
from differentia.v1.diagnosis_pb2_grpc import add_DiagnosisServiceServicer_to_server
from differentia.v1.network_pb2_grpc import add_NetworkServiceServicer_to_server
from differentia_store.database import Store

_OPTIONS = [
    ("grpc.max_receive_message_length", MOST_REQUEST_BYTES),
    ("grpc.keepalive_time_ms", 60_000),
    # By default, a caller that pings more than once in five minutes is cut off.
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 0),
    ("grpc.http2.max_ping_strikes", 0),
    # Clients look the name up again when they reconnect, which is how they find new replicas. Calls are not cut off.
    ("grpc.max_connection_age_ms", 300_000),
]
_MIB = 2**20
_CALLS_PER_CORE = 2
_LEAST_CONCURRENCY = 4
_POLL_SECONDS = 0.1
_LINGER_SECONDS = 2.0  # after the last call of a drain, for callers to read their answers and hang up


class Server:
    """Takes its ports when it is built, and answers once started."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._settings = settings
        self._telemetry = _telemetry_for(settings)
        self.registry = self._telemetry.registry
        self._health = Health()
        self._catalog = LiveCatalog(store, settings.cache_memory * _MIB, self._telemetry)
        EXACT_MEMORY.limit = settings.exact_memory * _MIB

        tokens = Tokens(settings.token_hashes) if settings.token_hashes else None
        concurrency = settings.concurrency or _default_concurrency(settings.workers)
        limit_heaps(max(concurrency // _CALLS_PER_CORE, 1))
        self._door = Door(concurrency, settings.queue, settings.streams, tokens, self._telemetry)

        self._guard = Guard(self._door)
        self._server = self._grpc_server()
        self.address = host_and_port(settings.host, self._take_grpc_port())
        self._http = None
        if settings.http_port is not None:
            from differentia.server.http import HttpServer

            self._http = HttpServer(self._catalog, self._door, settings)
        self.page = self._http.page if self._http else None

    def _grpc_server(self) -> grpc.Server:
        # Left to its default, this option would let a second server share the port silently.
        options = [("grpc.so_reuseport", int(self._settings.workers > 1)), *_OPTIONS]
        server = grpc.server(ThreadPoolExecutor(self._door.threads), interceptors=[self._guard], options=options)
        add_DiagnosisServiceServicer_to_server(DiagnosisService(self._catalog, self._telemetry), server)
        add_NetworkServiceServicer_to_server(NetworkService(self._catalog), server)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
        reflection.enable_server_reflection((*SERVICES, health.SERVICE_NAME, reflection.SERVICE_NAME), server)
        return server

    def _take_grpc_port(self) -> int:
        settings = self._settings
        address = host_and_port(settings.host, settings.port)
        try:
            if settings.tls_cert or settings.tls_key:
                return self._server.add_secure_port(address, server_credentials(settings))
            return self._server.add_insecure_port(address)
        except RuntimeError:
            raise cannot_listen(settings.host, settings.port, "`port=`") from None

    def start(self) -> None:
        """Listen, and load the kernels and the networks. Until then health is NOT_SERVING, and gRPC's calls wait."""
        self._server.start()
        try:
            if self._http:
                self._http.start()
            warm_up()
            self._catalog.start()
        except BaseException:
            self._server.stop(0)  # or the waiting calls would keep the process alive
            raise
        self._door.is_open = True
        self._health.set_ready(True)

    def check(self) -> None:
        """Do nothing: unlike `Workers`, a server in this process cannot die unnoticed."""

    def announce_stop(self) -> None:
        """Fail the health checks, and go on answering."""
        self._health.set_ready(False)
        if self._http:
            self._http.announce_stop()

    def stop(self) -> None:
        """Refuse new calls, and let those in flight finish."""
        self.announce_stop()
        grpc_stopped = self._server.stop(self._settings.drain_timeout)
        http_stopped = self._http.stop() if self._http else grpc_stopped
        last_busy = time.monotonic()
        while not (grpc_stopped.wait(_POLL_SECONDS) and http_stopped.wait(_POLL_SECONDS)):
            self._health.end_watches()
            self._door.cancel_idle()
            if self._guard.has_unfinished_calls():
                last_busy = time.monotonic()
            elif time.monotonic() - last_busy > _LINGER_SECONDS:
                # gRPC can lose a call that comes in the instant of the stop, and would wait out its deadline.
                # Hanging up sends that caller to another replica, and ends the wait for any that have fallen silent.
                self._server.stop(0)
        self._catalog.stop()
        self._telemetry.close()


def _telemetry_for(settings: Settings) -> Telemetry:
    if not settings.otlp_endpoint:
        return Telemetry()
    from differentia.server._tracing import Tracer

    return Telemetry(Tracer(settings.otlp_endpoint))


def _default_concurrency(workers: int) -> int:
    return max(_CALLS_PER_CORE * usable_cores() // workers, _LEAST_CONCURRENCY)
