"""A fitted course's numbers, by the names of its stages."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from differentia.course._design import Design
from differentia_store.network import Gaussian, Network, Table

ByStage = dict[str, float]


def fitted_numbers(network: Network, design: Design) -> dict[str, Any]:
    """Return what a user is shown of a fit. Transitions and mistakes that the design rules out are left out."""
    course = network.course
    assert course
    stages = design.stages
    numbers: dict[str, Any] = {}
    if course.rates:
        numbers["rates"] = _by_pair(stages, course.rates, design.allowed)
        numbers["exactly_timed"] = course.exactly_timed
    else:
        staying = np.eye(len(stages), dtype=bool)
        numbers["matrix"] = _by_pair(stages, course.matrix, design.allowed | staying)

    # The stage comes first in the network, then the findings, and then any reading that can be wrong.
    finding_positions = range(1, len(network.variables))
    reading = network.conditionals[-1]
    if design.misread.any() and isinstance(reading, Table):
        numbers["misread"] = _by_pair(stages, reading.probabilities, design.misread)
        finding_positions = finding_positions[:-1]
    if findings := _findings_by_stage(network, finding_positions, stages):
        numbers["findings"] = findings
    if course.weights:
        numbers["weights"] = course.weights
    numbers["initial"] = dict(zip(stages, course.initial, strict=True))
    return numbers


def _by_pair(stages: Sequence[str], square: Any, is_shown: np.ndarray) -> dict[str, ByStage]:
    rows: dict[str, ByStage] = {}
    for start, end in np.argwhere(is_shown):
        rows.setdefault(stages[start], {})[stages[end]] = float(square[start][end])
    return rows


def _findings_by_stage(network: Network, positions: Sequence[int], stages: Sequence[str]) -> dict[str, ByStage]:
    """Return the median of each measurement, and the chance of each state of the other findings."""
    rows = {}
    for position in positions:
        variable = network.variables[position]
        conditional = network.conditionals[position]
        if isinstance(conditional, Gaussian):
            means = conditional.means[:, 0]
            rows[f"{variable.id}, median"] = np.exp(means) if conditional.log_scale else means
        elif isinstance(conditional, Table):
            for state, chances in zip(variable.states, conditional.probabilities.T, strict=True):
                rows[f"{variable.id} = {state}"] = chances
    return {label: dict(zip(stages, row.tolist(), strict=True)) for label, row in rows.items()}
