"""Comparing units, and converting between them where that needs no knowledge of what was measured."""

import re
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

from differentia.errors import InvalidArgumentError
from differentia_store.network import Variable
from differentia_store.text.numbers import unit_key

# As people write a unit, and as UCUM does.
_SPELLINGS = {
    r"^(°|deg(rees?)? ?)?C$|^[Cc]elsius$": "Cel",
    r"^(°|deg(rees?)? ?)?F$|^[Ff]ahrenheit$": "[degF]",
    r"^bpm$|^(beats|breaths)/min(ute)?$": "/min",
    r"^(years?|yrs?|y)$": "a",
    r"^months?$": "mo",
    r"^weeks?$": "wk",
    r"^days?$": "d",
    r"^lbs?$": "[lb_av]",
    r"^(points?|score)$": "1",
    r"mm ?Hg": "mm[Hg]",
    "[\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}]|mc(?=g)": "u",
    "^[x\N{MULTIPLICATION SIGN}]? ?10[\\^Ee]": "10*",
    r"(?<!\[)IU|\[iU\]": "[IU]",
    "Eq": "eq",
    "Osm": "osm",
    r"/ ?(1\.73 ?m\^?[2²]|\{1\.73_?m2\})": "/{1.73_m2}",
    r"\^(?=\d)": "",
    "²": "2",
    "³": "3",
}
# The library takes these for plain numbers or for moles, though a valence, an assay or a body's size lies between.
# Moles count too, since mmol/mol is not the percentage of the same test.
_OF_THE_ANALYTE = re.compile(
    r"eq|osm|mol|FEU|DDU|1\.73|B(?![\w ]*\})|Np|\[(?!(?:degF|Hg|H2O|psi|ppm|ppb|Cal|\w+_(?:av|i|us|br))\])[^]]*\]"
)
_PLAUSIBLE = re.compile(r"(?!.*\d{3})(?!.*[a-zA-Z\]][+-]?\d\d).{1,40}")  # a vast power would take all memory
_NOTE = re.compile(r"\{[^}]*\}")
# No real unit is longer, or has more spellings. These bound the work that a record can ask for.
_LONGEST_UNIT = 100
_MOST_SPELLINGS = 4


@cache
def _registry() -> Any:
    from ucumvert import PintUcumRegistry  # it takes a second, and most records need none

    return PintUcumRegistry()


def _as_ucum(unit: str) -> str:
    """Return the unit's UCUM code, which is empty for a plain number."""
    unit = unit[:_LONGEST_UNIT]
    for spelling, code in _SPELLINGS.items():
        unit = re.sub(spelling, code, unit.strip())
    return "" if unit == "1" or _NOTE.fullmatch(unit) else unit


def _is_same_unit(first: str, second: str) -> bool:
    return unit_key(_as_ucum(first)) == unit_key(_as_ucum(second))


def describe_unit(variable: Variable) -> str:
    """Return the start of a message about a unit that does not fit, such as "'crp' is in mg/L"."""
    if variable.unit:
        return f"{variable.id!r} is in {variable.unit}"
    return f"{variable.id!r} has no unit in the network"


def require_unit(variable: Variable, unit: str) -> None:
    """Refuse a typed unit that is not the variable's. Only a record's numbers are converted."""
    if unit and not _is_same_unit(unit, variable.unit):
        raise InvalidArgumentError(f"{describe_unit(variable)}, and was given in {unit}. Convert it first.")


def _parse_ucum(code: str) -> Any:
    """Return the unit as a Pint quantity, or None if it cannot be read."""
    from lark import LarkError

    if not _PLAUSIBLE.fullmatch(_NOTE.sub("", code)):
        return None
    try:
        return _registry().from_ucum(code)
    except LarkError:
        return None


def _first_readable(spellings: tuple[str, ...]) -> tuple[str, Any]:
    """Return the code and the Pint quantity of the first spelling that can be read, or else "" and None."""
    for code in map(_as_ucum, spellings):
        unit = _parse_ucum(code)
        if unit is not None:
            return code, unit
    return "", None


@lru_cache(maxsize=1024)
def converter(units: tuple[str, ...], target: str) -> Callable[[float], float] | None:
    """Return a function that converts a number to the target unit, or None if there is no way.

    `units` are spellings of one unit, of which the first that can be read decides.
    """
    spellings = units[:_MOST_SPELLINGS]
    target_code = _as_ucum(target)
    are_plain_numbers = not target_code and "" in units
    if _is_same_unit(spellings[0], target) or are_plain_numbers:
        return float

    target_unit = _parse_ucum(target_code)
    source_code, source_unit = _first_readable(spellings)
    if target_unit is None or source_unit is None:
        is_spelt_alike = any(_is_same_unit(spelling, target) for spelling in spellings)
        return float if is_spelt_alike else None
    if sorted(_OF_THE_ANALYTE.findall(source_code)) != sorted(_OF_THE_ANALYTE.findall(target_code)):
        return None
    if not source_unit.is_compatible_with(target_unit):
        return None
    return partial(_convert, source_unit, target_unit)


def _convert(source_unit: Any, target_unit: Any, number: float) -> float:
    quantity = _registry().Quantity(number * source_unit.magnitude, source_unit.units)
    exact = quantity.m_as(target_unit.units) / target_unit.magnitude
    return float(f"{exact:.12g}")  # or 100.4 °F would fall short of 38 °C
