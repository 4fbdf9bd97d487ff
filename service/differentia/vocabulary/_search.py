"""Finding findings and diseases from a few typed words.

Each typed word is compared with the distinct words of all labels, which are far fewer than the labels. A label scores
by how well it holds the typed words, and then by how little else it has.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

import numpy as np
from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from differentia.messages.answers import Match
from differentia.vocabulary._names import synonyms_of, without_accents
from differentia.vocabulary._paraphrases import paraphrases_of
from differentia_store.network import Disease, FloatArray, Variable

# These bound the work of one search.
_MOST_WORDS = 12
_LONGEST_BEGINNING = 16  # letters
_SHORTLIST = 150  # labels that are compared with the whole text, at least
_SHORTLIST_PER_RESULT = 10

# The scores are a judgement. They say that a whole word, which scores 1, beats an inflected one, and then
# come the beginning of one, a misspelling, and a piece from the inside.
_INFLECTED = 0.96
_BEGUN = 0.92
_PER_TYPO = 0.15
_INSIDE = 0.6
_LEAST_SCORE = 0.45
_LETTERS_FOR_ONE_TYPO = 4
_LETTERS_FOR_TWO_TYPOS = 7

# Holding the typed words counts most. Having little else, and then being spelt like the whole text, settle near ties.
_WEIGHT_OF_HOLDING, _WEIGHT_OF_BREVITY = 0.8, 0.2
_WEIGHT_OF_WORDS, _WEIGHT_OF_WHOLE = 0.9, 0.1

_ENDING = re.compile(r"(?<=[a-z]{4})(?:ed|ing|s)$")
_LAST_CHARACTER = "\U0010ffff"


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", without_accents(text).casefold())


def _labels_of(named: Variable | Disease) -> list[str]:
    labels = (named.name, named.id, *synonyms_of(named), *named.codes, getattr(named, "question", ""))
    paraphrases = paraphrases_of(named) if isinstance(named, Variable) else None
    if paraphrases:
        labels += (*paraphrases.alike, *paraphrases.narrower)
    return [label for label in dict.fromkeys(labels) if label]


def _typos_allowed(word: str) -> int:
    if word.isdigit() or len(word) < _LETTERS_FOR_ONE_TYPO:  # a number must be typed right
        return 0
    return 1 if len(word) < _LETTERS_FOR_TWO_TYPOS else 2


def _rank(match: Match) -> tuple[float, bool, str]:
    return -match.score, match.matched != match.name, match.id


class SearchIndex:
    """The labels of findings and diseases, cut into words."""

    def __init__(self, findings: Sequence[Variable], diseases: Sequence[Disease]) -> None:
        self._owners: list[Variable | Disease] = [*findings, *diseases]
        self._labels: list[str] = []
        owner_of_label = []
        for owner, named in enumerate(self._owners):
            for label in _labels_of(named):
                self._labels.append(label)
                owner_of_label.append(owner)

        # One element for each label.
        words_by_label = [_words(label) for label in self._labels]
        self._owner_of_label = np.array(owner_of_label, np.int64)
        self._is_disease = self._owner_of_label >= len(findings)
        self._letter_counts = np.array([max(sum(map(len, words)), 1) for words in words_by_label])

        # One element for each use of a word in a label.
        uses = [word for words in words_by_label for word in words]
        self._vocabulary = sorted(set(uses))
        position_of_word = {word: position for position, word in enumerate(self._vocabulary)}
        self._word_of_use = np.array([position_of_word[word] for word in uses], np.int64)
        self._label_of_use = np.repeat(np.arange(len(self._labels)), list(map(len, words_by_label)))

        # The vocabulary as one text, in which a piece of any word is found at once.
        self._joined = " ".join(self._vocabulary)
        self._word_starts = np.cumsum([0, *(len(word) + 1 for word in self._vocabulary)])
        self._first_lettered = bisect_left(self._vocabulary, "a")  # past the numbers of ids, which can be most of it
        self._beginnings = cache(self._cut_words)

    def search(self, text: str, kind: str | None, top: int) -> list[Match]:
        """Return the best matches first. `kind` is "finding", "disease" or None, and a `top` of 0 means all."""
        typed = _words(text)[:_MOST_WORDS]
        if not typed:
            return []
        scores = self._score_labels(typed)
        if kind:
            scores[self._is_disease != (kind == "disease")] = 0
        shortlist = np.flatnonzero(scores >= _LEAST_SCORE)
        shortlist = shortlist[np.argsort(-scores[shortlist], kind="stable")]
        if top:
            shortlist = shortlist[: max(_SHORTLIST, _SHORTLIST_PER_RESULT * top)]

        best_by_owner: dict[int, Match] = {}
        for label in shortlist.tolist():
            label_words = _words(self._labels[label])
            whole = fuzz.ratio(" ".join(typed), " ".join(label_words)) / 100
            score = round(float(_WEIGHT_OF_WORDS * scores[label] + _WEIGHT_OF_WHOLE * whole), 4)
            owner = int(self._owner_of_label[label])
            if owner not in best_by_owner or score > best_by_owner[owner].score:
                best_by_owner[owner] = self._match(owner, label, score)
        matches = sorted(best_by_owner.values(), key=_rank)
        return matches[:top] if top else matches

    def _match(self, owner: int, label: int, score: float) -> Match:
        named = self._owners[owner]
        kind = "disease" if self._is_disease[label] else "finding"
        return Match(named.id, named.name, kind, self._labels[label], score, named.codes)

    def _score_labels(self, sought: Sequence[str]) -> FloatArray:
        """Score each label from 0 to 1. A longer typed word counts for more."""
        letters_held = np.zeros(len(self._labels))
        for word in sought:
            likeness = self._score_vocabulary(word)[self._word_of_use]
            hits = np.flatnonzero(likeness)
            best_in_label = np.zeros(len(self._labels))
            np.maximum.at(best_in_label, self._label_of_use[hits], likeness[hits])
            letters_held += best_in_label * len(word)
        letter_count = sum(map(len, sought))
        brevity = np.minimum(letter_count / self._letter_counts, 1)
        scores: FloatArray = letters_held / letter_count * (_WEIGHT_OF_HOLDING + _WEIGHT_OF_BREVITY * brevity)
        return scores

    def _score_vocabulary(self, typed: str) -> FloatArray:
        """Score each word of the vocabulary against one typed word."""
        scores = np.zeros(len(self._vocabulary))
        if typos := _typos_allowed(typed):
            offsets = np.fromiter((piece.start() for piece in re.finditer(typed, self._joined)), np.int64)
            scores[self._word_starts.searchsorted(offsets, "right") - 1] = _INSIDE
            self._score_misspellings(scores, typed, typos, min(len(typed), _LONGEST_BEGINNING), _BEGUN)
            self._score_misspellings(scores, typed, typos, None, 1.0)
        first = bisect_left(self._vocabulary, typed)
        end = bisect_left(self._vocabulary, typed + _LAST_CHARACTER)
        scores[first:end] = _BEGUN
        if first < end and self._vocabulary[first] == typed:
            scores[first] = 1
        stem = _ENDING.sub("", typed)
        position = bisect_left(self._vocabulary, stem)
        if self._vocabulary[position : position + 1] == [stem]:
            scores[position] = max(scores[position], _INFLECTED)
        return scores

    def _score_misspellings(self, scores: FloatArray, typed: str, typos: int, length: int | None, best: float) -> None:
        """Raise the scores of the words whose first `length` letters are within a few typos of what was typed."""
        beginnings = self._beginnings(length)
        near = process.extract(typed[:length], beginnings, scorer=OSA.distance, score_cutoff=typos, limit=None)
        for _, distance, offset in near:
            word = self._first_lettered + offset
            scores[word] = max(scores[word], best - _PER_TYPO * distance)

    def _cut_words(self, length: int | None) -> list[str]:
        return [word[:length] for word in self._vocabulary[self._first_lettered :]]
