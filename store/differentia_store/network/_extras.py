"""What a network can carry beside its distributions: an ontology, a course, levels of triage and the like."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal

import msgspec
import numpy as np

from differentia_store.errors import InvalidNetworkError
from differentia_store.network._actions import Action, check_actions, check_harms
from differentia_store.network._training import Training, check_training
from differentia_store.network._validation import ROUNDING_TOLERANCE, check_label
from differentia_store.network._values import Conditional, Disease, Variable
from differentia_store.network.durations import DAYS_IN
from differentia_store.network.knowledge import LEAST_URGENT, is_yes_or_no
from differentia_store.network.states import fold

Row = tuple[float, ...]
_MARK_DIGITS = 12  # networks store their marks, so this must never change


class _StoredAsJson(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Stored and digested as its JSON, so a field may be added, with a default, but never renamed."""


class Ontology(_StoredAsJson, frozen=True, kw_only=True):
    """How findings' terms relate. Everything is given by id."""

    broader: dict[str, tuple[str, ...]] = {}  # what each finding is a kind of
    retired: dict[str, str | None] = {}  # each old id's successor, if it has one
    unused: dict[str, str] = {}  # terms that are no findings, such as ages of onset, with their names
    consider: dict[str, tuple[str, ...]] = {}  # what may have been meant by a retired id that has no successor
    loose_names: dict[str, tuple[str, ...]] = {}  # what else a note may call a finding; no request may
    other_genes: tuple[str, ...] = ()  # symbols that are right, though none of the diseases has them
    # By term, the diseases that nearly always have it, so that its denial counts for more than their links say.
    hallmarks: dict[str, tuple[str, ...]] | None = None


class Weight(_StoredAsJson, frozen=True, kw_only=True):
    """What a finding adds to each stage's log odds: when it is in `state`, or for each unit above `centre`."""

    finding: str
    state: str | None = None
    centre: float | None = None
    by_stage: Row


class Course(_StoredAsJson, frozen=True, kw_only=True):
    """How the one disease variable, the stage, changes between visits. Rows and columns follow its states.

    Give `matrix` for a step at each visit, or `rates` for visits at any times. With `weights`, the matrix is that of a
    maximum-entropy model: each row, and `initial`, is tilted by the visit's findings.
    """

    initial: Row
    matrix: tuple[Row, ...] | None = None
    rates: tuple[Row, ...] | None = None  # for each unit of time; the diagonal is 0
    exactly_timed: tuple[str, ...] = ()  # absorbing stages whose visit is the moment of entry, such as death
    weights: tuple[Weight, ...] | None = None
    time_unit: str = ""  # hours, days, weeks, months or years; rates need one to take dates


class Level(_StoredAsJson, frozen=True):
    """What a level of triage is called, and what a patient at it should do."""

    urgency: int
    name: str
    advice: str = ""


class StatedNumber(_StoredAsJson, frozen=True):
    """A number as its author wrote it. `kind` is its column in the tables, and `finding` may be any risk factor's id.

    With no `state`, it is about the finding's presence.
    """

    kind: Literal["prior", "odds_ratio", "prevalence", "leak", "specificity", "probability", "sensitivity"]
    value: float
    disease: str = ""
    finding: str = ""
    state: str = ""


Stated = dict[str, tuple[StatedNumber, ...]]  # by the id of the variable whose conditional they give; see `stated.py`


class Extras(_StoredAsJson, frozen=True, kw_only=True):
    """All that a network carries beside its variables, conditionals, diseases and metadata."""

    ontology: Ontology | None = None
    temperature: float | None = None
    course: Course | None = None
    error_rate: float | None = None
    built_from: tuple[str, ...] | None = None  # see `case_mark`
    levels: tuple[Level, ...] | None = None
    stated: Stated | None = None
    actions: tuple[Action, ...] | None = None
    training: Training | None = None

    def plain(self) -> dict[str, Any]:
        """Return the parts that are set, as the dicts, lists and numbers of JSON."""
        values: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return values


