"""CDS Hooks against a real server: the specification's rules, what earns a card, and a real client."""

import json
import re
import shutil
import socket
import subprocess
from dataclasses import replace
from datetime import date, timedelta
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import parse_qs

import cmarkgfm
import httpx
import pytest
from cmarkgfm.cmark import Options

import differentia
from differentia.server import add_token
from differentia_store.network import Level
from tests.networks import two_layer
from tests.servers import free_port, metric
from tests.service.diagnosis.test_triage import knowing, urgent
from tests.service.fhir.records import (
    CLINIC,
    COUGH,
    FEVER,
    SEPSIS,
    TEMPERATURE,
    VOMITING,
    bundle,
    concept,
    condition,
    observation,
    patient,
)

pytestmark = pytest.mark.slow  # each starts a server

MEDPLUM = Path(__file__).parents[3] / ".tools/medplum/node_modules"
TROPONIN = "89579-7"
TODAY = str(date.today())
WARD = CLINIC.replace(
    variables=[replace(found, urgency=1) if found.id == "vomiting" else found for found in CLINIC.variables],
    diseases=[replace(CLINIC.diseases[0], name="Sepsis", urgency=2)],
    levels=[Level(2, "Emergency", "Go now.")],
)
FEVERISH = [observation(FEVER, True, id="f"), observation(TEMPERATURE, 39.2, "Cel", id="t")]
ILL_ON_GENERAL = [
    observation(TEMPERATURE, 39.2, "Cel", TODAY),
    observation("9279-1", 26, "/min", TODAY),
    observation("75325-1", concept(COUGH), when=TODAY),
]


def hook(service, *resources):
    """Answer the service's queries as a FHIR server would."""
    prefetch = {}
    for key, template in service["prefetch"].items():
        kind, _, query = template.partition("?")
        if kind == "Patient/{{context.patientId}}":
            prefetch[key] = next((found for found in resources if found["resourceType"] == "Patient"), patient())
            continue
        (codes,) = parse_qs(query)["code"]
        of_kind = [found for found in resources if found["resourceType"] == kind]
        matches = [found for found in of_kind if found["code"]["coding"][0]["code"] in codes.split(",")]
        prefetch[key] = bundle(*matches, type="searchset") if matches else None
    context = {"userId": "Practitioner/u1", "patientId": "p1"}
    instance = "d1577c69-dfbe-44ad-ba6d-3e05e953b2ea"
    return {"hook": "patient-view", "hookInstance": instance, "context": context, "prefetch": prefetch}


def check_against_the_specification(reply):
    assert reply.status_code == 200, reply.text
    assert reply.headers["content-type"] == "application/json"
    assert reply.json().keys() == {"cards"}
    for card in reply.json()["cards"]:
        assert {"summary", "indicator", "source"} <= card.keys() <= {"uuid", "summary", "detail", "indicator", "source"}
        assert all(card.values())  # what is empty must be left out
        assert len(card["summary"]) < 140
        assert "\n" not in card["summary"]
        assert card["indicator"] in ("info", "warning", "critical")
        assert card["source"]["label"]
    return reply.json()["cards"]


class Ward:
    def __init__(self, http):
        self.http = http

    def service(self, name="ward"):
        return next(found for found in self.http.get("/cds-services").json()["services"] if found["id"] == name)

    def send(self, body, name="ward"):
        return self.http.post(f"/cds-services/{name}", json=body)

    def cards(self, *resources, name="ward"):
        return check_against_the_specification(self.send(hook(self.service(name), *resources), name))


@pytest.fixture
def open_ward(store, start_server):
    with httpx.Client(trust_env=False, timeout=60) as http:

        def open_ward(network=WARD, **settings):
            if network:
                store.add("ward", network)
            port = free_port()
            start_server(http_port=port, **settings)
            http.base_url = f"http://127.0.0.1:{port}"
            return Ward(http)

        yield open_ward


def test_each_network_with_codes_is_a_service_whose_prefetch_names_them(store, open_ward):
    store.add("uncoded", two_layer({"flu": 0.1}, {"cough": (0.1, {"flu": 0.5})}))
    ward = open_ward()
    (service,) = ward.http.get("/cds-services").json()["services"]
    assert (service["id"], service["hook"]) == ("ward", "patient-view")
    assert service["description"]
    assert set(re.findall(r"\{\{(.*?)\}\}", json.dumps(service["prefetch"]))) == {"context.patientId"}
    assert {TEMPERATURE, FEVER, "85354-9"} <= set(re.split("[=,]", service["prefetch"]["observations"]))
    assert {SEPSIS, FEVER} <= set(re.split("[=,]", service["prefetch"]["conditions"]))
    for name in ("uncoded", "nothing"):
        assert ward.send(hook(service), name).status_code == 404


