"""Cutting a note into sentences. A line ends one too, unless it was only wrapped."""

import re
from collections.abc import Iterator


def _after_any_of(words: str) -> str:
    """Return a pattern for the place after one of the words. Python looks behind for only one length at a time."""
    return "|".join(rf"(?<=\b{word})" for word in words.split())


_LONGEST_SENTENCE = 2000  # characters; a longer one is cut, which bounds the work on each
_FULL_LINE = 50  # characters, from which a line may have been wrapped

_OPEN_END = _after_any_of("no not nil of and or nor with without has denies for any if")
_UNFINISHED_LINE = rf"(?= ?\r?\n)(?:(?<=[^\n]{{{_FULL_LINE}}})|(?<=,)|{_OPEN_END}) ?\r?\n"
_CONTINUATION = r"(?=[ \t]*(?!(?:no|nil)\b)[a-z]+\b(?!:))"

_ABBREVIATION = _after_any_of(r"e\.g i\.e vs approx incl [Dd]r Mr Mrs Ms y\.o p\.r\.n")
_INNER_STOP = r"\.(?=\w)(?<![a-z]{3}\.(?=[A-Z]))"  # that of "38.5", but not that of "cough.No fever"
_PARTS = (_UNFINISHED_LINE + _CONTINUATION, r"[^.;!\n]", _INNER_STOP, rf"(?:{_ABBREVIATION})\.", r"\.{2,}")
_SENTENCE = re.compile(f"(?:{'|'.join(_PARTS)}){{1,{_LONGEST_SENTENCE}}}")


def sentences_in(note: str) -> Iterator[tuple[int, str]]:
    """Yield where each sentence starts, and its text."""
    for found in _SENTENCE.finditer(note):
        if any(map(str.isalpha, found[0])):
            yield found.start(), found[0]
