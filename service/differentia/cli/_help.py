"""What `--help` shows after each option's name."""

from typing import Any

import typer
from typer.core import TyperGroup


class RootGroup(TyperGroup):
    """Shows on/off flags with no value, in every command. Typer would print `<bool>` after each."""

    def main(self, *arguments: Any, **settings: Any) -> Any:
        _show_switches_bare(self)
        return super().main(*arguments, **settings)


def _show_switches_bare(command: Any) -> None:
    for parameter in command.get_params(typer.Context(command)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _show_switches_bare(subcommand)
