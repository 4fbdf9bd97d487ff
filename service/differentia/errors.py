"""Every error that Differentia raises. The same classes come from a server and from a call in process."""

from typing import TYPE_CHECKING

from differentia_store.errors import DifferentiaError as DifferentiaError
from differentia_store.errors import InvalidArgumentError as InvalidArgumentError
from differentia_store.errors import InvalidNetworkError as InvalidNetworkError
from differentia_store.errors import LimitExceededError as LimitExceededError
from differentia_store.errors import NetworkNotFoundError as NetworkNotFoundError
from differentia_store.errors import NotFoundError as NotFoundError
from differentia_store.errors import RevisionNotFoundError as RevisionNotFoundError
from differentia_store.errors import StoreError as StoreError


class UnknownFindingError(InvalidArgumentError):
    """A name matches no variable of the network, or more than one."""

    reason = "UNKNOWN_FINDING"


class UnknownStateError(InvalidArgumentError):
    """A variable has no such state."""

    reason = "UNKNOWN_STATE"


class ContradictoryEvidenceError(InvalidArgumentError):
    """One finding was given in two states."""

    reason = "CONTRADICTORY_EVIDENCE"


class ImpossibleEvidenceError(InvalidArgumentError):
    """The network gives the findings a probability of exactly 0."""

    reason = "IMPOSSIBLE_EVIDENCE"


class NoCourseError(InvalidArgumentError):
    """The network has no model of how its stages change."""

    reason = "NO_COURSE"


class TooExpensiveError(DifferentiaError):
    """An exact answer was demanded, and costs more than the limit."""

    reason = "EXACT_TOO_EXPENSIVE"


class NoEstimateError(DifferentiaError):
    """No sample agreed with the findings, and they could not be proved impossible either."""

    reason = "NO_ESTIMATE"


class UnauthenticatedError(DifferentiaError):
    """The token is missing, wrong or revoked."""

    reason = "UNAUTHENTICATED"


class ServerBusyError(DifferentiaError):
    """The server has too much work. The same call may succeed later."""

    reason = "SERVER_BUSY"


class ServerUnavailableError(DifferentiaError):
    """The server cannot be reached, or cannot listen."""

    reason = "SERVER_UNAVAILABLE"


class ServerTooOldError(DifferentiaError):
    """The server that took the call is of an older release, which does not know all of the request."""

    reason = "SERVER_TOO_OLD"


class DeadlineExceededError(DifferentiaError):
    """The time allowed for the call ran out."""

    reason = "DEADLINE_EXCEEDED"


class CancelledError(DifferentiaError):
    """The caller went away."""

    reason = "CANCELLED"


if not TYPE_CHECKING:
    __all__ = sorted(name for name in dir() if name.endswith("Error"))
