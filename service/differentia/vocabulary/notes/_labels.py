"""The names of a network's findings, as sets of stems that a sentence is searched for."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from differentia.vocabulary.notes._words import Words
from differentia_store.network import Variable

_OPTIONAL = re.compile(r"^(?:Conspicuous|Marked|Abnormal|Unusual|Excessive)ly | of the \w+$")

_Labels: TypeAlias = Sequence[tuple[str, Variable]]


class StemmedName(NamedTuple):
    """All the labels that have one set of stems."""

    stems: frozenset[str]
    spellings: dict[tuple[str, ...], Variable]  # by the label's words; the first is the preferred
    has_join: bool  # such as the "and" in "cleft lip and palate"


class NameIndex:
    """Every name, synonym and acronym of the findings."""

    def __init__(self, findings: Sequence[Variable], loose_names: Mapping[str, Sequence[str]]) -> None:
        labels = _labels_of(findings, loose_names)
        self.words = Words(label for label, _ in labels)

        meanings = _meanings_of_acronyms(labels)
        self.acronyms = {acronym: next(iter(meant)) for acronym, meant in meanings.items() if len(meant) == 1}
        self.by_stems: dict[frozenset[str], StemmedName] = {}
        for label, finding in labels:
            if label not in meanings:
                self._add(label, finding)
        self._add_short_forms(labels)

        # A name is looked for only where its rarest stem occurs.
        self.by_rarest_stem = defaultdict[str, list[StemmedName]](list)
        stem_counts = Counter(stem for stems in self.by_stems for stem in stems)
        for stems, name in self.by_stems.items():
            rarest = min(stems, key=lambda stem: (stem_counts[stem], stem))
            self.by_rarest_stem[rarest].append(name)

        self.word_counts = Counter[str]()  # of the names that use each word
        for name in self.by_stems.values():
            self.word_counts.update({word for spelling in name.spellings for word in spelling})

    def _add(self, label: str, finding: Variable) -> None:
        tokens = list(self.words.tokens(label))
        if not tokens:
            return
        stems = frozenset(token.stem for token in tokens)
        has_join = tokens[0].phrase < tokens[-1].phrase
        name = self.by_stems.setdefault(stems, StemmedName(stems, {}, has_join))
        name.spellings.setdefault(tuple(token.word for token in tokens), finding)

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


def _labels_of(findings: Sequence[Variable], loose_names: Mapping[str, Sequence[str]]) -> _Labels:
    """Return each label with its finding, the surest kinds of label first."""
    labels = [(finding.name, finding) for finding in findings]
    labels += [(synonym, finding) for finding in findings for synonym in finding.synonyms]
    labels += [(name, finding) for finding in findings for name in loose_names.get(finding.id, ())]
    return labels


def _meanings_of_acronyms(labels: _Labels) -> dict[str, set[Variable]]:
    meanings: dict[str, set[Variable]] = {}
    for label, finding in labels:
        if label.isupper() and label.isalnum() and label != finding.name:
            meanings.setdefault(label, set()).add(finding)
    return meanings
