"""A network's numbers in the words of its tables, for showing, comparing and exporting them."""

from differentia_store.network._extras import Stated, StatedNumber
from differentia_store.network._network import Network
from differentia_store.network._values import BINARY_STATES, NoisyOr, Table


def wording_of(number: StatedNumber) -> str:
    """Say what a number is of its finding, such as "sensitivity for pe" or "odds ratio of 65+ for dvt"."""
    words = [number.kind.replace("_", " ")]
    if number.state and number.kind not in ("sensitivity", "specificity"):
        words.append(f"of {number.state}")
    if number.disease and number.finding:
        words.append(f"for {number.disease}")
    return " ".join(words)


def plain_numbers(network: Network, position: int) -> list[StatedNumber] | None:
    """Return a variable's prior, or its leak and links. Return None if its conditional is more than those."""
    variable = network.variables[position]
    conditional = network.conditionals[position]
    if variable.states != BINARY_STATES:
        return None
    disease_ids = network._disease_ids
    if (position, 1) in disease_ids:
        if conditional.parents or not isinstance(conditional, Table):
            return None
        return [StatedNumber("prior", conditional.probabilities.item(1), disease_ids[position, 1])]

    if not isinstance(conditional, NoisyOr) or conditional.triggered_state != 1:
        return None
    numbers = [StatedNumber("leak", conditional.leak, finding=variable.id)]
    for (parent, state), strength in zip(conditional.causes.tolist(), conditional.strengths.tolist(), strict=True):
        if (parent, state) not in disease_ids:
            return None
        numbers.append(StatedNumber("probability", strength, disease_ids[parent, state], variable.id))
    return numbers


def stated_beside(network: Network, other: Network) -> Stated:
    """Return the network's stated numbers, and those that stand in their place where only the other has some."""
    stated = dict(network._stated)
    positions = {variable.id: position for position, variable in enumerate(network.variables)}
    for variable_id in other._stated:
        if variable_id in stated:
            continue
        numbers = plain_numbers(network, positions[variable_id]) if variable_id in positions else []
        if numbers is not None:
            stated[variable_id] = tuple(numbers)
    return stated
