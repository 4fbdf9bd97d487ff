"""A laboratory's own diagnosed patients, as further frequencies."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from differentia_store.errors import InvalidNetworkError, LeftOutWarning
from differentia_store.formats.hpo._terms import Terms
from differentia_store.network import case_mark
from differentia_store.network.states import fold


class SolvedCase(NamedTuple):
    diagnoses: Sequence[str]
    present: Sequence[str]


def solved_frequencies(
    cases: Iterable[SolvedCase], terms: Terms, diseases: Sequence[Sequence[str]], unaffected: float
) -> tuple[sparse.csr_array, list[str]]:
    """Return the cases' frequencies as (diseases, findings), and the marks of the cases that were used.

    `diseases` has each one's id, then its other labels. Each disease gets `unaffected` more patients.
    """
    finding_of = _findings_by_label(terms)
    disease_of = _diseases_by_label(diseases)
    unknown_diagnoses = []
    unknown_terms = []
    marks = []
    patient_counts = np.zeros(len(diseases))
    cell_counts = Counter[tuple[int, int]]()
    for case in cases:
        case_diseases = _positions(case.diagnoses, disease_of)
        if not case_diseases:
            unknown_diagnoses.append(next(iter(case.diagnoses), "none"))
            continue
        unknown_terms += [term for term in case.present if fold(term) not in finding_of]
        case_findings = _positions(case.present, finding_of)
        if case_findings:
            patient_counts[list(case_diseases)] += 1
            cell_counts.update(product(case_diseases, case_findings))
            marks.append(case_mark(case.diagnoses, case.present))
    _warn_left_out(unknown_diagnoses, "cases whose diagnosis is not one disease of this release")
    _warn_left_out(unknown_terms, "terms that are not findings of this release")
    if not marks:
        raise InvalidNetworkError("No solved case has both a disease and a present finding of this release.")
    rows, columns = np.array(list(cell_counts)).T
    shares = np.array(list(cell_counts.values())) / (patient_counts[rows] + unaffected)
    return sparse.csr_array((shares, (rows, columns)), (len(diseases), len(terms.findings))), marks


def _positions(labels: Iterable[str], position_of: Mapping[str, int]) -> set[int]:
    return {position_of[label] for label in map(fold, labels) if label in position_of}


def _findings_by_label(terms: Terms) -> Mapping[str, int]:
    """Index the findings by folded name, synonym and id. An id wins."""
    finding_of = {}
    for position, finding in enumerate(terms.findings):
        for label in (finding.name, *finding.synonyms):
            finding_of[fold(label)] = position
    for term, position in terms.position.items():
        finding_of[fold(term)] = position
    return finding_of


def _diseases_by_label(diseases: Sequence[Sequence[str]]) -> Mapping[str, int]:
    """Index the diseases by those folded labels that belong to one alone."""
    pairs = {(fold(label), position) for position, labels in enumerate(diseases) for label in labels}
    owner_counts = Counter(label for label, _ in pairs)
    return {label: position for label, position in pairs if owner_counts[label] == 1}


def _warn_left_out(labels: Sequence[str], what: str) -> None:
    if labels:
        text = f"Left out of the solved cases: {len(labels):,} {what}, such as {min(labels)[:80]!r}."
        warnings.warn(text, LeftOutWarning, stacklevel=2)
