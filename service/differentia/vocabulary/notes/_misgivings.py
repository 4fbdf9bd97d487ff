"""The last check on a mention that would go into the case: words nearby that say it may be no report of the patient.

No rule works out what these do. They only make the mention uncertain.
"""

import re

from differentia.vocabulary.notes._sentence import Sentence
from differentia.vocabulary.notes._verdicts import PRESENT, Span, phrases

# The finding's name only describes one of these: "falls clinic", "seizure precautions".
_THINGS = phrases(r"""
    clinics?, team, nurse, service, unit, pathway, protocol, referral, risks?, precautions?, prevention, prophylaxis,
    advice, leaflets?, information, education, management, plan, charts?, diary, screen(?:ing)?, questionnaire, scale,
    score(?! +(?:of +)?[1-9]), assessment, mats?, alarm, pads?, pots?, samples?, cultures?, tests?, tablets?, pills?,
    medicines?, medications?, meds, mixture, syrup, drops, relief, injections?, vaccines?, jabs?, reflex, impulse
""")
_THING_AFTER = re.compile(rf"(?:(?: and | ?/ ?)@+)? (?P<words>{_THINGS})")
_WORD_BEFORE = re.compile(r"(?P<words>\b(?:anti|last|intentional|deliberate|o|x))(?<!\d x)(?<!/o)[ -]$")

# Before a mention, these may open advice, or what is said of patients in general.
_ADVICE = phrases(r"""
    asked about, aware, knows to, understands, to report, notify, inform, sos, inb, tcb, s/n, sn, red flags?,
    alarm (?:features|symptoms), leaflets?, card, helpline, consent(?:ed)? for, causes, produces, mentions(?= +@+ *$),
    read (?:online|that), thought (?:s?he|it|i), 111, 999, 911, (?:er|ed|a&e|rter|hospital) for, stay off, hold,
    (?:tick|circle|select) (?:any|all)
""")
_AIMS = phrases("goals?, aims?, targets?, ensure, once(?= +$), keep")
_ADVICE_BEFORE = re.compile(f"(?P<words>{_ADVICE})")
_AIM_BEFORE = re.compile(f"(?P<words>{_AIMS})")
# After it, these may make it the subject of such a thing.
_REMARKS = phrases(r"""
    discussed, explained, can (?:last|take|be|happen|persist), (?:is|are) (?:common|usual|expected|a side effect),
    myself
""")
_REMARK_AFTER = re.compile(rf"(?:(?:[@ /]|\band\b|\bor\b)*|(?: \w+){{1,2}} )(?P<words>{_REMARKS})")
_EMERGENCY_AFTER = re.compile(r"(?:[@ ,/]|\band\b|\bor\b)*(?:=+|-+)>? *(?P<words>a&e|ed|er|111)\b")

# A number beside one of these is not the patient's present measurement.
_OTHER_QUANTITY = phrases("""
    usual(?:ly)?, baseline, ideal, previous, prev, birth, dry, fo?etal, room, csf, urine, urinary, pleural,
    transfuse at
""")
_OTHER_QUANTITY_BEFORE = re.compile(rf"(?P<words>{_OTHER_QUANTITY}) +$")
_NEAR = 25  # characters, within which a word counts as right before a name


def misgiving(sentence: Sentence, span: Span, status: str) -> str:
    """Return the words that keep a present or absent mention out of the case, or nothing."""
    text = sentence.text
    nearby = max(span.start - _NEAR, 0)
    signs = [_THING_AFTER.match(text, span.end), _AIM_BEFORE.search(text, nearby, span.start)]
    if status == PRESENT:
        signs.append(_WORD_BEFORE.search(text, nearby, span.start))
        signs.append(_REMARK_AFTER.match(text, span.end))
        signs.append(_EMERGENCY_AFTER.match(text, span.end))
    if status == PRESENT and not sentence.is_recent(span):
        signs.append(_ADVICE_BEFORE.search(text, 0, span.start))
    return next((sign["words"] for sign in signs if sign), "")


def other_quantity(text: str, span: Span) -> str:
    """Return the "birth" of "birth weight 3.2 kg", or nothing."""
    found = _OTHER_QUANTITY_BEFORE.search(text, max(span.start - _NEAR, 0), span.start)
    return found["words"] if found else ""
