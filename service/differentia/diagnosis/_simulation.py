"""Synthetic cases drawn from a network.

Each variable is drawn after its parents, for a chunk of patients at once. To draw patients who have one disease, its
ancestors are first drawn by rejection, so that its risk factors are as common as they should be.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from differentia.diagnosis._inference import NO_TARGETS
from differentia.diagnosis._layout import cell_span, links_from, with_only_links
from differentia.diagnosis._measurements import draw_values
from differentia.diagnosis._prepared import Prepared
from differentia.errors import InvalidArgumentError
from differentia.inference import Model, draw_variables, log_chances, reduce
from differentia.messages.requests import Findings
from differentia.messages.values import Value, require_whole_number
from differentia_store.network import Disease, IntArray, Table
from differentia_store.network.states import absent_and_present

_Chunk = NDArray[np.int32]  # the states of (variables, patients)

_CELLS_PER_CHUNK = 2**20
_LEAST_WIDTH = 16
_MOST_WIDTH = 4096
_MOST_CASES = 10**10
_MOST_MENTIONED = 5
_MOST_DENIED = 2
_MOST_REJECTED = 50_000_000  # in a row


def draw_cases(
    prepared: Prepared, count: int, seed: int, disease: str | None, max_absent: int | None
) -> Iterator[dict[str, Any]]:
    """Return labelled cases as JSON objects. With `disease`, every patient has it."""
    require_whole_number(count, "count", 0, _MOST_CASES)
    require_whole_number(seed, "seed", 0, 2**64 - 1)
    require_whole_number(max_absent or 0, "max_absent", 0, _MOST_CASES)
    required = None if disease is None else prepared.diseases[prepared.lexicon.diseases.find(disease)]
    # Separate generators, so that reporting fewer absent findings does not change the patients.
    for_patients, for_reporting, for_measuring = np.random.default_rng(seed).spawn(3)
    reporter = _Reporter(prepared, max_absent, for_reporting, for_measuring)
    chunks = _chunks(prepared, prepared.model, required, for_patients)
    return itertools.islice(itertools.chain.from_iterable(map(reporter.cases, chunks)), count)


class Mentions:
    """Draws patients of a disease who each mention a few findings that they have, and deny a few of its usual ones."""

    def __init__(self, prepared: Prepared) -> None:
        self._prepared = prepared
        self._absent_states = np.full(len(prepared.variables), -1)
        for index, variable in enumerate(prepared.variables):
            absent, _ = absent_and_present(variable.states)
            if absent is not None:
                self._absent_states[index] = absent
        self._table_children: dict[int, list[int]] = {}
        for index, conditional in enumerate(prepared.network.conditionals):
            if isinstance(conditional, Table):
                for parent in conditional.parents:
                    self._table_children.setdefault(parent, []).append(index)

    def draw(self, disease: Disease, count: int, rng: np.random.Generator) -> Iterator[Findings]:
        model = self._prepared.model
        links, linked = links_from(model, disease.variable, disease.state)
        if self._prepared.is_flat:  # then no other disease's links can act, and an ontology has millions
            model = with_only_links(model, links)
        is_usual = np.zeros(len(self._prepared.variables), bool)
        is_usual[linked] = True
        is_usual[self._table_children.get(disease.variable, [])] = True
        chunks = _chunks(self._prepared, model, disease, rng, most_width=count)
        patients = itertools.chain.from_iterable(self._mentioned(states, is_usual, rng) for states in chunks)
        return itertools.islice(patients, count)

    def _mentioned(self, states: _Chunk, is_usual: np.ndarray, rng: np.random.Generator) -> Iterator[Findings]:
        prepared = self._prepared
        variable_count = len(prepared.variables)  # the model has hidden ones beyond these
        is_present = self._absent_states != states[:variable_count].T
        is_asked = _asked(prepared, states)[:variable_count].T
        for patient, can_mention in enumerate(is_asked & prepared.is_finding):
            has = rng.permutation(np.flatnonzero(can_mention & is_present[patient]))
            lacks = rng.permutation(np.flatnonzero(can_mention & ~is_present[patient] & is_usual))
            mentioned = has[: rng.integers(1, _MOST_MENTIONED + 1)].tolist()
            mentioned += lacks[: rng.integers(_MOST_DENIED + 1)].tolist()
            observations = []
            for finding in mentioned:
                (value,) = _values(prepared, finding, states[:, patient : patient + 1], rng)
                observations.append((prepared.variables[finding].id, value))
            yield Findings(observations=tuple(observations))


class _Reporter:
    """Writes drawn patients as cases. Findings of the yes-or-no kind go into two lists, and the rest by name."""

    def __init__(
        self,
        prepared: Prepared,
        max_absent: int | None,
        for_reporting: np.random.Generator,
        for_measuring: np.random.Generator,
    ) -> None:
        self._prepared = prepared
        self._max_absent = max_absent
        self._for_reporting = for_reporting
        self._for_measuring = for_measuring
        self._numbers = itertools.count(1)
        present_states = {}
        self._graded = []
        for finding in np.flatnonzero(prepared.is_finding).tolist():
            states = prepared.variables[finding].states
            absent, present = absent_and_present(states)
            if len(states) == 2 and absent is not None and present is not None:
                present_states[finding] = present
            else:
                self._graded.append(finding)
        self._binary = np.array(list(present_states), np.int64)
        self._present_states = np.array(list(present_states.values()), np.int64)
        self._binary_ids = np.array([prepared.variables[finding].id for finding in present_states], object)
        self._disease_ids = np.array([disease.id for disease in prepared.diseases], object)

    def cases(self, states: _Chunk) -> Iterator[dict[str, Any]]:
        prepared = self._prepared
        values = {finding: _values(prepared, finding, states, self._for_measuring) for finding in self._graded}
        # From here on, each array has a row for each patient.
        is_asked = _asked(prepared, states).T
        has_disease = prepared.disease_states == states[prepared.disease_variables].T
        has_finding = self._present_states == states[self._binary].T
        is_present = has_finding & is_asked[:, self._binary]
        is_absent = ~has_finding & is_asked[:, self._binary]
        for patient, was_asked in enumerate(is_asked):
            graded = {
                prepared.variables[finding].id: values[finding][patient] for finding in values if was_asked[finding]
            }
            yield {
                "id": f"case-{next(self._numbers)}",
                "present": self._binary_ids[is_present[patient]].tolist(),
                "absent": self._binary_ids[self._reported(np.flatnonzero(is_absent[patient]))].tolist(),
                "findings": graded,
                "diagnosis": self._disease_ids[has_disease[patient]].tolist(),
            }

    def _reported(self, absent: IntArray) -> IntArray:
        if self._max_absent is None or len(absent) <= self._max_absent:
            return absent
        return np.sort(self._for_reporting.choice(absent, self._max_absent, replace=False))


def _values(prepared: Prepared, finding: int, states: _Chunk, rng: np.random.Generator) -> list[Value]:
    """Return each patient's state of a finding by name, or draw their measurements."""
    gaussian = prepared.gaussians.get(finding)
    if gaussian:
        return list(draw_values(gaussian, states[list(gaussian.parents)], rng).tolist())
    names = prepared.variables[finding].states
    return [names[state] for state in states[finding].tolist()]


