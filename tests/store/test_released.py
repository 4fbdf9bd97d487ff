"""What a release stored must open, whole, in every later one. These files are never made again."""

import shutil
from pathlib import Path

import pytest

from differentia import Store, decide, diagnose, read_network

RELEASED = Path(__file__).parent / "released"
DIGESTS = {
    "1/mixed-1": "cf67de6eae8de2e4294d04d09f3ac3fb9d9c784e970664bb802707c954a7d7b5",
    "1/staged-1": "35cc5935ae4b56ba9c86f96d2fab9eccedacd8fe11025721d409a31fb1fbd464",
    "1/staged-2": "6ab47d50e38a23a8ec5d99a75e9da8355f690a9e979b1f7f246cacef7f77dd1a",
    "2/ward-1": "e7ea4a7959f9b94236d22efec8629dbb790259ca00fc8331a940c32307156de0",
    "2/ward-2": "052e787666945db8107afbc4dfc5ad53089f05b4ff2be988b41ce53a803542c7",
    "3/ward-1": "353480a4b42cfab0df7547666edcba79505b13ff3346c1cf0fd48f10113c0db4",
    "3/ward-2": "f17a48a53599abda7f9889b34e05e97e422383e83c5234f974b1b92211895b05",
}


def copy_of(release, folder):
    return Store(f"sqlite:///{shutil.copy(RELEASED / release / 'store.db', folder / 'released.db')}")


@pytest.fixture
def released(tmp_path):
    with copy_of("1", tmp_path) as store:
        yield store


@pytest.mark.parametrize(("name", "digest"), DIGESTS.items())
def test_the_database_and_the_documents_open_whole(tmp_path, name, digest):
    (release, reference), document = name.replace("-", "@").split("/"), read_network(RELEASED / f"{name}.json")
    with copy_of(release, tmp_path) as store:
        assert store.get(reference).digest == store.revision(reference).digest == document.digest == digest


def test_the_database_keeps_its_revisions_and_takes_more(released):
    assert [(each.number, each.active) for each in released.revisions("staged")] == [(1, True), (2, False)]
    assert released.add("staged", released.get("staged@2"), activate=False).number == 2
    assert released.add("staged", released.get("mixed")).number == 3


def test_the_numbers_mean_what_they_did(released):
    with_flu, without = 0.055 * (1 - 0.98 * 0.2), 0.945 * 0.02
    answer = diagnose(released.get("mixed"), ["pyrexia"])
    assert answer.diseases[0].probability == pytest.approx(with_flu / (with_flu + without))


def test_the_second_release_keeps_its_history_and_its_knowledge(tmp_path):
    with copy_of("2", tmp_path) as store:
        history = [(each.active, each.author, each.message) for each in store.revisions("ward")]
        answer = diagnose(store.get("ward"), observations={"LOINC:8310-5": "39 Cel"})
    assert history == [(True, "admin", "First version"), (False, "admin", "Raise the leak of fever")]
    flu, measles = (prior * (0.98 * fever + 0.02 * (1 - fever)) for prior, fever in ((0.8, 0.64), (0.2, 0.91)))
    assert answer.diseases[0].probability == pytest.approx(flu / (flu + measles))
    assert answer.triage.urgency == 2


def test_the_third_release_keeps_its_activations_its_losses_and_what_a_fit_saw(tmp_path):
    with copy_of("3", tmp_path) as store:
        roll_back = store.activations("ward")[-1]
        written, fitted = store.get("ward"), store.get("ward@2")
    assert (roll_back.number, roll_back.previous_number, roll_back.message) == (1, 2, "Roll back")
    assert [variable.valid_for for variable in written.variables[1:4]] == ["3 days", "2 weeks", "1.5 years"]
    decision = decide(written)
    assert {action.id: action.expected_loss for action in decision.actions} == pytest.approx({"wait": 4, "isolate": 3})
    assert (decision.test, decision.triage.advice) == ("swab", "Isolate now.")
    assert fitted.training.cases == 90
