"""Immutable Bayesian networks, validated when they are built."""

from differentia_store.network._actions import HARM_RULE, LOSS_RULE, Action, is_harm, is_loss
from differentia_store.network._extras import (
    Course,
    Extras,
    Level,
    Ontology,
    Stated,
    StatedNumber,
    Weight,
    case_mark,
    check_levels,
    sole_disease_variable,
)
from differentia_store.network._network import Network
from differentia_store.network._training import SeenCases, Training
from differentia_store.network._validation import (
    FLOAT_TOLERANCE,
    ROUNDING_TOLERANCE,
    check_label,
    check_variables,
    without_negative_rounding,
)
from differentia_store.network._values import (
    BINARY_STATES,
    Conditional,
    Disease,
    FloatArray,
    Gaussian,
    IntArray,
    Metadata,
    NoisyOr,
    Source,
    Table,
    Variable,
)
from differentia_store.network.durations import DAYS_IN

__all__ = [
    "Action",
    "Conditional",
    "Course",
    "Disease",
    "Gaussian",
    "Level",
    "Metadata",
    "Network",
    "NoisyOr",
    "Ontology",
    "Source",
    "Table",
    "Variable",
    "Weight",
]
