"""Decide, against a brute-force decision tree, pyAgrum's influence diagrams and Pauker and Kassirer's thresholds."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import norm

import differentia
from benchmarks.generator import patient, qmr_like
from differentia import decide, errors, read_network
from differentia_store.network import Action, Disease, Gaussian, Network, Table, Variable
from tests import oracle
from tests.networks import exactly_one, mixed_cases, observations, two_layer, two_layer_cases

EMBOLISM = Path(__file__).parents[3] / "docs/embolism"


def with_knowledge(network, **by_id):
    variables = [dataclasses.replace(variable, **by_id.get(variable.id, {})) for variable in network.variables]
    return network.replace(variables=variables)


def floats(network, evidence):
    return {states: float(mass) for states, mass in oracle.joint(network, evidence).items() if mass}


def brute_force(network, table, actions, harms, is_open=lambda test, states, done: True, depth=99, done=frozenset()):
    """Return the expected loss of each action and each first test, by trying every order."""
    total = sum(table.values())
    chances = {
        disease.id: sum(mass for states, mass in table.items() if states[disease.variable] == disease.state) / total
        for disease in network.diseases
    }
    losses = {
        action.id: action.loss + sum(loss * chances[d] for d, loss in action.losses.items()) for action in actions
    }
    for test in harms.keys() - done if depth else ():
        if is_open(test, next(iter(table)), done):
            loss = harms[test]
            for result in {states[test] for states in table}:
                part = {states: mass for states, mass in table.items() if states[test] == result}
                after = brute_force(network, part, actions, harms, is_open, depth - 1, done | {test})
                loss += sum(part.values()) / total * min(after.values())
            losses[network.variables[test].id] = loss
    return losses


def losses_of(decision):
    return {choice.id: choice.expected_loss for choice in (*decision.actions, *decision.tests)}


def random_actions(network, rng):
    return [
        Action(
            name,
            rng.uniform(0, 5),
            {disease.id: rng.uniform(-5, 50) for disease in network.diseases if rng.random() < 0.7},
        )
        for name in ("wait", "treat", "refer")
    ]


def random_problem(seed, exclusive=False, test_count=4):
    """Return a network whose findings from f1 on are tests, and their harms by position."""
    rng = np.random.default_rng(seed)
    priors = {f"d{index}": rng.uniform(0.05, 0.4) for index in range(3)}
    links = {f"f{index}": rng.random(3) ** 2 for index in range(test_count + 1)}
    if exclusive:
        network = exactly_one({d: p / sum(priors.values()) for d, p in priors.items()}, links, 0.05)
    else:
        network = two_layer(
            priors, {f: (0.05, dict(zip(priors, strengths, strict=True))) for f, strengths in links.items()}
        )
    network = with_knowledge(network, **{f: {"harm": rng.uniform(0, 0.5)} for f in list(links)[1:]})
    harms = {position: variable.harm for position, variable in enumerate(network.variables) if variable.harm}
    return network.replace(actions=random_actions(network, rng)), harms


def position_of(network, name):
    return [variable.id for variable in network.variables].index(name)


def played_out(network, table, step):
    """Return the loss of following a plan, times the table's mass."""
    mass = sum(table.values())
    if not step.next:
        return mass * brute_force(network, table, network.actions, {})[step.id]
    test = position_of(network, step.id)
    loss = mass * network.variables[test].harm
    for following in step.next:
        result = network.variables[test].states.index(following.result)
        part = {states: chance for states, chance in table.items() if states[test] == result}
        assert following.probability == pytest.approx(sum(part.values()) / mass)
        loss += played_out(network, part, following)
    return loss


