"""How far a denial reaches. Where it may reach a mention, and no rule says that it does, that is uncertain:

No fever, cough or rash.     The "or" shows that the denial covers the list.
No fever, mild cough.        "Mild" starts afresh.
No fever, cough.             It could be either.
"""

import re
from collections.abc import Sequence

from differentia.vocabulary.notes._cues import DENIALS, JOINS, Cue, Role
from differentia.vocabulary.notes._sentence import Reach, Sentence, with_roles
from differentia.vocabulary.notes._verdicts import ABSENT, NAME, PAST, PRESENT, UNCERTAIN, Span, Verdict, phrases

MOST_WORDS_AFTER_CUE = 6  # "no recent or acute left lower lobe ..."
_MOST_OPENING_WORDS = 2  # of an item, before a word that affirms: ", and she has"
_FEWEST_IN_A_BARE_LIST = 3  # items, from which "no a, b, c" is a list, and not a denial and then a finding
_LONGEST_BARE_ITEM = 4  # words

_ALTERNATIVES = (Role.OR, Role.SLASH)
_OPENERS = (Role.COMMA, Role.AND, Role.ASIDE)  # after these, an item may say something new
_FILLER = phrases(r"\w+ly, at all, been, feel(?:ing|s)?, felt, appear\w*, look\w*, seem\w*, in, an?, any, to be")
_FILLERS_AFTER_NOT = re.compile(rf"(?:[^\w@]|{_FILLER})*")
_PLURAL_OR_NAME = re.compile(r" *(?:\w+s|@+) *")
_CANNOT = re.compile(phrases("can'?t, can ?not, could ?n[o']?t, unable, not able, never"))
_WORD_AT_END = re.compile(r"[a-z] +$")
_PLAIN_WORD = re.compile(r" +(?!any )[a-z]+ +")
_STARTED = re.compile(" +" + phrases("started, began"))
_UNTIL = re.compile(" *" + phrases("until, till"))

# "No severe pain" and "no pain at rest" leave room for some pain.
_DEGREES = phrases(
    r"severe, major, worsening, increased, increasing, excessive, persistent, much, left, right, (?<!or\s)other"
)
_OCCASIONS = phrases(r"""
    at (?:rest|night|first), (?:on|with) (?:exertion|exercise|walking|lying|movement), when, while, whilst, unless,
    except, (?:other|more) than, apart from, initially, overnight, yesterday, before, like th\w+,
    (?:this|so|as) (?:bad|severe)\w*, (?:on|in) [\w ]+\W+(?:only|just|but) +(?:on|in)
""")
_PART_BEFORE = re.compile(f"{_DEGREES} *$")
_PART_AFTER = re.compile(f" *{_OCCASIONS}")


def denial_of(sentence: Sentence, span: Span, is_examination: bool) -> Verdict | None:
    """Return what the nearest denial before the mention makes of it, or None if that has surely ended.

    In an examination, "no a, b, c" is seldom a denial of all three.
    """
    reach = sentence.nearest(span, DENIALS)
    if reach is None or _starts_afresh(sentence, reach, span):
        return None
    cue = reach.cue
    if cue.role is Role.UNCHANGED:
        return _after_unchanged(sentence, reach)
    if cue.role is Role.NOT and not is_right_before_a_name(sentence, cue, reach.joins):
        if reach.passes(*_OPENERS) and not sentence.has_alternatives(cue):
            return None
        return Verdict(UNCERTAIN, cue.words)
    if _leads_elsewhere(sentence, reach, span) or not _covers_list(sentence, reach, span, is_examination):
        return Verdict(UNCERTAIN, cue.words)
    return _covered(sentence, reach, span)


def _covered(sentence: Sentence, reach: Reach, span: Span) -> Verdict:
    """Return the verdict on a mention that the denial surely reaches."""
    cue = reach.cue
    if cue.role is Role.NO_LONGER:
        return Verdict(PAST, cue.words, is_history=True)
    if _UNTIL.match(sentence.text, span.end):
        return Verdict(PRESENT, "until")  # "no seizures until five" says that there were some
    if _PART_BEFORE.search(sentence.text, cue.end, span.start) or _PART_AFTER.match(sentence.text, span.end):
        return Verdict(UNCERTAIN, cue.words)
    if _may_deny_something_else(sentence, cue, span):
        return Verdict(UNCERTAIN, cue.words)
    nearby = [*reach.between, *sentence.cues_after(span.end)[:1]]
    is_of_the_past = bool(with_roles(nearby, (Role.HISTORY, Role.LONG_AGO)))
    return Verdict(ABSENT, cue.words, is_history=is_of_the_past)


def _may_deny_something_else(sentence: Sentence, denial: Cue, span: Span) -> bool:
    """Say whether it is like "can't eat without vomiting", or lacks a comma, as "no trauma back pain 2/7" does."""
    start_of_item = sentence.start_of_item(Span.empty(denial.start))
    opening = sentence.text[start_of_item : denial.start]
    if denial.words == "without":
        return bool(_CANNOT.search(opening))
    if denial.words == "neg":
        return bool(_WORD_AT_END.search(opening))  # "covid neg cough"
    between = sentence.text[denial.end : span.start]
    is_one_word = bool(_PLAIN_WORD.fullmatch(between))
    return is_one_word and (sentence.is_recent(span) or bool(_STARTED.match(sentence.text, span.end)))


