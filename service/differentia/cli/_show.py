"""`differentia network list` and `show`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from differentia.cli import _options, _output
from differentia.errors import InvalidArgumentError
from differentia.reports import percent
from differentia_store.network import Disease, Network, Variable
from differentia_store.network.knowledge import knowledge_of
from differentia_store.revision import Revision, count_links

if TYPE_CHECKING:
    from differentia.diagnosis import TextbookEntry

_FINDINGS_SHOWN = 25


def counts_text(*counts: int) -> str:
    nouns = zip(counts, ("disease", "variable", "link"), strict=True)
    return ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for count, noun in nouns)


def size_text(network: Network) -> str:
    return counts_text(len(network.diseases), len(network.variables), count_links(network))


def _print_revisions(revisions: list[Revision]) -> None:
    counts = ("Diseases", "Variables", "Links")
    grid = _output.table("Revision", "", *counts, "Stored (UTC)", "By", "Why", numeric=counts)
    for each in revisions:
        numbers = (f"{count:,}" for count in (each.disease_count, each.variable_count, each.link_count))
        stored = f"{each.create_time:%Y-%m-%d %H:%M}" if each.number else "packaged"
        grid.add_row(each.reference, "active" if each.active else "", *numbers, stored, each.author, each.message)
    _output.console().print(grid)


def list_networks(as_json: _options.AsJson = False, db: _options.Database = None) -> None:
    """List the stored networks, each with its active revision."""
    networks = _options.open_catalog(db).store.networks()
    if as_json:
        _output.print_json({"networks": networks})
    elif networks:
        _print_revisions(networks)
    else:
        _output.say("The store is empty, so the packaged demo answers. Add a network with `differentia network load`.")


def show(
    reference: _options.Reference = "",
    disease: Annotated[str, typer.Option(show_default=False, help="Show its findings and its look-alikes.")] = "",
    finding: Annotated[str, typer.Option(show_default=False, help="Show its diseases.")] = "",
    everything: Annotated[bool, typer.Option("--all", help="List every row.")] = False,
    as_json: _options.AsJson = False,
    db: _options.Database = None,
) -> None:
    """Describe a network: its revisions, its source and its variables; or one disease or finding."""
    catalog = _options.open_catalog(db)
    if disease and finding:
        raise InvalidArgumentError("Give --disease or --finding, and not both.")
    if disease or finding:
        from differentia.diagnosis import disease_entry, finding_entry

        read, top = disease_entry if disease else finding_entry, 0 if everything or as_json else _FINDINGS_SHOWN
        (_output.print_json if as_json else _print_entry)(read(catalog.prepared(reference), disease or finding, top))
        return
    revision = catalog.revision(reference)
    network, revisions = catalog.network(revision), catalog.revisions(revision.reference)
    if as_json:
        diseases = [disease.id for disease in network.diseases]
        _output.print_json(
            {
                "revision": revision,
                "revisions": revisions,
                "diseases": diseases,
                "variables": network.variables,
                "disease_details": {each.id: own for each in network.diseases if (own := knowledge_of(each))},
                "error_rate": network.error_rate,
                "temperature": network.temperature,
                "course": network.course,
            }
        )
        return
    _print_revisions(revisions)
    _output.say(f"\n{revision.reference}: {size_text(network)}.", "bold")
    for key, text in asdict(network.metadata).items():
        if text:
            _output.say(f"{key.capitalize()}: {text}")
    if network.temperature:
        _output.say(f"Temperature: {network.temperature}")
    if network.error_rate:
        _output.say(f"Error rate: {network.error_rate}")
    of_diseases = {disease.variable for disease in network.diseases}
    ordered = sorted(range(len(network.variables)), key=of_diseases.__contains__)
    grid = _output.table("Variable", "Name and synonyms", "States", "")
    for position in ordered[: None if everything else _FINDINGS_SHOWN]:
        variable = network.variables[position]
        states = variable.states if everything or len(variable.states) <= 8 else (*variable.states[:8], "...")
        role = "disease" if position in of_diseases else _known(variable)
        grid.add_row(
            variable.id,
            ", ".join((variable.name, *variable.synonyms)),
            ", ".join(states) or f"a number {variable.unit}",
            role,
        )
    _output.console().print(grid)
    if grid.row_count < len(ordered):
        _output.say(f"... and {len(ordered) - grid.row_count:,} more; --all lists them.")
    described = [each for each in network.diseases if knowledge_of(each)]
    grid = _output.table("Disease", "Name", "")
    for each in described[: None if everything else _FINDINGS_SHOWN]:
        grid.add_row(each.id, each.name, _known(each))
    if described:
        _output.console().print(grid)


def _known(item: Variable | Disease) -> str:
    own = knowledge_of(item) | ({"sources": len(item.sources)} if isinstance(item, Variable) and item.sources else {})
    return _knowledge_text(own)


def _knowledge_text(own: dict[str, Any]) -> str:
    return "; ".join(
        f"{key.replace('_', ' ')}: {'|'.join(value) if isinstance(value, tuple) else value}"
        for key, value in own.items()
    )


def _print_entry(entry: "TextbookEntry") -> None:
    is_disease = entry.prior is not None
    _output.say(
        _output.label(entry.id, entry.name) + ("" if entry.prior is None else f": prior {percent(entry.prior)}"), "bold"
    )
    if entry.knowledge:
        _output.say(_knowledge_text(entry.knowledge))
    rows = [["Finding" if is_disease else "Disease", "Recorded with it", "LR if seen", "LR if not", "Source"]]
    for each in entry.associations:
        name = (each.finding_name if is_disease else each.disease_name) + f": {each.state}" * (
            each.state not in ("", "present")
        )
        if each.frequency is None:
            rows.append([name, f"{each.mean:.3g} ± {each.standard_deviation:.3g}", "", "", each.source])
        else:
            rows.append(
                [name, percent(each.frequency), f"{each.ratio_if_seen:.3g}", f"{each.ratio_if_not:.3g}", each.source]
            )
    _output.print_rows(rows)
    if entry.unlisted:
        _output.say(f"... and {entry.unlisted:,} more; --all lists them.")
    _output.say("These are the network's chances that a finding is recorded, and its likelihood ratios.\n", "dim")
    others = [[each.name, ", ".join(each.favouring_it), ", ".join(each.against_it)] for each in entry.look_alikes]
    _output.print_rows([["Look-alike", "Favouring it", f"Favouring {entry.name}"], *others])
    for warning in entry.warnings:
        _output.say(warning, "yellow")
