"""Finding variables or diseases by the names that callers type."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Generic, TypeVar

from rapidfuzz import fuzz, process

from differentia.errors import UnknownFindingError
from differentia_store.network import Disease, Variable
from differentia_store.network.states import fold

Named = TypeVar("Named", bound=Variable | Disease)

# These keep a message short enough to read.
LONGEST_ECHO = 80  # characters of what a caller typed
_MOST_LISTED = 12
_MOST_SUGGESTED = 3

_NARROWER_MARK = re.compile(r"^< ?(?=[^\W\d])")  # before a letter, since "<5" is a range
_SHORTLIST = 30  # labels that the broad scorer puts forward
_LEAST_LIKENESS = 60  # out of 100
_CODE = re.compile(r"[A-Za-z][\w-]*:[A-Z]?\d[\w.-]*")


def listed(items: Sequence[str]) -> str:
    """Join the first few with commas, and count the rest."""
    shown = ", ".join(items[:_MOST_LISTED])
    if len(items) > _MOST_LISTED:
        return f"{shown} and {len(items) - _MOST_LISTED} more"
    return shown


def _most_alike(name: str, labels: Iterable[str]) -> list[str]:
    name = name[:LONGEST_ECHO]
    matches = process.extract(name, list(labels), scorer=fuzz.WRatio, limit=_SHORTLIST, score_cutoff=_LEAST_LIKENESS)
    shortlist = [label for label, _, _ in matches]
    # The broad scorer rates all partial matches alike, so spelling distance breaks its ties.
    shortlist.sort(key=lambda label: -fuzz.ratio(name, label))
    return shortlist[:_MOST_SUGGESTED]


def synonyms_of(named: Variable | Disease) -> list[str]:
    """Return all of them, without the mark of a narrower one."""
    return [_NARROWER_MARK.sub("", synonym) for synonym in named.synonyms]


def narrower_synonyms(finding: Variable) -> set[str]:
    """Return those that are marked as "<insulin" is for diabetes. To deny one does not deny the finding."""
    return set(synonyms_of(finding)) - set(finding.synonyms)


class Names(Generic[Named]):
    """Finds the position of a variable or a disease by its id, then name, then synonym, then code."""

    def __init__(self, items: Sequence[Named], kind: str) -> None:
        """`kind` is what messages call one of them."""
        self.items = items
        self._kind = kind
        self.by_id = {named.id: position for position, named in enumerate(items)}

    @cached_property
    def _by_label(self) -> dict[str, dict[int, str]]:
        """Each folded label's positions, with the label as it is written. A weaker kind of label never competes."""
        codes = _index_labels(named.codes for named in self.items)
        synonyms = _index_labels([*named.synonyms, *synonyms_of(named)] for named in self.items)
        names = _index_labels([named.name] for named in self.items)
        ids = _index_labels([named.id] for named in self.items)
        return {**codes, **synonyms, **names, **ids}

    def has(self, name: str) -> bool:
        """Say whether any has this name, even if several share it."""
        return name in self.by_id or fold(name) in self._by_label

    def get(self, name: str) -> int | None:
        """Return the position that the name means, or None. Refuse a name that could mean several."""
        if name in self.by_id:
            return self.by_id[name]
        matches = self._by_label.get(fold(name))
        if not matches:
            matches = self._by_label.get(name.removesuffix(".0"), {})  # a column with a gap turns 1 into 1.0
        as_written = [position for position, label in matches.items() if label == name.strip()]
        if len(as_written) == 1:
            return as_written[0]
        if len(matches) > 1:
            ids = listed([repr(self.items[position].id) for position in matches])
            raise UnknownFindingError(f"{name[:LONGEST_ECHO]!r} could mean {ids}. Use one of those ids.")
        return next(iter(matches), None)

    def find(self, name: str) -> int:
        """Return the position that the name means. Refuse a name that means none."""
        position = self.get(name)
        if position is None:
            raise UnknownFindingError(self.missing(name))
        return position

    def every(self, name: str) -> list[int]:
        """Return all the positions that the name means. Only a code, such as one of Orphanet's, may mean several."""
        if name not in self.by_id:
            sharing = self._by_label.get(fold(name), {})
            if len(sharing) > 1 and all(label in self.items[position].codes for position, label in sharing.items()):
                return list(sharing)
        position = self.get(name)
        return [] if position is None else [position]

    def among(self, names: Iterable[str]) -> list[int]:
        """Return all the positions that the names mean, in order. Refuse a name that means none."""
        positions: set[int] = set()
        for name in names:
            meant = self.every(name)
            if not meant:
                raise UnknownFindingError(self.missing(name))
            positions.update(meant)
        return sorted(positions)

    def with_nearest(self, name: str) -> str:
        """Quote an unknown name, with the labels that are most like it."""
        quoted = repr(name[:LONGEST_ECHO])
        nearest = self._nearest(name)
        return f"{quoted} (near {nearest})" if nearest else quoted

    def missing(self, name: str, remark: str = "") -> str:
        """Return the message for an unknown name."""
        nearest = self._nearest(name)
        way_out = f"Did you mean {nearest}?" if nearest else "`differentia search` finds names."
        return f"The network has no {self._kind} {name[:LONGEST_ECHO]!r}.{remark} {way_out}"

    def _nearest(self, name: str) -> str:
        if _CODE.fullmatch(name):  # one digit away is an unrelated term
            return ""
        quoted = []
        unmarked = [label for label in self._by_label if not _NARROWER_MARK.match(label)]
        for folded in _most_alike(fold(name), unmarked):
            as_written = next(iter(self._by_label[folded].values()))
            quoted.append(repr(as_written))
        return " or ".join(quoted)


def _index_labels(labels_by_position: Iterable[Iterable[str]]) -> dict[str, dict[int, str]]:
    index: dict[str, dict[int, str]] = {}
    for position, labels in enumerate(labels_by_position):
        for label in labels:
            index.setdefault(fold(label), {})[position] = label
    return index


def as_words(name: str) -> str:
    """Return a name or an id in lower case, with spaces for underscores."""
    return name.casefold().replace("_", " ")


def without_accents(text: str) -> str:
    """Return "Sjogren" for "Sjögren"."""
    if text.isascii():
        return text
    return "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
