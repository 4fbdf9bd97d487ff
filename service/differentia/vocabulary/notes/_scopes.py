"""Whether a mention is affirmed, denied, doubted or about someone else.

The cues are in the manner of ConText (Harkema and others, 2009). A mention's own words are replaced by "@",
so "no fever or cough" is "no fever or @" for the cough. A cue before or after the "@" gives the status, unless a word
such as "but" comes between. A relative outranks a doubt, and a doubt outranks a denial.
"""

import re
from itertools import pairwise


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns), re.IGNORECASE)


def _words(text: str) -> str:
    """Make one pattern of whole phrases, which are separated by commas."""
    phrases = [" ".join(phrase.split()) for phrase in text.split(",")]
    return rf"\b(?:{'|'.join(phrases)})\b"


_SHE = _words("mother, mum, mom, sister, daughter, aunt, niece, grandmother, grandma, wife")
_HE = _words("father, dad, brother, son, uncle, nephew, grandfather, grandpa, husband")
_OTHERS = _words("""sisters, brothers, daughters, sons, aunts, uncles, nieces, nephews, siblings?, sibs?, cousins?,
        (?:grand)?parents?, relatives, relative(?= (?:with|ha[sd]|who|is|was)\\b|\\W*$), family members?,
        (?:his|her) twin""")
_KIN = f"(?:{_SHE}|{_HE}|{_OTHERS})"
_TELLING = _words(r"""report\w*, note[sd]?, notice[sd]?, state[sd]?, says?, said, describe[sd]?, den(?:y|ies|ied),
        feels?, felt, thinks?, thought, observe[sd]?, recall\w*, endorse[sd]?, mention\w*, brings?,
        brought, tells?, told, express\w*, (?:is |are |was |were )?(?:worried|concerned), concerns?,
        (?:is|are|were) (?:healthy|well|unaffected|unrelated)""")
_BESIDE = _words("""per, by, from, like, unlike, than, to, as (?:does|do|did|is|has|in),
    (?:here|came|comes|lives|attends|seen|presents|compared|discussed|shares?) with""")
# A relative who tells the story, or whom the patient is compared with, is not the one who has the finding.
_BYSTANDER = _any(
    rf"{_KIN}(?:'s?)? (?:also |has |have |had |first )*{_TELLING}(?! (?:that )?(?:he|she) (?:him|her)self)",
    r"\b(?:child|son|daughter|boy|girl|baby|infant) of(?: [\w-]+){0,3} (?:parents|mother)\b",
    rf"{_BESIDE}(?: [\w-]+){{0,3}}? {_KIN}(?: and (?:\w+ )?{_KIN})?",
    rf"\b(?:patient|proband|he|she) and (?:[\w-]+ ){{1,3}}{_KIN}",
    rf"{_KIN} of(?: [\w-]+){{0,3}} (?:parents|couple|patients)\b",
    rf"^\W*an? {_KIN} and (?:h[ei][rs] )?{_KIN}",  # a report's own patients
)
_RELATIVE = _any(_KIN, _words("family (?:history|hx), f(?:m|am)?hx, fh"), r"\b[mp]aternal $")
_RELATIVE_AFTER = _any(
    rf"{_words('in, among, affects?, affecting, affected')}(?: [\w'-]+){{0,4}}? {_KIN}",
    _words(r"(?:runs?|running) in (?:the|his|her|their) family, on (?:the|his|her) (?:\w+'s|[mp]aternal) side"),
    rf"^\W*[(:-] ?(?:\w+ ){{0,2}}{_KIN} ?(?:\)|$)",
)
_PATIENT = _any(
    _words("(?:the|our|this) (?:patient|proband|child|baby|boy|girl), (?:but|and|while|whereas) (?:he|she|I)")
    + "(?!'s)",
    r"(?<!that )" + _words("(?:he|she) (?:him|her)self"),
)
_STATUS_OF_HEADING = (
    (_any(_words("family, pedigree, f(?:m|am)?hx?"), _KIN), "relative"),
    (_any(_words("negatives?, denie[sd], absent, not present, excluded, ^no, without")), "absent"),
    (_any(_words("differential, ddx, possible, rule out")), "uncertain"),
)

BACK_TO_PATIENT = _any(
    r"^\W*" + _words("on (?:physical )?exam\\w*, exam\\w*, (?:the )?(?:patient|proband)(?!'s), today")
)

