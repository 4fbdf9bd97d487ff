"""A network's variables and diseases as rows, and back.

kind       structure                                        numbers
table      the parents' positions                           the table, last axis fastest
noisy_or   the triggered state, then (parent, state) pairs  the leak, then the strengths
gaussian   1 if on a log scale, then the parents' positions the weights, the means, then the deviations
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, TypeVar, assert_never

import msgspec
import numpy as np
import sqlalchemy as sa

from differentia_store.network import (
    Conditional,
    Disease,
    Extras,
    Gaussian,
    Metadata,
    Network,
    NoisyOr,
    Table,
    Variable,
)
from differentia_store.text.keys import has_unknown_key

_Subject = TypeVar("_Subject", Variable, Disease)
_KINDS = ("table", "noisy_or", "gaussian")


def _labels(subject: Variable | Disease, revision: int, position: int) -> dict[str, Any]:
    """Return the columns that variables and diseases share."""
    labels = {"id": subject.id, "name": subject.name, "synonyms": subject.synonyms}
    return {"revision": revision, "position": position, **labels}


def _packed(conditional: Conditional) -> dict[str, Any]:
    if isinstance(conditional, Table):
        kind = "table"
        structure = np.array(conditional.parents)
        numbers = conditional.probabilities
    elif isinstance(conditional, Gaussian):
        kind = "gaussian"
        structure = np.array([conditional.log_scale, *conditional.parents])
        numbers = np.array([conditional.weights, conditional.means, conditional.deviations])
    elif isinstance(conditional, NoisyOr):
        kind = "noisy_or"
        structure = np.append(conditional.triggered_state, conditional.causes)
        numbers = np.append(conditional.leak, conditional.strengths)
    else:
        assert_never(conditional)
    return {"kind": kind, "structure": structure.astype("<i4").tobytes(), "numbers": numbers.astype("<f8").tobytes()}


def variable_rows(network: Network, revision: int) -> list[dict[str, Any]]:
    rows = []
    for position, (variable, conditional) in enumerate(zip(network.variables, network.conditionals, strict=True)):
        row = _labels(variable, revision, position)
        row.update(states=variable.states, hidden=variable.hidden, unit=variable.unit)
        row.update(_packed(conditional))
        rows.append(row)
    return rows


def disease_rows(network: Network, revision: int) -> list[dict[str, Any]]:
    return [
        _labels(disease, revision, position) | {"variable": disease.variable, "state": disease.state}
        for position, disease in enumerate(network.diseases)
    ]


def _unpacked(row: sa.Row[Any], variables: Sequence[Variable]) -> Conditional:
    structure = np.frombuffer(row.structure, "<i4")
    numbers = np.frombuffer(row.numbers, "<f8")
    if row.kind == "table":
        shape = [len(variables[member].states) for member in (*structure, row.position)]
        return Table(structure, numbers.reshape(shape))
    if row.kind == "gaussian":
        parents = structure[1:]
        parent_sizes = [len(variables[parent].states) for parent in parents]
        weights, means, deviations = numbers.reshape(3, *parent_sizes, -1)
        return Gaussian(parents, weights, means, deviations, log_scale=structure[0])
    if row.kind == "noisy_or":
        return NoisyOr(structure[1:], numbers[1:], leak=numbers[0], triggered_state=structure[0])
    raise ValueError(row.kind)


def _with_knowledge(subjects: list[_Subject], knowledge_by_id: dict[str, Any]) -> list[_Subject]:
    """Add the fields that have no columns, such as urgency and codes."""
    complete = []
    for subject in subjects:
        if subject.id in knowledge_by_id:
            subject = msgspec.convert(asdict(subject) | knowledge_by_id[subject.id], type(subject))
        complete.append(subject)
    return complete


def metadata_from(stored: dict[str, Any]) -> Metadata:
    """Leave out a newer release's keys, so that its revisions can still be listed."""
    return msgspec.convert(stored, Metadata)


def network_from(
    variable_rows: Sequence[sa.Row[Any]],
    disease_rows: Sequence[sa.Row[Any]],
    metadata: Metadata,
    extras_json: str | None,
) -> Network:
    plain = msgspec.json.decode(extras_json or "{}")
    variables = [Variable(row.id, row.states, row.name, row.synonyms, row.hidden, row.unit) for row in variable_rows]
    variables = _with_knowledge(variables, plain.pop("variables", {}))
    diseases = [Disease(row.id, row.variable, row.state, row.name, row.synonyms) for row in disease_rows]
    diseases = _with_knowledge(diseases, plain.pop("diseases", {}))
    extras = msgspec.convert(plain, Extras)
    conditionals = [_unpacked(row, variables) for row in variable_rows]
    return Network(variables, conditionals, diseases, metadata, **msgspec.structs.asdict(extras))


def has_unknown_parts(variable_rows: Sequence[sa.Row[Any]], metadata: dict[str, Any], extras_json: str | None) -> bool:
    """Say if a revision has a kind of conditional, or a key at any depth, that only a newer release can have stored."""
    if any(row.kind not in _KINDS for row in variable_rows):
        return True
    try:
        plain = msgspec.json.decode(extras_json or "{}", type=dict[str, Any])
    except msgspec.DecodeError:
        return False
    variable_knowledge = plain.pop("variables", {})
    disease_knowledge = plain.pop("diseases", {})
    return (
        has_unknown_key(variable_knowledge, dict[str, Variable])
        or has_unknown_key(disease_knowledge, dict[str, Disease])
        or has_unknown_key(plain, Extras)
        or has_unknown_key(metadata, Metadata)
    )
