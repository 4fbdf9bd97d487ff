"""Questions about a network's graph. Variables are given by id, name or synonym, and returned by id."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import assert_never

from differentia.app._dot import dot_text
from differentia.errors import InvalidArgumentError
from differentia.messages.values import names_from, require_whole_number
from differentia.vocabulary import Lexicon
from differentia_store.network import Conditional, Gaussian, Network, NoisyOr, Table
from differentia_store.network.graph import NetworkGraph

_NUMBERS_PER_COMPONENT = 3  # a weight, a mean and a deviation
_SPARE_DEPTH = 1000  # so that a generous depth is no error on a small network


def _resolved(network: Network | str | None) -> Network:
    if isinstance(network, Network):
        return network
    from differentia.app.catalog import catalog_for

    return catalog_for(network).get(network or "")


def _positions(network: Network, *groups: Iterable[str]) -> list[set[int]]:
    lexicon = Lexicon.of(network)
    return [set(map(lexicon.variable, names_from(group))) for group in groups]


def d_separated(
    network: Network | str | None, first: Iterable[str], second: Iterable[str], given: Iterable[str] = ()
) -> bool:
    """Does the graph alone make `first` independent of `second`, given `given`? Each is one name or several."""
    network = _resolved(network)
    sources, others, observed = _positions(network, first, second, given)
    overlap = (sources | others) & observed
    if overlap:
        raise InvalidArgumentError(f"{network.variables[min(overlap)].id!r} cannot be both asked about and given.")
    return not others & NetworkGraph(network).reach(sources, observed).unobserved


def markov_blanket(network: Network | str | None, variable: str) -> list[str]:
    """Return the variable's parents, its children and their other parents, which shield it from all the rest."""
    network = _resolved(network)
    graph = NetworkGraph(network)
    ((position,),) = _positions(network, variable)
    blanket = set(graph.parents(position))
    for child in graph.children(position):
        blanket.update((child, *graph.parents(child)))
    blanket.discard(position)
    return [network.variables[member].id for member in sorted(blanket)]


@dataclass(frozen=True, slots=True)
class ParameterCount:
    """Free parameters. A full joint's can have thousands of digits, so it is given as a logarithm too."""

    network: int
    full_joint: int
    log10_full_joint: float


def _free_parameters(conditional: Conditional) -> int:
    """Each row's chances, or its mixture's weights, sum to 1. So one of them is not free."""
    if isinstance(conditional, Table):
        row_count = conditional.probabilities[..., 0].size
        return conditional.probabilities.size - row_count
    if isinstance(conditional, Gaussian):
        row_count = conditional.weights[..., 0].size
        component_count = int((conditional.weights > 0).sum())
        return _NUMBERS_PER_COMPONENT * component_count - row_count
    if isinstance(conditional, NoisyOr):
        return len(conditional.causes) + 1  # with the leak
    assert_never(conditional)


def parameter_count(network: Network | str | None) -> ParameterCount:
    """Count the network's free parameters, and those of a full joint table of its discrete variables."""
    network = _resolved(network)
    of_network = sum(map(_free_parameters, network.conditionals))
    sizes = Counter(len(variable.states) for variable in network.variables if variable.states)
    of_joint = math.prod(size**count for size, count in sizes.items()) - 1
    return ParameterCount(of_network, of_joint, math.log10(max(of_joint, 1)))


def to_dot(network: Network | str | None, around: str | None = None, depth: int = 1) -> str:
    """Return Graphviz DOT for the whole graph, or for what lies within `depth` links of a variable or disease."""
    network = _resolved(network)
    require_whole_number(depth, "depth", 0, len(network.variables) + _SPARE_DEPTH)
    return dot_text(network, around, depth)
