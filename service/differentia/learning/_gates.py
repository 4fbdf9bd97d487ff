"""One noisy-OR gate's strengths and leak, by EM over which causes triggered it.

Each active cause triggers the finding with its own strength, and the leak is a cause that is always active. If the
records said which causes had done so, a strength would be hits / trials. They do not, so EM takes the expected hits.
Where the finding is absent there are none, and where it is present:

    P(this cause triggered it | present) = strength / (1 - product of (1 - strength) over the case's causes)

A link is kept if it adds more to the log-likelihood than BIC charges for one number, which is log(cases) / 2.
The gate is Pearl's (1988), and the leak is Henrion's (1989).
"""

from dataclasses import dataclass

import numpy as np

from differentia_store.network import FloatArray, IntArray

_LEAK = 0  # its place among the causes
_TOLERANCE = 1e-5
_LEAK_TOLERANCE = 0.01  # as a share of the leak, which can be far smaller than _TOLERANCE
_MOST_STEPS = 300
_LEAST_START = 1e-9  # since EM never leaves 0
# These keep logarithms and ratios finite.
_MOST_STRENGTH = 1 - 1e-12
_LEAST_TRIALS = 1e-300
_LEAST_PRESENT = 1e-100


@dataclass(frozen=True, slots=True)
class Sightings:
    """Cases in which the finding is present, as pairs of a case and an active cause. Cause 0 is the leak.

    Cases in which it is absent matter only through `trials`, which is what makes the data sparse.
    """

    cases: IntArray
    causes: IntArray
    trials: FloatArray  # for each cause, the cases in which it is active and the finding is known

    def keeping(self, is_kept: np.ndarray) -> "Sightings":
        """Drop the causes that are not marked, and number the rest anew."""
        kept_pairs = is_kept[self.causes]
        new_numbers = is_kept.cumsum() - 1
        return Sightings(self.cases[kept_pairs], new_numbers[self.causes[kept_pairs]], self.trials[is_kept])

    def counts(self) -> IntArray:
        """Return, for each cause, the cases in which it is active and the finding is present."""
        return np.bincount(self.causes, minlength=len(self.trials))

    def log_absent(self, strengths: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return, for each pair, log P(not triggered) by its cause, and by all the causes of its case."""
        by_cause = _log_not_triggering(strengths)[self.causes]
        by_case = np.asarray(np.bincount(self.cases, by_cause), np.float64)
        return by_cause, by_case[self.cases]


def _log_not_triggering(strengths: FloatArray) -> FloatArray:
    return np.log1p(-np.minimum(strengths, _MOST_STRENGTH))


def estimate(sightings: Sightings, start: FloatArray, prior_hits: FloatArray, prior_trials: float) -> FloatArray:
    """Run EM. Each cause is taken to have triggered the finding in `prior_hits` of `prior_trials` earlier cases."""
    strengths = np.maximum(start, _LEAST_START)
    trials = np.maximum(sightings.trials + prior_trials, _LEAST_TRIALS)
    for _ in range(_MOST_STEPS):
        _, log_absent = sightings.log_absent(strengths)
        present = -np.expm1(log_absent)
        hits = strengths * np.bincount(sightings.causes, 1 / present, len(strengths))
        before = strengths
        strengths = np.minimum((hits + prior_hits) / trials, 1)
        changes = np.abs(strengths - before)
        if changes.max() < _TOLERANCE and changes[_LEAK] <= _LEAK_TOLERANCE * before[_LEAK]:
            break
    return strengths


def _gains(sightings: Sightings, strengths: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return what each link adds to the log-likelihood: beside all the others, and beside the leak alone."""
    log_not_triggering = _log_not_triggering(strengths)
    misses = sightings.trials - sightings.counts()
    gain_where_absent = misses * log_not_triggering

    def gain(log_absent_with_link: FloatArray, log_absent_without: FloatArray | float) -> FloatArray:
        present_with_link = -np.expm1(log_absent_with_link)
        present_without = np.maximum(-np.expm1(log_absent_without), _LEAST_PRESENT)
        gain_where_present = np.bincount(sightings.causes, np.log(present_with_link / present_without), len(strengths))
        return np.asarray(gain_where_present + gain_where_absent, np.float64)

    by_link, by_all = sightings.log_absent(strengths)
    by_leak = log_not_triggering[_LEAK]
    return gain(by_all, by_all - by_link), gain(by_link + by_leak, by_leak)


def learn(sightings: Sightings, smoothing: float, least_strength: float) -> tuple[IntArray, FloatArray]:
    """Return the causes that are worth a link by BIC, the leak first, and their strengths."""
    is_candidate = sightings.counts() > 0
    is_candidate[_LEAK] = True
    causes = np.flatnonzero(is_candidate)
    sightings = sightings.keeping(is_candidate)
    strengths = _first_guess(sightings, smoothing)
    least_gain = np.log(max(sightings.trials[_LEAK], 1)) / 2
    while True:
        # Smoothing keeps each link under 1 and the leak above 0, so that no one finding can rule a disease out.
        prior_hits = np.zeros(len(causes))
        prior_hits[_LEAK] = smoothing / 2
        strengths = estimate(sightings, strengths, prior_hits, smoothing)
        gain_among_others, gain_alone = _gains(sightings, strengths)
        is_weak = (gain_among_others < least_gain) | (strengths < least_strength)
        is_weak[_LEAK] = False
        if not is_weak.any():
            return causes, strengths
        # Diseases that always come together make each other look needless, so the best of them gets another round.
        best = int(np.argmax(np.where(is_weak, gain_alone, -np.inf)))
        if is_weak.sum() > 1 and gain_alone[best] >= least_gain:
            is_weak[best] = False
        causes = causes[~is_weak]
        strengths = strengths[~is_weak]
        sightings = sightings.keeping(~is_weak)


def _first_guess(sightings: Sightings, smoothing: float) -> FloatArray:
    """Start the leak at the finding's overall rate, and each link at what its cause adds, or a tenth of its rate."""
    rates = sightings.counts() / np.maximum(sightings.trials + smoothing, 1)
    links = np.maximum(rates[1:] - rates[_LEAK], rates[1:] / 10)
    return np.append(rates[_LEAK], links)
