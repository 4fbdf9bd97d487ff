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
from differentia_store.network.durations import parse_duration
from differentia_store.network.states import absent_and_present, fold
from differentia_store.text.numbers import parse_number

LEAST_URGENT = 100
# Records give these of every patient. They count where a finding has the code.
SEX_CODE = "LOINC:76689-9"
ONSET_CODE = "HP:0003674"
SEX_CODES = (SEX_CODE, "LOINC:46098-0", "SNOMED:263495000", "SNOMED:734000001", "SNOMED:184100006")
CODES_OF_SEXES = {"female": "SNOMED:248152002", "male": "SNOMED:248153007"}  # for a finding that is yes or no
AGE_CODES = ("LOINC:30525-0", "SNOMED:397669002", "SNOMED:424144002")
BACKGROUND_CODES = frozenset({ONSET_CODE, *SEX_CODES, *CODES_OF_SEXES.values(), *AGE_CODES})
# HPO's ages of onset, and the years at which they start. Congenital takes in all up to 28 days.
ONSETS = ("congenital", "infantile", "childhood", "juvenile", "young adult", "middle age", "late")
ONSET_STARTS = (-1, 0.077, 1, 5, 16, 40, 60)
_TERMS_OF_ONSETS = {
    ("congenital",): (3577, 3623, 30674, 11460, 11461, 34197, 34198, 34199),
    ("infantile",): (3593,),
    ("childhood",): (11463,),
    ("juvenile",): (3621,),
    ("young adult",): (11462, 25708, 25709, 25710),
    ("middle age",): (3596,),
    ("late",): (3584,),
    ("infantile", "childhood", "juvenile"): (410280,),
    ("young adult", "middle age", "late"): (3581,),
}
ONSET_OF_TERM = {f"HP:{number:07}": onsets for onsets, numbers in _TERMS_OF_ONSETS.items() for number in numbers}
# The modes of inheritance, each with its term in HPO.
INHERITANCES = {
    "autosomal dominant": "HP:0000006",
    "autosomal recessive": "HP:0000007",
    "X-linked": "HP:0001417",
    "X-linked dominant": "HP:0001423",
    "X-linked recessive": "HP:0001419",
    "Y-linked": "HP:0001450",
    "mitochondrial": "HP:0001427",
}
_MOST_STATES_LISTED = 12
_BACKGROUND_NAMES = ("sex", "gender", "age", "onset", "age of onset")
_USUAL_STATES = ("normal", "never", "nowhere", "nil", "healthy")


class _KnowledgeFields:
    """The keyword-only fields of `Variable` or of `Disease`, which are the ones that hold knowledge."""

    def __init__(self, kind: type[Variable] | type[Disease]) -> None:
        self.defaults = {field.name: field.default for field in fields(kind) if field.kw_only}
        self.default_values = tuple(self.defaults.values())
        self.values_of = attrgetter(*self.defaults)


_FIELDS = {Variable: _KnowledgeFields(Variable), Disease: _KnowledgeFields(Disease)}


class FindingError(InvalidNetworkError):
    """A fault that a reader of tables can trace to a row."""

    finding = ""


class Gate(NamedTuple):
    """What must be so before a follow-up question is asked."""

    variable: int
    states: tuple[int, ...]  # in which the follow-up is asked


def knowledge_of(subject: Variable | Disease) -> dict[str, Any]:
    """Return the fields of knowledge that are set."""
    known_fields = _FIELDS[type(subject)]
    if known_fields.values_of(subject) == known_fields.default_values:  # a quick way out for most of a large network
        return {}
    knowledge = {}
    for name, default in known_fields.defaults.items():
        value = getattr(subject, name)
        if value != default:
            knowledge[name] = value
    return knowledge


def plain_knowledge(variables: Sequence[Variable], diseases: Sequence[Disease]) -> dict[str, Any]:
    """Return all the knowledge by id, as it is stored and digested."""
    plain: dict[str, Any] = {}
    for key, subjects in (("variables", variables), ("diseases", diseases)):
        for subject in subjects:
            if knowledge := knowledge_of(subject):
                plain.setdefault(key, {})[subject.id] = msgspec.to_builtins(knowledge)
    return plain


