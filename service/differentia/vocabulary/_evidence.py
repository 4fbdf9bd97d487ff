"""What is known of a patient, once gates and the chance of a slip are allowed for."""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from differentia.errors import ContradictoryEvidenceError
from differentia.messages.notices import Notice
from differentia.messages.requests import UNCERTAIN
from differentia.vocabulary._values import Weights
from differentia_store.network import FloatArray, Variable
from differentia_store.network.bands import Band
from differentia_store.network.knowledge import Gate


class Evidence(NamedTuple):
    states: dict[int, int]  # by variable, ascending; 0 for a continuous one, and UNCERTAIN for one with weights
    numbers: dict[int, Band]
    warnings: tuple[Notice, ...]
    stated: dict[int, int]  # the states, were no answer a slip
    weights: Mapping[int, FloatArray]
    unknown: set[int]
    error_rate: float
    answer_count: int  # of the findings that were given, known or not
    by_genes: Container[int] = ()  # the diseases' variables whose weights come from candidate genes

    def favours(self, variable: int, states: Sequence[int]) -> bool:
        """Does what was said of a variable point to one of these states, more than to any other?"""
        if (state := self.stated.get(variable)) != UNCERTAIN:
            return state in states
        weights = self.weights[variable]
        return bool(weights[list(states)].max(initial=0) > np.delete(weights, states).max(initial=0))


def with_slips(chances: FloatArray, error_rate: float) -> FloatArray:
    """An answer is wrong with this chance, and then is any other state. The first axis has the states."""
    stray = error_rate / max(len(chances) - 1, 1)
    return (1 - error_rate - stray) * chances + stray * chances.sum(axis=0) if len(chances) > 1 else chances


class Weigher(NamedTuple):
    variables: Sequence[Variable]
    gates: dict[int, Gate]
    faultless: Container[int]  # the diseases' variables, which are no answers
    label: Callable[[int], str]

    def _marked(self, variable: int, states: Sequence[int]) -> FloatArray:
        marks = np.zeros(len(self.variables[variable].states))
        marks[list(states)] = 1
        return marks

    def weigh(
        self, stated: dict[int, int], uncertain: Sequence[tuple[int, Weights]], error_rate: float
    ) -> tuple[dict[int, int], dict[int, int], dict[int, FloatArray]]:
        """Return the states, the states as stated, and the weights."""
        answers: dict[int, FloatArray] = {}
        likelihoods: dict[int, FloatArray] = {}

        def multiply(variable: int, weights: FloatArray, own: dict[int, FloatArray]) -> bool:
            """Return whether some state is left."""
            if stated.get(variable, UNCERTAIN) != UNCERTAIN and variable not in answers:
                answers[variable] = self._marked(variable, [stated[variable]])
            own[variable] = own.get(variable, 1) * weights
            (left,) = np.nonzero(np.multiply(answers.get(variable, 1), likelihoods.get(variable, 1)))
            stated[variable] = int(left[0]) if len(left) == 1 else UNCERTAIN
            return bool(len(left))

        for variable, given in dict.fromkeys(uncertain):
            if not multiply(variable, np.array(given.by_state), answers if given.is_answer else likelihoods):
                raise ContradictoryEvidenceError(f"The values given for {self.label(variable)} leave it no state.")
        for follow_up, (gate, opening) in reversed(self.gates.items()):
            if follow_up in stated and not multiply(gate, self._marked(gate, opening), answers):
                raise ContradictoryEvidenceError(
                    f"{self.label(follow_up)} is asked only if {self.variables[follow_up].asked_if}, which was denied. "
                    "Leave one of them out."
                )
        states, weights = dict(sorted(stated.items())), {}
        for variable, state in states.items():
            slips = error_rate and len(self.variables[variable].states) > 1 and variable not in self.faultless
            if state == UNCERTAIN or (slips and (variable in answers or variable not in likelihoods)):
                if variable not in answers and variable not in likelihoods:
                    answers[variable] = self._marked(variable, [state])
                answer = with_slips(answers.get(variable, np.ones(1)), error_rate if slips else 0)
                weights[variable] = answer * likelihoods.get(variable, 1)
                (left,) = weights[variable].nonzero()
                states[variable] = UNCERTAIN if len(left) > 1 else int(left[0])
        return states, stated, weights
