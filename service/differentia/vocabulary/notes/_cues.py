"""The words that bear on a mention's status, by what each does. Patterns are for `plain` text, with @ for a name.

The kinds follow ConText (Harkema and others, 2009): some look forward, some look back, and some end a cue's reach.
"""

import re
from enum import StrEnum, auto
from typing import NamedTuple

from differentia.vocabulary.notes._durations import TIME_UNIT
from differentia.vocabulary.notes._verdicts import phrases


class Role(StrEnum):
    # These look forward.
    DENIAL = auto()  # no
    LIST_DENIAL = auto()  # denies: it covers a whole list
    NOT = auto()  # it covers only what comes next
    DOUBT = auto()  # possible
    CONDITION = auto()  # if: it covers the rest of the sentence
    HISTORY = auto()  # h/o
    NO_LONGER = auto()
    # These look back.
    DENIED = auto()  # is absent
    DOUBTED = auto()  # cannot be excluded
    ENDED = auto()  # has settled
    LONG_AGO = auto()  # as a child
    ADVICE = auto()  # call 999
    # These shape the sentence.
    STOP = auto()  # but: no cue reaches across it
    ASIDE = auto()  # a bracket, a colon or a dash, across which a cue may or may not reach
    END_OF_ASIDE = auto()
    COMMA = auto()
    AND = auto()
    OR = auto()
    SLASH = auto()
    VERB = auto()  # has: it starts a new statement, unless it is part of a denial
    DEGREE = auto()  # mild: what it describes is there
    LINK = auto()  # on: "no pain on coughing" denies no cough
    UNCHANGED = auto()  # no improvement: it denies something about the finding, and so affirms that
    BRIDGE = auto()  # evidence of: it changes nothing


JOINS = frozenset({Role.COMMA, Role.AND, Role.OR, Role.SLASH})
DENIALS = frozenset({Role.DENIAL, Role.LIST_DENIAL, Role.NOT, Role.UNCHANGED, Role.NO_LONGER})


class Cue(NamedTuple):
    role: Role
    start: int
    end: int
    words: str


# Parts of the patterns

_NOT = r"(?:could not|not|(?:do|does|did|is|are|was|were|has|have|had|ca|could|wo)n'?t|cannot)"
_ADVERBS = r"(?:(?:\w+ly|yet|ever|even|been|now|since|all|also|then) +)*"
_IS = r"\b(?:(?:is|are|was|were|has|have|had|remains?|seems?|seemed|appears?|appeared|to|be) +)*" + _ADVERBS
# What may follow a word such as "none" that looks back. Before anything else, it looks forward.
_CLOSING_WORDS = phrases(
    "noted, seen, reported, bilaterally, on, at, in, by, today, now, currently, so far, and, but, per"
)
_CLOSE = rf"(?= *(?:$|[,)|]|{_CLOSING_WORDS}))"
_HAVING = phrases(r"""
    ha(?:ve|d|ving), show\w*, report\w*, experienc\w+, exhibit\w*, develop\w*, complain\w*(?: of)?, c/o,
    suffer\w*(?: from)?, reveal\w*, demonstrat\w+, present(?:ed)? with, seen?, appreciated?, noted?, noticed?, find,
    found, endorsed?, describe, identify, detect, elicit, give, get(?:ting)?, got, associated with, accompanied by,
    aware of
""")
_FOUND = phrases("""
    seen, noted, present, appreciated, observed, found, reported, detected, elicited, evident, identified, apparent,
    palpable, heard, demonstrated, visuali[sz]ed
""")
_ENDING = phrases(r"""
    resolved, settled, stopped, ceased, cleared(?: up)?, subsided, gone(?: away)?, went away, abated, disappeared,
    ended, passed(?! (?:urine|a|some|\w+ stools?)), eased off, wor[en] off, remitted, healed, recovered(?! from),
    broke(?! out), faded, finished(?= *$| *,)
""")
_CHANGE = phrases(r"""
    improv\w+, better, worse\w*, chang\w+, increase, decrease, reduction, relie\w+, respon\w+, progression, effect,
    benefit, control\w*, cause, explanation, reason, triggers?, treatment, help\w*, resol\w+, settl\w+, stopp\w+,
    gone, going away, eas(?:ed|ing), clear(?:ed|ing), differences?, radiat\w+, productive, related
""")
_KIND_OF_CHANGE = r"(?:(?:any|further|significant|clear|obvious|much|real|known|recent) +)*"
_KINDS_OF_SIGN = phrases("""
    evidence, signs?, symptoms?, sx, episodes?, complaints?, reports?, features?, findings?, suggestion, sensation,
    feelings?, presence, development, areas?, degree, amount, bouts?, attacks?, indications?, kind, type, sort
""")
# This is a symptom, where "no change in the cough" says that there is still a cough.
_CHANGE_IN_A_FUNCTION = r"\bchanges? +(?:in|to|of) +(?:h[ie][sr] +)?" + phrases("""
    vision, hearing, bowels?, bh, stools?, urine, appetite, weight, voice, speech, sleep, mood, behaviou?r, mental,
    taste, smell
""")

