"""A network as flat arrays that kernels can read."""

from collections import defaultdict
from itertools import count
from typing import NamedTuple, assert_never

import numpy as np

from differentia.inference._chains import noisy_or_chain
from differentia.inference._problem import Factors, pack_factors, starts
from differentia_store.network import FloatArray, Gaussian, IntArray, Network, NoisyOr, Table


class Model(NamedTuple):
    """The network's variables, followed by the helper variables of noisy-OR chains.

    Variable v's table is factor v. A noisy-OR has links, which serve when it is observed, and a table only if
    it is a disease or a parent, and so can matter unobserved. A continuous finding has one state, and a table of
    ones that each request replaces with its value's densities.
    """

    depth: IntArray  # (variables,)
    slot_start: IntArray  # (variables + 1,)
    triggered_state: IntArray  # (variables,) -1 unless a noisy-OR
    leaks: FloatArray  # (variables,)
    link_start: IntArray  # (variables + 1,)
    link_parent: IntArray  # (links,) ascending for each variable
    link_state: IntArray
    link_strength: FloatArray
    link_log_keep: FloatArray  # log(1 - strength)
    log_likelihoods: FloatArray  # (slots,) one patient's uncertain evidence; empty if there is none
    tables: Factors


def count_links(model: Model, variables: IntArray) -> int:
    return int((model.link_start[variables + 1] - model.link_start[variables]).sum())


def compile_model(network: Network) -> Model:
    sizes = [len(variable.states) or 1 for variable in network.variables]
    gates = {v: each for v, each in enumerate(network.conditionals) if isinstance(each, NoisyOr)}
    causes = np.concatenate([np.empty((0, 2), np.int64), *(gate.causes for gate in gates.values())])
    strengths = np.concatenate([np.empty(0), *(gate.strengths for gate in gates.values())])
    owners = np.repeat(np.array(list(gates), np.int64), [len(gate.causes) for gate in gates.values()])
    live = strengths > 0

    families: dict[int, tuple[list[int], FloatArray]] = {}
    for variable, each in enumerate(network.conditionals):
        if isinstance(each, Table):
            families[variable] = [*each.parents, variable], each.probabilities
        elif isinstance(each, Gaussian):
            families[variable] = [*each.parents, variable], np.ones((*each.means.shape[:-1], 1))
        elif not isinstance(each, NoisyOr):
            assert_never(each)
    inner = {parent for scope, _ in families.values() for parent in scope[:-1]}
    inner.update(np.flatnonzero(np.bincount(causes[:, 0])).tolist(), (each.variable for each in network.diseases))
    helpers = count(len(sizes))
    order: list[int] = []
    for variable in network.topological_order:
        if variable in inner and variable in gates:
            gate = gates[variable]
            *chain, (scope, table) = noisy_or_chain(gate.leak, _strengths_by_cause(gate, sizes), helpers)
            families.update((link[0][-1], link) for link in chain)
            families[variable] = [*scope, variable], table if gate.triggered_state else table[..., ::-1]
            order.extend(link[0][-1] for link in chain)
        order.append(variable)
    sizes += [2] * (len(order) - len(sizes))

    triggered_state, leaks = np.full(len(sizes), -1), np.zeros(len(sizes))
    triggered_state[list(gates)] = [gate.triggered_state for gate in gates.values()]
    leaks[list(gates)] = [gate.leak for gate in gates.values()]
    no_table: tuple[list[int], FloatArray] = ([], np.empty(0))
    scopes, tables = zip(*(families.get(variable, no_table) for variable in range(len(sizes))), strict=True)
    with np.errstate(divide="ignore"):
        log_keep = np.log1p(-strengths[live])
    return Model(
        depth=np.argsort(order),
        slot_start=starts(sizes),
        triggered_state=triggered_state,
        leaks=leaks,
        link_start=starts(np.bincount(owners[live], minlength=len(sizes)).tolist()),
        link_parent=causes[live, 0],
        link_state=causes[live, 1],
        link_strength=strengths[live],
        link_log_keep=log_keep,
        log_likelihoods=np.empty(0),
        tables=pack_factors(scopes, tables),
    )


def _strengths_by_cause(gate: NoisyOr, sizes: list[int]) -> list[tuple[int, FloatArray]]:
    by_cause: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for (parent, state), strength in zip(gate.causes.tolist(), gate.strengths.tolist(), strict=True):
        by_cause[parent][state] = strength
    return [
        (parent, np.array([by_state.get(state, 0.0) for state in range(sizes[parent])]))
        for parent, by_state in by_cause.items()
    ]
