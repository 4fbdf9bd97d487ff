"""Words that spell a finding and mean something else: a disease, an idiom, or the patient's name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from differentia.vocabulary.notes._verdicts import phrases, plain
from differentia.vocabulary.notes._words import Token, Words

_DISEASES = """
    hay fever, glandular fever, rheumatic fever, scarlet fever, yellow fever, dengue fever, typhoid fever, q fever,
    whooping cough
"""
# A word that often names a finding has another sense in these.
_IDIOMS = re.compile(
    phrases(r"""
        (?<!\ba\s)(?<!no\s)(?<!one\s)(?<!first\s)(?<!another\s)fit \w+, (?:is|very|keeps|not|otherwise) fit,
        fits (?:well|with|in with), (?<=coughing\s)fits?, f[ae]ll\w* (?:asleep|on standing), last fall, tired of,
        anxious (?:to|that), confusion (?:over|about), (?:st|segments?) depressed, depressed (?:reflex\w*|fracture),
        (?:lobe|lung|vertebral) collapse, (?:pulmonary|cerebral) o?edema, (?:in|stool|seizure|bowel) frequency,
        frequency(?=:| of) ?\W+\w+, loc\W+(?:alert|a&o|gcs), back of, (?:is|came|comes?|coming) back(?! pain| ?ache),
        pain (?:relief|killers?), rash decision, sick (?:note|day|leave|pay|contacts?), off sick
    """)
)
_GIVEN_NAMES = frozenset({"Amelia"})
_TITLE_BEFORE = re.compile(r"\b(?:[Nn]ame|Re|Dear|Dr|Mrs?|Ms|Miss|Master|[Bb]aby|called|named)\W{1,3}(?:[A-Z]\.? )?$")
_PERSON_AFTER = re.compile(
    r"'s\b|,? (?:is |was )?(?:an? )?(?:\d+|\w+)[ -](?:(?:years?|months?|weeks?)[ -]old|y/?o\b)| was born\b"
)
_LONGEST_TITLE = 12  # characters


class Lookalikes:
    """Knows the longer names within which a finding's name is no finding."""

    def __init__(self, words: Words, disease_names: Iterable[str]) -> None:
        self._by_first_word = defaultdict[str, set[tuple[str, ...]]](set)
        for name in (*disease_names, *_DISEASES.split(",")):
            spelling = words.spelling(name)
            if len(spelling) > 1:
                self._by_first_word[spelling[0]].add(spelling)
        self._lengths = {word: sorted(set(map(len, names))) for word, names in self._by_first_word.items()}

    def longer_names(self, tokens: Sequence[Token]) -> list[range]:
        """Return the places of the tokens that spell a disease."""
        words = tuple(token.word for token in tokens)
        found = []
        for first, word in enumerate(words):
            for length in self._lengths.get(word, ()):
                end = first + length
                is_one_phrase = end <= len(words) and tokens[first].phrase == tokens[end - 1].phrase
                if is_one_phrase and words[first:end] in self._by_first_word[word]:
                    found.append(range(first, end))
        return found


def idioms_in(sentence: str) -> list[range]:
    """Return the characters of each phrase such as "fit and well"."""
    return [range(*found.span()) for found in _IDIOMS.finditer(plain(sentence))]


def may_be_a_person(text: str, start: int, end: int) -> bool:
    """Say whether a word with a capital is used as someone's name."""
    word = text[start:end].removesuffix("'s").removesuffix("\N{RIGHT SINGLE QUOTATION MARK}s")
    if not (word.isalpha() and word[0].isupper()):
        return False
    if word.capitalize() in _GIVEN_NAMES:
        return not text.startswith(" of ", end)
    is_titled = _TITLE_BEFORE.search(text, max(start - _LONGEST_TITLE, 0), start)
    return bool(is_titled or _PERSON_AFTER.match(text, start + len(word)))
