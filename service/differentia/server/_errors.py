"""The one place where errors become gRPC statuses."""

import functools
import logging
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

import grpc
from google.rpc import status_pb2
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status

from differentia import errors

_LOG = logging.getLogger("differentia.server")
_DOMAIN = "differentia"
# A status travels in headers, which clients refuse above 8 KiB.
_MESSAGE_BYTES = 1400
_CODES: dict[type[Exception], grpc.StatusCode] = {
    errors.InvalidArgumentError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFoundError: grpc.StatusCode.NOT_FOUND,
    errors.TooExpensiveError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.NoEstimateError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.ServerBusyError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.DeadlineExceededError: grpc.StatusCode.DEADLINE_EXCEEDED,
    errors.CancelledError: grpc.StatusCode.CANCELLED,
    errors.StoreError: grpc.StatusCode.UNAVAILABLE,
}

Servicer = TypeVar("Servicer")
Request = TypeVar("Request")
Response = TypeVar("Response")


def public_error(error: Exception) -> errors.DifferentiaError:
    """Return what the caller may be told, and log what only the operator should know."""
    if isinstance(error, errors.StoreError):
        _LOG.error("%s", error)
        return errors.StoreError("The server cannot read its database. Its log says why.")
    if isinstance(error, errors.DifferentiaError):
        return error
    # The exception's own text could quote a patient's findings.
    _LOG.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return errors.DifferentiaError("The server failed unexpectedly. Its log has the place.")


def abort(context: grpc.ServicerContext, cause: Exception) -> Any:
    error = public_error(cause)
    code = next((_CODES[kind] for kind in type(error).__mro__ if kind in _CODES), grpc.StatusCode.INTERNAL)
    message = str(error).encode()[:_MESSAGE_BYTES].decode(errors="ignore")
    status = status_pb2.Status(code=code.value[0], message=message)
    status.details.add().Pack(ErrorInfo(reason=error.reason, domain=_DOMAIN))
    context.abort_with_status(rpc_status.to_status(status))


def maps_errors(
    handler: Callable[[Servicer, Request, grpc.ServicerContext], Response],
) -> Callable[[Servicer, Request, grpc.ServicerContext], Response]:
    @functools.wraps(handler)
    def handle(servicer: Servicer, request: Request, context: grpc.ServicerContext) -> Response:
        try:
            return handler(servicer, request, context)
        except Exception as error:
            abort(context, error)
            raise

    return handle
