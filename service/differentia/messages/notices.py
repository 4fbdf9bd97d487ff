"""Things that a person should know about a result. Programs go by the code, which docs/api.md lists."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

_NOT_SUMMED_UP = ("DEMO_NETWORK", "UNRELIABLE", "RECORD_USED", "UNKNOWN_CODES")


class Notice(NamedTuple):
    code: str
    text: str


class Notices(list[Notice]):
    def add(self, code: str, text: str) -> None:
        self.append(Notice(code, text))


def warning_fields(notices: Iterable[Notice]) -> dict[str, Any]:
    """Return an answer's two fields, with each notice once."""
    codes = {text: code for code, text in notices}
    return {"warnings": tuple(codes), "warning_codes": tuple(codes.values())}


@dataclass(frozen=True)
class Watcher:
    """How long work reports to whoever started it."""

    warn: Callable[[str], None] = lambda text: None
    progress: Callable[..., None] = lambda done, expected, doing="": None
    spell: Callable[[str], str] = str  # the options in a message that is written to a file; workers get it by pickle
    notices: Notices = field(default_factory=Notices)

    def notice(self, code: str, text: str) -> None:
        """Say it now, and keep it for the result."""
        if (code, text) not in self.notices:
            self.notices.add(code, text)
            self.warn(text)


class WarningCounts(msgspec.Struct):
    """How many cases had each code, with the first of its sentences."""

    counts: dict[str, tuple[int, str]] = {}

    def add(self, code: str, text: str, count: int = 1) -> None:
        count_before, first_text = self.counts.get(code, (0, text))
        self.counts[code] = count_before + count, first_text

    def add_case(self, case_id: str, notices: Iterable[tuple[str, str]], alike: int = 1) -> None:
        """Count each of a case's codes once, or once for each of the cases that are `alike`."""
        first_texts = dict(reversed(list(notices)))
        for code, text in first_texts.items():
            self.add(code, f"case {case_id}: {text}", alike)

    def notices(self) -> list[Notice]:
        """Sum up each code in a sentence, but for those that say nothing of the cases or are summed up elsewhere."""
        notices = []
        for code, (count, text) in self.counts.items():
            if code not in _NOT_SUMMED_UP:
                have = "has" if count == 1 else "have"
                notices.append(Notice(code, f"{count:,} of the cases {have} the warning {code}, such as {text}"))
        return notices
