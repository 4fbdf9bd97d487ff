"""Columns that are learnt as they stand, and may have meant something else."""

import re

import numpy as np

from differentia.learning._records import Column
from differentia.messages.notices import Notices
from differentia.vocabulary import listed, yes_or_no
from differentia_store.network import FloatArray, IntArray
from differentia_store.text.numbers import split_unit

ENOUGH_IF_ALL_DIFFER = 8  # cells, for a column to look like ids
LEAST_LARGE_ID = 1000
_BOUND = re.compile(r"[<>≤≥]=?\s*[-+]?[\d.,]*\d.{0,20}")  # such as "<0.01 mg/L"
_USUAL_CODE = re.compile(r"-?(9+(\.9+)?|9+[78]|7{2,}|8{2,})")  # for "not known": 9, 99.9, 998, 77, 888
_MOST_NEGATIVE_CODES = 3  # distinct values
_ABOVE_MOST_SCALES = 990  # a code above this need not lie far from the rest, if it is repeated


def is_measurement(word: str) -> bool:
    """Is it a bound, or a number with a unit?"""
    _, unit = split_unit(word)
    return bool(unit or _BOUND.fullmatch(word))


def are_whole(numbers: FloatArray) -> bool:
    return bool((numbers == numbers.round()).all())


def note_doubts(name: str, has_states: bool, column: Column, notices: Notices) -> None:
    """Warn of codes for "not known", of ids, and of states that were not meant as states."""
    numbers = column.numbers
    cell_counts = np.bincount(column.codes)[: len(numbers)]
    if codes := _missing_codes(numbers, cell_counts):
        shown = [f"{code:.15g}" for code in codes]
        text = f"{name!r} holds {listed(shown)}, which is learnt as a value. If it means not known"
        notices.add("DOUBTFUL_COLUMN", f"{text}, pass `missing={shown[0]}`.")
    all_differ = len(numbers) == len(column.cases) >= ENOUGH_IF_ALL_DIFFER
    if all_differ and numbers.min() >= LEAST_LARGE_ID and are_whole(numbers):
        text = f"{name!r} has another large whole number in every case. If those are ids"
        notices.add("DOUBTFUL_COLUMN", f"{text}, pass `types={name}=ignore`.")
    if has_states:
        _note_doubtful_states(name, column, notices)


def _note_doubtful_states(name: str, column: Column, notices: Notices) -> None:
    answers = {yes_or_no(value) for value in column.known_values}
    other_words = [repr(word) for word in column.words if yes_or_no(word) is None]
    if other_words and {True, False} <= answers and len(column.numbers) <= 2:
        text = f"{name!r} is yes or no but for {listed(other_words)}, and each spelling is a state."
        notices.add("DOUBTFUL_COLUMN", f"{text} If one means not known, pass it as `missing=`.")
    elif measurements := [word for word in column.words if is_measurement(word)]:
        text = f"{name!r} has a state for each value, such as {measurements[0]!r}."
        notices.add("DOUBTFUL_COLUMN", f"{text} If it is a measurement, write plain numbers in one unit.")


def _missing_codes(numbers: FloatArray, cell_counts: IntArray) -> list[float]:
    """Find values such as -9 and 999 that lie apart from the rest. `numbers` are distinct."""
    could_be_code = np.array([bool(_USUAL_CODE.fullmatch(f"{number:.15g}")) for number in numbers], bool)
    negatives = numbers[numbers < 0]
    if len(negatives) <= _MOST_NEGATIVE_CODES and are_whole(negatives):
        could_be_code |= numbers < 0
    rest = numbers[~could_be_code]
    if not len(rest):
        return []
    margin = max(np.ptp(rest) / 2, 1)
    lowest_plausible = 0 if rest.min() >= 0 else rest.min() - margin
    is_far = (numbers < lowest_plausible) | (numbers > rest.max() + margin)
    is_high_and_repeated = (numbers > max(rest.max(), _ABOVE_MOST_SCALES)) & (cell_counts > 1)
    codes: list[float] = numbers[could_be_code & (is_far | is_high_and_repeated)].tolist()
    return codes
