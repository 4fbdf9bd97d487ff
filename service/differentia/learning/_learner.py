"""What every way of fitting has in common."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from differentia.learning._kinds import Kind, Typed
from differentia.learning._labels import note_near_doubles
from differentia.learning._observed import Observed, Unlisted
from differentia.learning._records import Labels, Records
from differentia_store.network import Network


class Learner(Protocol):
    observed: Observed
    labels: Sequence[Labels]  # as they were understood

    def fit(self, used: np.ndarray) -> Network:
        """Learn from the marked cases. The variables and their states are the same whichever those are."""
        ...


def observe_columns(records: Records, typed: Sequence[Typed], unlisted: Unlisted | None) -> tuple[Observed, list[Kind]]:
    """Return the findings of a new network, and the kind of each."""
    kept = [at for at, each in enumerate(typed) if each.kind is not Kind.IGNORE]
    observed = Observed(records, kept, [typed[at].variable for at in kept], (), unlisted)
    for variable in observed.variables:
        note_near_doubles(variable.states, observed.notices)
    return observed, [typed[at].kind for at in kept]


def largest_variance(observed: Observed, kinds: Sequence[Kind]) -> float:
    numeric = (at for at, variable in enumerate(observed.variables) if not variable.states)
    return max((float(np.nanvar(observed.numbers(at, kinds[at] is Kind.LOG))) for at in numeric), default=0.0)
