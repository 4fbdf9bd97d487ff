"""What a network built on an ontology knows besides names: which terms imply which, and which genes go with what."""

from differentia.vocabulary.ontology._genes import Genes
from differentia.vocabulary.ontology._hierarchy import Hierarchy

__all__ = ["Genes", "Hierarchy"]
