"""The diseases that are most easily taken for one, and the findings that tell them apart.

Nearness is the cosine between the square roots of two diseases' effects. The roots keep a few common findings from
deciding it alone.
"""

from collections.abc import Iterator

import numpy as np

from differentia.diagnosis._effects import Effects
from differentia.diagnosis._entropy import LEAST_CHANCE
from differentia.diagnosis._prepared import Prepared
from differentia.messages.answers import Answer
from differentia_store.network import FloatArray, Variable
from differentia_store.network.states import absent_and_present

_MOST_LOOK_ALIKES = 5
_MOST_SEPARATING = 3  # findings, on each side
_LEAST_GAP = 1e-9


class LookAlike(Answer, frozen=True):
    id: str
    name: str
    favouring_it: tuple[str, ...]  # findings, by name
    against_it: tuple[str, ...]


def look_alikes(prepared: Prepared, effects: Effects, disease: int) -> Iterator[LookAlike]:
    columns = np.flatnonzero(effects.states >= 0)  # so not the measurements'
    names = []
    for variable, state in zip(effects.variables[columns].tolist(), effects.states[columns].tolist(), strict=True):
        names.append(_name_of_state(prepared.variables[variable], state))
    is_named = np.array(names) != ""

    roots = effects.matrix[:, columns].sqrt()
    (profile,) = roots[[disease]].toarray()
    lengths = np.sqrt(roots.power(2).sum(axis=1) + LEAST_CHANCE)
    nearness = roots @ profile / lengths
    nearness[disease] = 0
    for other in np.argsort(-nearness, kind="stable")[:_MOST_LOOK_ALIKES].tolist():
        if nearness[other] <= 0:
            return
        (other_profile,) = roots[[other]].toarray()
        gaps = np.where(is_named, other_profile - profile, 0.0)
        rival = prepared.diseases[other]
        yield LookAlike(rival.id, rival.name, _widest(gaps, names), _widest(-gaps, names))


def _name_of_state(variable: Variable, state: int) -> str:
    """Return "Fever" or "Pain: severe", or nothing for a finding's absence."""
    absent, present = absent_and_present(variable.states)
    if state == absent:
        return ""
    if len(variable.states) == 2 and state == present:
        return variable.name
    return f"{variable.name}: {variable.states[state]}"


def _widest(gaps: FloatArray, names: list[str]) -> tuple[str, ...]:
    widest = np.argsort(-gaps)[:_MOST_SEPARATING]
    return tuple(names[column] for column in widest if gaps[column] > _LEAST_GAP)
