"""Answers, the same in process and from a server."""

from enum import StrEnum
from typing import Any

import msgspec


class Quality(StrEnum):
    """How far an answer can be trusted."""

    EXACT = "QUALITY_EXACT"
    ESTIMATED = "QUALITY_ESTIMATED"
    UNRELIABLE = "QUALITY_UNRELIABLE"


class Answer(msgspec.Struct, frozen=True, omit_defaults=True):
    def to_dict(self) -> dict[str, Any]:
        """Return plain values, as `--json` prints them. Fields that are None are left out."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain


class SamplingReport(Answer, frozen=True):
    """The sampler's diagnostics."""

    sample_count: int
    effective_sample_size: float
    seed: int


class InferenceReport(Answer, frozen=True):
    """How an answer was computed. `log_evidence` is the natural log of the probability of the findings."""

    quality: Quality
    algorithm: str
    log_evidence: float | None = None
    sampling: SamplingReport | None = None


class Posterior(Answer, frozen=True, gc=False):
    """One disease's probability after the findings, and before. Only sampled answers have a standard error."""

    id: str
    name: str
    probability: float
    prior: float
    standard_error: float | None = None


class Diagnosis(Answer, frozen=True):
    """Diseases, most probable first. `revision` is like "flu@3", or empty for a network that is not stored."""

    revision: str
    diseases: tuple[Posterior, ...]
    report: InferenceReport
    warnings: tuple[str, ...]


class JointProbability(Answer, frozen=True):
    """One combination of states, as {variable: state}."""

    states: dict[str, str]
    probability: float
    standard_error: float | None = None


class Explanation(Answer, frozen=True):
    """The likeliest set of diseases, and the probability of having exactly those. Unless `proved`, the best found."""

    diseases: tuple[str, ...]
    probability: float
    proved: bool


class QueryResult(Answer, frozen=True, kw_only=True):
    """`marginals`, and `standard_errors` if they were sampled, are {variable: {state: number}}."""

    revision: str
    marginals: dict[str, dict[str, float]]
    standard_errors: dict[str, dict[str, float]] | None = None
    joint: tuple[JointProbability, ...] | None = None
    explanation: Explanation | None = None
    report: InferenceReport
    warnings: tuple[str, ...]
