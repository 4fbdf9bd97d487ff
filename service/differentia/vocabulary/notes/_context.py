"""What a sentence takes from those before and after it."""

import re
from collections.abc import Sequence

from differentia.vocabulary.notes import _forms, _people
from differentia.vocabulary.notes._clauses import ending_of
from differentia.vocabulary.notes._judging import Setting
from differentia.vocabulary.notes._matching import Found
from differentia.vocabulary.notes._sections import Passage, Section, status_after
from differentia.vocabulary.notes._verdicts import HYPOTHETICAL, PRESENT, overwritten, plain, word_set

_WORDS_OF_A_BARE_LIST = word_set("and or nor any especially esp particularly eg e g including")


class Context:
    """Follows one note from the top. Ask it about each of the passages in turn."""

    def __init__(self, note: str) -> None:
        self._note = note
        self._has_signs = _forms.has_plus_signs(note)
        self._going_on: tuple[str, ...] = ()  # the words with which a sentence may go on about someone else
        self._previous = Passage(0, "", 0, Section(), "")
        self._lead = ""

    def setting_of(self, passage: Passage, found: Sequence[Found], following: Passage | None) -> Setting:
        gap = self._note[self._previous.start + len(self._previous.text) : passage.start]
        antecedent = self._antecedent(plain(passage.text), gap)
        if _is_bare_list(passage, found):
            self._lead = self._lead or self._lead_of_previous(gap)
        else:
            self._lead = ""
        self._previous = passage
        sequel = ending_of(plain(following.text)) if found and following else ""
        return Setting(passage.section, self._has_signs, antecedent, self._lead, sequel)

    def _antecedent(self, text: str, gap: str) -> str:
        """Return the "she" of "His sister is five. She has fits", or nothing."""
        first_word = "".join(text.split()[:1])
        if first_word in self._going_on and ("\n" not in gap or first_word in _people.PRONOUNS):
            return first_word
        self._going_on = _people.words_that_go_on(text)
        return ""

    def _lead_of_previous(self, gap: str) -> str:
        """Return the cue that may reach on: "Denies fever; chills", or "Red flags discussed. Fever, rash"."""
        if gap.count("\n") > 1:
            return ""
        text = plain(self._previous.text)[self._previous.heading_end :]
        verdict = status_after(text)
        is_unfinished = ";" in gap or ("denies" in text and "." not in gap)
        if verdict.status == HYPOTHETICAL or (verdict.status != PRESENT and is_unfinished):
            return verdict.cue
        return ""


def _is_bare_list(passage: Passage, found: Sequence[Found]) -> bool:
    """Say whether the sentence has nothing but names."""
    if not found or passage.heading_end:
        return False
    stretches = [(name.span.start, name.span.end) for name in found]
    rest = overwritten(plain(passage.text), stretches, " ")
    return _WORDS_OF_A_BARE_LIST.issuperset(re.findall(r"[\w+]+", rest))
