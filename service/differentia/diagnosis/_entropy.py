"""The terms of entropies, in nats. SciPy has them too, but takes longer to load than a small question to answer."""

import numpy as np

from differentia_store.network import FloatArray


def entropy_terms(chances: FloatArray) -> FloatArray:
    """Return -p log p for each chance p, which is 0 where p is."""
    terms: FloatArray = -chances * np.log(np.where(chances > 0, chances, 1.0))
    return terms


def divergence_terms(chances: FloatArray, others: FloatArray) -> FloatArray:
    """Return p log(p / q) for each chance p and its other q, which must be above 0."""
    terms: FloatArray = chances * np.log(np.where(chances > 0, chances / others, 1.0))
    return terms
