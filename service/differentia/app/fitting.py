"""Learning a network from labelled cases."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from differentia import learning
from differentia.cases import CaseFile, Reading, Source, noting_repeats, open_cases, to_learn_from
from differentia.errors import InvalidArgumentError
from differentia.evaluation import held_out_scores, summarise
from differentia.messages.cases import Case
from differentia.messages.notices import Notice, Notices, Watcher
from differentia.system.machine import usable_cores
from differentia.vocabulary import Lexicon
from differentia_store.network import Metadata, Network

_CASES_PER_WORKER = 2000  # fewer are scored before a worker has started


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """None means the default. `start` is a network to adapt, and the fields below it are for a new one."""

    unlisted: learning.Unlisted | None = None
    prior_weight: float | None = None
    start: Network | None = None
    model: str | None = None
    types: Sequence[tuple[str, str]] | None = None
    units: Sequence[tuple[str, str]] | None = None
    smoothing: float | None = None
    max_components: int | None = None
    shared_variance: bool | None = None
    variance_smoothing: float | None = None
    min_strength: float | None = None

    def __post_init__(self) -> None:
        given = {name: value for name, value in vars(self).items() if value is not None}
        if any(isinstance(value, float) and math.isnan(value) for value in given.values()):
            raise InvalidArgumentError("An option is NaN. Give a number.")
        if self.model not in (None, "naive-bayes", "noisy-or") or self.unlisted not in (None, "absent", "unknown"):
            raise InvalidArgumentError("`model=` must be naive-bayes or noisy-or, and `unlisted=` absent or unknown.")
        if (
            any(isinstance(value, int | float) and not 0 <= value < math.inf for value in given.values())
            or self.max_components == 0
        ):
            raise InvalidArgumentError("An option is negative or infinite, or `max_components=` is 0.")
        if "start" in given and given.keys() - {"unlisted", "prior_weight", "start"}:
            raise InvalidArgumentError(
                "`start=` keeps the network's structure, so the options of a new one do not apply."
            )
        if "prior_weight" in given and "start" not in given:
            raise InvalidArgumentError("`prior_weight=` needs `start=NETWORK`.")


class Fitting:
    """Reads the cases when it is made, so that what they hold can be shown before the long work."""

    def __init__(self, cases: Source, reading: Reading, recipe: Recipe, watcher: Watcher) -> None:
        shared = recipe.start
        reading = replace(reading, one_label=not shared and recipe.model != "noisy-or")
        self._recipe, self._open = recipe, partial(_open_plain, cases, Lexicon.of(shared) if shared else None, reading)
        self._notices = Notices()
        records = learning.Records(_counted(self._open(watcher), watcher))
        self.columns = (
            [] if shared else learning.typed_columns(records, recipe.types or (), recipe.units or (), self._notices)
        )
        self._learner: learning.Learner = (
            learning.Adaptation(records, shared, recipe.prior_weight or 10, recipe.unlisted, reading.skip_unknown)
            if shared
            else _new_learner(records, self.columns, recipe)
        )
        self.diagnoses = learning.case_counts(self._learner.labels)
        self.cases = len(records) - (0 if shared else self._learner.labels.count(None))

    def network(self) -> tuple[Network, list[Notice]]:
        count, notices = len(self._learner.labels), self._learner.observed.notices
        network = self._learner.fit(np.ones(count, bool))
        if self._recipe.unlisted == "absent":
            notices.add("BLANKS", "In a diagnosis, a blank is still unknown. Give the absent findings there as `no`.")
        if self.cases < count:
            notices.add("BLANKS", f"Left out: {count - self.cases:,} with no diagnosis.")
        if self._recipe.start is None:
            description = f"A {self._recipe.model or 'naive-bayes'} network, fitted to {self.cases:,} cases."
            network = network.replace(metadata=Metadata(description=description))
        return network, notices + self._notices

    def cross_validation(self, folds: int, seed: int, workers: int | None, watcher: Watcher) -> dict[str, Any]:
        processes = min(workers or usable_cores(), 1 + len(self._learner.labels) // (folds * _CASES_PER_WORKER))
        scores = held_out_scores(self._learner, lambda: self._open(Watcher()).cases, folds, seed, processes)
        return summarise(scores, [f"{folds}-fold cross-validation"], seed, watcher)


def _open_plain(cases: Source, lexicon: Lexicon | None, reading: Reading, watcher: Watcher) -> CaseFile:
    file = open_cases(cases, lexicon, reading, watcher)
    return replace(file, cases=(to_learn_from(case, lexicon, reading.skip_unknown) for case in file.cases))


def _counted(file: CaseFile, watcher: Watcher) -> Iterator[Case]:
    for done, case in enumerate(noting_repeats(file, watcher)):
        if done % 1000 == 0:
            watcher.progress(done, file.expected)
        yield case


def _new_learner(records: learning.Records, columns: Sequence[learning.Typed], recipe: Recipe) -> learning.Learner:
    observed, kinds = learning.observe_columns(records, columns, recipe.unlisted)
    given = {
        name: value
        for name, value in vars(recipe).items()
        if name in learning.FitSettings.__slots__ and value is not None
    }
    if recipe.variance_smoothing:
        given["added_variance"] = recipe.variance_smoothing * learning.largest_variance(observed, kinds)
    return (learning.NoisyOrLearner if recipe.model == "noisy-or" else learning.NaiveBayes)(
        observed, kinds, learning.FitSettings(**given)
    )
