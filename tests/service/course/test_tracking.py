import json
import math
from datetime import date
from itertools import pairwise, product

import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from numpy.testing import assert_allclose
from scipy.stats import norm

from differentia import Network, read_network, track_course, write_network
from differentia.errors import ImpossibleEvidenceError, InvalidArgumentError, InvalidNetworkError, NoCourseError
from differentia_store.network import Course, Disease, Gaussian, Table, Variable, Weight

STAGES = ("mild", "severe", "end")
COUGH, MEANS = np.array([0.2, 0.6, 0.9]), np.array([0.0, 1.0, 3.0])
MATRIX = ((0.8, 0.2, 0.0), (0.1, 0.7, 0.2), (0.0, 0.0, 1.0))
RATES = ((0, 0.3, 0.1), (0.2, 0, 0.5), (0, 0, 0))


def staged(initial=(0.7, 0.3, 0), deviation=1.0, **course):
    """The stage's own prior has a zero, which tracking must not depend on."""
    marker = Gaussian([0], np.ones((3, 1)), MEANS[:, None], np.full((3, 1), deviation))
    return Network(
        [Variable("stage", STAGES), Variable("cough"), Variable("marker", ())],
        [Table([], [0.9, 0.1, 0]), Table([0], np.stack([1 - COUGH, COUGH], 1)), marker],
        [Disease(stage, 0, at) for at, stage in enumerate(STAGES)],
        course=Course(initial=initial, **course),
    )


def likelihoods(findings):
    coughs = {True: COUGH, False: 1 - COUGH, None: np.ones(3)}[findings.get("cough")]
    return coughs * (norm.pdf(findings["marker"], MEANS) if "marker" in findings else 1)


def by_series(rates, time):
    """A matrix exponential that shares nothing with SciPy's."""
    generator = (np.array(rates) - np.diag(np.sum(rates, axis=1))) * time
    return sum(np.linalg.matrix_power(generator, power) / float(math.factorial(power)) for power in range(60))


def table_of(track, field):
    return np.array([list(getattr(visit, field).values()) for visit in track.visits])


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("model", ["matrix", "rates", "max-entropy"])
def test_short_chains_match_enumeration(model, seed):
    rng = np.random.default_rng(seed)
    count, initial, matrix = 1 + seed % 5, rng.dirichlet(np.ones(3)), rng.dirichlet(np.ones(3), 3)
    rates, (by_cough, by_marker) = rng.random((3, 3)) * (1 - np.eye(3)), rng.normal(size=(2, 3))
    times = rng.uniform(0.1, 1.5, count).cumsum()
    seen = [{"cough": bool(rng.integers(2)), "marker": rng.normal(1, 2)} for _ in times]
    seen = [{key: value for key, value in each.items() if rng.random() < 0.7} for each in seen]
    weights = [
        Weight(finding="cough", state="present", by_stage=by_cough),
        Weight(finding="marker", centre=1, by_stage=by_marker),
    ]
    course = (
        {"rates": rates} if model == "rates" else {"matrix": matrix, "weights": weights if model != "matrix" else None}
    )
    visits = [{"time": times[at], "findings": seen[at]} for at in rng.permutation(count)]
    track = track_course(staged(initial, **course), visits, horizons=[2])

    def factor(at, before, stage):
        row = (
            initial
            if at == 0
            else by_series(rates, times[at] - times[at - 1])[before]
            if model == "rates"
            else matrix[before]
        )
        if model != "max-entropy":
            return row[stage] * likelihoods(seen[at])[stage]
        odds = row * np.exp(by_cough * seen[at].get("cough", 0) + by_marker * (seen[at].get("marker", 1) - 1))
        return odds[stage] / odds.sum()

    def paths(length):
        every = product(range(3), repeat=length)
        return {path: math.prod(factor(at, *pair) for at, pair in enumerate(pairwise((0, *path)))) for path in every}

    def marginal(masses, at):
        return np.bincount([path[at] for path in masses], list(masses.values())) / sum(masses.values())

    whole = paths(count)
    best, total = max(whole, key=whole.get), sum(whole.values())
    assert_allclose(table_of(track, "filtered"), [marginal(paths(at + 1), at) for at in range(count)], atol=1e-12)
    assert_allclose(table_of(track, "smoothed"), [marginal(whole, at) for at in range(count)], atol=1e-12)
    assert (track.path, track.path_probability) == (
        tuple(STAGES[at] for at in best),
        pytest.approx(whole[best] / total),
    )
    if model == "max-entropy":
        assert (track.log_likelihood, track.forecasts) == (None, ())
        assert "no likelihood of the findings, and no forecast" in track.warnings[-1]
    else:
        ahead = by_series(rates, 2) if model == "rates" else matrix @ matrix
        assert track.log_likelihood == pytest.approx(math.log(total), abs=1e-12)
        assert_allclose(list(track.forecasts[0].stages.values()), marginal(whole, -1) @ ahead, atol=1e-12)