def case_mark(diagnoses: Iterable[str], present: Iterable[str]) -> str:
    """Return a short hash, by which a case that a network was built from is known again, whatever its id."""
    names = {fold(name) for name in (*diagnoses, *present)}
    text = "\n".join(sorted(names))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:_MARK_DIGITS]


def sole_disease_variable(variables: Sequence[Variable], diseases: Sequence[Disease]) -> int | None:
    """Return the variable whose states are the diseases, if a patient has exactly one."""
    disease_variables = {disease.variable for disease in diseases}
    if len(disease_variables) != 1:
        return None
    (position,) = disease_variables
    if len(variables[position].states) != len(diseases):
        return None
    return position


def checked_extras(
    unchecked: Extras, variables: Sequence[Variable], conditionals: Sequence[Conditional], diseases: Sequence[Disease]
) -> Extras:
    """Check the extras against the network's other parts, and return a copy in canonical form."""
    extras = _canonical(unchecked)
    if extras.ontology is not None:
        _check_ontology(extras.ontology, variables)
        _check_hallmarks(extras.ontology, variables, diseases)
    check_levels(extras.levels or ())
    if extras.training is not None:
        check_training(extras.training)
    check_harms(variables, diseases)
    check_actions(extras.actions or (), variables, diseases)
    if extras.error_rate is not None and not 0 <= extras.error_rate < 0.5:
        raise InvalidNetworkError(f"The error_rate is {extras.error_rate}; it must be at least 0, and below 0.5.")
    if extras.temperature is not None and not 0.01 <= extras.temperature <= 100:
        raise InvalidNetworkError(f"The temperature is {extras.temperature}; it must be from 0.01 to 100.")
    if extras.temperature is None and extras.course is None:
        return extras

    stage = sole_disease_variable(variables, diseases)
    if stage is None:
        raise InvalidNetworkError("Only a network of exactly one disease can have a temperature or a course.")
    if extras.course is not None:
        if conditionals[stage].parents:
            raise InvalidNetworkError("In a network with a course, the stage cannot have parents.")
        _check_course(extras.course, variables[stage].states, variables)
    return extras


def _from_numpy(array_or_scalar: Any) -> Any:
    return array_or_scalar.tolist()


def _canonical(unchecked: Extras) -> Extras:
    """Check the types, turn lists and arrays into tuples, and put what has no order in a fixed one."""
    try:
        plain = msgspec.to_builtins(unchecked, enc_hook=_from_numpy)
        extras = msgspec.convert(plain, Extras)
    except (msgspec.ValidationError, AttributeError) as error:
        raise InvalidNetworkError(f"{error}.") from None
    marks = extras.built_from and tuple(sorted(set(extras.built_from)))
    levels = tuple(sorted(extras.levels or (), key=lambda level: level.urgency))
    return msgspec.structs.replace(
        extras, built_from=marks, levels=levels or None, stated=extras.stated or None, actions=extras.actions or None
    )


def check_levels(levels: Sequence[Level]) -> None:
    urgencies = set()
    for level in levels:
        if level.urgency in urgencies or not 1 <= level.urgency <= LEAST_URGENT:
            raise InvalidNetworkError(f"The level {level.urgency} is repeated, or is not from 1 to {LEAST_URGENT}.")
        urgencies.add(level.urgency)
        check_label(level.name, f"name of level {level.urgency}")
        if level.advice:
            check_label(level.advice, f"advice of level {level.urgency}")


def _check_ontology(ontology: Ontology, variables: Sequence[Variable]) -> None:
    states_by_id = {variable.id: variable.states for variable in variables}
    _check_terms_are_yes_or_no(ontology, states_by_id)
    _check_terms_out_of_use(ontology, states_by_id)
    try:
        TopologicalSorter(ontology.broader).prepare()
    except CycleError as error:
        raise InvalidNetworkError(f"The ontology has a cycle: {' -> '.join(error.args[1])}.") from None


