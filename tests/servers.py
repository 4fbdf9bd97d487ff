"""Helpers for tests of running servers."""

import socket
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from prometheus_client.parser import text_string_to_metric_families

from differentia import DifferentiaError

# Sampling to this error takes minutes.
ENDLESS = {"method": "sample", "standard_error": 1e-6, "max_samples": 100_000_000}


@contextmanager
def serving(store, **settings):
    """Run a server in this process, and give its address."""
    from differentia.server._server import Server
    from differentia.server._settings import Settings

    server = Server(store, Settings(port=0, **settings))
    server.start()
    try:
        yield server.address
    finally:
        server.stop()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_until_serving(client, revision):
    """A server polls its store, so the revision before may answer for a moment after a load."""
    wait_for(lambda: client.diagnose(network=revision.network).revision == revision.reference)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return held.getsockname()[1]


def metric(port, name, **labels):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as page:
        samples = [each for family in text_string_to_metric_families(page.read().decode()) for each in family.samples]
    wanted = f"differentia_{name}"
    return sum(each.value for each in samples if each.name == wanted and labels.items() <= each.labels.items())


@contextmanager
def under_load(call, threads=3):
    """Yield a growing list of what the calls returned or raised."""
    outcomes, stopping = [], threading.Event()

    def keep_calling():
        while not stopping.wait(0.002):
            try:
                outcomes.append(call())
            except DifferentiaError as error:
                outcomes.append(error)

    with ThreadPoolExecutor(threads) as pool:
        callers = [pool.submit(keep_calling) for _ in range(threads)]
        try:
            wait_for(lambda: len(outcomes) > 10)
            yield outcomes
        finally:
            stopping.set()
    for caller in callers:
        caller.result()
