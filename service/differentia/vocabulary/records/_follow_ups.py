"""A record is no interview: it may deny a follow-up that nobody was asked, or hold one from before its gate shut.

Say that "sputum" is asked only if there is a cough. A record with "no sputum" and nothing about a cough must not be
read as a cough, so the denial is left out. A record with both "sputum" and "no cough" keeps whichever is later.
"""

from collections.abc import Mapping, Set
from typing import NamedTuple

from differentia.messages.records import latest
from differentia.vocabulary._resolver import Resolver
from differentia.vocabulary.values import ParsedValue, possible_states
from differentia_store.network.bands import Band
from differentia_store.network.knowledge import Gate, lacking_state
from differentia_store.text.numbers import parse_number

NOW = "9999"  # the time of what is given beside the record, which nothing in it replaces


class DatedValue(NamedTuple):
    parsed: ParsedValue
    time: str


def unasked_findings(resolver: Resolver, values: Mapping[int, DatedValue]) -> tuple[dict[int, str], list[int]]:
    """Return the record's findings that must be left out: the contradicted, with reasons, and the unasked denials."""
    known = {variable: value for variable, value in values.items() if value.parsed is not None}
    follow_ups = known.keys() & resolver.gates.keys()
    denials = set()
    for follow_up in follow_ups:
        value = known[follow_up]
        if value.time != NOW and _may_be_a_denial(resolver.variables.items[follow_up].states, value):
            denials.add(follow_up)
    affirmed = follow_ups - denials

    contradicted = _contradicted(resolver, known, affirmed)
    implied_gates: set[Gate] = set()
    for follow_up in affirmed - contradicted.keys():
        implied_gates.update(resolver.gates_above(follow_up))

    unasked: list[int] = []
    for follow_up, gate in resolver.gates.items():  # from the top, since a gate may be left out itself
        if follow_up not in denials or gate in implied_gates:
            continue
        is_kept = gate.variable in known and gate.variable not in contradicted and gate.variable not in unasked
        if not (is_kept and possible_states(known[gate.variable].parsed).issubset(gate.states)):
            unasked.append(follow_up)
            contradicted.pop(follow_up, None)  # it is reported once
    return contradicted, unasked


def _may_be_a_denial(states: tuple[str, ...], value: DatedValue) -> bool:
    if isinstance(value.parsed, Band):
        return value.parsed.holds(0)
    lacking = lacking_state(states)
    return any(state == lacking or parse_number(states[state]) == 0 for state in possible_states(value.parsed))


def _contradicted(resolver: Resolver, known: Mapping[int, DatedValue], affirmed: Set[int]) -> dict[int, str]:
    """Return the older of each affirmed follow-up and shut gate, with the reason. If neither is older, return both."""
    reasons = {}
    for follow_up in sorted(affirmed):
        for gate, opening in resolver.gates_above(follow_up):
            if gate not in known or not possible_states(known[gate].parsed).isdisjoint(opening):
                continue
            last = latest((follow_up, gate), lambda variable: known[variable].time)
            for loser, rival in ((follow_up, gate), (gate, follow_up)):
                if rival in last and known[loser].time != NOW:
                    reasons[loser] = f"{resolver.label(rival)} contradicts it, and is not older"
    return reasons
