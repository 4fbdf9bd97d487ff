"""Finding names in a sentence.

A name is a set of stems, which may come in any order and a little apart: "the toes are short" has "short toe".
Commas and conjunctions cut a sentence into phrases, and a name crosses from one to another only in a list.
A match scores about 1 for each of its words, so that the longest name takes the words that several share.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from differentia.vocabulary.notes._labels import NameIndex, StemmedName
from differentia.vocabulary.notes._words import Token
from differentia_store.network import Variable

_REACH = 9  # tokens from a name's rarest word, within which its others must lie
_MOST_SKIPPED = 2  # phrases of a list: "short, broad, curved toes"
_LONGEST_SKIPPED = 2  # stems in such a phrase
_LIST_MARGIN = 3  # tokens on each side of a match that are read to tell whether it is in a list
_SHORT_WORD = 11  # letters, below which a lone word must be one that names use
_LONG_NAME = 4  # words, among which two others may come; a shorter name allows one
_SHORTEST_ACRONYM = 3

# These only put the matches in order, in units of one matched word.
_BONUS_FOR_EXACT = 0.01  # it settles a tie
_BONUS_PER_IMPLIED = 0.3  # for a word that the heading supplies
_COST_PER_GAP = 0.1
_COST_OF_SPLIT = 1.05  # so a name that crosses a comma loses to one that is a word shorter and does not

_DENIALS = frozenset({"no", "not", "non", "without", "never"})
_FILLERS = frozenset(
    "bilateral bilaterally left right l r mild mildly slight slightly somewhat very moderate "  # noqa: SIM905
    "moderately severe severely relatively markedly rather quite minimally extremely shape shaped".split()
)


class Found(NamedTuple):
    finding: Variable
    tokens: list[Token]


class _Hit(NamedTuple):
    score: float
    places: list[int]  # of its tokens in the sentence, ascending
    finding: Variable


class Matcher:
    """Finds the names of one network's findings."""

    def __init__(self, findings: Sequence[Variable], loose_names: Mapping[str, Sequence[str]]) -> None:
        self._names = NameIndex(findings, loose_names)
        self.words = self._names.words

    def find(self, sentence: str, heading: Set[str]) -> list[Found]:
        """Return the findings that the sentence names. `heading` has stems that count as said, such as "ear"."""
        tokens = list(self.words.tokens(sentence))
        hits = sorted(self._hits(sentence, tokens, heading), key=lambda hit: (-hit.score, hit.places, hit.finding.id))
        found = []
        taken: set[int] = set()
        for hit in hits:
            if not taken.issuperset(hit.places):
                found.append(Found(hit.finding, [tokens[place] for place in hit.places]))
                taken.update(hit.places)
        return found

    def _hits(self, sentence: str, tokens: list[Token], heading: Set[str]) -> Iterator[_Hit]:
        stems = {token.stem for token in tokens} | heading
        candidates = {}  # by their rarest stems
        for stem in stems:
            candidates[stem] = [name for name in self._names.by_rarest_stem.get(stem, ()) if name.stems <= stems]
        of_heading = [name for stem in sorted(heading) for name in candidates[stem]]

        for anchor, token in enumerate(tokens):
            if len(token.word) >= _SHORTEST_ACRONYM:
                finding = self._names.acronyms.get(sentence[token.start : token.end])
                if finding:
                    yield _Hit(1, [anchor], finding)
            names = [name for name in (*candidates[token.stem], *of_heading) if token.stem in name.stems]
            if names:
                yield from self._hits_around(anchor, names, tokens, heading)

    def _hits_around(
        self, anchor: int, names: list[StemmedName], tokens: list[Token], heading: Set[str]
    ) -> Iterator[_Hit]:
        nearest = _nearest_places(tokens, anchor)
        said = nearest.keys() | heading
        for name in names:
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
            if finding:
                return _Hit(len(places) + _BONUS_FOR_EXACT, places, finding)
        if len(name.stems) == 1:
            return self._lone_word(name, stretch[0].word, places)

        starts_within_a_phrase = places[0] > 0 and tokens[places[0] - 1].phrase == stretch[0].phrase
        if crosses_phrases and starts_within_a_phrase:
            is_split = True  # even if the name has a join, as "fingers and toes" in "long fingers and short toes"
        gaps = _count_gaps(tokens, places)
        most_gaps = 2 if len(places) >= _LONG_NAME else 1
        if name.stems & _DENIALS or gaps > most_gaps or (is_split and not self._is_list(tokens, places)):
            return None
        score = len(places) + _BONUS_PER_IMPLIED * implied_count - _COST_PER_GAP * gaps
        if is_split:
            score -= _COST_OF_SPLIT
        return _Hit(score, places, next(iter(name.spellings.values())))

    def _lone_word(self, name: StemmedName, word: str, places: list[int]) -> _Hit | None:
        for spelling, finding in name.spellings.items():
            if self._is_form(word, spelling[0]):
                return _Hit(1, places, finding)
        return None

    def _is_form(self, word: str, name: str) -> bool:
        """Say whether the word is a form of a one-word name with the same stem.

        Such stems collide. "Scar" is "scarring", but "mouth", which is commoner in names, is no "mouthing".
        """
        if word.removesuffix("s") == name.removesuffix("s"):
            return True
        counts = self._names.word_counts
        return counts[word] <= counts[name] and (len(word) >= _SHORT_WORD or counts[word] > 0)

    def _is_list(self, tokens: list[Token], places: list[int]) -> bool:
        """Say whether a name may cross from one phrase to another.

        It may only from a phrase that is nothing by itself, as "short" is in "short, broad toes".
        """
        phrases = {tokens[place].phrase for place in places}
        if len(phrases) != 2:
            return False
        first, last = sorted(phrases)
        stretch = tokens[places[0] : places[-1] + 1]
        if any(token.after in ("(", ")") and token.phrase != first for token in stretch):
            return False
        stems = _stems_by_phrase(tokens[max(places[0] - _LIST_MARGIN, 0) : places[-1] + 1 + _LIST_MARGIN])
        skipped = [stems[phrase] for phrase in stems if first < phrase < last]
        if len(skipped) > _MOST_SKIPPED or any(len(between) > _LONGEST_SKIPPED for between in skipped):
            return False

        used = {tokens[place].stem for place in places}
        if any(stems[phrase] <= used and not self._is_name(stems[phrase]) for phrase in phrases):
            return True
        return _shares_a_noun(tokens, places) and not self._is_name(stems[first] & used)

    def _is_name(self, stems: Set[str]) -> bool:
        return frozenset(stems) in self._names.by_stems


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
    return tokens[opening].after in ("and", "or") and opening - 1 in places and opening not in places
