"""`differentia consult`: an interview in the terminal."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import typer
from msgspec.structs import replace

from differentia._cases import holds_findings
from differentia._phenopackets import is_phenopacket, patients_of
from differentia._requests import Ask, Findings, SearchRequest, SuggestionRequest
from differentia._results import Diagnosis, Suggestion, SuggestionResult
from differentia.cli import _options, _output
from differentia.cli._diagnose import print_diagnosis
from differentia.cli._groups import Connection, Inference, Patient
from differentia.cli._suggest import Preferences
from differentia.errors import InvalidArgumentError
from differentia_store.network._states import absent_and_present

_LITTLE_GAIN, _NO_GAIN = 0.02, 0.001
_SHORT_ANSWERS = {"y": "yes", "n": "no"}

Step = tuple[SuggestionRequest, SuggestionResult]


def consult(
    patient: Patient,
    preferences: Preferences,
    inference: Inference,
    connection: Connection,
    min_gain: Annotated[
        float | None,
        typer.Option(
            min=0,
            metavar="BITS",
            help="Stop when no question gains this. Default: 0.02, or less if all gains are small.",
        ),
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Keep the case in this .json or .jsonl file.")] = None,
    network: _options.NetworkName = "",
    db: _options.Database = None,
) -> None:
    """Start from the complaints, and ask the best next question until more would gain little."""
    if save and (save.suffix.lower() not in (".json", ".jsonl") or not save.parent.is_dir()):
        raise InvalidArgumentError(f"{save}: The case must go in a .json or .jsonl file, in a folder that exists.")
    if save and save.exists() and not (patient.case and patient.case.exists() and save.samefile(patient.case)):
        raise InvalidArgumentError(f"{save} exists. To go on with it, add --case {save}; or name another file.")
    request = preferences.request(patient.findings(), 1, inference.options())
    kept = _other_fields(save) if save and save.exists() else {}
    with connection.asking(db, network) as ask:
        steps = [_opening(ask, request)]
        said: set[str] = set()
        if min_gain is None:  # among thousands of rare findings, even the best question gains little
            min_gain = min(
                [_LITTLE_GAIN, *(max(each.information_gain / 10, _NO_GAIN) for each in steps[0][1].suggestions)]
            )
        while True:
            request, result = steps[-1]
            if save:
                _save(save, request.findings, kept)
            news = [each for each in result.warnings if each not in said and not each.startswith("Of ")]
            said.update(news)
            print()
            print_diagnosis(Diagnosis(result.revision, result.diseases, result.report, tuple(news)))
            best = next((each for each in result.suggestions if each.information_gain >= min_gain), None)
            if best is None:
                _output.say("No further question would gain much.", "bold")
            if best is None or not _interview(ask, steps, best):
                break
    if save:
        _output.say(f"The case is in {save}. Use it with --case.")


def _read(prompt: str) -> str | None:
    """Return None at the end of the input, or on Ctrl-C."""
    try:
        return input(prompt).strip()
    except (EOFError, KeyboardInterrupt):
        print()
        return None


def _opening(ask: Ask, request: SuggestionRequest) -> Step:
    """With no findings given, ask for the complaints."""
    if replace(request.findings, skip_unknown=False) == Findings():
        while complaint := _read("One complaint, or Enter to go on: "):
            matches = ask(SearchRequest(complaint, "finding", 3)).matches
            if matches and matches[0].score == 1:
                request = replace(request, findings=Findings((matches[0].id,)).joined(request.findings))
            else:
                near = " or ".join(repr(each.name) for each in matches)
                _output.warn(f"Did you mean {near}?" if near else "The network has nothing like that.")
    return request, ask(request)


def _choices(question: Suggestion) -> str:
    states = [answer.state for answer in question.answers]
    if all(state.startswith(("below ", "above ")) for state in states):
        return "a number"
    return "yes, no" if len(states) == 2 and None not in absent_and_present(states) else ", ".join(states)


def _interview(ask: Ask, steps: list[Step], question: Suggestion) -> bool:
    """Change `steps` by one answer. Return False to stop."""
    request, states = steps[-1][0], {answer.state.casefold() for answer in question.answers}
    prompt = f"{_output.label(question.id, question.name)}? [{_choices(question)}, skip, undo, quit] "
    while (answer := _read(prompt)) is not None:
        word = "" if answer.casefold() in states else answer.casefold()
        if word in ("q", "quit"):
            break
        if word in ("u", "undo") and len(steps) > 1:
            steps.pop()
            return True
        if word in ("u", "undo") or not answer:
            _output.warn("There is nothing to undo." if answer else "Type one of the answers in brackets.")
            continue
        if word in ("s", "skip", "?"):
            changed = replace(request, exclude=(*request.exclude, question.id))
        else:
            seen = Findings(observations=((question.id, _SHORT_ANSWERS.get(word, answer)),))
            changed = replace(request, findings=seen.joined(request.findings))
        try:
            steps.append((changed, ask(changed)))
        except InvalidArgumentError as error:
            _output.warn(str(error))
        else:
            return True
    return False


def _other_fields(path: Path) -> dict[str, object]:
    """Return what must survive when a saved case is written again."""
    record = msgspec.json.decode(path.read_text("utf-8-sig"))
    if not isinstance(record, dict) or patients_of(record) != [record] or is_phenopacket(record):
        raise InvalidArgumentError(f"{path} is not a plain case, and saving would lose parts of it. Name another file.")
    record = {key.casefold() if key.casefold() == "id" else key: value for key, value in record.items()}
    return {key: value for key, value in record.items() if not holds_findings(key, value)}


def _save(path: Path, findings: Findings, kept: dict[str, object]) -> None:
    from differentia_store.formats._files import errors_about, write_bytes

    def answered(word: str) -> Sequence[str]:
        return [name for name, value in reversed(findings.observations) if value == word]

    case = {
        "id": path.stem,
        **kept,
        "present": [*findings.present, *answered("yes")],
        "absent": [*findings.absent, *answered("no")],
        "findings": {name: value for name, value in findings.observations if value not in ("yes", "no")},
    }
    with errors_about(path, InvalidArgumentError):
        write_bytes(path, msgspec.json.encode(case) + b"\n")
