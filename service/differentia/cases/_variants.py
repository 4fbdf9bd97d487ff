"""The table of variants that a laboratory sends, as candidate genes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from differentia.cases._grids import SUFFIXES, Grid, cell_text, open_grid
from differentia.cases._variant_names import IN_A_TRANSCRIPT, IN_THE_GENOME, VariantName, are_one_variant, name_in
from differentia.errors import InvalidArgumentError
from differentia.messages.cases import Case
from differentia.messages.genes import Candidate, Variant, classification_named, zygosity_named
from differentia.messages.notices import Notice, Watcher
from differentia.messages.values import LONGEST_SHOWN
from differentia.vocabulary import listed
from differentia_store.limits import require_at_most
from differentia_store.text.files import errors_about, format_suffix

_HEADINGS = {
    "gene": ("gene symbol", "gene name", "symbol"),
    "classification": ("class", "acmg", "acmg class", "acmg classification", "variant classification"),
    "zygosity": (),
    "variant": ("hgvs",),
    "patient": ("patient id", "case", "case id"),
}
_COLUMN_OF = {heading: column for column, others in _HEADINGS.items() for heading in (column, *others)}
# These only tell variants apart. Any other column, such as `confirmed` or `phase`, could change what a row means.
_COLUMN_OF |= {column: column for column in (*IN_THE_GENOME, *IN_A_TRANSCRIPT)}
_REMARK = "#"
_MOST_IN_A_GENE = 1000  # of one patient's variants, each of which is compared with the others
_SYMBOL = re.compile(r"[A-Za-z][\w.@-]*")
_EVERYONE = ""  # in place of a patient, in a table that has no such column


class _Row(NamedTuple):
    patient: str
    gene: str
    variant: Variant
    name: VariantName


@dataclass(frozen=True)
class VariantTable:
    path: Path
    genes_by_patient: Mapping[str, tuple[str, ...]]

    @property
    def names_patients(self) -> bool:
        return _EVERYONE not in self.genes_by_patient

    def genes_of(self, patient: str | None) -> tuple[str, ...]:
        """Return one patient's candidates. With no id, the table must be about one patient."""
        if self.names_patients and patient:
            if patient not in self.genes_by_patient:
                shown = repr(patient[:LONGEST_SHOWN])
                raise InvalidArgumentError(f"{self.path}: No row is for the case {shown}, {self._but_for()}.")
            return self.genes_by_patient[patient]
        if len(self.genes_by_patient) > 1:
            raise InvalidArgumentError(
                f"{self.path}: The rows are not for one patient, {self._but_for()}. Choose one by a case's id."
            )
        (genes,) = self.genes_by_patient.values()
        return genes

    def _but_for(self) -> str:
        return f"but for {listed([repr(patient[:LONGEST_SHOWN]) for patient in self.genes_by_patient])}"

    def added_to_one(self, case: Case) -> Case:
        return case if case.error else _with_genes(case, self.genes_of(case.id))

    def added_to_each(self, cases: Iterator[Case], watcher: Watcher) -> Iterator[Case]:
        """Give each case the rows that have its id. A case with none is told so, since an id may be mistyped."""
        if not self.names_patients:
            raise InvalidArgumentError(f"{self.path}: For several cases, add a column 'patient' with the cases' ids.")
        return self._matched(cases, watcher)

    def _matched(self, cases: Iterator[Case], watcher: Watcher) -> Iterator[Case]:
        unmatched = dict.fromkeys(self.genes_by_patient)
        for case in cases:
            unmatched.pop(case.id, None)
            if case.id in self.genes_by_patient:
                yield _with_genes(case, self.genes_by_patient[case.id])
            else:
                notice = Notice("NO_VARIANTS", "The table of variants has no row with this case's id.")
                yield replace(case, notices=(*case.notices, notice))
        if unmatched:
            ids = listed([repr(patient[:LONGEST_SHOWN]) for patient in unmatched])
            watcher.notice("UNUSED_VARIANTS", f"No case has the id of these patients in {self.path.name}: {ids}.")


def _with_genes(case: Case, genes: tuple[str, ...]) -> Case:
    return replace(case, findings=replace(case.findings, genes=(*case.findings.genes, *genes)))


def read_variant_table(path: Path, watcher: Watcher) -> VariantTable:
    with errors_about(path, InvalidArgumentError):
        rows_by_gene = _distinct_rows(_open(path, watcher))
        if not rows_by_gene:
            raise InvalidArgumentError("The table has no variants.")
    genes_by_patient = defaultdict(list)
    for (patient, gene), rows in rows_by_gene.items():
        candidate = Candidate(gene, variants=tuple(row.variant for row in rows))
        genes_by_patient[patient].append(str(candidate))
    return VariantTable(path, {patient: tuple(genes) for patient, genes in genes_by_patient.items()})


