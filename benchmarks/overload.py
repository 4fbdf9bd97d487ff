"""A server that is offered five times what it can do. The load comes from this machine, and takes some of its cores."""

import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle

import grpc
import numpy as np
import psutil
from grpc_health.v1 import health_pb2, health_pb2_grpc

from benchmarks.harness import duration, print_table, workload
from benchmarks.serving import rate, server
from differentia.v1.diagnosis_pb2 import DiagnoseRequest

_SECONDS = 30
_TIMES_CAPACITY = 5


def _watch(address: str, pid: int, over: threading.Event) -> tuple[list[float], list[float]]:
    """Return the health checks' times, and the server's memory in MB. A check that fails raises."""
    times, memory = [], []
    with grpc.insecure_channel(address) as channel:
        while not over.wait(0.25):
            start = time.perf_counter()
            reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=1)
            assert reply.status == health_pb2.HealthCheckResponse.SERVING
            times.append(time.perf_counter() - start)
            memory.append(psutil.Process(pid).memory_info().rss / 2**20)
    return times, memory


def _offer(address: str, per_second: float) -> tuple[dict[str, list[float]], float]:
    """Send at a fixed rate with no retries. Return the calls' times by status, and the rate of answers."""
    cases = workload().groups["k40"]
    requests = [DiagnoseRequest(findings={"present": each.present, "absent": each.absent}) for each in cases]
    times, count = defaultdict(list), int(per_second * _SECONDS)

    def record(sent: float, call: grpc.Future) -> None:
        times[call.code().name].append(time.perf_counter() - sent)

    # Rejections would thin out the cases unevenly if they came in a cycle.
    order = cycle(np.random.default_rng(0).integers(len(requests), size=count))
    with grpc.insecure_channel(address) as channel:
        diagnose = channel.unary_unary("/differentia.v1.DiagnosisService/Diagnose", DiagnoseRequest.SerializeToString)
        start = time.perf_counter()
        for index in range(count):
            time.sleep(max(start + index / per_second - time.perf_counter(), 0))
            done = partial(record, time.perf_counter())
            diagnose.future(requests[next(order)], timeout=10).add_done_callback(done)
        answered = len(times["OK"]) / (time.perf_counter() - start)
        while sum(map(len, list(times.values()))) < count:
            time.sleep(0.1)
    return times, answered


def main() -> None:
    with server(2) as (address, pid), ThreadPoolExecutor(1) as threads:
        peak, over = np.median([rate(address) for _ in range(7)]), threading.Event()
        watching = threads.submit(_watch, address, pid, over)
        times, answered = _offer(address, _TIMES_CAPACITY * peak)
        over.set()
        checks, memory = watching.result()
    rows = [
        [name, f"{len(own):,}", *map(duration, np.percentile(own, [50, 99]))]
        for name, own in {**times, "Health checks": checks}.items()
    ]
    print_table("Overload", ["Outcome", "Calls", "Median", "99th percentile"], rows)
    print(f"\nPeak {peak:.0f}/s; overloaded {answered:.0f}/s, which is {answered / peak:.0%}.")
    print("Memory by thirds of the run:", *(f"{part.max():.0f} MB" for part in np.array_split(memory, 3)))
