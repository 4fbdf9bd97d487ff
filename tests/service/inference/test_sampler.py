from functools import partial
from itertools import product

import numpy as np
import pytest

from benchmarks.generator import Numbers, patient, qmr_like
from benchmarks.hard_cases import KINDS, scattered
from benchmarks.harness import column
from benchmarks.honesty import measure, measure_misses, measure_tables, never_exact
from benchmarks.rival_explanations import RIVAL_KINDS, partitions, unknown_sex_and_age
from benchmarks.wide_tables import SHAPES, graded, risk_factors
from differentia import Quality, diagnose, query
from differentia.app.questions import prepared_for
from differentia.inference import reduce
from differentia.inference.sampler import _proposal
from differentia.inference.sampler._explanations import search
from differentia.inference.splitting import Tree
from differentia_store.network import Disease, Network, NoisyOr, Table, Variable


@pytest.fixture(scope="module")
def generated():
    numbers = qmr_like(np.random.default_rng(1))
    return numbers, numbers.network()


@pytest.fixture(scope="module")
def slow_case():
    numbers, case = scattered(np.random.default_rng(0))
    return numbers.network(), case.present


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_cases_built_to_mislead_are_right_within_their_errors(kind):
    errors, covered, unreliable = measure(kind, range(10, 16), range(6))
    assert max(errors) <= 0.02
    assert np.mean(covered) >= 0.98
    assert unreliable == 0


@pytest.mark.slow
@pytest.mark.parametrize("kind", RIVAL_KINDS)
def test_every_rival_explanation_gets_its_weight(kind):
    misses = measure_misses(kind, range(12))
    assert misses.excesses.max() <= 0.005
    assert misses.unreliable == 0


def test_rivals_under_risk_factors_are_reached_when_those_are_too_many_to_hold(monkeypatch):
    monkeypatch.setattr("differentia.inference.sampler._engine._MOST_PARTS", 1)
    misses = measure_misses(unknown_sex_and_age, range(12))
    assert misses.excesses.max() <= 0.02
    assert misses.unreliable == 0


def test_the_likeliest_of_three_look_alikes_is_found_by_the_automatic_method():
    # A, B and C share 26 findings. Six denials rule out B, and C is A with ten times the prior.
    rng = np.random.default_rng(0)
    priors = [1e-5, 1e-5, 1e-4, *[1e-4] * 44]
    strengths = np.zeros((32, len(priors)), np.float32)
    strengths[:26, :3] = strengths[26:, 1] = 0.9
    strengths[:26, 3:] = 0.2 * (rng.random((26, 44)) < 0.25)
    network = Numbers(np.array(priors), np.full(32, 0.001), strengths).network()
    findings = [f"f{finding}" for finding in range(32)]
    with never_exact():
        answer = diagnose(network, findings[:26], findings[26:])
    assert answer.report.algorithm == "likelihood-weighting"
    assert (answer.diseases[0].id, answer.diseases[0].probability) == ("d2", pytest.approx(10 / 11, abs=0.005))


@pytest.mark.parametrize("seed", range(10))
def test_the_search_finds_the_heaviest_set_and_weighs_every_set_exactly(seed):
    rng = np.random.default_rng(seed)
    strengths = (rng.uniform(0.3, 1, (9, 12)) * (rng.random((9, 12)) < 0.4)).astype(np.float32)
    strengths[:, :2] += 0.01 * (strengths[:, :2] == 0)  # so that no finding is absorbed, and every disease is kept
    numbers = Numbers(10 ** rng.uniform(-5, -2, 12), 10 ** rng.uniform(-6, -3, 9), strengths)
    problem = reduce(prepared_for(numbers.network()).model, np.arange(12, 21), np.ones(9, np.int64), np.arange(12))

    def weight(has):
        chances = 1 - (1 - numbers.leaks) * (1 - strengths[:, has].astype(float)).prod(axis=1)
        return chances.prod() * np.where(has, numbers.priors, 1 - numbers.priors).prod()

    found = search(Tree(problem, lambda: None), 128)
    weights = np.array([weight(found.assignment(place) == 1) for place in range(len(found.shares))])
    assert found.shares == pytest.approx(weights / weights.sum(), rel=1e-6)
    assert weights.max() == max(weight(np.array(has)) for has in product((False, True), repeat=12))


@pytest.fixture
def misled(monkeypatch):
    """Make the proposal blind: it takes every finding to be nearly free, and so favours cheap diseases."""
    price_causes = _proposal.price_causes

    def cheap_prices(*arguments):
        causes = price_causes(*arguments)
        return causes._replace(prices=np.maximum(causes.prices, 0.9))

    monkeypatch.setattr(_proposal, "price_causes", cheap_prices)
    monkeypatch.setattr("differentia.inference.sampler._sampler.grow_first_strata", lambda *_: None)
    monkeypatch.setattr("differentia.inference.sampler._sampler._STRATA_FOR_PROMISES", 0)


