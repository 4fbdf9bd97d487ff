"""A record as a labelled case: its diagnoses are the answer, and so must not be evidence."""

from contextlib import suppress

from msgspec.structs import replace

from differentia.errors import InvalidArgumentError, UnknownFindingError
from differentia.messages.cases import Case, case_error
from differentia.messages.records import ABSENT, PRESENT, Statement
from differentia.messages.requests import Findings
from differentia.vocabulary import Lexicon
from differentia_store.network.knowledge import CODES_OF_SEXES


def with_diagnoses_withheld(case: Case, lexicon: Lexicon | None) -> Case:
    """With no network to say which Conditions are diseases, the reader's choice stands."""
    if not ((record := case.findings.record) and record.is_whole):
        return case
    is_disease = lexicon.diseases.has if lexicon else (case.diagnosis or ()).__contains__
    named = [(next(filter(is_disease, each.codes), None), each) for each in record.entries]
    labels = tuple(dict.fromkeys(code for code, each in named if code and each.value == PRESENT))
    record = replace(record, entries=tuple(each for code, each in named if not code))
    return replace(case, findings=replace(case.findings, record=record), diagnosis=labels or None)


def _by_first_code(entries: tuple[Statement, ...]) -> Findings:
    """Only what is plain, and is not said twice in two ways."""
    values: dict[str, set[str]] = {}
    for each in (each for each in entries if each.codes[0] not in CODES_OF_SEXES.values()):
        value = f"{each.value or each.states[0]} {''.join(each.units[:1]).partition('{')[0]}".strip()
        values.setdefault(each.codes[0], set()).add(value)
    plain = {code: value for code, (value, *others) in values.items() if not (others or "|" in value)}
    present, absent = ([code for code, value in plain.items() if value == word] for word in (PRESENT, ABSENT))
    rest = (pair for pair in plain.items() if pair[1] not in (PRESENT, ABSENT))
    return Findings(tuple(present), tuple(absent), tuple(rest))


def to_learn_from(case: Case, lexicon: Lexicon | None, skip_unknown: bool = False) -> Case:
    """Make a record's findings plain ones. A patient of whom nothing is known still has a diagnosis to count."""
    case = with_diagnoses_withheld(case, lexicon)
    if not (record := case.findings.record):
        return case
    findings = replace(case.findings, record=None)
    if lexicon is None:
        return replace(case, findings=findings.joined(_by_first_code(record.entries)))
    try:
        with suppress(UnknownFindingError):
            findings = lexicon.without_record(replace(case.findings, skip_unknown=skip_unknown))[0]
    except InvalidArgumentError as error:
        return Case(case.id, error=case_error(error))
    certain = tuple(pair for pair in findings.observations if not isinstance(pair[1], tuple))
    return replace(case, findings=replace(findings, observations=certain))
