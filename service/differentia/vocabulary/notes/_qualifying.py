"""The words that keep a short label, such as the text beside a record's code, from plainly affirming what it names."""

import re

from differentia.vocabulary._paraphrases import opposite_of
from differentia.vocabulary.notes._cues import Role, cues_in
from differentia.vocabulary.notes._people import someone_else_in
from differentia.vocabulary.notes._verdicts import plain

_DENYING = {Role.DENIAL, Role.LIST_DENIAL, Role.DENIED}
_DOUBTING = {Role.DOUBT, Role.DOUBTED}
_OF_THE_PAST = {Role.HISTORY, Role.LONG_AGO, Role.ENDED, Role.NO_LONGER}
_QUALIFYING = _DENYING | _DOUBTING | _OF_THE_PAST
# These qualify only at the start, and not in "migraine without aura" or "anaemia, not otherwise specified".
_ONLY_AT_THE_START = ("without", "w/o", "not")
_SUBJECT = re.compile(r"\W*(?:(?:the|patient|pt|he|she|is|was) +)*")
_MINUS = re.compile(r"\(-\)|-ve\b")
_LONGEST_LABEL = 200  # characters that are read


def qualifying_words(label: str) -> set[str]:
    """Return those that deny it, doubt it, end it or give it to someone else: the "resolved" of "Fever resolved"."""
    text = plain(label[:_LONGEST_LABEL]).strip(" .")
    words = set(_MINUS.findall(text))
    for cue in cues_in(text):
        if cue.words in _ONLY_AT_THE_START:
            if _SUBJECT.fullmatch(text, 0, cue.start):
                words.add(cue.words)
        elif cue.role in _QUALIFYING:
            words.add(cue.words)
    if person := someone_else_in(text):
        words.add(person)
    if opposite_of(text):
        words.add(text)
    return words
