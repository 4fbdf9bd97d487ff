"""From a note's sections and sentences to a case."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from differentia.messages.answers import Mention, Note
from differentia.messages.notices import Notices, warning_fields
from differentia.messages.requests import Checkpoint
from differentia.vocabulary._names import listed
from differentia.vocabulary.notes import _scopes
from differentia.vocabulary.notes._matching import Matcher
from differentia_store.network import Variable

_HEADING = re.compile(
    r"[ \t#*-]*(?:([A-Za-z][A-Za-z /&]{1,40}):|([A-Z][A-Z /&]{3,40}|(?i:family history))[ \t\r*]*$)", re.MULTILINE
)
# A full stop in a number or an abbreviation ends no sentence, and nor does a line that was only wrapped.
_OPEN_ENDS = "|".join(rf"(?<=\b{word})" for word in "no not of and or nor with without has denies for any".split())  # noqa: SIM905
_WRAP = rf"(?= ?\r?\n)(?:(?<=[^\n]{{50}})|(?<=,)|{_OPEN_ENDS}) ?\r?\n(?=[ \t]*[a-z]+\b(?!:))"
_SENTENCE = re.compile(rf"(?:{_WRAP}|[^.;!\n]|\.(?=\w)|(?<=\be\.g)\.|(?<=\bi\.e)\.|(?<=\bvs)\.){{1,2000}}")


class _Sentence(NamedTuple):
    start: int  # in the note
    text: str
    heading: str  # of its section
    implied_stems: set[str]  # of a one-word heading on the same line, as in "Ears: low set"


class NoteReader:
    """Reads notes in the words of one network."""

    def __init__(self, findings: Sequence[Variable], loose_names: Mapping[str, Sequence[str]]) -> None:
        self._matcher = Matcher(findings, loose_names)

    def read(self, revision: str, text: str, checkpoint: Checkpoint) -> Note:
        """Return every mention of a finding, and the findings that they make present or absent."""
        mentions = sorted(self._mentions(text, checkpoint), key=lambda mention: (mention.start, mention.end))
        present = {mention.id: mention.name for mention in mentions if mention.status == "present"}
        denied = dict.fromkeys(mention.id for mention in mentions if mention.status == "absent")
        absent = [finding for finding in denied if finding not in present]

        notices = Notices()
        if both := [name for finding, name in present.items() if finding in denied]:
            notices.add("MENTIONS_DIFFER", f"These are both affirmed and denied, and count as present: {listed(both)}.")
        if not (present or absent):
            notices.add("NO_FINDINGS", "Nothing in the note was read as a present or absent finding of the network.")
        return Note(revision, tuple(present), tuple(absent), tuple(mentions), **warning_fields(notices))

    def _mentions(self, text: str, checkpoint: Checkpoint) -> Iterator[Mention]:
        pronoun = ""  # of the relative that an earlier sentence was about
        for sentence in self._sentences(text):
            checkpoint()
            usual_status = _scopes.status_under(sentence.heading)
            goes_on = pronoun and sentence.text.lower().split()[:1] == [pronoun]
            if not goes_on:
                pronoun = _scopes.relative_in(sentence.text)
            elif usual_status == "present":
                usual_status = "uncertain"  # "she" may be the relative, or the patient again

            for finding, tokens in self._matcher.find(sentence.text, sentence.implied_stems):
                status = _scopes.status_of(sentence.text, [(token.start, token.end) for token in tokens])
                if status == "present" or usual_status in ("relative", "uncertain"):
                    status = usual_status
                start = sentence.start + tokens[0].start
                end = sentence.start + tokens[-1].end
                yield Mention(finding.id, finding.name, status, start, end, text[start:end])

    def _sentences(self, text: str) -> Iterator[_Sentence]:
        """Yield each sentence, without any heading that opens it."""
        heading = ""
        implied_stems: set[str] = set()
        end = 0
        for found in _SENTENCE.finditer(text):
            if not found[0].strip():
                continue
            start = found.start()
            line_breaks = text.count("\n", end, start)
            if line_breaks:
                implied_stems = set()
            if line_breaks > 1 and not _ends_in_colon(text, end):  # a blank line ends a section
                heading = ""
            if not implied_stems and _scopes.BACK_TO_PATIENT.match(found[0]):
                heading = ""

            if title := self._title_in(found[0]):
                heading = (title[1] or title[2]).strip()
                start += title.end()
                implied_stems = set() if " " in heading else self._stems_of(heading)
            end = found.end()
            yield _Sentence(start, text[start:end], heading, implied_stems)

    def _title_in(self, sentence: str) -> re.Match[str] | None:
        """Return the heading that opens the sentence. A finding's name is none, as in "Seizures: none"."""
        title = _HEADING.match(sentence)
        if title and not self._matcher.find(title[1] or title[2], set()):
            return title
        return None

    def _stems_of(self, heading: str) -> set[str]:
        return {token.stem for token in self._matcher.words.tokens(heading)}


def _ends_in_colon(text: str, end: int) -> bool:
    last_characters = text[max(end - 3, 0) : end]  # a space and a carriage return may follow it
    return last_characters.strip().endswith(":")
