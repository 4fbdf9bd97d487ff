"""How long a recorded value counts, and replaying a past visit."""

import json
import random
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import httpx
import pytest

import differentia
from differentia.errors import InvalidArgumentError, InvalidNetworkError
from differentia_store.errors import LeftOutWarning
from tests.servers import free_port
from tests.service.fhir.records import (
    CLINIC,
    COUGH,
    FEVER,
    GLUCOSE,
    SEPSIS,
    TEMPERATURE,
    VOMITING,
    bundle,
    condition,
    observation,
    patient,
    timed,
)

DAYS = {"fever": 3, "cough": 14, "temperature": 2, "glucose": 400}
TIMED = timed(**{finding: f"{days} days" for finding, days in DAYS.items()})


def used(network, *resources, **arguments):
    answer = differentia.diagnose(network, case=bundle(*resources), **arguments)
    return {finding.id: finding.value for finding in answer.evidence}


def made_up_history(seed):
    """Return the days of some visits, and each value as a day, a finding, the value and its resource."""
    rng = random.Random(seed)
    days = [date(2019, 12, 20)]
    for _ in range(11):
        days.append(days[-1] + timedelta(rng.choice([1, 1, 2, 3, 4, 10, 14, 15, 200, 400])))
    zone = rng.choice(["Z", "-08:00", "+11:00"])  # just one, so that a later day is a later time
    values = []
    for day in days:
        when = f"{day}T{rng.randrange(24):02}:30:00{zone}"
        for finding, code, unit, value in rng.sample(
            [
                ("fever", FEVER, None, rng.random() < 0.5),
                ("cough", COUGH, None, rng.random() < 0.5),
                ("vomiting", VOMITING, None, rng.random() < 0.5),
                ("temperature", TEMPERATURE, "Cel", round(rng.uniform(36, 40), 1)),
                ("glucose", GLUCOSE, "mmol/L", round(rng.uniform(4, 10), 1)),
            ],
            rng.randint(1, 3),
        ):
            values.append((day, finding, value, observation(code, value, unit, rng.choice([when, str(day)]))))
    return days, values


@pytest.mark.parametrize("seed", range(10))
def test_replaying_each_visit_gives_the_answer_of_the_findings_that_were_valid_on_that_day(seed):
    days, values = made_up_history(seed)
    resources = [patient(birthDate="1950-01-01"), *(resource for *_, resource in values)]
    random.Random(seed).shuffle(resources)
    for visit in days:
        valid = {"age": visit.year - 1950}
        for day, finding, value, _ in values:
            if 0 <= (visit - day).days <= DAYS.get(finding, 10**6):
                valid[finding] = value
        replayed = differentia.diagnose(TIMED, case=bundle(*resources), until=visit)
        expected = differentia.diagnose(TIMED, observations=valid)
        assert {finding.id for finding in replayed.evidence} == valid.keys()
        assert replayed.diseases[0].probability == pytest.approx(expected.diseases[0].probability, rel=1e-12)


def test_with_no_until_the_time_runs_back_from_today_and_so_does_the_age():
    today = date.today()
    born = patient(birthDate=f"{today.year - 70}-01-01")
    old = [observation(FEVER, True, when="2012-03-01"), condition(COUGH, recordedDate="2012-03-01")]
    answer = differentia.diagnose(TIMED, case=bundle(born, *old))
    assert {finding.id: finding.value for finding in answer.evidence} == {"age": 70}
    assert answer.record == differentia.RecordUse(used=0, unused=2, until=str(today))
    assert "fever (2012-03-01, valid for 3 days)" in answer.warnings[answer.warning_codes.index("RECORD_EXPIRED")]
    assert used(TIMED, observation(FEVER, True, when=str(today - timedelta(3)))) == {"fever": "present"}


def test_a_network_with_no_valid_for_counts_every_value_and_the_age_at_the_last():
    resources = patient(birthDate="1950-01-01"), observation(FEVER, True, when="2012-03-01")
    assert used(CLINIC, *resources) == {"fever": "present", "age": 62}


