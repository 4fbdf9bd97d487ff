"""From text to stems, so that a finding's name matches however it is inflected, hyphenated or misspelt."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import Stemmer
from rapidfuzz import process
from rapidfuzz.distance import OSA

from differentia.vocabulary._names import without_accents

# The second half of a compound joins the first, however it is written: "up-slanting", "toe nail", "low set".
_WORD = re.compile(
    r"(?:\b(?:hyper|hypo|micro|macro|over|under|mid|pre|post|peri|sub|supra|semi|multi|poly|non|in|up|down)-"
    r"|\b(?:up|down)(?:ward)? (?=slant|slop|turn)"
    r"|\b(?:eye|ear|toe|finger|hair|heart) (?=lash|lid|brow|lobe|nail|tip|line|burn|beat)"
    r"|\bmid (?=face|facial|foot|line)|\bhead (?=ache))?[^\W_]+(?:['\u2019]s\b)?|[,/()+&]",
    re.IGNORECASE,
)
_JOINS = frozenset({",", "/", "(", ")", "+", "&", "and", "or", "nor", "with"})
_EMPTY_WORDS = """
    a an are as at be been being both by for from had has have her his in is it its of on that the their there to was
    were appear appears appearing appearance appeared noted seen some
"""
_EMPTY = frozenset(_EMPTY_WORDS.split())
# Words that mean the same in a finding's name. The first of each line stands for the rest.
_ALIKE = """
    abnormal abnormality abnormally anomaly anomalous malformation malformed defect atypical deformity problem
    broad wide widely widened broadened
    large big enlarged enlargement
    small tiny
    decreased reduced diminished
    increased elevated raised
    flat flattened flattening
    thick thickened thickening
    short shortened shortening foreshortened
    long elongated
    slender thin
    tapered tapering
    upslanted upslant upslanting upsloping upwardslanting
    downslanted downslant downslanting downsloping downwardslanting
    first 1st
    second 2nd
    third 3rd
    fourth 4th
    fifth 5th
    foot feet
    tooth teeth dental
    nose nasal
    face facial facies
    eye ocular ophthalmic
    kidney renal
    heart cardiac
    liver hepatic
    lung pulmonary
    skin cutaneous
    palate palatal
    helix helices helical
    testis testes testicle testicular
    phalanx phalanges phalangeal
    hallux halluces
    nevus nevi naevus naevi
    fontanelle fontanel
    eyelash lash
    eyebrow brow
    eyelid lid
    earlobe lobule
    palm palmar
    belly abdomen abdominal
    neoplasm tumor tumour
    spot macule
    multiple numerous
    burst outburst bout
    ear auricular
    mouth oral
    anus anal
    sole plantar
    lacrimal lachrymal
"""
_LATIN_ENDING = re.compile(r"(?<=\w{5})(?:ia|ic|ism|ous|al|us|um|ae|y|i|a)$")
_SHORTEST_CORRECTED = 8  # a shorter word is too often one letter from another
_LONGEST_CORRECTED = 39
_SHORTEST_RESPELT = 6  # "oedema" is "edema", but "toes" is not "tes"
_MOST_REMEMBERED = 20_000  # words


class Token(NamedTuple):
    stem: str
    word: str  # in lower case
    start: int
    end: int
    phrase: int  # rises at each comma or conjunction
    after: str  # which of those its phrase follows


class Words:
    """Cuts text into tokens. A long word that no name has is read as one that is a letter away, if there is one."""

    def __init__(self, names: Iterable[str]) -> None:
        self._stemmer = Stemmer.Stemmer("english", 0)
        self._alike: dict[str, str] = {}
        for line in _ALIKE.strip().splitlines():
            synonyms = line.split()
            for word in synonyms:
                self._alike[self._cut(word)] = self._cut(synonyms[0])

        words = {_plain(word) for name in names for word in _WORD.findall(name)}
        self._stem_of_word = {word: self._stem(word) for word in words}
        self._known_stems = set(self._stem_of_word.values())
        self._words_by_start: dict[str, list[str]] = {}
        for word in sorted(words):
            self._words_by_start.setdefault(word[:2], []).append(word)
        self._stem_of_unknown = lru_cache(maxsize=_MOST_REMEMBERED)(self._corrected_stem)

    def tokens(self, text: str) -> Iterator[Token]:
        """Yield the words that carry meaning. Commas and conjunctions only start a new phrase."""
        phrase = 0
        join = ""
        for found in _WORD.finditer(text):
            word = _plain(found[0])
            if word == "absence" and text.startswith(" of", found.end()):
                word = "absent"
            if word in _JOINS:
                phrase += 1
                join = word
            elif word not in _EMPTY:
                stem = self._stem_of_word.get(word) or self._stem_of_unknown(word)
                yield Token(stem, word, found.start(), found.end(), phrase, join)

    def _cut(self, word: str) -> str:
        """Return the word without its English or Latin ending, in American spelling."""
        if len(word) >= _SHORTEST_RESPELT:
            word = word.replace("aem", "em").replace("oe", "e").replace("ae", "e")
        stem = _LATIN_ENDING.sub("", self._stemmer.stemWord(word))
        return re.sub(r"(?<=pla)st$|(?<=\w{3}o)t$", "s", stem)  # hypoplastic, hypoplasia; stenotic, stenosis

    def _stem(self, word: str) -> str:
        stem = self._cut(word)
        return self._alike.get(stem, stem)

    def _corrected_stem(self, word: str) -> str:
        stem = self._stem(word)
        if stem in self._known_stems or not _SHORTEST_CORRECTED <= len(word) <= _LONGEST_CORRECTED:
            return stem
        near = process.extractOne(word, self._words_by_start.get(word[:2], ()), scorer=OSA.distance, score_cutoff=1)
        return self._stem_of_word[near[0]] if near else stem


@lru_cache(maxsize=_MOST_REMEMBERED)
def _plain(word: str) -> str:
    word = without_accents(word).lower()
    return word.removesuffix("'s").removesuffix("\u2019s").replace("-", "").replace(" ", "")
