"""phenotype.hpoa and genes_to_phenotype.txt: how often each disease shows each finding, and its genes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from differentia_store.errors import InvalidArgumentError, InvalidNetworkError
from differentia_store.formats.hpo._background import BACKGROUND_TERMS
from differentia_store.network import FloatArray, IntArray
from differentia_store.text import sheets
from differentia_store.text.files import check_size
from differentia_store.text.numbers import parse_probability

_COLUMNS = ("database_id", "disease_name", "qualifier", "hpo_id", "reference", "evidence", "frequency", "aspect")
# The middles of the ranges that HPO's terms stand for, from Obligate to Excluded.
_NAMED = {f"HP:004028{digit}": share for digit, share in enumerate((1.0, 0.9, 0.55, 0.17, 0.025, 0.0))}
_COUNTED = re.compile(r"(\d{1,9})\s*/\s*(\d{1,9})")
_UNSTATED = 0.4  # the frequency of a finding whose rows give none


class Annotation(NamedTuple):
    """One row of phenotype.hpoa. Its frequency is counted, as in 3/7, or stated, or neither."""

    disease: str
    name: str
    finding: int | str  # a position, or the id of an age of onset or a mode of inheritance
    sources: list[str]
    is_inferred: bool  # its evidence is IEA
    had: int  # patients, of those examined
    examined: int
    stated: float | None

    @property
    def is_affirmed(self) -> bool:
        """Does it say that some patients have the finding?"""
        if self.examined:
            return self.had > 0
        return self.stated != 0


@dataclass(frozen=True)
class Catalogue:
    """The diseases of one database."""

    names: dict[str, list[str]]  # by id, in the order of the rows below
    frequencies: sparse.csr_array  # (diseases, findings)
    source_counts: FloatArray  # how many publications and entries each disease's rows cite

    def joined(self, other: "Catalogue", chosen: IntArray, share: float) -> "Catalogue":
        """Add some of the other's diseases, at a share of their frequencies."""
        names = list(other.names.items())
        return Catalogue(
            self.names | dict(names[position] for position in chosen),
            sparse.vstack([self.frequencies, share * other.frequencies[chosen]], "csr"),
            np.append(self.source_counts, other.source_counts[chosen]),
        )


def _frequency(text: str, qualifier: str) -> tuple[int, int, float | None]:
    """Return how many had the finding, how many were examined, and any share that is stated instead."""
    if qualifier.upper() == "NOT":
        return 0, 0, 0.0
    if not text or text in _NAMED:
        return 0, 0, _NAMED.get(text)
    if counted := _COUNTED.fullmatch(text):
        had, examined = map(int, counted.groups())
        return min(had, examined), examined, None
    return 0, 0, parse_probability(text, "frequency")


def rows_of(path: Path, columns: Sequence[str]) -> Iterator[tuple[int, Sequence[str]]]:
    """Yield each row's number, and its cells in those columns."""
    check_size(path)
    header = sheets.find_header(path, lambda names: {name.casefold() for name in names}.issuperset(columns))
    if header is None:
        raise InvalidNetworkError(f"No row near the top has the columns {', '.join(columns)}.")
    folded_names = [name.casefold() for name in header.names]
    chosen = itemgetter(*map(folded_names.index, columns))
    for number, cells in sheets.read_rows(path, header):
        if isinstance(cells, Exception):
            raise cells
        yield number, chosen(cells)


def read_rows(
    path: Path, position: Mapping[str, int], known: Mapping[str, object], missing: set[str]
) -> Iterator[Annotation]:
    """Yield the rows about findings, onset and inheritance. Findings that are not `known` either go into `missing`."""
    for number, (disease, name, qualifier, term, sources, evidence, frequency, aspect) in rows_of(path, _COLUMNS):
        if not aspect:
            raise InvalidNetworkError(f"row {number}: It has no aspect. Is the file cut short?")
        finding: int | str
        if aspect.upper() != "P":  # P is for phenotype
            if term not in BACKGROUND_TERMS:
                continue
            finding = term
        elif term in position:
            finding = position[term]
        else:
            if term not in known:
                missing.add(term)
            continue
        try:
            had, examined, stated = _frequency(frequency, qualifier)
        except InvalidArgumentError as error:
            raise InvalidNetworkError(f"row {number}: {error}") from None
        yield Annotation(disease, name, finding, sources.split(";"), evidence.upper() == "IEA", had, examined, stated)


def read_genes(path: Path) -> dict[str, list[str]]:
    """Return each disease's genes, in order."""
    pairs = {(disease, symbol) for _, (disease, symbol) in rows_of(path, ("disease_id", "gene_symbol"))}
    genes: dict[str, list[str]] = {}
    for disease, symbol in sorted(pairs):
        if symbol not in ("", "-"):
            genes.setdefault(disease, []).append(symbol)
    return genes


def catalogue_of(rows: Sequence[Annotation], finding_count: int, unaffected: float) -> Catalogue:
    """Gather the rows about findings into one frequency for each disease and finding."""
    names: defaultdict[str, dict[str, None]] = defaultdict(dict)  # each disease's, as an ordered set
    sources: defaultdict[str, set[str]] = defaultdict(set)
    by_pair: defaultdict[tuple[str, int], list[Annotation]] = defaultdict(list)
    for row in rows:
        if isinstance(row.finding, int):
            names[row.disease][row.name or row.disease] = None
            sources[row.disease].update(row.sources)
            by_pair[row.disease, row.finding].append(row)

    positions = {disease: position for position, disease in enumerate(sorted(names))}
    cells = np.array([(positions[disease], finding) for disease, finding in by_pair], np.int64).reshape(-1, 2)
    values = [_pooled_frequency(pair_rows, unaffected) for pair_rows in by_pair.values()]
    frequencies = sparse.csr_array((values, cells.T), shape=(len(positions), finding_count))
    frequencies.eliminate_zeros()
    source_counts = np.array([len(sources[disease]) for disease in positions], np.float64)
    return Catalogue({disease: list(names[disease]) for disease in positions}, frequencies, source_counts)


def _pooled_frequency(rows: Sequence[Annotation], unaffected: float) -> float:
    """Pool the counts, or else take the highest stated share.

    Counts get `unaffected` more patients, since papers report what was found.
    """
    examined = sum(row.examined for row in rows)
    if examined:
        return sum(row.had for row in rows) / (examined + unaffected)
    return max((row.stated for row in rows if row.stated is not None), default=_UNSTATED)
