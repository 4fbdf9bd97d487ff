"""JSON over HTTP: the same answers, errors, guards and limits as over gRPC."""

import json
import signal
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

import differentia
from differentia import Client
from tests.networks import two_layer
from tests.servers import ENDLESS, free_port, metric, wait_for
from tests.service.course.test_tracking import MATRIX, staged
from tests.service.server.test_security import files as files

SLOW = {"present": ["cough", "fever", "nausea", "shaking"], **ENDLESS}


@pytest.fixture
def connect(start_server):
    with ExitStack() as stack:

        def connect(scheme="http", verify=True, **settings):
            start_server(http_port=(port := free_port()), **settings)
            url = f"{scheme}://127.0.0.1:{port}"
            return stack.enter_context(httpx.Client(base_url=url, trust_env=False, verify=verify, timeout=60))

        yield connect


def post(page, body, **options):
    return httpx.post(f"{page}v1/diagnose", json=body, trust_env=False, **{"timeout": 120} | options)


def half_sent(page):
    line = socket.create_connection((httpx.URL(page).host, httpx.URL(page).port))
    line.sendall(
        b"POST /v1/diagnose HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{"
    )
    return line


def test_answers_are_those_of_python(connect, store):
    store.add("staged", staged(matrix=MATRIX))
    http, values = connect(), {"fever": {"likelihood": {"present": 4, "absent": 1}}, "nausea": None}
    for name, own in {
        "diagnose": {"top": 3},
        "query": {"targets": ["flu"]},
        "explain": {},
        "suggest": {"risk": 0.1},
        "decide": {"losses": {"wait:pneumonia": 100, "treat": 5}, "harms": {"chest pain": 0.1}},
    }.items():
        shared = {"network": "demo", "present": ["cough"], "error_rate": 0.01, **own}
        reply = http.post(f"/v1/{name}", json={"id": "a", "findings": values, **shared})
        assert reply.json() == getattr(differentia, name)(observations=values, **shared).to_dict()
        assert reply.headers["cache-control"] == "no-store"
    assert http.post("/v1/search", json={"text": "coug"}).json() == differentia.search(None, "coug").to_dict()
    diseases = differentia.search(None, "co", kind="disease").to_dict()
    assert http.post("/v1/search", json={"text": "co", "kind": "disease"}).json() == diseases
    visits = [{"time": 1, "present": ["cough"]}]
    assert (
        http.post("/v1/track-course", json={"visits": visits}).json()
        == differentia.track_course(None, visits).to_dict()
    )
    good, bad = http.post("/v1/diagnose-batch", json={"cases": [{"id": "a"}, {"present": ["x"]}]}).json()["results"]
    assert (good, bad["error"]["reason"]) == ({"id": "a", **differentia.diagnose().to_dict()}, "UNKNOWN_FINDING")
    assert [each["network"] for each in http.get("/v1/networks").json()["networks"]] == ["staged"]
    assert [
        len(http.get(f"/v1/networks/staged/{kind}").json()[kind]) for kind in ("revisions", "variables", "diseases")
    ] == [1, 3, 3]


@pytest.mark.parametrize(
    ("body", "status", "reason", "cause"),
    [
        ('{"presnet": ["cough"]}', 400, "INVALID_ARGUMENT", "nearest is 'present'"),
        ('{"present": ["cuogh"]}', 400, "UNKNOWN_FINDING", "'cough'"),
        ('{"present": "cough"}', 400, "INVALID_ARGUMENT", "$.present"),
        ('{"findings": {"fever": true, "fever": false}}', 400, "CONTRADICTORY_EVIDENCE", "fever"),
        ('{"top": 1, "top": 2}', 400, "INVALID_ARGUMENT", "'top' occurs twice"),
        ('{"priors": {"flu": 0.1, "flu": 0.2}}', 400, "INVALID_ARGUMENT", "'flu' occurs twice"),
        ('{"case": {"present": ["cough"]}, "case": {}}', 400, "INVALID_ARGUMENT", "'case' occurs twice"),
        ('{"present": [', 400, "INVALID_ARGUMENT", "JSON object"),
        ("", 400, "INVALID_ARGUMENT", "JSON object"),
        ('{"network": "other"}', 404, "NETWORK_NOT_FOUND", "'other'"),
        (json.dumps(SLOW | {"timeout": 0.1}), 504, "DEADLINE_EXCEEDED", "ran out"),
        pytest.param(" " * (2**24 + 1), 400, "LIMIT_EXCEEDED", "bytes", id="too large"),
    ],
)
def test_errors_are_problems(connect, body, status, reason, cause):
    reply = connect().post("/v1/diagnose", content=body, headers={"content-type": "application/json"})
    assert (reply.status_code, reply.json()["status"], reply.json()["reason"]) == (status, status, reason)
    assert reply.headers["content-type"] == "application/problem+json"
    assert cause in reply.json()["detail"]