# A cue reaches no further than these.
_BREAK = _any(
    _words("""but, however, although, though, except, yet, whereas, while, which, who, until, because, since, due to,
        despite, apart from, aside from, other than, besides, instead, positive for, (?<!present )with"""),
    r"(?:,|\band) (?:he |she |they |there |now |also |still |just )*"
    + _words("has, have, had, is, was, were, are, shows?, reports?, developed, presents?, only"),
    r"[(:]| - ",
)
_NO_DENIAL = _any(
    _words("no, not, without")
    + r"(?: (?:any|further|significant|clear|much|real|recent|known))* "
    + _words(r"""improve\w*, changes?, increase, decrease, reduction, relie\w+, respon\w+, worse\w*, progression,
        effect, benefit, control\w*, cause, explanation, treatment, medications?, help\w*, resol\w+,
        doubt, only, just, differences?"""),
    r"\bno (?:further|more) (?=@)",
    r"\bno(?: [\w-]+){1,4} (?:cause|explanation|reason) (?:of|for)\b",
)
_DENIAL = _any(
    _words("""no, without, w/o, never, neither, nor, den(?:y|ies|ied|ying), neg(?:ative)? for,
        free (?:of|from), absence of, ruled out, lacks, not, cannot (?:see|feel|appreciate|elicit)"""),
    r"n't\b|\bnon[- ]?(?=@)|\b(?:normal|absent) (?=@)",
)
_HAVING = _any(
    r" (?:\w+ly |yet |ever )?(?:have|had|show|report|experienc|exhibit|develop|complain|suffer|reveal|demonstrat"
    r"|present|see|appreciat|not|find)"
)
_LEAD = r"^[\s:?=(-]*(?:(?:is|are|was|were|ha(?:s|ve) been|remains?|seems?|now) )*"
_DENIED_AFTER = _any(
    _LEAD
    + _words("none, no, nil, never, absent, denied, neg(?:ative)?, normal")
    + r"\s*(?:$|[,)]|"
    + _words("noted, seen, reported, bilaterally, on, at, since, today, and")
    + ")",
    _LEAD
    + _words("""not (?:seen|noted|present|appreciated|observed|found|reported|detected|elicited|evident|identified),
        not (?:apparent|palpable|heard), ruled out, excluded"""),
    r"^ ?\(-(?:ve)?\)",
)
_DOUBT = _any(
    _words(r"""possibl[ey], probabl[ey], perhaps, maybe, questionabl[ey], question of, query, suspect\w*,
        suspicio\w+, presum\w+, equivocal, r/o, rule out, exclude,
        concern(?:s|ed|ing)? (?:for|about|of|that), risks? (?:of|for),
        (?:unclear|uncertain|unsure|unknown|not sure) (?:about|of), whether, if, in case,
        no longer, prevent,
        (?:evaluat|screen|monitor|watch|test|assess|check|work|look)\w*(?:[- ]up)? for,
        (?:unable|difficult|not able|hard) to (?:assess|evaluate|examine|determine|tell)"""),
    _words("may, might, could") + r"(?: [\w-]+){0,3} (?=@)|\?\s*(?=@)",
)
_DOUBTED_AFTER = _any(
    r"^[\s:(,-]*(?:\w+ ){0,3}?(?:(?:can ?not|can't|not)(?: \w+){0,3}?|to be) "
    + _words("excluded, ruled out, assessed, evaluated, examined, tested, confirmed, known"),
    _LEAD + _words("suspected, (?:may|might|can|could) (?:be present|occur|develop), (?:has |have )?resolved"),
    r"^[- ]free\b",
    _LEAD
    + _words("possible, probable, questionable, (?:un)?likely, unclear, uncertain, unknown, equivocal, doubtful")
    + r"\s*(?:$|[,)])",
    r"^\s*\(?\?(?!\s*(?:no|none|yes|denied)\b)",
)
# The rest of a list, before a cue that comes after it all.
_REST_OF_LIST = _any(r"^(?:,? (?:and|or) |, )(?:[\w-]+,? ){0,8}?(?=(?:are|were|cannot|have been) )")
_ALTERNATIVE = _any(_words("or, nor"))
_PLAIN_MARKS = str.maketrans(
    "\N{RIGHT SINGLE QUOTATION MARK}\N{EN DASH}\N{EM DASH}\n\r\t\N{NO-BREAK SPACE}@", "'--     "
)
_NEAR = 200  # characters that a cue can reach, which also keeps the work linear in a note with no full stops
_OPENING = 80  # characters of a sentence that are searched for its subject
_MOST_WORDS_AFTER_NOT = 2  # "not at all febrile"


