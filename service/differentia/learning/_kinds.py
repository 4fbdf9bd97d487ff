"""Telling what kind of finding each column holds."""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from differentia.cases import id_text
from differentia.errors import InvalidArgumentError
from differentia.learning._doubts import ENOUGH_IF_ALL_DIFFER, LEAST_LARGE_ID, are_whole, is_measurement, note_doubts
from differentia.learning._records import Column, Records
from differentia.messages.notices import Notices
from differentia.vocabulary import listed, yes_or_no
from differentia_store.network import FloatArray, Variable
from differentia_store.network.states import fold
from differentia_store.text.numbers import split_unit, unit_key

_MOST_GRADES = 10
_MOST_CATEGORIES = 1000
_ENOUGH_TO_JUDGE = 20  # cells, below which a column of mostly distinct values may still be a finding
_SHARE_OF_MEASUREMENTS = 0.8  # of the distinct values, above which the words among them are taken as slips
_GRADE = re.compile(r"\d+([A-Za-z]|st|nd|rd|th)")  # such as 2a or 3rd
_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|[_.\-]")  # in patientId or patient_id
_NAMED_AS_ID = re.compile(r"\b(id|mrn|uu?id|guid|pid|identifier|u?subjid|seqn|ptnum)$|^(id|identifier)\b")
_MAYBE_ID = re.compile(
    r"(\b(no|nr|num|key|code|ref|index|row|record|subject|participant|patient|case|encounter)|id|#|number|nummer)$"
)


class Kind(StrEnum):
    BINARY = "binary"
    CATEGORICAL = "categorical"
    CONTINUOUS = "continuous"
    LOG = "log"
    IGNORE = "ignore"


class Typed(NamedTuple):
    kind: Kind
    variable: Variable


def typed_columns(
    records: Records, types: Sequence[tuple[str, str]], units: Sequence[tuple[str, str]], notices: Notices
) -> list[Typed]:
    """Return a kind and a variable for each of the records' columns. `types` and `units` are the user's, by name."""
    chosen_types = _by_position(records, types)
    chosen_units = _by_position(records, units)
    typed = []
    ignored = []
    for position, name in enumerate(records.names):
        column = records.column(position)
        unit = chosen_units.get(position, "")
        if position in chosen_types:
            kind = _parse_kind(name, chosen_types[position])
            if kind in (Kind.CONTINUOUS, Kind.LOG):
                unit = unit or _shared_unit(name, column)
        else:
            unit = unit or _shared_unit(name, column)
            kind = Kind.CONTINUOUS if unit else _inferred_kind(name, column, records.ids)
            if kind is Kind.IGNORE:
                ignored.append(repr(name))
            elif not chosen_units.get(position):
                note_doubts(name, kind is Kind.CATEGORICAL, column, notices)
        typed.append(Typed(kind, _variable(name, kind, column, unit)))
    if ignored:
        notices.add("IGNORED_COLUMN", f"Left out, as ids or free text: {listed(ignored)}. `types=` keeps them.")
    if all(kind is Kind.IGNORE for kind, _ in typed):
        raise InvalidArgumentError("Every column is ignored, so there is nothing to learn from. Set one with `types=`.")
    return typed


def _by_position(records: Records, settings: Sequence[tuple[str, str]]) -> Mapping[int, str]:
    by_position = {}
    for name, setting in settings:
        position = records.position(name)
        if position is None:
            raise InvalidArgumentError(f"No case has a value for {name!r}. The columns are {listed(records.names)}.")
        by_position[position] = setting
    return by_position


def _parse_kind(name: str, text: str) -> Kind:
    if fold(text) not in set(Kind):
        raise InvalidArgumentError(f"The type of {name!r} must be one of {', '.join(Kind)}, not {text!r}.")
    return Kind(fold(text))


def _variable(name: str, kind: Kind, column: Column, unit: str) -> Variable:
    if kind in (Kind.CONTINUOUS, Kind.LOG):
        return Variable(name, (), unit=unit)
    if kind is Kind.CATEGORICAL:
        return Variable(name, _categories(column), unit=unit)
    return Variable(name)


def _categories(column: Column) -> tuple[str, ...]:
    """Return the numbers in rising order, and then the words in that of the alphabet, each in its first spelling."""
    spellings: dict[str, str] = {}
    for value in column.known_values:
        text = id_text(value, 0)
        spellings.setdefault(fold(text), text)
    states = list(spellings.values())
    number_count = len(column.numbers)
    return (*states[:number_count], *sorted(states[number_count:], key=fold))


