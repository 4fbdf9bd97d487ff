"""Notes as general practitioners type them. The notes here are model-written."""

import pytest

from differentia import read_note
from differentia_store.network import Network, Table, Variable
from tests.service.notes.clinic import CLINIC

# A note, and then each mention's id and status, in order.
READINGS = """
    Cough: No  Rash: Yes | cough absent, rash present
    Cough: [ ] yes [x] no | cough absent
    Cough: yes / no | cough uncertain
    Cough:  Rash: no | cough uncertain, rash absent
    [x] cough [ ] rash | cough present, rash uncertain
    +cough -rash | cough present, rash absent
    - cough\\n- rash | cough present, rash present
    cough + rash | cough present, rash present
    cough -ve, rash +ve | cough absent, rash present
    Nil cough | cough absent
    Afebrile | fever absent
    No cough/rash/headache | cough absent, rash absent, headache absent
    No cough, rash | cough absent, rash uncertain
    Denies cough, endorses rash | cough absent, rash present
    No severe headache | headache uncertain
    No headache on coughing | headache absent, cough uncertain
    Never had a headache | headache absent
    Cough last week, now settled | cough past
    Vomited on Monday. Now resolved. | vomiting past
    PMH: headaches\\n\\nCough since yesterday | headache past, cough present
    2/7 history of cough | cough_days present, cough present
    No rash.\\nPlan:\\nfluids\\n\\nRed flags: rash, vomiting | rash absent, rash hypothetical, vomiting hypothetical
    Come back if:\\n- rash\\n- vomiting | rash hypothetical, vomiting hypothetical
    Allergies: penicillin (rash) | rash hypothetical
    No known allergies, no cough | cough absent
    No exposure to ticks, no rash | rash absent
    Paracetamol for headache prn | headache hypothetical
    Taking cough syrup. Has hay fever. | cough uncertain
    Flatmate has a cough | cough relative
    Zodiac: rash | rash uncertain
    Rashes on both arms, vomited twice | rash present, vomiting present
    CP and back/loin pain | chest_pain present, back_pain present, loin_pain present
    No N&V | nausea absent, vomiting absent
    Amelia has a rash | amelia uncertain, rash present
    Spine straight |
    Family history:\\nCardiac:\\nchest pain | chest_pain relative
    Cough. Stopped smoking. | cough present
    Cough last week. The cough has resolved. | cough uncertain, cough past
    Cough\\nUpdate: no cough | cough uncertain, cough uncertain
    Cough\\nChest: no cough | cough present, cough absent
    ROS\\nGI: no nausea, vomiting, rash | nausea absent, vomiting absent, rash absent
    cough - no\\nrash since monday | cough absent, rash present
    cough no\\nrash since monday | cough absent, rash present
    PMH - back pain 2018, nil else | back_pain past
    Headahce, no cp | headache present, chest_pain absent
    SH: teacher, has a cough accompanied by vomiting | cough present, vomiting present
    Nausea/vomiting: no | nausea absent, vomiting absent
    Cough, rash - nil | cough uncertain, rash absent
    -N/V | nausea absent, vomiting absent
    °cough °rash | cough absent, rash absent
    Cough\\nNo\\n\\nRash\\nYes | cough absent, rash present
    Any cough?\\nNo | cough absent
    Vomiting x0 | vomiting absent
    Denies cough; rash | cough absent, rash uncertain
    Pertinent negatives include cough and rash. | cough absent, rash absent
    There has been no cough, rash, nausea or loin\\npain. | cough absent, rash absent, nausea absent, loin_pain absent
    eating and drinking as usual, no cough/rash\\nheadache | cough absent, rash absent, headache present
    Never had a headache this bad | headache uncertain
    Can't eat without vomiting | vomiting uncertain
    covid neg cough 3/7 | cough uncertain
    Aware to report chest pain | chest_pain uncertain
    Discussed red flags. Rash, vomiting. | rash uncertain, vomiting uncertain
    Educated on sepsis symptoms: rash | rash hypothetical
    Home once afebrile | fever uncertain
    Seen in chest pain clinic | chest_pain uncertain
    The pain came back |
    Last time she had a rash | rash past
    Nobody else has a rash | rash relative
    45 year old teacher with a rash | age present, rash present
"""


@pytest.mark.parametrize("line", READINGS.strip().splitlines())
def test_each_mention_has_its_status_with_any_line_break(line):
    text, _, expected = line.strip().partition(" |")
    for line_break in ("\n", "\r\n", "\r"):
        mentions = read_note(CLINIC, text.replace("\\n", line_break)).mentions
        assert ", ".join(f"{mention.id} {mention.status}" for mention in mentions) == expected.strip()


def test_a_mention_says_why():
    note = read_note(CLINIC, "Denies rash. Son has a cough.\nPlan: fluids for vomiting")
    assert [mention.cue for mention in note.mentions] == ["denies", "son", "plan"]


def test_what_is_affirmed_and_then_denied_is_left_out():
    note = read_note(CLINIC, "Cough and rash. No cough.")
    assert (note.present, note.absent) == (("rash",), ())
    assert note.warning_codes == ("MENTIONS_DIFFER",)


def test_a_plain_question_stands_for_a_name_and_any_other_is_pointed_out():
    findings = [
        Variable("f1", question="Do you have a sore throat?"),
        Variable("f2", question="Do you have a rash or have you been near someone with one?"),
    ]
    note = read_note(Network(findings, [Table([], [0.9, 0.1])] * 2), "Sore throat and a rash.")
    assert note.present == ("f1",)
    assert note.warning_codes == ("NAMELESS_FINDINGS",)
    assert note.warnings[0].endswith("f2.")
