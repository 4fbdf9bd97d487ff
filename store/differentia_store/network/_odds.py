"""Turning odds ratios into a table of probabilities.

An odds ratio compares one group with another, and does not say how common anything is. That comes from a figure for the
whole population. With a row for each group, and a column for each state,

    P(state | group) is proportional to base(state) * ratio(group, state),

and the bases are solved for, so that the groups together have the population's shares. For a disease, the groups are
the combinations of its risk factors. For a risk factor among exactly one disease, they are the diseases.
"""

import math
from collections.abc import Sequence
from string import ascii_letters

import numpy as np

from differentia_store import limits
from differentia_store.network._values import FloatArray, Table

_MOST_STEPS = 400
_CLOSE_ENOUGH = 1e-11  # relative to the share that is wanted
_LONGEST_STEP = 1.0  # of a base's log; Newton's method overshoots beyond that
_DAMPING = 1e-12  # keeps a step finite where a share cannot move


def table_with_shares(log_ratios: FloatArray, group_shares: FloatArray, shares: FloatArray) -> FloatArray | None:
    """Return P(state | group) as (groups, states), or None if zeros among the ratios put the shares out of reach."""
    occurs = shares > 0
    log_ratios = log_ratios[:, occurs]
    wanted = shares[occurs]
    if np.isneginf(log_ratios).all(axis=1).any():
        return None

    group_shares = group_shares / group_shares.sum()  # which rounding can leave just off 1
    log_bases = np.log(wanted)
    for _ in range(_MOST_STEPS):
        rows = _normalised(log_ratios + log_bases)
        reached = group_shares @ rows
        if np.allclose(reached, wanted, rtol=_CLOSE_ENOUGH, atol=0):
            table = np.zeros((len(rows), len(shares)))
            table[:, occurs] = rows
            return table
        log_bases += _newton_step(rows, group_shares, reached, wanted)
    return None


def _normalised(logs: FloatArray) -> FloatArray:
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    rows: FloatArray = weights / weights.sum(axis=1, keepdims=True)
    return rows


def _newton_step(rows: FloatArray, group_shares: FloatArray, reached: FloatArray, wanted: FloatArray) -> FloatArray:
    """Return a change to the bases' logs. Only their ratios matter, so that of the commonest state stays as it is."""
    slopes = np.diag(reached + _DAMPING * wanted) - (rows.T * group_shares) @ rows
    is_free = np.arange(len(wanted)) != wanted.argmax()
    step = np.zeros(len(wanted))
    step[is_free] = np.linalg.solve(slopes[np.ix_(is_free, is_free)], (wanted - reached)[is_free])
    return step / max(np.abs(step).max() / _LONGEST_STEP, 1)


class _Potential:
    """An array with an axis for each of some variables."""

    def __init__(self, variables: Sequence[int], cells: FloatArray) -> None:
        self.sizes = dict(zip(variables, cells.shape, strict=True))
        self.cells = cells


def joint_distribution(members: Sequence[int], tables: dict[int, Table]) -> FloatArray:
    """Return the members' joint distribution, with an axis for each. `tables` has them and all their ancestors.

    Risk factors can depend on each other, as thrombosis does on age. Their other ancestors are summed out one at a
    time, the cheapest first.
    """
    potentials = [_Potential((*table.parents, variable), table.probabilities) for variable, table in tables.items()]
    others = set(tables) - set(members)
    while others:
        variable = min(others, key=lambda other: math.prod(_sizes(_holding(other, potentials)).values()))
        others.remove(variable)
        holding = _holding(variable, potentials)
        kept = [member for member in _sizes(holding) if member != variable]
        potentials = [potential for potential in potentials if potential not in holding]
        potentials.append(_Potential(kept, _product(holding, kept)))
    return _product(potentials, members)


def _holding(variable: int, potentials: Sequence[_Potential]) -> list[_Potential]:
    return [potential for potential in potentials if variable in potential.sizes]


def _sizes(potentials: Sequence[_Potential]) -> dict[int, int]:
    return {variable: size for potential in potentials for variable, size in potential.sizes.items()}


def _product(potentials: Sequence[_Potential], kept: Sequence[int]) -> FloatArray:
    """Multiply the potentials, and sum out all but the variables that are `kept`."""
    sizes = _sizes(potentials)
    limits.require_at_most(math.prod(sizes.values()), limits.TIED_RISKS, "combinations of risks that are tied together")
    letters = dict(zip(sizes, ascii_letters, strict=False))
    every_axis = "".join(letters.values())
    product = np.ones(list(sizes.values()))
    for potential in potentials:
        potential_axes = "".join(letters[variable] for variable in potential.sizes)
        product = np.einsum(f"{every_axis},{potential_axes}->{every_axis}", product, potential.cells)
    kept_axes = "".join(letters[variable] for variable in kept)
    summed: FloatArray = np.einsum(f"{every_axis}->{kept_axes}", product)
    return summed
