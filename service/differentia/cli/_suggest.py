"""`differentia suggest`."""

from dataclasses import dataclass
from string import ascii_uppercase
from typing import Annotated

import typer

from differentia.cli import _options, _output
from differentia.cli._diagnose import print_triage
from differentia.cli._groups import InferenceFlags, PatientFlags, Target
from differentia.messages.answers import Suggestion, SuggestionResult
from differentia.messages.requests import DEFAULT_RISK, DEFAULT_TOP, Findings, Options, SuggestionRequest
from differentia.reports import best_chance, chance_text, percent

_DISEASES_SHOWN = 3
_WORTH_NAMING = 0.02  # the probability of a runner-up
_HEADER_CHARACTERS = 40  # half of a narrow terminal; longer names are replaced by letters
_REASONS = {
    "CONFIDENT": "The leading disease is all but certain.",
    "LITTLE_GAIN": "No further question would gain much.",
    "NO_QUESTIONS": "There is nothing left to ask.",
    "MAX_QUESTIONS": "That is as many questions as were allowed.",
    "EMERGENCY": "A red flag makes this an emergency, so no more is asked.",
    "POOR_FIT": "The findings are unlike every disease of the network, so more questions would not help.",
}


@dataclass(frozen=True)
class Preferences:
    candidate: Annotated[
        list[str] | None,
        typer.Option("--candidate", "--disease", metavar="DISEASE", help="Ask only about these. Repeatable."),
    ] = None
    exclude: Annotated[list[str] | None, typer.Option(metavar="FINDING", help="Never ask this. Repeatable.")] = None
    cost: Annotated[
        list[str] | None,
        typer.Option(metavar="FINDING=COST", help="Rank by gain over cost. Default: as stored, or 1. Repeatable."),
    ] = None
    prior: _options.Priors = None
    risk: _options.Risk = DEFAULT_RISK
    min_gain: Annotated[
        float | None, typer.Option(min=0, metavar="BITS", help="Finish when no question gains this, and not before.")
    ] = None
    max_questions: _options.MaxQuestions = None

    def request(self, findings: Findings, top: int, options: Options) -> SuggestionRequest:
        return SuggestionRequest(
            findings,
            top,
            options,
            costs=_options.numbers(self.cost, "--cost"),
            candidates=tuple(self.candidate or ()),
            priors=_options.priors(self.prior),
            exclude=tuple(self.exclude or ()),
            risk=self.risk,
            min_gain=self.min_gain,
            max_questions=self.max_questions,
        )


def suggest(
    patient: PatientFlags,
    preferences: Preferences,
    inference: InferenceFlags,
    where: Target,
    top: _options.Top = DEFAULT_TOP,
    as_json: _options.AsJson = False,
    timeout: _options.Timeout = None,
) -> None:
    """List the findings most worth asking about, and how each answer would move the leading diseases."""
    only = patient.read()
    request = preferences.request(only.findings, top, inference.options())
    with where.asking_about(only, timeout) as ask:
        result = ask(request)
    if as_json:
        _output.print_json(result)
    else:
        _print(result)


def print_finish(result: SuggestionResult) -> None:
    """Say why the interview ends, and which diseases are likely."""
    _output.say(_REASONS.get(result.finish_reason or "NO_QUESTIONS", "The interview is finished."), "bold")
    likely: list[str] = []
    for disease in result.diseases[:_DISEASES_SHOWN]:
        if best_chance(disease) >= _WORTH_NAMING or not likely:
            likely.append(f"{disease.name} {chance_text(disease)}")
    _output.say(f"Most likely: {', '.join(likely)}.", "bold")


def _print(result: SuggestionResult) -> None:
    if result.suggestions:
        _print_suggestions(result)
    if result.finished or not result.suggestions:
        print_finish(result)
    print_triage(result.triage)
    _output.print_report(result.report, result.revision, result.warnings)


def _print_suggestions(result: SuggestionResult) -> None:
    leading = result.diseases[:_DISEASES_SHOWN]
    headings = [disease.name for disease in leading]
    if sum(map(len, headings)) > _HEADER_CHARACTERS:
        headings = list(ascii_uppercase[: len(leading)])
        for letter, disease in zip(headings, leading, strict=True):
            _output.say(f"{letter}: {_output.label(disease.id, disease.name)}")

    table = _output.table("Ask about", "Bits", "Answer", "Chance", *headings, numeric=("Bits", "Chance", *headings))
    now = [chance_text(disease) if disease.observed else percent(disease.probability) for disease in leading]
    table.add_row("", "", "now", "", *now, style="bold")
    for suggestion in result.suggestions:
        subject = [_subject(suggestion), f"{suggestion.information_gain:.3f}"]
        for answer in reversed(suggestion.answers):
            afterwards = [percent(answer.diseases[disease.id]) for disease in leading]
            table.add_row(*subject, answer.label or answer.state, percent(answer.probability), *afterwards)
            subject = ["", ""]  # only a question's first row names it
    _output.console().print(table)


def _subject(suggestion: Suggestion) -> str:
    if suggestion.question in ("", suggestion.id):
        name = suggestion.id
    elif suggestion.name == suggestion.id:
        name = f"{suggestion.id}: {suggestion.question}"
    else:
        name = suggestion.name
    cost = "" if suggestion.cost == 1 else f" (costs {suggestion.cost:g})"
    return _output.label(suggestion.id, name) + cost
