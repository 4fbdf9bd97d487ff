"""`differentia course track`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from differentia.cli import _options, _output
from differentia.cli._batch import SOME_CASES_FAILED
from differentia.cli._course import VisitSource
from differentia.cli._groups import Target
from differentia.errors import InvalidArgumentError
from differentia.messages.cases import CaseError
from differentia.messages.notices import Watcher
from differentia.messages.requests import Findings
from differentia.messages.visits import Track
from differentia.reports import check_page_path, percent, write_page
from differentia_store.network import DAYS_IN

if TYPE_CHECKING:
    from differentia.app.courses import Outcomes

_STAGES_SHOWN = 4
_LEAST_CHANCE = 0.0005  # of a stage that is shown


def track(
    source: VisitSource,
    where: Target,
    only: Annotated[str | None, typer.Option(metavar="PATIENT", help="Show this patient, visit by visit.")] = None,
    horizon: Annotated[
        list[float] | None, typer.Option(help="Forecast this long after the last visit. Default: 1. Repeatable.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="Write every visit's stages to this .csv file.")] = None,
    report: Annotated[Path | None, typer.Option("--report", help="Plot one patient in this HTML page.")] = None,
    skip_unknown: _options.SkipUnknown = False,
    error_rate: _options.ErrorRate = None,
    as_json: _options.AsJson = False,
) -> None:
    """Give each patient's stage at each visit, the likeliest history, and the outlook."""
    from differentia.app.courses import track_patients, write_tracks
    from differentia.jobs import check_output

    check_page_path(report)
    if output:
        check_output(output, source.visits, [".csv"])
    settings = Findings(skip_unknown=skip_unknown, error_rate=error_rate)
    watcher = Watcher(_output.warn, spell=_output.spell)
    failed: list[str] = []
    with where.backend() as backend:
        count, outcomes = track_patients(
            backend, where.network, source.visits, source.layout(), watcher, tuple(horizon or ()), settings, only
        )
        if report and count > 1:
            raise InvalidArgumentError("A page shows one patient. Choose one with --only.")
        outcomes = _noting_failures(outcomes, failed, source.time)
        if report:
            outcomes = _plotting(outcomes, report)
        if output:
            write_tracks(output, outcomes)
            _output.say(f"Wrote {count:,} patients to {output}; {len(failed):,} failed.")
        elif as_json:
            _print_json(outcomes)
        elif count == 1:
            _print_one(outcomes)
        else:
            _print_patients(outcomes)
    if failed:
        raise typer.Exit(SOME_CASES_FAILED)


def _noting_failures(outcomes: "Outcomes", failed: list[str], heading: str) -> "Outcomes":
    """Pass the outcomes on, reporting each failure and adding its patient to `failed`.

    It is an error if the time column's `heading`, such as "days", names a unit that is not the course's.
    """
    words = re.findall("[a-z]+", heading.casefold())
    units = [unit for unit in DAYS_IN if unit in words]
    for patient, outcome in outcomes:
        if isinstance(outcome, CaseError):
            _output.fail(outcome.message)
            failed.append(patient)
        elif units and _counts_in_a_unit(outcome) and outcome.time_unit not in units:
            raise InvalidArgumentError(
                f"The column {heading!r} is in {units[0]}, and the course in {outcome.time_unit}. Convert it."
            )
        yield patient, outcome


def _counts_in_a_unit(track: Track) -> bool:
    """Are its times numbers of a known unit, and not dates?"""
    return bool(track.time_unit) and not track.visits[0].date


def _plotting(outcomes: "Outcomes", report: Path) -> "Outcomes":
    """Write the page of the only patient, and return their outcome to be read again."""
    kept = list(outcomes)
    patient, outcome = kept[0]
    if isinstance(outcome, Track):
        write_page(report, "course", patient=patient, track=outcome)
    return iter(kept)


def _print_json(outcomes: "Outcomes") -> None:
    for patient, outcome in outcomes:
        if isinstance(outcome, Track):
            _output.print_json({"patient": patient, **outcome.to_dict()})
        else:
            _output.print_json({"patient": patient, "error": outcome.to_dict()})


def _leading(by_stage: Mapping[str, float]) -> str:
    ranked = sorted(by_stage.items(), key=lambda pair: -pair[1])[:_STAGES_SHOWN]
    return ", ".join(f"{stage}: {percent(chance)}" for stage, chance in ranked if chance >= _LEAST_CHANCE)


def _print_one(outcomes: "Outcomes") -> None:
    for patient, outcome in outcomes:
        if isinstance(outcome, Track):
            _print_visits(patient, outcome)


def _print_visits(patient: str, track: Track) -> None:
    time_heading = f"Time ({track.time_unit})" if _counts_in_a_unit(track) else "Time"
    table = _output.table(time_heading, "Stage, as known then", "In hindsight", "Likeliest history")
    for visit, stage in zip(track.visits, track.path, strict=True):
        table.add_row(visit.date or f"{visit.time:g}", _leading(visit.filtered), _leading(visit.smoothed), stage)
    for forecast in track.forecasts:
        table.add_row(f"+{forecast.horizon:g}", _leading(forecast.stages), style="cyan")
    _output.console().print(table)

    text = f"Patient {patient}, by {track.revision}. That history has probability {percent(track.path_probability)}."
    if track.log_likelihood is not None:
        text += f" Log-likelihood: {track.log_likelihood:.4f}."
    _output.say(text)
    _output.print_warnings(track.warnings)


def _print_patients(outcomes: "Outcomes") -> None:
    table = _output.table("Patient", "Visits", "Stage at the last", "Forecast", numeric=("Visits",))
    patients_by_warning: dict[str, list[str]] = {}
    for patient, track in outcomes:
        if not isinstance(track, Track):
            continue
        forecasts = [f"+{forecast.horizon:g}  {_leading(forecast.stages)}" for forecast in track.forecasts]
        table.add_row(patient, f"{len(track.visits):,}", _leading(track.visits[-1].filtered), "\n".join(forecasts))
        for warning in track.warnings:
            patients_by_warning.setdefault(warning, []).append(patient)
    _output.console().print(table)

    for warning, patients in patients_by_warning.items():
        concerns_all = len(patients) == table.row_count
        _output.say(warning if concerns_all else f"Patient {', '.join(patients)}: {warning}", "yellow")
    _output.say("--only PATIENT shows each visit, and --output or --json gives every number.")
