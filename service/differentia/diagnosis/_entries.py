"""One disease or finding, as a textbook would give it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from differentia.diagnosis._effects import Effects, effects_of
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._query import query
from differentia.errors import InvalidArgumentError
from differentia.messages.answers import Answer, QueryResult
from differentia.messages.notices import Notice, warning_fields
from differentia.messages.requests import Findings, QueryRequest, deadline_in
from differentia_store.network.knowledge import knowledge_of, source_text
from differentia_store.network.states import absent_and_present

_LOOK_ALIKES, _SEPARATING = 5, 3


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


class LookAlike(Answer, frozen=True):
    id: str
    name: str
    favouring_it: tuple[str, ...]  # findings, by name
    against_it: tuple[str, ...]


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


class _Reader:
    def __init__(self, prepared: Prepared, findings: list[int]) -> None:
        self._prepared, self._findings = prepared, [prepared.variables[at] for at in findings]
        self.notices = dict.fromkeys(prepared.notices)
        self._overall = self._given() if findings else None

    def _given(self, *observations: tuple[str, str]) -> QueryResult:
        request = QueryRequest(Findings(observations=observations), tuple(each.id for each in self._findings))
        result = query(self._prepared, request, deadline_in(None))
        self.notices |= dict.fromkeys(map(Notice, result.warning_codes, result.warnings))
        return result

    def associations(self, at: int) -> Iterator[Association]:
        disease, prior = self._prepared.diseases[at], self._prepared.priors[0].item(at)
        if not (self._overall and 0 < prior < 1):
            return
        variable = self._prepared.variables[disease.variable]
        with_it = self._given((variable.id, variable.states[disease.state]))
        for finding in self._findings:
            names = disease.id, disease.name, finding.id, finding.name
            if own := (with_it.measurements or {}).get(finding.id):
                yield Association(
                    *names,
                    mean=own.mean,
                    standard_deviation=own.standard_deviation,
                    source=source_text(finding, disease.id, ""),
                )
            absent, _ = absent_and_present(finding.states)
            for state in (each for place, each in enumerate(finding.states) if place != absent):
                chance = with_it.marginals[finding.id][state]
                without = min(max((self._overall.marginals[finding.id][state] - prior * chance) / (1 - prior), 0), 1)
                ratios = _ratio(chance, without), _ratio(1 - chance, 1 - without)
                yield Association(*names, state, chance, *ratios, source=source_text(finding, disease.id, state))


def _ratio(one: float, other: float) -> float:
    return one / other if other > 1e-14 else math.inf if one > 1e-14 else 1.0


def _strongest(places: np.ndarray, strengths: np.ndarray) -> list[int]:
    return list(dict.fromkeys(places[np.argsort(-strengths, kind="stable")].tolist()))


def _look_alikes(prepared: Prepared, effects: Effects, at: int) -> Iterator[LookAlike]:
    """Nearness is the cosine of the effects' square roots."""
    columns = np.flatnonzero(effects.states >= 0)
    roots, variables = (
        effects.matrix[:, columns].sqrt(),
        [prepared.variables[each] for each in effects.variables[columns]],
    )
    own, names = roots[[at]].toarray()[0], list[str]()
    for variable, state in zip(variables, effects.states[columns].tolist(), strict=True):
        absent, present = absent_and_present(variable.states)
        is_plain = len(variable.states) == 2 and state == present
        names.append("" if state == absent else variable.name + ("" if is_plain else f": {variable.states[state]}"))
    nearness = roots @ own / np.sqrt(roots.power(2).sum(axis=1) + 1e-300)
    nearness[at], is_named = 0, np.array(names) != ""
    for other in (each for each in np.argsort(-nearness, kind="stable")[:_LOOK_ALIKES].tolist() if nearness[each] > 0):
        gaps = (roots[[other]].toarray()[0] - own) * is_named
        sides = (
            tuple(names[each] for each in np.argsort(-side)[:_SEPARATING] if side[each] > 1e-9)
            for side in (gaps, -gaps)
        )
        yield LookAlike(prepared.diseases[other].id, prepared.diseases[other].name, *sides)


def disease_entry(prepared: Prepared, name: str, top: int) -> TextbookEntry:
    """List the findings that hang on it, or on a hidden variable that does. `top` is 0 for all."""
    effects, at = effects_of(prepared.network), prepared.lexicon.diseases.find(name)
    row, disease = effects.matrix[[at]], prepared.diseases[at]
    is_absence = [
        state == absent_and_present(prepared.variables[each].states)[0]
        for each, state in zip(effects.variables[row.indices], effects.states[row.indices], strict=True)
    ]
    reached = _strongest(effects.variables[row.indices], np.where(is_absence, 0, row.data))
    for each in reached:  # which grows
        reached += [
            child for child in prepared.graph.children(each) if prepared.variables[each].hidden and child not in reached
        ]
    findings = [each for each in reached if prepared.is_finding[each]]
    reader = _Reader(prepared, shown := findings[: top or None])
    rows, others = tuple(reader.associations(at)), tuple(_look_alikes(prepared, effects, at))
    prior = prepared.priors[0].item(at)
    return TextbookEntry(
        disease.id,
        disease.name,
        knowledge_of(disease),
        prior,
        rows,
        len(findings) - len(shown),
        others,
        **warning_fields(reader.notices),
    )


def finding_entry(prepared: Prepared, name: str, top: int) -> TextbookEntry:
    """List the diseases that it hangs on."""
    effects, at = effects_of(prepared.network), prepared.lexicon.variable(name)
    if not prepared.is_finding[at]:
        raise InvalidArgumentError(f"{name!r} is no finding that a patient can show.")
    finding = prepared.variables[at]
    column = effects.matrix[:, np.flatnonzero(effects.variables == at)].tocoo()
    is_absence = effects.states[effects.variables == at][column.col] == absent_and_present(finding.states)[0]
    diseases, reader = _strongest(column.row, np.where(is_absence, 0, column.data)), _Reader(prepared, [at])
    shown = diseases[: top or None]
    rows = tuple(row for each in shown for row in reader.associations(each))
    return TextbookEntry(
        finding.id,
        finding.name,
        knowledge_of(finding),
        None,
        rows,
        len(diseases) - len(shown),
        (),
        **warning_fields(reader.notices),
    )
