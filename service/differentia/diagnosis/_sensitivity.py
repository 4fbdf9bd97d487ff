"""How a posterior depends on each of the network's probabilities.

The chance of any evidence is linear in each one, if the rest of its row keep their proportions. A posterior is
P(disease, findings) / P(findings), a ratio of two such lines (Coupé and van der Gaag, 2002). So two slopes give it
exactly, at any value. Each number is tried at half its odds and at double.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from differentia.diagnosis._layout import link_span
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._slopes import Slopes
from differentia.diagnosis._what_if import WhatIf
from differentia.messages.answers import Sensitivity
from differentia.messages.notices import Notice
from differentia.messages.requests import UNCERTAIN
from differentia.vocabulary import listed
from differentia_store.network import Disease, FloatArray, IntArray, Table

_ODDS_FACTORS = np.array([[0.5], [2.0]])
_NO_CHANGE = 1e-12  # in a posterior; less is rounding error


class _Trials(NamedTuple):
    """An entry for each of the network's numbers that was tried."""

    variables: IntArray
    places: IntArray  # among the variable's numbers
    values: FloatArray
    if_halved: FloatArray  # the posterior
    if_doubled: FloatArray


class _Label(NamedTuple):
    kind: str
    words: str


def sensitivities(
    what_if: WhatIf, disease: Disease, top: int, overridden: Iterable[int]
) -> tuple[tuple[Sensitivity, ...], tuple[Notice, ...]]:
    """Return the numbers that move the posterior most, and warnings of any that are left out.

    `overridden` are the variables whose priors the request sets.
    """
    prepared = what_if.patient.prepared
    slopes = Slopes(what_if, disease)
    refitted = _refitted(prepared, overridden) & slopes.relevant
    states = what_if.states
    states_with_disease = states | {disease.variable: disease.state}
    base = slopes.infer(states)
    is_open = states.get(disease.variable, UNCERTAIN) == UNCERTAIN
    with_disease = slopes.infer(states_with_disease) if is_open else None
    if not (base and with_disease):
        return (), ()

    posterior = base.of_states(np.array([disease.variable]), np.array([disease.state])).item()
    trials = []
    for variable in slopes.variables:
        if variable in refitted:
            continue
        values = slopes.values(variable)
        # With its odds times k, a value moves by this many times value * (1 - value).
        steps = (_ODDS_FACTORS - 1) / (1 + (_ODDS_FACTORS - 1) * values)
        numerator = 1 + slopes.of(variable, states_with_disease, with_disease) * steps
        denominator = 1 + slopes.of(variable, states, base) * steps
        if_halved, if_doubled = np.clip(posterior * numerator / denominator, 0, 1)
        trials.append(_Trials(np.full(len(values), variable), np.arange(len(values)), values, if_halved, if_doubled))

    widest = tuple(islice(_widest_first(what_if, disease, trials), top or None))
    return widest, _left_out_notices(prepared, slopes.too_large, sorted(refitted))


def _widest_first(what_if: WhatIf, disease: Disease, by_variable: list[_Trials]) -> Iterator[Sensitivity]:
    if not by_variable:
        return
    prepared = what_if.patient.prepared
    trials = _Trials(*map(np.concatenate, zip(*by_variable, strict=True)))
    widths = np.abs(trials.if_halved - trials.if_doubled)
    widths[trials.values >= 1] = 0  # infinite odds stay as they are
    order = np.argsort(-widths, kind="stable")
    for index in order[: np.count_nonzero(widths > _NO_CHANGE)]:
        variable = trials.variables.item(index)
        place = trials.places.item(index)
        conditional = prepared.network.conditionals[variable]
        if isinstance(conditional, Table):
            label = _cell_label(what_if, disease, variable, conditional, place)
        else:
            label = _link_label(prepared, variable, place)
        if label:
            yield Sensitivity(
                label.kind,
                prepared.variables[variable].id,
                label.words,
                trials.values.item(index),
                trials.if_halved.item(index),
                trials.if_doubled.item(index),
            )


def _link_label(prepared: Prepared, finding: int, place: int) -> _Label:
    model = prepared.model
    name = prepared.variables[finding].name
    links = link_span(model, finding)
    link = links.start + place
    if link == links.stop:
        return _Label("leak", f"{name}, with no listed cause")
    _, cause = prepared.lexicon.name_of(model.link_parent.item(link), model.link_state.item(link))
    return _Label("link", f"{name}, from {cause}")


def _cell_label(what_if: WhatIf, disease: Disease, variable: int, table: Table, place: int) -> _Label | None:
    """Return None for the second of two cells that say the same."""
    prepared = what_if.patient.prepared
    *parent_states, state = map(int, np.unravel_index(place, table.probabilities.shape))
    if prepared.state_counts[variable] == 2 and state != _state_to_show(what_if, disease, variable):
        return None
    _, name = prepared.lexicon.name_of(variable, state)
    if not parent_states:
        return _Label("prior", f"Prior of {name}")
    causes = [prepared.lexicon.name_of(*cause)[1] for cause in zip(table.parents, parent_states, strict=True)]
    return _Label("cell", f"{name}, given {' and '.join(causes)}")


def _state_to_show(what_if: WhatIf, explained: Disease, variable: int) -> int:
    """Choose one of two states: a disease, or else what was observed, or else the second."""
    for disease in (explained, *what_if.patient.prepared.diseases):
        if disease.variable == variable:
            return disease.state
    observed = what_if.states.get(variable, UNCERTAIN)
    return 1 if observed == UNCERTAIN else observed


def _refitted(prepared: Prepared, overridden: Iterable[int]) -> set[int]:
    """Return the variables whose numbers cannot change without an overridden prior being fitted again.

    The posterior is not linear in those. A table with no parents is simply replaced, so its numbers are the request's.
    """
    conditionals = prepared.network.conditionals
    waiting = []
    for variable in overridden:
        if conditionals[variable].parents or not isinstance(conditionals[variable], Table):
            waiting.append(variable)
    found = set(waiting)
    while waiting:
        parents = set(conditionals[waiting.pop()].parents) - found
        found |= parents
        waiting += parents
    return found


def _left_out_notices(prepared: Prepared, too_large: list[int], refitted: list[int]) -> tuple[Notice, ...]:
    def names(variables: list[int]) -> str:
        return listed([prepared.variables[variable].name for variable in variables])

    notices = []
    if too_large:
        text = f"These tables are too large for their sensitivities to be found: {names(too_large)}."
        notices.append(Notice("NOT_SCORED", text))
    if refitted:
        text = f"These have no sensitivities, since an overridden prior is fitted to their numbers: {names(refitted)}."
        notices.append(Notice("NOT_SCORED", text))
    return tuple(notices)
