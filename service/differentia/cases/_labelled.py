"""A record as a labelled case: its diagnoses are the answer, and so must not be evidence."""

from collections.abc import Sequence

from msgspec.structs import replace

from differentia.errors import InvalidArgumentError, UnknownFindingError
from differentia.messages.cases import Case, case_error
from differentia.messages.records import ABSENT, PRESENT, Statement
from differentia.messages.requests import Findings
from differentia.vocabulary import Lexicon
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
    diagnoses = []
    for statement in record.entries:
        disease = next(filter(is_disease, statement.codes), None)
        if not disease:
            evidence.append(statement)
        elif statement.value == PRESENT:
            diagnoses.append(disease)
    findings = replace(case.findings, record=replace(record, entries=tuple(evidence)))
    return replace(case, findings=findings, diagnosis=tuple(dict.fromkeys(diagnoses)) or None)


def to_learn_from(case: Case, lexicon: Lexicon | None, skip_unknown: bool = False) -> Case:
    """Return the case with its record's findings as plain ones, and without those that are uncertain."""
    case = with_diagnoses_withheld(case, lexicon)
    record = case.findings.record
    if record is None:
        return case
    findings = replace(case.findings, record=None)
    if lexicon is None:
        return replace(case, findings=findings.joined(_by_first_code(record.entries)))
    try:
        findings, _ = lexicon.without_record(replace(case.findings, skip_unknown=skip_unknown))
    except UnknownFindingError:
        pass  # a patient of whom nothing is known still has a diagnosis to count
    except InvalidArgumentError as error:
        return Case(case.id, error=case_error(error))
    certain = tuple((name, value) for name, value in findings.observations if not isinstance(value, tuple))
    return replace(case, findings=replace(findings, observations=certain))


def _by_first_code(statements: Sequence[Statement]) -> Findings:
    """Name each finding by its first code. Keep only what is plain, and is not said twice in two ways."""
    values_by_code: dict[str, set[str]] = {}
    for statement in statements:
        code = statement.codes[0]
        if code not in CODES_OF_SEXES.values():  # the sex is stated once more, as a state
            values_by_code.setdefault(code, set()).add(_as_cell(statement))

    present = []
    absent = []
    observations = []
    for code, (value, *other_values) in values_by_code.items():
        if other_values or "|" in value:
            continue
        if value == PRESENT:
            present.append(code)
        elif value == ABSENT:
            absent.append(code)
        else:
            observations.append((code, value))
    return Findings(tuple(present), tuple(absent), tuple(observations))


def _as_cell(statement: Statement) -> str:
    """Return the value as a table would have it, such as "38.5 Cel". Learning takes the unit from there."""
    unit = statement.units[0] if statement.units else ""
    unit_without_note = unit.partition("{")[0]
    return f"{statement.value or statement.states[0]} {unit_without_note}".strip()
