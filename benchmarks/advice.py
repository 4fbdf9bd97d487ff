"""Explain and Suggest: their times, and how near the shortlist comes to scoring every finding."""

from functools import partial

import numpy as np

from benchmarks.engines import in_quickscores, times_and_quickscores
from benchmarks.generator import Case
from benchmarks.harness import DATA, HPO, print_table, workload
from benchmarks.rare_disease import leak_free_cases
from differentia import Network, explain, read_hpo, suggest


def _row(name: str, network: Network, cases: list[Case], checked: int) -> list[object]:
    times, shares = [], []
    for index, case in enumerate(cases):
        calls = [partial(each, network, case.present, case.absent, skip_unknown=True) for each in (explain, suggest)]
        times.append([in_quickscores(call) for call in calls])
        if index < checked:
            first, every = calls[1]().suggestions[0], calls[1](top=0).suggestions
            shares.append(first.information_gain / every[0].information_gain)
    cells = [", ".join(times_and_quickscores(*timings)) for timings in np.transpose(times, (1, 2, 0))]
    found = f"{sum(share >= 0.95 for share in shares)} of {len(shares)}; worst {min(shares):.0%}" if shares else ""
    return [name, *cells, found]


def main() -> None:
    network, groups = workload().network, workload().groups
    rows = [_row(name, network, groups[name], checked) for name, checked in (("k10", 99), ("k20", 99), ("k40", 0))]
    if HPO.is_dir() and DATA.is_dir():
        cases = [Case(each["present"], each["absent"]) for each in leak_free_cases()[::20]]
        rows.append(_row("HPO", read_hpo(HPO), cases, 3))
    header = ["Cases", "Explain: median, slowest", "Suggest: median, slowest", "First suggestion within 5% of the best"]
    print_table("Advice", header, rows)
