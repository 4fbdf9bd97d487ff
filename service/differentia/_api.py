"""Inference in process."""

import os
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Unpack
from weakref import WeakKeyDictionary

from differentia._requests import (
    DEFAULT_TOP,
    DiagnosisRequest,
    Observations,
    OptionArguments,
    deadline_in,
    findings_from,
    options_from,
)
from differentia._results import Diagnosis
from differentia.diagnosis import _differential
from differentia.diagnosis._prepared import Prepared
from differentia_store.network import Network

if TYPE_CHECKING:
    from differentia._catalog import Catalog

_PREPARED: WeakKeyDictionary[Network, Prepared] = WeakKeyDictionary()


@lru_cache(maxsize=4)
def _catalog(url: str | None, _process: int) -> "Catalog":
    """One for each process, since database connections do not survive a fork."""
    from differentia._catalog import Catalog
    from differentia_store.database import Store

    return Catalog(Store(url))


def _prepared(network: Network | str | None) -> Prepared:
    if isinstance(network, Network):
        return _PREPARED.get(network) or _PREPARED.setdefault(network, Prepared(network))
    if network is None or isinstance(network, str):
        return _catalog(os.environ.get("DIFFERENTIA_DB"), os.getpid()).prepared(network or "")
    raise TypeError("network must be a Network or a stored network's name. For a file, use read_network(path).")


def diagnose(
    network: Network | str | None = None,
    present: Iterable[str] = (),
    absent: Iterable[str] = (),
    *,
    observations: Observations = (),
    top: int = DEFAULT_TOP,
    timeout: float | None = None,
    **options: Unpack[OptionArguments],
) -> Diagnosis:
    """Rank the diseases by p(disease | findings).

    `network` is a Network, or a name in the store at DIFFERENTIA_DB; None means the store's only network.
    Findings are ids, names or synonyms, and `observations` maps them to states. `top=0` lists every disease.
    The options are `method`, `seed`, `standard_error` and `max_samples`; `timeout` is in seconds.
    """
    request = DiagnosisRequest(findings_from(present, absent, observations), top, options_from(options))
    return _differential.diagnose(_prepared(network), request, deadline_in(timeout))
