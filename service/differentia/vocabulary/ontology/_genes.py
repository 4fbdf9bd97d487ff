"""Candidate genes, as weights on their diseases."""

import re
from collections.abc import Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from differentia.errors import UnknownFindingError
from differentia.messages.notices import Notices
from differentia.vocabulary._names import LONGEST_ECHO, listed
from differentia_store.network import Disease, FloatArray, Variable

# A list from sequencing nearly always holds the true gene, and holds about one in a thousand of the others.
_ODDS = 1000
_SYMBOL = re.compile(r"[^\s,;|]+")
_SHORTLIST = 20  # of the symbols that are spelt most like an unknown one


class Genes:
    """A network's genes, by their symbols in upper case. It is false if there are none."""

    def __init__(self, variables: Sequence[Variable], diseases: Sequence[Disease], others: Sequence[str]) -> None:
        """`others` are genes that exist, but have no disease in the network."""
        self._variables = variables
        self._diseases_by_gene: dict[str, list[Disease]] = {gene.upper(): [] for gene in others}
        for disease in diseases:
            for gene in disease.genes:
                self._diseases_by_gene.setdefault(gene.upper(), []).append(disease)

    def __bool__(self) -> bool:
        return bool(self._diseases_by_gene)

    def knows(self, symbol: str) -> bool:
        return symbol.upper() in self._diseases_by_gene

    def weights(self, symbols: Sequence[str], skip_unknown: bool, notices: Notices) -> dict[int, FloatArray]:
        """Return a likelihood for each state of the candidates' diseases' variables."""
        if not self:
            notices.add("UNUSED_GENE", "The network's diseases have no genes, so the candidates were left out.")
            return {}
        candidates = dict.fromkeys(_SYMBOL.findall(",".join(symbols).upper()))
        diseases: list[Disease] = []
        unused = []
        for gene in candidates:
            if gene not in self._diseases_by_gene and not skip_unknown:
                raise self._unknown_gene(gene[:LONGEST_ECHO])
            if self._diseases_by_gene.get(gene):
                diseases.extend(self._diseases_by_gene[gene])
            else:
                unused.append(repr(gene[:LONGEST_ECHO]))
        if unused:
            notices.add("UNUSED_GENE", f"No disease of the network has these genes: {listed(unused)}.")

        weights: dict[int, FloatArray] = {}
        for disease in diseases:
            if disease.variable not in weights:
                state_count = len(self._variables[disease.variable].states)
                weights[disease.variable] = np.full(state_count, 1 / _ODDS)
            weights[disease.variable][disease.state] = 1
        return weights

    def _unknown_gene(self, typed: str) -> UnknownFindingError:
        near = process.extract(typed, sorted(self._diseases_by_gene), scorer=OSA.distance, limit=_SHORTLIST)
        least_distance = min(distance for _, distance, _ in near)
        nearest = [gene for gene, distance, _ in near if distance == least_distance]
        swapped = [gene for gene in nearest if sorted(gene) == sorted(typed)]  # swaps are commonest
        suggestion = swapped[0] if swapped else nearest[0]
        return UnknownFindingError(
            f"The network has no gene {typed!r}. The nearest is {suggestion!r}. Use HGNC's current symbols. "
            "`skip_unknown=True` goes on without genes that have no known disease."
        )
