import json

import numpy as np
import pytest

from benchmarks.harness import DATA, HPO, json_lines
from differentia import errors, read_hpo, read_network
from differentia_store.formats.hpo import _annotations, _links, _terms
from tests.networks import needs_data

needs_hpo = pytest.mark.skipif(not HPO.is_dir(), reason="HPO's files are not in TEST_HPO_FOLDER")

# Made up for these tests, in the form of HPO's files.
TERMS = """format-version: 1.2
data-version: hp/releases/2030-02-03

[Term]
id: HP:0000118
name: Root of findings

[Term]
id: HP:0900001
name: Odd toes
is_a: HP:0000118

[Term]
id: HP:0900002
name: Blue toes
alt_id: HP:0900008
synonym: "Azure toes" EXACT []
synonym: "Toes" BROAD []
is_a: HP:0900001 ! Odd toes

[Term]
id: HP:0900003
name: Odd ears
is_a: HP:0000118

[Term]
id: HP:0900004
name: Late onset

[Term]
id: HP:0900005
name: obsolete Strange ears
is_obsolete: true
replaced_by: HP:0900003
"""
ROWS = """#version: 2030-02-03
database_id|disease_name|qualifier|hpo_id|reference|evidence|frequency|aspect
OMIM:1|Toe syndrome||HP:0900008|PMID:1|PCS|3/4|P
OMIM:1|Toe syndrome||HP:0900004|PMID:1|PCS||C
OMIM:2|Ear syndrome||HP:0900005|OMIM:2|IEA||P
OMIM:3|Another||HP:0900001|PMID:3;PMID:4|PCS|50%|P
ORPHA:7|Familial toe disease||HP:0900003|ORPHA:7|TAS|HP:0040281|P
ORPHA:7|Familial toe disease|NOT|HP:0900001|ORPHA:7|TAS||P
""".replace("|", "\t")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "hp.obo").write_text(TERMS)
    (tmp_path / "phenotype.hpoa").write_text(ROWS)
    return tmp_path


def test_a_folder_becomes_a_revision_that_carries_its_credit(folder, run, store, client):
    run("network", "load", folder, "--name", "hpo")
    network, metadata = store.get("hpo"), client.networks()[0].metadata
    assert network.digest == read_network(folder).digest
    assert metadata.version == "2030-02-03"
    assert "Human Phenotype Ontology (version 2030-02-03)" in metadata.acknowledgement
    assert metadata.acknowledgement in run("network", "show", "hpo")
    assert network.ontology.retired == {"HP:0900005": "HP:0900003", "HP:0900008": "HP:0900002"}
    assert client.variables()[3].synonyms == ("Azure toes",)
    # OMIM:1 has its ears from its namesake in Orphanet.
    assert client.diagnose(["azure toes", "odd ears"]).diseases[0].id == "OMIM:1"
    assert 0 in network.conditionals[4].causes[:, 1]


@pytest.mark.parametrize(
    ("flags", "diseases"),
    [
        (["--catalogue", "orphanet"], ["ORPHA:7"]),
        (["--exclude-iea"], ["OMIM:1", "OMIM:3"]),
        (["--exclude-publication", "4, pmid:1"], ["OMIM:2"]),
    ],
)
def test_options_choose_the_rows(folder, run, store, flags, diseases):
    run("network", "load", folder, "--name", "hpo", *flags)
    assert [each.id for each in store.get("hpo").diseases] == diseases


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("hp.obo", "<html>Not found</html>", "hp.obo: line 1"),
        ("hp.obo", TERMS.replace("0000118", "0000119"), "not the Human Phenotype Ontology"),
        ("phenotype.hpoa", ROWS.replace("50%", "often"), "phenotype.hpoa: row 6: The frequency"),
        ("phenotype.hpoa", ROWS[:-8], "cut short"),
        ("phenotype.hpoa", "", "No row near the top"),
    ],
)
def test_a_bad_file_is_named(folder, name, content, cause):
    (folder / name).write_text(content)
    with pytest.raises(errors.InvalidNetworkError, match=cause):
        read_hpo(folder)


@needs_hpo
def test_the_plain_rules_give_an_independent_implementations_link_counts():
    terms = _terms.read_terms((HPO / "hp.obo").read_bytes())
    rows = _annotations.read_rows(HPO / "phenotype.hpoa", terms.position, {}, set())
    omim = _annotations.catalogue_of([row for row in rows if row.disease.startswith("OMIM")], len(terms.findings), 2)
    links, _ = _links.links_and_leaks(omim.frequencies, terms.is_a, _links.Rules(0.5, 0.2, 0, 0))
    counts = [omim.frequencies.nnz, _links.spread(omim.frequencies, terms.is_a).nnz, links.nnz]
    assert (len(omim.names), counts) == (8352, [137_082, 608_587, 2_680_801])


@needs_hpo
@needs_data
def test_published_patients(run, tmp_path):
    run("network", "load", HPO, "--name", "hpo")
    cases = [case for case in json_lines(DATA / "rare-disease/cases.jsonl.gz") if case["leak_free"]]
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    metrics = json.loads(run("evaluate", tmp_path / "cases.jsonl", "--skip-unknown", "--json"))["metrics"]
    found = np.array([metrics[key]["value"] for key in ("top_1", "top_10", "mrr_per_disease", "calibration_error")])
    assert (found[:3] >= [0.24, 0.44, 0.41]).all()
    assert found[3] <= 0.10
    run("batch", DATA / "rare-disease/phenopackets", "--skip-unknown", "--output", tmp_path / "out.jsonl", status=3)
    results = json_lines(tmp_path / "out.jsonl")
    assert sum("diseases" in each for each in results) == 24
    assert ["no phenotypicFeatures" in each["error"]["message"] for each in results if "error" in each] == [True]
