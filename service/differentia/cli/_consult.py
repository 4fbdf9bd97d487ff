"""`differentia consult`: an interview in the terminal."""

import re
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from differentia.cli import _output
from differentia.cli._diagnose import print_diagnosis, print_triage
from differentia.cli._groups import InferenceFlags, PatientFlags, Target
from differentia.cli._suggest import Preferences, print_finish
from differentia.errors import InvalidArgumentError
from differentia.messages.answers import Diagnosis, Match, Suggestion, SuggestionResult
from differentia.messages.interview import Interview
from differentia.messages.requests import Ask, Findings, NoteRequest, SearchRequest, SuggestionRequest
from differentia.messages.values import Value
from differentia_store.network.knowledge import is_yes_or_no

_SHORT_ANSWERS = {"y": "yes", "n": "no"}
_QUIT = ("q", "quit")
_UNDO = ("u", "undo")
_SKIP = ("s", "skip", "?")
_NONE_APPLY = ("none", "no", "0")
_BETWEEN_NUMBERS = re.compile(r"[\s,;]+")
_ABOUT_RANKING = ("SHORTLIST", "SETTLING_URGENCY", "ASKING_ON")  # of a list of questions, which is not shown here
_DOUBTS = ("DOUBT_LEFT", "POOR_FIT", "DECIDED_BY_ZERO", "SLIPS_ASSUMED")  # which the end says, even if a step has
_NEAR_MATCHES = 3


def consult(
    patient: PatientFlags,
    preferences: Preferences,
    inference: InferenceFlags,
    where: Target,
    save: Annotated[Path | None, typer.Option(help="Keep the case in this .json or .jsonl file.")] = None,
) -> None:
    """Start from the complaints, and ask the best next question until the interview is finished."""
    from differentia.cases import fields_to_keep, save_case

    only = patient.read()
    request = preferences.request(only.findings, 1, inference.options())
    kept = fields_to_keep(save, patient.case) if save else {}
    with where.backend() as backend:
        if request.findings.record:  # so that it can be saved, and counted among the answers
            _, lexicon = backend.pin(where.network)
            findings, notices = lexicon.without_record(request.findings)
            request = replace(request, findings=findings)
            _output.print_notices(notices)
        ask = only.asking(backend.asking, where.network)
        interview = Interview(ask, _with_complaints(ask, request))
        warned: set[str] = set()
        while True:
            request, result = interview.steps[-1]
            if save:
                save_case(save, request.findings, kept)
            question = interview.question()
            if question is None:
                _print_end(result, warned)
                break
            _print_step(result, warned, is_first=len(interview.steps) == 1)
            if not _take_answer(interview, question):
                _output.warn("The interview is not finished, so the answer above is not final.")
                break
    if save:
        _output.say(f"The case is in {save}. Use it with --case.")


def _print_step(result: SuggestionResult, warned: set[str], is_first: bool) -> None:
    """Print the differential, with the warnings that are not yet among those `warned` of."""
    news = []
    for text, code in zip_longest(result.warnings, result.warning_codes):  # an older server sends no codes
        is_expected = code in _ABOUT_RANKING or (is_first and code == "NO_FINDINGS")
        if text not in warned and not is_expected:
            news.append(text)
    warned.update(news)
    triage = result.triage and replace(result.triage, advice="")  # which waits for the end
    print()
    print_diagnosis(Diagnosis(result.revision, result.diseases, result.report, tuple(news), triage=triage))


def _print_end(result: SuggestionResult, warned: set[str]) -> None:
    doubts = [text for text, code in zip(result.warnings, result.warning_codes, strict=False) if code in _DOUBTS]
    _print_step(replace(result, triage=None), warned | set(doubts), is_first=False)
    print()
    print_finish(result)
    print_triage(result.triage)
    _output.print_warnings(doubts)


def _read(prompt: str) -> str | None:
    """Return the line that is typed, or None at the end of the input, or on Ctrl-C."""
    try:
        return input(_output.inert(prompt)).strip()
    except (EOFError, KeyboardInterrupt):
        print()
        return None


def _with_complaints(ask: Ask, request: SuggestionRequest) -> SuggestionRequest:
    """With no findings given, ask for the complaints."""
    if request.findings.with_settings_of(Findings()) != Findings():
        return request
    while complaint := _read("A complaint, or Enter to go on: "):
        request = replace(request, findings=_understood(ask, complaint).joined(request.findings))
    return request


