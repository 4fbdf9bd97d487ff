"""How stored networks are named and described."""

import re
from dataclasses import dataclass
from datetime import datetime

from differentia_store.errors import InvalidArgumentError
from differentia_store.network import Metadata, Network, NoisyOr

_NAME = r"\w[\w.\-]{0,99}"
_REFERENCE = re.compile(rf"({_NAME})(?:@([0-9]{{1,9}}))?")


@dataclass(frozen=True, slots=True, kw_only=True)
class Revision:
    """One immutable version of a stored network."""

    network: str
    number: int
    active: bool
    digest: str
    create_time: datetime
    disease_count: int
    variable_count: int
    link_count: int
    metadata: Metadata
    author: str = ""  # who stored it
    message: str = ""  # and why

    @property
    def reference(self) -> str:
        """The name that always means this revision, such as "flu@3"."""
        return f"{self.network}@{self.number}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Activation:
    """One time that a revision became the active one. `previous_number` is the one that it replaced."""

    network: str
    number: int
    previous_number: int | None
    activate_time: datetime
    author: str
    message: str


def count_links(network: Network) -> int:
    """Count a noisy-OR's causes, and any other variable's parents."""
    count = 0
    for conditional in network.conditionals:
        if isinstance(conditional, NoisyOr):
            count += len(conditional.causes)
        else:
            count += len(conditional.parents)
    return count


def check_name(name: str) -> None:
    if not re.fullmatch(_NAME, name):
        raise InvalidArgumentError(
            f"{name[:120]!r} cannot name a network. Use up to 100 letters, digits, '_', '.' and '-', "
            "starting with a letter or digit."
        )


def parse_reference(reference: str) -> tuple[str, int | None]:
    """Split "flu@3" into its name and number; "flu" has no number, and means the active revision."""
    match = _REFERENCE.fullmatch(reference)
    if not match:
        raise InvalidArgumentError(f"{reference[:120]!r} is not a network's name. Use NAME or NAME@REVISION.")
    name, number = match.groups()
    if number is None:
        return name, None
    return name, int(number)
