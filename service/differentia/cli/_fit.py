"""`differentia fit`."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from differentia._cases import Case
from differentia._machine import usable_cores
from differentia.cli import _options, _output
from differentia.cli._batch import Workers, progress_bar
from differentia.cli._evaluate import print_summary, report_skipped
from differentia.cli._groups import CaseSource
from differentia.cli._network import store_network, stored_text
from differentia.errors import InvalidArgumentError

if TYPE_CHECKING:
    from differentia.batch._input import CaseFile
    from differentia.learning._kinds import Typed
    from differentia.learning._learner import Learner
    from differentia.learning._records import Records

_COLUMNS_SHOWN = 60
_CASES_PER_WORKER = 2000  # fewer are scored before a worker has started


def _new(text: str, *names: str, **details: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="A new network", **details)


@dataclass(frozen=True)
class _NewNetwork:
    model: Annotated[
        Literal["naive-bayes", "noisy-or"] | None,
        _new("naive-bayes, the default, is for exactly one diagnosis; noisy-or for any number.", case_sensitive=False),
    ] = None
    types: _options.Types = None
    units: _options.Units = None
    smoothing: Annotated[float | None, _new("Imagined cases added to each count. Default: 1.", min=0, max=1e9)] = None
    max_components: Annotated[int | None, _new("The most Gaussians in a mixture. Default: 3.", min=1, max=10)] = None
    shared_variance: Annotated[bool, _new("One Gaussian, as wide for every diagnosis.", "--shared-variance")] = False
    variance_smoothing: Annotated[
        float | None, _new("Add this share of the largest column variance, in place of the floors.", min=1e-30, max=1)
    ] = None
    min_strength: Annotated[float | None, _new("Prune weaker noisy-OR links. Default: 0.01.", min=0, max=1)] = None

    def learner(self, records: "Records", unlisted: Any) -> "tuple[Learner, list[Typed]]":
        from differentia.learning import _kinds, _learner, _naive_bayes, _noisy_or
        from differentia.learning._estimates import Settings

        types, units = _options.pairs(self.types, "--type"), _options.pairs(self.units, "--unit")
        typed = _kinds.typed_columns(records, types, units)
        observed, kinds = _learner.observe_columns(records, typed, unlisted)
        given: dict[str, Any] = {
            "smoothing": self.smoothing,
            "most_components": self.max_components,
            "shared_variance": self.shared_variance,
            "least_strength": self.min_strength,
        }
        if self.variance_smoothing:
            given["added_variance"] = self.variance_smoothing * _learner.largest_variance(observed, kinds)
        settings = Settings(**{key: value for key, value in given.items() if value is not None})
        model = _noisy_or.NoisyOrLearner if self.model == "noisy-or" else _naive_bayes.NaiveBayes
        return model(observed, kinds, settings), typed


def _counted(file: "CaseFile") -> Iterator[Case]:
    with progress_bar(file) as show:
        for done, case in enumerate(file.cases):
            if done % 1000 == 0:
                show(done)
            yield case


def _print_columns(typed: "Sequence[Typed]") -> None:
    from differentia.diagnosis._names import listed

    grid = _output.table("Column", "Type", "States or unit")
    # With many, the yes/no ones are those least in need of a look.
    shown = typed if len(typed) <= _COLUMNS_SHOWN else [each for each in typed if each.kind != "binary"]
    for kind, variable in shown[:_COLUMNS_SHOWN]:
        grid.add_row(
            variable.id,
            kind,
            {"categorical": listed(variable.states), "ignore": "(ids, free text, or by --type)"}.get(
                kind, variable.unit
            ),
        )
    if shown:
        _output.console().print(grid)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in sorted(Counter(each.kind for each in typed).items()))
    _output.say(f"Columns: {counts}. Change one with --type COLUMN=TYPE.")


def _print_diagnoses(learner: "Learner") -> None:
    from differentia.diagnosis._names import listed
    from differentia.learning._labels import case_counts

    _output.say(
        f"Diagnoses: {listed([f'{name} ({count:,})' for name, count in case_counts(learner.labels).most_common()])}."
    )


def fit(
    source: CaseSource,
    name: _options.NewName,
    new: _NewNetwork,
    start: Annotated[
        str | None, typer.Option("--from", metavar="NAME[@N]", help="Adapt this stored network, on its own structure.")
    ] = None,
    prior_weight: Annotated[
        float | None, typer.Option(min=1e-9, max=1e15, help="How many cases its numbers count as. Default: 10.")
    ] = None,
    unlisted: Annotated[
        Literal["absent", "unknown"] | None,
        typer.Option(case_sensitive=False, help="What a yes/no finding is when a case leaves it out or blank."),
    ] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Also cross-validate, in this many folds.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**64 - 1, help="Seeds the split into folds.")] = 0,
    workers: Workers = None,
    activate: _options.Activate = True,
    as_json: _options.AsJson = False,
    db: _options.Database = None,
) -> None:
    """Learn a network from cases whose diagnoses are known, and store it."""
    import numpy as np

    from differentia.batch import _folds, _metrics
    from differentia.diagnosis._lexicon import Lexicon
    from differentia.learning._adaptation import Adaptation
    from differentia.learning._records import Records
    from differentia_store.network import Metadata
    from differentia_store.revision import check_name

    check_name(name)
    if any(isinstance(value, float) and math.isnan(value) for value in (prior_weight, *vars(new).values())):
        raise InvalidArgumentError("An option is NaN. Give a number.")
    if start is not None and any(
        value is not None and value is not False and value != [] for value in vars(new).values()
    ):
        raise InvalidArgumentError("--from keeps the network's structure, so the options of a new one do not apply.")
    if start is None and prior_weight is not None:
        raise InvalidArgumentError("--prior-weight needs --from NETWORK.")
    catalog = _options.open_catalog(db)
    shared = None if start is None else catalog.network(catalog.revision(start))
    lexicon, one_label = Lexicon.of(shared) if shared else None, not shared and new.model != "noisy-or"
    records = Records(_counted(source.open(lexicon, one_label)))
    learner: Learner
    typed: list[Typed] = []
    if shared:
        learner = Adaptation(records, shared, prior_weight or 10, unlisted, source.skip_unknown)
    else:
        learner, typed = new.learner(records, unlisted)
    if typed and not as_json:
        _print_columns(typed)
        _print_diagnoses(learner)
    network, notices = learner.fit(np.ones(len(records), bool)), learner.observed.notices
    unlabelled = 0 if shared else learner.labels.count(None)
    if unlisted == "absent":
        notices.append("In a diagnosis, a blank is still unknown. Give the absent findings there as `no`.")
    if unlabelled:
        notices.append(f"Left out: {unlabelled:,} with no diagnosis.")
    if not shared:
        description = f"A {new.model or 'naive-bayes'} network, fitted to {len(records) - unlabelled:,} cases."
        network = network.replace(metadata=Metadata(description=description))
    for notice in notices:
        _output.warn(notice)
    summary = None
    if folds:
        processes = min(workers or usable_cores(), 1 + len(records) // (folds * _CASES_PER_WORKER))
        scores = _folds.held_out_scores(learner, lambda: source.open(lexicon, one_label).cases, folds, seed, processes)
        summary = _metrics.summarise(scores, [f"{folds}-fold cross-validation"], seed)
    revision = store_network(db, name, network, activate)
    if as_json:
        columns = {variable.id: kind for kind, variable in typed}
        facts = {"revision": revision.reference, "cases": len(records) - unlabelled, "columns": columns}
        _output.print_json({**facts, "warnings": notices, "cross_validation": summary})
    else:
        if summary:
            print_summary(summary)
        _output.say(stored_text(revision))
    if summary:
        report_skipped(summary)
