"""A mention's status. Each module of rules is asked in turn, the surest first."""

from collections.abc import Sequence
from typing import NamedTuple

from differentia.vocabulary.notes import _forms, _people
from differentia.vocabulary.notes._clauses import by_clause
from differentia.vocabulary.notes._labels import Sense, is_of_history
from differentia.vocabulary.notes._lookalikes import may_be_a_person
from differentia.vocabulary.notes._matching import Found
from differentia.vocabulary.notes._misgivings import misgiving
from differentia.vocabulary.notes._sections import Section
from differentia.vocabulary.notes._sentence import Sentence
from differentia.vocabulary.notes._verdicts import (
    ABSENT,
    HYPOTHETICAL,
    NAME,
    PAST,
    PRESENT,
    RELATIVE,
    UNCERTAIN,
    Span,
    Verdict,
    overwritten,
    plain,
)

NO_CUE = "stated plainly"
_MOST_NAMES = 80  # in a sentence, since the work grows with their square


class Setting(NamedTuple):
    """What a sentence takes from the rest of its note."""

    section: Section = Section()
    has_signs: bool = False  # the note marks findings with + and -
    antecedent: str = ""  # the word by which it may go on about someone else
    lead: str = ""  # an earlier sentence's cue, if this is a bare list that it may govern
    sequel: str = ""  # the next sentence's words, if they say that it has all ended


class Judge:
    """Judges the mentions of one sentence, whose names have been found."""

    def __init__(self, text: str, names: Sequence[Found], setting: Setting, counts_history: bool) -> None:
        self.text = text
        self._setting = setting
        self._counts_history = counts_history
        words_of_names = [word for name in names for word in name.words]
        self.sentence = Sentence(overwritten(plain(text), words_of_names, NAME), [name.span for name in names])
        self._is_too_long = len(names) > _MOST_NAMES
        self._names_someone = _people.names_someone(self.sentence.text)

    def is_about_the_patient(self, span: Span) -> bool:
        section = self._setting.section
        return not (section.is_firm or self._setting.antecedent or self._of_someone_else(span))

    def verdict(self, name: Found) -> Verdict:
        span = name.span
        if may_be_a_person(self.text, span.start, span.end):
            return Verdict(UNCERTAIN, "may be someone's name")
        section = self._setting.section
        if section.is_firm:
            return Verdict(section.status, section.heading)
        if self._is_too_long:
            return Verdict(UNCERTAIN, "too many findings in one sentence")
        verdict = self._of_someone_else(span) or self._by_own_words(name)
        if verdict.status == PRESENT and not verdict.cue:
            verdict = self._by_setting(span)
        if self._setting.antecedent and verdict.status != RELATIVE:
            return Verdict(UNCERTAIN, self._setting.antecedent)  # it may be the relative, or the patient again
        is_history = verdict.status == PAST and verdict.is_history
        if is_history and (self._counts_history or is_of_history(name.finding)):
            verdict = Verdict(PRESENT, verdict.cue)
        if verdict.status in (PRESENT, ABSENT) and (words := misgiving(self.sentence, span, verdict.status)):
            return Verdict(UNCERTAIN, words)
        return _in_sense(verdict, name.sense, self.text[span.start : span.end].lower())

    def _of_someone_else(self, span: Span) -> Verdict | None:
        return _people.of_someone_else(self.sentence.text, span) if self._names_someone else None

    def _by_own_words(self, name: Found) -> Verdict:
        span = name.span
        words = self.text[span.start : span.end].lower()
        verdict = by_clause(self.sentence, span, words, self._setting.section.is_examination)
        if verdict.status == HYPOTHETICAL:
            return verdict
        return _forms.marked(self.sentence.text, span, self._setting.has_signs) or verdict

    def _by_setting(self, span: Span) -> Verdict:
        """Return the status of a mention that has no cue of its own."""
        section = self._setting.section
        if self._setting.lead and section.status == PRESENT:
            return Verdict(UNCERTAIN, self._setting.lead)
        if self._setting.sequel:
            is_last = NAME not in self.sentence.text[span.end :]
            return Verdict(PAST if is_last else UNCERTAIN, self._setting.sequel)
        if section.status == PRESENT or self.sentence.is_recent_or_measured(span):
            return Verdict(PRESENT, section.heading or NO_CUE)
        return Verdict(section.status, section.heading, is_history=section.status == PAST)


def _in_sense(verdict: Verdict, sense: Sense, words: str) -> Verdict:
    """Return what a verdict on a narrower or an opposite name says of the finding."""
    if sense is Sense.OPPOSITE and verdict.status == PRESENT:
        return Verdict(ABSENT, words)
    if sense is not Sense.SAME and verdict.status == ABSENT:
        return Verdict(UNCERTAIN, verdict.cue)
    return verdict
