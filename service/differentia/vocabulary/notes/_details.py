"""What a note says about a finding that it names: one of its states, and how long it has lasted.

Either may belong to the finding itself ("severe headache"), or to one that the network asks about it ("Side", asked if
there is a headache).
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from differentia.vocabulary._names import as_words
from differentia.vocabulary.notes._durations import TIME_UNIT, Duration
from differentia.vocabulary.notes._measurements import takes_numbers, unit_of
from differentia.vocabulary.notes._verdicts import NAME, Span, phrases, plain
from differentia.vocabulary.values import yes_or_no
from differentia_store.network import Variable
from differentia_store.text.numbers import parse_number

_TIME_UNIT = re.compile(f"{TIME_UNIT}|a", re.IGNORECASE)  # "a" is UCUM's year
_DURATION_WORD = re.compile(r"\b(?:duration|how long|days|weeks)\b")
_BESIDE_A_DURATION = re.compile(r"\b(?:duration|how long|days|weeks|hours|months|of|the|in|has|have|lasted)\b|\W")
_ANY_ILLNESS = ("", "symptom", "symptoms", "illness", "complaint")
_FILLERS = phrases("is, was, are, very, quite, on, the, sided?, only, mainly, mostly, in nature, and, to, or")
_END_OF_PHRASE = r"(?= *$| *[,)]| +(?:for|since|x|with|but)\b| +\d)"
_COMMA_OR_JOINED = re.compile(r"^(?:,|(?:[@ ]|\band\b|[&/+])*)")
_IN_A_LIST = re.compile(r"(?:[@ ,]|\band\b|[&/+])*")
_LEADS = re.compile(r"'? +(?:(?:history|hx|h/o)(?: +of)?|of)\b|'? +(?=@)")
_ANOTHER_CLAUSE = re.compile(r"@|,|\b(?:and|but|then|now|no|nil|after|before|worse|better|for over|more than)\b")
_REACH = 60  # characters from a name, within which its state is looked for


class Details:
    """Knows which findings hold the states and the durations of which others."""

    def __init__(self, findings: Sequence[Variable], gate_of: dict[Variable, Variable], others: set[Variable]) -> None:
        """`others` are findings that are no details, such as the age."""
        self.described_by = defaultdict[Variable, list[Variable]](list)
        self.timed_by = defaultdict[Variable, list[Variable]](list)
        self.illness_durations: list[Variable] = []
        by_name = {as_words(name): finding for finding in findings for name in (finding.id, finding.name)}
        for finding in findings:
            if finding in others:
                continue
            if takes_numbers(finding) and _TIME_UNIT.fullmatch(unit_of(finding)):
                self._add_duration(finding, gate_of.get(finding), by_name)
            elif finding in gate_of and _state_words(finding.states):
                self.described_by[gate_of[finding]].append(finding)

    def named_after_their_gates(self) -> set[Variable]:
        """Return details such as "Side of headache". A note that has those words names the headache."""
        found = set()
        for gate, details in (*self.described_by.items(), *self.timed_by.items()):
            names = [as_words(name) for name in (gate.name, *gate.synonyms)]
            for detail in details:
                if detail != gate and any(name in as_words(detail.name) for name in names):
                    found.add(detail)
        return found

    def _add_duration(self, finding: Variable, gate: Variable | None, by_name: dict[str, Variable]) -> None:
        name = as_words(finding.name)
        subject = " ".join(_BESIDE_A_DURATION.sub(" ", name).split())
        is_named_a_duration = bool(_DURATION_WORD.search(name))
        asks_how_long = bool(_DURATION_WORD.search(as_words(finding.question)))
        is_a_threshold = len(finding.states) == 2  # such as "Chronic", whose bands part at three weeks
        if gate and (is_named_a_duration or asks_how_long or is_a_threshold):
            self.timed_by[gate].append(finding)
        elif is_named_a_duration and subject in _ANY_ILLNESS:
            self.illness_durations.append(finding)
        elif subject in by_name:  # "Duration of cough", or a cough whose own states are bands of days
            self.timed_by[by_name[subject]].append(finding)


@lru_cache(maxsize=1024)
def _state_words(states: tuple[str, ...]) -> dict[str, str]:
    """Return the states that a note could name, by their `plain` words. Letters, numbers, yes and no are none."""
    words = {" ".join(plain(state).split()): state for state in states}
    return {word: state for word, state in words.items() if _is_descriptive(word)}


def _is_descriptive(word: str) -> bool:
    if len(word) <= 1 or not word[0].isalpha():
        return False
    return yes_or_no(word) is None and parse_number(word) is None


def states_beside(text: str, span: Span, finding: Variable, siblings: Sequence[Variable]) -> list[str]:
    """Return the finding's states that stand beside the mention, with nothing between but the `siblings`' states."""
    states = _state_words(finding.states)
    if not states:
        return []
    words = {word for other in (finding, *siblings) for word in _state_words(other.states)}
    longest_first = sorted(words, key=len, reverse=True)
    state = rf"\b({'|'.join(map(re.escape, longest_first))})(?:ly)?\b"
    before = _states_before(text, span, state)
    after = _states_after(text, span, state)
    stretch = f"{before} {text[span.start : span.end]} {after}"
    return list(dict.fromkeys(states[word] for word in re.findall(state, stretch) if word in states))


def _states_before(text: str, span: Span, state: str) -> str:
    pattern = re.compile(rf"(?:(?:{state}|{_FILLERS})[ ,/-]+)*$")
    found = pattern.search(text, max(span.start - _REACH, 0), span.start)
    words = found[0] if found else ""
    if NAME in text[: span.start]:
        return words.rpartition(",")[2]  # in "rash, severe, headache" it could be either's
    return words


def _states_after(text: str, span: Span, state: str) -> str:
    """A state after the name must end its phrase: in "headache, left work early" it is none."""
    pattern = re.compile(rf"(?:[ ,:(/-]+(?:{state}|{_FILLERS}))*{_END_OF_PHRASE}")
    found = pattern.match(text, span.end)
    return found[0] if found else ""


def duration_of(text: str, span: Span, durations: Sequence[Duration]) -> Duration | None:
    """Return how long the mention has lasted: "3/7 hx of cough, fever and rash", or "cough and fever for 3 days"."""
    for duration in durations:
        if duration.start >= span.end and _closes_its_list(text, span, duration):
            return duration
    for duration in reversed(durations):
        lead = _LEADS.match(text, duration.end)
        if lead and duration.end <= span.start:
            between = text[lead.end() : span.start]
            is_next = not _ANOTHER_CLAUSE.search(between)
            return duration if is_next or _IN_A_LIST.fullmatch(between) else None
    return None


def _closes_its_list(text: str, span: Span, duration: Duration) -> bool:
    """Say whether a later duration is the mention's, with only a comma or names joined by "and" between."""
    if _LEADS.match(text, duration.end):
        return False
    rest = _COMMA_OR_JOINED.sub("", text[span.end : duration.start], count=1)
    return not _ANOTHER_CLAUSE.search(rest)