def _open(path: Path, watcher: Watcher) -> Grid:
    if format_suffix(path) in (".vcf", ".bcf", ".gvcf", ".bgz"):
        raise InvalidArgumentError(
            "Differentia does not annotate a VCF. Have a tool such as Exomiser or InterVar classify its variants, and "
            "give a table with the columns gene and classification."
        )
    if format_suffix(path) not in SUFFIXES:
        raise InvalidArgumentError(f"A table of variants must end in one of {', '.join(SUFFIXES)}.")
    grid = open_grid(path, _header_score, None, watcher)
    if grid is None:
        raise InvalidArgumentError("No row near the top has the columns gene and classification.")
    return grid


def _folded(heading: object) -> str:
    return " ".join(re.split(r"[\s_-]+", str(heading).casefold())).strip()


def _header_score(headings: Sequence[str]) -> int:
    columns = {_COLUMN_OF.get(_folded(heading)) for heading in headings} - {None}
    return len(columns) if "gene" in columns else 0


def _places(grid: Grid) -> dict[str, int]:
    """Return the place of each column that is read."""
    places: dict[str, int] = {}
    unknown = []
    for place, heading in enumerate(map(_folded, grid.names)):
        if not heading or heading.startswith(_REMARK):
            continue
        shown = repr(str(grid.names[place])[:LONGEST_SHOWN])
        if heading not in _COLUMN_OF:
            unknown.append(shown)
            continue
        column = _COLUMN_OF[heading]
        if column in places:
            raise InvalidArgumentError(f"row {grid.header_row}: The column {shown} is a second {column}.")
        places[column] = place
    if unknown:
        raise InvalidArgumentError(f"row {grid.header_row}: {_unknown_columns_text(unknown)}")
    if "classification" not in places:
        raise InvalidArgumentError(f"row {grid.header_row}: There is no column classification.")
    return places


def _unknown_columns_text(unknown: Sequence[str]) -> str:
    first, *others = unknown
    known = ", ".join(dict.fromkeys(_COLUMN_OF.values()))
    sentences = [f"The column {first} is not one of {known}."]
    if others:
        sentences.append(f"Nor is any of {listed(others)}.")
    sentences.append(f"If a column does not bear on the variants' weight, put {_REMARK} before its name.")
    return " ".join(sentences)


def _distinct_rows(grid: Grid) -> dict[tuple[str, str], list[_Row]]:
    """Return the rows by patient and gene. A variant that is listed twice counts once."""
    places = _places(grid)
    # The first column may have no name because it numbers the rows.
    unnamed = [place for place, heading in enumerate(grid.names) if place > 0 and not _folded(heading)]
    rows_by_gene = defaultdict[tuple[str, str], list[_Row]](list)
    for number, cells in grid.rows:
        if isinstance(cells, Exception):
            raise cells
        texts = defaultdict(str, {column: cell_text(cells[place]) for column, place in places.items()})
        if not any(texts.values()):
            continue
        with errors_about(f"row {number}", InvalidArgumentError):
            if any(cell_text(cells[place]) for place in unnamed):
                raise InvalidArgumentError("There is a value in a column that has no name.")
            row = _row_from(texts, "patient" in places)
            _add_if_new(row, rows_by_gene[row.patient, row.gene])
    return rows_by_gene


def _add_if_new(row: _Row, of_its_gene: list[_Row]) -> None:
    earlier = next((other for other in of_its_gene if are_one_variant(other.name, row.name)), None)
    if earlier is None:
        of_its_gene.append(row)
        require_at_most(len(of_its_gene), _MOST_IN_A_GENE, "variants in one gene")
    elif earlier.variant != row.variant:
        raise InvalidArgumentError("An earlier row gives this variant another class or zygosity.")


def _row_from(texts: Mapping[str, str], has_patients: bool) -> _Row:
    gene = texts["gene"]
    if not _SYMBOL.fullmatch(gene):
        raise InvalidArgumentError(f"{gene[:LONGEST_SHOWN]!r} is not the symbol of one gene.")
    if has_patients and not texts["patient"]:
        raise InvalidArgumentError("The row has no patient.")
    variant = Variant(classification_named(texts["classification"]), zygosity_named(texts["zygosity"]))
    return _Row(texts["patient"] or _EVERYONE, gene.upper(), variant, name_in(texts))
