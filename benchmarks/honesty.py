"""Sampled answers against exact ones, on cases built to mislead."""

import numpy as np

from benchmarks.generator import layered
from benchmarks.hard_cases import KINDS, Kind
from benchmarks.harness import column, print_table
from differentia import Quality, diagnose, query, simulate


def measure(kind: Kind, networks: range, seeds: range) -> tuple[list[float], list[bool], int]:
    """Return the errors and coverage of the answers marked ESTIMATED, and how many were not."""
    errors, covered, unreliable = [], [], 0
    for index in networks:
        numbers, case = kind(np.random.default_rng(index))
        network = numbers.network()
        truth = column(network, diagnose(network, case.present, case.absent, top=0, method="exact"))
        for seed in seeds:
            answer = diagnose(network, case.present, case.absent, top=0, method="sample", seed=seed)
            if answer.report.quality is Quality.UNRELIABLE:
                unreliable += 1
                continue
            found = column(network, answer)
            errors.append(float(np.abs(found - truth).max()))
            within = np.abs(found - truth) <= 3 * column(network, answer, "standard_error") + 0.001
            covered.extend(within[np.maximum(found, truth) > 0.01])
    return errors, covered, unreliable


def _table_row(sharpness: float) -> list[object]:
    errors, covered, unreliable = [], [], 0
    for index in range(100, 115):
        network = layered(np.random.default_rng(index), 8, 14, 3, sharpness)
        present = next(simulate(network, 1))["present"]
        findings = {f"v{position}": f"v{position}" in present for position in range(84, 112)}
        truth, answer = (query(network, observations=findings, method=method) for method in ("exact", "sample"))
        if answer.report.quality is Quality.UNRELIABLE:
            unreliable += 1
            continue
        tables = (truth.marginals, answer.marginals, answer.standard_errors)
        exact, found, spread = (np.array([[*row.values()] for row in table.values()]) for table in tables)
        errors.append(np.abs(found - exact).max())
        covered.extend((np.abs(found - exact) <= 3 * spread + 0.001)[np.maximum(found, exact) > 0.01])
    return _row(f"tables, Dirichlet({sharpness})", errors, covered, unreliable)


def _row(name: str, errors: list[float], covered: list[bool], unreliable: int) -> list[object]:
    return [
        name,
        f"{np.median(errors):.4f}",
        f"{max(errors):.4f}",
        f"{np.mean(covered):.1%}",
        f"{unreliable} of {unreliable + len(errors)}",
    ]


def main() -> None:
    rows = [_row(kind.__name__, *measure(kind, range(100, 130), range(3))) for kind in KINDS]
    rows += [_table_row(sharpness) for sharpness in (1, 0.3, 0.1, 0.03)]
    print_table("Hard cases", ["Kind", "Median error", "Worst error", "Covered", "Unreliable"], rows)
