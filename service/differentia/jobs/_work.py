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
    """Diagnose a chunk, and return it as JSON Lines. `spell` puts an error's options into the front end's words."""
    lines = []
    outcomes = Counter[str]()
    warnings = WarningCounts()
    for result in diagnose(chunk):
        diagnosis = result.diagnosis
        if diagnosis:
            outcomes[diagnosis.report.quality.value] += 1
            warnings.add_case(result.id, zip(diagnosis.warning_codes, diagnosis.warnings, strict=False))
            lines.append(result.line())
        elif result.error:
            outcomes[result.error.reason] += 1
            spelt = CaseError(result.error.reason, spell(result.error.message))
            lines.append(CaseResult(result.id, error=spelt).line())
    return Lines(msgspec.json.Encoder().encode_lines(lines), outcomes, warnings)
