from functools import partial

import numpy as np
import pytest

from benchmarks.generator import patient, qmr_like
from benchmarks.hard_cases import KINDS, scattered
from benchmarks.harness import column
from benchmarks.honesty import measure, measure_tables
from benchmarks.wide_tables import SHAPES, graded, risk_factors
from differentia import Quality, diagnose, query


@pytest.fixture(scope="module")
def generated():
    numbers = qmr_like(np.random.default_rng(1))
    return numbers, numbers.network()


@pytest.fixture(scope="module")
def slow_case():
    numbers, case = scattered(np.random.default_rng(0))
    return numbers.network(), case.present


@pytest.mark.parametrize("kind", KINDS)
def test_cases_built_to_mislead_are_right_within_their_errors(kind):
    errors, covered, unreliable = measure(kind, range(10, 16), range(6))
    assert max(errors) <= 0.02
    assert np.mean(covered) >= 0.98
    assert unreliable == 0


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
