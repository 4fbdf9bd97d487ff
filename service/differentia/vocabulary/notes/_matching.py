"""Finding names in a sentence.

A name is a set of stems, which may come in any order and a little apart: "the toes are short" has "short toe".
Commas and conjunctions cut a sentence into phrases, and a name crosses from one to another only in a list.
A match scores about 1 for each of its words, so that the longest name takes the words that several share.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from differentia.vocabulary.notes._labels import NameIndex, Sense, StemmedName
from differentia.vocabulary.notes._lookalikes import Lookalikes, idioms_in
from differentia.vocabulary.notes._verdicts import Span, word_set
from differentia.vocabulary.notes._words import BRACKETS, Token, is_form_of
from differentia.vocabulary.values import is_unit_word
from differentia_store.network import Variable

_REACH = 9  # tokens from a name's rarest word, within which its others must lie
_MOST_SKIPPED = 3  # phrases of a list: "short, broad, curved toes"
_LONGEST_SKIPPED = 2  # stems in such a phrase
_LIST_MARGIN = 3  # tokens on each side of a match that are read to tell whether it is in a list
_LONG_NAME = 4  # words, among which two others may come; a shorter name allows one
_SHORTEST_ACRONYM = 2
_SHORTEST_IN_AN_ONTOLOGY = 3  # where two letters, such as AF, mean too many things

# These only put the matches in order, in units of one matched word.
_BONUS_FOR_EXACT = 0.01  # it settles a tie
_BONUS_PER_IMPLIED = 0.3  # for a word that the heading supplies
_COST_PER_GAP = 0.1
_COST_OF_SPLIT = 1.05  # so a name that crosses a comma loses to one that is a word shorter and does not

_VOWEL = re.compile("[aeiouy]")
_DENIALS = word_set("no not non without never")
_CHANGES = word_set("loss change changes problem problems issues disturbance concerns")
_OF_FEELING = word_set("feel feels feeling felt mood he she patient not anxious")
# No name reaches across these.
_DIVIDERS = word_set(
    "include includes included including followed ranged ranging present clear but though although however"
)
# These cost nothing within a name.
_FILLERS = word_set("""
    bilateral bilaterally left right l r mild mildly slight slightly somewhat very moderate moderately severe severely
    relatively markedly rather quite minimally extremely shape shaped
