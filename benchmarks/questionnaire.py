"""Whole interviews on DDXPlus, with the patients' slips: accuracy, length, triage, and the time of a step."""

import io
import json
import sys
import tempfile
import time
from contextlib import redirect_stdout, suppress

import numpy as np

from benchmarks.harness import DATA, command, json_lines, print_table
from differentia import Network, Store, SuggestionResult, read_network, suggest
from differentia_store.network.knowledge import is_yes_or_no, lacking_state

FOLDER = DATA / "ddxplus"


def _evaluated(url: str, *options: str) -> list[str]:
    patients = str(FOLDER / "patients.jsonl.gz")
    sys.argv = ["differentia", "evaluate", patients, "--interview", "--json", "--db", url, *options]
    with redirect_stdout(io.TextIOWrapper(printed := io.BytesIO())), suppress(SystemExit):
        try:
            command()
        finally:
            metrics = json.loads(printed.getvalue())["metrics"]
    shares = (f"{metrics[key]['value']:.1%}" for key in ("top_1", "urgent_sent_too_low", "sent_too_high"))
    return [f"{metrics['questions']['value']:.1f}", *shares]


def interview(network: Network, complaint: str, says: dict, error_rate: float) -> list[SuggestionResult]:
    """Return each step of an interview with a patient who denies whatever `says` lacks."""
    denials = {variable.id: variable.states[lacking_state(variable.states) or 0] for variable in network.variables}
    known = {complaint: True}
    steps = [suggest(network, observations=known, error_rate=error_rate, top=1)]
    while not steps[-1].finished:
        asked = steps[-1].suggestions[0].id
        known[asked] = says.get(asked, denials[asked])
        steps.append(suggest(network, observations=known, error_rate=error_rate, top=1))
    return steps


def deniers(network: Network, error_rate: float) -> list[int]:
    """Return how many questions follow each yes/no complaint, if all else is denied."""
    complaints = [variable.id for variable in network.variables if is_yes_or_no(variable.states)]
    return [len(interview(network, complaint, {}, error_rate)) - 1 for complaint in complaints]


def false_alarms(network: Network, error_rate: float) -> float:
    """Return the share of the simulated patients who get POOR_FIT at any step."""
    alarmed = []
    for patient in json_lines(FOLDER / "patients.jsonl.gz"):
        steps = interview(network, patient["complaint"], patient["truth"] | patient["told"], error_rate)
        alarmed.append(any("POOR_FIT" in step.warning_codes for step in steps))
    return float(np.mean(alarmed))


def _step_times(top: int) -> np.ndarray:
    network, times = read_network(FOLDER / "network"), []
    for patient in json_lines(FOLDER / "patients.jsonl.gz")[:200]:
        known, says = {patient["complaint"]: True}, patient["truth"] | patient["told"]
        while True:
            start = time.perf_counter()
            step = suggest(network, observations=known, error_rate=0.02, top=top)
            times.append(time.perf_counter() - start)
            if step.finished:
                break
            known[step.suggestions[0].id] = says.get(step.suggestions[0].id, False)
    return 1000 * np.percentile(times, [50, 99])


def main() -> None:
    if not FOLDER.is_dir():
        print("\nDDXPlus is not beside the checkout, so its interviews are skipped.")
        return
    network = read_network(FOLDER / "network")
    rows = []
    with tempfile.TemporaryDirectory() as folder, Store(url := f"sqlite:///{folder}/store.db") as store:
        store.add("ddxplus", network)
        for rate in (0.02, 0):
            lengths = deniers(network, rate)
            safety = [f"{false_alarms(network, rate):.1%}", f"{min(lengths)} to {max(lengths)}"]
            rows.append([rate, *_evaluated(url, "--error-rate", str(rate)), *safety])
    header = ["error_rate", "Questions", "Right", "Urgent, sent lower", "Sent higher", "Poor fit", "Denying all else"]
    print_table("Interviews", header, rows)
    rows = [[str(top), *(f"{each:.2f}" for each in _step_times(top))] for top in (1, 10)]
    print_table("A step, in ms", ["top", "Median", "99th percentile"], rows)
