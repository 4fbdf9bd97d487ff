"""Simulated interviews: how soon each way of choosing questions finds the patient's disease."""

import multiprocessing
from functools import cache, partial
from itertools import islice

import numpy as np
from matplotlib.figure import Figure

from benchmarks.harness import DATA, RESULTS, print_table
from differentia import Network, diagnose, query, read_network, simulate, suggest

_PATIENTS, _QUESTIONS = 2000, 20
_FEWEST_FINDINGS = 3  # the graph is sparse, and with fewer an interview has next to nothing to find
_WAYS = ("Suggested", "Most probable finding", "Random")

Known = frozenset[tuple[str, bool]]


@cache
def _network() -> Network:
    return read_network(DATA / "health-knowledge-graph/links.csv", prior=0.01, leak=0.001, exclusive=True)


def _unknown(known: Known) -> list[str]:
    return sorted({variable.id for variable in _network().variables[1:]} - dict(known).keys())


@cache
def _best_question(way: str, known: Known) -> str:
    if way == "Suggested":
        return suggest(_network(), observations=known, top=1).suggestions[0].id
    marginals = query(_network(), observations=known, targets=_unknown(known)).marginals
    return max(marginals, key=lambda finding: marginals[finding]["present"])


def _interview(way: str, seed: int, case: dict) -> list[bool]:
    rng = np.random.default_rng(seed)
    known = frozenset({(str(rng.choice(case["present"])), True)})
    steps = [known]
    for _ in range(_QUESTIONS):
        question = str(rng.choice(_unknown(known))) if way == "Random" else _best_question(way, known)
        steps.append(known := known | {(question, question in case["present"])})
    return [diagnose(_network(), observations=each, top=1).diseases[0].id in case["diagnosis"] for each in steps]


def main() -> None:
    if not DATA.is_dir():
        print("\nThe knowledge graph is not beside the checkout, so the interviews are skipped.")
        return
    drawn = simulate(_network(), 100 * _PATIENTS)
    cases = list(islice((case for case in drawn if len(case["present"]) >= _FEWEST_FINDINGS), _PATIENTS))
    with multiprocessing.Pool(2) as pool:
        hits = {way: np.array(pool.starmap(partial(_interview, way), enumerate(cases)), float) for way in _WAYS}
    figure, rows = Figure(figsize=(5.5, 3.4), layout="constrained"), []
    axes = figure.subplots()
    for way, own in hits.items():
        accuracy, margin = own.mean(axis=0), own.std(axis=0) / np.sqrt(len(own))
        axes.plot(accuracy, label=way)
        axes.fill_between(range(len(accuracy)), accuracy - margin, accuracy + margin, alpha=0.2)
        rows.append([way, *(f"{share:.1%}" for share in accuracy[::5])])
    for way in _WAYS[1:]:
        leads = 100 * (hits["Suggested"] - hits[way])[:, ::5].T
        cells = (f"{each.mean():.1f} ± {1.96 * each.std() / np.sqrt(len(each)):.1f}" for each in leads)
        rows.append([f"Lead over {way.lower()}, in points", *cells])
    axes.set(xlabel="Questions asked", ylabel="Top-1 accuracy (± one standard error)", xticks=range(0, 21, 5))
    axes.legend()
    RESULTS.mkdir(exist_ok=True)
    figure.savefig(RESULTS / "interviews.png", dpi=110)
    print_table("Interviews", ["Questions", *map(str, range(0, _QUESTIONS + 1, 5))], rows)
    whole = [
        diagnose(_network(), each["present"], each["absent"]).diseases[0].id in each["diagnosis"] for each in cases
    ]
    print(f"\nWith every finding known: {np.mean(whole):.1%}.")
