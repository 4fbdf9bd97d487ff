"""Every way of asking gives what `diagnose` gives for each patient alone."""

import json
import math
import warnings
from itertools import groupby, product
from typing import NamedTuple

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest

import differentia
from differentia import Client, errors
from differentia.inference._jit import always_compiled, always_interpreted
from differentia.sklearn import DifferentiaClassifier
from tests.random_clinics import DISEASES, KINDS, random_network, random_patients
from tests.servers import free_port

PATIENTS = 24


class Clinic(NamedTuple):
    network: differentia.Network
    patients: list
    settings: dict

    def cases(self):
        return [{"id": str(number), "findings": known(patient)} for number, patient in enumerate(self.patients, 1)]

    def frame(self):
        return pd.DataFrame(self.patients)

    def alone(self, **settings):
        """Return the oracle's answer for each patient, or the reason for its error."""
        return [outcome(differentia.diagnose, "clinic", observations=known(row), **settings) for row in self.patients]


def known(patient):
    return {finding: value for finding, value in patient.items() if value is not None}


def outcome(diagnose, *arguments, **settings):
    try:
        return diagnose(*arguments, **settings).to_dict()
    except errors.InvalidArgumentError as error:
        return error.reason


def close_to(value):
    """Match nested values, with numbers to within rounding."""
    if isinstance(value, dict):
        return {key: close_to(part) for key, part in value.items()}
    if isinstance(value, list):
        return [close_to(part) for part in value]
    return pytest.approx(value, abs=1e-10) if isinstance(value, float) else value


def without_algorithm(answer):
    if isinstance(answer, str):
        return answer
    return answer | {"report": answer["report"] | {"algorithm": None}}


def from_line(line):
    if "error" in line:
        return line["error"]["reason"]
    return {key: value for key, value in line.items() if key != "id"}


def as_rows(answer):
    """Return what a table of results should say of an answer."""
    if isinstance(answer, str):
        return [{"error_reason": answer, "disease": None, "probability": None, "triage": None}]
    of_patient = {
        "triage": answer["triage"].get("urgency"),
        "log_evidence": answer["report"]["log_evidence"],
        "quality": answer["report"]["quality"],
        "warnings": " ".join(answer["warnings"]) or None,
        "warning_codes": " ".join(answer.get("warning_codes", ())) or None,
        "error_reason": None,
    }
    rows = []
    for rank, disease in enumerate(answer["diseases"], 1):
        numbers = {key: disease.get(key) for key in ("probability", "calibrated_probability", "prior")}
        rows.append({"rank": rank, "disease": disease["id"], **numbers, **of_patient})
    return rows


def assert_table_says(table, answers):
    by_case = [(case, list(rows)) for case, rows in groupby(pa.table(table).to_pylist(), lambda row: row["id"])]
    assert [case for case, _ in by_case] == [str(number) for number in range(1, len(answers) + 1)]
    for (case, rows), answer in zip(by_case, answers, strict=True):
        expected = as_rows(answer)
        assert [{key: row[key] for key in expected[0]} for row in rows] == close_to(expected), f"case {case}"


def acted_on(answer):
    chances = {row["id"]: row.get("calibrated_probability", row["probability"]) for row in answer["diseases"]}
    return np.array([chances[disease] for disease in sorted(DISEASES)])


def variations():
    """Each kind has two quick variations. CI runs every combination, with several seeds."""
    for kind, in_words, way, seed in product(KINDS, (False, True), (always_compiled, always_interpreted), range(3)):
        is_quick = seed == 0 and in_words == (way is always_interpreted)
        name = f"{kind}, {'words' if in_words else 'numbers'}, {way.__name__}, {seed}"
        yield pytest.param((kind, in_words, way, seed), id=name, marks=() if is_quick else pytest.mark.slow)


@pytest.fixture(params=variations())
def clinic(request, store):
    kind, in_words, way, seed = request.param
    rng = np.random.default_rng([seed, KINDS.index(kind), in_words])
    network = random_network(kind, rng)
    store.add("clinic", network)
    settings = {"top": int(rng.choice([0, 2])), "risk": float(rng.choice([0.02, 0.3]))}
    if rng.random() < 0.4:
        settings["error_rate"] = 0.05
    if rng.random() < 0.4:
        settings["priors"] = {"sepsis": 0.2}
    with way():
        yield Clinic(network, random_patients(rng, PATIENTS, in_words), settings)


def flags_of(settings):
    flags = ["--network", "clinic", "--top", settings["top"], "--risk", settings["risk"]]
    if "error_rate" in settings:
        flags += ["--error-rate", settings["error_rate"]]
    for disease, prior in settings.get("priors", {}).items():
        flags += ["--prior", f"{disease}={prior}"]
    return flags


