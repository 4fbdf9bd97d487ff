"""Simulated interviews: how soon each way of choosing questions finds the patient's disease."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from benchmarks.harness import DATA, RESULTS, print_table
from differentia import Network, diagnose, query, read_network, simulate, suggest

_PATIENTS, _QUESTIONS = 300, 20

Chooser = Callable[[Network, dict[str, bool], list[str], np.random.Generator], str]


def _suggested(network: Network, known: dict[str, bool], *_: object) -> str:
    return suggest(network, observations=known, top=1).suggestions[0].id


def _most_probable(network: Network, known: dict[str, bool], unknown: list[str], _: object) -> str:
    marginals = query(network, observations=known, targets=unknown).marginals
    return max(unknown, key=lambda finding: marginals[finding]["present"])


def _random(_: Network, __: object, unknown: list[str], rng: np.random.Generator) -> str:
    return unknown[rng.integers(len(unknown))]


def _interview(network: Network, case: dict, disease: str, complaint: str, choose: Chooser, seed: int) -> list[bool]:
    known, hits, rng = {complaint: True}, [], np.random.default_rng(seed)
    for _ in range(_QUESTIONS + 1):
        hits.append(diagnose(network, observations=known, top=1).diseases[0].id == disease)
        question = choose(network, known, [each for each in case["present"] + case["absent"] if each not in known], rng)
        known[question] = question in case["present"]
    return hits


def main() -> None:
    if not DATA.is_dir():
        print("\nThe knowledge graph is not beside the checkout, so the interviews are skipped.")
        return
    path = next((DATA / "health-knowledge-graph").rglob("links.csv*"))
    network, rng, patients = read_network(path, prior=0.01, leak=0.001, exclusive=True), np.random.default_rng(0), []
    for case in simulate(network, 10 * _PATIENTS):
        if case["present"] and len(patients) < _PATIENTS:
            patients.append((case, case["diagnosis"][0], str(rng.choice(case["present"]))))
    figure, rows = Figure(figsize=(5.5, 3.4), layout="constrained"), []
    axes = figure.subplots()
    for name, choose in (("Suggested", _suggested), ("Most probable finding", _most_probable), ("Random", _random)):
        hits = [_interview(network, *patient, choose, seed) for seed, patient in enumerate(patients)]
        accuracy = np.mean(hits, axis=0)
        margin = np.sqrt(accuracy * (1 - accuracy) / len(hits))
        axes.plot(accuracy, label=name)
        axes.fill_between(range(len(accuracy)), accuracy - margin, accuracy + margin, alpha=0.2)
        rows.append([name, *(f"{share:.0%}" for share in accuracy[::5])])
    axes.set(xlabel="Questions asked", ylabel="Top-1 accuracy (± one standard error)", xticks=range(0, 21, 5))
    axes.legend()
    RESULTS.mkdir(exist_ok=True)
    figure.savefig(RESULTS / "interviews.png", dpi=110)
    print_table("Interviews", ["Questions", *map(str, range(0, _QUESTIONS + 1, 5))], rows)