def _shared_unit(name: str, column: Column) -> str:
    """Return the unit that the column's texts all end in. A lone letter after digits is likelier a grade, as in 2a.

    A percent sign is no unit, since spreadsheets hold the same cell as 45% and as 0.45.
    """
    words = column.words
    if len(words) < _MOST_GRADES and any(_GRADE.fullmatch(word) for word in words):
        return ""
    units = {}
    for word in words:
        _, unit = split_unit(word)
        units[unit_key(unit)] = unit
    if len(units) > 1 and "" not in units and len(words) > 2 * len(units):
        raise InvalidArgumentError(f"{name!r} has values in {' and '.join(units.values())}. Convert them to one unit.")
    if len(units) != 1 or "%" in units:
        return ""
    return next(iter(units.values()))


def _inferred_kind(name: str, column: Column, case_ids: Sequence[str]) -> Kind:
    """Judge a column by its name and its values. Raise if it looks like numbers with a stray word among them."""
    values = column.known_values
    if len(values) <= _ENOUGH_TO_JUDGE and all(yes_or_no(value) is not None for value in values):
        return Kind.BINARY
    if _is_identifier(name, column):
        return Kind.IGNORE
    if not column.words:
        numbers = column.numbers
        return Kind.CATEGORICAL if len(numbers) > 1 and _are_grades(numbers) else Kind.CONTINUOUS
    _refuse_words_among_numbers(name, column, case_ids)
    return Kind.IGNORE if _is_free_text(column) else Kind.CATEGORICAL


def _are_grades(numbers: FloatArray) -> bool:
    """Are these distinct numbers few, whole and close together?"""
    if not len(numbers):
        return True
    return bool(len(numbers) <= _MOST_GRADES and are_whole(numbers) and np.ptp(numbers) <= _MOST_GRADES)


def _is_identifier(name: str, column: Column) -> bool:
    """Does the column name the cases? Such a one must be left out, since it gives a sorted file's diagnoses away."""
    if not are_whole(column.numbers):
        return False
    spaced_name = _BETWEEN_WORDS.sub(" ", name).casefold().strip()
    value_count = len(column.known_values)
    if _NAMED_AS_ID.search(spaced_name):
        return value_count > 2
    cell_count = len(column.cases)
    if value_count < cell_count or cell_count <= 2:
        return False
    return bool(_MAYBE_ID.search(spaced_name)) or _counts_upward(column)


def _counts_upward(column: Column) -> bool:
    """Do whole numbers rise from each case to the next, either one by one or from a large start?"""
    numbers = column.numbers
    cell_count = len(column.cases)
    if cell_count < ENOUGH_IF_ALL_DIFFER or len(numbers) != cell_count:
        return False
    in_order_of_cases = numbers[column.codes[np.argsort(column.cases)]]
    is_rising = (np.diff(in_order_of_cases) > 0).all()
    return bool(is_rising and (np.ptp(numbers) < cell_count or numbers[0] >= LEAST_LARGE_ID))


def _refuse_words_among_numbers(name: str, column: Column, case_ids: Sequence[str]) -> None:
    value_count = len(column.known_values)
    measurement_count = len(column.numbers) + sum(map(is_measurement, column.words))
    cell_is_word = np.array([isinstance(value, str) for value in column.values])[column.codes]
    is_mostly_numbers = cell_is_word.mean() < 0.5 or measurement_count == value_count
    has_many_measurements = measurement_count > max(_MOST_GRADES, _SHARE_OF_MEASUREMENTS * value_count)
    if has_many_measurements or (is_mostly_numbers and not _are_grades(column.numbers)):
        cell = int(cell_is_word.argmax())
        raise InvalidArgumentError(
            f"{name!r} holds numbers, but case {case_ids[column.cases[cell]]} has "
            f"{str(column.values[column.codes[cell]])[:40]!r}. Write a plain number, in one unit, or leave it blank; "
            f"or name it with `missing=`; or pass `types={name}=categorical` or `types={name}=ignore`."
        )


def _is_free_text(column: Column) -> bool:
    value_count = len(column.known_values)
    cell_count = len(column.cases)
    if value_count > _MOST_CATEGORIES:
        return True
    if cell_count >= _ENOUGH_TO_JUDGE:
        return value_count > cell_count / 2
    return value_count == cell_count >= ENOUGH_IF_ALL_DIFFER
