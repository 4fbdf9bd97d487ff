"""The evidence without each finding in turn, among patients with one disease and without it.

Those are the two sides. The disease's log odds are the difference between the sides' log evidence.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from differentia.diagnosis._inference import Inference
from differentia.diagnosis._what_if import WhatIf
from differentia.inference import EVIDENCE, LEFT_OUT, Problem, Result, variance_of_log_ratio
from differentia_store.network import Disease


class _Evidence(NamedTuple):
    """A side's evidence without a finding. As a logarithm, odds far beyond a double's range keep their digits."""

    log: float
    variance: float  # of its difference from the log with the finding


class LeavingOut:
    """One pass for each side covers all the present findings that have several causes."""

    def __init__(self, what_if: WhatIf, disease: Disease) -> None:
        self._what_if, self._disease = what_if, disease
        ill = self._side(what_if.problem, what_if.evidence, True, None, LEFT_OUT)
        well = self._side(what_if.problem, what_if.evidence, False, ill, LEFT_OUT)
        self._sides = {True: ill, False: well}  # by whether the patient has the disease
        self._place_of = {finding: place for place, finding in enumerate(what_if.problem.findings.tolist())}
        self.log_odds = _log_evidence(ill) - _log_evidence(well)

    def _side(
        self, problem: Problem, evidence: dict[int, int], has: bool, like: Inference | None, wanted: int
    ) -> Inference | None:
        disease, log_weights = self._disease, problem.log_weights.copy()
        if evidence.get(disease.variable, -1) >= 0 and (evidence[disease.variable] == disease.state) != has:
            return None
        for place in np.flatnonzero(problem.variables == disease.variable).tolist():
            own = log_weights[problem.slot_start[place] : problem.slot_start[place + 1]]
            own[(np.arange(len(own)) == disease.state) != has] = -np.inf
        return self._what_if.solved(problem._replace(log_weights=log_weights), like, wanted)

    def _ratio(self, side: Inference | None, finding: int) -> float | None:
        """Return the ratio of a side's evidence without the finding to that with it, if its pass gave that."""
        if side is None or side.result.left_out is None or finding not in self._place_of:
            return None
        ratio: float = side.result.left_out.item(self._place_of[finding])
        return ratio if 0 < ratio < math.inf else None

    def _from_pass(self, side: Inference | None, finding: int) -> _Evidence | None:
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
        return _Evidence(log_evidence, variance)

    def log_odds_without(self, finding: int) -> tuple[float, float]:
        """Also return the variance of their difference from `log_odds`, which is 0 if both are exact."""
        if_ill, if_well = (self._from_pass(side, finding) for side in self._sides.values())
        if not (if_ill and if_well):
            problem, rest = self._what_if.without(finding)
            if_ill = if_ill or self._by_inference(problem, rest, True)
            if_well = if_well or self._by_inference(problem, rest, False)
        return if_ill.log - if_well.log, if_ill.variance + if_well.variance

    def _by_inference(self, problem: Problem, evidence: dict[int, int], has: bool) -> _Evidence:
        whole = self._sides[has]
        side = self._side(problem, evidence, has, whole, EVIDENCE)
        variance = variance_of_log_ratio(side.result, whole.result) if side and whole else 0.0
        return _Evidence(_log_evidence(side), variance)

    def causes_without(self, finding: int) -> tuple[Inference, float] | None:
        """Return the chances of a finding's causes were it unobserved, and the log of its own chance.

        Only their ratios are used, which are the chances that links fired. So a sampled pass always serves.
        """
        ill, well = self._sides.values()
        if not (ill and well and self._ratio(ill, finding) and self._ratio(well, finding)):
            return None
        problem, place = self._what_if.problem, self._place_of[finding]
        links = np.flatnonzero(problem.link_finding == place)
        wanted = np.append(place, len(problem.leaks) + links)
        shares = np.exp(-np.logaddexp(0, [-self.log_odds, self.log_odds]))
        mixed = shares @ [np.asarray(side.result.left_out)[wanted] for side in (ill, well)]
        marginals = np.zeros(len(problem.log_weights))
        marginals[problem.link_start.searchsorted(links, "right") - 1] = mixed[1:] / mixed[0]
        return replace(ill, result=Result("", marginals, 0.0)), -math.log(mixed[0])


def _log_evidence(side: Inference | None) -> float:
    return side.result.log_evidence if side else -math.inf
