"""Putting the services on a port."""

import logging
from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from differentia._catalog import Catalog
from differentia.diagnosis._warm_up import warm_up
from differentia.errors import DifferentiaError, ServerUnavailableError
from differentia.server._diagnosis_service import DiagnosisService
from differentia.server._network_service import NetworkService
from differentia.v1.diagnosis_pb2_grpc import add_DiagnosisServiceServicer_to_server
from differentia.v1.network_pb2_grpc import add_NetworkServiceServicer_to_server
from differentia_store.database import Store

_LOG = logging.getLogger("differentia.server")
_SERVICES = ("differentia.v1.DiagnosisService", "differentia.v1.NetworkService")
_THREADS = 32
_REQUEST_BYTES = 16 * 2**20
_REFRESH_SECONDS = 0.1
_DRAIN_SECONDS = 20.0


class Server:
    """Takes its port when it is built, and answers once started."""

    def __init__(self, store: Store, host: str, port: int) -> None:
        self.catalog = Catalog(store, _REFRESH_SECONDS)
        # Without the first option, a second server would silently share the port.
        options = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", _REQUEST_BYTES)]
        self._server = grpc.server(ThreadPoolExecutor(_THREADS), options=options)
        self._health = health.HealthServicer()
        add_DiagnosisServiceServicer_to_server(DiagnosisService(self.catalog), self._server)
        add_NetworkServiceServicer_to_server(NetworkService(self.catalog), self._server)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection((*_SERVICES, health.SERVICE_NAME, reflection.SERVICE_NAME), self._server)
        host = f"[{host}]" if ":" in host and not host.startswith("[") else host
        try:
            self.address = f"{host}:{self._server.add_insecure_port(f'{host}:{port}')}"
        except RuntimeError:
            raise ServerUnavailableError(
                f"Cannot listen on {host}:{port}. If the port is in use, choose another with --port."
            ) from None

    def start(self) -> None:
        warm_up()
        for revision in self.catalog.networks():
            try:
                self.catalog.prepared(revision.reference)
            except DifferentiaError as error:
                _LOG.error("%s cannot be served: %s", revision.reference, error)
        for service in _SERVICES:
            self._health.set(service, health_pb2.HealthCheckResponse.SERVING)
        self._server.start()

    def stop(self) -> None:
        """Refuse new calls, and let those in flight finish."""
        self._health.enter_graceful_shutdown()
        self._server.stop(_DRAIN_SECONDS).wait()
