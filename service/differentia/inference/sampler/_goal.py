"""How accurate a run must be, which depends on what it is for."""

from typing import NamedTuple

from differentia.inference._problem import EVIDENCE, LEFT_OUT, REWEIGHING
from differentia.messages.requests import DEFAULT_STANDARD_ERROR, Options

LEAST_EFFECTIVE_SAMPLES = 400  # below this, a few weights decide the errors too

_AIMED_ERROR = 0.0028  # below the default, so that few answers are off by twice that
_ROUGH_ERROR = 0.01  # of a probability that only explains or ranks, such as the chance that a cause fired
_LEAST_REWEIGHED_SHARE = 0.1  # an answer with this chance should still leave enough samples


class Goal(NamedTuple):
    promised_error: float  # an answer with a larger one is unreliable
    aimed_error: float  # sampling goes on until this is reached, or the samples run out
    hoped_error: float  # and until this, while that is cheap
    effective_samples: float  # to aim for

    @property
    def coarseness(self) -> float:
        """By what factor its error is larger than a default answer's."""
        return self.aimed_error / _AIMED_ERROR


def largest_log_error(options: Options) -> float:
    """Return the error allowed in a log evidence. It moves a probability by up to a quarter of itself."""
    return 4 * (options.standard_error or _ROUGH_ERROR)


def samples_for_marginals(options: Options) -> float:
    """Return the effective samples whose counts give the wanted error, or the rough one, at a probability of a half."""
    return max((0.5 / (options.standard_error or _ROUGH_ERROR)) ** 2, LEAST_EFFECTIVE_SAMPLES)


def goal_of(options: Options, wanted: int) -> Goal:
    effective_samples: float = LEAST_EFFECTIVE_SAMPLES
    if wanted == EVIDENCE:
        effective_samples = max(largest_log_error(options) ** -2, effective_samples)
    elif wanted == LEFT_OUT:
        effective_samples = samples_for_marginals(options)
    elif wanted == REWEIGHING and not options.standard_error:
        effective_samples = samples_for_marginals(options) / _LEAST_REWEIGHED_SHARE

    if error := options.standard_error:
        return Goal(error, error, error, effective_samples)
    if wanted == EVIDENCE:
        return Goal(_ROUGH_ERROR, _ROUGH_ERROR, _ROUGH_ERROR, effective_samples)
    if wanted == LEFT_OUT:
        return Goal(_ROUGH_ERROR, _ROUGH_ERROR, DEFAULT_STANDARD_ERROR / 2, effective_samples)
    return Goal(DEFAULT_STANDARD_ERROR, _AIMED_ERROR, DEFAULT_STANDARD_ERROR / 2, effective_samples)
