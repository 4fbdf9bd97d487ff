"""Options that several commands share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from differentia._requests import DEFAULT_OPTIONS, DEFAULT_STANDARD_ERROR, Method
from differentia.errors import InvalidArgumentError
from differentia_store._numbers import parse_probability

if TYPE_CHECKING:
    from differentia._catalog import Catalog

_INFERENCE = "Inference"

Database = Annotated[
    str | None,
    typer.Option(
        "--db",
        envvar="DIFFERENTIA_DB",
        metavar="URL",
        help="SQLAlchemy URL. Default: SQLite in your data folder.",
    ),
]
NetworkName = Annotated[
    str,
    typer.Option(
        "--network",
        envvar="DIFFERENTIA_NETWORK",
        metavar="NAME[@N]",
        show_default=False,
        help="Default: the only one.",
    ),
]
ServerAddress = Annotated[
    str | None,
    typer.Option("--server", envvar="DIFFERENTIA_SERVER", metavar="HOST:PORT", help="Ask a server, and not the store."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Present = Annotated[
    list[str] | None, typer.Argument(metavar="FINDING...", help="Findings that are present: ids, names or synonyms.")
]
Priors = Annotated[
    list[str] | None, typer.Option("--prior", metavar="DISEASE=P", help="Override a disease's prior. Repeatable.")
]
Absent = Annotated[
    list[str] | None,
    typer.Option("--absent", metavar="FINDING", help="A finding that is absent. Repeatable."),
]
Observe = Annotated[
    list[str] | None,
    typer.Option("--observe", metavar="FINDING=STATE", help="A finding's state. Repeatable."),
]
Top = Annotated[int, typer.Option("--top", min=0, metavar="N", help="How many diseases to list; 0 lists all.")]
MethodName = Annotated[
    Method,
    typer.Option(
        "--method", case_sensitive=False, help="auto is exact when that is cheap.", rich_help_panel=_INFERENCE
    ),
]
Seed = Annotated[int | None, typer.Option("--seed", help="Seeds the sampler. Default: 0.", rich_help_panel=_INFERENCE)]
StandardError = Annotated[
    float | None,
    typer.Option(
        "--standard-error",
        help=f"Sample until no error is larger. Default: {DEFAULT_STANDARD_ERROR}.",
        rich_help_panel=_INFERENCE,
    ),
]
MaxSamples = Annotated[
    int | None,
    typer.Option(
        "--max-samples",
        help=f"Sample no more. Default: {DEFAULT_OPTIONS.max_samples}.",
        rich_help_panel=_INFERENCE,
    ),
]
Timeout = Annotated[
    float | None,
    typer.Option("--timeout", min=0, metavar="SECONDS", help="Give up after this.", rich_help_panel=_INFERENCE),
]


def pairs(assignments: Sequence[str] | None, option: str) -> list[tuple[str, str]]:
    """Split each NAME=VALUE at its first "=", since states such as ">=7.5" may hold another."""
    split = [assignment.partition("=") for assignment in assignments or ()]
    for name, equals, value in split:
        if not (name.strip() and equals and value.strip()):
            raise InvalidArgumentError(f"{option} takes NAME=VALUE, not {name + equals + value!r}.")
    return [(name.strip(), value.strip()) for name, _, value in split]


def priors(assignments: Sequence[str] | None) -> tuple[tuple[str, float], ...]:
    """Split at the last "=", since a disease's id may hold another."""
    split = [assignment.rpartition("=") for assignment in assignments or ()]
    if not all(name.strip() for name, _, _ in split):
        raise InvalidArgumentError("--prior takes DISEASE=P.")
    return tuple((name.strip(), parse_probability(value.strip(), f"prior of {name!r}")) for name, _, value in split)


def open_catalog(url: str | None) -> "Catalog":
    from differentia._catalog import Catalog
    from differentia_store.database import Store

    return Catalog(Store(url))
