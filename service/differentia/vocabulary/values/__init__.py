"""What a value says of one finding: states, numbers, ranges, likelihoods and units."""

from differentia.vocabulary.values._observations import ParsedValue, Weights, parse_observation
from differentia.vocabulary.values._states import (
    Plain,
    measured,
    named_state,
    outside_bands,
    recorded_yes_or_no,
    state_of,
    yes_or_no,
)
from differentia.vocabulary.values._units import DoubtfulUnitError, converter, describe_unit, is_plain_number

__all__ = [
    "DoubtfulUnitError",
    "ParsedValue",
    "Plain",
    "Weights",
    "converter",
    "describe_unit",
    "is_plain_number",
    "measured",
    "named_state",
    "outside_bands",
    "parse_observation",
    "recorded_yes_or_no",
    "state_of",
    "yes_or_no",
]
