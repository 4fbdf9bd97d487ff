"""Requests that HTTP's standards allow, and the reading of bodies as work."""

import gzip
import json
import zlib

import pytest

import differentia
from differentia.cases import Reading, given_cases, parse_json, track_request
from differentia.errors import DeadlineExceededError
from differentia.messages.requests import Findings
from tests.servers import ENDLESS, free_port, wait_for
from tests.service.server.wire import connect, exchange, header, post, read_reply

TEXT = '{"present": ["cough"]}'
CASE = TEXT.encode()
TOO_LARGE = b" " * 2**24 + CASE
CHUNKED = header(0).replace(b"Content-Length: 0", b"Transfer-Encoding: chunked")


@pytest.fixture
def port(start_server):
    port = free_port()
    start_server(http_port=port, cors_origin=["https://app.example"], concurrency=1)
    return port


ANSWERED = {
    "gzip": post(gzip.compress(CASE), "Content-Encoding: gzip"),
    "gzip in two members": post(gzip.compress(CASE[:5]) + gzip.compress(CASE[5:]), "Content-Encoding: X-GZIP"),
    "deflate": post(zlib.compress(CASE), "Content-Encoding: deflate"),
    "bare deflate": post(zlib.compress(CASE, wbits=-15), "Content-Encoding: deflate"),
    "two codings": post(gzip.compress(zlib.compress(CASE)), "Content-Encoding: deflate", "Content-Encoding: gzip"),
    "identity": post(CASE, "Content-Encoding: identity"),
    "a charset as the coding": post(CASE, "Content-Encoding: utf-8"),
    "a byte order mark": post(TEXT.encode("utf-8-sig")),
    "UTF-16": post(TEXT.encode("utf-16")),
    "an absolute target": post(CASE, target="HTTP://127.0.0.1:80/v1/%64iagnose?top=10"),
    "an offer of HTTP/2": post(CASE, "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: "),
    "an offer of WebSocket": post(CASE, "Connection: Upgrade", "Upgrade: websocket"),
    "an expectation": post(CASE, "Expect: 100-continue"),
    "empty lines around it": b"\r\n" + post(CASE) + b"\r\n",
    "a full stop after the host": post(CASE).replace(b"localhost", b"localhost.:80"),
    "chunks and a trailer": CHUNKED + b"%x;note\r\n%s\r\n0\r\nX-Sum: 1\r\n\r\n" % (len(CASE), CASE),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ANSWERED)
def test_a_standard_request_is_answered_with_no_complaint(port, caplog, name):
    expected = differentia.diagnose(present=["cough"]).to_dict()
    with connect(port) as line:
        for _ in range(2):
            line.sendall(ANSWERED[name])
            assert read_reply(line).json() == expected
    assert [record for record in caplog.records if record.levelname != "INFO"] == []


