import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.surface import commands

ROOT = Path(__file__).parents[1]


def test_the_generated_stubs_are_current(tmp_path):
    protos = [str(path.relative_to(ROOT)) for path in (ROOT / "proto").rglob("*.proto")]
    outputs = [f"--{kind}_out={tmp_path}" for kind in ("python", "pyi", "grpc_python")]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", "-Iproto", *outputs, *protos], cwd=ROOT, check=True)
    fresh = {path.name: path.read_text() for path in tmp_path.rglob("*_pb2*")}
    committed = {path.name: path.read_text() for path in (ROOT / "service/differentia/v1").glob("*_pb2*")}
    assert fresh == committed, "run `make proto`"


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_the_docs_links_lead_somewhere(page):
    for path, _, anchor in (each.partition("#") for each in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], anchor


@pytest.mark.parametrize("statement", ["from differentia import Client", "import differentia.cli"])
def test_the_client_and_help_import_nothing_heavy(statement):
    script = f"{statement}; import sys; print([m for m in ('numba', 'sqlalchemy', 'pyarrow') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.slow
def test_the_help_shows_no_value_after_a_switch(run):
    for words, _ in commands():
        assert "<bool>" not in run(*words.split()[1:], "--help")
