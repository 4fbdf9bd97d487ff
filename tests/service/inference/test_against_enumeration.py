import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from differentia import Quality, diagnose
from differentia.errors import ImpossibleEvidenceError
from tests import oracle
from tests.networks import mixed_cases, observations, two_layer_cases

cases = st.one_of(two_layer_cases(), mixed_cases())


def answer_and_truth(network, evidence, method):
    """Return None, having checked the error, if the evidence is impossible."""
    truth = oracle.posterior(network, evidence)
    arguments = {"observations": observations(network, evidence), "top": 0, "method": method}
    if truth is None:
        with pytest.raises(ImpossibleEvidenceError) as error:
            diagnose(network, **arguments)
        named = re.findall(r"(\w+) = ", str(error.value))
        conflict = {v: state for v, state in evidence.items() if network.variables[v].id in named}
        assert sum(oracle.joint(network, conflict).values()) == 0
        return None
    log_evidence, marginals = truth
    expected = {disease.id: marginals[disease.variable][disease.state] for disease in network.diseases}
    return diagnose(network, **arguments), expected, log_evidence


@given(cases)
def test_exact_inference_agrees_with_enumeration(case):
    if found := answer_and_truth(*case, "exact"):
        answer, expected, log_evidence = found
        assert answer.report.quality is Quality.EXACT
        assert answer.report.log_evidence == pytest.approx(log_evidence, abs=1e-10)
        assert {each.id: each.probability for each in answer.diseases} == pytest.approx(expected, rel=1e-9, abs=1e-14)


@given(cases)
def test_sampling_agrees_with_enumeration(case):
    if found := answer_and_truth(*case, "sample"):
        answer, expected, log_evidence = found
        assert answer.report.quality is Quality.ESTIMATED
        assert answer.report.log_evidence == pytest.approx(log_evidence, abs=0.05)
        for each in answer.diseases:
            assert abs(each.probability - expected[each.id]) <= 5 * each.standard_error + 0.001


@given(mixed_cases(most_variables=5))
def test_priors_are_the_marginals_without_evidence(case):
    network, _ = case
    _, marginals = oracle.posterior(network, {})
    expected = {disease.id: marginals[disease.variable][disease.state] for disease in network.diseases}
    assert {each.id: each.prior for each in diagnose(network, top=0).diseases} == pytest.approx(expected, abs=1e-12)
