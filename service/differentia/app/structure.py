"""Questions about a network's graph. Variables are given by id, name or synonym, and returned by id."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import assert_never

from differentia.errors import InvalidArgumentError
from differentia.messages.requests import names_from, require_whole_number
from differentia.vocabulary import Lexicon
from differentia_store.network import Conditional, Gaussian, Network, NoisyOr, Table
from differentia_store.network.graph import NetworkGraph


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
    if overlap := (sources | others) & observed:
        raise InvalidArgumentError(f"{network.variables[min(overlap)].id!r} cannot be both asked about and given.")
    return not others & NetworkGraph(network).reach(sources, observed).unobserved


def markov_blanket(network: Network | str | None, variable: str) -> list[str]:
    """Return the variable's parents, its children and their other parents, which shield it from all the rest."""
    network = _resolved(network)
    graph, ((position,),) = NetworkGraph(network), _positions(network, variable)
    families = (member for child in (position, *graph.children(position)) for member in (child, *graph.parents(child)))
    return [network.variables[member].id for member in sorted(set(families) - {position})]


@dataclass(frozen=True, slots=True)
class ParameterCount:
    """Free parameters. A full joint's can have thousands of digits, so it is given as a logarithm too."""

    network: int
    full_joint: int
    log10_full_joint: float


def _free_parameters(conditional: Conditional) -> int:
    if isinstance(conditional, Table):
        return conditional.probabilities.size - conditional.probabilities[..., 0].size
    if isinstance(conditional, Gaussian):
        return 3 * int((conditional.weights > 0).sum()) - conditional.weights[..., 0].size
    if isinstance(conditional, NoisyOr):
        return len(conditional.causes) + 1
    assert_never(conditional)


def parameter_count(network: Network | str | None) -> ParameterCount:
    """The full joint is that of the discrete variables."""
    network = _resolved(network)
    own = sum(map(_free_parameters, network.conditionals))
    sizes = Counter(len(each.states) for each in network.variables if each.states)
    full = math.prod(size**count for size, count in sizes.items()) - 1
    return ParameterCount(own, full, math.log10(max(full, 1)))


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


Node = tuple[int, int]  # a variable, and one of its states or else -1


def _links(network: Network, split: int | None) -> Iterator[tuple[Node, Node]]:
    """The variable `split` has a node for each of its states."""

    def nodes(variable: int, states: Iterable[int] | None = None) -> list[Node]:
        every = range(len(network.variables[variable].states))
        return (
            [(variable, state) for state in (every if states is None else states)]
            if variable == split
            else [(variable, -1)]
        )

    for child, conditional in enumerate(network.conditionals):
        for parent in conditional.parents:
            states = None
            if parent == split and isinstance(conditional, NoisyOr):
                states = conditional.causes[
                    (conditional.causes[:, 0] == parent) & (conditional.strengths > 0), 1
                ].tolist()
            yield from product(nodes(parent, states), nodes(child))


def to_dot(network: Network | str | None, around: str | None = None, depth: int = 1) -> str:
    """Return Graphviz DOT for the whole graph, or for what lies within `depth` links of a variable or disease."""
    network = _resolved(network)
    require_whole_number(depth, "depth", 0, len(network.variables) + 1000)
    lexicon, centre, split = Lexicon.of(network), set[Node](), None
    if around is not None:
        variable, at = lexicon.variable(around), lexicon.diseases.get(around)
        # Diseases that are states of one variable each have findings of their own.
        is_one_of_several = sum(each.variable == variable for each in network.diseases) > 1
        if at is not None and is_one_of_several and lexicon.variables.get(around) is None:
            split = variable
        centre = {(variable, -1 if split is None or at is None else network.diseases[at].state)}
    links, shown = list(_links(network, split)), centre or {(at, -1) for at in range(len(network.variables))}
    for _ in range(depth if centre else 0):
        reached = shown | {node for link in links if not shown.isdisjoint(link) for node in link}
        if reached == shown:
            break
        shown = reached
    names = {
        (at, state): lexicon.name_of(at, state)
        if at == split
        else (network.variables[at].id, network.variables[at].name)
        for at, state in sorted(shown)
    }
    diseases, lines = {disease.variable for disease in network.diseases}, ["digraph {"]
    for node, (id_, name) in names.items():
        look = ", shape=box" * (node[0] in diseases) + ", style=bold" * (node in centre)
        lines.append(f"  {_quoted(id_)} [label={_quoted(name)}{look}];")
    lines += [
        f"  {_quoted(names[start][0])} -> {_quoted(names[end][0])};" for start, end in links if {start, end} <= shown
    ]
    return "\n".join([*lines, "}", ""])
