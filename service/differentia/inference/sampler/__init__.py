"""Likelihood weighting with a proposal that looks ahead. docs/inference.md explains it."""

from differentia.inference.sampler._engine import sample

__all__ = ["sample"]
