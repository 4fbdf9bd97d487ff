"""Hugin's NET language.

    node cough { states = ("no" "yes"); }
    potential ( cough | flu ) { data = ((0.9 0.1) (0.2 0.8)); }

The node's own state changes fastest.
"""

import re
from functools import partial
from itertools import pairwise

import numpy as np
from lark import Token, Tree

from differentia_store.errors import InvalidNetworkError
from differentia_store.formats import _notes, _preparing, _restoring
from differentia_store.formats._grammar import awaiting_table, branches, parse, tokens
from differentia_store.formats._nodes import Family, Node, format_numbers, parse_numbers, warn_about, warn_left_out
from differentia_store.network import ROUNDING_TOLERANCE, FloatArray, Network, Table

# Brackets only group a value's parts, so they are read flat, and no depth of them costs anything.
_GRAMMAR = r"""
start: net? (node | potential)*
net: "net" "{" attribute* "}"
node: NAME+ "{" attribute* "}"
potential: "potential" "(" children ("|" NAME*)? ")" "{" attribute* "}"
children: NAME+
attribute: NAME "=" (STRING | VALUE)* ";"
NAME: /\w[\w.\-]*/
STRING: /"(?:[^"\\]++|\\(?s:.))*+"/
VALUE: /[^\s";%{}=][^";%{}=]*+/
%ignore /\s+/
%ignore /%[^\n]*/
"""
_UNSUPPORTED = re.compile(r"^[ \t]*(?:(class|instance)\s+\w|(model_data)\s*=\s*\((?!\s*\)))", re.MULTILINE)
_QUOTED_OR_COMMENT = re.compile(r'"(?:[^"\\]++|\\.)*+"|%[^\n]*', re.DOTALL)
_DECLARATION = r"\bnode\s++[\w.\-]++\s*+\{"
_NOT_IN_LABEL = re.compile(r'[^ -~]|["\\{};%]')
_STATE = re.compile(r"[\w<>=+./-]+", re.ASCII)


def _attributes(block: Tree[Token], used: set[str], left_out: set[str]) -> dict[str, list[Token]]:
    """Return each attribute's values, and add the keys that are not `used` to `left_out`."""
    attributes: dict[str, list[Token]] = {}
    for key, *values in map(tokens, branches(block, "attribute")):
        if key in attributes and key in used:
            raise InvalidNetworkError(f"line {key.line}: {key} is given twice.")
        attributes[str(key)] = values
    left_out.update("HR_ settings" if key.startswith("HR_") else key for key in attributes.keys() - used)
    return attributes


def _strings(values: list[Token]) -> list[str]:
    """Return the quoted values, without their quotes and escapes."""
    return [re.sub(r'\\(["\\])', r"\1", value[1:-1]) for value in values if value.type == "STRING"]


def _words(values: list[Token]) -> str:
    """Return the values as one text, without brackets."""
    return " ".join(values).replace("(", " ").replace(")", " ")


def _node(block: Tree[Token], left_out: set[str]) -> Node:
    *kind, name = tokens(block)
    if kind not in (["node"], ["discrete", "node"]):
        raise InvalidNetworkError(
            f"line {name.line}: `{' '.join([*kind, name])[:80]}` is not supported; only discrete chance nodes are."
        )
    attributes = _attributes(block, {"states", "label", "state_values", "subtype", _notes.PROPERTY}, left_out)
    label = "".join(_strings(attributes.get("label", []))).replace("\\n", " ")
    note = "".join(_strings(attributes.get(_notes.PROPERTY, [])))
    return Node(str(name), _states(attributes), " ".join(label.split()), note=note, line=name.line)


def _states(attributes: dict[str, list[Token]]) -> list[str]:
    listed = attributes.get("states", [])
    states = _strings(listed) or _words(listed).split()  # aGrUM leaves them unquoted
    values = _words(attributes.get("state_values", [])).split()
    if any(states) or not values:
        return states
    # A numbered node has a value for each state, and an interval node has their bounds.
    if _words(attributes.get("subtype", [])).strip() == "interval":
        return [f"{low} - {high}" for low, high in pairwise(values)]
    return values


