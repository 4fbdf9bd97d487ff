"""Units as people write them, respelt in UCUM: "Breaths per minute" is "/min", and "K/uL" is "10*3/uL".

UCUM tells letter cases apart, so that "Mg/dL" is a megagram and "K/uL" a kelvin. No patient is measured in those.
"""

import re
import unicodedata
from functools import lru_cache

LONGEST_UNIT = 100  # no real one is longer

_SUPERSCRIPTS = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_CUBIC_MILLIMETRE = r"cu\.? ?mm|cmm"
_PER_SMALL_VOLUME = r"(?= ?(cells)?/(ul|mcl|mm3)$)"
# Each is replaced in turn, in any letter case unless it says otherwise.
_PHRASES = {
    "[\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}]": "u",
    r"^\[?(°|o|deg(rees?)?\.?)?[ _]?(C|Cel|celsius|centigrade)\]?$": "Cel",
    r"^\[?(°|o|deg(rees?)?\.?)?[ _]?(F|fahrenheit)\]?$": "[degF]",
    r"^(bpm|rpm)$": "/min",
    r"^(years?|yrs?|y)( old)?$": "a",
    r"(mm|millimet(er|re)s?) ?(of )?(\[Hg\]|\(Hg\)|Hg|mercury)": "mm[Hg]",
    r"cm ?(H2O|\[H2O\])": "cm[H2O]",
    r"^per ?cent$": "%",
    r"\bper\b": "/",
    r" ?/ ?": "/",
    _CUBIC_MILLIMETRE: "mm3",
    "^[x*\N{MULTIPLICATION SIGN}]? ?10(\\^|E|\\*\\*?)": "10*",
    r"^x? ?10\((\d+)\)": r"10*\1",
    r"^Gpt(?=/l$)": "10*9",
    r"^Tpt(?=/l$)": "10*12",
    r"\^(?=\d)": "",
    r"^(k|th|thous?|thousands?|x? ?1000)" + _PER_SMALL_VOLUME: "10*3",
    r"^(m|mill?|millions?)" + _PER_SMALL_VOLUME: "10*6",
    r"/(1\.73 ?(m2|sq ?m)|\{1\.73_?m2\})": "/{1.73_m2}",
    r"/m2$": "/m2",
    r"/(24 ?h(rs?|ours?)?|\(24\.h\))$": "/d",
    r"(?<=g) ?%$|/100 ?ml$": "/dL",
    r"^(?-i:([mun])M)$": r"\1mol/L",
    r"^(?-i:MIU/ML)$": "mIU/mL",
}
# Each code, then other words for it. Any letter case will do, and a plural's "s".
_WORDS = """
    kg kilogram kilo; g gram gm; mg milligram; ug mcg microgram; ng nanogram; pg picogram;
    [lb_av] lb pound; [oz_av] oz ounce;
    L liter litre; dL deciliter decilitre; mL milliliter millilitre cc; uL mcl microliter microlitre; fL femtoliter;
    mol mole; mmol millimole; umol mcmol micromole; nmol nanomole; pmol picomole; meq; mosm mosmol;
    U unit; kU; mU; uU; [IU] iu; k[IU] kiu; m[IU] miu; u[IU] uiu mciu; ukat;
    cm centimeter centimetre; mm millimeter millimetre; [in_i] in inch inches; [ft_i] ft foot feet;
    ms msec millisecond; min minute; h hr hour; d day; wk week; mo month;
    kPa; kcal kilocalorie [cal]; [HPF] hpf; [LPF] lpf; [pH]
"""
_CODE_OF_WORD = {word.casefold(): words.split()[0] for words in _WORDS.split(";") for word in words.split()}
_CODE_OF_WORD |= {"meter": "m", "metre": "m", "sec": "s", "second": "s", "copie": "{copies}"}
# What is counted makes no difference to the number.
_COUNTED = ("#", "beat", "breath", "br", "resp", "respiration", "cell", "count", "point", "score")
_CODE_OF_WORD |= dict.fromkeys([*_COUNTED, *(f"{{{word}{plural}}}" for word in _COUNTED for plural in ("", "s"))], "")
# In capitals these may mean millions of units, and billions of cells to the litre.
_AMBIGUOUS = re.compile(r"^(MI?U\b|G/[Ll]$)")
_UNIT_MARK = re.compile(r"[/%°^\[]|^(?:[gms]|x|x?10\S+|deg\w*|Cel)$")
_WORD = re.compile(r"\{[^}]*\}|[A-Za-z]*\[[^]]*\]|[A-Za-z_]+|#")


@lru_cache(maxsize=1024)
def as_ucum(unit: str) -> str:
    """Return the unit's UCUM code, which is empty for a plain number. What is not recognised stays as it is."""
    unit = _SUPERSCRIPTS.sub(r"^\g<0>", unit[:LONGEST_UNIT])
    unit = " ".join(unicodedata.normalize("NFKC", unit).split())
    for phrase, code in _PHRASES.items():
        unit = re.sub(phrase, code, unit, flags=re.IGNORECASE)
    if not _AMBIGUOUS.match(unit):
        unit = _WORD.sub(_code_of_word, unit)
    unit = unit.replace("[iU]", "[IU]").replace(" /", "/").strip()
    return "" if unit == "1" else unit


def is_unit_word(word: str) -> bool:
    """Say whether a word after a number is a unit or starts one, as "mg/dL" and "beats" do and "today" does not."""
    return bool(_UNIT_MARK.search(word)) or word.casefold() in _CODE_OF_WORD or as_ucum(word) != word


def _code_of_word(match: re.Match[str]) -> str:
    word = match[0].casefold()
    if word in _CODE_OF_WORD:
        return _CODE_OF_WORD[word]
    singular = word.removesuffix("s")
    if len(singular) > 1 and singular in _CODE_OF_WORD:  # "us" is a microsecond
        return _CODE_OF_WORD[singular]
    return match[0]
