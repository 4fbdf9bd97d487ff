"""Telling which subjects are one patient.

A *subject* is a name by which a resource refers to its patient. One patient can be several subjects: an id, a URL,
any number of identifiers, and the ids of records that were merged.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from differentia.cases.fhir._references import identifiers_of, objects_in, referent_of

# The kinds of link that lead from an old or a lesser record to the one to use. The others lead back, or across.
_LINKS_TO_SURVIVOR = ("replaced-by", "refer")


class Subjects:
    """Notes who is called what while resources come in any order, and answers once all have come."""

    def __init__(self) -> None:
        self._patients_called = defaultdict[str, set[str]](set)  # by each name and identifier of a Patient
        self._links: list[tuple[str, str]] = []  # a name, and that of the record that stands for the same person
        self._surely_patients: set[str] = set()
        self._other_things: set[str] = set()
        self._merged_into: dict[str, str] = {}

    def add_patient(self, patient: Mapping[str, Any], subject: str, names: Sequence[str], server: str) -> None:
        for alias in (*names, *identifiers_of(patient)):
            self._patients_called[alias].add(subject)
        for link in objects_in(patient, "link"):
            reference = link.get("other")
            if not isinstance(reference, Mapping):
                continue
            other = referent_of(reference)
            # An id on another server may be someone else's here.
            if other.name and other.kind in ("Patient", "") and other.server in ("", server):
                is_replaced = link.get("type") in _LINKS_TO_SURVIVOR
                self._links.append((subject, other.name) if is_replaced else (other.name, subject))

    def add_reference_to_patient(self, name: str) -> None:
        """Note a reference that says that it is to a Patient, who may not be among the resources."""
        self._surely_patients.add(name)

    def add_other_thing(self, names: Iterable[str]) -> None:
        """Note the names of a room, a device or the like, to which a reference may point without saying so."""
        self._other_things.update(names)

    def merge_linked(self) -> None:
        """Follow the links between Patients. Call it once, after the last resource."""
        for name, surviving_name in self._links:
            patients = self.candidates(name)
            survivors = self.candidates(surviving_name)
            if len(patients) == len(survivors) == 1 and patients != survivors:
                self._merged_into[patients.pop()] = survivors.pop()

    def candidates(self, subject: str) -> set[str]:
        """Return the patients that a subject may be: none for a thing, and several for a shared identifier."""
        if subject in self._patients_called:
            return set(map(self._survivor, self._patients_called[subject]))
        if subject in self._other_things and subject not in self._surely_patients:
            return set()
        return {self._survivor(subject)}

    def _survivor(self, patient: str) -> str:
        passed = []
        while patient in self._merged_into:
            passed.append(patient)
            patient = self._merged_into[patient]
        self._merged_into.update(dict.fromkeys(passed, patient))  # so that a long chain is walked once
        return patient
