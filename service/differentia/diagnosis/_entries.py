"""One disease or finding, as a textbook would give it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from differentia.diagnosis._effects import Effects, effects_of
from differentia.diagnosis._look_alikes import LookAlike, look_alikes
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._query import query
from differentia.errors import InvalidArgumentError
from differentia.messages.answers import Answer, QueryResult
from differentia.messages.notices import Notice, warning_fields
from differentia.messages.requests import Findings, QueryRequest, deadline_in
from differentia_store.network import Disease, FloatArray, IntArray, StatedNumber, Variable
from differentia_store.network.knowledge import knowledge_of, source_text
from differentia_store.network.states import absent_and_present

_ROUNDING = 1e-14  # a chance that is found by subtraction, and is no more than this, is 0


class Association(Answer, frozen=True):
    """A state's chance with the disease and its likelihood ratios, or a measurement's mean and deviation."""

    disease: str
    disease_name: str
    finding: str
    finding_name: str
    state: str = ""
    frequency: float | None = None
    ratio_if_seen: float | None = None  # infinite if it occurs with no other
    ratio_if_not: float | None = None
    mean: float | None = None
    standard_deviation: float | None = None
    source: str = ""


class TextbookEntry(Answer, frozen=True):
    id: str
    name: str
    knowledge: dict[str, Any]  # such as its urgency and codes
    prior: float | None  # of a disease
    associations: tuple[Association, ...]
    unlisted: int  # findings or diseases beyond `top`
    look_alikes: tuple[LookAlike, ...]
    warnings: tuple[str, ...]
    warning_codes: tuple[str, ...]
    stated: tuple[StatedNumber, ...] = ()  # its odds ratios, sensitivities and the like, as they were written


def disease_entry(prepared: Prepared, name: str, top: int) -> TextbookEntry:
    """List the findings that hang on a disease, or on a hidden variable that does. `top` is 0 for all."""
    index = prepared.lexicon.diseases.find(name)
    disease = prepared.diseases[index]
    effects = effects_of(prepared.network)
    findings = _findings_of(prepared, effects, index)
    shown = findings[: top or None]
    associations = _Associations(prepared, shown)
    listed = tuple(associations.with_disease(index))
    return TextbookEntry(
        disease.id,
        disease.name,
        knowledge_of(disease),
        prior=prepared.priors.probabilities.item(index),
        associations=listed,
        unlisted=len(findings) - len(shown),
        look_alikes=tuple(look_alikes(prepared, effects, index)),
        **warning_fields(associations.notices),
        stated=_stated_of_disease(prepared, disease),
    )


def finding_entry(prepared: Prepared, name: str, top: int) -> TextbookEntry:
    """List the diseases that a finding hangs on. `top` is 0 for all."""
    index = prepared.lexicon.variable(name)
    if not prepared.is_finding[index]:
        raise InvalidArgumentError(f"{name!r} is no finding that a patient can show.")
    finding = prepared.variables[index]
    diseases = _diseases_of(prepared, effects_of(prepared.network), index)
    shown = diseases[: top or None]
    associations = _Associations(prepared, [index])
    listed: list[Association] = []
    for disease in shown:
        listed += associations.with_disease(disease)
    return TextbookEntry(
        finding.id,
        finding.name,
        knowledge_of(finding),
        prior=None,
        associations=tuple(listed),
        unlisted=len(diseases) - len(shown),
        look_alikes=(),
        **warning_fields(associations.notices),
        stated=tuple(number for number in prepared.network._stated_numbers if number.finding == finding.id),
    )


def _stated_of_disease(prepared: Prepared, disease: Disease) -> tuple[StatedNumber, ...]:
    """Return its own numbers, its tests' specificities, and its odds ratios as a risk for other diseases."""
    numbers = prepared.network._stated_numbers
    variable_id = prepared.variables[disease.variable].id
    tests = {number.finding for number in numbers if number.kind == "sensitivity" and number.disease == disease.id}
    related = []
    for number in numbers:
        is_of_its_test = number.kind == "specificity" and number.finding in tests
        if number.disease == disease.id or number.finding == variable_id or is_of_its_test:
            related.append(number)
    return tuple(related)


