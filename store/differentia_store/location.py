"""Where the database is, and whether there is one yet. Finding that out does not load SQLAlchemy."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

import platformdirs

from differentia_store.errors import StoreError

_SQLITE_FILE = re.compile(r"sqlite(?:\+\w+)?:///(?P<path>[^?]+)(?P<options>\?.*)?")


def default_url() -> str:
    """Return DIFFERENTIA_DB, or else a SQLite file in the user's data folder, which is created."""
    if configured := os.environ.get("DIFFERENTIA_DB"):
        return configured
    folder = platformdirs.user_data_path("differentia", appauthor=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"Cannot create {folder} ({error.strerror}). Set DIFFERENTIA_DB.") from None
    return f"sqlite:///{folder / 'differentia.db'}"


def is_missing_file(url: str) -> bool:
    """Does the URL name a SQLite file that does not exist?"""
    match = _SQLITE_FILE.fullmatch(url.strip())
    if match is None or match["path"] == ":memory:" or "uri=" in (match["options"] or ""):
        return False
    # SQLAlchemy decodes escapes such as %20 in a path from version 2.1 on.
    return not (Path(match["path"]).exists() or Path(unquote(match["path"])).exists())
