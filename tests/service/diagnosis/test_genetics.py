"""Denied hallmarks, weighted genes and variants, against Bayes' rule written out."""

import json
import math
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from differentia import diagnose, errors, evaluate, explain, read_network, read_variants, suggest, write_network
from differentia_store.network import Metadata, Ontology
from tests.networks import by_id, exactly_one

PRIORS = {"n1": 0.2, "n2": 0.3, "rec": 0.1, "xlr": 0.15, "other": 0.25}
LINKS = {
    "short": [0.3, 0.6, 0.1, 0.2, 0.05],
    "odd blood": [0.01, 0.01, 0.1, 0.2, 0.01],
    "low factor": [0.0, 0.0, 0.05, 0.1, 0.0],
}
LEAK = 0.01
TEMPERATURE = 2
KNOWLEDGE = {
    "n1": {"name": "Short syndrome 1", "genes": ("ONE1",), "inheritance": ("autosomal dominant",)},
    "n2": {"name": "Short syndrome, type 2B", "genes": ("TWO", "MT-B"), "inheritance": ("autosomal dominant",)},
    "rec": {"genes": ("REC",), "inheritance": ("autosomal recessive",)},
    "xlr": {"genes": ("XLR",), "inheritance": ("X-linked recessive",)},
    "other": {"genes": ("ANY",)},
}


@pytest.fixture
def network():
    plain = exactly_one(PRIORS, LINKS, leak=LEAK)
    return plain.replace(
        diseases=[replace(disease, **KNOWLEDGE[disease.id]) for disease in plain.diseases],
        ontology=Ontology(broader={"low factor": ["odd blood"]}, hallmarks={"low factor": ("xlr",)}),
        metadata=Metadata(version="2031-01-02"),
        temperature=TEMPERATURE,
    )


def chance_of(finding):
    return 1 - (1 - LEAK) * (1 - np.array(LINKS[finding]))


def normalised(weights):
    return dict(zip(PRIORS, weights / weights.sum(), strict=True))


def log_odds(weights, index):
    return math.log(weights[index] / (weights.sum() - weights[index]))


SHORT = np.array(list(PRIORS.values())) * chance_of("short")
DENIAL = (1 - chance_of("low factor")) * [1, 1, 1, 1 / 80, 1]


def test_a_denied_hallmark_lowers_its_diseases_alone_and_other_denials_are_said_to_be_weak(network):
    answer = diagnose(network, ["short"], ["low factor"])
    assert by_id(answer) == pytest.approx(normalised(SHORT * DENIAL))
    assert answer.warning_codes == ("DENIED_HALLMARK",)
    assert "low factor counts strongly against xlr" in answer.warnings[0]

    beside_a_broader_denial = diagnose(network, ["short"], ["low factor", "odd blood"])
    assert by_id(beside_a_broader_denial) == pytest.approx(normalised(SHORT * DENIAL * (1 - chance_of("odd blood"))))
    assert beside_a_broader_denial.warning_codes == ("DENIED_HALLMARK", "WEAK_DENIALS")

    present = diagnose(network, ["short", "low factor"])
    assert by_id(present) == pytest.approx(normalised(SHORT * chance_of("low factor")))


def test_a_network_without_hallmarks_answers_by_its_links_and_in_silence(network):
    older = network.replace(ontology=Ontology(broader=network.ontology.broader))
    answer = diagnose(older, ["short"], ["low factor"])
    assert by_id(answer) == pytest.approx(normalised(SHORT * (1 - chance_of("low factor"))))
    assert answer.warning_codes == ()


def test_a_denial_that_may_be_a_slip_counts_for_less(network):
    def odds(**arguments):
        chances = by_id(diagnose(network, **arguments))
        return chances["xlr"] / chances["other"]

    fall = odds(absent=["low factor"], error_rate=0.1) / odds()
    assert 0.09 < fall < 0.13  # a tenth of such patients are written down as normal


