"""/openapi.json tells the truth about real calls, and a client that is generated from it works."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import httpx
import jsonschema_rs
import pytest

from differentia.messages.answers import FINISH_REASONS
from differentia.server.http._operations import OPERATIONS
from tests.servers import free_port
from tests.service.course.test_tracking import MATRIX, staged

ROOT = Path(__file__).parents[3]
NODE_MODULES = ROOT / ".tools/openapi/node_modules"
CASE = {"id": "a", "present": ["cough"], "findings": {"fever": {"likelihood": {"present": 4, "absent": 1}}}}
PACKET = {"id": "p", "phenotypicFeatures": [{"type": {"id": "cough"}}]}
COUGH = {"coding": [{"system": "http://snomed.info/sct", "code": "49727002"}]}
OBSERVATION = {"resourceType": "Observation", "status": "final", "code": COUGH, "valueBoolean": True}
BUNDLE = {"resourceType": "Bundle", "type": "collection", "entry": [{"resource": OBSERVATION}]}
PREFETCH = {"patient": None, "observations": BUNDLE, "conditions": None}
SAMPLED = {"network": "demo", "method": "sample", "max_samples": 256}
BODIES = {
    "/v1/diagnose": [{}, {"case": CASE, **SAMPLED}, {"case": PACKET}, {"case": [OBSERVATION], "network": "demo"}],
    "/v1/query": [{}, {"joint": ["flu", "fever"], "most_probable_explanation": True, **SAMPLED}],
    "/v1/explain": [{"present": ["cough"]}, {"case": CASE, "network": "demo"}],
    "/v1/decide": [
        {"network": "demo", "losses": {"wait": 0}},
        {"network": "demo", "losses": {"wait:flu": 90, "treat": 4}, "harms": {"fever": 0.1}, "curves": True},
    ],
    "/v1/suggest": [{"network": "demo"}, {"present": ["cough"], "max_questions": 1}],
    "/v1/search": [{"text": "coug"}],
    "/v1/read-note": [{"text": "Has a cough."}],
    "/v1/track-course": [{"visits": [{"time": 1, "present": ["cough"]}, {"time": 2}]}],
    "/v1/diagnose-batch": [{"cases": [{}, {"present": ["x"]}, PACKET, BUNDLE]}, {"cases": [CASE], **SAMPLED}],
    "/v1/read-case": [CASE, PACKET, {"network": "demo", "error_rate": 0.1}],
    "/v1/review-case": [{"network": "demo", "present": ["x"], "findings": {"fever": "hot"}, "genes": ["A"]}],
    "/cds-services/{network}": [{"hook": "patient-view", "context": {"patientId": "a"}, "prefetch": PREFETCH}],
}


@pytest.fixture
def url(start_server, store):
    store.add("staged", staged(matrix=MATRIX))
    port = free_port()
    start_server(http_port=port)
    return f"http://127.0.0.1:{port}"


@pytest.mark.parametrize("path", [operation.path for operation in OPERATIONS])
@pytest.mark.slow
def test_real_calls_fit_the_schema_and_have_no_undeclared_field(url, path):
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
        document = http.get("/openapi.json").json()
        for schema in document["components"]["schemas"].values():
            if "properties" in schema:
                schema.setdefault("additionalProperties", False)

        def validate(value, described):
            schema = described["content"]["application/json"]["schema"]
            jsonschema_rs.Draft202012Validator({**schema, "components": document["components"]}).validate(value)

        ((method, operation),) = document["paths"][path].items()
        for body in BODIES[path] if method == "post" else [None]:
            if body is not None:
                validate(body, operation["requestBody"])
            network = "demo" if path.startswith("/cds-services") else "staged"  # a service needs codes
            reply = http.request(method, path.format(network=network), json=body)
            assert reply.status_code == 200, reply.text
            validate(reply.json(), operation["responses"]["200"])


def test_the_finish_reasons_are_those_of_the_docs():
    table = (ROOT / "docs/interviews.md").read_text().partition("| `finish_reason` |")[2].partition("\n\n")[0]
    assert set(FINISH_REASONS) == set(re.findall(r"^\| `([A-Z_]+)`", table, re.MULTILINE))


@pytest.mark.slow
@pytest.mark.skipif(not NODE_MODULES.is_dir(), reason="openapi-typescript is not installed; .ci/run does that")
def test_a_generated_client_compiles_and_gets_answers(url, tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    (tmp_path / "node_modules").symlink_to(NODE_MODULES)
    (tmp_path / "openapi.json").write_bytes(httpx.get(f"{url}/openapi.json", trust_env=False).content)
    shutil.copy(Path(__file__).with_name("generated_client.ts"), tmp_path / "client.mts")
    run(NODE_MODULES / ".bin/openapi-typescript", "openapi.json", "--output", "schema.d.ts")
    run(NODE_MODULES / ".bin/tsc", "--strict", "--module", "nodenext", "client.mts")

    assert (
        "Record<string, never>;"
        not in (tmp_path / "schema.d.ts").read_text().partition("schemas: {")[2].partition("$defs")[0]
    )
    assert json.loads(run("node", "client.mjs", url)) == {
        "diseases": [10, 1, 2],
        "batch": ["a", "UNKNOWN_FINDING"],
        "finishReason": "MAX_QUESTIONS",
        "visits": 1,
        "hasCodes": False,
        "hasStates": True,
        "refused": "UNKNOWN_FINDING",
    }
