import csv
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import norm
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB

from differentia import diagnose
from tests.networks import DATA, by_id, needs_data


def table(values, classes):
    return {f"x{at}": cells for at, cells in enumerate(values.T.tolist())} | {"diagnosis": [f"d{c}" for c in classes]}


def posteriors(network, rows):
    answers = (diagnose(network, observations={f"x{at}": value for at, value in enumerate(row)}) for row in rows)
    return [[probability for _, probability in sorted(by_id(answer).items())] for answer in answers]


@pytest.mark.parametrize("smoothing", [1, 0.25])
@pytest.mark.parametrize(("oracle", "states"), [(BernoulliNB, 2), (CategoricalNB, 4)])
def test_discrete_posteriors_match_scikit_learn(fit, oracle, states, smoothing):
    rng = np.random.default_rng(states)
    classes = rng.choice(3, 200, p=[0.6, 0.37, 0.03])
    values = rng.binomial(states - 1, rng.random((3, 6))[classes])
    network = fit(table(values, classes), "--smoothing", smoothing)
    expected = oracle(alpha=smoothing).fit(values, classes).predict_proba(values[:40])
    assert_allclose(posteriors(network, values[:40].tolist()), expected, atol=1e-9, rtol=0)


@pytest.mark.parametrize(("options", "added"), [([], 0), (["--variance-smoothing", 1e-3], 1e-3)])
def test_gaussian_posteriors_match_scikit_learn(fit, options, added):
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=200)
    values = rng.normal(rng.normal(size=(3, 4))[classes], rng.uniform(0.5, 2, (3, 4))[classes]) * [1, 10, 0.1, 3]
    network = fit(table(values, classes), "--max-components", 1, *options)
    expected = GaussianNB(var_smoothing=added).fit(values, classes).predict_proba(values[:40])
    assert_allclose(posteriors(network, values[:40].tolist()), expected, atol=1e-9, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("weights", "means", "deviations"),
    [
        ([1], [0], [1]),
        ([0.7, 0.3], [0, 4], [1, 0.5]),
        ([0.5, 0.5], [0, 0], [1, 6]),
        ([0.2, 0.7, 0.1], [-6, 0, 9], [1, 2, 1]),
    ],
)
def test_mixtures_reach_scikit_learns_likelihood_at_the_size_that_bic_picks(fit, weights, means, deviations):
    rng = np.random.default_rng(1)
    components = rng.choice(len(weights), 900, p=weights)
    values = rng.normal(np.take(means, components), np.take(deviations, components))[:, None]
    gaussian = fit(table(np.vstack([values, values + 1]), [0] * 900 + [1] * 900)).conditionals[1]
    rivals = [GaussianMixture(size, tol=1e-6, max_iter=500, n_init=2, random_state=0).fit(values) for size in (1, 2, 3)]
    best = min(rivals, key=lambda each: each.bic(values))
    densities = norm.pdf(values, gaussian.means[0], gaussian.deviations[0]) @ gaussian.weights[0]
    assert np.count_nonzero(gaussian.weights[0]) == best.n_components == len(weights)
    assert np.log(densities).mean() >= best.score(values) - 1e-7


def test_blank_cells_are_left_out(fit):
    network = fit(
        {"rash": ["yes", "", "no", "yes", "NA", "no"], "diagnosis": ["a", "a", "a", "A", "b", "b"]}, "--smoothing", 0
    )
    assert_allclose(network.conditionals[1].probabilities, [[1 / 3, 2 / 3], [1, 0]])
    assert by_id(diagnose(network)) == pytest.approx({"a": 4 / 6, "b": 2 / 6})