def _check_hallmarks(ontology: Ontology, variables: Sequence[Variable], diseases: Sequence[Disease]) -> None:
    if ontology.hallmarks is None:
        return
    if sole_disease_variable(variables, diseases) is None:
        raise InvalidNetworkError("An ontology's hallmarks need a network of exactly one disease.")
    ids = {disease.id for disease in diseases}
    for term, of_term in ontology.hallmarks.items():
        if unknown := set(of_term) - ids:
            raise InvalidNetworkError(f"{term!r} is a hallmark of {min(unknown)!r}, which is not a disease.")


def _check_terms_are_yes_or_no(ontology: Ontology, states_by_id: Mapping[str, tuple[str, ...]]) -> None:
    distinct_states = set(states_by_id.values())
    yes_or_no = {states for states in distinct_states if is_yes_or_no(states)}
    terms = {*ontology.broader, *(ontology.hallmarks or ())}
    for broader_terms in ontology.broader.values():
        terms.update(broader_terms)
    for term in terms:
        if states_by_id.get(term) not in yes_or_no:
            raise InvalidNetworkError(f"The ontology's term {term!r} is not a variable that is present or absent.")


def _check_terms_out_of_use(ontology: Ontology, states_by_id: Mapping[str, tuple[str, ...]]) -> None:
    for term, label in (*ontology.retired.items(), *ontology.unused.items()):
        check_label(term, "ontology's term")
        if label is not None:
            check_label(label, f"entry for {term!r}")
        if term in states_by_id:
            raise InvalidNetworkError(f"{term!r} is a variable, so it cannot be retired or unused.")
    for term, successor in ontology.retired.items():
        if successor is not None and successor not in states_by_id and successor not in ontology.unused:
            raise InvalidNetworkError(f"{term!r} is replaced by {successor!r}, which the network lacks.")


def _check_course(course: Course, stages: Sequence[str], variables: Sequence[Variable]) -> None:
    _check_course_shape(course, len(stages))
    _check_course_numbers(course)
    if course.time_unit and course.time_unit not in DAYS_IN:
        raise InvalidNetworkError(f"The course's time_unit must be one of {', '.join(DAYS_IN)}.")
    for stage in course.exactly_timed:
        if not course.rates or stage not in stages or any(course.rates[stages.index(stage)]):
            raise InvalidNetworkError(f"To be exactly timed, {stage!r} must be a stage whose rates are all 0.")
    by_id = {variable.id: variable for variable in variables}
    for weight in course.weights or ():
        if not _weight_fits(weight, by_id.get(weight.finding)):
            raise InvalidNetworkError(f"The course's weight for {weight.finding!r} fits no finding or state.")


def _check_course_shape(course: Course, stage_count: int) -> None:
    if course.matrix is not None and course.rates is None:
        transitions = course.matrix
    elif course.rates is not None and course.matrix is None and course.weights is None:
        transitions = course.rates
    else:
        raise InvalidNetworkError("A course needs either a matrix, which may have weights, or rates.")
    weight_rows = [weight.by_stage for weight in course.weights or ()]
    rows = [course.initial, *transitions, *weight_rows]
    is_complete = len(transitions) == stage_count and all(len(row) == stage_count for row in rows)
    if not is_complete or not np.isfinite(rows).all():
        raise InvalidNetworkError(f"Each row of the course needs a finite number for each of {stage_count} stages.")


def _check_course_numbers(course: Course) -> None:
    for row in (course.initial, *(course.matrix or ())):
        if min(row) < 0 or abs(sum(row) - 1) > ROUNDING_TOLERANCE:
            raise InvalidNetworkError(f"The course's row {row} must be probabilities that sum to 1.")
    if course.rates and (np.min(course.rates) < 0 or np.trace(course.rates) != 0):
        raise InvalidNetworkError("The course's rates cannot be negative, and those on the diagonal must be 0.")


def _weight_fits(weight: Weight, finding: Variable | None) -> bool:
    if finding is None:
        return False
    if finding.states:
        return weight.state in finding.states and weight.centre is None
    return weight.state is None and math.isfinite(weight.centre or 0)