# Denials

_UNCHANGED = rf"\b(?:no|nil|without|never|{_NOT}) +{_KIND_OF_CHANGE}{_ADVERBS}(?!{_CHANGE_IN_A_FUNCTION}){_CHANGE}"
_NOT_FOUND = rf"{_IS}not +{_ADVERBS}{_FOUND}(?! +(?:any|with|to)\b| +@)"
_IS_ABSENT = _IS + phrases("""
    none, no, nil, never(?: occurred| happened)?, not at all, absent, denied, denies, neg(?:ative)?, normal,
    ruled out, excluded
""")
_IS_ZERO = r"(?:(?<=[:=]) *|\b(?:x ?|(?:score|grade):? +))0(?:/\d+)?(?![\d.])"
_DENIES = phrases("""
    den(?:y|ies|ied|ying), deines, denes, deneis, denys, neg(?:ative)?s? for, negatives (?:include|are|were),
    unremarkable for, ruled out for, free (?:of|from)
""")
_NO = phrases("no, nil, none, neg, without, w/o(?:ut)?, wo, sans, n/o, never, neither, absence of, lacks, ruled out")

# Doubts

_NOT_ASSESSED = rf"\b(?:(?:can ?not|{_NOT})(?: +\w+){{0,2}}?|to +be) +" + phrases("""
    excluded, ruled out, assessed, evaluated, examined, tested, confirmed, known, checked, asked, measured
""")
_UNSURE_OF = phrases(rf"""
    (?:unclear|uncertain|unsure|unknown|not sure|not clear)(?: about| of| if| whether),
    (?:unable|difficult|not able|hard) to (?:assess|evaluate|examine|determine|tell|say),
    {_NOT} (?:rule out|exclude|recall|remember|know|ask\w*|check\w*|say|tell|deny), either no
""")
_IS_UNSURE = _IS + phrases("""
    suspected, possible, probable, questionable, (?:un)?likely, unclear, uncertain, unknown, equivocal, doubtful,
    unsure, not sure, maybe, n/a, fine, ok, okay, unremarkable, nad, wnl, declined(?: to answer)?, refused
""")
_POSSIBLE = phrases(r"""
    possibl[ey], poss, probabl[ey], perhaps, maybe, questionabl[ey], question of, query, suspect\w*, suspicio\w+,
    presum\w+, equivocal, r/o, rule out, exclude, whether, unlikely, less likely, doubt, vs, versus,
    concern(?:s|ed|ing)? (?:for|about|of|that), worried (?:about|that), afraid of, fear of, asked about, may, might,
    could, would, (?:evaluat|screen|monitor|test|assess|check|work|look)\w*(?:[- ]up)? for
""")

# What may yet happen

