"""From a transition model to the matrix that leads to each visit.

A course can move in three ways.

- By a matrix: the same chances from each visit to the next, however long the gap.
- By rates: a patient jumps from stage i to stage j at the rate q[i, j] for each unit of time. Let the generator Q be
  the rates, with minus each row's sum on the diagonal. The chances after a gap t are then the matrix exponential

      P(t) = exp(t Q)

  A death is recorded when it happens, and not at the next visit. For such an exactly timed stage d, the chance of
  being in it gives way to the density of entering it just then: the sum over k of P(t)[i, k] q[k, d].
  See Jackson (2011), "Multi-state models for panel data: the msm package for R".
- By maximum entropy: each row of a matrix is tilted by the visit's findings. See `_max_entropy`.
"""

import numpy as np
from scipy.linalg import expm
from scipy.sparse.csgraph import shortest_path
from scipy.special import log_softmax

from differentia.messages.requests import Checkpoint
from differentia_store import limits
from differentia_store.network import FloatArray, IntArray

MOST_CELLS = 20_000_000
# These bound one call of `expm`, which cannot be interrupted.
_CELLS_PER_CALL = 2**18
_MOST_GAPS_PER_CALL = 1000
_LEAST = 1e-300  # stands for a number that is above 0, and has underflowed


def log_of(values: FloatArray) -> FloatArray:
    """Return the logarithms, with -inf for 0 and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def check_size(step_count: int, stage_count: int) -> None:
    limits.require_at_most(step_count * stage_count**2, MOST_CELLS, "visits times stages squared")


def distinct_gaps(starts: IntArray, times: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return the gaps between visits, and each visit's step: 0 for a first one, or else 1 + its gap's position."""
    is_later = np.ones(len(times), bool)
    is_later[starts[:-1]] = False
    since_last_visit = np.diff(times, prepend=0)
    gaps, positions = np.unique(since_last_visit[is_later], return_inverse=True)
    step_of = np.zeros(len(times), np.int64)
    step_of[is_later] = 1 + positions
    return gaps, step_of


def ignoring_gaps(step_of: IntArray) -> IntArray:
    """Give every later visit step 1, for a course that moves once a visit."""
    return step_of.clip(0, 1)


def after_first(log_initial: FloatArray, log_steps: FloatArray) -> FloatArray:
    """Put step 0 in front, which leads to a first visit. Each of its rows is the first distribution."""
    first_step = np.broadcast_to(log_initial, (1, *log_steps.shape[1:]))
    return np.concatenate([first_step, log_steps])


def _generator(rates: FloatArray) -> FloatArray:
    return np.asarray(rates - np.diag(rates.sum(axis=1)), np.float64)


def chances(rates: FloatArray, gaps: FloatArray, checkpoint: Checkpoint = lambda: None) -> FloatArray:
    """Return (gaps, from, to): the chance of each stage after each gap."""
    generator = _generator(rates)
    matrices = np.empty((len(gaps), *rates.shape))
    gaps_per_call = min(max(_CELLS_PER_CALL // len(rates) ** 3, 1), _MOST_GAPS_PER_CALL)
    for first in range(0, len(gaps), gaps_per_call):
        checkpoint()
        chunk = slice(first, first + gaps_per_call)
        matrices[chunk] = expm(gaps[chunk, None, None] * generator)
    # Rounding must neither open a path that the rates close, nor close one that they open.
    is_reachable = np.isfinite(shortest_path(rates > 0))
    return np.where(is_reachable, matrices.clip(_LEAST, 1), 0)


def with_exact_entries(matrices: FloatArray, rates: FloatArray, timed: np.ndarray) -> FloatArray:
    """Put the density of entering an exactly timed stage at the gap's end in place of the chance of being in it."""
    entering = matrices @ rates
    staying = np.eye(len(rates))  # for a patient who is already in it
    return np.where(timed, entering + staying, matrices)


def only_recorded_entries(log_likelihoods: FloatArray, timed: np.ndarray) -> FloatArray:
    """Rule out the exactly timed stages at each visit that leaves room for another, since they are always recorded."""
    has_others = np.isfinite(log_likelihoods[:, ~timed]).any(axis=1, keepdims=True)
    return np.where(has_others & timed, -np.inf, log_likelihoods)


def slope_of_rates(
    rates: FloatArray, gaps: FloatArray, timed: np.ndarray, matrices: FloatArray, slope_by_step: FloatArray
) -> FloatArray:
    """Carry a gradient back from `with_exact_entries(matrices, ...)` to the rates, by the chain rule."""
    slope_by_entry = np.where(timed, slope_by_step, 0)
    slope_by_matrix = np.where(timed, 0, slope_by_step) + slope_by_entry @ rates.T
    slope_by_generator = _slope_of_generator(_generator(rates), gaps, slope_by_matrix)
    # A rate is added to its own cell of the generator, and taken from the diagonal of its row.
    through_generator = slope_by_generator - np.diag(slope_by_generator)[:, None]
    through_entries = np.einsum("gik,gij->kj", matrices, slope_by_entry)
    slope: FloatArray = through_generator + through_entries
    return slope


def _slope_of_generator(generator: FloatArray, gaps: FloatArray, slope_by_matrix: FloatArray) -> FloatArray:
    """Carry a gradient back through the matrix exponentials.

    The exponential of [[A, E], [0, A]] has that of A, differentiated along E, in its upper right corner.
    """
    stage_count = len(generator)
    doubled = np.kron(np.eye(2), generator.T)
    slope = np.zeros(generator.shape)
    gaps_per_call = max(_CELLS_PER_CALL // stage_count**2, 1)
    for first in range(0, len(gaps), gaps_per_call):
        chunk = slice(first, first + gaps_per_call)
        lengths = gaps[chunk, None, None]
        # The corner is linear in E, so a huge E can be scaled down for the exponential, and up again after it.
        scales = np.maximum(slope_by_matrix[chunk].max(axis=(1, 2), keepdims=True), _LEAST)
        blocks = lengths * doubled
        blocks[:, :stage_count, stage_count:] = slope_by_matrix[chunk] / scales
        corners = expm(blocks)[:, :stage_count, stage_count:]
        slope += (corners * scales * lengths).sum(axis=0)
    return slope


def tilted(log_rows: FloatArray, scores: FloatArray) -> FloatArray:
    """Return the maximum-entropy model's steps: each row of odds, moved by what the findings score for each stage."""
    return np.asarray(log_softmax(log_rows + scores, axis=-1), np.float64)
