"""Findings that are given beside a case, and replace what it says."""

from differentia.errors import InvalidArgumentError
from differentia.messages.notices import Notices
from differentia.messages.requests import Findings
from differentia.messages.values import Value
from differentia.vocabulary._names import listed
from differentia.vocabulary._resolver import Resolver
from differentia.vocabulary.values import possible_states


def corrected(resolver: Resolver, findings: Findings, notices: Notices) -> Findings:
    """Leave out what a correction gives under another name, and the follow-ups whose gate it shuts."""
    values = dict(findings.outright())
    states_by_variable: dict[int, set[int]] = {}
    for name in findings.corrections:
        variable = resolver.position(name)
        if variable is not None and name in values:
            states_by_variable[variable] = _states(resolver, name, values.pop(name))

    replaced = []
    unasked = []
    for name in values:
        variable = resolver.position(name)
        if variable in states_by_variable:
            replaced.append(name)
        elif variable is not None and _is_shut(resolver, variable, states_by_variable):
            unasked.append(name)
    if unasked:
        notices.add("DROPPED_TERM", f"These are left out, since they follow up what was corrected: {listed(unasked)}.")
    return findings.without({*replaced, *unasked})


def _states(resolver: Resolver, name: str, value: Value) -> set[int]:
    try:
        _, parsed = resolver.read(name, value)
    except InvalidArgumentError:  # it is reported when the findings are read
        return set()
    return possible_states(parsed)


def _is_shut(resolver: Resolver, variable: int, states_by_variable: dict[int, set[int]]) -> bool:
    """Say whether a correction shuts the variable's gate, or a gate of that one."""
    for gate in resolver.gates_above(variable):
        if gate.variable in states_by_variable:
            return states_by_variable[gate.variable].isdisjoint(gate.states)
    return False
