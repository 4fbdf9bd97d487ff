"""Bringing a schema up to date, and living with one that a newer release has migrated.

A migration after which older releases still read rightly, as when it only adds columns or tables, has the line
`additive = True`. `migrate` then marks the database with the oldest schema whose releases can read it. Those releases
read it, but never write to it or migrate it, since they do not know what else a write must do.
"""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from differentia_store.database._connection import transaction
from differentia_store.errors import StoreError

if TYPE_CHECKING:
    from alembic.config import Config
    from alembic.script import Script

SCHEMA_REVISION = "0003"
_MIGRATIONS = Path(__file__).parent / "migrations"
_ALEMBIC_LOCK = threading.Lock()  # Alembic keeps the running migration in module globals

# Like Alembic's own table, this belongs to no schema, and is made when first needed. Older releases read it, so it
# must never change.
schema_marks = sa.Table(
    "schema_marks",
    sa.MetaData(),
    sa.Column("revision", sa.String(32), primary_key=True),
    sa.Column("oldest_reader", sa.String(32), nullable=False),
)


def stored_revision(connection: sa.Connection) -> str | None:
    """Return the database's schema, or None if it is empty."""
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return revision


def require_writable(connection: sa.Connection) -> None:
    """Refuse to write unless the schema is this release's. It may have been migrated since it was opened."""
    stored = stored_revision(connection)
    if stored != SCHEMA_REVISION:
        raise _newer_schema(stored, "Upgrade Differentia to write to it.")


def migrate(engine: sa.Engine) -> None:
    """Apply any missing migrations. A database that is up to date, or newer and readable, is only read."""
    with transaction(engine) as connection:
        if not _needs_migrating(connection):
            return
    try:
        with _ALEMBIC_LOCK, transaction(engine, writes=True) as connection:
            if _needs_migrating(connection):  # another process, of any release, may have had its turn first
                _upgrade(connection)
    except StoreError as error:
        raise StoreError(f"{error} Its tables need `differentia migrate`, run by a user who may write.") from None


def _needs_migrating(connection: sa.Connection) -> bool:
    """Say if the schema is older than this release's. Raise if it is newer, and not marked as readable."""
    stored = stored_revision(connection)
    if stored == SCHEMA_REVISION:
        return False
    known = {migration.revision for migration in _migrations()}
    if stored is None or stored in known:
        return True
    if _marked_reader(connection, stored) in known:
        return False
    raise _newer_schema(stored, "Upgrade Differentia.")


def _marked_reader(connection: sa.Connection, revision: str) -> str | None:
    if not sa.inspect(connection).has_table(schema_marks.name):
        return None
    query = sa.select(schema_marks.c.oldest_reader).where(schema_marks.c.revision == revision)
    oldest_reader: str | None = connection.scalar(query)
    return oldest_reader


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command

    settings = _alembic_settings()
    settings.attributes["connection"] = connection
    command.upgrade(settings, "head")

    oldest_reader = _oldest_reader()
    if oldest_reader != SCHEMA_REVISION:
        schema_marks.create(connection, checkfirst=True)
        connection.execute(schema_marks.insert().values(revision=SCHEMA_REVISION, oldest_reader=oldest_reader))


def _oldest_reader() -> str:
    """Return the oldest schema whose releases can read this one: the latest that is not additive."""
    breaking = [migration for migration in _migrations() if not getattr(migration.module, "additive", False)]
    return breaking[0].revision


def _migrations() -> list["Script"]:
    """Return the migrations, newest first."""
    from alembic.script import ScriptDirectory

    return list(ScriptDirectory.from_config(_alembic_settings()).walk_revisions())


def _alembic_settings() -> "Config":
    # Alembic takes a quarter of a second to import, and is needed only around an upgrade.
    from alembic.config import Config

    settings = Config()
    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    return settings


def _newer_schema(stored: str | None, way_out: str) -> StoreError:
    return StoreError(
        f"The database has schema {stored}, from a newer release of Differentia; this release knows "
        f"schemas up to {SCHEMA_REVISION}. {way_out} The database was not changed."
    )
