"""The `differentia` command. Commands import what they need when they run, which keeps `--help` quick."""

import io
import os
import sys

from differentia.cli._app import app
from differentia.cli._output import fail
from differentia_store.errors import DifferentiaError

__all__ = ["main"]


def main() -> None:
    # gRPC's own log would repeat an error that the command already explains.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="differentia")
    except DifferentiaError as error:
        fail(str(error))
        sys.exit(1)
