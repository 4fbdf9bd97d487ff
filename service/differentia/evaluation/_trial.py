"""A new revision against an older one, on patients simulated from the older."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from differentia.diagnosis import Mentions
from differentia.errors import InvalidArgumentError
from differentia.evaluation._losses import Loss, Losses
from differentia.evaluation._scores import Score, Scorer
from differentia.evaluation._subjects import Local
from differentia.jobs import Chunk
from differentia.messages.cases import Case
from differentia.messages.requests import Findings

_ROUNDS = (16, 64, 400)  # of patients; a disease has the next only while it is suspect, and not yet proved worse


class Tried(NamedTuple):
    disease: str
    loss: Loss
    mentioned: Counter[str]  # how many of its patients mentioned each finding


@dataclass(frozen=True)
class Trial:
    new: Local
    old: Local
    mentions: Mentions
    edited_findings: set[str] | None  # if no patient who leaves these out can be answered differently

    def add(self, losses: Losses, cases: Iterable[Case]) -> int:
        """Score cases on both revisions, into `losses`. Return how many the older could not score."""
        scorer = Scorer((), raw=True)
        skipped = 0
        for case in cases:
            old = scorer.score(self.old, case)
            if isinstance(old, Score):
                new = scorer.score(self.new, case)
                losses.add(new if isinstance(new, Score) else None, old)
            else:
                skipped += 1
        return skipped

    def __call__(self, chunk: Chunk) -> list[Tried]:
        """Try some diseases, in a worker. Each comes as a case with the disease's id."""
        return [self._tried(case.id) for case in chunk]

    def _tried(self, disease_id: str) -> Tried:
        diseases = self.old.prepared.diseases
        index = self.old.lexicon.diseases.by_id[disease_id]
        rng = np.random.default_rng([self.old.shared.options.seed, index])
        losses = Losses()
        loss = losses[disease_id]
        mentioned = Counter[str]()
        for count in _ROUNDS:
            try:
                patients = list(self.mentions.draw(diseases[index], count, rng))
            except InvalidArgumentError:  # it is impossible, so it was never found
                break
            if not loss.cases and self._is_unharmed(disease_id, patients):
                break
            self.add(losses, _as_cases(disease_id, patients))
            for findings in patients:
                mentioned.update(name for name, _ in findings.observations)
            is_proved = count > _ROUNDS[0] and loss.is_worse(among=len(diseases))
            if is_proved or not loss.is_suspect:
                break
        return Tried(disease_id, loss, mentioned)

    def _is_unharmed(self, disease_id: str, patients: list[Findings]) -> bool:
        """Clear a disease from the few patients who speak of an edited finding. The rest cannot have changed."""
        if self.edited_findings is None:
            return False
        edited = self.edited_findings
        speakers = [findings for findings in patients if not edited.isdisjoint(dict(findings.observations))]
        losses = Losses()
        self.add(losses, _as_cases(disease_id, speakers))
        return not replace(losses[disease_id], cases=len(patients)).is_suspect


def _as_cases(disease_id: str, patients: list[Findings]) -> list[Case]:
    return [Case("", findings, (disease_id,)) for findings in patients]
