"""Forward-backward and Viterbi. They work in logarithms, since a stage can be all but ruled out and yet be the one."""

from typing import NamedTuple

import numpy as np

from differentia.inference import kernel
from differentia_store.network import FloatArray, IntArray


class Chain(NamedTuple):
    """Patients' visits, one patient after another. A first visit's step has the first distribution in row 0."""

    starts: IntArray  # where each patient's visits begin, and the last one's end
    step_of: IntArray  # (visits,): the step that leads to each
    log_steps: FloatArray  # (steps, from, to)
    log_likelihoods: FloatArray  # (visits, stages)


class Beliefs(NamedTuple):
    filtered: FloatArray  # (visits, stages)
    smoothed: FloatArray
    moves: FloatArray  # (steps, from, to): how often each is expected to have been taken
    log_likelihood: float
    ruled_out: int  # the first visit that is impossible, or -1. The rest is then unfinished.


def beliefs(chain: Chain) -> Beliefs:
    return Beliefs(*_forward_backward(*chain))


def likeliest_path(chain: Chain) -> tuple[IntArray, float]:
    """Return one patient's stages, and their log probability together with the findings."""
    return _viterbi(chain.step_of, chain.log_steps, chain.log_likelihoods)


def _steps_along_chain(*arguments: FloatArray) -> float:
    """The last argument is the log likelihoods. Each visit weighs every pair of stages."""
    visits, stages = arguments[-1].shape
    return 4.0 * int(visits * stages**2)


@kernel(_steps_along_chain)
def _forward_backward(
    starts: IntArray, step_of: IntArray, log_steps: FloatArray, log_likelihoods: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray, float, int]:
    size = log_likelihoods.shape[1]
    filtered, smoothed = np.zeros(log_likelihoods.shape), np.zeros(log_likelihoods.shape)
    log_filtered, log_predicted = np.zeros(log_likelihoods.shape), np.zeros(log_likelihoods.shape)
    moves, log_likelihood = np.zeros(log_steps.shape), 0.0
    for patient in range(len(starts) - 1):
        first, last = starts[patient], starts[patient + 1] - 1
        for visit in range(first, last + 1):
            step, total = log_steps[step_of[visit]], -np.inf
            for stage in range(size):
                log = step[0, stage] if visit == first else -np.inf
                for before in range(0 if visit == first else size):
                    log = max(log, log_filtered[visit - 1, before] + step[before, stage])
                if visit > first and log > -np.inf:
                    mass = 0.0
                    for before in range(size):
                        mass += np.exp(log_filtered[visit - 1, before] + step[before, stage] - log)
                    log += np.log(mass)
                log_predicted[visit, stage] = log
                total = np.logaddexp(total, log + log_likelihoods[visit, stage])
            if total == -np.inf:
                return filtered, smoothed, moves, total, visit
            log_likelihood += total
            for stage in range(size):
                log_filtered[visit, stage] = log_predicted[visit, stage] + log_likelihoods[visit, stage] - total
                filtered[visit, stage] = np.exp(log_filtered[visit, stage])
        for stage in range(size):
            smoothed[last, stage] = filtered[last, stage]
        for visit in range(last, first, -1):
            for stage in range(size):
                for before in range(size if smoothed[visit, stage] else 0):
                    log = log_filtered[visit - 1, before] + log_steps[step_of[visit], before, stage]
                    share = smoothed[visit, stage] * np.exp(log - log_predicted[visit, stage])
                    smoothed[visit - 1, before] += share
                    moves[step_of[visit], before, stage] += share
        for stage in range(size):
            moves[step_of[first], 0, stage] += smoothed[first, stage]
    return filtered, smoothed, moves, log_likelihood, -1


@kernel(_steps_along_chain)
def _viterbi(step_of: IntArray, log_steps: FloatArray, log_likelihoods: FloatArray) -> tuple[IntArray, float]:
    count, size = log_likelihoods.shape
    best, came_from = np.full((count, size), -np.inf), np.zeros((count, size), np.int64)
    for visit in range(count):
        for stage in range(size):
            for before in range(size if visit else 1):
                log = log_steps[step_of[visit], before, stage] + (best[visit - 1, before] if visit else 0.0)
                if log > best[visit, stage]:
                    best[visit, stage], came_from[visit, stage] = log, before
            best[visit, stage] += log_likelihoods[visit, stage]
    path = np.full(count, best[-1].argmax())
    for visit in range(count - 1, 0, -1):
        path[visit - 1] = came_from[visit, path[visit]]
    return path, best[-1, path[-1]]
