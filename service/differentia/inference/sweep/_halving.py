"""Halving a sweep, by taking a finding out of it.

A present finding is what is left when its absence is taken away:

    P(finding present, the rest) = P(the rest) - P(finding absent, the rest).

An absent finding only changes its causes' weights, so both terms are runs of one plan that lacks the finding. If the
finding is open for most of the sweep, each run has half the work and half the memory, and they can go side by side.
Holding a cause also doubles the runs, but seldom halves them where many causes share the findings.

This is Quickscore's step (Heckerman, 1989), and taken for every finding it cancels to noise. Here it is taken for a
few, which are likely to be present anyway, and what was lost is measured.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from differentia.inference._conflict import plainly_impossible
from differentia.inference._cores import map_on_spare_cores
from differentia.inference._problem import EVIDENCE, LEFT_OUT, MARGINALS, Cost, Plan, Problem, Result, slot_owners
from differentia.messages.requests import Checkpoint
from differentia_store.network import FloatArray, IntArray

# Cancellation is the sum of the terms' sizes over their result, by which rounding errors of about 1e-15 grow.
_HARMLESS_CANCELLATION = 1e4
_MOST_CANCELLATION = 1e7  # where there is no other way to an exact answer


def expected_cancellations(problem: Problem) -> FloatArray:
    """Return the cancellation from halving by each finding, at its chance before any present finding is seen.

    Other present findings only raise that chance, so the true one is usually far less.
    """
    firsts = problem.slot_start[:-1]
    owners = slot_owners(problem.slot_start)
    with np.errstate(invalid="ignore"):
        priors = np.exp(problem.log_weights - np.logaddexp.reduceat(problem.log_weights, firsts)[owners])
    triggers = np.nan_to_num(priors)[slot_owners(problem.link_start)] * problem.link_strength
    expected_triggers = np.bincount(problem.link_finding, triggers, len(problem.leaks))
    chances = problem.leaks - (1 - problem.leaks) * np.expm1(-expected_triggers)
    cancellations: FloatArray = np.maximum(2 / chances.clip(min=1e-20) - 1, 1)
    return cancellations


def without_findings(problem: Problem, findings: IntArray) -> Problem:
    is_kept = np.ones(len(problem.leaks), bool)
    is_kept[findings] = False
    kept_links = is_kept[problem.link_finding]
    return problem._replace(
        link_start=np.append(0, np.cumsum(kept_links))[problem.link_start],
        link_finding=(np.cumsum(is_kept) - 1)[problem.link_finding[kept_links]],
        link_strength=problem.link_strength[kept_links],
        leaks=problem.leaks[is_kept],
        findings=problem.findings[is_kept],
    )


@dataclass(frozen=True, slots=True)
class _SignedResult:
    is_absent: tuple[bool, ...]  # for each finding that was taken out; otherwise it is ignored
    sign: float
    result: Result


@dataclass(frozen=True, slots=True)
class HalvedPlan:
    cost: Cost
    findings: IntArray  # that are taken out
    rest: Plan  # for the problem without them
    whole: Callable[[], Plan | None]  # gives a plan that subtracts nothing, if one fits

    def run(self, problem: Problem, checkpoint: Checkpoint, wanted: int = MARGINALS) -> Result | None:
        """Add up the signed terms. If too many digits cancel, run the whole sweep instead."""
        terms = self._terms(problem, checkpoint, wanted)
        cancellation = math.inf
        if terms:
            log_peak = max(term.result.log_evidence for term in terms)
            shares = np.array([term.sign * math.exp(term.result.log_evidence - log_peak) for term in terms])
            total = math.fsum(shares)
            cancellation = float(np.abs(shares).sum()) / total if total > 0 else math.inf
        if cancellation > _HARMLESS_CANCELLATION and (whole := self.whole()):
            return whole.run(problem, checkpoint, wanted)
        if cancellation > _MOST_CANCELLATION:
            return None

        shares /= total
        result = Result(terms[0].result.algorithm, np.empty(0), log_peak + math.log(total))
        if wanted != EVIDENCE:
            result.marginals = (shares @ [term.result.marginals for term in terms]).clip(0, 1)
        # A term that is impossible may be possible without a finding, and has not said how likely.
        has_every_term = len(terms) == 2 ** len(self.findings)
        if wanted == LEFT_OUT and has_every_term and all(term.result.left_out is not None for term in terms):
            result.left_out = self._left_out(problem, terms, shares)
        return result

    def _terms(self, problem: Problem, checkpoint: Checkpoint, wanted: int) -> list[_SignedResult]:
        """Run the rest for each subset of the findings being absent, leaving out any that is impossible.

        Return nothing if a run is beyond the rest's plan.
        """
        rest = without_findings(problem, self.findings)
        link_slots = slot_owners(problem.link_start)

        def case_of(is_absent: tuple[bool, ...]) -> Problem:
            absent = self.findings[list(is_absent)]
            links = np.isin(problem.link_finding, absent)
            with np.errstate(divide="ignore"):
                log_keeps = np.log1p(-problem.link_strength[links])
                log_constant = rest.log_constant + np.log(np.abs(problem.leaks[absent] - 1)).sum()
            log_weights = rest.log_weights + np.bincount(link_slots[links], log_keeps, len(rest.log_weights))
            return rest._replace(log_weights=log_weights, log_constant=log_constant)

        def run(is_absent: tuple[bool, ...], checkpoint: Checkpoint) -> Result | None:
            return self.rest.run(case_of(is_absent), checkpoint, wanted)

        subsets = list(product((False, True), repeat=len(self.findings)))
        terms = []
        for is_absent, result in zip(subsets, map_on_spare_cores(run, subsets, checkpoint), strict=True):
            if result:
                # A leak above 1 turns the subtraction into a sum.
                signs = np.sign(problem.leaks[self.findings[list(is_absent)]] - 1)
                terms.append(_SignedResult(is_absent, float(signs.prod()), result))
            elif not plainly_impossible(case_of(is_absent)):
                return []
        return terms

    def _left_out(self, problem: Problem, terms: list[_SignedResult], shares: FloatArray) -> FloatArray:
        """Put together `Result.left_out` for the whole problem. Terms that ignore a finding have left it out."""
        ratios = np.empty(len(problem.leaks))
        by_link = np.empty(len(problem.link_finding))
        is_kept = ~np.isin(np.arange(len(ratios)), self.findings)
        of_rest = shares @ [np.asarray(term.result.left_out) for term in terms]
        ratios[is_kept] = of_rest[: is_kept.sum()]
        by_link[is_kept[problem.link_finding]] = of_rest[is_kept.sum() :]
        link_slots = slot_owners(problem.link_start)
        for place, finding in enumerate(self.findings):
            ignoring = shares * [not term.is_absent[place] for term in terms]
            ratios[finding] = ignoring.sum()
            links = problem.link_finding == finding
            by_link[links] = ignoring @ [term.result.marginals[link_slots[links]] for term in terms]
        return np.append(ratios, by_link).clip(min=0)
