"""The sampling loop: split the space where the proposal is doubtful, then sample until the error is small."""

import math
from collections.abc import Iterator

import numpy as np

from differentia.inference._problem import (
    Checkpoint,
    FloatArray,
    IntArray,
    Problem,
    Result,
    Sampling,
    slot_owners,
)
from differentia.inference.sampler._beliefs import propagate
from differentia.inference.sampler._draw import BLOCK, audit, draw, empty_block
from differentia.inference.sampler._graph import build_graph
from differentia.inference.sampler._modes import find_modes
from differentia.inference.sampler._strata import Estimate, Stratum, combine, make_stratum

_PILOT_BLOCKS = 2
_MOST_STRATA = 200
_MOST_STRATUM_BYTES = 256 * 2**20
_SEARCH_STARTS = 16
_RIVAL_LOG_ODDS = math.log(1e5)  # modes within this of the likeliest must be within the proposal's reach
_CONFIDENT = 0.7
_WORTH_SPLITTING = 0.02  # share of the evidence above which a stratum's confident causes are second-guessed
_LEAST_EFFECTIVE_SAMPLES = 400
_LEAST_BLOCKS = 24  # spread over the strata by their variance, so that the errors are themselves well measured
_WORK_PER_CALL = 30_000  # blocks times the problem's size, between checkpoints


