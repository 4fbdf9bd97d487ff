"""Metrics, the log of calls, and traces. They get names of RPCs and revisions, and never a request's content."""

import logging
import time
from typing import TYPE_CHECKING, Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from differentia.server._admission import Call
from differentia.server._logs import CALLS_LOGGER
from differentia.server._model_metrics import ModelMetrics

if TYPE_CHECKING:
    from differentia.server._tracing import Tracer

_LOG = logging.getLogger(CALLS_LOGGER)
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)  # seconds


class Telemetry:
    def __init__(self, tracer: "Tracer | None" = None) -> None:
        self._tracer = tracer
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        shared: dict[str, Any] = {"namespace": "differentia", "registry": self.registry}
        # With several workers, a gauge is the sum of theirs, or the least.
        summed: dict[str, Any] = {"multiprocess_mode": "livesum", **shared}
        least: dict[str, Any] = {"multiprocess_mode": "livemin", **shared}
        self._calls = Counter("calls", "Calls that have ended.", ["rpc", "code"], **shared)
        self._seconds = Histogram("call_seconds", "Successful calls' times.", ["rpc"], buckets=_BUCKETS, **shared)
        self._answers = Counter("answers", "Answers, by how they were computed.", ["algorithm", "quality"], **shared)
        self.model = ModelMetrics(self.registry)
        self.open_calls = Gauge("open_calls", "Calls and streams in progress.", **summed)
        self.waiting = Gauge("queued_calls", "Calls that wait for a turn to compute.", **summed)
        self.cache_bytes = Gauge("cache_bytes", "The estimated size of the loaded networks.", **summed)
        self.revision = Gauge("revision", "The revision being served; 0 for none.", ["network"], **least)
        self.database_up = Gauge("database_up", "Whether the database answered the latest poll.", **least)
        self.load_failures = Counter("load_failures", "Active revisions that could not be loaded.", **shared)

    def answered(self, call: Call, revision: str, algorithm: str, quality: str) -> None:
        self._answers.labels(algorithm, quality).inc()
        call.facts.update(revision=revision, algorithm=algorithm, quality=quality)

    def ended(self, call: Call, code: str) -> None:
        """Count, trace and log a call that has ended. `code` is one of google.rpc.Code's names."""
        seconds = time.monotonic() - call.started
        self.open_calls.dec()
        self._calls.labels(call.rpc, code).inc()
        if code == "OK":
            self._seconds.labels(call.rpc).observe(seconds)
        if self._tracer:
            call.facts["trace_id"] = self._tracer.record(call, code, seconds)
        fields = {"request_id": call.request_id, "rpc": call.rpc, "code": code, "seconds": round(seconds, 6)}
        _LOG.info("call", extra={"fields": fields | call.facts})

    def close(self) -> None:
        if self._tracer:
            self._tracer.close()
