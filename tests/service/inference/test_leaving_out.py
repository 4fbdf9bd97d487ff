"""Advice from a few passes, or from the same samples, against the exact engine and against one inference each."""

import math

import numpy as np
import pytest

from benchmarks.generator import Numbers
from benchmarks.hard_cases import no_leaks, twins, typical
from benchmarks.honesty import never_exact
from benchmarks.rival_explanations import decoys, look_alikes
from differentia import Quality, diagnose, explain, suggest
from differentia_store.network import Disease, Network, NoisyOr, Table, Variable
from tests.networks import by_id
from tests.service.inference.test_sweep import random_case


@pytest.mark.parametrize("seed", range(6))
def test_leaving_out_in_one_pass_agrees_with_an_inference_for_each_finding(seed):
    network, present, _ = random_case(seed, 15, 18 + 3 * seed, 0.45 - seed / 25)
    absent, present = present[:2], present[2:]

    def log_odds(present, absent):
        sides = [diagnose(network, present, absent, observations={"d0": has}, method="exact") for has in (True, False)]
        return sides[0].report.log_evidence - sides[1].report.log_evidence

    answer, whole = explain(network, present, absent, disease="d0", top=0, method="exact"), log_odds(present, absent)
    for each in answer.findings:
        rest = ([name for name in names if name != each.id] for names in (present, absent))
        assert each.log_odds_change == pytest.approx(whole - log_odds(*rest), abs=1e-9)
    for each in answer.attributions:
        without = diagnose(network, [name for name in present if name != each.id], absent, top=0, method="exact")
        gate = network.conditionals[[variable.id for variable in network.variables].index(each.id)]
        ratio = math.exp(without.report.log_evidence - answer.report.log_evidence)
        links = zip(gate.causes[:, 0], gate.strengths, strict=True)
        expected = {f"d{at}": by_id(without)[f"d{at}"] * strength * ratio for at, strength in links}
        assert {cause.id: cause.probability for cause in each.causes} == pytest.approx(expected, rel=1e-8)
        assert each.leak == pytest.approx(gate.leak * ratio, rel=1e-8)


@pytest.mark.parametrize(
    ("kind", "error_rate"), [(typical, 0), (twins, 0), (twins, 0.02), (look_alikes, 0), (decoys, 0), (no_leaks, 0)]
)
def test_advice_from_samples_is_close_to_the_exact(kind, error_rate):
    numbers, case = kind(np.random.default_rng(1))
    asked, given = (numbers.network(), case.present[:16], case.absent[:4]), {"error_rate": error_rate}
    truth, best = explain(*asked, **given, method="exact"), suggest(*asked, **given, top=3, method="exact")
    with never_exact():
        found, advice = explain(*asked, **given, disease=truth.disease.id), suggest(*asked, **given, top=3)
    assert {found.report.algorithm, advice.report.algorithm} == {"likelihood-weighting"}
    changes = {each.id: each.log_odds_change for each in truth.findings}
    for finding in found.findings:
        assert finding.log_odds_change == pytest.approx(changes[finding.id], abs=3 * (finding.standard_error or 0))
    causes = [{each.id: each.causes[0].probability for each in own.attributions} for own in (found, truth)]
    assert causes[0] == pytest.approx(causes[1], abs=0.01)
    gains = [[each.information_gain for each in own.suggestions] for own in (advice, best)]
    assert gains[0] == pytest.approx(gains[1], abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_triage_from_the_same_samples_is_close_to_the_exact(seed):
    numbers, case = look_alikes(np.random.default_rng(seed))
    plain = numbers.network()
    diseases = [Disease(disease.id, disease.variable, urgency=1 + disease.variable % 4) for disease in plain.diseases]
    asked = Network(plain.variables, plain.conditionals, diseases), case.present, case.absent
    truth = diagnose(*asked, method="exact")
    found = diagnose(*asked, method="sample")
    assert found.report.quality is Quality.ESTIMATED
    assert found.triage.probabilities == pytest.approx(truth.triage.probabilities, abs=0.02)
    assert found.triage.urgency == truth.triage.urgency


@pytest.mark.parametrize("leak", [0, 1e-9, 1e-3])
def test_leaving_out_a_finding_that_needs_a_graded_cause(leak):
    variables = [Variable(f"d{at}", ("none", "mild", "severe")) for at in range(3)] + [Variable("f"), Variable("g")]
    causes = [(at, state) for at in range(3) for state in (1, 2)]
    conditionals = [Table([], [0.9, 0.05, 0.05])] * 3
    conditionals += [NoisyOr(causes, [0.5, 0.9] * 3, leak), NoisyOr(causes, [0.3, 0.6] * 3, 0.3)]
    network = Network(variables, conditionals, [Disease("severe", 0, 2)])
    truth, found = (explain(network, ["f", "g"], method=method) for method in ("exact", "sample"))
    changes = {finding.id: finding.log_odds_change for finding in truth.findings}
    for finding in found.findings:
        assert finding.log_odds_change == pytest.approx(changes[finding.id], abs=3 * finding.standard_error)


@pytest.mark.parametrize("leak", [0, 1e-7, 1e-5])
def test_leaving_out_the_one_finding_that_rules_out_a_look_alike(leak):
    # d0 and d1 share six findings, and only d0 has f6. d2 explains f7, as d1 does.
    strengths = np.zeros((8, 4), np.float32)
    strengths[:6, :2] = strengths[6, 0] = strengths[7, 1:3] = 0.9
    strengths[6, 3] = 1e-4
    leaks = np.array([1e-4] * 6 + [leak, 1e-2])
    network = Numbers(np.array([1e-4, 1e-5, 1e-2, 1e-5]), leaks, strengths).network()
    present = [f"f{finding}" for finding in range(8)]
    truth, found = (explain(network, present, disease="d2", method=method) for method in ("exact", "sample"))
    changes = {finding.id: finding.log_odds_change for finding in truth.findings}
    for finding in found.findings:
        assert finding.log_odds_change == pytest.approx(changes[finding.id], abs=3 * finding.standard_error)
