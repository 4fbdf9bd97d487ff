"""The FHIR searches that fetch what a network can use of one patient's record."""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from differentia.cases.fhir._codes import PREFIXES, icd_forms
from differentia.cases.fhir._values import ASSERTIONS
from differentia_store.network import Disease, Variable
from differentia_store.network.knowledge import BACKGROUND_CODES

# A search by code does not look among components, so a blood pressure is fetched by its panels.
_PRESSURES = {"LOINC:8480-6", "LOINC:8462-4"}
_PRESSURE_PANELS = ("LOINC:85354-9", "LOINC:55284-4")
_PREFIXES_WITHIN_CODES = ("HP", "MONDO")  # a record has "HP:0001945", but "8310-5" with no "LOINC:"
_LONGEST_LIST = 1800  # characters, since servers and proxies bound a URL's length
_MOST_SEARCHES = 10  # for one kind of resource. Beyond that, one search fetches them all
_PAGE_SIZE = 1000
_SPECIAL_IN_A_TOKEN = re.compile(r"[\\,|$]")


def record_codes(subjects: Iterable[Variable | Disease]) -> list[str]:
    """Return the codes by which a record can speak of them, leaving sex and age aside. An id may itself be a code."""
    codes = []
    for subject in subjects:
        prefix, colon, _ = subject.id.partition(":")
        if colon and (prefix in PREFIXES or prefix in ("http", "https", "urn")):
            codes.append(subject.id)
        codes += [code for code in subject.codes if ":" in code]
    return [code for code in dict.fromkeys(codes) if code not in BACKGROUND_CODES]


def searches_for(finding_codes: Sequence[str], disease_codes: Sequence[str], patient: str) -> dict[str, str]:
    """Return relative URLs, each under a short name."""
    # A LOINC code is a question, and any other may be the answer to "which symptom?", or a Condition.
    answer_codes = [code for code in finding_codes if not code.upper().startswith("LOINC:")]
    observation_codes = list(finding_codes)
    if answer_codes:
        observation_codes += sorted(ASSERTIONS)
    if not _PRESSURES.isdisjoint(finding_codes):
        observation_codes += _PRESSURE_PANELS

    searches = {"patient": f"Patient/{patient}"}
    # If the results are cut short, the newest are among them.
    observations = f"Observation?patient={patient}&_sort=-date&_count={_PAGE_SIZE}"
    searches |= _by_codes("observations", observations, observation_codes)
    conditions = f"Condition?patient={patient}&_count={_PAGE_SIZE}"
    searches |= _by_codes("conditions", conditions, [*answer_codes, *disease_codes])
    return searches


def _by_codes(name: str, search: str, codes: Sequence[str]) -> dict[str, str]:
    """Return the search for these codes, or for a long list several: "conditions", "conditions2" and so on."""
    tokens = dict.fromkeys(token for code in codes for token in _tokens_of(code))
    lists: list[str] = []
    for token in tokens:
        if lists and len(lists[-1]) + len(token) < _LONGEST_LIST:
            lists[-1] += f",{token}"
        else:
            lists.append(token)
    if len(lists) > _MOST_SEARCHES:
        return {name: search}
    searches = {}
    for number, listed in enumerate(lists, start=1):
        key = name if number == 1 else f"{name}{number}"
        searches[key] = f"{search}&code={listed}"
    return searches


def _tokens_of(code: str) -> Iterator[str]:
    """Yield what to search for. It has no system, since records name one in several ways, and the reader checks it."""
    system, _, bare = code.rpartition(":")
    system = system.upper()
    forms = [bare]
    if system in _PREFIXES_WITHIN_CODES:
        forms.append(code)
    if system.startswith("ICD"):
        forms += icd_forms(system, bare)
    for form in forms:
        escaped = _SPECIAL_IN_A_TOKEN.sub(r"\\\g<0>", form)
        yield quote(escaped, safe=":")
