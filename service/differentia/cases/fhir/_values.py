"""FHIR's codes as a network writes them, and its values as statements."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from differentia.cases.fhir._resources import CodedValue, Coding, Concept, Quantity, Range, Valued
from differentia.errors import InvalidArgumentError
from differentia.messages.records import ABSENT, PRESENT, Statement, with_quantity
from differentia_store.network.bands import Band

# In the order in which a code is preferred as a name. A system is given without its scheme.
_PREFIXES = {
    "human-phenotype-ontology.org": "HP",
    "purl.obolibrary.org/obo/hp.owl": "HP",
    "omim.org": "OMIM",
    "orpha.net": "ORPHA",
    "purl.obolibrary.org/obo/mondo.owl": "MONDO",
    "loinc.org": "LOINC",
    "urn:oid:2.16.840.1.113883.6.1": "LOINC",
    "snomed.info/sct": "SNOMED",
    "urn:oid:2.16.840.1.113883.6.96": "SNOMED",
    "hl7.org/fhir/sid/icd-10": "ICD10",
    "hl7.org/fhir/sid/icd-10-cm": "ICD10CM",
    "hl7.org/fhir/sid/icd-9-cm": "ICD9",
    "terminology.hl7.org/codesystem/v2-0136": "HL7",
    "terminology.hl7.org/codesystem/v2-0532": "HL7",
    "terminology.hl7.org/codesystem/v3-actcode": "HL7",
    "terminology.hl7.org/codesystem/v3-observationinterpretation": "HL7",
}
_RANK_OF_PREFIX = {prefix: rank for rank, prefix in enumerate(_PREFIXES.values())}
_YES_AND_NO_CODES = (
    ("SNOMED:52101004", "SNOMED:2667000"),  # present, absent
    ("SNOMED:410515003", "SNOMED:410516002"),  # known present, known absent
    ("SNOMED:410605003", "SNOMED:410594000"),  # confirmed present, definitely not present
    ("SNOMED:10828004", "SNOMED:260385009"),  # positive, negative
    ("SNOMED:260373001", "SNOMED:260415000"),  # detected, not detected
    ("SNOMED:11214006", "SNOMED:131194007"),  # reactive, non-reactive
    ("SNOMED:373066001", "SNOMED:373067005"),  # yes, no
    ("LOINC:LA9633-4", "LOINC:LA9634-2"),  # present, absent
    ("LOINC:LA6576-8", "LOINC:LA6577-6"),  # positive, negative
    ("LOINC:LA33-6", "LOINC:LA32-8"),  # yes, no
    ("HL7:Y", "HL7:N"),
    ("HL7:POS", "HL7:NEG"),
    ("HL7:DET", "HL7:ND"),
)
_PRESENCE_OF_CODE = {yes: PRESENT for yes, _ in _YES_AND_NO_CODES} | {no: ABSENT for _, no in _YES_AND_NO_CODES}
# These ask only "what was found?", and so their value is the finding.
_ASSERTIONS = frozenset(
    {"HL7:ASSERTION", "LOINC:75321-0", "LOINC:75322-8", "LOINC:75325-1", "SNOMED:404684003", "SNOMED:418799008"}
)
_UCUM = "unitsofmeasure.org"


def codes_of(concept: Concept) -> tuple[str, ...]:
    """Return the concept's codes, such as "LOINC:8310-5", with the best name first."""
    codes = set()
    for coding in concept.coding:
        # A code with no system means nothing, unless it has a prefix of its own.
        if coding.code and (coding.system or ":" in coding.code):
            code = _prefixed(coding)
            codes.add(code)
            codes.add(code.replace("ICD10CM:", "ICD10:"))
    return tuple(sorted(codes, key=_preference))


def _preference(code: str) -> tuple[int, str]:
    prefix = code.partition(":")[0]
    return _RANK_OF_PREFIX.get(prefix, len(_PREFIXES)), code


def _prefixed(coding: Coding) -> str:
    prefix = _PREFIXES.get(_without_scheme(coding.system), coding.system.strip())
    code = coding.code.strip()
    if not prefix or code.startswith(f"{prefix}:"):
        return code
    return f"{prefix}:{code}"


def _without_scheme(system: str) -> str:
    return system.strip().casefold().rpartition("://")[2].removeprefix("www.").rstrip("/")


