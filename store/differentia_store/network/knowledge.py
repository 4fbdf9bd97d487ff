"""What is known of findings and diseases besides their numbers: wording, gates, bands, costs, codes and genes."""

import math
from collections.abc import Sequence
from dataclasses import fields
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from differentia_store.errors import InvalidNetworkError
from differentia_store.network._validation import check_label
from differentia_store.network._values import Disease, Variable
from differentia_store.network.bands import bands_of
from differentia_store.network.states import absent_and_present, fold
from differentia_store.text.numbers import parse_number

LEAST_URGENT = 100
# Records give these of every patient. They count where a finding has the code.
SEX_CODE, ONSET_CODE = "LOINC:76689-9", "HP:0003674"
SEX_CODES = (SEX_CODE, "LOINC:46098-0", "SNOMED:263495000", "SNOMED:734000001", "SNOMED:184100006")
CODES_OF_SEXES = {"female": "SNOMED:248152002", "male": "SNOMED:248153007"}  # for a finding that is yes or no
AGE_CODES = ("LOINC:30525-0", "SNOMED:397669002", "SNOMED:424144002")
BACKGROUND_CODES = frozenset({ONSET_CODE, *SEX_CODES, *CODES_OF_SEXES.values(), *AGE_CODES})
# HPO's ages of onset, and the years at which they start. Congenital takes in all up to 28 days.
ONSETS = ("congenital", "infantile", "childhood", "juvenile", "young adult", "middle age", "late")
ONSET_STARTS = (-1, 0.077, 1, 5, 16, 40, 60)
ONSET_OF_TERM = {
    f"HP:{number:07}": onsets
    for onsets, numbers in {
        ("congenital",): (3577, 3623, 30674, 11460, 11461, 34197, 34198, 34199),
        ("infantile",): (3593,),
        ("childhood",): (11463,),
        ("juvenile",): (3621,),
        ("young adult",): (11462, 25708, 25709, 25710),
        ("middle age",): (3596,),
        ("late",): (3584,),
        ("infantile", "childhood", "juvenile"): (410280,),
        ("young adult", "middle age", "late"): (3581,),
    }.items()
    for number in numbers
}
_USUAL = ("normal", "never", "nowhere", "nil", "healthy")
_DEFAULTS = {kind: {each.name: each.default for each in fields(kind) if each.kw_only} for kind in (Variable, Disease)}
_VALUES = {kind: (attrgetter(*defaults), tuple(defaults.values())) for kind, defaults in _DEFAULTS.items()}


class FindingError(InvalidNetworkError):
    """A fault that a reader of tables can trace to a row."""

    finding = ""


class Gate(NamedTuple):
    variable: int
    states: tuple[int, ...]  # in which the follow-up is asked


def knowledge_of(item: Variable | Disease) -> dict[str, Any]:
    """Return the parts that are set."""
    values, defaults = _VALUES[type(item)]
    if values(item) == defaults:
        return {}
    return {name: value for name, default in _DEFAULTS[type(item)].items() if (value := getattr(item, name)) != default}


def plain_knowledge(variables: Sequence[Variable], diseases: Sequence[Disease]) -> dict[str, Any]:
    """Return it by id, as it is stored and digested."""
    known = {
        key: {item.id: msgspec.to_builtins(own) for item in items if (own := knowledge_of(item))}
        for key, items in (("variables", variables), ("diseases", diseases))
    }
    return {key: own for key, own in known.items() if own}


@lru_cache(maxsize=4096)
def lacking_state(states: tuple[str, ...]) -> int | None:
    """Return the state of a patient who does not have the finding, if a name tells."""
    absent, present = absent_and_present(states)
    usual = [at for at, state in enumerate(states) if fold(state) in _USUAL or (len(states) == 2 and present == 1 - at)]
    return usual[0] if absent is None and len(usual) == 1 else absent


@lru_cache(maxsize=4096)
def present_states(states: tuple[str, ...]) -> tuple[int, ...]:
    """Return the states that count as present. Where the names do not tell, those are all but the first."""
    absent, present = lacking_state(states), absent_and_present(states)[1]
    if absent is None and present is not None:
        return (present,)
    return tuple(state for state in range(len(states)) if state != (absent or 0))


