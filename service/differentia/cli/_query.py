"""`differentia query`."""

from typing import Annotated

import typer

from differentia.cli import _options, _output
from differentia.cli._groups import InferenceFlags, PatientFlags, Target
from differentia.messages.answers import DiseaseSet, JointProbability, QueryResult
from differentia.messages.requests import QueryRequest
from differentia.reports import percent


def query(
    patient: PatientFlags,
    inference: InferenceFlags,
    where: Target,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="VARIABLE", help="Give its marginal. Repeatable. Default: all unobserved."),
    ] = None,
    joint: Annotated[
        list[str] | None, typer.Option(metavar="VARIABLE", help="Include it in a joint distribution. Repeatable.")
    ] = None,
    most_probable_explanation: Annotated[
        bool, typer.Option("--most-probable-explanation", "--mpe", help="Find the likeliest set of diseases.")
    ] = False,
    prior: _options.Priors = None,
    as_json: _options.AsJson = False,
    timeout: _options.Timeout = None,
) -> None:
    """Give the distributions of any variables, or the most probable explanation."""
    only = patient.read()
    request = QueryRequest(
        only.findings,
        tuple(target or ()),
        tuple(joint or ()),
        most_probable_explanation,
        _options.priors(prior),
        inference.options(),
    )
    with where.asking_about(only, timeout) as ask:
        result = ask(request)
    if as_json:
        _output.print_json(result)
    else:
        _print(result)


def _print(result: QueryResult) -> None:
    if result.marginals:
        _print_marginals(result)
    if result.joint:
        _print_joint(result.joint)
    for variable, expected in (result.measurements or {}).items():
        _output.say(f"{variable}: mean {expected.mean:.4g}, standard deviation {expected.standard_deviation:.4g}.")
    if result.most_probable_explanation:
        _print_likeliest(result.most_probable_explanation)
    _output.print_report(result.report, result.revision, result.warnings)


def _print_marginals(result: QueryResult) -> None:
    table = _output.table("Variable", "State", "Probability", "", numeric=("Probability",))
    for variable, states in result.marginals.items():
        heading = variable
        for state, probability in states.items():
            error = result.standard_errors[variable][state] if result.standard_errors else None
            table.add_row(heading, state, _output.estimate(probability, error), _output.bar(probability))
            heading = ""  # only a variable's first row names it
    _output.console().print(table)


def _print_joint(rows: tuple[JointProbability, ...]) -> None:
    table = _output.table(*rows[0].states, "Probability", "", numeric=("Probability",))
    for row in rows:
        estimate = _output.estimate(row.probability, row.standard_error)
        table.add_row(*row.states.values(), estimate, _output.bar(row.probability))
    _output.console().print(table)


def _print_likeliest(likeliest: DiseaseSet) -> None:
    standing = "proved" if likeliest.proved else "the best found, and not proved"
    diseases = ", ".join(likeliest.diseases) or "no disease"
    _output.say(f"Most probable explanation ({standing}): {diseases}, at {percent(likeliest.probability)}.")
