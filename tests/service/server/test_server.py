import json
import shutil
import signal
import subprocess

import grpc
import pytest
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_status import rpc_status

from differentia import Client, diagnose, errors
from differentia.v1 import diagnosis_pb2, diagnosis_pb2_grpc, network_pb2, network_pb2_grpc
from tests.networks import flu_and_cold, two_layer
from tests.servers import wait_until_serving


@pytest.fixture
def channel(address):
    with grpc.insecure_channel(address) as channel:
        yield channel


def test_an_empty_store_serves_the_demo_and_says_so(client):
    answer = client.diagnose(present=["cough", "fever"], absent=["vomiting"])
    assert (answer.revision, len(answer.diseases)) == ("demo@0", 10)
    assert "not for clinical use" in answer.warnings[0]


@pytest.mark.parametrize("options", [{}, {"method": "sample", "seed": 2**64 - 1, "standard_error": 0.01}])
def test_the_server_answers_as_the_library_does(store, client, options):
    store.add("flu", flu_and_cold())
    assert client.diagnose(["fever"], **options) == diagnose("flu", ["fever"], **options)


@pytest.mark.parametrize(
    ("request_", "code", "reason"),
    [
        ({"findings": {"present": ["fevr"]}}, "INVALID_ARGUMENT", "UNKNOWN_FINDING"),
        ({"findings": {"present": ["é" * 100_000]}}, "INVALID_ARGUMENT", "UNKNOWN_FINDING"),
        ({"findings": {"observations": [{"variable": "fever", "state": "x"}]}}, "INVALID_ARGUMENT", "UNKNOWN_STATE"),
        ({"findings": {"observations": [{"variable": "fever"}]}}, "INVALID_ARGUMENT", "INVALID_ARGUMENT"),
        ({"findings": {"present": ["fever"], "absent": ["fever"]}}, "INVALID_ARGUMENT", "CONTRADICTORY_EVIDENCE"),
        ({"findings": {"present": ["flu"]}}, "INVALID_ARGUMENT", "IMPOSSIBLE_EVIDENCE"),
        ({"options": {"method": 9}}, "INVALID_ARGUMENT", "INVALID_ARGUMENT"),
        ({"network": "nope"}, "NOT_FOUND", "NETWORK_NOT_FOUND"),
        ({"network": "flu@2"}, "NOT_FOUND", "REVISION_NOT_FOUND"),
    ],
)
def test_errors_carry_a_status_and_a_reason(store, channel, request_, code, reason):
    store.add("flu", flu_and_cold(flu=0))
    with pytest.raises(grpc.RpcError) as failure:
        diagnosis_pb2_grpc.DiagnosisServiceStub(channel).Diagnose(diagnosis_pb2.DiagnoseRequest(**request_))
    info = ErrorInfo()
    rpc_status.from_call(failure.value).details[0].Unpack(info)
    assert (failure.value.code().name, info.reason, info.domain) == (code, reason, "differentia")


def test_the_client_raises_the_errors_of_the_library(client):
    with pytest.raises(errors.UnknownFindingError, match="'fever'"):
        client.diagnose(["fevr"])


def test_the_client_lists_every_page(store, start_server):
    network = two_layer({f"d{index}": 0.1 for index in range(2100)}, {})
    store.add("wide", flu_and_cold())
    store.add("wide", network)
    with Client(start_server()) as client:  # only now, or a poll between the two loads could serve the first
        assert client.variables() == list(network.variables)
        assert client.revisions("wide") == store.revisions("wide")
        assert client.networks() == store.networks()


def test_pages_stay_on_their_revision(store, client, channel):
    stub = network_pb2_grpc.NetworkServiceStub(channel)
    store.add("flu", flu_and_cold())
    first = stub.ListDiseases(network_pb2.ListDiseasesRequest(network="flu", page_size=1))
    wait_until_serving(client, store.add("flu", two_layer({"mumps": 0.1}, {})))
    second = stub.ListDiseases(network_pb2.ListDiseasesRequest(network="flu", page_token=first.next_page_token))
    assert [each.id for each in (*first.diseases, *second.diseases)] == ["flu", "cold"]
    assert second.next_page_token == ""
    for token in ("nonsense", first.next_page_token):
        with pytest.raises(grpc.RpcError, match="page_token"):
            stub.ListNetworks(network_pb2.ListNetworksRequest(page_token=token))


@pytest.mark.parametrize("service", ["", "differentia.v1.DiagnosisService"])
def test_health(channel, service):
    reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
    assert reply.status == health_pb2.HealthCheckResponse.SERVING


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not installed")
def test_grpcurl_works_through_reflection_alone(address):
    def grpcurl(*arguments):
        return subprocess.run(["grpcurl", "-plaintext", *arguments], capture_output=True, text=True, check=True).stdout

    assert "differentia.v1.NetworkService" in grpcurl(address, "list")
    reply = grpcurl("-d", '{"findings": {"present": ["cough"]}}', address, "differentia.v1.DiagnosisService/Diagnose")
    assert json.loads(reply)["report"]["quality"] == "QUALITY_EXACT"


@pytest.mark.slow
def test_the_command_serves_on_loopback_and_stops_cleanly(serve, run):
    with serve() as (process, address), Client(address) as client:
        assert address.startswith("127.0.0.1:")
        assert json.loads(run("diagnose", "cough", "--server", address, "--json")) == client.diagnose("cough").to_dict()
        assert "in use" in run("serve", "--port", address.split(":")[1], status=1)
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0
        with pytest.raises(errors.ServerUnavailableError, match=address):
            client.diagnose("cough")