def _fault(finding: Variable, text: str) -> FindingError:
    error = FindingError(f"{finding.id!r} {text}")
    error.finding = finding.id
    return error


def _position(label: str, labels: dict[str, int]) -> int | None:
    return labels.get(label, labels.get(fold(label)))


def _by_label(labels: Sequence[str]) -> dict[str, int]:
    return {fold(label): at for at, label in enumerate(labels)} | {label: at for at, label in enumerate(labels)}


def _gate(finding: Variable, variables: Sequence[Variable], ids: dict[str, int]) -> Gate:
    text = finding.asked_if
    name, _, wanted = (text, "", "") if _position(text, ids) is not None else map(str.strip, text.partition("="))
    if (at := _position(name, ids)) is None or not variables[at].states or variables[at].hidden:
        raise _fault(finding, f"is asked if {name!r}, which is not the id of a finding with states.")
    states = variables[at].states
    if not wanted:
        return Gate(at, present_states(states))
    names = _by_label(states)
    chosen = [_position(each.strip(), names) for each in ([wanted] if wanted in states else wanted.split("|"))]
    if None in chosen:
        raise _fault(finding, f"is asked if {text!r}, but the states of {name!r} are {', '.join(states[:12])}.")
    return Gate(at, tuple(sorted({each for each in chosen if each is not None})))


def gates_of(variables: Sequence[Variable]) -> dict[int, Gate]:
    """Return each follow-up's gate. A gate that is itself a follow-up comes before its own."""
    follow_ups = [at for at, each in enumerate(variables) if each.asked_if]
    ids = _by_label([each.id for each in variables]) if follow_ups else {}
    gates = {at: _gate(variables[at], variables, ids) for at in follow_ups}
    try:
        order = list(TopologicalSorter({at: [gate.variable] for at, gate in gates.items()}).static_order())
    except CycleError as error:
        cycle = [variables[at] for at in error.args[1]]
        raise _fault(cycle[0], f"is in a cycle of gates: {' -> '.join(each.id for each in cycle)}.") from None
    return {at: gates[at] for at in order if at in gates}


def _check_finding(finding: Variable) -> None:
    for text in filter(None, (finding.question, finding.asked_if, *finding.bands)):
        check_label(text, f"question, gate or band of {finding.id!r}")
    for source in finding.sources:
        check_label(source.text, f"source of {finding.id!r}")
    if finding.cost is not None and not 0 < finding.cost < math.inf:
        raise _fault(finding, f"costs {finding.cost}; a cost must be above 0 and finite.")
    if finding.urgency and not finding.states:
        raise _fault(finding, "is continuous, so it cannot be a red flag. Give it bands, or no urgency.")
    bands = bands_of(finding) if finding.bands or finding.unit else ()
    if finding.bands and not len(bands) == len(finding.bands) == len(finding.states):
        raise _fault(finding, "needs a band such as '[18, 65)' for each of its states, and no two may overlap.")
    if finding.unit and finding.states and not bands:
        raise _fault(finding, "has states and no bands, so it cannot have a unit.")
    for state, band in zip(finding.states, bands, strict=False):
        if (number := parse_number(state)) is not None and not band.holds(number):
            raise _fault(finding, f"has a state {state!r} outside its band {band}, so a number could mean either.")


def check_knowledge(variables: Sequence[Variable], diseases: Sequence[Disease]) -> None:
    items: list[Variable | Disease] = [*variables, *diseases]
    for item in (each for each in items if knowledge_of(each) or (isinstance(each, Variable) and each.unit)):
        for code in (*item.codes, *(item.genes if isinstance(item, Disease) else ())):
            check_label(code, f"code or gene of {item.id!r}")
        if item.urgency is not None and not (type(item.urgency) is int and 1 <= item.urgency <= LEAST_URGENT):
            raise InvalidNetworkError(f"The urgency of {item.id!r} must be a whole number from 1 to {LEAST_URGENT}.")
        if isinstance(item, Variable):
            _check_finding(item)
    gates_of(variables)


def source_text(finding: Variable, disease: str, state: str) -> str:
    """Return where the link from a disease to this state of a finding comes from."""
    return "; ".join(each.text for each in finding.sources if each.disease == disease and each.state in ("", state))
