"""Findings that carry their own answer, as in a form: "Fever: No", "(+) cough" or "[x] wheeze".

A mark between two names could be either's. So the line shows which way its marks face: one that starts with a mark has
them before their names, and one that ends with a mark has them after.
"""

import re

from differentia.vocabulary.notes._verdicts import ABSENT, NAME, PRESENT, UNCERTAIN, Span, Verdict, phrases

_TICKED = r"[\[(] ?[x✓✔√] ?[\])]|[☑☒✓✔✅■]"
_UNTICKED = r"\[ *\]|\( *\)|[☐□✗✘❌○]"  # a cross with no box may be a tick, or a no
_BOX = f"(?:{_TICKED}|{_UNTICKED})"
_PLUS = r"[\[(] ?\+(?:ve|\+*) ?[\])]|\+ve\b(?! +for)|\++"
_MINUS = r"[\[(] ?-(?:ve)? ?[\])]|-ve\b(?! +for)|[ø∅]|(?<![\w.])[°º](?![cf]\b)"
_YES = phrases("yes, y, true, present, pos(?:itive)?")
_NO = phrases("no, n, false, none, nil, never, absent, denied, denies, neg(?:ative)?")
_MARK = rf"(?P<unsure>{_UNTICKED}|\+/-|±)|(?P<yes>{_TICKED}|{_PLUS})|(?P<no>{_MINUS})|(?P<dash>-)"
_ANY_MARK = rf"(?:{_BOX}|{_PLUS}|{_MINUS})"

_MARK_BEFORE = re.compile(rf"(?:{_MARK})(?P<space> *)$")
_MARK_AFTER = re.compile(rf"(?P<space>[ :]*)(?:{_MARK})")
_STARTS_WITH_MARK = re.compile(rf"[ •]*(?:- +)?(?:{_ANY_MARK}|-)")
_ENDS_WITH_MARK = re.compile(rf"(?:{_ANY_MARK}|-) *$")
_MINUS_OF_A_LIST = re.compile(rf"(?:^ *|[,:] *|(?<=[^@ ]) +)(?P<minus>{_MINUS}|-(?=@)) ?(?P<names>(?:@+ ?[,/&] ?)+)$")
_HAS_PLUS_SIGN = re.compile(r"(?m)(?:^[ \t]*|[:,] *)\+ ?[A-Za-z]|[ (]\+[A-Za-z)]")

_SEPARATOR = r"[ :?=|.-]*(?:a: *)?"
_NEXT_FIELD = r"(?:[\w@'/-]+ ){0,3}[\w@'/-]+ *[:?=]"
_ANSWER = re.compile(rf"(?P<separator>{_SEPARATOR})\(?(?:(?P<yes>{_YES})|(?P<no>{_NO}|0(?![\d.,]\d|\d)(?:/10)?))\)?")
_END_OF_ANSWER = re.compile(rf" *(?:$|[,|/(]|- )|  | +{_NEXT_FIELD}")
_ENDS_WITH_ANSWER = re.compile(rf"(?:{_YES}|\bno?\b) *$")
_CHOICES = re.compile(
    rf"{_SEPARATOR}[\[(]?(?:{_BOX} *)?(?:yes|y|no|n)\b[ /|]*(?:{_BOX} *){{0,2}}(?:or +)?(?:yes|y|no|n)\b(?: *{_BOX})?"
)
_CHOICE = re.compile(rf"(?P<ticked>{_TICKED})|(?P<unticked>{_UNTICKED})|(?P<word>\b[yn])")
_BLANK = re.compile(rf" *:[ .-]*$| *: +(?=@){_NEXT_FIELD}")
_LETTER = re.compile(r"[\w@]")
_LONGEST_MARK = 12  # characters, with the spaces beside it


def has_plus_signs(note: str) -> bool:
    """Say whether a note marks findings with "+". Only then is a dash that starts a line a minus, and no bullet."""
    return bool(_HAS_PLUS_SIGN.search(note))


def marked(text: str, span: Span, has_signs: bool) -> Verdict | None:
    """Return the verdict of the mention's own answer, sign or box, if it has one."""
    return _choice(text, span) or _answer(text, span) or _sign(text, span, has_signs) or _shared_minus(text, span)