@pytest.mark.slow
def test_every_front_end_gives_what_diagnose_gives(clinic, start_server, run, tmp_path):
    answers = clinic.alone(**clinic.settings)
    assert "NO_FINDINGS" in answers[0]["warning_codes"]
    check_in_memory(clinic, answers)
    address = start_server(http_port=(http_port := free_port()))
    check_servers(clinic, answers, address, http_port)
    check_batch_jobs(clinic, answers, address, run, tmp_path)

    # The rest take no priors, and use every disease.
    settings = {"error_rate": clinic.settings.get("error_rate")}
    answers = clinic.alone(top=0, **settings)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        check_classifier(clinic, answers, settings)
        check_evaluation(clinic, answers, settings)
        if not clinic.network.conditionals[clinic.network.diseases[0].variable].parents:
            check_prevalence(clinic, answers, settings)


def check_in_memory(clinic, answers):
    for cases in (clinic.cases(), clinic.frame(), pl.DataFrame(clinic.patients)):
        assert_table_says(differentia.diagnose_many("clinic", cases, **clinic.settings), answers)


def check_servers(clinic, answers, address, http_port):
    expected = close_to([without_algorithm(answer) for answer in answers])
    with Client(address) as client:
        singly = [outcome(client.diagnose, case=case, network="clinic", **clinic.settings) for case in clinic.cases()]
        streamed = client.diagnose_batch(clinic.cases(), network="clinic", **clinic.settings)
        assert [without_algorithm(from_line(result.to_dict())) for result in streamed] == expected
    assert singly == close_to(answers)
    with httpx.Client(base_url=f"http://127.0.0.1:{http_port}", trust_env=False, timeout=60) as http:
        bodies = [case | {"network": "clinic"} | clinic.settings for case in clinic.cases()]
        replies = [http.post("/v1/diagnose", json=body).json() for body in bodies]
    assert [reply.get("reason", reply) for reply in replies] == close_to(answers)


def check_batch_jobs(clinic, answers, address, run, folder):
    flags = [*flags_of(clinic.settings), "--workers", 1]
    status = 3 if any(isinstance(answer, str) for answer in answers) else 0
    clinic.frame().assign(id=range(1, PATIENTS + 1)).to_csv(folder / "cases.csv", index=False)
    run("batch", folder / "cases.csv", "--output", folder / "out.parquet", *flags, status=status)
    assert_table_says(pyarrow.parquet.read_table(folder / "out.parquet"), answers)

    (folder / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in clinic.cases()))
    for where in ([], ["--server", address]):
        run("batch", folder / "cases.jsonl", "--output", folder / "out.jsonl", *flags, *where, status=status)
        lines = map(json.loads, (folder / "out.jsonl").read_text().splitlines())
        expected = [without_algorithm(answer) for answer in answers]
        assert [without_algorithm(from_line(line)) for line in lines] == close_to(expected)


def check_classifier(clinic, answers, settings):
    is_answered = [isinstance(answer, dict) for answer in answers]
    frame = clinic.frame()[is_answered].reset_index(drop=True)
    classifier = DifferentiaClassifier(network="clinic", **settings).fit(frame)
    expected = np.array([acted_on(answer) for answer in answers if isinstance(answer, dict)])
    with pytest.warns(UserWarning, match="NO_FINDINGS"):
        predicted = classifier.predict_proba(frame)
    assert predicted == pytest.approx(expected / expected.sum(axis=1, keepdims=True), abs=1e-10)


def check_evaluation(clinic, answers, settings):
    summary = differentia.evaluate("clinic", clinic.frame().assign(diagnosis="flu"), **settings)
    truth = np.array(sorted(DISEASES)) == "flu"
    briers = [((acted_on(answer) - truth) ** 2).sum() for answer in answers if isinstance(answer, dict)]
    assert summary["cases"] == len(briers)
    assert summary["metrics"]["brier"]["value"] == pytest.approx(np.mean(briers), abs=1e-10)
    assert "NO_FINDINGS" in summary["warning_codes"]


def check_prevalence(clinic, answers, settings):
    """At the likeliest shares, each is the mean of the patients' probabilities with those as the priors."""
    estimate = differentia.prevalence("clinic", clinic.frame(), **settings)
    assert estimate.cases == sum(isinstance(answer, dict) for answer in answers)
    assert "NO_FINDINGS" in estimate.warning_codes
    shares = {share.id: min(max(share.fraction, 1e-9), 1 - 1e-8) for share in estimate.diseases}
    if len({disease.variable for disease in clinic.network.diseases}) == 1:
        shares = {disease: share / math.fsum(shares.values()) for disease, share in shares.items()}
    totals = dict.fromkeys(shares, 0.0)
    for answer in clinic.alone(top=0, priors=shares, **settings):
        for disease in answer["diseases"] if isinstance(answer, dict) else ():
            totals[disease["id"]] += disease["probability"]
    assert {disease: total / estimate.cases for disease, total in totals.items()} == pytest.approx(shares, abs=1e-4)
