"""Errors as RFC 9457 problems."""

from collections.abc import Mapping
from http.client import responses

import msgspec
from starlette.responses import Response

PROBLEM_TYPE = "application/problem+json"
# Google's mapping from gRPC's codes.
STATUSES = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "UNAUTHENTICATED": 401,
    "NOT_FOUND": 404,
    "RESOURCE_EXHAUSTED": 429,
    "CANCELLED": 499,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}
_HEADERS = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "1"}, 503: {"retry-after": "1"}}


class ProblemDetails(msgspec.Struct):
    """`reason` is as in gRPC's errors and Python's, and `detail` names the cause and the way out."""

    type: str
    title: str
    status: int
    detail: str
    reason: str


def problem(status: int, reason: str, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    """Return the response for an error."""
    title = responses.get(status, "Client Closed Request")  # 499 is in no standard
    body = ProblemDetails("about:blank", title, status, detail, reason)
    all_headers = {**_HEADERS.get(status, {}), **(headers or {})}
    return Response(msgspec.json.encode(body), status, all_headers, PROBLEM_TYPE)


def closing_problem(status: int, reason: str, detail: str) -> bytes:
    """Return the bytes of a connection's last response, to a request that is too broken for the application."""
    response = problem(status, reason, detail, {"connection": "close"})
    lines = [f"HTTP/1.1 {status} {responses[status]}".encode()]
    lines += [name + b": " + value for name, value in response.raw_headers]
    return b"\r\n".join([*lines, b"", response.body])
