"""Cases whose findings have several rival explanations, with nothing likely in between.

Belief propagation settles on one of them, and a sampler that follows it may never meet the others. Each case has
few enough present findings for the exact engine to give the truth.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from benchmarks.generator import STRENGTHS, Case, Numbers
from benchmarks.hard_cases import Kind
from differentia_store.network import Network, Table, Variable

_PRESENT = 18


def _log_uniform(rng: np.random.Generator, low: float, high: float, count: int | None = None) -> NDArray[np.float64]:
    return np.exp(rng.uniform(np.log(low), np.log(high), count))


class _Sketch:
    """A network being put together. Its first findings are present, and any others absent."""

    def __init__(self, rng: np.random.Generator, absent: int = 0) -> None:
        self.rng = rng
        self.finding_count = _PRESENT + absent
        self.leaks = _log_uniform(rng, 1e-5, 1e-2, self.finding_count)
        self.priors: list[float] = []
        self.columns: list[NDArray[np.float64]] = []

    def add(self, prior: float, findings: NDArray[np.int64], strengths: NDArray[np.float64]) -> None:
        column = np.zeros(self.finding_count)
        column[findings] = strengths
        self.priors.append(min(float(prior), 0.3))
        self.columns.append(column)

    def add_subtypes(self, findings: NDArray[np.int64], count: int, rarest: float, commonest: float) -> None:
        """Add diseases that are small variations on one."""
        shared = self.rng.uniform(0.65, 0.97, len(findings))
        for prior in _log_uniform(self.rng, rarest, commonest, count):
            strengths = shared + self.rng.normal(0, 0.07, len(findings))
            self.add(prior, findings, strengths.clip(0.05, 0.99))

    def add_partitions(self, findings: NDArray[np.int64], part_counts: list[int], joint_prior: float) -> None:
        """For each count, add so many diseases that divide the findings, and together have about that prior."""
        for count in part_counts:
            for part in np.array_split(self.rng.permutation(findings), count):
                prior = joint_prior ** (1 / count) * np.exp(self.rng.normal(0, 0.8))
                self.add(prior, part, self.rng.uniform(0.7, 0.98, len(part)))

    def add_bystanders(self, count: int, commonest: float, share_linked: float = 0.2) -> None:
        """Add diseases that have a few of the findings by chance."""
        for prior in _log_uniform(self.rng, commonest / 1000, commonest, count):
            findings = np.flatnonzero(self.rng.random(self.finding_count) < share_linked)
            self.add(prior, findings, self.rng.choice(STRENGTHS[:-1], len(findings)))

    def finished(self) -> tuple[Numbers, Case]:
        order = self.rng.permutation(len(self.priors))
        strengths = np.column_stack(self.columns).astype(np.float32)
        numbers = Numbers(np.array(self.priors)[order], self.leaks, strengths[:, order])
        names = [f"f{finding}" for finding in range(self.finding_count)]
        return numbers, Case(names[:_PRESENT], names[_PRESENT:])


def look_alikes(rng: np.random.Generator) -> tuple[Numbers, Case]:
    """Eight subtypes share the present findings, and half of them have signs of their own that are denied."""
    sketch = _Sketch(rng, absent=12)
    sketch.add_subtypes(np.arange(_PRESENT), 8, 1e-6, 1e-4)
    for column, signs in zip(sketch.columns, np.split(np.arange(_PRESENT, _PRESENT + 12), 4), strict=False):
        column[signs] = rng.uniform(0.3, 0.95, len(signs))
    sketch.add_bystanders(90, 1e-3)
    return sketch.finished()


def many_subtypes(rng: np.random.Generator) -> tuple[Numbers, Case]:
    """One syndrome has up to 300 subtypes, of which dozens matter."""
    sketch = _Sketch(rng)
    sketch.add_subtypes(np.arange(_PRESENT), int(rng.integers(30, 300)), 1e-8, 1e-4)
    sketch.add_bystanders(60, 1e-3)
    return sketch.finished()


def partitions(rng: np.random.Generator) -> tuple[Numbers, Case]:
    """One disease explains everything, and so do several teams of up to five, which are as likely."""
    sketch = _Sketch(rng)
    sketch.add_partitions(np.arange(_PRESENT), [1, 1, 2, 2, 2, 3, 3, 4, 5], 1e-12)
    sketch.add_bystanders(60, 1e-3)
    return sketch.finished()


def decoys(rng: np.random.Generator) -> tuple[Numbers, Case]:
    """Two syndromes with subtypes compete with diseases that each explain all but one finding."""
    sketch = _Sketch(rng)
    for half in np.array_split(rng.permutation(_PRESENT), 2):
        sketch.add_subtypes(half, 12, 1e-7, 1e-4)
    for missing in rng.integers(_PRESENT, size=15):
        sketch.add_subtypes(np.delete(np.arange(_PRESENT), missing), 1, 1e-7, 1e-4)
    sketch.add_bystanders(60, 1e-3)
    return sketch.finished()


def crowded_partitions(rng: np.random.Generator) -> tuple[Numbers, Case]:
    """Partitions among 400 common diseases, so that no single set of diseases has much weight."""
    sketch = _Sketch(rng)
    sketch.leaks /= 100
    sketch.add_partitions(np.arange(_PRESENT), [1, 2, 2, 3, 3, 4], 1e-8)
    sketch.add_bystanders(400, 3e-2, share_linked=0.06)
    return sketch.finished()


def three_syndromes(rng: np.random.Generator) -> tuple[Numbers, Case]:
    """The patient has three syndromes of ten subtypes each, which makes a thousand explanations."""
    sketch = _Sketch(rng)
    for third in np.array_split(np.arange(_PRESENT), 3):
        sketch.add_subtypes(third, 10, 1e-6, 1e-4)
    sketch.add_bystanders(60, 1e-4)
    return sketch.finished()


def two_partitions(rng: np.random.Generator) -> tuple[Numbers, Case]:
    """Each half of the findings has its own rival teams, so the rivals multiply."""
    sketch = _Sketch(rng)
    sketch.leaks /= 100
    for half in np.array_split(np.arange(_PRESENT), 2):
        sketch.add_partitions(half, [1, 1, 2, 2, 3, 3], 1e-9)
    sketch.add_bystanders(40, 1e-5)
    return sketch.finished()


def weak_teams(rng: np.random.Generator) -> tuple[Numbers, Case]:
    """Common diseases with weak links to everything add up, against rare ones with strong links."""
    sketch = _Sketch(rng)
    for prior in _log_uniform(rng, 1e-3, 3e-2, 10):
        sketch.add(prior, np.arange(_PRESENT), rng.uniform(0.1, 0.4, _PRESENT))
    sketch.add_subtypes(np.arange(_PRESENT), 4, 1e-10, 1e-8)
    sketch.add_bystanders(60, 1e-3)
    return sketch.finished()


def covers(rng: np.random.Generator) -> tuple[Numbers, Case]:
    """Nothing leaks, and 80 rare diseases overlap at random, so the best teams are a hard puzzle."""
    sketch = _Sketch(rng)
    sketch.leaks[:] = 0
    for size in rng.integers(3, 9, 80):
        prior = 0.15**size * np.exp(rng.normal(0, 1))
        sketch.add(prior, rng.choice(_PRESENT, size, replace=False), rng.choice([0.8, 0.95, 1.0], size))
    return sketch.finished()


@dataclass(frozen=True)
class _BySexAndAge(Numbers):
    """Most diseases depend on age and sex, which are not known. Some belong to one sex alone."""

    factors: NDArray[np.float64]  # (diseases, ages, sexes) on the prior

    def network(self) -> Network:
        plain = super().network()
        age, sex = len(plain.variables), len(plain.variables) + 1
        variables = [*plain.variables, Variable("age", ("young", "middle", "old")), Variable("sex", ("female", "male"))]
        conditionals = [*plain.conditionals, Table([], [0.3, 0.5, 0.2]), Table([], [0.5, 0.5])]
        for disease, factors in enumerate(self.factors):
            risks = np.minimum(self.priors[disease] * factors, 0.9)
            conditionals[disease] = Table([age, sex], np.stack([1 - risks, risks], axis=-1))
        return Network(variables, conditionals, plain.diseases)


def unknown_sex_and_age(rng: np.random.Generator) -> tuple[Numbers, Case]:
    """Two syndromes have subtypes for men and for women, so settling on one subtype settles the sex too."""
    sketch = _Sketch(rng)
    for half in np.array_split(np.arange(_PRESENT), 2):
        sketch.add_subtypes(half, 6, 1e-6, 1e-4)
    sketch.add_bystanders(15, 1e-3)
    numbers, case = sketch.finished()
    count = len(numbers.priors)
    by_age = _log_uniform(rng, 0.05, 20, 3 * count).reshape(count, 3, 1)
    by_sex = rng.choice([[1, 1], [1, 0], [0, 1], [1, 0.1]], count).reshape(count, 1, 2)
    return _BySexAndAge(numbers.priors, numbers.leaks, numbers.strengths, by_age * by_sex), case


RIVAL_KINDS: list[Kind] = [
    look_alikes,
    many_subtypes,
    partitions,
    decoys,
    crowded_partitions,
    three_syndromes,
    two_partitions,
    weak_teams,
    covers,
    unknown_sex_and_age,
]
