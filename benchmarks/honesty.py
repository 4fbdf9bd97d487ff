"""Sampled answers against exact ones, on cases built to mislead."""

import numpy as np

from benchmarks.hard_cases import KINDS, Kind
from benchmarks.harness import column, print_table
from differentia import Quality, diagnose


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


def main() -> None:
    rows = []
    for kind in KINDS:
        errors, covered, unreliable = measure(kind, range(100, 130), range(3))
        rows.append(
            [kind.__name__, f"{np.median(errors):.4f}", f"{max(errors):.4f}", f"{np.mean(covered):.1%}", unreliable]
        )
    print_table("Hard cases", ["Kind", "Median error", "Worst error", "Covered", "Unreliable, of 90"], rows)
