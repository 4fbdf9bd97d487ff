"""Loading and querying a network ten times the size."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.generator import patient, qmr_like
from benchmarks.harness import duration, print_table, seconds
from differentia import Store, diagnose, read_network, write_network


def main() -> None:
    rows = []
    for scale in (1, 10):
        rng = np.random.default_rng(0)
        numbers = qmr_like(rng, 600 * scale, 4000 * scale)
        with tempfile.TemporaryDirectory() as folder, Store(f"sqlite:///{folder}/store.db") as store:
            write_network(numbers.network(), Path(folder) / "tables")
            start = time.perf_counter()
            network = read_network(Path(folder) / "tables")
            revision = store.add("scaled", network)
            load = time.perf_counter() - start
        cases = [patient(rng, numbers, 10) for _ in range(12)]
        links = [
            np.count_nonzero(numbers.strengths[[int(name[1:]) for name in case.present + case.absent]])
            for case in cases
        ]
        diagnose(network)
        times = [seconds(partial(diagnose, network, case.present, case.absent))[0] for case in cases]
        rows.append(
            [
                f"{revision.disease_count:,}",
                f"{revision.link_count:,}",
                duration(load),
                f"{np.median(links):,.0f}",
                duration(np.median(times)),
            ]
        )
    print_table("Size", ["Diseases", "Links", "Read and store", "Links of a k10 case", "Its query"], rows)
