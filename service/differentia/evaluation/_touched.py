"""Which diseases an edit can touch, so that a small edit to a large network is checked quickly."""

from collections.abc import Sequence
from typing import NamedTuple

from differentia.diagnosis import Prepared
from differentia_store.network import NoisyOr
from differentia_store.network.difference import Change

# The first words of the fields that change no probability.
_WORDING = (
    "name",
    "synonyms",
    "codes",
    "genes",
    "inheritance",
    "question",
    "labels",
    "group",
    "required",
    "cost",
    "source",
    "advice",
    "loss",
    "harm",
    "valid_for",
)
# Patients whose disease has no link to a finding have it by its leak. So few cannot move a mean past its margin.
_RARE_LEAK = 0.01


class Touched(NamedTuple):
    """The ids of the diseases whose patients can be answered differently, and of the findings that it takes."""

    diseases: set[str]
    findings: set[str] | None  # a patient must speak of one of these; None if any patient will do


def touched_by(changes: Sequence[Change], new: Prepared, old: Prepared) -> Touched:
    """Find what some edits reach.

    With exactly one disease, an edit to a finding's links reaches only the patients who speak of that finding. Any
    other edit, but to wording, may reach everybody.
    """
    every_disease = {disease.id for disease in old.diseases}
    edits = [change for change in changes if change.field.partition(" ")[0] not in _WORDING]
    findings = {edit.subject for edit in edits}
    if edits and (old.sole_variable is None or any(edit.named_states is None for edit in edits)):
        return Touched(every_disease, None)

    linked = set[str]()
    for prepared in (old, new):
        for finding in findings:
            position = prepared.lexicon.variables.by_id.get(finding)
            noisy_or = None if position is None else prepared.network.conditionals[position]
            if not isinstance(noisy_or, NoisyOr) or not prepared.is_flat:
                return Touched(every_disease, None)
            if noisy_or.leak > _RARE_LEAK:
                linked |= every_disease
            linked.update(prepared.network._disease_ids[parent, state] for parent, state in noisy_or.causes.tolist())
    follow_ups = _follow_ups_of(findings, old) | _follow_ups_of(findings, new)
    return Touched(linked & every_disease, findings | follow_ups)


def _follow_ups_of(findings: set[str], prepared: Prepared) -> set[str]:
    """To speak of a follow-up is also to speak of the gates above it."""
    variables = prepared.variables
    follow_ups = set()
    for follow_up in prepared.lexicon.gates:
        if any(variables[gate.variable].id in findings for gate in prepared.lexicon.gates_above(follow_up)):
            follow_ups.add(variables[follow_up].id)
    return follow_ups
