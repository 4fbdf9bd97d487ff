"""`differentia structure ...`: questions about a network's graph."""

from typing import Annotated

import typer

from differentia.app.structure import d_separated, markov_blanket, parameter_count, to_dot
from differentia.cli import _options, _output
from differentia.cli._groups import Stored, with_groups

_EXACT_IN_JSON = 2**53  # most readers of JSON hold numbers as doubles, which round larger ones

app = typer.Typer(no_args_is_help=True, help="Ask about a network's graph.")


@app.command()
@with_groups
def independent(
    first: str,
    second: str,
    stored: Stored,
    given: Annotated[
        list[str] | None, typer.Option(metavar="VARIABLE", help="An observed variable. Repeatable.")
    ] = None,
    as_json: _options.AsJson = False,
) -> None:
    """Say whether two variables are d-separated, and so independent whatever the numbers."""
    separated = d_separated(stored.get(), first, second, given or ())
    if as_json:
        _output.print_json({"independent": separated})
    else:
        relation = "are independent (d-separated)" if separated else "can depend on each other (d-connected)"
        condition = f" given {', '.join(given)}" if given else ""
        _output.say(f"{first} and {second} {relation}{condition}.")


@app.command()
@with_groups
def blanket(variable: str, stored: Stored, as_json: _options.AsJson = False) -> None:
    """List a variable's Markov blanket."""
    members = markov_blanket(stored.get(), variable)
    if as_json:
        _output.print_json({"markov_blanket": members})
    else:
        _output.say("\n".join(members) or f"The Markov blanket of {variable} is empty.")


@app.command()
@with_groups
def parameters(stored: Stored, as_json: _options.AsJson = False) -> None:
    """Count the network's free parameters, against those of a full joint distribution."""
    count = parameter_count(stored.get())
    is_small = count.full_joint < _EXACT_IN_JSON
    if as_json:
        _output.print_json(
            {
                "network": count.network,
                "full_joint": count.full_joint if is_small else None,
                "log10_full_joint": count.log10_full_joint,
            }
        )
    else:
        full = f"{count.full_joint:,}" if is_small else f"about 10^{count.log10_full_joint:.1f}"
        _output.say(f"The network has {count.network:,} parameters. A full joint distribution would have {full}.")


@app.command()
@with_groups
def graph(
    stored: Stored,
    variable: Annotated[str | None, typer.Argument(help="The centre. Default: the whole graph.")] = None,
    depth: Annotated[int, typer.Option(min=0, help="How many links to go from it.")] = 1,
) -> None:
    """Print the graph around a variable as Graphviz DOT."""
    dot = to_dot(stored.get(), variable, depth)
    print(_output.inert(dot), end="")
