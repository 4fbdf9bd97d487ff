"""Clients and servers of different releases, all real, answer each other rightly or not at all."""

import json
import shutil
import sqlite3
import time
from contextlib import closing, nullcontext
from pathlib import Path

import grpc
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool

from differentia import Client, Store, errors
from differentia.client import _channel, _older_servers, _remote, _replicas
from differentia.v1 import diagnosis_pb2 as pb
from differentia.v1 import network_pb2
from differentia.v1.diagnosis_pb2_grpc import DiagnosisServiceStub
from differentia.wire import known_fields_header, known_fields_in, unknown_fields
from tests.releases import FIRST, LAST, SECOND, Release, one_address
from tests.servers import serving, wait_for

TESTS = Path(__file__).parents[1]
VISITS = [{"time": 0, "present": ["pain"]}, {"time": 1, "absent": ["pain"]}]
PACKET = {
    "id": "1",
    "subject": {"id": "1"},
    "measurements": [{"assay": {"id": "LOINC:1-8"}, "value": {"quantity": {"unit": {"id": "UCUM:g"}, "value": 1}}}],
    "metaData": {"phenopacketSchemaVersion": "2.0"},
}


def diagnosis(**arguments):
    return lambda client: client.diagnose(network="staged", **arguments)


def batch(*cases, **arguments):
    return lambda client: [result.diagnosis for result in client.diagnose_batch(cases, network="staged", **arguments)]


OF_THE_FIRST_RELEASE = {
    "diagnose": diagnosis(present=["pain"], observations={"chest pain": "absent"}, top=2, method="exact"),
    "batch": batch({"present": ["pain"]}, {"absent": ["pain"]}),
    "query": lambda client: client.query(["pain"], network="staged", targets=["stage"]),
    "explain": lambda client: client.explain(["pain"], network="staged"),
    "suggest": lambda client: client.suggest(network="staged"),
    "search": lambda client: client.search("pain", network="staged", kind="finding"),
    "track": lambda client: client.track_course(VISITS, network="staged"),
    "lists": lambda client: (client.networks(), client.revisions("staged"), client.diseases("staged")),
}
# Each with the field that the first release lacks.
OF_THE_SECOND_RELEASE = [
    ("error_rate", diagnosis(present=["pain"], error_rate=0.3)),
    ("error_rate", diagnosis(error_rate=0.3)),
    ("error_rate", batch({"present": ["pain"]}, {}, error_rate=0.3)),
    ("error_rate", lambda client: client.query(["pain"], network="staged", targets=["stage"], error_rate=0.3)),
    ("error_rate", lambda client: client.track_course(VISITS, network="staged", error_rate=0.3)),
    ("risk", diagnosis(present=["pain"], risk=0.5)),
    ("genes", diagnosis(present=["pain"], genes=["CD46"], skip_unknown=True)),
    ("record", diagnosis(present=["pain"], case=PACKET)),
    ("unknown", diagnosis(observations={"pain": None})),
    ("likelihood", batch({}, {"findings": {"pain": {"likelihood": {"absent": 1, "present": 3}}}})),
    ("sensitivity", lambda client: client.explain(["pain"], network="staged", sensitivity=True)),
    ("max_questions", lambda client: client.suggest(network="staged", max_questions=1)),
    ("min_gain", lambda client: client.suggest(network="staged", min_gain=0.9)),
    ("this call", lambda client: client.read_note("No pain.", network="staged")),
]


def copy_of_first_database(folder):
    """Return its URL. It keeps one network, since the first release compiles kernels for each kind."""
    path = shutil.copy(TESTS / "store/released/1/store.db", folder)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE networks SET active_number = NULL WHERE name != 'staged'")
    return f"sqlite:///{path}"


@pytest.fixture(scope="module")
def addresses(tmp_path_factory):
    """A server of each release, by its commit, and this one's as "now"."""
    folders = {name: tmp_path_factory.mktemp(name) for name in (FIRST, SECOND, "now")}
    with (
        Release.from_git(FIRST, folders[FIRST]).serving(copy_of_first_database(folders[FIRST])) as (_, first),
        Release.from_git(SECOND, folders[SECOND]).serving(copy_of_first_database(folders[SECOND])) as (_, second),
        Store(copy_of_first_database(folders["now"])) as store,
        serving(store) as now,
    ):
        yield {FIRST: first, SECOND: second, "now": now}


def ask(address, question):
    with Client(address) as client:
        return question(client)


def numbers_in(answer):
    """Return the probabilities, and whatever else an answer has in floating point."""
    if isinstance(answer, float):
        return [answer]
    if hasattr(answer, "to_dict"):
        return numbers_in(answer.to_dict())
    if isinstance(answer, dict):
        return numbers_in([answer[key] for key in sorted(answer)])
    if isinstance(answer, list | tuple):
        return [number for part in answer for number in numbers_in(part)]
    return []


