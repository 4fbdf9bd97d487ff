"""`differentia course fit`."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from differentia.cli import _options, _output
from differentia.cli._network import store_network, stored_text
from differentia.errors import InvalidArgumentError

if TYPE_CHECKING:
    import numpy as np

    from differentia.batch._visit_table import Layout
    from differentia.course._design import Design, Wishes
    from differentia_store.network import Network


@dataclass(frozen=True)
class VisitSource:
    visits: Annotated[Path, typer.Argument(help="CSV, TSV, Parquet or Excel, with a row for each visit.")]
    patient: Annotated[str, typer.Option(metavar="COLUMN", help="Says whose visit it is.")] = "patient"
    time: Annotated[str, typer.Option(metavar="COLUMN", help="Numbers or dates.")] = "time"
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, typer.Option(case_sensitive=False, help="For dates that do not show it.")
    ] = None
    sheet: _options.Sheet = None

    def layout(self) -> "Layout":
        from differentia.batch._visit_table import Layout

        return Layout(self.patient, self.time, self.date_order, self.sheet)


def _model(text: str, *names: str, **details: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="The model", **details)


@dataclass(frozen=True)
class _Model:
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
        from differentia.course._design import Wishes

        if self.exactly_timed and self.no_exact_timing:
            raise InvalidArgumentError("Use --exactly-timed or --no-exact-timing, not both.")
        timed = () if self.no_exact_timing else self.exactly_timed or None
        lists = (self.transition or (), self.misread or (), self.first_stage or ())
        return Wishes(self.model, *lists, timed, self.hidden_stages)


def fit(
    source: VisitSource,
    name: _options.NewName,
    model: _Model,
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
    from differentia.batch._visit_table import read_visits
    from differentia.course._design import Design
    from differentia.course._fitting import Fitter
    from differentia.course._histories import Histories
    from differentia.course._tracking import NO_LIKELIHOOD
    from differentia_store.revision import check_name

    check_name(name)
    if not (stage or finding):
        raise InvalidArgumentError("Give --stage COLUMN, or --finding COLUMN if stages were never recorded.")
    if model.model == "max-entropy" and not finding:
        raise InvalidArgumentError("--model max-entropy learns from findings. Name them with --finding COLUMN.")
    if math.isnan(smoothing):
        raise InvalidArgumentError("--smoothing is NaN. Give a number.")
    patients, _ = read_visits(source.visits, source.layout(), [*filter(None, [stage]), *(finding or ())])
    histories = Histories(patients, stage, time_unit, _options.pairs(types, "--type"), _options.pairs(units, "--unit"))
    design = Design(histories, model.wishes())
    with _output.explaining_first_run():
        fitted = Fitter(histories, design, smoothing).fit(seed)
    revision, numbers = store_network(db, name, fitted.network, activate), _numbers(fitted.network, design)
    if fitted.log_likelihood is None:
        histories.notices.append(NO_LIKELIHOOD)
    for notice in histories.notices:
        _output.warn(notice)
    if as_json:
        facts = {"revision": revision.reference, "time_unit": histories.time_unit, "warnings": histories.notices}
        _output.print_json({"log_likelihood": fitted.log_likelihood, **numbers, **facts})
        return
    rate = f"Rate per {histories.time_unit.removesuffix('s') or 'unit of time'}"
    headers = {
        "rates": ("From", "To", rate),
        "matrix": ("From", "To", "Chance"),
        "misread": ("True", "Recorded", "Chance"),
    }
    for key in [key for key in headers if key in numbers]:
        grid = _output.table(*headers[key], numeric=headers[key][2:])
        for start, row in numbers[key].items():
            for end, number in row.items():
                grid.add_row(start, end, f"{number:.5g}")
        _output.console().print(grid)
    if "weights" in numbers:
        _output.say("Those chances are for a visit with no findings. --json gives the findings' weights.")
    if "findings" in numbers:
        grid = _output.table("Finding", *design.stages, numeric=design.stages)
        for label, by_stage in numbers["findings"].items():
            grid.add_row(label, *(f"{number:.4g}" for number in by_stage.values()))
        _output.console().print(grid)
    if fitted.log_likelihood is not None:
        _output.say(f"Log-likelihood: {fitted.log_likelihood:.4f}")
    _output.say(stored_text(revision))


def _numbers(network: "Network", design: "Design") -> dict[str, Any]:
    import numpy as np

    from differentia_store.network import Gaussian, Table

    def by_pair(square: Any, shown: "np.ndarray") -> dict[str, dict[str, float]]:
        rows = ((start, np.flatnonzero(row)) for start, row in enumerate(shown) if row.any())
        return {design.stages[at]: {design.stages[end]: float(square[at][end]) for end in ends} for at, ends in rows}

    course, reading, staying = network.course, network.conditionals[-1], np.eye(len(design.stages), dtype=bool)
    assert course
    numbers: dict[str, Any] = (
        {"rates": by_pair(course.rates, design.allowed), "exactly_timed": course.exactly_timed}
        if course.rates
        else {"matrix": by_pair(course.matrix, design.allowed | staying)}
    )
    if design.misread.any() and isinstance(reading, Table):
        numbers["misread"] = by_pair(reading.probabilities, design.misread)
    findings = {}
    for variable, conditional in list(zip(network.variables, network.conditionals, strict=True))[1:]:
        if isinstance(conditional, Gaussian):
            middles = (np.exp if conditional.log_scale else np.array)(conditional.means[:, 0])
            findings[f"{variable.id}, median"] = middles
        elif isinstance(conditional, Table) and not (design.misread.any() and conditional is reading):
            findings |= {
                f"{variable.id} = {each}": row
                for each, row in zip(variable.states, conditional.probabilities.T, strict=True)
            }
    if findings:
        numbers["findings"] = {
            key: dict(zip(design.stages, row.tolist(), strict=True)) for key, row in findings.items()
        }
    if course.weights:
        numbers["weights"] = course.weights
    return numbers | {"initial": dict(zip(design.stages, course.initial, strict=True))}
