"""When an interview can stop, and what doubt it leaves."""

import math
from collections.abc import Container, Iterator
from typing import NamedTuple

import numpy as np

from differentia.diagnosis._patient import Patient
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._prospects import Prospects
from differentia.diagnosis._worth import Questions, Worth
from differentia.messages.answers import Triage
from differentia.messages.notices import Notice
from differentia.messages.requests import UNCERTAIN, SuggestionRequest
from differentia.vocabulary import listed
from differentia_store.network import FloatArray, Variable
from differentia_store.network.knowledge import lacking_state, present_states

# An interview stops when one disease is this likely, or when no question promises this many bits.
_CONFIDENT = 0.95
_LITTLE_GAIN = 0.02
_LITTLE_GAIN_AMONG_MANY = 0.002  # among thousands of rare findings, even the best gains little
_MANY_FINDINGS = 1000

# It goes on while an urgency is plausible and not yet probable, if a question promises to remove some of that doubt.
_PLAUSIBLE = 0.25  # times the risk
_PROBABLE = 0.5
_SETTLING_SHARE = 0.05  # of the doubt

# Between so many questions that found nothing, the bars rise to these.
_FRUITLESS = (30, 50)
_GAIN_WHEN_LONG = 0.25
_SETTLING_SHARE_WHEN_LONG = 0.5

# It gives up after so many, if the patient also fits the diseases badly or has known none of them. These were tuned on
# DDXPlus, so that one who denies everything is asked at most 30 questions, and real complaints are still followed.
_MOST_FRUITLESS = 29
_MORE_PER_COMPLAINT = 15  # after the first
_BAD_MISFIT = math.log(2)
_MOST_UNKNOWN = 30

_CLEAR_LEADER = 0.5


class Progress(NamedTuple):
    """How many questions have had each kind of answer. A group's findings are one question."""

    asked: int
    fruitless: int  # that were denied, or not known
    unknown: int
    complaints: int  # that found something, but for follow-ups and risk factors

    @classmethod
    def of(cls, patient: Patient) -> "Progress":
        evidence = patient.evidence
        variables = patient.prepared.variables
        risk_factors = patient.prepared.network._risk_factors
        findings_by_question: dict[int | str, list[int]] = {}
        for finding in (*evidence.stated, *evidence.unknown):
            findings_by_question.setdefault(variables[finding].group or finding, []).append(finding)

        asked = evidence.answer_count
        fruitless = 0
        unknown = 0
        complaints = 0
        for findings in findings_by_question.values():
            asked -= len(set(findings)) - 1
            known = [finding for finding in findings if finding in evidence.stated]
            found = [finding for finding in known if not _is_denial(variables[finding], evidence.stated[finding])]
            if not found:
                fruitless += 1
            elif any(_is_complaint(variables[finding], risk_factors) for finding in found):
                complaints += 1
            if not known:
                unknown += 1
        return cls(asked, fruitless, unknown, complaints)


def _is_denial(finding: Variable, state: int) -> bool:
    return bool(finding.states) and state != UNCERTAIN and state not in present_states(finding.states)


def _is_complaint(finding: Variable, risk_factors: Container[str]) -> bool:
    is_background = len(finding.states) > 0 and lacking_state(finding.states) is None  # such as a sex or a duration
    return not (is_background or finding.asked_if or finding.id in risk_factors)


class Bars(NamedTuple):
    """What a question must promise, to be worth asking."""

    gain: float  # bits
    settling_share: float
    gives_up: bool = False


_ONLY_IF_DECISIVE = Bars(gain=0.6, settling_share=0.9, gives_up=True)
_NEVER = Bars(gain=math.inf, settling_share=math.inf, gives_up=True)
GAVE_UP = Notice("DOUBT_LEFT", "Many questions have led nowhere, so the patient's disease may not have been found.")


