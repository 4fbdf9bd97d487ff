"""Releases share a database during an upgrade. A later release is a copy of this one, with a migration more."""

import json
from urllib.parse import quote

import pytest
import sqlalchemy as sa

from differentia import Client, Store, errors, read_network
from differentia_store.database import _connection, _versions
from differentia_store.formats import _notes
from tests import postgresql
from tests.networks import by_id, flu_and_cold
from tests.releases import LAST, ROOT, Release
from tests.servers import serving, wait_until_serving

WARD = ROOT / "tests/store/released/2/ward-1.json"
DATABASE = "store/differentia_store/database"
MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision = "{revision}"
down_revision = "{before}"
{mark}

def upgrade():
    op.add_column("revisions", sa.Column("column_{revision}", sa.Text, nullable=False, server_default=""))
"""
ADDITIVE, BREAKING = "additive = True", ""


database_url = postgresql.either_database_url


@pytest.fixture
def sql(database_url):
    """Run one statement, and return its rows if it has any."""
    engine = sa.create_engine(_connection._parse(database_url), poolclass=sa.NullPool)

    def run(statement, **parameters):
        with engine.begin() as connection:
            result = connection.execute(sa.text(statement), parameters)
            return result.all() if result.returns_rows else None

    return run


def migrate_by_a_later_release(folder, database_url, *marks):
    """Add a migration for each mark, and apply them."""
    later = Release.from_checkout(folder)
    before = _versions.SCHEMA_REVISION
    for number, mark in enumerate(marks, start=9001):
        migration = MIGRATION.format(revision=number, before=before, mark=mark)
        (folder / DATABASE / f"migrations/versions/{number}_later.py").write_text(migration)
        before = str(number)
    later.edit(f"{DATABASE}/_versions.py", f'REVISION = "{_versions.SCHEMA_REVISION}"', f'REVISION = "{before}"')
    later.python("-m", "differentia", "migrate", "--db", database_url)


@pytest.mark.slow
def test_a_server_starts_on_a_schema_that_only_gained_columns(store, database_url, sql, tmp_path, run):
    store.add("flu", flu_and_cold())
    migrate_by_a_later_release(tmp_path / "later", database_url, ADDITIVE, ADDITIVE)
    run("migrate", "--db", database_url)
    with Store(database_url) as reopened, serving(reopened) as address, Client(address) as client:
        assert client.diagnose(["fever"]).revision == "flu@1"
        for older in (store, reopened):  # opened before the migration, and after
            for write, arguments in [
                (older.add, ("flu", flu_and_cold(0.3))),
                (older.activate, ("flu@1",)),
                (older.delete, ("flu",)),
            ]:
                with pytest.raises(errors.StoreError, match=r"newer release.*to write to it"):
                    write(*arguments)
    assert sql("SELECT version_num FROM alembic_version") == [("9002",)]
    assert [revision.number for revision in store.revisions("flu")] == [1]


@pytest.mark.slow
@pytest.mark.parametrize("marks", [(BREAKING,), (BREAKING, ADDITIVE), (ADDITIVE, BREAKING)])
def test_one_migration_that_is_not_additive_shuts_older_releases_out(store, database_url, tmp_path, marks):
    migrate_by_a_later_release(tmp_path / "between", database_url, marks[0])
    migrate_by_a_later_release(tmp_path / "later", database_url, *marks)
    with pytest.raises(errors.StoreError, match="newer release"):
        Store(database_url)


def change_json(sql, table, column, path, value):
    ((text,),) = sql(f"SELECT CAST({column} AS TEXT) FROM {table}")
    whole = part = json.loads(text)
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    sql(f"UPDATE {table} SET {column} = :text", text=json.dumps(whole))


@pytest.mark.parametrize(
    ("table", "column", "path"),
    [
        ("extras", "content", ["later"]),
        ("extras", "content", ["ontology", "later"]),
        ("extras", "content", ["variables", "fever", "later"]),
        ("extras", "content", ["variables", "fever", "sources", 0, "later"]),
        ("extras", "content", ["diseases", "flu", "later"]),
        ("revisions", "metadata", ["later"]),
    ],
)
def test_a_revision_with_a_new_key_is_called_newer_and_still_listed(store, sql, table, column, path):
    store.add("ward", read_network(WARD))
    change_json(sql, table, column, path, "new")
    sql("UPDATE revisions SET digest = 'of all the parts'")
    with pytest.raises(errors.StoreError, match="newer release"):
        store.get("ward")
    assert [revision.reference for revision in store.networks()] == ["ward@1"]


@pytest.mark.parametrize("change", ["variables SET kind = 'noisy_max'", "alembic_version SET version_num = '9001'"])
def test_a_new_kind_of_conditional_or_a_new_column_is_called_newer(store, sql, change):
    store.add("flu", flu_and_cold())
    sql(f"UPDATE {change}")
    sql("UPDATE revisions SET digest = 'of all the parts'")
    with pytest.raises(errors.StoreError, match="newer release"):
        store.get("flu")


@pytest.mark.parametrize("content", ["{", "[]", '{"variables": 3}', '{"error_rate": 0.3}'])
def test_damage_is_not_called_newer(store, sql, content):
    store.add("ward", read_network(WARD))
    sql("UPDATE extras SET content = :content", content=content)
    with pytest.raises(errors.StoreError, match="damaged"):
        store.get("ward")


def test_a_file_of_a_newer_format_is_called_newer(tmp_path):
    document = tmp_path / "later.json"
    document.write_text('{"schema_version": 99, "later": []}')
    with pytest.raises(errors.InvalidNetworkError, match="newer release"):
        read_network(document)
    with pytest.raises(errors.InvalidNetworkError, match="newer release"):
        _notes.decode(quote('{"later": 1}'), _notes.NodeNote)


@pytest.mark.slow
def test_the_last_releases_server_goes_on_running_on_a_database_that_this_one_migrated(database_url, tmp_path, run):
    last = Release.from_git(LAST, tmp_path / "last")
    last.python("-m", "differentia", "network", "load", WARD, "--name", "ward", "--db", database_url)
    with last.serving(database_url) as (_, address), Client(address) as client:
        before = client.diagnose(["rash"], network="ward")
        run("migrate", "--db", database_url)
        with Store(database_url) as store:
            store.add("flu", flu_and_cold(0.1))
            wait_until_serving(client, store.add("flu", flu_and_cold(0.2)))
        assert client.diagnose(["rash"], network="ward") == before

    with Store(database_url) as store, serving(store) as address, Client(address) as client:
        assert by_id(client.diagnose(["rash"], network="ward")) == pytest.approx(by_id(before))
        assert client.diagnose(["fever"], network="flu").revision == "flu@2"
        assert [activation.number for activation in store.activations("flu")] == [1, 2]
        assert store.activations("ward") == []
