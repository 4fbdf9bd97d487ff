"""From a network to nodes that another tool's format can hold, each with a note of what had to change."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from differentia_store import limits
from differentia_store.formats._nodes import expand
from differentia_store.formats._notes import IDENTIFIER, NodeNote, NotedNoisyOr, encode, flipped, flipped_state
from differentia_store.network import Conditional, Disease, Network, NoisyOr, Variable

_LONGEST_STEM = 200  # characters of a label that go into its legal form


@dataclass(frozen=True, slots=True)
class Written:
    """A node ready to be written. Its conditional refers to the other nodes by their place in the list."""

    id: str
    states: list[str]
    name: str
    conditional: Conditional
    faults: list[int]  # the states that are diseases
    hidden: bool
    note: str


def has_late_parents(network: Network) -> bool:
    """Does any variable come before one of its parents?"""
    return any(
        max(conditional.parents, default=-1) > position for position, conditional in enumerate(network.conditionals)
    )


def prepare(
    network: Network, states: re.Pattern[str] = IDENTIFIER, keeps_gate: Callable[[NoisyOr], bool] = lambda _: False
) -> list[Written]:
    """Make the names legal and expand the noisy-ORs. One that the format keeps gets its triggered state first."""
    legal_ids = _legal([variable.id for variable in network.variables], IDENTIFIER, prefix="v")
    conditionals = _with_gates_expanded(network, keeps_gate)
    is_flipped = [isinstance(gate, NoisyOr) and gate.triggered_state == 1 for gate in conditionals]
    ranked_diseases = _diseases_by_variable(network)
    # A format that puts parents first moves the variables, so each then needs a note of its place.
    may_move = has_late_parents(network)

    nodes = []
    for position, variable in enumerate(network.variables):
        legal_states = _legal(variable.states, states, prefix="s")
        if is_flipped[position]:
            legal_states.reverse()
        note = NodeNote(
            written=(legal_ids[position], legal_states),
            variable=variable,
            position=position,
            reversed=is_flipped[position],
            gate=_noted_gate(network.conditionals[position], conditionals[position], legal_ids),
            diseases=ranked_diseases[position],
        )
        node = Written(
            id=legal_ids[position],
            states=legal_states,
            name=variable.name,
            conditional=flipped(conditionals[position], position, is_flipped),
            faults=[flipped_state(disease.state, note.reversed) for _, disease in note.diseases],
            hidden=variable.hidden,
            note=encode(note) if may_move or _adds_anything(note) else "",
        )
        nodes.append(node)
    return nodes


def _legal(labels: Sequence[str], pattern: re.Pattern[str], prefix: str) -> list[str]:
    """Keep the labels that match the pattern, and put a new identifier in place of each other one."""
    taken = set(labels)
    legal = []
    for label in labels:
        if not pattern.fullmatch(label):
            label = _free_identifier(label, prefix, taken)
            taken.add(label)
        legal.append(label)
    return legal


def _free_identifier(label: str, prefix: str, taken: set[str]) -> str:
    identifier = re.sub("[^A-Za-z0-9]+", "_", label)[:_LONGEST_STEM]
    if not IDENTIFIER.fullmatch(identifier):
        identifier = prefix + identifier
    if identifier in taken:
        identifier = f"{identifier}_{len(taken)}"
    while identifier in taken:
        identifier += "_"
    return identifier


def _with_gates_expanded(network: Network, keeps_gate: Callable[[NoisyOr], bool]) -> list[Conditional]:
    conditionals = []
    cell_count = 0
    for position, conditional in enumerate(network.conditionals):
        if isinstance(conditional, NoisyOr) and not keeps_gate(conditional):
            conditional = expand(conditional, position, network.variables)
            cell_count += conditional.probabilities.size
            limits.require_at_most(cell_count, limits.TABLE_CELLS // 4, "table cells for this format's noisy-ORs")
        conditionals.append(conditional)
    return conditionals


def _diseases_by_variable(network: Network) -> list[list[tuple[int, Disease]]]:
    ranked: list[list[tuple[int, Disease]]] = [[] for _ in network.variables]
    for rank, disease in enumerate(network.diseases):
        ranked[disease.variable].append((rank, disease))
    return ranked


def _noted_gate(original: Conditional, written: Conditional, legal_ids: Sequence[str]) -> NotedNoisyOr | None:
    """Return the note for a noisy-OR that could not be read back from the file alone."""
    if not isinstance(original, NoisyOr):
        return None
    if isinstance(written, NoisyOr) and original.strengths.all():
        return None
    links = []
    for (parent, state), strength in zip(original.causes.tolist(), original.strengths.tolist(), strict=True):
        links.append((legal_ids[parent], state, strength))
    return NotedNoisyOr(links, original.leak, original.triggered_state)


def _adds_anything(note: NodeNote) -> bool:
    written_id, written_states = note.written
    is_plain = note.variable == Variable(written_id, tuple(written_states))
    return bool(note.gate or note.reversed or note.diseases or not is_plain)