def test_a_card_has_the_disease_its_reasons_the_triage_and_the_next_question(open_ward):
    resources = [*FEVERISH, observation(COUGH, False, id="c")]
    (card,) = open_ward().cards(*resources)
    expected = differentia.suggest("ward", case=resources)
    assert card["summary"] == f"Consider Sepsis: {expected.diseases[0].probability:.1%}"
    assert card["indicator"] == "warning"
    for text in (
        "- For: temperature, 39.2 Cel (2024-03-01, Observation/t)",
        "- Against: cough, absent (2024-03-01, Observation/c)",
        "**Triage:** urgency 2 (Emergency)",
        f"**Next question:** {expected.suggestions[0].question}\n",
        expected.network_digest[:12],
    ):
        assert text in card["detail"]


VISIT = {"category": [{"coding": [{"code": "encounter-diagnosis"}]}]}


@pytest.mark.parametrize(
    "resources",
    [
        [],
        [patient(gender="male", birthDate="1930-01-01")],
        [*FEVERISH, patient(deceasedBoolean=True)],
        [observation(FEVER, False), observation(TEMPERATURE, 36.8, "Cel")],
        [*FEVERISH, condition(SEPSIS, recordedDate="2024-02-20")],
        [*FEVERISH, condition(SEPSIS, verification="provisional")],
        [*FEVERISH, condition(SEPSIS, None, recordedDate="2024-03-01", **VISIT)],
        [*FEVERISH, condition(SEPSIS, None, "refuted", recordedDate="2024-02-28")],
    ],
    ids=["empty", "only old", "dead", "well", "charted", "suspected", "this visit's", "refuted"],
)
def test_a_patient_with_nothing_to_say_gets_no_card(open_ward, resources):
    assert open_ward().cards(*resources) == []


@pytest.mark.parametrize(
    "earlier",
    [
        condition(SEPSIS, "resolved"),
        condition(SEPSIS, None, "refuted", recordedDate="2012-05-01"),
        condition(SEPSIS, recordedDate="2012-05-01", **VISIT),
        condition(SEPSIS, recordedDate="2012-05-01"),
    ],
)
def test_an_earlier_illness_does_not_hide_this_one(open_ward, earlier):
    ward = open_ward()
    assert ward.cards(*FEVERISH, earlier) == ward.cards(*FEVERISH) != []


def test_a_disease_that_is_no_emergency_stays_charted_however_old_its_entry(open_ward):
    ward = open_ward(WARD.replace(diseases=[replace(WARD.diseases[0], urgency=3)]))
    assert ward.cards(*FEVERISH)
    assert ward.cards(*FEVERISH, condition(SEPSIS, recordedDate="2012-05-01")) == []


def test_a_red_flag_gets_a_card_though_no_disease_passes_the_threshold(open_ward):
    (card,) = open_ward(cds_threshold=0.9).cards(observation(VOMITING, True))
    assert (card["summary"], card["indicator"]) == ("Red flag: vomiting", "critical")


def test_a_red_flag_is_not_played_down_where_the_priors_reach_a_more_urgent_level(open_ward):
    cough = f"SNOMED:{COUGH}"
    network = two_layer({"infarct": 0.05}, {cough: (0.5, {"infarct": 0.01})})
    network = urgent(network, 1)
    network = knowing(network, **{cough: {"urgency": 2}})
    network = network.replace(levels=[Level(1, "Emergency", "Go now.")])
    (card,) = open_ward(network).cards(observation(COUGH, True))
    assert card["summary"].startswith("Red flag: ")
    assert card["indicator"] == "critical"
    assert "Go now." in card["detail"]


def test_urgent_diseases_that_pass_the_threshold_only_together_get_one_card(open_ward):
    causes = dict.fromkeys("abcd", 0.5)
    network = two_layer(dict.fromkeys(causes, 0.005), {f"SNOMED:{COUGH}": (0.04, causes)})
    network = network.replace(diseases=[replace(disease, urgency=2) for disease in network.diseases])
    (card,) = open_ward(network).cards(observation(COUGH, True))
    assert card["summary"].startswith("Triage: urgency 2, for a 5.")
    assert open_ward(None, cds_threshold=0.3).cards(observation(COUGH, True)) == []


