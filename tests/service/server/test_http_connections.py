"""HTTP's connections: their number, their time limits, their TLS sessions and how they end."""

import json
import logging
import resource
import signal
import ssl
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from differentia import Client
from differentia.server import _logs
from differentia.server.http import _connections, _listener, _protocol
from tests.conftest import COMMAND
from tests.servers import ENDLESS, free_port, metric, wait_for
from tests.service.server.test_security import files as files
from tests.service.server.wire import connect, exchange, header, is_closed, post, read_reply

HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
LARGE = b" " * 12_000_000  # more than the kernel's buffers hold
TLS = {"tls_cert": "server.pem", "tls_key": "server.key"}


@pytest.fixture
def start_http(start_server):
    def start_http(**settings):
        port = free_port()
        start_server(http_port=port, **settings)
        return port

    return start_http


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(_protocol, "REQUEST_SECONDS", 0.5)
    monkeypatch.setattr(_connections, "REQUEST_SECONDS", 0.5)
    monkeypatch.setattr(_connections, "_SWEEP_SECONDS", 0.05)


def client_context():
    context = ssl.create_default_context(cafile="ca.pem")
    context.load_cert_chain("client.pem", "client.key")
    return context


def connect_securely(port, context, session=None):
    return context.wrap_socket(connect(port), server_hostname="127.0.0.1", session=session)


@pytest.mark.slow
@pytest.mark.skipif(resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 1000, reason="too few file descriptors")
@pytest.mark.parametrize(
    ("is_secure", "opening"),
    [(False, b""), (False, b"GET /hea"), (False, header(9)), (False, HEALTH), (True, b"")],
    ids=["at once", "in the header", "in the body", "after a reply", "in the handshake"],
)
def test_more_silent_connections_than_file_descriptors_stop_nobody(files, serve, monkeypatch, is_secure, opening):
    limited = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", *COMMAND]
    monkeypatch.setattr(sys.modules[serve.__module__], "COMMAND", limited)
    flags = ["--tls-cert", "server.pem", "--tls-key", "server.key"] if is_secure else []
    with serve("--http-port", 0, "--log-level", "warning", *flags) as (process, address), ExitStack() as stack:
        port = urlsplit(process.page).port
        silent = [stack.enter_context(connect(port)) for _ in range(400)]
        for line in silent:
            line.sendall(opening)

        with Client(address, server_ca="ca.pem" if is_secure else None) as client:
            assert client.diagnose().diseases
            assert client.networks() is not None
        with connect_securely(port, client_context()) if is_secure else connect(port) as honest:
            honest.sendall(post(b"{}"))
            assert read_reply(honest).status == 200
        process.terminate()
        assert process.wait(60) == 0
    messages = [json.loads(line)["message"] for line in (files / "server.log").read_text().splitlines()]
    assert set(messages) == {"HTTP has its limit of 128 connections, so idle ones are closed for new ones."}
    assert len(messages) < 30


def test_busy_connections_take_turns_with_a_newcomer(start_http, monkeypatch):
    monkeypatch.setattr(_listener, "most_connections", lambda _: 1)
    monkeypatch.setattr(_connections, "_GIVE_WAY_SECONDS", 600)
    port = start_http()
    with connect(port) as first, connect(port), connect(port) as newcomer:
        newcomer.sendall(HEALTH)

        def is_last_reply():
            first.sendall(HEALTH)
            return read_reply(first).headers["connection"] == "close"

        wait_for(is_last_reply)
        assert read_reply(newcomer).status == 200


def test_an_old_connection_ends_with_its_next_reply(start_http, monkeypatch):
    monkeypatch.setattr(_listener, "_CONNECTION_AGE_SECONDS", 0.001)
    with connect(start_http()) as line:
        time.sleep(0.5)
        line.sendall(HEALTH)
        assert read_reply(line).status == 200
        assert is_closed(line)


def test_a_silent_connection_is_closed(impatient, start_http, files):
    for port in (start_http(), start_http(**TLS)):
        with connect(port) as line:
            assert is_closed(line)


@pytest.mark.parametrize("opening", [b"GET /healthz HTTP/1.1\r\nX-Slow: ", header(10_000)], ids=["header", "body"])
def test_a_request_that_trickles_in_runs_out_of_time(impatient, start_http, opening):
    with connect(start_http()) as line, ThreadPoolExecutor(1) as threads:
        line.sendall(opening)
        reply = threads.submit(read_reply, line)
        while not reply.done():
            line.sendall(b" ")
            time.sleep(0.05)
        assert (reply.result().status, reply.result().json()["reason"]) == (408, "REQUEST_TIMEOUT")
        assert is_closed(line)


