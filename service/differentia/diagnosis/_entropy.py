"""The terms of entropies, in nats. SciPy has them too, but takes longer to load than a small question to answer."""

import numpy as np

from differentia_store.network import FloatArray

LEAST_CHANCE = 1e-300  # stands in for 0 in a divisor
LARGEST_EXPONENT = 700  # of those that do not overflow a double


def entropy_terms(chances: FloatArray) -> FloatArray:
    """Return -p log p for each chance p, which is 0 where p is."""
    terms: FloatArray = -chances * np.log(np.where(chances > 0, chances, 1.0))
    return terms


def divergence_terms(chances: FloatArray, others: FloatArray) -> FloatArray:
    """Return p log(p / q) for each chance p and its other q, which must be above 0."""
    terms: FloatArray = chances * np.log(np.where(chances > 0, chances / others, 1.0))
    return terms
