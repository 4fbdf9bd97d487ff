"""What every way of fitting has in common."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from differentia.learning._kinds import Kind, Typed
from differentia.learning._labels import note_near_doubles
from differentia.learning._mixtures import far_from_the_rest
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
    columns = [column for column, (kind, _) in enumerate(typed) if kind is not Kind.IGNORE]
    observed = Observed(records, columns, [typed[column].variable for column in columns], (), unlisted)
    kinds = [typed[column].kind for column in columns]
    for finding, variable in enumerate(observed.variables):
        if variable.states:
            note_near_doubles(variable.states, observed.notices)
        else:
            _note_strays(observed, finding, kinds[finding] is Kind.LOG)
    return observed, kinds


def _note_strays(observed: Observed, finding: int, log_scale: bool) -> None:
    numbers = observed.numbers(finding, log_scale)
    known = np.flatnonzero(~np.isnan(numbers))
    strays = known[far_from_the_rest(numbers[known])]
    if not len(strays):
        return
    as_written = observed.numbers(finding, log_scale=False)[strays[0]]
    text = (
        f"{observed.variables[finding].id!r} is far from its other values in {len(strays):,} of the cases, such as "
        f"{as_written:g} in case {observed.records.ids[strays[0]]}. Correct any slips, and blank any codes for missing."
    )
    if not log_scale:
        text += " If it is only skewed, `types=` can make it log."
    observed.notices.add("OUT_OF_RANGE", text)


def largest_variance(observed: Observed, kinds: Sequence[Kind]) -> float:
    """Return the largest variance of any measurement, on the scale that is modelled, or 0 if there is none."""
    variances = []
    for finding, variable in enumerate(observed.variables):
        if not variable.states:
            variances.append(float(np.nanvar(observed.numbers(finding, kinds[finding] is Kind.LOG))))
    return max(variances, default=0.0)
