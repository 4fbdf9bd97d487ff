"""The textbook methods, compiled and vectorised. They share the product's look-up, reduction and ranking."""

import time
from collections.abc import Callable

import numba
import numpy as np

from benchmarks.generator import Case
from differentia.diagnosis._inference import NO_TARGETS
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._ranking import rank
from differentia.inference._jit._packs import address_of, load_wide, total
from differentia.inference._problem import Problem
from differentia.inference._reduce import reduce, spread_marginals
from differentia.inference._simd import WIDE_PACK
from differentia.messages.requests import Findings
from differentia_store.network._values import FloatArray

_LANE_BITS = WIDE_PACK.bit_length() - 1
_compiled = numba.njit(error_model="numpy", fastmath={"contract", "reassoc"})


@_compiled
def _priors(problem: Problem) -> FloatArray:
    return 1 / (1 + np.exp(problem.log_weights[::2] - problem.log_weights[1::2]))


@_compiled
def _quickscore(problem: Problem) -> FloatArray:
    """Heckerman's alternating sum over subsets of the present findings, for all posteriors at once."""
    posteriors = _priors(problem)
    linked = np.flatnonzero(problem.link_start[2::2] > problem.link_start[1::2])
    count, bits = len(linked), max(len(problem.leaks), _LANE_BITS)
    # The last column is the leak, with the sum's sign. A missing finding keeps nothing, so its terms vanish.
    keep = np.ones((bits, count + 1))
    keep[:, count] = 0.0
    keep[: len(problem.leaks), count] = problem.leaks - 1
    for column, disease in enumerate(linked):
        for link in range(problem.link_start[2 * disease + 1], problem.link_start[2 * disease + 2]):
            keep[problem.link_finding[link], column] = 1 - problem.link_strength[link]
    raw = np.empty((count + 1) * WIDE_PACK + 8)
    lanes = raw[-address_of(raw) % 64 // 8 :][: (count + 1) * WIDE_PACK].reshape(count + 1, WIDE_PACK)
    for column in range(count + 1):
        lanes[column, 0] = 1.0
        for bit in range(_LANE_BITS):
            for lane in range(1 << bit):
                lanes[column, (1 << bit) + lane] = lanes[column, lane] * keep[bit, column]

    healthy, table = 1 - posteriors[linked], address_of(lanes)
    stack = np.ones((bits - _LANE_BITS + 1, count + 1))  # row r: the product over a subset's r highest findings
    stack[0, :count] = posteriors[linked]
    evidence, joint, depth = 0.0, np.zeros(count), 0
    for subset in range(1 << bits - _LANE_BITS):
        if subset:
            bit = 0
            while not subset >> bit & 1:
                bit, depth = bit + 1, depth - 1
            depth += 1
            for column in range(count + 1):
                stack[depth, column] = stack[depth - 1, column] * keep[_LANE_BITS + bit, column]
        ill = stack[depth]
        term = load_wide(table + count * 8 * WIDE_PACK) * ill[count]
        for column in range(count):
            term = term * (load_wide(table + column * 8 * WIDE_PACK) * ill[column] + healthy[column])
        evidence += total(term)
        for column in range(count):
            part = load_wide(table + column * 8 * WIDE_PACK) * ill[column]
            joint[column] += total(term * part / (part + healthy[column]))
    posteriors[linked] = joint / evidence
    return posteriors


@_compiled
def _weigh_prior_samples(problem: Problem, rounds: int, seed: int, sums: FloatArray) -> None:
    """Add 1,024 samples a round. Geometric gaps find the few samples that have each disease."""
    np.random.seed(seed)
    priors, has = _priors(problem), np.empty((1024 * len(problem.variables), 2), np.int64)
    kept = np.empty((1024, len(problem.leaks)))
    for _ in range(rounds):
        kept[:], count = 1 - problem.leaks, 0
        for disease, prior in enumerate(priors):
            sample = np.random.geometric(max(prior, 1e-15)) - 1
            while sample < 1024:
                has[count, 0], has[count, 1], count = sample, disease, count + 1
                for link in range(problem.link_start[2 * disease + 1], problem.link_start[2 * disease + 2]):
                    kept[sample, problem.link_finding[link]] *= 1 - problem.link_strength[link]
                sample += np.random.geometric(max(prior, 1e-15))
        weights = np.ones(1024)
        for sample in range(1024):
            for chance in kept[sample]:
                weights[sample] *= 1 - chance
        sums[-1] += weights.sum()
        for pair in range(count):
            sums[has[pair, 1]] += weights[has[pair, 0]]


def _answer(prepared: Prepared, case: Case, method: Callable[[Problem], FloatArray]) -> FloatArray:
    evidence = prepared.lexicon.evidence(Findings(tuple(case.present), tuple(case.absent))).states
    observed, states = np.array(list(evidence), np.int64), np.array(list(evidence.values()), np.int64)
    problem = reduce(prepared.model, observed, states, NO_TARGETS)
    posteriors = spread_marginals(
        problem.variables,
        problem.slot_start,
        np.fmax(method(problem), 0.0).repeat(2),
        (len(prepared.variables), observed, states, 1.0),
        prepared.disease_variables,
        prepared.disease_states,
        prepared.priors.probabilities,
    )
    rank(posteriors[None], prepared.id_ranks, 10)
    return posteriors


def quickscore(prepared: Prepared, case: Case) -> FloatArray:
    return _answer(prepared, case, _quickscore)


def prior_sampling(prepared: Prepared, case: Case, seconds: float) -> FloatArray:
    def sample(problem: Problem) -> FloatArray:
        sums, deadline, seed = np.zeros(len(problem.variables) + 1), time.perf_counter() + seconds, 0
        while not seed or time.perf_counter() < deadline:
            _weigh_prior_samples(problem, 4, seed := seed + 1, sums)
        return sums[:-1] / sums[-1]

    return _answer(prepared, case, sample)