def _table(data: list[Token], rescaled: list[str], family: Family) -> Table:
    """Read a table as Hugin does, scaling each row to sum to 1. A node that needed that is added to `rescaled`."""
    table = family.table(parse_numbers(_words(data)))
    with np.errstate(all="ignore"):
        totals = table.probabilities.sum(axis=-1, keepdims=True)
    are_weights = (abs(totals - 1) > ROUNDING_TOLERANCE) & (totals > 0) & np.isfinite(totals)
    if are_weights.any():
        rescaled.append(family.variables[-1].id)
    return Table(table.parents, table.probabilities / np.where(are_weights, totals, 1))


def _refuse_unsupported(content: bytes) -> None:
    """Name a feature that is not read, which the parser would only call a syntax error."""
    # Strings and comments are blanked, but keep their line breaks.
    text = _QUOTED_OR_COMMENT.sub(lambda match: '"' + "\n" * match[0].count("\n"), content.decode("utf-8-sig"))
    if match := _UNSUPPORTED.search(text):
        line = text.count("\n", 0, match.start()) + 1
        raise InvalidNetworkError(f"line {line}: Hugin's `{match[1] or match[2]}` is not supported. Save plain tables.")


def read(content: bytes) -> Network:
    _refuse_unsupported(content)
    tree = parse(_GRAMMAR, content, _DECLARATION)
    left_out: set[str] = set()
    rescaled: list[str] = []
    nodes = [_node(block, left_out) for block in branches(tree, "node")]
    by_id = {node.id: node for node in nodes}
    for block in branches(tree, "potential"):
        child, *other_children = tokens(branches(block, "children")[0])
        if other_children:
            raise InvalidNetworkError(f"line {child.line}: A potential must be for one node. Is a `|` missing?")
        node = awaiting_table(by_id, str(child), child.line)
        node.parents = [str(parent) for parent in tokens(block)]
        attributes = _attributes(block, {"data"}, left_out)
        if "data" in attributes:
            node.read = partial(_table, attributes["data"], rescaled)
    network_note = ""
    for block in branches(tree, "net"):
        attributes = _attributes(block, {_notes.PROPERTY}, left_out)
        network_note += "".join(_strings(attributes.get(_notes.PROPERTY, [])))
    network = _restoring.restore(nodes, network_note)
    warn_left_out(left_out)
    warn_about("These nodes have rows that do not sum to 1, which are scaled to, as in Hugin", rescaled)
    return network


def _nested(cells: FloatArray) -> str:
    if cells.ndim == 1:
        return f"({format_numbers(cells)})"
    return "(" + "\n    ".join(map(_nested, cells)) + ")"


def _property(note: str) -> list[str]:
    return [f'  {_notes.PROPERTY} = "{note}";'] if note else []


def write(network: Network) -> bytes:
    nodes = _preparing.prepare(network, states=_STATE)
    lines = ["net", "{", *_property(_notes.network_note(network)), "}"]
    for node in nodes:
        states = " ".join(f'"{state}"' for state in node.states)
        label = [f'  label = "{_NOT_IN_LABEL.sub("_", node.name)}";'] if node.name != node.id else []
        lines += [f"node {node.id}", "{", f"  states = ({states});", *label, *_property(node.note), "}"]
    for node in nodes:
        assert isinstance(node.conditional, Table)
        parents = " ".join(nodes[parent].id for parent in node.conditional.parents)
        condition = f" | {parents}" if parents else ""
        data = f"  data = {_nested(node.conditional.probabilities)};"
        lines += [f"potential ( {node.id}{condition} )", "{", data, "}"]
    return "\n".join([*lines, ""]).encode()
