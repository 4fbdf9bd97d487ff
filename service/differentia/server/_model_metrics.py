"""How each network is doing, as metrics. The labels are networks, levels and warning codes: nothing of a patient."""

from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram

from differentia.messages.answers import RecordUse
from differentia_store.revision import parse_reference

_SHARE_BUCKETS = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)
_COUNT_BUCKETS = (0, 1, 2, 5, 10, 20, 50, 100)


class ModelMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        shared: dict[str, Any] = {"namespace": "differentia", "registry": registry}
        self._answers = Counter("network_answers", "Answers about a patient.", ["network"], **shared)
        self._triages = Counter("triages", "Answers, by their level of triage.", ["network", "level"], **shared)
        self._warnings = Counter("warnings", "Answers that have a warning.", ["network", "warning"], **shared)
        self._used_shares = Histogram(
            "record_used_share", "The share of a record that was used.", ["network"], buckets=_SHARE_BUCKETS, **shared
        )
        self._used_counts = Histogram(
            "record_used_findings", "The findings that a record gave.", ["network"], buckets=_COUNT_BUCKETS, **shared
        )

    def count_answer(self, answer: Any) -> None:
        """Count any answer about one patient."""
        network = _network_of(answer.revision)
        self._answers.labels(network).inc()
        for code in set(answer.warning_codes):
            self._warnings.labels(network, code).inc()
        triage = getattr(answer, "triage", None)
        if triage:
            self._triages.labels(network, triage.urgency or "none").inc()
        if answer.record:
            self.count_record(answer.revision, answer.record)

    def count_record(self, revision: str, use: RecordUse) -> None:
        network = _network_of(revision)
        self._used_counts.labels(network).observe(use.used)
        total = use.used + use.unused
        if total:
            self._used_shares.labels(network).observe(use.used / total)


def _network_of(revision: str) -> str:
    """Leave out the number, so that a new revision can be compared with those before it."""
    network, _ = parse_reference(revision)
    return network