@pytest.mark.parametrize(
    ("body", "encoding", "status", "reason"),
    [
        (gzip.compress(TOO_LARGE), "gzip", 400, "LIMIT_EXCEEDED"),
        (zlib.compress(TOO_LARGE), "deflate", 400, "LIMIT_EXCEEDED"),
        (gzip.compress(gzip.compress(TOO_LARGE)), "gzip, gzip", 400, "LIMIT_EXCEEDED"),
        (gzip.compress(CASE)[:-4], "gzip", 400, "INVALID_ARGUMENT"),
        (zlib.compress(CASE)[:-4], "deflate", 400, "INVALID_ARGUMENT"),
        (b"\x0b\x02\x80", "br", 415, "UNSUPPORTED_ENCODING"),
        (gzip.compress(CASE), "gzip, gzip, gzip", 415, "UNSUPPORTED_ENCODING"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_compressed_body_that_cannot_be_used_is_refused(port, body, encoding, status, reason):
    reply = exchange(port, post(body, f"Content-Encoding: {encoding}"))
    assert (reply.status, reply.json()["reason"]) == (status, reason)
    assert reply.headers["accept-encoding"] == ("gzip, deflate" if status == 415 else None)


def test_the_host_of_an_absolute_target_is_the_one_that_is_checked(port):
    assert exchange(port, post(CASE, target="http://other.example/v1/diagnose")).json()["reason"] == "FOREIGN_HOST"


@pytest.mark.parametrize(
    "request_lines",
    [b"GET /healthz HTTP/1.0", b"OPTIONS * HTTP/1.1\r\nHost: localhost", b"GET http://localhost HTTP/1.1\r\nHost: x"],
)
def test_probes_are_answered(port, request_lines):
    assert exchange(port, request_lines + b"\r\n\r\n").status == 200


def test_a_named_origin_may_send_any_header(port):
    names = "authorization,baggage,content-encoding,content-type,traceparent,tracestate"
    asking = ["Access-Control-Request-Method: POST", f"Access-Control-Request-Headers: {names}"]
    reply = exchange(port, post(b"", "Origin: https://app.example", *asking).replace(b"POST /", b"OPTIONS /"))
    assert (reply.status, reply.headers["access-control-allow-headers"]) == (200, names)


def observations(count):
    observation = {
        "resourceType": "Observation",
        "status": "final",
        "subject": {"reference": "Patient/1"},
        "code": {"text": "cough"},
        "valueBoolean": True,
    }
    return [observation] * count


def bundle(resources):
    return {"resourceType": "Bundle", "type": "collection", "entry": [{"resource": item} for item in resources]}


# Each has a fault at its very end, which is met only if all of it is read.
UNREADABLE = bundle([*observations(20_000), {"resourceType": "no such kind"}])
LONG_TO_READ = {
    "/v1/diagnose": UNREADABLE,
    "/v1/suggest": {"case": UNREADABLE},
    "/v1/diagnose-batch": {"cases": [UNREADABLE, *[{}] * 10_000]},
    "/v1/track-course": {"visits": [*[{"time": 1}] * 50_000, {"time": "never"}]},
}


@pytest.mark.parametrize("path", LONG_TO_READ)
def test_the_timeout_covers_reading(port, path):
    body = json.dumps(LONG_TO_READ[path] | {"timeout": 0.001}).encode()
    assert exchange(port, post(body, target=path)).status == 504


@pytest.mark.slow
def test_nothing_long_is_read_without_a_turn(port):
    bodies = [
        ("/v1/diagnose-batch", {"cases": [{}] * 10_001}),
        ("/v1/track-course", {"visits": [{"time": "never"}]}),
        ("/v1/diagnose", {"no such key": " " * 100_000}),
    ]
    with connect(port) as busy:
        busy.sendall(post(json.dumps({"present": ["cough", "fever"], **ENDLESS}).encode()))
        wait_for(lambda: exchange(port, post(b'{"timeout": 0.2}')).status == 429)
        # A short body is parsed before its turn, beside the busy call, so the time must leave room for that.
        for path, body in bodies:
            assert exchange(port, post(json.dumps(body | {"timeout": 2}).encode(), target=path)).status == 429


def stopping_after(count):
    allowed = iter(range(count))

    def checkpoint():
        if next(allowed, None) is None:
            raise DeadlineExceededError("Stopped.")

    return checkpoint


@pytest.mark.parametrize(
    "cases", [[{}] * 100, observations(100), bundle(observations(100))], ids=["plain", "loose", "Bundle"]
)
def test_a_checkpoint_stops_the_reading_of_cases(cases):
    with pytest.raises(DeadlineExceededError):
        list(given_cases(cases, Reading(), stopping_after(50)))


def test_a_checkpoint_stops_the_slow_parsing_of_repeated_keys():
    with pytest.raises(DeadlineExceededError):
        parse_json("[" + "{}," * 100 + '{"id": 1, "id": 2}]', stopping_after(50))


def test_a_checkpoint_stops_the_reading_of_visits():
    with pytest.raises(DeadlineExceededError):
        track_request([{"time": 1}] * 100, [1], "", Findings(), stopping_after(50))
