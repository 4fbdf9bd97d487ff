import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from benchmarks.generator import layered, patient, qmr_like, with_tables
from benchmarks.harness import column
from benchmarks.honesty import measure_tables
from benchmarks.wide_tables import SHAPES
from differentia import Quality, diagnose, query
from differentia.errors import ImpossibleEvidenceError, InvalidArgumentError, LimitExceededError, UnknownStateError
from differentia.inference.junction._engine import _compile
from differentia_store.network import Disease, Network, NoisyOr, Table, Variable
from tests import oracle
from tests.networks import by_id, flu_and_cold, mixed_cases, observations, two_layer, two_layer_cases

cases = st.one_of(mixed_cases(), two_layer_cases())


def grouped(network, evidence, key):
    """Return the posterior of key(assignment), by enumeration."""
    masses = Counter()
    for states, mass in oracle.joint(network, evidence).items():
        masses[key(states)] += mass
    assume(masses.total() > 0)
    return {value: float(mass / masses.total()) for value, mass in masses.items()}


@pytest.mark.parametrize("method", ["exact", "sample"])
@given(case=mixed_cases(), data=st.data())
def test_marginals_agree_with_enumeration(method, case, data):
    network, evidence = case
    truth = oracle.posterior(network, evidence)
    assume(truth)
    targets = data.draw(st.lists(st.sampled_from([variable.id for variable in network.variables]), unique=True))
    result = query(network, observations=observations(network, evidence), targets=targets, method=method)
    unobserved = [variable.id for place, variable in enumerate(network.variables) if place not in evidence]
    assert list(result.marginals) == (targets or unobserved)
    for name, found in result.marginals.items():
        errors = np.array([*result.standard_errors[name].values()]) if method == "sample" else 0
        slack = 5 * errors + (0.001 if method == "sample" else 1e-11)
        assert np.all(np.abs(np.array([*found.values()]) - truth[1][int(name[1:])]) <= slack)
    assert result.report.log_evidence == pytest.approx(truth[0], abs=0.05 if method == "sample" else 1e-10)


@given(case=mixed_cases(), data=st.data())
def test_joints_agree_with_enumeration(case, data):
    network, evidence = case
    members = data.draw(st.lists(st.sampled_from(range(len(network.variables))), unique=True, min_size=1, max_size=3))
    expected = grouped(network, evidence, lambda states: tuple(f"s{states[member]}" for member in members))
    result = query(network, observations=observations(network, evidence), joint=[f"v{member}" for member in members])
    assert len(result.joint) == math.prod(len(network.variables[member].states) for member in members)
    for row in result.joint:
        assert row.probability == pytest.approx(expected.get(tuple(row.states.values()), 0), abs=1e-11)


@given(cases)
def test_the_most_probable_explanation_agrees_with_enumeration(case):
    network, evidence = case
    expected = grouped(
        network, evidence, lambda states: tuple(sorted(d.id for d in network.diseases if states[d.variable] == d.state))
    )
    found = query(
        network, observations=observations(network, evidence), most_probable_explanation=True
    ).most_probable_explanation
    assert found.proved
    assert found.probability == pytest.approx(max(expected.values()), rel=1e-8)
    assert found.probability == pytest.approx(expected[found.diseases], rel=1e-8)


@pytest.mark.parametrize(("present", "proved"), [(15, True), (80, False)])
def test_an_explanation_at_full_size_cannot_be_improved_by_one_change(present, proved):
    rng = np.random.default_rng(3)
    numbers = qmr_like(rng)
    case = patient(rng, numbers, present)
    found = query(
        numbers.network(), case.present, case.absent, most_probable_explanation=True
    ).most_probable_explanation
    has = np.isin(np.arange(600), [int(name[1:]) for name in found.diseases])
    sets = np.vstack([has, has ^ np.eye(600, dtype=bool)])
    log_absent = np.log1p(-numbers.leaks) + sets @ np.log1p(-numbers.strengths.astype(float)).T
    on, off = ([int(name[1:]) for name in names] for names in (case.present, case.absent))
    scores = np.log(np.where(sets, numbers.priors, 1 - numbers.priors)).sum(1)
    scores += np.log(-np.expm1(log_absent[:, on])).sum(1) + log_absent[:, off].sum(1)
    assert (scores.argmax(), found.proved) == (0, proved)


