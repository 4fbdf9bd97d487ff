"""The rules by which a patient's record becomes findings. docs/patients.md explains them."""

from differentia.vocabulary.records._rules import read_record
from differentia.vocabulary.records._statements import RecordedFinding

__all__ = ["RecordedFinding", "read_record"]
