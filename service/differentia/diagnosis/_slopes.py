"""How the log evidence moves with each of the network's probabilities.

For a table's cell, the slope by its log odds is P(cell's combination | findings) - cell * P(its row | findings), so it
is read from the joint of the table's variables (Darwiche, 2003). For a noisy-OR's link, it is what the evidence would
gain if the link fired.
"""

import math
from dataclasses import replace

import numpy as np

from differentia.diagnosis._entropy import LARGEST_EXPONENT, LEAST_CHANCE
from differentia.diagnosis._inference import Inference
from differentia.diagnosis._layout import cell_span, link_span, slot_span
from differentia.diagnosis._patient import Patient
from differentia.diagnosis._what_if import WhatIf
from differentia.inference import Model
from differentia.messages.requests import UNCERTAIN
from differentia_store.network import Disease, FloatArray, IntArray, NoisyOr, Table

_MOST_COMBINATIONS = 1024  # of the unknown members of one table; its indicator's table has the square of this


class Slopes:
    """The probabilities that can matter to a patient: those of the findings, the disease and their ancestors."""

    def __init__(self, what_if: WhatIf, disease: Disease) -> None:
        self._what_if = what_if
        self._states = what_if.states
        patient = what_if.patient
        prepared = patient.prepared
        self._conditionals = prepared.network.conditionals
        self._state_counts = prepared.state_counts
        self.relevant, self._inner = self._with_ancestors(disease)

        self.too_large: list[int] = []
        self._unknown_members: dict[int, list[int]] = {}  # of each table that is scored
        noisy_ors = []
        for variable in sorted(self.relevant):
            if isinstance(self._conditionals[variable], NoisyOr):
                noisy_ors.append(variable)
            elif isinstance(self._conditionals[variable], Table):
                self._add_table(variable)
        self.variables = [*self._unknown_members, *noisy_ors]  # those that are scored

        families = {table: members for table, members in self._unknown_members.items() if len(members) > 1}
        self._indicators = {table: len(patient.model.depth) + place for place, table in enumerate(families)}
        self._patient = replace(patient, model=_with_indicators(patient.model, list(families.values())))
        self._targets = np.array([*sorted(self._inner), *self._indicators.values()], np.int64)

    def _with_ancestors(self, disease: Disease) -> tuple[set[int], set[int]]:
        """Return the relevant variables, and those of them that are the disease or a parent."""
        relevant = {*self._states, disease.variable}
        inner = {disease.variable}
        waiting = list(relevant)
        while waiting:
            parents = set(self._conditionals[waiting.pop()].parents)
            waiting += parents - relevant
            relevant |= parents
            inner |= parents
        return relevant, inner

    def _add_table(self, variable: int) -> None:
        family = (*self._conditionals[variable].parents, variable)
        unknown = [member for member in family if member in self._inner and self._states.get(member, UNCERTAIN) < 0]
        combinations = math.prod(self._state_counts[unknown].tolist())
        if len(unknown) > 1 and combinations > _MOST_COMBINATIONS:
            self.too_large.append(variable)
        else:
            self._unknown_members[variable] = unknown

    def infer(self, states: dict[int, int], patient: Patient | None = None) -> Inference | None:
        """Run an inference that slopes can be read from."""
        return self._what_if.afresh(states, patient or self._patient, self._targets)

    def values(self, variable: int) -> FloatArray:
        """Return a table's cells, or a noisy-OR's strengths and then its leak."""
        model = self._patient.model
        if isinstance(self._conditionals[variable], Table):
            return np.exp(model.tables.log_cells[cell_span(model, variable)])
        return np.append(model.link_strength[link_span(model, variable)], model.leaks[variable])

    def of(self, variable: int, states: dict[int, int], inference: Inference) -> FloatArray:
        """Return the derivatives of the log evidence of `states` by the log odds of the variable's `values`."""
        values = self.values(variable)
        conditional = self._conditionals[variable]
        if not isinstance(conditional, Table):
            return values * self._gains_of_links(variable, states, inference)
        cells = values.reshape(conditional.probabilities.shape)
        joint = self._joint(variable, cells, inference)
        return np.ravel(joint - cells * joint.sum(axis=-1, keepdims=True))

    def _joint(self, variable: int, cells: FloatArray, inference: Inference) -> FloatArray:
        """Return the posterior chance of each cell's combination of states."""
        unknown = self._unknown_members[variable]
        shape = self._state_counts[unknown].tolist()
        chances = np.ones(1)
        if unknown:
            combinations = np.arange(math.prod(shape))
            holder = self._indicators.get(variable, unknown[0])
            chances = inference.of_states(np.full(len(combinations), holder), combinations)

        is_uncertain_leaf = variable not in self._inner and self._states[variable] == UNCERTAIN
        open_members = unknown
        if is_uncertain_leaf:
            open_members = [*unknown, variable]
            shape.append(1)
        family = (*self._conditionals[variable].parents, variable)
        possible = tuple(slice(None) if member in open_members else self._states[member] for member in family)
        joint = np.zeros(cells.shape)
        joint[possible] = chances.reshape(shape)

        if is_uncertain_leaf:  # it needs no pass: share its parents' chance among its states
            model = self._patient.model
            weighted = cells * np.exp(model.log_likelihoods[slot_span(model, variable)])
            joint *= weighted / np.maximum(weighted.sum(axis=-1, keepdims=True), LEAST_CHANCE)
        return joint

    def _gains_of_links(self, finding: int, states: dict[int, int], inference: Inference) -> FloatArray:
        """Return what the evidence would be if each link fired, less what it is now, wherever its cause is there."""
        triggered = int(self._patient.model.triggered_state[finding])
        now = self._evidence_with_causes(finding, inference, inference)
        if states.get(finding, UNCERTAIN) not in (triggered, UNCERTAIN):
            return -now
        fired = self.infer(states | {finding: triggered}, self._patient.with_certain_leak(finding))
        if fired is None:
            return -now
        return self._evidence_with_causes(finding, fired, inference) - now

    def _evidence_with_causes(self, finding: int, inference: Inference, base: Inference) -> FloatArray:
        """Return P(cause, an inference's evidence) / P(the base's evidence) for each link, and last for the leak."""
        model = self._patient.model
        links = link_span(model, finding)
        chances: FloatArray = np.append(inference.of_states(model.link_parent[links], model.link_state[links]), 1)
        log_ratio = inference.result.log_evidence - base.result.log_evidence
        return chances * math.exp(min(log_ratio, LARGEST_EXPONENT))


