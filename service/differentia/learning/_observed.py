"""Records as states and numbers of a network's variables, read as a diagnosis would read them."""

from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np

from differentia.errors import InvalidArgumentError
from differentia.learning._records import Column, Records
from differentia.messages.notices import Notices
from differentia.vocabulary import Lexicon, listed, measured
from differentia_store.network import Disease, FloatArray, Variable
from differentia_store.network.states import absent_and_present

UNKNOWN = -1
Unlisted = Literal["absent", "unknown"]
_SPARSE_LISTS = 0.25  # the share of findings that lists must mention, for their gaps to pass as unknown


class Observed:
    """Each variable's value in each case.

    `columns` are those of the records to use. Each names one of the variables or diseases, and several may name one.
    """

    def __init__(
        self,
        records: Records,
        columns: Collection[int],
        variables: Sequence[Variable],
        diseases: Sequence[Disease],
        unlisted: Unlisted | None,
    ) -> None:
        self.records = records
        self.variables = variables
        self.columns = frozenset(columns)
        self.lexicon = Lexicon(variables, diseases)
        self.notices = Notices()
        self._columns_of: dict[int, list[int]] = {}
        for column in columns:
            self._columns_of.setdefault(self.lexicon.variable(records.names[column]), []).append(column)

        yes_or_no = _yes_or_no_findings(variables, diseases)
        self._absent_unless_given: set[int] = set()
        if unlisted == "absent":
            # With lists, a finding that no case mentions is unlisted too. A table without its column says nothing.
            self._absent_unless_given = yes_or_no if records.in_lists else yes_or_no & self._columns_of.keys()
        elif not unlisted:
            self._absent_unless_given = self._guess_absent(yes_or_no)

    def _guess_absent(self, yes_or_no: set[int]) -> set[int]:
        """Return the findings whose gaps mean absent. Gaps are unknown, unless the records cannot have meant that."""
        records = self.records
        in_tables = {finding for finding in yes_or_no if self._is_in_a_table(finding)}
        only_yes = [self.variables[finding].id for finding in sorted(in_tables) if self._is_yes_or_blank(finding)]
        if only_yes:
            text = f"These are only ever yes or blank: {listed(only_yes)}. If a blank means no, pass `unlisted=absent`."
            self.notices.add("BLANKS", text)
        if records.in_lists and not records.listed_absent:
            text = "No case lists an absent finding, so findings that a case leaves out count as absent."
            self.notices.add("BLANKS", text)
            return yes_or_no - in_tables
        if records.listed_absent + records.listed_present < _SPARSE_LISTS * len(records) * len(records.in_lists):
            raise InvalidArgumentError(
                "Cases list few of the findings, present or absent. Pass `unlisted=absent` if the rest are absent, "
                "or `unlisted=unknown` if nobody looked for them. The two give very different networks."
            )
        return set()

    def _is_in_a_table(self, variable: int) -> bool:
        return any(column not in self.records.in_lists for column in self._columns_of.get(variable, ()))

    def _is_yes_or_blank(self, variable: int) -> bool:
        _, present = absent_and_present(self.variables[variable].states)
        return set(np.unique(self._merged(variable)).tolist()) == {UNKNOWN, present}

    def states(self, variable: int) -> np.ndarray:
        """Return each case's state, or UNKNOWN."""
        states = self._merged(variable)
        if variable in self._absent_unless_given:
            absent, _ = absent_and_present(self.variables[variable].states)
            states[states == UNKNOWN] = absent
        return states

    def numbers(self, variable: int, log_scale: bool) -> FloatArray:
        """Return each case's value on the scale that is modelled, or NaN."""
        numbers = self._merged(variable)
        if log_scale and (numbers <= 0).any():
            raise InvalidArgumentError(
                f"{self.variables[variable].id!r} is on a log scale, and case "
                f"{self.records.ids[np.argmax(numbers <= 0)]} has a value that is not above 0."
            )
        return np.log(numbers) if log_scale else numbers

    def _merged(self, variable: int) -> np.ndarray:
        """Gather the variable's columns into a state or a number for each case."""
        state_count = len(self.variables[variable].states)
        if state_count:
            merged = np.full(len(self.records), UNKNOWN, np.min_scalar_type(-state_count))
        else:
            merged = np.full(len(self.records), np.nan)
        for position in self._columns_of.get(variable, ()):
            name = self.records.names[position]
            column = self.records.column(position)
            meanings = np.array(self._read(variable, name, column), merged.dtype)
            is_filled = np.array([value is not None for value in column.values])[column.codes]
            self._write(merged, column.cases[is_filled], meanings[column.codes[is_filled]], variable)

            is_absent = self.records.absent_by_default(position)
            is_absent[column.cases] = False
            if is_absent.any():
                _, absent = self.lexicon.observe(name, False)
                self._write(merged, is_absent, absent, variable)
        return merged

    def _read(self, variable: int, name: str, column: Column) -> list[float]:
        """Return the state or number that each of the column's distinct values means, and UNKNOWN for a gap."""
        meanings: list[float] = []
        for code, value in enumerate(column.values):
            try:
                if value is None:
                    meanings.append(UNKNOWN)
                elif self.variables[variable].states:
                    _, state = self.lexicon.observe(name, value)
                    meanings.append(state)
                else:
                    meanings.append(measured(self.variables[variable], value))
            except InvalidArgumentError as error:
                case = self.records.ids[column.cases[np.argmax(column.codes == code)]]
                raise type(error)(f"Case {case}: {error}") from None
        return meanings

    def _write(self, merged: np.ndarray, cases: np.ndarray, values: np.ndarray | int, variable: int) -> None:
        """Set the values of some cases, which are positions or a mask. Raise if any case gets two."""
        before = merged[cases]
        was_set = before != UNKNOWN if self.variables[variable].states else ~np.isnan(before)
        merged[cases] = values
        differs_from_before = was_set & (before != values)
        was_overwritten = merged[cases] != values  # where `cases` has one case twice
        conflicts = differs_from_before | was_overwritten
        if conflicts.any():
            positions = np.arange(len(merged))[cases]
            case = self.records.ids[positions[conflicts.argmax()]]
            raise InvalidArgumentError(f"Case {case} has two values for {self.variables[variable].id!r}. Keep one.")


def _yes_or_no_findings(variables: Sequence[Variable], diseases: Sequence[Disease]) -> set[int]:
    disease_variables = {disease.variable for disease in diseases}
    findings = set()
    for position, variable in enumerate(variables):
        is_finding = position not in disease_variables and not variable.hidden
        if is_finding and len(variable.states) == 2 and None not in absent_and_present(variable.states):
            findings.add(position)
    return findings
