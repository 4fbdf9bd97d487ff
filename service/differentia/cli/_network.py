"""`differentia network ...`: the admin's commands, which work on the database directly."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from differentia.cli import _changes, _options, _output, _show
from differentia.cli._groups import with_groups
from differentia.reports import level_text
from differentia_store.network import Network
from differentia_store.revision import Revision, check_name
from differentia_store.text.numbers import parse_probability

app = typer.Typer(no_args_is_help=True, help="Load, inspect and remove stored networks.")

_Message = Annotated[str, typer.Option("--message", "-m", show_default=False, help="Why, for the history.")]


def _hpo(*names: str, **details: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Human Phenotype Ontology", **details)


@dataclass(frozen=True)
class _SourceFlags:
    path: Annotated[
        Path,
        typer.Argument(
            help="A network file, a links table, a workbook, or a folder of tables or of hp.obo and phenotype.hpoa."
        ),
    ]
    prior: Annotated[str | None, typer.Option(metavar="P", help="For each disease that the tables give none.")] = None
    leak: Annotated[str | None, typer.Option(metavar="P", help="For each finding that the tables give none.")] = None
    exclusive: Annotated[
        bool, typer.Option("--exclusive", help="A patient has exactly one disease. Priors are scaled to sum to 1.")
    ] = False
    disease: Annotated[
        list[str] | None,
        typer.Option(metavar="VARIABLE[=STATE]", help="Declare a disease that the file does not. Repeatable."),
    ] = None
    catalogue: Annotated[
        Literal["omim", "orphanet"] | None, _hpo(case_sensitive=False, help="Whose diseases to rank. Default: omim.")
    ] = None
    exclude_iea: Annotated[bool, _hpo("--exclude-iea", help="Leave out rows inferred from OMIM's text.")] = False
    exclude_publication: Annotated[
        list[str] | None, _hpo(metavar="PMID", help="Leave out rows that cite it. Repeatable, or with commas.")
    ] = None
    orphapackets: Annotated[
        Path | None, _hpo(metavar="FOLDER", help="Orphanet's data: cross-references, more diseases and prevalence.")
    ] = None
    solved_cases: Annotated[
        Path | None, _hpo(metavar="CASES", help="Diagnosed patients, to add to the frequencies.")
    ] = None

    def read(self) -> tuple[Network, list[str]]:
        """Return the network and its warnings, which have been printed."""
        from differentia.app.networks import read_source

        of_tables = self._table_options()
        with _output.watching() as watcher:
            return read_source(self.path, of_tables, self._hpo_options(), watcher)

    def _table_options(self) -> dict[str, Any]:
        options: dict[str, Any] = {}
        if self.prior is not None:
            options["prior"] = parse_probability(self.prior, "--prior")
        if self.leak is not None:
            options["leak"] = parse_probability(self.leak, "--leak")
        return options | _those_set(exclusive=self.exclusive, diseases=self.disease)

    def _hpo_options(self) -> dict[str, Any]:
        publications = re.findall(r"[^\s,;]+", ",".join(self.exclude_publication or ()))
        return _those_set(
            catalogue=self.catalogue,
            exclude_iea=self.exclude_iea,
            exclude_publications=publications,
            orphapackets=self.orphapackets,
            solved_cases=self.solved_cases,
        )


def _those_set(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value}


def stored_text(revision: Revision) -> str:
    state = "active" if revision.active else "not active"
    size = _show.counts_text(revision.disease_count, revision.variable_count, revision.link_count)
    return f"{revision.reference} is stored and {state}: {size}."


@app.command()
@with_groups
def load(
    source: _SourceFlags,
    name: _options.NewName,
    message: _Message = "",
    activate: _options.Activate = True,
    db: _options.Database = None,
) -> None:
    """Store a network as a new revision. Loading the same content again adds nothing."""
    check_name(name)
    store = _options.open_catalog(db, writes=True).store  # a wrong URL should not wait for a long read
    network, _ = source.read()
    revision = store.add(name, network, activate=activate, message=message)
    _output.say(stored_text(revision))
    if message.strip() not in ("", revision.message):
        _output.warn(f"{revision.reference} already had this content, and keeps its own message.")
    if network.metadata.acknowledgement:
        _output.say(network.metadata.acknowledgement)


@app.command()
def new(path: Annotated[Path, typer.Argument(metavar="FILE.xlsx", help="The workbook to write.")]) -> None:
    """Write a workbook to start from, with a few rows, and a note on each column."""
    from differentia_store.formats import write_starter

    write_starter(path)
    _output.say(f"Wrote {path}. Put your own rows in it, and then check it with `differentia network validate`.")


@app.command()
@with_groups
def validate(
    source: _SourceFlags,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 4 if there is any warning.")] = False,
) -> None:
    """Check a network without storing it, and warn of what is legal and probably wrong."""
    from differentia.diagnosis import doubts_about

    network, warnings = source.read()
    _output.say(f"{source.path} is valid: {_show.size_text(network)}.")
    doubts = doubts_about(network)
    _output.print_warnings(doubts)
    _note_triage_by_priors(network)
    if strict and (warnings or doubts):
        _output.fail(f"The strict check fails on the warnings above: {len(warnings) + len(doubts)}.")
        raise typer.Exit(_changes.CHECK_FAILED)


def _note_triage_by_priors(network: Network) -> None:
    from differentia import diagnose

    if not any(disease.urgency for disease in network.diseases):
        return
    triage = diagnose(network).triage
    if triage and triage.urgency:
        _output.say(f"Note: the priors alone reach {level_text(triage)}, for {triage.diseases[0].name}.")
    else:
        _output.say("Note: the priors alone reach no level of triage.")


app.command("list")(_show.list_networks)
app.command()(_show.show)


@app.command()
def export(
    reference: _options.Reference,
    output: Annotated[
        Path,
        typer.Option(
            help="A file, whose extension sets the format, such as .xlsx or .json, or a folder for CSV tables."
        ),
    ],
    db: _options.Database = None,
) -> None:
    """Write a stored network to a file."""
    from differentia.app.networks import telling_what_is_left_out
    from differentia_store.formats import write_network

    catalog = _options.open_catalog(db)
    revision = catalog.revision(reference)
    with _output.watching() as watcher, telling_what_is_left_out(watcher):
        write_network(catalog.network(revision), output)
    _output.say(f"Wrote {revision.reference} to {output}.")


@app.command("score-card")
def score_card(
    reference: _options.Reference,
    output: Annotated[Path, typer.Option(help="A .csv file.")],
    disease: Annotated[str | None, typer.Option(help="Whose log odds to add up. Default: the last.")] = None,
    db: _options.Database = None,
) -> None:
    """Write a two-class naive Bayes network as the equivalent logistic regression."""
    from differentia.app.networks import write_score_card

    network = _options.open_catalog(db).get(reference)
    chosen = write_score_card(network, disease, output)
    _output.say(f"Wrote {output}. Its weights add up to the log odds of {chosen!r}.")


app.command()(_changes.diff)
app.command()(_changes.check)


@app.command()
def activate(
    reference: Annotated[str, typer.Argument(metavar="NAME@N", help="The revision.")],
    message: _Message = "",
    db: _options.Database = None,
) -> None:
    """Make a revision the one that the bare name means. Running servers follow."""
    revision = _options.open_catalog(db).store.activate(reference, message=message)
    _output.say(f"{revision.reference} is active.")


@app.command()
def delete(
    reference: _options.Reference,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first. Scripts are never asked.")] = False,
    db: _options.Database = None,
) -> None:
    """Delete one revision, or a network with all its revisions."""
    with _options.open_catalog(db).store as store:
        store.revision(reference)  # so that nobody is asked about one that does not exist
        what = reference if "@" in reference else f"{reference} and all its revisions"
        if not yes and sys.stdin.isatty():
            typer.confirm(f"Delete {what}?", abort=True)
        store.delete(reference)
    _output.say(f"Deleted {what}.")
