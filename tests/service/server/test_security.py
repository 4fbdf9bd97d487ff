import json
import signal
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import grpc
import pytest
import trustme
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from differentia import Client, errors
from differentia.v1 import diagnosis_pb2, diagnosis_pb2_grpc
from tests.networks import two_layer
from tests.servers import free_port


@pytest.fixture
def files(tmp_path, run, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for prefix in ("", "rogue-"):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(f"{prefix}ca.pem")
        for name in ("server", "client"):
            issued = authority.issue_cert("127.0.0.1")
            issued.cert_chain_pems[0].write_to_path(f"{prefix}{name}.pem")
            issued.private_key_pem.write_to_path(f"{prefix}{name}.key")
    said = run("token", "ward", "--token-hashes", "hashes", "--output", "ward.token")
    secret = (tmp_path / "ward.token").read_text().strip()
    assert secret not in said + (tmp_path / "hashes").read_text()
    assert (tmp_path / "ward.token").stat().st_mode & 0o077 == 0
    return tmp_path


@pytest.mark.slow
def test_tokens_guard_every_rpc_but_health(files, serve, run):
    with serve("--token-hashes", "hashes") as (_, address):
        for token in (None, "wrong", (files / "hashes").read_text().split()[0]):
            with Client(address, token=token) as client:
                for call in (client.diagnose, client.query, client.networks, lambda: list(client.diagnose_batch([{}]))):
                    with pytest.raises(errors.UnauthenticatedError):
                        call()
        with grpc.insecure_channel(address) as channel:
            ask = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo
            with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
                list(ask(iter([reflection_pb2.ServerReflectionRequest(list_services="")])))
        assert run("health", "--server", address) == "SERVING\n"
        assert "Pneumonia" in run("diagnose", "cough", "--server", address, "--token-file", "ward.token")


@pytest.mark.slow
def test_a_token_is_rotated_with_no_restart(files, serve, run):
    with serve("--token-hashes", "hashes") as (_, address), Client(address, token_file="ward.token") as client:
        stream = client.diagnose_batch(repeat({}))
        assert next(stream).diagnosis
        run("token", "next", "--token-hashes", "hashes", "--output", "next.token")
        assert client.diagnose().diseases
        (files / "hashes").write_text((files / "hashes").read_text().splitlines()[1] + "\nnot a hash\n")
        with pytest.raises(errors.UnauthenticatedError, match="revoked"):
            client.diagnose()
        with pytest.raises(errors.UnauthenticatedError):
            all(stream)
        (files / "next.token").replace("ward.token")
        assert client.diagnose().diseases
        (files / "hashes").unlink()
        with pytest.raises(errors.UnauthenticatedError):
            client.diagnose()


@pytest.mark.slow
def test_mutual_tls_admits_only_its_authoritys_clients(files, serve, run):
    port = free_port()
    flags = ("--tls-cert", "server.pem", "--tls-key", "server.key", "--client-ca", "ca.pem", "--health-port", port)
    good = {"server_ca": "ca.pem", "client_cert": "client.pem", "client_key": "client.key"}
    with serve(*flags) as (_, address):
        for security in (
            {},
            {"server_ca": "ca.pem"},
            good | {"client_cert": "rogue-client.pem", "client_key": "rogue-client.key"},
            good | {"server_ca": "rogue-ca.pem"},
        ):
            with Client(address, **security) as client, pytest.raises(errors.ServerUnavailableError):
                client.diagnose()
        good_flags = [f"--{name.replace('_', '-')}={value}" for name, value in good.items()]
        assert "Pneumonia" in run("diagnose", "cough", "--server", address, *good_flags)
        assert run("health", "--server", f"127.0.0.1:{port}") == "SERVING\n"
        assert "Error" in run("diagnose", "--server", f"127.0.0.1:{port}", status=1)


def test_a_renewed_certificate_is_used_with_no_restart(files, start_server):
    address = start_server(tls_cert=files / "server.pem", tls_key=files / "server.key")
    for renewed, authority in (("server.key", "ca.pem"), ("server.pem", "rogue-ca.pem")):
        (files / f"rogue-{renewed}").replace(renewed)
        with Client(address, server_ca=authority) as client:
            assert client.diagnose().diseases


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--host 0.0.0.0", "--insecure"),
        ("--host :: --token-hashes hashes", "--insecure"),
        ("--host 0.0.0.0 --tls-cert server.pem --tls-key server.key", "--insecure"),
        ("--tls-cert server.pem", "Give both"),
        ("--tls-key server.key", "Give both"),
        ("--tls-cert server.pem --tls-key client.key", "its unencrypted key"),
        ("--client-ca ca.pem", "needs --tls-cert"),
        ("--token-hashes ward.token", "line 1 is not a SHA-256 hash"),
    ],
)
def test_an_unsafe_or_broken_setup_is_refused(files, run, flags, cause):
    message = run("serve", "--port", 0, *flags.split(), status=1)
    assert cause in message
    assert (files / "ward.token").read_text().strip() not in message


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    received = ""

    def Export(self, request, context):  # noqa: N802
        self.received += str(request)
        return trace_service_pb2.ExportTraceServiceResponse()


@pytest.fixture
def collector():
    server, collector = grpc.server(ThreadPoolExecutor(1)), Collector()
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, server)
    collector.url = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield collector
    server.stop(0)


@pytest.mark.slow
def test_findings_and_tokens_reach_no_log_metric_or_trace(files, store, serve, collector):
    store.add("clinic", two_layer({"d": 0.1}, {"marker": (0.1, {"d": 0.5}), "marker_never": (0, {})}))
    port, secret, trace = free_port(), (files / "ward.token").read_text().strip(), "ab" * 16
    flags = (
        "--token-hashes",
        "hashes",
        "--metrics-port",
        port,
        "--otlp-endpoint",
        collector.url,
        "--log-level",
        "debug",
    )
    with serve(*flags) as (process, address), Client(address, token=secret) as client:
        client.query(["marker"])
        list(client.diagnose_batch([{"id": "marker", "present": ["marker"]}, {"present": ["marker_typo"]}]))
        for bad in (["marker_typo"], ["marker_never"]):
            with pytest.raises(errors.InvalidArgumentError, match="marker"):
                client.diagnose(bad)
        with grpc.insecure_channel(address) as channel:
            headers = [("authorization", f"Bearer {secret}"), ("traceparent", f"00-{trace}-{'cd' * 8}-01")]
            _, call = diagnosis_pb2_grpc.DiagnosisServiceStub(channel).Diagnose.with_call(
                diagnosis_pb2.DiagnoseRequest(findings={"present": ["marker"]}), metadata=headers
            )
            with pytest.raises(grpc.RpcError):
                channel.unary_unary("/differentia.v1.DiagnosisService/Diagnose")(b"\xffmarker", metadata=headers[:1])
        metrics = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
        process.send_signal(signal.SIGTERM)
        everything = process.communicate(timeout=60)[0] + metrics + collector.received
    log = (files / "server.log").read_text()
    assert "marker" not in everything + log
    assert secret not in everything + log
    request_id = dict(call.trailing_metadata())["x-request-id"]
    (line,) = (line for line in map(json.loads, log.splitlines()) if line.get("request_id") == request_id)
    assert [line[key] for key in ("code", "caller", "revision", "trace_id")] == ["OK", "ward", "clinic@1", trace]
    assert request_id in collector.received
    assert 'differentia_calls_total{code="INVALID_ARGUMENT",rpc="differentia.v1.DiagnosisService/Diagnose"}' in metrics
    assert 'differentia_revision{network="clinic"} 1.0' in metrics
