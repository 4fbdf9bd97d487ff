"""What is decided of a mention, and the few tools that the modules of rules share."""

import re
from collections.abc import Iterable
from typing import NamedTuple

PRESENT = "present"
ABSENT = "absent"
UNCERTAIN = "uncertain"
RELATIVE = "relative"  # someone else's, kin or not
PAST = "past"
HYPOTHETICAL = "hypothetical"

NAME = "@"  # stands for each letter of a finding's name, so that no word of one is taken for a cue
_PLAIN_MARKS = str.maketrans(
    {
        "\N{RIGHT SINGLE QUOTATION MARK}": "'",
        "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}": "I",  # whose lower case is two characters
        **dict.fromkeys("\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}", "-"),
        **dict.fromkeys(f"\n\r\t\N{NO-BREAK SPACE}*_{NAME}", " "),
    }
)
_BETWEEN_WORDS = re.compile(r" (?![+*?\]-])")  # a space that is not already part of a pattern


class Verdict(NamedTuple):
    status: str
    cue: str  # the words or the heading behind it
    is_history: bool = False  # it is about what the patient has had, as "h/o cough" and "no h/o cough" are


class Span(NamedTuple):
    """Where a name is in its sentence."""

    start: int
    end: int
    cues_end: int  # a cue that ends by here is before the name. That may be inside it, as in "ears not low set"

    @classmethod
    def empty(cls, position: int) -> "Span":
        return cls(position, position, position)


def plain(text: str) -> str:
    """Return the text in lower case and with plain marks, with every character in its place."""
    return text.translate(_PLAIN_MARKS).lower()


def overwritten(text: str, stretches: Iterable[tuple[int, int]], filler: str) -> str:
    """Return the text with the filler for every character of the stretches, each of which is a start and an end."""
    characters = list(text)
    for start, end in stretches:
        characters[start:end] = filler * (end - start)
    return "".join(characters)


def phrases(text: str) -> str:
    """Make one pattern of whole phrases. They are separated by a comma and a space, and may be patterns themselves."""
    alternatives = [_BETWEEN_WORDS.sub(" +", phrase.strip()) for phrase in re.split(r",\s", text)]
    return rf"\b(?:{'|'.join(alternatives)})\b"


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns))
