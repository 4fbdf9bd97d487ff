"""Patients from FHIR R4's JSON. `Patients` sorts resources by patient, and `read_chart` makes one patient's record."""

from differentia.cases.fhir._patients import FURTHER_PAGE, Patients
from differentia.cases.fhir._references import is_resource, objects_in, stands_alone
from differentia.cases.fhir._searches import record_codes, searches_for
