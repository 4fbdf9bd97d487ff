"""Differential diagnosis on Bayesian networks: `diagnose` in process, or `Client` against a server."""

from importlib import import_module
from typing import TYPE_CHECKING

from differentia.errors import DifferentiaError as DifferentiaError
from differentia.messages.answers import Attribution as Attribution
from differentia.messages.answers import Cause as Cause
from differentia.messages.answers import CodeCount as CodeCount
from differentia.messages.answers import Concern as Concern
from differentia.messages.answers import Diagnosis as Diagnosis
from differentia.messages.answers import DiseaseSet as DiseaseSet
from differentia.messages.answers import Explanation as Explanation
from differentia.messages.answers import Group as Group
from differentia.messages.answers import InferenceReport as InferenceReport
from differentia.messages.answers import Influence as Influence
from differentia.messages.answers import JointProbability as JointProbability
from differentia.messages.answers import Match as Match
from differentia.messages.answers import Measurement as Measurement
from differentia.messages.answers import Mention as Mention
from differentia.messages.answers import Note as Note
from differentia.messages.answers import PossibleAnswer as PossibleAnswer
from differentia.messages.answers import Posterior as Posterior
from differentia.messages.answers import Prevalence as Prevalence
from differentia.messages.answers import Quality as Quality
from differentia.messages.answers import QueryResult as QueryResult
from differentia.messages.answers import RecordUse as RecordUse
from differentia.messages.answers import SamplingReport as SamplingReport
from differentia.messages.answers import SearchResult as SearchResult
from differentia.messages.answers import Sensitivity as Sensitivity
from differentia.messages.answers import Share as Share
from differentia.messages.answers import Suggestion as Suggestion
from differentia.messages.answers import SuggestionResult as SuggestionResult
from differentia.messages.answers import Tick as Tick
from differentia.messages.answers import Triage as Triage
from differentia.messages.answers import TypicalFinding as TypicalFinding
from differentia.messages.answers import UsedFinding as UsedFinding
from differentia.messages.cases import CaseError as CaseError
from differentia.messages.cases import CaseResult as CaseResult
from differentia.messages.decisions import Choice as Choice
from differentia.messages.decisions import Decision as Decision
from differentia.messages.decisions import Driver as Driver
from differentia.messages.decisions import PlanStep as PlanStep
from differentia.messages.decisions import Threshold as Threshold
from differentia.messages.decisions import TippingPoint as TippingPoint
from differentia.messages.requests import Method as Method
from differentia.messages.visits import Forecast as Forecast
from differentia.messages.visits import Track as Track
from differentia.messages.visits import TrackedVisit as TrackedVisit
from differentia_store.network import Network as Network

if TYPE_CHECKING:
    from differentia.app.many import diagnose_many as diagnose_many
    from differentia.app.many import evaluate as evaluate
    from differentia.app.many import fit as fit
    from differentia.app.many import prevalence as prevalence
    from differentia.app.networks import read_hpo as read_hpo
    from differentia.app.questions import decide as decide
    from differentia.app.questions import diagnose as diagnose
    from differentia.app.questions import explain as explain
    from differentia.app.questions import query as query
    from differentia.app.questions import read_note as read_note
    from differentia.app.questions import read_variants as read_variants
    from differentia.app.questions import search as search
    from differentia.app.questions import simulate as simulate
    from differentia.app.questions import suggest as suggest
    from differentia.app.questions import track_course as track_course
    from differentia.client import Client as Client
    from differentia_store.database import Store as Store
    from differentia_store.formats import read_network as read_network
    from differentia_store.formats import write_network as write_network

# These are imported on first use, so that the client and the command's help load neither Numba nor SQLAlchemy.
_LAZY = {
    "differentia.app.questions": [
        "decide",
        "diagnose",
        "explain",
        "query",
        "read_note",
        "read_variants",
        "search",
        "simulate",
        "suggest",
        "track_course",
    ],
    "differentia.app.many": ["diagnose_many", "evaluate", "fit", "prevalence"],
    "differentia.app.networks": ["read_hpo"],
    "differentia.client": ["Client"],
    "differentia_store.database": ["Store"],
    "differentia_store.formats": ["read_network", "write_network"],
}
_HOMES = {name: module for module, names in _LAZY.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted([*_HOMES, *(name for name, value in globals().items() if isinstance(value, type))])

    def __getattr__(name: str) -> object:
        if name in ("sklearn", "structure"):
            return import_module(f"differentia.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'differentia' has no attribute {name!r}")
        globals()[name] = getattr(import_module(_HOMES[name]), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
