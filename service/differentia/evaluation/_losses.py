"""Which diseases a new revision serves worse, beyond chance, on the same patients.

Each patient gives two changes: the fall in their disease's log probability, and whether triage sent them lower. A
disease is worse if the mean of either is above its margin by a one-sided paired t test, with Bonferroni's correction
for all the tests that are made.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import stdtrit

from differentia.evaluation._scores import Score
from differentia_store.network import FloatArray

# Of the fall in log probability, and of the share triaged lower. Less is too little to matter, however sure it is.
_MARGINS = np.array([0.15, 0.05])
_SUSPECT = _MARGINS / 3  # enough to try more patients
_LARGEST_FALL = 5.0  # for one patient, so that a zero does not swamp the rest
_TINY = 1e-300  # keeps a ratio of zeros finite
_FALSE_ALARMS = 0.01  # the chance, shared among the diseases, of flagging one that is just at a margin
_TOP = 3


@dataclass
class Loss:
    """One disease's running sums. The arrays hold the two changes."""

    cases: int = 0
    sums: FloatArray = field(default_factory=lambda: np.zeros(len(_MARGINS)))
    squares: FloatArray = field(default_factory=lambda: np.zeros(len(_MARGINS)))
    in_top_before: int = 0
    in_top_now: int = 0
    rivals: Counter[str] = field(default_factory=Counter)  # that now lead in its place

    def add(self, fall: float, sent_lower: int, rank_before: float, rank_now: float) -> None:
        changes = np.array([fall, sent_lower])
        self.cases += 1
        self.sums += changes
        self.squares += changes**2
        if rank_before <= _TOP:
            self.in_top_before += 1
        if rank_now <= _TOP:
            self.in_top_now += 1

    @property
    def means(self) -> FloatArray:
        return self.sums / max(self.cases, 1)

    @property
    def is_suspect(self) -> bool:
        return bool((self.means > _SUSPECT).any())

    def is_worse(self, among: int) -> bool:
        """Test it as one of `among` diseases."""
        if self.cases < 2:
            return False
        degrees_of_freedom = self.cases - 1
        variances = np.maximum(self.squares / self.cases - self.means**2, 0)
        standard_errors = np.sqrt(variances / degrees_of_freedom)
        lower_quantile = stdtrit(degrees_of_freedom, _FALSE_ALARMS / (len(_MARGINS) * among))
        return bool((self.means + lower_quantile * standard_errors > _MARGINS).any())

    def figures(self) -> dict[str, Any]:
        fall, sent_lower = self.means.tolist()
        return {
            "cases": self.cases,
            "probability_ratio": math.exp(-fall),
            "top_3_before": self.in_top_before / self.cases,
            "top_3_now": self.in_top_now / self.cases,
            "triaged_lower": sent_lower,
        }


class Losses(defaultdict[str, Loss]):
    """By disease's id."""

    def __init__(self) -> None:
        super().__init__(Loss)

    def add(self, new: Score | None, old: Score) -> None:
        """Count one patient, for each of their diseases. `new` is None if that revision cannot answer them."""
        probabilities_now = dict(zip(new.diseases, new.raw, strict=True)) if new else {}
        ranks_now = dict(zip(new.diseases, new.ranks, strict=True)) if new else {}
        sent_now = new.sent_to if new else math.inf
        for disease, probability, rank, urgency in zip(old.diseases, old.raw, old.ranks, old.urgencies, strict=True):
            fall = _fall(probability, probabilities_now.get(disease, 0.0))
            loss = self[disease]
            loss.add(fall, _sent_lower(old.sent_to, sent_now, urgency), rank, ranks_now.get(disease, math.inf))
            if new and new.leader not in (disease, old.leader):
                loss.rivals[new.leader] += 1

    def worse(self) -> dict[str, Loss]:
        """Return those that are worse, the worst first."""
        flagged = [disease for disease, loss in self.items() if loss.is_worse(among=len(self))]
        flagged.sort(key=lambda disease: (-(self[disease].means / _MARGINS).max(), disease))
        return {disease: self[disease] for disease in flagged}


def _fall(before: float, now: float) -> float:
    fall = math.log((before + _TINY) / (now + _TINY))
    return min(max(fall, -_LARGEST_FALL), _LARGEST_FALL)


def _sent_lower(before: float, now: float, needed: float) -> int:
    """Return 1 if triage is now less urgent, and -1 if it is more. More urgent than is needed counts as no better."""
    before = max(before, needed)
    now = max(now, needed)
    if now == before:
        return 0
    return 1 if now > before else -1


def loss_table(worse: list[dict[str, Any]]) -> list[list[str]]:
    """Return a header and a row for each disease, for people."""
    rows = [["Served worse", "Cases", "Its probability", "In the top 3", "Triaged lower"]]
    for disease in worse:
        name = disease["name"]
        if name != disease["id"]:
            name += f" ({disease['id']})"
        row = [
            name,
            f"{disease['cases']:,}",
            f"x {disease['probability_ratio']:.2g}",
            f"{disease['top_3_before']:.0%} to {disease['top_3_now']:.0%}",
            f"{disease['triaged_lower']:.0%}",
        ]
        rows.append(row)
    return rows
