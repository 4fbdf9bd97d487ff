"""A network as flat arrays that kernels can read."""

from collections import defaultdict
from itertools import count
from typing import NamedTuple, TypeAlias, assert_never

import numpy as np

from differentia.inference._chains import noisy_or_chain
from differentia.inference._problem import Factors, pack_factors, starts
from differentia_store.network import FloatArray, Gaussian, IntArray, Network, NoisyOr, Table

_Family: TypeAlias = tuple[list[int], FloatArray]  # the parents and then the variable, and their table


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
    """Flatten a network. This is done once, and serves every patient."""
    sizes = [len(variable.states) or 1 for variable in network.variables]
    gates, families = _gates_and_tables(network)
    causes = np.concatenate([np.empty((0, 2), np.int64), *(gate.causes for gate in gates.values())])
    strengths = np.concatenate([np.empty(0), *(gate.strengths for gate in gates.values())])
    owners = np.repeat(np.array(list(gates), np.int64), [len(gate.causes) for gate in gates.values()])
    is_live = strengths > 0

    order = _add_chains(network, gates, _may_matter_unobserved(network, families, causes), sizes, families)
    helper_count = len(order) - len(sizes)
    sizes += [2] * helper_count

    triggered_state = np.full(len(sizes), -1)
    triggered_state[list(gates)] = [gate.triggered_state for gate in gates.values()]
    leaks = np.zeros(len(sizes))
    leaks[list(gates)] = [gate.leak for gate in gates.values()]
    no_table: _Family = ([], np.empty(0))
    scopes, tables = zip(*(families.get(variable, no_table) for variable in range(len(sizes))), strict=True)
    with np.errstate(divide="ignore"):
        log_keep = np.log1p(-strengths[is_live])
    return Model(
        depth=np.argsort(order),
        slot_start=starts(sizes),
        triggered_state=triggered_state,
        leaks=leaks,
        link_start=starts(np.bincount(owners[is_live], minlength=len(sizes)).tolist()),
        link_parent=causes[is_live, 0],
        link_state=causes[is_live, 1],
        link_strength=strengths[is_live],
        link_log_keep=log_keep,
        log_likelihoods=np.empty(0),
        tables=pack_factors(scopes, tables),
    )


def _gates_and_tables(network: Network) -> tuple[dict[int, NoisyOr], dict[int, _Family]]:
    gates: dict[int, NoisyOr] = {}
    families: dict[int, _Family] = {}
    for variable, conditional in enumerate(network.conditionals):
        if isinstance(conditional, NoisyOr):
            gates[variable] = conditional
        elif isinstance(conditional, Table):
            families[variable] = [*conditional.parents, variable], conditional.probabilities
        elif isinstance(conditional, Gaussian):
            families[variable] = [*conditional.parents, variable], np.ones((*conditional.means.shape[:-1], 1))
        else:
            assert_never(conditional)
    return gates, families


def _may_matter_unobserved(network: Network, families: dict[int, _Family], causes: IntArray) -> set[int]:
    """Return the variables that are a parent or a disease."""
    variables = {parent for scope, _ in families.values() for parent in scope[:-1]}
    variables.update(np.flatnonzero(np.bincount(causes[:, 0])).tolist())
    variables.update(disease.variable for disease in network.diseases)
    return variables


def _add_chains(
    network: Network, gates: dict[int, NoisyOr], wanted: set[int], sizes: list[int], families: dict[int, _Family]
) -> list[int]:
    """Add tables for the wanted noisy-ORs to `families`. Return the variables and the helpers, parents first."""
    helpers = count(len(sizes))
    order = []
    for variable in network.topological_order:
        if variable in wanted and variable in gates:
            gate = gates[variable]
            *chain, (scope, table) = noisy_or_chain(gate.leak, _strengths_by_cause(gate, sizes), helpers)
            for helper_scope, helper_table in chain:
                helper = helper_scope[-1]
                families[helper] = helper_scope, helper_table
                order.append(helper)
            families[variable] = [*scope, variable], table if gate.triggered_state else table[..., ::-1]
        order.append(variable)
    return order


def _strengths_by_cause(gate: NoisyOr, sizes: list[int]) -> list[tuple[int, FloatArray]]:
    by_cause: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for (parent, state), strength in zip(gate.causes.tolist(), gate.strengths.tolist(), strict=True):
        by_cause[parent][state] = strength
    return [
        (parent, np.array([by_state.get(state, 0.0) for state in range(sizes[parent])]))
        for parent, by_state in by_cause.items()
    ]
