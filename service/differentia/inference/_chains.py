"""A noisy-OR as a chain of small tables, for engines that need tables."""

from collections.abc import Iterator, Sequence

import numpy as np

from differentia.inference._problem import FloatArray

# Up to this many cells, one table is cheaper than another variable in the chain.
_SMALL_TABLE = 64


def noisy_or_chain(
    leak: float, causes: Sequence[tuple[int, FloatArray]], spare_variables: Iterator[int]
) -> Iterator[tuple[list[int], FloatArray]]:
    """Yield (scope, table) for each "triggered so far" variable, given each cause's strength per state.

    A table's last axis is (not triggered, triggered). The last scope leaves that axis for the caller to name.
    """
    scope: list[int] = []
    kept, triggered = np.array(1 - leak), np.array(leak)
    for count, (cause, strengths) in enumerate(causes):
        if count and 2 * kept.size * len(strengths) > _SMALL_TABLE:
            so_far = next(spare_variables)
            yield [*scope, so_far], np.stack([kept, triggered], axis=-1)
            scope, kept, triggered = [so_far], np.array([1.0, 0.0]), np.array([0.0, 1.0])
        scope.append(cause)
        triggered = triggered[..., None] + kept[..., None] * strengths
        kept = kept[..., None] * (1 - strengths)
    yield scope, np.stack([kept, triggered], axis=-1)
