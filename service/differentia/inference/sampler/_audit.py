"""Testing whether the samples can reach the heavy explanations.

A proposal's hole leaves no trace in its samples. So each explanation that the search found is put through the
proposal, as if it had been drawn, to learn the weight that it would get. If that one sample would move the answer by
more than its error, the explanation is out of reach: its stratum needs more samples, or a better proposal.
"""

from typing import NamedTuple

import numpy as np

from differentia.inference._problem import NO_FORECASTS
from differentia.inference.sampler._block import BLOCK, SampleBlock
from differentia.inference.sampler._causes import FREE
from differentia.inference.sampler._draw import draw, scratch_tally
from differentia.inference.sampler._explanations import search
from differentia.inference.sampler._record import NO_RECORD
from differentia.inference.sampler._strata import Stratum
from differentia.inference.splitting import Tree
from differentia_store.network import FloatArray, IntArray

_FIRST_WIDTH = BLOCK
_WIDEST = 16 * BLOCK
_MOST_CELLS = 2**24  # explanations times variables
_REPAIRS_BEFORE_WIDENING = 3  # so many show that rivals abound, and that the beam may have had no room for them all
_TOLERATED_SHARE = 1 / 3  # of the wanted error, which may stay out of reach
_NEGLIGIBLE_SHARE = 0.02  # of the wanted error; a stratum with less is not tested


class Need(NamedTuple):
    """What a stratum lacks to reach an explanation."""

    stratum: Stratum
    blocks: float  # in all
    explanation: int


class _Test(NamedTuple):
    explanations: IntArray  # those that lie in the stratum
    log_weights: FloatArray  # that each would get as a sample


class Audit:
    """Holds one problem's heavy explanations, and the weights that each stratum's proposal gives them."""

    def __init__(self, tree: Tree, block: SampleBlock, error: float) -> None:
        self._tree = tree
        self._error = error
        self._repairs = 0
        self._block = block._replace(imposed=np.empty_like(block.states))
        self._search(_FIRST_WIDTH)

    def _search(self, width: int) -> None:
        self._width = width
        self._tests: dict[Stratum, _Test] = {}
        self.explanations = search(self._tree, width)
        self._block.imposed[:] = self.explanations.quiet_state[:, None]
        self.unreached = np.empty(0, np.int64)  # the explanations out of reach, as of the latest call of `needs`

    @property
    def unreached_share(self) -> float:
        return float(self.explanations.shares[self.unreached].sum())

    def needs(self, strata: list[Stratum], log_evidence: float) -> list[Need]:
        """Return what it takes to bring all but a tolerable share within reach, for the heaviest explanation first."""
        if not len(self.explanations.shares):
            return []
        tests = [self._test(stratum) for stratum in strata]
        places = np.repeat(np.arange(len(strata)), [len(test.explanations) for test in tests])
        explanations = np.concatenate([test.explanations for test in tests])
        log_weights = np.concatenate([test.log_weights for test in tests])
        with np.errstate(over="ignore"):
            needed_blocks = np.exp(log_weights - log_evidence) / (self._error * BLOCK)
        drawn_blocks = np.array([stratum.blocks for stratum in strata])
        unreached = np.flatnonzero(needed_blocks > drawn_blocks[places])
        self.unreached = explanations[unreached]
        shares = self.explanations.shares[self.unreached]

        lightest_first = np.argsort(shares, kind="stable")
        matters = np.cumsum(shares[lightest_first]) > _TOLERATED_SHARE * self._error
        wanted = unreached[lightest_first[matters][::-1]]
        rows = zip(places[wanted].tolist(), needed_blocks[wanted].tolist(), explanations[wanted].tolist(), strict=True)
        return [Need(strata[place], blocks, explanation) for place, blocks, explanation in rows]

    def finds_nothing_in(self, stratum: Stratum) -> bool:
        """Say whether a search of a problem without tables found only a negligible share of it in the stratum."""
        is_weighed = len(self.explanations.shares) > 0 and not len(self._tree.problem.factors.scope)
        return is_weighed and not len(self._test(stratum).explanations)

    def slot_to_split(self, need: Need) -> int | None:
        """Return the explanation's open slot that the stratum's proposal expects least."""
        proposal = need.stratum.proposal
        firsts = self._tree.problem.slot_start[:-1]
        states = self.explanations.assignment(need.explanation)
        is_cause = np.diff(self._tree.graph.edge_start) > 0
        is_open = is_cause & (states != FREE) & (proposal.only_state < 0)
        if not is_open.any():
            return None
        gained = proposal.causes.gained
        is_quiet = states == self.explanations.quiet_state
        chances = np.where(is_quiet, 1 - np.add.reduceat(gained, firsts), gained[firsts + states])
        variable = np.flatnonzero(is_open)[chances[is_open].argmin()]
        return int(firsts[variable] + states[variable])

    def count_repairs(self, count: int) -> None:
        """Note that strata were split because of rivals, and search again more widely if many have been."""
        self._repairs += count
        wider = 4 * self._width
        has_room = wider <= _WIDEST and wider * len(self._tree.problem.variables) <= _MOST_CELLS
        if has_room and self._repairs >= _REPAIRS_BEFORE_WIDENING * self._width / _FIRST_WIDTH:
            self._search(wider)

    def _test(self, stratum: Stratum) -> _Test:
        if stratum not in self._tests:
            inside = self._explanations_in(stratum)
            if self.explanations.shares[inside].sum() < _NEGLIGIBLE_SHARE * self._error:
                inside = inside[:0]
            log_weights = [
                self._weigh(stratum, inside[first : first + BLOCK]) for first in range(0, len(inside), BLOCK)
            ]
            self._tests[stratum] = _Test(inside, np.concatenate([np.empty(0), *log_weights]))
        return self._tests[stratum]

    def _explanations_in(self, stratum: Stratum) -> IntArray:
        problem = self._tree.problem
        ruled_out = np.flatnonzero(stratum.leaf.log_weights < problem.log_weights)
        is_outside = np.zeros(len(self.explanations.shares), bool)
        for slot, variable in zip(ruled_out.tolist(), self._tree.owners[ruled_out].tolist(), strict=True):
            is_outside |= self.explanations.having(variable, slot - problem.slot_start[variable])
        return np.flatnonzero(~is_outside)

    def _weigh(self, stratum: Stratum, explanations: IntArray) -> FloatArray:
        """Return the log weights of at most a block of explanations."""
        tree = self._tree
        tree.checkpoint()
        block = self._block
        by_lane = explanations[np.arange(BLOCK) % len(explanations)]
        block.imposed[self.explanations.variables] = self.explanations.states[:, by_lane]
        draw(tree.problem, tree.graph, stratum.proposal, NO_FORECASTS, block, scratch_tally(), NO_RECORD, 1)
        return block.log_weights[: len(explanations)].copy()
