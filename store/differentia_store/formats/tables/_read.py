"""From the tables to a network."""

import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

from differentia_store.errors import InvalidArgumentError, InvalidNetworkError, LeftOutWarning
from differentia_store.formats._nodes import some_of, warn_about
from differentia_store.formats.tables._actions import read_actions, read_harms
from differentia_store.formats.tables._build import NetworkParts
from differentia_store.formats.tables._columns import YIELDS_TO
from differentia_store.formats.tables._files import TableFile, find_tables
from differentia_store.formats.tables._link_rows import LinkRows, read_risks
from differentia_store.formats.tables._listing import Listing, ListingEntry, one_line, parse_urgency
from differentia_store.formats.tables._numbers import choose_columns, settle_link_states, settle_risk_states
from differentia_store.formats.tables._states import folded_gates, read_states
from differentia_store.network import Level, Metadata, Network, check_levels
from differentia_store.network.durations import parse_duration
from differentia_store.network.knowledge import FindingError
from differentia_store.network.states import fold
from differentia_store.text.files import errors_about
from differentia_store.text.numbers import parse_probability
from differentia_store.text.sheets import is_total

_SETTINGS = (*asdict(Metadata()), "exclusive", "error_rate")


def read(path: Path, prior: float | None, leak: float | None, exclusive: bool) -> Network:
    """Read a folder or a workbook of tables, or a links file alone."""
    files = find_tables(path)
    settings = _read_settings(files.get("metadata"))
    if settings.pop("exclusive", False):
        exclusive = True
    error_rate = settings.pop("error_rate", None)
    diseases = Listing("disease", "prior", prior, files.get("diseases"))
    findings = Listing("finding", "leak", leak, files.get("findings"))
    _read_entries(files, diseases, findings, exclusive)
    levels = _read_levels(files.get("levels"))
    actions = read_actions(files.get("actions"), diseases)
    read_harms(findings, has_actions=bool(actions))

    if not diseases.entries:
        raise InvalidNetworkError(f"{path}: There are no diseases.")
    parts = NetworkParts(files, diseases, findings, exclusive)
    parts.build()
    with errors_about(path):
        try:
            return Network(
                parts.variables,
                parts.conditionals(),
                parts.diseases,
                Metadata(**settings),
                error_rate=error_rate,
                levels=levels,
                stated=parts.stated,
                actions=actions,
            )
        except FindingError as error:
            row = findings.entries[error.finding].row
            raise InvalidNetworkError(f"{files['findings'].name}, row {row}: {error}") from None


def _read_entries(files: dict[str, TableFile], diseases: Listing, findings: Listing, exclusive: bool) -> None:
    """Fill the listings. What a finding's cells mean depends on its links and risks, so all are read first."""
    links = LinkRows(files["links"], diseases, findings)
    diseases.read()
    findings.read()
    links.read()
    if "risks" in files:
        read_risks(files["risks"], diseases, findings, exclusive)
    _leave_out_totals(diseases, findings)

    choose_columns(findings)
    _leave_out_stray_gates(findings)
    _read_validities(findings)
    read_states(findings, all_take_states=exclusive and links.has_state_column)
    settle_link_states(files["links"], findings)
    for listing in (diseases, findings):
        _warn_if_only_the_default(listing)
        for factor in listing.entries.values():
            if factor.risks:
                settle_risk_states(files["risks"], factor)
    _warn_of_links_to_diseases(files["links"], diseases, findings, exclusive)


def _read_levels(file: TableFile | None) -> list[Level]:
    """Read the levels of triage. They change no probability, so a table that cannot be used only gets a warning."""
    levels: list[Level] = []

    def add(_: int, urgency: str, name: str, advice: str) -> None:
        levels.append(Level(parse_urgency(urgency), one_line(name), advice and one_line(advice)))
        check_levels(levels)

    if not file:
        return []
    try:
        file.for_each_row(add, ("urgency", "name"), (), ("advice",))
    except InvalidArgumentError as error:
        warnings.warn(f"{error} The table is not used.", LeftOutWarning, stacklevel=2)
        return []
    return levels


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
    in_use = set[ListingEntry]()
    for entry in (*diseases.entries.values(), *findings.entries.values()):
        for link in entry.links + entry.risks:
            in_use.update((entry, link.disease))
    for listing in (diseases, findings):
        if not listing.entries:
            continue
        key, last = next(reversed(listing.entries.items()))
        if is_total(key) and last not in in_use:
            del listing.entries[key]
            warn_about(f"The last {listing.kind} has no link, and is left out as a row of totals", [key])


def _leave_out_stray_gates(findings: Listing) -> None:
    gates = folded_gates(findings)
    gates_without_states = {gate.partition("=")[0].strip() for gate in gates}
    if (gates | gates_without_states).isdisjoint(map(fold, findings.entries)):
        findings.leave_out("asked_if", "No cell of it is a finding's id.")


def _read_validities(findings: Listing) -> None:
    """Read `valid_for` cell by cell, so that one slip does not make every old value count."""
    unread = []
    first_fault = ""
    for finding in findings.filled("valid_for").values():
        try:
            finding.further["valid_for"] = str(parse_duration(finding.further["valid_for"]))
        except InvalidNetworkError as error:
            unread.append(finding)
            first_fault = first_fault or f"Row {finding.row}: {error}"
    findings.leave_out("valid_for", f"Values of any age will count there. {first_fault}", unread)


def _warn_if_only_the_default(listing: Listing) -> None:
    entries = listing.entries.values()
    if not listing.file or listing.default is None or any(entry.number for entry in entries):
        return
    if any(not entry.states and entry.further.keys().isdisjoint(YIELDS_TO) for entry in entries):
        listing.file.warn(f"No {listing.number_column} is under that heading, so `{listing.number_column}=` is used.")


def _warn_of_links_to_diseases(file: TableFile, diseases: Listing, findings: Listing, exclusive: bool) -> None:
    namesakes = [key for key, finding in findings.entries.items() if finding.links and diseases.find(key)]
    if not namesakes:
        return
    way_out = "Odds ratios go in `risks`." if exclusive else "To make one disease a risk for another, use `risks`."
    file.warn(
        f"These findings have the id of a disease, but a link to them says nothing of that disease: "
        f"{some_of(namesakes)}. {way_out}"
    )
