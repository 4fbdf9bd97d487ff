"""The value that a record's entries give one finding."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from differentia.errors import InvalidArgumentError, UnknownStateError
from differentia.messages.records import ABSENT, PRESENT, Statement, latest
from differentia.messages.requests import Value
from differentia.vocabulary._names import LONGEST_ECHO, listed
from differentia.vocabulary._units import converter
from differentia.vocabulary._values import named_state, outside, yes_or_no
from differentia_store.network import Variable
from differentia_store.network.bands import Band, bands_of, parse_interval
from differentia_store.network.knowledge import lacking_state, present_states
from differentia_store.network.states import absent_and_present
from differentia_store.text.numbers import parse_number, split_unit

if TYPE_CHECKING:
    from differentia.vocabulary._lexicon import Lexicon


class Match(NamedTuple):
    name: str  # the code that the network knows
    entry: Statement


class UnusableError(Exception):
    """One finding is left out, and the rest of the record still counts."""


def as_text(entry: Statement) -> str:
    value = entry.value or "".join(entry.states[:1])
    return f"{value} {''.join(entry.units[:1])}".strip()[:LONGEST_ECHO]


def _quantity(variable: Variable, entry: Statement) -> Value:
    """Return None if the value is no number or range."""
    digits, unit = split_unit(entry.value)
    span, unit = parse_interval(entry.value) or (None, unit)
    if (number := parse_number(digits)) is None and span is None:
        return None
    units = (unit,) if unit else entry.units or (variable.unit,)
    if (convert := converter(units, variable.unit)) is None:
        own = f"is in {variable.unit}" if variable.unit else "has no unit in the network"
        theirs = f"in {units[0][:40]}, which cannot be converted" if units[0] else "with no unit"
        raise InvalidArgumentError(f"{variable.id!r} {own}, and the record has it {theirs}.")
    if span:
        return str(Band(convert(span.low), convert(span.high), *span[2:]))
    number, bands = convert(number or 0), bands_of(variable)
    if bands and units[0] and entry.units and not any(band.holds(number) for band in bands):
        raise outside(variable, as_text(entry))  # or a measured 0 or 1 would pass for no or yes
    return number


def _truth(variable: Variable, is_present: bool) -> Value:
    """A graded finding that is present has any of its grades."""
    states = variable.states
    if len(states) == 2 and absent_and_present(states)[is_present] is not None:
        return is_present
    if (lacking := lacking_state(states)) is None:
        return None
    chosen = tuple(states[at] for at in (present_states(states) if is_present else [lacking]))
    return chosen[0] if len(chosen) == 1 else chosen


def _value(lexicon: "Lexicon", at: int, match: Match) -> Value:
    variable, entry = lexicon.variables.items[at], match.entry
    disease = lexicon.diseases.get(match.name)
    if disease is not None and entry.value in (PRESENT, ABSENT):
        return entry.value == PRESENT
    if entry.value and (number := _quantity(variable, entry)) is not None:
        return number
    for name in (*entry.states, entry.value):
        if (state := named_state(variable.states, name)) is not None:
            return variable.states[state]
    truths = {truth for name in ([entry.value] if entry.value else entry.states) if (truth := _word(name)) is not None}
    if len(truths) == 1 and (value := _truth(variable, truths.pop())) is not None:
        return value
    if "|" in entry.value and lexicon.can_be(match.name, entry.value):
        return tuple(entry.value.split("|"))
    raise UnusableError(f"it cannot be {as_text(entry)!r}")


def _word(name: str) -> bool | None:
    """A bare letter or digit is some system's code, and no answer."""
    return yes_or_no(name) if len(name) > 1 and parse_number(name) is None else None


def agreed_value(lexicon: "Lexicon", at: int, matches: Sequence[Match], skips: bool) -> tuple[str, Value]:
    try:
        pairs = [(each.name, _value(lexicon, at, each)) for each in matches]
        readings = {lexicon.read(*pair) for pair in pairs}
    except InvalidArgumentError as error:
        if not skips:
            way_out = "Give its value with `observations=`, or go on without the record's with `skip_unknown=True`."
            raise type(error)(f"{error} {way_out}") from None
        is_unit = not isinstance(error, UnknownStateError)
        raise UnusableError("its unit cannot be converted" if is_unit else "its value fits no state") from None
    if len(readings) > 1:
        values = listed([*dict.fromkeys(as_text(each.entry) for each in matches)])
        raise UnusableError(f"its values differ, and none is the latest ({values})")
    return pairs[0]


def unrefuted(lexicon: "Lexicon", at: int, matches: Sequence[Match]) -> tuple[str, Value]:
    """Where a patient has exactly one disease, an earlier diagnosis would decide the answer by itself."""
    by_state = defaultdict[int, list[Statement]](list)
    for name, entry in matches:
        by_state[lexicon.diseases.items[lexicon.diseases.find(name)].state].append(entry)
    gone = {state for state, own in by_state.items() if all(each.value == ABSENT for each in latest(own))}
    variable = lexicon.variables.items[at]
    if not gone or len(gone) == len(variable.states):
        raise UnusableError("it is what the network is asked")
    return variable.id, tuple(state for place, state in enumerate(variable.states) if place not in gone)
