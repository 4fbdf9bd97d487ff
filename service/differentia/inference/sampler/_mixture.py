"""Sampling the parts of a problem one by one, and mixing their estimates by their evidence.

The mixture's variance has two terms for each part: its own marginals' errors, and the error of its share times how far
its marginals are from the mixture's.
"""

from typing import NamedTuple

import numpy as np

from differentia.inference.sampler._estimate import Estimate
from differentia.inference.sampler._goal import Goal
from differentia.inference.sampler._sampler import Sampler
from differentia_store.network import FloatArray

# Of the aimed error. Their squares sum to 1.
_FOR_MARGINALS = 0.8
_FOR_SHARES = 0.6
_MARGIN = 1.2  # on the effective samples that a part needs, since its share is only a first estimate


class MixedEstimate(NamedTuple):
    estimates: list[Estimate]
    shares: FloatArray  # (parts,)
    marginals: FloatArray
    standard_errors: FloatArray
    log_evidence: float
    effective_sample_size: float


def goal_of_part(goal: Goal) -> Goal:
    return goal._replace(aimed_error=_FOR_MARGINALS * goal.aimed_error, hoped_error=_FOR_MARGINALS * goal.hoped_error)


def sample_parts(samplers: list[Sampler], goal: Goal, most_blocks: int) -> MixedEstimate | None:
    """Run each within its own budget. Then give the rest to those whose shares matter, the heaviest first.

    None means that a part had no sample that agreed with the evidence.
    """
    estimates = []
    for sampler in samplers:
        if (estimate := sampler.run()) is None:
            return None
        estimates.append(estimate)
    first = _mix(estimates)
    for place in np.argsort(-first.shares, kind="stable").tolist():
        if first.shares[place] < goal.aimed_error:
            break
        sampler = samplers[place]
        distance = np.abs(estimates[place].marginals - first.marginals).max(initial=0)
        allowed_error = _FOR_SHARES * goal.aimed_error
        needed = _MARGIN * first.shares[place] * (distance / allowed_error) ** 2
        sampler.goal = sampler.goal._replace(effective_samples=max(needed, goal.effective_samples))
        sampler.most_blocks = sampler.blocks_drawn + most_blocks - sum(other.blocks_drawn for other in samplers)
        estimates[place] = sampler.run() or estimates[place]
    return _mix(estimates)


def _mix(estimates: list[Estimate]) -> MixedEstimate:
    logs = np.array([estimate.log_evidence for estimate in estimates])
    log_evidence = float(np.logaddexp.reduce(logs))
    shares = np.exp(logs - log_evidence)
    marginals = np.array([estimate.marginals for estimate in estimates])
    errors = np.array([estimate.standard_errors for estimate in estimates])
    log_variances = np.array([1 / estimate.effective_sample_size for estimate in estimates])
    mixed = (shares @ marginals).clip(max=1)
    variances = shares**2 @ (errors**2 + (marginals - mixed) ** 2 * log_variances[:, None])
    return MixedEstimate(
        estimates, shares, mixed, np.sqrt(variances), log_evidence, 1 / float(shares**2 @ log_variances)
    )
