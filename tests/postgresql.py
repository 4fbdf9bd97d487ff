"""Real PostgreSQL servers: the one at TEST_POSTGRESQL_URL, and private ones that a test may stop."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa


@contextmanager
def new_database():
    given = os.environ.get("TEST_POSTGRESQL_URL") or pytest.skip("TEST_POSTGRESQL_URL is not set")
    url, name = sa.make_url(given).set(drivername="postgresql"), f"test_{uuid.uuid4().hex}"
    with psycopg.connect(url.render_as_string(hide_password=False), autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"], name="database_url")
def either_database_url(request, database_url):
    """A module that takes this as its `database_url` runs its tests on both kinds of database."""
    if request.param == "sqlite":
        yield database_url
    else:
        with new_database() as url:
            yield url


class Cluster:
    """Listens only on a socket in its own folder."""

    def __init__(self, programs, folder):
        self.programs, self.folder = programs, folder
        self.user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if self.user:
            shutil.chown(folder, self.user)
        self.control("init", "-o", "--auth=trust --username=owner --no-sync --encoding=UTF8")

    def control(self, *arguments):
        command = [self.programs / "pg_ctl", "--silent", "-D", f"{self.folder}/data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True)

    def start(self):
        self.control("start", "-l", "log", "-o", f"-c listen_addresses='' -k {self.folder} -p 5432")

    def stop(self):
        if Path(self.folder, "data/postmaster.pid").exists():
            self.control("stop", "-m", "immediate")

    def url(self, user):
        return f"postgresql://{user}:hunter2@/postgres?host={self.folder}&port=5432"


@contextmanager
def private_cluster():
    program = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Path(program or pytest.skip("PostgreSQL's server is not installed")).parent, folder)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()
