"""The table of links, whose rows go into the findings' entries."""

from collections.abc import Sequence

from differentia_store.errors import InvalidArgumentError, InvalidNetworkError
from differentia_store.formats.tables._files import TableFile
from differentia_store.formats.tables._listing import STATES_NEED, Listing, ListingEntry, one_line, split
from differentia_store.network import BINARY_STATES, Source
from differentia_store.network.states import PRESENT_WORDS, absent_and_present, fold
from differentia_store.text.numbers import parse_number, parse_probability
from differentia_store.text.sheets import is_total

LINK_COLUMNS = ("disease", "finding", "probability")
_PRESENT = BINARY_STATES.index("present")


class LinkRows:
    def __init__(self, file: TableFile, diseases: Listing, findings: Listing) -> None:
        self._file = file
        self._diseases = diseases
        self._findings = findings
        self._listed_diseases = list(diseases.entries)  # none, if they have no table
        self._has_states = any(finding.states for finding in findings.entries.values())
        self._unusable: dict[str, str] = {}  # further columns that must mean something else, and why

    def read(self) -> None:
        self._file.for_each_row(self._add_row, LINK_COLUMNS, (), ("state", "source"))
        for column, why in self._unusable.items():
            self._file.warn(f"The column {column!r} is left out. {why}")
        if "source" in self._unusable:
            for finding in self._findings.entries.values():
                finding.sources.clear()

    def _add_row(self, row: int, disease_id: str, finding_id: str, number: str, state_cell: str, source: str) -> None:
        if not (disease_id and finding_id) and is_total(disease_id or finding_id):
            self._file.warn(f"Row {row} is left out, as a total of those above.")
            return
        probability = parse_probability(number, "probability")
        disease = self._diseases.linked(disease_id).position
        finding = self._findings.linked(finding_id)
        state = _PRESENT
        if finding.states:
            state = _find_state(finding_id, finding.states, state_cell)
        elif state_cell and fold(state_cell) not in PRESENT_WORDS:
            self._doubt_state(row, finding_id, finding, state_cell)
        if (disease, state) in finding.links:
            raise InvalidNetworkError(f"The link from {disease_id!r} to {finding_id!r} is listed twice.")
        finding.links[disease, state] = probability
        if source:
            spelling = self._listed_diseases[disease] if self._listed_diseases else disease_id
            state_name = finding.states[state] if finding.states else ""
            try:
                finding.sources.append(Source(spelling, one_line(source), state_name))
            except InvalidArgumentError as error:
                self._unusable.setdefault("source", f"Row {row}: {error}")

    def _doubt_state(self, row: int, finding_id: str, finding: ListingEntry, cell: str) -> None:
        """Refuse a state for a yes/no finding, unless nothing suggests that the column is about states at all."""
        problem = f"{finding_id!r} has no state {cell[:40]!r}. "
        if self._has_states:
            raise InvalidNetworkError(problem)
        if cell in split(finding.further.get("states", "")):
            raise InvalidNetworkError(problem + STATES_NEED)
        self._unusable.setdefault("state", f"Row {row} has {cell[:40]!r}, and no finding has states.")


def _find_state(finding_id: str, states: Sequence[str], cell: str) -> int:
    """Return the state that a cell names: 2.0 is the state 2, and a blank is the one that means present."""
    if cell in states:
        return states.index(cell)
    number = parse_number(cell)
    for position, state in enumerate(states):
        if fold(state) == fold(cell) or (number is not None and parse_number(state) == number):
            return position
    _, present = absent_and_present(states)
    if cell or present is None:
        raise InvalidNetworkError(
            f"{finding_id!r} has no state {cell[:40]!r}. Its states are {', '.join(states[:12])}."
        )
    return present
