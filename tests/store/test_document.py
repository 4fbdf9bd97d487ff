import json

import pytest
from hypothesis import given

from differentia_store.errors import InvalidNetworkError
from differentia_store.formats import read_network, write_network
from tests.networks import flu_and_cold, mixed_cases


@given(case=mixed_cases())
def test_any_network_round_trips(tmp_path, case):
    write_network(case[0], tmp_path / "network.json.gz")
    assert read_network(tmp_path / "network.json.gz").digest == case[0].digest


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"schema_version": 1', '"schema_version": 4', "schema_version 4.*upgrade"),
        ('"leak"', '"leek"', r"unknown field `leek` - at `\$.variables\[2\].conditional`"),
        ('"leak":0.1', '"leak":0.1,"leak":0.2', "'leak' occurs twice"),
        ('"leak":0.1', '"leak":NaN', "line 6"),
        ('"parent":"cold"', '"parent":"mumps"', "'fever' refers to 'mumps'"),
        ("[[0.9,0.1]]", "[[0.9,0.1],[0.9,0.1]]", "2 rows; it needs 1"),
        ('"metadata": {}', '"metadata": ' + "[" * 100_000, "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_name_the_file_and_place(tmp_path, old, new, message):
    path = tmp_path / "network.json"
    write_network(flu_and_cold(), path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InvalidNetworkError, match=f"network.json: .*{message}"):
        read_network(path)


def test_a_document_saved_by_another_program_reads_the_same(tmp_path):
    path = tmp_path / "network.json"
    write_network(flu_and_cold(), path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True), encoding="utf-8-sig")
    assert read_network(path).digest == flu_and_cold().digest
