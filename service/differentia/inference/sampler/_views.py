"""Drawing from a mixture of views, each of which is one way that belief propagation can settle on the tables.

A lane trusts each view by how well it foresaw the lane's draws so far. So a sample's chance is the whole mixture's,
and an assignment is within reach if any one view favours it.
"""

from differentia.inference._jit import inner_loop
from differentia.inference._problem import Problem
from differentia.inference.sampler._block import BLOCK, SampleBlock
from differentia.inference.sampler._general import add_scores, score
from differentia.inference.sampler._proposal import Proposal
from differentia.inference.splitting import VariableGraph

_LEAST_TRUST = 1e-60  # subnormal numbers are slow


@inner_loop
def score_by_views(
    problem: Problem, graph: VariableGraph, proposal: Proposal, block: SampleBlock, variable: int
) -> bool:
    """Fill in the scores of a variable's states. Return whether any view dissents from the first about it."""
    size = problem.slot_start[variable + 1] - problem.slot_start[variable]
    dissents = proposal.dissents[variable]
    disputed = False
    for dissent in dissents:
        disputed |= dissent
    for view in range(len(dissents)):
        if view == 0 or dissents[view]:
            score(problem, graph, proposal, block, variable, proposal.outlooks[view])
            if not disputed:
                return False
            add_scores(block, size)
            for state in range(size):
                for lane in range(BLOCK):
                    block.foreseen[state, view, lane] = block.scores[state, lane] / block.mass[lane]
    for state in range(size):
        for lane in range(BLOCK):
            block.scores[state, lane] = 0.0
        for view in range(len(dissents)):
            foreseen = block.foreseen[state, view if dissents[view] else 0]
            for lane in range(BLOCK):
                block.scores[state, lane] += block.trust[view, lane] * foreseen[lane]
    return True


@inner_loop
def update_trust(proposal: Proposal, block: SampleBlock, variable: int) -> None:
    """Apply Bayes's rule to the variable's draw."""
    states = block.states[variable]
    by_first = block.mass
    by_own = block.scores[0]
    for view, dissent in enumerate(proposal.dissents[variable]):
        ratios = by_own if dissent else by_first
        if view == 0 or dissent:
            for lane in range(BLOCK):
                ratios[lane] = block.foreseen[states[lane], view, lane] / block.chance[lane]
        for lane in range(BLOCK):
            block.trust[view, lane] = max(block.trust[view, lane] * ratios[lane], _LEAST_TRUST)
