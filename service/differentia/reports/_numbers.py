"""Probabilities and weights of evidence, rounded for people."""

import math

from differentia.messages.answers import Attribution, Concern, Explanation, Influence, Posterior

_LEAST_CAUSE = 0.05  # a less likely cause is not listed, unless it is the likeliest
_MOST_GENES = 4


def percent(probability: float) -> str:
    """Round a probability, but never the merely likely up to 100%, or the merely unlikely down to 0%."""
    if probability in (0, 1):
        return f"{probability:.0%}"
    if probability > 0.9995:
        return ">99.9%"
    if probability < 1e-6:
        return "<0.0001%"
    if probability < 0.01:
        return f"{100 * probability:.2g}%"
    return f"{probability:.1%}"


def loss_text(loss: float) -> str:
    return f"{loss:.0f}" if abs(loss) >= 1000 else f"{loss:.4g}"


def best_chance(disease: Posterior) -> float:
    return disease.probability if disease.calibrated_probability is None else disease.calibrated_probability


def chance_text(disease: Posterior | Concern) -> str:
    """Return a disease's best chance, unless it was itself observed: 100% would look like a discovery."""
    chance = best_chance(disease) if isinstance(disease, Posterior) else disease.probability or 0
    if disease.observed:
        return "observed" if chance else "observed absent"
    return percent(chance)


def range_text(disease: Posterior) -> str:
    return "" if disease.low is None or disease.high is None else f"{percent(disease.low)} to {percent(disease.high)}"


def genes_text(disease: Posterior) -> str:
    text = ", ".join(disease.genes[:_MOST_GENES])
    if len(disease.genes) > _MOST_GENES:
        text += f" and {len(disease.genes) - _MOST_GENES} more"
    return text


def bar_lengths(explanation: Explanation) -> list[float]:
    """Return each bar's length, from -1 to 1."""
    changes = [influence.log_odds_change for influence in explanation.findings]
    finite_sizes = [abs(change) for change in changes if math.isfinite(change)]
    longest = max([1.0, *finite_sizes])
    return [max(min(change / longest, 1), -1) for change in changes]


def factor_text(influence: Influence) -> str:
    if influence.decisive:
        return "proves it" if influence.decisive == "for" else "rules it out"
    error = "" if influence.standard_error is None else f" ±{influence.standard_error:.2f}"
    return f"{influence.log_odds_change:+.2f}{error}"


def is_unexplained(attribution: Attribution) -> bool:
    """Is the finding more likely than not to have arisen with no listed cause?"""
    return attribution.leak > 0.5


def causes_text(attribution: Attribution) -> str:
    causes = [(cause.probability, cause.name) for cause in attribution.causes]
    causes.append((attribution.leak, "no listed cause"))
    likeliest, *others = sorted(causes, reverse=True)
    shown = [likeliest]
    shown += [(chance, name) for chance, name in others if chance >= _LEAST_CAUSE]
    return ", ".join(f"{name} {percent(chance)}" for chance, name in shown)
