"""Which edits are likeliest to be why a disease is served worse.

An edit to a number weighs its log ratio, times the share of the disease's patients that it touches. The weights below
are a rule of thumb, and only put the edits in order.
"""

from collections import Counter
from collections.abc import Sequence

from differentia.evaluation._losses import Loss
from differentia_store.network import Network
from differentia_store.network.difference import Change

_MOST_BLAMED = 3
_LEAST_BLAME = 0.05  # of the most blamed edit's
_MOST_RIVALS = 2
_FULL_RIVALRY = 0.5  # a rival that now leads for this share of the patients counts in full

_OF_ITS_DEFINITION = 5.0  # for an edit to the disease itself that is no number
# What an edit's log ratio is divided by:
_IF_IT_SHOULD_HELP = 10
_IF_A_LEAK = 2
_IF_ANOTHER_DISEASES = 20

_LABELS = ("name", "synonyms", "codes", "genes")
_STRUCTURE = ("", "states", "urgency")  # the empty field is a whole variable, added or removed


def to_blame(
    disease_id: str, loss: Loss, mentioned: Counter[str], changes: Sequence[Change], networks: Sequence[Network]
) -> list[Change]:
    """Return the few edits that weigh most. `mentioned` counts the disease's patients who mentioned each finding."""
    scales = _Scales(disease_id, loss, mentioned, networks)
    heaviest = sorted(changes, key=lambda change: -scales.weight(change))[:_MOST_BLAMED]
    return [change for change in heaviest if scales.weight(change) >= _LEAST_BLAME * scales.weight(heaviest[0])]


class _Scales:
    def __init__(self, disease_id: str, loss: Loss, mentioned: Counter[str], networks: Sequence[Network]) -> None:
        self._disease_id = disease_id
        self._case_count = loss.cases
        self._mentioned = mentioned
        self._rivalries = {}
        for rival, count in loss.rivals.most_common(_MOST_RIVALS):
            self._rivalries[rival] = min(count / loss.cases / _FULL_RIVALRY, 1)
        self._meanings = {}  # the variable and the state that the disease is, and each rival
        for network in networks:
            for disease in network.diseases:
                if disease.id == disease_id or disease.id in self._rivalries:
                    variable = network.variables[disease.variable]
                    self._meanings[disease.id] = (variable.id, variable.states[disease.state])

    def weight(self, change: Change) -> float:
        share = self._mentioned[change.subject] / self._case_count if self._mentioned else 1.0
        log_ratio = change.log_ratio
        if not log_ratio:
            return self._weight_of_other_edit(change, share)
        for disease_id, (variable, state) in self._meanings.items():
            if change.concerns(variable, state):
                harm = -log_ratio if disease_id == self._disease_id else log_ratio * self._rivalries[disease_id]
                weight = harm if harm > 0 else -harm / _IF_IT_SHOULD_HELP
                is_prior = change.subject == variable
                return weight if is_prior else weight * share
        return abs(log_ratio) * share / (_IF_A_LEAK if change.field == "leak" else _IF_ANOTHER_DISEASES)

    def _weight_of_other_edit(self, change: Change, share: float) -> float:
        weight = self._rivalries.get(change.subject, 0.0)
        if change.subject == self._disease_id and change.field not in _LABELS:
            weight += _OF_ITS_DEFINITION
        if change.field in _STRUCTURE:
            weight += share
        return weight
