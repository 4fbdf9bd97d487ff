"""The Human Phenotype Ontology and its disease annotations, compiled into a network. Private: use `read_hpo`."""

from differentia_store.formats.hpo._compile import HpoSources, compile_hpo
from differentia_store.formats.hpo._solved import SolvedCase
