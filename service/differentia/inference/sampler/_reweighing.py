"""Answering a question that differs a little from the patient's, from the same samples.

If the new problem multiplies each assignment's weight by a factor, multiplying each sample's weight by it leaves the
samples exactly weighted. That works until the factor favours what the samples seldom or never met. So each error here
has two parts: the spread among the samples, and an allowance for what they can have missed. Where it is too large,
there is no answer, and the caller samples afresh.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from differentia.inference._problem import EVIDENCE, LEFT_OUT, MARGINALS, Cost, Problem, Result, Sampling, slot_owners
from differentia.inference.sampler._block import BLOCK
from differentia.inference.sampler._causes import FREE
from differentia.inference.sampler._estimate import Estimate
from differentia.inference.sampler._goal import LEAST_EFFECTIVE_SAMPLES, largest_log_error, samples_for_marginals
from differentia.inference.sampler._left_out import Samples, Sums, add_up
from differentia.inference.sampler._record import ENTRIES, SAMPLES
from differentia.inference.sampler._sampler import Sampler
from differentia.messages.requests import Checkpoint, Options
from differentia_store.network import FloatArray, IntArray

ALGORITHM = "likelihood-weighting"

_FEW = 5  # samples; what is expected in fewer may not have been met at all
_UNMET_PER_ERROR = 0.1  # as a standard error, a third of the share that the audit lets stay out of reach
_CELLS_AT_ONCE = 2**20  # samples times findings
_OPERATIONS_PER_ENTRY = 20.0
_ROUNDING = 1e-12  # a usual state's share comes by subtraction, so less than this is none


class Reweighing:
    """A plan that runs on a sampler's record."""

    def __init__(self, problem: Problem, sampler: Sampler, estimate: Estimate, options: Options) -> None:
        self._problem = problem
        self._sampler = sampler
        self._estimate = estimate
        self._options = options
        self.cost = Cost(_OPERATIONS_PER_ENTRY * int(sampler.record.counts[ENTRIES]), 0)

    @cached_property
    def _strata(self) -> IntArray:
        """Each sample's stratum, or -1 if that has been split since."""
        place_of = {stratum: place for place, stratum in enumerate(self._sampler.partition.strata)}
        places = [place_of.get(stratum, -1) for stratum, _ in self._sampler.drawn]
        return np.repeat(places, [blocks * BLOCK for _, blocks in self._sampler.drawn])

    @cached_property
    def _weights(self) -> FloatArray:
        """Each sample's share of the evidence."""
        record = self._sampler.record
        log_weights = np.where(self._strata >= 0, record.log_weights[: record.counts[SAMPLES]], -np.inf)
        stratum_sizes = self._estimate.blocks * BLOCK
        weights: FloatArray = np.exp(log_weights - self._estimate.log_evidence) / stratum_sizes[self._strata]
        return weights

    @cached_property
    def _has_slot(self) -> Any:
        """A sparse matrix of samples by slots, with a 1 wherever a variable is not in its usual state."""
        from scipy import sparse  # slow to load, and a diagnosis seldom needs it

        record = self._sampler.record
        count = record.counts[ENTRIES]
        places = record.samples[:count], record.slots[:count]
        return sparse.csr_array((np.ones(count), places), (len(self._weights), len(self._problem.log_weights)))

    @cached_property
    def _usual_slots(self) -> tuple[IntArray, IntArray]:
        """The variables that have a usual state, and its slot in each."""
        states = self._sampler.tree.graph.usual_state
        variables = np.flatnonzero(states >= 0)
        return variables, self._problem.slot_start[variables] + states[variables]

    def _less_usual(self, by_slot: FloatArray) -> tuple[FloatArray, float]:
        """Return each slot's value less that of its variable's usual state, and the sum of the usual states'."""
        variables, slots = self._usual_slots
        usual = np.zeros(len(self._problem.variables))
        usual[variables] = by_slot[slots]
        return by_slot - usual[self._sampler.tree.owners], float(usual.sum())

    def _lacking(self, is_ruled_out: np.ndarray) -> np.ndarray:
        """Mark the samples that have none of these slots."""
        by_slot, of_usual_states = self._less_usual(is_ruled_out.astype(np.float64))
        ruled_out_counts = self._has_slot @ by_slot + of_usual_states
        has_none: np.ndarray = ruled_out_counts == 0
        return has_none

    def _slot_shares(self, weights: FloatArray) -> FloatArray:
        """Return the share of these weights, which sum to 1, that is held by the samples with each slot."""
        shares: FloatArray = weights @ self._has_slot
        variables, slots = self._usual_slots
        unusual = np.add.reduceat(shares, self._problem.slot_start[:-1])
        shares[slots] = np.maximum(1 - unusual[variables], 0)
        return shares

    @cached_property
    def _first_slot_shares(self) -> FloatArray:
        return self._slot_shares(self._weights)

    def run(self, problem: Problem, checkpoint: Checkpoint, wanted: int = MARGINALS) -> Result | None:
        """Answer for other weights from the same samples. Return None if those cannot answer accurately enough."""
        was_possible = self._problem.log_weights > -np.inf
        is_possible = problem.log_weights > -np.inf
        if wanted == LEFT_OUT or (is_possible & ~was_possible).any():
            return None
        checkpoint()
        changes = np.zeros(len(is_possible))
        np.subtract(problem.log_weights, self._problem.log_weights, out=changes, where=is_possible)
        changes, log_shared = self._less_usual(changes)
        is_allowed = self._lacking(was_possible & ~is_possible) & (self._weights > 0)
        if not is_allowed.any():
            return None
        log_factors = np.where(is_allowed, self._has_slot @ changes, -np.inf)
        log_peak = float(log_factors.max())
        weights = self._weights * np.exp(log_factors - log_peak)
        log_ratio = log_peak + math.log(weights.sum())
        weights /= weights.sum()

        effective_samples = 1 / float(weights @ weights)
        changes[~is_possible] = -np.inf
        variance = float(np.square(weights - self._weights).sum())
        variance += effective_samples**-2 + self._unmet_variance(changes, log_ratio)
        least_samples = LEAST_EFFECTIVE_SAMPLES if wanted == EVIDENCE else samples_for_marginals(self._options)
        if not (effective_samples >= least_samples and variance <= largest_log_error(self._options) ** 2):
            return None

        marginals = np.empty(0) if wanted == EVIDENCE else self._marginals(weights, changes)
        errors = np.sqrt(marginals * (1 - marginals) / effective_samples + effective_samples**-2)
        sampling = Sampling(errors, len(weights), effective_samples, "", 1 / effective_samples, variance)
        log_change = log_ratio + log_shared + problem.log_constant - self._problem.log_constant
        return Result(ALGORITHM, marginals, self._estimate.log_evidence + log_change, sampling, plan=self)

    def _unmet_variance(self, changes: FloatArray, log_ratio: float) -> float:
        """Allow for rare slots and light explanations that the changes would make heavy."""
        effective_samples = self._estimate.effective_sample_size
        marginals = self._estimate.marginals[: len(changes)]
        explanations = self._sampler.audit.explanations
        is_light = explanations.shares * effective_samples < _FEW
        is_light[self._sampler.audit.unreached] = True
        states = explanations.states[:, is_light]
        slots = self._problem.slot_start[explanations.variables, None] + states
        log_factors = np.where(states == FREE, 0.0, changes[slots]).sum(axis=0)
        with np.errstate(over="ignore", invalid="ignore"):
            is_rare = (marginals * effective_samples < _FEW) & (changes > 0)
            of_slots = marginals[is_rare] @ np.expm1(changes[is_rare]) ** 2 / effective_samples
            of_explanations = explanations.shares[is_light] @ np.expm1(log_factors - log_ratio).clip(min=0)
            return float(of_slots + of_explanations**2)

    def _marginals(self, weights: FloatArray, changes: FloatArray) -> FloatArray:
        """Move the first marginals, which are finer than any count, as the slots' shares of the samples have moved."""
        first_shares = self._first_slot_shares
        growth = np.exp(changes)  # where no sample has the slot
        np.divide(self._slot_shares(weights), first_shares, out=growth, where=first_shares > _ROUNDING)
        growth[changes == -np.inf] = 0
        marginals = self._estimate.marginals[: len(changes)] * growth
        totals = np.add.reduceat(marginals, self._problem.slot_start[:-1])
        normalised: FloatArray = marginals / np.maximum(totals, 1e-300)[self._sampler.tree.owners]
        return normalised

    def left_out(self, checkpoint: Checkpoint) -> tuple[FloatArray, FloatArray]:
        """Return `Result.left_out` and `Result.sampled_ratios`."""
        problem = self._problem
        odds = self._removable_odds()
        by_causes = odds[slot_owners(problem.link_start)] * problem.link_strength
        supplies = problem.leaks + np.bincount(problem.link_finding, by_causes, len(problem.leaks))
        sums = Sums._make((*np.zeros((4, len(problem.leaks))), np.zeros(len(problem.link_finding))))
        start = self._has_slot.indptr.astype(np.int64)
        slots = self._has_slot.indices.astype(np.int64)
        step = max(_CELLS_AT_ONCE // (len(problem.leaks) + 1), 1)
        for first in range(0, len(self._weights), step):
            checkpoint()
            samples = Samples(self._weights[first : first + step], start[first : first + step + 1], slots)
            add_up(problem, odds > 0, supplies, samples, sums)

        ratios = sums.values
        spreads = sums.squares / ratios**2 - 2 * sums.products / ratios + self._weights @ self._weights
        variances = spreads.clip(min=0) + np.square(self._unmet_without_findings(supplies) / ratios)
        variances[supplies == 0] = np.inf  # no sample is one step from an assignment without a cause
        variances[~(variances <= largest_log_error(self._options) ** 2)] = np.inf
        return np.append(sums.by_finding, sums.by_link), np.array([ratios, variances])

    def _removable_odds(self) -> FloatArray:
        """Return the prior odds of each cause that is plain in every stratum, and 0 for any other slot.

        Taking away a cause that a stratum fixes would lead out of it, to assignments that its samples say nothing of.
        """
        tree = self._sampler.tree
        plain_states = np.min([stratum.proposal.plain_state for stratum in self._sampler.partition.strata], axis=0)
        variables = np.flatnonzero(plain_states >= 0)
        present = self._problem.slot_start[variables] + plain_states[variables]
        absent = self._problem.slot_start[variables] + 1 - plain_states[variables]
        odds = np.zeros(len(tree.root.priors))
        odds[present] = tree.root.priors[present] / tree.root.priors[absent]
        return odds

    def _unmet_without_findings(self, supplies: FloatArray) -> FloatArray:
        """Return, for each finding, the weight that what the strata have missed could have without it.

        A sample counts for up to 1 over the finding's supply, or less in a stratum that fixes one of its causes.
        """
        floors = np.array([stratum.proposal.causes.floors for stratum in self._sampler.partition.strata])
        least_chances = np.maximum(floors, supplies).clip(1e-150, 1)
        unmet = np.minimum(self._estimate.shares, _UNMET_PER_ERROR * self._sampler.goal.hoped_error)
        weights: FloatArray = np.hypot.reduce(unmet[:, None] / least_chances)
        return weights
