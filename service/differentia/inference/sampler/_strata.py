"""The tree's leaves as strata, each with a proposal and a tally of its own."""

import math
from dataclasses import dataclass

import numpy as np

from differentia.inference._problem import Problem
from differentia.inference.sampler._block import SampleBlock
from differentia.inference.sampler._draw import BLOCKS, LOG_SCALE, StratumTally
from differentia.inference.sampler._estimate import Estimate, combine
from differentia.inference.sampler._proposal import Proposal, make_proposal, with_view
from differentia.inference.sampler._scouting import NO_SCOUTING, scout
from differentia.inference.splitting import Leaf, Tree

_MOST_STRATA = 300  # their pilots then take a sixth of the default budget
_BYTES_PER_CELL = 80  # a link has about ten numbers in a proposal
_MOST_BYTES = 256 * 2**20  # for one request, an eighth of what exact answers share


@dataclass(slots=True, eq=False)
class Stratum:
    leaf: Leaf
    proposal: Proposal
    tally: StratumTally
    row: int  # of the tally, in the partition's arrays
    log_promise: float  # the evidence that its prices add up to; -inf where they do not guide all its draws

    @property
    def blocks(self) -> int:
        return int(self.tally.scalars[BLOCKS])

    def likeliest_open_cause(self, problem: Problem) -> int | None:
        """Return the slot of the plain variable that gains most at the prices."""
        variables = np.flatnonzero(self.proposal.plain_state >= 0)
        if not len(variables):
            return None
        slots = problem.slot_start[variables] + self.proposal.plain_state[variables]
        return int(slots[self.proposal.causes.gained[slots].argmax()])


class Partition:
    def __init__(self, tree: Tree, block: SampleBlock, columns: int) -> None:
        """`columns` is the number of sums that a tally keeps."""
        self._tree = tree
        problem = tree.problem
        graph = tree.graph
        self.scouting = scout(tree, block) if len(problem.factors.scope) else NO_SCOUTING
        table_cells = len(graph.cells) * len(self.scouting.trust)
        # About how many numbers a stratum holds, and a sample touches.
        self.size = max(columns, len(problem.log_weights)) + len(graph.strengths) + table_cells + 100
        self.most = max(min(_MOST_STRATA, _MOST_BYTES // (_BYTES_PER_CELL * self.size)), 1)
        # The tallies are rows of these, so that one kernel can add them up.
        self._scalars = np.empty((self.most, 5))
        self._sums = np.empty((self.most, 3, columns))
        self.strata: list[Stratum] = []

    def follow_tree(self) -> None:
        """Give each new leaf a stratum. A leaf that was split takes its samples with it."""
        leaves = set(self._tree.leaves)
        self.strata = [stratum for stratum in self.strata if stratum.leaf in leaves]
        used_rows = {stratum.row for stratum in self.strata}
        free_rows = (row for row in range(self.most) if row not in used_rows)
        for leaf in self._tree.leaves[len(self.strata) :]:  # new leaves come last
            self.strata.append(self._stratum(leaf, next(free_rows)))

    def _stratum(self, leaf: Leaf, row: int) -> Stratum:
        problem = self._tree.problem
        graph = self._tree.graph
        self._tree.checkpoint()
        proposal = make_proposal(problem, graph, leaf)
        for messages in self.scouting.messages:
            proposal = with_view(problem, graph, proposal, messages)._replace(trust=self.scouting.trust)
        self._sums[row] = self._scalars[row] = 0
        self._scalars[row, LOG_SCALE] = -np.inf
        return Stratum(
            leaf, proposal, StratumTally(self._scalars[row], self._sums[row]), row, self._log_promise(leaf, proposal)
        )

    def _log_promise(self, leaf: Leaf, proposal: Proposal) -> float:
        problem = self._tree.problem
        if len(problem.factors.scope) or (proposal.only_state[proposal.order] < 0).any():
            return -math.inf
        return problem.log_constant + leaf.log_total_weight + float(np.log(proposal.causes.prices).sum())

    def estimate(self) -> Estimate:
        return combine(self._scalars, self._sums, np.array([stratum.row for stratum in self.strata]))

    def can_split(self, stratum: Stratum, slot: int) -> bool:
        """Say whether the slot is a cause's, with assignments in the stratum both for and against it."""
        if slot >= min(len(self._tree.owners), self._sums.shape[2]):
            return False
        variable = self._tree.owners[slot]
        edges = self._tree.graph.edge_start
        is_open = stratum.proposal.only_state[variable] < 0 and stratum.leaf.log_weights[slot] > -np.inf
        return bool(edges[variable] < edges[variable + 1] and is_open)
