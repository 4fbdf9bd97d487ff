"""From a note to a case.

1. `_splitting.py` cuts the note into sentences, and `_sections.py` puts each in its section.
2. `_matching.py` finds the findings' names in each.
3. `_judging.py` gives each its status, by the rules of `_people.py`, `_forms.py`, `_clauses.py`, `_denials.py` and
   `_misgivings.py`. `_context.py` supplies what the sentences around it add.
4. `_sightings.py` adds its value, from `_measurements.py`, `_details.py` and `_background.py`.
5. `_case.py` settles the findings that are named more than once.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise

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
from differentia.vocabulary.notes._sightings import SentenceReader
from differentia.vocabulary.notes._splitting import with_plain_line_breaks
from differentia_store.network import Variable


class NoteReader:
    """Reads notes in the words of one network."""

    def __init__(self, resolver: Resolver, findings: Sequence[Variable]) -> None:
        self._resolver = resolver
        self._findings = findings
        self._is_ontology = bool(resolver.ontology.broader)
        self.sentences = SentenceReader(resolver, findings, counts_history=self._is_ontology)
        self._nameless = [finding.id for finding in findings if has_no_words(finding)]

    @cached_property
    def _matcher(self) -> Matcher:
        """It is made on first use, since that takes seconds on an ontology, and a search does without it."""
        named = [finding for finding in self._findings if finding not in self.sentences.found_without_names]
        diseases = [name for disease in self._resolver.diseases.items for name in (disease.name, *disease.synonyms)]
        return Matcher(named, self._resolver.ontology.loose_names, diseases, self._is_ontology)

    def read(self, revision: str, text: str, checkpoint: Checkpoint) -> Note:
        """Return every mention of a finding, and the case that they make."""
        placed = list(self._placed(with_plain_line_breaks(text), checkpoint))
        placed.sort(key=lambda member: (member.sighting.start, member.sighting.end))
        notices = Notices()
        case = NoteCase(self._resolver, placed, notices, counts_history=self._is_ontology)
        mentions = []
        for finding, verdict, start, end, value, _ in case.sightings:
            mentions.append(
                Mention(finding.id, finding.name, verdict.status, start, end, text[start:end], verdict.cue, value)
            )

        if not (case.present or case.absent or case.findings):
            notices.add("NO_FINDINGS", "Nothing in the note was read as a present or absent finding of the network.")
        if self._nameless:
            notices.add(
                "NAMELESS_FINDINGS",
                f"{len(self._nameless):,} of the network's findings cannot be found in a note, since they have only a "
                f"question. Give them a `name` or `synonyms`: {listed(self._nameless)}.",
            )
        return Note(
            revision, case.present, case.absent, tuple(mentions), **warning_fields(notices), findings=case.findings
        )

    def _placed(self, note: str, checkpoint: Checkpoint) -> Iterator[Placed]:
        matcher = self._matcher
        passages = Outline(matcher.is_name, matcher.has_word_of_a_name).passages(note)
        context = Context(note)
        for passage, following in pairwise(chain(passages, [None])):
            checkpoint()
            if passage is None:
                return
            found = matcher.find(passage.text, passage.heading_end, passage.part)
            setting = context.setting_of(passage, found, following)
            for sighting in self.sentences.sightings(_without_heading(passage, found), found, setting):
                moved = sighting._replace(start=passage.start + sighting.start, end=passage.start + sighting.end)
                yield Placed(moved, passage.section.is_examination)


def _without_heading(passage: Passage, found: Sequence[Found]) -> str:
    """Return the sentence with spaces for its heading, whose words are no cues, unless a name takes them in."""
    end = min([passage.heading_end, *(name.span.start for name in found)])
    return " " * end + passage.text[end:]
