"""Plain values as HTML, for a notebook. All text stays text."""

from collections.abc import Mapping
from html import escape
from typing import Any

_MOST_ROWS = 30


def as_html(value: Any) -> str:
    """Return the value as HTML. A mapping is a table with a row for each key, and a list of them has a row for each."""
    if isinstance(value, Mapping):
        return _mapping_table(value)
    if isinstance(value, list):
        if value and isinstance(value[0], Mapping):
            return _records_table(value)
        return ", ".join(map(as_html, value))
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.4g}"
    return escape(str(value))


def _mapping_table(mapping: Mapping[Any, Any]) -> str:
    rows = []
    for key, value in mapping.items():
        if value != []:
            rows.append(f"<th>{escape(str(key))}</th><td>{as_html(value)}</td>")
    return _table(rows)


def _records_table(records: list[Mapping[str, Any]]) -> str:
    keys = dict.fromkeys(key for record in records for key in record)
    rows = ["".join(f"<th>{escape(key)}</th>" for key in keys)]
    for record in records:
        rows.append("".join(f"<td>{as_html(record.get(key))}</td>" for key in keys))
    return _table(rows)


def _table(rows: list[str]) -> str:
    shown = rows[:_MOST_ROWS]
    if len(rows) > _MOST_ROWS:
        shown.append(f"<td>and {len(rows) - _MOST_ROWS:,} more</td>")
    body = "".join(f"<tr>{row}</tr>" for row in shown)
    return f"<table>{body}</table>"
