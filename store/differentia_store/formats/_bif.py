"""BIF, the Bayesian Interchange Format of JavaBayes, bnlearn and pgmpy.

    variable cough { type discrete [ 2 ] { no, yes }; }
    probability ( cough | flu ) { (no) 0.9, 0.1; (yes) 0.2, 0.8; }

Instead of labelled rows, a block may have one flat `table`. A `default` stands for the rows that are not listed.
"""

import re
from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np
from lark import Token, Tree

from differentia_store.errors import InvalidNetworkError
from differentia_store.formats import _notes, _preparing, _restoring
from differentia_store.formats._grammar import awaiting_table, branches, parse, tokens
from differentia_store.formats._nodes import Family, LineError, Node, format_numbers, parse_numbers, warn_left_out
from differentia_store.network import FloatArray, Network, Table, Variable

_GRAMMAR = r"""
start: network? (variable | probability)*
network: "network" _name* "{" property* "}"
variable: "variable" _name "{" (property | states)* "}"
states: "type" WORD "[" WORD "]" STATES ";"
probability: "probability" "(" _name+ ")" "{" (property | table | default | row)* "}"
table: "table" NUMBERS ";"
default: "default" NUMBERS ";"
row: LABELS NUMBERS ";"
property: "property" TEXT ";"
_name: WORD | STRING
WORD: /(?:(?!\/[\/*])[^\s,;|(){}\[\]"])+/
STATES: /\{(?:\/\/[^\n]*|\/\*(?s:.*?)\*\/|"[^"\n]*"|[^{}";])*+\}/
LABELS: /\((?>\/\/[^\n]*|\/\*(?s:.*?)\*\/|"[^"\n]*"|[^{}";])*\)/
STRING: /"[^"\n]*"/
NUMBERS: /[-+.0-9](?:[-+.,\w\s]++|\/\/[^\n]*|\/\*(?s:.*?)\*\/)*+/
TEXT: /[^;\s"](?:[^;"]++|"[^"]*")*+|(?:"[^"]*"[^;"]*+)++/
%ignore /[\s,|]+/
%ignore /\/\/[^\n]*/
%ignore /\/\*(?s:.*?)\*\//
"""
_COMMENT_OR_COMMA = re.compile(r"//[^\n]*|/\*.*?\*/|,", re.DOTALL)
_QUOTED_OR_COMMENT = re.compile(r'("[^"\n]*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
# A comma within an interval, as in (0,5], separates nothing.
_UP_TO_A_COMMA = re.compile(r'"[^"]*"|(?:[\[(\]][^\[\](),"]*,[^\[\](),"]*[\[\])]|[^,"])+')
_UP_TO_A_SPACE = re.compile(r'"[^"]*"|[^\s,|"]+')
_KEY_AND_VALUE = re.compile(r'^"?\s*([^\s="]*)(.*)', re.DOTALL)
_DECLARATION = r"\bvariable\s++[^\s{]++\s*+\{"
_STATE = re.compile(rf"{_notes.IDENTIFIER.pattern}|0|[1-9][0-9]{{0,8}}")


def _name(token: Token) -> str:
    return token.strip('"')


def _states(bracketed: Token, expected_count: str) -> list[str]:
    """Split a list of states by commas, or by spaces if that does not give as many as expected.

    bnlearn uses commas, and leaves spaces and intervals unquoted. JavaBayes uses spaces.
    """
    without_comments = _QUOTED_OR_COMMENT.sub(lambda match: match[1] or " ", bracketed[1:-1])
    states = [state.strip() for state in _UP_TO_A_COMMA.findall(without_comments) if state.strip()]
    if str(len(states)) != expected_count:
        states = _UP_TO_A_SPACE.findall(without_comments)
    return [state.strip('"') for state in states]


def _note(block: Tree[Token], left_out: set[str]) -> str:
    """Return the block's note, and add its other properties to `left_out`."""
    note = ""
    for (text,) in map(tokens, branches(block, "property")):
        key, value = _KEY_AND_VALUE.findall(text)[0]
        if key == _notes.PROPERTY:
            note = value
        else:
            left_out.add(f"property {key}")
    return note


def _node(block: Tree[Token], left_out: set[str]) -> Node:
    (name_token,) = tokens(block)
    name = _name(name_token)
    declarations = branches(block, "states")
    if len(declarations) != 1:
        raise InvalidNetworkError(f"line {name_token.line}: {name!r} needs one `type discrete` line.")
    kind, count, listed = tokens(declarations[0])
    if kind != "discrete":
        raise InvalidNetworkError(f"line {kind.line}: {name!r} is {kind}; only discrete variables are supported.")
    states = _states(listed, count)
    if count != str(len(states)):
        raise InvalidNetworkError(f"line {kind.line}: {name!r} declares {count} states and lists {len(states)}.")
    return Node(name, states, note=_note(block, left_out), line=name_token.line)


def _numbers(token: Token, count: int) -> FloatArray:
    try:
        numbers = parse_numbers(_COMMENT_OR_COMMA.sub(" ", token))
    except InvalidNetworkError as error:
        raise LineError(token.line, str(error)) from None
    if len(numbers) != count:
        raise LineError(token.line, f"There are {len(numbers)} numbers, where {count} are needed.")
    return numbers


def _table(block: Tree[Token], family: Family) -> Table:
    """Place rows by their labels. A flat table has the variable's own state changing slowest."""
    parents = family.variables[:-1]
    *parent_sizes, state_count = family.shape
    state_positions = [{state: position for position, state in enumerate(parent.states)} for parent in parents]
    defaults = [_numbers(tokens(entry)[0], state_count) for entry in branches(block, "default")]
    cells = np.zeros(family.shape)
    is_filled = np.zeros(parent_sizes, bool)
    for entry in branches(block, "table", "row"):
        *labels, numbers = tokens(entry)
        # The empty index of a flat table stands for every row.
        row = _row_index(labels[0], parents, state_positions, numbers.line) if labels else ()
        if is_filled[row].any() or len(defaults) > 1:
            raise LineError(numbers.line, "This row is given twice.")
        is_filled[row] = True
        if labels:
            cells[row] = _numbers(numbers, state_count)
        else:
            own_state_first = _numbers(numbers, cells.size).reshape(state_count, *parent_sizes)
            cells[...] = np.moveaxis(own_state_first, 0, -1)
    if not is_filled.all():
        if len(defaults) != 1:
            raise _missing_row(parents, is_filled)
        cells[~is_filled] = defaults[0]
    return family.table(cells)


def _row_index(
    labels: Token, parents: Sequence[Variable], state_positions: Sequence[dict[str, int]], line: int | None
) -> tuple[int, ...]:
    states = _states(labels, str(len(parents)))
    try:
        return tuple([positions[state] for positions, state in zip(state_positions, states, strict=True)])
    except (KeyError, ValueError):  # a state is unknown, or there are too few or too many
        names = ", ".join(parent.id for parent in parents) or "no parents"
        raise LineError(line, f"({', '.join(states)}) are not states of {names}.") from None


def _missing_row(parents: Sequence[Variable], is_filled: np.ndarray) -> InvalidNetworkError:
    if not parents:
        return InvalidNetworkError("The table is missing.")
    first_missing = np.unravel_index(np.argmin(is_filled), is_filled.shape)
    labels = ", ".join(parent.states[state] for parent, state in zip(parents, first_missing, strict=True))
    return InvalidNetworkError(f"The row ({labels}) is missing.")


def read(content: bytes) -> Network:
    tree = parse(_GRAMMAR, content, _DECLARATION)
    left_out: set[str] = set()
    nodes = [_node(block, left_out) for block in branches(tree, "variable")]
    by_id = {node.id: node for node in nodes}
    for block in branches(tree, "probability"):
        child, *parents = tokens(block)
        node = awaiting_table(by_id, _name(child), child.line)
        node.parents = [_name(parent) for parent in parents]
        node.read = partial(_table, block)
        _note(block, left_out)  # only for what it leaves out
    network_note = "".join(_note(block, left_out) for block in branches(tree, "network"))
    network = _restoring.restore(nodes, network_note)
    warn_left_out(left_out)
    return network


def _property(note: str) -> list[str]:
    return [f'  property {_notes.PROPERTY} = "{note}";'] if note else []


def write(network: Network) -> bytes:
    nodes = _preparing.prepare(network, states=_STATE)
    lines = ["network exported {", *_property(_notes.network_note(network)), "}"]
    for node in nodes:
        states = f"  type discrete [ {len(node.states)} ] {{ {', '.join(node.states)} }};"
        lines += [f"variable {node.id} {{", states, *_property(node.note), "}"]
    for node in nodes:
        assert isinstance(node.conditional, Table)
        parents = [nodes[parent] for parent in node.conditional.parents]
        condition = f" | {', '.join(parent.id for parent in parents)}" if parents else ""
        lines.append(f"probability ( {node.id}{condition} ) {{")
        rows = node.conditional.probabilities.reshape(-1, len(node.states))
        for labels, row in zip(product(*(parent.states for parent in parents)), rows, strict=True):
            label = f"({', '.join(labels)})" if parents else "table"
            lines.append(f"  {label} {format_numbers(row, ', ')};")
        lines.append("}")
    return "\n".join([*lines, ""]).encode()
