"""A mention's status, from the cues of its clause. It is present only if none of them may concern it."""

import re
from collections.abc import Sequence

from differentia.vocabulary.notes._cues import DENIALS, JOINS, Cue, Role, cues_in
from differentia.vocabulary.notes._denials import MOST_WORDS_AFTER_CUE, denial_of, is_right_before_a_name
from differentia.vocabulary.notes._sentence import Sentence, with_roles
from differentia.vocabulary.notes._verdicts import (
    ABSENT,
    HYPOTHETICAL,
    NAME,
    PAST,
    PRESENT,
    UNCERTAIN,
    Span,
    Verdict,
    phrases,
)

_STATUS_LOOKING_BACK = {Role.DENIED: ABSENT, Role.DOUBTED: UNCERTAIN, Role.ENDED: PAST, Role.LONG_AGO: PAST}
_ENDS_OF_ITEM = JOINS | {Role.STOP, Role.ASIDE, Role.END_OF_ASIDE}

_TRIGGERS = phrases("on, when, while, whilst, (?<!accompanied\\s)by, (?:worse|better|worsens?) (?:with|after)")
_TRIGGER_BEFORE = re.compile(rf"{_TRIGGERS} +(?:[\w@]+(?:/| or | and ))?$")
_ONSET = re.compile(phrases(r"since, start\w*, beg[ai]n\w*, onset, developed, first, ongoing, still, diagnosed, again"))
_PLURAL = re.compile(phrases("are, were, have, all, both"))
_SUBJECT = re.compile(r"@|\b(?!(?:it|this|they|these|that)\b)\w")
_OPENING_PRONOUN = re.compile(r"\W*(?:(?:it|this|these|they|both|all|the) +)?(?:(?:symptoms|sx) +)?")
_BARE_ITEM = r"(?:[,/&+]|\band\b|\bor\b) *(?:[\w@]+ ){0,3}[\w@]+ *"
_ANSWERED_LIST = re.compile(rf" *(?:{_BARE_ITEM})+[):=?-][ ):=?-]*")
_WHEN_OR_HOW = phrases(
    r"now, today, yesterday, overnight, since, by, after, with, within, on, over, last, this, \w+ly, \d+"
)
_NO_OBJECT = re.compile(rf" *(?:$|[,(]|{_WHEN_OR_HOW})")  # "Stopped smoking" ends nothing else
_QUESTION_MARK = re.compile(r"[^,]*?\?(?![\w@])")
_ANY = re.compile(r"\bany\b")
_STANDBY = ("prn", "as ", "when ")  # "paracetamol for headache as needed"
_LONGEST_ENDING = 40  # characters


def by_clause(sentence: Sentence, span: Span, words: str = "", is_examination: bool = False) -> Verdict:
    """Return the status of a mention, which has these `words`. Its cue is empty if nothing bears on it."""
    if conditions := with_roles(sentence.cues_before(span), [Role.CONDITION]):
        return Verdict(HYPOTHETICAL, conditions[0].words)
    ending = _looking_back(sentence, span)
    if ending and ending.status == UNCERTAIN:
        return ending
    return (
        _doubt(sentence, span)
        or denial_of(sentence, span, is_examination)
        or ending
        or _history(sentence, span)
        or _unexplained_after(sentence, span)
        or _asked_or_trigger(sentence, span, words)
        or Verdict(PRESENT, "")
    )


def ending_of(text: str) -> str:
    """Return the words of a sentence such as "Now settled", which says that the one before it is over."""
    opening = _OPENING_PRONOUN.match(text)
    start = opening.end() if opening else 0
    for cue in cues_in(text[: start + _LONGEST_ENDING]):
        if cue.role is Role.ENDED and cue.start == start and _NO_OBJECT.match(text, cue.end):
            return cue.words
    return ""


# Cues before the mention


def _doubt(sentence: Sentence, span: Span) -> Verdict | None:
    """A doubt reaches to the next comma, or through a list with an "or"."""
    reach = sentence.nearest(span, [Role.DOUBT])
    if reach is None:
        return None
    is_far = reach.passes(Role.COMMA) or sentence.count_words(reach.cue.end, span.start) > MOST_WORDS_AFTER_CUE
    if is_far and not sentence.has_alternatives(reach.cue):
        return None
    return Verdict(UNCERTAIN, reach.cue.words)


def _history(sentence: Sentence, span: Span) -> Verdict | None:
    reach = sentence.nearest(span, [Role.HISTORY, Role.LONG_AGO])
    if reach is None or sentence.is_recent(span):
        return None
    cue = reach.cue
    if cue.role is Role.HISTORY:
        if reach.passes(Role.VERB):
            return None  # "with a history of gout, presents with cough"
        if sentence.is_recent_or_measured(Span.empty(cue.end)):
            return None  # "history of fever for a week, with cough"
        if reach.joins and sentence.is_recent_or_measured(span):
            return None  # "history of gout, temp 39"
    else:
        dates_an_earlier_name = bool(reach.joins) and NAME in sentence.text[: cue.start]
        if dates_an_earlier_name or _ONSET.search(sentence.text, 0, span.start):
            return None
    return Verdict(PAST, cue.words, is_history=True)