class _Sampler:
    def __init__(self, problem: Problem, seed: int, wanted_error: float, most_samples: int) -> None:
        self.problem, self.graph = problem, build_graph(problem)
        self.block = empty_block(problem, np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])
        self.wanted_error, self.most_blocks, self.blocks_drawn = wanted_error, most_samples // BLOCK, 0
        self.owners = slot_owners(problem.slot_start)
        self.linked = np.diff(problem.link_start) > 0
        size = len(problem.log_weights) + len(self.graph.strengths) + len(self.graph.cells)
        self.blocks_per_call = max(_WORK_PER_CALL * 8 // (size + 100), 1)
        self.most_strata = min(_MOST_STRATA, _MOST_STRATUM_BYTES // (64 * size + 1), self.most_blocks // 8)

        healthy = self._healthy_states()
        modes = find_modes(problem, self.graph, healthy, _SEARCH_STARTS)
        close = modes[0][0] - _RIVAL_LOG_ODDS
        self.rivals = [mode for log_joint, mode in modes if log_joint > close and len(problem.leaks)]
        self.strata = [make_stratum(problem, self.graph, problem.log_weights, modes[0][1])]

    def _healthy_states(self) -> IntArray:
        """Each cause in a state that triggers nothing, and each other variable in its likeliest."""
        problem, scores = self.problem, self.problem.log_weights
        if len(problem.factors.scope) and len(problem.leaks):
            scores = propagate(problem, self.graph, scores, self._best_states(scores - 1e4 * self.linked)).beliefs
            scores = np.where(problem.log_weights > -np.inf, scores, -np.inf)
        return self._best_states(scores - 1e4 * self.linked)

    def _best_states(self, scores: FloatArray) -> IntArray:
        firsts = self.problem.slot_start[:-1]
        states: IntArray = np.lexsort((-scores, self.owners))[firsts] - firsts
        return states

    def contains(self, stratum: Stratum, states: IntArray) -> bool:
        return bool(stratum.log_weights[self.problem.slot_start[:-1] + states].min(initial=0) > -np.inf)

    def split(self, stratum: Stratum, slots: list[int], checkpoint: Checkpoint) -> None:
        """Replace a stratum by one with all these slots, and one for each slot that is the first to fail."""
        self.strata.remove(stratum)
        log_weights = stratum.log_weights.copy()
        for slot in slots:
            without = log_weights.copy()
            without[slot] = -np.inf
            self._add_stratum(without, stratum.mode)
            first, end = self.problem.slot_start[self.owners[slot] :][:2]
            log_weights[first:slot] = log_weights[slot + 1 : end] = -np.inf
            checkpoint()
        self._add_stratum(log_weights, stratum.mode)

    def _add_stratum(self, log_weights: FloatArray, parent_mode: IntArray) -> None:
        firsts = self.problem.slot_start[:-1]
        inside = (mode for mode in self.rivals if log_weights[firsts + mode].min() > -np.inf)
        start = next(inside, parent_mode).copy()
        for variable in np.flatnonzero(log_weights[firsts + start] == -np.inf):
            start[variable] = np.argmax(log_weights[firsts[variable] : self.problem.slot_start[variable + 1]])
        self.strata.append(make_stratum(self.problem, self.graph, log_weights, start))

    def room(self) -> int:
        """How many more strata there may be."""
        unpiloted = sum(not stratum.blocks for stratum in self.strata)
        affordable = (self.most_blocks - self.blocks_drawn) // (4 * _PILOT_BLOCKS) - unpiloted
        return min(self.most_strata - len(self.strata), affordable)

    def confident_slots(self, stratum: Stratum) -> list[int]:
        """The causes that belief propagation has settled on, and so might have settled on wrongly."""
        free = stratum.proposal.only_state[self.owners] < 0
        slots = np.flatnonzero(self.linked & free & (stratum.beliefs > _CONFIDENT) & (stratum.proposal.priors < 0.5))
        ranked: list[int] = slots[np.argsort(-stratum.beliefs[slots], kind="stable")].tolist()
        return ranked

    def _audit(self, stratum: Stratum, states: IntArray) -> tuple[float, list[int]]:
        key = states.tobytes()
        if key not in stratum.audits:
            stratum.audits[key] = audit(self.problem, self.graph, stratum.proposal, self.block, states)
        log_weight, culprit = stratum.audits[key]
        return log_weight, [int(self.problem.slot_start[culprit] + states[culprit])] * (culprit >= 0)

    def doubts(self, estimate: Estimate) -> Iterator[tuple[Stratum, list[int], bool]]:
        """Yield each stratum to split, the slots to split it on, and whether the answer is unsafe until then."""
        for index in np.argsort(-estimate.shares, kind="stable").tolist():
            stratum, share = self.strata[index], estimate.shares[index]
            # A weight this far above the stratum's mean, and above the wanted error, is a hole in the proposal.
            heavy = max(12 * share / (stratum.blocks * BLOCK), self.wanted_error / 2)
            log_heavy = estimate.log_evidence + math.log(2 * heavy * stratum.blocks * BLOCK)
            audits = (self._audit(stratum, mode) for mode in self.rivals if self.contains(stratum, mode))
            if slots := next((slots for log_weight, slots in audits if log_weight > log_heavy and slots), []):
                yield stratum, slots, True
            elif (share > _WORTH_SPLITTING and (slots := self.confident_slots(stratum))) or (
                estimate.heaviest_shares[index] > heavy and (slots := self._audit(stratum, stratum.tally.heaviest)[1])
            ):
                yield stratum, slots, False

    def draw(self, stratum: Stratum, blocks: int, checkpoint: Checkpoint) -> None:
        for done in range(0, blocks, self.blocks_per_call):
            checkpoint()
            now = min(self.blocks_per_call, blocks - done)
            draw(self.problem, self.graph, stratum.proposal, self.block, stratum.tally, now)
        self.blocks_drawn += blocks

    def shortfall(self, estimate: Estimate) -> float:
        """By what factor the sample must still grow."""
        variances = estimate.variances
        degrees = variances.sum() ** 2 / max((variances**2 / np.maximum(estimate.blocks - 1, 1)).sum(), 1e-300)
        return float(
            max(
                (estimate.standard_errors.max(initial=0) / self.wanted_error) ** 2,
                _LEAST_EFFECTIVE_SAMPLES / estimate.effective_sample_size,
                min(_LEAST_BLOCKS / 2 / degrees, 2),
            )
        )

    def share_out(self, estimate: Estimate) -> list[int]:
        """Give out more blocks in proportion to each stratum's standard deviation, at most tripling the sample."""
        deviations = np.sqrt(estimate.variances * estimate.blocks)
        ideal = deviations / deviations.sum()
        # The strata that have more than their part already do not count as progress.
        effective = 1 / float((ideal**2 / estimate.blocks).sum())
        goal = min(effective * self.shortfall(estimate) * 1.1, 3 * estimate.blocks.sum())
        extra = np.maximum(goal * ideal - estimate.blocks, 0)
        extra *= min(1, (self.most_blocks - self.blocks_drawn) / max(extra.sum(), 1))
        blocks = np.floor(extra).astype(int)
        blocks[np.argmax(ideal / estimate.blocks)] += not blocks.any()
        counts: list[int] = blocks.tolist()
        return counts


def sample(
    problem: Problem, seed: int, wanted_error: float, most_samples: int, checkpoint: Checkpoint
) -> Result | None:
    """Estimate the marginals. None means that no sample agreed with the evidence."""
    sampler = _Sampler(problem, seed, wanted_error, most_samples)
    root = sampler.strata[0]
    if slots := sampler.confident_slots(root)[: max(sampler.room(), 0)]:
        sampler.split(root, slots, checkpoint)
    while True:
        for stratum in sampler.strata:
            if not stratum.blocks:
                sampler.draw(stratum, _PILOT_BLOCKS, checkpoint)
        estimate, spare = combine(sampler.strata), sampler.most_blocks - sampler.blocks_drawn
        if estimate is None:
            if spare < len(sampler.strata):
                return None
            for stratum in sampler.strata:
                sampler.draw(stratum, min(stratum.blocks, spare // len(sampler.strata)), checkpoint)
            continue
        doubts = list(sampler.doubts(estimate))
        if doubts and sampler.room() > 0:
            for stratum, slots, _ in doubts:
                if sampler.room() > 0:
                    sampler.split(stratum, slots[: sampler.room()], checkpoint)
        elif sampler.shortfall(estimate) > 1 and spare > 0:
            for stratum, blocks in zip(sampler.strata, sampler.share_out(estimate), strict=True):
                sampler.draw(stratum, blocks, checkpoint)
        else:
            break
    doubt = ""
    if any(unsafe for _, _, unsafe in doubts):
        doubt = "a likely explanation is out of the sampler's reach"
    elif estimate.effective_sample_size < _LEAST_EFFECTIVE_SAMPLES:
        doubt = "too few samples carry the weight"
    elif estimate.standard_errors.max(initial=0) > wanted_error:
        doubt = "the samples ran out before the wanted standard error was reached"
    elif sampler.shortfall(estimate) > 1:
        doubt = "the samples ran out before their errors could be measured"
    sampling = Sampling(estimate.standard_errors, sampler.blocks_drawn * BLOCK, estimate.effective_sample_size, doubt)
    return Result("likelihood-weighting", estimate.marginals, estimate.log_evidence, sampling)
