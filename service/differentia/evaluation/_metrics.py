"""From cases' scores to figures with bootstrap intervals."""

import heapq
import warnings
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from differentia.errors import InvalidArgumentError
from differentia.evaluation._scores import FAILED, INTERVIEW_METRICS, Score, Skipped
from differentia.messages.notices import Notice, WarningCounts, Watcher, warning_fields
from differentia_store.network import FloatArray

_RANK_METRICS = {"top_1": "Top-1", "top_3": "Top-3", "top_10": "Top-10", "mrr": "Mean reciprocal rank"}
METRICS = {
    **_RANK_METRICS,
    **{f"{key}_per_disease": f"{title}, per disease" for key, title in _RANK_METRICS.items()},
    "log_loss": "Log loss",
    "brier": "Brier score",
    "calibration_error": "Calibration error",
    **INTERVIEW_METRICS,
}
_BINS = 10
_CURVE_RANKS = 20
_WORST_MISSES = 20


class _Sheet:
    """One revision's scores, as a few numbers for each case."""

    def __init__(self) -> None:
        self.cases, self.pairs, self.interviews = array("d"), array("d"), array("d")
        self.diseases: dict[str, int] = {}
        self.misses: list[tuple[float, float, int, Score]] = []
        self.count, self.unreliable, self.warnings = 0, 0, WarningCounts()

    def add(self, score: Score) -> None:
        self.cases.extend((score.rank, score.confidence, score.correct, score.log_loss, score.brier))
        self.interviews.extend(score.interview)
        for disease, rank in zip(score.diseases, score.ranks, strict=True):
            self.pairs.extend((self.count, self.diseases.setdefault(disease, len(self.diseases)), rank))
        if score.rank > 1:
            heapq.heappush(self.misses, (score.rank, score.confidence, -self.count, score))
            if len(self.misses) > _WORST_MISSES:
                heapq.heappop(self.misses)
        self.count, self.unreliable = self.count + 1, self.unreliable + score.unreliable
        self.warnings.add_case(score.id, score.notices)


def _hits(ranks: FloatArray) -> FloatArray:
    return np.nan_to_num(np.array([ranks <= 1, ranks <= 3, ranks <= 10, 1 / ranks]))


class _Figures:
    def __init__(self, sheet: _Sheet) -> None:
        self.sheet = sheet
        self.rank, self.confidence, self.correct, *self.losses = np.reshape(sheet.cases, (-1, 5)).T
        cases, diseases, ranks = np.reshape(sheet.pairs, (-1, 3)).T
        self.pair_case, self.pair_disease = cases.astype(int), diseases.astype(int)
        self.hits, self.pair_hits, self.ranked = _hits(self.rank), _hits(ranks), ~np.isnan(self.rank)
        # A case keeps its weight in a resample. Were its copies merged into one disease, intervals would shrink.
        self.pair_share = 1 / np.bincount(self.pair_disease)[self.pair_disease]
        self.interviews = np.reshape(sheet.interviews, (len(self.rank), -1)).T
        self.bin = np.minimum(self.confidence * _BINS, _BINS - 1).astype(int)

    def by_disease(self) -> FloatArray:
        """Return (rank metrics, diseases)."""
        totals = [np.bincount(self.pair_disease, hits) for hits in self.pair_hits]
        return np.asarray(totals / np.bincount(self.pair_disease), np.float64)

    def metrics(self, weights: FloatArray) -> FloatArray:
        """Return METRICS in order, with each case counted `weights` times."""
        gaps = np.bincount(self.bin, weights * (self.confidence - self.correct))
        overall = [*((weights * loss).sum() for loss in self.losses), np.abs(gaps).sum()]
        per_case = (self.hits * weights).sum(axis=1) / weights[self.ranked].sum()
        shares = weights[self.pair_case] * self.pair_share
        played = np.nan_to_num(self.interviews) @ weights / (np.isfinite(self.interviews) @ weights)
        return np.concatenate(
            [per_case, (self.pair_hits * shares).sum(axis=1) / shares.sum(), overall / weights.sum(), played]
        )

    def details(self) -> dict[str, Any]:
        by_disease, counts = (self.by_disease().T.tolist(), np.bincount(self.pair_disease).tolist())
        return {
            "unreliable": self.sheet.unreliable,
            "out_of_range": self.sheet.warnings.counts.get("OUT_OF_RANGE", (0, ""))[0],
            "diseases": {
                disease: {"cases": counts[at], **dict(zip(_RANK_METRICS, by_disease[at], strict=True))}
                for disease, at in sorted(self.sheet.diseases.items())
            },
            "reliability": [
                {
                    "cases": int(inside.sum()),
                    "confidence": float(self.confidence[inside].mean()),
                    "accuracy": float(self.correct[inside].mean()),
                }
                for inside in (self.bin == each for each in np.unique(self.bin))
            ],
            "rank_curve": [float((self.rank[self.ranked] <= top).mean()) for top in range(1, _CURVE_RANKS + 1)],
            "worst_misses": [
                {
                    "id": s.id,
                    "diagnosis": s.diseases,
                    "rank": s.rank,
                    "probability": s.probability,
                    "leader": s.leader,
                    "leader_probability": s.confidence,
                }
                for *_, s in sorted(self.sheet.misses, reverse=True)
            ],
        }


