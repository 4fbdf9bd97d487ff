"""The rules by which a patient's record becomes findings. docs/records.md explains them."""

from differentia.vocabulary.records._follow_ups import DatedValue, unasked_findings
from differentia.vocabulary.records._rules import NO_RECORD, RecordReading, read_record
from differentia.vocabulary.records._statements import RecordedFinding
from differentia.vocabulary.records._unknown_codes import ExportSurvey
from differentia.vocabulary.records._validity import is_valid