def test_explain_puts_each_weight_to_its_own_finding(network):
    genes = np.array([1000, 1, 1, 1 + 999 * 0.5, 1])
    explanation = explain(network, ["short"], ["low factor"], genes={"ONE1": 1, "XLR": 0.5}, disease="xlr")
    changes = {influence.name: influence.log_odds_change for influence in explanation.findings}
    whole = log_odds(SHORT * DENIAL * genes, 3)
    assert changes["low factor"] == pytest.approx(whole - log_odds(SHORT * genes, 3))
    assert changes["Candidate genes"] == pytest.approx(whole - log_odds(SHORT * DENIAL, 3))
    assert "XLR=0.5" in [influence.state for influence in explanation.findings]
    assert {influence.id for influence in explain(network, ["short"], ["low factor"]).findings} == {
        "short",
        "low factor",
    }


def test_a_suggestion_foretells_what_the_denial_will_do(network):
    (question,) = [
        suggestion for suggestion in suggest(network, ["short"], top=0).suggestions if suggestion.id == "low factor"
    ]
    (foretold,) = [answer.diseases for answer in question.answers if answer.state == "absent"]
    expected = normalised(SHORT * DENIAL)
    assert foretold == pytest.approx({disease: expected[disease] for disease in foretold})


def test_genes_keep_their_force_under_a_temperature_and_the_list_follows_the_calibrated(network):
    genes = np.array([1, 1, 1 + 999 * 0.004, 1, 1])
    answer = diagnose(network, ["short"], genes={"rec": 0.004})
    calibrated = {disease.id: disease.calibrated_probability for disease in answer.diseases}
    assert by_id(answer) == pytest.approx(normalised(SHORT * genes))
    assert calibrated == pytest.approx(normalised(SHORT ** (1 / TEMPERATURE) * genes))
    assert list(calibrated)[:2] == ["rec", "n2"]
    assert by_id(answer)["n2"] > by_id(answer)["rec"]

    case = {"present": ["short"], "genes": {"REC": 0.004}, "diagnosis": "rec"}
    assert evaluate(network, [case])["metrics"]["top_1"]["value"] == 1
    assert evaluate(network, [case], raw=True)["metrics"]["top_1"]["value"] == 0


@pytest.mark.parametrize(
    ("entry", "disease", "factor", "warning"),
    [
        ("ONE1", "n1", 1000, None),
        ("ONE1 = 0", "n1", 1, None),
        ("ONE1=benign/hom", "n1", 1, None),
        ("ONE1=Likely pathogenic", "n1", 1 + 999 * 9, None),
        ("ONE1=vus/het+p/het", "n1", 1 + 999 * 10, None),
        ("REC=p/hom", "rec", 1 + 999 * 10, None),
        ("REC=p/het", "rec", 1 + 999 * 0.05, "SINGLE_VARIANT"),
        ("REC=p/het+b/het", "rec", 1 + 999 * 0.05, "SINGLE_VARIANT"),
        ("REC=p/het+p/het", "rec", 1 + 999 * 10, None),
        ("REC=p/compound_het+vus/compound_het", "rec", 1 + 999 * math.sqrt(5), None),
        ("REC=p", "rec", 1 + 999 * 10, "UNKNOWN_ZYGOSITY"),
        ("XLR=p/hemi", "xlr", 1 + 999 * 10, None),
        ("XLR=p/het", "xlr", 1 + 999 * 1, "SINGLE_VARIANT"),
        ("ANY=p/het", "other", 1 + 999 * 10, "UNKNOWN_ZYGOSITY"),
    ],
)
def test_variants_are_weighed_by_class_and_by_zygosity_against_inheritance(network, entry, disease, factor, warning):
    answer = diagnose(network, ["short"], genes=[entry])
    factors = np.array([factor if name == disease else 1 for name in PRIORS])
    assert by_id(answer) == pytest.approx(normalised(SHORT * factors))
    assert answer.warning_codes == ((warning,) if warning else ())


