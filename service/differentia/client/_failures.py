"""A failed call as one of `differentia.errors`."""

from typing import Any

import grpc
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status

from differentia import errors

_BY_REASON: dict[str, type[errors.DifferentiaError]] = {
    kind.reason: kind for name, kind in vars(errors).items() if name.endswith("Error")
}
# For failures that gRPC reports itself, without reaching the service.
_BY_CODE = {
    grpc.StatusCode.CANCELLED: errors.CancelledError,
    grpc.StatusCode.DEADLINE_EXCEEDED: errors.DeadlineExceededError,
    grpc.StatusCode.INVALID_ARGUMENT: errors.InvalidArgumentError,
    grpc.StatusCode.NOT_FOUND: errors.NotFoundError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: errors.ServerBusyError,
    grpc.StatusCode.UNAUTHENTICATED: errors.UnauthenticatedError,
}


def error_of(failure: Any, address: str, uses_tls: bool) -> errors.DifferentiaError:
    """Return the error that the server raised, or else the nearest to gRPC's status."""
    message = failure.details() or ""
    reason = _reason_of(failure)
    if reason in _BY_REASON:
        return _BY_REASON[reason](message)
    if failure.code() == grpc.StatusCode.UNAVAILABLE:
        hint = "and does each side trust the other's certificate" if uses_tls else "without TLS"
        return errors.ServerUnavailableError(
            f"No server answers at {address}. Is `differentia serve` running there, {hint}? ({message})"
        )
    if failure.code() == grpc.StatusCode.UNIMPLEMENTED:
        return errors.ServerTooOldError(
            f"The server at {address} is too old for this call, or is not Differentia's. Upgrade it. ({message})"
        )
    return _BY_CODE.get(failure.code(), errors.DifferentiaError)(message)


def _reason_of(failure: Any) -> str | None:
    status = rpc_status.from_call(failure)
    if status is None:
        return None
    info = ErrorInfo()
    for detail in status.details:
        if detail.Unpack(info):
            return str(info.reason)
    return None
