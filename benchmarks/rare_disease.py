"""The network from the Human Phenotype Ontology: its import, its speed, and its accuracy on published patients."""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA, HPO, duration, isolated, json_lines, peak_megabytes, print_table, seconds
from benchmarks.serving import server
from differentia import Store, diagnose, read_hpo, search

_TYPED = ("se", "seiz", "sezures", "marfan", "low set ears", "hypertelorsm", "intelectual disabilty severe")


def leak_free_cases() -> list[dict]:
    return [case for case in json_lines(DATA / "rare-disease/cases.jsonl.gz") if case["leak_free"]]


def _import(url: str) -> tuple[float, float]:
    start = time.perf_counter()
    with Store(url) as store:
        store.add("hpo", read_hpo(HPO))
    return time.perf_counter() - start, peak_megabytes()


def main() -> None:
    if not (HPO.is_dir() and DATA.is_dir()):
        print("\nHPO's files or the patients are missing, so the rare-disease part is skipped.")
        return
    with tempfile.TemporaryDirectory() as folder:
        url, cases = f"sqlite:///{folder}/store.db", leak_free_cases()
        (importing, peak), starts = isolated(_import, url, timeout=600, gigabytes=64), []
        for _ in range(3):
            start = time.perf_counter()
            with server(2, url):
                starts.append(time.perf_counter() - start)
        with Store(url) as store:
            network = store.get("hpo")
        ask = partial(diagnose, network, skip_unknown=True)
        times = [seconds(partial(ask, case["present"], case["absent"]), budget=0)[0] for case in cases]
        searches = [seconds(partial(search, network, text))[0] for text in _TYPED]
        rows = [
            ["Import", f"{duration(importing)}, {peak:.0f} MB"],
            ["From starting a server to ready", duration(np.median(starts))],
            ["A case: median, 95th percentile", ", ".join(map(duration, np.percentile(times, [50, 95])))],
            ["A search: median, slowest", f"{duration(np.median(searches))}, {duration(max(searches))}"],
        ]
        print_table("Rare diseases", ["What", "Measured"], rows)
        Path(folder, "leak-free.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
        leak_free, everyone = f"{folder}/leak-free.jsonl", str(DATA / "rare-disease/cases.jsonl.gz")
        for arguments in ([leak_free], [leak_free, "--raw"], [everyone]):
            print("\nevaluate", Path(arguments[0]).name, *arguments[1:], flush=True)
            command = [sys.executable, "-m", "differentia", "evaluate", *arguments, "--skip-unknown", "--db", url]
            subprocess.run(command, check=True)