class Rendered(HTMLParser):
    """A card's detail, as GitHub's own renderer shows it with raw HTML allowed."""

    def __init__(self, markdown):
        super().__init__()
        self.tags = []
        self.text = ""
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data.replace("\N{WORD JOINER}", "")


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x onerror=alert(1)> <!-- &amp;",
        "[a](https://example.org) ![b](c) www.example.org a@example.org",
        "**a** _b_ `c` ~~d~~ \\* | e " + "long " * 40 + "end",
    ],
)
def test_text_from_a_record_or_a_network_stays_text(open_ward, text):
    def named(text):
        variables = [replace(found, name=f"{text} {found.id}", question=text) for found in WARD.variables]
        diseases = [replace(WARD.diseases[0], name=text)]
        return WARD.replace(variables=variables, diseases=diseases, levels=[Level(2, text, text)])

    from_record = [observation(FEVER, True, id=f"\n\n# {text}"), observation("271807003", valueString=text)]
    (card,) = open_ward(named(text)).cards(*from_record)
    rendered = Rendered(card["detail"])
    assert set(rendered.tags) == {"p", "ul", "li", "strong"}
    assert rendered.tags.count("strong") == 3  # the triage, the next question, and a note on the rash
    for phrase in (
        f"The probability of {text} is",
        f"For: {text} fever",
        f"Observation/ # {text}",
        f"question: {text}",
    ):
        assert phrase in rendered.text


def test_without_the_whole_prefetch_it_answers_412_and_never_calls_out(open_ward):
    ward = open_ward()
    whole = hook(ward.service(), *FEVERISH)
    failed = {"resourceType": "OperationOutcome", "issue": [{"severity": "error"}]}
    with socket.create_server(("127.0.0.1", 0)) as fhir_server:
        fhir_server.setblocking(False)
        offer = {"fhirServer": f"http://127.0.0.1:{fhir_server.getsockname()[1]}", "fhirAuthorization": {}}
        failures = [whole["prefetch"] | {"conditions": outcome} for outcome in (failed, bundle(failed))]
        for prefetch in (None, {}, {"patient": patient()}, *failures):
            reply = ward.send(whole | offer | {"prefetch": prefetch})
            assert (reply.status_code, reply.json()["reason"]) == (412, "PREFETCH_MISSING")
        with pytest.raises(BlockingIOError):
            fhir_server.accept()


def test_a_bad_call_is_refused_and_a_record_that_is_cut_short_says_so(open_ward):
    ward = open_ward()
    whole = hook(ward.service(), *FEVERISH)
    for body, cause in (
        (whole | {"hook": "order-sign"}, "patient-view"),
        (whole | {"context": {}}, "patientId"),
        (whole | {"context": {"patientId": "p2"}}, "not about the patient"),
        (hook(ward.service(), *FEVERISH, observation(COUGH, True, of="p2")), "not about the patient"),
        (whole | {"prefetch": whole["prefetch"] | {"patient": {"id": "p1"}}}, "must be a FHIR resource"),
    ):
        reply = ward.send(body)
        assert reply.status_code == 400
        assert cause in reply.json()["detail"]
    whole["prefetch"]["observations"]["link"] = [{"relation": "next", "url": "Observation?page=2"}]
    (card,) = check_against_the_specification(ward.send(whole))
    assert "only the first page" in card["detail"]


def test_it_needs_the_same_token(open_ward, tmp_path):
    add_token("gateway", tmp_path / "hashes", tmp_path / "token")
    ward = open_ward(token_hashes=tmp_path / "hashes")
    assert ward.http.get("/cds-services").status_code == ward.send({}).status_code == 401
    ward.http.headers["authorization"] = f"Bearer {(tmp_path / 'token').read_text().strip()}"
    assert ward.cards(*FEVERISH)


