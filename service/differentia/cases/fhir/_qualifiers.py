"""What stands beside a value, and may change its meaning: an interpretation, a component, or the text of a code."""

import re
from collections.abc import Sequence

from differentia.cases.fhir._codes import coded_answers, codes_of, values_of
from differentia.cases.fhir._resources import CodedValue, Concept
from differentia.messages.records import ABSENT, PRESENT, Statement
from differentia.vocabulary.values import recorded_yes_or_no
from differentia_store.network.states import fold

# These tell what a finding is like, and so take it as present.
_DESCRIBING_WORDS = frozenset(
    "mild moderate severe left right bilateral acute chronic intermittent constant persistent confirmed "  # noqa: SIM905
    "abnormal high low critical".split()
)
_DESCRIBING_CODES = frozenset(
    {"SNOMED:255604002", "SNOMED:6736007", "SNOMED:24484000"}  # mild, moderate, severe
    | {"LOINC:LA6752-5", "LOINC:LA6751-7", "LOINC:LA6750-9"}  # the same
    | {"SNOMED:7771000", "SNOMED:24028007", "SNOMED:51440002"}  # left, right, both
    | {"HL7:A", "HL7:AA", "HL7:H", "HL7:HH", "HL7:L", "HL7:LL"}  # abnormal, high, low
)
_NAME_OF_A_DETAIL = re.compile(r"\b(site|location|laterality|onset|duration|character|colou?r)\b", re.IGNORECASE)
_ASKS_IF_PRESENT = re.compile(r"(?<!not )\b(present|presence|confirmed)\b", re.IGNORECASE)
_NO_RESULT = re.compile(
    r"\b(presumptive|inconclusive|indeterminate|equivocal|borderline|invalid|pending|not (performed|done|tested))\b",
    re.IGNORECASE,
)
_CODES_OF_NO_RESULT = frozenset({"HL7:IND", "HL7:E", "HL7:IE"})  # indeterminate, equivocal, insufficient evidence
_CODES_OF_OFF_SCALE = frozenset({"HL7:<", "HL7:>"})


def is_in_doubt(statement: Statement, part: CodedValue) -> bool:
    """Say whether what stands beside a value takes it back, as in "fever: true, negative"."""
    interpretations = part.interpretations()
    codes = {code for interpretation in interpretations for code in codes_of(interpretation)}
    if isinstance(statement.quantity, float | int):
        return not codes.isdisjoint(_CODES_OF_OFF_SCALE)  # the number is only the end of the scale
    is_yes = recorded_yes_or_no(statement.value)
    if is_yes is None:
        return False
    opposite = ABSENT if is_yes else PRESENT
    if any(opposite in values_of(interpretation) for interpretation in interpretations):
        return True
    remarks = [concept.text for concept in (part.concept(), *interpretations) if concept]
    return any(map(_NO_RESULT.search, remarks)) or not codes.isdisjoint(_CODES_OF_NO_RESULT)


def is_plainly_asserted(part: CodedValue, components: Sequence[CodedValue]) -> bool:
    """Say whether "Symptom: cough" has nothing beside it but what is known to leave the cough present."""
    finding = part.concept()
    if finding and is_qualified(finding):
        return False
    return all(map(_affirms, part.interpretations())) and all(map(_is_affirming_detail, components))


def is_qualified(finding: Concept) -> bool:
    """Say whether a finding's code comes with a denial or a doubt of its own, as with the text "No cough"."""
    if any(answer.value == ABSENT for answer in coded_answers(finding)):
        return True
    displays = [coding.display for coding in finding.coding]
    if not finding.text or finding.text in displays:
        return False
    from differentia.vocabulary.notes import qualifying_words  # slow to load, and most records do without it

    # Words of the code's own name, such as "No appetite", take nothing back.
    return bool(qualifying_words(finding.text).difference(*map(qualifying_words, displays)))


def _affirms(concept: Concept) -> bool:
    values = values_of(concept)
    if values:
        return values == {PRESENT}
    words = {fold(concept.text), *(fold(coding.display) for coding in concept.coding)}
    return not (_DESCRIBING_WORDS.isdisjoint(words) and _DESCRIBING_CODES.isdisjoint(codes_of(concept)))


def _is_affirming_detail(component: CodedValue) -> bool:
    names = " ".join([component.code.text, *(coding.display for coding in component.code.coding)])
    remark = component.concept() or Concept(text=component.value_string)
    if component.modifier_extension or ABSENT in values_of(remark):
        return False
    if component.value_boolean is not None or values_of(remark):
        # "Present: yes" affirms, but "Negated: yes" and "Resolved: yes" do not.
        is_yes = component.value_boolean is not False
        return is_yes and (not names.strip() or bool(_ASKS_IF_PRESENT.search(names)))
    if _NAME_OF_A_DETAIL.search(names) or _affirms(remark):
        return True
    quantity = component.value_quantity.value if component.value_quantity else component.value_integer
    return bool(quantity)  # a severity of 7, but not one of 0
