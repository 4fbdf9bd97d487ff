"""From the tables to a network."""

import math
from collections.abc import Container, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from differentia_store import limits
from differentia_store.errors import InvalidNetworkError
from differentia_store.formats._nodes import warn_about
from differentia_store.formats.tables._files import TableFile, find_tables
from differentia_store.formats.tables._link_rows import LINK_COLUMNS, LinkRows
from differentia_store.formats.tables._listing import STATES_NEED, Listing, ListingEntry
from differentia_store.network import (
    BINARY_STATES,
    FLOAT_TOLERANCE,
    ROUNDING_TOLERANCE,
    Conditional,
    Disease,
    Metadata,
    Network,
    NoisyOr,
    Table,
    Variable,
)
from differentia_store.network.bands import bands_of
from differentia_store.network.knowledge import FindingError, lacking_state
from differentia_store.network.states import fold
from differentia_store.text.files import errors_about
from differentia_store.text.numbers import parse_probability
from differentia_store.text.sheets import is_total

_SETTINGS = (*asdict(Metadata()), "exclusive", "error_rate")

Entries = dict[str, ListingEntry]


class _DiseaseLayer(NamedTuple):
    variables: list[Variable]
    priors: list[Table]
    causes: list[tuple[int, int]]  # for each disease, the variable and the state that mean "has it"


def read(path: Path, prior: float | None, leak: float | None, exclusive: bool) -> Network:
    """Read a folder or a workbook of tables, or a links file alone."""
    files = find_tables(path)
    settings = _read_settings(files.get("metadata"))
    if settings.pop("exclusive", False):
        exclusive = True
    takes_states = exclusive and "state" in files["links"].header(LINK_COLUMNS).names
    diseases = Listing("disease", "prior", prior, files.get("diseases"))
    findings = Listing("finding", "leak", leak, files.get("findings"), takes_states)
    diseases.read()
    findings.read()
    LinkRows(files["links"], diseases, findings).read()
    _leave_out_totals(diseases, findings)
    _leave_out_unusable_columns(findings)
    _warn_about_states(findings)
    with errors_about(path):
        if not diseases.entries:
            raise InvalidNetworkError("There are no diseases.")
        try:
            return _build(diseases.entries, findings.entries, exclusive, settings)
        except FindingError as error:
            row = findings.entries[error.finding].row
            raise InvalidNetworkError(f"{files['findings'].name}, row {row}: {error}") from None


def _read_settings(file: TableFile | None) -> dict[str, Any]:
    settings: dict[str, Any] = {}

    def add(_: int, key: str, value: str) -> None:
        key = key.casefold().replace("license", "licence").replace(" ", "_")
        if key not in _SETTINGS or key in settings:
            raise InvalidNetworkError(f"The key {key!r} is repeated, or is not one of {', '.join(_SETTINGS)}.")
        settings[key] = _parse_setting(key, value)

    if file:
        file.for_each_row(add, ("key", "value"), (), ())
    return settings


def _parse_setting(key: str, value: str) -> str | float | bool | None:
    if key == "exclusive":
        if value.casefold() not in ("true", "false", "yes", "no"):
            raise InvalidNetworkError("The value of exclusive must be true or false.")
        return value.casefold() in ("true", "yes")
    if key == "error_rate":
        return parse_probability(value, key) if value else None
    return value


def _leave_out_totals(diseases: Listing, findings: Listing) -> None:
    """Drop each listing's last row, if it is called something like "Total" and has no link."""
    linked_diseases = {disease for finding in findings.entries.values() for disease, _ in finding.links}
    linked_findings = {finding.position for finding in findings.entries.values() if finding.links}
    for listing, linked in ((diseases, linked_diseases), (findings, linked_findings)):
        if not listing.entries:
            continue
        key, last = next(reversed(listing.entries.items()))
        if is_total(key) and last.position not in linked:
            del listing.entries[key]
            warn_about(f"The last {listing.kind} has no link, and is left out as a row of totals", [key])


def _leave_out_unusable_columns(findings: Listing) -> None:
    # States that could be used were taken out of the further cells, and bands that could are no longer text.
    findings.leave_out("states", STATES_NEED)
    if any(isinstance(finding.further["bands"], str) for finding in findings.filled("bands").values()):
        findings.leave_out("bands", f"A finding that is yes or no needs the `states` absent|present. {STATES_NEED}")

    gates = _folded_gates(findings)
    gates_without_states = {gate.partition("=")[0].strip() for gate in gates}
    if (gates | gates_without_states).isdisjoint(map(fold, findings.entries)):
        findings.leave_out("asked_if", "No cell of it is a finding's id.")

    without_bands = []
    for key, finding in findings.filled("unit").items():
        if not bands_of(Variable(key, finding.states or BINARY_STATES, bands=finding.further.get("bands", ()))):
            del finding.further["unit"]
            without_bands.append(key)
    warn_about("These findings have no bands, so their unit is left out", without_bands)


