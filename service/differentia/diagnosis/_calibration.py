"""Temperature scaling, for a network of exactly one disease.

A network that counts related findings twice is too sure of itself. Dividing its log probabilities by a temperature T
above 1 evens them out and keeps their order: each becomes p^(1/T), over the sum of those. `evaluation/` fits T.
"""

from differentia_store.network import FloatArray


def calibrated(probabilities: FloatArray, temperature: float | None) -> FloatArray:
    """Return the probabilities to act on, which with no temperature are the same. The last axis has the diseases."""
    if not temperature:
        return probabilities
    relative = probabilities / probabilities.max(axis=-1, keepdims=True)  # so that the likeliest cannot underflow
    powers = relative ** (1 / temperature)
    tempered: FloatArray = powers / powers.sum(axis=-1, keepdims=True)
    return tempered
