"""Searching for a few typed words that may hold a denial or a value, as "no cough" and "fever 36.5" do.

The words that are left are searched for, and each finding that fits is then read as if a note had named it there.
"""

import re

from msgspec.structs import replace

from differentia.messages.answers import Match
from differentia.vocabulary._names import narrower_synonyms
from differentia.vocabulary._paraphrases import opposite_of, paraphrases_of
from differentia.vocabulary._resolver import Resolver
from differentia.vocabulary._search import SearchIndex
from differentia.vocabulary.notes._cues import Role, cues_in
from differentia.vocabulary.notes._judging import Setting
from differentia.vocabulary.notes._labels import Sense
from differentia.vocabulary.notes._matching import Found
from differentia.vocabulary.notes._people import SOMEONE_ELSE
from differentia.vocabulary.notes._sightings import SentenceReader, Sighting
from differentia.vocabulary.notes._verdicts import ABSENT, UNCERTAIN, overwritten, phrases, plain
from differentia_store.network import Variable

_LONGEST_TEXT = 200  # characters that are read
_SCORE_WITH_EVERY_WORD = 0.7  # a label that lacks one of two or three words scores less
_AROUND_A_NAME = frozenset(Role) - {Role.ADVICE, Role.CONDITION}
_PERSON = re.compile(rf"{SOMEONE_ELSE}(?:'s)?|\bfamily\b|\bfhx?\b|\bany\b|\byes\b")
_SPEAKER = re.compile(phrases(r"i'm, i've, i, my, have, has, had, am, do, does, did, got, been, an?"))
_VALUE = re.compile(r"(?<=[a-z]) *(?:[ :=]|\bx)[ :=]*[<>≤≥]?\d.*|^ *\d+(?:/\d+| ?(?:days?|weeks?))\b")
_SIGN = re.compile(r"[+-]ve\b")
_WORD = re.compile(r"[^\W_]+(?:'\w+)?")
# To deny "smell" is not to deny "Loss of smell".
_LACK = re.compile(
    phrases(r"no, not, loss, lost, lack, absent, absence, reduced, decreased, poor, impaired, inability, unable")
)


def search_typed(
    resolver: Resolver, index: SearchIndex, reader: SentenceReader, text: str, kind: str | None, top: int
) -> list[Match]:
    """Return the best matches first. A finding's has a status, and maybe a value, if the words give one."""
    text = text[:_LONGEST_TEXT]
    lowered = plain(text)
    if kind != "disease" and (denied := _denied_by_opposite(index, lowered)):
        return denied

    stated = [] if kind == "disease" else reader.sightings(text, (), Setting())  # vital signs, age and sex
    start, end = (0, 0) if stated else _name_within(lowered)
    other_words = f"{lowered[:start]} {lowered[end:]}"
    of_all_words = index.search(text, kind, top)
    best_label = plain(of_all_words[0].matched) if of_all_words else ""
    starts_a_label = best_label.startswith(lowered.strip())  # as the unfinished code "HP:00012" does
    is_only_a_name = starts_a_label or start == end or other_words.isspace()
    if is_only_a_name and not stated:
        return of_all_words

    matches = [_as_match(sighting, text) for sighting in stated]
    # A name may itself hold the other words, as "No appetite" does. But "male" is no misspelt "mole".
    for match in of_all_words:
        if match.score >= _SCORE_WITH_EVERY_WORD and _holds(match.matched, other_words, lowered):
            matches.append(match)
    for match in index.search(text[start:end], kind, top):
        if match.kind == "finding":
            finding = resolver.variables.items[resolver.variables.by_id[match.id]]
            name = Found(finding, [(start, end)], _sense_of(match, finding))
            matches.append(_as_read(reader, match, name, text))
        else:
            matches.append(match)
    distinct = _without_repeats(matches)
    return distinct[:top] if top else distinct


def _without_repeats(matches: list[Match]) -> list[Match]:
    """Keep the first match of any finding or disease."""
    by_id: dict[tuple[str, str], Match] = {}
    for match in matches:
        by_id.setdefault((match.kind, match.id), match)
    return list(by_id.values())


def _denied_by_opposite(index: SearchIndex, text: str) -> list[Match]:
    """Return the finding that a word such as "afebrile" denies."""
    opposite = opposite_of(" ".join(text.split()))
    if not opposite:
        return []
    matches = index.search(opposite, "finding", 1)
    return [replace(match, status=ABSENT) for match in matches if match.score == 1]


def _name_within(text: str) -> tuple[int, int]:
    """Return where the words start and end that are neither a cue nor a value."""
    stretches = [(cue.start, cue.end) for cue in cues_in(text) if cue.role in _AROUND_A_NAME]
    for pattern in (_PERSON, _SPEAKER, _VALUE, _SIGN):
        stretches += [found.span() for found in pattern.finditer(text)]
    words = list(_WORD.finditer(overwritten(text, stretches, " ")))
    return (words[0].start(), words[-1].end()) if words else (0, 0)


def _holds(label: str, words: str, typed: str) -> bool:
    """Say whether the label has each of the words. The last that was typed may be unfinished."""
    label_words = _WORD.findall(plain(label).replace("absence of", "absent"))
    sought = _WORD.findall(words.replace("absence of", "absent"))
    for word in sought:
        may_be_unfinished = word.isalpha() and typed.endswith(word)
        if may_be_unfinished and any(other.startswith(word) for other in label_words):
            continue
        if word not in label_words:
            return False
    return bool(sought)


def _sense_of(match: Match, finding: Variable) -> Sense:
    paraphrases = paraphrases_of(finding)
    narrower = narrower_synonyms(finding).union(paraphrases.narrower if paraphrases else ())
    return Sense.NARROWER if match.matched in narrower else Sense.SAME


def _as_read(reader: SentenceReader, match: Match, name: Found, text: str) -> Match:
    """Return the match with the status and the value that the words around its name give it."""
    sightings = reader.sightings(text, [name], Setting(has_signs=True))
    sighting = next(sighting for sighting in sightings if sighting.finding == name.finding)
    status = sighting.verdict.status
    typed_name = text[name.span.start : name.span.end]
    is_a_lack = _LACK.search(plain(match.matched)) and not _LACK.search(plain(typed_name))
    if status == ABSENT and is_a_lack:
        return replace(match, status=UNCERTAIN)
    return replace(match, status=status, value=sighting.value)


def _as_match(sighting: Sighting, text: str) -> Match:
    finding = sighting.finding
    matched = text[sighting.start : sighting.end]
    status = sighting.verdict.status
    return Match(finding.id, finding.name, "finding", matched, 1.0, finding.codes, status, sighting.value)
