"""Questionnaires: exactly one disease, and findings that depend on nothing else. Every gain is then one product."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from differentia.diagnosis._entropy import entropy_terms
from differentia.vocabulary import with_slips
from differentia_store.network import FloatArray, IntArray, Network, NoisyOr, Table, sole_disease_variable

_MOST_CELLS = 500_000


class Answers(NamedTuple):
    start: IntArray  # (variables + 1,) each one's first row
    chances: FloatArray  # (rows, diseases) of each answer, given each disease
    entropies: FloatArray  # (variables, diseases) of each one's answer, in nats


class Profiles:
    def __init__(self, network: Network) -> None:
        self._network = network
        self.answers = lru_cache(maxsize=2)(self._answers)

    @cached_property
    def _tables(self) -> list[FloatArray] | None:
        variables, diseases = self._network.variables, self._network.diseases
        root, tables = sole_disease_variable(variables, diseases), []
        if (
            root is None
            or self._network.ontology
            or sum(len(each.states) for each in variables) * len(diseases) > _MOST_CELLS
        ):
            return None
        for at, conditional in enumerate(self._network.conditionals):
            if set(conditional.parents) - {root} or not variables[at].states:
                return None
            table = np.ones((len(diseases), 1))
            if isinstance(conditional, Table) and at != root:
                table = table * conditional.probabilities
            elif isinstance(conditional, NoisyOr) and at != root:
                strengths = np.bincount(conditional.causes[:, 1], conditional.strengths, len(diseases))
                leak, order = conditional.leak, 1 if conditional.triggered_state else -1
                table = np.column_stack([(1 - leak) * (1 - strengths), leak + (1 - leak) * strengths][::order])
            tables.append(table[[each.state for each in diseases]].T)
        return tables

    def _answers(self, error_rate: float) -> Answers | None:
        """Return None for any other network."""
        if self._tables is None:
            return None
        start = np.cumsum([0, *map(len, self._tables)])
        chances = np.concatenate([with_slips(each, error_rate) for each in self._tables])
        return Answers(start, chances, np.add.reduceat(entropy_terms(chances), start[:-1]))
