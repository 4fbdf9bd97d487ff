"""From text to stems, so that a finding's name matches however it is inflected, hyphenated or misspelt."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import Stemmer
from rapidfuzz import process
from rapidfuzz.distance import OSA

from differentia.vocabulary._names import without_accents
from differentia.vocabulary.notes._verdicts import word_set

# The second half of a compound joins the first, however it is written: "up-slanting", "toe nail", "low set".
_WORD = re.compile(
    r"(?:\b(?:hyper|hypo|micro|macro|over|under|mid|pre|post|peri|sub|supra|semi|multi|poly|non|in|up|down)-"
    r"|\b(?:up|down)(?:ward)? (?=slant|slop|turn)"
    r"|\b(?:eye|ear|toe|finger|hair|heart) (?=lash|lid|brow|lobe|nail|tip|line|burn|beat)"
    r"|\bmid (?=face|facial|foot|line)|\bhead (?=ache)|\b(?:over|hemi) (?=fold|lapp|hyper))?[^\W_]+(?:['\u2019]s\b)?"
    r"|(?<!\d)[,/]|[,/](?!\d)|[()+&]",  # "2/3 toes" is one phrase
    re.IGNORECASE,
)
BRACKETS = ("(", ")")
_JOINS = frozenset({",", "/", "(", ")", "+", "&", "and", "or", "nor", "with"})
_EMPTY = word_set("""
    a an are as at be been both by for from had has have her his in is it its of on that the their there to was
    were appear appears appearing appearance appeared noted seen some
""")
# Words that mean the same in a finding's name. The first of each line stands for the rest.
_ALIKE = """
    abnormal abnormality abnormally anomaly anomalous malformation malformed defect atypical deformity problem
        disturbance manifestation involvement
    broad wide widely widened broadened
    large big enlarged enlargement
    small tiny
    feel felt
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
    eye ocular ophthalmic ophthalmologic ophthalmological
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
    belly abdomen abdominal abdo abd tummy
    neoplasm tumor tumour
    spot macule
    multiple numerous
    burst outburst bout
    delay retardation
    eeg electroencephalogram electroencephalographic
    ear auricular otic otologic
    mouth oral
    anus anal
    sole plantar
    lacrimal lachrymal
    pain ache aching painful
    swelling swollen
    urine urinary
    stool faeces feces
    vision visual
    limb extremity
    neck nuchal
    penis penile phallus
    naris nare nares nostril
    edema edematous
    erythema erythematous
    hypermobile hypermobility
    hemihypertrophy hemihyperplasia
    protruding protuberant protrusion
    sparse scant
    schwannoma neurinoma
"""
_SYMPTOM_OF_LETTER = {"n": "nausea", "v": "vomiting", "d": "diarrhea", "f": "fever", "c": "chills"}
# "N/V intact" is about nerves and vessels.
_SYMPTOM_LETTERS = re.compile(
    r"\b(?:f/c(?:/[nvd])*|[nvd](?:(?: ?[&/+] ?| and )[nvd])+)\b(?! intact| status)", re.IGNORECASE
)
_URINARY_FREQUENCY = re.compile(
    r"(?:uria|urgency|^\W*no|^\W*nil)(?:\W+(?:or|and|no))?\W+(?P<word>frequency)(?= *$| *[,/]| or| and)", re.IGNORECASE
)
# A one-word name is also found in these forms, and never in those.
_ADJECTIVES = word_set("""
    dizzy weak numb tired drowsy breathless hoarse itchy itch wheezy wheeze sweaty thirsty anxious obese restless clumsy
    forgetful irritable confused constipated dehydrated stiff deaf nervous lightheaded bruise bruises scar scars cough
    coughs unsteady
""")
_EVERYDAY = word_set("""
    fitted fitting falling wasted sleeping pained cramped spotted arranged bounced collected hopped jumped ordered
    flushed faint problem problems abnormal abnormality abnormalities
""")
_NO_INFLECTIONS = ("affected", "affecting")  # of the noun "affect"
_LONG_WORD = 11  # letters, from which a word is surely a technical one
_FEW_NAMES = 3  # a word that more of them use, such as "mouth", has a meaning of its own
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
        for line in _ALIKE.replace("\n        ", " ").strip().splitlines():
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
        previous = ""
        spelt_out = {place: word for place, word in _spelt_out(text).items() if self._stem(word) in self._known_stems}
        for found in _WORD.finditer(text):
            word = spelt_out.get(found.start()) or _plain(found[0])
            if word == "absence" and text.startswith(" of", found.end()):
                word = "absent"
            if word in _JOINS:
                is_after_bracket = previous in BRACKETS
                phrase += 1
                join = previous if is_after_bracket else word
            elif word not in _EMPTY or (previous, word) == ("type", "a"):
                stem = self._stem_of_word.get(word) or self._stem_of_unknown(word)
                yield Token(stem, word, found.start(), found.end(), phrase, join)
            previous = word

    def spelling(self, name: str) -> tuple[str, ...]:
        """Return the words that `tokens` would give, without the work of stemming them."""
        words = map(_plain, _WORD.findall(name))
        return tuple(word for word in words if word not in _JOINS and word not in _EMPTY)

    def _cut(self, word: str) -> str:
        """Return the word without its English or Latin ending, in American spelling."""
        if word in _NO_INFLECTIONS:
            return word
        word = re.sub("omata$", "oma", word)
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


def is_form_of(word: str, name: str, word_counts: Mapping[str, int]) -> bool:
    """Say whether a word is a form of a one-word name with the same stem. `word_counts` are those in all the names.

    Such stems collide: "vomited" is "vomiting", but "mouth" is no "mouthing", and "alone" no "aloneness".
    """
    if word.removesuffix("s") == name.removesuffix("s") or word == f"{name}es" or name == f"{word}es":
        return True
    if word in _EVERYDAY:
        return False
    if word in _ADJECTIVES or word.endswith("iness") or _is_slip_for(word, name):
        return True
    if word.endswith(("ed", "ing")) and not name.endswith(("ness", "ion", "y")):
        return True
    if name.endswith(("ness", "ing")):
        return False
    is_technical = len(word) >= _LONG_WORD or word_counts[word] > 0 or word.endswith(("ic", "ous", "al", "ae", "i"))
    return is_technical and word_counts[word] <= max(word_counts[name], _FEW_NAMES)


def _is_slip_for(word: str, name: str) -> bool:
    """Say whether two inner letters are swapped, or one is added or lost. Another letter can make another word."""
    if len(word) < _SHORTEST_CORRECTED or word[-1] != name[-1] or OSA.distance(word, name) != 1:
        return False
    return len(word) != len(name) or sorted(word) == sorted(name)  # not "dysphasia" for "dysphagia"


def _spelt_out(text: str) -> dict[int, str]:
    """Return the words for the letters of "N&V" and for the "frequency" of "dysuria/frequency", by their places."""
    words = {}
    for letters in _SYMPTOM_LETTERS.finditer(text):
        if {"v", "f"} & set(letters[0].lower()):
            for letter in re.finditer(r"\b\w\b", letters[0]):
                words[letters.start() + letter.start()] = _SYMPTOM_OF_LETTER[letter[0].lower()]
    if "requency" in text:  # which is quicker than the search
        for found in _URINARY_FREQUENCY.finditer(text):
            words[found.start("word")] = "pollakiuria"
    return words


@lru_cache(maxsize=_MOST_REMEMBERED)
def _plain(word: str) -> str:
    word = without_accents(word).lower()
    return word.removesuffix("'s").removesuffix("\u2019s").replace("-", "").replace(" ", "")
