"""The heaviest explanations of the findings, as assignments that the sampler can be tested on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from differentia.inference.sampler._beam import advance, empty_set
from differentia.inference.sampler._causes import FREE, price_causes
from differentia.inference.sampler._completion import complete
from differentia.inference.splitting import Leaf, Tree
from differentia_store.network import FloatArray, IntArray


class Explanations(NamedTuple):
    """Every variable is in its quiet state, but for the few that some explanation decides otherwise."""

    quiet_state: NDArray[np.int32]  # (variables,) FREE for a variable that the search leaves undecided
    variables: IntArray  # (decided,) ascending
    states: NDArray[np.int32]  # (decided, explanations)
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
    problem = tree.problem
    graph = tree.graph
    causes = price_causes(problem, graph, _before_findings(tree))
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
    found = Explanations(quiet_state, variables, states, beam.scores / (beam.scores.sum() or 1))
    return _completed(tree, found) if len(problem.factors.scope) else found


def _before_findings(tree: Tree) -> Leaf:
    """Return the root as its tables alone see it. With the findings, their messages would favour one rival."""
    problem = tree.problem
    if not (len(problem.factors.scope) and len(problem.leaks)):
        return tree.root
    no_links = problem._replace(
        link_start=np.zeros_like(problem.link_start),
        link_finding=problem.link_finding[:0],
        link_strength=problem.link_strength[:0],
        leaks=problem.leaks[:0],
        findings=problem.findings[:0],
    )
    return Tree(no_links, tree.checkpoint).root


def _completed(tree: Tree, found: Explanations) -> Explanations:
    """Decide the tables' variables that are no causes. A share becomes that of the one completion."""
    problem = tree.problem
    graph = tree.graph
    others = np.flatnonzero((np.diff(graph.edge_start) == 0) & (np.diff(graph.member_start) > 0))
    likeliest_slots = np.lexsort((-tree.root.found.beliefs, graph.owner))[problem.slot_start[:-1]]
    first_guess = (likeliest_slots - problem.slot_start[:-1]).astype(np.int32)
    states = np.empty((len(found.shares), len(first_guess)), np.int32)
    chances = np.empty(len(states))
    for explanation in range(len(states)):
        tree.checkpoint()
        assignment = found.assignment(explanation)
        states[explanation] = np.where(assignment == FREE, first_guess, assignment)
        chances[explanation] = complete(problem, graph, others, states[explanation])
    variables = np.union1d(found.variables, others)
    decided = np.ascontiguousarray(states[:, variables].T)
    is_cause = np.isin(variables, found.variables)
    decided[is_cause] = found.states  # which may leave some free
    return Explanations(found.quiet_state, variables, decided, found.shares * chances)
