"""A span for each call, sent by OTLP."""

import time

from google.rpc.code_pb2 import Code

from differentia.errors import DifferentiaError
from differentia.server._admission import Call

try:
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
except ImportError:
    raise DifferentiaError("Traces need an extra. In Differentia's folder, run: pip install '.[otel]'") from None

_EXPORT_SECONDS = 3


class Tracer:
    """Makes the spans. gRPC's own instrumentation would record error messages, which can quote findings."""

    def __init__(self, endpoint: str) -> None:
        self._provider = TracerProvider(resource=Resource.create({"service.name": "differentia"}))
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint, timeout=_EXPORT_SECONDS)))
        self._tracer = self._provider.get_tracer("differentia")

    def record(self, call: Call, code: str, seconds: float) -> str:
        """Make the span of a call that has ended, and return its trace's id."""
        attributes = {
            "rpc.system": call.facts.get("transport", "grpc"),
            "rpc.grpc.status_code": Code.Value(code),
            "differentia.request_id": call.request_id,
        }
        for name, fact in call.facts.items():
            attributes[f"differentia.{name}"] = fact
        span = self._tracer.start_span(
            call.rpc,
            context=TraceContextTextMapPropagator().extract(call.headers),
            kind=trace.SpanKind.SERVER,
            attributes=attributes,
            start_time=time.time_ns() - int(seconds * 1e9),
        )
        if code != "OK":
            span.set_status(trace.StatusCode.ERROR)
        span.end()
        return trace.format_trace_id(span.get_span_context().trace_id)

    def close(self) -> None:
        self._provider.shutdown()
