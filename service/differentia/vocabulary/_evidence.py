"""What is known of a patient, in the terms that inference takes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from differentia.messages.answers import RecordUse, UsedFinding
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
    denied: Sequence[int] = ()  # the findings that are absent, or probably so; only on a network with hallmarks
    # These two are already multiplied into the `weights` of the diseases' variables.
    by_genes: Mapping[int, FloatArray] = {}  # what candidate genes put on each of those variables
    by_denials: Mapping[int, FloatArray] = {}  # what each denied hallmark puts on the only one
    # These two are only for the answer to repeat.
    from_record: tuple[UsedFinding, ...] = ()
    record_use: RecordUse | None = None

    def weights_of_all_denials(self) -> FloatArray:
        """Return what the denied hallmarks together put on each state of the diseases' variable."""
        weights: FloatArray = np.prod(list(self.by_denials.values()), axis=0)
        return weights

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
    by_genes = {variable: weights for variable, weights in gene_weights.items() if _is_open(evidence, variable)}
    weighted = _with_more_weights(evidence, by_genes)
    stated = evidence.stated | dict.fromkeys(by_genes, UNCERTAIN)
    return weighted._replace(stated=dict(sorted(stated.items())), by_genes=by_genes)


def with_denial_weights(evidence: Evidence, disease_variable: int, by_denials: Mapping[int, FloatArray]) -> Evidence:
    """Return the evidence with the weights of denied hallmarks on the diseases. Nothing is thereby stated of those."""
    if not (by_denials and _is_open(evidence, disease_variable)):
        return evidence
    evidence = evidence._replace(by_denials=by_denials)
    return _with_more_weights(evidence, {disease_variable: evidence.weights_of_all_denials()})


def _is_open(evidence: Evidence, variable: int) -> bool:
    return evidence.states.get(variable, UNCERTAIN) == UNCERTAIN


def _with_more_weights(evidence: Evidence, more: Mapping[int, FloatArray]) -> Evidence:
    weights = dict(evidence.weights)
    for variable, factors in more.items():
        weights[variable] = factors * weights.get(variable, 1)
    states = evidence.states | dict.fromkeys(more, UNCERTAIN)
    return evidence._replace(states=dict(sorted(states.items())), weights=weights)
