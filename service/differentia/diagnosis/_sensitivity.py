"""How a posterior depends on each of the network's probabilities.

The chance of any evidence is linear in each one, if the rest of its row keep their proportions. So its slopes with and
without the disease give the posterior exactly, at any value. The slopes are read from marginals.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from differentia.diagnosis._inference import Inference
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._what_if import WhatIf
from differentia.inference import Model
from differentia.messages.answers import Sensitivity
from differentia.messages.notices import Notice
from differentia.messages.requests import UNCERTAIN
from differentia.vocabulary import listed
from differentia_store.network import Disease, FloatArray, IntArray, NoisyOr, Table

_MOST_COMBINATIONS = 1024  # of the unknown members of one table
_NO_CHANGE = 1e-12


def _with_indicators(model: Model, families: list[list[int]]) -> Model:
    """Add a variable for each family, whose states are its combinations, so that one pass gives their joints."""
    sizes, tables = np.diff(model.slot_start), model.tables
    counts, extra = [int(sizes[each].prod()) for each in families], len(families)

    def longer(starts: IntArray, lengths: list[int]) -> IntArray:
        return np.append(starts, starts[-1] + np.cumsum(lengths, dtype=np.int64))

    scopes = [[*each, len(sizes) + at] for at, each in enumerate(families)]
    return model._replace(
        depth=np.append(model.depth, np.arange(len(sizes), len(sizes) + extra)),
        slot_start=longer(model.slot_start, counts),
        triggered_state=np.append(model.triggered_state, np.full(extra, -1)),
        leaks=np.append(model.leaks, np.zeros(extra)),
        link_start=longer(model.link_start, [0] * extra),
        log_likelihoods=np.append(model.log_likelihoods, np.zeros(sum(counts) * bool(len(model.log_likelihoods)))),
        tables=type(tables)(
            longer(tables.scope_start, [len(each) for each in scopes]),
            np.concatenate([tables.scope, *scopes]),
            longer(tables.cell_start, [count**2 for count in counts]),
            np.concatenate([tables.log_cells, *(np.where(np.eye(count), 0, -np.inf).ravel() for count in counts)]),
        ),
    )


class _Numbers:
    """The probabilities that can matter to a patient: those of the findings, the disease and their ancestors."""

    def __init__(self, patient: WhatIf, disease: Disease) -> None:
        prepared, self._evidence = patient.prepared, patient.evidence
        relevant, inner = list(self._evidence.keys() | {disease.variable}), {disease.variable}
        for each in relevant:  # which grows
            parents = prepared.network.conditionals[each].parents
            relevant += [parent for parent in parents if parent not in inner and parent not in self._evidence]
            inner.update(parents)
        self.relevant = relevant
        self._inner, conditionals, self.too_large = inner, prepared.network.conditionals, list[str]()
        self._unknown = {
            at: [each for each in (*conditionals[at].parents, at) if each in inner and self._evidence.get(each, -1) < 0]
            for at in sorted(relevant)
            if isinstance(conditionals[at], Table)
        }
        for at, own in list(self._unknown.items()):
            if len(own) > 1 and math.prod(prepared.state_counts[own].tolist()) > _MOST_COMBINATIONS:
                self.too_large.append(prepared.variables[at].name)
                del self._unknown[at]
        joint = [at for at, own in self._unknown.items() if len(own) > 1]
        self._indicator = {at: len(prepared.model.depth) + place for place, at in enumerate(joint)}
        self.variables = [*self._unknown, *(at for at in sorted(relevant) if isinstance(conditionals[at], NoisyOr))]
        self.prepared = prepared._replace(model=_with_indicators(prepared.model, [self._unknown[at] for at in joint]))
        self._patient, self._targets = patient, np.array([*sorted(inner), *self._indicator.values()], np.int64)

    def infer(self, evidence: dict[int, int], prepared: Prepared | None = None) -> Inference | None:
        patient = self._patient
        inference = (prepared or self.prepared).infer_if_possible(
            evidence, self._targets, patient.options, patient.checkpoint
        )
        return inference and patient.noted(inference)

    def values(self, at: int) -> FloatArray:
        """Return a table's cells, or a noisy-OR's strengths and then its leak."""
        model, conditional = self.prepared.model, self.prepared.network.conditionals[at]
        if isinstance(conditional, Table):
            return np.exp(model.tables.log_cells[slice(*model.tables.cell_start[at : at + 2])])
        return np.append(model.link_strength[slice(*model.link_start[at : at + 2])], model.leaks[at])

    def slopes(self, at: int, evidence: dict[int, int], inference: Inference) -> FloatArray:
        """Return the derivatives of the log evidence by the log odds of the values."""
        values, conditional = self.values(at), self.prepared.network.conditionals[at]
        if not isinstance(conditional, Table):
            return values * self._of_gate(at, evidence, inference)
        cells = values.reshape(conditional.probabilities.shape)
        joint = self._joint(at, [*conditional.parents, at], cells, inference)
        return np.ravel(joint - cells * joint.sum(axis=-1, keepdims=True))

    def _joint(self, at: int, family: list[int], cells: FloatArray, inference: Inference) -> FloatArray:
        model, unknown, joint = self.prepared.model, self._unknown[at], np.zeros(cells.shape)
        shape, chances = self.prepared.state_counts[unknown].tolist(), np.ones(1)
        if unknown:
            states = np.arange(math.prod(shape))
            owner = np.full(len(states), self._indicator.get(at, unknown[0]))
            chances = inference.of_states(owner, states, np.zeros(len(states)))
        is_summed = at not in self._inner and self._evidence[at] == UNCERTAIN
        where = tuple(
            slice(None) if each in unknown or (each == at and is_summed) else self._evidence[each] for each in family
        )
        joint[where] = chances.reshape(shape + [1] * is_summed)
        if is_summed:  # a leaf needs no pass: share its parents' chance among its states
            weighted = cells * np.exp(model.log_likelihoods[slice(*model.slot_start[at : at + 2])])
            joint *= weighted / np.maximum(weighted.sum(axis=-1, keepdims=True), 1e-300)
        return joint

    def _of_gate(self, at: int, evidence: dict[int, int], inference: Inference) -> FloatArray:
        """A link gains what the evidence would have if it fired, less what it has now, wherever its cause is there."""
        model = self.prepared.model
        links, triggered = slice(*model.link_start[at : at + 2]), int(model.triggered_state[at])

        def with_causes(own: Inference | None) -> FloatArray:
            causes = model.link_parent[links], model.link_state[links]
            if own is None:
                return np.zeros(len(causes[0]) + 1)
            chances: FloatArray = np.append(own.of_states(*causes, np.zeros(len(causes[0]))), 1)
            return chances * math.exp(min(own.result.log_evidence - inference.result.log_evidence, 700))

        fired = None
        if evidence.get(at, UNCERTAIN) in (triggered, UNCERTAIN):
            fired = self.infer(evidence | {at: triggered}, self.prepared.with_certain_leak(at))
        return with_causes(fired) - with_causes(inference)

    def label(self, at: int, place: int, disease: Disease) -> tuple[str, str] | None:
        """Return the kind and the words, or None for the second of two cells that say the same."""
        prepared, conditional = self.prepared, self.prepared.network.conditionals[at]
        name_of, model, variable = prepared.lexicon.name_of, prepared.model, prepared.variables[at]
        if not isinstance(conditional, Table):
            if (link := model.link_start[at] + place) == model.link_start[at + 1]:
                return "leak", f"{variable.name}, with no listed cause"
            return (
                "link",
                f"{variable.name}, from {name_of(model.link_parent.item(link), model.link_state.item(link))[1]}",
            )
        *given, state = map(int, np.unravel_index(place, conditional.probabilities.shape))
        if len(variable.states) == 2:
            own = [each.state for each in (disease, *prepared.diseases) if each.variable == at]
            if state != next(each for each in (*own, self._evidence.get(at, 1), 1) if each >= 0):
                return None
        causes = " and ".join(name_of(*each)[1] for each in zip(conditional.parents, given, strict=True))
        return (
            ("cell", f"{name_of(at, state)[1]}, given {causes}")
            if given
            else ("prior", f"Prior of {name_of(at, state)[1]}")
        )


def _refitted(prepared: Prepared, overridden: Iterable[int]) -> set[int]:
    """Return the variables whose numbers cannot change without an overridden prior being fitted again.

    The posterior is not linear in those. A table with no parents is simply replaced, so its numbers are the request's.
    """
    conditionals = prepared.network.conditionals
    waiting = [at for at in overridden if conditionals[at].parents or not isinstance(conditionals[at], Table)]
    found = set(waiting)
    while waiting:
        parents = set(conditionals[waiting.pop()].parents) - found
        found |= parents
        waiting += parents
    return found


def _left_out_notices(too_large: list[str], refitted: list[str]) -> tuple[Notice, ...]:
    notices = []
    if too_large:
        text = f"These tables are too large for their sensitivities to be found: {listed(too_large)}."
        notices.append(Notice("NOT_SCORED", text))
    if refitted:
        text = f"These have no sensitivities, since an overridden prior is fitted to their numbers: {listed(refitted)}."
        notices.append(Notice("NOT_SCORED", text))
    return tuple(notices)


def sensitivities(
    patient: WhatIf, disease: Disease, top: int, overridden: Iterable[int]
) -> tuple[tuple[Sensitivity, ...], tuple[Notice, ...]]:
    """Return those with the widest range, and warnings of any that are left out.

    `overridden` are the variables whose priors the request sets.
    """
    numbers, evidence = _Numbers(patient, disease), patient.evidence
    refitted = _refitted(patient.prepared, overridden).intersection(numbers.relevant)
    with_it = evidence | {disease.variable: disease.state}
    is_open = evidence.get(disease.variable, UNCERTAIN) == UNCERTAIN
    base, given = numbers.infer(evidence), numbers.infer(with_it) if is_open else None
    if not (base and given):
        return (), ()
    chance = base.of_states(np.array([disease.variable]), np.array([disease.state]), np.zeros(1)).item()
    rows = []
    for at in numbers.variables:
        if at in refitted:
            continue
        values, slopes = numbers.values(at), (numbers.slopes(at, with_it, given), numbers.slopes(at, evidence, base))
        # With its odds times k, a value moves by this many times value * (1 - value).
        steps = np.array([(k - 1) / (1 + (k - 1) * values) for k in (0.5, 2.0)])
        after = np.clip(chance * (1 + slopes[0] * steps) / (1 + slopes[1] * steps), 0, 1)
        rows.append(np.array([np.full(len(values), at), np.arange(len(values)), values, *after]))
    table = np.concatenate([np.empty((5, 0)), *rows], axis=1)
    widths = np.abs(table[3] - table[4]) * (table[2] < 1)

    def ranked() -> Iterator[Sensitivity]:
        order = np.argsort(-widths, kind="stable")[: np.count_nonzero(widths > _NO_CHANGE)]
        for at, place, *own in (table[:, each].tolist() for each in order):
            if label := numbers.label(int(at), int(place), disease):
                yield Sensitivity(label[0], numbers.prepared.variables[int(at)].id, label[1], *own)

    refitted_names = [patient.prepared.variables[at].name for at in sorted(refitted)]
    return tuple(islice(ranked(), top or None)), _left_out_notices(numbers.too_large, refitted_names)
