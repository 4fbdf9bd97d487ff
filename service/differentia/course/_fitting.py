"""Fitting a course by maximum likelihood.

The stages at the visits are not all known, so the likelihood sums over every history that they could have had.
Forward-backward gives that sum. It also gives the gradient, by Fisher's identity:

    gradient of log P(records) = the expected gradient of log P(records, stages), given the records

So each part in `_parts` needs only the counts that forward-backward expects: of first stages, of moves, and of
visits in each stage. EM would use the same counts, but rates have no closed form for its M step, so L-BFGS-B climbs
instead. See Cappé, Moulines and Rydén (2005), "Inference in hidden Markov models".
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from differentia.course import _steps
from differentia.course._chain import Chain, StageBeliefs, beliefs
from differentia.course._design import Design
from differentia.course._histories import Histories
from differentia.course._max_entropy import MaxEntropyRegression
from differentia.course._parts import Graded, Measured, Rates, Rows
from differentia.course._search import LARGEST_NUMBER, Summit, climb
from differentia.errors import ImpossibleEvidenceError
from differentia.learning import free_id
from differentia_store.network import Course, Disease, FloatArray, Metadata, Network, Table, Variable
from differentia_store.network.states import fold

_FASTEST_LOG = 6  # of a rate for each typical gap
_TOO_FAST = 10  # events in a typical gap, past which the visits cannot show a rate
_RANDOM_STARTS = 4
_STARTING_DOUBT = 0.1  # the share of a guessed stage that goes to others, since a search would never leave 0


@dataclass(frozen=True, slots=True)
class Fitted:
    network: Network
    log_likelihood: float | None


class _PartNumbers(NamedTuple):
    """The search's numbers, by the part that they belong to."""

    first: FloatArray
    moving: FloatArray
    seen: Sequence[FloatArray]

    def flat(self) -> FloatArray:
        return np.concatenate([self.first, self.moving, *self.seen])

    def filled_from(self, flat: FloatArray) -> "_PartNumbers":
        """Cut a flat array into parts of the same sizes as these."""
        ends = np.cumsum([len(part) for part in (self.first, self.moving, *self.seen)])
        first, moving, *seen = np.split(flat, ends[:-1])
        return _PartNumbers(first, moving, seen)


