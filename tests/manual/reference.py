"""docs/reference.md, made from the command's own help and the workbook's own notes. `make docs` writes it."""

import dataclasses
from pathlib import Path

from differentia.cli import _groups
from differentia_store.formats.tables._columns import COLUMNS
from tests.surface import commands

PAGE = Path(__file__).parents[2] / "docs/reference.md"
INTRODUCTION = """# Reference: commands and columns

`make docs` generates this page from the code, and `differentia COMMAND --help` says the same.
[API](api.md) has the names in Python, and the answers' fields.
"""
# Options that several commands take are listed once.
SHARED = {
    "One patient": _groups.PatientFlags,
    "A file of cases": _groups.CaseSource,
    "Inference": _groups.InferenceFlags,
    "Which network": _groups.Stored,
    "Asking a server": _groups.Connection,
}


def table(header, rows):
    lines = [f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in row)} |" for row in (header, *rows)]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines)


def row_of(parameter):
    if parameter.param_type_name == "argument":
        usage = parameter.metavar or parameter.name.upper()
    elif parameter.is_flag:
        usage = ", ".join([*parameter.opts, *parameter.secondary_opts])
    else:
        kind = parameter.display_type(None).replace(" range", "")  # such as <int> or <auto|exact|sample>
        usage = f"{', '.join(parameter.opts)} {parameter.metavar or kind}"
    notes = [parameter.help or ""]
    default = getattr(parameter.default, "value", parameter.default)
    if parameter.required and parameter.param_type_name == "option":
        notes.append("Required.")
    elif default is True:
        notes.append("Default: on.")
    elif default not in (None, "") and default is not False:
        notes.append(f"Default: `{default}`.")
    if parameter.envvar:
        notes.append(f"Or set `{parameter.envvar}`.")
    return f"`{usage}`", " ".join(filter(None, notes))


def options_table(rows):
    return table(("Option", "Meaning"), rows)


def link_to(title):
    return f"[{title.lower()}](#{title.lower().replace(' ', '-')})"


def text():
    shared_rows = {}
    sections = []
    for words, command in commands():
        if hasattr(command, "commands"):
            continue
        rows = {parameter.name: row_of(parameter) for parameter in command.params}
        taken = []
        for title, group in SHARED.items():
            names = [field.name for field in dataclasses.fields(group)]
            group_rows = [rows.get(name) for name in names]
            if all(group_rows) and shared_rows.setdefault(title, group_rows) == group_rows:
                taken.append(link_to(title))
                rows = {name: row for name, row in rows.items() if name not in names}
        shared = f" It also takes the options for {', '.join(taken)}." if taken else ""
        sections += [f"### {words.removeprefix('differentia ')}", " ".join(command.help.split()) + shared]
        if rows:
            sections.append(options_table(rows.values()))

    parts = [INTRODUCTION.strip(), "## Shared options"]
    for title in SHARED:
        parts += [f"### {title}", options_table(shared_rows[title])]
    parts += ["## Commands", *sections, "## Columns of a network's tables"]
    for name, notes in COLUMNS.items():
        parts += [f"### {name}", table(("Column", "Holds"), [(f"`{column}`", note) for column, note in notes.items()])]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