_IF = phrases(r"""
    if, unless, in case, in the event, should (?:he|she|they|you|pt|patient|there|the|any),
    (?:return|come back|call|re-?attend|re-?present|rtc|rted)\b(?: [\w/&]+){0,4}? (?:for|with|when),
    (?:monitor|watch|look|observe|alert)(?:ing)?(?: out)? for, seek, warn(?:ed|ing)(?! signs? +(?:present|of note)),
    advis\w+, advice, counsel\w+, educat(?:ed|ion), safety[- ]?net\w*, precautions, aware of, told to, instructed,
    discussed, explained, expect, prn, p\.r\.n, as (?:needed|required), when (?:needed|required), side[- ]effects?,
    adverse, (?:can|may|might|could|will) (?:cause|lead to|get|develop|experience), risks? (?:of|for), prevent\w*,
    prophyla\w+, avoid, allergic to, allerg(?:y|ies)(?! *,\sno\b), intoleran(?:t|ce), reaction to,
    (?:makes?|gives?) (?:him|her|them|me)
""")
_WHAT_TO_DO = phrases(r"""
    should, must, (?:to |please )?(?:call|ring|phone|dial|attend|return|go to|come back)(?! pain), 999, 911,
    (?:would|will) (?:need|require|warrant), warrants?, develops?(?= *$| *,), occurs?(?= *$| *,)
""")

# What is over

_HAS_ENDED = phrases(f"""
    {_IS}{_ENDING}, (?:none|nil|nothing|not|no more|no episodes) (?:since|for \\w+),
    not (?:now|any ?more|any longer|today|currently|at present), (?:now|currently) (?:none|absent),
    no longer(?= *$| *,| +present| +an? ), in remission
""")
_NO_LONGER = phrases(r"""
    no longer, (?:no|nil|without|not had)(?: any)? (?:further|more|recurren\w+), resolution of, recovered from,
    got over
""")
_SHORT_HISTORY = rf"(?:\d+/\d+|(?<=[\d -]){TIME_UNIT}'?|recent|acute|short) +(?:history|hx|h/o)(?: +of)?\b"
_HISTORY_OF = phrases(r"""
    (?:history|hx) (?:of|(?:is )?(?:significant|notable|positive) for), h/o, hx(?= +@), pmhx?, previous, prior(?! to),
    used to, former, s/p, status post, remote, childhood(?= +@)
""")
_LONG_AGO = phrases(r"""
    in (?:the )?past(?! +(?:\d|few|two|three|couple|week|day|month|hour|year)), previously, last time, at birth,
    (?:last|previous|prev) (?:episode|admission|pregnancy|visit), (?:at age|aged) \d+(?= *$| *,),
    as an? (?:child|baby|teenager|infant), in (?:childhood|infancy), (?:years?|yrs?|months) ago, last year,
    in (?:\w+ )?(?:19|20)\d\d,
    in (?:january|february|march|april|may|june|july|august|september|october|november|december)
""")

# The sentence's shape

_BUT = phrases("""
    but, however, although, though, except, yet, whereas, which, who, because, since, due to, secondary to, despite,
    apart from, aside from, other than, besides, instead, so, until, given
""")
_AFFIRMS = phrases(r"""
    endorse[sd], admit(?:s|ted|ting)? to, admits, c/o, complain\w* of, pos(?:itive)? for,
    present(?:s|ed|ing)(?: with)?, p/w, report(?:s|ed), describe[sd], note[sd], notice[sd], state[sd], says, mentions,
    confirms, acknowledges, ha(?:s|ve|d|ving), is, are, was, were, does, did, shows?, showed, feels?, felt,
    remain(?:s|ed), became, looks, appears, seems, developed, experienc(?:es|ed|ing), gets, getting, started, began,
    still, now, only, just, also
""")
_DEGREE = phrases(r"""
    mild(?:ly)?, moderate(?:ly)?, severe(?:ly)?, marked(?:ly)?, slight(?:ly)?, some, very, a bit, a little, minimal,
    occasional(?:ly)?, intermittent, ongoing, persistent, constant, worsening, feeling, mainly, mostly, quite,
    lots of, plus, positive
""")

