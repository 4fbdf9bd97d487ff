import csv
import json

import pytest


@pytest.fixture
def fit(run, store, tmp_path):
    """Fit {column: cells}, or a list of cases, and return the stored network."""

    def fit(cases, *options, status=0):
        if isinstance(cases, dict):
            path = tmp_path / "cases.csv"
            with path.open("w", newline="") as file:
                csv.writer(file).writerows([cases, *zip(*cases.values(), strict=True)])
        else:
            path = tmp_path / "cases.jsonl"
            path.write_text("".join(json.dumps(case) + "\n" for case in cases))
        output = run("fit", path, "--name", "fitted", *options, status=status)
        return output if status else store.get("fitted")

    return fit
