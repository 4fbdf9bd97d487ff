"""A sentence with its cues, and the questions about its shape that the rules ask."""

import re
from collections.abc import Container, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from differentia.vocabulary.notes._cues import DENIALS, JOINS, Cue, Role, cues_in
from differentia.vocabulary.notes._durations import Duration, durations_in, is_recent
from differentia.vocabulary.notes._verdicts import Span

_YEAR = r"(?:19|20)\d\d *(?:$|[,)])"  # "back pain 2018"
_MEASURED = re.compile(rf"@[ :=]*(?:of |was |is )?(?!{_YEAR})\d+(?:\.\d+)?(?![/\d]| ?[ywm])")


class Reach(NamedTuple):
    """A cue that looks forward, and the cues between it and a mention."""

    cue: Cue
    between: Sequence[Cue]

    @property
    def joins(self) -> list[Cue]:
        return with_roles(self.between, JOINS)

    def passes(self, *roles: Role) -> bool:
        """Say whether a cue with one of the roles lies between."""
        return bool(with_roles(self.between, roles))


class Sentence:
    """`text` is `plain`, with NAME in place of every name's words.

    It is cut into clauses at words such as "but", and a clause into items at commas and conjunctions.
    """

    def __init__(self, text: str, spans: Sequence[Span]) -> None:
        self.text = text
        within_names = {place for span in spans for place in range(span.start, span.end)}
        # The "of" of "loss of smell" links nothing.
        self._cues = [cue for cue in cues_in(text) if cue.role is not Role.LINK or cue.start not in within_names]

    @cached_property
    def durations(self) -> list[Duration]:
        return durations_in(self.text)

    def cues_before(self, span: Span) -> list[Cue]:
        return [cue for cue in self._cues if cue.end <= span.cues_end]

    def cues_after(self, position: int) -> list[Cue]:
        return [cue for cue in self._cues if cue.start >= position]

    def nearest(self, span: Span, roles: Container[Role]) -> Reach | None:
        """Return the last cue before the mention, in its own clause, that has one of the roles."""
        cues = _own_clause(self.cues_before(span))
        for place in reversed(range(len(cues))):
            if cues[place].role in roles:
                return Reach(cues[place], cues[place + 1 :])
        return None

    def count_words(self, start: int, end: int) -> int:
        return len(self.text[start:end].split())

    def start_of_item(self, span: Span) -> int:
        breaks = with_roles(self._cues, JOINS | {Role.STOP})
        return max((cue.end for cue in breaks if cue.end <= span.start), default=0)

    def end_of_item(self, span: Span, ended_by: Container[Role] = JOINS | {Role.STOP}) -> int:
        breaks = with_roles(self.cues_after(span.end), ended_by)
        return breaks[0].start if breaks else len(self.text)

    def is_recent(self, span: Span) -> bool:
        """Say whether the mention's item dates it as recent, as "for 3 days" does."""
        return is_recent(self._item(span))

    def is_recent_or_measured(self, span: Span) -> bool:
        """Say whether the mention's item dates it as recent, or gives a measurement."""
        return self.is_recent(span) or bool(_MEASURED.search(self._item(span)))

    def _item(self, span: Span) -> str:
        return self.text[self.start_of_item(span) : self.end_of_item(span, JOINS)]

    def list_after(self, cue: Cue) -> tuple[list[Cue], Cue | None]:
        """Return the joins of the list that follows a cue, and the cue that ends it."""
        joins: list[Cue] = []
        for other in self.cues_after(cue.end):
            starts_a_statement = other.role is Role.VERB and bool(joins)
            if other.role in JOINS:
                joins.append(other)
            elif other.role in DENIALS or other.role is Role.STOP or starts_a_statement:
                return joins, other
        return joins, None

    def has_alternatives(self, cue: Cue, start: int = 0) -> bool:
        """Say whether the list after a cue has an "or", from `start` on."""
        joins, _ = self.list_after(cue)
        return any(join.role is Role.OR and join.start >= start for join in joins)


def with_roles(cues: Iterable[Cue], roles: Container[Role]) -> list[Cue]:
    return [cue for cue in cues if cue.role in roles]


def _own_clause(earlier: Sequence[Cue]) -> list[Cue]:
    """Return the cues since the last stop, without those in brackets that have closed."""
    cues: list[Cue] = []
    asides: list[int] = []  # their places in `cues`
    for cue in earlier:
        if cue.role is Role.STOP:
            cues.clear()
            asides.clear()
        elif cue.role is Role.END_OF_ASIDE and asides:
            del cues[asides.pop() :]
        else:
            if cue.role is Role.ASIDE:
                asides.append(len(cues))
            cues.append(cue)
    return cues
