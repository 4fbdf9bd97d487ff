"""Many patients' visits, put in order for fitting, and what they show about the stages."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from differentia.course import _steps
from differentia.course._parts import Graded, Measured, Rows
from differentia.errors import InvalidArgumentError
from differentia.learning import UNKNOWN, Kind, Observed, Records, Typed, observe_columns, typed_columns
from differentia.messages.cases import Case
from differentia.messages.notices import Notices
from differentia.messages.visits import Visit, about_patient, in_order, time_text
from differentia_store import limits
from differentia_store.network import FloatArray, IntArray, Variable
from differentia_store.text.numbers import parse_number

MOST_STAGES = 50
_MOST_FEATURES = 10 * _steps.MOST_CELLS
_MOST_GAPS_IN_A_SCHEDULE = 12  # distinct ones
_GAP_DIGITS = 6  # to which two gaps must agree, as shares of the longest, to be the same
_SHARE_OF_SLIPS = 0.05  # of the visits in a stage, which may be followed by another though follow-up ends there


class Histories:
    """All the visits in one list: patient after patient, and each patient's in order of time.

    `stage` names the column of recorded stages, if there is one. The other columns are findings.
    """

    time_unit: str
    names: list[str]  # of the visits, for messages
    starts: IntArray  # where each patient's visits begin, and the last one's end
    gaps: FloatArray  # the distinct times between visits, rising
    step_of: IntArray  # (visits,): 0 for a first visit, or else 1 + its gap's position
    later: IntArray  # the visits that are not a patient's first
    reading: Variable | None  # the recorded stage
    recorded: np.ndarray  # (visits,): its state, or UNKNOWN
    notices: Notices

    def __init__(
        self,
        patients: Mapping[str, Sequence[Visit]],
        stage: str | None,
        time_unit: str | None,
        types: Sequence[tuple[str, str]] = (),
        units: Sequence[tuple[str, str]] = (),
    ) -> None:
        has_dates = any(isinstance(visits[0].time, datetime) for visits in patients.values())
        self.time_unit = time_unit or ("years" if has_dates else "")
        cases, times = _in_order_of_time(patients, self.time_unit)
        self.names = [case.id for case in cases]
        self.starts = np.cumsum([0, *map(len, patients.values())])
        self.gaps, self.step_of = _steps.distinct_gaps(self.starts, np.array(times))
        self.later = np.flatnonzero(self.step_of)
        if not len(self.later):
            raise InvalidArgumentError("No patient has two visits, so there is no transition to learn from.")

        self._observed, self._kinds = self._observe(Records(cases), stage, types, units)
        self.notices = self._observed.notices
        self._reading_position = self._observed.lexicon.variable(stage) if stage else None
        if self._reading_position is None:
            self.reading = None
            self.recorded = np.full(len(cases), UNKNOWN)
        else:
            self.reading = self._observed.variables[self._reading_position]
            self.recorded = self._observed.states(self._reading_position)

    def _observe(
        self, records: Records, stage: str | None, types: Sequence[tuple[str, str]], units: Sequence[tuple[str, str]]
    ) -> tuple[Observed, list[Kind]]:
        """Read the columns as a fit to single cases would, except that the stage is always categorical."""
        if stage:
            types = [*types, (stage, Kind.CATEGORICAL)]
        doubts = Notices()
        typed = typed_columns(records, types, units, doubts)
        column = records.position(stage) if stage else None
        if column is not None:
            typed[column] = Typed(Kind.CATEGORICAL, self._in_usual_order(records, column, typed[column].variable))
        observed, kinds = observe_columns(records, typed, None)
        observed.notices += doubts
        return observed, kinds

    def _in_usual_order(self, records: Records, column: int, stage: Variable) -> Variable:
        """Sort named stages by how late in a history they tend to come. Numbered ones keep their order."""
        limits.require_at_most(len(stage.states), MOST_STAGES, "stages")
        if all(parse_number(state) is not None for state in stage.states):
            return stage
        recorded = Observed(records, [column], [stage], (), "unknown").states(0)
        lateness = np.concatenate([np.linspace(0, 1, visit_count) for visit_count in np.diff(self.starts)])
        order = sorted(range(len(stage.states)), key=lambda state: lateness[recorded == state].mean())
        return replace(stage, states=tuple(stage.states[state] for state in order))

    def findings(self, stage_count: int, smoothing: float) -> dict[Variable, Graded | Measured]:
        """Return a part to fit for each finding. The recorded stage is not among them."""
        observed = self._observed
        feature_count = sum(len(variable.states) or 1 for variable in observed.variables)
        limits.require_at_most(feature_count * len(self.names), _MOST_FEATURES, "visits times findings' states")
        parts: dict[Variable, Graded | Measured] = {}
        for position, variable in enumerate(observed.variables):
            if not variable.states:
                log_scale = self._kinds[position] is Kind.LOG
                parts[variable] = Measured(observed.numbers(position, log_scale), log_scale, smoothing)
            elif position != self._reading_position:
                rows = Rows(np.ones((stage_count, len(variable.states)), bool), smoothing)
                parts[variable] = Graded(observed.states(position), rows)
        return parts

    def moves(self, shares: FloatArray) -> FloatArray:
        """Count (from, to) over consecutive visits, given each visit's share in each stage."""
        return shares[self.later - 1].T @ shares[self.later]

    def visits_after(self, stage: int) -> IntArray:
        """Return the visits that next record a stage, for the same patient, after one in this stage."""
        known = np.flatnonzero(self.recorded != UNKNOWN)
        patients = np.searchsorted(self.starts, known, side="right")
        is_same_patient = np.diff(patients) == 0
        follows_the_stage = self.recorded[known[:-1]] == stage
        return np.compress(follows_the_stage & is_same_patient, known[1:])

    def ends_follow_up(self, stage: int) -> bool:
        """Is this stage a patient's last, but for a few slips in the records?"""
        visits_in_stage = np.count_nonzero(self.recorded == stage)
        return bool(len(self.visits_after(stage)) <= _SHARE_OF_SLIPS * visits_in_stage)

    def is_left(self, stage: int) -> bool:
        """Does any patient go on to another stage? Raise if that looks like a slip, as after a death."""
        next_visits = self.visits_after(stage)
        exits = next_visits[self.recorded[next_visits] != stage]
        if len(exits) and self.ends_follow_up(stage):
            raise InvalidArgumentError(
                f"Patient {self.names[exits[0]]} has left a stage at which nearly all follow-up ends. "
                "Correct the visit, or list what is allowed with `transition=`."
            )
        return bool(len(exits))

    def looks_like_an_event(self, stage: int) -> bool:
        """Does follow-up end there, and at times of its own, not just after the same few gaps as everything else?"""
        rounded_gaps = (self.gaps / self.gaps[-1]).round(_GAP_DIGITS)
        gaps = rounded_gaps[self.step_of[self.later] - 1]
        is_entry = self.recorded[self.later] == stage
        has_schedule = len(np.unique(gaps)) <= _MOST_GAPS_IN_A_SCHEDULE
        is_on_schedule = has_schedule and np.isin(gaps[is_entry], gaps[~is_entry]).all()
        return self.ends_follow_up(stage) and not is_on_schedule


def _in_order_of_time(patients: Mapping[str, Sequence[Visit]], time_unit: str) -> tuple[list[Case], list[float]]:
    """Return every visit as a case, and its time as a number."""
    cases = []
    times: list[float] = []
    for patient, visits in patients.items():
        with about_patient(patient):
            order, patient_times = in_order([visit.time for visit in visits], time_unit)
        for position in order:
            visit = visits[position]
            cases.append(Case(f"{patient} at {time_text(visit.time)}", visit.findings))
        times += patient_times
    return cases, times
