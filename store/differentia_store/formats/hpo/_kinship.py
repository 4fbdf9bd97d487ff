"""Filling gaps in a disease's annotations from its kin: its entry in the other database, its subtypes, its look-alikes.

Kin are found by their names and findings, and by Orphanet's cross-references if those are given. For each kind:

    frequency of a finding = max(the disease's own, a share of the mean frequency among those kin)

Two diseases are alike if their findings are, and more so if their names are too. Both are measured as the cosine
between vectors in which what is rare weighs more, as in tf-idf.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from differentia_store.formats.hpo._annotations import Catalogue
from differentia_store.formats.hpo._links import background_of, spread

_SERIAL = re.compile(r"\d+[a-z]{0,2}\d*|[ivx]+[a-z]?|[a-z]\d*")
_FILLERS = frozenset(
    "and autosomal complementation disease disorder dominant due familial form group hereditary linked of or "  # noqa: SIM905
    "recessive susceptibility syndrome the to type with without".split()
)
# The shares of their frequencies that a disease takes.
_COUNTERPART = 0.8
_SUBTYPES = 0.3
_LOOK_ALIKES = 0.3
_LEAST_BORROWED = 0.01
_LOOK_ALIKE_COUNT = 20
_LEAST_LIKENESS = 0.3  # for a counterpart whose name differs
_WITHOUT_SHARED_WORDS = 0.3  # likeness in findings is multiplied by this, plus likeness in names
_COMMON_NATS = 2  # a finding that tells less than this is ignored in comparing diseases
_DISEASES_AT_ONCE = 500
_LEAST_LENGTH = 1e-9  # to divide by, for an empty row
_LIKENESS_DIGITS = 9  # so that ties are ties on every machine

Stem = frozenset[str]


def with_kin(
    catalogue: Catalogue, other: Catalogue, is_a: sparse.csr_array, references: Sequence[tuple[int, int]]
) -> sparse.csr_array:
    """Return the catalogue's frequencies, raised by its kin. `references` pair its diseases with the other's."""
    stems = _stems(catalogue)
    other_stems = _stems(other)
    finding_vectors = _finding_vectors(catalogue, other, is_a)
    look_alikes, likest_other = _likest(finding_vectors, _word_vectors(stems + other_stems), len(stems))
    # A counterpart is a namesake in the other database, or failing that the likest disease there.
    namesakes = _ones(_namesakes(stems, other_stems), (len(stems), len(other_stems)))
    has_no_namesake = namesakes.sum(axis=1) == 0
    counterparts = namesakes + sparse.diags_array(has_no_namesake.astype(np.float64)) @ likest_other
    subtype_pairs = [(disease, namesake) for disease, namesake in _namesakes(stems, stems) if disease != namesake]

    frequencies = catalogue.frequencies
    for share, kin, lender in (
        (_COUNTERPART, counterparts, other),
        (_COUNTERPART, _ones(references, counterparts.shape), other),
        (_SUBTYPES, _ones(subtype_pairs, (len(stems), len(stems))), catalogue),
        (_LOOK_ALIKES, look_alikes, catalogue),
    ):
        borrowed = share * (_averaging(kin) @ lender.frequencies)
        is_worth_borrowing = borrowed >= _LEAST_BORROWED
        frequencies = frequencies.maximum(borrowed.multiply(is_worth_borrowing))
    return frequencies


def _stems(catalogue: Catalogue) -> list[Stem]:
    """Strip each name of what tells subtypes apart: "Loeys-Dietz syndrome 2" becomes {loeys, dietz}."""
    stems = []
    for names in catalogue.names.values():
        words = re.findall(r"\w+", names[0].lower())
        stems.append(frozenset(word for word in words if word not in _FILLERS and not _SERIAL.fullmatch(word)))
    return stems


def _namesakes(stems: list[Stem], other_stems: list[Stem]) -> list[tuple[int, int]]:
    """Pair the positions that have the same stem, unless it is empty."""
    others_by_stem = defaultdict(list)
    for other, stem in enumerate(other_stems):
        if stem:
            others_by_stem[stem].append(other)
    return [(disease, other) for disease, stem in enumerate(stems) for other in others_by_stem[stem]]


def _ones(pairs: Sequence[tuple[int, int]], shape: tuple[int, int]) -> sparse.csr_array:
    rows_and_columns = np.array(pairs, np.int64).reshape(-1, 2).T
    return sparse.csr_array((np.ones(len(pairs)), rows_and_columns), shape)


def _unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    return sparse.diags_array(1 / np.maximum(lengths, _LEAST_LENGTH)) @ matrix


def _averaging(weights: sparse.csr_array) -> sparse.csr_array:
    """Scale down each row that sums to over 1. Weak kin thus lend less."""
    return sparse.diags_array(1 / np.maximum(weights.sum(axis=1), 1)) @ weights


def _finding_vectors(catalogue: Catalogue, other: Catalogue, is_a: sparse.csr_array) -> sparse.csr_array:
    """Return a unit row for each disease of both, over its findings and their ancestors."""
    upward = spread(sparse.vstack([catalogue.frequencies, other.frequencies], "csr"), is_a)
    background = background_of(upward[: len(catalogue.names)])
    information = np.maximum(-np.log(background) - _COMMON_NATS, 0)
    vectors = _unit_rows(upward.sqrt() @ sparse.diags_array(information))
    vectors.eliminate_zeros()
    return vectors


def _word_vectors(stems: list[Stem]) -> sparse.csr_array:
    """Return a unit row for each stem, over the words."""
    vocabulary = sorted({word for stem in stems for word in stem})
    columns = {word: column for column, word in enumerate(vocabulary)}
    pairs = [(row, columns[word]) for row, stem in enumerate(stems) for word in stem]
    has_word = _ones(pairs, (len(stems), len(columns)))
    rarity = np.log(len(stems) / has_word.sum(axis=0))
    return _unit_rows(has_word @ sparse.diags_array(rarity))


def _likest(
    findings: sparse.csr_array, words: sparse.csr_array, disease_count: int
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return each disease's look-alikes, weighted by likeness, and its likest in the other database, marked with 1.

    The first `disease_count` rows of the vectors are this database's, and the rest are the other's.
    """
    by_finding = findings.T.tocsr()
    by_word = words.T.tocsr()
    look_alikes = []
    likest_others = []
    for first in range(0, disease_count, _DISEASES_AT_ONCE):
        rows = slice(first, min(first + _DISEASES_AT_ONCE, disease_count))
        likeness = (findings[rows] @ by_finding).toarray()
        likeness *= _WITHOUT_SHARED_WORDS + (words[rows] @ by_word).toarray()
        likeness = likeness.round(_LIKENESS_DIGITS)
        np.fill_diagonal(likeness[:, first:], 0)  # a disease is not its own kin

        within = likeness[:, :disease_count]
        first_left_out = -min(_LOOK_ALIKE_COUNT + 1, disease_count)  # its place, in rising order
        cut_off = np.partition(within, first_left_out, axis=1)[:, [first_left_out]]
        look_alikes.append(sparse.csr_array(np.where(within > cut_off, within, 0)))

        across = likeness[:, disease_count:]
        is_likest = (across == across.max(axis=1, keepdims=True, initial=0)) & (across > _LEAST_LIKENESS)
        likest_others.append(sparse.csr_array(is_likest, dtype=np.float64))
    return sparse.vstack(look_alikes, "csr"), sparse.vstack(likest_others, "csr")
