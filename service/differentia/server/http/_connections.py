"""Accepting connections, and bounding how many are open.

asyncio's own server accepts until the process has no file descriptor left, and shows a connection to nobody until its
TLS handshake is over. Here each one counts from the moment that it is accepted.
"""

import asyncio
import logging
import socket
import ssl
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from differentia.server.http._protocol import REQUEST_SECONDS, GuardedProtocol

_LOG = logging.getLogger("differentia.server")
_MOST_IDLE = 1_000  # connections besides those that have a call; with TLS each holds a buffer of 256 KiB
_BACKLOG = 2048  # connections that wait in the kernel, where they cost no file descriptor
_GIVE_WAY_SECONDS = 1.0  # a connection whose caller has kept it waiting for this long may lose its place
_UNREAD_MILLISECONDS = 75_000  # the kernel drops a caller that takes no byte of a reply for this long
_POLL_SECONDS = 0.1
_SWEEP_SECONDS = 0.5


def most_connections(most_calls: int) -> int:
    """Return how many may be open. Half of the file descriptors are kept for gRPC, the database and files."""
    wanted = most_calls + _MOST_IDLE
    if sys.platform == "win32":
        return wanted
    import resource

    descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if descriptors == resource.RLIM_INFINITY:
        return wanted
    return min(wanted, descriptors // 2)


class Connections:
    """The open connections of one port. When there is no room for a newcomer, the idlest gives way."""

    def __init__(
        self, limit: int, new_protocol: Callable[[], GuardedProtocol], tls_context: Callable[[], ssl.SSLContext] | None
    ) -> None:
        self._limit = limit
        self._new_protocol = new_protocol
        self._tls_context = tls_context
        self._open: dict[GuardedProtocol, asyncio.Task[None]] = {}

    def start(self, listening: socket.socket) -> None:
        listening.setblocking(False)
        listening.listen(_BACKLOG)
        self._accepting = asyncio.create_task(self._accept(listening))
        self._sweeping = asyncio.create_task(self._sweep())

    async def stop_accepting(self) -> None:
        """Accept no more, and drop those that are still in their handshake."""
        self._accepting.cancel()
        await asyncio.wait([self._accepting])
        for protocol, serving in self._open.items():
            if protocol.wire is None:
                serving.cancel()

    async def wait_until_closed(self, seconds: float) -> None:
        if self._open:
            await asyncio.wait(self._open.values(), timeout=seconds)

    async def _accept(self, listening: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        while True:
            try:
                accepted, _ = await loop.sock_accept(listening)
            except OSError as error:
                _LOG.error("An HTTP connection cannot be accepted: %s.", error.strerror)
                await asyncio.sleep(_POLL_SECONDS)
                continue
            protocol = self._new_protocol()
            self._open[protocol] = asyncio.create_task(self._serve(accepted, protocol))
            await asyncio.sleep(0)  # a flood of newcomers must not hold up the others
            while len(self._open) > self._limit:
                await self._make_room()

    async def _serve(self, accepted: socket.socket, protocol: GuardedProtocol) -> None:
        """Serve a connection until it closes. Cancelling this drops it."""
        try:
            with suppress(OSError):  # the handshake failed, or the caller left
                await self._connect(accepted, protocol)
                await protocol.is_lost.wait()
        finally:
            del self._open[protocol]
            if protocol.wire and not protocol.is_lost.is_set():
                protocol.wire.abort()

    async def _connect(self, accepted: socket.socket, protocol: GuardedProtocol) -> None:
        with suppress(AttributeError, OSError):  # only Linux has it
            accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNREAD_MILLISECONDS)
        loop = asyncio.get_running_loop()
        if self._tls_context is None:
            await loop.connect_accepted_socket(lambda: protocol, accepted)
        else:
            await loop.connect_accepted_socket(
                lambda: protocol, accepted, ssl=self._tls_context(), ssl_handshake_timeout=REQUEST_SECONDS
            )

    async def _make_room(self) -> None:
        """Drop the idlest connection. If none is idle, have them all close after their next reply, and wait."""
        _LOG.warning("HTTP has its limit of %d connections, so idle ones are closed for new ones.", self._limit)
        idlest = min(self._open, key=GuardedProtocol.waiting_since)
        if time.monotonic() - idlest.waiting_since() > _GIVE_WAY_SECONDS:
            serving = self._open[idlest]
            serving.cancel()
            await asyncio.wait([serving])
            return
        for protocol in self._open:
            protocol.retire(within=0)
        await asyncio.wait(self._open.values(), timeout=_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            now = time.monotonic()
            for protocol in self._open:
                protocol.close_if_overdue(now)
