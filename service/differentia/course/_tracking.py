"""One patient's stages: at each visit, as a whole history, and ahead.

The network says how likely one visit's findings are in each stage, and the course says how stages follow each other.
Together they make a hidden Markov chain, which `_chain` solves. A forecast carries the last visit's belief onward:

    P(stage at a horizon) = P(stage at the last visit | all the visits) @ chances(horizon)
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from differentia.course import _steps
from differentia.course._chain import Chain, beliefs, likeliest_path
from differentia.diagnosis import Patient, Prepared, with_priors
from differentia.errors import ImpossibleEvidenceError, InvalidArgumentError, NoCourseError
from differentia.messages.notices import Notice, Notices, warning_fields
from differentia.messages.requests import UNCERTAIN, Checkpoint, Findings, Method, Options
from differentia.messages.visits import (
    Forecast,
    Track,
    TrackedVisit,
    TrackRequest,
    Visit,
    about_patient,
    in_order,
    time_text,
)
from differentia.vocabulary import Evidence
from differentia_store.limits import require_at_most
from differentia_store.network import DAYS_IN, Course, FloatArray
from differentia_store.text.files import errors_about

_EXACT = Options(Method.EXACT)  # a sampler's error in each visit would add up along the chain
_NEAR_UNDERFLOW = 1e-200
_POINTS_TO = math.log(20)  # the log of a likelihood ratio that is worth a warning
_FARTHEST = 1e100  # from a weight's centre, so that scores stay finite
_MOST_STAGES = 500  # so that no one matrix exponential takes long
_MOST_EVENTS = 1e7  # a rate times a gap, beyond which the exponential loses its digits
_LATEST_YEAR = 20_000  # past which a number is likelier a spreadsheet's count of days
NO_LIKELIHOOD = Notice("NO_LIKELIHOOD", "A maximum-entropy model gives no likelihood of the findings, and no forecast.")


def track(prepared: Prepared, request: TrackRequest, checkpoint: Checkpoint) -> Track:
    """Follow one patient through the network's course."""
    course = prepared.network.course
    stage_variable = prepared.sole_variable
    if course is None or stage_variable is None:
        raise NoCourseError("The network has no course. Make one with `differentia course fit`.")
    require_at_most(len(prepared.diseases), _MOST_STAGES, "stages to track")
    with about_patient(request.patient):
        reader = _VisitReader(prepared, course, stage_variable, checkpoint)
        return _Tracker(course, reader, checkpoint).track(request)


