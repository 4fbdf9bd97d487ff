"""A network's variables and diseases as rows, and back.

kind       structure                                        numbers
table      the parents' positions                           the table, last axis fastest
noisy_or   the triggered state, then (parent, state) pairs  the leak, then the strengths
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from differentia_store.network import Conditional, Disease, Metadata, Network, NoisyOr, Table, Variable


def _labels(item: Variable | Disease, revision: int, position: int) -> dict[str, Any]:
    return {
        "revision": revision,
        "position": position,
        "id": item.id,
        "name": item.name,
        "synonyms": item.synonyms,
    }


def _packed(conditional: Conditional) -> dict[str, Any]:
    if isinstance(conditional, Table):
        kind, structure, numbers = "table", np.array(conditional.parents), conditional.probabilities
    else:
        kind = "noisy_or"
        structure = np.append(conditional.triggered_state, conditional.causes)
        numbers = np.append(conditional.leak, conditional.strengths)
    return {
        "kind": kind,
        "structure": structure.astype("<i4").tobytes(),
        "numbers": numbers.astype("<f8").tobytes(),
    }


def variable_rows(network: Network, revision: int) -> list[dict[str, Any]]:
    return [
        _labels(variable, revision, position)
        | {"states": variable.states, "hidden": variable.hidden}
        | _packed(conditional)
        for position, (variable, conditional) in enumerate(zip(network.variables, network.conditionals, strict=True))
    ]


def disease_rows(network: Network, revision: int) -> list[dict[str, Any]]:
    return [
        _labels(disease, revision, position) | {"variable": disease.variable, "state": disease.state}
        for position, disease in enumerate(network.diseases)
    ]


def _unpacked(row: sa.Row[Any], variables: Sequence[Variable]) -> Conditional:
    structure, numbers = np.frombuffer(row.structure, "<i4"), np.frombuffer(row.numbers, "<f8")
    if row.kind == "table":
        shape = [len(variables[member].states) for member in (*structure, row.position)]
        return Table(structure, numbers.reshape(shape))
    return NoisyOr(structure[1:], numbers[1:], numbers[0], structure[0])


def network_from(
    variable_rows: Sequence[sa.Row[Any]], disease_rows: Sequence[sa.Row[Any]], metadata: Metadata
) -> Network:
    variables = [Variable(row.id, row.states, row.name, row.synonyms, row.hidden) for row in variable_rows]
    diseases = [Disease(row.id, row.variable, row.state, row.name, row.synonyms) for row in disease_rows]
    return Network(variables, [_unpacked(row, variables) for row in variable_rows], diseases, metadata)
