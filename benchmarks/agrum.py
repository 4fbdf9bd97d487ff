"""pyAgrum as a yardstick, on one thread."""

import time

import numpy as np
import pyagrum

from benchmarks.generator import Case
from differentia import Network


def chain_seconds(network: Network, case: Case) -> tuple[float, list[float]]:
    """Return the time of inference alone, and the posteriors, with each present noisy-OR split into a chain.

    Absent findings are folded into the priors beforehand, which is in pyAgrum's favour.
    """
    gates = {variable.id: gate for variable, gate in zip(network.variables, network.conditionals, strict=True)}
    weights = np.array([network.conditionals[disease.variable].probabilities for disease in network.diseases])
    for finding in case.absent:
        weights[gates[finding].causes[:, 0], 1] *= 1 - gates[finding].strengths
    model = pyagrum.BayesNet()
    for row in weights:
        model.cpt(model.add(f"d{model.size()}", 2)).fillWith((row / row.sum()).tolist())
    evidence = {}
    for finding in case.present:
        gate, so_far = gates[finding], model.add(f"{finding} leak", 2)
        model.cpt(so_far).fillWith([1 - gate.leak, gate.leak])
        for parent, strength in zip(gate.causes[:, 0].tolist(), gate.strengths.tolist(), strict=True):
            earlier, so_far = so_far, model.add(f"{finding} {parent}", 2)
            model.addArc(parent, so_far)
            model.addArc(earlier, so_far)
            model.cpt(so_far).fillWith([1, 0, 1 - strength, strength, 0, 1, 0, 1])
        evidence[so_far] = 1

    start = time.perf_counter()
    engine = pyagrum.LazyPropagation(model)
    engine.setNumberOfThreads(1)
    engine.setEvidence(evidence)
    engine.setTargets(set(range(len(weights))))
    try:
        engine.makeInference()
    except Exception as error:
        raise MemoryError if "bad_alloc" in str(error) else error from None
    posteriors = [engine.posterior(disease)[1] for disease in range(len(weights))]
    return time.perf_counter() - start, posteriors
