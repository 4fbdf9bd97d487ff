"""FHIR's codes as a network writes them, and its values in their text forms."""

from collections.abc import Sequence

from msgspec.structs import replace

from differentia.cases.fhir._resources import Coding, Component, Concept, Quantity, Valued
from differentia.errors import InvalidArgumentError
from differentia.messages.records import ABSENT, PRESENT, Statement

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
_RANKS = {prefix: rank for rank, prefix in enumerate(_PREFIXES.values())}
_TRUTHS = {
    code: truth
    for pair in (
        "SNOMED:52101004 SNOMED:2667000",  # present, absent
        "SNOMED:410515003 SNOMED:410516002",  # known present, known absent
        "SNOMED:410605003 SNOMED:410594000",  # confirmed present, definitely not present
        "SNOMED:10828004 SNOMED:260385009",  # positive, negative
        "SNOMED:260373001 SNOMED:260415000",  # detected, not detected
        "SNOMED:11214006 SNOMED:131194007",  # reactive, non-reactive
        "SNOMED:373066001 SNOMED:373067005",  # yes, no
        "LOINC:LA9633-4 LOINC:LA9634-2",  # present, absent
        "LOINC:LA6576-8 LOINC:LA6577-6",  # positive, negative
        "LOINC:LA33-6 LOINC:LA32-8",  # yes, no
        "HL7:Y HL7:N",
        "HL7:POS HL7:NEG",
        "HL7:DET HL7:ND",
    )
    for code, truth in zip(pair.split(), (PRESENT, ABSENT), strict=True)
}
# These ask only "what was found?", and so their value is the finding.
_ASSERTIONS = frozenset(
    {"HL7:ASSERTION", "LOINC:75321-0", "LOINC:75322-8", "LOINC:75325-1", "SNOMED:404684003", "SNOMED:418799008"}
)
_UCUM = "unitsofmeasure.org"


def _bare(system: str) -> str:
    return system.strip().casefold().rpartition("://")[2].removeprefix("www.").rstrip("/")


def _code(coding: Coding) -> str:
    prefix, code = _PREFIXES.get(_bare(coding.system), coding.system.strip()), coding.code.strip()
    return code if not prefix or code.startswith(f"{prefix}:") else f"{prefix}:{code}"


def codes_of(concept: Concept) -> tuple[str, ...]:
    """A code with no system means nothing, unless it has a prefix of its own."""
    codes = [_code(each) for each in concept.coding if each.code and (each.system or ":" in each.code)]
    codes += [each.replace("ICD10CM:", "ICD10:") for each in codes]
    return tuple(sorted(set(codes), key=lambda code: (_RANKS.get(code.partition(":")[0], len(_PREFIXES)), code)))


def _units(quantity: Quantity) -> tuple[str, ...]:
    code = quantity.code if _bare(quantity.system) in (_UCUM, "") else ""
    return tuple(dict.fromkeys(filter(None, (code, quantity.unit)))) or (quantity.code,)


def _number(number: float) -> str:
    return repr(number).removesuffix(".0")


def _coded(entry: Statement, concept: Concept) -> Statement | None:
    codes = codes_of(concept)
    if not _ASSERTIONS.isdisjoint(entry.codes) and _TRUTHS.keys().isdisjoint(codes):
        return replace(entry, codes=codes, value=PRESENT)
    truths = {_TRUTHS[code] for code in codes if code in _TRUTHS}
    names = [*(each.display for each in concept.coding), concept.text, *codes]
    names += [each.code for each in concept.coding if not truths]  # "N" for no is not the state N for normal
    if states := tuple(dict.fromkeys(filter(None, names))):
        return replace(entry, value=truths.pop() if len(truths) == 1 else "", states=states)
    return None


def may_be_negated(part: Component, details: Sequence[Component]) -> bool:
    """Where the value is the finding, a "no" can only be said beside it."""
    if not (part.interpretation or details) or _ASSERTIONS.isdisjoint(codes_of(part.code)):
        return False
    remarks = part.interpretation if isinstance(part.interpretation, list) else [part.interpretation]
    readings = [
        *(_coded(Statement(()), each) for each in remarks),
        *(with_value(Statement(()), each) for each in details),
    ]
    return any(each and each.value == ABSENT for each in readings)


def with_value(entry: Statement, given: Valued) -> Statement | None:
    """Return None if there is no value of a kind that is read."""
    quantity, span = given.value_quantity, given.value_range
    if given.value_boolean is not None:
        return replace(entry, value=PRESENT if given.value_boolean else ABSENT)
    if quantity and quantity.value is not None:
        if quantity.comparator not in ("", "<", "<=", ">=", ">"):
            raise InvalidArgumentError(f"A comparator must be <, <=, >= or >, not {quantity.comparator[:20]!r}.")
        return replace(entry, value=quantity.comparator + _number(quantity.value), units=_units(quantity))
    if span and (ends := [each for each in (span.low, span.high) if each and each.value is not None]):
        if len({_units(each)[0] for each in ends}) > 1:
            raise InvalidArgumentError("The two ends of a range must have one unit.")
        sign = "" if len(ends) == 2 else ">=" if ends[0] is span.low else "<="
        numbers = " to ".join(dict.fromkeys(_number(each.value or 0) for each in ends))
        return replace(entry, value=sign + numbers, units=_units(ends[0]))
    if concept := Concept([given.value_coding]) if given.value_coding else given.value_codeable_concept:
        return _coded(entry, concept)
    number = given.value_decimal if given.value_integer is None else given.value_integer
    text = given.value_string.strip() if number is None else _number(number)
    return replace(entry, value=text) if text else None
