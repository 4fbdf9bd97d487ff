"""Disjoint parts of the space of assignments, each with a proposal of its own."""

import math
from dataclasses import dataclass, field

import numpy as np

from differentia.inference._problem import Checkpoint, FloatArray, IntArray, Problem, slot_owners
from differentia.inference.sampler._beliefs import propagate
from differentia.inference.sampler._block import Block
from differentia.inference.sampler._draw import BLOCKS, Tally, audit
from differentia.inference.sampler._graph import build_graph
from differentia.inference.sampler._modes import climb, find_modes
from differentia.inference.sampler._proposal import Proposal, make_proposal

_MOST_STRATA = 300
_MOST_BYTES = 256 * 2**20
_SEARCH_STARTS = 16
_RIVAL_LOG_ODDS = math.log(1e5)  # modes within this of the likeliest must be within the proposals' reach
_CONFIDENT = 0.7


@dataclass(slots=True, eq=False)
class Stratum:
    log_weights: FloatArray  # (slots,) the problem's, and -inf for the states outside the stratum
    mode: IntArray
    proposal: Proposal
    tally: Tally
    confident_slots: list[int]  # causes that belief propagation has settled on, and so perhaps wrongly
    rivals: list[IntArray]  # the likely modes that lie in it
    audits: dict[bytes, tuple[float, int]] = field(default_factory=dict)

    @property
    def blocks(self) -> int:
        return int(self.tally.scalars[BLOCKS])


class Partition:
    """The strata, which always cover every assignment exactly once."""

    def __init__(self, problem: Problem, block: Block, checkpoint: Checkpoint) -> None:
        self.problem, self.graph = problem, build_graph(problem)
        self.size = len(problem.log_weights) + len(self.graph.strengths) + len(self.graph.cells) + 100
        self._block, self._checkpoint = block, checkpoint
        self._firsts, self._owners = problem.slot_start[:-1], slot_owners(problem.slot_start)
        self._linked = np.diff(problem.link_start) > 0
        modes = find_modes(problem, self.graph, _SEARCH_STARTS, checkpoint)
        close = modes[0][0] - _RIVAL_LOG_ODDS
        self._rivals = [mode for log_joint, mode in modes if log_joint > close and len(problem.leaks)]
        self.strata: list[Stratum] = []
        self._add(problem.log_weights, modes[0][1])

    @property
    def room(self) -> int:
        return min(_MOST_STRATA, _MOST_BYTES // (64 * self.size)) - len(self.strata)

    def _rivals_within(self, log_weights: FloatArray) -> list[IntArray]:
        return [mode for mode in self._rivals if log_weights[self._firsts + mode].min() > -np.inf]

    def _add(self, log_weights: FloatArray, nearby_mode: IntArray) -> None:
        self._checkpoint()
        problem, graph, rivals = self.problem, self.graph, self._rivals_within(log_weights)
        start = (rivals[0] if rivals else nearby_mode).copy()
        for variable in np.flatnonzero(log_weights[self._firsts + start] == -np.inf):
            start[variable] = np.argmax(log_weights[self._firsts[variable] : problem.slot_start[variable + 1]])
        mode = climb(problem, graph, log_weights, start, -1)
        beliefs = propagate(problem, graph, log_weights, mode)
        proposal = make_proposal(problem, graph, log_weights, beliefs)
        tally = Tally(np.array([-np.inf, 0, 0, 0, 0]), np.zeros((3, len(log_weights))), mode.copy())
        sure = (self._linked & (beliefs.beliefs > _CONFIDENT) & (beliefs.priors < 0.5)).nonzero()[0]
        confident = sure[np.argsort(-beliefs.beliefs[sure], kind="stable")].tolist()
        self.strata.append(Stratum(log_weights, mode, proposal, tally, confident, rivals))

    def split(self, stratum: Stratum, slots: list[int]) -> None:
        """Replace a stratum by one with all these slots, and one for each slot that is the first to fail."""
        self.strata.remove(stratum)
        log_weights = stratum.log_weights.copy()
        for slot in slots:
            without = log_weights.copy()
            without[slot] = -np.inf
            self._add(without, stratum.mode)
            first, end = self.problem.slot_start[self._owners[slot] :][:2]
            log_weights[first:slot] = log_weights[slot + 1 : end] = -np.inf
        self._add(log_weights, stratum.mode)

    def is_free(self, stratum: Stratum, slot: int) -> bool:
        """Does the stratum have assignments both with the slot and without it?"""
        return bool(stratum.proposal.only_state[self._owners[slot]] < 0 and stratum.log_weights[slot] > -np.inf)

    def audit(self, stratum: Stratum, states: IntArray) -> tuple[float, list[int]]:
        """Return an assignment's log weight, and the slot of it that the proposal makes too rare, if any."""
        key = states.tobytes()
        if key not in stratum.audits:
            stratum.audits[key] = audit(self.problem, self.graph, stratum.proposal, self._block, states)
        log_weight, culprit = stratum.audits[key]
        return log_weight, [int(self._firsts[culprit] + states[culprit])] if culprit >= 0 else []

    def slots_toward_rivals(self, stratum: Stratum, log_heavy: float) -> list[int]:
        """If a likely mode would weigh more than this, the stratum's samples are missing it. Say where to split."""
        audits = (self.audit(stratum, mode) for mode in stratum.rivals)
        return next((slots for log_weight, slots in audits if log_weight > log_heavy and slots), [])