def test_numbers_too_small_for_a_double_are_still_exact():
    findings = {f"f{index}": (1e-300, {"a": 1e-200, "b": 2e-200}) for index in range(6)}
    answer = diagnose(two_layer({"a": 0.5, "b": 0.5}, findings), list(findings), method="exact")
    total = 1 + 2**6 + 3**6
    assert by_id(answer) == pytest.approx({"a": (1 + 3**6) / total, "b": (2**6 + 3**6) / total})
    assert answer.report.log_evidence == pytest.approx(math.log(total / 4) - 1200 * math.log(10))


def test_table_findings_that_pull_both_ways_do_not_underflow():
    rows = np.array([[[0.999, 0.001]] * 2, [[0.1, 0.9]] * 2])
    names = [f"f{index}" for index in range(600)]
    tables = [Table([0, 1], rows if index < 300 else rows[::-1]) for index in range(600)]
    network = Network([*map(Variable, ["a", "b", *names])], [Table([], [0.7, 0.3]), Table([], [0.5, 0.5]), *tables])
    assert query(network, names).marginals["a"]["present"] == pytest.approx(0.3)


def test_the_tree_is_reused_between_queries():
    network = layered(np.random.default_rng(0), 3, 4, 2, 1)
    query(network, ["v11"])
    before = _compile.cache_info()
    query(network, absent=["v11"])
    assert _compile.cache_info().hits == before.hits + 1


def test_findings_that_are_d_separated_cost_nothing_but_the_log_evidence():
    wide = layered(np.random.default_rng(0), 6, 60, 4, 1)
    size = len(wide.variables)
    apart = [Table([], [0.9, 0.1]), NoisyOr([(size, 1)], [0.8], 0.1), NoisyOr([], [], 0)]
    network = Network([*wide.variables, *map(Variable, ["flu", "fever", "never"])], [*wide.conditionals, *apart])
    present = ["fever", *(f"v{position}" for position in range(size - 60, size))]
    result = query(network, present, targets=["flu"])
    assert (result.report.quality, result.report.log_evidence) == (Quality.EXACT, None)
    assert result.marginals["flu"]["present"] == pytest.approx(0.082 / 0.172)
    with pytest.raises(ImpossibleEvidenceError, match="never"):
        query(network, [*present, "never"], targets=["flu"])


@pytest.mark.parametrize("sharpness", [1, 0.3])
def test_sampling_a_deep_table_network_is_right_within_its_errors(sharpness):
    network = layered(np.random.default_rng(1), 6, 14, 3, sharpness)
    findings = {f"v{position}": position % 3 == 0 for position in range(70, 84)}
    truth = query(network, observations=findings, method="exact")
    result = query(network, observations=findings, method="sample", max_samples=5_000_000)
    assert result.report.quality is Quality.ESTIMATED
    for name, found in result.marginals.items():
        assert (
            abs(found["present"] - truth.marginals[name]["present"])
            <= 4 * result.standard_errors[name]["present"] + 0.001
        )


@pytest.mark.slow
def test_nearly_certain_tables_are_right_and_seldom_unreliable():
    errors, _, unreliable = measure_tables(SHAPES["wide"].case(0.03, index) for index in range(8))
    assert max(errors) <= 0.02
    assert unreliable <= 1


@pytest.mark.parametrize(("checks", "quality"), [(3, Quality.ESTIMATED), (20, Quality.UNRELIABLE)])
def test_many_parity_checks_are_unreliable_when_sampled(checks, quality):
    rng, odd = np.random.default_rng(0), np.indices([2] * 4).sum(axis=0) % 2
    tables = [Table([], [1 - prior, prior]) for prior in rng.uniform(0.05, 0.5, 24)]
    tables += [Table(rng.choice(24, 4, replace=False), np.eye(2)[odd] * (1 - 2e-6) + 1e-6) for _ in range(checks)]
    network = Network([Variable(f"v{at}") for at in range(24 + checks)], tables)
    truth, found = (
        query(network, absent=[f"v{24 + at}" for at in range(checks)], method=method) for method in ("auto", "sample")
    )
    assert (truth.report.quality, found.report.quality) == (Quality.EXACT, quality)
    error = max(abs(row["present"] - truth.marginals[name]["present"]) for name, row in found.marginals.items())
    assert "parity checks" in found.warnings[0] if checks > 3 else error <= 0.015


