"""What `--help` shows after each option's name."""

from typing import Any

import typer


def show_switches_bare(command: Any) -> None:
    """Have a command, and those below it, show on/off flags with no value. Typer would print `<bool>` after each."""
    for parameter in command.get_params(typer.Context(command)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        show_switches_bare(subcommand)
