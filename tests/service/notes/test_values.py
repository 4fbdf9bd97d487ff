"""Ages, measurements, durations and states, in a note and in a search."""

import pytest

from differentia import diagnose, read_note, search
from tests.service.notes.clinic import CLINIC


@pytest.mark.parametrize(
    ("text", "findings"),
    [
        ("61 year old male with a rash", {"age": 61, "sex": "male"}),
        ("14-year-old boy", {"age": 14, "sex": "male"}),
        ("54F", {"age": 54, "sex": "female"}),
        ("6 month old with a rash", {"age": 0.5}),
        ("Age: 61  Sex: M", {"age": 61, "sex": "male"}),
        ("His 6 year old son is well.", {}),
        ("9m girl", {}),
        ("Target BP 130/80", {}),
        ("Fetal heart rate 140", {}),
        ("Temp 38.5 last night, now 36.8", {}),
        ("CRP (0-5) 12", {}),
        ("Left-sided headache, cough 3/7. No headache or cough.", {}),
        ("CRP-12", {"crp": 12}),
        ("CRP -12", {}),
        ("Coughing 24/7", {}),
        ("Temp 38.5", {"fever": 38.5}),
        ("Temp 38,5", {"fever": 38.5}),
        ("Temp 101.3F", {"fever": 38.5}),
        ("Fever of 104", {"fever": 40}),
        ("T 37.1, HR88, BP 150/90", {"fever": 37.1, "pulse": 88, "sbp": 150}),
        ("Return if temp 39", {}),
        ("CK 18,400 U/L", {"ck": 18_400}),
        ("CK was 250 U/L last year", {}),
        ("CRP 12 mg/dL", {"crp": 120}),
        ("CRP <5", {"crp": "<5"}),
        ("CRP 120 -> 40", {}),
        ("CRP 120. CRP 40.", {}),
        ("Glucose 180", {}),
        ("Glucose 180 mg/dL", {}),
        ("3/7 cough", {"cough_days": 3}),
        ("Cough for two weeks", {"cough_days": 14}),
        ("Cough, rash for two weeks", {}),
        ("Severe breathlessness", {"breathlessness": "severe"}),
        ("Mildly breathless", {"breathlessness": "mild"}),
        ("Cough duration: 3 days", {"cough_days": 3}),
        ("Side of headache: left", {"side": "left"}),
        ("Breathless", {"breathlessness": ("mild", "severe")}),
        ("No breathlessness", {"breathlessness": "none"}),
        ("Left-sided headache", {"side": "left"}),
        ("Headache, left work early", {}),
    ],
)
def test_a_value_is_read_only_where_it_is_sure(text, findings):
    note = read_note(CLINIC, text)
    assert note.findings == findings
    expected = diagnose(CLINIC, note.present, note.absent, observations=findings)
    assert diagnose(CLINIC, case=note.to_dict()).report.log_evidence == expected.report.log_evidence


def test_a_unit_that_is_assumed_is_pointed_out():
    assert read_note(CLINIC, "CRP 45").warning_codes == ("ASSUMED_UNIT",)
    assert read_note(CLINIC, "CRP 45 mg/L, temp 38").warning_codes == ()


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("vomiting", ("vomiting", "", None)),
        ("denies vomiting", ("vomiting", "absent", None)),
        ("no vom", ("vomiting", "absent", None)),
        ("afebrile", ("fever", "absent", None)),
        ("fever 36.5", ("fever", "absent", 36.5)),
        ("temp 39", ("fever", "present", 39)),
        ("crp 12 mg/dl", ("crp", "present", 120)),
        ("no sense of smell", ("loss_of_smell", "", None)),
        ("severe breathlessness", ("breathlessness", "present", "severe")),
        ("mother has headache", ("headache", "relative", None)),
        ("cough resolved", ("cough", "past", None)),
        ("male", ("sex", "present", "male")),
    ],
)
def test_a_search_takes_a_denial_and_a_value(text, best):
    matches = search(CLINIC, text).matches
    assert (matches[0].id, matches[0].status, matches[0].value) == best
    assert "nevus" not in [match.id for match in matches]
