"""What each question would gain: by a product on a questionnaire, and otherwise by inference on a shortlist."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from differentia.diagnosis._entropy import entropy_terms
from differentia.diagnosis._gains import Gains, Outcome
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._profiles import Answers
from differentia.diagnosis._shortlist import rough_gains
from differentia.diagnosis._what_if import WhatIf
from differentia_store.network import FloatArray, IntArray
from differentia_store.network.knowledge import Gate

_OPERATIONS = 6e6  # for all the shortlist's inferences, beyond those of its least length
_OPERATIONS_PER_RUN, _OPERATIONS_PER_SLOT = 1.5e5, 100
_LEAST_SPARE = 5  # the shortlist has at least this many findings more than are wanted
_PIVOTS = 4
_ROUNDING = 1e-13


class Prospects(Protocol):
    def gains(self, findings: IntArray, costs: FloatArray, top: int) -> dict[int, float]:
        """Return the bits of all the findings, or of a shortlist that should hold the `top` and has every gate."""

    def answers(self, finding: int, diseases: list[int]) -> tuple[Sequence[str], FloatArray, FloatArray]:
        """Return the answers, their chances, and the diseases' probabilities after each."""

    def opened(self, gate: Gate) -> tuple[float, "Prospects"]:
        """Return the chance of an answer that opens the gate, and the prospects then."""

    def about(self, diseases: IntArray) -> "Prospects":
        """Count only what is learnt about whether the patient has one of these."""


@dataclass(frozen=True)
class ByProduct:
    prepared: Prepared
    table: Answers
    now: FloatArray  # (diseases,)
    classes: FloatArray | None = None  # (diseases, classes) if some diseases count as one

    def gains(self, findings: IntArray, costs: FloatArray, top: int) -> dict[int, float]:
        starts, chances = self.table.start[:-1], self.table.chances
        if self.classes is None:
            left = self.table.entropies @ self.now
        else:
            by_class = self.now[:, None] * self.classes
            joint_entropies = np.add.reduceat(entropy_terms(chances @ by_class).sum(axis=1), starts)
            left = joint_entropies - entropy_terms(by_class.sum(axis=0)).sum()
        nats = (np.add.reduceat(entropy_terms(chances @ self.now), starts) - left)[findings]
        return dict(zip(findings.tolist(), (nats * (nats > _ROUNDING) / math.log(2) + 0).tolist(), strict=True))

    def _rows(self, finding: int) -> FloatArray:
        return self.table.chances[self.table.start[finding] : self.table.start[finding + 1]]

    def answers(self, finding: int, diseases: list[int]) -> tuple[Sequence[str], FloatArray, FloatArray]:
        joint = self._rows(finding) * self.now
        chances = joint.sum(axis=1)
        return self.prepared.variables[finding].states, chances, joint[:, diseases] / (chances[:, None] + 1e-300)

    def opened(self, gate: Gate) -> tuple[float, Prospects]:
        joint = self._rows(gate.variable)[list(gate.states)].sum(axis=0) * self.now
        return (chance := float(joint.sum())), ByProduct(self.prepared, self.table, joint / (chance or 1), self.classes)

    def about(self, diseases: IntArray) -> Prospects:
        classes = np.tile([0.0, 1.0], (len(self.now), 1))
        classes[diseases] = 1, 0
        return replace(self, classes=classes)


@dataclass(frozen=True)
class ByInference:
    own: Gains
    outcomes: dict[int, Outcome] = field(default_factory=dict)

    def _of(self, finding: int) -> Outcome:
        return self.outcomes.get(finding) or self.outcomes.setdefault(finding, self.own.of(finding))

    def gains(self, findings: IntArray, costs: FloatArray, top: int) -> dict[int, float]:
        result, each_run = self.own.what_if.base.result, _OPERATIONS_PER_RUN + _OPERATIONS_PER_SLOT * len(self.own.now)
        length = max(int(_OPERATIONS / (result.operations + each_run)) * bool(result.plan), top + _LEAST_SPARE)
        if top and length < len(findings):
            scores = rough_gains(self.own, findings, _PIVOTS) / costs[findings]
            scores[np.isin(findings, [gate.variable for gate in self.own.what_if.prepared.follow_ups])] = np.inf
            findings = findings[np.argsort(-scores, kind="stable")[: length + int(np.isinf(scores).sum())]]
        return {finding: self._of(finding).gain for finding in findings.tolist()}

    def answers(self, finding: int, diseases: list[int]) -> tuple[Sequence[str], FloatArray, FloatArray]:
        outcome = _as_diagnosed(self.own, finding, self._of(finding))
        return outcome.answers, outcome.chances, outcome.after[:, self.own.disease_slots[diseases]]

    def opened(self, gate: Gate) -> tuple[float, Prospects]:
        what_if, chances = self.own.what_if, self.own.what_if.outcomes((gate.variable,), self.own.slots)[0]
        if not (chance := float(chances[list(gate.states)].sum())):
            return 0.0, self
        evidence = what_if.evidence | {gate.variable: max(gate.states, key=chances.item)}
        inner = WhatIf(what_if.prepared, evidence, what_if.targets, what_if.options, what_if.checkpoint)
        return chance, ByInference(Gains(inner, self.own.chosen, self.own.error_rate))

    def about(self, diseases: IntArray) -> Prospects:
        return ByInference(Gains(self.own.what_if, diseases.tolist(), self.own.error_rate))


def _as_diagnosed(gains: Gains, finding: int, outcome: Outcome) -> Outcome:
    """On an ontology an answer can make an earlier finding redundant, and Diagnose would then drop that."""
    what_if, hierarchy, after = gains.what_if, gains.what_if.prepared.lexicon.hierarchy, outcome.after
    if (
        hierarchy is None
        or len(what_if.prepared.model.log_likelihoods)
        or not hierarchy.is_related(finding, what_if.evidence)
    ):
        return outcome
    for state in range(len(what_if.prepared.variables[finding].states)):
        kept, dropped = hierarchy.prune([*what_if.evidence.items(), (finding, state)], str)
        if dropped and (inference := what_if.given(dict(kept))):
            after = after.copy()
            after[state] = inference.of_states(*gains.slots, gains.now)
    return replace(outcome, after=after)
