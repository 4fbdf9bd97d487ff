"""Things that a person should know about a result. Programs go by the code, which docs/api.md lists."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec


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
        before, first = self.counts.get(code, (0, text))
        self.counts[code] = before + count, first

    def add_case(self, case: str, notices: Iterable[tuple[str, str]]) -> None:
        for code, text in dict(reversed(list(notices))).items():
            self.add(code, f"case {case}: {text}")

    def notices(self) -> list[Notice]:
        """Leave out what says nothing of how the cases were read."""
        return [
            Notice(code, f"{count:,} of the cases {'has' if count == 1 else 'have'} the warning {code}, such as {text}")
            for code, (count, text) in self.counts.items()
            if code not in ("DEMO_NETWORK", "UNRELIABLE", "RECORD_USED")
        ]