def test_other_sites_cannot_use_a_server_on_loopback(connect):
    http = connect(cors_origin=["https://app.example"], http_host=["proxy.example"])
    assert http.get("/", headers={"host": "evil.example"}).json()["reason"] == "FOREIGN_HOST"
    assert "script-src 'self'" in http.get("/", headers={"host": "proxy.example:80"}).headers["content-security-policy"]
    assert http.post("/v1/diagnose", content="{}", headers={"content-type": "text/plain"}).status_code == 415
    for origin, allowed in (("https://app.example", "https://app.example"), ("https://evil.example", None)):
        asked = http.options("/v1/diagnose", headers={"origin": origin, "access-control-request-method": "POST"})
        assert asked.headers.get("access-control-allow-origin") == allowed
    assert http.get("/v1/diagnose").json()["status"] == 405


def test_tokens_guard_every_call_but_health(connect, files):
    http = connect(token_hashes=files / "hashes")
    for headers in ({}, {"authorization": "Bearer wrong"}):
        for reply in (http.post("/v1/diagnose", json={}, headers=headers), http.get("/v1/networks", headers=headers)):
            assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")
    right = {"authorization": f"Bearer {(files / 'ward.token').read_text().strip()}"}
    assert (http.get("/v1/networks", headers=right).status_code, http.get("/healthz").status_code) == (200, 200)


def test_mutual_tls_and_renewal(connect, files):
    def context(authority, client):
        made = ssl.create_default_context(cafile=authority)
        if client:
            made.load_cert_chain(f"{client}.pem", f"{client}.key")
        return made

    own = {"tls_cert": files / "server.pem", "tls_key": files / "server.key", "client_ca": files / "ca.pem"}
    url = connect("https", **own).base_url.join("/healthz")
    assert httpx.get(url, verify=context("ca.pem", "client"), trust_env=False).is_success
    for name in ("server.key", "server.pem"):
        (files / f"rogue-{name}").replace(name)
    assert httpx.get(url, verify=context("rogue-ca.pem", "client"), trust_env=False).is_success
    for client in (None, "rogue-client"):
        with pytest.raises(httpx.TransportError):
            httpx.get(url, verify=context("rogue-ca.pem", client), trust_env=False)


@pytest.mark.slow
def test_a_full_server_refuses_on_both_transports_and_stops_when_callers_hang_up(serve):
    port = free_port()
    flags = ("--http-port", 0, "--concurrency", 1, "--queue", 0, "--metrics-port", port)
    with serve(*flags) as (process, address), Client(address) as client, ThreadPoolExecutor(1) as threads:
        impatient = threads.submit(post, process.page, SLOW, timeout=2)
        wait_for(lambda: metric(port, "open_calls") == 1)
        refused = post(process.page, {})
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        assert httpx.get(f"{process.page}healthz", trust_env=False).is_success
        assert client.diagnose().diseases
        assert isinstance(impatient.exception(), httpx.ReadTimeout)
        assert metric(port, "calls_total", code="CANCELLED") == 1
        assert metric(port, "calls_total", code="RESOURCE_EXHAUSTED") >= 2
        with half_sent(process.page):
            wait_for(lambda: metric(port, "open_calls") == 1)
            wait_for(lambda: post(process.page, {}).is_success)


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_finishes_the_calls_in_flight_and_logs_no_finding(serve, store, tmp_path, workers):
    store.add("clinic", two_layer({"d": 0.1}, {"marker": (0.1, {"d": 0.5})}))
    port = free_port()
    flags = (
        "--http-port",
        0,
        "--workers",
        workers,
        "--metrics-port",
        port,
        "--drain-delay",
        3,  # the 503 can be seen only for this long, and a poll on a busy machine is slow
        "--drain-timeout",
        600,
    )
    with serve(*flags, "--log-level", "debug") as (process, _), ThreadPoolExecutor(1) as threads:
        assert [post(process.page, {"present": [name]}).status_code for name in ("marker", "marker_typo")] == [200, 400]
        slow = threads.submit(post, process.page, SLOW | {"network": "demo", "max_samples": 8_000_000})
        with half_sent(process.page):
            wait_for(lambda: metric(port, "open_calls") == 2)
            process.send_signal(signal.SIGTERM)
            wait_for(lambda: httpx.get(f"{process.page}healthz", trust_env=False).status_code == 503)
            assert process.wait(120) == 0
        assert slow.result().json()["diseases"]
    log = (tmp_path / "server.log").read_text()
    assert '"transport":"http"' in log
    assert "marker" not in log


@pytest.mark.slow
def test_schemathesis_finds_no_crash_and_no_answer_outside_the_schema(serve, tmp_path):
    checks = "not_a_server_error,response_schema_conformance,content_type_conformance,status_code_conformance"
    with serve("--http-port", 0) as (process, _):
        options = ["--checks", checks, "--seed", "1", "--max-examples", "25", "--phases", "coverage,fuzzing"]
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{process.page}openapi.json", *options]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-2000:]
    assert "Tested: 17" in done.stdout
