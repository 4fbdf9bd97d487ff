"""The `differentia` command. Commands import what they need when they run, which keeps `--help` quick."""

import io
import os
import sys
from contextlib import suppress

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
        _run()
    except DifferentiaError as error:
        fail(str(error))
        sys.exit(1)
    except OSError as error:  # files have messages of their own, so this is most likely the output
        _discard_output()
        if not isinstance(error, BrokenPipeError):
            fail(f"{error.filename or 'The output cannot be written'}: {error.strerror or error}.")
        sys.exit(1)


def _run() -> None:
    try:
        app(prog_name="differentia")
    finally:
        sys.stdout.flush()  # here, where a failure can still be explained


def _discard_output() -> None:
    """Send the rest of the output nowhere, or else Python tries to write it again as it exits."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
