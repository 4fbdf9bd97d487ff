"""The cards that a clinician sees. A summary is plain text, and a detail is GitHub's Markdown."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import msgspec

from differentia.app.chart_review import LEAST_ALARMING_LEVEL, ChartReview, Lead
from differentia.messages.answers import EMERGENCY_LEVEL, Diagnosis, Influence, Triage, UsedFinding
from differentia.messages.notices import Notice
from differentia.messages.records import day_of
from differentia.reports import FROM_PRIORS, chance_text, percent, range_text, triage_text

_LONGEST_SUMMARY = 139  # the specification asks for fewer than 140 characters
_LONGEST_NAME = 80  # in a summary, so that the probability fits after it
_MOST_REASONS = 5  # for a disease, and as many against
_DIGEST_DIGITS = 12
# These list the whole record, and are for whoever sets the service up.
_NOT_FOR_CLINICIANS = ("RECORD_USED", "RECORD_UNUSED", "RECORD_EXPIRED", "UNKNOWN_CODES")
_MARKUP = re.compile(r"[\\`*_\[\]~|$]")
# GitHub's Markdown makes a link of a bare address, even if its marks are escaped.
_WITHIN_AN_ADDRESS = re.compile(r"(?<=:)(?=//)|(?<=www)(?=\.)|(?<=\S)(?=@\S+\.\w)", re.IGNORECASE)

Indicator = Literal["info", "warning", "critical"]


class CardSource(msgspec.Struct):
    label: str


class Card(msgspec.Struct):
    summary: str
    indicator: Indicator
    detail: str
    source: CardSource


class Cards(msgspec.Struct):
    """None for a patient of whom there is nothing to say."""

    cards: list[Card]


def cards_of(review: ChartReview | None, case_notices: Sequence[Notice]) -> Cards:
    """Return any alarm, and then the leads. Each card stands alone, since a clinician may dismiss the others."""
    if review is None:
        return Cards([])
    diagnosis = review.diagnosis
    ending = list(_ending(review, case_notices))
    evidence = {finding.id: finding for finding in diagnosis.evidence}

    cards = []
    if review.has_alarm and diagnosis.triage:
        summary = f"Triage: {triage_text(diagnosis.triage)}"
        if review.red_flags:
            summary = f"Red flag: {', '.join(flag.name for flag in review.red_flags)}"
        red_flags = "\n".join(f"- Red flag: {_described(flag)}" for flag in review.red_flags)
        cards.append(_card(summary, [red_flags, *ending], diagnosis))
    for lead in review.leads:
        summary = f"Consider {_shortened(lead.disease.name, _LONGEST_NAME)}: {chance_text(lead.disease)}"
        paragraphs = [_standing(lead), _reasons(lead.influences, evidence), *ending]
        cards.append(_card(summary, paragraphs, diagnosis))
    return Cards(cards)


def _card(summary: str, paragraphs: Sequence[str], diagnosis: Diagnosis) -> Card:
    detail = "\n\n".join(filter(None, paragraphs))
    source = CardSource(f"Differentia, {diagnosis.revision}")
    return Card(_shortened(summary, _LONGEST_SUMMARY), _indicator(diagnosis.triage), detail, source)


def _indicator(triage: Triage | None) -> Indicator:
    """Go by the patient and not the disease, since every card gives the advice of the patient's level."""
    if triage is None or triage.urgency is None or triage.from_priors:
        return "info"
    if triage.urgency == EMERGENCY_LEVEL:
        return "critical"
    return "warning" if triage.urgency <= LEAST_ALARMING_LEVEL else "info"


def _standing(lead: Lead) -> str:
    disease = lead.disease
    sentence = f"The probability of {disease.name} is {chance_text(disease)}, from {percent(disease.prior)} beforehand."
    if disease.low is not None:
        sentence += f" Its 95% range is {range_text(disease)}."
    return _as_text(sentence)


def _reasons(influences: Sequence[Influence], evidence: Mapping[str, UsedFinding]) -> str:
    """List the strongest findings on each side. The influences go from most for to most against."""
    recorded = [influence for influence in influences if influence.id in evidence]
    in_favour = [influence for influence in recorded if influence.log_odds_change > 0]
    against = [influence for influence in reversed(recorded) if influence.log_odds_change < 0]
    lines = [f"- For: {_described(evidence[influence.id])}" for influence in in_favour[:_MOST_REASONS]]
    lines += [f"- Against: {_described(evidence[influence.id])}" for influence in against[:_MOST_REASONS]]
    return "\n".join(lines)


def _described(finding: UsedFinding) -> str:
    """Return a phrase such as "Fever, present (39 Cel, 2024-03-04, Observation/17)"."""
    value = finding.state or finding.recorded
    details = [day_of(finding.date), finding.resource]
    if finding.recorded.casefold() != value.casefold():
        details.insert(0, finding.recorded)
    return _as_text(f"{finding.name}, {value} ({', '.join(filter(None, details))})")


def _ending(review: ChartReview, case_notices: Sequence[Notice]) -> Iterator[str]:
    """Yield the paragraphs that every card has."""
    diagnosis = review.diagnosis
    triage = diagnosis.triage
    if triage and triage.urgency:
        advice = FROM_PRIORS if triage.from_priors else triage.advice
        yield "**Triage:** " + _as_text(f"{triage_text(triage)}. {advice}")
    if review.next_question:
        yield f"**Next question:** {_as_text(review.next_question)}"
    notices = [*case_notices, *map(Notice, diagnosis.warning_codes, diagnosis.warnings)]
    for notice in notices:
        if notice.code not in _NOT_FOR_CLINICIANS:
            yield f"**Note:** {_as_text(notice.text)}"
    yield _as_text(_provenance(diagnosis))


def _provenance(diagnosis: Diagnosis) -> str:
    digest = diagnosis.network_digest[:_DIGEST_DIGITS]
    return f"From the network {diagnosis.revision} (digest {digest}), by Differentia {diagnosis.software_version}."


def _shortened(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def _as_text(text: str) -> str:
    """Escape text for the middle of a line of Markdown."""
    line = " ".join(text.split())
    unlinked = _WITHIN_AN_ADDRESS.sub("\N{WORD JOINER}", line)
    return html.escape(_MARKUP.sub(r"\\\g<0>", unlinked), quote=False)