def _folded_gates(findings: Listing) -> set[str]:
    return {fold(finding.further["asked_if"]) for finding in findings.filled("asked_if").values()}


def _warn_about_states(findings: Listing) -> None:
    # A gate that names no state, and a red flag, both need to know which states count as present.
    taken_as_yes_or_no = _folded_gates(findings) | set(map(fold, findings.filled("urgency")))
    unclear = []
    leaky = []
    for key, finding in findings.entries.items():
        if not finding.states:
            continue
        if fold(key) in taken_as_yes_or_no and lacking_state(finding.states) is None:
            unclear.append(key)
        if finding.probability:
            leaky.append(key)
    warn_about("These gates or red flags have no state like none or normal, so all but the first count", unclear)
    warn_about("These findings have states, so their leak is not used", leaky)


def _build(diseases: Entries, findings: Entries, exclusive: bool, settings: dict[str, Any]) -> Network:
    layer = _exactly_one(diseases, findings) if exclusive else _independent(diseases, findings)
    variables = list(layer.variables)
    conditionals: list[Conditional] = list(layer.priors)
    for key, finding in findings.items():
        sources = tuple(sorted(finding.sources, key=lambda source: (source.disease, source.state)))
        states = finding.states or BINARY_STATES
        variables.append(Variable(key, states, finding.name, finding.synonyms, sources=sources, **finding.further))
        if finding.states:
            conditionals.append(_table(key, finding, layer.variables[0].states))
        else:
            causes = [layer.causes[disease] for disease, _ in finding.links]
            conditionals.append(NoisyOr(causes, list(finding.links.values()), leak=finding.probability))
    declared = []
    for key, disease in diseases.items():
        variable, state = layer.causes[disease.position]
        declared.append(Disease(key, variable, state, disease.name, disease.synonyms, **disease.further))
    error_rate = settings.pop("error_rate", None)
    return Network(variables, conditionals, declared, Metadata(**settings), error_rate=error_rate)


def _exactly_one(diseases: Entries, findings: Entries) -> _DiseaseLayer:
    """Make the diseases the states of one variable. Priors that do not sum to 1 are scaled to."""
    priors = [disease.probability for disease in diseases.values()]
    total = math.fsum(priors)
    if total == 0:
        raise InvalidNetworkError("Exactly one disease is present, so not every prior can be 0.")
    if abs(total - 1) > FLOAT_TOLERANCE:
        priors = [prior / total for prior in priors]
    variable = Variable(_variable_id("disease", findings), tuple(diseases))
    return _DiseaseLayer([variable], [Table((), priors)], [(0, state) for state in range(len(diseases))])


def _independent(diseases: Entries, findings: Entries) -> _DiseaseLayer:
    layer = _DiseaseLayer([], [], [])
    for position, (key, disease) in enumerate(diseases.items()):
        variable_id = _variable_id(key, findings, diseases)
        layer.variables.append(Variable(variable_id, BINARY_STATES, disease.name or key, disease.synonyms))
        layer.priors.append(Table((), [1 - disease.probability, disease.probability]))
        layer.causes.append((position, 1))
    return layer


def _variable_id(wanted: str, findings: Container[str], diseases: Container[str] = ()) -> str:
    """Return an id for a disease's variable that nothing else has. Findings keep theirs, since callers type them."""
    chosen = wanted
    while chosen in findings or (chosen != wanted and chosen in diseases):
        chosen = f"disease:{chosen}"
    return chosen


def _table(key: str, finding: ListingEntry, disease_ids: Sequence[str]) -> Table:
    """Make a row for each disease. The first state takes what is left, unless it has a link of its own."""
    limits.require_at_most(len(disease_ids) * len(finding.states), limits.TABLE_CELLS, f"table cells of {key!r}")
    rows = np.zeros((len(disease_ids), len(finding.states)))
    for cell, probability in finding.links.items():
        rows[cell] = probability
    for disease, row in enumerate(rows):
        remainder = 1 - math.fsum(row)
        if (disease, 0) not in finding.links and remainder > FLOAT_TOLERANCE:
            row[0] = remainder
        if abs(row.sum() - 1) > ROUNDING_TOLERANCE:
            raise InvalidNetworkError(
                f"The links from {disease_ids[disease]!r} to {key!r} sum to {row.sum():.6g}, and not 1."
            )
    return Table([0], rows)
