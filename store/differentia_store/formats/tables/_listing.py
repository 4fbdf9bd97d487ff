"""The diseases or the findings, from their own table or else as the links mention them."""

import math
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from differentia_store import limits
from differentia_store.errors import InvalidArgumentError, InvalidNetworkError
from differentia_store.formats.tables._files import TableFile
from differentia_store.network import BINARY_STATES, Source, check_label
from differentia_store.network.bands import between, parse_bands, parse_end
from differentia_store.network.knowledge import LEAST_URGENT
from differentia_store.network.states import fold
from differentia_store.text.numbers import parse_number, parse_probability

SEPARATOR = "|"
STATES_NEED = "States need a `state` column in the links, and exactly one disease (`exclusive=True`)."
_RISING = ("low", "normal", "high")
FURTHER = {
    "disease": ("urgency", "codes", "genes"),
    "finding": ("question", "states", "bands", "unit", "asked_if", "cost", "urgency", "codes"),
}


@dataclass(slots=True)
class ListingEntry:
    """What the tables say of one disease or finding."""

    position: int
    probability: float  # a disease's prior, or a finding's leak
    name: str = ""
    synonyms: tuple[str, ...] = ()
    row: int = 0
    further: dict[str, Any] = field(default_factory=dict)  # the cells that are filled, by column
    states: tuple[str, ...] = ()  # none for a noisy-OR
    # A finding's probabilities, by the disease's position and its own state, which for a noisy-OR is "present".
    links: dict[tuple[int, int], float] = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)


def split(cell: str) -> tuple[str, ...]:
    """Return the items of a cell that holds a list."""
    return tuple(filter(None, map(str.strip, cell.split(SEPARATOR))))


def one_line(cell: str) -> str:
    text = " ".join(cell.split())
    check_label(text, "text")
    return text


def _texts(cell: str) -> tuple[str, ...]:
    return tuple(map(one_line, split(cell)))


def _urgency(cell: str) -> int:
    number = parse_number(cell)
    if number is None or number not in range(1, LEAST_URGENT + 1):
        raise InvalidNetworkError(f"{cell[:40]!r} is not a whole number from 1 to {LEAST_URGENT}.")
    return int(number)


def _cost(cell: str) -> float:
    number = parse_number(cell)
    if number is None or not 0 < number < math.inf:
        raise InvalidNetworkError(f"{cell[:40]!r} is not a number above 0.")
    return number


_READERS: dict[str, Callable[[str], Any]] = {
    "question": one_line,
    "unit": one_line,
    "asked_if": one_line,
    "cost": _cost,
    "urgency": _urgency,
    "codes": _texts,
    "genes": _texts,
}


def _bands(key: str, cell: str, states: tuple[str, ...]) -> tuple[str, ...]:
    """Read an interval for each state, or else the edges. With no states, the cell decides how many there are."""
    texts = split(cell)
    edges = [edge for edge in map(parse_end, texts) if edge is not None]
    if len(edges) == len(texts):
        texts = between(_with_outer_edges(edges, len(states)))
        ranks = [_RISING.index(fold(state)) for state in states if fold(state) in _RISING]
        if ranks != sorted(ranks):
            raise InvalidNetworkError(f"Edges rise, and the states of {key!r} do not. Write intervals, as in >=92|<92.")
    bands = parse_bands(texts)
    if not bands or (states and len(bands) != len(states)):
        raise InvalidNetworkError(
            f"{key!r} needs a band for each state, none overlapping: intervals, as in <18|18-65|>65, or the edges "
            "between them in rising order, as in 18|65."
        )
    return tuple(map(str, bands))


