"""One patient, from a file or a record together with the findings that are given outright."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from differentia.cases._input import json_documents
from differentia.cases._json_input import Document, cases_of, documents_in
from differentia.cases._reading import Reading
from differentia.messages.cases import Case
from differentia.messages.notices import Notice
from differentia.messages.patient import OnePatient, only_patient
from differentia.messages.requests import Checkpoint, DateArgument, Findings, Question, never_stop, options_from

Asked = TypeVar("Asked", bound=Question[Any])
_OUTRIGHT = ("present", "absent", "observations", "genes", "skip_unknown", "error_rate")


def _documents(sources: Sequence[object]) -> Iterator[Document]:
    for source in sources:
        if isinstance(source, str | PathLike):
            documents, _ = json_documents(Path(source))
            yield from documents
        else:
            yield from documents_in(source, is_file=True)


def cases_with(
    outright: Findings,
    sources: Sequence[object],
    since: DateArgument = None,
    until: DateArgument = None,
    checkpoint: Checkpoint = never_stop,
) -> list[Case]:
    """Read all the cases of some small files, folders or JSON values, and correct each by the `outright` findings."""
    reading = Reading(since=since, until=until)
    if not sources:
        reading.require_no_dates()
        return [Case("", outright)]
    cases = cases_of(_documents(sources), reading, checkpoint)
    return [replace(case, findings=case.findings.corrected_by(outright)) for case in cases]


def question_from(
    kind: type[Asked],
    *,
    options: Mapping[str, Any],
    case: object = None,
    since: DateArgument = None,
    until: DateArgument = None,
    notices: tuple[Notice, ...] = (),
    checkpoint: Checkpoint = never_stop,
    **arguments: Any,
) -> tuple[Asked, OnePatient]:
    """Make a question from Python's keyword arguments. Ask it through the patient, who may have saved settings.

    `notices` are those of the outright findings, if they were decoded from JSON.
    """
    outright = Findings(**{name: arguments.pop(name) for name in _OUTRIGHT if name in arguments})
    if case is None and not (since or until or notices):  # the usual call, which should cost next to nothing
        return kind(**arguments, findings=outright, options=options_from(options)), OnePatient(Case("", outright))
    sources = [] if case is None else [case]
    patient = only_patient(cases_with(outright, sources, since, until, checkpoint))
    if notices:
        patient = OnePatient(replace(patient.case, notices=(*notices, *patient.case.notices)))
    return kind(**arguments, findings=patient.findings, options=options_from(options)), patient
