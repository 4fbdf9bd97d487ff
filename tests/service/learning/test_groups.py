"""The shares in a population's groups."""

import numpy as np
import pandas as pd
import pytest

import differentia
from differentia import prevalence
from tests.networks import exactly_one, two_layer
from tests.service.learning.test_prediction import MODELS, patients

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SHARES = {"a": 0.5, "b": 0.3, "c": 0.2}
LINKS = {"male": [0.8, 0.3, 0], "x": [0.8, 0.3, 0.2], "y": [0.2, 0.7, 0.3], "z": [0.1, 0.2, 0.7]}


def population(count, seed, shares=SHARES):
    rng = np.random.default_rng(seed)
    truth = rng.choice(3, count, p=list(shares.values()))
    columns = {finding: rng.random(count) < np.array(chances)[truth] for finding, chances in LINKS.items()}
    return pd.DataFrame(columns), np.array(list(shares))[truth]


def by_group(estimate):
    return {group.group: {share.id: share for share in group.diseases} for group in estimate.groups}


def shares_by_bayes(shares, is_male):
    joint = np.array(list(shares.values())) * np.where(is_male, LINKS["male"], 1 - np.array(LINKS["male"]))
    return dict(zip(shares, joint / joint.sum(), strict=True))


def test_grouping_by_findings_and_other_columns_leaves_the_total_alone():
    network = differentia.fit(patients(200))
    frame = patients(60, seed=1).drop(columns="diagnosis")
    whole = prevalence(network, frame).diseases[0].fraction
    frame["site"] = ["north"] * 40 + [None] * 20
    as_json = [{"findings": row} for row in frame.to_dict("records")]
    for cases in (frame, as_json):
        split = prevalence(network, cases, by=["site", "fever"])
        assert split.diseases[0].fraction == pytest.approx(whole)
        assert [group.group for group in split.groups] == [
            "(none), False",
            "(none), True",
            "north, False",
            "north, True",
        ]


def test_a_finding_that_groups_the_cases_counts_once():
    network = exactly_one(dict.fromkeys("abc", 1 / 3), LINKS, 0)
    shares_at = {"north": SHARES, "south": {"a": 0.1, "b": 0.3, "c": 0.6}}
    frame = pd.concat(population(10_000, 0, shares)[0].assign(site=site) for site, shares in shares_at.items())
    frame.iloc[1:10_000:2, -1] = "NORTH"
    groups = by_group(prevalence(network, frame.reset_index(drop=True), by=["site", "male"]))
    assert len(groups) == 4
    for site, shares in shares_at.items():
        for is_male in (True, False):
            found = {disease: share.fraction for disease, share in groups[f"{site}, {is_male}"].items()}
            assert found == pytest.approx(shares_by_bayes(shares, is_male), abs=0.025)


def test_a_finding_that_groups_independent_diseases_counts_once():
    findings = {"male": (0.2, {"a": 0.5}), "x": (0.1, {"a": 0.6}), "y": (0.1, {"a": 0.5, "b": 0.7})}
    true = two_layer({"a": 0.3, "b": 0.2}, findings)
    cases = list(differentia.simulate(true, 5000))
    groups = by_group(prevalence(two_layer({"a": 0.05, "b": 0.5}, findings), cases, by="male"))
    assert groups["present"]["a"].fraction == pytest.approx(0.3 * 0.6 / (0.3 * 0.6 + 0.7 * 0.2), abs=0.03)
    assert groups["absent"]["a"].fraction == pytest.approx(0.3 * 0.4 / (0.3 * 0.4 + 0.7 * 0.8), abs=0.03)


def test_a_column_that_has_a_variables_name_and_is_no_evidence_gets_its_own_estimate():
    frame, truth = population(3000, 0)
    network = differentia.fit(frame.assign(diagnosis=truth))
    assert by_group(prevalence(network, frame.assign(diagnosis=truth), by="diagnosis"))["b"]["b"].fraction > 0.95
    as_json = [{"male": row.pop("male"), "findings": row} for row in frame.to_dict("records")]
    by_key = prevalence(network, as_json, by="male")
    men_alone = prevalence(network, frame[frame["male"]].drop(columns="male"))
    assert by_group(by_key)["True"]["a"].fraction == pytest.approx(men_alone.diseases[0].fraction)
    assert by_key.diseases == prevalence(network, as_json).diseases


def test_the_intervals_of_a_findings_groups_hold_the_truth():
    network = exactly_one(dict.fromkeys("abc", 1 / 3), LINKS, 0)
    held = []
    for seed in range(40):
        for is_male, shares in by_group(prevalence(network, population(300, seed)[0], by="male")).items():
            true = shares_by_bayes(SHARES, is_male == "True")
            held += [share.low <= true[disease] <= share.high for disease, share in shares.items() if true[disease]]
    assert 0.92 < np.mean(held) < 0.995


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_groups_that_were_made_from_a_measurement_are_warned_of(model):
    network = differentia.fit(patients(1000), model=model)
    frame = patients(400, seed=1).drop(columns="diagnosis")
    for cases in (lambda table: table, lambda table: [{"findings": row} for row in table.to_dict("records")]):
        at_random = prevalence(network, cases(frame.assign(part=frame.index % 3)), by="part")
        assert "UNLIKE_POPULATION" not in at_random.warning_codes
        by_crp = prevalence(network, cases(frame.assign(part=frame["crp"] > 26)), by="part")
        assert "In 'True': crp is" in by_crp.warnings[by_crp.warning_codes.index("UNLIKE_POPULATION")]


def test_a_finding_that_is_repeated_beside_the_findings_counts_once():
    network = exactly_one(dict.fromkeys("abc", 1 / 3), LINKS, 0)
    frame, _ = population(500, 0)
    as_json = [{"male": row["male"], "findings": row} for row in frame.to_dict("records")]
    expected = by_group(prevalence(network, frame, by="male"))
    for group, shares in by_group(prevalence(network, as_json, by="male")).items():
        assert shares["a"].fraction == pytest.approx(expected[group]["a"].fraction, abs=1e-6)


def test_the_spellings_of_a_state_make_one_group():
    network = exactly_one(dict.fromkeys("abc", 1 / 3), LINKS, 0)
    frame, _ = population(90, 0)
    frame["male"] = ["yes", "1", "true", "no", "0", "absent", "NA", "unknown", ""] * 10
    groups = prevalence(network, frame, by="male").groups
    assert {group.group: group.cases for group in groups} == {"": 30, "no": 30, "yes": 30}


def test_numbers_in_one_band_make_groups_of_their_own():
    network = differentia.fit(patients(200), model="discriminative")
    frame = patients(4, seed=1).drop(columns="diagnosis").assign(crp=[20.25, 20.5, 20.5, 20.25])
    assert [group.group for group in prevalence(network, frame, by="crp").groups] == ["20.25", "20.5"]
