"""The sampling loop: pilot every stratum, then give samples to those that add most to the error (Neyman, 1934)."""

import math

import numpy as np

from differentia.inference._problem import Forecasts, Problem
from differentia.inference.sampler._audit import Audit, Need
from differentia.inference.sampler._block import BLOCK, empty_block
from differentia.inference.sampler._draw import draw
from differentia.inference.sampler._estimate import Estimate
from differentia.inference.sampler._first_strata import grow_first_strata
from differentia.inference.sampler._goal import Goal
from differentia.inference.sampler._proposal import PATIENCE
from differentia.inference.sampler._record import NO_RECORD, empty_record
from differentia.inference.sampler._strata import Partition, Stratum
from differentia.inference.splitting import Tree
from differentia.messages.requests import Checkpoint, Options
from differentia_store.network import IntArray

LEAST_DEGREES = 12  # of freedom in the errors, so that they are themselves well measured
LEAST_BLOCKS_WITH_TABLES = 128  # their rare, heavy weights take this long to show

_PILOT_BLOCKS = 2  # the fewest that have a spread
_NEGLIGIBLE_SHARE = 0.01  # of the hoped error; a stratum with less needs no spread, and so only one block
_CHEAP_BLOCKS = 160  # which may go toward the hoped error...
_CHEAP_CELLS = 150_000  # ...if their number times the problem's size is within this
_MARGIN = 1.1  # over the blocks that seem needed, which saves a round
_MOST_GROWTH = 3  # of the sample in one round, since the need is only estimated
_GROWTH_FOR_DEGREES = 2  # at most, where only the degrees of freedom are short
_WORTH_SPLITTING_BLOCKS = 20  # a stratum that needs more is split instead
# At the default error, a stratum's prices may promise so many times the whole evidence, in so many strata at most.
# Typical cases at QMR-DT's size promise under 8, and those built to hide an explanation over 40.
_LARGEST_PROMISE = 10.0
_STRATA_FOR_PROMISES = 64
_EVEN_WEIGHTS = 20  # no weight above this many times the mean: the proposal needs little patience
_LITTLE_PATIENCE = 0.04  # which still bounds the weights, and wastes few samples
_CELLS_PER_CALL = 200_000  # blocks times the problem's size, between checkpoints