@pytest.mark.slow
def test_a_steady_upload_a_long_answer_and_a_rest_between_calls_are_not_cut_off(impatient, start_http):
    with connect(start_http()) as line:
        line.sendall(header(30 * 1000 + 2))
        for _ in range(30):
            line.sendall(b" " * 1000)
            time.sleep(0.04)
        line.sendall(b"{}")
        assert read_reply(line).status == 200
        time.sleep(1)
        line.sendall(post(json.dumps({"present": ["cough", "fever"], "timeout": 1, **ENDLESS}).encode()))
        assert read_reply(line).status == 504


def test_the_rest_of_a_refused_body_is_not_waited_for_for_ever(impatient, start_http):
    with connect(start_http()) as line:
        line.sendall(header(10_000, media_type="text/plain"))
        assert read_reply(line).status == 415
        line.sendall(b" ")
        assert is_closed(line)


@pytest.mark.parametrize("is_secure", [False, True])
@pytest.mark.parametrize("connection", ["close", "keep-alive"])
def test_an_early_refusal_reaches_a_caller_that_is_still_sending(start_http, files, connection, is_secure):
    port = start_http(token_hashes=files / "hashes", **(TLS if is_secure else {}))
    anonymous = [f"Connection: {connection}"]
    known = [*anonymous, f"Authorization: Bearer {(files / 'ward.token').read_text().strip()}"]
    refusals = [
        (401, post(LARGE, *anonymous)),
        (415, post(LARGE, *known, media_type="text/plain")),
        (404, post(LARGE, *known, target="/nowhere")),
        (400, post(LARGE * 2, *known)),
        (400, post(LARGE, *known, "not a header")),
    ]
    for status, request in refusals:
        with connect_securely(port, client_context()) if is_secure else connect(port) as line:
            line.sendall(request)
            assert read_reply(line).json()["status"] == status


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_a_session_is_not_resumed_once_its_authority_has_left(start_server, files, transport, version):
    (files / "clients.pem").write_bytes((files / "ca.pem").read_bytes())
    port = free_port()
    address = start_server(http_port=port, client_ca=files / "clients.pem", **TLS)
    context = client_context()
    context.maximum_version = version
    greeting = HEALTH
    if transport == "grpc":
        port = int(address.rpartition(":")[2])
        context.set_alpn_protocols(["h2"])
        greeting = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

    def session_if_answered(session):
        try:
            with connect_securely(port, context, session) as line:
                line.sendall(greeting)
                return line.session if line.recv(1) else None
        except (ssl.SSLError, ConnectionError):
            return None

    session = session_if_answered(None)
    assert session is not None
    session = session_if_answered(session)
    assert session is not None
    (files / "rogue-ca.pem").replace("clients.pem")
    assert session_if_answered(session) is None


@pytest.mark.slow
@pytest.mark.parametrize("drain_timeout", [0, 1])
def test_every_call_that_a_drain_cuts_off_is_told_to_retry(serve, tmp_path, drain_timeout):
    case = {"present": ["cough", "fever"]}
    requests = [
        post(json.dumps(case | ENDLESS).encode()),
        post(json.dumps({"cases": [case], **ENDLESS}).encode(), target="/v1/diagnose-batch"),
        header(9),
    ]
    metrics_port = free_port()
    flags = ("--http-port", 0, "--metrics-port", metrics_port, "--concurrency", 1, "--drain-timeout", drain_timeout)
    with serve(*flags) as (process, _), ExitStack() as stack:
        lines = []
        for request in requests:
            lines.append(stack.enter_context(connect(urlsplit(process.page).port)))
            lines[-1].sendall(request)
            wait_for(lambda: metric(metrics_port, "open_calls") == len(lines))
        process.send_signal(signal.SIGTERM)
        for line in lines:
            reply = read_reply(line)
            assert (reply.status, reply.headers["retry-after"]) == (503, "1")
            assert reply.json()["reason"] == "SERVER_UNAVAILABLE"
        assert process.wait(60) == 0
    assert " failed" not in (tmp_path / "server.log").read_text()


def test_a_call_that_loses_its_seat_is_told_to_retry(start_http):
    port = start_http(concurrency=1, queue=0)
    with connect(port) as idle:
        idle.sendall(header(9, "Expect: 100-continue"))
        assert idle.recv(100).startswith(b"HTTP/1.1 100")
        wait_for(lambda: exchange(port, post(b"{}")).status == 200)
        assert read_reply(idle).status == 503


def test_a_repeated_line_is_counted_and_every_call_is_logged(capfd, monkeypatch):
    server_log = logging.getLogger("differentia.server")
    with _logs.json_logs("info"):
        for _ in range(100):
            server_log.error("Again.")
            logging.getLogger("differentia.calls").info("call")
        server_log.error("Once.")
        monkeypatch.setattr(_logs, "_PERIOD_SECONDS", 0)
        server_log.error("Again.")
    lines = [json.loads(line) for line in capfd.readouterr().err.splitlines()]
    messages = [line["message"] for line in lines]
    assert (messages.count("call"), messages.count("Once.")) == (100, 1)
    left_out = [line.get("repeats_left_out") for line in lines if line["message"] == "Again."]
    assert left_out == [*[None] * 10, 90, None]
