"""The table of likelihoods of a questionnaire: exactly one disease, and findings that depend on nothing else.

Bayes' rule is then a sum of logs, with one row of the table for each answer:

    log P(disease, answers) = log P(disease) + the sum over the answers of log P(answer | disease)

So many cases need no engine, and the worth of every question is one product with the table.
"""

from functools import cached_property, lru_cache
from typing import NamedTuple, assert_never

import numpy as np

from differentia.diagnosis._entropy import entropy_terms
from differentia.vocabulary import Evidence, with_slips
from differentia_store.network import Conditional, FloatArray, Gaussian, IntArray, Network, NoisyOr, Table

# States times diseases, or 40 MB. Beyond it, the engines' work on one case is already mostly array operations.
_MOST_CELLS = 5_000_000
_SHARE_WORTH_COPYING = 0.2  # of the findings


class AnswerChances(NamedTuple):
    """The table as an interview meets it, in which an answer may be a slip."""

    first_rows: IntArray  # (variables + 1,)
    chances: FloatArray  # (rows, diseases)
    entropies: FloatArray  # (variables, diseases) of each one's answer, in nats

    def holding(self, findings: IntArray) -> tuple["AnswerChances", IntArray]:
        """Return a table with these findings, and their places in it. It is this one, unless a copy would pay."""
        if not 0 < len(findings) < _SHARE_WORTH_COPYING * len(self.entropies):
            return self, findings
        blocks = [self.chances[self.first_rows[finding] : self.first_rows[finding + 1]] for finding in findings]
        first_rows = np.cumsum([0, *map(len, blocks)])
        return AnswerChances(first_rows, np.concatenate(blocks), self.entropies[findings]), np.arange(len(findings))


class LikelihoodTable:
    """P(state | disease) for every state of every finding. It is made when first used, and never changes."""

    def __init__(self, network: Network, disease_variable: int) -> None:
        self._network = network
        self._disease_variable = disease_variable
        self.cell_count = sum(len(variable.states) for variable in network.variables) * len(network.diseases)
        # A server mostly meets two error rates: the network's, and a caller's own.
        self.answer_chances = lru_cache(maxsize=2)(self._answer_chances)

    @cached_property
    def _by_finding(self) -> list[FloatArray]:
        """Each variable's (states, diseases). The disease's own, and a measurement's, is one row of ones."""
        disease_states = [disease.state for disease in self._network.diseases]
        tables = []
        for variable, conditional in enumerate(self._network.conditionals):
            if variable == self._disease_variable:
                tables.append(np.ones((1, len(disease_states))))
            else:
                by_disease_state = _chances_of_states(conditional, len(disease_states))
                tables.append(by_disease_state[disease_states].T)
        return tables

    def covers(self, evidence: Evidence) -> bool:
        """Say whether the evidence is only about findings that have states."""
        return not evidence.numbers and self._disease_variable not in evidence.states

    def likelihoods(self, finding: int, state: int, weights: FloatArray | None) -> FloatArray:
        """Return the chance, under each disease, of a finding's state or else of its uncertain answer."""
        table = self._by_finding[finding]
        likelihoods: FloatArray = table[state] if weights is None else weights @ table
        return likelihoods

    def _answer_chances(self, error_rate: float) -> AnswerChances:
        first_rows = np.cumsum([0, *map(len, self._by_finding)])
        chances = np.concatenate([with_slips(table, error_rate) for table in self._by_finding])
        entropies = np.add.reduceat(entropy_terms(chances), first_rows[:-1])
        return AnswerChances(first_rows, chances, entropies)


def likelihood_table(network: Network, disease_variable: int) -> LikelihoodTable | None:
    """Return a questionnaire's table, or None if it would be too large."""
    table = LikelihoodTable(network, disease_variable)
    return table if table.cell_count <= _MOST_CELLS else None


def _chances_of_states(conditional: Conditional, disease_count: int) -> FloatArray:
    """Return (the disease variable's states, the finding's states)."""
    ones = np.ones((disease_count, 1))
    if isinstance(conditional, Gaussian):
        return ones
    if isinstance(conditional, Table):
        return ones * conditional.probabilities  # which repeats the one row of a table that has no parent
    if isinstance(conditional, NoisyOr):
        strengths = np.bincount(conditional.causes[:, 1], conditional.strengths, disease_count)
        quiet = (1 - conditional.leak) * (1 - strengths)
        triggered = conditional.leak + (1 - conditional.leak) * strengths
        columns = [quiet, triggered] if conditional.triggered_state == 1 else [triggered, quiet]
        return np.column_stack(columns)
    assert_never(conditional)


def log_of(chances: FloatArray | list[FloatArray]) -> FloatArray:
    """Return the logs, with minus infinity for a chance of 0."""
    with np.errstate(divide="ignore"):
        return np.log(chances)


def bayes_rule(priors: FloatArray, log_likelihoods: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each patient's probabilities and log evidence, from (patients, diseases) logs, which are overwritten.

    Both are NaN for a patient whose findings every disease rules out.
    """
    joints = log_likelihoods
    joints += log_of(priors)
    log_peaks = joints.max(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        joints -= log_peaks  # or many findings would underflow
    np.exp(joints, out=joints)
    totals = joints.sum(axis=1, keepdims=True)
    joints /= totals
    return joints, (log_peaks + np.log(totals))[:, 0]
