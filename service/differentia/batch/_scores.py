"""Scoring each labelled case against its differential."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from differentia._cases import Case, CaseResult
from differentia._results import Quality
from differentia.batch._runners import Chunk
from differentia.batch._work import Diagnoser
from differentia.errors import UnknownFindingError

FAILED = "an error"
_LEAST_PROBABILITY = 1e-15  # so that one confident miss does not make the log loss infinite


class Score(NamedTuple):
    id: str
    diseases: tuple[str, ...]  # the true ones, by id
    ranks: tuple[float, ...]  # of each, among the diseases that the patient does not have
    rank: float  # the best of those; NaN for a patient with no disease
    probability: float  # of that one
    leader: str
    confidence: float  # the leader's probability
    correct: float  # the share of the tied leaders that are true
    log_loss: float
    brier: float
    unreliable: bool


class Skipped(NamedTuple):
    why: str
    example: str


@dataclass(frozen=True)
class Scorer:
    """Scores a case on each revision, or skips it on all, so that revisions are compared on the same cases."""

    diagnosers: Sequence[Diagnoser]  # that list every disease

    def __call__(self, chunk: Chunk) -> list[list[Score] | Skipped]:
        scored: list[list[Score] | Skipped] = []
        for case in chunk:
            outcomes = [_score(diagnoser, case) for diagnoser in self.diagnosers]
            skipped = [each for each in outcomes if isinstance(each, Skipped)]
            scored.append(skipped[0] if skipped else [each for each in outcomes if isinstance(each, Score)])
        return scored


def _score(diagnoser: Diagnoser, case: Case) -> Score | Skipped:
    prepared = diagnoser.prepared
    if case.diagnosis is None and not case.error:
        return Skipped("no diagnosis", f"case {case.id}")
    try:
        true = {prepared.diseases[prepared.lexicon.diseases.find(name)].id for name in case.diagnosis or ()}
    except UnknownFindingError as error:
        return Skipped("a diagnosis that the network lacks", f"case {case.id}: {error}")
    result: CaseResult = next(diagnoser.results([case]))
    if result.diagnosis is None:
        return Skipped(FAILED, f"case {case.id}: {result.error and result.error.message}")

    ranked = result.diagnosis.diseases
    chances, has = np.array([each.probability for each in ranked]), np.array([each.id in true for each in ranked])
    variables = prepared.disease_variables[[prepared.lexicon.diseases.by_id[each.id] for each in ranked]]
    # Each variable's true choice is one of its diseases, or else none of them.
    of_truth, of_any = np.bincount(variables, chances * has), np.bincount(variables, chances)
    truths = np.where(np.bincount(variables, has) > 0, of_truth, 1 - of_any)

    def mean_rank(chance: float, among: np.ndarray) -> float:
        return float((among > chance).sum() + ((among == chance).sum() + 1) / 2)

    best = float(chances[has].max()) if true else np.nan
    return Score(
        id=case.id,
        diseases=tuple(each.id for each in ranked if each.id in true),
        ranks=tuple(mean_rank(chance, np.append(chances[~has], chance)) for chance in chances[has]),
        rank=mean_rank(best, np.append(chances[~has], best)) if true else np.nan,
        probability=best,
        leader=ranked[0].id,
        confidence=ranked[0].probability,
        correct=float(has[chances == chances[0]].mean()),
        log_loss=float(-np.log(np.clip(truths, _LEAST_PROBABILITY, 1)).sum()),
        brier=float(((chances - has) ** 2).sum()),
        unreliable=result.diagnosis.report.quality is Quality.UNRELIABLE,
    )
