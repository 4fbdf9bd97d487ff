"""`differentia serve`."""

import logging
import shlex
import signal
import sys
import threading
from typing import TYPE_CHECKING, Annotated

import typer

from differentia.cli import _options, _output

if TYPE_CHECKING:
    from differentia._catalog import Catalog


def serve(
    host: Annotated[str, typer.Option(envvar="DIFFERENTIA_HOST", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="DIFFERENTIA_PORT", min=0, max=65535, help="0 picks a free one.")] = 50051,
    exact_memory: Annotated[
        int,
        typer.Option(
            envvar="DIFFERENTIA_EXACT_MEMORY",
            min=16,
            metavar="MIB",
            help="For all exact answers in progress.",
        ),
    ] = 2048,
    db: _options.Database = None,
) -> None:
    """Answer gRPC calls from the store's networks, or from a demo while the store is empty."""
    from differentia.inference._memory import EXACT_MEMORY
    from differentia.server._server import Server
    from differentia_store.database import Store

    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    EXACT_MEMORY.limit = exact_memory * 2**20
    server = Server(Store(db), host, port)
    stopping = threading.Event()
    with _output.explaining_first_run():
        server.start()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: stopping.set())
    names = ", ".join(revision.reference for revision in server.catalog.networks())
    _output.say(f"Serving {names} on {server.address}. In another terminal, try:")
    _output.say(f"  {_example(server.catalog)} --server {server.address}")
    stopping.wait()
    server.stop()


def _example(catalog: "Catalog") -> str:
    from differentia._catalog import is_demo

    command = [sys.argv[0]] if not sys.argv[0].endswith(".py") else [sys.executable, "-m", "differentia"]
    first = catalog.networks()[0]
    question = ["cough", "fever", "--absent", "vomiting"] if is_demo(first) else ["--network", first.network]
    return shlex.join([*command, "diagnose", *question])
