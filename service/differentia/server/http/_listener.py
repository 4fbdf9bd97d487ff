"""Putting the application on a port, in a thread beside gRPC's."""

import math
import socket
import ssl
import threading
from collections.abc import Callable
from functools import partial

import uvicorn

from differentia.errors import ServerUnavailableError
from differentia.server._certificates import Certificates
from differentia.server._door import Door
from differentia.server._live_catalog import LiveCatalog
from differentia.server._ports import bound
from differentia.server._settings import Settings
from differentia.server.http._app import application
from differentia.server.http._connections import Connections, most_connections
from differentia.server.http._protocol import GuardedProtocol

_KEEP_ALIVE_SECONDS = 75  # longer than load balancers keep a connection, so that they close it first
_CONNECTION_AGE_SECONDS = 300  # as in gRPC; after that a caller connects again, and its certificate is checked again
_LAST_REPLY_SECONDS = 1.0  # for the calls that are cut off at the end of a drain to be told so


def _tls_contexts(settings: Settings) -> Callable[[], ssl.SSLContext]:
    """Return what gives the context for a new connection.

    A session can be resumed only in the context that made it, so none outlives a change to the files.
    """

    def build(_: object) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(str(settings.tls_cert), settings.tls_key)
        if settings.client_ca:
            context.load_verify_locations(settings.client_ca)
            context.verify_mode = ssl.CERT_REQUIRED
        return context

    return Certificates(settings, build).current


class _BoundedServer(uvicorn.Server):
    """uvicorn's server, with `Connections` to accept for it."""

    def __init__(self, config: uvicorn.Config, listening: socket.socket, settings: Settings, most_calls: int) -> None:
        super().__init__(config)
        self._listening = listening
        new_protocol = partial(GuardedProtocol, config, self.server_state, {})
        tls_contexts = _tls_contexts(settings) if settings.tls_cert else None
        self._connections = Connections(most_connections(most_calls), new_protocol, tls_contexts)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._connections.start(self._listening)
        await super().startup(sockets=[])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._connections.stop_accepting()
        await super().shutdown([self._listening])  # which cancels the calls that outlast the drain
        await self._connections.wait_until_closed(_LAST_REPLY_SECONDS)


class HttpServer:
    """Takes its port when it is built, and answers once started."""

    def __init__(self, catalog: LiveCatalog, door: Door, settings: Settings) -> None:
        listening = bound(settings.host, settings.http_port or 0, "`http_port=`", is_shared=settings.workers > 1)
        self.page = settings.page_at(listening.getsockname()[1])
        self._is_ready = True
        self._stopped = threading.Event()
        config = uvicorn.Config(
            application(catalog, door, settings, lambda: self._is_ready),
            interface="asgi3",
            loop="asyncio",
            http=GuardedProtocol,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            limit_connection_max_age=_CONNECTION_AGE_SECONDS,
            timeout_graceful_shutdown=math.ceil(settings.drain_timeout),
        )
        self._server = _BoundedServer(config, listening, settings, door.threads)

    def _run(self) -> None:
        try:
            self._server.run()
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
