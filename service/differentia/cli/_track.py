"""`differentia course track`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from differentia._cases import CaseError, case_error
from differentia._requests import Ask, deadline_in
from differentia._visits import DEFAULT_HORIZONS, Track, TrackRequest, Visit, check_horizons
from differentia.cli import _options, _output
from differentia.cli._batch import SOME_CASES_FAILED
from differentia.cli._course import VisitSource
from differentia.cli._groups import Connection
from differentia.errors import InvalidArgumentError, NoCourseError

_COLUMNS = ("patient", "time", "date", "horizon", "stage", "filtered", "smoothed", "on_path", "forecast")
_PATIENT_COLUMNS = ("log_likelihood", "revision", "warnings", "error_reason", "error_message")

Outcomes = Iterator[tuple[str, Track | CaseError]]


def track(
    source: VisitSource,
    connection: Connection,
    network: _options.NetworkName = "",
    only: Annotated[str | None, typer.Option(metavar="PATIENT", help="Show this patient, visit by visit.")] = None,
    horizon: Annotated[
        list[float] | None, typer.Option(help="Forecast this long after the last visit. Default: 1. Repeatable.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="Write every visit's stages to this .csv file.")] = None,
    report: Annotated[Path | None, typer.Option("--report", help="Plot one patient in this HTML page.")] = None,
    skip_unknown: _options.SkipUnknown = False,
    as_json: _options.AsJson = False,
    db: _options.Database = None,
) -> None:
    """Give each patient's stage at each visit, the likeliest history, and the outlook."""
    from differentia._answering import answer
    from differentia._pages import check_page_path, write_page
    from differentia.batch._output import check_output
    from differentia.batch._visit_table import read_visits
    from differentia.diagnosis._lexicon import Lexicon

    check_page_path(report)
    check_horizons(horizons := tuple(horizon or DEFAULT_HORIZONS))
    if output:
        check_output(output, source.visits, [".csv"])
    with ExitStack() as stack:
        ask: Any
        if connection.server:
            client = stack.enter_context(connection.open())
            revision, variables, diseases = client._pin(network)
            lexicon, ask = Lexicon(variables, diseases), partial(client._ask, revision.reference, timeout=None)
        else:
            prepared = _options.open_catalog(db).prepared(network)
            lexicon, ask = prepared.lexicon, partial(answer, prepared, checkpoint=deadline_in(None))
            stack.enter_context(_output.explaining_first_run())
        patients, skipped = read_visits(source.visits, source.layout(), lexicon, skip_unknown)
        _output.warn_of_skipped(skipped)
        if only is not None and only not in patients:
            raise InvalidArgumentError(f"{source.visits} has no patient {only!r}.")
        patients = patients if only is None else {only: patients[only]}
        if report and len(patients) > 1:
            raise InvalidArgumentError("A page shows one patient. Choose one with --only.")
        failed: list[str] = []
        outcomes = _tracked(ask, patients, horizons, failed)
        if report:
            outcomes = iter(kept := list(outcomes))
            if isinstance(kept[0][1], Track):
                write_page(report, "course", patient=kept[0][0], track=kept[0][1], percent=_output.percent)
        if output:
            _write(output, outcomes)
            _output.say(f"Wrote {len(patients):,} patients to {output}; {len(failed):,} failed.")
        elif as_json:
            for patient, outcome in outcomes:
                plain = outcome.to_dict()
                _output.print_json({"patient": patient, **(plain if isinstance(outcome, Track) else {"error": plain})})
        else:
            (_print_visits if len(patients) == 1 else _print_patients)(outcomes)
    if failed:
        raise typer.Exit(SOME_CASES_FAILED)


def _tracked(
    ask: Ask, patients: Mapping[str, Sequence[Visit]], horizons: tuple[float, ...], failed: list[str]
) -> Outcomes:
    for patient, visits in patients.items():
        try:
            yield patient, ask(TrackRequest(tuple(visits), horizons, patient))
        except NoCourseError:
            raise
        except InvalidArgumentError as error:
            _output.fail(str(error))
            failed.append(patient)
            yield patient, case_error(error)


def _write(path: Path, outcomes: Outcomes) -> None:
    from differentia_store.formats._files import errors_about, replacing
    from differentia_store.formats._sheets import write_rows

    with errors_about(path, InvalidArgumentError), replacing(path) as file:
        file.write(write_rows([_COLUMNS + _PATIENT_COLUMNS]))
        for patient, outcome in outcomes:
            rows = ({"patient": patient} | row for row in _rows(outcome))
            file.write(write_rows([row.get(key) for key in _COLUMNS + _PATIENT_COLUMNS] for row in rows))


def _rows(track: Track | CaseError) -> Iterator[dict[str, Any]]:
    if isinstance(track, CaseError):
        yield {"error_reason": track.reason, "error_message": track.message}
        return
    shared = {"log_likelihood": track.log_likelihood, "revision": track.revision}
    warnings = iter([" ".join(track.warnings)])  # once, since they can grow with the visits
    for visit, likeliest in zip(track.visits, track.path, strict=True):
        for stage, filtered in visit.filtered.items():
            numbers = {"filtered": filtered, "smoothed": visit.smoothed[stage], "on_path": stage == likeliest}
            when = {"time": visit.time, "date": visit.date}
            yield {**when, "stage": stage, **numbers, **shared, "warnings": next(warnings, None)}
    for forecast in track.forecasts:
        for stage, probability in forecast.stages.items():
            yield {"horizon": forecast.horizon, "stage": stage, "forecast": probability, **shared}


def _leading(by_stage: Mapping[str, float]) -> str:
    ranked = sorted(by_stage.items(), key=lambda pair: -pair[1])[:4]
    return ", ".join(f"{stage}: {_output.percent(chance)}" for stage, chance in ranked if chance >= 0.0005)


def _print_visits(outcomes: Outcomes) -> None:
    for patient, track in outcomes:
        if isinstance(track, Track):
            grid = _output.table("Time", "Stage, as known then", "In hindsight", "Likeliest history")
            for visit, stage in zip(track.visits, track.path, strict=True):
                grid.add_row(visit.date or f"{visit.time:g}", _leading(visit.filtered), _leading(visit.smoothed), stage)
            for forecast in track.forecasts:
                grid.add_row(f"+{forecast.horizon:g}", _leading(forecast.stages), style="cyan")
            _output.console().print(grid)
            likelihood = "" if track.log_likelihood is None else f" Log-likelihood: {track.log_likelihood:.4f}."
            chance = _output.percent(track.path_probability)
            _output.say(f"Patient {patient}, by {track.revision}. That history has probability {chance}.{likelihood}")
            for warning in track.warnings:
                _output.say(warning, "yellow")


def _print_patients(outcomes: Outcomes) -> None:
    grid = _output.table("Patient", "Visits", "Stage at the last", "Forecast", numeric=("Visits",))
    warned: dict[str, list[str]] = {}
    for patient, track in outcomes:
        if isinstance(track, Track):
            ahead = "\n".join(f"+{each.horizon:g}  {_leading(each.stages)}" for each in track.forecasts)
            grid.add_row(patient, f"{len(track.visits):,}", _leading(track.visits[-1].filtered), ahead)
            for warning in track.warnings:
                warned.setdefault(warning, []).append(patient)
    _output.console().print(grid)
    for warning, patients in warned.items():
        _output.say(
            warning if len(patients) == grid.row_count else f"Patient {', '.join(patients)}: {warning}", "yellow"
        )
    _output.say("--only PATIENT shows each visit, and --output or --json gives every number.")