def _with_intervals(values: FloatArray, resampled: FloatArray) -> dict[str, dict[str, float]]:
    keys, applies = np.array(list(METRICS))[: len(values)], ~np.isnan(values)
    intervals = np.nanpercentile(resampled[:, applies], [2.5, 97.5], axis=0).tolist()
    rows = zip(keys[applies].tolist(), values[applies].tolist(), *intervals, strict=True)
    return {key: {"value": value, "low": low, "high": high} for key, value, low, high in rows}


def summarise(
    scored: Iterable[list[Score] | Skipped], revisions: Sequence[str], seed: int, watcher: Watcher
) -> dict[str, Any]:
    """Return the summary as plain values. A second revision is resampled with the same cases as the first."""
    sheets, skipped, examples = [_Sheet() for _ in revisions], Counter[str](), dict[str, str]()
    for outcome in scored:
        if isinstance(outcome, Skipped):
            skipped[outcome.why] += 1
            examples.setdefault(outcome.why, outcome.example)
        else:
            for sheet, score in zip(sheets, outcome, strict=True):
                sheet.add(score)
    count = sheets[0].count
    if not sheets[0].diseases:
        reasons = "".join(
            f" {cases:,} have {why}, such as {examples[why].rstrip('.')}." for why, cases in skipped.items()
        )
        hint = "" if FAILED in skipped else " Use `label=` if the diagnosis is under another name."
        raise InvalidArgumentError(f"No case with a disease can be scored.{reasons}{hint}")

    figures, rng = [_Figures(sheet) for sheet in sheets], np.random.default_rng(seed)
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count).astype(np.float64)
        for _ in range(1000 if count < 50_000 else 200)
    )
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a resample can hold only healthy cases
        values = np.array([each.metrics(np.ones(count)) for each in figures])
        resampled = np.array([[each.metrics(weights) for each in figures] for weights in draws])
    own, *others = (
        {"revision": revision, "metrics": _with_intervals(values[at], resampled[:, at]), **figures[at].details()}
        for at, revision in enumerate(revisions)
    )
    for notice in sheets[0].warnings.notices():
        watcher.notice(*notice)
    summary = {
        "cases": count,
        "skipped": [{"reason": why, "cases": cases, "example": examples[why]} for why, cases in skipped.items()],
        **own,
        **warning_fields(Notice(code, watcher.spell(text)) for code, text in watcher.notices),
    }
    if others:
        summary |= {
            "against": others[0],
            "difference": _with_intervals(values[0] - values[1], resampled[:, 0] - resampled[:, 1]),
        }
    return summary


def metric_table(summary: dict[str, Any]) -> list[list[str]]:
    """Return a header and a row for each metric, for people."""
    columns = {summary["revision"]: summary["metrics"]}
    if "against" in summary:
        columns |= {
            f"Against {summary['against']['revision']}": summary["against"]["metrics"],
            "Difference": summary["difference"],
        }
    rows = [["Metric", *columns]]
    for key in (key for key in METRICS if all(key in metrics for metrics in columns.values())):
        title, form = METRICS[key], ".1%" if key.startswith("top") or "sent" in key else ".3f"
        cells = (metrics[key] for metrics in columns.values())
        rows.append(
            [title, *(f"{each['value']:{form}} ({each['low']:{form}} to {each['high']:{form}})" for each in cells)]
        )
    return rows
