"""What an engine is given, and what it gives back.

Kernels read only flat arrays, so a list of lists is one array with an array of starts beside it. For example, the
links of slot s are those from `link_start[s]` up to `link_start[s + 1]`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, Protocol

import numpy as np

from differentia.messages.requests import Checkpoint
from differentia_store.network import FloatArray, IntArray

FLOOR = 1e-30  # keeps every message positive, so that none is lost for good
LOG_LEAST_WEIGHT = -550.0  # beside a variable's heaviest state, so that a possible one stays possible


class Factors(NamedTuple):
    """Tables, laid end to end. The last variable of a scope varies fastest."""

    scope_start: IntArray  # (factors + 1,)
    scope: IntArray
    cell_start: IntArray  # (factors + 1,)
    log_cells: FloatArray


class Problem(NamedTuple):
    """The unobserved variables that matter, once the evidence has been absorbed.

    A slot is one state of one variable. The joint probability of an assignment and the evidence is
    exp(log_constant) * its slots' weights * the factors' cells * each finding's noisy-OR,
    1 - (1 - leak) * product of (1 - strength). So a leak is the evidence's likelihood when no link fires, against 1
    when one does. It is above 1 for uncertain evidence that favours "absent".
    """

    variables: IntArray  # (variables,) positions in the model
    depth: IntArray  # (variables,) greater than that of any parent
    slot_start: IntArray  # (variables + 1,)
    log_weights: FloatArray  # (slots,)
    link_start: IntArray  # (slots + 1,)
    link_finding: IntArray  # (links,)
    link_strength: FloatArray  # (links,)
    leaks: FloatArray  # (findings,) with observed causes included
    factors: Factors  # each over two variables or more
    log_constant: float
    findings: IntArray  # (findings,) positions in the model


# What a run is for. An engine may always give the marginals instead.
EVIDENCE = 0  # the log evidence alone
MARGINALS = 1
LEFT_OUT = 2  # `Result.left_out` too
REWEIGHING = 3  # the marginals, and a plan that will be run with many other weights


class Forecasts(NamedTuple):
    """Unobserved noisy-OR leaves whose chances are wanted. They sum to 1, so they stay out of the problem itself."""

    link_start: IntArray  # (slots + 1,)
    link_finding: IntArray  # (links,)
    link_strength: FloatArray  # (links,)
    leaks: FloatArray  # (findings,) with observed causes included


NO_FORECASTS = Forecasts(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))


@dataclass(frozen=True, slots=True)
class Sampling:
    """How far an estimate can be trusted."""

    standard_errors: FloatArray  # of Result.marginals
    sample_count: int
    effective_sample_size: float  # of independent samples, which would be as accurate
    doubt: str  # why the estimate is unreliable; empty when it is sound
    log_evidence_variance: float
    # If the samples are another result's, weighed again: the variance of the difference from its log evidence.
    log_ratio_variance: float | None = None


@dataclass(slots=True)
class Result:
    """What an engine found."""

    algorithm: str
    marginals: FloatArray  # (slots,), followed by each forecast finding's chance of being triggered
    log_evidence: float
    sampling: Sampling | None = None
    operations: float = 0.0
    plan: "Plan | None" = None  # to run again with other log weights, which may be beyond it
    # Relative to the evidence: its chance without each finding, then with each link's slot and without its finding.
    left_out: FloatArray | None = None
    # If sampled, `left_out` serves only for the chances that leaks and links fired. These are then the evidence's
    # ratios without each finding, and in a second row their logs' variances, which are infinite where too large.
    sampled_ratios: FloatArray | None = None


def variance_of_log_ratio(changed: Result, first: Result) -> float:
    """Return the variance of the difference between their log evidences, which is 0 if both are exact."""
    if changed.sampling and changed.sampling.log_ratio_variance is not None and changed.plan is first.plan:
        return changed.sampling.log_ratio_variance
    return sum(result.sampling.log_evidence_variance for result in (changed, first) if result.sampling)


class Cost(NamedTuple):
    """Counted, never timed, so a request always takes the same path. An operation is about a nanosecond."""

    operations: float
    bytes: float

    def covers(self, other: "Cost") -> bool:
        return other.operations <= self.operations and other.bytes <= self.bytes


class Plan(Protocol):
    """A computation whose cost is known before it runs."""

    @property
    def cost(self) -> Cost: ...

    def run(self, problem: Problem, checkpoint: Checkpoint, wanted: int = MARGINALS) -> Result | None:
        """Solve a problem of the planned shape. None means that the evidence is impossible, or beyond the plan."""


def is_tied(problem: Problem) -> bool:
    """Say whether any finding or table joins two variables."""
    return len(problem.leaks) > 0 or len(problem.factors.scope) > 0


def count_numbers(problem: Problem) -> int:
    """Return the problem's size, by which a kernel's cost is judged."""
    return len(problem.log_weights) + len(problem.link_strength) + len(problem.factors.log_cells)


def starts(lengths: Iterable[int]) -> IntArray:
    """Return where each run starts when they are laid end to end, and then the end: [2, 3] gives [0, 2, 5]."""
    return np.fromiter(accumulate(lengths, initial=0), np.int64)


def pack_factors(scopes: Sequence[Sequence[int]], tables: Sequence[FloatArray]) -> Factors:
    """Lay tables of probabilities end to end, as logs."""
    with np.errstate(divide="ignore"):
        log_cells = np.log(np.concatenate([np.empty(0), *(table.ravel() for table in tables)]))
    members = np.fromiter((member for scope in scopes for member in scope), np.int64)
    return Factors(starts(map(len, scopes)), members, starts(table.size for table in tables), log_cells)


def slot_owners(slot_start: IntArray) -> IntArray:
    """Return the run that each element lies in: the starts [0, 2, 5] give [0, 0, 1, 1, 1]."""
    return np.repeat(np.arange(len(slot_start) - 1), np.diff(slot_start))