class Fitter:
    """Fits a first distribution, a way of moving between stages, and a part for each thing that visits see."""

    def __init__(self, histories: Histories, design: Design, smoothing: float) -> None:
        self._histories = histories
        self._design = design
        self._stage_count = len(design.stages)
        self._typical_gap = float(np.median(histories.gaps[histories.step_of[histories.later] - 1]))
        same_stage = np.eye(self._stage_count, dtype=bool)

        self._first = Rows(design.first[None], smoothing)
        self._moving: Rates | Rows
        if design.model == "rates":
            _steps.check_size(len(histories.gaps), self._stage_count)
            self._moving = Rates(design.allowed, histories.gaps, design.timed, self._typical_gap)
            self._step_of = histories.step_of
        else:
            self._moving = Rows(design.allowed | same_stage)
            self._step_of = _steps.ignoring_gaps(histories.step_of)
        self._findings = histories.findings(self._stage_count, smoothing)
        self._reading = Graded(histories.recorded, Rows(design.misread | same_stage))
        self._seen: list[Graded | Measured] = list(self._findings.values())
        if histories.reading:
            self._seen.append(self._reading)

    def fit(self, seed: int) -> Fitted:
        """Climb from each guess, and make a network of the highest point."""
        guesses = [self._guess(shares) for shares in self._starting_shares(np.random.default_rng(seed))]
        summit = max(map(self._climb_from, guesses), key=lambda summit: summit.value)
        self._note_unless_at_rest(summit.has_converged)
        numbers = guesses[0].filled_from(summit.numbers)

        found = self._beliefs(numbers)
        course = self._course(numbers)
        self._note_unseen_findings(found.smoothed)
        network = self._network(numbers, found.smoothed, course)
        return Fitted(network, self._reported_likelihood(numbers, found))

    def _starting_shares(self, rng: np.random.Generator) -> Iterator[FloatArray]:
        """Guess each visit's stage: as recorded, or else by cutting the visits along some direction of the findings."""
        if self._histories.reading:
            yield self._reading.features
            return
        features = np.hstack([part.features - part.features.mean(axis=0) for part in self._seen])
        _, principal_axes = np.linalg.eigh(features.T @ features)
        widest = principal_axes[:, -1]
        random_directions = rng.normal(size=(_RANDOM_STARTS, len(widest)))
        for direction in (widest, -widest, *random_directions):
            tie_breaks = rng.random(len(features))
            ranks = np.lexsort((tie_breaks, features @ direction)).argsort()
            stages = ranks * self._stage_count // len(ranks)
            sure_shares = np.eye(self._stage_count)[stages]
            yield (1 - _STARTING_DOUBT) * sure_shares + _STARTING_DOUBT / self._stage_count

    def _guess(self, shares: FloatArray) -> _PartNumbers:
        first_counts = shares[self._histories.starts[:-1]].sum(axis=0, keepdims=True)
        seen = [part.guess(shares) for part in self._findings.values()]
        if self._histories.reading:
            with_mistakes = shares + _STARTING_DOUBT * shares @ self._design.misread.T
            seen.append(self._reading.guess(with_mistakes))
        return _PartNumbers(self._first.guess(first_counts), self._moving.guess(self._histories.moves(shares)), seen)

    def _climb_from(self, guess: _PartNumbers) -> Summit:
        start = guess.flat()
        ceilings = guess.filled_from(np.full(len(start), LARGEST_NUMBER))
        if isinstance(self._moving, Rates):
            ceilings.moving[:] = _FASTEST_LOG
        return climb(lambda flat: self._value_and_slope(guess.filled_from(flat)), start, ceilings.flat())

    def _beliefs(self, numbers: _PartNumbers) -> StageBeliefs:
        """Run forward-backward over all the patients. Raise if the design rules a visit out."""
        log_moves = self._moving.logs(numbers.moving).reshape(-1, self._stage_count, self._stage_count)
        log_steps = _steps.after_first(self._first.logs(numbers.first), log_moves)
        log_likelihoods = np.zeros((len(self._step_of), self._stage_count))
        for part, part_numbers in zip(self._seen, numbers.seen, strict=True):
            log_likelihoods += part.logs(part_numbers)
        log_likelihoods = _steps.only_recorded_entries(log_likelihoods, self._design.timed)
        found = beliefs(Chain(self._histories.starts, self._step_of, log_steps, log_likelihoods))
        if found.ruled_out >= 0:
            way_out = "`transition=`" if self._step_of[found.ruled_out] else "`first_stage=`"
            raise ImpossibleEvidenceError(
                f"The model rules out the stage of patient {self._histories.names[found.ruled_out]}. "
                f"Correct the visit, or allow it with {way_out} or `misread=`."
            )
        return found

    def _value_and_slope(self, numbers: _PartNumbers) -> tuple[float, FloatArray]:
        """Return the log-likelihood plus the smoothing's log prior, and its gradient."""
        found = self._beliefs(numbers)
        first_counts = found.moves[0, :1]
        later_moves = found.moves[1:] if isinstance(self._moving, Rates) else found.moves[1]
        slopes = [self._first.slope(numbers.first, first_counts), self._moving.slope(numbers.moving, later_moves)]
        for part, part_numbers in zip(self._seen, numbers.seen, strict=True):
            slopes.append(part.slope(part_numbers, found.smoothed))
        log_prior = sum(slope.log_prior for slope in slopes)
        return found.log_likelihood + log_prior, np.concatenate([slope.gradient for slope in slopes])

    def _reported_likelihood(self, numbers: _PartNumbers, found: StageBeliefs) -> float | None:
        if self._design.model == "max-entropy":
            return None
        if self._design.is_hidden:
            return found.log_likelihood
        # As is usual for a plain chain, it is given each patient's first stage.
        first_stages = self._histories.recorded[self._histories.starts[:-1]]
        log_initial = self._first.logs(numbers.first)[0]
        return found.log_likelihood - float(log_initial[first_stages[first_stages >= 0]].sum())

    def _course(self, numbers: _PartNumbers) -> Course:
        design = self._design
        fields: dict[str, Any] = {"initial": np.exp(self._first.logs(numbers.first)[0])}
        if isinstance(self._moving, Rates):
            fields["rates"] = self._moving.rates(numbers.moving)
            fields["exactly_timed"] = [design.stages[stage] for stage in np.flatnonzero(design.timed)]
            self._note_fast_stages(fields["rates"])
        elif design.model == "matrix":
            fields["matrix"] = np.exp(self._moving.logs(numbers.moving))
        else:
            regression = MaxEntropyRegression(self._histories, self._first, self._moving, self._findings)
            fit = regression.fit(numbers.first, numbers.moving)
            self._note_unless_at_rest(fit.has_converged)
            fields = {"initial": fit.initial, "matrix": fit.matrix, "weights": fit.weights}
        return Course(time_unit=self._histories.time_unit, **fields)

    def _network(self, numbers: _PartNumbers, shares: FloatArray, course: Course) -> Network:
        """Make the stage the root, and what visits see its children. A reading that is never wrong is the root."""
        histories = self._histories
        children = list(self._findings)
        if not histories.reading:
            root_name = "stage"
        elif self._design.is_hidden:
            root_name = f"true {histories.reading.id}"
            children.append(histories.reading)
        else:
            root_name = histories.reading.id
        root = Variable(free_id(root_name, {fold(child.id) for child in children}), self._design.stages)
        visit_counts = shares.sum(axis=0) + 1  # so that no stage has a prior of 0
        prior = Table([], visit_counts / visit_counts.sum())
        conditionals = [self._seen[child].conditional(numbers.seen[child]) for child in range(len(children))]
        diseases = [Disease(stage, 0, state) for state, stage in enumerate(root.states)]
        description = f"A course, fitted to {len(histories.names):,} visits of {len(histories.starts) - 1:,} patients."
        metadata = Metadata(description=description)
        return Network([root, *children], [prior, *conditionals], diseases, metadata, course=course)

    def _note_unless_at_rest(self, has_converged: bool) -> None:
        if not has_converged:
            self._histories.notices.add(
                "NOT_CONVERGED", "The search stopped short of a maximum. Try fewer transitions or stages."
            )

    def _note_fast_stages(self, rates: FloatArray) -> None:
        events_in_a_gap = rates.max(axis=1) * self._typical_gap
        for stage in np.flatnonzero(events_in_a_gap > _TOO_FAST):
            self._histories.notices.add(
                "NOT_CONVERGED", f"Stage {self._design.stages[stage]} is left too fast for the visits to show how fast."
            )

    def _note_unseen_findings(self, shares: FloatArray) -> None:
        for variable, part in self._findings.items():
            if not part.features.any():
                continue
            seen_by_stage = shares.T @ np.abs(part.features).sum(axis=1)
            for stage in np.flatnonzero((seen_by_stage == 0) & ~self._design.timed):
                self._histories.notices.add(
                    "FEW_CASES",
                    f"No visit in stage {self._design.stages[stage]} has {variable.id!r}, so its numbers there are "
                    "guesses, and giving it does not rule that stage out.",
                )