def status_under(heading: str) -> str:
    """Return the status of a plain mention under this heading."""
    for pattern, status in _STATUS_OF_HEADING:
        if pattern.search(heading):
            return status
    return "present"


def relative_in(sentence: str) -> str:
    """Return "he" or "she" if the sentence starts by naming such a relative, so the next may go on about them."""
    opening = _BYSTANDER.sub("", sentence[:_OPENING].translate(_PLAIN_MARKS))
    relative = re.match(rf"\W*(?:[\w'-]+ ){{0,3}}?(?:(?P<she>{_SHE})|{_HE})", opening, re.IGNORECASE)
    if not relative:
        return ""
    return "she" if relative["she"] else "he"


def status_of(sentence: str, spans: list[tuple[int, int]]) -> str:
    """Return "present", "absent", "uncertain" or "relative" for the mention whose words are at these spans."""
    first = spans[0][0]
    last = spans[-1][1]
    before = _plain(sentence[max(first - _NEAR, 0) : first])
    gaps = [_plain(sentence[end:start]) for (_, end), (start, _) in pairwise(spans)]
    after = _plain(sentence[last : last + _NEAR])
    rest_of_clause = _BREAK.split(after, 1)[0]
    if _is_a_relatives(before, after, rest_of_clause):
        return "relative"

    start_of_clause = _BREAK.split(before)[-1]
    clause = _NO_DENIAL.sub("", "@".join([start_of_clause, *gaps, ""]))
    endings = {after, _REST_OF_LIST.sub(" ", after)}
    if any(map(_DOUBTED_AFTER.match, endings)) or any(_reaches(cue, rest_of_clause) for cue in _DOUBT.finditer(clause)):
        return "uncertain"
    if re.match(r" (?:until|till|before|prior to)\b", after):
        return "present"  # "No seizures until five" says that there were some
    if any(_denies(cue, rest_of_clause) for cue in _DENIAL.finditer(clause)) or any(map(_DENIED_AFTER.match, endings)):
        return "absent"
    return "present"


def _plain(text: str) -> str:
    return re.sub(" +", " ", text.translate(_PLAIN_MARKS))


def _is_a_relatives(before: str, after: str, rest_of_clause: str) -> bool:
    """Say whether a relative who is no bystander stands nearer to the mention than the patient does."""
    # Each outer search only saves time, since most sentences have no relative.
    if _RELATIVE.search(before):
        since_the_patient = _PATIENT.split(_BYSTANDER.sub("", before))[-1]
        if _RELATIVE.search(since_the_patient):
            return True
    if _RELATIVE_AFTER.match(after):
        return True
    if _RELATIVE_AFTER.search(rest_of_clause):
        until_the_patient = _PATIENT.split(_BYSTANDER.sub("", rest_of_clause))[0]
        return bool(_RELATIVE_AFTER.search(until_the_patient))
    return False


def _reaches(cue: re.Match[str], rest_of_clause: str) -> bool:
    """Say whether a cue covers the mention.

    In "no clefts, high palate" the cue ends at the comma, and in "no fever, cough or rash" it does not.
    """
    after_cue = cue.string[cue.end() :]
    opens_a_list = cue[0].lower().startswith(("den", "neg"))  # "denies", "negative for"
    if opens_a_list or _ALTERNATIVE.search(after_cue + rest_of_clause):
        return True
    return "," not in after_cue.partition("@")[0]


def _denies(cue: re.Match[str], rest_of_clause: str) -> bool:
    """Say whether a cue denies the mention. A bare "not" must be close to it, unlike "does not have"."""
    if cue[0].lower() in ("not", "n't") and not _HAVING.match(cue.string, cue.end()):
        between = cue.string[cue.end() :].partition("@")[0]
        return len(between.split()) <= _MOST_WORDS_AFTER_NOT and not re.search(r",|\band\b", between)
    return _reaches(cue, rest_of_clause)
