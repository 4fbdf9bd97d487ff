"""`differentia structure ...`: questions about a network's graph."""

from typing import TYPE_CHECKING, Annotated

import typer

from differentia.cli import _options, _output

if TYPE_CHECKING:
    from differentia_store.network import Network

app = typer.Typer(no_args_is_help=True, help="Ask about a network's graph.")


def _open(network: str, db: str | None) -> "Network":
    catalog = _options.open_catalog(db)
    return catalog.network(catalog.revision(network))


@app.command()
def independent(
    first: str,
    second: str,
    given: Annotated[
        list[str] | None, typer.Option(metavar="VARIABLE", help="An observed variable. Repeatable.")
    ] = None,
    network: _options.NetworkName = "",
    as_json: _options.AsJson = False,
    db: _options.Database = None,
) -> None:
    """Say whether two variables are d-separated, and so independent whatever the numbers."""
    from differentia.structure import d_separated

    separated = d_separated(_open(network, db), first, second, given or ())
    if as_json:
        _output.print_json({"independent": separated})
    else:
        relation = "are independent (d-separated)" if separated else "can depend on each other (d-connected)"
        _output.say(f"{first} and {second} {relation}{' given ' + ', '.join(given) if given else ''}.")


@app.command()
def blanket(
    variable: str, network: _options.NetworkName = "", as_json: _options.AsJson = False, db: _options.Database = None
) -> None:
    """List a variable's Markov blanket."""
    from differentia.structure import markov_blanket

    members = markov_blanket(_open(network, db), variable)
    if as_json:
        _output.print_json({"markov_blanket": members})
    else:
        _output.say("\n".join(members) or f"The Markov blanket of {variable} is empty.")


@app.command()
def parameters(
    network: _options.NetworkName = "", as_json: _options.AsJson = False, db: _options.Database = None
) -> None:
    """Count the network's free parameters, against those of a full joint distribution."""
    from differentia.structure import parameter_count

    count = parameter_count(_open(network, db))
    exact = count.full_joint < 2**53
    if as_json:
        _output.print_json(
            {
                "network": count.network,
                "full_joint": count.full_joint if exact else None,
                "log10_full_joint": count.log10_full_joint,
            }
        )
    else:
        full = f"{count.full_joint:,}" if exact else f"about 10^{count.log10_full_joint:.1f}"
        _output.say(f"The network has {count.network:,} parameters. A full joint distribution would have {full}.")


@app.command()
def graph(
    variable: Annotated[str | None, typer.Argument(help="The centre. Default: the whole graph.")] = None,
    depth: Annotated[int, typer.Option(min=0, help="How many links to go from it.")] = 1,
    network: _options.NetworkName = "",
    db: _options.Database = None,
) -> None:
    """Print the graph around a variable as Graphviz DOT."""
    from differentia.structure import to_dot

    print(to_dot(_open(network, db), variable, depth), end="")
