"""`differentia course fit`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from differentia.cli import _options, _output
from differentia.cli._network import stored_text
from differentia.errors import InvalidArgumentError
from differentia_store.revision import check_name

if TYPE_CHECKING:
    from differentia.cases import Layout
    from differentia.course import Wishes


@dataclass(frozen=True)
class VisitSource:
    visits: Annotated[Path, typer.Argument(help="CSV, TSV, Parquet or Excel, with a row for each visit.")]
    patient: Annotated[str, typer.Option(metavar="COLUMN", help="Says whose visit it is.")] = "patient"
    time: Annotated[str, typer.Option(metavar="COLUMN", help="Numbers or dates.")] = "time"
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, typer.Option(case_sensitive=False, help="For dates that do not show it.")
    ] = None
    sheet: _options.Sheet = None
    missing: _options.Missing = None

    def layout(self) -> "Layout":
        from differentia.cases import Layout

        return Layout(self.patient, self.time, self.date_order, self.sheet, tuple(self.missing or ()))


def _model(text: str, *names: str, **details: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="The model", **details)


@dataclass(frozen=True)
class _ModelFlags:
    model: Annotated[
        Literal["rates", "matrix", "max-entropy"],
        _model("Rates in time; a matrix for each visit; or one that the findings tilt.", case_sensitive=False),
    ] = "rates"
    transition: Annotated[list[str] | None, _model("Allow only these. Repeatable.", metavar="FROM:TO")] = None
    misread: Annotated[list[str] | None, _model("Allow this mistake. Repeatable.", metavar="TRUE:RECORDED")] = None
    hidden_stages: Annotated[int | None, _model("How many, if none was recorded.", metavar="N", min=2, max=50)] = None
    first_stage: Annotated[list[str] | None, _model("Patients start only here. Repeatable.", metavar="STAGE")] = None
    exactly_timed: Annotated[
        list[str] | None, _model("Its time is the moment of entry, as for a death. Repeatable.", metavar="STAGE")
    ] = None
    no_exact_timing: Annotated[bool, _model("Every stage is only noticed at a visit.", "--no-exact-timing")] = False

    def wishes(self) -> "Wishes":
        from differentia.course import Wishes

        if self.exactly_timed and self.no_exact_timing:
            raise InvalidArgumentError("Use --exactly-timed or --no-exact-timing, not both.")
        exactly_timed = self.exactly_timed or None  # None leaves it to the visits
        return Wishes(
            model=self.model,
            transitions=self.transition or (),
            misreadings=self.misread or (),
            first_stages=self.first_stage or (),
            exactly_timed=() if self.no_exact_timing else exactly_timed,
            hidden_stages=self.hidden_stages,
        )


def fit(
    source: VisitSource,
    name: _options.NewName,
    model: _ModelFlags,
    stage: Annotated[str | None, typer.Option(metavar="COLUMN", help="The recorded stage.")] = None,
    finding: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A finding that depends on the stage. Repeatable.")
    ] = None,
    types: _options.Types = None,
    units: _options.Units = None,
    time_unit: Annotated[
        Literal["hours", "days", "weeks", "months", "years"] | None,
        typer.Option(case_sensitive=False, help="That of the numbers, or what to count dates in. For dates: years."),
    ] = None,
    smoothing: Annotated[
        float, typer.Option(min=0, max=1e9, help="Imagined visits, for findings and first stages.")
    ] = 1,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the search for stages that were never recorded.")] = 0,
    activate: _options.Activate = True,
    as_json: _options.AsJson = False,
    db: _options.Database = None,
) -> None:
    """Learn how a disease moves between stages, and store that as a network."""
    from differentia.app.courses import fit_course

    check_name(name)
    column_types = _options.pairs(types, "--type")
    column_units = _options.pairs(units, "--unit")
    network, numbers, notices = fit_course(
        source.visits,
        source.layout(),
        model.wishes(),
        stage=stage,
        finding=finding or (),
        types=column_types,
        units=column_units,
        time_unit=time_unit,
        smoothing=smoothing,
        seed=seed,
    )
    revision = _options.open_catalog(db, writes=True).store.add(name, network, activate=activate)
    warnings = _output.print_notices(notices)
    if as_json:
        _output.print_json({**numbers, "revision": revision.reference, **warnings})
    else:
        _print_numbers(numbers)
        _output.say(stored_text(revision))


def _print_numbers(numbers: dict[str, Any]) -> None:
    if "rates" in numbers:
        unit = numbers["time_unit"].removesuffix("s") or "unit of time"
        _print_pairs_of_stages(numbers["rates"], "From", "To", f"Rate per {unit}")
    if "matrix" in numbers:
        _print_pairs_of_stages(numbers["matrix"], "From", "To", "Chance")
    if "misread" in numbers:
        _print_pairs_of_stages(numbers["misread"], "True", "Recorded", "Chance")
    if "weights" in numbers:
        _output.say("Those chances are for a visit with no findings. --json gives the findings' weights.")
    if "findings" in numbers:
        _print_findings(numbers["findings"], stages=tuple(numbers["initial"]))
    if numbers["log_likelihood"] is not None:
        _output.say(f"Log-likelihood: {numbers['log_likelihood']:.4f}")


def _print_pairs_of_stages(numbers: dict[str, dict[str, float]], *headings: str) -> None:
    table = _output.table(*headings, numeric=headings[-1:])
    for first_stage, row in numbers.items():
        for second_stage, number in row.items():
            table.add_row(first_stage, second_stage, f"{number:.5g}")
    _output.console().print(table)


def _print_findings(numbers: dict[str, dict[str, float]], stages: tuple[str, ...]) -> None:
    table = _output.table("Finding", *stages, numeric=stages)
    for label, by_stage in numbers.items():
        table.add_row(label, *(f"{number:.4g}" for number in by_stage.values()))
    _output.console().print(table)
