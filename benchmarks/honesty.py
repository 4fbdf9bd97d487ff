"""Estimates against exact ones, on cases built to mislead."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.hard_cases import KINDS, Kind
from benchmarks.harness import column, print_table
from benchmarks.rival_explanations import RIVAL_KINDS
from benchmarks.wide_tables import SHAPES, graded, risk_factors
from differentia import Network, Quality, diagnose, query
from differentia_store.network import FloatArray

_SEEDS = range(1000, 1060)


def never_exact() -> AbstractContextManager[object]:
    """Make the automatic method treat a case as it would a larger one."""
    return patch("differentia.inference._planner.automatic_operations", lambda _: 0.0)


def _truth_and_estimates(
    kind: Kind, index: int, seeds: range
) -> Iterator[tuple[FloatArray, FloatArray, FloatArray] | None]:
    """Yield, for each seed, the exact posteriors, the automatic method's, and its errors. None if it is unreliable."""
    numbers, case = kind(np.random.default_rng(index))
    network = numbers.network()
    truth = column(network, diagnose(network, case.present, case.absent, top=0, method="exact"))
    for seed in seeds:
        with never_exact():
            answer = diagnose(network, case.present, case.absent, top=0, seed=seed)
        if answer.report.quality is Quality.UNRELIABLE:
            yield None
        else:
            yield truth, column(network, answer), column(network, answer, "standard_error")


def measure(kind: Kind, networks: range, seeds: range) -> tuple[list[float], list[bool], int]:
    """Return the errors and coverage of the answers marked ESTIMATED, and how many were not."""
    errors, covered, unreliable = [], [], 0
    for index in networks:
        for outcome in _truth_and_estimates(kind, index, seeds):
            if outcome is None:
                unreliable += 1
                continue
            truth, found, standard_errors = outcome
            errors.append(float(np.abs(found - truth).max()))
            within = np.abs(found - truth) <= 3 * standard_errors + 0.001
            covered.extend(within[np.maximum(found, truth) > 0.01])
    return errors, covered, unreliable


class Misses(NamedTuple):
    errors: FloatArray  # of each case that is marked ESTIMATED
    excesses: FloatArray  # by how much each one's worst disease lies outside three standard errors
    unreliable: int


def measure_misses(kind: Kind, networks: range) -> Misses:
    outcomes = [outcome for index in networks for outcome in _truth_and_estimates(kind, index, range(1))]
    estimated = [outcome for outcome in outcomes if outcome]
    errors = [np.abs(found - truth).max() for truth, found, _ in estimated]
    excesses = [(np.abs(found - truth) - 3 * standard_errors).max() for truth, found, standard_errors in estimated]
    return Misses(np.array(errors), np.array(excesses), len(outcomes) - len(estimated))


def measure_tables(cases: Iterable[tuple[Network, dict]]) -> tuple[list[float], list[bool], int]:
    """Return what `measure` does, over every unobserved variable."""
    errors, covered, unreliable = [], [], 0
    for network, findings in cases:
        truth, answer = (query(network, observations=findings, method=method) for method in ("exact", "sample"))
        if answer.report.quality is Quality.UNRELIABLE:
            unreliable += 1
            continue
        tables = (truth.marginals, answer.marginals, answer.standard_errors)
        exact, found, spread = (np.array([[*row.values()] for row in table.values()]) for table in tables)
        errors.append(np.abs(found - exact).max())
        covered.extend((np.abs(found - exact) <= 3 * spread + 0.001)[np.maximum(found, exact) > 0.01])
    return errors, covered, unreliable


def _row(name: str, errors: list[float], covered: list[bool], unreliable: int) -> list[object]:
    return [
        name,
        f"{np.median(errors):.4f}",
        f"{max(errors):.4f}",
        f"{np.mean(covered):.1%}",
        f"{unreliable} of {unreliable + len(errors)}",
    ]


def _rivals_row(kind: Kind) -> list[object]:
    errors, excesses, unreliable = measure_misses(kind, range(1000, 1200))
    outside = [int((excesses > margin).sum()) for margin in (0.005, 0.02)]
    return [kind.__name__, f"{np.median(errors):.4f}", f"{errors.max():.4f}", *outside, unreliable]


def main() -> None:
    header = ["Kind", "Median error", "Worst error", "Outside by 0.005", "Outside by 0.02", "Unreliable"]
    print_table("Rival explanations, 200 cases of each kind", header, [_rivals_row(kind) for kind in RIVAL_KINDS])
    header = ["Kind", "Median error", "Worst error", "Covered", "Unreliable"]
    rows = [_row(kind.__name__, *measure(kind, range(100, 130), range(3))) for kind in KINDS]
    rows += [
        _row(f"{name} tables, Dirichlet({sharpness})", *measure_tables(shape.case(sharpness, seed) for seed in _SEEDS))
        for name, shape in SHAPES.items()
        for sharpness in (1, 0.3, 0.1, 0.03)
    ]
    rows += [
        _row(name, *measure_tables(risk_factors(*counts, seed) for seed in _SEEDS))
        for name, counts in {"risk factors": (20, 14, 0), "risk factors and table findings": (12, 10, 12)}.items()
    ]
    rows.append(_row("graded", *measure_tables(map(graded, _SEEDS))))
    print_table("Other hard cases", header, rows)
