"""XDSL, the format of GeNIe and SMILE.

A noisy-MAX lists each parent's states in the order of <strengths>, with a distribution for each and then one for
the leak. The node's own states go from strongest to weakest.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from xml.etree.ElementTree import Element

import numpy as np

from differentia_store import limits
from differentia_store.errors import InvalidNetworkError
from differentia_store.formats import _notes, _preparing, _restoring, _xml
from differentia_store.formats._nodes import Family, Node, format_numbers, parse_numbers, warn_about, warn_left_out
from differentia_store.network import (
    FLOAT_TOLERANCE,
    ROUNDING_TOLERANCE,
    Conditional,
    FloatArray,
    Network,
    NoisyOr,
    Table,
    without_negative_rounding,
)
from differentia_store.network.bands import between
from differentia_store.network.expansion import strengths_by_state

_READ_TAGS = {"state", "parents", "probabilities", "resultingstates", "strengths", "parameters", "intervals"}
_READ_ATTRIBUTES = {"id", "diagtype", "fault", "default"}
_TRUE = ("true", "1")
# The drawing, in pixels.
_MARGIN = 20
_NODE_WIDTH, _NODE_HEIGHT = 110, 50
_COLUMN_WIDTH, _ROW_HEIGHT = 130, 120


def _cpt(element: Element, family: Family) -> Conditional:
    return family.table(parse_numbers(_xml.one_text(element, "probabilities", "It")))


def _deterministic(element: Element, family: Family) -> Conditional:
    results = _xml.one_text(element, "resultingstates", "It").split()
    states = family.variables[-1].states
    if not set(results) <= set(states) or len(results) != math.prod(family.shape[:-1]):
        raise InvalidNetworkError("<resultingstates> needs one of its states for each combination of its parents'.")
    is_result = np.array(results)[:, None] == np.array(states)
    return family.table(is_result.astype(np.float64))


def _noisy_max(element: Element, family: Family) -> Conditional:
    """Read a noisy-MAX: as a noisy-OR if it has two states, and otherwise as a table."""
    *parent_sizes, state_count = family.shape
    orders = parse_numbers(" ".join(_xml.texts(element, "strengths")))
    parameters = parse_numbers(_xml.one_text(element, "parameters", "It"))
    cause_count = sum(parent_sizes)
    parameter_count = (cause_count + 1) * state_count
    if len(orders) != cause_count or len(parameters) != parameter_count:
        raise InvalidNetworkError(f"It needs {cause_count} <strengths> and {parameter_count} <parameters>.")
    rows = _distributions(parameters.reshape(-1, state_count))
    rows_by_parent = _in_order_of_states(rows, orders, parent_sizes)
    leak_row = rows[-1]
    if state_count == 2:
        return _as_noisy_or(family.positions[:-1], rows_by_parent, leak_row)
    # The worst of several causes is "this state or a weaker one" if each of them is, so those chances multiply.
    at_most = np.cumsum(leak_row[::-1])
    for parent_rows in rows_by_parent:
        at_most = at_most[..., None, :] * np.cumsum(parent_rows[:, ::-1], axis=1)
    weakest_first = np.diff(at_most, prepend=0)
    return family.table(weakest_first[..., ::-1])


def _distributions(rows: FloatArray) -> FloatArray:
    """Check that each row is a distribution, and take out the file's rounding."""
    rows = without_negative_rounding(rows)
    are_probabilities = np.all((rows >= 0) & (rows <= 1 + ROUNDING_TOLERANCE))
    if not (are_probabilities and np.all(abs(rows.sum(axis=1) - 1) <= ROUNDING_TOLERANCE)):
        raise InvalidNetworkError("Each distribution in <parameters> must be probabilities that sum to 1.")
    totals = rows.sum(axis=1, keepdims=True)
    rescaled = np.where(abs(totals - 1) > FLOAT_TOLERANCE, rows / totals, rows)
    return np.minimum(rescaled, 1)


def _in_order_of_states(rows: FloatArray, orders: FloatArray, parent_sizes: Sequence[int]) -> list[FloatArray]:
    """Return each parent's rows, in the order of its own states instead of that of <strengths>."""
    rows_by_parent = []
    first = 0
    for size in parent_sizes:
        order = orders[first : first + size]
        if sorted(order.tolist()) != list(range(size)):
            raise InvalidNetworkError("<strengths> must list each state of each parent once.")
        rows_by_parent.append(rows[first + np.argsort(order)])
        first += size
    return rows_by_parent


