"""Cross-validation: each case is scored by a network that was fitted without it."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from differentia._cases import Case
from differentia._requests import DiagnosisRequest, Findings, Options
from differentia.batch import _runners
from differentia.batch._scores import Score, Scorer, Skipped
from differentia.batch._work import Diagnoser
from differentia.errors import InvalidArgumentError
from differentia.learning._learner import Learner
from differentia.learning._records import Labels
from differentia_store.network._states import fold
from differentia_store.network._values import IntArray


def assign_folds(labels: Sequence[Labels], folds: int, seed: int) -> IntArray:
    """Deal the cases of each diagnosis round the folds, in a random order. One with no label gets -1."""
    labelled = np.flatnonzero([each is not None for each in labels])
    if len(labelled) < folds:
        raise InvalidArgumentError(f"{folds} folds need as many cases with a diagnosis, and there are {len(labelled)}.")
    shuffled = np.random.default_rng(seed).permutation(labelled).tolist()
    assigned = np.full(len(labels), -1)
    assigned[sorted(shuffled, key=lambda at: sorted(map(fold, labels[at] or ())))] = np.arange(len(labelled)) % folds
    return assigned


def held_out_scores(
    learner: Learner, read_again: Callable[[], Iterator[Case]], folds: int, seed: int, workers: int
) -> Iterator[list[Score] | Skipped]:
    assigned, observed = assign_folds(learner.labels, folds, seed), learner.observed

    def is_used(name: str) -> bool:
        return observed.records.position(name) in observed.columns

    def held_out(own: int) -> Iterator[Case]:
        for case, labels, its_fold in zip(read_again(), learner.labels, assigned, strict=True):
            if its_fold == own:
                present, absent = (
                    tuple(filter(is_used, each)) for each in (case.findings.present, case.findings.absent)
                )
                observations = tuple(pair for pair in case.findings.observations if is_used(pair[0]))
                yield Case(case.id, Findings(present, absent, observations), labels)

    shared = DiagnosisRequest(Findings(), 0, Options(seed=seed))
    for own in range(folds):
        scorer = Scorer([Diagnoser(learner.fit(assigned != own), "", (), shared)])
        with _runners.on_this_machine(scorer, workers) as run:
            for chunk in run(_runners.chunked(held_out(own))):
                yield from chunk
