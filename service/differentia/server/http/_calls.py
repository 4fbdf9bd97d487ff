"""One call of the API: through the door, its body read, and the work handed to a thread."""

import asyncio
import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from differentia.errors import CancelledError, InvalidArgumentError, ServerUnavailableError
from differentia.messages.requests import MOST_REQUEST_BYTES, deadline_in
from differentia.server._admission import Call, Seats
from differentia.server._door import Door, RefusedError, new_call, patience
from differentia.server._live_catalog import LiveCatalog
from differentia.server.http._encodings import ACCEPTED_ENCODINGS, UnsupportedEncodingError, body_text
from differentia.server.http._openapi import FHIR_JSON, JSON
from differentia.server.http._operations import BATCH, Job, Operation
from differentia.server.http._problems import STATUSES, problem
from differentia.server.http.cds import PrefetchMissingError
from differentia_store.limits import require_at_most

_POLL_SECONDS = 0.1  # how often to check that the caller is still there
_LEAST_TIMEOUT = 0.001
_SHORT_BODY = 2**16  # characters, which are parsed in about a millisecond, and so without waiting for a turn


class _NotJsonError(InvalidArgumentError):
    reason = "NOT_JSON"


# The refusals for which HTTP has a more exact status than gRPC's code gives.
_STATUS_OF_REASON = {PrefetchMissingError.reason: 412, _NotJsonError.reason: 415, UnsupportedEncodingError.reason: 415}


class _HttpCaller:
    """The other end of a call. Any thread may cancel it, which also stops the reading of its body."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._is_active = True
        self.reading = asyncio.timeout(None)

    def is_active(self) -> bool:
        return self._is_active

    def cancel(self) -> None:
        self._is_active = False
        self._loop.call_soon_threadsafe(self._stop_reading)

    def _stop_reading(self) -> None:
        with suppress(RuntimeError):  # it has ended already
            self.reading.reschedule(0)


class Api:
    def __init__(self, catalog: LiveCatalog, door: Door, cds_threshold: float) -> None:
        self._cds_threshold = cds_threshold
        self._catalog = catalog
        self._door = door
        self._threads = ThreadPoolExecutor(door.threads)

    async def handle(self, operation: Operation, request: Request) -> Response:
        caller = _HttpCaller()
        call = new_call(f"differentia.v1.{operation.rpc}", caller, dict(request.headers))
        call.facts["transport"] = "http"
        headers = {"x-request-id": call.request_id}
        try:
            with self._door.admitted(call, self._seats_for(operation)):
                answer = await self._answer(operation, request, call, caller)
                return Response(answer, 200, headers, JSON)
        except RefusedError as refusal:
            status = _STATUS_OF_REASON.get(refusal.reason) or STATUSES[refusal.code]
            if refusal.reason == UnsupportedEncodingError.reason:
                headers["accept-encoding"] = ACCEPTED_ENCODINGS
            return problem(status, refusal.reason, refusal.message, headers)

    async def _answer(self, operation: Operation, request: Request, call: Call, caller: _HttpCaller) -> bytes:
        try:
            content = await _read_body(request, call, caller) if operation.body else b""
            work = asyncio.wrap_future(self._threads.submit(self._run, operation, call, content, request))
            return await _result_of(work, request, caller)
        except asyncio.CancelledError:  # the time for draining is up
            caller.cancel()
            raise ServerUnavailableError("The server stopped before the answer was ready. Try again.") from None

    def _seats_for(self, operation: Operation) -> Seats:
        if operation is BATCH:
            return self._door.streams
        return self._door.calls if operation.body else self._door.lists

    def _run(self, operation: Operation, call: Call, content: bytes, request: Request) -> bytes:
        """Decode the body, do the work and encode the answer, in a worker thread."""
        body = operation.body
        if body:
            text = body_text(content, ",".join(request.headers.getlist("content-encoding")))
            job = self._new_job(operation, call, body.timeout_in(text))
            with job.turn() if len(text) > _SHORT_BODY else nullcontext():
                arguments = body.read(text, request.query_params.multi_items(), job.checkpoint)
        else:
            job = self._new_job(operation, call, timeout=None)
            arguments = {}
        arguments.update(request.path_params)
        network = arguments.pop("network", None) or ""
        return msgspec.json.encode(operation.run(job._replace(network=network), **arguments))

    def _new_job(self, operation: Operation, call: Call, timeout: float | None) -> Job:
        """Start the clock, and settle how long the call may wait for a turn."""
        if timeout is not None and timeout < _LEAST_TIMEOUT:
            raise InvalidArgumentError(f"`timeout=` must be {_LEAST_TIMEOUT} seconds or more.")
        check_deadline = deadline_in(timeout)

        def checkpoint() -> None:
            call.require_wanted()
            check_deadline()

        seconds_left = timeout or math.inf
        longest_wait = seconds_left if operation is BATCH else patience(seconds_left)
        call.take_turn = partial(self._door.take_turn, call, longest_wait)
        return Job(self._catalog, self._door, call, checkpoint, self._cds_threshold)


async def _read_body(request: Request, call: Call, caller: _HttpCaller) -> bytes:
    media_type, _, _ = request.headers.get("content-type", "").partition(";")
    # Another site's form or script can send any other type without asking first.
    if media_type.strip().lower() not in (JSON, FHIR_JSON):
        raise _NotJsonError(f"The body must be declared as JSON, with the header `Content-Type: {JSON}`.")
    require_at_most(int(request.headers.get("content-length", 0)), MOST_REQUEST_BYTES, "bytes in one request")

    content = bytearray()
    call.idle_since = time.monotonic()
    try:
        async with caller.reading:
            async for chunk in request.stream():
                content += chunk
                require_at_most(len(content), MOST_REQUEST_BYTES, "bytes in one request")
    except TimeoutError:  # the server needs the seat, or is stopping
        raise ServerUnavailableError("The server could not wait any longer for the body. Try again.") from None
    except ClientDisconnect:
        raise CancelledError("The body did not arrive.") from None
    finally:
        call.idle_since = math.inf
    return bytes(content)


async def _result_of(work: asyncio.Future[bytes], request: Request, caller: _HttpCaller) -> bytes:
    """Wait until the work has ended. If the caller leaves, it ends at its next checkpoint."""
    try:
        while True:
            done, _ = await asyncio.wait([work], timeout=_POLL_SECONDS)
            if done:
                return work.result()
            if await request.is_disconnected():
                caller.cancel()
    finally:
        work.cancel()  # if nobody waits for it any more, asyncio would log its failure
