"""What the formats of other tools share: a list of named nodes, each with a table or a noisy-OR."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from differentia_store import limits
from differentia_store.errors import InvalidNetworkError, LeftOutWarning
from differentia_store.network import (
    Conditional,
    Disease,
    FloatArray,
    Metadata,
    Network,
    NoisyOr,
    Table,
    Variable,
    check_variables,
)
from differentia_store.network.expansion import as_table
from differentia_store.network.states import absent_and_present

LARGEST_EXPANSION = 2**21  # cells of a table that stands for a noisy-OR
_MOST_NAMED = 20  # in one warning


class LineError(InvalidNetworkError):
    """A fault in one line of a node's numbers."""

    def __init__(self, line: int | None, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(slots=True)
class Node:
    """A variable as a file has it. `read` makes its conditional, once every node's states are known."""

    id: str
    states: list[str]
    name: str = ""
    parents: list[str] = field(default_factory=list)
    read: Callable[["Family"], Conditional] | None = None
    is_table: bool = True
    faults: list[int] = field(default_factory=list)  # the states that are diseases
    hidden: bool = False
    bands: tuple[str, ...] = ()
    note: str = ""  # what this product wrote for itself; see _notes
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Family:
    """A node's parents and then the node itself."""

    positions: Sequence[int]
    variables: Sequence[Variable]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(variable.states) for variable in self.variables)

    def table(self, cells: FloatArray) -> Table:
        """Take the cells with the node's own state changing fastest, then the last parent's."""
        if cells.size != math.prod(self.shape):
            raise InvalidNetworkError(f"The table has {cells.size} numbers; it needs {math.prod(self.shape)}.")
        return Table(self.positions[:-1], cells.reshape(self.shape))


def parse_numbers(text: str) -> FloatArray:
    try:
        return np.array(text.split(), np.float64)
    except ValueError as error:
        _, _, culprit = str(error).rpartition(": ")
        raise InvalidNetworkError(f"{culprit[:40]} is not a number.") from None


def format_numbers(values: FloatArray, separator: str = " ") -> str:
    return separator.join(map(repr, values.ravel().tolist()))


def at_line(line: int | None) -> str:
    return f"line {line}: " if line else ""


def some_of(what: Iterable[str]) -> str:
    """List the first few names, for a message."""
    names = sorted({name[:40] for name in what})
    if len(names) > _MOST_NAMED:
        names = [*names[:_MOST_NAMED], "..."]
    return ", ".join(names)


def warn_about(problem: str, what: Iterable[str]) -> None:
    """Give one warning for all the names, if there are any."""
    if names := some_of(what):
        warnings.warn(f"{problem}: {names}.", LeftOutWarning, stacklevel=2)


def warn_left_out(what: Iterable[str]) -> None:
    warn_about("These parts of the file affect no probability, and are not kept", what)


def assemble(nodes: Sequence[Node], metadata: Metadata | None) -> Network:
    """Make a network of the nodes. The sizes of all the tables are checked before any is read."""
    variables = [
        Variable(node.id, tuple(node.states), node.name, hidden=node.hidden, bands=node.bands) for node in nodes
    ]
    check_variables(variables)
    families = _families(nodes, variables)
    conditionals = [_read_conditional(node, family) for node, family in zip(nodes, families, strict=True)]
    faults = {position: node.faults for position, node in enumerate(nodes)}
    return Network(variables, conditionals, name_diseases(variables, faults), metadata)


def _families(nodes: Sequence[Node], variables: Sequence[Variable]) -> list[Family]:
    positions = {node.id: position for position, node in enumerate(nodes)}
    families = []
    cell_count = 0
    for node in nodes:
        for parent in node.parents:
            if parent not in positions:
                raise InvalidNetworkError(
                    f"{at_line(node.line)}{node.id!r} has a parent {parent!r} that is not declared."
                )
        members = [positions[member] for member in (*node.parents, node.id)]
        family = Family(members, [variables[member] for member in members])
        if node.is_table:
            limits.require_at_most(len(node.parents), limits.TABLE_PARENTS, f"table parents of {node.id!r}")
            cell_count += math.prod(family.shape)
            limits.require_at_most(cell_count, limits.TABLE_CELLS, "table cells")
        families.append(family)
    return families


def _read_conditional(node: Node, family: Family) -> Conditional:
    try:
        if node.read is None:
            raise InvalidNetworkError("It has no probabilities.")
        return node.read(family)
    except InvalidNetworkError as error:
        line = error.line if isinstance(error, LineError) else node.line
        raise InvalidNetworkError(f"Variable {node.id!r}: {at_line(line)}{error}") from None


def name_diseases(variables: Sequence[Variable], states_of: Mapping[int, Sequence[int]]) -> list[Disease]:
    """Make diseases of some states of some variables. One is called VARIABLE=STATE if no shorter id is unique."""
    candidates = []
    for position, states in states_of.items():
        variable = variables[position]
        absent, present = absent_and_present(variable.states)
        has_yes_or_no = absent is not None or present is not None
        is_one_disease = len(states) == 1 and (has_yes_or_no or len(variable.states) == 2)
        for state in states:
            label = variable.states[state]
            full = Disease(f"{variable.id}={label}", position, state, f"{variable.name}: {label}")
            if is_one_disease and state != absent:  # flu: no, yes
                short = Disease(variable.id, position, state, variable.name, variable.synonyms)
            elif has_yes_or_no:  # flu: none, mild, severe
                short = full
            else:  # disease: flu, cold, measles
                short = Disease(label, position, state)
            candidates.append((short, full))
    uses = Counter(short.id for short, _ in candidates)
    return [short if uses[short.id] == 1 else full for short, full in candidates]


def expand(gate: NoisyOr, variable: int, variables: Sequence[Variable]) -> Table:
    """Write a noisy-OR out as a table, for a format that has nothing else."""
    parents = gate.parents
    cell_count = 2 * math.prod(len(variables[parent].states) for parent in parents)
    if cell_count > LARGEST_EXPANSION or len(parents) > limits.TABLE_PARENTS:
        raise InvalidNetworkError(
            f"This format has no noisy-OR for {variables[variable].id!r}, and its {len(parents)} parents are too "
            "many for a table. Export to .xdsl or .json instead."
        )
    return as_table(gate, variables)
