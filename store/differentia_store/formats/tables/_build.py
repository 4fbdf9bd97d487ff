"""From the entries of the diseases and the findings to a network's variables and conditionals."""

import math
from collections.abc import Container, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np

from differentia_store import limits
from differentia_store.errors import InvalidNetworkError
from differentia_store.formats._nodes import warn_about
from differentia_store.formats.tables._columns import SEPARATOR
from differentia_store.formats.tables._files import TableFile
from differentia_store.formats.tables._listing import Listing, ListingEntry
from differentia_store.formats.tables._numbers import StatedRows
from differentia_store.network import (
    BINARY_STATES,
    FLOAT_TOLERANCE,
    ROUNDING_TOLERANCE,
    Conditional,
    Disease,
    NoisyOr,
    Source,
    Stated,
    StatedNumber,
    Table,
    Variable,
)
from differentia_store.network.stated import StatedCompiler, StatedError

_NUMBER_COLUMNS = ("specificity", "prevalence")  # the further columns that are no fields of a variable


class NetworkParts:
    """The diseases' variables come first, and then the findings."""

    def __init__(self, files: dict[str, TableFile], diseases: Listing, findings: Listing, exclusive: bool) -> None:
        self._files = files
        self._diseases = diseases
        self._findings = findings
        self._exclusive = exclusive
        self._rows = StatedRows(files, findings)
        self.variables: list[Variable] = []
        self.diseases: list[Disease] = []
        self.stated: Stated = {}
        self._conditionals: dict[int, Conditional] = {}
        self._priors: list[float] = []
        self._unused_leaks: list[str] = []

    def conditionals(self) -> list[Conditional]:
        return [self._conditionals[position] for position in range(len(self.variables))]

    def build(self) -> None:
        for disease in self._diseases.entries.values():
            with self._diseases.errors_about(disease):
                self._priors.append(self._diseases.probability(disease))
        if self._exclusive:
            self._add_exactly_one()
        else:
            self._add_independent()
        for finding in self._findings.entries.values():
            self._add_finding(finding)
        warn_about("These findings have states, so their leak is not used", self._unused_leaks)
        if not self._exclusive:
            self._state_risks_of_diseases()
            self._warn_of_gated_factors()
        try:
            self._compile_stated()
        except StatedError as error:
            raise self._rows.traced(error) from None

    def _declare(self, disease: ListingEntry, variable: int, state: int) -> None:
        self.diseases.append(Disease(disease.key, variable, state, disease.name, disease.synonyms, **disease.further))

    def _add_exactly_one(self) -> None:
        """Make the diseases the states of one variable. Priors that do not sum to 1 are scaled to."""
        priors = self._priors
        total = math.fsum(priors)
        if total == 0:
            raise InvalidNetworkError("Exactly one disease is present, so not every prior can be 0.")
        if abs(total - 1) > FLOAT_TOLERANCE:
            priors = [prior / total for prior in priors]
        self.variables.append(Variable(_variable_id("disease", self._findings.entries), tuple(self._diseases.entries)))
        self._conditionals[0] = Table((), priors)
        for disease in self._diseases.entries.values():
            self._declare(disease, 0, disease.position)

    def _add_independent(self) -> None:
        for disease, prior in zip(self._diseases.entries.values(), self._priors, strict=True):
            variable_id = _variable_id(disease.key, self._findings.entries, self._diseases.entries)
            name = disease.name or disease.key
            self.variables.append(
                Variable(variable_id, BINARY_STATES, name, disease.synonyms, sources=_sources(disease))
            )
            self._conditionals[disease.position] = Table((), [1 - prior, prior])
            self._declare(disease, disease.position, 1)

    def _add_finding(self, finding: ListingEntry) -> None:
        position = len(self.variables)
        knowledge = {column: value for column, value in finding.further.items() if column not in _NUMBER_COLUMNS}
        variable = Variable(finding.key, finding.states or BINARY_STATES, finding.name, finding.synonyms, **knowledge)
        self.variables.append(replace(variable, sources=_sources(finding)))

        if not (finding.states or _is_stated(finding)):
            self._conditionals[position] = self._noisy_or(finding)
        elif self._exclusive and not _is_stated(finding):
            self._conditionals[position] = self._table(finding)
        else:
            links = finding.links + finding.risks if self._exclusive else finding.links
            self._record_stated(finding.key, self._rows.background(finding) + self._rows.links(finding.key, links))

    def _noisy_or(self, finding: ListingEntry) -> NoisyOr:
        with self._findings.errors_about(finding):
            leak = self._findings.probability(finding)
        causes = []
        for link in finding.links:
            disease = self.diseases[link.disease.position]
            causes.append((disease.variable, disease.state))
        return NoisyOr(causes, [link.value for link in finding.links], leak)

    def _table(self, finding: ListingEntry) -> Table:
        """Make a row for each disease. The first state takes what is left, unless it has a link of its own."""
        key = finding.key
        with self._findings.errors_about(finding):
            if finding.number and self._findings.probability(finding):
                self._unused_leaks.append(key)
        limits.require_at_most(len(self.diseases) * len(finding.states), limits.TABLE_CELLS, f"table cells of {key!r}")
        places = {state: place for place, state in enumerate(finding.states)}
        rows = np.zeros((len(self.diseases), len(finding.states)))
        has_first_state = set()
        last_links = {}
        for link in finding.links:
            rows[link.disease.position, places[link.state]] = link.value
            last_links[link.disease.position] = link
            if link.state == finding.states[0]:
                has_first_state.add(link.disease.position)
        for disease, row in enumerate(rows):
            remainder = 1 - math.fsum(row)
            if disease not in has_first_state and remainder > FLOAT_TOLERANCE:
                row[0] = remainder
            if abs(row.sum() - 1) > ROUNDING_TOLERANCE:
                link = last_links[disease]
                problem = f"The links from {link.disease.key!r} to {key!r} sum to {row.sum():.6g}, and not 1."
                raise self._files["links"].fault(link.row, problem)
        return Table([0], rows)

    def _record_stated(self, variable_id: str, numbers: Sequence[StatedNumber]) -> None:
        """Keep the numbers in an order that the order of the rows does not change."""
        self.stated[variable_id] = tuple(
            sorted(numbers, key=lambda number: (number.disease, number.finding, number.state))
        )

    def _state_risks_of_diseases(self) -> None:
        factors = [*self._diseases.entries.values(), *self._findings.entries.values()]
        ratios: dict[str, list[StatedNumber]] = {}
        for factor, variable in zip(factors, self.variables, strict=True):
            for ratio in self._rows.links(variable.id, factor.risks):
                ratios.setdefault(ratio.disease, []).append(ratio)
        for disease in self._diseases.entries.values():
            if disease.key in ratios:
                prior = self._rows.prior(disease, self._priors[disease.position])
                self._record_stated(self.variables[disease.position].id, [prior, *ratios[disease.key]])

    def _warn_of_gated_factors(self) -> None:
        gated = [key for key, finding in self._findings.filled("asked_if").items() if finding.risks]
        warn_about(
            "These risk factors are follow-ups, and count as unknown, not absent, where they are not asked", gated
        )

    def _compile_stated(self) -> None:
        """Make the conditionals that come from stated numbers, causes first."""
        compiler = StatedCompiler(self.variables, self.diseases, self._conditionals)
        cell_count = 0
        for position in self._causes_first():
            numbers = self.stated.get(self.variables[position].id)
            if not numbers:
                continue
            conditional = compiler.conditional(position, numbers)
            self._conditionals[position] = conditional
            if isinstance(conditional, Table):
                cell_count += conditional.probabilities.size
                limits.require_at_most(cell_count, limits.TABLE_CELLS, "table cells")

    def _causes_first(self) -> Sequence[int]:
        if self._exclusive or not self.stated:
            return range(len(self.variables))
        entries = [*self._diseases.entries.values(), *self._findings.entries.values()]
        causes = {position: [link.disease.position for link in entry.links] for position, entry in enumerate(entries)}
        risk_rows = {}
        for position, factor in enumerate(entries):
            for risk in factor.risks:
                causes[risk.disease.position].append(position)
                risk_rows[position, risk.disease.position] = risk.row
        try:
            return list(TopologicalSorter(causes).static_order())
        except CycleError as error:
            cycle = error.args[1]
            row = max(risk_rows.get(step, 0) for step in pairwise(cycle))
            path = " -> ".join(entries[position].key for position in cycle)
            raise self._files["risks"].fault(row, f"The causes go round in a cycle: {path}.") from None


def _is_stated(finding: ListingEntry) -> bool:
    """Say whether it is graded, a test or a risk factor, and so is not a plain noisy-OR."""
    if SEPARATOR in finding.number or finding.further.keys() & set(_NUMBER_COLUMNS):
        return True
    is_only_a_factor = bool(finding.risks) and not finding.links
    return is_only_a_factor or finding.has_sensitivity


def _sources(entry: ListingEntry) -> tuple[Source, ...]:
    links = [link for link in entry.links + entry.risks if link.source]
    links.sort(key=lambda link: (link.disease.key, link.state))
    return tuple(Source(link.disease.key, link.source, link.state) for link in links)


def _variable_id(wanted: str, findings: Container[str], diseases: Container[str] = ()) -> str:
    """Return an id for a disease's variable that nothing else has. Findings keep theirs, since callers type them."""
    chosen = wanted
    while chosen in findings or (chosen != wanted and chosen in diseases):
        chosen = f"disease:{chosen}"
    return chosen