@given(case=st.one_of(mixed_cases(6), two_layer_cases()), seed=st.integers(0, 999))
def test_any_network_agrees_with_a_brute_force_tree(case, seed):
    network, evidence = case
    rng = np.random.default_rng(seed)
    diseases = {disease.variable for disease in network.diseases}
    tests = [v for v in range(len(network.variables)) if v not in diseases][:3]
    evidence = {v: state for v, state in evidence.items() if v not in tests}
    table = floats(network, evidence)
    assume(sum(table.values()) > 1e-200)
    harms = {test: rng.choice([0, 0.1, 1]) for test in tests}
    network = network.replace(actions=random_actions(network, rng))
    by_name = {network.variables[test].id: harm for test, harm in harms.items()}
    decision = decide(network, observations=observations(network, evidence), harms=by_name)
    expected = brute_force(network, table, network.actions, harms)
    assert losses_of(decision) == pytest.approx(expected, abs=1e-7)
    assert expected[decision.test or decision.action] == pytest.approx(min(expected.values()), abs=1e-7)


@pytest.mark.parametrize("seed", range(12))
def test_the_plan_loses_what_it_says_and_no_other_loses_less(seed):
    network, harms = random_problem(seed, exclusive=seed % 2)
    table = floats(network, {position_of(network, "f0"): 1})
    decision = decide(network, ["f0"])
    least = min(brute_force(network, table, network.actions, harms).values())
    assert decision.plan.expected_loss == pytest.approx(least)
    assert played_out(network, table, decision.plan) / sum(table.values()) == pytest.approx(least)
    assert (decision.depth, decision.exhaustive) == (4, True)


@pytest.mark.parametrize("seed", range(6))
def test_slips_touch_the_findings_given_and_not_the_tests_to_come(seed):
    network, harms = random_problem(seed, exclusive=seed % 2, test_count=2)
    given = position_of(network, "f0")
    table = {states: mass * (0.9 if states[given] else 0.1) for states, mass in floats(network, {}).items()}
    expected = pytest.approx(brute_force(network, table, network.actions, harms))
    assert losses_of(decide(network, ["f0"], error_rate=0.1)) == expected
    assert losses_of(decide(network, observations={"f0": {"likelihood": {"present": 9, "absent": 1}}})) == expected


@pytest.mark.parametrize("seed", range(4))
def test_with_a_temperature_the_tree_starts_from_the_calibrated_probabilities(seed):
    network, harms = random_problem(seed, exclusive=True)
    table = floats(network, {position_of(network, "f0"): 1})
    raw = np.bincount([states[0] for states in table], list(table.values()))
    tempered = {states: mass * raw[states[0]] ** (1 / 3 - 1) for states, mass in table.items()}
    decision = decide(network.replace(temperature=3), ["f0"])
    assert losses_of(decision) == pytest.approx(brute_force(network, tempered, network.actions, harms))


@pytest.mark.parametrize("seed", range(4))
def test_a_test_waits_for_its_gate(seed):
    network, harms = random_problem(seed)
    gated = with_knowledge(network, f2={"asked_if": "f1"}, f3={"asked_if": "f0"})
    f0, f1, f2, f3 = (position_of(network, f"f{index}") for index in range(4))
    for evidence, codes in (({f0: 1}, ()), ({f0: 0}, ()), ({}, ("NOT_SCORED", "NO_FINDINGS"))):

        def is_open(test, states, done, evidence=evidence):
            return {f2: f1 in done and states[f1], f3: evidence.get(f0)}.get(test, True)

        decision = decide(gated, observations=observations(network, evidence))
        expected = brute_force(network, floats(network, evidence), network.actions, harms, is_open)
        assert losses_of(decision) == pytest.approx(expected)
        assert decision.warning_codes == codes


