"""docs/workbook.md, followed step by step."""

import re
import shlex
import subprocess
from contextlib import ExitStack
from pathlib import Path

import openpyxl
import pytest

from tests.conftest import COMMAND

TUTORIAL = Path(__file__).parents[1] / "docs/workbook.md"
# Its groups are a sheet's name, the words after that and its table; or else a block of commands.
STEP = re.compile(r"^Sheet `(\w+)`(.*?)\n\n(\|.*?)\n\n|^```console\n(.*?)```", re.DOTALL | re.MULTILINE)
FAILED_CHECK = 4


def type_into_sheet(path, name, table, only_last_row):
    header, _, *rows = [re.split(r"(?<!\\)\|", line)[1:-1] for line in table.splitlines()]
    book = openpyxl.load_workbook(path)
    sheet = book[name]
    first_row = sheet.max_row if only_last_row else 2
    sheet.delete_rows(first_row, sheet.max_row)
    columns = {heading.value: heading.column for heading in sheet[1]}
    for row, cells in enumerate(rows, start=first_row):
        for heading, cell in zip(header, cells, strict=True):
            sheet.cell(row, columns[heading.strip()], cell.strip().replace("\\|", "|"))
    book.save(path)


def words(text):
    return " ".join(text.split())


@pytest.mark.slow
def test_the_tutorial_goes_from_a_spreadsheet_to_a_served_revision(tmp_path, serve, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    address = None
    with ExitStack() as servers:
        for sheet, remark, table, commands in STEP.findall(TUTORIAL.read_text(encoding="utf-8")):
            if sheet:
                type_into_sheet(tmp_path / "clots.xlsx", sheet, table, "last row" in remark)
            for step in commands.split("$ differentia ")[1:]:
                line, *shown = step.splitlines()
                if line.startswith("serve"):
                    _, address = servers.enter_context(serve())
                    continue
                arguments = shlex.split(line.replace("localhost:50051", str(address)))
                done = subprocess.run([*COMMAND, *arguments], cwd=tmp_path, capture_output=True, text=True)
                assert (done.returncode, done.stderr) == (FAILED_CHECK if "fails" in step else 0, ""), line
                for expected in shown:
                    assert words(expected) in words(done.stdout), done.stdout
    assert address
