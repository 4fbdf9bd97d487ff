"""A record as a labelled case: its diagnoses are the answer, and so must not be evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from differentia.errors import InvalidArgumentError, UnknownFindingError
from differentia.messages.cases import Case, case_error
from differentia.messages.records import ABSENT, PRESENT, Statement, last_day
from differentia.messages.requests import Findings
from differentia.vocabulary import Lexicon
from differentia.vocabulary.values import converter, is_plain_number
from differentia_store.network.knowledge import CODES_OF_SEXES


def with_diagnoses_withheld(case: Case, lexicon: Lexicon | None) -> Case:
    """Move the diseases in a case's record from its findings to its diagnosis.

    With no network to say which Conditions are diseases, the reader's choice stands.
    """
    record = case.findings.record
    if record is None or not record.is_whole:
        return case

    def is_disease(code: str) -> bool:
        return lexicon.diseases.has(code) if lexicon else code in (case.diagnosis or ())

    evidence = []
    diagnoses = [disease for codes in record.diagnoses if (disease := next(filter(is_disease, codes), None))]
    for statement in record.entries:
        disease = next(filter(is_disease, statement.codes), None)
        if not disease:
            evidence.append(statement)
        elif statement.value == PRESENT:
            diagnoses.append(disease)
    record = replace(record, entries=tuple(evidence))
    # A label is that of a past visit, so the findings' ages count from that visit and not from today.
    record = replace(record, until=record.until or last_day(record.latest_date))
    findings = replace(case.findings, record=record)
    return replace(case, findings=findings, diagnosis=tuple(dict.fromkeys(diagnoses)) or None)


@dataclass
class RecordWording:
    """What the records that a fit has read so far say of their codes."""

    units: dict[str, str]
    names: dict[str, str] = field(default_factory=dict)
    has_whole_records: bool = False


def to_learn_from(case: Case, lexicon: Lexicon | None, wording: RecordWording, skip_unknown: bool = False) -> Case:
    """Return the case with its record's findings as plain ones, and without those that are uncertain.

    With no lexicon, a number is converted to its code's unit in `wording`. The first number of a new code adds its own.
    """
    case = with_diagnoses_withheld(case, lexicon)
    record = case.findings.record
    if record is None:
        return case
    wording.has_whole_records |= record.is_whole
    if not record.is_whole:  # a phenopacket's excluded diseases tell of the label, and are no findings
        record = replace(record, entries=tuple(statement for statement in record.entries if not statement.is_standing))
        case = replace(case, findings=replace(case.findings, record=record))
    for code, name in record.names:
        wording.names.setdefault(code, name)
    findings = replace(case.findings, record=None)
    try:
        if lexicon is None:
            return replace(case, findings=findings.joined(_by_first_code(record.entries, wording.units)))
        findings, _ = lexicon.without_record(replace(case.findings, skip_unknown=skip_unknown))
    except UnknownFindingError:
        pass  # a patient of whom nothing is known still has a diagnosis to count
    except InvalidArgumentError as error:
        return Case(case.id, error=case_error(error))
    certain = tuple((name, value) for name, value in findings.observations if not isinstance(value, tuple))
    return replace(case, findings=replace(findings, observations=certain))


def _by_first_code(statements: Sequence[Statement], units: dict[str, str]) -> Findings:
    """Name each finding by its first code. Keep only what is plain, and is not said twice in two ways."""
    values_by_code: dict[str, set[str | float]] = {}
    for statement in statements:
        code = statement.codes[0]
        if code not in CODES_OF_SEXES.values():  # the sex is stated once more, as a state
            values_by_code.setdefault(code, set()).add(_plain_value(statement, units))

    present = []
    absent = []
    observations = []
    for code, (value, *other_values) in values_by_code.items():
        if other_values or "|" in str(value):
            continue
        if value == PRESENT:
            present.append(code)
        elif value == ABSENT:
            absent.append(code)
        else:
            observations.append((code, value))
    return Findings(tuple(present), tuple(absent), tuple(observations))


def _plain_value(statement: Statement, units: dict[str, str]) -> str | float:
    """Return a number in its code's unit, or else the value's text."""
    code = statement.codes[0]
    unit = "" if not statement.units or is_plain_number(statement.units[0]) else statement.units[0]
    if not isinstance(statement.quantity, float):
        return f"{statement.value or statement.states[0]} {unit}".strip()
    if not unit:
        return statement.quantity
    convert = converter(statement.units, units.setdefault(code, unit))
    if convert is None:
        raise InvalidArgumentError(f"{code!r} has values in {units[code]} and {unit}. Convert them to one unit.")
    return convert(statement.quantity)