def test_a_forced_order_agrees_with_an_influence_diagram():
    diagrams = pytest.importorskip("pyagrum")
    for seed in range(8):
        rng = np.random.default_rng(seed)
        prior, treating, missing = rng.uniform([0.02, 2, 20], [0.5, 8, 60])
        harms = rng.uniform(0, 0.6, 2)
        positive = rng.uniform([0.02, 0.7], [0.5, 0.99], (2, 2))  # by test, then without and with the disease
        tables = [np.column_stack([1 - chances, chances]) for chances in positive]
        network = Network(
            [Variable("d"), Variable("t0", harm=harms[0]), Variable("t1", harm=harms[1], asked_if="t0=absent|present")],
            [Table([], [1 - prior, prior]), *(Table([0], table) for table in tables)],
            [Disease("d", 0)],
            actions=[Action("wait", 0, {"d": missing}), Action("treat", treating)],
        )
        # The third result is "not done". The second test shows nothing unless the first was done.
        diagram = diagrams.fastID(
            "d->r0[3]<-*do0->$h0; d->r1[3]<-*do1->$h1; do0->r1; do0->do1; r0->do1;"
            "do0->*act; r0->act; do1->act; r1->act; act->$u<-d"
        )
        diagram.cpt("d").fillWith([1 - prior, prior])
        for has, first, second in np.ndindex(2, 2, 2):
            diagram.cpt("r0")[{"d": has, "do0": first}] = [*tables[0][has], 0] if first else [0, 0, 1]
            shown = [*tables[1][has], 0] if first and second else [0, 0, 1]
            diagram.cpt("r1")[{"d": has, "do0": first, "do1": second}] = shown
            diagram.utility("u")[{"d": has, "act": first}] = -treating if first else -missing * has
        for index, harm in enumerate(harms):
            diagram.utility(f"h{index}").fillWith([0, -harm])
        engine = diagrams.ShaferShenoyLIMIDInference(diagram)
        engine.makeInference()
        decision = decide(network)
        assert decision.plan.expected_loss == pytest.approx(-engine.MEU()["mean"])
        assert (decision.test == "t0") == bool(engine.optimalDecision("do0").toarray()[1])


@pytest.mark.parametrize("seed", range(10))
def test_the_thresholds_of_one_test_are_pauker_and_kassirers(seed):
    rng = np.random.default_rng(seed)
    sensitivity, specificity, risk, benefit, harm = rng.uniform([0.8, 0.7, 2, 10, 0], [0.999, 0.99, 6, 4000, 0.5])
    network = Network(
        [Variable("d"), Variable("t", harm=harm * (seed > 0))],
        [Table([], [0.9, 0.1]), Table([0], [[specificity, 1 - specificity], [1 - sensitivity, sensitivity]])],
        [Disease("d", 0)],
        actions=[Action("wait", 0, {"d": benefit + risk}), Action("treat", risk)],
    )
    harm = network.variables[1].harm
    testing = ((1 - specificity) * risk + harm) / ((1 - specificity) * risk + sensitivity * benefit)
    treating = (specificity * risk - harm) / (specificity * risk + (1 - sensitivity) * benefit)
    found = decide(network).driver.thresholds
    assert [(threshold.below, threshold.above) for threshold in found] == [("wait", "t"), ("t", "treat")]
    assert [threshold.probability for threshold in found] == pytest.approx(
        [testing, treating], rel=1e-9 if harm else 1e-5
    )
    (only,) = decide(network, harms={"t": 100}).driver.thresholds
    assert only.probability == pytest.approx(risk / (risk + benefit))


