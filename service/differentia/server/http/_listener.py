"""Putting the application on a port, in a thread beside gRPC's."""

import math
import ssl
import threading

import uvicorn

from differentia.errors import ServerUnavailableError
from differentia.server._certificates import Certificates
from differentia.server._door import Door
from differentia.server._live_catalog import LiveCatalog
from differentia.server._ports import bound
from differentia.server._settings import Settings
from differentia.server.http._app import application

_KEEP_ALIVE_SECONDS = 75  # longer than load balancers keep a connection, so that they close it first


def _tls_context(settings: Settings) -> ssl.SSLContext:
    """Return a context that hands each new connection to the latest certificates."""

    def build(_: object = None) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(str(settings.tls_cert), settings.tls_key)
        if settings.client_ca:
            context.load_verify_locations(settings.client_ca)
            context.verify_mode = ssl.CERT_REQUIRED
        return context

    certificates = Certificates(settings, build)

    def use_latest(connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
        connection.context = certificates.current()

    listening = build()
    listening.sni_callback = use_latest
    return listening


class HttpServer:
    """Takes its port when it is built, and answers once started."""

    def __init__(self, catalog: LiveCatalog, door: Door, settings: Settings) -> None:
        self._socket = bound(settings.host, settings.http_port or 0, "`http_port=`", is_shared=settings.workers > 1)
        self.page = settings.page_at(self._socket.getsockname()[1])
        self._is_ready = True
        self._stopped = threading.Event()
        config = uvicorn.Config(
            application(catalog, door, settings, lambda: self._is_ready),
            interface="asgi3",
            http="h11",  # which bounds the size of headers
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=math.ceil(settings.drain_timeout),
        )
        config.load()
        config.ssl = _tls_context(settings) if settings.tls_cert else None
        self._server = uvicorn.Server(config)

    def _run(self) -> None:
        try:
            self._server.run([self._socket])
        finally:
            self._stopped.set()

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()
        while not self._server.started:
            if self._stopped.wait(0.01):
                raise ServerUnavailableError(f"Cannot listen at {self.page}. Choose another port with `http_port=`.")

    def announce_stop(self) -> None:
        self._is_ready = False

    def stop(self) -> threading.Event:
        """Refuse new calls. Return what is set once those in flight have ended."""
        self._server.should_exit = True
        return self._stopped