@pytest.mark.slow
@pytest.mark.parametrize("release", [FIRST, SECOND])
@pytest.mark.parametrize("name", OF_THE_FIRST_RELEASE)
def test_every_release_answers_what_the_first_knew(addresses, release, name):
    question = OF_THE_FIRST_RELEASE[name]
    expected = numbers_in(ask(addresses["now"], question))
    assert numbers_in(ask(addresses[release], question)) == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize(("field", "question"), OF_THE_SECOND_RELEASE)
def test_only_a_server_that_lacks_a_field_is_refused(addresses, field, question, monkeypatch):
    with pytest.raises(errors.ServerTooOldError, match=field):
        ask(addresses[FIRST], question)
    answers = {release: ask(addresses[release], question) for release in (SECOND, "now")}
    assert numbers_in(answers[SECOND]) == pytest.approx(numbers_in(answers["now"]))

    monkeypatch.setattr(_older_servers, "FIRST_RELEASE", _older_servers.SECOND_RELEASE)  # so that no marker is sent
    assert {release: ask(addresses[release], question) for release in answers} == answers


@pytest.mark.slow
def test_the_marker_lets_no_useless_record_pass_in_silence(addresses):
    with pytest.raises(errors.UnknownFindingError, match="could be used"):
        ask(addresses["now"], diagnosis(case=PACKET))
    # The second release counts the marker as something that was given.
    assert "RECORD_UNUSED" in ask(addresses[SECOND], diagnosis(case=PACKET)).warning_codes


@pytest.mark.slow
def test_the_command_refuses_too(addresses, run, tmp_path):
    flags = ("--network", "staged", "--server", addresses[FIRST])
    assert "severe" in run("diagnose", "pain", *flags)
    assert "too old" in run("diagnose", "pain", "--error-rate", 0.3, *flags, status=1)
    cases = tmp_path / "cases.jsonl"
    cases.write_text('{"present": ["pain"]}\n')
    assert "too old" in run("batch", cases, "--output", tmp_path / "out.csv", "--error-rate", 0.3, *flags, status=1)


@pytest.mark.slow
@pytest.mark.parametrize("newer", [SECOND, "now"])
@pytest.mark.parametrize(
    "question", [diagnosis(present=["pain"], error_rate=0.3), batch({"present": ["pain"]}, error_rate=0.3)]
)
def test_the_replica_that_answers_is_the_one_that_is_checked(addresses, newer, question):
    right = ask(addresses[newer], question)
    outcomes = []
    with Client(one_address(addresses[FIRST], addresses[newer])) as client:

        def both_have_answered_often():
            try:
                outcomes.append(question(client))
            except errors.ServerTooOldError:
                outcomes.append(None)
            return min(outcomes.count(None), outcomes.count(right)) >= 5

        wait_for(both_have_answered_often)
    assert all(outcome in (None, right) for outcome in outcomes)


LAST_RELEASES_PROGRAM = """
import json, sys
from differentia import Client
with Client(sys.argv[1]) as client:
    answers = [
        client.diagnose(["pain"], network="staged", error_rate=0.3),
        *(result.diagnosis for result in client.diagnose_batch([{"present": ["pain"]}, {}], network="staged")),
        client.query(["pain"], network="staged", targets=["stage"]),
        client.explain(["pain"], network="staged", sensitivity=True),
        client.suggest(network="staged"),
        client.search("pain", network="staged"),
        client.read_note("No pain.", network="staged"),
        client.track_course([{"time": 0, "present": ["pain"]}, {"time": 1}], network="staged"),
    ]
    lists = client.networks(), client.revisions("staged"), client.variables("staged"), client.diseases("staged")
    print(json.dumps({"answers": [answer.to_dict() for answer in answers], "lists": repr(lists)}))
"""


@pytest.mark.slow
def test_the_last_releases_client_gets_the_same_from_this_server(addresses, tmp_path):
    release = Release.from_git(LAST, tmp_path)
    before = json.loads(release.python("-c", LAST_RELEASES_PROGRAM, addresses[LAST]))
    after = json.loads(release.python("-c", LAST_RELEASES_PROGRAM, addresses["now"]))
    assert numbers_in(after["answers"]) == pytest.approx(numbers_in(before["answers"]))
    assert after["lists"] == before["lists"]


# It sends messages that have been changed in one place, as a later release's client would.
LATER_PROGRAM = """
import json, sys
from differentia import Client, errors
from differentia.client import _remote

changes = {
    "nothing": lambda message: None,
    "mood": lambda message: setattr(message, "mood", 1),
    "certainty": lambda message: setattr(message.findings.observations[0], "certainty", 0.5),
}
unchanged = _remote.request_message
def changed(*arguments):
    message = unchanged(*arguments)
    changes[name](message)
    return message
_remote.request_message = changed

outcomes = {}
with Client(sys.argv[1]) as client:
    for name in ("nothing", "mood", "certainty"):
        for call in (
            lambda: client.diagnose(observations={"pain": "present"}, network="staged"),
            lambda: list(client.diagnose_batch([{"findings": {"pain": "present"}}], network="staged")),
        ):
            try:
                call()
                outcomes.setdefault(name, []).append("answered")
            except errors.ServerTooOldError as error:
                outcomes.setdefault(name, []).append("refused" if name in str(error) else str(error))
print(json.dumps(outcomes))
"""


