"""Likelihood weighting with a proposal that looks ahead. docs/inference.md explains it."""

from differentia.inference.sampler._engine import sample, sampling_operations
from differentia.inference.sampler._goal import samples_for_marginals

__all__ = ["sample", "samples_for_marginals", "sampling_operations"]
