import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given, settings

from differentia_store.database import Store, _connection, _schema, _versions
from differentia_store.errors import InvalidArgumentError, NetworkNotFoundError, RevisionNotFoundError, StoreError
from tests import postgresql
from tests.networks import flu_and_cold, mixed_cases

database_url = postgresql.either_database_url


@pytest.fixture
def sql(store, database_url):
    engine = sa.create_engine(_connection._parse(database_url), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        yield connection
    engine.dispose()


@settings(max_examples=40)
@given(case=mixed_cases())
def test_a_network_comes_back_whole(store, case):
    assert store.get(store.add("any", case[0]).reference).digest == case[0].digest


def test_revisions_count_up_and_one_is_active(store):
    assert store.add("flu", flu_and_cold(0.1)).reference == "flu@1"
    assert store.add("flu", flu_and_cold(0.2)).reference == "flu@2"
    assert not store.add("flu", flu_and_cold(0.3), activate=False).active
    assert store.get("flu").digest == flu_and_cold(0.2).digest
    store.activate("flu@1")
    assert [(each.number, each.active) for each in store.revisions("flu")] == [(1, True), (2, False), (3, False)]


def test_the_same_content_adds_nothing(store):
    for prior in (0.1, 0.2, 0.1):
        last = store.add("flu", flu_and_cold(prior))
    assert (last.number, last.active, len(store.revisions("flu"))) == (1, True, 2)


def test_numbers_are_never_reused(store, sql):
    store.add("flu", flu_and_cold(0.1))
    store.delete("flu")
    assert store.networks() == []
    assert sql.scalar(sa.text("SELECT count(*) FROM variables")) == 0
    assert store.add("flu", flu_and_cold(0.1)).number == 2


def test_the_active_revision_cannot_be_deleted_from_under_the_others(store):
    store.add("flu", flu_and_cold(0.1))
    store.add("flu", flu_and_cold(0.2))
    with pytest.raises(InvalidArgumentError, match="active"):
        store.delete("flu@2")
    store.delete("flu@1")
    assert store.get("flu").digest == flu_and_cold(0.2).digest


def test_what_is_missing_is_named(store):
    store.add("flu", flu_and_cold())
    with pytest.raises(NetworkNotFoundError, match="has: flu"):
        store.get("flue")
    with pytest.raises(RevisionNotFoundError, match="no revision 7"):
        store.activate("flu@7")
    with pytest.raises(InvalidArgumentError, match="cannot name"):
        store.add("flu@1", flu_and_cold())


def test_concurrent_first_use_and_loads_leave_a_whole_store(database_url):
    def load(index):
        with Store(database_url) as store:
            return store.add("flu", flu_and_cold(index / 10)).number

    with ThreadPoolExecutor(6) as threads:
        assert sorted(threads.map(load, range(6))) == [1, 2, 3, 4, 5, 6]


def start_python(script, *arguments):
    prelude = "import sys; from differentia import Store; from tests.networks import flu_and_cold\n"
    command = [sys.executable, "-c", prelude + script, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


@pytest.mark.slow
def test_processes_that_all_migrate_at_once_leave_a_whole_store(database_url):
    script = (
        "import alembic.command; print(flush=True); sys.stdin.read()\n"
        "print(Store(sys.argv[1]).add('flu', flu_and_cold(float(sys.argv[2]))).number)"
    )
    processes = [start_python(script, database_url, index / 10) for index in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert sorted(int(process.stdout.read()) for process in processes) == [1, 2, 3]
    assert [process.wait() for process in processes] == [0, 0, 0]


@pytest.mark.slow
def test_a_load_killed_midway_leaves_the_store_as_it_was(store, database_url):
    store.add("flu", flu_and_cold(0.1))
    script = """
import sqlalchemy as sa
store = Store(sys.argv[1])
@sa.event.listens_for(store._engine, "before_cursor_execute")
def pause(connection, cursor, statement, *_):
    if statement.startswith("INSERT INTO diseases"):
        print("midway", flush=True)
        sys.stdin.read()
store.add("flu", flu_and_cold(0.2))
"""
    with start_python(script, database_url) as process:
        assert process.stdout.readline() == "midway\n"
        assert store.get("flu").digest == flu_and_cold(0.1).digest
        process.kill()
    assert [each.number for each in store.revisions("flu")] == [1]
    assert store.get(store.add("flu", flu_and_cold(0.2)).reference).digest == flu_and_cold(0.2).digest


def test_the_migrations_build_the_tables_that_the_code_uses(sql):
    _versions.schema_marks.drop(sql, checkfirst=True)  # it belongs to no schema
    context = MigrationContext.configure(sql)
    assert compare_metadata(context, _schema.metadata) == []
    assert context.get_current_revision() == _versions.SCHEMA_REVISION


def test_a_database_from_a_newer_release_is_refused(sql, database_url):
    sql.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StoreError, match="newer release"):
        Store(database_url)


def test_a_changed_row_is_noticed(store, sql):
    store.add("flu", flu_and_cold())
    sql.execute(sa.text("UPDATE diseases SET state = 0"))
    with pytest.raises(StoreError, match="damaged"):
        store.get("flu")
