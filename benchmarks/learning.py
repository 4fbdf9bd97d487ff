"""Noisy-OR fitting on simulated cases: its time, its memory, and how well it recovers the links."""

import json
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.harness import duration, isolated, print_table, timed_command, workload
from differentia import Network, Store, simulate
from differentia_store.network import NoisyOr

_CASES, _ENOUGH = 200_000, 500


def _links(network: Network) -> dict[tuple[str, str], float]:
    disease_at = {disease.variable: disease.id for disease in network.diseases}
    return {
        (disease_at[parent], variable.id): strength
        for variable, gate in zip(network.variables, network.conditionals, strict=True)
        if isinstance(gate, NoisyOr)
        for parent, strength in zip(gate.causes[:, 0].tolist(), gate.strengths.tolist(), strict=True)
    }


def main() -> None:
    network, rows = workload().network, []
    for title, max_absent in (("Present findings only", 0), ("Every absent finding too", None)):
        with tempfile.TemporaryDirectory() as folder:
            path, url, counts = Path(folder, "cases.jsonl"), f"sqlite:///{folder}/db", Counter[str]()
            with path.open("w") as file:
                for case in simulate(network, _CASES, max_absent=max_absent):
                    counts.update(case["diagnosis"])
                    file.write(json.dumps(case, separators=(",", ":")) + "\n")
            arguments = ["fit", str(path), "--name=fitted", "--model=noisy-or", f"--db={url}"]
            elapsed, peak = isolated(timed_command, arguments, timeout=3600, gigabytes=64)
            with Store(url) as store:
                true, found = (
                    {link: strength for link, strength in _links(each).items() if counts[link[0]] >= _ENOUGH}
                    for each in (network, store.get("fitted"))
                )
            error = np.mean([abs(found.get(link, 0) - strength) for link, strength in true.items()])
            size, false = path.stat().st_size / 2**20, len(found.keys() - true.keys())
            rows.append(
                [title, f"{size:,.0f} MB", duration(elapsed), f"{peak:.0f} MB", f"{error:.4f}", f"{len(true):,}", false]
            )
    header = ["Cases list", "File", "Time", "Peak memory", "Mean link error", "True links", "False links"]
    print_table(f"Noisy-OR fitting, {_CASES:,} cases", header, rows)