@pytest.mark.parametrize(
    ("genes", "cause"),
    [
        ({"ONE1": 1.5}, "from 0 to 1"),
        ({"ONE1": float("nan")}, "weight"),
        ({"ONE1": True}, "from 0 to 1"),
        (["ONE1=0,5"], "with a point"),
        (["ONE1=harmful"], "ACMG"),
        (["ONE1=1/het"], "by its name"),
        (["ONE1=p/twice"], "homozygous"),
        (["ONE1=0.2", "one1=0.3"], "Keep one"),
    ],
)
def test_a_weight_that_is_not_understood_is_refused(network, genes, cause):
    with pytest.raises(errors.InvalidArgumentError, match=cause):
        diagnose(network, genes=genes, skip_unknown=True)


@pytest.mark.parametrize(("typed", "named"), [("ONE", "ONE1"), ("TWO2", "TWO"), ("B", "MT-B"), ("OEN1", None)])
def test_a_gene_is_never_guessed(network, typed, named):
    with pytest.raises(errors.UnknownFindingError) as error:
        diagnose(network, genes=[typed])
    assert f"(it has {named}," in str(error.value) if named else "it has" not in str(error.value)
    assert by_id(diagnose(network, genes=[typed], skip_unknown=True)) == pytest.approx(PRIORS)


TABLE = """Exome report

Gene Symbol;Variant;ACMG class;Zygosity;# comment
two;c.1A>G;Benign;Het;
ONE1;c.2A>G;Pathogenic (class 5);heterozygous;de novo
REC;c.3del;4;0/1;
REC;c.3del;4;0/1;on another transcript
"""


