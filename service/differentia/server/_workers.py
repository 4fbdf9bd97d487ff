"""Several server processes on one port. The kernel spreads connections over them."""

import multiprocessing
import os
import shutil
import signal
import socket
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from prometheus_client import CollectorRegistry, multiprocess

from differentia.app.warm_up import warm_up
from differentia.errors import DifferentiaError, InvalidArgumentError
from differentia.server._logs import json_logs
from differentia.server._ports import reserved
from differentia.server._server import Server
from differentia.server._settings import Settings
from differentia.system.addresses import host_and_port
from differentia.system.machine import leave_with_parent
from differentia_store.database import Store

_METRICS_PREFIX = "differentia-metrics-"  # of the temporary folder in which the workers keep their metrics
_METRICS_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_DIED = "A worker process died, perhaps for lack of memory."


def _remove_abandoned_metrics() -> None:
    """Remove the folders of servers that were killed whole. If only the parent is, its workers remove theirs."""
    for owner in Path(tempfile.gettempdir()).glob(f"{_METRICS_PREFIX}*/owner"):
        with suppress(OSError), FileLock(owner, timeout=0):
            shutil.rmtree(owner.parent)


def _work(url: str | None, settings: Settings, parent: Connection) -> None:
    """Run one worker. Send the parent None once ready, or the error. Then obey its two orders: announce, and stop."""
    leave_with_parent(partial(shutil.rmtree, os.environ[_METRICS_VARIABLE], ignore_errors=True))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with json_logs(settings.log_level):
        try:
            warm_up()  # before the port is taken, since other workers can answer meanwhile
            server = Server(Store(url), settings)
            server.start()
        except DifferentiaError as error:
            parent.send(error)
            return
        parent.send(None)
        for step in (server.announce_stop, server.stop):
            try:
                parent.recv()
            except (EOFError, OSError):
                threading.Event().wait()  # the parent has gone, and another thread is clearing up
            step()


class _Worker(NamedTuple):
    process: BaseProcess
    pipe: Connection


class Workers:
    """Has the methods of a Server. If one worker dies, all stop, and whatever runs the command starts it again."""

    def __init__(self, url: str | None, settings: Settings) -> None:
        if sys.platform != "linux":
            raise InvalidArgumentError("`workers=` needs Linux. Elsewhere, run several servers on their own ports.")
        self._url = url
        self._workers: list[_Worker] = []
        self._sockets: list[socket.socket] = []

        port = self._reserve(settings.host, settings.port, "`port=`")
        self.address = host_and_port(settings.host, port)
        http_port = None
        self.page = None
        if settings.http_port is not None:
            http_port = self._reserve(settings.host, settings.http_port, "`http_port=`")
            self.page = settings.page_at(http_port)
        self._settings = replace(settings, port=port, http_port=http_port)

        _remove_abandoned_metrics()
        self._metrics = tempfile.TemporaryDirectory(prefix=_METRICS_PREFIX)
        self._owning = FileLock(Path(self._metrics.name, "owner")).acquire()
        self.registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(self.registry, self._metrics.name)

    def _reserve(self, host: str, port: int, option: str) -> int:
        """Hold a port for the workers, and return its number, since 0 asks for any free one."""
        held = reserved(host, port, option)
        self._sockets.append(held)
        return int(held.getsockname()[1])

    def start(self) -> None:
        """Start the workers one at a time, so that only the first compiles the kernels."""
        os.environ[_METRICS_VARIABLE] = self._metrics.name
        for _ in range(self._settings.workers):
            error = self._start_one()
            if error:
                for worker in self._workers:
                    worker.process.kill()
                raise error

    def _start_one(self) -> DifferentiaError | None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_work, args=(self._url, self._settings, theirs))
        process.start()
        theirs.close()
        self._workers.append(_Worker(process, ours))
        try:
            error: DifferentiaError | None = ours.recv()
        except EOFError:
            error = DifferentiaError(_DIED)
        return error

    def check(self) -> None:
        if not all(worker.process.is_alive() for worker in self._workers):
            raise DifferentiaError(_DIED)

    def announce_stop(self) -> None:
        self._send_next_order()

    def stop(self) -> None:
        self._send_next_order()
        for worker in self._workers:
            worker.process.join()
        for held in self._sockets:
            held.close()
        self._metrics.cleanup()

    def _send_next_order(self) -> None:
        for worker in self._workers:
            if worker.process.is_alive():
                worker.pipe.send(None)
