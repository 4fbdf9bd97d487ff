"""From a network to a folder of CSV tables."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from differentia_store.errors import InvalidNetworkError
from differentia_store.formats.tables._listing import FURTHER, SEPARATOR
from differentia_store.network import (
    BINARY_STATES,
    FLOAT_TOLERANCE,
    Conditional,
    Disease,
    Network,
    NoisyOr,
    Table,
    Variable,
)
from differentia_store.text.files import write_bytes
from differentia_store.text.sheets import write_rows

_DISEASE_COLUMNS = ("disease", "prior", "name", "synonyms")
_FINDING_COLUMNS = ("finding", "leak", "name", "synonyms")
_LINK_COLUMNS = ("disease", "finding", "probability")

_Cells = Sequence[Any]
_Cause = tuple[int, int]  # a variable, and its state
_Link = tuple[_Cause, float, str]  # with its probability, and the finding's state, which is "" for a noisy-OR


def _refusal(what: str) -> InvalidNetworkError:
    return InvalidNetworkError(f"CSV tables cannot hold {what}. Export to a .json document instead.")


def write(network: Network, folder: Path) -> None:
    """Write the four tables. Nothing is written if they cannot hold the network."""
    sole_root = _sole_root(network)
    disease_ids = {(disease.variable, disease.state): disease.id for disease in network.diseases}
    disease_rows = [_disease_row(network, disease) for disease in network.diseases]
    disease_variables = {disease.variable for disease in network.diseases}
    finding_rows = []
    link_rows = []
    link_columns: tuple[str, ...] = _LINK_COLUMNS
    for position, (finding, conditional) in enumerate(zip(network.variables, network.conditionals, strict=True)):
        if position in disease_variables:
            continue
        finding_rows.append(_finding_row(finding, conditional))
        link_rows += _link_rows(finding, _links(network, position, sole_root), disease_ids)
        if not isinstance(conditional, NoisyOr):
            link_columns = (*_LINK_COLUMNS, "state")  # the reader looks for this column, even with no link to fill it
    exclusive = "false" if sole_root is None else "true"
    settings = asdict(network.metadata) | {"exclusive": exclusive} | network._extras.plain()

    folder.mkdir(exist_ok=True)
    _write_table(folder / "diseases.csv", (*_DISEASE_COLUMNS, *FURTHER["disease"]), disease_rows, _DISEASE_COLUMNS)
    _write_table(folder / "findings.csv", (*_FINDING_COLUMNS, *FURTHER["finding"]), finding_rows, _FINDING_COLUMNS)
    _write_table(folder / "links.csv", (*_LINK_COLUMNS, "state", "source"), link_rows, link_columns)
    write_bytes(folder / "metadata.csv", write_rows([("key", "value"), *settings.items()]))


def _write_table(path: Path, header: Sequence[str], rows: Sequence[_Cells], always: Sequence[str]) -> None:
    """Write the columns in `always`, and any other that some row fills."""
    used = [place for place, column in enumerate(header) if column in always or any(row[place] for row in rows)]
    write_bytes(path, write_rows([row[place] for place in used] for row in (header, *rows)))


def _sole_root(network: Network) -> int | None:
    """Return the root whose states are the diseases, or None if each is a yes/no root. Refuse anything else."""
    if not network.diseases:
        raise _refusal("a network with no diseases")
    roots = {disease.variable for disease in network.diseases}
    root = min(roots)
    disease_ids = [disease.id for disease in network.diseases]
    is_exclusive = len(roots) == 1 and sorted(disease_ids) == sorted(network.variables[root].states)
    for disease in network.diseases:
        conditional = network.conditionals[disease.variable]
        if conditional.parents or not isinstance(conditional, Table):
            raise _refusal(f"the parents or noisy-OR of disease {disease.id!r}")
        variable = network.variables[disease.variable]
        if is_exclusive:
            has_usual_states = variable.states[disease.state] == disease.id
        else:
            has_usual_states = variable.states == BINARY_STATES and disease.state == 1
        if not has_usual_states:
            raise _refusal(f"the states of {variable.id!r}")
    return root if is_exclusive else None


def _disease_row(network: Network, disease: Disease) -> _Cells:
    table = network.conditionals[disease.variable]
    assert isinstance(table, Table)
    return _row(disease, "disease", float(table.probabilities[disease.state]))


def _finding_row(finding: Variable, conditional: Conditional) -> _Cells:
    if not isinstance(conditional, NoisyOr):
        return _row(finding, "finding", None, finding.states)
    return _row(finding, "finding", conditional.leak, finding.states if finding.bands else ())


def _row(subject: Variable | Disease, kind: str, number: float | None, states: tuple[str, ...] = ()) -> _Cells:
    name = "" if subject.name == subject.id else subject.name
    further = [states if column == "states" else getattr(subject, column) for column in FURTHER[kind]]
    return [_cell(subject, value) for value in (subject.id, number, name, subject.synonyms, *further)]


def _cell(subject: Variable | Disease, value: Any) -> Any:
    """Return the value as a cell, unless reading that would give something else."""
    if isinstance(value, str):
        _refuse_outer_spaces(subject, [value])
    if not isinstance(value, tuple):
        return value
    _refuse_outer_spaces(subject, value)
    if any(SEPARATOR in text for text in value):
        raise _refusal(f"a synonym, state or code of {subject.id!r} with {SEPARATOR!r} in it")
    return SEPARATOR.join(value)


def _refuse_outer_spaces(subject: Variable | Disease, texts: Sequence[str]) -> None:
    if any(text != text.strip() for text in texts):
        raise _refusal(f"the spaces around a name of {subject.id!r}")


def _links(network: Network, position: int, sole_root: int | None) -> Iterator[_Link]:
    finding = network.variables[position]
    conditional = network.conditionals[position]
    if finding.hidden:
        raise _refusal(f"the mark that {finding.id!r} is hidden")
    if isinstance(conditional, NoisyOr):
        if finding.states != BINARY_STATES or conditional.triggered_state != 1:
            raise _refusal(f"the states of {finding.id!r}")
        for (parent, state), strength in zip(conditional.causes.tolist(), conditional.strengths.tolist(), strict=True):
            yield (parent, state), strength, ""
    elif isinstance(conditional, Table) and sole_root is not None and conditional.parents == (sole_root,):
        yield from _table_links(finding, conditional, sole_root, network.variables[sole_root].states)
    else:
        raise _refusal(f"the table of {finding.id!r}")


def _table_links(finding: Variable, table: Table, root: int, disease_ids: Sequence[str]) -> Iterator[_Link]:
    """Yield the cells that have a source, or that the reader could not work out: it takes a missing one for 0."""
    sourced = {(source.disease, source.state) for source in finding.sources}
    for disease, (disease_id, row) in enumerate(zip(disease_ids, table.probabilities.tolist(), strict=True)):
        is_needed = [probability != 0 for probability in row]
        remainder = 1 - math.fsum(row[1:])
        if row[0] == remainder and remainder > FLOAT_TOLERANCE:  # so reading gives the first state the very same number
            is_needed[0] = False
        for position, state in enumerate(finding.states):
            if is_needed[position] or (disease_id, state) in sourced:
                yield (root, disease), row[position], state


def _link_rows(finding: Variable, links: Iterable[_Link], disease_ids: Mapping[_Cause, str]) -> list[_Cells]:
    sources = {(source.disease, source.state): source.text for source in finding.sources}
    rows: list[_Cells] = []
    for cause, probability, state in links:
        if cause not in disease_ids:
            raise _refusal(f"a link to {finding.id!r} from something that is not a disease")
        disease_id = disease_ids[cause]
        rows.append((disease_id, finding.id, probability, state, sources.pop((disease_id, state), "")))
    if sources:
        raise _refusal(f"a source of {finding.id!r} that has no link")
    return rows
