"""The standard health service."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2

SERVICES = ("differentia.v1.DiagnosisService", "differentia.v1.NetworkService")


class Health(health.HealthServicer):
    """Starts as NOT_SERVING."""

    def __init__(self) -> None:
        super().__init__(experimental_thread_pool=ThreadPoolExecutor(4))
        self._watches: set[grpc.ServicerContext] = set()
        self.set_ready(False)

    def set_ready(self, ready: bool) -> None:
        status = health_pb2.HealthCheckResponse.SERVING if ready else health_pb2.HealthCheckResponse.NOT_SERVING
        for service in ("", *SERVICES):
            self.set(service, status)

    def Watch(  # noqa: N802
        self, request: Any, context: grpc.ServicerContext, send_response_callback: Callable[..., Any] | None = None
    ) -> Any:
        self._watches.add(context)
        if not context.add_callback(lambda: self._watches.discard(context)):
            self._watches.discard(context)
        return super().Watch(request, context, send_response_callback)

    def end_watches(self) -> None:
        """Cancel the watches, which never end by themselves, and would use up the time allowed for draining."""
        for context in list(self._watches):
            context.cancel()
