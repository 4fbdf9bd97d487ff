"""Reading findings from English text. docs/notes.md explains the rules, and `_reader.py` the steps."""

from differentia.vocabulary.notes._reader import NoteReader
from differentia.vocabulary.notes._typed import search_typed

__all__ = ["NoteReader", "search_typed"]
