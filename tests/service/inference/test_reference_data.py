import pytest

from differentia import Quality, diagnose, read_network
from tests.networks import DATA, by_id, json_lines, needs_data

pytestmark = needs_data


@pytest.fixture(scope="module")
def qmr():
    answers = {answer["id"]: answer for answer in json_lines(DATA / "qmr600/answers.jsonl.gz")}
    cases = [case | answers[case["id"]] for case in json_lines(DATA / "qmr600/cases.jsonl")]
    return read_network(DATA / "qmr600/network"), cases


def group(cases, name):
    chosen = [case for case in cases if case["id"].startswith(name)]
    assert chosen
    return chosen


@pytest.mark.parametrize("name", ["k03", "k05", "k10", "k15", "k20", "k25", "k30", "rivals"])
def test_exact_answers_at_full_size(qmr, name):
    for case in group(qmr[1], name):
        answer = diagnose(qmr[0], case["present"], case["absent"], top=0, method="exact")
        assert by_id(answer) == pytest.approx(case["posteriors"], abs=1e-9)
        assert answer.report.log_evidence == pytest.approx(case["log_evidence"], abs=1e-9)


def test_the_automatic_method_is_close_on_every_case_and_exact_up_to_20_findings(qmr):
    for case in qmr[1]:
        answer = diagnose(qmr[0], case["present"], case["absent"], top=0)
        assert by_id(answer) == pytest.approx(case["posteriors"], abs=0.02)
        assert answer.report.quality is Quality.EXACT or len(case["present"]) > 20


def test_promedas_over_grpc(store, client):
    folders = sorted((DATA / "promedas").iterdir())
    assert len(folders) == 14
    for folder in folders:
        store.add(folder.name, read_network(folder / "network"))
        (case,), (published,) = json_lines(folder / "cases.jsonl"), json_lines(folder / "answers.jsonl")
        answer = client.diagnose(case["present"], case["absent"], network=folder.name, top=0)
        assert by_id(answer) == pytest.approx(published["posteriors"], abs=1e-6)
        assert answer.report.log_evidence == pytest.approx(published["log_evidence"], abs=2e-4)


@pytest.mark.parametrize("flags", [(), ("--exclusive",)])
def test_the_health_knowledge_graph_answers_by_symptom_names(run, flags):
    run("network", "load", DATA / "health-knowledge-graph", "--name", "kg", "--prior", 0.01, "--leak", 0.001, *flags)
    assert "appendicitis" in run("diagnose", "Abdominal Pain", "nausea", "loss of appetite", "--absent", "diarrhea")
