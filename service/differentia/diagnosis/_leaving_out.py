"""A disease's log odds without each finding in turn.

The problem is solved on two sides: among patients who have the disease, and among those who do not. Then

    log odds = log P(findings, ill) - log P(findings, well)

The engines' pass over a side also gives its evidence without each present finding that has several causes. Any other
finding takes one more run on each side.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from differentia.diagnosis._inference import Inference
from differentia.diagnosis._what_if import WhatIf
from differentia.inference import EVIDENCE, LEFT_OUT, Problem, Result, variance_of_log_ratio
from differentia.messages.requests import UNCERTAIN
from differentia_store.network import Disease


class Unobserved(NamedTuple):
    """How things would stand if one finding had not been observed."""

    inference: Inference  # holds the chances of its causes
    log_chance: float  # of the finding itself


class _SideWithout(NamedTuple):
    """A side's evidence without a finding. As a logarithm, odds far beyond a double's range keep their digits."""

    log_evidence: float
    variance: float  # of its difference from the log evidence with the finding


class LeavingOut:
    """Both sides of one disease. A side that the findings rule out is None."""

    def __init__(self, what_if: WhatIf, disease: Disease) -> None:
        self._what_if = what_if
        self._disease = disease
        problem = what_if.problem
        self._ill = self._side(problem, what_if.states, is_ill=True, like=None, wanted=LEFT_OUT)
        self._well = self._side(problem, what_if.states, is_ill=False, like=self._ill, wanted=LEFT_OUT)
        self._place_of = {finding: place for place, finding in enumerate(problem.findings.tolist())}
        self.log_odds = _log_evidence(self._ill) - _log_evidence(self._well)

    def log_odds_without(self, finding: int) -> tuple[float, float]:
        """Return the log odds without a finding, and the variance of their difference from `log_odds`."""
        if_ill = self._from_pass(self._ill, finding)
        if_well = self._from_pass(self._well, finding)
        if not (if_ill and if_well):
            problem, rest = self._what_if.without(finding)
            if_ill = if_ill or self._by_inference(problem, rest, is_ill=True)
            if_well = if_well or self._by_inference(problem, rest, is_ill=False)
        return if_ill.log_evidence - if_well.log_evidence, if_ill.variance + if_well.variance

    def causes_without(self, finding: int) -> Unobserved | None:
        """Read the chances of a finding's causes from the two passes, if those covered it.

        Only their ratios are used, which are the chances that links fired. So a sampled pass always serves.
        """
        ill = self._ill
        well = self._well
        if not (ill and well and self._ratio(ill, finding) and self._ratio(well, finding)):
            return None
        problem = self._what_if.problem
        place = self._place_of[finding]
        links = np.flatnonzero(problem.link_finding == place)
        # A pass gives a ratio for each finding, and after those one for each link.
        wanted = np.append(place, len(problem.leaks) + links)
        chances_of_sides = np.exp(-np.logaddexp(0, [-self.log_odds, self.log_odds]))
        ratios = chances_of_sides @ [np.asarray(side.result.left_out)[wanted] for side in (ill, well)]
        finding_ratio = ratios[0]

        cause_slots = problem.link_start.searchsorted(links, "right") - 1
        marginals = np.zeros(len(problem.log_weights))
        marginals[cause_slots] = ratios[1:] / finding_ratio
        return Unobserved(replace(ill, result=Result("", marginals, 0.0)), -math.log(finding_ratio))

    def _side(
        self, problem: Problem, states: dict[int, int], is_ill: bool, like: Inference | None, wanted: int
    ) -> Inference | None:
        disease = self._disease
        known_state = states.get(disease.variable, UNCERTAIN)
        if known_state != UNCERTAIN and (known_state == disease.state) != is_ill:
            return None
        log_weights = problem.log_weights.copy()
        for place in np.flatnonzero(problem.variables == disease.variable).tolist():  # none if it is observed
            slots = np.arange(problem.slot_start[place], problem.slot_start[place + 1])
            ruled_out = np.delete(slots, disease.state) if is_ill else slots[disease.state]
            log_weights[ruled_out] = -np.inf
        return self._what_if.solved(problem._replace(log_weights=log_weights), like, wanted)

    def _ratio(self, side: Inference | None, finding: int) -> float | None:
        """Return the ratio of a side's evidence without the finding to that with it, if its pass gave that."""
        if side is None or side.result.left_out is None or finding not in self._place_of:
            return None
        ratio: float = side.result.left_out.item(self._place_of[finding])
        return ratio if 0 < ratio < math.inf else None

    def _from_pass(self, side: Inference | None, finding: int) -> _SideWithout | None:
        ratio = self._ratio(side, finding)
        if side is None or ratio is None:
            return None
        variance = 0.0
        if side.result.sampled_ratios is not None:
            ratio, variance = side.result.sampled_ratios[:, self._place_of[finding]].tolist()
        if variance == math.inf:
            return None
        log_evidence = side.result.log_evidence + math.log(ratio)
        model = side.model
        if len(model.log_likelihoods):  # a pass leaves an uncertain finding's weight for "triggered" in the constant
            log_evidence -= model.log_likelihoods.item(model.slot_start[finding] + model.triggered_state[finding])
        return _SideWithout(log_evidence, variance)

    def _by_inference(self, problem: Problem, states: dict[int, int], is_ill: bool) -> _SideWithout:
        whole = self._ill if is_ill else self._well
        side = self._side(problem, states, is_ill, like=whole, wanted=EVIDENCE)
        variance = variance_of_log_ratio(side.result, whole.result) if side and whole else 0.0
        return _SideWithout(_log_evidence(side), variance)


def _log_evidence(side: Inference | None) -> float:
    return side.result.log_evidence if side else -math.inf
