"""Explain and Suggest against enumeration in rational arithmetic."""

import io
import json
import math
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from benchmarks.generator import layered
from benchmarks.harness import workload
from differentia import Quality, diagnose, errors, explain, suggest
from differentia.diagnosis import _prospects
from differentia_store.network import Disease, NoisyOr, Ontology
from tests import oracle
from tests.networks import by_id, exactly_one, flu_and_cold, mixed_cases, observations, two_layer, two_layer_cases
from tests.servers import ENDLESS

any_case = st.one_of(mixed_cases(6), two_layer_cases())


def mass(table):
    return sum(table.values())


def where(table, variable, state):
    return sum(each for states, each in table.items() if states[variable] == state)


def log(fraction):
    return math.log(fraction.numerator) - math.log(fraction.denominator) if fraction else -math.inf


def log_odds(network, evidence, disease):
    table = oracle.joint(network, evidence)
    has = Fraction(where(table, disease.variable, disease.state))
    return log(has) - log(mass(table) - has)


@given(case=any_case, pick=st.integers(0, 99))
def test_every_number_of_an_explanation(case, pick):
    network, evidence = case
    table, disease = oracle.joint(network, evidence), network.diseases[pick % len(network.diseases)]
    assume(mass(table) > 0)
    answer = explain(network, observations=observations(network, evidence), disease=disease.id, top=0)
    position = {variable.id: at for at, variable in enumerate(network.variables)}
    assert sorted(position[each.id] for each in answer.findings) == sorted(evidence)
    for influence in answer.findings:
        rest = {variable: state for variable, state in evidence.items() if variable != position[influence.id]}
        after, before = log_odds(network, evidence, disease), log_odds(network, rest, disease)
        assert influence.log_odds_change == pytest.approx(0 if after == before else after - before, abs=1e-8)

    gates = {v: each for v, each in enumerate(network.conditionals) if isinstance(each, NoisyOr)}
    present = [v for v, gate in gates.items() if evidence.get(v) == gate.triggered_state]
    assert sorted(position[each.id] for each in answer.attributions) == present
    names = {(each.variable, each.state): each.id for each in network.diseases}
    for attribution in answer.attributions:
        gate, fired = gates[position[attribution.id]], defaultdict(Fraction)
        for states, share in ((states, each / mass(table)) for states, each in table.items() if each):
            share /= oracle.chance(gate, states, gate.triggered_state)
            fired["leak"] += share * Fraction(gate.leak)
            for (parent, state), strength in zip(gate.causes.tolist(), gate.strengths.tolist(), strict=True):
                name = f"{network.variables[parent].id}={network.variables[parent].states[state]}"
                fired[names.get((parent, state), name)] += share * Fraction(strength) * (states[parent] == state)
        found = {each.id: each.probability for each in attribution.causes} | {"leak": attribution.leak}
        assert {name: found.get(name, 0) for name in fired} == pytest.approx(fired, abs=1e-9)

    for typical in answer.typical_findings:
        finding = position[typical.id]
        state = network.variables[finding].states.index(typical.state)
        expected = [oracle.posterior(network, e)[1][finding][state] for e in ({disease.variable: disease.state}, {})]
        assert finding not in evidence
        assert [typical.probability, typical.prior] == pytest.approx(expected, abs=1e-9)


def summed_entropy(network, table, chosen):
    total, bits = mass(table), 0.0
    for variable in {each.variable for each in chosen or network.diseases}:
        states = [each.state for each in chosen if each.variable == variable]
        states = states or range(len(network.variables[variable].states))
        shares = [where(table, variable, state) / total for state in states]
        bits -= sum(share * math.log2(share) for share in (*shares, 1 - sum(shares)) if share > 1e-300)
    return bits


