"""The first answer and the first server, with nothing compiled and with everything."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from unittest.mock import patch

import psutil

from benchmarks.harness import duration, print_table, seconds
from benchmarks.serving import server


def _server() -> tuple[float, float]:
    start = time.perf_counter()
    with server(2) as (_, pid):
        return time.perf_counter() - start, psutil.Process(pid).memory_info().rss / 2**20


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, capture_output=True, check=True)
        command = [sys.executable, "-m", "differentia", "diagnose", "cough", "fever"]
        fresh = {name: value for name, value in os.environ.items() if name != "DIFFERENTIA_DB"}
        fresh["XDG_DATA_HOME"] = folder
        empty = {"NUMBA_CACHE_DIR": folder}
        numpy, *first = seconds(
            partial(run, [sys.executable, "-c", "import numpy"]),
            partial(run, command, env=fresh | empty),
            partial(run, command, env=fresh),
            budget=20,
        )
        with patch.dict(os.environ, empty):
            cold, warm = _server(), _server()
    rows = [
        ["`differentia diagnose cough fever`", *map(duration, first)],
        ['That, over `python -c "import numpy"`', *(f"{taken / numpy:.1f}" for taken in first)],
        ["A server, until it is ready", duration(cold[0]), duration(warm[0])],
        ["Its memory then", f"{cold[1]:.0f} MB", f"{warm[1]:.0f} MB"],
    ]
    print_table("Starting", ["What", "Empty cache", "Compiled"], rows)
