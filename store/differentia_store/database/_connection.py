"""Opening a database, and bringing its schema up to date."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
import sqlalchemy as sa

from differentia_store.errors import StoreError

SCHEMA_REVISION = "0001"
_MIGRATIONS = Path(__file__).parent / "migrations"
_LOCK_WAIT_SECONDS = 60
_ALEMBIC_LOCK = threading.Lock()  # Alembic keeps the running migration in module globals


def default_url() -> str:
    if configured := os.environ.get("DIFFERENTIA_DB"):
        return configured
    folder = platformdirs.user_data_path("differentia", appauthor=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"Cannot create {folder} ({error.strerror}). Set DIFFERENTIA_DB.") from None
    return f"sqlite:///{folder / 'differentia.db'}"


def create_engine(url: str) -> sa.Engine:
    try:
        engine = sa.create_engine(url, hide_parameters=True)
    except (sa.exc.ArgumentError, ValueError):
        # The text is not repeated, since it may hold a password.
        raise StoreError("The database must be a SQLAlchemy URL, such as sqlite:///networks.db.") from None
    except ImportError as error:
        raise StoreError(f"This database needs a driver: pip install {error.name}") from None
    if engine.dialect.name == "sqlite":
        sa.event.listen(engine, "connect", _prepare_sqlite)
        sa.event.listen(engine, "begin", _begin_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # The driver's own transactions leave out schema changes and reads, so _begin_sqlite starts them.
    connection.isolation_level = None
    connection.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_SECONDS * 1000}")
    connection.execute("PRAGMA foreign_keys = ON")
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            # Switching to WAL ignores the busy timeout when two processes create the file together.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _begin_sqlite(connection: sa.Connection) -> None:
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


@contextmanager
def transaction(engine: sa.Engine, *, writes: bool = False) -> Iterator[sa.Connection]:
    """One transaction. Writers take turns, so what one has read stays true until it commits."""
    try:
        with engine.connect().execution_options(writes=writes) as connection, connection.begin():
            yield connection
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).strip().partition("\n")[0]
        raise StoreError(f"The database {engine.url.set(query={})} cannot be used: {cause}.") from None


def _stored_revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return revision


def migrate(engine: sa.Engine) -> None:
    """Apply any missing migrations. A database that is up to date is only read."""
    with transaction(engine) as connection:
        stored = _stored_revision(connection)
    if stored == SCHEMA_REVISION:
        return

    # Alembic takes a quarter of a second to import, and is needed once per upgrade.
    from alembic import command, config, script

    settings = config.Config()
    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    known = {each.revision for each in script.ScriptDirectory.from_config(settings).walk_revisions()}
    if stored is not None and stored not in known:
        raise StoreError(
            f"The database has schema {stored}, from a newer release of Differentia; this release knows "
            f"schemas up to {SCHEMA_REVISION}. Upgrade Differentia. The database was not changed."
        )
    with _ALEMBIC_LOCK, transaction(engine, writes=True) as connection:
        settings.attributes["connection"] = connection
        command.upgrade(settings, "head")