@lru_cache(maxsize=4096)
def lacking_state(states: tuple[str, ...]) -> int | None:
    """Return the state of a patient who does not have the finding, if a name tells."""
    absent, present = absent_and_present(states)
    if absent is not None:
        return absent
    candidates = {position for position, state in enumerate(states) if is_usual(state)}
    if len(states) == 2 and present is not None:
        candidates.add(1 - present)
    elif len(states) == 2:
        candidates.update(position for position in (0, 1) if _denies(states[position], states[1 - position]))
    return candidates.pop() if len(candidates) == 1 else None


def _denies(state: str, other: str) -> bool:
    """Say whether a state is the other's denial, as "not detected" and "-ve" are."""
    other = fold(other)
    return fold(state) in (f"not {other}", f"non-{other}", f"non{other}") or (fold(state), other) == ("-ve", "+ve")


def is_usual(state: str) -> bool:
    return fold(state) in _USUAL_STATES


@lru_cache(maxsize=4096)
def present_states(states: tuple[str, ...]) -> tuple[int, ...]:
    """Return the states that count as present. Where the names do not tell, those are all but the first."""
    lacking = lacking_state(states)
    if lacking is None:
        _, present = absent_and_present(states)
        if present is not None:
            return (present,)
        lacking = 0
    return tuple(state for state in range(len(states)) if state != lacking)


def inheritance_named(name: str) -> str | None:
    """Return the mode that a name means, in any letter case, or as AD, AR, XL, XLD or XLR."""
    folded = fold(name).removesuffix(" inheritance")
    for mode in INHERITANCES:
        initials = "".join(word[0] for word in fold(mode).replace("-", " ").split())
        if folded == fold(mode) or (folded == initials and len(initials) > 1):
            return mode
    return None


def is_background(finding: Variable) -> bool:
    """Say whether it is the patient's sex, age or age of onset, by its codes or its name."""
    return fold(finding.name) in _BACKGROUND_NAMES or not BACKGROUND_CODES.isdisjoint((finding.id, *finding.codes))


def is_yes_or_no(states: tuple[str, ...]) -> bool:
    return len(states) == 2 and None not in absent_and_present(states)


def first_states(states: Sequence[str]) -> str:
    """List as many of them as a message has room for."""
    return ", ".join(states[:_MOST_STATES_LISTED])


def has_a_label_each(states: Sequence[str], labels: Sequence[str]) -> bool:
    return len(states) == len(labels) == len(set(map(fold, labels)))


def _fault(finding: Variable, text: str) -> FindingError:
    error = FindingError(f"{finding.id!r} {text}")
    error.finding = finding.id
    return error


def _positions_by_label(labels: Sequence[str]) -> dict[str, int]:
    """Index the labels both folded and as they are spelt. The exact spelling wins."""
    folded = {fold(label): position for position, label in enumerate(labels)}
    exact = {label: position for position, label in enumerate(labels)}
    return folded | exact


def _position(label: str, positions: dict[str, int]) -> int | None:
    if label in positions:
        return positions[label]
    return positions.get(fold(label))


def _parse_gate(finding: Variable, variables: Sequence[Variable], positions: dict[str, int]) -> Gate:
    """Read a follow-up's `asked_if`: FINDING, FINDING=STATE, or FINDING=STATE|STATE."""
    text = finding.asked_if
    if _position(text, positions) is not None:  # an id may itself hold "="
        name, wanted = text, ""
    else:
        name, _, wanted = map(str.strip, text.partition("="))
    position = _position(name, positions)
    if position is None or not variables[position].states or variables[position].hidden:
        raise _fault(finding, f"is asked if {name!r}, which is not the id of a finding with states.")
    states = variables[position].states
    if not wanted:
        return Gate(position, present_states(states))

    state_positions = _positions_by_label(states)
    labels = [wanted] if wanted in states else wanted.split("|")
    opening_states = set()
    for label in labels:
        state = _position(label.strip(), state_positions)
        if state is None:
            raise _fault(finding, f"is asked if {text!r}, but the states of {name!r} are {first_states(states)}.")
        opening_states.add(state)
    return Gate(position, tuple(sorted(opening_states)))


