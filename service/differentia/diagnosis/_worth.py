"""Which question to ask next, and whether any is still worth asking."""

import math
from typing import NamedTuple

import numpy as np

from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._prospects import Prospects
from differentia.messages.answers import Triage
from differentia.messages.requests import Checkpoint, SuggestionRequest
from differentia_store.network import FloatArray, IntArray
from differentia_store.network.knowledge import Gate

_DEEPEST_FOLLOW_UP = 3

# An interview stops when one disease is this likely, or when no question promises this many bits.
_CONFIDENT = 0.95
_LITTLE_GAIN = 0.02
_LITTLE_GAIN_AMONG_MANY = 0.002  # among thousands of rare findings, even the best gains little
_MANY_FINDINGS = 1000

# It goes on while an urgency is plausible and not yet probable, if a question promises to remove some of that doubt.
_PLAUSIBLE = 0.25  # times the risk
_PROBABLE = 0.5
_SETTLING_SHARE = 0.05  # of the doubt


class Worth(NamedTuple):
    """What a question is worth. These compare by their rates."""

    rate: float  # bits for each unit of cost, the follow-up included
    gain: float
    follow_up_gain: float
    cost: float  # with the follow-up's

    @property
    def total_gain(self) -> float:
        return self.gain + self.follow_up_gain


class Questions(NamedTuple):
    prepared: Prepared
    askable: IntArray
    unasked: np.ndarray  # a mask, which also has the follow-ups that are still shut
    costs: FloatArray
    checkpoint: Checkpoint

    def valued(self, prospects: Prospects, top: int, depth: int = _DEEPEST_FOLLOW_UP) -> dict[int, Worth]:
        """Value the askable findings, or a shortlist of them.

        A gate is worth the better of itself alone, and itself with the best follow-up that it may unlock.
        """
        gains = prospects.gains(self.askable, self.costs, top)
        costs = self.costs.tolist()
        worths = {finding: Worth(gain / costs[finding], gain, 0.0, costs[finding]) for finding, gain in gains.items()}
        if depth == 0:
            return worths
        for gate, follow_ups in self.prepared.follow_ups.items():
            if gate.variable not in gains:
                continue
            shut = [follow_up for follow_up in follow_ups if self.unasked[follow_up]]
            if shut:
                with_follow_up = self._with_best_follow_up(prospects, gate, gains[gate.variable], shut, depth)
                worths[gate.variable] = max(worths[gate.variable], with_follow_up)
        return worths

    def _with_best_follow_up(
        self, prospects: Prospects, gate: Gate, gate_gain: float, follow_ups: list[int], depth: int
    ) -> Worth:
        self.checkpoint()
        chance_open, prospects_then = prospects.opened(gate)
        questions_then = self._replace(askable=np.array(follow_ups))
        best = max(questions_then.valued(prospects_then, top=1, depth=depth - 1).values())
        follow_up_gain = chance_open * best.total_gain
        cost = self.costs.item(gate.variable) + chance_open * best.cost
        return Worth((gate_gain + follow_up_gain) / cost, gate_gain, follow_up_gain, cost)


def finish_reason(
    prepared: Prepared, request: SuggestionRequest, chances: FloatArray, worths: dict[int, Worth]
) -> str | None:
    """Say why the diagnosis needs no further question, if it does not."""
    if not worths:
        return "NO_QUESTIONS"
    least_gain = request.min_gain
    if least_gain is None:
        if prepared.sole_variable is not None and chances.max() >= _CONFIDENT:
            return "CONFIDENT"
        least_gain = _LITTLE_GAIN_AMONG_MANY if len(prepared.variables) > _MANY_FINDINGS else _LITTLE_GAIN
    return "LITTLE_GAIN" if _most_gain(worths) < least_gain else None


def settling(
    questions: Questions, prospects: Prospects, triage: Triage, request: SuggestionRequest
) -> dict[int, Worth] | None:
    """If an urgent disease is plausible but not probable, and a question could settle it, value them all for that."""
    flagged_level = min((flag.urgency for flag in triage.findings), default=math.inf)
    for level, chance in triage.probabilities.items():
        is_plausible = chance > 0 and chance >= _PLAUSIBLE * request.risk
        if level >= flagged_level or not is_plausible or chance >= _PROBABLE:
            continue
        worths = questions.valued(prospects.about(questions.prepared.levels[level]), request.top)
        doubt = -chance * math.log2(chance) - (1 - chance) * math.log2(1 - chance)
        if _most_gain(worths) >= _SETTLING_SHARE * doubt:
            return worths
    return None


def _most_gain(worths: dict[int, Worth]) -> float:
    return max(worth.total_gain for worth in worths.values())