def test_a_constant_column_a_tiny_class_and_an_unseen_state_all_work(fit):
    rng = np.random.default_rng(0)
    columns = {
        "constant": [3.5] * 41,
        "crp": [*rng.normal(10, 3, 40).round(1), 14.0],
        "rash": ["none", "mild"] * 20 + ["severe"],
        "diagnosis": ["common"] * 40 + ["rare"],
    }
    network = fit(columns)
    assert by_id(diagnose(network, observations={"constant": 4})) == pytest.approx(by_id(diagnose(network)))
    for observations in ({"crp": 14.0}, {"crp": 13.0}, {"rash": "severe"}, {"rash": "mild"}):
        assert 0.001 < by_id(diagnose(network, observations=observations))["rare"] < 0.5


def test_column_types_are_shown_and_can_be_overridden(fit, run, tmp_path):
    rng = np.random.default_rng(0)
    columns = {
        "row": range(40),
        "fever": rng.choice(["Yes", "no", "NO"], 40),
        "grade": rng.integers(4, size=40),
        "crp": rng.lognormal(size=40),
        "diagnosis": ["a", "b"] * 20,
    }
    network = fit(columns, "--type", "CRP=log", "--unit", "crp=mg/L", "--type", "grade=continuous")
    assert [(each.id, each.states, each.unit) for each in network.variables[1:]] == [
        ("fever", ("absent", "present"), ""),
        ("grade", (), ""),
        ("crp", (), "mg/L"),
    ]
    assert_allclose(
        network.conditionals[3].weights[0] @ network.conditionals[3].means[0], np.log(columns["crp"][::2]).mean()
    )
    shown = json.loads(run("fit", tmp_path / "cases.csv", "--name", "plain", "--json"))["columns"]
    assert shown == {"row": "ignore", "fever": "binary", "grade": "categorical", "crp": "continuous"}
    assert "1 binary, 1 categorical, 1 continuous, 1 ignore" in run("fit", tmp_path / "cases.csv", "--name", "plain")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"crp": [1.5, 2.5, "<5", 7.25], "diagnosis": "abab"}, "'<5'"),
        ({"crp": [1.5, "1e999"], "diagnosis": "ab"}, "infinite"),
        ({"crp": [1.5, 2.5], "diagnosis": "aa"}, "same diagnosis"),
        ({"crp": [1.5, 2.5], "diagnosis": ["a;b", "b"]}, "--model noisy-or"),
        ({"crp": [1.5, 2.5], "class": "ab"}, "--label"),
    ],
)
def test_a_table_that_cannot_be_learnt_says_why_and_stores_nothing(fit, store, columns, message):
    assert message in fit(columns, status=1)
    assert not store.networks()


@pytest.mark.parametrize(
    "cells", [("1,038.25", "7.5"), ("1.038,25", "7,5"), ("1\xa0038,25", "7,5"), ("1'038.25", "7.5")]
)
def test_thousands_separators_are_read_where_they_are_plain(fit, cells):
    assert fit({"ldh": cells, "diagnosis": "ab"}).conditionals[1].means.ravel().tolist() == [1038.25, 7.5]


def test_a_stray_full_stop_is_pointed_out(fit, run, tmp_path):
    fit({"rash": ["mild", "mild.", "severe"], "diagnosis": ["flu", "Flu.", "cold"]})
    warnings = json.loads(run("fit", tmp_path / "cases.csv", "--name", "fitted", "--json"))["warnings"]
    assert [each.split(" count")[0] for each in warnings[:2]] == ["'mild.' and 'mild'", "'Flu.' and 'flu'"]


def two_classes():
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=120)
    numbers = [rng.normal(classes, 1 + classes), rng.lognormal(classes)]
    return table(
        np.array([rng.binomial(1, 0.3 + 0.4 * classes), rng.binomial(3, 0.3 + 0.3 * classes), *numbers]).T, classes
    )


