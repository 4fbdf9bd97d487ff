"""Every example of the docs, run in order and compared with the output that it shows. `make docs` renews those.

| A block marked | Is |
|---|---|
| `console`, `pycon` | Typed line by line. `differentia serve` stays running, and `# exits 4` expects that status |
| `bash` | Run as a script |
| `title="NAME"` | Saved as that file |
| `sh`, `sql` | Not run, which only `NOT_RUN` may be |
"""

import json
import os
import re
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from benchmarks.harness import HPO
from tests.manual import reference
from tests.manual.reader import Reader, matches

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = r'^```(?P<language>\w*)(?: title="(?P<file>[^"]+)")?\n(?P<body>.*?)^```$'
SHEET = r"^Sheet `(?P<sheet>\w+)`(?P<remark>.*?)\n\n(?P<table>\|.*?)\n\n"
STEP = re.compile(f"{BLOCK}|{SHEET}", re.DOTALL | re.MULTILINE)
# What is typed, with the lines that continue it, and then what is shown.
ENTRIES = {
    "console": re.compile(r"^(?P<typed>\$ (?:.*\\\n)*.*\n)(?P<shown>(?:(?!\$ ).*\n)*)", re.MULTILINE),
    "pycon": re.compile(r"^(?P<typed>>>> .*\n(?:\.\.\. .*\n)*)(?P<shown>(?:(?!>>> ).*\n)*)", re.MULTILINE),
}
# These install, or need a container engine, a cluster, a database's superuser, certificates or the internet.
NOT_RUN = re.compile(
    r"docker |kubectl |helm |make |\. \.venv|pip |curl --fail|  https://|differentia .*(--dask|--tls|--server-ca)"
    r"|CREATE |ALTER |\\connect"
)
RENEWS = bool(os.environ.get("RENEW_DOCS"))


def follow_entries(reader, language, body):
    """Type each entry of a block. Return the block as it should be."""

    def renewed(entry):
        typed, shown = entry["typed"], entry["shown"]
        if language == "console":
            printed = reader.type_command(typed.removeprefix("$ "))
        else:
            printed = reader.type_python(re.sub(r"(?m)^.{4}", "", typed))
        if matches(shown.strip("\n"), printed):
            return entry[0]
        return f"{typed}{printed}\n" if printed else typed

    assert ENTRIES[language].match(body), body
    return ENTRIES[language].sub(renewed, body)


def follow(reader, step):
    """Take one step of a page. Return its text as it should be."""
    if step["sheet"]:
        reader.type_into_sheet(step["sheet"], step["table"], "last row" in step["remark"])
    elif step["file"]:
        Path(step["file"]).parent.mkdir(exist_ok=True)
        Path(step["file"]).write_text(step["body"], encoding="utf-8")
    elif step["language"] == "bash":
        reader.type_command(step["body"])
    elif step["language"] in ENTRIES:
        return step[0].replace(step["body"], follow_entries(reader, step["language"], step["body"]))
    return step[0]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_print_what_the_page_shows(page, tmp_path, store, serve, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for program in ("curl", "grpcurl", "jq"):
        if re.search(rf"(?m)^\$ .*\b{program} ", text) and not shutil.which(program):
            pytest.skip(f"{program} is not installed; .ci/run does that")
    if "$ differentia network load hpo" in text:
        if not HPO.is_dir():
            pytest.skip("HPO's files are missing; .ci/run fetches them")
        (tmp_path / "hpo").symlink_to(HPO)
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    (tmp_path / ".venv").symlink_to(sys.prefix)
    monkeypatch.chdir(tmp_path)

    with ExitStack() as servers:
        reader = Reader(lambda *arguments: servers.enter_context(serve(*arguments)))
        renewed = STEP.sub(lambda step: follow(reader, step), text)
    if RENEWS:
        page.write_text(renewed, encoding="utf-8")
    else:
        assert renewed == text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_escapes_being_run(page):
    for block in re.finditer(BLOCK, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE):
        if block["language"] in ("sh", "sql"):
            assert [line for line in block["body"].splitlines() if not NOT_RUN.match(line)] == []
        elif block["language"] == "json":
            json.loads(block["body"])
        else:
            assert block["file"] or block["language"] in (*ENTRIES, "bash", "text"), block[0]


def test_other_words_or_numbers_do_not_match():
    assert matches("Flu  37.6% ━━ in ... s", "Flu 37.7% ━╸ in 2.5 s")
    for printed in ("Flu 37.8% in 1 s", "Cold 37.6% in 1 s", "Flu 37.6% in 1 s\nA warning."):
        assert not matches("Flu 37.6% in ... s", printed)


def test_the_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.text(), "run `make docs`"