@given(case=any_case, hidden=st.sets(st.integers(0, 14), max_size=3), choose=st.booleans())
def test_every_number_of_the_suggestions(case, hidden, choose):
    network, evidence = case
    evidence = {v: state for v, state in evidence.items() if v not in hidden and v != len(network.variables) - 1}
    network = network.replace(diseases=network.diseases[:3])
    table, chosen = oracle.joint(network, evidence), network.diseases[:choose]
    assume(mass(table) > 0)
    result = suggest(network, observations=observations(network, evidence), top=0, candidates=[d.id for d in chosen])
    position = {variable.id: at for at, variable in enumerate(network.variables)}
    unknown = set(position.values()) - set(evidence) - {each.variable for each in network.diseases}
    assert (sorted(position[each.id] for each in result.suggestions), result.exhaustive) == (sorted(unknown), True)
    for suggestion in result.suggestions:
        finding, left = position[suggestion.id], 0.0
        answers = {answer.state: answer for answer in suggestion.answers}
        for state, name in enumerate(network.variables[finding].states):
            after = {states: each for states, each in table.items() if states[finding] == state}
            if chance := mass(after) / mass(table):
                left += chance * summed_entropy(network, after, chosen)
                moved = {d.id: where(after, d.variable, d.state) / mass(after) for d in chosen or network.diseases}
                assert answers[name].probability == pytest.approx(chance, abs=1e-9)
                assert answers[name].diseases == pytest.approx(moved, abs=1e-9)
        assert suggestion.information_gain == pytest.approx(summed_entropy(network, table, chosen) - left, abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("group", ["k10", "k20"])
def test_the_shortlist_holds_the_best_question_at_full_size(group):
    network, ratios = workload().network, []
    for case in workload().groups[group][:3]:
        quick, full = (suggest(network, case.present, case.absent, top=top) for top in (1, 0))
        assert (quick.exhaustive, full.exhaustive) == (False, True)
        ratios.append(quick.suggestions[0].information_gain / full.suggestions[0].information_gain)
    assert min(ratios) >= 0.95


def test_the_shortlist_works_for_tables_and_for_chosen_diseases(monkeypatch):
    monkeypatch.setattr(_prospects, "_OPERATIONS", 0)
    monkeypatch.setattr(_prospects, "_MOST_CELLS", 0)
    rng = np.random.default_rng(0)
    tables = layered(rng, 4, 12, 2, 0.5).replace(diseases=[Disease(f"d{at}", at) for at in range(4)])
    links = {f"f{at}": rng.random(30) * (rng.random(30) < 0.3) for at in range(80)}
    single = exactly_one({f"d{at}": 1 / 30 for at in range(30)}, links, 0.01)
    for network, chosen in ((tables, []), (tables, ["d1"]), (single, []), (single, ["d1", "d2"])):
        quick, full = (suggest(network, top=top, candidates=chosen) for top in (1, 0))
        assert (quick.suggestions[0], quick.exhaustive) == (full.suggestions[0], False)


def test_costs_and_exclusions():
    best, second, *_ = suggest(None, ["cough"]).suggestions
    assert suggest(None, ["cough"], exclude=[best.name]).suggestions[0] == second
    assert suggest(None, ["cough"], costs={best.id: 100}).suggestions[0] == second
    with pytest.raises(errors.InvalidArgumentError, match="above 0"):
        suggest(None, costs={best.id: 0})


def test_on_an_ontology_nothing_implied_is_asked_and_moves_are_those_of_diagnose():
    links = {name: [0.1 * at, 0.7 - 0.1 * at] for at, name in enumerate(["eye", "lens", "cataract", "ear", "lobe"], 1)}
    ontology = Ontology(broader={"lens": ("eye",), "cataract": ("lens",), "lobe": ("ear",)})
    network = exactly_one({"a": 0.5, "b": 0.5}, links, 0.01).replace(ontology=ontology)
    (only,) = suggest(network, ["lens"], ["ear"]).suggestions
    assert only.id == "cataract"
    assert only.answers[1].diseases == pytest.approx(by_id(diagnose(network, ["lens", "cataract"], ["ear"])))


def test_odds_past_double_precision_are_still_explained():
    findings = {f"f{at}": (1e-9, {"d": 0.9}) for at in range(60)}
    answer = explain(two_layer({"d": 0.5}, findings), list(findings))
    assert [each.log_odds_change for each in answer.findings] == pytest.approx([math.log(0.9e9)] * 60)


def test_sampled_advice_says_so_and_is_close():
    present = ["cough", "fever", "nausea"]
    exact, sampled = (explain(None, present, disease="flu", method=method) for method in ("exact", "sample"))
    assert sampled.report.quality is Quality.ESTIMATED
    for truth, found in zip(*(sorted(each.findings, key=lambda f: f.id) for each in (exact, sampled)), strict=True):
        assert abs(found.log_odds_change - truth.log_odds_change) < 4 * found.standard_error
    exact, sampled = (suggest(None, present, top=0, method=method) for method in ("exact", "sample"))
    assert sampled.report.quality is Quality.ESTIMATED
    gains = [{each.id: each.information_gain for each in result.suggestions} for result in (exact, sampled)]
    assert gains[1] == pytest.approx(gains[0], abs=0.015)


@pytest.mark.parametrize("function", [explain, suggest])
def test_the_server_agrees_and_deadlines_hold(client, function):
    remote = getattr(client, function.__name__)
    for options in ({}, {"method": "sample", "top": 1}):
        assert remote(["cough"], ["fever"], **options) == function(None, ["cough"], ["fever"], **options)
    with pytest.raises(errors.DeadlineExceededError):
        function(None, ["cough", "fever"], timeout=0.05, **ENDLESS)


def test_the_commands_and_the_page(store, run, tmp_path, client):
    store.add("odd", two_layer({"<b>flu": 0.1}, {"<i>spots": (0.1, {"<b>flu": 1}), "itch": (0.1, {})}))
    text = run("explain", "itch", "--absent", "<i>spots", "--report", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert all(part in shown for part in ("rules it out", "itch (unexplained)") for shown in (text, page))
    assert "&lt;i&gt;spots" in page
    assert "<b>flu" not in page
    assert client.explain(absent=["<i>spots"]).findings[0].log_odds_change == -math.inf
    assert json.loads(run("suggest", "--json"))["suggestions"][0]["id"] == "<i>spots"
    store.add("odd", flu_and_cold())
    assert "nothing left" in run("suggest", "fever")


def test_an_interview(run, tmp_path, monkeypatch):
    first = suggest(None, ["cough"], top=1).suggestions[0].id
    second = suggest(None, ["cough"], [first], top=1).suggestions[0].id
    third = suggest(None, ["cough"], [first], exclude=[second], top=1).suggestions[0].id
    monkeypatch.setattr("sys.stdin", io.StringIO("couhg\nCough\n\nundo\ny\nu\nmaybe\nn\nskip\nYES\nquit\n"))
    run("consult", "--save", path := tmp_path / "case.json")
    assert json.loads(run("diagnose", "--case", path, "--json")) == diagnose(None, ["cough", third], [first]).to_dict()
    assert "exists" in run("consult", "--save", path, status=1)
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n" * 50))
    assert "No further question" in run("consult", "--case", path, "--save", path)