@pytest.mark.slow
def test_a_field_still_to_come_needs_only_its_line_in_the_proto(addresses, tmp_path):
    later = Release.from_checkout(tmp_path)
    proto = "proto/differentia/v1/diagnosis.proto"
    later.edit(proto, "message DiagnoseRequest {", "message DiagnoseRequest { int32 mood = 99;")
    later.edit(proto, "message Observation {", "message Observation { double certainty = 99;")
    later.python("-m", "grpc_tools.protoc", "-Iproto", "--python_out=service", proto)
    for address in addresses.values():
        outcomes = json.loads(later.python("-c", LATER_PROGRAM, address))
        assert outcomes == {"nothing": ["answered"] * 2, "mood": ["refused"] * 2, "certainty": ["refused"] * 2}


def test_an_enum_value_is_checked_like_a_field():
    request = pb.DiagnoseRequest(options={"method": pb.METHOD_SAMPLE})
    assert unknown_fields(request, _older_servers.FIRST_RELEASE) == set()
    assert unknown_fields(request, {**_older_servers.FIRST_RELEASE, "Method": 1}) == {"METHOD_SAMPLE"}


def test_a_later_clients_own_stub_is_answered_with_a_warning(address):
    request = pb.DiagnoseRequest(findings={"present": ["cough"]})
    with grpc.insecure_channel(address) as channel:
        stub = DiagnosisServiceStub(channel)
        plain = stub.Diagnose(request)
        request.findings.MergeFromString(b"\x98\x06\x01")  # field 99 is 1
        alone = stub.Diagnose(request)
        (streamed,) = stub.DiagnoseBatch(iter([pb.DiagnoseBatchRequest(request=request)]))
    assert "UNKNOWN_FIELD" not in plain.warning_codes
    for answer in (alone, streamed.diagnosis):
        assert answer.diseases == plain.diseases
        assert answer.warning_codes == [*plain.warning_codes, "UNKNOWN_FIELD"]


def request_types(pool):
    """Return, by name, the numbers in every message and enum that a request can hold."""
    services = [pool.FindServiceByName(f"differentia.v1.{name}Service") for name in ("Diagnosis", "Network")]
    messages = [method.input_type for service in services for method in service.methods]
    numbers = {}
    for message in messages:
        if not message.GetOptions().map_entry:
            numbers[message.name] = sorted(message.fields_by_number)
        for field in message.fields:
            if field.message_type:
                messages.append(field.message_type)
            if field.enum_type:
                numbers[field.enum_type.name] = sorted(field.enum_type.values_by_number)
    return numbers


@pytest.mark.parametrize(
    ("name", "known"), [("48cadae", _older_servers.FIRST_RELEASE), ("2", _older_servers.SECOND_RELEASE)]
)
def test_the_lists_of_what_releases_knew_are_those_of_their_protos(name, known):
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString((TESTS / f"released/{name}.binpb").read_bytes()).file:
        pool.Add(file)
    assert {name: numbers[-1] for name, numbers in request_types(pool).items()} == known


def test_numbers_have_no_gaps_so_that_the_highest_stands_for_all():
    declared = {}
    for service in (*pb.DESCRIPTOR.services_by_name.values(), *network_pb2.DESCRIPTOR.services_by_name.values()):
        for method in service.methods:
            declared |= known_fields_in([known_fields_header(f"{service.full_name}/{method.name}")])
    for name, numbers in request_types(descriptor_pool.Default()).items():
        assert [number for number in numbers if number] == list(range(1, declared[name] + 1)), name


@pytest.mark.slow
@pytest.mark.parametrize(("heartbeat_seconds", "is_cut_off"), [(0.5, False), (600, True)])
def test_the_heartbeat_keeps_the_first_release_from_punishing_pings(
    addresses, monkeypatch, heartbeat_seconds, is_cut_off
):
    # As many pings as minutes would bring.
    monkeypatch.setitem(_channel.READY_REPLICAS, "grpc.keepalive_time_ms", 1000)
    monkeypatch.setitem(_channel.READY_REPLICAS, "grpc.http2.max_pings_without_data", 0)
    monkeypatch.setattr(_replicas, "_HEARTBEAT_SECONDS", heartbeat_seconds)

    def slow_cases():
        yield from [{}] * _remote._CASES_AHEAD
        time.sleep(7)
        yield {}

    with Client(addresses[FIRST]) as client:
        results = client.diagnose_batch(slow_cases(), network="staged")
        with pytest.raises(errors.ServerUnavailableError, match="many pings") if is_cut_off else nullcontext():
            list(results)