@pytest.mark.usefixtures("misled")
def test_the_search_mends_a_proposal_that_misses_heavy_explanations():
    misses = measure_misses(partitions, range(3))
    assert misses.unreliable == 0
    assert misses.excesses.max() <= 0.02


@pytest.mark.usefixtures("misled")
def test_an_explanation_that_stays_out_of_reach_makes_the_answer_unreliable(monkeypatch):
    monkeypatch.setattr("differentia.inference.sampler._strata._MOST_STRATA", 1)
    numbers, case = partitions(np.random.default_rng(0))
    answer = diagnose(numbers.network(), case.present, method="sample", max_samples=20_000)
    assert answer.report.quality is Quality.UNRELIABLE
    assert "out of the sampler's reach" in answer.warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "sharpness", "networks"),
    [("wide", 0.3, [215]), ("wide", 0.03, [165, 204, 215]), ("deep", 0.1, [25, 37]), ("mixed", 0.03, [18, 19, 30])],
)
def test_modes_of_tables_that_belief_propagation_overlooks_are_reached(shape, sharpness, networks):
    errors, covered, unreliable = measure_tables(SHAPES[shape].case(sharpness, seed) for seed in networks)
    assert max(errors) <= 0.015
    assert np.mean(covered) >= 0.98
    assert unreliable == 0


@pytest.mark.parametrize(
    ("case", "seeds"), [(partial(risk_factors, 12, 10, 12), (14, 20, 76, 81)), (graded, (59, 87, 98))]
)
def test_rare_diseases_among_tables_are_right_within_their_errors(case, seeds):
    errors, covered, unreliable = measure_tables(map(case, seeds))
    assert max(errors) <= 0.015
    assert np.mean(covered) >= 0.98
    assert unreliable == 0


def test_a_mode_with_no_room_in_the_proposal_makes_the_answer_unreliable(monkeypatch):
    monkeypatch.setattr("differentia.inference.sampler._scouting.MOST_VIEWS", 2)
    network, findings = SHAPES["wide"].case(0.03, 165)
    answer = query(network, observations=findings, method="sample")
    assert answer.report.quality is Quality.UNRELIABLE
    assert "out of the sampler's reach" in answer.warnings[0]


@pytest.mark.parametrize("links_are_from", [0, 1])
def test_hundreds_of_variables_that_are_nearly_always_in_their_second_state(links_are_from):
    count = 300
    conditionals = [Table([], [0.001, 0.999])] * count
    conditionals.append(NoisyOr([(0, 0), (1, 0)], [0.9, 0.5], 0.001))
    conditionals.append(NoisyOr([(cause, links_are_from) for cause in range(count)], [0.001] * count, 0.1))
    diseases = [Disease(f"v{position}", position, 0) for position in range(count)]
    network = Network([Variable(f"v{position}") for position in range(count + 2)], conditionals, diseases)
    for findings in ({"v300": True, "v301": False}, {"v300": True, "v301": True}):
        truth, found = (diagnose(network, observations=findings, top=0, method=way) for way in ("exact", "sample"))
        assert found.report.log_evidence == pytest.approx(truth.report.log_evidence, abs=0.05)
        assert column(network, found) == pytest.approx(column(network, truth), abs=0.01)


@pytest.mark.parametrize("present", [60, 100, 300])
def test_seeds_agree_with_very_many_findings(generated, present):
    numbers, network = generated
    case = patient(np.random.default_rng(present), numbers, present)
    answers = [diagnose(network, case.present, case.absent, top=0, method="sample", seed=seed) for seed in (1, 2)]
    found, errors = (
        np.array([column(network, each, field) for each in answers]) for field in ("probability", "standard_error")
    )
    assert np.all(np.abs(found[0] - found[1]) <= 4 * np.hypot(*errors) + 0.001)
    assert answers[0].report.log_evidence == pytest.approx(answers[1].report.log_evidence, abs=0.1)
    assert {answer.report.quality for answer in answers} == {Quality.ESTIMATED}


@pytest.mark.parametrize("wanted", [0.02, 0.0015])
def test_sampling_stops_at_the_wanted_error(slow_case, wanted):
    answer = diagnose(*slow_case, method="sample", standard_error=wanted, top=0)
    assert answer.report.quality is Quality.ESTIMATED
    assert wanted / 5 < max(disease.standard_error for disease in answer.diseases) <= wanted


@pytest.mark.parametrize("cap", [256, 1000, 5000])
def test_a_budget_that_runs_out_makes_the_answer_unreliable(slow_case, cap):
    answer = diagnose(*slow_case, method="sample", max_samples=cap)
    assert answer.report.quality is Quality.UNRELIABLE
    assert answer.report.sampling.sample_count <= cap
    assert "unreliable" in answer.warnings[0]


def test_findings_that_need_a_hundred_diseases_are_unreliable_and_finite(generated):
    present = [f"f{finding}" for finding in range(0, 3000, 10)]
    answer = diagnose(generated[1], present, top=0, max_samples=20_000)
    assert answer.report.quality is Quality.UNRELIABLE
    assert np.isfinite([answer.report.log_evidence, *column(generated[1], answer)]).all()