def test_a_record_that_has_all_expired_gets_the_priors_and_says_so():
    answer = differentia.diagnose(TIMED, case=observation(TEMPERATURE, 39, "furlong", "2012"))
    assert {"RECORD_EXPIRED", "NO_FINDINGS"} <= set(answer.warning_codes)
    assert answer.diseases[0].probability == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("valid_for", "when", "until", "counts"),
    [
        ("1 year", "2023-03-04T01:00:00Z", "2024-03-04", True),
        ("1 year", "2023-03-03", "2024-03-04", False),
        ("1.5 years", "2022-09-04", "2024-03-04", True),
        ("1 month", "2024-02-29", "2024-03", True),
        ("1 month", "2024-02-28", "2024-03", False),
        ("6 hours", "2024-03-04T01:00:00Z", "2024-03-04", True),
        ("6 hours", "2024-03-04T01:00:00+10:00", "2024-03-04", True),
        ("6 hours", "2024-03-03T17:00:00-08:00", "2024-03-04", False),
        ("6 hours", "2024-03-04T05:00:00+01:00", "2024-03-04T10:00:00Z", True),
        ("6 hours", "2024-03-04T04:59:00+01:00", "2024-03-04T10:00:00Z", False),
        ("2 weeks", "2024-02", "2024-03-04", False),  # it may be from the first of the month
        ("2 years", "2024", "2024-03-04", False),  # it may be from December
        ("2 days", "2024-03-04", "2024-03-04T10:00:00Z", False),  # it may be from the evening
        ("2 days", None, None, False),
        ("200 years", "0001-01-01", "0002-01-01", True),
    ],
)
def test_the_edges_of_the_time(valid_for, when, until, counts):
    resources = patient(gender="male"), observation(FEVER, True, when=when)
    assert ("fever" in used(timed(fever=valid_for), *resources, until=until)) is counts


def test_hours_run_back_from_now():
    for hours, counts in ((1, True), (3, False)):
        when = (datetime.now(UTC) - timedelta(hours=hours)).isoformat()
        record = observation(FEVER, True, when=when)
        answer = differentia.diagnose(timed(fever="2 hours"), case=record)
        assert bool(answer.evidence) is counts
        again = differentia.diagnose(timed(fever="2 hours"), case=record, until=answer.record.until)
        assert again.diseases == answer.diseases


@pytest.mark.parametrize(
    ("when", "issued", "counts"),
    [
        ("2024-03-04T17:00:00-08:00", "2024-03-05T01:05:00Z", True),
        ("2024-03-04T22:00:00+11:00", "2024-03-04T21:00:00Z", False),
    ],
)
def test_a_result_is_issued_on_the_day_of_the_ward(when, issued, counts):
    resources = patient(gender="male"), observation(FEVER, True, when=when, issued=issued)
    assert ("fever" in used(TIMED, *resources, until="2024-03-04")) is counts


def test_a_replay_knows_nothing_that_came_later():
    resources = [
        condition(COUGH, "resolved", recordedDate="2024-03-01", abatementDateTime="2024-03-20"),
        condition(SEPSIS, recordedDate="2024-03-05", onsetDateTime="2024-03-01"),
        observation(GLUCOSE, 5, "mmol/L", status="preliminary", issued="2024-03-01T12:00:00Z"),
        observation(GLUCOSE, 9, "mmol/L", status="corrected", issued="2024-03-06T12:00:00Z"),
        observation(VOMITING, True, when=None),
    ]
    assert used(CLINIC, *resources, until="2024-03-04") == {"cough": "present", "glucose": 5}
    assert used(CLINIC, *resources, until="2024-03-20") == {"sepsis": "present", "glucose": 9}


def test_a_follow_up_with_no_limit_expires_with_its_gate():
    variables = [replace(found, asked_if="cough") if found.id == "vomiting" else found for found in TIMED.variables]
    network = TIMED.replace(variables=variables)
    resources = patient(gender="male"), observation(VOMITING, True)
    assert "vomiting" in used(network, *resources, until="2024-03-15")
    assert "vomiting" not in used(network, *resources, until="2024-03-16")