def test_the_general_network_speaks_of_todays_illness_alone(open_ward):
    ward = open_ward(network=None)
    assert max(map(len, ward.service("general")["prefetch"].values())) < 2000
    background = [patient(gender="female", birthDate="1950-01-01"), condition("73211009"), condition("38341003")]
    cards = ward.cards(*background, *ILL_ON_GENERAL, name="general")
    (pneumonia,) = [card for card in cards if card["summary"].startswith("Consider Pneumonia")]
    assert "no clinician has reviewed" in pneumonia["detail"]
    level = re.search(r"urgency (.)", pneumonia["detail"])[1]
    assert pneumonia["indicator"] == {"1": "critical", "2": "warning"}[level]
    never_tidied = condition("x", recordedDate="2012") | {"code": concept("J18.9", "http://hl7.org/fhir/sid/icd-10")}
    assert ward.cards(*background, *ILL_ON_GENERAL, never_tidied, name="general") == cards
    low_troponin = {"valueQuantity": {"value": 3, "comparator": "<", "unit": "ng/L"}}
    troponin = observation(TROPONIN, when=TODAY, **low_troponin)
    assert differentia.diagnose("general", case=troponin).evidence[0].state == "absent"
    assert ward.cards(*background, troponin, name="general") == []
    fibrillation = condition("49436004", recordedDate="2012")
    racing = observation("8867-4", 140, "/min", TODAY), observation("80313002", True, when=TODAY)
    assert "Consider Atrial fibrillation" in str(ward.cards(*background, *racing, name="general"))
    assert "Consider Atrial fibrillation" not in str(ward.cards(*background, *racing, fibrillation, name="general"))
    high_pressure = observation("8480-6", 170, "mm[Hg]", TODAY)
    assert "hypertension" in str(ward.cards(background[0], high_pressure, name="general"))
    assert "Consider Essential" not in str(ward.cards(*background, high_pressure, name="general"))
    last_month = [found | {"effectiveDateTime": str(date.today() - timedelta(30))} for found in ILL_ON_GENERAL]
    assert ward.cards(*background, *last_month, name="general") == []


@pytest.mark.skipif(not MEDPLUM.is_dir(), reason="Medplum's client is not installed; .ci/run does that")
def test_a_real_client_finds_the_services_runs_their_queries_and_gets_the_same_cards(open_ward, tmp_path):
    ward = open_ward(network=None)
    pressure = {"code": concept("8480-6"), "valueQuantity": {"value": 85, "unit": "mm[Hg]"}}
    observations = [*ILL_ON_GENERAL, observation("85354-9", when=TODAY, component=[pressure])]
    resources = [patient(gender="female", birthDate="1950-01-01"), condition("73211009"), *observations]
    resources[1:] = [found | {"id": f"r{number}"} for number, found in enumerate(resources[1:])]
    (tmp_path / "record.json").write_text(json.dumps([*resources, observation(VOMITING, True, when=TODAY, of="p2")]))
    (tmp_path / "node_modules").symlink_to(MEDPLUM)
    shutil.copy(Path(__file__).with_name("cds_client.mjs"), tmp_path)
    command = ["node", "cds_client.mjs", str(ward.http.base_url), "record.json", "p1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {name: ward.cards(*resources, name=name) for name in ("demo", "general")}
    assert "Systolic" in done.stdout


def test_metrics_show_the_model_by_network_and_nothing_of_a_patient(store, serve):
    store.add("ward", WARD)
    port = free_port()
    renamed = observation("99999-9", 39, "Cel")
    with (
        serve("--http-port", 0, "--metrics-port", port) as (process, address),
        differentia.Client(address) as client,
        httpx.Client(base_url=process.page, trust_env=False, timeout=60) as http,
    ):
        assert Ward(http).cards(*FEVERISH)
        client.diagnose(case=[observation(VOMITING, True), renamed])
        assert next(client.diagnose_batch([renamed])).error
        assert http.post("/v1/diagnose", json=renamed).status_code == 400
        assert http.post("/v1/explain", json={"case": FEVERISH, "disease": "a typo"}).status_code == 400
        http.post(
            "/v1/diagnose-batch", json={"cases": [{"absent": ["fever", "cough"], "findings": {"temperature": 36}}]}
        )

        assert metric(port, "network_answers_total", network="ward") == 3
        assert [metric(port, "triages_total", network="ward", level=level) for level in ("1", "2", "none")] == [1, 1, 1]
        assert metric(port, "warnings_total", network="ward", warning="RECORD_UNUSED") == 1
        assert metric(port, "record_used_share_count", network="ward") == 4
        assert metric(port, "record_used_share_sum", network="ward") == 1 + 0.5
        assert metric(port, "record_used_findings_sum", network="ward") == 2 + 1
        page = http.get(f"http://127.0.0.1:{port}/metrics").text
    labels = " ".join(re.findall(r"\{.*\}", page))
    assert not re.search(f"fever|vomiting|sepsis|{FEVER}|99999|p1", labels, re.IGNORECASE)
