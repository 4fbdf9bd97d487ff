"""Zeros, poor fits, and interviews that are safe as delivered."""

import io
import json
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest

from benchmarks.questionnaire import deniers, false_alarms
from differentia import diagnose, diagnose_many, explain, read_network, suggest, write_network
from differentia.app import answering
from differentia.diagnosis import Prepared
from differentia.errors import ImpossibleEvidenceError
from differentia.messages.interview import Interview
from differentia.messages.requests import Findings, SuggestionRequest, never_stop
from differentia_store.errors import InvalidNetworkError, LeftOutWarning
from differentia_store.network import Level, Table, Variable
from tests.networks import DATA, exactly_one, needs_data, two_layer
from tests.service.diagnosis.test_triage import chest, knowing, urgent


def throats():
    """Tonsillitis always hurts, so a sore throat that does not is left to something far rarer."""
    links = {"sore": [0.9, 0.5, 0], "pain": [1, 0.5, 0.1], "bleeding": [0, 0.7, 0], "sneezing": [0.1, 0.1, 0.9]}
    return urgent(exactly_one({"tonsillitis": 0.9, "ebola": 0.001, "cold": 0.099}, links, 0), 4, 1, 5)


@pytest.mark.parametrize("seed", range(20))
def test_a_zero_is_warned_of_just_when_slips_would_change_the_leader_or_the_triage(seed):
    rng = np.random.default_rng(seed)
    links = {f"f{index}": rng.choice([0, 0.2, 0.7, 1], 4) for index in range(4)}
    priors = dict(zip("abcd", rng.dirichlet([0.3] * 4), strict=True))
    network = urgent(exactly_one(priors, links, 0), 1, 2, 3, 3)
    patients = pd.DataFrame(product([0, 1], repeat=4), columns=list(links))
    in_frame = diagnose_many(network, patients, top=1)
    for row, patient in enumerate(patients.to_dict("records")):
        try:
            answer = diagnose(network, observations=patient)
        except ImpossibleEvidenceError:
            continue
        slipped = diagnose(network, observations=patient, error_rate=0.02)
        changes = (answer.diseases[0].id, answer.triage.urgency) != (slipped.diseases[0].id, slipped.triage.urgency)
        expected = changes and answer.diseases[-1].probability == 0
        assert ("DECIDED_BY_ZERO" in answer.warning_codes) == expected
        assert ("DECIDED_BY_ZERO" in str(in_frame["warning_codes"].iloc[row])) == expected
        assert "DECIDED_BY_ZERO" not in slipped.warning_codes


def test_the_warning_names_what_slips_would_give():
    for ask in (diagnose, suggest, explain):
        assert any("tonsillitis would lead" in text for text in ask(throats(), ["sore"], ["pain"]).warnings)
    independent = two_layer({"flu": 0.5, "rare": 0.001}, {"fever": (0.1, {"flu": 1}), "rash": (0.1, {"rare": 0.5})})
    assert diagnose(independent, absent=["fever"]).warning_codes == ("DECIDED_BY_ZERO",)
    assert diagnose(independent, absent=["flu"]).warning_codes == ()


def test_an_interview_asks_on_past_a_zero_and_no_answer_is_a_dead_end():
    step = suggest(throats(), ["sore"], ["pain"])
    assert (step.diseases[0].probability, step.finished) == (1, False)
    assert step.suggestions[0].id == suggest(throats(), ["sore"], ["pain"], error_rate=0.02).suggestions[0].id
    assert "ASKING_ON" in step.warning_codes
    impossible = {"sore": True, "pain": False, "sneezing": True, "tonsillitis": True}
    step = suggest(throats(), observations=impossible)
    assert "SLIPS_ASSUMED" in step.warning_codes
    assert step.diseases == suggest(throats(), observations=impossible, error_rate=0.02).diseases


def syndromes():
    links = {f"{name}{index}": [0.9 * (name == other) for other in "abc"] for name in "abc" for index in range(5)}
    return exactly_one(dict.fromkeys("abc", 1 / 3), links, 0.01)


