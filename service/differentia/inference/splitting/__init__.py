"""Splitting on doubtful causes, with belief propagation in each part. This guides the sampler, and gives no answers."""

from differentia.inference.splitting._beliefs import LoopyBeliefs
from differentia.inference.splitting._graph import VariableGraph
from differentia.inference.splitting._tree import Leaf, Tree

__all__ = ["Leaf", "LoopyBeliefs", "Tree", "VariableGraph"]
