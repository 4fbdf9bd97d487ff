"""Many inferences that each differ a little from one patient's. Where only weights change, the plan is used again."""

import math
from functools import cached_property
from itertools import product

import msgspec
import numpy as np

from differentia.diagnosis._inference import Inference
from differentia.diagnosis._prepared import Prepared, as_arrays
from differentia.inference import MARGINALS, REWEIGHING, Problem, reduce, samples_for_marginals, slot_owners, solve
from differentia.messages.answers import InferenceReport, Quality
from differentia.messages.notices import Notice
from differentia.messages.requests import UNCERTAIN, Checkpoint, Options
from differentia_store.network import FloatArray, IntArray

_LEAST_BY_SUBTRACTION = 1e-4


class WhatIf:
    """`targets` must include the parents of every finding that will be asked about."""

    def __init__(
        self, prepared: Prepared, evidence: dict[int, int], targets: IntArray, options: Options, checkpoint: Checkpoint
    ) -> None:
        self.prepared, self.evidence, self.targets = prepared, evidence, targets
        self.options, self.checkpoint = options, checkpoint
        self._observed, self._weakest = as_arrays(evidence), list[Inference]()
        self.problem = reduce(prepared.model, *self._observed, targets)
        self._first_slot, self._state_of = np.full((2, len(prepared.model.depth)), -1)
        self._first_slot[self.problem.variables] = self.problem.slot_start[:-1]
        self._state_of[self._observed[0]] = self._observed[1]

    @cached_property
    def base(self) -> Inference:
        return self.solved(self.problem, None, REWEIGHING) or self.prepared.infer(
            self.evidence, self.targets, self.options, self.checkpoint
        )

    def noted(self, inference: Inference) -> Inference:
        if inference.result.sampling and (not self._weakest or inference.result.sampling.doubt):
            self._weakest = [inference]
        return inference

    def verdict(self, first: Inference) -> tuple[InferenceReport, tuple[Notice, ...]]:
        """Return the report and the warnings of the least certain inference, with the evidence of the `first`."""
        weakest = max([first, *self._weakest], key=lambda each: list(Quality).index(each.report.quality))
        return msgspec.structs.replace(weakest.report, log_evidence=first.report.log_evidence), weakest.warnings

    def given(self, evidence: dict[int, int], prepared: Prepared | None = None) -> Inference | None:
        """Infer afresh. None if the evidence is impossible."""
        inference = (prepared or self.prepared).infer_if_possible(evidence, self.targets, self.options, self.checkpoint)
        return inference and self.noted(inference)

    def solved(self, problem: Problem, like: Inference | None, wanted: int = MARGINALS) -> Inference | None:
        """Use the plan of another inference again, if only the weights differ."""
        self.checkpoint()
        plan = like.result.plan if like and _differs_only_in_weights(like.problem, problem) else None
        if result := plan.run(problem, self.checkpoint, wanted) if plan else None:
            result.plan = plan
        result = result or solve(problem, self.options, self.checkpoint, wanted=wanted)
        if result is None:
            return None
        return self.noted(Inference(self.prepared.model, *self._observed, problem, result, self.options))

    def is_gate_leaf(self, variable: int) -> bool:
        starts = self.prepared.model.tables.scope_start
        return bool(starts[variable] == starts[variable + 1])

    def _absence(self, finding: int) -> tuple[IntArray, FloatArray, float]:
        """Return what a noisy-OR's absence adds to the log weights of slots, and to the constant."""
        model = self.prepared.model
        links = slice(model.link_start[finding], model.link_start[finding + 1])
        parents, states, log_keep = model.link_parent[links], model.link_state[links], model.link_log_keep[links]
        is_open, leak = self._state_of[parents] < 0, model.leaks[finding]
        log_constant = (math.log1p(-leak) if leak < 1 else -math.inf) + log_keep[
            self._state_of[parents] == states
        ].sum()
        return (self._first_slot[parents] + states)[is_open], log_keep[is_open], float(log_constant)

    def without(self, finding: int) -> tuple[Problem, dict[int, int]]:
        """Return the problem without a finding, and the evidence that is left.

        An absent noisy-OR's leak stays in the constant.
        """
        rest, model = {each: state for each, state in self.evidence.items() if each != finding}, self.prepared.model
        if self.evidence[finding] == 1 - model.triggered_state[finding] and self.is_gate_leaf(finding):
            (slots, log_keep, _), log_weights = self._absence(finding), self.problem.log_weights.copy()
            if np.isfinite(log_keep).all():
                log_weights[slots] -= log_keep
                return self.problem._replace(log_weights=log_weights), rest
        return reduce(model, *as_arrays(rest), np.append(self.problem.variables, self.targets)), rest

    def outcomes(self, variables: tuple[int, ...], slots: tuple[IntArray, IntArray]) -> tuple[FloatArray, FloatArray]:
        """Return the chance of each combination of the variables' states, and the slots' probabilities after each."""
        now = self.base.of_states(*slots, np.zeros(len(slots[0])))
        if len(variables) == 1 and self.base.result.plan and (quick := self._by_subtraction(variables[0], slots, now)):
            return quick
        choices = [[(each, state) for state in range(len(self.prepared.variables[each].states))] for each in variables]
        found = [self._observing(dict(combination)) for combination in product(*choices)]
        logs = np.array([each.result.log_evidence if each else -np.inf for each in found])
        after = np.array([each.of_states(*slots, now) if each else now for each in found])
        return np.exp(logs - np.logaddexp.reduce(logs)), after

    def _observing(self, more: dict[int, int]) -> Inference | None:
        if any(self.evidence.get(variable, state) not in (state, UNCERTAIN) for variable, state in more.items()):
            return None
        if not self.base.result.plan or (self._first_slot[list(more)] < 0).any():
            return self.given(self.evidence | more)
        log_weights = self.problem.log_weights.copy()
        for variable, state in more.items():
            own = log_weights[self._first_slot[variable] :][: len(self.prepared.variables[variable].states)]
            own[:state] = own[state + 1 :] = -np.inf
        return self.solved(self.problem._replace(log_weights=log_weights), self.base)

    def _by_subtraction(
        self, variable: int, slots: tuple[IntArray, IntArray], now: FloatArray
    ) -> tuple[FloatArray, FloatArray] | None:
        """Absence factorises, and presence is what is left. None if so little is left that errors would show."""
        log_weights, log_constant, present = self.problem.log_weights.copy(), 0.0, 1
        if self._first_slot[variable] >= 0 and self.prepared.state_counts[variable] == 2:
            log_weights[self._first_slot[variable] + 1] = -np.inf
        elif self.is_gate_leaf(variable):
            (linked, log_keep, log_constant), present = (
                self._absence(variable),
                self.prepared.model.triggered_state[variable],
            )
            log_weights[linked] += log_keep
        else:
            return None
        absent = self.solved(self.problem._replace(log_weights=log_weights), self.base)
        if absent and absent.result.sampling and absent.result.plan is not self.base.result.plan:
            return None  # the difference between two runs' samples would be mostly noise
        chance = math.exp(absent.result.log_evidence + log_constant - self.base.result.log_evidence) if absent else 0.0
        if 1 - chance < self._least_by_subtraction():
            return None
        if_absent = absent.of_states(*slots, now) if absent else now
        after = np.array([if_absent, np.clip((now - chance * if_absent) / (1 - chance), 0, 1)])
        order = slice(None, None, 1 if present else -1)
        return np.array([chance, 1 - chance])[order], after[order]

    def _least_by_subtraction(self) -> float:
        sampling = self.base.result.sampling
        if sampling is None:
            return _LEAST_BY_SUBTRACTION
        return samples_for_marginals(self.options) / sampling.effective_sample_size


def _differs_only_in_weights(one: Problem, other: Problem) -> bool:
    shapes = ((each.variables, *each[4:8], *each.factors) for each in (one, other))
    return all(own is twin or np.array_equal(own, twin) for own, twin in zip(*shapes, strict=True))


def slots_of(prepared: Prepared, variables: IntArray) -> tuple[IntArray, IntArray]:
    """Return every state of the variables, as two arrays: whose it is, and which."""
    sizes = prepared.model.slot_start[variables + 1] - prepared.model.slot_start[variables]
    starts = np.append(0, np.cumsum(sizes))
    owners = slot_owners(starts)
    return variables[owners], np.arange(len(owners)) - starts[owners]
