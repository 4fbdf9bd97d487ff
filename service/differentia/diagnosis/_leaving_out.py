"""The evidence without each finding in turn, among patients with one disease and without it."""

import math
from dataclasses import replace

import numpy as np

from differentia.diagnosis._inference import Inference
from differentia.diagnosis._what_if import WhatIf
from differentia.inference import EVIDENCE, LEFT_OUT, Problem, Result
from differentia_store.network import Disease

_LEAST_ESTIMATED_ERROR = 0.01  # of a side's log evidence, since leaving a finding out does not settle the rest again


class LeavingOut:
    """One pass for each side covers all the present findings that have several causes."""

    def __init__(self, what_if: WhatIf, disease: Disease) -> None:
        self._what_if, self._disease = what_if, disease
        has = self._side(what_if.problem, what_if.evidence, True, None, LEFT_OUT)
        self._sides = has, self._side(what_if.problem, what_if.evidence, False, has, LEFT_OUT)
        self._place_of = {finding: place for place, finding in enumerate(what_if.problem.findings.tolist())}
        self.log_odds = _log_odds(*self._sides)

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

    def _passes(self, finding: int) -> list[tuple[Result, float]]:
        """Return each side, with the ratio of its evidence without the finding to that with it, if both are known."""
        results = [side.result for side in self._sides if side] if finding in self._place_of else []
        ratios = [(each, each.left_out.item(self._place_of[finding])) for each in results if each.left_out is not None]
        return ratios if len(ratios) == 2 and all(0 < ratio < math.inf for _, ratio in ratios) else []

    def log_odds_without(self, finding: int) -> tuple[float, float]:
        """Also return their variance, which is 0 if they are exact."""
        if passes := self._passes(finding):
            return self.log_odds[0] + math.log(passes[0][1] / passes[1][1]), self.log_odds[1]
        (problem, rest), sides = self._what_if.without(finding), []
        for has, like in zip((True, False), self._sides, strict=True):
            sides.append(self._side(problem, rest, has, like, EVIDENCE))
        return _log_odds(*sides)

    def without(self, finding: int) -> tuple[Inference, float] | None:
        """Return the chances of a finding's causes were it unobserved, and the log of its own chance."""
        if not (passes := self._passes(finding)) or not self._sides[0]:
            return None
        problem, place = self._what_if.problem, self._place_of[finding]
        links = np.flatnonzero(problem.link_finding == place)
        wanted, shares = (
            np.append(place, len(problem.leaks) + links),
            np.exp(-np.logaddexp(0, [-self.log_odds[0], self.log_odds[0]])),
        )
        mixed, marginals = (
            shares @ [np.asarray(each.left_out)[wanted] for each, _ in passes],
            np.zeros(len(problem.log_weights)),
        )
        marginals[problem.link_start.searchsorted(links, "right") - 1] = mixed[1:] / mixed[0]
        return replace(self._sides[0], result=Result("", marginals, 0.0)), -math.log(mixed[0])


def _log_odds(*sides: Inference | None) -> tuple[float, float]:
    """The evidence is kept as a logarithm, so odds far beyond a double's range keep their digits."""
    has, lacks = (side.result.log_evidence if side else -math.inf for side in sides)
    samplings = [side.result.sampling for side in sides if side and side.result.sampling]
    return has - lacks, sum(
        max(1 / each.effective_sample_size, _LEAST_ESTIMATED_ERROR**2 * (not each.sample_count)) for each in samplings
    )
