"""Someone who follows a page of the docs, in an empty folder with an empty store."""

import io
import os
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stdout
from datetime import date
from decimal import Decimal
from pathlib import Path

import openpyxl

GRPC_PORT, HTTP_PORT = "50051", "8080"  # as the docs have them
_EXIT_STATUS = re.compile(r"# exits (\d)")
_DRAWN = re.compile("[─━╸█]+")  # rules and bars
_PIECE = re.compile(r"(\.\.\.|\d+\.\d+|\s+)")
_DECIMAL = r"\d+\.\d+"


def matches(shown, printed):
    """Spaces do not count, and "..." stands for anything. A fit's last decimal may differ between processors."""
    shown, printed = (_DRAWN.sub("", text).strip() for text in (shown, printed))
    pattern = ""
    decimals = []
    for piece in _PIECE.split(shown):
        if piece == "...":
            pattern += ".*?"
        elif piece.isspace():
            pattern += r"\s+"
        elif re.fullmatch(_DECIMAL, piece):
            pattern += f"({_DECIMAL})"
            decimals.append(Decimal(piece))
        else:
            pattern += re.escape(piece)
    found = re.fullmatch(pattern, printed, re.DOTALL)
    return bool(found) and all(map(_is_as_shown, decimals, found.groups()))


def _is_as_shown(shown, printed):
    last_place = Decimal(1).scaleb(shown.as_tuple().exponent)
    is_rounded_finely = len(shown.as_tuple().digits) >= 3
    return abs(Decimal(printed) - shown) <= (last_place if is_rounded_finely else 0)


class Reader:
    def __init__(self, start_server):
        self._start_server = start_server
        self._ports = {}  # the real one for each in the docs
        self._names = {}
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self._environment = {**os.environ, "PATH": path, "COLUMNS": "120", "no_proxy": "127.0.0.1,localhost"}

    def _with_real_ports(self, text):
        for port, real in self._ports.items():
            text = text.replace(f":{port}", f":{real}")
        return text

    def _as_shown(self, printed):
        """Take out what differs from one run to the next."""
        for port, real in self._ports.items():
            printed = printed.replace(f":{real}", f":{port}")
        printed = re.sub(r"(?<= in )[\d.]+(?= s\b)", "...", printed).replace(str(date.today()), "...")
        return "\n".join(line.rstrip() for line in printed.splitlines()).strip("\n")

    def type_command(self, line):
        if line.startswith("differentia serve"):
            return self._serve(shlex.split(line, comments=True)[2:])
        command = ["bash", "-o", "pipefail", "-c", self._with_real_ports(line)]
        done = subprocess.run(
            command, env=self._environment, input="", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        status = _EXIT_STATUS.search(line)
        assert done.returncode == (int(status[1]) if status else 0), f"{line}\n{done.stdout}"
        return self._as_shown(done.stdout)

    def _serve(self, arguments):
        process, address = self._start_server(*("0" if word == HTTP_PORT else word for word in arguments))
        self._ports[GRPC_PORT] = address.rpartition(":")[2]
        if process.page:
            self._ports[HTTP_PORT] = process.page.rpartition(":")[2].strip("/.")
        return ""

    def type_python(self, source):
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(self._with_real_ports(source), "the docs", "single"), self._names)
        return self._as_shown(printed.getvalue())

    def type_into_sheet(self, name, table, only_last_row):
        """Fill a sheet of the folder's one workbook from a table in Markdown."""
        (path,) = Path().glob("*.xlsx")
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
