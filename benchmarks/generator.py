"""Seeded two-layer networks with QMR-DT's proportions, and patients for them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from differentia_store.network import Conditional, Disease, Network, NoisyOr, Table, Variable

STRENGTHS = np.array([0.025, 0.2, 0.5, 0.8, 0.985])
_STRENGTH_SHARES = np.array([0.23, 0.33, 0.25, 0.13, 0.06])
_LINKS_PER_DISEASE = 68


@dataclass(frozen=True)
class Case:
    present: list[str]
    absent: list[str]


@dataclass(frozen=True)
class Numbers:
    """A network's numbers. Disease d is called "d{d}", and finding f "f{f}"."""

    priors: NDArray[np.float64]  # (diseases,)
    leaks: NDArray[np.float64]  # (findings,)
    strengths: NDArray[np.float32]  # (findings, diseases); single precision, since a large one is mostly zeros

    def network(self) -> Network:
        diseases = [Disease(f"d{position}", position) for position in range(len(self.priors))]
        ids = [disease.id for disease in diseases] + [f"f{finding}" for finding in range(len(self.leaks))]
        conditionals: list[Conditional] = [Table([], [1 - prior, prior]) for prior in self.priors]
        for leak, row in zip(self.leaks, self.strengths, strict=True):
            parents = np.flatnonzero(row)
            conditionals.append(NoisyOr(np.column_stack([parents, np.ones_like(parents)]), row[parents], leak))
        return Network([Variable(each) for each in ids], conditionals, diseases)

    def with_diseases(self, priors: list[float], columns: list[NDArray[np.float32]]) -> "Numbers":
        strengths = np.column_stack([self.strengths, *columns])
        return replace(self, priors=np.append(self.priors, priors), strengths=strengths)


def qmr_like(rng: np.random.Generator, diseases: int = 600, findings: int = 4000) -> Numbers:
    """A few findings have hundreds of causes, and most have a handful."""
    popularity = 1 / (np.arange(findings) / findings * 4000 + 12) ** 0.85
    cumulative = np.cumsum(popularity / popularity.sum())
    strengths = np.zeros((findings, diseases), np.float32)
    for disease in range(diseases):
        linked = np.searchsorted(cumulative[:-1], rng.random(rng.poisson(_LINKS_PER_DISEASE)))
        strengths[linked, disease] = rng.choice(STRENGTHS, len(linked), p=_STRENGTH_SHARES)
    priors = np.clip(np.exp(rng.normal(-7.8, 1.8, diseases)), 2e-5, 0.02)
    return Numbers(priors, np.clip(np.exp(rng.normal(-8.9, 2.4, findings)), 6e-8, 0.15), strengths)


def patient(rng: np.random.Generator, numbers: Numbers, present: int, diseases: list[int] | None = None) -> Case:
    """Give a patient diseases until they cause enough findings, and report some of those and 20 absent ones."""
    has = list(diseases or [])
    draws = rng.random(len(numbers.leaks))
    while True:
        chances = 1 - (1 - numbers.leaks) * (1 - numbers.strengths[:, has]).prod(axis=1)
        if has and (draws < chances).sum() >= present * 1.3:
            break
        has.append(rng.choice(len(numbers.priors), p=numbers.priors**0.5 / (numbers.priors**0.5).sum()))
    common = np.flatnonzero(draws >= chances)[:400]
    return Case(
        [f"f{finding}" for finding in rng.choice(np.flatnonzero(draws < chances), present, replace=False)],
        [f"f{finding}" for finding in rng.choice(common, min(20, len(common)), replace=False)],
    )


def patient_of(rng: np.random.Generator, network: Network, present: int) -> Case:
    """Draw a `patient` for any network of independent diseases and noisy-OR findings."""
    column_of = {disease.variable: column for column, disease in enumerate(network.diseases)}
    priors = np.array([network.conditionals[variable].probabilities[1] for variable in column_of])
    findings = [variable for variable in range(len(network.variables)) if variable not in column_of]
    gates = [network.conditionals[finding] for finding in findings]
    strengths = np.zeros((len(gates), len(priors)), np.float32)
    for row, gate in enumerate(gates):
        strengths[row, [column_of[parent] for parent in gate.causes[:, 0].tolist()]] = gate.strengths
    case = patient(rng, Numbers(priors, np.array([gate.leak for gate in gates]), strengths), present)
    id_of = {f"f{row}": network.variables[finding].id for row, finding in enumerate(findings)}
    return Case([id_of[name] for name in case.present], [id_of[name] for name in case.absent])


def with_tables(rng: np.random.Generator, network: Network, suspects: list[int]) -> Network:
    """Make age and sex parents of every disease, and add six graded findings "t0"..., each with up to four parents.

    Half of those parents are among the `suspects`, so the tables overlap where it matters most.
    """
    age, sex = len(network.variables), len(network.variables) + 1
    variables = [*network.variables, Variable("age", ("child", "young", "middle", "old")), Variable("sex", ("f", "m"))]
    conditionals = [*network.conditionals, Table([], [0.2, 0.3, 0.3, 0.2]), Table([], [0.5, 0.5])]
    for disease in network.diseases:
        risks = conditionals[disease.variable].probabilities[1] * np.exp(
            rng.normal(0, 0.6, (4, 1)) + rng.normal(0, 0.3, 2)
        )
        conditionals[disease.variable] = Table([age, sex], np.stack([1 - risks, risks], axis=-1))
    for index in range(6):
        parents = sorted({*rng.choice(suspects, 2).tolist(), *rng.choice(len(network.diseases), 2).tolist()})
        rows = rng.dirichlet([1, 1, 1], [2] * len(parents))
        rows[(0,) * len(parents)] = 0.95, 0.04, 0.01
        variables.append(Variable(f"t{index}", ("none", "mild", "severe")))
        conditionals.append(Table(parents, rows))
    return Network(variables, conditionals, network.diseases)


def layered(rng: np.random.Generator, layers: int, width: int, parents: int, sharpness: float) -> Network:
    """A table network that is as wide as it looks. Small `sharpness` gives nearly certain rows."""
    conditionals = []
    for position in range(layers * width):
        above = (position // width - 1) * width + rng.choice(width, parents, replace=False) if position >= width else []
        conditionals.append(Table(above, rng.dirichlet([sharpness] * 2, [2] * len(above))))
    return Network([Variable(f"v{position}") for position in range(layers * width)], conditionals)
