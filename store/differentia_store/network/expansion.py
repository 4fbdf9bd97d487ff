"""A noisy-OR, written out as a table."""

from collections.abc import Sequence

import numpy as np

from differentia_store.network._values import FloatArray, NoisyOr, Table, Variable


def strengths_by_state(gate: NoisyOr, parent: int, state_count: int) -> FloatArray:
    """Return the strength of each of the parent's states, which is 0 for one with no link."""
    is_from_parent = gate.causes[:, 0] == parent
    strengths = np.zeros(state_count)
    strengths[gate.causes[is_from_parent, 1]] = gate.strengths[is_from_parent]
    return strengths


def as_table(gate: NoisyOr, variables: Sequence[Variable]) -> Table:
    """Return the table, which doubles with each parent. The caller limits those."""
    # Each parent adds an axis. Both chances are kept, since 1 - untriggered would lose a tiny leak.
    untriggered = np.array(1 - gate.leak)
    triggered = np.array(gate.leak)
    for parent in gate.parents:
        strengths = strengths_by_state(gate, parent, len(variables[parent].states))
        triggered = triggered[..., None] + untriggered[..., None] * strengths
        untriggered = untriggered[..., None] * (1 - strengths)
    by_state = [untriggered, triggered] if gate.triggered_state == 1 else [triggered, untriggered]
    return Table(gate.parents, np.stack(by_state, axis=-1))
