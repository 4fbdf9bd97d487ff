"""hp.obo: the terms."""

import io
from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

import fastobo
import numpy as np
from scipy import sparse

from differentia_store.errors import InvalidNetworkError
from differentia_store.network import Ontology, Variable

_ROOT = "HP:0000118"  # Phenotypic abnormality. The other branches describe findings, and are not findings.
_MOST_REPLACEMENTS = 10  # of one term by another in a row, so that a cycle of them ends

Clauses = defaultdict[str, list[Any]]  # of one term, by tag


@dataclass(frozen=True)
class Terms:
    version: str
    findings: list[Variable]
    ontology: Ontology
    position: dict[str, int]  # among the findings, by current or retired id
    is_a: sparse.csr_array  # (findings, findings): 1 from each to itself and to its ancestors


def read_terms(content: bytes) -> Terms:
    """Read the ontology. The findings are the live terms under the root, in the order of their ids."""
    version, terms = _parse(content)
    live = {term: clauses for term, clauses in terms.items() if not _is_obsolete(clauses)}
    if _ROOT not in live:
        raise InvalidNetworkError(f"There is no term {_ROOT}, so this is not the Human Phenotype Ontology.")
    ancestors = _ancestors_under_root({term: _parents_among(clauses, live) for term, clauses in live.items()})
    findings = {term: live[term] for term in sorted(ancestors)}
    ontology = _ontology(terms, live, findings)

    position = {term: index for index, term in enumerate(findings)}
    pairs = np.array([(position[term], position[ancestor]) for term in findings for ancestor in ancestors[term]])
    is_a = sparse.csr_array((np.ones(len(pairs)), pairs.T))
    retired_position = {term: position[current] for term, current in ontology.retired.items() if current in position}
    variables = [_variable(term, clauses) for term, clauses in findings.items()]
    return Terms(version, variables, ontology, position | retired_position, is_a)


def _parse(content: bytes) -> tuple[str, dict[str, Clauses]]:
    """Return the version, and each term's clauses."""
    plain_content = content.decode("utf-8-sig").replace("\r\n", "\n").encode()
    terms = {}
    try:
        frames = fastobo.iter(io.BytesIO(plain_content), threads=1)
        versions = [clause.raw_value() for clause in frames.header() if clause.raw_tag() == "data-version"]
        for frame in frames:
            if isinstance(frame, fastobo.term.TermFrame):
                clauses: Clauses = defaultdict(list)
                for clause in frame:
                    clauses[clause.raw_tag()].append(clause)
                terms[str(frame.id)] = clauses
    except SyntaxError as error:
        raise InvalidNetworkError(f"line {error.lineno}: This is not OBO: {error.msg}.") from None
    version = versions[0].rpartition("/")[2] if versions else ""  # the date in hp/releases/2024-04-26
    return version, terms


def _is_obsolete(clauses: Clauses) -> bool:
    return any(clause.obsolete for clause in clauses["is_obsolete"])


def _parents_among(clauses: Clauses, terms: Container[str]) -> tuple[str, ...]:
    parents = [str(clause.term) for clause in clauses["is_a"]]
    return tuple(parent for parent in parents if parent in terms)


def _ancestors_under_root(parents: Mapping[str, tuple[str, ...]]) -> dict[str, set[str]]:
    """Return, for the root and each term below it, itself and its ancestors up to the root."""
    try:
        parents_first = list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        raise InvalidNetworkError(f"The terms have a cycle: {' -> '.join(error.args[1])}.") from None
    ancestors = {_ROOT: {_ROOT}}
    for term in parents_first:
        inherited = [ancestors[parent] for parent in parents[term] if parent in ancestors]
        if inherited:
            ancestors[term] = {term}.union(*inherited)
    return ancestors


def _ontology(terms: Mapping[str, Clauses], live: Mapping[str, Clauses], findings: Mapping[str, Clauses]) -> Ontology:
    broader = {}
    loose_names = {}
    for term, clauses in findings.items():
        if parents := _parents_among(clauses, findings):
            broader[term] = parents
        if related := _synonyms(clauses, "RELATED"):
            loose_names[term] = related
    retired = _retired(terms, live)
    consider = {}
    for term, current in retired.items():
        if current is None and term in terms and terms[term]["consider"]:
            consider[term] = tuple(str(clause.term) for clause in terms[term]["consider"])
    unused = {term: _name(term, live[term]) for term in sorted(live.keys() - findings.keys())}
    return Ontology(broader=broader, retired=retired, unused=unused, consider=consider, loose_names=loose_names)


def _retired(terms: Mapping[str, Clauses], live: Mapping[str, Clauses]) -> dict[str, str | None]:
    """Return the live term, if any, that stands for each obsolete or alternative id."""
    successors = {}
    for term, clauses in terms.items():
        for clause in clauses["alt_id"]:
            successors[str(clause.alt_id)] = term
    for term, clauses in terms.items():
        if clauses["replaced_by"]:
            successors[term] = str(clauses["replaced_by"][0].term)
    retired_ids = (terms.keys() | successors.keys()) - live.keys()
    return {term: _live_successor(term, successors, live) for term in sorted(retired_ids)}


def _live_successor(term: str, successors: Mapping[str, str], live: Container[str]) -> str | None:
    for _ in range(_MOST_REPLACEMENTS):
        if term not in successors:
            return None
        term = successors[term]
        if term in live:
            return term
    return None


def _name(term: str, clauses: Clauses) -> str:
    name = clauses["name"][0].name if clauses["name"] else ""
    return " ".join(name.split()) or term


def _synonyms(clauses: Clauses, scope: str) -> tuple[str, ...]:
    texts = []
    for clause in clauses["synonym"]:
        synonym = clause.synonym
        if synonym.scope == scope and str(synonym.type) != "obsolete_synonym":
            texts.append(" ".join(synonym.desc.split()))
    return tuple(text for text in dict.fromkeys(texts) if text)


def _variable(term: str, clauses: Clauses) -> Variable:
    """Make a finding, with only the exact synonyms. A broader or related one would make a request mean another."""
    name = _name(term, clauses)
    synonyms = tuple(synonym for synonym in _synonyms(clauses, "EXACT") if synonym != name)
    return Variable(term, name=name, synonyms=synonyms)
