"""Table networks against pyAgrum, and networks that mix tables with noisy-ORs."""

import tempfile
from contextlib import suppress
from functools import partial

import numpy as np
import pyagrum

from benchmarks.generator import with_tables
from benchmarks.harness import DATA, column, duration, json_lines, print_table, seconds, workload
from differentia import Quality, diagnose, query, read_network, write_network
from differentia.errors import DeadlineExceededError, TooExpensiveError
from differentia.inference.junction._engine import _compile

GRADES = {"t0": "mild", "t1": "none", "t2": "severe", "t3": "none", "t4": "mild", "t5": "none"}


def _agrum_marginals(engine: pyagrum.LazyPropagation, findings: dict[str, int]) -> None:
    engine.setEvidence(findings)
    engine.makeInference()
    for variable in engine.BN().nodes():
        engine.posterior(variable)
    engine.eraseAllEvidence()


def against_agrum() -> None:
    rows = []
    for name in ("alarm", "hepar2", "pathfinder", "munin"):
        network = read_network(next((DATA / "table-networks").glob(f"{name}.bif*")))
        states = {variable.id: variable.states for variable in network.variables}
        with tempfile.TemporaryDirectory() as folder:
            write_network(network, f"{folder}/network.bif")
            model = pyagrum.loadBN(f"{folder}/network.bif")
        engine, times = pyagrum.LazyPropagation(model), []
        engine.setNumberOfThreads(1)
        query(network)
        for case in json_lines(DATA / f"table-networks/{name}.answers.jsonl.gz"):
            positions = {variable: states[variable].index(state) for variable, state in case["findings"].items()}
            ours = partial(query, network, observations=case["findings"])

            def fresh(ours=ours) -> None:
                _compile.cache_clear()
                ours()

            times.append(seconds(fresh, ours, partial(_agrum_marginals, engine, positions)))
        first, again, theirs = np.median(times, axis=0)
        rows.append([name, duration(first), duration(again), duration(theirs), f"{first / theirs:.2f}"])
    print_table(
        "All marginals of a table network",
        ["Network", "New tree", "Tree reused", "pyAgrum", "New tree ÷ pyAgrum"],
        rows,
    )


def mixed() -> None:
    rows = []
    for group, method in (("k15", "auto"), ("k40", "sample")):
        for risks in ({"age": "old", "sex": "f"}, {}):
            times, errors, exact_count = [], [], 0
            for index, case in enumerate(workload().groups[group][:6]):
                network = with_tables(
                    np.random.default_rng(index), workload().network, np.argsort(-case.posteriors)[:6].tolist()
                )
                ask = partial(diagnose, network, case.present, case.absent, observations=GRADES | risks, top=0)
                answer = ask(method=method)
                exact_count += answer.report.quality is Quality.EXACT
                times.append(seconds(partial(ask, method=method), budget=0)[0])
                with suppress(TooExpensiveError, DeadlineExceededError):
                    truth = ask(method="exact", timeout=10)
                    errors.append(np.abs(column(network, answer) - column(network, truth)).max())
            accuracy = (len(errors), f"{np.median(errors):.4f}", f"{max(errors):.4f}")
            rows.append(
                [
                    group,
                    "observed" if risks else "unobserved",
                    f"{exact_count} of 6",
                    duration(np.median(times)),
                    *accuracy,
                ]
            )
    print_table(
        "With tables and risk factors",
        ["Group", "Age and sex", "Exact", "Median", "Checked", "Median error", "Worst error"],
        rows,
    )


def main() -> None:
    if DATA.is_dir():
        against_agrum()
    else:
        print("\nThe table networks are not beside the checkout, so they are skipped.")
    mixed()
