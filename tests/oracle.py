"""Brute-force enumeration in exact rational arithmetic, sharing no code with the engines."""

from fractions import Fraction
from itertools import product
from math import log, prod

from differentia_store.network import Table


def chance(conditional, states, own):
    if isinstance(conditional, Table):
        return Fraction(float(conditional.probabilities[(*(states[p] for p in conditional.parents), own)]))
    links = zip(conditional.causes.tolist(), conditional.strengths.tolist(), strict=True)
    untriggered = (1 - Fraction(conditional.leak)) * prod(
        1 - Fraction(strength) for (parent, state), strength in links if states[parent] == state
    )
    return 1 - untriggered if own == conditional.triggered_state else untriggered


def joint(network, evidence):
    """Map every assignment that agrees with the evidence to its probability."""
    choices = [[evidence[v]] if v in evidence else range(len(each.states)) for v, each in enumerate(network.variables)]
    return {
        states: prod(chance(each, states, states[v]) for v, each in enumerate(network.conditionals))
        for states in product(*choices)
    }


def posterior(network, evidence):
    """Return (log evidence, [variable][state] marginals), or None if the evidence is impossible."""
    table = joint(network, evidence)
    total = sum(table.values())
    if total == 0:
        return None
    masses = [[0] * len(variable.states) for variable in network.variables]
    for states, mass in table.items():
        for variable, state in enumerate(states):
            masses[variable][state] += mass
    marginals = [[float(mass / total) for mass in row] for row in masses]
    return log(total.numerator) - log(total.denominator), marginals