@pytest.mark.parametrize("seed", range(8))
def test_the_best_choice_changes_at_each_threshold_and_at_the_tipping_point(seed):
    network, harms = random_problem(seed, exclusive=seed % 2, test_count=3)
    table = floats(network, {position_of(network, "f0"): 1})
    decision = decide(network, ["f0"], curves=True)
    driver = decision.driver
    (disease,) = [disease for disease in network.diseases if disease.id == driver.id]

    def losses_at(probability):
        ratios = [(1 - probability) / (1 - driver.probability), probability / driver.probability]
        moved = {states: mass * ratios[states[disease.variable] == disease.state] for states, mass in table.items()}
        return brute_force(network, moved, network.actions, harms)

    for threshold in driver.thresholds:
        for step, choice in ((-1e-6, threshold.below), (1e-6, threshold.above)):
            losses = losses_at(threshold.probability + step)
            assert losses[choice] == pytest.approx(min(losses.values()), abs=1e-10)
    curves = {choice.id: choice.curve[40] for choice in (*decision.actions, *decision.tests)}
    assert curves == pytest.approx(losses_at(driver.curve[40]))

    def advice_with(choice, disease, value):
        key = f"{choice}:{disease}"
        return decide(network, ["f0"], **{"harms": {choice: value}} if choice[0] == "f" else {"losses": {key: value}})

    tipping = decision.tipping_point
    share = abs(tipping.changed_to / tipping.value - 1)
    beyond = tipping.changed_to + 1e-4 * (tipping.changed_to - tipping.value)
    assert advice_with(tipping.choice, tipping.disease, beyond).plan.id == tipping.then_best != decision.plan.id
    numbers = [(network.variables[test].id, "", harm) for test, harm in harms.items()]
    for action in network.actions:
        numbers += [(action.id, whom, loss) for whom, loss in {"": action.loss, **action.losses}.items()]
    for choice, whom, value in numbers:
        for factor in (1 + 0.99 * share, max(1 - 0.99 * share, 1e-9)):
            assert advice_with(choice, whom, value * factor).plan.id == decision.plan.id


def test_a_d_dimer_is_worth_doing_because_it_can_spare_a_scan():
    network = read_network(EMBOLISM)
    plan = decide(network, priors={"pe": 0.06}).plan
    assert [plan.id, *(step.id for step in plan.next)] == ["d-dimer", "wait", "ct"]
    alone = decide(network, priors={"pe": 0.06}, observations={"ct": None, "ultrasound": None})
    assert (alone.test, [test.id for test in alone.tests]) == (None, ["d-dimer"])
    for prior, action in ((0.002, "wait"), (0.98, "treat")):
        answer = decide(network, priors={"pe": prior}, harms={"d-dimer": 0}).to_dict()
        assert (answer["action"], answer["test"]) == (action, None)


def test_beyond_the_budget_it_says_how_deep_it_looked():
    network, _ = random_problem(1, exclusive=True, test_count=6)
    assert decide(network).exhaustive
    many = exactly_one({"a": 0.3, "b": 0.7}, {f"f{index}": [0.3 + index / 200, 0.1] for index in range(100)}, 0.05)
    harms = {f"f{index}": 0.1 for index in range(100)}
    decision = decide(many, losses={"wait:a": 10, "treat": 3}, harms=harms)
    assert (decision.depth, decision.exhaustive, decision.test) == (1, False, "f99")
    assert "SHALLOW_SEARCH" in decision.warning_codes
    positive = 0.05 + 0.95 * np.array([0.795, 0.1])
    assert decision.plan.expected_loss == pytest.approx(0.1 + 3 * positive @ [0.3, 0.7] + 10 * 0.3 * (1 - positive[0]))


def test_a_measurement_is_a_test_in_ranges():
    network = Network(
        [Variable("d"), Variable("troponin", (), harm=0.1)],
        [Table([], [0.8, 0.2]), Gaussian([0], [[1], [1]], [[0], [3]], [[1], [1]])],
        [Disease("d", 0)],
        actions=[Action("wait", 0, {"d": 20}), Action("treat", 4)],
    )
    decision = decide(network)
    cut = float(next(step for step in decision.plan.next if step.id == "treat").result.split()[0])
    treated = 0.8 * norm.sf(cut) + 0.2 * norm.sf(cut - 3)
    assert decision.plan.expected_loss == pytest.approx(0.1 + 4 * treated + 20 * 0.2 * norm.cdf(cut - 3))
    assert "APPROXIMATE_GAIN" in decision.warning_codes


def test_estimates_say_when_they_cannot_separate_two_choices():
    rng = np.random.default_rng(0)
    numbers = qmr_like(rng, 30, 100)
    network, case = numbers.network(), patient(rng, numbers, 6)
    ranked = differentia.diagnose(network, case.present, case.absent).diseases
    disease = min(ranked, key=lambda posterior: abs(posterior.probability - 0.5))
    for treating, is_close in ((100 * disease.probability, True), (300 * disease.probability, False)):
        losses = {f"wait:{disease.id}": 100, "treat": treating}
        for method in ("sample", "exact"):
            decision = decide(network, case.present, case.absent, losses=losses, method=method)
            assert ("TOO_CLOSE_TO_CALL" in decision.warning_codes) == (is_close and method == "sample")


