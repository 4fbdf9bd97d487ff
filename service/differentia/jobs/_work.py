"""What is done to each chunk of a batch job."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

import msgspec

from differentia.messages.cases import Case, CaseError, CaseResult
from differentia.messages.notices import WarningCounts

Diagnose = Callable[[list[Case]], Iterable[CaseResult]]


class Lines(NamedTuple):
    text: bytes
    outcomes: Counter[str]  # how many cases had each quality, or each error's reason
    warnings: WarningCounts


def as_lines(diagnose: Diagnose, spell: Callable[[str], str], chunk: list[Case]) -> Lines:
    """`spell` puts the options that an error names into the front end's words."""
    lines, outcomes, warnings = [], Counter[str](), WarningCounts()
    for result in diagnose(chunk):
        if result.diagnosis:
            outcomes[result.diagnosis.report.quality.value] += 1
            warnings.add_case(result.id, zip(result.diagnosis.warning_codes, result.diagnosis.warnings, strict=False))
        elif error := result.error:
            outcomes[error.reason] += 1
            result = CaseResult(result.id, error=CaseError(error.reason, spell(error.message)))
        lines.append(result.line())
    return Lines(msgspec.json.Encoder().encode_lines(lines), outcomes, warnings)