@pytest.mark.parametrize(
    ("present", "absent", "is_poor"),
    [
        (["a0", "a1", "a2"], ["a3", "b0"], False),
        (["a0"], ["a1", "a2", "a3", "a4", "b0", "b1", "b2", "c0", "c1", "c2"], True),
        (["a0", "a1", "b0", "b1", "c0", "c1"], [], True),
    ],
)
def test_a_poor_fit_shows_in_what_is_denied_and_in_what_is_present(present, absent, is_poor):
    assert ("POOR_FIT" in diagnose(syndromes(), present, absent).warning_codes) == is_poor
    assert (suggest(syndromes(), present, absent).finish_reason == "POOR_FIT") == is_poor
    row = pd.DataFrame([dict.fromkeys(present, 1) | dict.fromkeys(absent, 0)])
    assert ("POOR_FIT" in str(diagnose_many(syndromes(), row)["warning_codes"].iloc[0])) == is_poor


def test_at_most_two_percent_of_a_networks_own_patients_fit_poorly():
    links = {f"f{index}": np.roll([0.95, 0.9, 0.02], index) for index in range(9)}
    network = exactly_one({"a": 0.6, "b": 0.3, "c": 0.1}, links, 0.01)
    answers = [
        diagnose(network, observations=dict(zip(links, said, strict=True))) for said in product([0, 1], repeat=9)
    ]
    alarmed = [np.exp(answer.report.log_evidence) for answer in answers if "POOR_FIT" in answer.warning_codes]
    assert 0 < sum(alarmed) <= 0.02


def test_triage_says_when_it_comes_from_the_priors(run, client):
    assert client.diagnose(["sneezing"]).triage.from_priors
    assert "from the priors alone" in run("diagnose", "sneezing")
    assert not diagnose(None, ["cough", "fever"]).triage.from_priors


def test_triage_is_not_from_the_priors_with_a_red_flag_of_a_calmer_level():
    assert diagnose(chest(), ["collapse"]).triage.from_priors
    triage = diagnose(knowing(chest(), collapse={"urgency": 2}), ["collapse"]).triage
    assert (triage.urgency, triage.from_priors) == (1, False)


def test_required_questions_come_first_and_hold_up_the_end_once_their_gate_is_open():
    network = knowing(urgent(chest(), 1, 4), collapse={"required": True, "asked_if": "cough"})
    step = suggest(network, ["cough"], top=1)
    assert (step.finished, step.suggestions[0].id) == (False, "collapse")
    assert suggest(network, ["cough"], observations={"collapse": None}).finish_reason == "CONFIDENT"
    assert suggest(network, ["cough"], exclude=["collapse"]).finished
    assert "collapse" not in [suggestion.id for suggestion in suggest(network, absent=["cough"]).suggestions]


def test_the_end_says_which_required_findings_are_not_known():
    network = knowing(chest(), collapse={"required": True})
    unknown = suggest(network, ["cough"], observations={"collapse": None, "ecg": False})
    unasked = suggest(network, ["cough"], max_questions=1)
    for step in (unknown, unasked):
        assert "These matter, and are not known: collapse." in step.warnings
    assert not any("collapse" in text for text in suggest(network, ["cough"], ["collapse", "ecg"]).warnings)


def test_an_interview_counts_its_own_questions_whatever_it_opened_with():
    together = {"group": "Any of these?"}
    links = {name: [0.6, 0.4] for name in "abcdef"}
    network = knowing(exactly_one({"x": 0.5, "y": 0.5}, links, 0), a=together, b=together, c=together)
    ask = partial(answering.answer, Prepared(network), checkpoint=never_stop)
    talk = Interview(ask, SuggestionRequest(Findings(present=("a", "b", "c")), max_questions=2, min_gain=0))
    while question := talk.question():
        talk.answer({question.id: False})
    assert (len(talk.steps) - 1, talk.steps[-1].result.finish_reason) == (2, "MAX_QUESTIONS")


def test_a_label_can_be_given_as_a_value():
    assert diagnose(with_a_group(), observations={"ecg": "changed"}) == diagnose(with_a_group(), ["ecg"])


def test_consult_reads_a_sentence_and_keeps_its_advice_for_the_end(run, store, monkeypatch, tmp_path):
    store.add("n", knowing(with_a_group(), ecg={"required": True}))
    monkeypatch.setattr("sys.stdin", io.StringIO("I have a collapse but I don't have a cough\n\n"))
    printed = run("consult", "--save", tmp_path / "case.json")
    saved = json.loads((tmp_path / "case.json").read_text())
    assert (saved["present"], saved["absent"]) == (["collapse"], ["cough"])
    assert "(Emergency)" in printed
    assert "Call an ambulance." not in printed


