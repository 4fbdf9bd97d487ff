"""Immutable Bayesian networks, validated when they are built."""

from differentia_store.network._extras import Course, Ontology, Weight
from differentia_store.network._network import Network
from differentia_store.network._values import Conditional, Disease, Gaussian, Metadata, NoisyOr, Table, Variable

__all__ = [
    "Conditional",
    "Course",
    "Disease",
    "Gaussian",
    "Metadata",
    "Network",
    "NoisyOr",
    "Ontology",
    "Table",
    "Variable",
    "Weight",
]
