"""HTTP/1.1 on one connection: uvicorn's protocol, with time limits and a close that loses no reply."""

import asyncio
import math
import time
from typing import Any, cast

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from differentia.server.http._problems import closing_problem

REQUEST_SECONDS = 30.0  # for the TLS handshake and a header, and for any pause in a body
_LEAST_BYTES_PER_SECOND = 1024  # of a body; the slowest real links carry several times as much
_LINGER_SECONDS = 5.0  # of silence, after which a refused caller is taken to have sent everything
_LINE_ENDS = b"\r\n"


class GuardedProtocol(H11Protocol):
    """Keeps track of how long the caller has kept the server waiting, which uvicorn does only between requests."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.is_lost = asyncio.Event()
        self.wire: asyncio.Transport | None = None  # the real transport, once any TLS handshake is over
        self._waiting_since = time.monotonic()
        self._last_heard = self._waiting_since
        self._is_lingering = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.wire = transport
        super().connection_made(cast(asyncio.Transport, _ClosedByProtocol(transport, self)))

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_lost.set()
        self._unset_keepalive_if_required()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        now = time.monotonic()
        self._last_heard = now
        if self._is_lingering:
            return
        if self._is_reading_body():
            earned = len(data) / _LEAST_BYTES_PER_SECOND
            self._waiting_since = min(self._waiting_since + earned, now)
        elif self._is_between_requests() and data.strip(_LINE_ENDS):
            self._waiting_since = now
        super().data_received(data)

    def handle_events(self) -> None:
        self._skip_empty_lines()
        super().handle_events()

    def _skip_empty_lines(self) -> None:
        """Drop line ends before a request, as RFC 9112, section 2.2 asks. Some clients send one after a body."""
        if self.conn.their_state is not h11.IDLE:
            return
        unparsed, _ = self.conn.trailing_data
        request = unparsed.lstrip(_LINE_ENDS)
        if len(request) < len(unparsed):
            self.conn = h11.Connection(h11.SERVER)  # h11 has no way to take bytes back
            if request:
                self.conn.receive_data(request)

    def on_response_complete(self) -> None:
        self._waiting_since = time.monotonic()
        super().on_response_complete()

    def _should_upgrade(self) -> bool:
        """Ignore an offer of another protocol, which uvicorn would log."""
        return False

    def send_400_response(self, msg: str) -> None:
        self._refuse(400, "INVALID_ARGUMENT", "This is not a valid HTTP/1.1 request, or its header is too long.")

    def _is_answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete and not self._is_lingering

    def _is_reading_body(self) -> bool:
        return self._is_answering() and self.conn.their_state is h11.SEND_BODY

    def _is_between_requests(self) -> bool:
        return self.cycle is not None and self.conn.their_state is h11.IDLE and not self._is_reading_header()

    def _is_reading_header(self) -> bool:
        return self.conn.their_state is h11.IDLE and bool(self.conn.trailing_data[0])

    def waiting_since(self) -> float:
        """Return since when the server has waited for the caller, or infinity while the caller waits for it."""
        if self._is_answering() and not self._is_reading_body() and not self.flow.write_paused:
            return math.inf
        return self._waiting_since

    def close_if_overdue(self, now: float) -> None:
        """Close the connection if the caller has run out of time."""
        if self.wire is None or self.wire.is_closing() or self.is_lost.is_set():
            return
        if self._is_answering() and not self._is_reading_body():
            return
        waited = now - self._waiting_since
        if self._is_lingering:
            if waited > REQUEST_SECONDS or now - self._last_heard > _LINGER_SECONDS:
                self.wire.close()
        elif self._is_between_requests():
            if waited > self.timeout_keep_alive:
                self.wire.close()
        elif waited > REQUEST_SECONDS:
            if self._is_reading_header() or self._is_reading_body():
                self._refuse(408, "REQUEST_TIMEOUT", "The request did not arrive in time.")
            else:
                self.wire.close()

    def _refuse(self, status: int, reason: str, detail: str) -> None:
        """Answer a request that cannot be read, unless it has an answer already, and close."""
        if self.conn.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            self.transport.write(closing_problem(status, reason, detail))
        if self._is_answering():  # the application must neither wait for the rest, nor reply
            self.cycle.disconnected = True
            self.cycle.message_event.set()
        self._linger()

    def close_gently(self) -> None:
        """Close now, or else once the caller has stopped sending."""
        assert self.wire is not None
        if self.is_lost.is_set() or self.is_closing():
            return
        if self.conn.their_state is h11.SEND_BODY:
            self._linger()
        else:
            self.wire.close()

    def _linger(self) -> None:
        """Stop writing, and discard what still comes.

        To close with bytes unread is to reset the connection, which destroys a reply that the caller has yet to read.
        See RFC 9112, section 9.6.
        """
        assert self.wire is not None
        self._is_lingering = True
        self._waiting_since = time.monotonic()
        self._last_heard = self._waiting_since
        self.flow.resume_reading()
        if self.wire.can_write_eof():
            try:
                self.wire.write_eof()
            except OSError:  # the caller has gone already
                self.wire.abort()

    def is_closing(self) -> bool:
        """Say whether no more may be written."""
        return self._is_lingering or (self.wire is not None and self.wire.is_closing())


class _ClosedByProtocol:
    """The transport that uvicorn sees. It leaves it to the protocol how to close."""

    def __init__(self, transport: asyncio.Transport, protocol: GuardedProtocol) -> None:
        self._transport = transport
        self.close = protocol.close_gently
        self.is_closing = protocol.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
