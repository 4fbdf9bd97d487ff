"""Refusing the answer of a server that did not know all of the request.

Replicas of several releases can share an address, so only the answer itself can tell what its server knew. Servers say
so in a header, but the first two releases did not. What they knew is listed here, and a marker tells them apart: a
request that is too new for the first carries an observation that the first refuses, and all later ones pass over.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from differentia.errors import ServerTooOldError
from differentia.v1 import diagnosis_pb2 as pb
from differentia.wire import MARKER, KnownFields, known_fields_in, unknown_fields

# These describe servers that are already out, so they never change.
FIRST_RELEASE: KnownFields = {
    "DiagnoseBatchRequest": 2,
    "DiagnoseRequest": 6,
    "ExplainRequest": 6,
    "Findings": 4,
    "InferenceOptions": 4,
    "Kind": 2,
    "ListDiseasesRequest": 3,
    "ListNetworksRequest": 2,
    "ListRevisionsRequest": 3,
    "ListVariablesRequest": 3,
    "Method": 2,
    "Observation": 3,
    "QueryRequest": 7,
    "SearchRequest": 4,
    "SuggestRequest": 8,
    "TrackCourseRequest": 4,
    "Visit": 3,
}
SECOND_RELEASE: KnownFields = {
    **FIRST_RELEASE,
    "DiagnoseRequest": 7,
    "ExplainRequest": 7,
    "Findings": 7,
    "Likelihood": 1,
    "Observation": 7,
    "Range": 2,
    "ReadNoteRequest": 2,
    "Record": 3,
    "RecordEntry": 6,
    "States": 1,
    "SuggestRequest": 11,
}

_SAFE_TO_SKIP = {
    # A server that skips this answers a case and the findings beside it as it always did, and refuses a contradiction.
    "corrections",
    # These matter only on a network with a `valid_for`, which no server that lacks them can load.
    "until",
    "age_today",
    # These only come back in the answer.
    "resource",
    "code_counts",
}


class GuardedRequest(NamedTuple):
    """A request that is ready to send, with the means to check its answer."""

    message: Any
    too_new_for_first: set[str]  # the fields that it uses, and the first release lacks
    is_second_or_later: bool  # whether that is sure of any server that answers it

    def require_understood(self, headers: Iterable[tuple[str, Any]]) -> None:
        """Raise ServerTooOldError if the server that answered, with these headers, skipped a field."""
        if not self.too_new_for_first:
            return
        known = known_fields_in(headers)
        if known is None:
            known = SECOND_RELEASE if self.is_second_or_later else FIRST_RELEASE
        if skipped := unknown_fields(self.message, known) - _SAFE_TO_SKIP:
            raise _too_old_for(skipped)

    def require_marker_passed(self, error_message: str) -> None:
        """Raise ServerTooOldError if a server's error is the first release's refusal of the marker."""
        if self.too_new_for_first and MARKER.variable in error_message:
            raise _too_old_for(self.too_new_for_first)


def guarded(message: Any) -> GuardedRequest:
    """Prepare a request, by adding the marker to it if that is needed."""
    too_new = unknown_fields(message, FIRST_RELEASE) - _SAFE_TO_SKIP
    if not too_new:
        return GuardedRequest(message, too_new, is_second_or_later=False)
    if isinstance(message, pb.ReadNoteRequest | pb.DecideRequest):  # the first release refuses the RPC itself
        return GuardedRequest(message, too_new, is_second_or_later=True)
    findings = _first_findings(message)
    if findings is None:
        return GuardedRequest(message, too_new, is_second_or_later=False)
    findings.observations.insert(0, MARKER)
    return GuardedRequest(message, too_new, is_second_or_later=True)


def _first_findings(message: Any) -> pb.Findings | None:
    if isinstance(message, pb.DiagnoseBatchRequest):
        return message.request.findings
    if isinstance(message, pb.TrackCourseRequest):
        return message.visits[0].findings if message.visits else None
    return getattr(message, "findings", None)


def _too_old_for(fields: set[str]) -> ServerTooOldError:
    names = ", ".join(sorted(fields))
    return ServerTooOldError(
        f"The server is too old for this request: it does not know {names}. Upgrade it, or leave that out."
    )
