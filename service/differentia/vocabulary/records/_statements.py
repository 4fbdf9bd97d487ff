"""The value that a record's statements give one finding."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from differentia.errors import InvalidArgumentError, UnknownStateError
from differentia.messages.answers import NoteValue, UsedFinding
from differentia.messages.records import ABSENT, PRESENT, Statement, day_of, latest
from differentia.messages.values import Value
from differentia.vocabulary._names import LONGEST_ECHO, listed
from differentia.vocabulary._resolver import Referent, Resolver
from differentia.vocabulary.values import (
    DoubtfulUnitError,
    ParsedValue,
    Weights,
    converter,
    describe_unit,
    named_state,
    outside_bands,
    possible_states,
    recorded_yes_or_no,
)
from differentia_store.network import Disease, Variable
from differentia_store.network.bands import Band, bands_of, parse_interval
from differentia_store.network.knowledge import is_yes_or_no, lacking_state, present_states
from differentia_store.network.states import absent_and_present, fold
from differentia_store.text.numbers import parse_number, split_unit

_LONGEST_UNIT_SHOWN = 40
_DIPSTICK_GRADE = re.compile(r"[1-4] ?\+")  # which is no range, though "65+" is one


class KnownStatement(NamedTuple):
    """A statement, with what the one of its codes that the network knows means."""

    referent: Referent
    statement: Statement

    @property
    def code(self) -> str:
        return self.referent.name

    @property
    def time(self) -> str:
        return self.statement.time


class RecordedFinding(NamedTuple):
    """What the record says of one variable."""

    variable: int
    parsed: ParsedValue
    code: str
    value: Value | Band  # in the network's unit
    statement: Statement  # that dates it
    description: str
    shown: tuple[UsedFinding, ...]  # itself, or each of the diseases that it refutes

    def as_observation(self) -> tuple[str, Value]:
        """Return it as a caller would have given it."""
        return self.code, str(self.value) if isinstance(self.value, Band) else self.value


class UnusableError(Exception):
    """One finding is left out, and the rest of the record still counts."""


def agreed_finding(
    resolver: Resolver, variable: int, statements: Sequence[KnownStatement], skip_unknown: bool
) -> RecordedFinding:
    """Return what the statements say of the variable. They are equally late, and so must agree."""
    try:
        values = [_value_of(resolver, variable, known) for known in statements]
        parsed = [resolver.parse(known.referent, value) for known, value in zip(statements, values, strict=True)]
    except DoubtfulUnitError as doubt:
        raise UnusableError(str(doubt)) from None
    except InvalidArgumentError as error:
        if not skip_unknown:
            way_out = "Give its value with `observations=`, or go on without the record's with `skip_unknown=True`."
            raise type(error)(f"{error} {way_out}") from None
        if isinstance(error, UnknownStateError):
            raise UnusableError("its value fits no state") from None
        raise UnusableError("its unit cannot be converted") from None
    if len(set(parsed)) > 1:
        texts = dict.fromkeys(_as_text(known.statement) for known in statements)
        raise UnusableError(f"its values differ, and none is the latest ({listed(list(texts))})")
    known = statements[0]
    finding = resolver.variables.items[variable]
    description = _describe(finding, parsed[0], known.statement)
    shown = _shown(finding, known, values[0], parsed[0])
    return RecordedFinding(variable, parsed[0], known.code, values[0], known.statement, description, (shown,))


def _shown(finding: Variable, known: KnownStatement, value: Value | Band, parsed: ParsedValue) -> UsedFinding:
    """Return the finding as an answer lists it."""
    statement = known.statement
    states = [finding.states[state] for state in possible_states(parsed)] if finding.states else []
    state = states[0] if len(states) == 1 else ""
    plain: NoteValue
    if isinstance(value, bool):
        plain = state
    elif isinstance(value, Band) or not isinstance(value, float | tuple):
        plain = str(value)
    else:
        plain = value
    recorded = _as_text(statement)
    return UsedFinding(finding.id, finding.name, plain, state, recorded, statement.time, statement.resource, known.code)


def unrefuted_diseases(resolver: Resolver, variable: int, statements: Sequence[KnownStatement]) -> RecordedFinding:
    """Return the diseases that the record leaves possible, where a patient has exactly one.

    Only refutations count, since an earlier diagnosis would decide the answer by itself.
    """
    histories = defaultdict[Disease, list[KnownStatement]](list)
    for known in statements:
        disease = known.referent.disease or resolver.diseases.items[resolver.diseases.find(known.code)]
        histories[disease].append(known)
    refuted = set()
    shown = []
    for disease, history in histories.items():
        last = latest(history)
        if all(known.statement.value == ABSENT for known in last):
            refuted.add(disease.state)
            shown.append(_refutation(disease, last[0]))
    diagnosis = resolver.variables.items[variable]
    if not refuted or len(refuted) == len(diagnosis.states):
        names = listed([disease.name for disease in histories])
        raise UnusableError(f"it is what the network is asked ({names})")

    possible = tuple(name for state, name in enumerate(diagnosis.states) if state not in refuted)
    weights = Weights(tuple(0.0 if state in refuted else 1.0 for state in range(len(diagnosis.states))))
    refutations = [known for known in statements if known.statement.value == ABSENT]
    oldest = min(refutations, key=attrgetter("time"))
    description = "; ".join(f"{known.code} {ABSENT}" for known in refutations)
    return RecordedFinding(variable, weights, diagnosis.id, possible, oldest.statement, description, tuple(shown))


def _refutation(disease: Disease, known: KnownStatement) -> UsedFinding:
    statement = known.statement
    return UsedFinding(disease.id, disease.name, ABSENT, ABSENT, ABSENT, statement.time, statement.resource, known.code)


def _as_text(statement: Statement) -> str:
    value = statement.value
    if not value and statement.states:
        value = statement.states[0]
    unit = statement.units[0] if statement.units else ""
    return f"{value} {unit}".strip()[:LONGEST_ECHO]


def _describe(finding: Variable, parsed: ParsedValue, statement: Statement) -> str:
    """Return a phrase such as "Fever present (38.5 Cel, 2024-03-01)"."""
    shown = _as_text(statement)
    state = finding.states[parsed] if isinstance(parsed, int) else shown
    details = []
    if shown and fold(shown) != fold(state):
        details.append(shown)
    if statement.time:
        details.append(day_of(statement.time))
    if details:
        return f"{finding.name} {state} ({', '.join(details)})"
    return f"{finding.name} {state}"


def _value_of(resolver: Resolver, variable: int, known: KnownStatement) -> Value | Band:
    """Read a statement as the first of these that fits: a diagnosis, a quantity, a state, yes or no, several states."""
    finding = resolver.variables.items[variable]
    code = known.code
    statement = known.statement
    if resolver.diseases.get(code) is not None and statement.value in (PRESENT, ABSENT):
        return statement.value == PRESENT
    quantity = _quantity(finding, statement) if _may_be_a_quantity(finding, statement) else None
    if quantity is not None:
        return quantity
    for name in _names_of_states(finding, statement):
        state = named_state(finding.states, name)
        if state is not None:
            return finding.states[state]
    presence = _presence(finding, statement)
    if presence is not None:
        return presence
    if "|" in statement.value and resolver.can_be(code, statement.value):
        return tuple(statement.value.split("|"))
    raise UnusableError(f"it cannot be {_as_text(statement)!r}")


def _may_be_a_quantity(finding: Variable, statement: Statement) -> bool:
    """Say whether to try the value as a number or a range. Text such as "2+" or "0-5" may be a state's name instead."""
    text = statement.value
    if any(statement.units) or parse_number(text) is not None:
        return True
    return bool(text) and named_state(finding.states, text) is None and not _DIPSTICK_GRADE.fullmatch(text)


