"""A note's headings, and the section that each sentence is in."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from differentia.vocabulary.notes._clauses import by_clause
from differentia.vocabulary.notes._durations import is_recent
from differentia.vocabulary.notes._people import someone_else_in
from differentia.vocabulary.notes._sentence import Sentence
from differentia.vocabulary.notes._splitting import sentences_in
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
    phrases,
    plain,
)


class Section(NamedTuple):
    heading: str = ""
    status: str = PRESENT  # of a mention that has no cue of its own
    is_firm: bool = False  # it has that status whatever its cues: a denial in the family history is still the family's
    is_plan: bool = False  # it goes on past blank lines and lesser headings
    is_examination: bool = False


class Passage(NamedTuple):
    """A sentence of the note."""

    start: int
    text: str
    heading_end: int  # of a heading that opens it, or 0
    section: Section
    part: str  # of the body, from a heading on the same line: the "Ears" of "Ears: low set"


_FAMILY = phrases("family(?: medical)?(?: history| hx)?, pedigree, f(?:m|am)?hx?, (?:sick |ill )?contacts?, exposures?")
_PLAN = phrases(r"""
    plans?, advice, management, mx, instructions?, recommendations?, safety[- ]?net\w*, precautions, counsel+ing,
    education, disposition, next steps, actions?, orders, warning signs, when to \w+
""")
_DRUGS = phrases(r"""
    (?:current |regular |home )?(?:medications?|medicines|meds), drugs?(?: history| hx)?, dhx?, rx, tx, prescri\w+,
    treatments?, allerg\w+, adrs?, intolerances?, side[- ]effects?, adverse \w+, follow[- ]?up, f/u, prn
""")
_PAST = phrases(r"""
    past(?: \w+){0,3}, p[ms]hx?, (?:medical|surgical|previous|psychiatric) (?:history|hx), background, b/?g,
    problem list, comorbidities, previous\w*, resolved
""")
_OPINIONS = phrases("""
    differentials?(?: diagnos[ei]s)?, ddx?, possible, rule out, r/o, ice, ideas, a/p, a&p, red flags?, checked,
    checklist, screening, questions
""")
_DENIED = phrases("(?:pertinent )?negatives?(?: for)?, denie[sd], absent, not present, excluded")
_EXAMINATION = phrases(r"(?:on |physical )?exam\w*, o/e, oe, ex, pe, objective, obs\w*, vitals?(?: signs)?")
_ACCOUNT = phrases(r"""
    history(?: of present\w* \w+)?, hx, hpi, hpc, pc, cc, (?:presenting |chief )?complaints?, subjective,
    presentation, ros, review of (?:systems|symptoms), systems? (?:review|enquiry), symptoms?, sx, impression, imp,
    assessment, diagnos[ei]s, dx, findings?, results?, labs?, bloods, investigations?, ix, summary, course, reasons?,
    indications?, social(?: history| hx)?, shx?, positives?, positive for, endorses, reports, c/o, today, now,
    currently
""")
# Lesser headings, which name a part or a test. So does any word of the network's own names.
_PARTS = phrases(r"""
    general\w*, gen, constitutional, systemic, head, heent, ent, eyes?, ears?, nose, mouth, throat, neck, chest,
    lungs?, pulm\w*, resp\w*, heart, cardi\w+, cvs?, rs, abd\w*, gi, gastro\w*, gu, genit\w+, urin\w+, renal, back,
    spine, msk, musculo\w+, extremities, ext, limbs?, hands?, feet, knee, hip, skin, derm\w*, integument\w*, neuro\w*,
    cns, psych\w*, mental, mood, endo\w+, h(?:a)?em\w+, lymph\w*, breasts?, pelvi\w+, rectal, vascular, appearance,
    bowels?, ecg, ekg, [cf]bc, bmp, lfts?, ua, urinalysis, echo\w*, doppler, x-?ray, cxr, ct, mri, imaging,
    ultrasound, biopsy, \w+(?:ology|scopy|graphy|gram)
""")
_OTHER_LESSER = phrases(r"""
    description, interpretation, comments?, conclusions?, procedures?, notes?, other, associated, assoc, onset,
    problems?, issues?, update, day, triage, patient, pt, name, sex, gender, status
