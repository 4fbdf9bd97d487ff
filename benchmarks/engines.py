"""The exact engine, the sampler and the automatic method, against the textbook methods."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from benchmarks import agrum, baselines
from benchmarks.generator import Case, patient_of
from benchmarks.harness import (
    RESULTS,
    Solved,
    column,
    duration,
    isolated,
    on_cores,
    peak_megabytes,
    print_table,
    seconds,
    workload,
)
from differentia import Diagnosis, Quality, diagnose
from differentia.app.questions import prepared_for

_SEEDS = range(5)
_TYPICAL_CASES = 40
_QUICKSCORE_MEASURED_UP_TO = 20

Curves = dict[str, dict[int, tuple[float, float]]]  # method -> present findings -> (seconds, error)


def ask(case: Case, **options: object) -> Diagnosis:
    return diagnose(workload().network, case.present, case.absent, **options)


def quickscore(case: Case) -> np.ndarray:
    return baselines.quickscore(prepared_for(workload().network), case)


def _error(case: Solved, answer: Diagnosis) -> float:
    return float(np.abs(column(workload().network, answer) - case.posteriors).max())


def _groups(least: int, most: int) -> list[tuple[str, int, list[Solved]]]:
    groups = ((name, len(cases[0].present), cases) for name, cases in workload().groups.items())
    return [group for group in groups if least <= group[1] <= most]


def _quickscore_stand_in(case: Case, findings: int) -> tuple[Case, int]:
    """Return a case of at most that many findings, and by what factor it is quicker than the whole."""
    gates = prepared_for(workload().network)
    position, starts = gates.lexicon.variables.by_id, gates.model.link_start
    shared = [name for name in case.present if starts[position[name] + 1] - starts[position[name]] > 1]
    return (
        (case, 1) if len(shared) <= findings else (Case(shared[:findings], case.absent), 2 ** (len(shared) - findings))
    )


def _peak_of_exact(group: str) -> float:
    for case in workload().groups[group]:
        ask(case, method="exact")
    return peak_megabytes()


def exact(curves: Curves) -> None:
    rows = []
    for name, present, cases in _groups(0, 30):
        ours, theirs, errors, evidence_errors, their_errors = [], [], [], [], []
        for case in cases:
            answer = ask(case, method="exact", top=0)
            errors.append(_error(case, answer))
            evidence_errors.append(abs(answer.report.log_evidence - case.log_evidence))
            stand_in, factor = _quickscore_stand_in(case, _QUICKSCORE_MEASURED_UP_TO)
            if present <= _QUICKSCORE_MEASURED_UP_TO:
                their_errors.append(np.abs(quickscore(case) - case.posteriors).max())
            own, other = seconds(partial(ask, case, method="exact"), partial(quickscore, stand_in))
            ours.append(own)
            theirs.append(other * factor)
        own, other = np.median(ours), np.median(theirs)
        their_error = f"{np.median(their_errors):.0e}" if their_errors else "not run"
        worst = (f"{max(errors):.0e}", f"{max(evidence_errors):.0e}")
        rows.append(
            [name, duration(own), duration(max(ours)), *worst, duration(other), their_error, f"{other / own:,.1f}"]
        )
        if name != "rivals":
            curves.setdefault("Exact", {})[present] = own, np.median(errors)
            curves.setdefault("Quickscore", {})[present] = other, np.median(their_errors) if their_errors else np.nan
    header = [
        "Group",
        "Median",
        "Slowest",
        "Worst error",
        "Log evidence error",
        "Quickscore",
        "Its median error",
        "Speed-up",
    ]
    print_table("Exact", header, rows)
    print(
        f"\nPeak memory of a process that solves every k30 case: {isolated(_peak_of_exact, 'k30', timeout=300):.0f} MB."
    )

    times = []
    for case in workload().groups["k10"]:
        their_time, posteriors = isolated(agrum.chain_seconds, workload().network, case, timeout=20) or (np.inf, None)
        assert posteriors is None or np.abs(posteriors - case.posteriors).max() < 1e-6
        times.append(their_time)
    ratio = np.median(times) / curves["Exact"][10][0]
    print(f"pyAgrum at k10: {duration(np.median(times))}, which is {ratio:,.0f} times as long.")


def sampled(curves: Curves) -> None:
    network, rows, all_times, yardstick = workload().network, [], [], []
    for name, present, cases in _groups(20, 40):
        times, errors, covered, unreliable, prior_errors = [], [], [], 0, []
        for case in cases:
            for seed in _SEEDS:
                answer = ask(case, method="sample", seed=seed, top=0)
                found = column(network, answer)
                within = np.abs(found - case.posteriors) <= 3 * column(network, answer, "standard_error") + 0.001
                covered.extend(within[np.maximum(found, case.posteriors) > 0.01])
                errors.append(_error(case, answer))
                unreliable += answer.report.quality is Quality.UNRELIABLE
            at_18 = partial(quickscore, _quickscore_stand_in(case, 18)[0])
            own, other = seconds(partial(ask, case, method="sample"), at_18, budget=0)
            times.append(own)
            yardstick.append(other)
            prior_errors.append(
                np.abs(baselines.prior_sampling(prepared_for(network), case, own) - case.posteriors).max()
            )
        accuracy = [f"{np.median(errors):.4f}", f"{max(errors):.4f}", f"{np.mean(covered):.1%}", unreliable]
        rows.append(
            [name, duration(np.median(times)), duration(max(times)), *accuracy, f"{np.median(prior_errors):.2f}"]
        )
        all_times += times
        if name != "rivals":
            curves.setdefault("Sampled", {})[present] = np.median(times), np.median(errors)
            curves.setdefault("Sampling from the prior", {})[present] = np.median(times), np.median(prior_errors)
    header = [
        "Group",
        "Median",
        "Slowest",
        "Median error",
        "Worst error",
        "Covered",
        "Unreliable",
        "Error from the prior",
    ]
    print_table("Sampled", header, rows)
    median = np.median(all_times)
    print(f"\nMedian {duration(median)}; Quickscore at 18 findings takes {duration(np.median(yardstick))}.")


def in_quickscores(call: Callable[[], object]) -> tuple[float, float]:
    """Return a call's seconds, and those over Quickscore's at 15 findings, timed in turns."""
    cases = workload().groups["k15"][:3]
    own, *others = seconds(call, *(partial(quickscore, case) for case in cases), budget=0)
    return own, own / float(np.median(others))


def times_and_quickscores(times: Sequence[float], ratios: Sequence[float]) -> list[str]:
    """Return the median and the slowest, each also in Q, which varies less from one machine to another."""
    return [f"{duration(summary(times))} ({summary(ratios):.3g} Q)" for summary in (np.median, np.max)]


def automatic(curves: Curves) -> None:
    rows = []
    for name, present, cases in _groups(20, 40):
        answers = [ask(case, top=0) for case in cases]
        times, ratios = np.transpose([in_quickscores(partial(ask, case)) for case in cases])
        errors, algorithms = list(map(_error, cases, answers)), [each.report.algorithm for each in answers]
        counts = [algorithms.count(each) for each in ("subset-sweep", "likelihood-weighting")]
        rows.append([name, *counts, *times_and_quickscores(times, ratios), f"{max(errors):.4f}"])
        if name != "rivals":
            curves.setdefault("Automatic", {})[present] = np.median(times), np.median(errors)
    print_table("Automatic", ["Group", "Exact", "Sampled", "Median", "Slowest", "Worst error"], rows)


def typical() -> None:
    """Take cases as they come, and not only those that can be solved exactly. A far longer run stands for the truth."""
    network, rng, rows = workload().network, np.random.default_rng(0), []
    for present in (40, 60):
        timings, errors, covered, unreliable = [], [], [], 0
        for _ in range(_TYPICAL_CASES):
            case = patient_of(rng, network, present)
            answer = ask(case, top=0)
            reference = ask(case, top=0, seed=1, method="sample", standard_error=0.0003, max_samples=20_000_000)
            found, truth = column(network, answer), column(network, reference)
            standard_errors = column(network, answer, "standard_error") if answer.report.sampling else 0.0
            within = np.abs(found - truth) <= 3 * standard_errors + 0.001
            covered.extend(within[np.maximum(found, truth) > 0.01])
            errors.append(np.abs(found - truth).max())
            unreliable += answer.report.quality is Quality.UNRELIABLE
            timings.append(in_quickscores(partial(ask, case)))
        accuracy = [f"{np.median(errors):.4f}", f"{max(errors):.4f}", f"{np.mean(covered):.1%}", unreliable]
        rows.append([present, *times_and_quickscores(*np.transpose(timings)), *accuracy])
    header = ["Present", "Median", "Slowest", "Median error", "Worst error", "Covered", "Unreliable"]
    print_table(f"Typical cases, {_TYPICAL_CASES} of each size", header, rows)


def two_cores() -> None:
    def exactly(case: Case, cores: int) -> None:
        with on_cores(cores):
            ask(case, method="exact")

    cases = workload().groups["k40"]
    one, two = np.transpose([seconds(partial(exactly, case, 1), partial(exactly, case, 2), budget=3) for case in cases])
    gains = one / two
    row = [duration(np.median(one)), duration(np.median(two)), f"{np.median(gains):.2f}", f"{gains.min():.2f}"]
    print_table("Exact at k40", ["One core", "Two cores", "Median speed-up", "Least"], [row])


def plot(curves: Curves) -> None:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for index, (axes, label) in enumerate(zip(figure.subplots(1, 2), ("Median seconds", "Median error"), strict=True)):
        for method, points in curves.items():
            style = "x:" if method in ("Quickscore", "Sampling from the prior") else "o-"
            axes.semilogy(list(points), [max(point[index], 1e-16) for point in points.values()], style, label=method)
        axes.set(xlabel="Present findings", ylabel=label)
        axes.grid(alpha=0.3)
    axes.legend(loc="center right", bbox_to_anchor=(1, 0.45))
    RESULTS.mkdir(exist_ok=True)
    figure.savefig(RESULTS / "performance.png", dpi=110)


def main() -> None:
    curves: Curves = {}
    first = workload().groups["k10"][0]
    baselines.prior_sampling(prepared_for(workload().network), first, 0)
    exact(curves)
    sampled(curves)
    automatic(curves)
    typical()
    two_cores()
    plot(curves)
