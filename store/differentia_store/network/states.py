"""How names are compared, and which states mean present and absent. Names decide that, never order."""

import re
import unicodedata
from functools import lru_cache

_YES_AND_NO = (
    "present/absent yes/no y/n true/false t/f positive/negative pos/neg +/- checked/unchecked ja/nein j/nee oui/non "
    "sí/nej si/nei sì/não sim/nao tak/nie ano/ne да/нет evet/hayır kyllä/ei wahr/falsch vrai/faux verdadero/falso "  # noqa: RUF001
    "positiv/negativ positif/négatif positivo/negativo présent/\N{MINUS SIGN} \N{CHECK MARK}/none"
)
_WORD_PAIRS = [pair.split("/") for pair in _YES_AND_NO.split()]
PRESENT_WORDS = frozenset(yes for yes, _ in _WORD_PAIRS)
ABSENT_WORDS = frozenset(no for _, no in _WORD_PAIRS)
_LETTER_PAIRS = (("0", "1"), ("n", "y"), ("f", "t"), ("-", "+"))  # absent, then present
_LONGEST_MARK = 30  # characters of a cell that are looked at
_NOT_IN_A_MARK = re.compile(r"[\s._/'\N{RIGHT SINGLE QUOTATION MARK}()<>#?*\-\N{EN DASH}\N{EM DASH}]")
_MISSING = re.compile(
    "|na|nan|nat|nd|nk|nr|nt|ka|dk|null|unk|unknown|unbekannt|inconnu|desconocido|missing|nodata|dontknow|donotknow"
    "|not(applicable|asked|assessed|available|documented|done|known|measured|recorded|reported|stated|tested)"
)


def fold(name: str) -> str:
    """Return a name as it is compared: without letter case, runs of spaces, or how accents are encoded."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@lru_cache(maxsize=4096)
def absent_and_present(states: tuple[str, ...]) -> tuple[int | None, int | None]:
    """Return the positions of the two states, or None where the names do not tell."""
    names = [fold(state) for state in states]
    for no, yes in _LETTER_PAIRS:
        if sorted(names) == sorted((no, yes)):
            return names.index(no), names.index(yes)
    absent = _only_word_among(names, ABSENT_WORDS)
    if len(names) == 2 and absent is not None:
        return absent, 1 - absent
    return absent, _only_word_among(names, PRESENT_WORDS)


def _only_word_among(names: list[str], words: frozenset[str]) -> int | None:
    # Outside the pairs of letters, a letter proves nothing: F and M are sexes, and N is normal.
    positions = [position for position, name in enumerate(names) if len(name) > 1 and name in words]
    return positions[0] if len(positions) == 1 else None


@lru_cache(maxsize=4096)
def marks_missing(text: str) -> bool:
    """Is it blank, or a way to say "not known", such as "n.a." or "."? A lone "-" can mean no, and is not."""
    if text.strip() in ABSENT_WORDS:
        return False
    letters = _NOT_IN_A_MARK.sub("", text[:_LONGEST_MARK].casefold())
    return bool(_MISSING.fullmatch(letters))
