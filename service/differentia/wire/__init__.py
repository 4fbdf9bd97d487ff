"""Requests and answers as protobuf messages, and back."""

from differentia.wire._answers import answer_of, case_result_message, case_result_of, revision_message, revision_of
from differentia.wire._known_fields import KnownFields, known_fields_header, known_fields_in, unknown_fields
from differentia.wire._requests import MARKER, request_of
from differentia.wire._rpcs import RPCS, request_message
