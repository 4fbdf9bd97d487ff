"""The names of a network's findings, as sets of stems that a sentence is searched for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from differentia.vocabulary._names import narrower_synonyms, synonyms_of
from differentia.vocabulary._paraphrases import paraphrases_of
from differentia.vocabulary.notes._words import Words
from differentia_store.network import Variable

# "Abnormally" stays: a spine that is straight is not abnormally straight.
_OPTIONAL = re.compile(r"^(?:Conspicuously|Markedly|Excessively|Paroxysmal) | of the \w+$")
_SIMPLE_QUESTION = re.compile(
    r"(?:do you (?:have|feel|suffer from)|are you(?: feeling| experiencing| having)?"
    r"|have you(?: recently)? (?:had|noticed))"
    r"(?: an?| any)? (?P<subject>[\w -]+?)(?: recently| lately)?\?",
    re.IGNORECASE,
)
_NOT_SIMPLE = re.compile(r"\b(?:or|and|that|when|because|if|like)\b")
_LONGEST_SUBJECT = 5  # words
_BRACKETS = re.compile(r" ?\([^)]*\)")

_OUT_OF_RANGE = re.compile(r"(?:raised|elevated|high|low) (?P<quantity>.+)", re.IGNORECASE)
_HISTORY_OF = re.compile(r"^history of ", re.IGNORECASE)

_Labels: TypeAlias = Sequence[tuple[str, Variable]]


class Sense(Enum):
    """How a name stands to its finding."""

    SAME = auto()
    NARROWER = auto()  # suprapubic pain, for abdominal pain
    OPPOSITE = auto()  # afebrile, for fever
    MEASURED = auto()  # CRP, for raised CRP. It counts only with a number


class StemmedName(NamedTuple):
    """All the labels that have one set of stems."""

    stems: frozenset[str]
    spellings: dict[tuple[str, ...], Variable]  # by the label's words; the first is the preferred
    has_join: bool  # such as the "and" in "cleft lip and palate"
    sense: Sense = Sense.SAME


class NameIndex:
    """Every name, synonym and acronym of the findings."""

    def __init__(self, findings: Sequence[Variable], loose_names: Mapping[str, Sequence[str]]) -> None:
        labels = _labels_of(findings, loose_names)
        paraphrases = [*_paraphrases(findings), *_measured_names(findings)]
        self.words = Words([label for label, _ in labels] + [phrase for phrase, _, _ in paraphrases])

        meanings = _meanings_of_acronyms(labels)
        self.acronyms = {acronym: next(iter(meant)) for acronym, meant in meanings.items() if len(meant) == 1}
        self.by_stems: dict[frozenset[str], StemmedName] = {}
        narrower = {(synonym, finding.id) for finding in findings for synonym in narrower_synonyms(finding)}
        for label, finding in labels:
            if label not in meanings:
                self._add(label, finding, Sense.NARROWER if (label, finding.id) in narrower else Sense.SAME)
        self.narrower_acronyms = {label for label, _ in narrower if label in self.acronyms}
        self._add_short_forms(labels)
        for phrase, finding, sense in paraphrases:
            self._add_paraphrase(phrase, finding, sense)

        # A name is looked for only where its rarest stem occurs.
        self.by_rarest_stem = defaultdict[str, list[StemmedName]](list)
        self.stem_counts = Counter(stem for stems in self.by_stems for stem in stems)
        for stems, name in self.by_stems.items():
            rarest = min(stems, key=lambda stem: (self.stem_counts[stem], stem))
            self.by_rarest_stem[rarest].append(name)

        self.word_counts = Counter[str]()  # of the names that use each word
        for name in self.by_stems.values():
            self.word_counts.update({word for spelling in name.spellings for word in spelling})

    def _add(self, label: str, finding: Variable, sense: Sense = Sense.SAME) -> None:
        tokens = list(self.words.tokens(label))
        if not tokens:
            return
        stems = frozenset(token.stem for token in tokens)
        has_join = tokens[0].phrase < tokens[-1].phrase
        name = self.by_stems.setdefault(stems, StemmedName(stems, {}, has_join, sense))
        name.spellings.setdefault(tuple(token.word for token in tokens), finding)

    def _add_paraphrase(self, phrase: str, finding: Variable, sense: Sense) -> None:
        """Add it, unless its words already name another finding."""
        name = self.by_stems.get(frozenset(token.stem for token in self.words.tokens(phrase)))
        if name is None or (name.sense is sense and finding in name.spellings.values()):
            self._add(phrase, finding, sense)

    def _add_short_forms(self, labels: _Labels) -> None:
        """Add each name without its opening adverb or closing site, if no other finding has the words that are left."""
        ids_by_stem = defaultdict[str, set[str]](set)
        for name in self.by_stems.values():
            for stem in name.stems:
                ids_by_stem[stem].update(finding.id for finding in name.spellings.values())

        for label, finding in labels:
            short = _OPTIONAL.sub("", label)
            if short == label:
                continue
            tokens = list(self.words.tokens(short))
            stems = frozenset(token.stem for token in tokens)
            if len(tokens) < 2 or stems in self.by_stems:
                continue
            if set.intersection(*(ids_by_stem[stem] for stem in stems)) == {finding.id}:
                spelling = tuple(token.word for token in tokens)
                self.by_stems[stems] = StemmedName(stems, {spelling: finding}, has_join=False)


def is_of_history(finding: Variable) -> bool:
    """Say whether a name such as "History of asthma" makes the finding present once the patient has had it."""
    return any(map(_HISTORY_OF.match, (finding.name, *finding.synonyms)))


def has_no_words(finding: Variable) -> bool:
    """Say whether the finding has only an id such as f017, and no question simple enough to stand for a name."""
    return _has_only_an_id(finding) and any(map(str.isdigit, finding.id)) and not _subject_of(finding.question)


def _has_only_an_id(finding: Variable) -> bool:
    return finding.name == finding.id and not finding.synonyms and bool(finding.question)


def _subject_of(question: str) -> str:
    """Return the "sore throat" of "Do you have a sore throat?", or nothing if it asks more than one plain thing."""
    parts = _SIMPLE_QUESTION.fullmatch(_BRACKETS.sub("", question).strip())
    if not parts or _NOT_SIMPLE.search(parts["subject"]) or len(parts["subject"].split()) > _LONGEST_SUBJECT:
        return ""
    return parts["subject"]


def _labels_of(findings: Sequence[Variable], loose_names: Mapping[str, Sequence[str]]) -> _Labels:
    """Return each label with its finding, the surest kinds of label first."""
    labels = [(finding.name, finding) for finding in findings]
    labels += [(synonym, finding) for finding in findings for synonym in synonyms_of(finding)]
    labels += [(name, finding) for finding in findings for name in loose_names.get(finding.id, ())]
    labels += [(_subject_of(finding.question), finding) for finding in findings if _has_only_an_id(finding)]
    for finding in findings:
        if f"({finding.unit})" in finding.name:  # a unit is no part of a name: "CRP (mg/L)"
            labels.append((_BRACKETS.sub("", finding.name), finding))
    return _without_history_of(labels)


def _without_history_of(labels: _Labels) -> _Labels:
    """Leave "history of" to be read as a cue, unless the rest is another finding's name."""
    owners = {label.casefold(): finding for label, finding in labels}
    shortened = []
    for label, finding in labels:
        rest = _HISTORY_OF.sub("", label)
        is_free = owners.get(rest.casefold(), finding) is finding
        shortened.append((rest if is_free else label, finding))
    return shortened


def _paraphrases(findings: Sequence[Variable]) -> Iterator[tuple[str, Variable, Sense]]:
    for finding in findings:
        if paraphrases := paraphrases_of(finding):
            yield from ((phrase, finding, Sense.SAME) for phrase in paraphrases.alike)
            yield from ((phrase, finding, Sense.NARROWER) for phrase in paraphrases.narrower)
            yield from ((phrase, finding, Sense.OPPOSITE) for phrase in paraphrases.opposite)


def _measured_names(findings: Sequence[Variable]) -> Iterator[tuple[str, Variable, Sense]]:
    for finding in findings:
        names = (finding.name, *finding.synonyms) if finding.bands else ()
        for name in names:
            if parts := _OUT_OF_RANGE.fullmatch(name):
                yield parts["quantity"], finding, Sense.MEASURED


def _meanings_of_acronyms(labels: _Labels) -> dict[str, set[Variable]]:
    meanings: dict[str, set[Variable]] = {}
    for label, finding in labels:
        if label.isupper() and label.isalnum() and label != finding.name:
            meanings.setdefault(label, set()).add(finding)
    return meanings