@pytest.mark.slow
def test_ten_thousand_visits_match_hmmlearn():
    oracle = GaussianHMM(3, init_params="", random_state=0)
    oracle.startprob_, oracle.transmat_ = np.array([0.7, 0.2, 0.1]), np.random.default_rng(0).dirichlet(np.ones(3), 3)
    oracle.means_, oracle.covars_, oracle.n_features = MEANS[:, None], np.ones((3, 1)), 1
    values = oracle.sample(10_000)[0]
    visits = [{"time": at, "findings": {"marker": value}} for at, value in enumerate(values[:, 0])]
    track = track_course(staged(oracle.startprob_, matrix=oracle.transmat_), visits)
    assert track.log_likelihood == pytest.approx(oracle.score(values), abs=1e-6)
    assert_allclose(table_of(track, "smoothed"), oracle.predict_proba(values), atol=1e-9)
    assert track.path == tuple(STAGES[at] for at in oracle.predict(values))


def test_a_stage_too_unlikely_for_a_double_is_not_ruled_out():
    visits = [{"time": 0, "findings": {"stage": "mild"}}, {"time": 1, "findings": {"marker": 3}}]
    track = track_course(staged(deviation=0.01, matrix=MATRIX), visits)
    assert track.path == ("mild", "severe")
    assert track.log_likelihood == pytest.approx(math.log(0.7 * 0.2) + norm.logpdf(3, 1, 0.01))


def test_an_exactly_timed_stage_has_a_density_and_is_never_assumed():
    network = staged(rates=RATES, exactly_timed=["end"])
    visits = [{"time": 0, "findings": {"stage": "mild"}}, {"time": 1}, {"time": 3, "findings": {"stage": "end"}}]
    track = track_course(network, visits)
    assert track.log_likelihood == pytest.approx(math.log(0.7 * by_series(RATES, 3)[0] @ np.array(RATES)[:, 2]))
    assert track.visits[1].filtered["end"] == 0
    assert "exactly timed" in track_course(network, [{"time": 0, "findings": {"marker": 5}}]).warnings[0]


@pytest.mark.parametrize(
    ("visits", "error", "message"),
    [
        ([{"time": 1}, {"time": 1.0}], InvalidArgumentError, "two visits at 1"),
        ([{"time": 1, "present": ["mild"]}, {"time": 2, "present": ["end"]}], ImpossibleEvidenceError, "visit at 2"),
        ([{"time": 1}, {"time": "2024-01-01"}], InvalidArgumentError, "one kind"),
        ([{"time": math.nan}], InvalidArgumentError, "must be a number"),
        ([{"time": 1, "cough": True}], InvalidArgumentError, "no key but"),
        ([{"time": 1, "present": ["cuogh"]}], InvalidArgumentError, "Did you mean 'cough'"),
        ([], InvalidArgumentError, "no visit"),
    ],
)
def test_a_bad_history_names_the_patient(store, client, visits, error, message):
    store.add("staged", staged(matrix=MATRIX))
    with pytest.raises(error, match=f"Patient p7: .*{message}"):
        client.track_course(visits, patient="p7", network="staged")


def test_dates_count_in_the_courses_unit_in_process_and_over_grpc(store, client, tmp_path):
    write_network(staged(rates=RATES, time_unit="weeks"), tmp_path / "staged.json")
    store.add("staged", read_network(tmp_path / "staged.json"))
    visits = [{"time": "2024-01-15T01:00+01:00", "present": ["cough"]}, {"time": date(2024, 1, 1)}]
    track = client.track_course(visits, horizons=[0.5], network="staged")
    assert json.dumps(track.to_dict()) == json.dumps(track_course("staged", visits, horizons=[0.5]).to_dict())
    assert (
        track.log_likelihood == track_course("staged", [{"time": 0}, {"time": 2, "present": ["cough"]}]).log_likelihood
    )
    with pytest.raises(InvalidArgumentError, match="time_unit"):
        track_course(staged(rates=RATES), visits)


def test_a_network_must_suit_its_course(client):
    with pytest.raises(NoCourseError):
        client.track_course([{"time": 0}])
    with pytest.raises(InvalidNetworkError, match="cannot have parents"):
        Network(
            [Variable("old"), Variable("stage")],
            [Table([], [0.5, 0.5]), Table([0], np.eye(2))],
            [Disease("well", 1, 0), Disease("ill", 1, 1)],
            course=Course(initial=(1, 0), matrix=np.eye(2)),
        )


@pytest.mark.parametrize("remote", [False, True])
def test_a_file_of_patients_goes_on_past_a_bad_one(store, address, run, tmp_path, remote):
    store.add("staged", staged(matrix=MATRIX))
    visits, where = tmp_path / "visits.csv", ["--network", "staged", *["--server", address] * remote]
    visits.write_text("Patient,Time,Cough,marker\n<b>,2,yes,\n007,1,no,0.5\n<b>,1,,2\n007,1,no,0.5\n")
    assert "Patient 007: There are two visits" in run(
        "course", "track", visits, *where, "--output", tmp_path / "out.csv", status=3
    )
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 1 + 3 * 3 + 1
    line = json.loads(
        run("course", "track", visits, *where, "--only", "<b>", "--json", "--report", tmp_path / "p.html")
    )
    expected = track_course("staged", [{"time": 1, "findings": {"marker": 2}}, {"time": 2, "present": ["cough"]}])
    assert line == {"patient": "<b>", **expected.to_dict()}
    assert "patient &lt;b&gt;" in (tmp_path / "p.html").read_text()
    assert "Log-likelihood" in run("course", "track", visits, *where, "--only", "<b>")
