"""Differential diagnosis on Bayesian networks: `diagnose` in process, or `Client` against a server."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from differentia._api import diagnose as diagnose
    from differentia._api import explain as explain
    from differentia._api import query as query
    from differentia._api import search as search
    from differentia._api import simulate as simulate
    from differentia._api import suggest as suggest
    from differentia._api import track_course as track_course
    from differentia._cases import CaseError as CaseError
    from differentia._cases import CaseResult as CaseResult
    from differentia._requests import Method as Method
    from differentia._results import Attribution as Attribution
    from differentia._results import Cause as Cause
    from differentia._results import Diagnosis as Diagnosis
    from differentia._results import DiseaseSet as DiseaseSet
    from differentia._results import Explanation as Explanation
    from differentia._results import InferenceReport as InferenceReport
    from differentia._results import Influence as Influence
    from differentia._results import JointProbability as JointProbability
    from differentia._results import Match as Match
    from differentia._results import Measurement as Measurement
    from differentia._results import PossibleAnswer as PossibleAnswer
    from differentia._results import Posterior as Posterior
    from differentia._results import Quality as Quality
    from differentia._results import QueryResult as QueryResult
    from differentia._results import SamplingReport as SamplingReport
    from differentia._results import SearchResult as SearchResult
    from differentia._results import Suggestion as Suggestion
    from differentia._results import SuggestionResult as SuggestionResult
    from differentia._results import TypicalFinding as TypicalFinding
    from differentia._visits import Forecast as Forecast
    from differentia._visits import Track as Track
    from differentia._visits import TrackedVisit as TrackedVisit
    from differentia.client import Client as Client
    from differentia.errors import DifferentiaError as DifferentiaError
    from differentia_store.database import Store as Store
    from differentia_store.formats import read_hpo as read_hpo
    from differentia_store.formats import read_network as read_network
    from differentia_store.formats import write_network as write_network
    from differentia_store.network import Network as Network

# Names are imported on first use, so that the client and `--help` load neither Numba nor SQLAlchemy.
_EXPORTS = {
    "differentia._api": ["diagnose", "explain", "query", "search", "simulate", "suggest", "track_course"],
    "differentia._cases": ["CaseError", "CaseResult"],
    "differentia._requests": ["Method"],
    "differentia._results": [
        "Attribution",
        "Cause",
        "Diagnosis",
        "DiseaseSet",
        "Explanation",
        "InferenceReport",
        "Influence",
        "JointProbability",
        "Match",
        "Measurement",
        "PossibleAnswer",
        "Posterior",
        "Quality",
        "QueryResult",
        "SamplingReport",
        "SearchResult",
        "Suggestion",
        "SuggestionResult",
        "TypicalFinding",
    ],
    "differentia._visits": ["Forecast", "Track", "TrackedVisit"],
    "differentia.client": ["Client"],
    "differentia.errors": ["DifferentiaError"],
    "differentia_store.database": ["Store"],
    "differentia_store.formats": ["read_hpo", "read_network", "write_network"],
    "differentia_store.network": ["Network"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name in ("errors", "structure"):
            return import_module(f"differentia.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'differentia' has no attribute {name!r}")
        globals()[name] = getattr(import_module(_HOMES[name]), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
