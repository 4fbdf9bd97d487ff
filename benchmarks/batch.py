"""A batch job's rate against the bare engine's, and its memory."""

import json
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from benchmarks.harness import isolated, on_cores, print_table, timed_command, workload
from differentia import Store, diagnose


def _job(folder: str, count: int, workers: int) -> tuple[float, float]:
    output = Path(folder, "out.jsonl")
    arguments = [f"{folder}/{count}.jsonl", f"--output={output}", f"--workers={workers}", f"--db=sqlite:///{folder}/db"]
    measured = isolated(timed_command, ["batch", *arguments], timeout=3600, gigabytes=64)
    with output.open("rb") as lines:
        assert sum(b'"diseases"' in line for line in lines) == count
    output.unlink()
    return measured


def _bare_rate() -> float:
    network, start = workload().network, time.perf_counter()
    for case in islice(cycle(workload().groups["k10"]), 30_000):
        diagnose(network, case.present, case.absent)
    return 30_000 / (time.perf_counter() - start)


def main() -> None:
    cases, rows = workload().groups["k10"], []
    diagnose(workload().network, cases[0].present)
    with tempfile.TemporaryDirectory() as folder:
        with Store(f"sqlite:///{folder}/db") as store:
            store.add("bench", workload().network)
        for count in (100_000, 1_000_000):
            records = (
                {"id": n, "present": case.present, "absent": case.absent} for n, case in zip(range(count), cycle(cases))
            )
            with Path(folder, f"{count}.jsonl").open("w") as file:
                file.writelines(json.dumps(record) + "\n" for record in records)
        bare = []
        for count, workers in ((100_000, 1), (100_000, 2), (1_000_000, 2)):
            with on_cores(1):
                bare.append(_bare_rate())
            with on_cores(workers):
                elapsed, peak = _job(folder, count, workers)
            rows.append(
                [
                    f"{count:,}",
                    workers,
                    f"{count / elapsed:,.0f}/s",
                    f"{bare[-1]:,.0f}/s",
                    f"{count / elapsed / bare[-1]:.2f}",
                    f"{peak:.0f} MB",
                ]
            )
    print_table("Batch", ["Cases", "Cores", "Rate", "Bare engine, one core", "Ratio", "Peak memory"], rows)