class _Tracker:
    def __init__(self, course: Course, reader: "_VisitReader", checkpoint: Checkpoint) -> None:
        self._course = course
        self._reader = reader
        self._checkpoint = checkpoint
        self._stages = reader.stages
        self._rates_or_matrix = np.array(course.rates or course.matrix)
        self._is_max_entropy = course.weights is not None

    def track(self, request: TrackRequest) -> Track:
        _steps.check_size(len(request.visits) + len(request.horizons), len(self._stages))
        visits, times = self._in_order(request.visits)
        log_likelihoods, scores = self._read(visits)
        chain = self._chain(np.array(times), log_likelihoods, scores)
        found = beliefs(chain)
        if found.ruled_out >= 0:
            label = _label(visits[found.ruled_out])
            cause = "after the earlier ones" if found.ruled_out else "as a first visit"
            raise ImpossibleEvidenceError(
                f"{label} is ruled out by the course, {cause}. Check it, or the course's zeros."
            )
        self._checkpoint()
        path, log_joint = likeliest_path(chain)

        tracked = []
        for visit, time, filtered, smoothed in zip(visits, times, found.filtered, found.smoothed, strict=True):
            tracked.append(TrackedVisit(time, self._by_stage(filtered), self._by_stage(smoothed), visit.date))
        notices = self._reader.notices()
        if self._is_max_entropy:
            notices.append(NO_LIKELIHOOD)
        return Track(
            revision=self._reader.revision,
            visits=tuple(tracked),
            path=tuple(self._stages[stage] for stage in path),
            path_probability=math.exp(min(log_joint - found.log_likelihood, 0)),
            log_likelihood=None if self._is_max_entropy else found.log_likelihood,
            forecasts=() if self._is_max_entropy else self._forecasts(found.filtered[-1], request.horizons),
            time_unit=self._course.time_unit or ("years" if visits[0].date else ""),
            **warning_fields(notices),
        )

    def _in_order(self, visits: Sequence[Visit]) -> tuple[list[Visit], list[float]]:
        """Sort the visits, and return their times as numbers in the course's unit."""
        course = self._course
        if course.rates and not course.time_unit and visits[0].date:
            raise InvalidArgumentError("The course's rates have no `time_unit`, so times must be numbers, not dates.")
        order, times = in_order([visit.time for visit in visits], course.time_unit or "years")
        last_day = times[-1] * DAYS_IN.get(course.time_unit, 0)
        if course.rates and last_day > _LATEST_YEAR * DAYS_IN["years"]:
            raise InvalidArgumentError(f"The time {times[-1]:g} cannot be in {course.time_unit}. Is it a date?")
        return [visits[position] for position in order], times

    def _read(self, visits: Sequence[Visit]) -> tuple[FloatArray, FloatArray]:
        """Return the log-likelihoods and the maximum-entropy scores, each as (visits, stages)."""
        log_likelihoods = np.zeros((len(visits), len(self._stages)))
        scores = np.zeros((len(visits), len(self._stages)))
        for position, visit in enumerate(visits):
            self._checkpoint()
            label = _label(visit)
            with errors_about(label, InvalidArgumentError):
                log_likelihoods[position], scores[position] = self._reader.read(visit.findings, label)
        return log_likelihoods, scores

    def _chain(self, times: FloatArray, log_likelihoods: FloatArray, scores: FloatArray) -> Chain:
        timed = self._reader.timed
        starts = np.array([0, len(times)])
        gaps, step_of = _steps.distinct_gaps(starts, times)
        if self._course.rates:
            steps = _steps.with_exact_entries(self._chances_after(gaps), self._rates_or_matrix, timed)
        else:
            steps = self._matrix()[None]
            step_of = _steps.ignoring_gaps(step_of)
        initial = np.array(self._course.initial)
        log_steps = _steps.after_first(_steps.log_of(initial / initial.sum()), _steps.log_of(steps))
        if self._is_max_entropy:  # each visit's findings make it a step of its own
            log_steps = _steps.tilted(log_steps[step_of], scores[:, None])
            step_of = np.arange(len(times))
        return Chain(starts, step_of, log_steps, _steps.only_recorded_entries(log_likelihoods, timed))

    def _chances_after(self, gaps: FloatArray) -> FloatArray:
        rates = self._rates_or_matrix
        if gaps.max(initial=0) * rates.max() > _MOST_EVENTS:
            raise InvalidArgumentError(f"A time of {gaps.max():g} is too long for the course's rates. Check its unit.")
        return _steps.chances(rates, gaps, self._checkpoint)

    def _matrix(self) -> FloatArray:
        """Return the course's matrix, with any rounding in its rows' sums taken out."""
        matrix = self._rates_or_matrix
        return np.asarray(matrix / matrix.sum(axis=1, keepdims=True), np.float64)

    def _forecasts(self, last_belief: FloatArray, horizons: Sequence[float]) -> tuple[Forecast, ...]:
        matrices: Iterator[FloatArray]
        if self._course.rates:
            matrices = iter(self._chances_after(np.array(horizons, np.float64)))
        elif all(float(horizon).is_integer() for horizon in horizons):
            matrices = (np.linalg.matrix_power(self._matrix(), int(horizon)) for horizon in horizons)
        else:
            raise InvalidArgumentError("This course moves once a visit, so a horizon is a whole number of visits.")
        forecasts = []
        for horizon, matrix in zip(horizons, matrices, strict=True):
            forecasts.append(Forecast(float(horizon), self._by_stage(last_belief @ matrix)))
        return tuple(forecasts)

    def _by_stage(self, probabilities: FloatArray) -> dict[str, float]:
        self._checkpoint()
        return dict(zip(self._stages, (probabilities / probabilities.sum()).tolist(), strict=True))


def _label(visit: Visit) -> str:
    return f"The visit at {time_text(visit.time)}"


