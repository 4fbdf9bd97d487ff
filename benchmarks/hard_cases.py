"""Cases built to mislead a sampler. Each is small enough for the exact engine to give the truth."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.generator import STRENGTHS, Case, Numbers, patient, qmr_like

Kind = Callable[[np.random.Generator], tuple[Numbers, Case]]


def _small(rng: np.random.Generator) -> Numbers:
    return qmr_like(rng, 300, 2000)


def typical(rng: np.random.Generator) -> tuple[Numbers, Case]:
    numbers = _small(rng)
    return numbers, patient(rng, numbers, 26, rng.choice(300, rng.integers(1, 7)).tolist())


def twins(rng: np.random.Generator) -> tuple[Numbers, Case]:
    """Each of the patient's diseases has look-alikes: one identical, and one with a tenth of its links missing."""
    numbers, has = _small(rng), rng.choice(300, 3).tolist()
    columns = [numbers.strengths[:, disease] * (rng.random(2000) > lost) for disease in has for lost in (0, 0.1)]
    priors = [numbers.priors[disease] * rng.uniform(0.3, 3) for disease in has for _ in range(2)]
    return numbers.with_diseases(priors, columns), patient(rng, numbers, 24, has)


def mimics(rng: np.random.Generator) -> tuple[Numbers, Case]:
    """Two or three diseases together look like the patient's one, and are about as likely."""
    numbers, parts = _small(rng), int(rng.integers(2, 4))
    numbers.priors[0] = 10 ** rng.uniform(-9, -5)
    part_of = rng.integers(parts, size=2000)
    columns = [numbers.strengths[:, 0] * (part_of == part) for part in range(parts)]
    priors = (numbers.priors[0] ** (1 / parts) * rng.uniform(0.5, 2, parts)).tolist()
    return numbers.with_diseases(priors, columns), patient(rng, numbers, 22, [0])


def crossed(rng: np.random.Generator) -> tuple[Numbers, Case]:
    """Findings form a grid, and either its rows or its columns explain it. No single swap leads between them."""
    side = int(rng.integers(3, 5))
    numbers, findings = qmr_like(rng, 100, 2000), rng.choice(2000, (side, side), replace=False)
    numbers.leaks[findings] = 1e-7
    numbers.strengths[findings] *= 0.01
    columns = [np.isin(np.arange(2000), line) * np.float32(0.8) for line in (*findings, *findings.T)]
    priors = (1e-3 * rng.uniform(0.5, 2, 2 * side)).tolist()
    return numbers.with_diseases(priors, columns), Case([f"f{finding}" for finding in findings.flat], [])


def no_leaks(rng: np.random.Generator) -> tuple[Numbers, Case]:
    numbers = _small(rng)
    numbers = replace(numbers, leaks=np.zeros(2000), strengths=np.where(numbers.strengths > 0.9, 1, numbers.strengths))
    return numbers, patient(rng, numbers, 25, rng.choice(300, 3).tolist())


def scattered(rng: np.random.Generator) -> tuple[Numbers, Case]:
    """Findings that no patient would have together, so that many diseases are needed."""
    return _small(rng), Case([f"f{finding}" for finding in rng.choice(600, 24, replace=False)], [])


def _dense(rng: np.random.Generator, diseases: int, findings: int, present: int) -> tuple[Numbers, Case]:
    strengths = rng.choice(STRENGTHS, (findings, diseases), p=[0.6, 0.2, 0.1, 0.07, 0.03]).astype(np.float32)
    numbers = Numbers(10 ** rng.uniform(-4, -1.5, diseases), 10 ** rng.uniform(-6, -2, findings), strengths)
    return numbers, patient(rng, numbers, present)


def dense(rng: np.random.Generator) -> tuple[Numbers, Case]:
    """Every disease touches every finding."""
    return _dense(rng, 200, 40, 16)


def dense_and_many(rng: np.random.Generator) -> tuple[Numbers, Case]:
    return _dense(rng, 12, 500, 300)


KINDS: list[Kind] = [
    typical,
    twins,
    mimics,
    crossed,
    no_leaks,
    scattered,
    dense,
    dense_and_many,
]
