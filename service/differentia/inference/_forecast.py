"""Exact chances of unobserved noisy-OR findings: P(absent | evidence) = P(absent, evidence) / P(evidence)."""

import math

import numpy as np

from differentia.inference._problem import EVIDENCE, Forecasts, Plan, Problem, Result, is_tied, slot_owners
from differentia.messages.requests import Checkpoint
from differentia_store.network import FloatArray, IntArray


def _pair_with_causes(problem: Problem, forecasts: Forecasts) -> tuple[IntArray, IntArray]:
    """Number the pairs of a finding and one of its causes. Return each pair's finding, and each link's pair."""
    link_cause = slot_owners(problem.slot_start)[slot_owners(forecasts.link_start)]
    finding_count = len(forecasts.leaks)
    pairs, link_pair = np.unique(link_cause * finding_count + forecasts.link_finding, return_inverse=True)
    return pairs % finding_count, link_pair


def with_tied_causes(problem: Problem, forecasts: Forecasts) -> IntArray:
    """Return the findings whose causes may depend on each other. Each needs another run of the plan."""
    if not is_tied(problem):
        return np.empty(0, np.int64)
    pair_finding, _ = _pair_with_causes(problem, forecasts)
    return np.flatnonzero(np.bincount(pair_finding) > 1)


def exact_forecasts(
    plan: Plan, problem: Problem, result: Result, forecasts: Forecasts, checkpoint: Checkpoint
) -> FloatArray:
    """Return each forecast finding's chance of being triggered. `result` is the plan's for the problem."""
    finding_count = len(forecasts.leaks)
    link_slot = slot_owners(forecasts.link_start)
    pair_finding, link_pair = _pair_with_causes(problem, forecasts)
    triggers = np.bincount(link_pair, result.marginals[link_slot] * forecasts.link_strength)
    with np.errstate(divide="ignore"):
        log_keep = np.log1p(-forecasts.link_strength)
        # This is exact where the causes are independent. The others are replaced below.
        by_causes = -np.expm1(np.bincount(pair_finding, np.log1p(-triggers.clip(max=1)), finding_count))

    links_by_finding = np.argsort(forecasts.link_finding, kind="stable")
    bounds = np.searchsorted(forecasts.link_finding[links_by_finding], np.arange(finding_count + 1))
    for finding in with_tied_causes(problem, forecasts).tolist():
        links = links_by_finding[bounds[finding] : bounds[finding + 1]]
        log_weights = problem.log_weights.copy()
        log_weights[link_slot[links]] += log_keep[links]
        if_absent = plan.run(problem._replace(log_weights=log_weights), checkpoint, EVIDENCE)
        by_causes[finding] = -math.expm1(if_absent.log_evidence - result.log_evidence) if if_absent else 1.0
    chances: FloatArray = forecasts.leaks + (1 - forecasts.leaks) * np.clip(by_causes, 0, 1)
    return chances
