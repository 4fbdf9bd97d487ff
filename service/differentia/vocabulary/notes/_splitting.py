"""Cutting a note into sentences. A line ends one too, unless it was only wrapped, or the next line answers it."""

import re
from collections.abc import Iterator

from differentia.vocabulary.notes._verdicts import phrases

_LONGEST_SENTENCE = 2000  # characters; a longer one is cut, which bounds the work on each
_FULL_LINE = 35  # characters, from which a line may have been wrapped

_ABBREVIATIONS = (r"e\.g", r"i\.e", "vs", "approx", "incl", "[Dd]r", "Mr", "Mrs", "Ms", r"y\.o", r"p\.r\.n")
_STOP_OF_ABBREVIATION = "|".join(rf"(?<=\b{word})\." for word in _ABBREVIATIONS)
_INNER_STOP = r"\.(?=\w)(?<![a-z]{3}\.(?=[A-Z]))"  # that of "38.5", but not that of "cough.No fever"
# A sentence, or the part of one that is on one line.
_PIECE = re.compile(rf"(?:[^.;!\n]|{_INNER_STOP}|{_STOP_OF_ABBREVIATION}|\.{{2,}}){{1,{_LONGEST_SENTENCE}}}")

_OTHER_LINE_BREAK = re.compile(r"\r(?!\n)|[\v\f\x85\u2028\u2029]")
_ANSWER = re.compile(
    r"\s*(?:(?:yes|no)(?:,.*)?|y|n|none|nil|denied|not at all|not sure|unsure|unknown)\s*", re.IGNORECASE
)
_ANSWERED = re.compile(r"[-:?=] *(?:no|nil|none|yes)\s*$", re.IGNORECASE)
_DENIES = re.compile(r"\s*denies\s*", re.IGNORECASE)
_OPEN_WORDS = phrases("not, of, and, or, nor, with, without, has, for, any, if")
# A "no" that follows a name is that one's answer.
_OPEN_DENIAL = phrases("ha[sd], have, is, are, was, were, with, and, but, s?he, patient, pt") + " (?:no|nil|denies)"
_OPEN_END = re.compile(rf"(?:,|, no|{_OPEN_WORDS}|{_OPEN_DENIAL})\s*$", re.IGNORECASE)
_CONTINUATION = re.compile(r"[ \t]*(?!(?:no|nil)\b)[a-z]+\b(?!:)")


def with_plain_line_breaks(note: str) -> str:
    """Return the note with a line feed for any other break, and with every character in its place."""
    return _OTHER_LINE_BREAK.sub("\n", note)


def sentences_in(note: str) -> Iterator[tuple[int, str]]:
    """Yield where each sentence starts, and its text."""
    start = 0
    end = 0
    for piece in _PIECE.finditer(note):
        is_next_line = note[end : piece.start()] == "\n"
        has_room = piece.end() - start <= _LONGEST_SENTENCE
        if not (is_next_line and has_room and _goes_on(note, note[start:end], piece)):
            yield from _if_worded(start, note[start:end])
            start = piece.start()
        end = piece.end()
    yield from _if_worded(start, note[start:end])


def _if_worded(start: int, text: str) -> Iterator[tuple[int, str]]:
    if any(map(str.isalpha, text)):
        yield start, text


def _goes_on(note: str, sentence: str, piece: re.Match[str]) -> bool:
    """Say whether the piece that opens the next line belongs to the sentence so far."""
    last_line = sentence.rpartition("\n")[2]
    if not last_line.strip() or _ANSWER.fullmatch(last_line):
        return False
    if _ANSWER.fullmatch(piece[0]) or _DENIES.fullmatch(piece[0]):
        return True
    if not _CONTINUATION.match(piece[0]) or _ANSWERED.search(last_line[-_FULL_LINE:]):
        return False
    if _OPEN_END.search(last_line[-_FULL_LINE:]):
        return True
    # Only prose is wrapped, and that has capitals and full stops. Jottings have a line for each thought.
    is_prose = sentence.lstrip()[0].isupper() and (note.startswith(".", piece.end()) or len(piece[0]) >= _FULL_LINE)
    line_break = piece.start() - 1
    is_full = line_break >= _FULL_LINE and "\n" not in note[line_break - _FULL_LINE : line_break]
    return is_prose and is_full