def _names_of_states(finding: Variable, statement: Statement) -> list[str]:
    """Return what may name a state. The code N of a value called "Normal" is not the N of the states N and Y."""
    names = [*statement.states, statement.value]
    has_words = any(len(name) > 1 and ":" not in name for name in statement.states)
    if is_yes_or_no(finding.states) and has_words:
        return [name for name in names if len(name) > 1]
    return names


def _quantity(finding: Variable, statement: Statement) -> float | Band | str | None:
    """Return the statement's number or range in the network's unit, or None if it has neither."""
    quantity = statement.quantity
    unit = ""
    if quantity is None:
        quantity, unit = _parse_quantity(statement.value)
    if quantity is None:
        return None
    convert = _converter_for(finding, statement, unit)
    if isinstance(quantity, Band):
        return _converted_range(finding, quantity, convert)

    number = convert(quantity or 0.0)  # -0 is 0
    bands = bands_of(finding)
    has_unit = bool(statement.units and (unit or statement.units[0]))
    if bands and has_unit and not any(band.holds(number) for band in bands):
        raise outside_bands(finding, _as_text(statement))  # or a measured 0 or 1 would pass for no or yes
    return number


def _parse_quantity(text: str) -> tuple[float | Band | None, str]:
    """Return the number or range in a value that came as text, such as "4-8 mg/L", and the unit after it."""
    if interval := parse_interval(text):
        return interval
    digits, unit = split_unit(text)
    return parse_number(digits), unit


def _converter_for(finding: Variable, statement: Statement, typed_unit: str) -> Callable[[float], float]:
    """Return the conversion from the unit after the number, or else the statement's, or else the network's own."""
    units = statement.units or (finding.unit,)
    if typed_unit:
        units = (typed_unit,)
    convert = converter(units, finding.unit)
    if convert is None:
        recorded = f"in {units[0][:_LONGEST_UNIT_SHOWN]}, which cannot be converted" if units[0] else "with no unit"
        raise InvalidArgumentError(f"{describe_unit(finding)}, and the record has it {recorded}.")
    return convert


def _converted_range(finding: Variable, span: Band, convert: Callable[[float], float]) -> Band | str:
    """Return the range in the network's unit, or the state that is named after just that range."""
    low = convert(span.low)
    high = convert(span.high)
    converted = Band(low, high, span.has_low and low > -math.inf, span.has_high and high < math.inf)
    name = str(converted)
    return converted if named_state(finding.states, name) is None else name


def _presence(finding: Variable, statement: Statement) -> Value:
    """Return what a statement of yes or no makes of the finding, or None. A graded one may have any of its grades."""
    words = [statement.value] if statement.value else statement.states
    answers = set(map(recorded_yes_or_no, words)) - {None}
    if len(answers) != 1:
        return None
    is_present = True in answers

    states = finding.states
    if len(states) == 2 and absent_and_present(states)[is_present] is not None:
        return is_present
    lacking = lacking_state(states)
    if lacking is None:
        return None
    if not is_present:
        return states[lacking]
    grades = tuple(states[state] for state in present_states(states))
    return grades[0] if len(grades) == 1 else grades
