"""A two-class naive Bayes network as the logistic regression that gives the same answers.

In log odds, Bayes' rule is a sum, which can be done on paper:

    log odds of the disease = log prior odds + sum over the findings of log likelihood ratio

A finding with states has one weight for each. A measurement whose two Gaussians are equally wide has a log likelihood
ratio that is a line, with the slope (difference of the means) / variance, through 0 halfway between the means.
See Ng and Jordan (2002), "On discriminative vs. generative classifiers".
"""

from typing import NamedTuple, assert_never

import numpy as np

from differentia.errors import InvalidArgumentError
from differentia.vocabulary import Lexicon
from differentia_store.network import Conditional, FloatArray, Gaussian, Network, NoisyOr, Table, Variable

INTERCEPT = "(intercept)"


class Line(NamedTuple):
    """Adds `weight` to the log odds when the finding is in `state`, or for each unit above `centre`."""

    finding: str
    state: str | None
    scale: str | None  # linear or log, for a number
    centre: float | None
    weight: float


def _refusal(why: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"There is no score card, since {why}")


def score_card(network: Network, disease: str | None) -> tuple[str, list[Line]]:
    """Return the disease whose log odds the card adds up, by default the last, and the card."""
    roots = {candidate.variable for candidate in network.diseases}
    if len(roots) != 1 or len(network.variables[min(roots)].states) != 2:
        raise _refusal(f"it needs one disease variable of two states, and there are {len(network.diseases)} diseases.")
    chosen = network.diseases[Lexicon.of(network).diseases.find(disease) if disease else -1]
    without_and_with = [1 - chosen.state, chosen.state]

    lines = [_intercept(network.conditionals[chosen.variable], without_and_with)]
    for position, (variable, conditional) in enumerate(zip(network.variables, network.conditionals, strict=True)):
        if position == chosen.variable:
            continue
        if other_parents := set(conditional.parents) - {chosen.variable}:
            other = network.variables[min(other_parents)]
            raise _refusal(f"{variable.id!r} depends on {other.id!r}, so this is not naive Bayes.")
        if isinstance(conditional, Gaussian):
            lines.append(_number_line(variable, conditional, without_and_with))
        else:
            lines += _state_lines(variable, conditional, without_and_with)
    return chosen.id, lines


def _intercept(prior: Conditional, without_and_with: list[int]) -> Line:
    if not isinstance(prior, Table) or prior.parents:
        raise _refusal("the disease depends on other variables, so this is not naive Bayes.")
    if not prior.probabilities.all():
        raise _refusal("a prior is 0.")
    log_without, log_with = np.log(prior.probabilities[without_and_with])
    return Line(INTERCEPT, None, None, None, float(log_with - log_without))


def _state_lines(variable: Variable, conditional: Table | NoisyOr, without_and_with: list[int]) -> list[Line]:
    chances_without, chances_with = _by_class(conditional, len(variable.states))[without_and_with]
    lines = []
    for state, chance_without, chance_with in zip(variable.states, chances_without, chances_with, strict=True):
        if chance_without == 0 and chance_with == 0:
            continue
        if chance_without == 0 or chance_with == 0:
            raise _refusal(f"{variable.id!r} has a probability of 0, whose weight is infinite. Fit with `smoothing=`.")
        lines.append(Line(variable.id, state, None, None, float(np.log(chance_with / chance_without))))
    return lines


def _by_class(conditional: Table | NoisyOr, state_count: int) -> FloatArray:
    """Return the finding's distribution in each of the disease variable's two states."""
    if isinstance(conditional, Table):
        return np.broadcast_to(conditional.probabilities, (2, state_count))
    if not isinstance(conditional, NoisyOr):
        assert_never(conditional)
    strengths = np.bincount(conditional.causes[:, 1], conditional.strengths, minlength=2)
    untriggered = (1 - conditional.leak) * (1 - strengths)
    triggered = conditional.leak + strengths * (1 - conditional.leak)
    by_state = [untriggered, triggered] if conditional.triggered_state == 1 else [triggered, untriggered]
    return np.stack(by_state, axis=1)


def _number_line(variable: Variable, gaussian: Gaussian, without_and_with: list[int]) -> Line:
    shape = (2, gaussian.weights.shape[-1])  # a finding with no parent has one row for both
    has_weight = np.broadcast_to(gaussian.weights, shape)[without_and_with] > 0
    if has_weight.sum() > 2:
        raise _refusal(f"{variable.id!r} is a mixture, whose log odds are not a line. Fit with `shared_variance=True`.")
    means = np.broadcast_to(gaussian.means, shape)[without_and_with][has_weight]
    deviations = np.broadcast_to(gaussian.deviations, shape)[without_and_with][has_weight]
    if deviations[0] != deviations[1]:
        raise _refusal(f"{variable.id!r} has two variances, so its log odds curve. Fit with `shared_variance=True`.")
    slope = float((means[1] - means[0]) / deviations[0] ** 2)
    return Line(variable.id, None, "log" if gaussian.log_scale else "linear", float(means.mean()), slope)
