"""Forward-backward and Viterbi, for a hidden Markov chain of stages.

A patient's stage at a visit depends only on the stage at the visit before, and the findings only on the stage. So one
pass forward gives the belief at each visit from the visits so far:

    predicted[visit, stage] = sum over before of filtered[visit - 1, before] * step[before, stage]
    filtered[visit, stage]  = predicted[visit, stage] * likelihood[visit, stage] / total

The totals multiply to the probability of all the findings. One pass back adds hindsight, by handing each stage's
probability to the stages before it in proportion to what they put into its prediction. Viterbi is the forward pass
with a maximum in place of the sum, and gives the likeliest whole history.
See Rabiner (1989), "A tutorial on hidden Markov models and selected applications in speech recognition".

The passes work in logarithms, since a stage can be all but ruled out and yet be the one.
"""

from typing import NamedTuple

import numpy as np

from differentia.inference import kernel, subroutine
from differentia_store.network import FloatArray, IntArray

_PYTHON_STEPS_FOR_A_PAIR = 4.0  # of stages, at one visit


class Chain(NamedTuple):
    """Patients' visits, one patient after another. A first visit's step has the first distribution in row 0."""

    starts: IntArray  # where each patient's visits begin, and the last one's end
    step_of: IntArray  # (visits,): the step that leads to each
    log_steps: FloatArray  # (steps, from, to)
    log_likelihoods: FloatArray  # (visits, stages)


class StageBeliefs(NamedTuple):
    filtered: FloatArray  # (visits, stages): given the visits so far
    smoothed: FloatArray  # given all of the patient's visits
    moves: FloatArray  # (steps, from, to): how often each is expected to have been taken
    log_likelihood: float
    ruled_out: int  # the first visit that is impossible, or -1. The rest is then unfinished.


def beliefs(chain: Chain) -> StageBeliefs:
    """Run forward-backward over every patient."""
    return StageBeliefs(*_forward_backward(*chain))


def likeliest_path(chain: Chain) -> tuple[IntArray, float]:
    """Return one patient's stages, and their log probability together with the findings."""
    return _viterbi(chain.step_of, chain.log_steps, chain.log_likelihoods)


def _python_steps(*arguments: FloatArray) -> float:
    """Estimate either kernel's work from its last argument, which is the log likelihoods."""
    visit_count, stage_count = arguments[-1].shape
    return _PYTHON_STEPS_FOR_A_PAIR * int(visit_count * stage_count**2)


@kernel(_python_steps)
def _forward_backward(
    starts: IntArray, step_of: IntArray, log_steps: FloatArray, log_likelihoods: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray, float, int]:
    stage_count = log_likelihoods.shape[1]
    log_predicted = np.zeros(log_likelihoods.shape)
    log_filtered = np.zeros(log_likelihoods.shape)
    filtered = np.zeros(log_likelihoods.shape)
    smoothed = np.zeros(log_likelihoods.shape)
    moves = np.zeros(log_steps.shape)
    log_likelihood = 0.0
    for patient in range(len(starts) - 1):
        first = starts[patient]
        last = starts[patient + 1] - 1
        for visit in range(first, last + 1):
            log_step = log_steps[step_of[visit]]
            log_total = -np.inf
            for stage in range(stage_count):
                if visit == first:
                    log_predicted[visit, stage] = log_step[0, stage]
                else:
                    log_predicted[visit, stage] = _log_arriving(log_filtered, visit - 1, log_step, stage)
                log_total = np.logaddexp(log_total, log_predicted[visit, stage] + log_likelihoods[visit, stage])
            if log_total == -np.inf:
                return filtered, smoothed, moves, log_total, visit
            log_likelihood += log_total
            for stage in range(stage_count):
                log_filtered[visit, stage] = log_predicted[visit, stage] + log_likelihoods[visit, stage] - log_total
                filtered[visit, stage] = np.exp(log_filtered[visit, stage])
        for stage in range(stage_count):
            smoothed[last, stage] = filtered[last, stage]
        _pass_back(first, last, step_of, log_steps, log_predicted, log_filtered, smoothed, moves)
    return filtered, smoothed, moves, log_likelihood, -1


@subroutine
def _log_arriving(log_filtered: FloatArray, from_visit: int, log_step: FloatArray, stage: int) -> float:
    """Return the log chance of the stage, one step after the visit. The largest term is taken out of the sum."""
    largest = -np.inf
    for before in range(len(log_step)):
        largest = max(largest, log_filtered[from_visit, before] + log_step[before, stage])
    if largest == -np.inf:
        return largest
    total = 0.0
    for before in range(len(log_step)):
        total += np.exp(log_filtered[from_visit, before] + log_step[before, stage] - largest)
    return float(largest + np.log(total))


@subroutine
def _pass_back(
    first: int,
    last: int,
    step_of: IntArray,
    log_steps: FloatArray,
    log_predicted: FloatArray,
    log_filtered: FloatArray,
    smoothed: FloatArray,
    moves: FloatArray,
) -> None:
    """Fill in one patient's `smoothed` from that of the last visit, and add the expected steps to `moves`."""
    stage_count = smoothed.shape[1]
    for visit in range(last, first, -1):
        step = step_of[visit]
        for stage in range(stage_count):
            if smoothed[visit, stage] == 0:
                continue
            for before in range(stage_count):
                log_from_before = log_filtered[visit - 1, before] + log_steps[step, before, stage]
                share = smoothed[visit, stage] * np.exp(log_from_before - log_predicted[visit, stage])
                smoothed[visit - 1, before] += share
                moves[step, before, stage] += share
    for stage in range(stage_count):
        moves[step_of[first], 0, stage] += smoothed[first, stage]


@kernel(_python_steps)
def _viterbi(step_of: IntArray, log_steps: FloatArray, log_likelihoods: FloatArray) -> tuple[IntArray, float]:
    visit_count, stage_count = log_likelihoods.shape
    # For each visit and stage, the log probability of the best history that ends there, and its stage before.
    log_best = np.full((visit_count, stage_count), -np.inf)
    came_from = np.zeros((visit_count, stage_count), np.int64)
    for stage in range(stage_count):
        log_best[0, stage] = log_steps[step_of[0], 0, stage] + log_likelihoods[0, stage]
    for visit in range(1, visit_count):
        for stage in range(stage_count):
            for before in range(stage_count):
                log_history = log_best[visit - 1, before] + log_steps[step_of[visit], before, stage]
                if log_history > log_best[visit, stage]:
                    log_best[visit, stage] = log_history
                    came_from[visit, stage] = before
            log_best[visit, stage] += log_likelihoods[visit, stage]

    path = np.full(visit_count, log_best[-1].argmax())
    for visit in range(visit_count - 1, 0, -1):
        path[visit - 1] = came_from[visit, path[visit]]
    return path, log_best[-1, path[-1]]
