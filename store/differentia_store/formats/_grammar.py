"""Parsing a text format with Lark."""

import re
from collections.abc import Iterable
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
    """Return the file's tree. `declaration` matches each variable, so that too many are refused before parsing."""
    text = content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    declarations_past_limit = islice(re.finditer(declaration, text), limits.VARIABLES, None)
    if any(declarations_past_limit):
        raise LimitExceededError(f"Too many variables: the limit is {limits.VARIABLES:,}.")
    parser = _parser(grammar)
    try:
        return parser.parse(text)
    except lark.UnexpectedToken as error:
        raise _syntax_error(parser, error.line, error.expected, found=error.token.strip()) from None
    except lark.UnexpectedCharacters as error:
        raise _syntax_error(parser, error.line, error.allowed, found=error.char) from None


def _syntax_error(parser: lark.Lark, line: int, expected: Iterable[str], found: str) -> InvalidNetworkError:
    descriptions = sorted({_describe(parser, terminal) for terminal in expected} - {""})
    shown = repr(found[:30]) if found else "the end of the file"
    return InvalidNetworkError(f"line {max(line, 1)}: Expected {' or '.join(descriptions)}, and found {shown}.")


def _describe(parser: lark.Lark, terminal_name: str) -> str:
    """Return words for one of the grammar's terminals, or "" for a pattern that has none."""
    if terminal_name in _SHOWN:
        return _SHOWN[terminal_name]
    for terminal in parser.terminals:
        if terminal.name == terminal_name and terminal.pattern.type == "str":
            return repr(terminal.pattern.value)
    return ""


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
