"""A network's graph as Graphviz DOT."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from differentia.vocabulary import Lexicon
from differentia_store.network import Conditional, Network, NoisyOr


class _DotNode(NamedTuple):
    variable: int
    state: int = -1  # unless the variable is drawn as a node for each of its states


def dot_text(network: Network, around: str | None, depth: int) -> str:
    lexicon = Lexicon.of(network)
    if around is None:
        centre = None
        links = list(_links(network, split=None))
        shown = {_DotNode(variable) for variable in range(len(network.variables))}
    else:
        centre = _node_named(network, lexicon, around)
        links = list(_links(network, split=centre.variable if centre.state >= 0 else None))
        shown = _within(depth, centre, links)

    disease_variables = {disease.variable for disease in network.diseases}
    ids = {}
    lines = ["digraph {"]
    for node in sorted(shown):
        variable = network.variables[node.variable]
        node_id, name = lexicon.name_of(*node) if node.state >= 0 else (variable.id, variable.name)
        ids[node] = _quoted(node_id)
        attributes = [f"label={_quoted(name)}"]
        if node.variable in disease_variables:
            attributes.append("shape=box")
        if node == centre:
            attributes.append("style=bold")
        lines.append(f"  {ids[node]} [{', '.join(attributes)}];")
    for start, end in links:
        if start in shown and end in shown:
            lines.append(f"  {ids[start]} -> {ids[end]};")
    return "\n".join([*lines, "}", ""])


def _node_named(network: Network, lexicon: Lexicon, name: str) -> _DotNode:
    """Diseases that are states of one variable each have findings of their own, and so a node of their own."""
    variable = lexicon.variable(name)
    disease = lexicon.diseases.get(name)
    its_diseases = [other for other in network.diseases if other.variable == variable]
    if disease is not None and len(its_diseases) > 1 and lexicon.variables.get(name) is None:
        return _DotNode(variable, network.diseases[disease].state)
    return _DotNode(variable)


def _links(network: Network, split: int | None) -> Iterator[tuple[_DotNode, _DotNode]]:
    """Yield each parent with its child. The variable `split` has a node for each of its states."""
    for child, conditional in enumerate(network.conditionals):
        ends = _state_nodes(network, child) if child == split else [_DotNode(child)]
        for parent in conditional.parents:
            starts = _linked_states(network, parent, conditional) if parent == split else [_DotNode(parent)]
            yield from product(starts, ends)


def _state_nodes(network: Network, variable: int) -> list[_DotNode]:
    return [_DotNode(variable, state) for state in range(len(network.variables[variable].states))]


def _linked_states(network: Network, parent: int, conditional: Conditional) -> list[_DotNode]:
    if not isinstance(conditional, NoisyOr):
        return _state_nodes(network, parent)
    parents, states = conditional.causes.T
    return [_DotNode(parent, state) for state in states[(parents == parent) & (conditional.strengths > 0)].tolist()]


def _within(depth: int, centre: _DotNode, links: list[tuple[_DotNode, _DotNode]]) -> set[_DotNode]:
    """Return the nodes that are at most `depth` links away, in either direction."""
    reached = {centre}
    for _ in range(depth):
        neighbours = {node for link in links if not reached.isdisjoint(link) for node in link}
        if neighbours <= reached:
            break
        reached |= neighbours
    return reached


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return f'"{escaped}"'
