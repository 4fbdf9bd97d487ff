"""Fitting a course to a table of visits, and tracking its patients."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from differentia.app.backend import Backend
from differentia.cases import Layout, read_visits
from differentia.course import NO_LIKELIHOOD, Design, Fitter, Histories, Wishes, fitted_numbers
from differentia.errors import InvalidArgumentError, NoCourseError
from differentia.messages.cases import CaseError
from differentia.messages.notices import Notice, Watcher
from differentia.messages.requests import Findings
from differentia.messages.visits import Track, TrackRequest, check_horizons
from differentia_store.network import Network
from differentia_store.text.files import errors_about, replacing
from differentia_store.text.sheets import write_rows

_COLUMNS = ("patient", "time", "date", "horizon", "stage", "filtered", "smoothed", "on_path", "forecast")
_PATIENT_COLUMNS = ("log_likelihood", "revision", "warnings", "error_reason", "error_message", "warning_codes")

Outcomes = Iterator[tuple[str, Track | CaseError]]


def fit_course(
    path: Path,
    layout: Layout,
    wishes: Wishes,
    *,
    stage: str | None,
    finding: Sequence[str],
    types: Sequence[tuple[str, str]],
    units: Sequence[tuple[str, str]],
    time_unit: str | None,
    smoothing: float,
    seed: int,
) -> tuple[Network, dict[str, Any], list[Notice]]:
    """Fit a course, and return its network, its numbers by name and any notices. `stage` and `finding` are columns."""
    if not (stage or finding):
        raise InvalidArgumentError("Give `stage=COLUMN`, or `finding=COLUMN` if stages were never recorded.")
    if wishes.model == "max-entropy" and not finding:
        raise InvalidArgumentError("`model=max-entropy` learns from findings. Name them with `finding=COLUMN`.")
    if math.isnan(smoothing):
        raise InvalidArgumentError("`smoothing=` is NaN. Give a number.")
    watcher = Watcher()
    columns = [stage, *finding] if stage else list(finding)
    patients = read_visits(path, layout, columns, watcher)
    histories = Histories(patients, stage, time_unit, types, units)
    design = Design(histories, wishes)
    fitted = Fitter(histories, design, smoothing).fit(seed)
    numbers = {"log_likelihood": fitted.log_likelihood, **fitted_numbers(fitted.network, design)}
    notices = watcher.notices + histories.notices
    if fitted.log_likelihood is None:
        notices.append(NO_LIKELIHOOD)
    return fitted.network, numbers | {"time_unit": histories.time_unit}, notices


def track_patients(
    backend: Backend,
    network: str,
    path: Path,
    layout: Layout,
    watcher: Watcher,
    horizons: tuple[float, ...],
    shared: Findings,
    only: str | None,
) -> tuple[int, Outcomes]:
    """Track a table's patients, or `only` one. Return how many there are, and what becomes of each."""
    check_horizons(horizons)
    revision, lexicon = backend.pin(network)
    ask = backend.asking(revision.reference)
    patients = read_visits(path, layout, lexicon, watcher, shared)
    if only is not None and only not in patients:
        raise InvalidArgumentError(f"{path} has no patient {only!r}.")

    def outcome(patient: str) -> Track | CaseError:
        try:
            return ask(TrackRequest(tuple(patients[patient]), horizons, patient))
        except NoCourseError:
            raise
        except InvalidArgumentError as error:
            return CaseError(error.reason, watcher.spell(str(error)))

    chosen = list(patients) if only is None else [only]
    return len(chosen), ((patient, outcome(patient)) for patient in chosen)


def write_tracks(path: Path, outcomes: Outcomes) -> None:
    with errors_about(path, InvalidArgumentError), replacing(path) as file:
        file.write(write_rows([_COLUMNS + _PATIENT_COLUMNS]))
        for patient, outcome in outcomes:
            rows = ({"patient": patient} | row for row in _rows(outcome))
            file.write(write_rows([row.get(key) for key in _COLUMNS + _PATIENT_COLUMNS] for row in rows))


def _rows(track: Track | CaseError) -> list[dict[str, Any]]:
    """Return a row for each stage at each visit, and then at each horizon."""
    if isinstance(track, CaseError):
        return [{"error_reason": track.reason, "error_message": track.message}]
    of_patient = {"log_likelihood": track.log_likelihood, "revision": track.revision}
    rows: list[dict[str, Any]] = []
    for visit, likeliest in zip(track.visits, track.path, strict=True):
        for stage, filtered in visit.filtered.items():
            numbers = {"filtered": filtered, "smoothed": visit.smoothed[stage], "on_path": stage == likeliest}
            rows.append({"time": visit.time, "date": visit.date, "stage": stage, **numbers, **of_patient})
    if rows:  # only once, since warnings can grow with the visits
        rows[0] |= {"warnings": " ".join(track.warnings), "warning_codes": " ".join(track.warning_codes)}
    for forecast in track.forecasts:
        for stage, probability in forecast.stages.items():
            rows.append({"horizon": forecast.horizon, "stage": stage, "forecast": probability, **of_patient})
    return rows
