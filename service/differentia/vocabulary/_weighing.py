"""Weights on states, from uncertain answers, gates and the chance of a slip.

Two kinds of weight fall on a variable. An *answer* says which states are possible, and may be a slip. A *likelihood*
already says how unsure it is, and is taken as it stands. With the error rate e and n states,

    weight(state) = ((1 - e) answer(state) + e / (n - 1) * the sum of answer(other states)) * likelihood(state).

To answer a follow-up is also to answer that its gate is open.
"""

from collections.abc import Callable, Container, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from differentia.errors import ContradictoryEvidenceError
from differentia.messages.requests import UNCERTAIN
from differentia.vocabulary.values import Weights
from differentia_store.network import FloatArray, Variable
from differentia_store.network.knowledge import Gate

_MOST_REMEMBERED = 256


def with_slips(chances: FloatArray, error_rate: float) -> FloatArray:
    """Return the chances of what is answered, when a wrong answer is any other state. The first axis has the states."""
    if len(chances) < 2:
        return chances
    stray = error_rate / (len(chances) - 1)
    slipped: FloatArray = (1 - error_rate - stray) * chances + stray * chances.sum(axis=0)
    return slipped


@lru_cache(maxsize=_MOST_REMEMBERED)
def _plain_answer(state_count: int, state: int, error_rate: float) -> FloatArray:
    """Return the weights of an answer that is one state. An interview with ticks has hundreds that are alike."""
    answer = np.zeros(state_count)
    answer[state] = 1
    weights = with_slips(answer, error_rate)
    weights.flags.writeable = False
    return weights


class _Products:
    """The product of each variable's answers, and that of its likelihoods, as they are gathered."""

    def __init__(self, variables: Sequence[Variable], stated: dict[int, int]) -> None:
        self._variables = variables
        self.stated = dict(stated)
        self.answers: dict[int, FloatArray] = {}
        self.likelihoods: dict[int, FloatArray] = {}

    def one_of(self, variable: int, states: Sequence[int]) -> FloatArray:
        """Return the answer that allows only these states."""
        answer = np.zeros(len(self._variables[variable].states))
        answer[list(states)] = 1
        return answer

    def multiply(self, variable: int, weights: FloatArray, is_answer: bool) -> bool:
        """Multiply the weights in, and return whether the variable has any state left."""
        state = self.stated.get(variable, UNCERTAIN)
        if state != UNCERTAIN and variable not in self.answers:
            self.answers[variable] = self.one_of(variable, [state])
        products = self.answers if is_answer else self.likelihoods
        products[variable] = products.get(variable, 1) * weights
        (possible,) = np.nonzero(np.multiply(self.answers.get(variable, 1), self.likelihoods.get(variable, 1)))
        self.stated[variable] = int(possible[0]) if len(possible) == 1 else UNCERTAIN
        return len(possible) > 0

    def has_only_likelihoods(self, variable: int) -> bool:
        return variable in self.likelihoods and variable not in self.answers

    def weights(self, variable: int, error_rate: float) -> FloatArray:
        """Return the variable's answer, blurred by slips, times its likelihood."""
        if variable in self.answers:
            answer = self.answers[variable]
        elif variable in self.likelihoods:
            answer = np.ones(1)
        else:
            return _plain_answer(len(self._variables[variable].states), self.stated[variable], error_rate)
        return with_slips(answer, error_rate) * self.likelihoods.get(variable, 1)


class Weigher(NamedTuple):
    """Weighs the answers of any patient on one network."""

    variables: Sequence[Variable]
    gates: dict[int, Gate]  # by follow-up, each after the gates above it
    faultless: Container[int]  # the diseases' variables, which are no answers
    label: Callable[[int], str]

    def weigh(
        self, stated: dict[int, int], uncertain: Sequence[tuple[int, Weights]], error_rate: float
    ) -> tuple[dict[int, int], dict[int, int], dict[int, FloatArray]]:
        """Return the states, the states as stated, and the weights."""
        products = _Products(self.variables, stated)
        for variable, said in dict.fromkeys(uncertain):
            if not products.multiply(variable, np.array(said.by_state), said.is_answer):
                raise ContradictoryEvidenceError(f"The values given for {self.label(variable)} leave it no state.")
        self._open_gates(products)

        states = dict(sorted(products.stated.items()))
        weights = {}
        for variable, state in states.items():
            may_slip = error_rate > 0 and len(self.variables[variable].states) > 1 and variable not in self.faultless
            if state == UNCERTAIN or (may_slip and not products.has_only_likelihoods(variable)):
                weights[variable] = products.weights(variable, error_rate if may_slip else 0)
                (possible,) = weights[variable].nonzero()
                states[variable] = UNCERTAIN if len(possible) > 1 else int(possible[0])
        return states, products.stated, weights

    def _open_gates(self, products: _Products) -> None:
        # From the bottom, since a gate that is opened may be a follow-up itself.
        for follow_up, gate in reversed(self.gates.items()):
            if follow_up not in products.stated:
                continue
            is_open = products.one_of(gate.variable, gate.states)
            if not products.multiply(gate.variable, is_open, is_answer=True):
                raise ContradictoryEvidenceError(
                    f"{self.label(follow_up)} is asked only if {self.variables[follow_up].asked_if}, which was denied. "
                    "Leave one of them out."
                )
