"""`differentia read-note`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from differentia.cli import _options, _output
from differentia.cli._groups import Target
from differentia.errors import InvalidArgumentError
from differentia.messages.answers import Note
from differentia.messages.requests import LONGEST_NOTE, NoteRequest
from differentia_store.text.files import check_size, errors_about, read_bytes

_LARGEST_FILE = 2**20  # bytes
_MOST_BYTES_PER_CHARACTER = 4  # in UTF-8
_STYLES = {"present": None, "absent": "dim", "uncertain": "yellow", "relative": "yellow"}


def read_note(
    file: Annotated[Path, typer.Argument(help="A text file in English, or - for standard input.")],
    where: Target,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON case, which `diagnose` takes.")] = False,
    timeout: _options.Timeout = None,
) -> None:
    """Find the findings in a clinic note. Check them before you rely on them."""
    with errors_about(file, InvalidArgumentError):
        request = NoteRequest(_content_of(file).decode("utf-8-sig"))
    with where.asking(timeout) as ask:
        note = ask(request)
    if as_json:
        _output.print_json(note)
    else:
        _print(note)


def _content_of(file: Path) -> bytes:
    if str(file) == "-":
        # One character more than a note may have, so that a longer one is refused and not cut short.
        return sys.stdin.buffer.read(_MOST_BYTES_PER_CHARACTER * (LONGEST_NOTE + 1))
    check_size(file, _LARGEST_FILE)
    return read_bytes(file)


def _print(note: Note) -> None:
    table = _output.table("In the note", "Finding", "Read as")
    for mention in note.mentions:
        words = " ".join(mention.text.split())
        finding = _output.label(mention.id, mention.name)
        table.add_row(words, finding, mention.status, style=_STYLES.get(mention.status))
    if note.mentions:
        _output.console().print(table)
    _output.say(f"The case has {len(note.present)} present and {len(note.absent)} absent findings of {note.revision}.")
    _output.print_warnings(note.warnings)
