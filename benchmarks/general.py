"""The packaged general network: published vignettes, the triage of model-written ones, and whole interviews."""

import csv
import random
import time
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import differentia.app
from benchmarks.harness import DATA, json_lines, print_table
from differentia import Diagnosis, Network, SuggestionResult, diagnose, read_network, read_note, simulate, suggest

FOLDER = Path(differentia.app.__file__).parent / "general"
_TRIAGE_VIGNETTES = Path(__file__).parent / "triage_vignettes.csv"
_EMERGENCY_DEPARTMENT = 2  # the least urgent level that counts as an emergency
_SELF_CARE = 5
_SIMULATED_PATIENTS = 300


class Outcome(NamedTuple):
    disease: str
    end: SuggestionResult
    step_seconds: list[float]


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _diagnosis_of(network: Network, text: str) -> Diagnosis:
    return diagnose(network, case=read_note(network, text).to_dict(), top=3)


def accuracy(network: Network, vignettes: list[dict[str, Any]]) -> tuple[float, float]:
    """Return the shares whose diagnosis is first, and in the first three, by the start of its ICD-10 code."""
    hits = []
    for vignette in vignettes:
        right_codes = tuple(f"ICD10:{code}" for code in vignette["codes"])
        diseases = _diagnosis_of(network, vignette["text"]).diseases
        hits.append([disease.codes[0].startswith(right_codes) for disease in diseases])
    is_right = np.array(hits)
    return float(is_right[:, 0].mean()), float(is_right.any(axis=1).mean())


def levels_by_need(network: Network) -> dict[str, np.ndarray]:
    """Return the level of triage that each vignette gets."""
    levels = defaultdict[str, list[int | None]](list)
    for vignette in _rows(_TRIAGE_VIGNETTES):
        triage = _diagnosis_of(network, vignette["text"]).triage
        levels[vignette["need"]].append(triage.urgency if triage else None)
    return {need: np.array(given) for need, given in levels.items()}


def interviews(network: Network, count: int) -> list[Outcome]:
    """Interview simulated patients. Each comes with one symptom of the disease, and knows no sign or test."""
    links = {(link["disease"], link["finding"]) for link in _rows(FOLDER / "links.csv")}
    known_to_patients = {variable.id for variable in network.variables if variable.cost in (None, 1)}
    chooser = random.Random(0)
    outcomes = []
    for case in simulate(network, count):
        (disease,) = case["diagnosis"]
        truth = dict.fromkeys(case["absent"], False) | dict.fromkeys(case["present"], True) | case["findings"]
        says = {finding: value for finding, value in truth.items() if finding in known_to_patients}
        symptoms = [finding for finding in case["present"] if finding in says and (disease, finding) in links]
        if symptoms:
            outcomes.append(_interview(network, disease, chooser.choice(symptoms), says))
    return outcomes


def _interview(network: Network, disease: str, complaint: str, says: dict[str, Any]) -> Outcome:
    known: dict[str, Any] = {complaint: True}
    step_seconds = []
    while True:
        start = time.perf_counter()
        step = suggest(network, observations=known, top=1)
        step_seconds.append(time.perf_counter() - start)
        if step.finished:
            return Outcome(disease, step, step_seconds)
        (question,) = step.suggestions
        for asked in question.ticks or [question]:
            known[asked.id] = says.get(asked.id)


def _print_vignettes(network: Network) -> None:
    vignettes = json_lines(DATA / "vignettes.jsonl")
    parts = {"Tuned on": vignettes[0::2], "Not seen": vignettes[1::2]}
    rows = []
    for name, part in parts.items():
        rows.append([name, len(part), *(f"{share:.0%}" for share in accuracy(network, part))])
    print_table("Published vignettes", ["Part", "Vignettes", "First", "In the first three"], rows)


def _print_triage(network: Network) -> None:
    rows = []
    for need, levels in levels_by_need(network).items():
        rows.append([need, len(levels), sum(levels <= _EMERGENCY_DEPARTMENT), sum(levels == _SELF_CARE)])
    print_table("Triage", ["Need", "Vignettes", "Level 1 or 2", "Level 5"], rows)


def _print_interviews(network: Network) -> None:
    outcomes = interviews(network, _SIMULATED_PATIENTS)
    lengths = [len(outcome.step_seconds) - 1 for outcome in outcomes]
    step_times = 1000 * np.concatenate([outcome.step_seconds for outcome in outcomes])
    share_right = np.mean([outcome.end.diseases[0].id == outcome.disease for outcome in outcomes])
    figures = {
        "Patients": len(outcomes),
        "Right": f"{share_right:.0%}",
        "Median questions": f"{np.median(lengths):.0f}",
        "90th percentile": f"{np.percentile(lengths, 90):.0f}",
        "Median step, ms": f"{np.median(step_times):.1f}",
        "99th percentile, ms": f"{np.percentile(step_times, 99):.1f}",
    }
    print_table("Interviews", list(figures), [list(figures.values())])


def main() -> None:
    network = read_network(FOLDER)
    if DATA.is_dir():
        _print_vignettes(network)
    _print_triage(network)
    _print_interviews(network)
