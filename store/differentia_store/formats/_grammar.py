"""Parsing a text format with Lark."""

import re
from functools import cache
from itertools import islice

import lark

from differentia_store import limits
from differentia_store.errors import InvalidNetworkError, LimitExceededError
from differentia_store.formats._nodes import Node, at_line

_SHOWN = {"NUMBERS": "numbers", "WORD": "a name", "NAME": "a name", "STRING": "quoted text", "$END": "the end"}


@cache
def _parser(grammar: str) -> lark.Lark:
    return lark.Lark(grammar, parser="lalr", maybe_placeholders=False)


def parse(grammar: str, content: bytes, declaration: str) -> lark.Tree[lark.Token]:
    """`declaration` matches each variable, so that a file with too many is refused before it is parsed."""
    text = content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    if next(islice(re.finditer(declaration, text), limits.VARIABLES, None), None):
        raise LimitExceededError(f"Too many variables: the limit is {limits.VARIABLES:,}.")
    parser = _parser(grammar)
    try:
        return parser.parse(text)
    except lark.UnexpectedToken as error:
        found, line, expected = error.token.strip(), error.line, error.expected
    except lark.UnexpectedCharacters as error:
        found, line, expected = error.char, error.line, error.allowed
    names = sorted({_SHOWN.get(name) or _spelling(parser, name) for name in expected} - {""})
    shown = repr(found[:30]) if found else "the end of the file"
    raise InvalidNetworkError(f"line {max(line, 1)}: Expected {' or '.join(names)}, and found {shown}.")


def _spelling(parser: lark.Lark, terminal: str) -> str:
    pattern = next((each.pattern for each in parser.terminals if each.name == terminal), None)
    return repr(pattern.value) if pattern and pattern.type == "str" else ""


def tokens(tree: lark.Tree[lark.Token]) -> list[lark.Token]:
    return [child for child in tree.children if isinstance(child, lark.Token)]


def branches(tree: lark.Tree[lark.Token], *rules: str) -> list[lark.Tree[lark.Token]]:
    return [child for child in tree.children if isinstance(child, lark.Tree) and child.data in rules]


def awaiting_table(nodes: dict[str, Node], name: str, line: int | None) -> Node:
    """Return the node that a block of probabilities is for."""
    if name not in nodes or nodes[name].read:
        problem = "has probabilities twice" if name in nodes else "has probabilities, but is not declared"
        raise InvalidNetworkError(f"{at_line(line)}{name[:80]!r} {problem}.")
    nodes[name].line = line
    return nodes[name]
