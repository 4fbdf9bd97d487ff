"""Opening a database, and its transactions."""

import re
import socket
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
import sqlalchemy as sa

from differentia_store.errors import StoreError

_LOCK_WAIT_SECONDS = 60
_WRITERS_LOCK = 0x44494646  # any number that other programs are unlikely to use
# Without these, a host that has vanished is waited for almost for ever.
_POSTGRESQL_DEFAULTS = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "20000"}
_POSTGRESQL_PORT = "5432"
_PING_SECONDS = 5.0
_READ_SECONDS = 120.0
_WRITE_SECONDS = 1800.0
_RETRY_SECONDS = 0.02
# Its groups are what comes before the hosts, the hosts, and what comes after them.
_SEVERAL_HOSTS = re.compile(r"(postgres[^/]*://(?:[^/]*@)?)([^/?@]*,[^/?@]*)([^@]*)")
_HOST = re.compile(r"\[?(.*?)\]?(?::(\d+))?")
_NOT_A_URL = "The database must be a URL like sqlite:///networks.db or postgresql://user:password@host/name."


def _parse(text: str) -> sa.URL:
    """Read a database's URL. Messages never repeat the text, since it may hold a password."""
    text = text.strip()  # a secret's file often ends in a line break
    several_hosts = ""
    if match := _SEVERAL_HOSTS.fullmatch(text):  # libpq's form, which SQLAlchemy takes only as options
        before, several_hosts, after = match.groups()
        text = before + after
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise StoreError(_NOT_A_URL) from None
    if url.get_backend_name() == "sqlite":
        return url
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise StoreError(_NOT_A_URL)
    if "@" in f"{url.host}{url.database}{url.query}" and url.password:  # the rest of the password would be shown
        raise StoreError("The database's URL has a second '@'. Write one in a password as %40.")
    if several_hosts:
        url = url.update_query_dict(_host_options(several_hosts))
    return url.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_DEFAULTS, **url.query})


def _host_options(several_hosts: str) -> dict[str, str]:
    """Turn "a,b:5433" into the options host=a,b and port=5432,5433."""
    hosts = []
    ports = []
    for address in several_hosts.split(","):
        if match := _HOST.fullmatch(address):
            host, port = match.groups()
            hosts.append(host)
            ports.append(port or _POSTGRESQL_PORT)
    return {"host": ",".join(hosts), "port": ",".join(ports)}


def create_engine(text: str) -> sa.Engine:
    """Make an engine for a URL, without connecting yet."""
    url = _parse(text)
    try:
        engine = sa.create_engine(url, hide_parameters=True, json_deserializer=msgspec.json.decode)
    except (sa.exc.ArgumentError, ValueError):
        raise StoreError(_NOT_A_URL) from None
    except ImportError:
        raise StoreError("PostgreSQL needs an extra. In Differentia's folder, run: pip install '.[postgres]'") from None
    if url.get_backend_name() == "sqlite":
        sa.event.listen(engine, "connect", _prepare_sqlite)
        sa.event.listen(engine, "begin", _begin_sqlite)
    else:
        sa.event.listen(engine, "checkout", _ping)
        sa.event.listen(engine, "begin", _begin_postgresql)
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
            time.sleep(_RETRY_SECONDS)


@contextmanager
def _time_limit(connection: Any, seconds: float) -> Iterator[None]:
    """Hang up on a PostgreSQL server after so many seconds.

    A frozen server still acknowledges packets, so no timeout of libpq's ends the wait. Closing the socket does.
    """
    if isinstance(connection, sqlite3.Connection):
        yield
        return
    with socket.socket(fileno=socket.dup(connection.fileno())) as line:

        def hang_up() -> None:
            with suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(seconds, hang_up)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


def _ping(connection: Any, *_: object) -> None:
    try:
        with _time_limit(connection, _PING_SECONDS):
            connection.execute("SELECT 1")
            connection.rollback()
    except connection.Error as error:
        raise sa.exc.DisconnectionError from error  # the pool then tries a new connection


def _begin_sqlite(connection: sa.Connection) -> None:
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def _begin_postgresql(connection: sa.Connection) -> None:
    """Start a transaction. A writer must see what the last one committed, and a reader one moment throughout."""
    if connection.get_execution_options().get("writes"):
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})")
    else:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")


@contextmanager
def transaction(engine: sa.Engine, *, writes: bool = False) -> Iterator[sa.Connection]:
    """One transaction. Writers take turns, so what one has read stays true until it commits."""
    try:
        with (
            engine.connect().execution_options(writes=writes) as connection,
            _time_limit(connection.connection.driver_connection, _WRITE_SECONDS if writes else _READ_SECONDS),
            connection.begin(),
        ):
            yield connection
    except (sa.exc.DBAPIError, sa.exc.InvalidRequestError, sa.exc.TimeoutError) as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        raise StoreError(f"The database {engine.url.set(query={})} cannot be used: {cause}.") from None