def test_only_a_red_flag_of_level_1_is_an_emergency():
    def reason(urgency):
        return suggest(knowing(chest(), collapse={"urgency": urgency}, ecg={"required": True}), ["collapse"])

    assert (reason(1).finish_reason, reason(2).finish_reason) == ("EMERGENCY", None)


def with_a_group():
    together = {"group": "Any of these?"}
    network = knowing(chest(), cough=together, collapse=together, ecg={"labels": ("Normal", "Changed")})
    return network.replace(levels=[Level(1, "Emergency", "Call an ambulance."), Level(4, "Routine")])


def test_a_group_is_one_question_and_answers_have_labels(store, client):
    store.add("n", with_a_group())
    first, second, _ = client.suggest().suggestions
    assert (first.group, [tick.id for tick in first.ticks]) == ("Any of these?", ["cough", "collapse"])
    assert [answer.label for answer in second.answers] == ["Normal", "Changed"]
    assert client.suggest() == suggest("n")
    assert not suggest("n", absent=["cough", "collapse"], max_questions=2).finished
    assert client.variables("n") == list(with_a_group().variables)


def test_consult_takes_ticks_and_labels_and_ends_with_the_diseases_and_the_advice(run, store, monkeypatch, tmp_path):
    store.add("n", with_a_group())
    monkeypatch.setattr("sys.stdin", io.StringIO("\n3\n2\nchanged\n"))
    printed = run("consult", "--save", tmp_path / "case.json")
    saved = json.loads((tmp_path / "case.json").read_text())
    assert (saved["present"], saved["absent"], saved["findings"]) == (["collapse"], ["cough"], {"ecg": "present"})
    end = printed.rpartition("Most likely: ")[2]
    assert end.startswith("infarct")
    assert "(Emergency)" in end
    assert "Call an ambulance." in end


def test_the_new_columns_survive_export_and_a_misfit_only_warns(tmp_path):
    network = knowing(with_a_group(), ecg={"required": True})
    for name in ("tables", "n.xlsx", "n.json", "n.xdsl"):
        write_network(network, tmp_path / name)
        assert read_network(tmp_path / name).digest == network.digest
    findings = tmp_path / "tables/findings.csv"
    findings.write_text(findings.read_text().replace("Normal|Changed", "cardiology"))
    with pytest.warns(LeftOutWarning, match="'labels' is left out for ecg"):
        assert not read_network(tmp_path / "tables").variables[2].labels
    graded = Variable("pain", ("none", "mild", "bad"), group="Any?")
    with pytest.raises(InvalidNetworkError, match="cannot be in a group"):
        network.replace(
            variables=[*network.variables, graded], conditionals=[*network.conditionals, Table([], [1, 0, 0])]
        )


def test_a_long_interview_ends_but_a_telling_question_is_still_asked():
    vague = {f"f{index}": np.roll([0.07, 0.005], index) for index in range(80)}
    network = exactly_one({"a": 0.5, "b": 0.5}, vague | {"key": [0.99, 0.01]}, 0)
    denied = list(vague)[:60]
    assert suggest(network, absent=denied).suggestions[0].id == "key"
    assert not suggest(network, absent=denied).finished
    assert suggest(network, absent=denied, exclude=["key"]).finish_reason == "LITTLE_GAIN"
    assert not suggest(network, absent=denied, exclude=["key"], max_questions=100).finished
    knows_nothing = suggest(network, observations=dict.fromkeys(denied[:30]))
    assert knows_nothing.finished
    assert "DOUBT_LEFT" in knows_nothing.warning_codes
    assert not suggest(network, observations=dict.fromkeys(denied[:29])).finished


def test_the_end_names_an_urgent_disease_that_is_not_ruled_out():
    (doubt,) = suggest(chest(), ["cough"], observations={"ecg": None}).warnings
    assert "such as infarct, is not ruled out: its chance is 1.2%" in doubt


@pytest.mark.slow
@needs_data
@pytest.mark.parametrize("error_rate", [0, 0.02])
def test_ddxplus_is_safe_as_delivered(error_rate):
    network = read_network(DATA / "ddxplus/network")
    lengths = deniers(network, error_rate)
    assert 0 < min(lengths) <= max(lengths) <= 30
    assert false_alarms(network, error_rate) <= 0.02
    assert "DECIDED_BY_ZERO" in diagnose(network, ["f054"], ["f003"]).warning_codes
