"""Edits that change manyfold what one result says of a disease.

A test's sensitivity that is mistyped from 0.97 to 0.9999 hurts only the few patients whose test is falsely negative, so
an average over patients hardly moves. But each of them is hurt badly. So every result of an edited finding is also
put to both revisions on its own, and their likelihood ratios are compared: the odds after it, over the odds before.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from differentia.diagnosis import Prepared
from differentia.evaluation._subjects import Local
from differentia.messages.cases import Case, CaseError
from differentia.messages.requests import Findings
from differentia_store.network import FloatArray, Variable
from differentia_store.network.difference import Change
from differentia_store.network.knowledge import lacking_state

_MANYFOLD = 2.0
_MOST_DISEASES = 3  # that are listed for one result
_LEAST_CHANCE = 1e-300
_MOST_CHANCE = 1 - 1e-12  # nearer to 1, the odds are rounding error
# How often a disease shows a symptom is a rough figure, so a move such as 0.99 to 1 gets a warning and does not fail.
# A test's sensitivity is measured, and like an odds ratio has no such allowance.
_SLIGHT_MOVE = 0.02


class Shift(NamedTuple):
    """What one result said of one disease, and what it says now."""

    id: str
    name: str
    finding: str
    state: str
    ratio_before: float
    ratio_now: float
    is_slight: bool

    def figures(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if name != "is_slight"}


class Shifts:
    def __init__(self, new: Local, old: Local) -> None:
        self._new = new
        self._old = old
        in_new = new.lexicon.diseases.by_id
        kept = [index for index, disease in enumerate(old.prepared.diseases) if disease.id in in_new]
        self._diseases = [old.prepared.diseases[index] for index in kept]
        self._old_places = np.array(kept, np.int64)
        self._new_places = np.array([in_new[disease.id] for disease in self._diseases], np.int64)
        self._places_by_meaning = {}
        for place, disease in enumerate(self._diseases):
            variable = old.prepared.variables[disease.variable]
            self._places_by_meaning[variable.id, variable.states[disease.state]] = place

    def among(self, changes: Sequence[Change]) -> Iterator[Shift]:
        for finding_id, edits in _edits_by_result(self._new.prepared, self._old.prepared, changes).items():
            finding = self._old.prepared.variables[self._old.lexicon.variables.by_id[finding_id]]
            concerned = self._concerned(finding, edits)
            for state in finding.states:
                if self._new.lexicon.can_be(finding_id, state):
                    yield from self._of_result(finding, state, concerned, _is_slight_denial(finding, state, edits))

    def _concerned(self, finding: Variable, edits: Sequence[Change]) -> np.ndarray:
        """Mark the diseases whose own numbers were edited. A leak, like any other edit, concerns them all."""
        concerned = np.zeros(len(self._diseases), bool)
        for edit in edits:
            named = edit.named_states or ()
            if all(variable == finding.id for variable, _ in named):
                concerned[:] = True
            for variable, state in named:
                if (variable, state) in self._places_by_meaning:
                    concerned[self._places_by_meaning[variable, state]] = True
                elif not self._is_of_diseases(variable) and variable != finding.id:
                    concerned[:] = True
        # A disease can be a risk factor, and tells nothing new of itself.
        for state in finding.states:
            if (finding.id, state) in self._places_by_meaning:
                concerned[self._places_by_meaning[finding.id, state]] = False
        return concerned

    def _is_of_diseases(self, variable_id: str) -> bool:
        """Say if it is the variable of a disease that only one revision has."""
        for subject in (self._new, self._old):
            if subject.lexicon.variables.by_id.get(variable_id, -1) in subject.prepared.disease_variables:
                return True
        return False

    def _of_result(self, finding: Variable, state: str, concerned: np.ndarray, is_slight: bool) -> Iterator[Shift]:
        case = Case("", Findings(observations=((finding.id, state),)))
        before = _log_ratios(self._old, case)
        now = _log_ratios(self._new, case)
        if before is None:  # it was impossible, so nothing was said
            return
        before = before[self._old_places]
        now = np.full(len(before), -np.inf) if now is None else now[self._new_places]
        sizes = np.where(concerned, np.abs(now - before), 0)
        shifted = np.flatnonzero(sizes >= math.log(_MANYFOLD))
        largest_first = shifted[np.argsort(-sizes[shifted], kind="stable")]
        for place in largest_first[:_MOST_DISEASES].tolist():
            disease = self._diseases[place]
            yield Shift(
                disease.id, disease.name, finding.id, state, _ratio(before[place]), _ratio(now[place]), is_slight
            )


def _log_odds(chances: FloatArray) -> FloatArray:
    chances = np.clip(chances, _LEAST_CHANCE, _MOST_CHANCE)
    log_odds: FloatArray = np.log(chances) - np.log1p(-chances)
    return log_odds


def _log_ratios(subject: Local, case: Case) -> FloatArray | None:
    answer = subject.chances(case)
    if isinstance(answer, CaseError):
        return None
    return _log_odds(answer.raw) - _log_odds(subject.prepared.priors.probabilities)


def _ratio(log_ratio: float) -> float:
    is_ruled_out = log_ratio < math.log(_LEAST_CHANCE) / 2
    return 0.0 if is_ruled_out else math.exp(log_ratio)


def _edits_by_result(new: Prepared, old: Prepared, changes: Sequence[Change]) -> dict[str, list[Change]]:
    """Return the edits to numbers, by each variable that both revisions can observe and whose results they bear on."""
    edits: dict[str, list[Change]] = {}
    for change in changes:
        is_of_numbers = change.named_states is not None or change.field in ("type", "parents")
        position = old.lexicon.variables.by_id.get(change.subject)
        if not is_of_numbers or position is None or position == old.sole_variable:
            continue
        for variable in _results_behind(old, position, change):
            if variable.id in new.lexicon.variables.by_id:
                edits.setdefault(variable.id, []).append(change)
    return edits


def _results_behind(prepared: Prepared, position: int, change: Change) -> list[Variable]:
    """Return the edited variable, unless only its prior changed, and the findings that speak through it."""
    is_prior = not prepared.is_finding[position] and change.kind != "link"
    reached = [] if is_prior else [position]
    if prepared.variables[position].hidden:
        reached += prepared.graph.children(position)
    elif not prepared.is_finding[position]:  # a disease's table says what its risk factors tell
        reached += prepared.network.conditionals[position].parents
    return [prepared.variables[variable] for variable in reached if not prepared.variables[variable].hidden]


def _is_slight_denial(finding: Variable, state: str, edits: Sequence[Change]) -> bool:
    if finding.states.index(state) != lacking_state(finding.states):
        return False
    return all(map(_is_slight, edits))


def _is_slight(edit: Change) -> bool:
    if edit.named_states is None or edit.field.startswith(("sensitivity", "specificity", "odds")):
        return False
    move = abs((edit.new or 0) - (edit.old or 0))  # a link that is missing has a probability of 0
    return bool(move < _SLIGHT_MOVE or math.isclose(move, _SLIGHT_MOVE))