def _with_outer_edges(edges: list[float], state_count: int) -> list[float]:
    """Complete the edges, which for three states can be 0|18|65|130, 18|65, 18|65|inf or 0|18|65."""
    if len(edges) == state_count - 1:
        return [-math.inf, *edges, math.inf]
    if edges and len(edges) == state_count:
        if edges[-1] == math.inf:
            return [-math.inf, *edges]
        if edges[0] <= 0:
            return [*edges, math.inf]
    return edges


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
    takes_states: bool = False  # can a finding be other than yes or no?
    entries: dict[str, ListingEntry] = field(default_factory=dict)
    spellings: dict[str, list[str]] = field(default_factory=dict)  # the keys, by their loose form
    has_numbers: bool = False

    def read(self) -> None:
        """Read the table, if there is one."""
        if not self.file:
            return
        optional = (self.number_column, "name", "synonyms")
        self.file.for_each_row(self._add_row, (self.kind,), optional, FURTHER[self.kind])
        if not self.has_numbers and not all(entry.states for entry in self.entries.values()):
            self.file.warn(f"No {self.number_column} is under that heading, so `{self.number_column}=` is used.")
        for column, read_cell in _READERS.items():
            self._read_column(column, read_cell)

    def _read_column(self, column: str, read_cell: Callable[[str], Any]) -> None:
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

    def leave_out(self, column: str, why: str) -> None:
        filled = self.filled(column)
        if filled and self.file:
            self.file.warn(f"The column {column!r} is left out. {why}")
            for entry in filled.values():
                del entry.further[column]

    def _add_row(self, row: int, key: str, number: str, name: str, synonyms: str, *further_cells: str) -> None:
        if key in self.entries:
            raise InvalidNetworkError(f"The {self.kind} {key!r} is listed twice.")
        for label in filter(None, (name, *split(synonyms))):
            check_label(label, "name")
        if number:
            self.has_numbers = True
        columns = zip(FURTHER[self.kind], further_cells, strict=True)
        further: dict[str, Any] = {column: cell for column, cell in columns if cell}
        states: tuple[str, ...] = ()
        if self.takes_states:
            states = _take_states(key, further)
        elif "states" in further:
            _read_yes_or_no(key, further)
            if not number and self.default is None:
                raise InvalidNetworkError(f"{key!r} has states and no leak. {STATES_NEED}")
        if states and not number:
            number = "0"  # a table has no leak
        entry = self._add(key, number)
        if len(set(map(fold, states))) < len(states):
            raise InvalidNetworkError(f"{key!r} has the same state twice.")
        entry.name = name
        entry.synonyms = split(synonyms)
        entry.row = row
        entry.further = further
        entry.states = states

    def linked(self, key: str) -> ListingEntry:
        """Return the entry that a link names. With no table, a new id starts one, unless it looks like a slip."""
        if key in self.entries:
            return self.entries[key]
        alike = self.spellings.get(_loosely(key), [])
        if len(alike) == 1 and self._is_same_id(alike[0], key):
            return self.entries[alike[0]]
        if self.file and key:
            raise InvalidNetworkError(f"The {self.kind} {key!r} is not in {self.file.name}.")
        if alike:
            raise InvalidNetworkError(
                f"The {self.kind} {key!r} looks like {alike[0]!r}. "
                f"Spell them alike, or list both in {self.kind}s.csv if they differ."
            )
        return self._add(key, "")

    def _is_same_id(self, known: str, key: str) -> bool:
        """Forgive letter case only if a table settles the spelling. How accents are encoded never matters."""
        if self.file:
            return fold(known) == fold(key)
        return unicodedata.normalize("NFC", known) == unicodedata.normalize("NFC", key)

    def _add(self, key: str, number: str) -> ListingEntry:
        check_label(key, self.kind)
        probability = parse_probability(number, self.number_column) if number else self.default
        if probability is None:
            raise InvalidNetworkError(
                f"The {self.kind} {key!r} has no {self.number_column}. Give it one in {self.kind}s.csv, "
                f"under the heading {self.number_column!r}, "
                f"or pass `{self.number_column}=` for every {self.kind} that lacks one."
            )
        limits.require_at_most(len(self.entries) + 1, limits.VARIABLES, f"{self.kind}s")
        self.spellings.setdefault(_loosely(key), []).append(key)
        self.entries[key] = ListingEntry(len(self.entries), probability)
        return self.entries[key]


def _take_states(key: str, further: dict[str, Any]) -> tuple[str, ...]:
    """Take a finding's states out of its cells, and read its bands. With bands alone, they name the states."""
    states = split(further.pop("states", ""))
    if "bands" not in further:
        return states
    cell = further["bands"]
    bands = _bands(key, cell, states)
    further["bands"] = bands
    if states:
        return states
    has_intervals = len(split(cell)) == len(bands)
    return split(cell) if has_intervals else bands


def _read_yes_or_no(key: str, further: dict[str, Any]) -> None:
    """Read the bands of a finding whose states are absent|present. Any other states and bands stay as they are."""
    if split(fold(further["states"])) != BINARY_STATES:
        return
    del further["states"]
    if "bands" in further:
        further["bands"] = _bands(key, further["bands"], BINARY_STATES)
