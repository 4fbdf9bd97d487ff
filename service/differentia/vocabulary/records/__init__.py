"""The rules by which a patient's record becomes findings. docs/patients.md explains them."""

from differentia.vocabulary.records._follow_ups import DatedValue, unasked_findings
from differentia.vocabulary.records._rules import read_record
from differentia.vocabulary.records._statements import RecordedFinding

__all__ = ["DatedValue", "RecordedFinding", "read_record", "unasked_findings"]
