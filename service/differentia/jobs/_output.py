"""Turning a job's finished results, which are JSON Lines, into the file that was asked for."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from differentia.cases import JSON_LINES
from differentia.errors import InvalidArgumentError
from differentia_store.text.files import format_suffix, is_gzipped, replacing
from differentia_store.text.sheets import write_rows

Row = tuple[Any, ...]  # a value for each of COLUMNS

_ROWS_PER_GROUP = 50_000
COLUMNS = {
    "id": "string",
    "rank": "int32",
    "disease": "string",
    "name": "string",
    "probability": "double",
    "calibrated_probability": "double",
    "prior": "double",
    "standard_error": "double",
    "quality": "string",
    "log_evidence": "double",
    "seed": "int64",
    "revision": "string",
    "warnings": "string",
    "error_reason": "string",
    "error_message": "string",
    "warning_codes": "string",
    "codes": "string",
    "triage": "int32",
    "low": "double",
    "high": "double",
    "observed": "bool",
}


def check_output(path: Path, cases: Path, suffixes: Sequence[str] = (*JSON_LINES, ".csv", ".parquet")) -> None:
    """Refuse an output that could not be written, before the work is done."""
    suffix = format_suffix(path)
    if suffix not in suffixes or (suffix == ".parquet" and is_gzipped(path)):
        raise InvalidArgumentError(f"{path}: The output must end in {' or '.join(suffixes)}.")
    if path.is_dir() or not path.parent.is_dir():
        raise InvalidArgumentError(f"{path}: The output must be a file in a folder that exists.")
    if path.exists() and cases.exists() and path.samefile(cases):
        raise InvalidArgumentError(f"{path}: The output would replace the cases. Name another file.")


def error_row(case_id: str, reason: str, message: str, revision: str) -> Row:
    values = {"id": case_id, "revision": revision, "error_reason": reason, "error_message": message}
    return tuple(values.get(name) for name in COLUMNS)


def _rows_of(result: dict[str, Any], revision: str) -> Iterator[Row]:
    """Yield a row for each listed disease of a case, or one row for its error."""
    error = result.get("error")
    if error:
        yield error_row(result["id"], error["reason"], error["message"], revision)
        return
    report = result["report"]
    seed = report.get("sampling", {}).get("seed")
    warnings = " ".join(result.get("warnings", ())) or None
    warning_codes = " ".join(result.get("warning_codes", ())) or None
    urgency = result.get("triage", {}).get("urgency")
    for rank, disease in enumerate(result["diseases"], start=1):
        yield (  # in the order of COLUMNS; naming them would slow a job of millions of rows
            result["id"],
            rank,
            disease["id"],
            disease["name"],
            disease["probability"],
            disease.get("calibrated_probability"),
            disease.get("prior"),
            disease.get("standard_error"),
            report["quality"],
            report.get("log_evidence"),
            seed,
            revision,
            warnings,
            None,  # error_reason
            None,  # error_message
            warning_codes,
            "|".join(disease.get("codes", ())) or None,
            urgency,
            disease.get("low"),
            disease.get("high"),
            disease.get("observed", False),
        )


def as_table(rows: Sequence[Row]) -> Any:
    import pyarrow  # slow to load, and most jobs do without it

    columns: list[list[Any]] = [[] for _ in COLUMNS]
    if rows:
        columns = [list(column) for column in zip(*rows, strict=True)]
    return pyarrow.table(columns, pyarrow.schema(COLUMNS.items()))


def _row_groups(results: Path, revision: str) -> Iterator[list[Row]]:
    rows: list[Row] = []
    with results.open("rb") as lines:
        for result in map(msgspec.json.decode, lines):
            rows += _rows_of(result, revision)
            if len(rows) >= _ROWS_PER_GROUP:
                yield rows
                rows = []
    if rows:
        yield rows


def publish(results: Path, output: Path, revision: str) -> None:
    """Write the output from a job's results. It appears in one step, once it is whole."""
    suffix = format_suffix(output)
    if suffix in JSON_LINES and not is_gzipped(output):
        results.replace(output)
        return
    with replacing(output, results.parent) as file:
        if suffix in JSON_LINES:
            with results.open("rb") as lines:
                shutil.copyfileobj(lines, file)
        elif suffix == ".csv":
            file.write(write_rows([list(COLUMNS)]))
            file.writelines(map(write_rows, _row_groups(results, revision)))
        else:
            import pyarrow.parquet

            with pyarrow.parquet.ParquetWriter(file, as_table([]).schema) as writer:
                for rows in _row_groups(results, revision):
                    writer.write_table(as_table(rows))
