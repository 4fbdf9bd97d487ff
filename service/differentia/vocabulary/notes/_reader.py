"""From a note to a case.

1. `_splitting.py` cuts the note into sentences, and `_sections.py` puts each in its section, as a `Passage`.
2. `_matching.py` finds the findings' names in one. Each is `Found`.
3. `_sightings.py` adds vital signs, age and sex, which go by patterns and not by names. It makes each a `Sighting`,
   with its value and its status.
4. The status is from `_judging.py`. Its rules are in `_people.py`, `_forms.py`, `_clauses.py`, `_denials.py` and
   `_misgivings.py`. They see a `Sentence`, whose names are hidden and whose `_cues.py` are marked, and a `Setting`,
   which `_context.py` takes from the sentences around it.
5. `_case.py` settles the findings that are named more than once. Each sighting then becomes a `Mention`.
"""

from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from itertools import tee, zip_longest

from differentia.messages.answers import Mention, Note
from differentia.messages.notices import Notices, warning_fields
from differentia.messages.requests import Checkpoint
from differentia.vocabulary._names import listed
from differentia.vocabulary._resolver import Resolver
from differentia.vocabulary.notes._case import NoteCase, Placed
from differentia.vocabulary.notes._context import Context
from differentia.vocabulary.notes._labels import has_no_words
from differentia.vocabulary.notes._matching import Found, Matcher
from differentia.vocabulary.notes._sections import Outline, Passage
from differentia.vocabulary.notes._sightings import SentenceReader, Sighting
from differentia.vocabulary.notes._splitting import with_plain_line_breaks
from differentia_store.network import Variable


class NoteReader:
    """Reads notes in the words of one network."""

    def __init__(self, resolver: Resolver, findings: Sequence[Variable], risk_factors: Container[str]) -> None:
        self._resolver = resolver
        self._findings = findings
        self._is_ontology = bool(resolver.ontology.broader)
        self.sentence_reader = SentenceReader(resolver, findings, risk_factors, counts_history=self._is_ontology)
        self._nameless = [finding.id for finding in findings if has_no_words(finding)]

    @cached_property
    def _matcher(self) -> Matcher:
        """It is made on first use, since that takes seconds on an ontology, and a search does without it."""
        named = [finding for finding in self._findings if finding not in self.sentence_reader.found_without_names]
        diseases = [name for disease in self._resolver.diseases.items for name in (disease.name, *disease.synonyms)]
        return Matcher(named, self._resolver.ontology.loose_names, diseases, self._is_ontology)

    def read(self, revision: str, text: str, checkpoint: Checkpoint) -> Note:
        """Return every mention of a finding, and the case that they make."""
        placed = list(self._placed(with_plain_line_breaks(text), checkpoint))
        placed.sort(key=lambda member: (member.sighting.start, member.sighting.end))
        notices = Notices()
        case = NoteCase(self._resolver, placed, notices, counts_history=self._is_ontology)
        mentions = [_as_mention(sighting, text) for sighting in case.sightings]
        distinct = tuple(dict.fromkeys(mentions))  # one duration is found from each name of its list

        if {*case.present, *case.absent, *case.findings} <= self.sentence_reader.background_ids:
            notices.add("NO_FINDINGS", "Nothing in the note was read as a present or absent finding of the network.")
        if self._nameless:
            notices.add(
                "NAMELESS_FINDINGS",
                f"{len(self._nameless):,} of the network's findings cannot be found in a note, since they have only a "
                f"question. Give them a `name` or `synonyms`: {listed(self._nameless)}.",
            )
        return Note(revision, case.present, case.absent, distinct, **warning_fields(notices), findings=case.findings)

    def _placed(self, note: str, checkpoint: Checkpoint) -> Iterator[Placed]:
        matcher = self._matcher
        passages, ahead = tee(Outline(matcher.is_name, matcher.has_word_of_a_name).passages(note))
        next(ahead, None)
        context = Context(note)
        for passage, following in zip_longest(passages, ahead):
            checkpoint()
            found = matcher.find(passage.text, passage.heading_end, passage.part)
            setting = context.setting_of(passage, found, following)
            for sighting in self.sentence_reader.sightings(_without_heading(passage, found), found, setting):
                moved = sighting._replace(start=passage.start + sighting.start, end=passage.start + sighting.end)
                yield Placed(moved, passage.section.is_examination)


def _as_mention(sighting: Sighting, note: str) -> Mention:
    finding = sighting.finding
    status, cue, _ = sighting.verdict
    words = note[sighting.start : sighting.end]
    return Mention(finding.id, finding.name, status, sighting.start, sighting.end, words, cue, sighting.value)


def _without_heading(passage: Passage, found: Sequence[Found]) -> str:
    """Return the sentence with spaces for its heading, whose words are no cues, unless a name takes them in."""
    end = min([passage.heading_end, *(name.span.start for name in found)])
    return " " * end + passage.text[end:]
