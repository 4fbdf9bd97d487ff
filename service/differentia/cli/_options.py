"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from differentia.cli import _output
from differentia.errors import InvalidArgumentError
from differentia_store.location import default_url, is_missing_file
from differentia_store.text.numbers import parse_number, parse_probability

if TYPE_CHECKING:
    from differentia.app.catalog import Catalog

Database = Annotated[
    str | None,
    typer.Option(
        "--db", envvar="DIFFERENTIA_DB", metavar="URL", help="SQLAlchemy URL. Default: SQLite in your data folder."
    ),
]
NetworkName = Annotated[
    str,
    typer.Option(
        "--network", envvar="DIFFERENTIA_NETWORK", metavar="NAME[@N]", show_default=False, help="Default: the only one."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
NewName = Annotated[str, typer.Option("--name", help="The name to store it under.")]
Activate = Annotated[bool, typer.Option(help="Make it the revision that the bare name means.")]
Reference = Annotated[str, typer.Argument(metavar="NAME[@N]", help="A network, or one of its revisions.")]
Report = Annotated[Path | None, typer.Option("--report", help="Write a self-contained HTML page here.")]
Sheet = Annotated[str | None, typer.Option("--sheet", metavar="NAME", help="The sheet of a workbook.")]
SkipUnknown = Annotated[
    bool,
    typer.Option("--skip-unknown", help="Go on without findings that the network lacks, or a record's unfit values."),
]
Variants = Annotated[
    Path | None,
    typer.Option("--variants", metavar="FILE", help="A laboratory's table, with the columns gene and classification."),
]
Since = Annotated[
    str | None, typer.Option("--since", metavar="DATE", help="Leave out what a FHIR record has from before this.")
]
Until = Annotated[
    str | None,
    typer.Option("--until", metavar="DATE", help="Replay a FHIR record as it stood on this day. Default: today."),
]
Candidates = Annotated[
    list[str] | None,
    typer.Option("--candidate", metavar="DISEASE", help="List only these. The others still compete. Repeatable."),
]
ErrorRate = Annotated[
    float | None,
    typer.Option(
        "--error-rate", metavar="P", help="The chance that any answer is wrong. Default: the network's, or 0."
    ),
]
Risk = Annotated[
    float, typer.Option("--risk", metavar="P", help="The probability of an urgent disease that triage must heed.")
]
MaxQuestions = Annotated[int | None, typer.Option("--max-questions", min=0, metavar="N", help="Finish after so many.")]
Missing = Annotated[
    list[str] | None,
    typer.Option("--missing", metavar="MARK", help="A table's mark for not known, such as 999. Repeatable."),
]
Types = Annotated[
    list[str] | None,
    typer.Option("--type", metavar="COLUMN=TYPE", help="binary, categorical, continuous, log or ignore. Repeatable."),
]
Units = Annotated[list[str] | None, typer.Option("--unit", metavar="COLUMN=UNIT", help="A number's unit. Repeatable.")]
Priors = Annotated[
    list[str] | None, typer.Option("--prior", metavar="DISEASE=P", help="Override a disease's prior. Repeatable.")
]
Top = Annotated[int, typer.Option("--top", min=0, metavar="N", help="How many to list; 0 lists all.")]
Workers = Annotated[
    int | None, typer.Option(envvar="DIFFERENTIA_WORKERS", min=1, max=1024, help="Default: one for each core.")
]
Timeout = Annotated[
    float | None,
    typer.Option("--timeout", min=0, metavar="SECONDS", help="Give up after this.", rich_help_panel="Inference"),
]


def pairs(assignments: Sequence[str] | None, option: str) -> list[tuple[str, str]]:
    """Split each NAME=VALUE at its first "=", since states such as ">=7.5" may hold another."""
    split = []
    for assignment in assignments or ():
        name, _, value = assignment.partition("=")
        if not (name.strip() and value.strip()):
            raise InvalidArgumentError(f"{option} takes NAME=VALUE, not {assignment!r}.")
        split.append((name.strip(), value.strip()))
    return split


def priors(assignments: Sequence[str] | None) -> tuple[tuple[str, float], ...]:
    """Split each DISEASE=P at its last "=", since a disease's id may hold another."""
    split = []
    for assignment in assignments or ():
        name, _, value = assignment.rpartition("=")
        if not name.strip():
            raise InvalidArgumentError("--prior takes DISEASE=P.")
        split.append((name.strip(), parse_probability(value.strip(), f"prior of {name!r}")))
    return tuple(split)


def numbers(assignments: Sequence[str] | None, option: str) -> tuple[tuple[str, float], ...]:
    """Split each NAME=NUMBER at its last "=", since an id may hold another."""
    split = []
    for assignment in assignments or ():
        name, _, text = map(str.strip, assignment.rpartition("="))
        if not (name and text):
            raise InvalidArgumentError(f"{option} takes NAME=VALUE, not {assignment!r}.")
        number = parse_number(text)
        if number is None:
            what = option.removeprefix("--")
            raise InvalidArgumentError(f"The {what} of {name!r} must be a plain number, not {text!r}.")
        split.append((name, number))
    return tuple(split)


def open_catalog(url: str | None, writes: bool = False) -> "Catalog":
    """Open the store's networks. Only a command that `writes` makes a database where there is none."""
    from differentia.app.catalog import Catalog

    if url and not writes and is_missing_file(url):
        _output.warn(f"There is no database at {url.strip()}, so only the packaged networks can answer.")
        return Catalog(None)
    url = url or default_url()
    if not writes and is_missing_file(url):
        return Catalog(url)

    from differentia_store.database import Store

    return Catalog(Store(url))  # at once, so that a wrong URL is reported before any long work
