"""Calls over loopback to a server in its own process."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import grpc
import numpy as np
from grpc_health.v1 import health_pb2, health_pb2_grpc

from benchmarks.harness import duration, on_cores, print_table, seconds, workload
from differentia import Client, Store


@contextmanager
def server(cores: int, url: str | None = None) -> Iterator[tuple[str, int]]:
    """Yield the address and the process's id. The default store holds the workload."""
    with tempfile.TemporaryDirectory() as folder:
        if url is None:
            with Store(url := f"sqlite:///{folder}/store.db") as store:
                store.add("bench", workload().network)
        command = [sys.executable, "-m", "differentia", "serve", "--port", "0", "--db", url]
        with on_cores(cores):
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        with process:
            try:
                yield re.search(r" on (\S+:\d+)\.", process.stdout.readline())[1], process.pid
            finally:
                process.terminate()


def rate(address: str) -> float:
    cases = workload().groups["k40"] * 5
    with Client(address) as client, ThreadPoolExecutor(4) as callers:
        start = time.perf_counter()
        list(callers.map(lambda case: client.diagnose(case.present, case.absent), cases))
        return len(cases) / (time.perf_counter() - start)


def main() -> None:
    with server(2) as (address, _), Client(address) as client, grpc.insecure_channel(address) as channel:
        empty = partial(health_pb2_grpc.HealthStub(channel).Check, health_pb2.HealthCheckRequest())
        pairs = [
            seconds(empty, partial(client.diagnose, case.present, case.absent)) for case in workload().groups["k10"]
        ]
        floor, call = np.median(pairs, axis=0)
        rows = [["Diagnose at k10, against an empty call", duration(call), duration(floor), f"{call / floor:.2f}"]]
        if (os.cpu_count() or 1) > 1:
            with server(1) as (pinned, _):
                two, one = np.median([(rate(address), rate(pinned)) for _ in range(15)], axis=0)
            rows.append(["k40 on two cores, against one", f"{two:.0f}/s", f"{one:.0f}/s", f"{two / one:.2f}"])
    print_table("Over gRPC", ["What", "Measured", "Against", "Ratio"], rows)
