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
_CASES_PER_REPORT = 1000  # of progress
_DEFAULT_PRIOR_WEIGHT = 10  # cases that the numbers of an adapted network count as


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
        chosen = {name: value for name, value in vars(self).items() if value is not None}
        numbers = [value for value in chosen.values() if isinstance(value, int | float)]
        if any(isinstance(number, float) and math.isnan(number) for number in numbers):
            raise InvalidArgumentError("An option is NaN. Give a number.")
        if self.model not in (None, "naive-bayes", "noisy-or") or self.unlisted not in (None, "absent", "unknown"):
            raise InvalidArgumentError("`model=` must be naive-bayes or noisy-or, and `unlisted=` absent or unknown.")
        if self.max_components == 0 or not all(0 <= number < math.inf for number in numbers):
            raise InvalidArgumentError("An option is negative or infinite, or `max_components=` is 0.")
        self._check_start(set(chosen))

    def _check_start(self, chosen: set[str]) -> None:
        if "start" in chosen and chosen - {"unlisted", "prior_weight", "start"}:
            raise InvalidArgumentError(
                "`start=` keeps the network's structure, so the options of a new one do not apply."
            )
        if "prior_weight" in chosen and "start" not in chosen:
            raise InvalidArgumentError("`prior_weight=` needs `start=NETWORK`.")


class Fitting:
    """Reads the cases when it is made, so that what they hold can be shown before the long work."""

    def __init__(self, cases: Source, reading: Reading, recipe: Recipe, watcher: Watcher) -> None:
        start = recipe.start
        lexicon = Lexicon.of(start) if start else None
        reading = replace(reading, one_label=start is None and recipe.model != "noisy-or")
        self._recipe = recipe
        units = dict(recipe.units or ())  # reading a record adds those of its codes
        self._open = partial(_open_plain, cases, lexicon, units, reading)
        self._notices = Notices()
        records = learning.Records(_with_progress(self._open(watcher), watcher))
        self._learner: learning.Learner
        if start:
            prior_weight = recipe.prior_weight or _DEFAULT_PRIOR_WEIGHT
            self.columns = []
            self._learner = learning.Adaptation(records, start, prior_weight, recipe.unlisted, reading.skip_unknown)
            self.cases = len(records)  # it learns from those with no diagnosis too
        else:
            of_records = [(code, unit) for code, unit in units.items() if records.position(code) is not None]
            all_units = [*of_records, *(recipe.units or ())]
            self.columns = learning.typed_columns(records, recipe.types or (), all_units, self._notices)
            self._learner = _new_learner(records, self.columns, recipe)
            self.cases = len(records) - self._learner.labels.count(None)
        self.diagnoses = learning.case_counts(self._learner.labels)

    def network(self) -> tuple[Network, list[Notice]]:
        """Fit to all the cases."""
        count = len(self._learner.labels)
        notices = self._learner.observed.notices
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


def _open_plain(
    cases: Source, lexicon: Lexicon | None, units: dict[str, str], reading: Reading, watcher: Watcher
) -> CaseFile:
    file = open_cases(cases, lexicon, reading, watcher)
    return replace(file, cases=(to_learn_from(case, lexicon, units, reading.skip_unknown) for case in file.cases))


def _with_progress(file: CaseFile, watcher: Watcher) -> Iterator[Case]:
    for done, case in enumerate(noting_repeats(file, watcher)):
        if done % _CASES_PER_REPORT == 0:
            watcher.progress(done, file.expected)
        for notice in case.notices:
            watcher.notice(notice.code, notice.text)
        yield case


def _new_learner(records: learning.Records, columns: Sequence[learning.Typed], recipe: Recipe) -> learning.Learner:
    observed, kinds = learning.observe_columns(records, columns, recipe.unlisted)
    chosen = {}
    for name in ("smoothing", "max_components", "shared_variance", "min_strength"):
        if getattr(recipe, name) is not None:
            chosen[name] = getattr(recipe, name)
    if recipe.variance_smoothing:
        chosen["added_variance"] = recipe.variance_smoothing * learning.largest_variance(observed, kinds)
    settings = learning.FitSettings(**chosen)
    if recipe.model == "noisy-or":
        return learning.NoisyOrLearner(observed, kinds, settings)
    return learning.NaiveBayes(observed, kinds, settings)
