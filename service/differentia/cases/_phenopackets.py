"""GA4GH phenopackets, version 2, as cases. Protobuf's JSON allows either spelling of a key, and null for unset."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import msgspec

from differentia.errors import InvalidArgumentError
from differentia.messages.records import Record, Statement
from differentia.messages.requests import Findings
from differentia_store.network.knowledge import ONSET_CODE, ONSET_OF_TERM, ONSET_STARTS, ONSETS, SEX_CODE
from differentia_store.text.numbers import parse_number

_MARKS = ("phenotypicFeatures", "phenotypic_features", "metaData", "meta_data")
_READ = frozenset({"phenotypic_features", "measurements", "diseases", "interpretations"})
_DURATION = re.compile(r"P(?:([\d.]+)Y)?(?:([\d.]+)M)?(?:([\d.]+)W)?(?:([\d.]+)D)?(?:T.*)?")
_SEXES = {"FEMALE": "female", "MALE": "male", "1": "female", "2": "male"}  # by name or by number
_UNSETTLED = ("IN_PROGRESS", "UNSOLVED", "1", "4")  # an interpretation's statuses, by name or by number
_DEEPEST = 8  # of anything that is read


class _Term(msgspec.Struct):
    id: str
    label: str = ""


class _Excludable(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """A key that the schema lacks could be a misspelt `excluded`, so it is an error."""

    excluded: bool = False
    onset: Any = None
    resolution: Any = None
    age_of_onset: Any = None  # these three are version 1's
    age_range_of_onset: Any = None
    class_of_onset: Any = None


class _Feature(_Excludable, kw_only=True):
    type: _Term
    negated: bool = False  # version 1's word
    description: Any = None
    severity: Any = None
    modifiers: Any = None
    evidence: Any = None


class _Disease(_Excludable, kw_only=True):
    term: _Term
    disease_stage: Any = None
    clinical_tnm_finding: Any = None
    tnm_finding: Any = None
    primary_site: Any = None
    laterality: Any = None


class _Quantity(msgspec.Struct):
    value: float = 0.0
    unit: _Term | None = None


class _Value(msgspec.Struct):
    quantity: _Quantity | None = None
    ontology_class: _Term | None = None


class _Measurement(msgspec.Struct):
    assay: _Term
    value: _Value | None = None

    def entry(self) -> Statement:
        quantity, term = (self.value.quantity, self.value.ontology_class) if self.value else (None, None)
        if quantity is None:
            return Statement((self.assay.id,), (term.label or term.id) if term else "a complex value")
        units = [own.id[5:] if own.id.startswith("UCUM:") else own.label or own.id for own in [quantity.unit] if own]
        return Statement((self.assay.id,), repr(quantity.value), units=tuple(units))


class _Diagnosis(msgspec.Struct):
    disease: _Term | None = None


class _Interpretation(msgspec.Struct):
    progress_status: str | int = ""
    diagnosis: _Diagnosis | list[Any] | None = None


class _Phenopacket(msgspec.Struct):
    phenotypic_features: list[_Feature] = []
    measurements: list[_Measurement] = []
    diseases: list[_Disease] = []
    interpretations: list[_Interpretation] = []


@lru_cache(maxsize=1024)
def _snake_case(key: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", key).lower()


@lru_cache(maxsize=1024)
def _meant(key: str) -> list[str]:
    return get_close_matches(key[:100], _READ, n=1, cutoff=0.85)


def _normal(value: Any, depth: int = _DEEPEST) -> Any:
    if isinstance(value, list) and depth:
        return [_normal(each, depth - 1) for each in value if each is not None]
    if isinstance(value, Mapping) and depth:
        return {_snake_case(str(key)): _normal(each, depth - 1) for key, each in value.items() if each is not None}
    return value


def is_phenopacket(record: Mapping[str, Any]) -> bool:
    return any(mark in record for mark in _MARKS) and not record.keys() & {"present", "absent", "findings"}


def patients_of(document: object) -> list[Any]:
    """A cohort gives its members, and a family its proband."""
    if isinstance(document, dict) and isinstance(document.get("members"), list):
        return list(document["members"])
    if isinstance(document, dict) and "proband" in document:
        return [document["proband"]]
    return document if isinstance(document, list) else [document]


def _onsets(time: Any) -> list[str]:
    """Return the bands that a TimeElement allows, or none if it tells no age."""
    time = time if isinstance(time, dict) else {}
    if "gestational_age" in time:
        return [ONSETS[0]]
    if isinstance(term := time.get("ontology_class"), dict):
        return list(ONSET_OF_TERM.get(str(term.get("id")), ()))
    span = time["age_range"] if isinstance(time.get("age_range"), dict) else {}
    ages = [each.get("iso8601duration") for each in (time.get("age"), *span.values()) if isinstance(each, dict)]
    if not (found := [own for each in ages if (own := _DURATION.fullmatch(str(each))) and any(own.groups())]):
        return []
    years = [
        sum((parse_number(part) or 0) / per for part, per in zip(own.groups("0"), (1, 12, 52.18, 365.25), strict=True))
        for own in found
    ]
    first, last = (bisect_right(ONSET_STARTS, each(years)) - 1 for each in (min, max))
    return list(ONSETS[first : last + 1])


def _background(record: Mapping[str, Any], packet: _Phenopacket) -> Iterator[Statement]:
    """The onset is the disease's, or else that of the earliest feature, if every one has its own."""
    subject = record.get("subject")
    if sex := _SEXES.get(str(subject.get("sex")).upper() if isinstance(subject, Mapping) else ""):
        yield Statement((SEX_CODE,), sex)
    of_diseases = [own for each in packet.diseases if not each.excluded and (own := _onsets(each.onset))]
    of_features = [_onsets(each.onset) for each in packet.phenotypic_features if not (each.excluded or each.negated)]
    if onsets := of_diseases or (of_features if all(of_features) else []):
        yield Statement((ONSET_CODE,), "|".join(min(onsets, key=lambda own: ONSETS.index(own[0]))))


def read_phenopacket(record: Mapping[str, Any]) -> tuple[Findings, tuple[str, ...] | None]:
    """Return the findings, and the diagnoses if there are any."""
    for key in (each for each in map(_snake_case, map(str, record)) if each not in _READ):
        if meant := _meant(key):
            raise InvalidArgumentError(f"The phenopacket's key {key[:40]!r} would be ignored. Is it {meant[0]!r}?")
    try:
        read = {key: value for key, value in record.items() if _snake_case(str(key)) in _READ}
        packet = msgspec.convert(_normal(read), _Phenopacket)
    except msgspec.ValidationError as error:
        raise InvalidArgumentError(f"This is not a valid phenopacket: {error}.") from None
    if not (packet.phenotypic_features or packet.measurements):
        raise InvalidArgumentError(
            "The phenopacket has no phenotypicFeatures or measurements, and nothing else is used."
        )
    present, absent = (
        tuple(each.type.id for each in packet.phenotypic_features if (each.excluded or each.negated) == is_absent)
        for is_absent in (False, True)
    )
    entries = (*(each.entry() for each in packet.measurements), *_background(record, packet))
    findings = Findings(present, absent, record=Record(entries) if entries else None)
    settled = (each.diagnosis for each in packet.interpretations if str(each.progress_status).upper() not in _UNSETTLED)
    solved = tuple(each.disease.id for each in settled if isinstance(each, _Diagnosis) and each.disease)
    return findings, solved or tuple(each.term.id for each in packet.diseases if not each.excluded) or None