def may_be_negated(part: CodedValue, details: Sequence[CodedValue]) -> bool:
    """Say whether a "no" stands beside a value that is itself the finding, as in "ASSERTION: cough, negative"."""
    if not (part.interpretation or details) or _ASSERTIONS.isdisjoint(codes_of(part.code)):
        return False
    interpretations = part.interpretation if isinstance(part.interpretation, list) else [part.interpretation]
    blank = Statement(codes=())
    remarks = [_with_concept(blank, interpretation) for interpretation in interpretations]
    remarks += [with_value(blank, detail) for detail in details]
    return any(remark and remark.value == ABSENT for remark in remarks)


def with_value(statement: Statement, element: Valued) -> Statement | None:
    """Return the statement with the element's value, or None if it has no value of a kind that is read."""
    if element.value_boolean is not None:
        return replace(statement, value=PRESENT if element.value_boolean else ABSENT)
    quantity = element.value_quantity
    if quantity and quantity.value is not None:
        return _with_number(replace(statement, units=_units(quantity)), quantity.value, quantity.comparator)
    if element.value_range and (ranged := _with_range(statement, element.value_range)):
        return ranged
    if element.value_coding:
        return _with_concept(statement, Concept([element.value_coding]))
    if element.value_codeable_concept:
        return _with_concept(statement, element.value_codeable_concept)
    for number in (element.value_integer, element.value_decimal):
        if number is not None:
            return _with_number(statement, number)
    text = element.value_string.strip()
    return replace(statement, value=text) if text else None


def _with_number(statement: Statement, number: float, comparator: str = "") -> Statement:
    quantity: float | Band
    if not comparator:
        quantity = number
    elif comparator in ("<", "<="):
        quantity = Band(-math.inf, number, has_low=False, has_high=comparator == "<=")
    elif comparator in (">", ">="):
        quantity = Band(number, math.inf, has_low=comparator == ">=", has_high=False)
    else:
        raise InvalidArgumentError(f"A comparator must be <, <=, >= or >, not {comparator[:20]!r}.")
    return with_quantity(statement, quantity, comparator + _shown(number))


def _with_range(statement: Statement, span: Range) -> Statement | None:
    ends = [end for end in (span.low, span.high) if end and end.value is not None]
    if not ends:
        return None
    units = _units(ends[0])
    if units[0] != _units(ends[-1])[0]:
        raise InvalidArgumentError("The two ends of a range must have one unit.")
    statement = replace(statement, units=units)

    low = ends[0].value or 0.0
    high = ends[-1].value or 0.0
    if len(ends) == 1:
        return _with_number(statement, low, ">=" if ends[0] is span.low else "<=")
    if _shown(low) == _shown(high):
        return _with_number(statement, low)
    return with_quantity(statement, Band(low, high, has_low=True, has_high=True), f"{_shown(low)} to {_shown(high)}")


def _shown(number: float) -> str:
    return repr(number).removesuffix(".0")


def _units(quantity: Quantity) -> tuple[str, ...]:
    """Return the spellings of the quantity's unit: its UCUM code, then the one for people, or else any other code."""
    spellings = []
    if quantity.code and _without_scheme(quantity.system) in (_UCUM, ""):
        spellings.append(quantity.code)
    if quantity.unit and quantity.unit not in spellings:
        spellings.append(quantity.unit)
    return tuple(spellings) or (quantity.code,)


def _with_concept(statement: Statement, concept: Concept) -> Statement | None:
    """Return the statement with a coded value: the finding itself, a yes or a no, or the names of a state."""
    codes = codes_of(concept)
    presences = {_PRESENCE_OF_CODE[code] for code in codes if code in _PRESENCE_OF_CODE}
    if not presences and not _ASSERTIONS.isdisjoint(statement.codes):
        return replace(statement, codes=codes, value=PRESENT)

    names = [coding.display for coding in concept.coding]
    names += [concept.text, *codes]
    if not presences:  # "N" for no is not the state N for normal
        names += [coding.code for coding in concept.coding]
    states = tuple(dict.fromkeys(name for name in names if name))
    if not states:
        return None
    value = presences.pop() if len(presences) == 1 else ""
    return replace(statement, value=value, states=states)
