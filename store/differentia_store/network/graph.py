"""A network's graph, without its numbers."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from differentia_store.network._network import Network


class Reach(NamedTuple):
    unobserved: set[int]  # d-connected to a source
    observed: set[int]  # whose values can matter to the sources


class NetworkGraph:
    """Parents, children and d-separation, with variables given by their positions."""

    def __init__(self, network: Network) -> None:
        self._conditionals = network.conditionals
        self._parents: list[tuple[int, ...]] = []
        self._children: list[list[int]] = []

    def _build_lists(self) -> None:
        """List everyone's parents and children. That waits for the first use, since most requests never need them."""
        if self._children:
            return
        parents_of = [conditional.parents for conditional in self._conditionals]
        children_of: list[list[int]] = [[] for _ in parents_of]
        for child, parents in enumerate(parents_of):
            for parent in parents:
                children_of[parent].append(child)
        self._parents = parents_of
        self._children = children_of  # last, since another thread takes it to mean that both are there

    def parents(self, variable: int) -> tuple[int, ...]:
        self._build_lists()
        return self._parents[variable]

    def children(self, variable: int) -> list[int]:
        self._build_lists()
        return self._children[variable]

    def reach(self, sources: Iterable[int], observed: Container[int]) -> Reach:
        """Find the variables that can matter to the sources, by Shachter's Bayes ball.

        A ball starts at each source, as if it came from a child. An unobserved variable passes any ball down to its
        children, and one from a child also up to its parents. An observed variable stops a ball from a child, and
        bounces one from a parent back up to all its parents.
        """
        self._build_lists()
        reach = Reach(unobserved=set(), observed=set())
        passed_up: set[int] = set()
        passed_down: set[int] = set()
        from_child = set(sources)
        from_parent: set[int] = set()
        while from_child or from_parent:
            visited = from_child | from_parent
            visited_observed = {variable for variable in visited if variable in observed}
            visited_unobserved = visited - visited_observed
            reach.observed.update(visited_observed)
            reach.unobserved.update(visited_unobserved)

            passing = from_child - visited_observed
            bouncing = from_parent & visited_observed
            going_up = (passing | bouncing) - passed_up
            going_down = visited_unobserved - passed_down
            passed_up.update(going_up)
            passed_down.update(going_down)
            from_child = {parent for variable in going_up for parent in self._parents[variable]}
            from_parent = {child for variable in going_down for child in self._children[variable]}
        return reach
