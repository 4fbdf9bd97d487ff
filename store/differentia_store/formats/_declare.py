"""Declaring the diseases of a network whose file does not."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from differentia_store.errors import InvalidNetworkError
from differentia_store.formats._nodes import name_diseases
from differentia_store.network import Network
from differentia_store.network.states import absent_and_present, fold


def declare_diseases(network: Network, declarations: Iterable[str]) -> Network:
    """Add diseases given as VARIABLE=STATE, or as VARIABLE for each of its states that does not mean absent."""
    ids = [variable.id for variable in network.variables]
    names = [variable.name for variable in network.variables]
    declared = {(disease.variable, disease.state) for disease in network.diseases}
    new_states: dict[int, list[int]] = {}
    for declaration in declarations:
        if declaration in ids:  # an id may itself hold "="
            label, state_label = declaration, ""
        else:
            label, _, state_label = map(str.strip, declaration.partition("="))
        variable = _find_variable(declaration, label, ids, names)
        states = network.variables[variable].states
        chosen = _matches(state_label, states) if state_label else _states_of_disease(states)
        if state_label and len(chosen) != 1:
            raise InvalidNetworkError(
                f"`diseases={declaration}`: The states of {label!r} are {', '.join(states[:30])}."
            )
        new_states.setdefault(variable, []).extend(state for state in chosen if (variable, state) not in declared)
        declared.update((variable, state) for state in chosen)
    return network.replace(diseases=[*network.diseases, *name_diseases(network.variables, new_states)])


def _matches(label: str, choices: Sequence[str]) -> list[int]:
    """Return the position of the label as it is spelt, or else those of all that are the same when folded."""
    if label in choices:
        return [choices.index(label)]
    return [position for position, choice in enumerate(choices) if fold(choice) == fold(label)]


def _find_variable(declaration: str, label: str, ids: Sequence[str], names: Sequence[str]) -> int:
    found = _matches(label, ids) or _matches(label, names)
    if len(found) != 1:
        near = ", ".join(get_close_matches(label, ids, cutoff=0.4) or ids[:5])
        raise InvalidNetworkError(
            f"`diseases={declaration}`: No one variable is called {label!r}. The nearest are {near}."
        )
    return found[0]


def _states_of_disease(states: Sequence[str]) -> list[int]:
    absent, present = absent_and_present(states)
    if present is not None:
        return [present]
    return [state for state in range(len(states)) if state != absent]
