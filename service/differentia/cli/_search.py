"""`differentia search`."""

from typing import Annotated, Literal

import typer

from differentia.cli import _options, _output
from differentia.cli._groups import Target
from differentia.cli._note import reading_of
from differentia.messages.requests import DEFAULT_TOP, SearchRequest


def search(
    words: Annotated[list[str], typer.Argument(help="They may be unfinished, misspelt or in another order.")],
    where: Target,
    kind: Annotated[
        Literal["finding", "disease"] | None, typer.Option(case_sensitive=False, help="Default: both.")
    ] = None,
    top: _options.Top = DEFAULT_TOP,
    as_json: _options.AsJson = False,
) -> None:
    """Find findings and diseases by id, name or synonym. The words may deny one, or give its value."""
    with where.asking() as ask:
        result = ask(SearchRequest(" ".join(words), kind, top))
    if as_json:
        _output.print_json(result)
    elif result.matches:
        has_readings = any(match.status for match in result.matches)
        headings = ["Id", "Name", "Kind", "Synonym"]
        if has_readings:
            headings.append("Read as")
        table = _output.table(*headings)
        for match in result.matches:
            synonym = "" if match.matched in (match.id, match.name) else match.matched
            cells = [match.id, match.name, match.kind, synonym]
            if has_readings:
                cells.append(reading_of(match))
            table.add_row(*cells)
        _output.console().print(table)
    else:
        _output.say(f"Nothing in {result.revision} matches.")
