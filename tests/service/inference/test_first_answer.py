"""Small questions before anything is compiled, and a server that is still starting."""

import csv
import json
import os
import pty
import subprocess
import sys
import threading
from functools import partial

import httpx
import msgspec
import pytest
from hypothesis import given, settings

from differentia import Client, diagnose, errors, explain, query
from differentia.inference._jit import always_compiled, always_interpreted
from differentia.server import _server
from differentia.server._settings import Settings
from differentia_store.network import Disease, Network, Table, Variable
from tests import oracle
from tests.conftest import COMMAND
from tests.networks import by_id, observations
from tests.service.inference.test_against_enumeration import cases


@pytest.fixture
def cold(tmp_path):
    return os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}


@pytest.mark.slow
@pytest.mark.parametrize("command", ["diagnose", "explain", "suggest"])
def test_the_demo_is_answered_with_nothing_compiled(command, cold, tmp_path, run):
    printed = subprocess.run([*COMMAND, command, "cough", "fever", "--json"], env=cold, capture_output=True, check=True)
    found, warm = (
        json.loads(text, parse_float=lambda number: round(float(number), 9))
        for text in (printed.stdout, run(command, "cough", "fever", "--json"))
    )
    assert found == warm
    assert not list((tmp_path / "kernels").rglob("*.nbc"))


@pytest.mark.slow
def test_compiling_says_so_on_a_terminal(cold, store):
    ours, theirs = pty.openpty()
    command = [*COMMAND, "diagnose", "cough", "fever", "--method", "sample"]
    with subprocess.Popen(command, env=cold, stderr=theirs) as process, os.fdopen(ours) as terminal:
        os.close(theirs)
        lines = terminal.readline(), terminal.readline()
        process.kill()
    assert "Compiling the engines" in lines[0]
    assert " functions in " in lines[1]


@pytest.mark.parametrize("way", [always_interpreted, always_compiled])
@settings(max_examples=60)
@given(cases)
def test_kernels_agree_with_enumeration_either_way(way, case):
    network, evidence = case
    if truth := oracle.posterior(network, evidence):
        with way():
            answer = diagnose(network, observations=observations(network, evidence), top=0)
        expected = {disease.id: truth[1][disease.variable][disease.state] for disease in network.diseases}
        assert by_id(answer) == pytest.approx(expected, rel=1e-9, abs=1e-14)


def numbers_of(question, network, **arguments):
    """Return an answer's numbers in order of size, since a last digit may reorder ties. An error has none."""
    try:
        answer = question(network, **arguments)
    except errors.ImpossibleEvidenceError:
        return []
    numbers = []
    json.loads(msgspec.json.encode(answer), parse_float=lambda text: numbers.append(float(text)))
    return sorted(number for number in numbers if abs(number) > 1e-7)


@pytest.mark.parametrize("question", [partial(explain, top=0), partial(query, most_probable_explanation=True)])
@settings(max_examples=25)
@given(cases)
def test_other_questions_have_one_answer_either_way(question, case):
    network, evidence = case
    with always_interpreted():
        interpreted = numbers_of(question, network, observations=observations(network, evidence))
    with always_compiled():
        compiled = numbers_of(question, network, observations=observations(network, evidence))
    assert interpreted == pytest.approx(compiled, rel=1e-6)


def test_a_batch_with_nothing_compiled_names_the_right_disease(cold, store, tmp_path):
    variables = [Variable("disease", ("flu", "cold")), Variable("fever"), Variable("sneezing")]
    tables = [Table([], [0.5, 0.5]), Table([0], [[0.1, 0.9], [0.8, 0.2]]), Table([0], [[0.8, 0.2], [0.1, 0.9]])]
    store.add("tiny", Network(variables, tables, [Disease("flu", 0, 0), Disease("cold", 0, 1)]))
    patients, results = tmp_path / "patients.csv", tmp_path / "results.csv"
    patients.write_text("id,fever,sneezing\na,yes,no\nb,no,yes\n")
    subprocess.run([*COMMAND, "batch", patients, "--top", "1", "--output", results], env=cold, check=True)
    rows = csv.DictReader(results.read_text().splitlines())
    chance = pytest.approx(0.9 * 0.8 / (0.9 * 0.8 + 0.2 * 0.1), abs=1e-4)
    found = [(row["id"], row["disease"], float(row["probability"])) for row in rows]
    assert found == [("a", "flu", chance), ("b", "cold", chance)]


@pytest.mark.slow
def test_a_deadline_holds_while_compiling(cold, store, tmp_path):
    command = [*COMMAND, "diagnose", "cough", "fever", "--method", "sample", "--timeout", "3"]
    finished = subprocess.run(command, env=cold, capture_output=True, text=True, check=False)
    assert finished.returncode == 1
    assert "while the engines were being compiled" in finished.stderr
    assert not list((tmp_path / "kernels").rglob("_draw.*.nbc"))


@pytest.mark.slow
@pytest.mark.parametrize("command", ["diagnose", "explain", "suggest"])
def test_a_small_question_loads_no_heavy_library(command, tmp_path):
    settings = {name: value for name, value in os.environ.items() if name != "DIFFERENTIA_DB"}
    settings |= {"XDG_DATA_HOME": str(tmp_path), "HOME": str(tmp_path)}
    arguments = [sys.executable, "-X", "importtime", "-m", "differentia", command, "cough", "fever"]
    finished = subprocess.run(arguments, env=settings, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "numpy" in loaded
    assert loaded & {"numba", "llvmlite", "scipy", "sqlalchemy", "alembic"} == set()


@pytest.mark.slow
def test_a_server_answers_no_call_until_it_is_ready(store, monkeypatch):
    compiling, compiled = threading.Event(), threading.Event()
    monkeypatch.setattr(_server, "warm_up", lambda: (compiling.set(), compiled.wait(60)))
    server = _server.Server(store, Settings(port=0, http_port=0))
    starting = threading.Thread(target=server.start)
    starting.start()
    try:
        assert compiling.wait(60)
        with Client(server.address) as client:
            refusal = httpx.post(f"{server.page}v1/diagnose", json={}, trust_env=False)
            assert (refusal.status_code, httpx.get(f"{server.page}healthz", trust_env=False).status_code) == (503, 503)
            with pytest.raises(errors.DeadlineExceededError):
                client.diagnose(timeout=0.5)
            compiled.set()
            starting.join()
            assert client.diagnose().diseases
    finally:
        compiled.set()
        starting.join()
        server.stop()