""")


class Found(NamedTuple):
    finding: Variable
    words: Sequence[tuple[int, int]]  # where each of the name's starts and ends in the sentence
    sense: Sense = Sense.SAME
    last_word: int | None = None  # where that starts, if there are words between those of the name

    @property
    def span(self) -> Span:
        start = self.words[0][0]
        return Span(start, self.words[-1][1], self.last_word or start)


class _Hit(NamedTuple):
    score: float
    places: list[int]  # of its tokens in the sentence, ascending
    finding: Variable
    sense: Sense = Sense.SAME
    is_exact: bool = False


class Matcher:
    """Finds the names of one network's findings."""

    def __init__(
        self,
        findings: Sequence[Variable],
        loose_names: Mapping[str, Sequence[str]],
        disease_names: Iterable[str],
        is_ontology: bool,
    ) -> None:
        self._names = NameIndex(findings, loose_names)
        self._words = self._names.words
        self._lookalikes = Lookalikes(self._words, disease_names)
        self._is_ontology = is_ontology

    def is_name(self, heading: str) -> bool:
        """Say whether the words before a colon name a finding."""
        return bool(self.find(heading) or heading.upper() in self._names.acronyms)

    def has_word_of_a_name(self, heading: str) -> bool:
        return any(token.stem in self._names.stem_counts for token in self._words.tokens(heading))

    def find(self, sentence: str, heading_end: int = 0, part: str = "") -> list[Found]:
        """Return the findings that the sentence names after its heading. The words of `part` count as said."""
        every_token = list(self._words.tokens(sentence))
        if heading_end and (with_heading := self._name_with_heading(every_token, heading_end)):
            return [with_heading]
        tokens = [token for token in every_token if token.start >= heading_end]
        implied = set() if " " in part else {token.stem for token in self._words.tokens(part)}
        hits = sorted(self._hits(sentence, tokens, implied), key=lambda hit: (-hit.score, hit.places, hit.finding.id))
        if not hits:
            return []
        longer_names = self._lookalikes.longer_names(tokens)
        idioms = idioms_in(sentence)
        found = []
        taken: set[int] = set()
        for hit in hits:
            places = set(hit.places)
            is_part = any(places < set(name) for name in longer_names)
            is_idiom = any(_takes_a_word_of(hit, idiom, tokens) for idiom in idioms)
            if not (is_part or is_idiom or places <= taken):
                found.append(_as_found(hit, tokens))
                taken.update(hit.places)
        return found

    def _name_with_heading(self, tokens: list[Token], heading_end: int) -> Found | None:
        """Return a name that is the whole line, such as "Abdomen: soft"."""
        name = self._names.by_stems.get(frozenset(token.stem for token in tokens))
        finding = name.spellings.get(tuple(token.word for token in tokens)) if name else None
        if finding is None or tokens[-1].start < heading_end:
            return None
        return Found(finding, [(tokens[0].start, tokens[-1].end)])

    def _hits(self, sentence: str, tokens: list[Token], heading: Set[str]) -> Iterator[_Hit]:
        stems = {token.stem for token in tokens} | heading
        candidates = {}  # by their rarest stems
        for stem in stems:
            candidates[stem] = [name for name in self._names.by_rarest_stem.get(stem, ()) if name.stems <= stems]
        of_heading = [name for stem in sorted(heading) for name in candidates[stem]]

        for anchor, token in enumerate(tokens):
            word = sentence[token.start : token.end]
            if finding := self._meaning_of_acronym(word):
                is_narrower = word.upper() in self._names.narrower_acronyms
                yield _Hit(1, [anchor], finding, Sense.NARROWER if is_narrower else Sense.SAME)
            names = [name for name in (*candidates[token.stem], *of_heading) if token.stem in name.stems]
            if names:
                yield from self._hits_around(anchor, names, tokens, heading)

    def _meaning_of_acronym(self, word: str) -> Variable | None:
        """It must be in capitals, unless it could be no other word: "cp" has no vowel, and is no unit."""
        finding = self._names.acronyms.get(word.upper())
        shortest = _SHORTEST_IN_AN_ONTOLOGY if self._is_ontology else _SHORTEST_ACRONYM
        if finding is None or len(word) < shortest:
            return None
        if word.isupper():
            return finding
        could_be_another = self._is_ontology or not word.islower() or _VOWEL.search(word) or is_unit_word(word)
        return None if could_be_another else finding

    def _hits_around(
        self, anchor: int, names: list[StemmedName], tokens: list[Token], heading: Set[str]
    ) -> Iterator[_Hit]:
        nearest = _nearest_places(tokens, anchor)
        said = nearest.keys() | heading
        for name in names:
            yield from _long_spellings(name, tokens, anchor)
            if not name.stems <= said:
                continue
            # A word of the heading may be in the sentence too, and belong to something else there.
            in_sentence = sorted(nearest[stem] for stem in name.stems if stem in nearest)
            beside_heading = sorted(nearest[stem] for stem in name.stems - heading)
            choices = [in_sentence] if beside_heading == in_sentence else [in_sentence, beside_heading]
            for places in choices:
                if places and (hit := self._scored(name, tokens, places)):
                    yield hit

    def _scored(self, name: StemmedName, tokens: list[Token], places: list[int]) -> _Hit | None:
        """Return the match of the name with the tokens at these places, or None if they do not make the name."""
        stretch = tokens[places[0] : places[-1] + 1]
        implied_count = len(name.stems) - len(places)
        crosses_phrases = stretch[0].phrase < stretch[-1].phrase
        is_split = crosses_phrases and not name.has_join
        if not (implied_count or is_split):
            finding = name.spellings.get(tuple(token.word for token in stretch))
            if finding and not _denies_what_follows(tokens, places):
                return _Hit(len(places) + _BONUS_FOR_EXACT, places, finding, name.sense, is_exact=True)
        if len(name.stems) == 1:
            return self._lone_word(name, tokens, places[0])
        if name.stems & _DENIALS or name.sense is Sense.OPPOSITE:
            return None  # these count only word for word
        if any(token.word in _DIVIDERS and token.stem not in name.stems for token in stretch):
            return None

        starts_within_a_phrase = places[0] > 0 and tokens[places[0] - 1].phrase == stretch[0].phrase
        if crosses_phrases and starts_within_a_phrase:
            is_split = True  # even if the name has a join, as "fingers and toes" in "long fingers and short toes"
        gaps = _count_gaps(tokens, places)
        most_gaps = 2 if len(places) >= _LONG_NAME else 1
        if gaps > most_gaps or (is_split and not self._is_list(tokens, places)):
            return None
        score = len(places) + _BONUS_PER_IMPLIED * implied_count - _COST_PER_GAP * gaps
        if is_split:
            score -= _COST_OF_SPLIT
        return _Hit(score, places, next(iter(name.spellings.values())), name.sense)

    def _lone_word(self, name: StemmedName, tokens: list[Token], place: int) -> _Hit | None:
        word = tokens[place].word
        if word == "depressed" and _OF_FEELING.isdisjoint(token.word for token in tokens):  # as a nasal bridge can be
            return None
        for spelling, finding in name.spellings.items():
            if is_form_of(word, spelling[0], self._names.word_counts):
                return _Hit(1, [place], finding, name.sense)
        return None

    def _is_list(self, tokens: list[Token], places: list[int]) -> bool:
        """Say whether a name may cross from one phrase to another.

        It may only from a phrase that is nothing by itself, as "short" is in "short, broad toes".
        """
        phrases = {tokens[place].phrase for place in places}
        if len(phrases) != 2:
            return False
        first, last = sorted(phrases)
        stretch = tokens[places[0] : places[-1] + 1]
        if any(token.after in BRACKETS and token.phrase != first for token in stretch):
            return False
        stems = _stems_by_phrase(tokens[max(places[0] - _LIST_MARGIN, 0) : places[-1] + 1 + _LIST_MARGIN])
        skipped = [stems[phrase] for phrase in stems if first < phrase < last]
        if len(skipped) > _MOST_SKIPPED or any(len(between) > _LONGEST_SKIPPED for between in skipped):
            return False

        used = {tokens[place].stem for place in places}
        if places[-1] - places[0] < len(places):
            return False  # with no word between, nothing is shared: "blood and stool cultures", "came back with pain"
        if any(stems[phrase] <= used and not self._is_name(stems[phrase]) for phrase in phrases):
            return True
        return _shares_a_noun(tokens, places) and not self._is_name(stems[first] & used)

    def _is_name(self, stems: Set[str]) -> bool:
        return frozenset(stems) in self._names.by_stems