class _VisitReader:
    """Asks the network what one visit's findings say of each stage."""

    def __init__(self, prepared: Prepared, course: Course, stage_variable: int, checkpoint: Checkpoint) -> None:
        self._course = course
        self._stage_variable = stage_variable
        self._checkpoint = checkpoint
        self._warnings = Notices()
        self.stages = prepared.variables[stage_variable].states
        self.timed = np.isin(self.stages, course.exactly_timed)
        # Under even priors, a posterior is the likelihood up to a factor.
        even_priors = tuple((disease.id, 1 / len(self.stages)) for disease in prepared.diseases)
        self._even = with_priors(prepared, even_priors, checkpoint)
        self.revision = self._even.revision

    def notices(self) -> list[Notice]:
        """Return the warnings about the visits that were read, and then those about the network."""
        return [*self._warnings, *self._even.notices]

    def read(self, findings: Findings, label: str) -> tuple[FloatArray, FloatArray]:
        """Return, by stage, the visit's log-likelihood and its maximum-entropy score."""
        evidence = self._even.lexicon.evidence(findings)
        patient = Patient.of(self._even, findings, evidence)
        visit_notices = patient.notices[: len(patient.notices) - len(self._even.notices)]
        for notice in visit_notices:
            labelled = notice if notice in evidence.warnings else Notice(notice.code, f"{label}: {notice.text}")
            self._warnings.append(labelled)

        stage_weights = self._stage_weights(evidence)
        if self._course.weights is not None:
            return _steps.log_of(stage_weights), self._scores(evidence)
        log_likelihoods = self._log_likelihoods(patient, evidence.states, stage_weights > 0)
        self._note_pointing_to_timed(log_likelihoods, label)
        return log_likelihoods, np.zeros(len(self.stages))

    def _stage_weights(self, evidence: Evidence) -> FloatArray:
        """Return what the visit says of the stage itself, as a likelihood for each."""
        if self._stage_variable in evidence.weights:
            return evidence.weights[self._stage_variable]
        if self._stage_variable not in evidence.states:
            return np.ones(len(self.stages))
        weights = np.zeros(len(self.stages))
        weights[evidence.states[self._stage_variable]] = 1
        return weights

    def _log_likelihoods(self, patient: Patient, states: dict[int, int], is_possible: np.ndarray) -> FloatArray:
        """Return log P(findings | stage), which by Bayes' rule is log (posterior * P(findings) / prior)."""
        stages = np.arange(len(self.stages))
        target = np.array([self._stage_variable])
        inference = patient.infer(states, target, _EXACT, self._checkpoint)
        posterior = inference.of_states(target.repeat(len(stages)), stages)
        log_joints = _steps.log_of(posterior) + (inference.report.log_evidence or 0)
        # A stage whose posterior has underflowed may yet be the one, so it is asked about on its own.
        for stage in stages[is_possible & (posterior < _NEAR_UNDERFLOW)].tolist():
            with_stage = dict(sorted((states | {self._stage_variable: stage}).items()))
            clamped = patient.infer_if_possible(with_stage, target, _EXACT, self._checkpoint)
            log_joints[stage] = (clamped.report.log_evidence or 0) if clamped else -np.inf
        return log_joints + math.log(len(stages))

    def _note_pointing_to_timed(self, log_likelihoods: FloatArray, label: str) -> None:
        best_timed = log_likelihoods[self.timed].max(initial=-np.inf)
        best_other = log_likelihoods[~self.timed].max(initial=-np.inf)
        if best_other > -np.inf and best_timed > best_other + _POINTS_TO:
            self._warnings.add(
                "STAGE_TIMING",
                f"{label} points to an exactly timed stage, which counts only if all others are ruled out. "
                "If the patient entered it, give the stage itself as a finding.",
            )

    def _scores(self, evidence: Evidence) -> FloatArray:
        """Add up the maximum-entropy weights of the visit's findings, for each stage."""
        scores = np.zeros(len(self.stages))
        for weight in self._course.weights or ():
            finding = self._even.lexicon.variables.by_id[weight.finding]
            number = evidence.numbers.get(finding)
            state = evidence.stated.get(finding)
            if state == UNCERTAIN or (number and number.low < number.high):
                raise InvalidArgumentError(f"A maximum-entropy course needs a plain value for {weight.finding!r}.")
            if number:
                value = math.log(number.low) if self._even.gaussians[finding].log_scale else number.low
                above_centre = float(np.clip(value - (weight.centre or 0), -_FARTHEST, _FARTHEST))
                scores += above_centre * np.array(weight.by_stage)
            elif state is not None and self._even.variables[finding].states[state] == weight.state:
                scores += weight.by_stage
        return scores
