import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_the_generated_stubs_are_current(tmp_path):
    protos = [str(path.relative_to(ROOT)) for path in (ROOT / "proto").rglob("*.proto")]
    outputs = [f"--{kind}_out={tmp_path}" for kind in ("python", "pyi", "grpc_python")]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", "-Iproto", *outputs, *protos], cwd=ROOT, check=True)
    fresh = {path.name: path.read_text() for path in tmp_path.rglob("*_pb2*")}
    committed = {path.name: path.read_text() for path in (ROOT / "service/differentia/v1").glob("*_pb2*")}
    assert fresh == committed, "run `make proto`"


@pytest.mark.parametrize("statement", ["from differentia import Client", "import differentia.cli"])
def test_the_client_and_help_import_nothing_heavy(statement):
    script = f"{statement}; import sys; print([m for m in ('numba', 'sqlalchemy', 'pyarrow') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
