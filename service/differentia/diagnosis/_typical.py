"""A disease's typical findings that are still unknown in a patient.

A state is typical if it is both common with the disease and rare otherwise. Its score is p log(p / q), where p is its
chance with the disease and q its chance overall: its term in the Kullback-Leibler divergence.
"""

import math
from typing import NamedTuple

import numpy as np

from differentia.diagnosis._entropy import LEAST_CHANCE
from differentia.diagnosis._layout import links_from, noisy_leaves
from differentia.diagnosis._marginals import marginals_of
from differentia.diagnosis._patient import Patient
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._what_if import WhatIf
from differentia.errors import ImpossibleEvidenceError
from differentia.inference import Model
from differentia.messages.answers import TypicalFinding
from differentia_store.network import Disease, IntArray
from differentia_store.network.states import absent_and_present

_SPARE_CANDIDATES = 20  # since the rough score and the true one differ a little
_LEAST_LEAK = 1e-6  # keeps the rough score finite
_LEAST_RISE = 1 + 1e-9  # less is rounding error


class _TypicalState(NamedTuple):
    score: float
    finding: int
    state: int
    chance: float  # with the disease
    usual_chance: float


def typical_findings(what_if: WhatIf, disease: Disease, top: int) -> tuple[TypicalFinding, ...]:
    patient = what_if.patient
    candidates = _candidates(patient, disease, top)
    has_disease = {disease.variable: disease.state}
    try:
        with_disease = marginals_of(patient, has_disease, candidates, what_if.options, what_if.checkpoint)
        overall = marginals_of(patient, {}, candidates, what_if.options, what_if.checkpoint)
    except ImpossibleEvidenceError:  # nobody has the disease
        return ()
    what_if.note(with_disease.inference)
    what_if.note(overall.inference)

    ranked = []
    for finding, chances, usual in zip(candidates, with_disease.probabilities, overall.probabilities, strict=True):
        typical = _most_typical_state(patient.prepared, finding, chances, usual)
        if typical:
            ranked.append(typical)
    ranked.sort(key=lambda typical: (-typical.score, typical.finding))
    return _without_vaguer_terms(patient.prepared, ranked)[: top or None]


def _candidates(patient: Patient, disease: Disease, top: int) -> list[int]:
    """Return the disease's descendants. Of its own noisy-OR findings, which can be thousands, only the most telling."""
    prepared = patient.prepared
    askable = patient.askable() & (prepared.state_counts > 0)
    is_leaf = noisy_leaves(patient.model)[: len(askable)]
    linked = _linked_by_rough_score(patient.model, disease)
    candidates: list[int] = linked[askable[linked] & is_leaf[linked]].tolist()
    if top:
        del candidates[2 * top + _SPARE_CANDIDATES :]

    visited = set(candidates)
    children = np.array(prepared.graph.children(disease.variable), np.int64)
    waiting = children[~is_leaf[children]].tolist()
    while waiting:
        variable = waiting.pop()
        if variable in visited:
            continue
        visited.add(variable)
        if askable[variable]:
            candidates.append(variable)
        waiting += prepared.graph.children(variable)
    return candidates


def _linked_by_rough_score(model: Model, disease: Disease) -> IntArray:
    """Return the disease's noisy-ORs, best first, as scored with the link's strength for p and the leak for q."""
    links, findings = links_from(model, disease.variable, disease.state)
    strengths = model.link_strength[links]
    scores = strengths * np.log1p(strengths / (model.leaks[findings] + _LEAST_LEAK))
    best_first: IntArray = findings[np.argsort(-scores, kind="stable")]
    return best_first


def _most_typical_state(
    prepared: Prepared, finding: int, chances: list[float], usual_chances: list[float]
) -> _TypicalState | None:
    """Return None if the disease makes no state likelier, other than the finding's absence."""
    absent, _ = absent_and_present(prepared.variables[finding].states)
    raised = []
    for state, (chance, usual_chance) in enumerate(zip(chances, usual_chances, strict=True)):
        if state != absent and chance > usual_chance * _LEAST_RISE:
            score = chance * math.log(chance / max(usual_chance, LEAST_CHANCE))
            raised.append(_TypicalState(score, finding, state, chance, usual_chance))
    return max(raised, default=None)


def _without_vaguer_terms(prepared: Prepared, ranked: list[_TypicalState]) -> tuple[TypicalFinding, ...]:
    """List the findings, but for an ontology's terms that one listed earlier implies."""
    hierarchy = prepared.lexicon.hierarchy
    implied: set[int] = set()
    listed = []
    for typical in ranked:
        if typical.finding in implied:
            continue
        variable = prepared.variables[typical.finding]
        state = variable.states[typical.state]
        listed.append(
            TypicalFinding(variable.id, variable.name, state, typical.chance, typical.usual_chance, variable.codes)
        )
        if hierarchy:
            implied |= hierarchy.ancestors(typical.finding)
    return tuple(listed)
