"""FHIR's values as statements."""

import math

from msgspec.structs import replace

from differentia.cases.fhir._codes import coded_answers, codes_of, means_normal, system_of, values_of
from differentia.cases.fhir._resources import Concept, Quantity, Range, Valued
from differentia.errors import InvalidArgumentError
from differentia.messages.records import ABSENT, PRESENT, Statement, with_quantity
from differentia_store.network.bands import Band

# These ask only "what was found?", and so their value is the finding.
ASSERTIONS = frozenset(
    {"HL7:ASSERTION", "LOINC:75321-0", "LOINC:75322-8", "LOINC:75325-1", "SNOMED:404684003", "SNOMED:418799008"}
)
_UCUM = "unitsofmeasure.org"


def is_assertion(codes: tuple[str, ...]) -> bool:
    """Say whether the codes only mean "symptom" or "finding"."""
    return not ASSERTIONS.isdisjoint(codes)


def with_value(statement: Statement, element: Valued) -> Statement | None:
    """Return the statement with the element's value, or None if it has no value of a kind that is read."""
    if element.value_boolean is not None:
        return replace(statement, value=PRESENT if element.value_boolean else ABSENT)
    quantity = element.value_quantity
    if quantity and quantity.value is not None:
        return _with_number(replace(statement, units=_units(quantity)), quantity.value, quantity.comparator)
    if element.value_range and (ranged := _with_range(statement, element.value_range)):
        return ranged
    if concept := element.concept():
        return _with_concept(statement, concept)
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
    if quantity.code and system_of(quantity.system) in (_UCUM, ""):
        spellings.append(quantity.code)
    if quantity.unit and quantity.unit not in spellings:
        spellings.append(quantity.unit)
    return tuple(spellings) or (quantity.code,)


def _with_concept(statement: Statement, concept: Concept) -> Statement | None:
    """Return the statement with a coded value: the finding itself, a yes or a no, or the names of a state."""
    codes = codes_of(concept)
    answers = coded_answers(concept)
    is_only_an_answer = bool(answers) and len(answers) == len(concept.coding)
    if is_assertion(statement.codes) and not is_only_an_answer:
        return replace(statement, codes=codes, value=PRESENT)
    if len(values_of(concept)) > 1:
        return None  # its code says yes and its text no

    names = [coding.display for coding in concept.coding]
    names += [concept.text, *codes]
    names += [answer.word for answer in answers]
    if any(map(means_normal, concept.coding)):
        names.append("normal")
    if not answers:  # "N" for no is not the state N for normal
        names += [coding.code for coding in concept.coding]
    states = tuple(dict.fromkeys(name for name in names if name))
    if not states:
        return None
    return replace(statement, value=answers[0].value if answers else "", states=states)