def test_a_laboratorys_table_gives_the_same_answer_everywhere(network, store, run, client, tmp_path):
    store.add("rare", network)
    (table := tmp_path / "lab.csv").write_text(TABLE)
    genes = read_variants(table)
    assert genes == ("TWO=benign/het", "ONE1=pathogenic/het", "REC=likely_pathogenic/het")
    answer = diagnose("rare", ["short"], genes=genes)
    assert (answer.diseases[0].id, answer.diseases[0].inheritance) == ("n1", ("autosomal dominant",))
    assert json.loads(run("diagnose", "short", "--variants", table, "--json")) == answer.to_dict()
    assert client.diagnose(["short"], genes=genes) == answer
    assert client.diagnose(genes={"REC": 0.5}) == diagnose("rare", genes=["REC=0.5"])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "gene,classification\nONE1,P\nTWO,risk factor\n", "row 3: 'risk factor' is not one of"),
        ("a.csv", "depth,gene,class,phase,id\n9,ONE1,P,,\n", "'depth' is not one of .* any of 'phase', 'id'"),
        ("a.csv", "gene,classification\nONE1,\n", "row 2: '' is not one of"),
        ("a.csv", "gene,classification\nONE1,Benign (class 5)\n", "row 2"),
        ("a.csv", "gene,classification,zygosity\nONE1,P,0/0\n", "row 2: '0/0' is not"),
        ("a.csv", "Title\ngene,classification,zigosity\nONE1,P,het\n", "row 2: The column 'zigosity'"),
        ("a.csv", "gene,zygosity\nONE1,het\n", "row 1: There is no column classification"),
        ("a.csv", "gene,classification\nONE1=1,P\n", "row 2: .* not the symbol of one gene"),
        ("a.csv", "gene,variant,classification\nREC,c.1,P\nREC,c.1,B\n", "row 3: An earlier row"),
        ("a.csv", "patient,gene,classification\na,REC,P\nb,REC,P\n", "not for one patient"),
        ("a.csv", "gene,transcript,classification\nREC,NM_1,P\nREC,NM_2,P\n", "row 3: .* second transcript"),
        ("a.csv", "gene,variant,class\nREC,NM_1:c.1del,P\nREC,NM_2:c.9del,P\n", "row 3: .* second transcript"),
        ("a.csv", "gene,variant,class\nREC,c.1521_1523del,P\nREC,F508del,P\n", "row 3: .* same amino acid"),
        ("a.csv", "gene,variant,class\nREC,p.(Gly551Asp),P\nREC,G551D,P\n", "row 3: .* same amino acid"),
        ("a.csv", "gene,variant,class\nREC,c.3528del,P\nREC,p.Lys1177fs,P\n", "row 3: .* same amino acid"),
        ("a.csv", "gene,variant,class\nREC,c.1652G>A,P\nREC,rs75527207,P\n", "row 3: .* another way"),
        ("a.csv", "gene,variant,class\nREC,F508del,P\nREC,deltaF508,P\n", "row 3: .* another way"),
        ("a.csv", "gene,variant,position,class\nREC,c.1A>G,,P\nREC,,77,P\n", "row 3: .* another way"),
        ("a.csv", "gene,class,zygosity\nREC,P,1|0\n", "row 2: .* is phased"),
        ("a.csv", "gene,classification,\nREC,P,het\n", "row 2: .* no name"),
        ("a.csv", "gene,classification\n", "no variants"),
        ("a.vcf", "##fileformat=VCFv4.2\n", "does not annotate a VCF.*Exomiser"),
    ],
)
def test_a_table_that_is_not_understood_is_refused_by_its_row(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(errors.InvalidArgumentError, match=cause):
        read_variants(tmp_path / name)


@pytest.mark.parametrize(
    ("columns", "first", "second", "count"),
    [
        ("cdna", "c.1del", "C.1DEL", 1),
        ("transcript,cdna,position", "NM_1,c.1del,77", "NM_2,c.9del,77", 1),
        ("variant,cdna", "missense,c.1A>G", "missense,c.2A>G", 2),
        ("variant,exon", "p.?,4", "p.?,4", 2),
        ("variant,protein", "c.1652G>A,p.Gly551Asp", "c.1652 G>A,", 1),
        ("variant", "NM_000492.4:c.1521_1523delCTT", "NM_000492.3(REC):c.1521_1523del (p.Phe508del)", 1),
        ("variant,cdna", "c.489+1G>T,", ",489+1G>T", 1),
        ("variant", "c.1652G>A (p.Gly551Asp)", "c.1652G>T (p.Gly551Val)", 2),
        ("variant", "c.489+1G>T", "c.489+2G>T", 2),
        ("variant", "c.35delG", "c.35dupG", 2),
        ("variant", "F508del", "c.1652G>A", 2),
        ("variant", "exon 2 deletion", "exon 7 deletion", 2),
        ("variant", "exon 2 deletion", "c.1652G>A", 2),
        ("variant,exon", "deletion,2-3", "deletion,2-3", 1),
        ("variant", "whole gene deletion", "Whole gene deletion", 1),
        ("variant", "rs75527207", "rs113993960", 2),
        ("variant", "c.1210-12T[5]", "c.1521_1523del", 2),
        ("variant", "c.489+1G>T", "p.Gly551Asp", 2),
        ("variant", "c.100_101ins5", "c.100_101ins12", 2),
        ("variant", "c.1585\N{EN DASH}1G>A", "c.1680\N{EN DASH}1G>A", 2),
        ("variant", "c.1585\N{EN DASH}1G>A", "c.1585-1G\N{RIGHTWARDS ARROW}A", 1),
        ("variant,position,ref,alt", "c.1652G>A,N/A,N/A,N/A", "c.1521del,N/A,N/A,N/A", 2),
        ("variant,position,ref,alt", "c.1652G>A,-,-,-", "c.1521del,-,-,-", 2),
        ("variant,position,ref,alt", "c.1521_1523del,590,ATCT,A", "c.1521_1523del,591,TCT,-", 1),
        ("variant,position", "c.1652G>A,77", "c.1652G>T,77", 2),
        ("position,ref,alt", "590,ATCT,A", "590,AT,A", 2),
    ],
)
def test_two_rows_are_one_variant_only_if_they_name_the_same_place(tmp_path, columns, first, second, count):
    (table := tmp_path / "lab.csv").write_text(
        f"gene,class,zygosity,{columns}\nREC,P,het,{first}\nREC,P,het,{second}\n"
    )
    assert read_variants(table) == ("REC=" + "+".join(["pathogenic/het"] * count),)


def test_a_disease_with_no_inheritance_takes_that_of_its_genes_others(network):
    *others, last = network.diseases
    shared = network.replace(diseases=[*others, replace(last, genes=("REC",))])
    factors = np.array([1, 1, 1 + 999 * 0.05, 1, 1 + 999 * 0.05])
    assert by_id(diagnose(shared, ["short"], genes=["REC=p/het"])) == pytest.approx(normalised(SHORT * factors))


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_a_reanalysis_lists_the_patients_whose_leaders_changed(network, store, run, tmp_path, suffix):
    store.add("rare", network)
    (cases := tmp_path / "cases.csv").write_text("id,short\nsolved,yes\nsame,yes\nuntested,yes\nsurer,yes\n")
    (table := tmp_path / "lab.csv").write_text(
        "patient,gene,classification\nsolved,ONE1,P\nsame,ONE1,B\nlost,TWO,P\nsurer,TWO,P\n"
    )
    old = tmp_path / f"old.{suffix}"
    run("batch", cases, "--output", old, "--workers", 1)
    cases.write_text(cases.read_text() + "newcomer,no\n")

    said = run(
        "batch", cases, "--output", tmp_path / "new.jsonl", "--variants", table, "--against", old, "--workers", 1
    )
    listing, not_compared = said.split("changed for 2 of 4 cases")[1].split("Not compared")
    assert [case in listing for case in ("solved", "surer", "same")] == [True, True, False]
    assert "newcomer" in not_compared
    results = [json.loads(line) for line in (tmp_path / "new.jsonl").read_text().splitlines()]
    assert ["NO_VARIANTS" in result.get("warning_codes", ()) for result in results] == [False, False, True, False, True]

    assert "would replace" in run("batch", cases, "--output", old, "--against", old, status=1)
    assert "not what `differentia batch` writes" in run("batch", cases, "--output", old, "--against", table, status=1)


def test_the_report_has_what_a_case_conference_needs(network, store, run, tmp_path):
    store.add("rare", network)
    (case := tmp_path / "case.json").write_text('{"id": "<b>7", "present": ["short"], "genes": {"REC": 0.001}}')
    run("explain", case, "--gene", "NONE", "--skip-unknown", "--report", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    calibrated = normalised(SHORT ** (1 / TEMPERATURE) * [1, 1, 1.999, 1, 1])
    total = f"<td>Short syndrome</td><td><strong>{calibrated['n1'] + calibrated['n2']:.1%}</strong>"
    today = str(datetime.now().astimezone().date())
    for part in (
        "&lt;b&gt;7",
        today,
        "release 2031-01-02",
        "X-linked recessive",
        total,
        "<td>REC</td>",
        "<td>NONE</td>",
    ):
        assert part in page


def test_hallmarks_and_inheritance_are_kept_and_checked(network, store, tmp_path):
    write_network(network, tmp_path / "rare.json")
    store.add("rare", read_network(tmp_path / "rare.json"))
    assert store.get("rare").ontology.hallmarks == {"low factor": ("xlr",)}
    assert store.get("rare").diseases == network.diseases
    with pytest.raises(errors.InvalidNetworkError, match="not a disease"):
        network.replace(ontology=Ontology(hallmarks={"low factor": ("nothing",)}))
