"""What is legal in a network, and probably wrong."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from differentia.diagnosis._effects import Effects, by_parent, effects_of
from differentia.vocabulary import listed
from differentia_store.network import Conditional, Network, NoisyOr, Table, sole_disease_variable
from differentia_store.network.knowledge import gates_of

_DIGITS_COMPARED = 12


class _Zero(NamedTuple):
    """An answer that never comes with one state of a parent."""

    parent: int
    parent_state: int
    answer: int


def doubts_about(network: Network) -> list[str]:
    """Return a sentence for each kind of doubt."""
    effects = effects_of(network)
    without_findings = _diseases_without_findings(network, effects)
    inseparable = [" and ".join(names) for names in _diseases_by_effects(network, effects) if len(names) > 1]
    ruling_out = [] if network.error_rate else list(_answers_that_rule_out(network))
    kinds = {
        "Diseases with no findings": without_findings,
        "Findings that tell nothing": _findings_that_tell_nothing(network),
        "Diseases that no finding separates": inseparable,
        "Answers that alone rule a disease out, since the network has a 0 or a 1 and no error rate": ruling_out,
        "Urgencies that the levels do not name": _unnamed_urgencies(network),
    }
    return [f"{kind}: {listed(items)}." for kind, items in kinds.items() if items]


def _diseases_without_findings(network: Network, effects: Effects) -> list[str]:
    factors = network._risk_factors
    is_factor = np.array([variable.id in factors for variable in network.variables])
    finding_counts = np.diff(effects.matrix[:, ~is_factor[effects.variables]].indptr)
    return [disease.name for disease, count in zip(network.diseases, finding_counts, strict=True) if not count]


def _diseases_by_effects(network: Network, effects: Effects) -> list[list[str]]:
    """Group the names of the diseases that have the same effects, and have some."""
    matrix = effects.matrix
    groups: dict[bytes, list[str]] = {}
    for row, disease in enumerate(network.diseases):
        cells = slice(matrix.indptr[row], matrix.indptr[row + 1])
        key = matrix.indices[cells].tobytes() + matrix.data[cells].round(_DIGITS_COMPARED).tobytes()
        if key:
            groups.setdefault(key, []).append(disease.name)
    return list(groups.values())


def _unnamed_urgencies(network: Network) -> list[str]:
    if not network.levels:
        return []
    in_use = {disease.urgency for disease in network.diseases} | {variable.urgency for variable in network.variables}
    named = {level.urgency for level in network.levels}
    return [str(urgency) for urgency in sorted(filter(None, in_use - named))]


def _findings_that_tell_nothing(network: Network) -> list[str]:
    inner = {disease.variable for disease in network.diseases}
    for conditional in network.conditionals:
        inner.update(conditional.parents)
    gates = {gate.variable for gate in gates_of(network.variables).values()}
    names = []
    for index, variable in enumerate(network.variables):
        has_another_use = variable.urgency or index in gates
        if index not in inner and not has_another_use and _ignores_its_parents(network, network.conditionals[index]):
            names.append(variable.name)
    return names


def _ignores_its_parents(network: Network, conditional: Conditional) -> bool:
    if not isinstance(conditional, NoisyOr):
        return next(by_parent(conditional), None) is None
    parents = conditional.parents
    strengths = conditional.strengths
    if conditional.leak == 1 or not strengths.any():
        return True
    has_every_state_of_one = len(parents) == 1 and len(strengths) == len(network.variables[parents[0]].states)
    return has_every_state_of_one and not np.ptp(strengths)


def _answers_that_rule_out(network: Network) -> Iterator[str]:
    """Yield an example for each finding of which one answer rules a disease out."""
    disease_names = {(disease.variable, disease.state): disease.name for disease in network.diseases}
    disease_variables = {disease.variable for disease in network.diseases}
    sole_variable = sole_disease_variable(network.variables, network.diseases)
    factors = network._risk_factors  # whose odds ratios of 0 are meant
    for index, variable in enumerate(network.variables):
        if variable.hidden or index in disease_variables or variable.id in factors:
            continue
        for zero in _zeros(network, network.conditionals[index], sole_variable):
            disease_name = disease_names.get((zero.parent, zero.parent_state))
            if disease_name is not None:
                yield f"{variable.name} = {variable.states[zero.answer]} for {disease_name}"
                break


def _zeros(network: Network, conditional: Conditional, sole_variable: int | None) -> Iterator[_Zero]:
    if isinstance(conditional, Table):
        for parent, rows in by_parent(conditional):
            for parent_state, answer in np.argwhere(rows == 0).tolist():
                yield _Zero(parent, parent_state, answer)
    elif isinstance(conditional, NoisyOr):
        for parent, parent_state in conditional.causes[conditional.strengths == 1].tolist():
            yield _Zero(parent, parent_state, 1 - conditional.triggered_state)
        # With exactly one disease and no leak, the finding rules out every disease that has no link to it.
        if sole_variable is not None and conditional.parents == (sole_variable,) and not conditional.leak:
            linked = conditional.causes[conditional.strengths > 0, 1]
            unlinked = np.setdiff1d(range(len(network.variables[sole_variable].states)), linked)
            if len(unlinked):
                yield _Zero(sole_variable, int(unlinked[0]), conditional.triggered_state)
