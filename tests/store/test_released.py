"""What a release stored must open, whole, in every later one. These files are never made again."""

import shutil
from pathlib import Path

import pytest

from differentia import Store, diagnose, read_network

RELEASED = Path(__file__).parent / "released" / "1"
DIGESTS = {
    "mixed@1": "cf67de6eae8de2e4294d04d09f3ac3fb9d9c784e970664bb802707c954a7d7b5",
    "staged@1": "35cc5935ae4b56ba9c86f96d2fab9eccedacd8fe11025721d409a31fb1fbd464",
    "staged@2": "6ab47d50e38a23a8ec5d99a75e9da8355f690a9e979b1f7f246cacef7f77dd1a",
}


@pytest.fixture
def released(tmp_path):
    with Store(f"sqlite:///{shutil.copy(RELEASED / 'store.db', tmp_path / 'released.db')}") as store:
        yield store


@pytest.mark.parametrize(("reference", "digest"), DIGESTS.items())
def test_the_database_and_the_documents_open_whole(released, reference, digest):
    document = read_network(RELEASED / f"{reference.replace('@', '-')}.json")
    assert released.get(reference).digest == released.revision(reference).digest == document.digest == digest


def test_the_database_keeps_its_revisions_and_takes_more(released):
    assert [(each.number, each.active) for each in released.revisions("staged")] == [(1, True), (2, False)]
    assert released.add("staged", released.get("staged@2"), activate=False).number == 2
    assert released.add("staged", released.get("mixed")).number == 3


def test_the_numbers_mean_what_they_did(released):
    with_flu, without = 0.055 * (1 - 0.98 * 0.2), 0.945 * 0.02
    answer = diagnose(released.get("mixed"), ["pyrexia"])
    assert answer.diseases[0].probability == pytest.approx(with_flu / (with_flu + without))