def _with_indicators(model: Model, families: list[list[int]]) -> Model:
    """Add a variable for each family, whose states are its combinations, so that one pass gives their joints."""
    state_counts = np.diff(model.slot_start)
    first_new = len(state_counts)
    added = len(families)
    combination_counts = [int(state_counts[family].prod()) for family in families]
    scopes = [[*family, first_new + place] for place, family in enumerate(families)]
    log_identities = [np.where(np.eye(count), 0, -np.inf).ravel() for count in combination_counts]
    tables = model.tables._replace(
        scope_start=_extended(model.tables.scope_start, [len(scope) for scope in scopes]),
        scope=np.concatenate([model.tables.scope, *scopes]),
        cell_start=_extended(model.tables.cell_start, [len(cells) for cells in log_identities]),
        log_cells=np.concatenate([model.tables.log_cells, *log_identities]),
    )
    log_likelihoods = model.log_likelihoods
    if len(log_likelihoods):  # it is empty unless some finding is uncertain
        log_likelihoods = np.append(log_likelihoods, np.zeros(sum(combination_counts)))
    return model._replace(
        depth=np.append(model.depth, np.arange(first_new, first_new + added)),
        slot_start=_extended(model.slot_start, combination_counts),
        triggered_state=np.append(model.triggered_state, np.full(added, -1)),
        leaks=np.append(model.leaks, np.zeros(added)),
        link_start=_extended(model.link_start, [0] * added),
        log_likelihoods=log_likelihoods,
        tables=tables,
    )


def _extended(starts: IntArray, lengths: list[int]) -> IntArray:
    """Return an array of where spans start, with more spans at its end."""
    return np.append(starts, starts[-1] + np.cumsum(lengths, dtype=np.int64))
