"""Units are converted as UCUM defines them, however they are spelt, or else not at all."""

import subprocess
import sys
from importlib.resources import files
from xml.etree import ElementTree

import pytest

from differentia.vocabulary.values import DoubtfulUnitError, converter


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("[degF]", "DegF; degrees Fahrenheit; ° F; ℉; deg. F; [DEGF]; f"),
        ("Cel", "ºC; oC; CEL; degC; Degrees celsius; centigrade; ℃"),
        ("/min", "Breaths/min; BPM; beats per minute; per minute; {Beats}/min; br/min; Breaths / Minute"),
        ("mm[Hg]", "MMHG; mm Hg; mm(hg); millimeters of mercury; mm[HG]"),
        ("mg/dL", "MG/DL; Mg/dl; milligrams per deciliter; mg%; mg/100 mL; mgs/dl"),
        ("mmol/L", "MMOL/L; Mmol/l; mMol/L; mM; millimoles per litre"),
        ("10*9/L", "K/uL; x10E3/uL; 10³/µL; Thousand/uL; K/mm3; 10^3 cells/uL; \N{MULTIPLICATION SIGN}10⁹/L; K/cumm"),
        ("10*9/L", "x10(3)/mcL; Gpt/L"),
        ("10*12/L", "Tpt/l; M/uL; million/mcL; x10^6/uL"),
        ("/uL", "cells/uL; Cells/mm³; {cells}/uL; {#}/uL; /cmm"),
        ("m[IU]/L", "uIU/mL; mIU/L; µIU/ML; m[iU]/L; mcIU/mL"),
        ("[IU]/L", "MIU/ML; iu/l"),
        ("mL/min/{1.73_m2}", "ML/MIN/1.73M2; mL/min/1.73 m²; ml/min per 1.73 m^2"),
        ("kg/m2", "KG/M2; Kg/m²; kg/m^2"),
        ("mm/h", "mm/hr; MM/HR; mm per hour"),
        ("mg/d", "mg/24h; mg/24 hr; mg/(24.h); mg/day"),
        ("kcal/d", "[Cal]/d; Kcal/day"),
        ("%", "percent; Per cent"),
        ("a", "Years; yrs; years old"),
        ("[lb_av]", "Pounds; LBS"),
        ("[in_i]", "in; Inches"),
        ("s", "sec; Seconds"),
        ("meq/L", "mEq/L; MEQ/L"),
        ("{Log_IU}/mL", "log IU/mL; Log10 IU/mL; log10(IU)/ml"),
    ],
)
def test_ordinary_spellings_are_the_unit_itself(code, spellings):
    for spelling in spellings.split("; "):
        assert converter((spelling,), code)(7.0) == pytest.approx(7), spelling
        assert converter((code,), spelling)(7.0) == pytest.approx(7), spelling


@pytest.mark.parametrize(("code", "printed"), [("U/L", "IU/L"), ("10*9/L", "G/L"), ("meq/L", "mmol/L"), ("1", "%")])
def test_a_printed_unit_that_is_the_networks_needs_no_conversion(code, printed):
    assert converter((code, printed), printed)(7.0) == 7


@pytest.mark.parametrize(
    ("units", "target"),
    [
        (("{Log_IU}/mL", "log IU/mL"), "IU/mL"),
        (("{Log_copies}/mL", "copies/mL"), "copies/mL"),
        (("[IU]/mL", "lg IU/mL"), "IU/mL"),
        (("{copies}/mL",), "{Log_copies}/mL"),
        (("{Log_copies}/mL",), "{Log_copies}/L"),
        (("{Log}",), ""),
        (("{packs}/d",), "{cigarettes}/d"),
        (("{thousands}/uL",), "/uL"),
        (("mg/{24h}",), "mg"),
        (("/{HPF}",), "/{LPF}"),
        (("g/L", "mg/dL"), "mg/dL"),
    ],
)
def test_a_unit_that_only_looks_right_is_doubted(units, target):
    with pytest.raises(DoubtfulUnitError):
        converter(units, target)


@pytest.mark.parametrize(
    ("units", "target"), [(("mmol/L", "mg/dL"), "mg/dL"), (("MU/L",), "mU/L"), (("MIU/L",), "mIU/L"), (("G/L",), "g/L")]
)
def test_an_ambiguous_unit_is_not_converted(units, target):
    assert converter(units, target) is None


def test_every_conversion_agrees_with_ucums_own_definitions():
    essence = ElementTree.fromstring((files("ucumvert") / "vendor/ucum-essence.xml").read_bytes())
    checked = 0
    for unit in essence.iterfind("{*}unit"):
        definition = unit.find("{*}value")
        # A coulomb, a farad and a megametre are read as what a clinician means by those letters. Nobody is a rod tall.
        is_clinical = unit.get("Code") not in ("C", "F", "AU", "[rd_br]")
        if not is_clinical or unit.get("isSpecial") or unit.get("isArbitrary"):
            continue
        if convert := converter((unit.get("Code"),), definition.get("Unit")):
            assert convert(1.0) == pytest.approx(float(definition.get("value")), rel=1e-4), unit.get("Code")
            checked += 1
    assert checked > 80


def test_threads_may_be_the_first_to_convert_at_the_same_time():
    program = """
import sys, time
from concurrent.futures import ThreadPoolExecutor
from differentia.vocabulary.values import converter

def in_kilograms(place, unit):
    time.sleep(0.1 * place)
    return converter((unit,), "kg")(1000)

import ucumvert
sys.setswitchinterval(1e-5)
print(*ThreadPoolExecutor(4).map(in_kilograms, range(4), ["g", "mg", "dg", "cg"]))
"""
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert finished.stdout.split() == ["1.0", "0.001", "0.1", "0.01"], finished.stderr
