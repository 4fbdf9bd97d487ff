"""The diseases or the findings, from their own table or else as the links mention them."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from differentia_store import limits
from differentia_store.errors import InvalidArgumentError, InvalidNetworkError
from differentia_store.formats._nodes import some_of
from differentia_store.formats.tables._columns import COLUMNS, SEPARATOR
from differentia_store.formats.tables._files import TableFile
from differentia_store.network import check_label
from differentia_store.network.knowledge import INHERITANCES, LEAST_URGENT, inheritance_named
from differentia_store.network.states import ABSENT_WORDS, PRESENT_WORDS, fold
from differentia_store.text.numbers import parse_number, parse_probability


class LinkRow(NamedTuple):
    """A row of the links or of the risks, which its finding or its factor keeps."""

    row: int
    disease: "ListingEntry"
    column: str  # probability, sensitivity or odds_ratio
    value: float
    state: str  # as it is typed
    source: str


@dataclass(slots=True, eq=False)
class ListingEntry:
    """What the tables say of one disease or finding."""

    key: str  # its id
    position: int
    row: int = 0
    number: str = ""  # the cell of a disease's prior, or of a finding's leak
    name: str = ""
    synonyms: tuple[str, ...] = ()
    further: dict[str, Any] = field(default_factory=dict)  # the other cells that are filled, by column
    states: tuple[str, ...] = ()  # none, if it is absent or present
    links: list[LinkRow] = field(default_factory=list)  # from the diseases that cause it
    risks: list[LinkRow] = field(default_factory=list)  # of which it is the factor

    @property
    def has_sensitivity(self) -> bool:
        return any(link.column == "sensitivity" for link in self.links)


def split(cell: str) -> tuple[str, ...]:
    """Return the items of a cell that holds a list."""
    return tuple(filter(None, map(str.strip, cell.split(SEPARATOR))))


def one_line(cell: str) -> str:
    text = " ".join(cell.split())
    check_label(text, "text")
    return text


def _texts(cell: str) -> tuple[str, ...]:
    return tuple(map(one_line, split(cell)))


def parse_urgency(cell: str) -> int:
    number = parse_number(cell)
    if number is None or number not in range(1, LEAST_URGENT + 1):
        raise InvalidNetworkError(f"{cell[:40]!r} is not a whole number from 1 to {LEAST_URGENT}.")
    return int(number)


def _cost(cell: str) -> float:
    number = parse_number(cell)
    if number is None or not 0 < number < math.inf:
        raise InvalidNetworkError(f"{cell[:40]!r} is not a number above 0.")
    return number


def _inheritance(cell: str) -> tuple[str, ...]:
    modes = []
    for name in split(cell):
        mode = inheritance_named(name)
        if mode is None:
            raise InvalidNetworkError(f"{name[:40]!r} is not one of {', '.join(INHERITANCES)}.")
        modes.append(mode)
    return tuple(modes)


def _is_required(cell: str) -> bool:
    word = fold(cell)
    if word not in PRESENT_WORDS | ABSENT_WORDS | {"1", "0", "x", "required"}:
        raise InvalidNetworkError(f"{cell[:40]!r} is neither yes nor no.")
    return word not in ABSENT_WORDS | {"0"}


_READERS: dict[str, Callable[[str], Any]] = {
    "question": one_line,
    "unit": one_line,
    "asked_if": one_line,
    "labels": _texts,
    "group": one_line,
    "required": _is_required,
    "cost": _cost,
    "urgency": parse_urgency,
    "codes": _texts,
    "genes": _texts,
    "inheritance": _inheritance,
}


def _loosely(key: str) -> str:
    """Return an id as it is compared in looking for slips."""
    return fold(key).rstrip(".")


@dataclass(slots=True)
class Listing:
    """All the diseases, or all the findings. A key is an id."""

    kind: str  # disease or finding
    number_column: str  # prior or leak
    default: float | None  # for a blank in that column
    file: TableFile | None
    entries: dict[str, ListingEntry] = field(default_factory=dict)
    spellings: dict[str, list[str]] = field(default_factory=dict)  # the keys, by their loose form

    def read(self) -> None:
        """Read the table, if there is one."""
        if not self.file:
            return
        optional = (self.number_column, "name", "synonyms")
        further = [column for column in COLUMNS[f"{self.kind}s"] if column not in (self.kind, *optional)]
        self.file.for_each_row(partial(self._add_row, further), (self.kind,), optional, further)
        for column, read_cell in _READERS.items():
            self.read_column(column, read_cell)

    def read_column(self, column: str, read_cell: Callable[[str], Any]) -> None:
        """Turn a further column's texts into values. If one cannot be, the column must mean something else."""
        for key, entry in self.filled(column).items():
            try:
                entry.further[column] = read_cell(entry.further[column])
            except InvalidArgumentError as error:
                self.leave_out(column, f"For {key!r} in row {entry.row}: {error}")
                return

    def filled(self, column: str) -> dict[str, ListingEntry]:
        """Return the entries that have something in a further column."""
        return {key: entry for key, entry in self.entries.items() if column in entry.further}

    def leave_out(self, column: str, why: str, entries: Iterable[ListingEntry] | None = None) -> None:
        """Drop a further column with a warning: all of it, or the cells of some entries."""
        candidates = self.entries.values() if entries is None else entries
        filled = [entry for entry in candidates if column in entry.further]
        if not filled or not self.file:
            return
        whose = "" if entries is None else f" for {some_of(entry.key for entry in filled)}"
        self.file.warn(f"The column {column!r} is left out{whose}. {why}")
        for entry in filled:
            del entry.further[column]

    @contextmanager
    def errors_about(self, entry: ListingEntry) -> Iterator[None]:
        """Name the entry's row in any error."""
        try:
            yield
        except InvalidArgumentError as error:
            if not self.file:
                raise
            raise self.file.fault(entry.row, error) from None

    def probability(self, entry: ListingEntry) -> float:
        """Return the entry's prior or leak, or else the default."""
        if entry.number:
            return parse_probability(entry.number, self.number_column)
        if self.default is None:
            place = self.file.name if self.file else f"{self.kind}s.csv"
            raise InvalidNetworkError(
                f"The {self.kind} {entry.key!r} has no {self.number_column}. Give it one in {place}, "
                f"under the heading {self.number_column!r}, "
                f"or pass `{self.number_column}=` for every {self.kind} that lacks one."
            )
        return self.default

    def _add_row(
        self, further: Sequence[str], row: int, key: str, number: str, name: str, synonyms: str, *further_cells: str
    ) -> None:
        if key in self.entries:
            raise InvalidNetworkError(f"The {self.kind} {key!r} is listed twice.")
        for label in filter(None, (name, *split(synonyms))):
            check_label(label, "name")
        entry = self._add(key)
        entry.row = row
        entry.number = number
        entry.name = name
        entry.synonyms = split(synonyms)
        entry.further = {column: cell for column, cell in zip(further, further_cells, strict=True) if cell}

    def find(self, key: str) -> ListingEntry | None:
        if key in self.entries:
            return self.entries[key]
        alike = self.spellings.get(_loosely(key), [])
        if len(alike) == 1 and self._is_same_id(alike[0], key):
            return self.entries[alike[0]]
        return None

    def linked(self, key: str) -> ListingEntry:
        """Return the entry that a link names. With no table, a new id starts one, unless it looks like a slip."""
        if entry := self.find(key):
            return entry
        if self.file and key:
            raise InvalidNetworkError(f"The {self.kind} {key!r} is not in {self.file.name}.{self._hint_for(key)}")
        if alike := self.spellings.get(_loosely(key)):
            raise InvalidNetworkError(
                f"The {self.kind} {key!r} looks like {alike[0]!r}. "
                f"Spell them alike, or list both in {self.kind}s.csv if they differ."
            )
        entry = self._add(key)
        self.probability(entry)  # so that the error for a missing default names this link
        return entry

    def _hint_for(self, key: str) -> str:
        named = [entry.key for entry in self.entries.values() if fold(entry.name) == fold(key)]
        return f" That is a name there: write its id, {named[0]!r}." if named else ""

    def _is_same_id(self, known: str, key: str) -> bool:
        """Forgive letter case only if a table settles the spelling. How accents are encoded never matters."""
        if self.file:
            return fold(known) == fold(key)
        return unicodedata.normalize("NFC", known) == unicodedata.normalize("NFC", key)

    def _add(self, key: str) -> ListingEntry:
        check_label(key, self.kind)
        limits.require_at_most(len(self.entries) + 1, limits.VARIABLES, f"{self.kind}s")
        self.spellings.setdefault(_loosely(key), []).append(key)
        self.entries[key] = ListingEntry(key, len(self.entries))
        return self.entries[key]