def bars_for(prepared: Prepared, request: SuggestionRequest, progress: Progress, misfit: float) -> Bars:
    """Raise the bars as an interview gets nowhere, unless the caller has said when it ends."""
    if request.min_gain is not None:
        return Bars(request.min_gain, _SETTLING_SHARE)
    gain = _LITTLE_GAIN_AMONG_MANY if len(prepared.variables) > _MANY_FINDINGS else _LITTLE_GAIN
    if request.max_questions is not None:
        return Bars(gain, _SETTLING_SHARE)
    most_fruitless = _MOST_FRUITLESS + _MORE_PER_COMPLAINT * max(progress.complaints - 1, 0)
    if progress.unknown >= _MOST_UNKNOWN:
        return _NEVER
    if progress.fruitless >= most_fruitless and misfit >= _BAD_MISFIT:
        return _ONLY_IF_DECISIVE
    return Bars(
        float(np.interp(progress.fruitless, _FRUITLESS, (gain, _GAIN_WHEN_LONG))),
        float(np.interp(progress.fruitless, _FRUITLESS, (_SETTLING_SHARE, _SETTLING_SHARE_WHEN_LONG))),
    )


def finish_reason(
    prepared: Prepared, request: SuggestionRequest, chances: FloatArray, worths: dict[int, Worth], bars: Bars
) -> str | None:
    """Say why the diagnosis needs no further question, if it does not."""
    if not worths:
        return "NO_QUESTIONS"
    if request.min_gain is None and prepared.sole_variable is not None and chances.max() >= _CONFIDENT:
        return "CONFIDENT"
    return "LITTLE_GAIN" if _most_gain(worths) < bars.gain else None


def _levels_in_doubt(triage: Triage, risk: float) -> Iterator[tuple[int, float]]:
    """Yield each level that is plausible but not probable, with its chance, from the most urgent."""
    flagged_level = min((flag.urgency for flag in triage.findings), default=math.inf)
    for level, chance in triage.probabilities.items():
        is_plausible = chance > 0 and chance >= _PLAUSIBLE * risk
        if level < flagged_level and is_plausible and chance < _PROBABLE:
            yield level, chance


def settling(
    questions: Questions, prospects: Prospects, triage: Triage, request: SuggestionRequest, bars: Bars
) -> dict[int, Worth] | None:
    """If an urgency is in doubt, and a question could settle it, value them all for that."""
    for level, chance in _levels_in_doubt(triage, request.risk):
        worths = questions.valued(prospects.about(questions.prepared.levels[level]), request.top)
        doubt = -chance * math.log2(chance) - (1 - chance) * math.log2(1 - chance)
        if _most_gain(worths) >= bars.settling_share * doubt:
            return worths
    return None


def _most_gain(worths: dict[int, Worth]) -> float:
    return max(worth.total_gain for worth in worths.values())


def required_but_unknown(patient: Patient, unasked: list[int]) -> list[Notice]:
    prepared = patient.prepared
    unknown = [finding for finding in patient.evidence.unknown if prepared.required[finding]]
    names = [prepared.variables[finding].name for finding in sorted([*unknown, *unasked])]
    if not names:
        return []
    return [Notice("DOUBT_LEFT", f"These matter, and are not known: {listed(names)}.")]


def doubts_left(prepared: Prepared, chances: FloatArray, triage: Triage | None, risk: float) -> list[Notice]:
    """Say what an interview that ends here has not settled."""
    doubts = []
    if chances.max() < _CLEAR_LEADER:
        doubts.append(Notice("DOUBT_LEFT", "No disease is more likely than not."))
    if triage is None:
        return doubts
    for level, chance in _levels_in_doubt(triage, risk):
        if level < (triage.urgency or math.inf):
            members = prepared.levels[level]
            likeliest = prepared.diseases[members[chances[members].argmax()]]
            text = f"Something more urgent, such as {likeliest.name}, is not ruled out: its chance is {chance:.1%}."
            return [*doubts, Notice("DOUBT_LEFT", text)]
    return doubts