def gates_of(variables: Sequence[Variable]) -> dict[int, Gate]:
    """Return each follow-up's gate, by position. A gate that is itself a follow-up comes before its own follow-ups."""
    follow_ups = [position for position, variable in enumerate(variables) if variable.asked_if]
    if not follow_ups:
        return {}
    positions = _positions_by_label([variable.id for variable in variables])
    gates = {follow_up: _parse_gate(variables[follow_up], variables, positions) for follow_up in follow_ups}
    waits_for = {follow_up: [gate.variable] for follow_up, gate in gates.items()}
    try:
        order = list(TopologicalSorter(waits_for).static_order())
    except CycleError as error:
        cycle = [variables[position] for position in error.args[1]]
        raise _fault(cycle[0], f"is in a cycle of gates: {' -> '.join(member.id for member in cycle)}.") from None
    return {position: gates[position] for position in order if position in gates}


def check_knowledge(variables: Sequence[Variable], diseases: Sequence[Disease]) -> None:
    """Raise InvalidNetworkError unless all the knowledge is valid."""
    for variable in variables:
        if knowledge_of(variable) or variable.unit:
            _check_codes_and_urgency(variable, variable.codes)
            _check_finding(variable)
            _check_bands(variable)
    for disease in diseases:
        _check_codes_and_urgency(disease, disease.codes + disease.genes)
        if unknown := set(disease.inheritance) - INHERITANCES.keys():
            modes = ", ".join(INHERITANCES)
            raise InvalidNetworkError(f"The inheritance {min(unknown)!r} of {disease.id!r} is not one of {modes}.")
    gates_of(variables)


def _check_codes_and_urgency(subject: Variable | Disease, codes: Sequence[str]) -> None:
    for code in codes:
        check_label(code, f"code or gene of {subject.id!r}")
    urgency = subject.urgency
    if urgency is not None and not (type(urgency) is int and 1 <= urgency <= LEAST_URGENT):
        raise InvalidNetworkError(f"The urgency of {subject.id!r} must be a whole number from 1 to {LEAST_URGENT}.")


def _check_finding(finding: Variable) -> None:
    for text in (finding.question, finding.asked_if, finding.group, *finding.bands):
        if text:
            check_label(text, f"question, gate, group or band of {finding.id!r}")
    for label in finding.labels:
        check_label(label, f"label of {finding.id!r}")
    if finding.labels and not has_a_label_each(finding.states, finding.labels):
        raise _fault(finding, "needs a label of its own for each of its states.")
    if finding.group and not is_yes_or_no(finding.states):
        raise _fault(finding, "is not yes or no, so it cannot be in a group.")
    for source in finding.sources:
        check_label(source.text, f"source of {finding.id!r}")
    if finding.cost is not None and not 0 < finding.cost < math.inf:
        raise _fault(finding, f"costs {finding.cost}; a cost must be above 0 and finite.")
    if finding.urgency and not finding.states:
        raise _fault(finding, "is continuous, so it cannot be a red flag. Give it bands, or no urgency.")
    if finding.valid_for:
        try:
            parse_duration(str(finding.valid_for))
        except InvalidNetworkError as error:
            raise _fault(finding, f"has a valid_for that cannot be used: {error}") from None


def _check_bands(finding: Variable) -> None:
    if not finding.bands and not finding.unit:
        return
    bands = bands_of(finding)
    if finding.bands and not len(bands) == len(finding.bands) == len(finding.states):
        raise _fault(finding, "needs a band such as '[18, 65)' for each of its states, and no two may overlap.")
    if finding.unit and finding.states and not bands:
        raise _fault(finding, "has states and no bands, so it cannot have a unit.")
    for state, band in zip(finding.states, bands, strict=False):
        number = parse_number(state)
        if number is not None and not band.holds(number):
            raise _fault(finding, f"has a state {state!r} outside its band {band}, so a number could mean either.")


def source_text(finding: Variable, disease: str, state: str) -> str:
    """Return where the link from a disease to this state of a finding comes from."""
    texts = [source.text for source in finding.sources if source.disease == disease and source.state in ("", state)]
    return "; ".join(texts)
