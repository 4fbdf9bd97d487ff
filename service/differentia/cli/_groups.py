"""Groups of options that several commands take. A command names a group as the type of one parameter."""

import functools
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from differentia.cli import _options, _output
from differentia.messages import requests
from differentia.messages.cases import Case
from differentia.messages.notices import Watcher
from differentia.messages.patient import OnePatient, only_patient
from differentia_store.network import Network

if TYPE_CHECKING:
    from differentia.app.backend import Backend
    from differentia.cases import Reading
    from differentia.client import Remote

# A finding's name can hold a slash, but is never like these.
_SURELY_FILE = re.compile(
    r"^[.~]*[/\\]|[/\\]$|\.(jso?n\w*|ndjson|csv|tsv|txt|xls\w?|ods|parquet|ya?ml|gz)$", re.IGNORECASE
)


def _is_file(name: str) -> bool:
    if _SURELY_FILE.search(name):
        return True
    folder = os.path.dirname(name)  # noqa: PTH120
    return bool(folder) and os.path.isdir(folder)  # noqa: PTH112


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each group's fields as parameters, and give the command the groups."""
    groups: dict[str, Any] = {}
    flattened: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            flattened += inspect.signature(groups[parameter.name]).parameters.values()
        else:
            flattened.append(parameter)

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        built = {}
        for name, group in groups.items():
            members = {field.name: arguments.pop(field.name) for field in fields(group)}
            built[name] = group(**members)
        command(**arguments, **built)

    # As keywords, those with defaults may come before those with none.
    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flattened]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}
    return run


@dataclass(frozen=True)
class CaseSource:
    cases: Annotated[Path, typer.Argument(help="JSON Lines, a table, or a file or folder of phenopackets or FHIR.")]
    skip_unknown: _options.SkipUnknown = False
    label: Annotated[str, typer.Option(metavar="COLUMN", help="The column or key of the true diagnosis.")] = "diagnosis"
    id_column: Annotated[str | None, typer.Option("--id", metavar="COLUMN", help="A table's column of ids.")] = None
    sheet: _options.Sheet = None
    missing: _options.Missing = None
    since: _options.Since = None
    until: _options.Until = None

    def reading(self) -> "Reading":
        from differentia.cases import Reading

        missing = tuple(self.missing or ())
        return Reading(
            self.label,
            self.skip_unknown,
            self.sheet,
            id_column=self.id_column,
            missing=missing,
            since=self.since,
            until=self.until,
        )


@dataclass(frozen=True)
class PatientFlags:
    present: Annotated[
        list[str] | None,
        typer.Argument(metavar="FINDING...", help="Findings that are present: ids, names, synonyms or codes."),
    ] = None
    absent: Annotated[
        list[str] | None, typer.Option(metavar="FINDING", help="A finding that is absent. Repeatable.")
    ] = None
    observe: Annotated[
        list[str] | None,
        typer.Option(metavar="FINDING=VALUE", help="A state, a number, unknown, a|b or >9. Repeatable."),
    ] = None
    gene: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SYMBOL", help="A candidate gene, or SYMBOL=WEIGHT from 0 to 1. Repeatable, or with commas."
        ),
    ] = None
    variants: _options.Variants = None
    case: Annotated[
        Path | None,
        typer.Option(
            "--case",
            "--phenopacket",
            help="A saved case, a phenopacket or FHIR. Findings given beside it replace its own.",
        ),
    ] = None
    since: _options.Since = None
    until: _options.Until = None
    skip_unknown: _options.SkipUnknown = False
    error_rate: _options.ErrorRate = None

    def settings(self) -> requests.Findings:
        """Return the settings that hold for every case, with no findings."""
        return requests.Findings(skip_unknown=self.skip_unknown, error_rate=self.error_rate)

    def cases(self) -> list[Case]:
        """Return the cases of the files, each with the findings given outright. A file may stand for a finding."""
        cases = self._without_variants()
        if not self.variants:
            return cases
        from differentia.cases import read_variant_table

        watcher = Watcher(_output.warn)
        table = read_variant_table(self.variants, watcher)
        if len(cases) == 1:
            return [table.added_to_one(cases[0])]
        return list(table.added_to_each(iter(cases), watcher))

    def _without_variants(self) -> list[Case]:
        arguments = self.present or []
        paths = [Path(name) for name in arguments if _is_file(name)]
        if self.case:
            paths.append(self.case)
        present = [name for name in arguments if not _is_file(name)]
        _warn_of_lists_after_absent(present)
        outright = requests.Findings(
            present=tuple(present),
            absent=tuple(self.absent or ()),
            observations=tuple(_options.pairs(self.observe, "--observe")),
            skip_unknown=self.skip_unknown,
            error_rate=self.error_rate,
            genes=tuple(self.gene or ()),
        )
        if not (paths or self.since or self.until):
            return [Case("", outright)]
        from differentia.cases import cases_with

        return cases_with(outright, paths, self.since, self.until)

    def read(self) -> OnePatient:
        return only_patient(self.cases())


def _warn_of_lists_after_absent(present: list[str]) -> None:
    """`--absent fever cough` looks as if it denied both."""
    for option, absent, following in zip(sys.argv, sys.argv[1:], sys.argv[2:], strict=False):
        if option == "--absent" and following in present:
            _output.warn(f"--absent takes only {absent!r}, so {following!r} counts as present.")


def _inference(text: str, **details: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Inference", **details)


@dataclass(frozen=True)
class InferenceFlags:
    method: Annotated[requests.Method, _inference("auto is exact when that is cheap.", case_sensitive=False)] = (
        requests.Method.AUTO
    )
    seed: Annotated[int | None, _inference("Seeds the sampler. Default: 0.")] = None
    standard_error: Annotated[
        float | None, _inference(f"Sample until no error is larger. Default: {requests.DEFAULT_STANDARD_ERROR}.")
    ] = None
    max_samples: Annotated[
        int | None, _inference(f"Sample no more. Default: {requests.DEFAULT_OPTIONS.max_samples}.")
    ] = None

    def options(self) -> requests.Options:
        return requests.options_from(vars(self))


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

    def remote(self, otherwise: str = "") -> "closing[Remote]":
        """Connect to the server, or to the address `otherwise` if none was given."""
        from differentia.client import Remote

        security = {field.name: getattr(self, field.name) for field in fields(Connection) if field.name != "server"}
        return closing(Remote(self.server or otherwise, **security))


@dataclass(frozen=True)
class Stored:
    network: _options.NetworkName = ""
    db: _options.Database = None

    def get(self) -> Network:
        return _options.open_catalog(self.db).get(self.network)


@dataclass(frozen=True)
class Target(Connection, Stored):
    @contextmanager
    def backend(self) -> Iterator["Backend"]:
        """Open the server if there is one, and otherwise this process's catalog."""
        if self.server:
            with self.remote() as remote:
                yield remote
        else:
            yield _options.open_catalog(self.db)

    @contextmanager
    def asking(self, timeout: float | None = None) -> Iterator[requests.Ask]:
        with self.backend() as backend:
            yield backend.asking(self.network, timeout)

    @contextmanager
    def asking_about(self, patient: OnePatient, timeout: float | None = None) -> Iterator[requests.Ask]:
        """As `asking`, but on the network that the patient's case was saved for, if none was given."""
        with self.backend() as backend:
            yield patient.asking(functools.partial(backend.asking, timeout=timeout), self.network)
