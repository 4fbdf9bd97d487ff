"""Table networks that are wide and loopy, and yet just within reach of an exact answer."""

from dataclasses import dataclass

import numpy as np

from benchmarks.generator import layered
from differentia import Network, simulate
from differentia_store.network import Conditional, NoisyOr, Table, Variable


@dataclass(frozen=True)
class Layers:
    """Each variable has three parents in the layer above. Noisy-OR findings have causes in the last two layers."""

    count: int
    width: int
    observed: range
    noisy_ors: int = 0
    causes: int = 3

    def case(self, sharpness: float, seed: int) -> tuple[Network, dict[str, bool]]:
        """Return a network and findings drawn from it. Small `sharpness` gives nearly certain rows."""
        rng, width = np.random.default_rng(seed), self.width
        conditionals = list(layered(rng, self.count, width, 3, sharpness).conditionals)
        for _ in range(self.noisy_ors):
            causes = (self.count - 2) * width + rng.choice(2 * width, self.causes, replace=False)
            strengths = rng.uniform(0.3, 0.99, self.causes) * 3 / self.causes
            conditionals.append(NoisyOr([(cause, 1) for cause in causes.tolist()], strengths, 0.01))
        network = _network(conditionals)
        present = next(simulate(network, 1))["present"]
        return network, {f"v{position}": f"v{position}" in present for position in self.observed}


SHAPES = {
    "wide": Layers(8, 14, range(84, 112)),
    "deep": Layers(24, 10, range(3, 240, 4)),
    "mixed": Layers(6, 12, range(72, 82), noisy_ors=12, causes=9),
}


def risk_factors(risks: int, diseases: int, table_findings: int, seed: int) -> tuple[Network, dict[str, bool]]:
    """Rare diseases with five risk factors each, and twelve present noisy-OR findings that need several of them."""
    rng = np.random.default_rng(seed)
    conditionals = [Table([], [0.7, 0.3]) for _ in range(risks)]
    for _ in range(diseases):
        parents = rng.choice(risks, 5, replace=False)
        priors = np.minimum(0.005 * np.exp(rng.normal(0, 1.5, [2] * 5)), 0.5)
        conditionals.append(Table(parents, np.stack([1 - priors, priors], axis=-1)))
    for _ in range(12):
        causes = risks + rng.choice(diseases, 4, replace=False)
        conditionals.append(NoisyOr([(cause, 1) for cause in causes.tolist()], rng.uniform(0.05, 0.95, 4), 0.001))
    for _ in range(table_findings):
        rows = rng.dirichlet([0.7, 0.7], [2] * 3)
        rows[0, 0, 0] = 0.98, 0.02
        conditionals.append(Table(risks + rng.choice(diseases, 3, replace=False), rows))
    present = [True] * 12 + (rng.random(table_findings) < 0.2).tolist()
    return _network(conditionals), {f"v{at}": seen for at, seen in enumerate(present, start=risks + diseases)}


def graded(seed: int) -> tuple[Network, dict[str, str]]:
    """Rare diseases of four grades. A finding nearly always has its worst cause's grade; those seen are at random."""
    rng, grades = np.random.default_rng(seed), ("none", "mild", "moderate", "severe")
    conditionals = [Table([], [1 - 3 * prior, *[prior] * 3]) for prior in 10 ** rng.uniform(-4, -1.5, 10)]
    worst = np.eye(4)[np.indices((4, 4, 4)).max(axis=0)] * 0.996 + 0.001
    conditionals += [Table(rng.choice(10, 3, replace=False), worst) for _ in range(14)]
    network = Network([Variable(f"v{position}", grades) for position in range(24)], conditionals)
    return network, {f"v{position}": grades[rng.integers(4)] for position in range(10, 24)}


def _network(conditionals: list[Conditional]) -> Network:
    return Network([Variable(f"v{position}") for position in range(len(conditionals))], conditionals)
