"""Sorting resources by the patient that they are about. `_subjects.py` tells who is who."""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import count
from typing import Any

import msgspec

from differentia.cases.fhir._chart import read_chart
from differentia.cases.fhir._references import (
    deleted_by,
    identifiers_of,
    is_resource,
    objects_in,
    reference_to,
    referent_of,
    target_of,
)
from differentia.cases.fhir._resources import Filed, Resource
from differentia.cases.fhir._subjects import Subjects
from differentia.errors import InvalidArgumentError
from differentia.messages.cases import Case, case_error
from differentia.messages.notices import Notice
from differentia.messages.records import Timespan
from differentia.messages.requests import Checkpoint, Findings, never_stop
from differentia.vocabulary import listed

FURTHER_PAGE = "further page of the Bundle, not fetched"
_KINDS_READ = ("Patient", "Observation", "DiagnosticReport", "Condition", "QuestionnaireResponse")
_OTHER_SUBJECTS = ("Group", "Device", "Location", "Organization", "Practitioner", "RelatedPerson")
_KIND = re.compile("([A-Z][a-z]+){1,8}")
_NOBODY = ""  # a subject that is not stated
_NO_PATIENT = "\0"  # a subject such as a device or a group
_DEEPEST_BUNDLE = 8
_INCOMPLETE = Notice(
    "RECORD_DOUBT", "The server reported a problem in an OperationOutcome, so the records may be incomplete."
)


