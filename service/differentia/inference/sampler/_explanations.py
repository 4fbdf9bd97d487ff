"""The heaviest explanations of the findings, as assignments that the sampler can be tested on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from differentia.inference.sampler._beam import advance, empty_set
from differentia.inference.sampler._causes import price_causes, weights_of
from differentia.inference.splitting import Tree
from differentia_store.network import FloatArray, IntArray


class Explanations(NamedTuple):
    """Every variable is in its quiet state, but for the few that some explanation has as a cause."""

    quiet_state: NDArray[np.int32]  # (variables,) FREE for a variable that the search leaves undecided
    variables: IntArray  # (causes,) ascending
    states: NDArray[np.int32]  # (causes, explanations)
    shares: FloatArray  # (explanations,) of their total weight

    def assignment(self, explanation: int) -> NDArray[np.int32]:
        """Return every variable's state."""
        states = self.quiet_state.copy()
        states[self.variables] = self.states[:, explanation]
        return states

    def having(self, variable: int, state: int) -> NDArray[np.bool_]:
        """Mark the explanations in which the variable has the state."""
        row = self.variables.searchsorted(variable)
        if row < len(self.variables) and self.variables[row] == variable:
            marks: NDArray[np.bool_] = self.states[row] == state
            return marks
        return np.full(len(self.shares), self.quiet_state[variable] == state)


def search(tree: Tree, width: int) -> Explanations:
    """Return at most `width` of them."""
    problem, graph = tree.problem, tree.graph
    causes = price_causes(problem, graph, weights_of(problem, graph, tree.root))
    quiet_state = causes.quiet_state.astype(np.int32)
    if not len(problem.leaks):
        return Explanations(quiet_state, np.empty(0, np.int64), np.empty((0, 0), np.int32), np.empty(0))
    charges = causes.prices.copy()
    beam = empty_set(problem)
    step = 0
    while step < len(problem.leaks):
        tree.checkpoint()
        beam, step = advance(problem, graph, causes, charges, beam, step, width)

    explanation, place = np.nonzero(np.arange(beam.sizes.max(initial=0)) < beam.sizes[:, None])
    slots = beam.members[explanation, place]
    owners = tree.owners[slots]
    variables = np.flatnonzero(np.bincount(owners))
    states = np.repeat(quiet_state[variables, None], len(beam.scores), axis=1)
    states[variables.searchsorted(owners), explanation] = slots - problem.slot_start[owners]
    return Explanations(quiet_state, variables, states, beam.scores / (beam.scores.sum() or 1))
