"""The codes that records have and a network lacks, which tell its author what to add."""

from collections import Counter
from collections.abc import Iterable

from differentia.messages.answers import CodeCount
from differentia.messages.notices import Notice
from differentia.messages.records import Record, Statement
from differentia.vocabulary._names import LONGEST_ECHO
from differentia.vocabulary._resolver import Resolver

_MOST_LISTED = 20
_LITTLE = 0.5  # of a record's findings


def is_little(used: int, unused: int) -> bool:
    return used < _LITTLE * (used + unused)


class UnknownCodes:
    """Counts such codes over one record or many. A statement goes by the first of its codes."""

    def __init__(self) -> None:
        self._counts = Counter[str]()
        self._displays: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._counts)

    def add(self, record: Record, lacked: Iterable[Statement]) -> None:
        counted = {code_count.code: code_count for code_count in record.code_counts}
        for code in {statement.codes[0] for statement in lacked if statement.codes}:
            code_count = counted.get(code) or CodeCount(code, 1)
            self._counts[code] += code_count.count
            self._displays[code] = self._displays.get(code) or code_count.display

    def commonest(self) -> tuple[CodeCount, ...]:
        in_order = sorted(self._counts, key=lambda code: (-self._counts[code], code))
        return tuple(CodeCount(code, self._counts[code], self._displays[code]) for code in in_order[:_MOST_LISTED])

    def notice(self, whose: str) -> Notice:
        """Return a warning that lists them, in the spelling that a network's `codes` take."""
        items = []
        for code_count in self.commonest():
            words = (code_count.code, code_count.display[:LONGEST_ECHO], f"({code_count.count:,})")
            items.append(" ".join(filter(None, words)))
        if len(self) > len(items):
            items.append(f"and {len(self) - len(items):,} more")
        heading = f"The commonest codes {whose} that the network lacks, to add to its findings' codes"
        return Notice("UNKNOWN_CODES", f"{heading}: {'; '.join(items)}.")


class ExportSurvey:
    """Finds the unknown codes of many records, whether or not each can be answered."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._unknown_codes = UnknownCodes()
        self._has_a_little_used_record = False

    def add(self, record: Record) -> None:
        findings = {statement.codes: statement for statement in record.entries if statement.is_a_finding}
        lacked = [statement for codes, statement in findings.items() if not any(map(self._resolver.knows, codes))]
        self._unknown_codes.add(record, lacked)
        if is_little(len(findings) - len(lacked), len(lacked)):
            self._has_a_little_used_record = True

    def notice(self) -> Notice | None:
        return self._unknown_codes.notice("of these records") if self._has_a_little_used_record else None
