"""A small workbook cannot stand for billions of cells, and what spreadsheet programs write still opens."""

import zipfile

import openpyxl
import pytest

from differentia_store.errors import InvalidArgumentError
from differentia_store.formats import read_network
from differentia_store.text.workbooks import open_workbook

NAMESPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
)


def cell(text="", repeats=1):
    return f'<table:table-cell table:number-columns-repeated="{repeats}"><text:p>{text}</text:p></table:table-cell>'


def row(*cells, repeats=1):
    return f'<table:table-row table:number-rows-repeated="{repeats}">{"".join(cells)}</table:table-row>'


def ods(path, *sheets):
    tables = [f'<table:table table:name="s{number}">{rows}</table:table>' for number, rows in enumerate(sheets)]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("content.xml", f"<office:document {NAMESPACES}>{''.join(tables)}</office:document>")
    return path


HEADER = cell("disease") + cell("finding") + cell("probability") + cell("cough")
LINK = cell("flu") + cell("cough") + cell("0.5")
TOO_MANY_CELLS = {
    "repeated cells": row(HEADER) + row(LINK, cell("1", 1000), repeats=1_000_000),
    "repeated blanks": row(HEADER) + row(LINK, cell("", 16_000), cell("1"), repeats=100_000),
    "a wide header": row(HEADER, cell("", 16_000), cell("note")) + row(LINK, repeats=1_000_000),
}


@pytest.mark.parametrize("name", TOO_MANY_CELLS)
def test_repeats_past_the_limit_are_refused_in_networks_and_in_cases(tmp_path, run, name):
    path = ods(tmp_path / "tiny.ods", TOO_MANY_CELLS[name])
    assert "Too many cells" in run("network", "load", path, "--name", "tiny", status=1)
    assert "Too many cells" in run("batch", path, "--output", tmp_path / "out.jsonl", status=1)


def test_the_limit_is_for_all_sheets_together(tmp_path):
    sheets = open_workbook(ods(tmp_path / "tiny.ods", *[row(cell("1", 10_000), repeats=1000)] * 100))
    with pytest.raises(InvalidArgumentError, match="Too many cells"):
        list(sheets["s0"]())


def test_a_negative_count_cannot_hide_a_huge_one(tmp_path):
    sheets = open_workbook(ods(tmp_path / "tiny.ods", row(cell("", -(10**6)), cell("1", 10**6))))
    with pytest.raises(InvalidArgumentError, match="negative"):
        list(sheets["s0"]())


def test_the_empty_rows_and_columns_that_libreoffice_writes_do_not_count(tmp_path):
    filled = row(cell("cough"), cell("", 16_383)) + row(cell("1", 100), cell("", 16_284), repeats=5000)
    sheets = open_workbook(ods(tmp_path / "usual.ods", filled + row(cell("", 16_384), repeats=2**20 - 5001)))
    assert len(list(sheets["s0"]())) == 5001


@pytest.mark.slow
def test_one_far_away_cell_is_read(tmp_path):
    book = openpyxl.Workbook()
    for _ in range(5000):
        book.active.append(["cough"])
    book.active["XFD1048576"] = "stray"
    book.save(tmp_path / "far.xlsx")
    *_, (number, cells) = open_workbook(tmp_path / "far.xlsx")["Sheet"]()
    assert (number, len(cells)) == (2**20, 2**14)


@pytest.mark.slow
def test_a_far_away_cell_in_every_row_is_refused(tmp_path):
    book = openpyxl.Workbook()
    for number in range(1, 10_000):
        book.active.cell(number, 2**14, 1)
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InvalidArgumentError, match="Too many cells"):
        read_network(tmp_path / "far.xlsx")
