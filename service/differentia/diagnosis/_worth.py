"""What each question is worth."""

from typing import NamedTuple

import numpy as np

from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._prospects import Prospects
from differentia.messages.requests import Checkpoint
from differentia_store.network import FloatArray, IntArray
from differentia_store.network.knowledge import Gate

_DEEPEST_FOLLOW_UP = 3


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
