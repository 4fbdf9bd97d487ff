"""Reading findings from English text. docs/notes.md explains the rules, and `_reader.py` the steps."""

from differentia.vocabulary.notes._qualifying import qualifying_words
from differentia.vocabulary.notes._reader import NoteReader
from differentia.vocabulary.notes._typed import search_typed

__all__ = ["NoteReader", "qualifying_words", "search_typed"]