def _as_noisy_or(parents: Sequence[int], rows_by_parent: Sequence[FloatArray], leak_row: FloatArray) -> NoisyOr:
    causes = []
    strengths = []
    for parent, rows in zip(parents, rows_by_parent, strict=True):
        for state, strength in enumerate(rows[:, 0].tolist()):
            if strength:
                causes.append((parent, state))
                strengths.append(strength)
    return NoisyOr(causes, strengths, leak_row[0], triggered_state=0)


_READERS = {"cpt": _cpt, "deterministic": _deterministic, "noisymax": _noisy_max}


def _is_note(element: Element) -> bool:
    return element.get("id") == _notes.PROPERTY


def _note(element: Element) -> str:
    return "".join(_xml.text_of(child) for child in element.iterfind("property") if _is_note(child))


def _node(element: Element, names: dict[str, str], has_roles: bool) -> Node:
    node_id = element.get("id", "")
    if element.tag not in _READERS or "dynamic" in element.attrib:
        kind = "dynamic" if element.tag in _READERS else f"<{element.tag[:40]}>"
        raise InvalidNetworkError(f"{node_id!r} is a {kind} node; only {', '.join(_READERS)} nodes are supported.")
    state_elements = element.findall("state")
    states = [state.get("id", "") for state in state_elements]
    edges = parse_numbers(" ".join(_xml.texts(element, "intervals")))
    bands = between(edges.tolist())
    if bands and not any(states):  # a state with an interval needs no id
        states = list(bands)
    return Node(
        node_id,
        states,
        name=names.get(node_id, ""),
        parents=" ".join(_xml.texts(element, "parents")).split(),
        read=partial(_READERS[element.tag], element),
        is_table=element.tag != "noisymax" or len(state_elements) != 2,
        faults=[position for position, state in enumerate(state_elements) if state.get("fault") in _TRUE],
        hidden=has_roles and element.get("diagtype") not in ("observation", "target"),
        bands=bands,
        note=_note(element),
    )


def read(content: bytes) -> Network:
    root = _xml.parse(content, "smile")
    if root.find("dynamic") is not None:
        raise InvalidNetworkError("<dynamic> networks are not supported.")
    elements = root.findall("nodes/*")
    limits.require_at_most(len(elements), limits.VARIABLES, "variables")
    drawings = root.findall("extensions//node")
    names = {drawing.get("id", ""): " ".join(drawing.findtext("name", "").split()) for drawing in drawings}
    has_roles = any("diagtype" in element.attrib for element in elements)
    nodes = [_node(element, names, has_roles) for element in elements]
    _refuse_agrum_tables(root, nodes)
    network = _restoring.restore(nodes, "".join(map(_note, root.findall("properties"))), has_roles)

    left_out = _unread_parts(root, elements)
    if not any(node.note for node in nodes):  # or else the drawing is the one that `write` made up
        for drawing in drawings:
            left_out.update(f"<{child.tag}>" for child in drawing if child.tag != "name")
    warn_left_out(left_out)
    _warn_of_default_outcomes(elements)
    return network


def _refuse_agrum_tables(root: Element, nodes: Sequence[Node]) -> None:
    is_by_agrum = any(genie.get("app", "").startswith("aGrUM") for genie in root.iterfind("extensions/genie"))
    if is_by_agrum and any(len(node.parents) > 1 for node in nodes):
        raise InvalidNetworkError(
            "aGrUM wrote this file, and it can order a table's parents differently from GeNIe. Save it as BIF instead."
        )


def _unread_parts(root: Element, elements: Sequence[Element]) -> set[str]:
    unread = {f"<{child.tag}>" for child in root if child.tag not in ("nodes", "extensions", "properties")}
    unread.update(f"property {child.get('id')}" for child in root.iterfind("properties/*") if not _is_note(child))
    for element in elements:
        unread.update(f"<{child.tag}>" for child in element if child.tag not in _READ_TAGS and not _is_note(child))
        for part in (element, *element.iterfind("state")):
            unread.update(part.attrib.keys() - _READ_ATTRIBUTES)
    return unread


