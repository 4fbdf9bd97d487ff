"""XMLBIF, as JavaBayes, Weka, aGrUM and pgmpy write it."""

import re
from functools import partial
from xml.etree.ElementTree import Element

from differentia_store.errors import InvalidNetworkError
from differentia_store.formats import _notes, _preparing, _restoring, _xml
from differentia_store.formats._grammar import awaiting_table
from differentia_store.formats._nodes import Family, Node, format_numbers, parse_numbers, warn_left_out
from differentia_store.network import Network, Table

_STATE = re.compile(r"[\w=+./-]+", re.ASCII)


def _note(element: Element, known_tags: tuple[str, ...], left_out: set[str]) -> str:
    """Return the element's note, and add its other properties to `left_out`. Refuse a child that is not known."""
    for child in element:
        if child.tag not in (*known_tags, "property"):
            raise InvalidNetworkError(f"<{child.tag[:40]}> inside <{element.tag}> is not supported.")
    properties = {}
    for text in _xml.texts(element, "property"):
        key, _, value = text.partition("=")
        properties[key] = value
    left_out.update(f"property {key.strip()}" for key in properties if key.strip() != _notes.PROPERTY)
    return "".join(value for key, value in properties.items() if key.strip() == _notes.PROPERTY)


def _node(element: Element, left_out: set[str]) -> Node:
    name = _xml.one_text(element, "name", "A <VARIABLE>")
    for kind in (element.get("type", "nature"), *_xml.texts(element, "type")):
        if kind.lower() not in ("nature", "chance", "discrete"):
            raise InvalidNetworkError(f"{name!r} is a {kind[:40]} variable; only discrete chance ones are supported.")
    note = _note(element, ("name", "outcome", "value", "type"), left_out)
    return Node(name, _xml.texts(element, "outcome", "value"), note=note)


def _table(text: str, family: Family) -> Table:
    return family.table(parse_numbers(text))


def read(content: bytes) -> Network:
    bodies = _xml.parse(content, "bif").findall("network")
    if len(bodies) != 1:
        raise InvalidNetworkError(f"The file has {len(bodies)} <NETWORK> elements, and needs one.")
    (body,) = bodies
    left_out: set[str] = set()
    nodes = [_node(element, left_out) for element in body.iterfind("variable")]
    by_id = {node.id: node for node in nodes}
    for element in body.iterfind("definition"):
        node = awaiting_table(by_id, _xml.one_text(element, "for", "A <DEFINITION>"), None)
        node.parents = _xml.texts(element, "given")
        node.read = partial(_table, _xml.one_text(element, "table", f"The definition of {node.id!r}"))
        _note(element, ("for", "given", "table"), left_out)  # only for what it refuses or leaves out
    network = _restoring.restore(nodes, _note(body, ("name", "variable", "definition"), left_out))
    warn_left_out(left_out)
    return network


def _add_note(element: Element, note: str) -> None:
    if note:
        _xml.add(element, "PROPERTY", f"{_notes.PROPERTY} = {note}")


def write(network: Network) -> bytes:
    nodes = _preparing.prepare(network, states=_STATE)
    root = Element("BIF", VERSION="0.3")
    body = _xml.add(root, "NETWORK")
    _xml.add(body, "NAME", "exported")
    _add_note(body, _notes.network_note(network))
    for node in nodes:
        element = _xml.add(body, "VARIABLE", TYPE="nature")
        _xml.add(element, "NAME", node.id)
        for state in node.states:
            _xml.add(element, "OUTCOME", state)
        _add_note(element, node.note)
    for node in nodes:
        assert isinstance(node.conditional, Table)
        element = _xml.add(body, "DEFINITION")
        _xml.add(element, "FOR", node.id)
        for parent in node.conditional.parents:
            _xml.add(element, "GIVEN", nodes[parent].id)
        _xml.add(element, "TABLE", format_numbers(node.conditional.probabilities))
    return _xml.serialise(root)