# Cues after the mention


def _looking_back(sentence: Sentence, span: Span) -> Verdict | None:
    """Return what the first cue that looks back makes of the mention, if it may concern it."""
    passed: list[Cue] = []
    for cue in sentence.cues_after(span.end):
        if cue.role in _STATUS_LOOKING_BACK:
            return _if_concerned(sentence, span, passed, cue)
        if cue.role is Role.CONDITION or (cue.role in DENIALS and passed):
            return None
        passed.append(cue)
    return None


def _if_concerned(sentence: Sentence, span: Span, passed: Sequence[Cue], cue: Cue) -> Verdict | None:
    is_long_ago = cue.role is Role.LONG_AGO
    if is_long_ago and (_ONSET.search(sentence.text, 0, cue.start) or sentence.is_recent(span)):
        return None  # "started two years ago"
    verdict = Verdict(_STATUS_LOOKING_BACK[cue.role], cue.words, is_history=is_long_ago)
    between = sentence.text[span.end : cue.start]
    if not re.search(r"[\w@,]", between):
        return verdict

    breaks = with_roles(passed, _ENDS_OF_ITEM)
    subject = sentence.text[breaks[-1].end : cue.start] if breaks else ""
    if verdict.status == ABSENT and (answer := _ANSWERED_LIST.fullmatch(between)):
        # "Fever/chills: no" denies both. "Fever, chills: no" may deny only the last.
        return Verdict(UNCERTAIN, cue.words) if "," in answer[0] else verdict
    if not _SUBJECT.search(subject):
        return _without_subject(verdict, between, breaks, sentence.is_recent_or_measured(span))
    is_one_list = all(other.role in JOINS or other.role is Role.DEGREE for other in passed)
    if not is_one_list or sentence.is_recent_or_measured(span):
        return None
    return _with_subject(verdict, subject, breaks)


def _without_subject(
    verdict: Verdict, between: str, breaks: Sequence[Cue], is_recent_or_measured: bool
) -> Verdict | None:
    """Judge "fever on Monday, now settled". With another name between, the cue may be about that one alone."""
    doubt = Verdict(UNCERTAIN, verdict.cue)
    has_ended = verdict.status == PAST
    if not has_ended and (len(breaks) > 1 or with_roles(breaks, [Role.STOP])):
        return None
    if NAME not in between:
        return doubt if verdict.status == ABSENT else verdict
    if with_roles(breaks[:-1], [Role.COMMA]) or (is_recent_or_measured and not has_ended):
        return None
    return doubt


def _with_subject(verdict: Verdict, subject: str, breaks: Sequence[Cue]) -> Verdict | None:
    """Judge "fever and cough have settled", where the mention may be a part of the cue's subject."""
    is_plural = bool(_PLURAL.search(verdict.cue))
    if with_roles(breaks, [Role.COMMA]) and not is_plural:
        return Verdict(UNCERTAIN, verdict.cue) if NAME in subject else None
    if "normal" in verdict.cue:
        return None  # "cough and pulse normal"
    return verdict if is_plural or NAME in subject else None


def _unexplained_after(sentence: Sentence, span: Span) -> Verdict | None:
    """Return a doubt for a later word that may change the meaning, and that no rule has accounted for."""
    end_of_item = sentence.end_of_item(span)
    has_own_verb = False  # "the rash was faint, and should fade" is no advice about a rash
    for cue in sentence.cues_after(span.end):
        if cue.role is Role.STOP:
            break
        if cue.role is Role.VERB and cue.words in ("was", "were"):
            has_own_verb = True
        is_in_item = cue.start < end_of_item
        is_bare_not = cue.role is Role.NOT and not is_right_before_a_name(sentence, cue)
        if is_in_item and is_bare_not and NAME not in sentence.text[span.end : cue.start]:
            return Verdict(UNCERTAIN, cue.words)
        is_standby = is_in_item and cue.role is Role.CONDITION and cue.words.startswith(_STANDBY)
        is_advice = cue.role is Role.ADVICE and not has_own_verb
        if (is_standby or is_advice) and not sentence.is_recent_or_measured(span):
            return Verdict(HYPOTHETICAL if is_standby else UNCERTAIN, cue.words)
    return None


def _asked_or_trigger(sentence: Sentence, span: Span, words: str) -> Verdict | None:
    """Return a doubt for "any cough?", and for "pain on coughing", which does not say that there is a cough."""
    if _QUESTION_MARK.match(sentence.text, span.end):
        return Verdict(UNCERTAIN, "?")
    if _ANY.search(sentence.text, sentence.start_of_item(span), span.start):
        return Verdict(UNCERTAIN, "any")
    if words.endswith("ing") and (trigger := _TRIGGER_BEFORE.search(sentence.text, 0, span.start)):
        return Verdict(UNCERTAIN, trigger[0].split()[0])
    return None