def _findings_of(prepared: Prepared, effects: Effects, disease: int) -> list[int]:
    """Return a disease's findings: its own, the most frequent first, and then those behind hidden variables."""
    row = effects.matrix[[disease]]
    strengths = _but_for_absences(prepared, effects, row.indices, row.data)
    reached = _strongest_first(effects.variables[row.indices], strengths)
    for variable in reached:  # which grows
        if prepared.variables[variable].hidden:
            reached += [child for child in prepared.graph.children(variable) if child not in reached]
    return [variable for variable in reached if prepared.is_finding[variable]]


def _diseases_of(prepared: Prepared, effects: Effects, finding: int) -> list[int]:
    columns = np.flatnonzero(effects.variables == finding)
    cells = effects.matrix[:, columns].tocoo()
    return _strongest_first(cells.row, _but_for_absences(prepared, effects, columns[cells.col], cells.data))


def _but_for_absences(prepared: Prepared, effects: Effects, columns: IntArray, strengths: FloatArray) -> FloatArray:
    """Return some cells of the effects, with 0 for those that are the chance of a finding's absence."""
    is_absence = []
    for variable, state in zip(effects.variables[columns], effects.states[columns], strict=True):
        absent, _ = absent_and_present(prepared.variables[variable].states)
        is_absence.append(state == absent)
    return np.where(is_absence, 0.0, strengths)


def _strongest_first(owners: IntArray, strengths: FloatArray) -> list[int]:
    """Return each owner once, in the order of its strongest cell."""
    return list(dict.fromkeys(owners[np.argsort(-strengths, kind="stable")].tolist()))


class _Associations:
    """Finds some findings' chances with a disease and without it, by queries, and keeps the queries' warnings."""

    def __init__(self, prepared: Prepared, findings: list[int]) -> None:
        self._prepared = prepared
        self._findings = [prepared.variables[finding] for finding in findings]
        self.notices = dict.fromkeys(prepared.notices)
        self._overall = self._query() if findings else None

    def _query(self, *observations: tuple[str, str]) -> QueryResult:
        targets = tuple(finding.id for finding in self._findings)
        result = query(self._prepared, QueryRequest(Findings(observations=observations), targets), deadline_in(None))
        self.notices |= dict.fromkeys(map(Notice, result.warning_codes, result.warnings))
        return result

    def with_disease(self, index: int) -> Iterator[Association]:
        """Yield nothing for a disease that nobody has, or everybody, since it has no ratios."""
        disease = self._prepared.diseases[index]
        prior = self._prepared.priors.probabilities.item(index)
        if self._overall is None or not 0 < prior < 1:
            return
        variable = self._prepared.variables[disease.variable]
        if_ill = self._query((variable.id, variable.states[disease.state]))
        measurements = if_ill.measurements or {}
        for finding in self._findings:
            if finding.id in measurements:
                measurement = measurements[finding.id]
                yield _association(
                    disease, finding, "", mean=measurement.mean, standard_deviation=measurement.standard_deviation
                )
            for state in _states_but_absence(finding):
                chance = if_ill.marginals[finding.id][state]
                overall = self._overall.marginals[finding.id][state]
                # Since overall = prior * chance + (1 - prior) * chance_if_well:
                chance_if_well = min(max((overall - prior * chance) / (1 - prior), 0), 1)
                yield _association(
                    disease,
                    finding,
                    state,
                    frequency=chance,
                    ratio_if_seen=_ratio(chance, chance_if_well),
                    ratio_if_not=_ratio(1 - chance, 1 - chance_if_well),
                )


def _association(disease: Disease, finding: Variable, state: str, **numbers: float) -> Association:
    source = source_text(finding, disease.id, state)
    return Association(disease.id, disease.name, finding.id, finding.name, state, source=source, **numbers)


def _states_but_absence(finding: Variable) -> list[str]:
    absent, _ = absent_and_present(finding.states)
    return [state for place, state in enumerate(finding.states) if place != absent]


def _ratio(if_ill: float, if_well: float) -> float:
    if if_well > _ROUNDING:
        return if_ill / if_well
    return math.inf if if_ill > _ROUNDING else 1.0