class Patients:
    """Takes resources in any order, and gives a case for each patient.

    An export can outgrow memory, so its resources wait in SQLite's temporary file, which has no name.
    """

    def __init__(self, checkpoint: Checkpoint = never_stop) -> None:
        self._checkpoint = checkpoint
        self._rows = sqlite3.connect("", check_same_thread=False)
        self._rows.execute("CREATE TABLE rows (subject, place, content)")
        self._servers: dict[str, set[str]] = {}  # by subject, in the order of the input
        self._unread_kinds = defaultdict[str, Counter[str]](Counter)  # by subject
        self._subjects = Subjects()
        self._case_ids: dict[str, str] = {}  # by subject
        self._deleted: set[tuple[str, str]] = set()  # kinds and ids
        self._unnamed = count()
        self._notices: tuple[Notice, ...] = ()  # for every patient
        self.gaps = Counter[str]()  # what any of the patients may be missing

    def add(self, resource: Mapping[str, Any], place: str, url: object = "", depth: int = _DEEPEST_BUNDLE) -> None:
        """Take a resource, or all those of a Bundle. `place` is where it is in the input, for messages."""
        if resource["resourceType"] != "Bundle":
            self._file(resource, place, url)
            return
        if resource.get("type") == "history" or not depth:
            raise InvalidArgumentError("A Bundle of past versions, or one nested so deeply, is not read.")
        if any(link.get("relation") == "next" for link in objects_in(resource, "link")):
            self.gaps[FURTHER_PAGE] = 1
        entries = objects_in(resource, "entry")
        self._deleted.update(filter(None, map(deleted_by, entries)))
        for entry in entries:
            if entry.get("resource") is None:
                continue
            if not is_resource(entry["resource"]):
                raise InvalidArgumentError("This is not valid FHIR R4: a resource in the Bundle has no resourceType.")
            self.add(entry["resource"], place, entry.get("fullUrl"), depth - 1)

    def _file(
        self, resource: Mapping[str, Any], place: str, url: object, holder: str = "", holders_subject: str = _NOBODY
    ) -> None:
        """Store a resource under its subject. One that is contained has its `holder`'s prefix before its name."""
        self._checkpoint()
        kind = resource["resourceType"]
        if not _KIND.fullmatch(kind):
            raise InvalidArgumentError(f"This is not valid FHIR R4: there is no resourceType {kind[:40]!r}.")
        if kind == "OperationOutcome":
            self._note_failures(resource)
            return
        server, _, name_in_url = target_of(url)
        resource_id = str(resource.get("id") or "")
        names = [holder + name for name in dict.fromkeys([name_in_url, resource_id]) if name]
        prefix = holder or self._prefix_of_contained(kind, names)

        if kind == "Patient":
            subject = names[0] if names else prefix
            self._case_ids[subject] = "" if holder else resource_id
            self._subjects.add_patient(resource, subject, names, server)
        else:
            self._note_if_no_patient(resource, names, str(url).startswith("urn:"), prefix)
            server, subject = self._subject_of(resource, server, prefix, holders_subject)
        if kind not in _KINDS_READ or subject == _NO_PATIENT:
            self._unread_kinds[subject][kind[:80]] += 1
            return
        servers = self._servers.setdefault(subject, set())
        if server:
            servers.add(server)

        contained = [] if holder else _contained_in(resource)
        members = _members_of(resource, prefix) + [f"{prefix}{inner['id']}" for inner in contained]
        reference = names[0] if holder else reference_to(kind, resource_id, url)
        self._store(resource, subject, place, reference, names, members)
        for inner in contained:
            self._file(inner, place, "", prefix, subject)

    def _prefix_of_contained(self, kind: str, names: list[str]) -> str:
        name = names[0] if names else next(self._unnamed)
        return f"{kind}/{name}#"

    def _note_failures(self, outcome: Mapping[str, Any]) -> None:
        """Note a server's report that it left something out. It does not say whose."""
        if any(issue.get("severity") not in ("information", "success") for issue in objects_in(outcome, "issue")):
            self._notices = (_INCOMPLETE,)

    def _note_if_no_patient(self, resource: Mapping[str, Any], names: list[str], has_urn: bool, prefix: str) -> None:
        kind = resource["resourceType"]
        if kind in _OTHER_SUBJECTS:
            self._subjects.add_other_thing([*names, *identifiers_of(resource)])
        elif has_urn:
            self._subjects.add_other_thing(names[:1])
        if kind in _KINDS_READ:
            things = [
                inner for inner in objects_in(resource, "contained") if inner.get("resourceType") in _OTHER_SUBJECTS
            ]
            self._subjects.add_other_thing(f"{prefix}{thing.get('id')}" for thing in things)

    def _subject_of(self, resource: Mapping[str, Any], server: str, prefix: str, default: str) -> tuple[str, str]:
        """Return the server of the resource's patient, if that is known, and the subject."""
        reference = resource.get("subject") or resource.get("patient")
        if not reference:
            return "", default
        if not isinstance(reference, Mapping):
            reference = {"reference": reference}
        target = referent_of(reference)
        if target.kind not in ("Patient", ""):
            return "", _NO_PATIENT
        if target.name.startswith("#"):
            return "", prefix + target.name[1:]
        if not target.name:
            return "", str(reference.get("display") or default)

        if target.kind:
            self._subjects.add_reference_to_patient(target.name)
        if "|" in target.name:  # an identifier, which is the same on every server
            return "", target.name
        self._case_ids.setdefault(target.name, target.name)
        is_relative = str(reference.get("reference")).startswith("Patient/")
        return server if is_relative else target.server, target.name

    def _store(
        self,
        resource: Mapping[str, Any],
        subject: str,
        place: str,
        reference: str,
        names: list[str],
        members: list[str],
    ) -> None:
        try:
            content = msgspec.json.encode((dict(resource, contained=None, text=None), reference, names, members))
        except (TypeError, UnicodeError, RecursionError) as error:
            raise InvalidArgumentError(f"This is not valid FHIR R4: {error}.") from None
        # SQLite refuses text with a lone surrogate, which `ascii` escapes.
        self._rows.execute("INSERT INTO rows VALUES (?, ?, ?)", (ascii(subject), ascii(place)[1:-1], content))

    def cases(self, numbers: Iterator[int], span: Timespan, place: str = "") -> Iterator[Case]:
        """Give a case for each patient. What names no patient belongs to the only one, or else is a bad case."""
        with closing(self._rows):
            self._rows.execute("CREATE INDEX subjects ON rows (subject)")
            patients = self._subjects_by_patient()
            for patient, subjects in patients.items():
                number = next(numbers)
                case_id = self._case_ids.get(patient) or str(number)
                try:
                    if patient == _NOBODY and len(patients) > 1:
                        raise InvalidArgumentError("Some resources have no subject, and there are several patients.")
                    if len(self._subjects.candidates(patient)) > 1:
                        raise InvalidArgumentError("Some resources name an identifier that several patients have.")
                    yield self._case(case_id, subjects, span)
                except InvalidArgumentError as error:
                    yield Case(case_id, error=case_error(error, place))

    def _subjects_by_patient(self) -> dict[str, list[str]]:
        self._subjects.merge_linked()
        patients: dict[str, list[str]] = {}
        for subject in list(self._servers):
            candidates = self._subjects.candidates(subject)
            if not candidates:
                self._set_aside(subject)
                continue
            patient = candidates.pop() if len(candidates) == 1 else subject
            patients.setdefault(patient, []).append(subject)
        named = patients.keys() - {_NOBODY}
        if len(named) > 1:
            return patients
        only_patient = named.pop() if named else _NOBODY
        return {only_patient: list(dict.fromkeys([*self._servers, *self._unread_kinds]))}

    def _set_aside(self, subject: str) -> None:
        """Count as unread the resources of a subject that has turned out to be no patient."""
        for (content,) in self._rows.execute("SELECT content FROM rows WHERE subject = ?", [ascii(subject)]):
            document, *_ = msgspec.json.decode(content)
            self._unread_kinds[_NO_PATIENT][document["resourceType"]] += 1
        del self._servers[subject]
        self._rows.execute("DELETE FROM rows WHERE subject = ?", [ascii(subject)])

    def _case(self, case_id: str, subjects: list[str], span: Timespan) -> Case:
        servers = {server for subject in subjects for server in self._servers.get(subject, ())}
        if len(servers) > 1:
            raise InvalidArgumentError("Patients of two servers have this id, and may be two people.")
        chart: list[Filed] = []
        unread = Counter[str]()
        for subject in subjects:
            chart.extend(self._load(subject))
            unread.update(self._unread_kinds.get(subject, ()))
        left_out = Counter({f"of another kind or subject ({listed(sorted(unread))})": unread.total()}) + self.gaps
        record = read_chart(chart, left_out, span)
        diagnosis = tuple(dict.fromkeys(codes[0] for codes in record.diagnoses))
        return Case(case_id, Findings(record=record), diagnosis or None, notices=self._notices)

    def _load(self, subject: str) -> Iterator[Filed]:
        query = "SELECT place, content FROM rows WHERE subject = ? ORDER BY rowid"
        for place, content in self._rows.execute(query, [ascii(subject)]):
            self._checkpoint()
            document, reference, names, members = msgspec.json.decode(content)
            kind = document["resourceType"]
            identifiers = identifiers_of(document)
            if any((kind, name) in self._deleted for name in (*names, *identifiers)):
                document["status"] = "cancelled"
            try:
                resource = msgspec.convert(_without_nulls(document), Resource, strict=False)
            except (msgspec.ValidationError, RecursionError) as error:
                name = f"{kind}/{str(document.get('id', ''))[:64]}".rstrip("/")
                raise InvalidArgumentError(f"{place}{name} is not valid FHIR R4: {error}.") from None
            yield Filed(resource, reference, names, identifiers, members)


def _contained_in(resource: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Return the contained resources that are read, each with an id: a result's members, and any Patient."""
    holds_results = resource["resourceType"] in ("DiagnosticReport", "Observation")
    contained: list[Mapping[str, Any]] = []
    for position, inner in enumerate(objects_in(resource, "contained")):
        if is_resource(inner) and (holds_results or inner["resourceType"] == "Patient"):
            contained.append({**inner, "id": inner.get("id") or f"({position})"})
    return contained


def _members_of(resource: Mapping[str, Any], prefix: str) -> list[str]:
    """Return the names of the results that a report or a panel refers to."""
    members = []
    for reference in objects_in(resource, "result") + objects_in(resource, "hasMember"):
        name = referent_of(reference).name
        members.append(prefix + name[1:] if name.startswith("#") else name)
    return members


def _without_nulls(value: Any) -> Any:
    """Drop the nulls from JSON. FHIR has none, but tools that write it from tables or classes do."""
    if isinstance(value, dict):
        return {key: _without_nulls(member) for key, member in value.items() if member is not None}
    if isinstance(value, list):
        return [_without_nulls(member) for member in value if member is not None]
    return value
