import json
import math

import pytest

from differentia import simulate
from differentia_store.network import Disease, Network, NoisyOr, Table, Variable
from tests.networks import exactly_one, flu_and_cold

# Given the sign, the diseases have 0.6, 0.2, 0.2 and 0; with nothing known, 0.25 each.
ONE_OF_FOUR = Network(
    [Variable("disease", ("a", "b", "c", "<d>")), Variable("sign")],
    [Table([], [0.25] * 4), NoisyOr([(0, 0), (0, 1), (0, 2)], [0.6, 0.2, 0.2], 0)],
    [Disease(name, 0, state) for state, name in enumerate(("a", "b", "c", "<d>"))],
)


@pytest.fixture
def evaluate(run, tmp_path):
    def evaluate(text, *flags, name="cases.csv"):
        (tmp_path / name).write_text(text)
        return json.loads(run("evaluate", tmp_path / name, "--json", *flags))

    return evaluate


def test_figures_worked_out_by_hand(evaluate, store, tmp_path):
    store.add("four", ONE_OF_FOUR)
    rows = "id,sign,diagnosis\n1,yes,a\n2,yes,A\n3,yes,b\n<script>,,<d>\n5,yes,mumps\n6,yes,\n"
    summary = evaluate(rows, "--report", tmp_path / "report.html")
    expected = {
        "top_1": 0.5,
        "top_3": 1,
        "mrr": (1 + 1 + 0.4 + 0.4) / 4,
        "top_1_per_disease": 1 / 3,
        "mrr_per_disease": (1 + 0.4 + 0.4) / 3,
        "log_loss": -math.log(0.6 * 0.6 * 0.2 * 0.25) / 4,
        "brier": (0.24 + 0.24 + 1.04 + 0.75) / 4,
        "calibration_error": 3 / 4 * (2 / 3 - 0.6),
    }
    assert {key: summary["metrics"][key]["value"] for key in expected} == pytest.approx(expected)
    assert [each["cases"] for each in summary["skipped"]] == [1, 1]
    assert {miss["id"] for miss in summary["worst_misses"]} == {"3", "<script>"}
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert not any(text in page for text in ("<script", "<d>", "http"))


def test_several_diseases_or_none(evaluate, store):
    store.add("flu", flu_and_cold())
    metrics = evaluate('{"diagnosis": ["flu", "cold"]}\n{"diagnosis": []}\n', name="cases.jsonl")["metrics"]
    assert metrics["top_1"]["value"] == metrics["top_1_per_disease"]["value"] == 1
    assert metrics["log_loss"]["value"] == pytest.approx(-math.log(0.1 * 0.2 * 0.9 * 0.8) / 2)


@pytest.mark.slow
def test_a_revision_is_judged_against_another_before_it_is_active(evaluate, store):
    store.add("flu", flu_and_cold(0.6))
    store.add("flu", flu_and_cold(0.1), activate=False)
    cases = "".join(json.dumps(case) + "\n" for case in simulate(flu_and_cold(0.1), 2000))
    summary = evaluate(cases, "--network", "flu@2", "--against", "flu@1", "--workers", 2, name="cases.jsonl")
    assert summary == evaluate(cases, "--network", "flu@2", "--against", "flu@1", "--workers", 1, name="cases.jsonl")
    assert summary["difference"]["log_loss"]["high"] < 0
    top_1 = summary["metrics"]["top_1"]
    ill = sum('"diagnosis": []' not in line for line in cases.splitlines())
    assert top_1["high"] - top_1["low"] == pytest.approx(
        3.92 * math.sqrt(top_1["value"] * (1 - top_1["value"]) / ill), rel=0.15
    )


def test_a_file_with_no_labels_says_so(run, tmp_path):
    (tmp_path / "cases.csv").write_text("fever\nyes\n")
    assert "--label" in run("evaluate", tmp_path / "cases.csv", status=1)


def test_with_one_case_of_each_disease_the_intervals_per_disease_are_those_per_case(store, run, tmp_path):
    store.add("many", exactly_one({f"d{n}": (n + 1) / 210 for n in range(20)}, {"sign": [0.5] * 20}, 0.1))
    (tmp_path / "cases.csv").write_text("sign,diagnosis\n" + "".join(f"yes,d{n}\n" for n in range(20)))
    metrics = json.loads(run("evaluate", tmp_path / "cases.csv", "--json"))["metrics"]
    assert metrics["top_10_per_disease"] == pytest.approx(metrics["top_10"])