def _choice(text: str, span: Span) -> Verdict | None:
    """Read "[ ] yes [x] no". With no tick, or two, it is a form that nobody has filled in."""
    choices = _CHOICES.match(text, span.end)
    if not choices:
        return None
    parts = list(_CHOICE.finditer(choices[0]))
    words = [part[0] for part in parts if part.lastgroup == "word"]
    ticks = [part.lastgroup == "ticked" for part in parts if part.lastgroup != "word"]
    if words[0] == words[1]:
        return None  # "fever: no  no cough"
    cue = choices[0].strip(" :?")
    if ticks[:2] not in ([True, False], [False, True]):
        return Verdict(UNCERTAIN, cue)
    return Verdict(PRESENT if words[ticks.index(True)] == "y" else ABSENT, cue)


def _answer(text: str, span: Span) -> Verdict | None:
    """Read "fever: no"."""
    answer = _ANSWER.match(text, span.end)
    if not answer:
        return Verdict(UNCERTAIN, "no answer") if _BLANK.match(text, span.end) else None
    cue = answer[0].strip(" :?=|.-")
    if len(cue) == 1 and text.startswith(("/", "&", "+"), answer.end()):
        return None  # "n/a" or "n&v"
    if _is_whole_answer(text, answer, cue):
        return Verdict(PRESENT if answer["yes"] else ABSENT, cue)
    return None


def _is_whole_answer(text: str, answer: re.Match[str], cue: str) -> bool:
    """Say whether the word answers the name before it. In "cough: no sputum" it belongs to what follows."""
    if text.startswith(" @", answer.end()) and _ENDS_WITH_ANSWER.search(text):
        return True  # "fever no cough yes"
    separator = answer["separator"]
    if separator == " " and text.startswith("  ", answer.end()):
        return False  # "fever no  cough" may only have a space too many
    if separator.strip() and cue == "yes":
        return True
    return bool(_END_OF_ANSWER.match(text, answer.end()))


def _sign(text: str, span: Span, has_signs: bool) -> Verdict | None:
    """Read "+ fever" or "fever (-)". The stretch between two commas shows which way its marks face."""
    start = text.rfind(",", 0, span.start) + 1
    stretch = text[start:].partition(",")[0]
    is_leading = bool(_STARTS_WITH_MARK.match(stretch))
    is_trailing = bool(_ENDS_WITH_MARK.search(stretch))

    before = _MARK_BEFORE.search(text, max(span.start - _LONGEST_MARK, start), span.start)
    if before and before["dash"] and not _is_minus(text, before, has_signs, is_leading):
        before = None
        is_leading = False
    after = _MARK_AFTER.match(text, span.end)
    if after and after["dash"] and (not is_trailing or _LETTER.match(text, after.end())):
        after = None

    if is_trailing and not is_leading:
        return _verdict_of(after) if after else None
    if before and after and is_trailing and _verdict_of(before).status != _verdict_of(after).status:
        return Verdict(UNCERTAIN, after[0].strip())
    if before:
        return _verdict_of(before) if is_leading or not _joins_a_list(text, before) else None
    return _inner_sign(text, after) if after and not is_leading else None


def _shared_minus(text: str, span: Span) -> Verdict | None:
    """Read a later name of "-N/V/D". That of "(-) fever, chills" may have no sign."""
    found = _MINUS_OF_A_LIST.search(text, 0, span.start)
    if not found:
        return None
    return Verdict(UNCERTAIN if "," in found["names"] else ABSENT, found["minus"])


def _is_minus(text: str, dash: re.Match[str], has_signs: bool, is_leading: bool) -> bool:
    """Say whether a dash before a name is a minus sign, and no bullet or hyphen."""
    earlier = text[: dash.start()]
    if not earlier.strip():
        return has_signs or text.startswith(f"{NAME}/", dash.end())  # "-N/V"
    is_attached = not dash["space"] and earlier.endswith((" ", ","))
    return is_attached or (has_signs and is_leading)


def _joins_a_list(text: str, mark: re.Match[str]) -> bool:
    """Say whether it is the plus of "cough + fever" or "cough+fever", and not that of "cough +fever"."""
    is_attached = not mark["space"] and text[: mark.start()].endswith(" ")
    return mark["yes"] == "+" and not is_attached


def _inner_sign(text: str, mark: re.Match[str]) -> Verdict | None:
    """Read a mark that follows a name in mid-sentence. It may be the next name's."""
    rest = text[mark.end() :]
    if mark["yes"] or rest.startswith(NAME):
        return None
    if rest.lstrip().startswith(NAME):
        return Verdict(UNCERTAIN, mark[0].strip())
    return _verdict_of(mark)


def _verdict_of(mark: re.Match[str]) -> Verdict:
    cue = mark[0].strip(" :")
    if mark["unsure"]:
        return Verdict(UNCERTAIN, cue)
    return Verdict(PRESENT if mark["yes"] else ABSENT, cue)