""")
_SECTIONS = (
    (re.compile(r"\breason|\bindication|\breview of"), Section()),
    (re.compile(_FAMILY), Section(status=RELATIVE, is_firm=True)),
    (re.compile(r"(?:assessment|impression|imp)\W+(?:and +)?plan"), Section(status=UNCERTAIN, is_plan=True)),
    (re.compile(rf"{_PLAN}|^p$"), Section(status=HYPOTHETICAL, is_firm=True, is_plan=True)),
    (re.compile(_DRUGS), Section(status=HYPOTHETICAL, is_firm=True)),
    (re.compile(_PAST), Section(status=PAST)),
    (re.compile(_DENIED), Section(status=ABSENT)),
    (re.compile(_OPINIONS), Section(status=UNCERTAIN)),
    (re.compile(rf"{_EXAMINATION}|^o$"), Section(is_examination=True)),
    (re.compile(rf"{_ACCOUNT}|^[sa]$"), Section()),
)
_PART = re.compile(_PARTS)
_NEUTRAL = re.compile(_OTHER_LESSER)
_REVIEW = re.compile(phrases("ros, review, enquiry"))  # whose parts are asked about, and not examined
_KNOWN = "|".join((_FAMILY, _PLAN, _DRUGS, _PAST, _OPINIONS, _EXAMINATION, _ACCOUNT))
_BULLET = r"[ #•>-]*(?:\d{1,2}[.)] *)?"
_HEADING = re.compile(
    rf"{_BULLET}(?:"
    r"(?P<before_colon>[a-z][a-z /&'()-]{0,40}?) *:"
    rf"|(?P<known>(?:(?:{_KNOWN})(?: +and +| *[/&] *| +)?){{1,3}})(?: *$| *- )"
    r"|(?P<short>p[ms]hx?|f(?:am)?hx?|dhx?|shx?|o/e|hpc|hpi|ros|ddx|plan|meds)\b"
    r")"
)
_WHOLE_HEADING = re.compile(_KNOWN)
_NUMBER_OF_A_FIELD = re.compile(r" *[<>]?\d+(?![./)]\d? +[a-z]{4})")  # but not the 1 of "1. rest"
_LONGEST_BULLET = 8  # characters, with its indent
_CAPITALS = re.compile(r"[ \t#*-]*[A-Z][A-Z /&]{3,40}[ \t\r*]*")
_STARTS_AS_ITEM = re.compile(r"[ \t]*(?:[-*•>]|\d{1,2}[.)]|\[)")
_BACK_TO_PATIENT = re.compile(
    r"\W*"
    + phrases(r"""
        (?:on )?(?:physical )?exam\w*, (?:the )?(?:patient|proband|pt)(?!'s), today, now, currently, c/o,
        (?:s?he )?(?:complain\w+|present(?:s|ed|ing)), (?:bp|hr|pulse|temp|sats) \d+
    """)
)

_LATER_HEADING = re.compile(
    rf"(?<=[ ,])(?:{_FAMILY}|{_PLAN}|{_DRUGS}|{_PAST}|\b(?:o/e|ex|exam|imp|hpc|hpi|ros|shx?|ddx)) *:"
)
_LATER_CAPITALS = re.compile(r"(?<= )(?!NO |NONE |YES |NIL )[A-Z][A-Z /&()-]{3,40}:")


class Outline:
    """Reads one note from the top, and keeps track of the section."""

    def __init__(self, is_finding: Callable[[str], bool], is_part: Callable[[str], bool]) -> None:
        """The two functions say whether a heading names one of the network's findings, or has a word of one."""
        self._is_finding = is_finding
        self._is_part = is_part
        self._section = Section()
        self._has_own_line = False  # the section's heading does, so what follows is surely its content
        self._of_line: Section | None = None  # under a lesser heading, which ends with its line
        self._part = ""

    def passages(self, note: str) -> Iterator[Passage]:
        end = 0
        previous = ""
        for start, text in _sentences(note):
            lowered = plain(text)
            line_breaks = note.count("\n", end, start)
            line_start = note.rfind("\n", max(start - _LONGEST_BULLET, 0), start + 1) + 1
            is_item = bool(line_breaks and _STARTS_AS_ITEM.match(note, line_start or start))
            self._move_on(line_breaks, is_item, previous, lowered)
            heading_end = self._take_heading(text, lowered)
            yield Passage(start, text, heading_end, self._of_line or self._section, self._part)
            end = start + len(text)
            previous = lowered[heading_end:].strip()

    def _move_on(self, line_breaks: int, is_item: bool, previous: str, text: str) -> None:
        """End the section, or start a list's, by what lies between the previous sentence and this one."""
        section = self._section
        if line_breaks:
            self._of_line = None
            self._part = ""
        if section.is_plan:
            return
        if line_breaks and (lead_in := _lead_in(previous, is_item)):
            self._enter(lead_in, has_own_line=True)
            return

        is_paragraph = line_breaks > 1 and bool(previous) and not (is_item and self._has_own_line)
        if is_paragraph:
            self._section = Section()
        elif section.status != PRESENT and previous and not is_item:
            self._section = self._section_after_content(text, is_new_line=line_breaks > 0)

    def _section_after_content(self, text: str, is_new_line: bool) -> Section:
        """Return the section of a sentence that has no bullet, and follows the first of a heading's content."""
        section = self._section
        if _BACK_TO_PATIENT.match(text):
            return Section()  # "Today he complains of ..."
        if self._has_own_line:
            return section
        if section.status == ABSENT or (is_new_line and is_recent(text)):
            return Section()  # after "Denies: fever", or "Cough 3/7" on the line below "PMH: asthma"
        if is_new_line and section.status == HYPOTHETICAL:
            return section._replace(status=UNCERTAIN, is_firm=False)  # the line below "Allergies: none"
        return section

    def _take_heading(self, text: str, lowered: str) -> int:
        """Enter the section of a heading that opens the sentence. Return where the heading ends, or 0."""
        heading, end = _opening_words(text, lowered)
        if not heading or not self._is_heading(heading, lowered[end:]):
            return 0
        has_own_line = not lowered[end:].strip()
        section = _section_of(heading)
        if section is None:
            self._enter_lesser(heading, has_own_line)
            return end
        # The drugs or the red flags of a plan are a part of it.
        is_within_plan = self._section.is_plan and not section.is_plan and section.status != PRESENT
        if not is_within_plan:
            self._enter(section._replace(heading=heading), has_own_line)
        return end

    def _is_heading(self, words: str, rest: str) -> bool:
        if _WHOLE_HEADING.fullmatch(words):
            return True
        if _NUMBER_OF_A_FIELD.match(rest) or self._is_finding(words):
            return False  # "Age: 61", or "Seizures: none"
        # "Return if: fever" is read as a sentence.
        section = _section_of(words)
        has_own_status = section is not None and section.status != PRESENT
        return has_own_status or status_after(words).status == PRESENT

    def _enter_lesser(self, heading: str, has_own_line: bool) -> None:
        """Take a heading that names a part of the body, or one that is not known, under which all is uncertain."""
        self._part = heading
        parent = self._section
        if parent.is_plan or (parent.status != PRESENT and self._has_own_line):
            return  # "Cardiac:" below "Family history:" is still the family's
        if _NEUTRAL.search(heading):
            lesser = Section(heading)
        elif _PART.search(heading) or self._is_part(heading):
            lesser = Section(heading, is_examination=not _REVIEW.search(parent.heading))
        else:
            lesser = Section(heading, UNCERTAIN)
        if parent.status == PRESENT and not has_own_line:
            self._of_line = lesser
        else:
            self._enter(lesser, has_own_line)

    def _enter(self, section: Section, has_own_line: bool) -> None:
        self._section = section
        self._has_own_line = has_own_line
        self._of_line = None


def _opening_words(text: str, lowered: str) -> tuple[str, int]:
    """Return the words that are written as a heading is, and where they end."""
    if found := _HEADING.match(lowered):
        return found[found.lastgroup or 0].strip(), found.end()
    words = lowered.strip(" #-")
    if _CAPITALS.fullmatch(text) and (_PART.fullmatch(words) or _NEUTRAL.fullmatch(words)):
        return words, len(text)
    return "", 0


def _sentences(note: str) -> Iterator[tuple[int, str]]:
    """Yield each sentence with its place. A heading in the middle of a line starts a new one."""
    for start, text in sentences_in(note):
        cuts = [0, *_later_headings(text), len(text)]
        for cut, next_cut in pairwise(cuts):
            yield start + cut, text[cut:next_cut]


def _later_headings(text: str) -> list[int]:
    """Return where the headings start that do not open the sentence."""
    if ":" not in text:
        return []
    lowered = plain(text)
    first = _HEADING.match(lowered)
    body = first.end() if first else 0
    starts = {}  # by where each ends, so that "FAMILY HISTORY:" is one heading
    for heading in _LATER_HEADING.finditer(lowered, body):
        starts[heading.end()] = heading.start()
    for heading in _LATER_CAPITALS.finditer(text, body):
        if _section_of(heading[0].lower()):
            starts[heading.end()] = heading.start()
    return sorted(starts.values())


def _section_of(heading: str) -> Section | None:
    for pattern, section in _SECTIONS:
        if pattern.search(heading):
            return section
    return Section(status=RELATIVE, is_firm=True) if someone_else_in(heading) else None


def status_after(text: str) -> Verdict:
    """Return the status that a finding would have if it came next."""
    text = re.sub(r"(?: any)?(?: of)?(?: the following\b.*)?\W*$", " ", text)
    place = len(text)
    span = Span(place, place + 1, place)
    return by_clause(Sentence(text + NAME, [span]), span)


def _lead_in(previous: str, is_item: bool) -> Section | None:
    """Return the section that a line such as "Come back if:" or "No evidence of:" opens for the list below it."""
    has_colon = previous.endswith(":")
    if not (has_colon or is_item):
        return None
    status = status_after(previous).status
    if status == HYPOTHETICAL:
        return Section(previous.rstrip(":"), status, is_firm=True)
    return Section(previous.rstrip(":"), status) if has_colon and status != PRESENT else None