# Where several match at one place, the first counts. None may have a capturing group, since its place tells its role.
_PATTERNS = (
    (Role.UNCHANGED, _UNCHANGED),
    (Role.STOP, phrases("not only, not just, no doubt")),
    (Role.DOUBTED, _NOT_ASSESSED),
    (Role.ENDED, _HAS_ENDED),
    (Role.ENDED, r"(?<=@)[- ]free\b(?! +of)"),
    (Role.NO_LONGER, _NO_LONGER),
    (Role.DOUBT, _UNSURE_OF),
    (Role.DENIED, _NOT_FOUND),
    (Role.DENIED, _IS_ABSENT + _CLOSE),
    (Role.DENIED, _IS_ZERO),
    (Role.DOUBTED, _IS_UNSURE + _CLOSE),
    (Role.DOUBTED, phrases("(?:may|might|can|could) (?:be present|occur|develop), if any(?= *$| *[,)])")),
    (Role.LIST_DENIAL, _DENIES),
    (Role.LIST_DENIAL, r"-ve +for\b"),
    (Role.DENIAL, rf"\b{_NOT} +{_ADVERBS}{_HAVING}"),
    (Role.DENIAL, _NO),
    (Role.NOT, rf"\b{_NOT}\b|\bnon[- ]?(?=@)|\b(?:normal|absent|negative|zero) +(?=@)"),
    (Role.NOT, r"(?<![\d./:-])0 +(?=@)"),
    (Role.BRIDGE, phrases("(?:would|should) be (?:\\w+ )?grateful if you (?:would|could)")),
    (Role.CONDITION, _IF),
    (Role.CONDITION, r"\bshould +(?=@)"),
    (Role.ADVICE, _WHAT_TO_DO),
    (Role.DOUBT, _POSSIBLE),
    (Role.DOUBT, r"\+/-|\?(?= ?[\w@])"),
    (Role.VERB, _SHORT_HISTORY),
    (Role.HISTORY, _HISTORY_OF),
    (Role.LONG_AGO, _LONG_AGO),
    (Role.STOP, _BUT),
    (Role.VERB, _AFFIRMS),
    (Role.VERB, r"\+ve +for\b"),
    (Role.DEGREE, _DEGREE),
    (Role.BRIDGE, rf"{_KINDS_OF_SIGN} +(?:of|for|to +suggest|suggestive +of|consistent +with)\b"),
    (Role.BRIDGE, _CHANGE_IN_A_FUNCTION),
    (Role.BRIDGE, phrases(r"(?:problems?|issues?|trouble) with, such as, including, e\.g, i\.e, eg, ie, like, any of")),
    (Role.LINK, phrases("on, in, when, while, whilst, after, during, for, from, to, of, by, at, before, about")),
    (Role.ASIDE, r"[(:=>?]|(?<= )-(?= )|(?<=\S)-(?= )|\bwith\b"),
    (Role.END_OF_ASIDE, r"\)"),
    (Role.OR, r"(?:, *)?\b(?:and/or|or|nor)\b"),
    (Role.AND, r"(?:, *)?\band\b"),
    (Role.COMMA, r",(?!\d{3}\b)"),
    (Role.SLASH, r"(?<!\d)[/&+]"),
)
# A cue starts only where a word or a mark does, which spares most of the work.
_START_OF_CUE = r"(?:\b(?=\w)|(?=[^\w\s@])|(?<=@)(?= ))"
_GROUP_FOR_EACH = "|".join(f"({pattern})" for _, pattern in _PATTERNS)
_ANY_CUE = re.compile(f"{_START_OF_CUE}(?:{_GROUP_FOR_EACH})")


def cues_in(text: str) -> list[Cue]:
    """Return the cues of a sentence whose names are hidden, in order."""
    cues = []
    for found in _ANY_CUE.finditer(text):
        role, _ = _PATTERNS[(found.lastindex or 1) - 1]
        words = " ".join(found[0].split())
        cues.append(Cue(role, found.start(), found.end(), words))
    return cues