class Sampler:
    def __init__(
        self,
        problem: Problem,
        forecasts: Forecasts,
        options: Options,
        goal: Goal,
        checkpoint: Checkpoint,
        columns: int,
        keeps_record: bool,
    ) -> None:
        """`columns` is the number of slots and forecasts to estimate: all of them, or none."""
        self.goal = goal
        self.tree = Tree(problem, checkpoint)
        self._forecasts = forecasts
        self._block = empty_block(problem, int(options.seed))
        self.partition = Partition(self.tree, self._block, columns)
        self.audit = Audit(self.tree, self._block, goal.aimed_error)
        self.record = empty_record() if keeps_record else NO_RECORD
        self.drawn: list[tuple[Stratum, int]] = []  # whose each run of blocks in the record is
        self.blocks_drawn = 0
        self.most_blocks = options.max_samples // BLOCK
        self.least_blocks = LEAST_BLOCKS_WITH_TABLES if len(problem.factors.scope) else 0
        self._cheap_blocks = min(_CHEAP_BLOCKS, _CHEAP_CELLS // self.partition.size)
        grow_first_strata(self.tree, self.audit.explanations, self._room() + 1, goal)
        self.partition.follow_tree()

    @property
    def _spare_blocks(self) -> int:
        return self.most_blocks - self.blocks_drawn

    def _room(self) -> int:
        """How many more strata there may be. Their pilots must leave most of the budget."""
        piloted = {stratum.leaf for stratum in self.partition.strata if stratum.blocks}
        waiting_count = sum(leaf not in piloted for leaf in self.tree.leaves)
        affordable = self._spare_blocks // (4 * _PILOT_BLOCKS) - waiting_count
        return min(self.partition.most - len(self.tree.leaves), affordable)

    def run(self) -> Estimate | None:
        """Sample until the goal is met, or the samples run out. None means that none agreed with the evidence."""
        while (estimate := self.estimate()) is not None:
            if self._split_overpromising(estimate.log_evidence):
                continue
            needs = self.audit.needs(self.partition.strata, estimate.log_evidence)
            blocks = self._blocks_for_goal(estimate)
            if self._split_to_reach(needs, blocks) or self._split_noisy(estimate, blocks):
                self.partition.follow_tree()
            elif not self._draw_more(estimate, self._with_needs(blocks, needs)):
                return estimate
        return None

    def draw(self, stratum: Stratum, blocks: int) -> None:
        tree = self.tree
        cells = self.partition.size + stratum.proposal.steps.later_link_count
        per_call = max(_CELLS_PER_CALL // cells, 1)
        for done in range(0, blocks, per_call):
            tree.checkpoint()
            now = min(per_call, blocks - done)
            draw(
                tree.problem,
                tree.graph,
                stratum.proposal,
                self._forecasts,
                self._block,
                stratum.tally,
                self.record,
                now,
            )
        self.drawn.append((stratum, blocks))
        self.blocks_drawn += blocks

    def estimate(self) -> Estimate | None:
        """Pilot the new strata, and go on until some sample agrees with the evidence."""
        strata = self.partition.strata
        for stratum in strata:
            if not stratum.blocks:
                is_light = self.audit.finds_nothing_in(stratum)
                self.draw(stratum, 1 if is_light else _PILOT_BLOCKS)
        while (estimate := self.partition.estimate()).log_evidence == -math.inf:
            spare_each = self._spare_blocks // len(strata)
            if spare_each <= 0:
                return None
            for stratum in strata:
                self.draw(stratum, min(stratum.blocks, spare_each))
        return estimate

    def _blocks_for_goal(self, estimate: Estimate) -> IntArray:
        """Return how many more blocks each stratum should get."""
        needed = self._share_out(estimate, self.goal.aimed_error, self._spare_blocks)
        cheap = min(self._cheap_blocks - self.blocks_drawn, self._spare_blocks)
        hoped = self._share_out(estimate, self.goal.hoped_error, cheap)
        blocks = max(needed, hoped, key=np.sum)
        lacks_spread = (estimate.blocks == 1) & (estimate.shares > _NEGLIGIBLE_SHARE * self.goal.hoped_error)
        if lacks_spread.any() and self._spare_blocks >= lacks_spread.sum():
            blocks = lacks_spread.astype(np.int64)
        return blocks

    def _shortfall(self, estimate: Estimate, error: float) -> float:
        """By what factor the sample must still grow to reach this error."""
        return max(
            (estimate.largest_error / error) ** 2,
            self.goal.effective_samples / estimate.effective_sample_size,
            min(LEAST_DEGREES / estimate.degrees_of_freedom, _GROWTH_FOR_DEGREES),
            self.least_blocks / self.blocks_drawn,
        )

    def _share_out(self, estimate: Estimate, error: float, most: int) -> IntArray:
        """Give out more blocks in proportion to each stratum's standard deviation."""
        shortfall = self._shortfall(estimate, error)
        if shortfall <= 1 or most <= 0:
            return np.zeros(len(estimate.blocks), np.int64)
        deviations = np.sqrt(estimate.variances * estimate.blocks)
        ideal = deviations / deviations.sum()
        as_if_ideal = 1 / float((ideal**2 / estimate.blocks).sum())
        total = min(max(_MARGIN * as_if_ideal * shortfall, self.least_blocks), _MOST_GROWTH * estimate.blocks.sum())
        extra = np.maximum(total * ideal - estimate.blocks, 0)
        blocks: IntArray = np.floor(extra * min(1, most / max(extra.sum(), 1))).astype(np.int64)
        if not blocks.any():
            blocks[np.argmax(ideal / estimate.blocks)] = 1
        return blocks

    def _split_overpromising(self, log_evidence: float) -> bool:
        """Split the strata whose prices promise far more evidence than there is. Return whether any was.

        Their samples go after explanations that look good at first and cannot be completed, such as diseases that
        each lack one finding. A true explanation is then drawn that much too seldom, even if the search missed it.
        """
        coarseness = self.goal.coarseness
        log_most = log_evidence + math.log(_LARGEST_PROMISE * max(coarseness, 1) ** 2)
        split_count = 0
        while self._room() > 0 and len(self.tree.leaves) < _STRATA_FOR_PROMISES / coarseness:
            stratum = max(self.partition.strata, key=lambda stratum: stratum.log_promise)
            slot = stratum.likeliest_open_cause(self.tree.problem) if stratum.log_promise > log_most else None
            if slot is None:
                break
            self.tree.split(stratum.leaf, slot)
            self.partition.follow_tree()
            split_count += 1
        self.audit.count_repairs(split_count)
        return split_count > 0

    def _split_to_reach(self, needs: list[Need], blocks: IntArray) -> bool:
        """Split each stratum that would need too many samples to reach an explanation. Return whether any was."""
        planned = dict(zip(self.partition.strata, blocks.tolist(), strict=True))
        split_count = 0
        for need in needs:
            stratum = need.stratum
            if stratum not in planned or need.blocks <= stratum.blocks + planned[stratum] + _WORTH_SPLITTING_BLOCKS:
                continue
            if self._room() > 0 and (slot := self.audit.slot_to_split(need)) is not None:
                self.tree.split(stratum.leaf, slot)
                del planned[stratum]
                split_count += 1
        self.audit.count_repairs(split_count)
        return split_count > 0

    def _split_noisy(self, estimate: Estimate, blocks: IntArray) -> bool:
        """Split each stratum that would need too many samples to reach the error. Return whether any was."""
        if estimate.largest_error <= self.goal.aimed_error:
            return False
        has_split = False
        for place in np.flatnonzero(blocks > _WORTH_SPLITTING_BLOCKS).tolist():
            stratum = self.partition.strata[place]
            slot = int(estimate.noisiest_slots[place])
            if self._room() > 0 and self.partition.can_split(stratum, slot):
                self.tree.split(stratum.leaf, slot)
                has_split = True
        return has_split

    def _with_needs(self, blocks: IntArray, needs: list[Need]) -> IntArray:
        """Raise the blocks toward what the explanations need, within the budget."""
        place_of = {stratum: place for place, stratum in enumerate(self.partition.strata)}
        blocks = blocks.copy()
        spare = self._spare_blocks - int(blocks.sum())
        for need in needs:
            place = place_of[need.stratum]
            wanted = math.ceil(min(need.blocks, _MOST_GROWTH * need.stratum.blocks)) - need.stratum.blocks
            extra = min(wanted - int(blocks[place]), spare)
            if extra > 0:
                blocks[place] += extra
                spare -= extra
        return blocks

    def _draw_more(self, estimate: Estimate, blocks: IntArray) -> bool:
        """Return False if there are none to draw."""
        for place in np.flatnonzero(blocks).tolist():
            stratum = self.partition.strata[place]
            mean_share = estimate.shares[place] / (stratum.blocks * BLOCK)
            is_even = estimate.heaviest_shares[place] < _EVEN_WEIGHTS * mean_share
            stratum.proposal = stratum.proposal._replace(patience=_LITTLE_PATIENCE if is_even else PATIENCE)
            self.draw(stratum, int(blocks[place]))
        return bool(blocks.any())
