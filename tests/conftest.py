import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
from hypothesis import HealthCheck, settings

from differentia.client import Client
from differentia_store.database import Store
from tests.servers import serving

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("EXAMPLES", "150")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

COMMAND = [sys.executable, "-m", "differentia"]


@pytest.fixture(autouse=True)
def database_url(tmp_path, monkeypatch):
    """No test may touch the user's own store or settings."""
    for name in [name for name in os.environ if name.startswith("DIFFERENTIA_")]:
        monkeypatch.delenv(name)
    url = f"sqlite:///{tmp_path / 'store.db'}"
    monkeypatch.setenv("DIFFERENTIA_DB", url)
    return url


@pytest.fixture
def store(database_url):
    with Store(database_url) as store:
        yield store


@pytest.fixture
def start_server(store):
    """Start a server in this process, with any settings, and return its address."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(serving(store, **settings))


@pytest.fixture
def address(start_server):
    return start_server()


@pytest.fixture
def client(address):
    with Client(address) as client:
        yield client


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the command in this process. Return what it printed, or its error message."""
    from differentia.cli import main

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["differentia", *map(str, arguments)])
        monkeypatch.setenv("COLUMNS", "200")
        with pytest.raises(SystemExit) as exit_:
            main()
        output = capsys.readouterr()
        assert exit_.value.code == status, output
        return output.err if status else output.out

    return run


@pytest.fixture
def serve(tmp_path):
    """Start a server in its own process. Its log goes to server.log."""

    @contextmanager
    def serve(*arguments):
        command = [*COMMAND, "serve", "--port", "0", *map(str, arguments)]
        with (
            (tmp_path / "server.log").open("w") as log,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
        ):
            try:
                greeting = process.stdout.readline()
                assert greeting, (tmp_path / "server.log").read_text()
                process.page = (found := re.search(r"http\S+", greeting)) and found[0]
                yield process, re.search(r" on (\S+:\d+)\.", greeting)[1]
            finally:
                process.kill()

    return serve
