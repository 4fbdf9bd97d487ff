"""What a value says of one finding: states, numbers, ranges, likelihoods and units."""

from differentia.vocabulary.values._observations import ParsedValue, Weights, parse_observation
from differentia.vocabulary.values._states import Plain, measured, named_state, outside_bands, state_of, yes_or_no
from differentia.vocabulary.values._units import converter, describe_unit

__all__ = [
    "ParsedValue",
    "Plain",
    "Weights",
    "converter",
    "describe_unit",
    "measured",
    "named_state",
    "outside_bands",
    "parse_observation",
    "state_of",
    "yes_or_no",
]
