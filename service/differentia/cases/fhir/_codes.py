"""FHIR's codes as a network writes them, and those that mean yes or no."""

import re
from functools import lru_cache
from typing import NamedTuple

from differentia.cases.fhir._resources import Coding, Concept
from differentia.messages.records import ABSENT, PRESENT
from differentia.vocabulary.values import recorded_yes_or_no

_INTERPRETATIONS = "terminology.hl7.org/codesystem/v3-observationinterpretation"
# In the order in which a code is preferred as a name. A system is given without its scheme.
_PREFIX_OF_SYSTEM = {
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
    _INTERPRETATIONS: "HL7",
}
PREFIXES = frozenset(_PREFIX_OF_SYSTEM.values())
_RANK_OF_PREFIX = {prefix: rank for rank, prefix in enumerate(_PREFIX_OF_SYSTEM.values())}
# Other names of those systems, as patterns: their OIDs, SNOMED's editions, and the URLs of FHIR's earlier versions.
_OID = r"(urn:oid:)?2\.16\.840\.1\.113883\."
_OTHER_NAMES = {
    _OID + r"6\.1": "loinc.org",
    _OID + r"6\.96|snomed\.info/sct/\d+(/version/\d+)?": "snomed.info/sct",
    _OID + r"6\.3|terminology\.hl7\.org/codesystem/icd10": "hl7.org/fhir/sid/icd-10",
    _OID + r"6\.90|terminology\.hl7\.org/codesystem/icd10cm": "hl7.org/fhir/sid/icd-10-cm",
    _OID + r"6\.(2|103)|terminology\.hl7\.org/codesystem/icd9cm": "hl7.org/fhir/sid/icd-9-cm",
    _OID + r"(12\.136|12\.532|18\.33)|hl7\.org/fhir/v2/(0136|0532)": "terminology.hl7.org/codesystem/v2-0136",
    _OID + r"5\.4|hl7\.org/fhir/v3/actcode": "terminology.hl7.org/codesystem/v3-actcode",
    _OID + r"(5\.83|12\.78)|hl7\.org/fhir/v3/observationinterpretation|.*hl7\.org/.*/v2[-/]0078": _INTERPRETATIONS,
}
_LONGEST_SYSTEM = 200  # which bounds the patterns' work
# A category, then the rest, which is written after a dot or without one. A mark may follow, such as a dagger.
_ICD10 = re.compile(r"([A-Z]\d[A-Z\d])(?:X|\.?([A-Z\d]{0,4}))[*+!\N{DAGGER}]?")
_ICD_PATTERNS = {"ICD10": _ICD10, "ICD10CM": _ICD10, "ICD9": re.compile(r"(E\d{3}|[V\d]\d\d)\.?(\d{0,2})")}


class CodedAnswer(NamedTuple):
    """A yes or a no."""

    value: str
    word: str  # which may be a state's name


# The words for yes and for no, then the codes for each.
_ANSWER_PAIRS = (
    ("present", "absent", "SNOMED:52101004 LOINC:LA9633-4", "SNOMED:2667000 LOINC:LA9634-2"),
    ("known present", "known absent", "SNOMED:410515003", "SNOMED:410516002"),
    ("confirmed present", "definitely not present", "SNOMED:410605003", "SNOMED:410594000"),
    ("positive", "negative", "SNOMED:10828004 LOINC:LA6576-8 HL7:POS", "SNOMED:260385009 LOINC:LA6577-6 HL7:NEG"),
    ("detected", "not detected", "SNOMED:260373001 LOINC:LA11882-0 HL7:DET", "SNOMED:260415000 LOINC:LA11883-8 HL7:ND"),
    ("reactive", "non-reactive", "SNOMED:11214006 LOINC:LA15255-5 HL7:RR", "SNOMED:131194007 LOINC:LA15256-3 HL7:NR"),
    ("yes", "no", "SNOMED:373066001 LOINC:LA33-6 HL7:Y", "SNOMED:373067005 LOINC:LA32-8 HL7:N"),
)
_ANSWER_OF_CODE: dict[str, CodedAnswer] = {}
for _yes, _no, _yes_codes, _no_codes in _ANSWER_PAIRS:
    _ANSWER_OF_CODE |= dict.fromkeys(_yes_codes.split(), CodedAnswer(PRESENT, _yes))
    _ANSWER_OF_CODE |= dict.fromkeys(_no_codes.split(), CodedAnswer(ABSENT, _no))


def codes_of(concept: Concept) -> tuple[str, ...]:
    """Return the concept's codes, such as "LOINC:8310-5", with the best name first."""
    codes = {code for coding in concept.coding for code in _spellings_of(coding)}
    return tuple(sorted(codes, key=_preference))


def _preference(code: str) -> tuple[int, str]:
    prefix = code.partition(":")[0]
    return _RANK_OF_PREFIX.get(prefix, len(_PREFIX_OF_SYSTEM)), code


def _spellings_of(coding: Coding) -> list[str]:
    """Return each way in which a network may have written the code."""
    code = coding.code.strip()
    written_system = coding.system.strip()
    if not code or not written_system:
        return [code] if ":" in code else []  # with no system it means nothing, unless it has a prefix of its own
    prefix = _PREFIX_OF_SYSTEM.get(system_of(written_system), written_system)
    code = code.removeprefix(f"{prefix}:")
    forms = [code, *icd_forms(prefix, code)]

    spellings = [f"{prefix}:{form}" for form in forms]
    if prefix == "ICD10CM":
        spellings += [f"ICD10:{form}" for form in forms]
    if _without_scheme(written_system) not in _PREFIX_OF_SYSTEM:
        spellings.append(f"{written_system}:{code}")
    return spellings


def icd_forms(prefix: str, code: str) -> list[str]:
    """Return an ICD code with its dot and without it. Any other code has no such forms."""
    pattern = _ICD_PATTERNS.get(prefix)
    parts = pattern.fullmatch(code.upper()) if pattern else None
    if parts is None:
        return []
    category, rest = parts.groups()
    return [f"{category}.{rest}", category + rest] if rest else [category]


@lru_cache(maxsize=1024)
def system_of(url: str) -> str:
    """Return the usual name of a system of codes, without its scheme."""
    system = _without_scheme(url[:_LONGEST_SYSTEM])
    for pattern, usual_name in _OTHER_NAMES.items():
        if re.fullmatch(pattern, system):
            return usual_name
    return system


def _without_scheme(system: str) -> str:
    return system.strip().casefold().rpartition("://")[2].removeprefix("www.").rstrip("/")


def means_normal(coding: Coding) -> bool:
    """Say whether it is the N of Normal, and not the N of No."""
    return coding.code.strip() == "N" and system_of(coding.system) == _INTERPRETATIONS


def coded_answers(concept: Concept) -> list[CodedAnswer]:
    """Return what the concept's codes say, if they are codes for yes or no."""
    codes = [code for coding in concept.coding if not means_normal(coding) for code in _spellings_of(coding)]
    return [_ANSWER_OF_CODE[code] for code in codes if code in _ANSWER_OF_CODE]


def values_of(concept: Concept) -> set[str]:
    """Return which of PRESENT and ABSENT the concept says, by its codes and its words. It may say both, or neither."""
    values = {answer.value for answer in coded_answers(concept)}
    for text in (concept.text, *(coding.display for coding in concept.coding)):
        is_yes = recorded_yes_or_no(text)
        if is_yes is not None:
            values.add(PRESENT if is_yes else ABSENT)
    return values