def _understood(ask: Ask, complaint: str) -> Findings:
    """Take the words as one finding's name, or else as a note."""
    matches = ask(SearchRequest(complaint, "finding", _NEAR_MATCHES)).matches
    if matches and matches[0].score == 1 and matches[0].status in ("", "present", "absent"):
        return _findings_in(matches[0])

    note = ask(NoteRequest(complaint))
    if note.present or note.absent or note.findings:
        readings = [f"{mention.name} ({mention.value or mention.status})" for mention in note.mentions]
        _output.say(f"Read as: {', '.join(readings)}. Add anything that was missed.")
    elif matches:
        near = " or ".join(repr(match.name) for match in matches)
        _output.warn(f"Did you mean {near}?")
    else:
        _output.warn("The network has nothing like that.")
    return Findings(note.present, note.absent, tuple(note.findings.items()))


def _findings_in(match: Match) -> Findings:
    if match.value is not None:
        return Findings(observations=((match.id, match.value),))
    if match.status == "absent":
        return Findings(absent=(match.id,))
    return Findings(present=(match.id,))


def _is_a_group(question: Suggestion) -> bool:
    """The last finding that is left of a group is asked on its own."""
    return len(question.ticks) > 1


def _prompt(question: Suggestion) -> str:
    if _is_a_group(question):
        lines = [f"  {number}. {tick.name}" for number, tick in enumerate(question.ticks, start=1)]
        return "\n".join([question.group, *lines, "[the numbers of all that apply, none, skip, undo, quit] "])
    wording = question.question
    if wording in ("", question.name):
        wording = f"{_output.label(question.id, question.name)}?"
    return f"{wording} [{_choices(question)}, skip, undo, quit] "


def _choices(question: Suggestion) -> str:
    states = tuple(answer.state for answer in question.answers)
    if any(answer.label for answer in question.answers):
        return ", ".join(answer.label for answer in question.answers)
    if all(state.startswith(("below ", "above ")) for state in states):
        return "a number"
    if is_yes_or_no(states) or states in (("absent",), ("present",)):
        return "yes, no"
    return ", ".join(states)


def _take_answer(interview: Interview, question: Suggestion) -> bool:
    """Ask until there is an answer, or the last one is undone. Return False to stop the interview."""
    states = {} if _is_a_group(question) else _states_by_name(question)
    prompt = _prompt(question)
    while (typed := _read(prompt)) is not None:
        # A state's name is that state, even if it is also one of the words below.
        word = "" if typed.casefold() in states else typed.casefold()
        if word in _QUIT:
            return False
        if not typed:
            _output.warn("Type one of the answers in brackets.")
        elif word not in _UNDO:
            value = states.get(typed.casefold()) or _SHORT_ANSWERS.get(word, typed)
            if _is_accepted(interview, question, None if word in _SKIP else value):
                return True
        elif len(interview.steps) > 1:
            interview.steps.pop()
            return True
        else:
            _output.warn("There is nothing to undo.")
    return False


def _states_by_name(question: Suggestion) -> dict[str, str]:
    """Return the states by their folded names and labels. The labels are what is shown, so they win."""
    by_name = {answer.state.casefold(): answer.state for answer in question.answers}
    by_label = {answer.label.casefold(): answer.state for answer in question.answers if answer.label}
    return by_name | by_label


def _is_accepted(interview: Interview, question: Suggestion, value: str | None) -> bool:
    try:
        interview.answer(_ticked(question, value) if _is_a_group(question) else {question.id: value})
    except InvalidArgumentError as error:
        _output.warn(str(error))
        return False
    return True


def _ticked(question: Suggestion, typed: str | None) -> dict[str, Value]:
    """Read the numbers of the findings that apply. The others are denied."""
    ids_by_number = {str(number): tick.id for number, tick in enumerate(question.ticks, start=1)}
    if typed is None:
        return dict.fromkeys(ids_by_number.values())
    if typed.casefold() in _NONE_APPLY:
        return dict.fromkeys(ids_by_number.values(), False)
    numbers = set(_BETWEEN_NUMBERS.split(typed.strip(",;. ")))
    if not numbers <= ids_by_number.keys():
        raise InvalidArgumentError(f"Type numbers from 1 to {len(ids_by_number)}, such as 1 2, or else none.")
    return {finding: number in numbers for number, finding in ids_by_number.items()}