def test_a_labelled_record_is_judged_at_its_own_visit():
    visit = bundle(
        observation(FEVER, True, when="2012-03-01"), observation(COUGH, True, when="2011"), condition(SEPSIS)
    )
    with pytest.warns(UserWarning, match="RECORD_"):
        scored = differentia.evaluate(TIMED, [visit])
    expected = differentia.evaluate(TIMED, [{"present": ["fever"], "diagnosis": ["sepsis"]}])
    assert scored["metrics"]["log_loss"] == expected["metrics"]["log_loss"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"present": ["cough"], "until": "2024"}, "`until=` needs a FHIR record"),
        ({"case": {"present": ["cough"]}, "until": "2024"}, "`until=` needs a FHIR record"),
        ({"case": observation(COUGH, True), "until": "4/3/24"}, "`until=` must be like"),
        ({"case": observation(COUGH, True), "until": "2023"}, "1 from after 2023-12-31"),
        ({"case": observation(COUGH, True), "since": "2025", "until": "2024"}, "later than `until=`"),
    ],
)
def test_refusals_name_their_cause(arguments, cause):
    with pytest.raises(InvalidArgumentError, match=cause):
        differentia.diagnose(TIMED, **arguments)


@pytest.mark.slow
@pytest.mark.parametrize("until", [None, "2020-01-10"])
def test_every_front_end_replays_alike(store, start_server, run, tmp_path, until):
    store.add("timed", TIMED)
    _, values = made_up_history(0)
    record = bundle(patient(birthDate="1950-01-01"), *(resource for *_, resource in values))
    path = tmp_path / "record.json"
    path.write_text(json.dumps(record))
    expected = differentia.diagnose(case=record, until=until)
    port = free_port()
    address = start_server(http_port=port)
    flags = ["--until", until] if until else []

    for where in ([], ["--server", address]):
        assert json.loads(run("diagnose", path, *flags, *where, "--json")) == expected.to_dict()
        run("batch", path, *flags, *where, "--output", tmp_path / "out.jsonl", "--workers", 1)
        assert json.loads((tmp_path / "out.jsonl").read_text()) == {"id": "p1", **expected.to_dict()}
    with httpx.Client(base_url=f"http://127.0.0.1:{port}/v1", trust_env=False) as http:
        query = {"until": until} if until else {}
        assert http.post("/diagnose", params=query, json=record).json() == expected.to_dict()


def write_tables(folder, *cells):
    rows = [f'f{number},0.1,"{cell}"' for number, cell in enumerate(cells)]
    (folder / "findings.csv").write_text("\n".join(["finding,leak,Valid for", *rows]))
    (folder / "diseases.csv").write_text("disease,prior\nflu,0.1")
    (folder / "links.csv").write_text("disease,finding,probability\nflu,f0,0.8")
    return folder


def valid_fors(network):
    return [variable.valid_for for variable in network.variables[1:]]


def test_tables_take_it_as_people_type_it_and_every_format_keeps_it(tmp_path, store):
    network = differentia.read_network(write_tables(tmp_path, "3d", "72 HRS", "1,5 Years", "1 weeks", "6\xa0mo.", ""))
    assert valid_fors(network) == ["3 days", "72 hours", "1.5 years", "1 week", "6 months", ""]
    for name in ("copy.json", "copy.xlsx", "copy/"):
        differentia.write_network(network, f"{tmp_path}/{name}")
        assert differentia.read_network(tmp_path / name).digest == network.digest
    assert json.loads((tmp_path / "copy.json").read_text())["schema_version"] == 3
    store.add("timed", network)
    assert valid_fors(store.get("timed")) == valid_fors(network)


@pytest.mark.parametrize("cell", ["3", "3 m", "0 days", "-2 days", "3-5 days", "1,000 days", "999 years"])
def test_what_is_no_length_of_time_is_left_out_of_tables_and_refused_elsewhere(tmp_path, cell):
    with pytest.warns(LeftOutWarning, match="'valid_for' is left out for .*f1.* Row 3"):
        network = differentia.read_network(write_tables(tmp_path, "3 days", cell))
    assert valid_fors(network) == ["3 days", ""]
    with pytest.raises(InvalidNetworkError, match="valid_for"):
        timed(fever=cell)
