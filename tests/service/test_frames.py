"""Frames, scikit-learn and populations."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.optimize import minimize
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.populations import population, share_scores
from differentia import diagnose, diagnose_many, errors, evaluate, fit, prevalence, read_network, simulate
from differentia.sklearn import DifferentiaClassifier
from tests.networks import CLINIC, DATA, by_id, exactly_one, needs_data, two_layer

ROWS = {
    "fever": [True, False, None, True, False, None, True],
    "rash": [0, 1, None, 0, 7, None, 0],
    "pain": ["mild", "None", "bad", " none|mild ", "mild", None, "none"],
    "crp": [20.0, None, 3.5, 1e9, 2.0, None, 2.5],
}


@pytest.mark.parametrize("settings", [{}, {"error_rate": 0.05, "priors": {"flu": 0.6}, "top": 2}])
@pytest.mark.parametrize(
    "kind", [pd.DataFrame, pl.DataFrame, pa.table, lambda rows: pd.DataFrame(rows).convert_dtypes()]
)
def test_a_frame_gives_its_own_kind_with_the_numbers_of_one_case_at_a_time(kind, settings):
    results = diagnose_many(CLINIC, frame := kind(ROWS), **settings)
    assert type(results) is type(frame)
    rows = pa.table(results).to_pylist()
    assert [each["error_reason"] for each in rows if each["id"] == "5"] == ["UNKNOWN_STATE"]
    for number in (0, 1, 2, 3, 5, 6):
        answer = diagnose(CLINIC, observations={name: own[number] for name, own in ROWS.items()}, **settings)
        found = [each for each in rows if each["id"] == str(number + 1)]
        assert [(each["rank"], each["disease"]) for each in found] == [*enumerate(by_id(answer), start=1)]
        for row, disease in zip(found, answer.diseases, strict=True):
            numbers = [row[key] for key in ("probability", "calibrated_probability", "prior", "log_evidence")]
            expected = [disease.probability, disease.calibrated_probability, disease.prior, answer.report.log_evidence]
            assert numbers == pytest.approx(expected, abs=1e-12)
            assert (row["triage"], row["warnings"]) == (answer.triage.urgency, " ".join(answer.warnings) or None)


@pytest.mark.filterwarnings("ignore:The findings cannot tell")
def test_an_index_categories_and_rows():
    frame = pd.DataFrame({"fever": pd.Categorical(["yes", None]), "cough": [pd.NA, True]}, index=["a", "b"])
    results = diagnose_many("demo", frame, top=1)
    results.loc[0, "probability"] = 0  # Arrow's buffers would be read-only
    assert results["id"].tolist() == ["a", "b"]
    assert diagnose("demo", observations=frame.assign(ID=7).loc["b"]) == diagnose("demo", ["cough"])
    assert diagnose_many("demo", [{"id": "x", "present": ["cough"]}], top=1)["id"].to_pylist() == ["x"]
    with pytest.warns(UserWarning, match="ids are the frame's index"):
        assert diagnose_many("demo", frame.reset_index(drop=True)[1:], top=1)["id"].tolist() == ["1"]
    assert [each.group for each in prevalence("demo", frame.assign(site=["NA", "EU"]), by="site").groups] == [
        "EU",
        "NA",
    ]
    with pytest.raises(errors.InvalidArgumentError, match="rows of a table"):
        diagnose_many("demo", [{"fever": 0}])
    with pytest.raises(errors.UnknownFindingError, match="feevr"):
        diagnose_many("demo", frame.rename(columns={"fever": "feevr"}))


@needs_data
@pytest.mark.filterwarnings("ignore:Cells that hold", "ignore:The findings cannot tell")
@pytest.mark.slow
def test_real_deaths_give_the_numbers_of_a_batch(run, store, tmp_path):
    store.add("va", read_network(DATA / "interva/network"))
    run("batch", DATA / "interva/deaths.csv", "--output", tmp_path / "out.parquet", "--prior", "b_0101=0.1")
    results = diagnose_many("va", deaths := pd.read_csv(DATA / "interva/deaths.csv"), priors={"b_0101": 0.1})
    pd.testing.assert_frame_equal(results, pd.read_parquet(tmp_path / "out.parquet"), rtol=1e-10)
    printed = json.loads(run("prevalence", DATA / "interva/deaths.csv", "--json"))["diseases"]
    shares = {each.id: each.fraction for each in prevalence("va", deaths).diseases}
    assert {each["id"]: each["fraction"] for each in printed} == pytest.approx(shares, abs=1e-4)


@needs_data
def test_shares_of_simulated_deaths_are_near_and_covered():
    accuracy, _, covered = share_scores(read_network(DATA / "interva/network"), range(4))
    assert accuracy >= 0.89
    assert covered >= 0.9


def test_shares_of_independent_diseases_maximise_the_likelihood():
    links = {"f": (0.05, {"a": 0.8, "b": 0.3}), "g": (0.02, {"b": 0.7}), "h": (0.1, {"a": 0.5, "b": 0.5})}
    cases = list(simulate(two_layer({"a": 0.3, "b": 0.1}, links), 2000))
    network = two_layer({"a": 0.01, "b": 0.5}, links)
    has = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
    absent = np.array(
        [
            [
                (1 - leak) * np.prod([1 - own.get(d, 0) * x for d, x in zip("ab", row, strict=True)])
                for leak, own in links.values()
            ]
            for row in has
        ]
    )
    seen = np.array([[name in case["present"] for name in links] for case in cases])
    likelihoods = np.where(seen[:, None], 1 - absent, absent).prod(axis=2)
    best = minimize(
        lambda p: -np.log(likelihoods @ np.where(has, p, 1 - p).prod(axis=1)).sum(),
        [0.2, 0.2],
        bounds=[(0.01, 0.9)] * 2,
    )
    found = prevalence(network, cases)
    assert [each.fraction for each in found.diseases] == pytest.approx(best.x, abs=2e-4)
    # The estimates of many such populations vary as the inverse of the information, which is summed here outright.
    patterns = np.array([*np.ndindex(2, 2, 2)], bool)
    given = np.where(patterns[:, None], 1 - absent, absent).prod(axis=2)
    priors = np.where(has, best.x, 1 - best.x)
    slopes = given @ (np.where(has, 1, -1) * priors[:, ::-1])
    errors = np.sqrt(np.diag(np.linalg.inv(len(cases) * (slopes.T / (given @ priors.prod(axis=1))) @ slopes)))
    assert [each.high - each.low for each in found.diseases] == pytest.approx(2 * 1.96 * errors, rel=0.05)


@pytest.mark.filterwarnings("ignore:The findings cannot tell")
def test_groups_a_report_and_a_new_revision(run, store, tmp_path):
    links = {f"f{at}": np.roll([0.8, 0.1, 0.1], at)[[0, 1, 2, 2]] for at in range(6)}
    store.add("n", network := exactly_one(dict.fromkeys(["a", "<b>", "c", "twin"], 0.25), links, 0.01))
    parts = [population(network, 800, seed, 6) for seed in (1, 2)]
    pd.concat([frame.assign(Site=site) for (frame, *_), site in zip(parts, "NS", strict=True)]).to_csv(
        path := tmp_path / "cases.csv", index=False
    )
    found = json.loads(run("prevalence", path, "--by", "site", "--store", "--report", tmp_path / "r.html", "--json"))
    assert (found["stored"], found["warning_codes"][0]) == ("n@2", "INDISTINGUISHABLE")
    assert "c and twin" in found["warnings"][0]
    for group, (frame, truth, _) in zip(found["groups"], parts, strict=True):
        own, alone = {each["id"]: each for each in group["diseases"]}, prevalence(network, frame).diseases
        assert all(own[each.id]["fraction"] == pytest.approx(each.fraction, abs=1e-6) for each in alone)
        assert own["twin"]["low"] <= truth[3] <= own["twin"]["high"]
    assert by_id(diagnose("n")) == pytest.approx({each["id"]: each["fraction"] for each in found["diseases"]}, abs=1e-6)
    assert "&lt;b&gt;" in (tmp_path / "r.html").read_text()
    assert "95% interval" in run("prevalence", path, "--by", "site")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.slow
def test_fit_and_evaluate_take_frames_as_the_commands_take_files(run, store, tmp_path, address):
    cases = list(simulate(CLINIC, 300))
    frame = pd.DataFrame(
        [{**each["findings"], "fever": "fever" in each["present"], "diagnosis": each["diagnosis"][0]} for each in cases]
    )
    frame.to_csv(path := tmp_path / "cases.csv", index=False)
    run("fit", path, "--name", "n")
    assert fit(frame).digest == fit(pl.read_csv(path)).digest == store.get("n").digest
    printed = json.loads(run("evaluate", path, "--json", "--workers", 1))
    assert json.loads(json.dumps(evaluate("n", frame))) == printed
    store.add("clinic", CLINIC)
    local = json.loads(run("evaluate", path, "--json", "--network", "clinic@1", "--report", tmp_path / "r.html"))
    remote = json.loads(run("evaluate", path, "--json", "--network", "clinic@1", "--server", address))
    assert all(remote["metrics"][key] == pytest.approx(own) for key, own in local["metrics"].items())


@parametrize_with_checks([DifferentiaClassifier()])
@pytest.mark.slow
def test_the_estimator_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.slow
def test_naive_bayes_agrees_with_scikit_learn_and_works_in_its_tools():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=200)
    answers = rng.random((200, 6)) < rng.random((3, 6))[labels]
    ours = pickle.loads(pickle.dumps(DifferentiaClassifier().fit(answers, labels)))
    assert ours.predict_proba(answers) == pytest.approx(BernoulliNB().fit(answers, labels).predict_proba(answers))
    frame = pd.DataFrame(
        {"size": rng.normal(labels), "site": np.array(["arm", "leg", "eye"])[labels], "yes": answers[:, 0]}
    )
    frame.loc[::7, "size"], frame.loc[0, "site"] = np.nan, "once"
    assert cross_val_score(Pipeline([("model", DifferentiaClassifier())]), frame, labels).min() > 0.9
    assert GridSearchCV(DifferentiaClassifier(), {"smoothing": [0.1, 1e6]}).fit(frame, labels).best_params_ == {
        "smoothing": 0.1
    }
    noisy = DifferentiaClassifier("noisy-or").fit(answers, several := answers[:, :2].astype(int))
    assert (noisy.predict(answers) == several).all()
    assert DifferentiaClassifier(network=ours.network_).fit(answers, labels).score(answers, labels) == ours.score(
        answers, labels
    )
    wrapped = DifferentiaClassifier(network=CLINIC).fit(patients := pd.DataFrame({"fever": [True, False]}))
    assert wrapped.predict(patients).tolist() == ["flu", "cold"]


def test_a_notebook_shows_tables_in_which_text_stays_text():
    network = two_layer({"<b>flu": 0.1}, {"spots": (0.1, {"<b>flu": 1})})
    for shown in (network._repr_html_(), diagnose(network, ["spots"])._repr_html_()):
        assert "<td>&lt;b&gt;flu</td>" in shown


def test_candidates_limit_what_a_batch_and_a_frame_list(run, tmp_path):
    cases = tmp_path / "cases.csv"
    cases.write_text("id,cough,fever\na,yes,yes\n")
    candidates = ["pneumonia", "bronchitis"]
    answer = diagnose("demo", ["cough", "fever"], candidates=candidates)
    expected = [(disease.id, disease.probability) for disease in answer.diseases]
    run("batch", cases, "--output", tmp_path / "out.parquet", "--candidate", "pneumonia", "--candidate", "bronchitis")
    from_frame = diagnose_many("demo", pd.read_csv(cases), candidates=candidates)
    for table in (pd.read_parquet(tmp_path / "out.parquet"), from_frame):
        assert list(zip(table["disease"], table["probability"], strict=True)) == expected
