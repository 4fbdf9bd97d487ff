"""`differentia read-note`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from differentia.cli import _options, _output
from differentia.cli._groups import Target
from differentia.errors import InvalidArgumentError
from differentia.messages.answers import Match, Mention, Note
from differentia.messages.requests import LONGEST_NOTE, Ask, NoteRequest
from differentia_store.text.files import check_size, errors_about, read_bytes, visible_files

_LARGEST_FILE = 2**20  # bytes
_MOST_BYTES_PER_CHARACTER = 4  # in UTF-8
_NOTE_SUFFIXES = (".txt", ".md")
_STYLES = {"present": None, "absent": "dim"}
_STYLE_IF_LEFT_OUT = "yellow"


def read_note(
    file: Annotated[Path, typer.Argument(help="A text file in English, a folder of them, or - for standard input.")],
    where: Target,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a JSON case for `diagnose`, or a folder's as JSON Lines for `batch`.")
    ] = False,
    timeout: _options.Timeout = None,
) -> None:
    """Find the findings in a clinic note. Check them before you rely on them."""
    if file.is_dir():
        paths = _notes_in(file)
        with where.asking(timeout) as ask:
            _read_all(file, paths, ask, as_json)
        return
    request = _request_for(file)
    with where.asking(timeout) as ask:
        note = ask(request)
    if as_json:
        _output.print_json(note)
    else:
        _print(note)


def _notes_in(folder: Path) -> list[Path]:
    """Return the text files in the folder and below it, and warn of any others."""
    notes = []
    others = []
    for path in visible_files(folder):
        if path.suffix.lower() in _NOTE_SUFFIXES:
            notes.append(path)
        else:
            others.append(path)
    if not notes:
        raise InvalidArgumentError(f"{folder}: The folder has no .txt or .md files.")
    if others:
        _output.warn(f"Left out {len(others):,} that are not .txt or .md files, such as {others[0].name}.")
    return notes


def _read_all(folder: Path, paths: Sequence[Path], ask: Ask, as_json: bool) -> None:
    """Print each note under its file's name. One that cannot be read stops no other."""
    failed_count = 0
    for path in paths:
        name = path.relative_to(folder).as_posix()
        try:
            request = _request_for(path)
        except InvalidArgumentError as error:
            _output.warn(str(error))
            failed_count += 1
            continue
        note = ask(request)
        if as_json:
            _output.print_json({"id": name, **note.to_dict()})
        else:
            _output.say(f"\n{name}")
            _print(note)
    if failed_count:
        raise InvalidArgumentError(f"{failed_count:,} of {len(paths):,} notes could not be read.")


def _request_for(file: Path) -> NoteRequest:
    with errors_about(file, InvalidArgumentError):
        return NoteRequest(_content_of(file).decode("utf-8-sig"))


def _content_of(file: Path) -> bytes:
    if str(file) == "-":
        # One character more than a note may have, so that a longer one is refused and not cut short.
        return sys.stdin.buffer.read(_MOST_BYTES_PER_CHARACTER * (LONGEST_NOTE + 1))
    check_size(file, _LARGEST_FILE)
    return read_bytes(file)


def reading_of(read: Mention | Match) -> str:
    """Return the value, or else the status, as text."""
    if isinstance(read.value, tuple):
        return " or ".join(read.value)
    if isinstance(read.value, float):
        return f"{read.value:.12g}"
    return read.value or read.status


def _print(note: Note) -> None:
    table = _output.table("In the note", "Finding", "Read as", "Because of")
    for mention in note.mentions:
        words = " ".join(mention.text.split())
        finding = _output.label(mention.id, mention.name)
        style = _STYLES.get(mention.status, _STYLE_IF_LEFT_OUT)
        table.add_row(words, finding, reading_of(mention), mention.cue, style=style)
    if note.mentions:
        _output.console().print(table)
    counts = f"{len(note.present)} present and {len(note.absent)} absent findings of {note.revision}"
    values = f", and {len(note.findings)} with a value" if note.findings else ""
    _output.say(f"The case has {counts}{values}.")
    _output.print_warnings(note.warnings)