def test_advice_that_a_zero_decides_is_doubted():
    network = two_layer({"cold": 0.5, "pe": 0.3}, {"pain": (0.1, {"pe": 1.0}), "ct": (0.01, {"pe": 0.9})})
    decision = decide(network, absent=["pain"], losses={"wait:pe": 100, "treat": 2}, harms={"ct": 0.1})
    assert (decision.plan.id, decision.warning_codes, decision.driver) == ("wait", ("DECIDED_BY_ZERO",), None)
    assert "would be ct" in decision.warnings[0]


def test_an_action_that_is_ruled_out_by_a_huge_loss_still_has_its_tipping_point():
    network = read_network(EMBOLISM)
    near, far = (decide(network, priors={"pe": 0.6}, losses={"treat": loss}).tipping_point for loss in (1e3, 1e9))
    assert (far.then_best, far.changed_to) == (near.then_best, pytest.approx(near.changed_to, rel=1e-3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"losses": {"wiat:pe": 3}}, "names no action.*'wait', 'treat'"),
        ({"losses": {"wait:pee": 3}}, "no disease 'pee'"),
        ({"losses": {"wait:pe": float("nan")}}, "finite number"),
        ({"losses": {"wait:pe": 3, "Wait:Pulmonary embolism": 4}}, "two numbers"),
        ({"harms": {"ct": -1}}, "number from 0"),
        ({"harms": {"pe": 1}}, "no test"),
    ],
)
def test_a_bad_override_says_what_to_change(arguments, message):
    with pytest.raises(errors.InvalidArgumentError, match=message):
        decide(read_network(EMBOLISM), **arguments)


def test_a_network_with_no_actions_says_what_to_add(run):
    assert "table called actions" in run("decide", "cough", status=1)
    answer = json.loads(run("decide", "cough", "--loss", "wait:flu=10", "--loss", "treat=9", "--json"))
    assert (answer["action"], answer["test"], answer["tests"]) == ("wait", None, [])
    assert "FEW_CHOICES" in answer["warning_codes"]


def test_every_front_end_decides_alike(store, run, client, address, tmp_path):
    store.add("embolism", read_network(EMBOLISM))
    arguments = {"losses": {"wait:pe": 40}, "harms": {"ct": 1}, "priors": {"pe": 0.1}, "curves": True}
    decision = decide("embolism", **arguments)
    assert client.decide(**arguments) == decision
    assert client.decide(["ct"]) == decide("embolism", ["ct"])
    flags = ["--loss", "Wait:PE=40", "--harm", "ct=1", "--prior", "pe=10%", "--report", tmp_path / "plan.html"]
    assert json.loads(run("decide", *flags, "--json", "--server", address)) == decision.to_dict()
    assert (tmp_path / "plan.html").read_text().count("<polyline") == 5
    assert "  if positive (62.8%): CT angiography" in run("decide", *flags)


def test_evaluate_gives_the_mean_loss_beside_each_action_for_everyone(store, run, address, tmp_path):
    store.add("embolism", read_network(EMBOLISM))
    cases = tmp_path / "cases.csv"
    cases.write_text("id,ct,diagnosis\n1,positive,pe\n2,negative,pe\n3,positive,none\n4,negative,none\n")
    for where in ((), ("--server", address)):
        summary = json.loads(run("evaluate", cases, "--json", "--workers", 1, *where))
        assert summary["metrics"]["mean_loss"]["value"] == (8 + 25 + 3 + 0) / 4
        assert summary["mean_loss_by_action"] == {"wait": 12.5, "treat": 5.5}
    assert "Mean loss, treat for everyone" in run("evaluate", cases, "--workers", 1)
