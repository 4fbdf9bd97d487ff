"""The tables of links and of risks, whose rows go into the entries of their findings and factors."""

from differentia_store import limits
from differentia_store.errors import InvalidArgumentError, InvalidNetworkError
from differentia_store.formats.tables._files import TableFile, no_header
from differentia_store.formats.tables._listing import LinkRow, Listing, ListingEntry, one_line
from differentia_store.text.numbers import parse_number, parse_probability
from differentia_store.text.sheets import is_total

LINK_COLUMNS = ("disease", "finding", "probability")
RISK_COLUMNS = ("factor", "disease", "odds_ratio")


class LinkRows:
    def __init__(self, file: TableFile, diseases: Listing, findings: Listing) -> None:
        self._file = file
        self._diseases = diseases
        self._findings = findings
        self._outranked_rows: list[int] = []  # that have both a probability and a sensitivity
        self._source_fault = ""

        header = file.header(LINK_COLUMNS)
        self._has_probabilities = header is not None
        header = header or file.header(("disease", "finding", "sensitivity"))
        if header is None:
            raise InvalidNetworkError(f"{file}: {no_header(LINK_COLUMNS)} A sensitivity can stand for the last.")
        self.has_state_column = "state" in header.names

    def read(self) -> None:
        if self._has_probabilities:
            self._file.for_each_row(self._add_row, LINK_COLUMNS, (), ("sensitivity", "state", "source"))
        else:
            self._file.for_each_row(
                self._add_row, LINK_COLUMNS[:2], ("probability", "sensitivity"), ("state", "source")
            )
        if self._outranked_rows:
            row = self._outranked_rows[0]
            self._file.warn(f"The column 'sensitivity' is left out where there is a probability, as in row {row}.")
        if self._source_fault:
            self._file.warn(f"The column 'source' is left out. {self._source_fault}")
            for finding in self._findings.entries.values():
                finding.links = [link._replace(source="") for link in finding.links]

    def _add_row(
        self, row: int, disease_id: str, finding_id: str, probability: str, sensitivity: str, state: str, source: str
    ) -> None:
        if not (disease_id and finding_id) and is_total(disease_id or finding_id):
            self._file.warn(f"Row {row} is left out, as a total of those above.")
            return
        if probability and sensitivity:
            self._outranked_rows.append(row)
        is_sensitivity = not probability and (sensitivity or not self._has_probabilities)
        column = "sensitivity" if is_sensitivity else "probability"
        value = parse_probability(probability or sensitivity, column)
        disease = self._diseases.linked(disease_id)
        finding = self._findings.linked(finding_id)
        try:
            source = source and one_line(source)
        except InvalidArgumentError as error:
            self._source_fault = self._source_fault or f"Row {row}: {error}"
        finding.links.append(LinkRow(row, disease, column, value, state, source))


def read_risks(file: TableFile, diseases: Listing, findings: Listing, exclusive: bool) -> None:
    if file.header(RISK_COLUMNS) is None:  # then it is some other table of that name
        file.warn(f"{no_header(RISK_COLUMNS)} The table is not used.")
        return

    def add_row(row: int, factor_id: str, disease_id: str, number: str, state: str, source: str) -> None:
        disease = diseases.find(disease_id)
        if disease is None:
            raise InvalidNetworkError(f"The disease {disease_id[:40]!r} is not among the diseases.")
        factor = _factor(factor_id, diseases, findings, exclusive)
        factor.risks.append(
            LinkRow(row, disease, "odds_ratio", _odds_ratio(number), state, source and one_line(source))
        )

    file.for_each_row(add_row, RISK_COLUMNS, ("state",), ("source",))


def _factor(key: str, diseases: Listing, findings: Listing, exclusive: bool) -> ListingEntry:
    finding = findings.find(key)
    disease = diseases.find(key)
    if finding and disease and not exclusive:
        raise InvalidNetworkError(f"The factor {key!r} is both a finding and a disease. Give one of them another id.")
    if finding and finding.links and exclusive:
        raise InvalidNetworkError(
            f"The factor {key!r} also has links. With exactly one disease, give a finding either links or odds ratios."
        )
    if finding:
        return finding
    if disease is None:
        raise InvalidNetworkError(
            f"The factor {key[:40]!r} is neither a finding nor a disease. List it in the findings, with its prevalence."
        )
    if exclusive:
        raise InvalidNetworkError(
            f"The factor {key!r} is a disease, and a patient has exactly one. "
            "Make its history a finding, with a prevalence."
        )
    return disease


def _odds_ratio(cell: str) -> float:
    number = parse_number(cell)
    if number is None or not 0 <= number <= limits.ODDS_RATIO:
        raise InvalidNetworkError(
            f"The odds ratio {cell[:40]!r} is not one number, such as 2.5, from 0 to {limits.ODDS_RATIO:,.0f}."
        )
    return number
