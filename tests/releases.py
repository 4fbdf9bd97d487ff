"""Earlier releases, taken from git, and run with this environment's dependencies."""

import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FIRST, SECOND = "48cadae", "b000181"
LAST = SECOND
# Compiling every kernel would take minutes. A small network needs few of them, or none.
_SERVE_WITHOUT_WARM_UP = """
import differentia.server._server as server
server.warm_up = lambda: None
from differentia.cli import main
main()
"""


class Release:
    """A copy of the product's source, in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("DIFFERENTIA_")}
        self._environment["PYTHONPATH"] = os.pathsep.join([str(folder / "service"), str(folder / "store")])
        self._environment["DIFFERENTIA_DB"] = f"sqlite:///{folder / 'unused.db'}"

    @classmethod
    def from_git(cls, commit, folder):
        if not shutil.which("git"):
            pytest.skip("git is not installed")
        archive = subprocess.run(["git", "archive", commit, "service", "store"], cwd=ROOT, capture_output=True)
        if archive.returncode:
            pytest.skip(f"the release {commit} is not in this checkout's history")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder)
        return cls(folder)

    @classmethod
    def from_checkout(cls, folder):
        """Copy this release, for a test to make a later one of it."""
        for part in ("proto", "service", "store"):
            shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
        return cls(folder)

    def edit(self, path, old, new):
        text = (self.folder / path).read_text()
        assert text.count(old) == 1
        (self.folder / path).write_text(text.replace(old, new))

    def python(self, *arguments):
        """Run Python with this release on its path, and return what it printed."""
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, env=self._environment, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @contextmanager
    def serving(self, database_url):
        """Run this release's server, and give its process and address."""
        command = [sys.executable, "-c", _SERVE_WITHOUT_WARM_UP, "serve", "--port", "0", "--log-level", "warning"]
        environment = self._environment | {"DIFFERENTIA_DB": database_url, "NUMBA_OPT": "0"}  # which compiles sooner
        with subprocess.Popen(command, env=environment, cwd=self.folder, stdout=subprocess.PIPE, text=True) as process:
            try:
                greeting = process.stdout.readline()
                assert greeting, "the server did not start"
                yield process, re.search(r" on (\S+:\d+)\.", greeting)[1]
            finally:
                process.kill()


def one_address(*addresses):
    """Return an address that stands for several replicas."""
    return "ipv4:" + ",".join(addresses)