def test_the_score_card_reproduces_the_posteriors(fit, run, tmp_path):
    columns = two_classes()
    network = fit(columns, "--shared-variance", "--type", "x3=log")
    run("network", "score-card", "fitted", "--output", tmp_path / "card.csv")
    intercept, *lines = csv.DictReader((tmp_path / "card.csv").read_text(encoding="utf-8-sig").splitlines())
    rows = list(zip(*(columns[f"x{at}"] for at in range(4)), strict=True))

    def points(line, value):
        if line["state"]:
            return line["state"] in (f"{value:.0f}", ("absent", "present")[bool(value)])
        return (np.log(value) if line["scale"] == "log" else value) - float(line["centre"])

    odds = [sum(float(each["weight"]) * points(each, row[int(each["finding"][1])]) for each in lines) for row in rows]
    expected = expit(float(intercept["weight"]) + np.array(odds))
    assert_allclose(np.array(posteriors(network, rows))[:, 1], expected, atol=1e-12, rtol=0)


def test_a_network_with_no_score_card_says_why(fit, run, tmp_path):
    assert "two states" in run("network", "score-card", "demo", "--output", tmp_path / "card.csv", status=1)
    fit(two_classes(), "--max-components", 1)
    assert "two variances" in run("network", "score-card", "fitted", "--output", tmp_path / "card.csv", status=1)


@pytest.mark.slow
def test_cross_validation_does_not_score_a_case_with_what_it_taught(fit, run, tmp_path):
    rng = np.random.default_rng(0)
    fit(table(rng.integers(2, size=(60, 600)), [0, 1] * 30))
    seen = json.loads(run("evaluate", tmp_path / "cases.csv", "--json"))
    held_out = json.loads(run("fit", tmp_path / "cases.csv", "--name", "fitted", "--folds", 5, "--json"))
    assert seen["metrics"]["top_1"]["value"] > 0.95
    assert held_out["cross_validation"]["metrics"]["top_1"]["value"] < 0.7
    assert "60 cases" in run("evaluate", tmp_path / "cases.csv")


@pytest.mark.slow
@needs_data
@pytest.mark.parametrize(("name", "label", "least"), [("dermatology", "class", 0.96), ("heart-cleveland", "num", 0.8)])
def test_real_tables_need_no_options(run, name, label, least):
    output = run("fit", DATA / f"case-tables/{name}.csv", "--name", "real", "--label", label, "--folds", 10, "--json")
    assert json.loads(output)["cross_validation"]["metrics"]["top_1"]["value"] >= least


@pytest.mark.parametrize("slips", [[386.0], [999.0] * 8])
def test_a_few_stray_values_are_named_and_do_not_flatten_a_disease(fit, run, tmp_path, slips):
    rng = np.random.default_rng(0)
    temperatures = [*slips, *rng.normal(39, 0.6, 150 - len(slips)), *rng.normal(37.2, 0.6, 150)]
    network = fit({"temp": np.round(temperatures, 1), "diagnosis": ["flu"] * 150 + ["cold"] * 150})
    assert by_id(diagnose(network, observations={"temp": 38.7}))["flu"] > 0.9
    assert f"{slips[0]:g} in case 1" in run("fit", tmp_path / "cases.csv", "--name", "fitted", "--json")


@pytest.mark.parametrize(
    "cells", [["<5"] * 30 + list(range(6, 26, 1)), [f"{n}%" for n in range(50)], ["2.235", 380] * 25]
)
def test_measurements_are_never_quietly_read_as_something_else(fit, cells):
    assert cells[0] in fit({"lab": cells, "diagnosis": "ab" * 25}, status=1)


def test_cases_in_another_unit_are_pointed_out(fit, run, tmp_path):
    fit({"temp": np.linspace(36, 40, 40).round(1), "diagnosis": ["cold"] * 20 + ["flu"] * 20})
    (path := tmp_path / "other.csv").write_text("temp,diagnosis\n101.3,flu\n")
    assert json.loads(run("evaluate", path, "--json"))["out_of_range"] == 1
    assert "Check its unit" in run("fit", path, "--name", "other", "--from", "fitted", status=1)
