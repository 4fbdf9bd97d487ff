"""Which stages, transitions and mistakes a fit allows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from differentia.course._histories import MOST_STAGES, Histories
from differentia.errors import InvalidArgumentError
from differentia.vocabulary import Lexicon
from differentia_store import limits
from differentia_store.network import Variable
from differentia_store.network.states import fold
from differentia_store.text.numbers import parse_number

_DEATH = re.compile("dead|death|died|deceased", re.IGNORECASE)

Model = Literal["rates", "matrix", "max-entropy"]


@dataclass(frozen=True, slots=True)
class Wishes:
    """What the user asked of a fit. Stages are named as the user typed them, and pairs are FROM:TO."""

    model: Model = "rates"
    transitions: Sequence[str] = ()
    misreadings: Sequence[str] = ()
    first_stages: Sequence[str] = ()
    exactly_timed: Sequence[str] | None = None  # None: as the visits suggest
    hidden_stages: int | None = None


class Design:
    """The user's wishes as masks over the stages. What the user left open is settled by what the visits show."""

    model: Model
    stages: tuple[str, ...]
    is_hidden: bool  # the true stage is never recorded, or can be misread
    allowed: np.ndarray  # (from, to): the transitions
    misread: np.ndarray  # (true, recorded): the mistakes
    first: np.ndarray  # (stages,): those that a first visit can be in
    timed: np.ndarray  # (stages,): those whose visit is the moment of entry, as for a death

    def __init__(self, histories: Histories, wishes: Wishes) -> None:
        reading = histories.reading
        self.model = wishes.model
        self.stages = reading.states if reading else _hidden_stages(wishes)
        stage_variable = Variable(reading.id if reading else "stage", self.stages)
        self._lexicon = Lexicon([stage_variable], ())
        limits.require_at_most(len(self.stages), MOST_STAGES, "stages")
        if len(self.stages) < 2:
            raise InvalidArgumentError("There is only one stage, so there is no transition to learn.")

        self.is_hidden = bool(wishes.misreadings) or not reading
        self.misread = self._mask_of_pairs(wishes.misreadings, "`misread=`")
        self.allowed = self._allowed_transitions(histories, wishes)
        self.first = np.ones(len(self.stages), bool)
        if wishes.first_stages:
            self.first = self._mask_of(wishes.first_stages)
        can_be_timed = self._can_be_timed(histories)
        if wishes.exactly_timed is None:
            self.timed = self._guess_timed(histories, can_be_timed)
        else:
            self.timed = self._mask_of(wishes.exactly_timed)
        if reading:
            self._note_doubtful_stages(histories, wishes)
        self._refuse_contradictions(histories, wishes, can_be_timed)

    def _allowed_transitions(self, histories: Histories, wishes: Wishes) -> np.ndarray:
        """Unless the user lists them, any stage can lead to any other, except one that no patient leaves."""
        if wishes.transitions:
            return self._mask_of_pairs(wishes.transitions, "`transition=`")
        allowed = ~np.eye(len(self.stages), dtype=bool)
        if histories.reading:
            for stage in range(len(self.stages)):
                if not histories.is_left(stage):
                    allowed[stage] = False
        return allowed

    def _can_be_timed(self, histories: Histories) -> np.ndarray:
        if not histories.reading or self.model != "rates":
            return np.zeros(len(self.stages), bool)
        is_left = self.allowed.any(axis=1)
        is_in_a_mistake = self.misread.any(axis=0) | self.misread.any(axis=1)
        return np.asarray(~is_left & ~is_in_a_mistake)

    def _guess_timed(self, histories: Histories, can_be_timed: np.ndarray) -> np.ndarray:
        """Mark the stages that look like events, and tell the user of each guess."""
        timed = np.zeros(len(self.stages), bool)
        for stage in np.flatnonzero(can_be_timed).tolist():
            timed[stage] = histories.looks_like_an_event(stage)
            histories.notices.add("STAGE_TIMING", _timing_notice(self.stages[stage], timed[stage]))
        return timed

    def _note_doubtful_stages(self, histories: Histories, wishes: Wishes) -> None:
        """Warn of a last stage, such as "censored" or 99, that may only mean that follow-up ended."""
        for stage, name in enumerate(self.stages):
            if len(histories.visits_after(stage)):
                continue
            if _DEATH.search(name) or (wishes.exactly_timed and self.timed[stage]):
                continue
            number = parse_number(name)
            if number is not None and 0 <= number <= len(self.stages):
                continue
            text = f"No visit follows the stage {name!r}. If it only means that follow-up ended, leave it blank"
            histories.notices.add("DOUBTFUL_LABEL", f"{text}, or pass `missing={name}`.")

    def _refuse_contradictions(self, histories: Histories, wishes: Wishes, can_be_timed: np.ndarray) -> None:
        if (self.timed & ~can_be_timed).any():
            raise InvalidArgumentError(
                "`exactly_timed=` needs `model=rates`, and a recorded stage that is never left or misread."
            )
        if wishes.misreadings and not histories.reading:
            raise InvalidArgumentError("`misread=` needs `stage=`, the column that holds the readings.")
        if wishes.hidden_stages and histories.reading:
            raise InvalidArgumentError("`hidden_stages=` is for stages that were never recorded. Leave out `stage=`.")
        if self.model == "max-entropy" and self.is_hidden:
            raise InvalidArgumentError("`model=max-entropy` needs `stage=`, and takes no `misread=`.")
        if not self.allowed.any():
            raise InvalidArgumentError("No patient changes stage, so there is no transition to learn.")

    def _position(self, name: str) -> int:
        return self._lexicon.state(0, name.strip())

    def _mask_of(self, names: Sequence[str]) -> np.ndarray:
        mask = np.zeros(len(self.stages), bool)
        for name in names:
            mask[self._position(name)] = True
        return mask

    def _mask_of_pairs(self, pairs: Sequence[str], option: str) -> np.ndarray:
        mask = np.zeros((len(self.stages), len(self.stages)), bool)
        for pair in pairs:
            start, end = self._split_pair(pair, option)
            mask[self._position(start), self._position(end)] = True
        np.fill_diagonal(mask, False)
        return mask

    def _split_pair(self, pair: str, option: str) -> tuple[str, str]:
        """Cut FROM:TO in two. A stage's name may hold a colon, so the cut that leaves most known names wins."""
        splits = [(pair[: colon.start()], pair[colon.end() :]) for colon in re.finditer(":", pair)]
        if not splits:
            raise InvalidArgumentError(f"{option} takes two stages with a colon between, not {pair!r}.")
        known = set(map(fold, self.stages))
        return max(splits, key=lambda names: sum(fold(name) in known for name in names))


def _hidden_stages(wishes: Wishes) -> tuple[str, ...]:
    """Name stages that were never recorded: by number, or as the transitions first spell them."""
    if wishes.hidden_stages:
        return tuple(str(number) for number in range(1, wishes.hidden_stages + 1))
    if not wishes.transitions:
        raise InvalidArgumentError("Give `stage=COLUMN`. If stages were never recorded, give `hidden_stages=N`.")
    spellings: dict[str, str] = {}
    for pair in wishes.transitions:
        for name in pair.split(":", 1):
            spellings.setdefault(fold(name), name.strip())
    return tuple(spellings.values())


def _timing_notice(stage: str, is_timed: bool) -> str:
    if is_timed:
        return (
            f"Follow-up ends at stage {stage}, so its time is taken as the moment of entry, as for a death. "
            "If it is only noticed at a visit, pass `exact_timing=False`."
        )
    return (
        f"Stage {stage} is followed by visits, or met on a fixed schedule, so it is taken as only noticed at a visit. "
        f"If its time is exact, pass `exactly_timed={stage}`."
    )
