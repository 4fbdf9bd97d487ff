"""Immutable Bayesian networks, validated when they are built."""

from differentia_store.network._network import Network
from differentia_store.network._values import Conditional, Disease, Metadata, NoisyOr, Table, Variable

__all__ = ["Conditional", "Disease", "Metadata", "Network", "NoisyOr", "Table", "Variable"]
