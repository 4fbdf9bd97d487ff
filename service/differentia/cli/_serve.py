"""`differentia serve`, and the commands that go with it: `health`, `token` and `migrate`."""

import gc
import os
import shlex
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from differentia.cli import _options, _output
from differentia.cli._groups import Connection
from differentia.errors import ServerUnavailableError
from differentia.server import Settings, add_token
from differentia_store.revision import Revision

if TYPE_CHECKING:
    from differentia_store.database import Store

_DEFAULT = Settings()
# The headings in the help.
_SECURITY = "Security"
_CAPACITY = "Capacity"
_MONITORING = "Monitoring"


def _setting(name: str, text: str, panel: str | None = None, **details: Any) -> Any:
    variable = f"DIFFERENTIA_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", envvar=variable, help=text, rich_help_panel=panel, **details)


def _count(name: str, text: str, least: int, most: int = 10_000, **details: Any) -> Any:
    return _setting(name, text, _CAPACITY, min=least, max=most, **details)


_Hashes = _setting("token-hashes", "A file of the hashes of the tokens that may call.", _SECURITY)


def serve(
    host: Annotated[str, _setting("host", "The address to listen on.")] = _DEFAULT.host,
    port: Annotated[int, _setting("port", "0 picks a free one.", min=0, max=65535)] = _DEFAULT.port,
    http_port: Annotated[
        int | None, _setting("http-port", "Also serve JSON and the page here. 0 picks a free one.", min=0, max=65535)
    ] = None,
    db: _options.Database = None,
    cds_threshold: Annotated[
        float, _setting("cds-threshold", "The probability from which a disease gets a CDS Hooks card.", metavar="P")
    ] = _DEFAULT.cds_threshold,
    http_host: Annotated[
        list[str] | None, _setting("http-host", "Answer HTTP under this name, and loopback's. Repeatable.", _SECURITY)
    ] = None,
    cors_origin: Annotated[
        list[str] | None, _setting("cors-origin", "Let this site's pages call. Repeatable.", _SECURITY, metavar="URL")
    ] = None,
    tls_cert: Annotated[Path | None, _setting("tls-cert", "The server's certificate chain, as PEM.", _SECURITY)] = None,
    tls_key: Annotated[Path | None, _setting("tls-key", "Its private key, as PEM.", _SECURITY)] = None,
    client_ca: Annotated[Path | None, _setting("client-ca", "Demand certificates signed by this.", _SECURITY)] = None,
    token_hashes: Annotated[Path | None, _Hashes] = None,
    insecure: Annotated[bool, _setting("insecure", "Listen beyond loopback unprotected.", _SECURITY)] = False,
    workers: Annotated[int, _count("workers", "Server processes.", 1, 1024)] = _DEFAULT.workers,
    concurrency: Annotated[
        int | None, _count("concurrency", "Calls that compute at once. Default: two for each core, and 4 at least.", 1)
    ] = None,
    queue: Annotated[int, _count("queue", "Calls that may wait.", 0)] = _DEFAULT.queue,
    streams: Annotated[int, _count("streams", "Streams that may be open.", 1)] = _DEFAULT.streams,
    exact_memory: Annotated[
        int, _count("exact-memory", "For all exact answers in progress.", 16, 2**24, metavar="MIB")
    ] = _DEFAULT.exact_memory,
    cache_memory: Annotated[
        int, _count("cache-memory", "For loaded networks.", 1, 2**24, metavar="MIB")
    ] = _DEFAULT.cache_memory,
    drain_delay: Annotated[
        float, _count("drain-delay", "Go on taking calls this long after SIGTERM.", 0, metavar="SECONDS")
    ] = _DEFAULT.drain_delay,
    drain_timeout: Annotated[
        float, _count("drain-timeout", "Then give those in flight this long.", 0, metavar="SECONDS")
    ] = _DEFAULT.drain_timeout,
    health_port: Annotated[
        int | None, _setting("health-port", "Also serve health here, without TLS.", _MONITORING, min=1, max=65535)
    ] = None,
    metrics_port: Annotated[
        int | None, _setting("metrics-port", "Serve Prometheus metrics here.", _MONITORING, min=1, max=65535)
    ] = None,
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"],
        _setting("log-level", "info logs every call.", _MONITORING, case_sensitive=False),
    ] = "info",
    otlp_endpoint: Annotated[
        str | None, _setting("otlp-endpoint", "Send traces here, by OTLP over gRPC.", _MONITORING, metavar="URL")
    ] = None,
) -> None:
    """Answer calls from the store's networks, or from a demo while the store is empty."""
    # Every parameter but `db` is a setting of the same name.
    settings = Settings(**{name: value for name, value in locals().items() if name != "db"})
    with ExitStack() as starting:
        gc.disable()  # starting makes millions of objects that all stay
        starting.callback(gc.enable)
        from differentia.server import lifecycle

        def greet(store: "Store", address: str, page: str | None) -> None:
            starting.close()
            _greet(store, address, page, settings)

        lifecycle.serve(db, settings, greet)


def _greet(store: "Store", address: str, page: str | None, settings: Settings) -> None:
    from differentia.app.catalog import Catalog

    networks = Catalog(store).networks()
    references = ", ".join(revision.reference for revision in networks)
    greeting = f"Serving {references} on {address}."
    if page:
        greeting += f" The page is at {page}"
    if not (settings.tls_cert or settings.token_hashes or settings.insecure):
        greeting += f"\nIn another terminal, try:\n  {_example_command(networks[0], address)}"
    _output.say(greeting)


def _example_command(revision: Revision, address: str) -> str:
    from differentia.app.catalog import is_packaged

    was_run_as_module = sys.argv[0].endswith(".py")
    program = [sys.executable, "-m", "differentia"] if was_run_as_module else [sys.argv[0]]
    question = ["cough", "fever", "--absent", "vomiting"] if is_packaged(revision) else ["--network", revision.network]
    return shlex.join([*program, "diagnose", *question, "--server", address])


def health(
    connection: Connection,
    timeout: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="Give up after this.")] = 5.0,
) -> None:
    """Exit 0 if a server is ready, and 1 if not. Without --server, ask the one that the environment sets up here."""
    port = os.environ.get("DIFFERENTIA_HEALTH_PORT") or os.environ.get("DIFFERENTIA_PORT") or _DEFAULT.port
    with connection.remote(f"127.0.0.1:{port}") as remote:
        if not remote.is_ready(timeout):
            raise ServerUnavailableError("The server is starting or stopping.")
    _output.say("SERVING")


def token(
    name: Annotated[str, typer.Argument(help="Who it is for. The log shows this beside each call.")],
    token_hashes: Annotated[Path, _Hashes],
    output: Annotated[Path, typer.Option(help="A new file for the token itself, which is never printed.")],
) -> None:
    """Make a bearer token, and add its hash to a server's file. To revoke it, delete its line."""
    add_token(name, token_hashes, output)
    _output.say(f"The token for {name} is in {output}, and its hash in {token_hashes}.")


def migrate(db: _options.Database = None) -> None:
    """Create or upgrade the database's tables, so that servers need only read them."""
    _options.open_catalog(db, writes=True).store.close()
    _output.say("The database is up to date.")
