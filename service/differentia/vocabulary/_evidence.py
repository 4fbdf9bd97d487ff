"""What is known of a patient, in the terms that inference takes."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from differentia.messages.notices import Notice
from differentia.messages.requests import UNCERTAIN
from differentia_store.network import FloatArray
from differentia_store.network.bands import Band


class Evidence(NamedTuple):
    """A patient's findings. Every key is a variable's position in the network."""

    states: dict[int, int]  # by variable, ascending; 0 for a continuous one, and UNCERTAIN for one with weights
    numbers: dict[int, Band]  # of the continuous variables
    warnings: tuple[Notice, ...]
    stated: dict[int, int]  # as they were said: under an error rate, a "yes" is UNCERTAIN above, and present here
    weights: Mapping[int, FloatArray]  # (states,): the likelihood of each
    unknown: set[int]  # asked, and not known
    error_rate: float
    answer_count: int  # of the findings that were given, known or not
    by_genes: Container[int] = ()  # the diseases' variables whose weights come from candidate genes

    def favours(self, variable: int, states: Sequence[int]) -> bool:
        """Say whether what was said of a variable points to one of these states more than to any other."""
        stated = self.stated.get(variable)
        if stated != UNCERTAIN:
            return stated in states
        weights = self.weights[variable]
        best_inside = weights[list(states)].max(initial=0)
        best_outside = np.delete(weights, states).max(initial=0)
        return bool(best_inside > best_outside)


def with_gene_weights(evidence: Evidence, gene_weights: Mapping[int, FloatArray]) -> Evidence:
    """Return the evidence with the genes' weights on each disease whose state is not already certain."""
    weights = dict(evidence.weights)
    by_genes: dict[int, int] = {}
    for variable, gene_weight in gene_weights.items():
        if evidence.states.get(variable, UNCERTAIN) == UNCERTAIN:
            weights[variable] = gene_weight * weights.get(variable, 1)
            by_genes[variable] = UNCERTAIN
    if not by_genes:
        return evidence
    states = dict(sorted((evidence.states | by_genes).items()))
    stated = dict(sorted((evidence.stated | by_genes).items()))
    return evidence._replace(states=states, stated=stated, weights=weights, by_genes=by_genes.keys())
