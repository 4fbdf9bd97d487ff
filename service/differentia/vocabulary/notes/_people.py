"""Whether a mention is about someone other than the patient: a relative, or a contact."""

import re

from differentia.vocabulary.notes._verdicts import RELATIVE, Span, Verdict, any_of, phrases

_SHE = phrases(
    "mother, mum, mom, sister, daughter, aunt, niece, grandmother, grandma, wife, girlfriend, gf, granddaughter"
)
_HE = phrases("father, dad, brother, son, uncle, nephew, grandfather, grandpa, husband, boyfriend, bf, grandson")
_OTHERS = phrases(r"""
    sisters, brothers, daughters, sons, aunts, uncles, nieces, nephews, siblings?, sibs?, cousins?,
    (?:grand)?parents?, relatives, relative(?= +(?:with|ha[sd]|who|is|was)\b|[^\w@]*$), family members?,
    (?:his|her) twin, partner, spouse, fianc\w+, (?:his|her|their|my|your) (?:child(?:ren)?|baby|toddler), kids,
    grandchild(?:ren)?, children(?= +(?:also|both|all|at home)), co-?workers?, colleagues?, boss, friends?,
    neighbou?rs?, (?:his|her) teacher, (?<!old\s)carer, (?:flat|room|house|class|work|team) ?mates?, contacts,
    (?:sick|ill|close|household|a) contact, household, someone, somebody, everyone, (?:nobody|no one|anyone) else,
    (?:his|her) \d+[ -]year[ -]old, other (?:people|children|staff|residents|students), (?:others|people) (?:at|in),
    dog, cat, (?:whole|rest of(?: the)?) family, family(?= +(?:also|all|ha(?:s|ve)|unwell))
""")
SOMEONE_ELSE = f"(?:{_SHE}|{_HE}|{_OTHERS})"
_TELLING = phrases(r"""
    report\w*, note[sd]?, notice[sd]?, state[sd]?, says?, said, describe[sd]?, den(?:y|ies|ied), thinks?, thought,
    observe[sd]?, recall\w*, endorse[sd]?, mention\w*, brings?, feels? (?:that|s?he), felt (?:that|s?he), brought,
    call(?:ing|ed), phoned, rang, tells?, told, express\w*, (?:is |are |was |were )?(?:worried|concerned), concerns?,
    (?:is|are|were) (?:healthy|well|unaffected|unrelated)
""")
_BESIDE = phrases("""
    per, by, from, like, unlike, than, as (?:does|do|did|is|has|in), (?:according|born|spoke) to,
    (?:here|came|comes|lives|attends|seen|presents|compared|discussed|shares?) with
""")
# Someone who tells the story, or whom the patient is compared with, is not the one who has the finding.
_BYSTANDER = any_of(
    rf"{SOMEONE_ELSE}(?:'s?)? (?:also |has |have |had |first )*{_TELLING}(?! (?:that )?(?:he|she) (?:him|her)self)",
    r"\b(?:child|son|daughter|boy|girl|baby|infant) of(?: [\w-]+){0,3} (?:parents|mother)\b",
    rf"{_BESIDE}(?: [\w-]+){{0,3}}? {SOMEONE_ELSE}(?: and (?:\w+ )?{SOMEONE_ELSE})?(?!,? (?:who|with)\b)",
    rf"\b(?:patient|proband|he|she) and (?:[\w-]+ ){{1,3}}{SOMEONE_ELSE}",
    rf"{SOMEONE_ELSE} of(?: [\w-]+){{0,3}} (?:parents|couple|patients)\b",
    rf"^\W*an? {SOMEONE_ELSE} and (?:h[ei][rs] )?{SOMEONE_ELSE}",  # a report's own patients
    r"\b(?:no|nil|denies)(?: \w+){0,2} (?:contacts?|exposure)\b",
    r"\b(?:dog|cat) (?:bite|scratch)",
)
_OTHER_PERSON = any_of(
    SOMEONE_ELSE,
    phrases("family (?:history|hx), f(?:m|am)?hx, f/?h, exposed to, exposure to, contact with, outbreak"),
    r"\b[mp]aternal (?=@)",
)
_OTHER_PERSON_AFTER = any_of(
    rf"[^,]*?{phrases('in, among, affects?, affecting, affected')}(?: [\w'-]+){{0,4}}? {SOMEONE_ELSE}",
    r"[^,]*?"
    + phrases(r"""
        (?:runs?|running) in (?:the|his|her|their) family, going (?:a?round|through),
        on (?:the|his|her) (?:\w+'s|[mp]aternal) side
    """),
    rf"[^\w@]*[(:-] ?(?:\w+ ){{0,2}}{SOMEONE_ELSE} ?(?:\)|$)",
)
_PATIENT = any_of(
    phrases(
        "(?:the|our|this) (?:patient|proband|child|baby|boy|girl), patient, pt, (?:but|and|while|whereas) (?:he|she|i)"
    )
    + "(?!'s)",
    r"(?<!that )" + phrases("(?:he|she) (?:him|her)self"),
)
_END_OF_CLAUSE = re.compile(phrases("but, however, although, whereas, while, which, who, and (?:he|she|has|had)"))
_MAY_NAME_SOMEONE = any_of(_OTHER_PERSON.pattern, r"\bfamily\b|\bside\b|\bgoing\b")
_NEAR = 200  # characters between a person and a mention
_WORDS_OF_A_CUE = 3  # "in his sister"
_OPENING = 80  # characters of a sentence that are searched for its subject
_SUBJECT = re.compile(rf"\W*(?:[\w'-]+ ){{0,3}}?(?:(?P<she>{_SHE})|(?P<he>{_HE})|{_OTHERS})")
PRONOUNS = ("he", "she", "they")
_NO_NEW_SUBJECT = ("has", "had", "have", "is", "was", "also", "both")


def names_someone(text: str) -> bool:
    """Say whether a sentence may be about anyone else. Most are not, and need no closer look."""
    return bool(_MAY_NAME_SOMEONE.search(text))


def someone_else_in(text: str) -> str:
    """Return the first words that name someone who is no bystander, or nothing."""
    person = _OTHER_PERSON.search(_BYSTANDER.sub("", text))
    return person[0].strip() if person else ""


def of_someone_else(text: str, span: Span) -> Verdict | None:
    """Return a verdict if someone who is no bystander stands nearer to the mention than the patient does."""
    before = text[max(span.start - _NEAR, 0) : span.start + 1]
    since_the_patient = _PATIENT.split(_BYSTANDER.sub("", before))[-1]
    if person := _OTHER_PERSON.search(since_the_patient):
        return Verdict(RELATIVE, person[0].strip())

    rest_of_clause = _END_OF_CLAUSE.split(text[span.end : span.end + _NEAR], 1)[0]
    until_the_patient = _PATIENT.split(_BYSTANDER.sub("", rest_of_clause))[0]
    if person := _OTHER_PERSON_AFTER.match(until_the_patient):
        last_words = person[0].split()[-_WORDS_OF_A_CUE:]
        return Verdict(RELATIVE, " ".join(last_words))
    return None


def words_that_go_on(text: str) -> tuple[str, ...]:
    """Return the words with which the next sentence may go on about someone else, if this one starts by naming them."""
    opening = text[:_OPENING]
    subject = _SUBJECT.match(opening) and _SUBJECT.match(_BYSTANDER.sub("", opening))
    if not subject:
        return ()
    pronouns = (subject.lastgroup,) if subject.lastgroup else PRONOUNS
    return (*pronouns, *_NO_NEW_SUBJECT)
