"""What the library, the command and a server must agree on."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import differentia
from differentia import errors
from differentia.app.batch import run_batch
from differentia.app.catalog import Catalog
from differentia.cases._reading import Reading
from differentia.messages.notices import Watcher
from differentia.messages.requests import DiagnosisRequest, Findings, SuggestionRequest
from tests.networks import flu_and_cold


@pytest.mark.parametrize("question", ["diagnose", "query", "explain", "suggest"])
def test_each_warning_has_its_code_everywhere(client, run, question):
    answer = getattr(differentia, question)(None, ["cough", "nonsense"], skip_unknown=True)
    assert answer.warning_codes == ("UNKNOWN_FINDING", "DEMO_NETWORK")
    assert "nonsense" in answer.warnings[0]
    assert getattr(client, question)(["cough", "nonsense"], skip_unknown=True) == answer
    assert json.loads(run(question, "cough", "nonsense", "--skip-unknown", "--json")) == answer.to_dict()
    assert pickle.loads(pickle.dumps(answer)) == answer


def test_each_front_end_spells_an_option_in_its_own_way(store, address, client, run):
    store.add("bare", flu_and_cold().replace(diseases=()))
    for diagnose in (differentia.diagnose, client.diagnose):
        with pytest.raises(errors.InvalidArgumentError, match="`diseases=VARIABLE`"):
            diagnose(network="bare")
    for where in ([], ["--server", address]):
        assert "with --disease VARIABLE," in run("diagnose", "--network", "bare", *where, status=1)


@pytest.mark.parametrize(
    "fields", [{"top": -1}, {"priors": (("flu", 2),)}, {"costs": (("fever", 0),)}, {"candidates": (1,)}]
)
def test_a_request_cannot_be_made_invalid(fields):
    with pytest.raises(errors.InvalidArgumentError):
        SuggestionRequest(Findings(), **fields)


def test_a_job_runs_without_the_command_and_off_the_main_thread(store, tmp_path):
    (cases := tmp_path / "cases.csv").write_text("fever\n" + "yes\n" * 20)
    job = (Catalog(store), "", cases, Reading(), tmp_path / "out.jsonl", DiagnosisRequest(Findings()), Watcher())
    with ThreadPoolExecutor(1) as thread:
        _, progress = thread.submit(run_batch, *job, workers=2).result()
    assert progress.outcomes == {"QUALITY_EXACT": 20}
