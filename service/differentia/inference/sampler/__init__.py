"""Likelihood weighting with a proposal that looks ahead. docs/inference.md explains it."""

from differentia.inference.sampler._engine import sample
from differentia.inference.sampler._graph import build_graph
from differentia.inference.sampler._modes import find_modes

__all__ = ["build_graph", "find_modes", "sample"]