def _asked(prepared: Prepared, states: _Chunk) -> np.ndarray:
    """Mark all but the follow-ups whose gates are shut."""
    is_asked = np.ones(states.shape, bool)
    for follow_up, gate in prepared.lexicon.gates.items():
        is_asked[follow_up] = is_asked[gate.variable] & np.isin(states[gate.variable], gate.states)
    return is_asked


def _chunks(
    prepared: Prepared, model: Model, required: Disease | None, rng: np.random.Generator, most_width: int = _MOST_WIDTH
) -> Iterator[_Chunk]:
    """Draw patients without end. A chunk's width is fixed, so a longer run begins with the same cases."""
    variable_count = len(model.depth)
    width = int(np.clip(_CELLS_PER_CHUNK // variable_count, _LEAST_WIDTH, most_width))
    order = np.argsort(model.depth)
    ancestors = NO_TARGETS
    if required:
        lineage = reduce(model, NO_TARGETS, NO_TARGETS, np.array([required.variable])).variables  # the disease first
        ancestors = order[np.isin(order, lineage[1:])]
        order = order[~np.isin(order, lineage)]
    while True:
        states = np.zeros((variable_count, width), np.int32)
        if required:
            states = _with_disease(prepared, required, ancestors, states, rng)
        draw_variables(model, order, rng.random((len(order), states.shape[1])), states)
        yield states


def _with_disease(
    prepared: Prepared, disease: Disease, ancestors: IntArray, states: _Chunk, rng: np.random.Generator
) -> _Chunk:
    """Draw the ancestors, and keep each patient in proportion to the chance that those give the disease."""
    model = prepared.model
    width = states.shape[1]
    log_cells = model.tables.log_cells[cell_span(model, disease.variable)]
    log_greatest_chance = log_cells[disease.state :: prepared.state_counts[disease.variable]].max()
    attempts = _MOST_REJECTED // width if log_greatest_chance > -np.inf else 0
    for _ in range(attempts):
        draw_variables(model, ancestors, rng.random((len(ancestors), width)), states)
        chances_to_keep = np.exp(log_chances(model, disease.variable, disease.state, states) - log_greatest_chance)
        is_kept = rng.random(width) < chances_to_keep
        if is_kept.any():
            states[disease.variable] = disease.state
            return np.ascontiguousarray(states[:, is_kept])
    raise InvalidArgumentError(f"{disease.id!r} is impossible in this network, or too rare to simulate.")
