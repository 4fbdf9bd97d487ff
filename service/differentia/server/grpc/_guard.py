"""Taking every RPC through the door."""

import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import grpc

from differentia.errors import DifferentiaError, InvalidArgumentError
from differentia.server._admission import Call, Seats
from differentia.server._door import Door, RefusedError, new_call, patience
from differentia.server.grpc._errors import status_of
from differentia.server.grpc._open_calls import keep_while_open
from differentia.wire import known_fields_header

_HEALTH = "/grpc.health.v1.Health/"
_LISTS = "/differentia.v1.NetworkService/"
_EMPTY_FRAME_BYTES = "5"  # gRPC puts a flag and a four-byte length before each message
_LIBRARY = re.compile("grpc|tonic", re.IGNORECASE)  # in a user agent

Handler = Any  # grpc.RpcMethodHandler, which is generic only to type checkers


class Guard(grpc.ServerInterceptor):
    def __init__(self, door: Door) -> None:
        self._door = door
        self._unfinished: set[Call] = set()

    def has_unfinished_calls(self) -> bool:
        """Say if any call that came to the door is still being answered, or its answer is still being sent."""
        return bool(self._unfinished)

    def intercept_service(self, continuation: Callable[..., Handler], details: grpc.HandlerCallDetails) -> Handler:
        handler = continuation(details)
        if handler is None or details.method == f"{_HEALTH}Watch":  # a watch holds no thread
            return handler
        if handler.stream_stream:
            stream = partial(self._stream, handler.stream_stream, details)
            return grpc.stream_stream_rpc_method_handler(
                stream, handler.request_deserializer, handler.response_serializer
            )
        guarded = self._check_health if details.method.startswith(_HEALTH) else self._answer
        # On the wire, one request is a stream of one. Taking it so lets a call be refused before it has been read.
        return grpc.stream_unary_rpc_method_handler(
            partial(guarded, handler.unary_unary, details), handler.request_deserializer, handler.response_serializer
        )

    def _check_health(self, check: Any, details: Any, requests: Iterator[Any], context: grpc.ServicerContext) -> Any:
        call = _call_of(details, context)
        try:
            self._door.checks.take(call)
            return check(_only_request(call, requests), context)
        except DifferentiaError as error:
            context.abort_with_status(status_of(RefusedError(error, call), call))
        finally:
            self._door.checks.leave(call)

    def _answer(self, answer: Any, details: Any, requests: Iterator[Any], context: grpc.ServicerContext) -> Any:
        seats = self._door.lists if details.method.startswith(_LISTS) else self._door.calls
        with self._admitted(details, context, seats) as call:
            request = _only_request(call, requests)
            call.take_turn = partial(self._door.take_turn, call, patience(context.time_remaining()))
            response = answer(_whole(request, call), call)
            context.set_trailing_metadata((("x-request-id", call.request_id), known_fields_header(call.rpc)))
            return response

    def _stream(self, answer: Any, details: Any, requests: Iterator[Any], context: grpc.ServicerContext) -> Any:
        """Answer a stream. It has a turn only from each request to its response, and waits as long as that takes."""

        def checked_requests(call: Call) -> Iterator[Any]:
            while (request := _next_request(call, requests)) is not None:
                self._door.authenticate(call)  # its token may have been revoked meanwhile
                yield _whole(request, call)
                self._door.turns.give_back(call)

        with self._admitted(details, context, self._door.streams) as call:
            call.take_turn = partial(self._door.take_turn, call, math.inf)
            for position, response in enumerate(answer(checked_requests(call), call)):
                self._door.turns.give_back(call)
                if position == 0:  # and no sooner, since gRPC retries no call whose headers have come
                    _send_known_fields(call, context)
                call.idle_since = time.monotonic()
                call.is_sending = True
                yield response
                call.is_sending = False

    @contextmanager
    def _admitted(self, details: Any, context: grpc.ServicerContext, seats: Seats) -> Iterator[Call]:
        call = _call_of(details, context)
        keep_while_open(call, self._unfinished, context)
        context.set_trailing_metadata((("x-request-id", call.request_id),))
        try:
            # Nothing tells a server which calls have wait_for_ready, so all must wait.
            with self._door.admitted(call, seats, waits_for_start=True):
                yield call
        except RefusedError as refusal:
            context.abort_with_status(status_of(refusal, call))


def _call_of(details: Any, context: grpc.ServicerContext) -> Call:
    return new_call(details.method.removeprefix("/"), context, dict(details.invocation_metadata))


def _send_known_fields(call: Call, context: grpc.ServicerContext) -> None:
    try:
        context.send_initial_metadata((known_fields_header(call.rpc),))
    except grpc.RpcError:
        call.require_wanted()
        raise


def _next_request(call: Call, requests: Iterator[Any]) -> Any:
    call.idle_since = time.monotonic()
    try:
        return next(requests, None)
    except grpc.RpcError:
        call.require_wanted()
        raise
    finally:
        call.idle_since = math.inf


def _whole(request: Any, call: Call) -> Any:
    """Return the request, unless it is what is left of a body that could not be read.

    gRPC hands over a body that it cannot frame, such as JSON, as an empty message, and says nothing.
    So an empty one counts only if the body's length confirms it, or a gRPC library sent it, which always frames.
    """
    if request.ByteSize():
        return request
    length = call.headers.get("content-length")
    if length == _EMPTY_FRAME_BYTES:
        return request
    if not length and _LIBRARY.search(call.headers.get("user-agent", "")):
        return request
    raise InvalidArgumentError("The body is not a gRPC message, or has no field set. Set one, such as the network.")


def _only_request(call: Call, requests: Iterator[Any]) -> Any:
    request = _next_request(call, requests)
    if request is None:
        raise InvalidArgumentError("The call has no request that can be read.")
    return request
