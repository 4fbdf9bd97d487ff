"""`network check` on edits that do harm, and on edits that do none."""

import time

import numpy as np

from benchmarks.harness import DATA, HPO, duration, print_table, workload
from differentia import Network, read_hpo, read_network
from differentia.app.checking import check
from differentia.diagnosis import Prepared
from differentia.messages.notices import Watcher
from differentia_store.network import Disease, NoisyOr, StatedNumber, Table, Variable
from differentia_store.network.stated import StatedCompiler

_TEST = "a test"


def harmed(network: Network, seed: int) -> tuple[Network, set[str]]:
    """Cut a prior a hundredfold, drop a disease's five strongest links, or swap two diseases' links, by turns."""
    one, other = (network.diseases[at] for at in np.random.default_rng(seed).choice(len(network.diseases), 2, False))
    conditionals, slots = list(network.conditionals), [(each.variable, each.state) for each in (one, other)]
    gates = {at: each for at, each in enumerate(conditionals) if isinstance(each, NoisyOr)}
    marks = {at: [(each.causes == slot).all(axis=1) for slot in slots] for at, each in gates.items()}
    if seed % 3 == 0:
        priors = conditionals[one.variable].probabilities.copy()
        priors[one.state] /= 100
        conditionals[one.variable] = Table([], priors / priors.sum())
    elif seed % 3 == 1:
        for at in sorted(gates, key=lambda at: -gates[at].strengths[marks[at][0]].sum())[:5]:
            conditionals[at] = NoisyOr(
                gates[at].causes[~marks[at][0]], gates[at].strengths[~marks[at][0]], gates[at].leak
            )
    else:
        for at, gate in gates.items():
            causes = gate.causes.copy()
            causes[marks[at][0]], causes[marks[at][1]] = slots[::-1]
            conditionals[at] = NoisyOr(causes, gate.strengths, gate.leak)
    return network.replace(conditionals=conditionals), {one.id, other.id} if seed % 3 == 2 else {one.id}


def nudged(network: Network, seed: int) -> Network:
    """Move every number by up to 2%."""
    rng, conditionals = np.random.default_rng(seed), []
    for each in network.conditionals:
        numbers = np.append(each.strengths, each.leak) if isinstance(each, NoisyOr) else each.probabilities
        moved = np.minimum(numbers * rng.uniform(0.98, 1.02, numbers.shape), 1)
        is_gate = isinstance(each, NoisyOr)
        conditionals.append(NoisyOr(each.causes, moved[:-1], moved[-1]) if is_gate else Table([], moved / moved.sum()))
    return network.replace(conditionals=conditionals)


def with_test(network: Network, disease: Disease, sensitivity: float, specificity: float) -> Network:
    """Add a test for one disease, as a workbook would state it."""
    variables = [*network.variables, Variable(_TEST)]
    numbers = (
        StatedNumber("specificity", specificity, finding=_TEST),
        StatedNumber("sensitivity", sensitivity, disease.id, _TEST),
    )
    conditional = StatedCompiler(variables, network.diseases, {}).conditional(len(network.variables), numbers)
    conditionals = [*network.conditionals, conditional]
    return network.replace(variables=variables, conditionals=conditionals, stated={_TEST: numbers})


def broken_test(network: Network, seed: int) -> tuple[Network, Network, str]:
    """Add a test, and set its sensitivity to 0.9999 or cut its specificity to a third. Also return its disease."""
    rng = np.random.default_rng(seed)
    disease = network.diseases[rng.integers(len(network.diseases))]
    sensitivity = rng.uniform(0.9, 0.99)
    specificity = rng.uniform(0.35, 0.95)
    mistyped = (0.9999, specificity) if seed % 2 == 0 else (sensitivity, specificity / 3)
    return with_test(network, disease, sensitivity, specificity), with_test(network, disease, *mistyped), disease.id


def flagged(old: Prepared, new: Network, seed: int, workers: int | None = None) -> set[str]:
    verdict = check(Prepared(new), old, Watcher(), seed=seed, workers=workers)
    return {disease["id"] for disease in verdict["worse"] + verdict["shifted_results"]}


def _row(name: str, network: Network, edits: int, tests: int) -> list[str]:
    old = Prepared(network)
    caught = 0
    alarms = 0
    start = time.perf_counter()
    for seed in range(edits):
        new, victims = harmed(network, seed)
        if flagged(old, new, seed) & victims:
            caught += 1
        if flagged(old, nudged(network, seed), seed):
            alarms += 1
    per_check = (time.perf_counter() - start) / 2 / edits

    tests_caught = 0
    for seed in range(tests):
        sound, broken, victim = broken_test(network, seed)
        if victim in flagged(Prepared(sound), broken, seed):
            tests_caught += 1
    return [name, f"{caught} of {edits}", f"{tests_caught} of {tests}", f"{alarms} of {edits}", duration(per_check)]


def _time_one_finding_of_hpo() -> None:
    """Halve the strongest link of a typical finding, a common one, and the one with the most diseases."""
    network = read_hpo(HPO)
    old = Prepared(network)
    gates = {place: gate for place, gate in enumerate(network.conditionals) if isinstance(gate, NoisyOr)}
    by_size = sorted(gates, key=lambda place: len(gates[place].strengths))
    seizure = old.lexicon.variable("Seizure")
    rows = []
    for place in (by_size[len(by_size) // 2], seizure, by_size[-1]):
        gate = gates[place]
        strengths = gate.strengths.copy()
        strengths[strengths.argmax()] /= 2
        conditionals = list(network.conditionals)
        conditionals[place] = NoisyOr(gate.causes, strengths, gate.leak)
        new = network.replace(conditionals=conditionals)
        start = time.perf_counter()
        flagged(old, new, seed=0)
        rows.append([network.variables[place].name, f"{len(strengths):,}", duration(time.perf_counter() - start)])
    print_table("Checking an edit to one finding of HPO", ["Finding", "Its diseases", "The check"], rows)


def main(edits: int = 40, tests: int = 10) -> None:
    networks = {"interva": read_network(DATA / "interva/network")} if DATA.is_dir() else {}
    networks[workload().name] = workload().network
    rows = [_row(name, network, edits, tests) for name, network in networks.items()]
    header = ["Network", "Harmful, caught and named", "Broken tests, caught and named", "Harmless, flagged", "A check"]
    print_table("Checking an edit", header, rows)
    if HPO.is_dir():
        _time_one_finding_of_hpo()
