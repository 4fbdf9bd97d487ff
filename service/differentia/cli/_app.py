"""The list of commands."""

from collections.abc import Callable
from typing import Annotated

import typer

from differentia.cli import (
    _batch,
    _consult,
    _course,
    _decide,
    _diagnose,
    _evaluate,
    _explain,
    _fit,
    _network,
    _note,
    _prevalence,
    _query,
    _search,
    _serve,
    _simulate,
    _structure,
    _suggest,
    _track,
)
from differentia.cli._groups import with_groups
from differentia.cli._help import RootGroup
from differentia.system.software import software_version

app = typer.Typer(cls=RootGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

# The headings in the help.
_ONE = "One patient"
_MANY = "Many patients"
_NETWORKS = "Networks"
_SERVING = "Serving"

_COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    _ONE: (
        _diagnose.diagnose,
        _explain.explain,
        _suggest.suggest,
        _consult.consult,
        _decide.decide,
        _note.read_note,
        _query.query,
    ),
    _MANY: (_batch.batch, _prevalence.prevalence),
    _NETWORKS: (_search.search, _fit.fit, _evaluate.evaluate, _simulate.simulate),
    _SERVING: (_serve.serve, _serve.health, _serve.token, _serve.migrate),
}
for _panel, _commands in _COMMANDS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(with_groups(_command))

_courses = typer.Typer(no_args_is_help=True, help="Follow a disease across visits.")
_courses.command()(with_groups(_course.fit))
_courses.command()(with_groups(_track.track))
app.add_typer(_courses, name="course", rich_help_panel=_MANY)
app.add_typer(_network.app, name="network", rich_help_panel=_NETWORKS)
app.add_typer(_structure.app, name="structure", rich_help_panel=_NETWORKS)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"differentia {software_version()}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Differential diagnosis on Bayesian networks."""
