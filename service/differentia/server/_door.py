"""What every call passes through, on any transport: authentication, admission, error mapping and telemetry."""

import logging
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from differentia import errors
from differentia.server._admission import Call, Caller, Seats, Turns
from differentia.server._logs import for_the_log
from differentia.server._telemetry import Telemetry
from differentia.server._tokens import Tokens

_LOG = logging.getLogger("differentia.server")
_HEALTH_SEATS = 32
_LIST_SEATS = 32
_SPARE_THREADS = 16  # for refusals, which hold one only for an instant
_LONGEST_WAIT_SECONDS = 5.0
_POLL_SECONDS = 0.05  # how often a call that waits for the start looks again
_REQUEST_ID = re.compile(r"[\w.\-]{1,64}", re.ASCII)
# The names of google.rpc.Code.
_CODES: dict[type[Exception], str] = {
    errors.InvalidArgumentError: "INVALID_ARGUMENT",
    errors.NotFoundError: "NOT_FOUND",
    errors.TooExpensiveError: "FAILED_PRECONDITION",
    errors.NoEstimateError: "FAILED_PRECONDITION",
    errors.UnauthenticatedError: "UNAUTHENTICATED",
    errors.ServerBusyError: "RESOURCE_EXHAUSTED",
    errors.DeadlineExceededError: "DEADLINE_EXCEEDED",
    errors.CancelledError: "CANCELLED",
    errors.StoreError: "UNAVAILABLE",
    errors.ServerUnavailableError: "UNAVAILABLE",
}


class RefusedError(Exception):
    """What the caller may be told of a failure. What only the operator should know goes to the log."""

    def __init__(self, cause: Exception, call: Call) -> None:
        self.code = _code_of(cause)
        self.reason = "INTERNAL" if self.code == "INTERNAL" else getattr(cause, "reason", "")
        if isinstance(cause, errors.DifferentiaError) and not isinstance(cause, errors.StoreError):
            self.message = str(cause)
            return
        _LOG.error("%s", for_the_log(cause), extra={"fields": {"request_id": call.request_id}})
        if self.code == "UNAVAILABLE":
            self.message = f"The server cannot read its database. Its log says why, under {call.request_id}."
        else:
            self.message = f"The server failed unexpectedly. Its log has the place, under {call.request_id}."


def _code_of(error: Exception) -> str:
    for error_type in type(error).__mro__:
        if error_type in _CODES:
            return _CODES[error_type]
    return "INTERNAL"


def new_call(rpc: str, caller: Caller, headers: dict[str, str]) -> Call:
    """Start a call, under the caller's request id if that is fit for the log."""
    request_id = headers.get("x-request-id", "")
    if not _REQUEST_ID.fullmatch(request_id):
        request_id = uuid.uuid4().hex
    return Call(rpc, caller, request_id, headers)


def patience(seconds_left: float) -> float:
    """Return how long a call may wait for a turn.

    One that starts with half its time left can still finish; later, the work would be wasted.
    """
    return min(seconds_left / 2, _LONGEST_WAIT_SECONDS)


class Door:
    """Admits calls.

    Each kind of call has its own seats, and a transport has a thread for every seat, so no kind can starve another.
    """

    def __init__(self, concurrency: int, queue: int, streams: int, tokens: Tokens | None, telemetry: Telemetry) -> None:
        self._tokens = tokens
        self.telemetry = telemetry
        self.turns = Turns(concurrency)
        self.calls = Seats(concurrency + queue)
        self.streams = Seats(streams)
        self.checks = Seats(_HEALTH_SEATS)
        self.lists = Seats(_LIST_SEATS + queue)
        self._seats = (self.calls, self.streams, self.checks, self.lists)
        self.threads = sum(seats.count for seats in self._seats) + _SPARE_THREADS
        self.is_open = False  # until the server is ready

    def cancel_idle(self) -> None:
        for seats in self._seats:
            seats.cancel_idle()

    def authenticate(self, call: Call) -> None:
        if self._tokens:
            call.facts["caller"] = self._tokens.caller(call.headers.get("authorization", ""))

    def take_turn(self, call: Call, patience: float) -> None:
        if not self.turns.take_if_free(call):
            with self.telemetry.waiting.track_inprogress():
                self.turns.wait(call, patience)
        call.require_wanted()

    @contextmanager
    def admitted(self, call: Call, seats: Seats, *, waits_for_start: bool = False) -> Iterator[None]:
        """Hold one of the seats for the length of a call, and record its end. Any failure leaves as a RefusedError.

        While the server starts, a call is refused, unless it `waits_for_start`, which blocks its thread.
        """
        code = "CANCELLED"  # unless the call gets as far as another
        self.telemetry.open_calls.inc()
        try:
            self.authenticate(call)
            if not (self.is_open or waits_for_start):
                raise errors.ServerUnavailableError("The server is starting. Its log says what it is doing.")
            seats.take(call)
            while not self.is_open:
                call.require_wanted()
                time.sleep(_POLL_SECONDS)
            yield
            code = "OK"
        except Exception as error:
            refusal = RefusedError(error, call)
            code = refusal.code
            call.facts["reason"] = refusal.reason
            raise refusal from None
        finally:
            self.turns.give_back(call)
            seats.leave(call)
            del call.take_turn  # it refers to the call, which would otherwise wait for the collector
            self.telemetry.ended(call, code)