@pytest.mark.slow
@pytest.mark.parametrize("risks", [{}, {"age": "old", "sex": "f"}])
def test_tables_and_risk_factors_at_full_size(risks):
    rng = np.random.default_rng(2)
    numbers = qmr_like(rng)
    case, network = patient(rng, numbers, 15, [3, 4]), with_tables(rng, numbers.network(), [3, 4, 5])
    findings = {f"t{index}": "mild" if index % 2 else "none" for index in range(6)} | risks
    exact, sampled = (
        diagnose(network, case.present, case.absent, observations=findings, top=0, method=method)
        for method in ("auto", "sample")
    )
    assert (exact.report.quality, sampled.report.quality) == (Quality.EXACT, Quality.ESTIMATED)
    assert column(network, sampled) == pytest.approx(column(network, exact), abs=0.012)


def test_a_state_is_matched_by_its_name_and_never_its_position():
    network = Network([Variable("stage", ("1", "2"))], [Table([], [0.2, 0.8])])
    for value in ("1", 1, 1.0):
        assert query(network, observations={"stage": value}).report.log_evidence == pytest.approx(math.log(0.2))
    with pytest.raises(UnknownStateError, match="'1', '2'"):
        query(network, observations={"stage": "0"})


def test_a_joint_past_the_limit_is_refused():
    with pytest.raises(LimitExceededError, match="1,024"):
        query(layered(np.random.default_rng(0), 1, 11, 0, 1), joint=[f"v{position}" for position in range(11)])


def test_candidates_limit_only_what_is_listed():
    assert by_id(diagnose(flu_and_cold(), ["fever"], candidates=["Flu"], top=1)) == pytest.approx(
        {"flu": 0.328885}, abs=1e-6
    )


@pytest.mark.parametrize("present", [[], ["fever"]])
def test_priors_act_as_if_the_network_had_them_and_do_not_stay(present):
    network = flu_and_cold()
    before = diagnose(network, present)
    local, expected = diagnose(network, present, priors={"flu": 0.4}), diagnose(flu_and_cold(0.4), present)
    assert by_id(local) == pytest.approx(by_id(expected))
    assert [each.prior for each in local.diseases] == pytest.approx([each.prior for each in expected.diseases])
    assert diagnose(network, present) == before


def test_priors_of_exclusive_diseases_leave_the_others_in_proportion():
    network = Network(
        [Variable("d", tuple("abc"))], [Table([], [0.5, 0.3, 0.2])], [Disease(s, 0, at) for at, s in enumerate("abc")]
    )
    assert by_id(diagnose(network, priors={"a": 0.9})) == pytest.approx({"a": 0.9, "b": 0.06, "c": 0.04})
    with pytest.raises(InvalidArgumentError, match="sum of 1"):
        diagnose(network, priors={"a": 0.9, "b": 0.2})


def test_a_prior_under_a_risk_factor_keeps_its_odds_ratio():
    conditionals = [Table([], [0.7, 0.3]), Table([0], [[0.99, 0.01], [0.9, 0.1]])]
    network = Network([Variable("smoker"), Variable("cancer")], conditionals, [Disease("cancer", 1)])
    without, with_ = (
        by_id(diagnose(network, observations={"smoker": smokes}, priors={"cancer": 0.2}))["cancer"]
        for smokes in (False, True)
    )
    assert 0.7 * without + 0.3 * with_ == pytest.approx(0.2)
    assert with_ / (1 - with_) / (without / (1 - without)) == pytest.approx(11)


@pytest.mark.parametrize("method", ["exact", "sample"])
def test_the_server_answers_queries_as_the_library_does(store, client, method):
    store.add("flu", flu_and_cold())
    arguments = {"targets": ["flu"], "joint": ["flu", "cold"], "most_probable_explanation": True, "method": method}
    assert client.query(["fever"], priors={"flu": 0.3}, **arguments) == query(
        "flu", ["fever"], priors={"flu": 0.3}, **arguments
    )
    assert client.diagnose(candidates=["flu"], priors={"flu": 0.3}) == diagnose(candidates=["flu"], priors={"flu": 0.3})
