"""Groups of options that several commands take. A command names a group as the type of one parameter."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from differentia._requests import (
    DEFAULT_OPTIONS,
    DEFAULT_STANDARD_ERROR,
    Ask,
    Findings,
    Method,
    Options,
    deadline_in,
    findings_from,
    options_from,
)
from differentia.cli import _options, _output

if TYPE_CHECKING:
    from differentia.client import Client


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each group's fields as parameters, and give the command the groups."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {each.name: each.annotation for each in parameters if is_dataclass(each.annotation)}
    flat = [
        member.replace(kind=member.KEYWORD_ONLY)
        for each in parameters
        for member in (inspect.signature(groups[each.name]).parameters.values() if each.name in groups else [each])
    ]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        built = {
            name: group(**{field.name: given.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**given, **built)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run


@dataclass(frozen=True)
class Patient:
    present: Annotated[
        list[str] | None,
        typer.Argument(metavar="FINDING...", help="Findings that are present: ids, names or synonyms."),
    ] = None
    absent: Annotated[
        list[str] | None, typer.Option(metavar="FINDING", help="A finding that is absent. Repeatable.")
    ] = None
    observe: Annotated[
        list[str] | None, typer.Option(metavar="FINDING=STATE", help="A finding's state. Repeatable.")
    ] = None

    def findings(self) -> Findings:
        return findings_from(self.present or (), self.absent or (), _options.pairs(self.observe, "--observe"))


def _inference(text: str, **details: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Inference", **details)


@dataclass(frozen=True)
class Inference:
    method: Annotated[Method, _inference("auto is exact when that is cheap.", case_sensitive=False)] = Method.AUTO
    seed: Annotated[int | None, _inference("Seeds the sampler. Default: 0.")] = None
    standard_error: Annotated[
        float | None, _inference(f"Sample until no error is larger. Default: {DEFAULT_STANDARD_ERROR}.")
    ] = None
    max_samples: Annotated[int | None, _inference(f"Sample no more. Default: {DEFAULT_OPTIONS.max_samples}.")] = None

    def options(self) -> Options:
        return options_from(vars(self))  # type: ignore[arg-type]


def _connection(variable: str, text: str, **details: Any) -> Any:
    return typer.Option(envvar=f"DIFFERENTIA_{variable}", help=text, rich_help_panel="Server", **details)


@dataclass(frozen=True)
class Connection:
    server: Annotated[str | None, _connection("SERVER", "Ask a server, and not the store.", metavar="HOST:PORT")] = None
    tls: Annotated[
        bool | None, _connection("TLS", "Default: on with certificates, or with a token beyond loopback.")
    ] = None
    server_ca: Annotated[Path | None, _connection("SERVER_CA", "Trust this authority, and not the public ones.")] = None
    client_cert: Annotated[Path | None, _connection("CLIENT_CERT", "A certificate for mutual TLS.")] = None
    client_key: Annotated[Path | None, _connection("CLIENT_KEY", "Its private key.")] = None
    token_file: Annotated[Path | None, _connection("TOKEN_FILE", "A file that holds a bearer token.")] = None

    def open(self, otherwise: str = "") -> "Client":
        from differentia.client import Client

        security = {name: value for name, value in vars(self).items() if name != "server"}
        return Client(self.server or otherwise, **security)

    @contextmanager
    def asking(self, db: str | None, network: str, timeout: float | None = None) -> Iterator[Ask]:
        """Questions go to the server if there is one, and are otherwise answered in this process."""
        if self.server:
            with self.open() as client:
                yield lambda question: client._ask(network, question, timeout)
        else:
            from differentia._answering import answer

            prepared = _options.open_catalog(db).prepared(network)
            with _output.explaining_first_run():
                yield lambda question: answer(prepared, question, deadline_in(timeout))