def _after_unchanged(sentence: Sentence, reach: Reach) -> Verdict | None:
    """Doubt what "no productive cough" and "no relief or cough" name. "No change in the cough" denies nothing."""
    if reach.joins:
        is_in_its_list = sentence.has_alternatives(reach.cue) or reach.passes(Role.SLASH)
        return Verdict(UNCERTAIN, reach.cue.words) if is_in_its_list else None
    is_its_object = bool(reach.between) and reach.between[0].role is Role.LINK
    return None if is_its_object else Verdict(UNCERTAIN, reach.cue.words)


def is_right_before_a_name(sentence: Sentence, cue: Cue, joins: Sequence[Cue] = ()) -> bool:
    """Say whether a bare "not" stands before a name, or before the first of "not tired or dizzy"."""
    if any(join.role not in _ALTERNATIVES for join in joins):
        return False
    fillers = _FILLERS_AFTER_NOT.match(sentence.text, cue.end)
    start = fillers.end() if fillers else cue.end
    if joins and sentence.count_words(start, joins[0].start) == 1:
        return True
    return sentence.text.startswith(NAME, start, joins[0].start if joins else None)


def _starts_afresh(sentence: Sentence, reach: Reach, span: Span) -> bool:
    """Say whether something between the denial and the mention affirms, as "endorses" or ", mild" does."""
    denial = reach.cue
    is_one_list = denial.role is Role.LIST_DENIAL or sentence.has_alternatives(denial, span.start)
    opener = None  # of the current item
    for cue in reach.between:
        opens_item = opener is not None and sentence.count_words(opener.end, cue.start) <= _MOST_OPENING_WORDS
        follows_a_name = NAME in sentence.text[denial.end : cue.start] and cue.end <= span.start
        if cue.role is Role.VERB and (opens_item or follows_a_name):
            return True
        if cue.role is Role.DEGREE and opens_item and not is_one_list:
            return True
        if cue.role in _OPENERS:
            opener = cue
        elif cue.role in JOINS:
            opener = None
    return opener is not None and not is_one_list and sentence.is_recent_or_measured(span)


def _since_comma(reach: Reach) -> list[Cue]:
    cues: list[Cue] = []
    for cue in reach.between:
        if cue.words.startswith(","):
            cues.clear()
        else:
            cues.append(cue)
    return cues


def _leads_elsewhere(sentence: Sentence, reach: Reach, span: Span) -> bool:
    """Say whether the mention may only describe what is denied, as in "no pain on coughing"."""
    denial = reach.cue
    last_join = reach.joins[-1] if reach.joins else denial
    for cue in _since_comma(reach):
        if cue.role is Role.ASIDE and sentence.count_words(denial.end, cue.start):
            return True
        # In "no pain on coughing or sneezing" the link goes on. In "no loss of vision or cough" it does not.
        has_ended = cue.start < last_join.start and cue.words in ("of", "in", "to")
        if cue.role is Role.LINK and not has_ended and denial.role is not Role.NOT:
            return True
    return sentence.count_words(last_join.end, span.start) > MOST_WORDS_AFTER_CUE


def _covers_list(sentence: Sentence, reach: Reach, span: Span, is_examination: bool) -> bool:
    """Say whether the denial surely reaches the mention's item of its list."""
    denial = reach.cue
    joins = reach.joins
    denies_lists = denial.role is Role.LIST_DENIAL
    if sentence.has_alternatives(denial, joins[-1].start if joins else span.start):
        return True
    if all(join.role in _ALTERNATIVES for join in joins):
        last_join = joins[-1] if joins else denial
        follows_a_name = sentence.text[last_join.end : span.start].rstrip().endswith(NAME)  # "no fever cough"
        return denies_lists or not follows_a_name
    if reach.passes(Role.OR) and not denies_lists:
        return False  # the list has ended: "no a or b, c"
    if sentence.is_recent_or_measured(span) or with_roles(_since_comma(reach), [Role.DEGREE]):
        return False
    return denies_lists or (not is_examination and _is_bare_list(sentence, denial))


def _is_bare_list(sentence: Sentence, denial: Cue) -> bool:
    """Say whether the denial opens its sentence, and only a list of a few words each follows."""
    joins, ending = sentence.list_after(denial)
    if ending or len(joins) + 1 < _FEWEST_IN_A_BARE_LIST:
        return False
    starts = [denial.end, *(join.end for join in joins)]
    ends = [*(join.start for join in joins), len(sentence.text)]
    items = [sentence.text[start:end] for start, end in zip(starts, ends, strict=True)]
    opening = sentence.text[: denial.start]
    if NAME in opening:
        return False
    if all(map(_PLURAL_OR_NAME.fullmatch, items)):
        return True  # "regular rhythm, no murmurs, rubs, gallops"
    return "," not in opening and all(map(_is_bare, items))


def _is_bare(item: str) -> bool:
    return len(item.split()) <= _LONGEST_BARE_ITEM and not any(map(str.isdigit, item))