def _long_spellings(name: StemmedName, tokens: Sequence[Token], anchor: int) -> Iterator[_Hit]:
    """Yield where a name is spelt out word for word, if it repeats a word or is too long to be found by its stems."""
    for spelling, finding in name.spellings.items():
        if len(spelling) > min(len(name.stems), _LONG_NAME) and tokens[anchor].word in spelling:
            first = anchor - spelling.index(tokens[anchor].word)
            stretch = tokens[first : first + len(spelling)] if first >= 0 else []
            if tuple(token.word for token in stretch) == spelling:
                places = list(range(first, first + len(spelling)))
                yield _Hit(len(places) + _BONUS_FOR_EXACT, places, finding, name.sense, is_exact=True)


def _denies_what_follows(tokens: Sequence[Token], places: Sequence[int]) -> bool:
    """Say whether a name such as "No appetite" is only the start of a denial, as in "no appetite loss"."""
    last = places[-1]
    if tokens[places[0]].word not in _DENIALS or last == len(tokens) - 1:
        return False
    following = tokens[last + 1]
    return following.phrase == tokens[last].phrase and following.word in _CHANGES


def _takes_a_word_of(hit: _Hit, idiom: range, tokens: Sequence[Token]) -> bool:
    """Say whether the match has a word within the idiom's characters. A name may be the idiom itself, or hold it."""
    words = [tokens[place] for place in hit.places]
    holds_it = hit.is_exact and words[0].start <= idiom.start and idiom.stop <= words[-1].end
    return not holds_it and any(word.start in idiom for word in words)


def _as_found(hit: _Hit, tokens: Sequence[Token]) -> Found:
    words = [(tokens[place].start, tokens[place].end) for place in hit.places]
    if hit.is_exact:
        return Found(hit.finding, [(words[0][0], words[-1][1])], hit.sense)
    return Found(hit.finding, words, hit.sense, last_word=words[-1][0])


def _nearest_places(tokens: list[Token], anchor: int) -> dict[str, int]:
    """Return the place of each stem near the anchor: in the nearest phrase, and then the nearest in that."""
    around = range(max(anchor - _REACH, 0), min(anchor + _REACH + 1, len(tokens)))
    phrase = tokens[anchor].phrase
    farthest_first = sorted(around, key=lambda place: (-abs(tokens[place].phrase - phrase), -abs(place - anchor)))
    return {tokens[place].stem: place for place in farthest_first}


def _count_gaps(tokens: list[Token], places: list[int]) -> int:
    """Count the words that come between the name's, in its own phrases. A word such as "mild" is free."""
    phrases = {tokens[place].phrase for place in places}
    gaps = 0
    for place in range(places[0], places[-1]):
        token = tokens[place]
        if place not in places and token.phrase in phrases and token.word not in _FILLERS:
            gaps += 1
    return gaps


def _stems_by_phrase(tokens: list[Token]) -> dict[int, set[str]]:
    stems = defaultdict[int, set[str]](set)
    for token in tokens:
        of_phrase = stems[token.phrase]  # even one of nothing but fillers counts as a phrase
        if token.word not in _FILLERS:
            of_phrase.add(token.stem)
    return stems


def _shares_a_noun(tokens: list[Token], places: list[int]) -> bool:
    """Say whether the name's first part stands for the word after a conjunction: "ear and kidney anomalies"."""
    opening = places[0]
    while tokens[opening].phrase == tokens[places[0]].phrase:
        opening += 1
    return tokens[opening].after in ("and", "or", "/", "&") and opening - 1 in places and opening not in places