def _warn_of_default_outcomes(elements: Sequence[Element]) -> None:
    defaults = []
    for element in elements:
        for state in element.iterfind("state"):
            if state.get("default") in _TRUE:
                defaults.append(f"{element.get('id')}={state.get('id')}")
    warn_about("GeNIe observes a default outcome unless told otherwise. Here these are unknown unless given", defaults)


def write(network: Network) -> bytes:
    nodes = _preparing.prepare(network, keeps_gate=partial(_can_be_noisy_max, network))
    has_roles = any(node.faults or node.hidden for node in nodes)
    root = Element("smile", version="1.0", id="exported")
    if note := _notes.network_note(network):
        _xml.add(_xml.add(root, "properties"), "property", note, id=_notes.PROPERTY)
    body = _xml.add(root, "nodes")
    drawings = _xml.add(_xml.add(root, "extensions"), "genie", version="1.0", app="Differentia", name="exported")

    parents_first = network.topological_order if _preparing.has_late_parents(network) else range(len(nodes))
    rows = [0] * len(nodes)  # of the drawing, where a node is below all its parents
    filled_columns = Counter[int]()
    for position in parents_first:
        node = nodes[position]
        _add_node(body, node, nodes, has_roles)
        row = max((rows[parent] + 1 for parent in node.conditional.parents), default=0)
        _draw(drawings, node, filled_columns[row], row)
        rows[position] = row
        filled_columns[row] += 1
    return _xml.serialise(root)


def _can_be_noisy_max(network: Network, gate: NoisyOr) -> bool:
    """Does each parent have a state that triggers nothing, as SMILE needs?"""
    parents, linked_state_counts = np.unique(gate.causes[gate.strengths > 0, 0], return_counts=True)
    state_counts = [len(network.variables[parent].states) for parent in parents.tolist()]
    return bool(len(gate.causes) and np.all(linked_state_counts < state_counts))


def _role(node: _preparing.Written) -> str:
    if node.faults:
        return "target"
    return "auxiliary" if node.hidden else "observation"


def _add_node(body: Element, node: _preparing.Written, nodes: Sequence[_preparing.Written], has_roles: bool) -> None:
    conditional = node.conditional
    element = _xml.add(body, "cpt" if isinstance(conditional, Table) else "noisymax", id=node.id)
    if has_roles:
        element.set("diagtype", _role(node))
    for position, state in enumerate(node.states):
        state_element = _xml.add(element, "state", id=state)
        if position in node.faults:
            state_element.set("fault", "true")
    if conditional.parents:
        _xml.add(element, "parents", " ".join(nodes[parent].id for parent in conditional.parents))
    if isinstance(conditional, Table):
        _xml.add(element, "probabilities", format_numbers(conditional.probabilities))
    else:
        assert isinstance(conditional, NoisyOr)
        _add_noisy_max(element, conditional, nodes)
    if node.note:
        _xml.add(element, "property", node.note, id=_notes.PROPERTY)


def _add_noisy_max(element: Element, gate: NoisyOr, nodes: Sequence[_preparing.Written]) -> None:
    orders = []
    chances = []
    for parent in gate.parents:
        strengths = strengths_by_state(gate, parent, len(nodes[parent].states))
        strongest_first = np.argsort(-strengths, kind="stable")
        orders += strongest_first.tolist()
        chances += strengths[strongest_first].tolist()
    triggered = np.array([*chances, gate.leak])
    _xml.add(element, "strengths", " ".join(map(str, orders)))
    _xml.add(element, "parameters", format_numbers(np.column_stack([triggered, 1 - triggered])))


def _draw(drawings: Element, node: _preparing.Written, column: int, row: int) -> None:
    """Give the node a place and a look, which GeNIe needs."""
    left = _MARGIN + _COLUMN_WIDTH * column
    top = _MARGIN + _ROW_HEIGHT * row
    element = _xml.add(drawings, "node", id=node.id)
    _xml.add(element, "name", node.name)
    _xml.add(element, "interior", color="e5f6f7")
    _xml.add(element, "outline", color="000080")
    _xml.add(element, "font", color="000000", name="Arial", size="8")
    _xml.add(element, "position", f"{left} {top} {left + _NODE_WIDTH} {top + _NODE_HEIGHT}")
